//! Tests the guard's tables, running each row in a new `--hook shell-guard` process in a sandbox.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::path::Path;
use std::thread;

use anyhow::{Context, Result};

use super::sandbox::{FixtureKind, Sandbox};
use super::table::{self, ColumnLayout, Row, TestCase};
use super::{HookResponse, SuiteResult};
use crate::config::Profile::{self, Quiet, Strict};
use crate::fs::read_text;
use crate::harness::claude_code::tools::get_tool_name;
use crate::output::progress::ProgressBar;
use crate::path;
use crate::pipeline::rule_command;
use crate::shell::Shell;

pub struct DecisionTable {
    pub name: &'static str,
    pub built_in: &'static str,
    pub shell: Shell,
    pub columns: ColumnLayout,
    pub profiles: &'static [Profile],
    fixture_kind: FixtureKind,
}

macro_rules! tables {
    ($($name:literal: $shell:ident, $columns:ident, $profiles:expr, $fixture_kind:ident;)*) => {
        pub const TABLES: &[DecisionTable] = &[$(DecisionTable {
            name: $name,
            built_in: include_str!(concat!("../../../guard-tests/", $name)),
            shell: Shell::$shell,
            columns: ColumnLayout::$columns,
            profiles: &$profiles,
            fixture_kind: FixtureKind::$fixture_kind,
        },)*];
    };
}

tables! {
    "cases.tsv": Bash, CommandOnly, [Strict], Minimal;
    "background-cases.tsv": Bash, Background, [Strict], Minimal;
    "powershell-cases.tsv": PowerShell, CommandOnly, [Strict], Minimal;
    "powershell-background-cases.tsv": PowerShell, Background, [Strict], Minimal;
    "powershell-quiet-cases.tsv": PowerShell, CommandOnly, [Quiet], Project;
    "quiet-cases.tsv": Bash, CommandOnly, [Quiet], Project;
    "never-granted.tsv": Bash, CommandOnly, [Strict, Quiet], Project;
}

/// Runs the tables in `directory`, or the built-in ones.
pub(super) fn run(binary: &Path, directory: Option<&Path>) -> Result<SuiteResult> {
    let texts = TABLES
        .iter()
        .map(|table| table.read_text_or_built_in(directory))
        .collect::<Result<Vec<_>>>()?;
    let tables = Vec::from_iter(
        TABLES
            .iter()
            .zip(&texts)
            .map(|(table, text)| (table, table::parse_rows(text, table.columns))),
    );
    let run_counts = tables
        .iter()
        .map(|(table, rows)| (table.profiles.len() * rows.len()) as u64);
    let progress = ProgressBar::new("Testing", run_counts.sum());
    let mut suite_result = SuiteResult::default();
    for (table, rows) in tables {
        let sandbox = Sandbox::build(table.fixture_kind).context("cannot build the sandbox")?;
        suite_result.row_count += rows.len();
        for &profile in table.profiles {
            let label = format!("[{}] {}", profile.name(), table.name);
            suite_result
                .mismatches
                .extend(check_rows_in_parallel(&rows, |row| {
                    progress.advance_position(1);
                    row.find_mismatch(&label, |case| {
                        run_shell_guard(binary, &sandbox, profile, table.shell, case)
                    })
                }));
        }
    }
    Ok(suite_result)
}

impl DecisionTable {
    fn read_text_or_built_in(&self, directory: Option<&Path>) -> Result<Cow<'static, str>> {
        let Some(file) = directory.map(|directory| directory.join(self.name)) else {
            return Ok(self.built_in.into());
        };
        match read_text(&file) {
            // Only the default profile's tables are required.
            Err(error) if error.kind() == ErrorKind::NotFound && self.profiles != [Strict] => {
                Ok("".into())
            }
            text => Ok(text
                .with_context(|| format!("cannot read {}", file.display()))?
                .into()),
        }
    }
}

fn run_shell_guard(
    binary: &Path,
    sandbox: &Sandbox,
    profile: Profile,
    shell: Shell,
    case: &TestCase,
) -> HookResponse {
    let mut guard = sandbox.build_command(binary);
    guard
        .args(["--hook", "shell-guard", "--profile", profile.name()])
        .env("GATE_SDK_NATIVE_BIN", binary);
    let payload = case.build_payload(get_tool_name(shell), &path::to_slash_string(&sandbox.root));
    rule_command::capture_output(guard, payload.to_string().as_bytes())
        .map_or_else(HookResponse::from_error, |output| {
            HookResponse::from_output(&output)
        })
}

/// Runs `check` on `rows` in parallel, and returns the mismatches in row order.
fn check_rows_in_parallel(
    rows: &[Row],
    check: impl Fn(&Row) -> Option<String> + Sync,
) -> Vec<String> {
    let chunk_size = rows
        .len()
        .div_ceil(thread::available_parallelism().map_or(1, usize::from))
        .max(1);
    thread::scope(|scope| {
        let workers: Vec<_> = rows
            .chunks(chunk_size)
            .map(|rows| scope.spawn(|| Vec::from_iter(rows.iter().filter_map(&check))))
            .collect();
        let results = workers.into_iter().map(|worker| worker.join());
        results
            .flat_map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
