//! `gate test`: tests the guard, as this project configures it, against the project's tables.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::self_test::HookResponse;
use super::self_test::table::{self, ColumnLayout, Expectation, TestCase};
use crate::commands::{CallOptions, EffectiveProfile};
use crate::config::table::GUARD_KIT_CONSUMER_CASES;
use crate::config::{Knobs, Profile};
use crate::fs::read_text;
use crate::output::progress::ProgressBar;
use crate::path;
use crate::policy::DecisionSource;
use crate::project::{self, Project};
use crate::text;
use crate::verdict::Verdict;
use crate::workspace::Roots;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    call: CallOptions,
    /// A table of <verdict><TAB><command> rows, in place of GUARD_KIT_CONSUMER_CASES
    #[arg(value_name = "table")]
    tables: Vec<PathBuf>,
}

pub fn run(Args { call, mut tables }: Args) -> Result<ExitCode> {
    // Running the tests implies consent to run the rule command, even if it has not been accepted.
    let knobs =
        Knobs::load_without_trust_check(&find_roots().root, &project::GUARD_CONFIG_FILE_KINDS)?;
    let project = Project::new(find_roots(), knobs.clone());
    if tables.is_empty() {
        let table = knobs.get_scalar(&GUARD_KIT_CONSUMER_CASES);
        ensure!(
            !table.is_empty(),
            "there is no table to test. Write rows of `<verdict><TAB><command>` in a file, \
             and name it here or in GUARD_KIT_CONSUMER_CASES."
        );
        tables.push(project.root().join(table));
    }
    let profile = EffectiveProfile::detect(&project, call.profile).name;
    let mut out = io::stdout().lock();
    let mut row_count = 0;
    let mut failure_count = 0;
    for file in tables {
        let name = path::to_slash_string(file.strip_prefix(project.root()).unwrap_or(&file));
        let text = read_text(&file).with_context(|| format!("cannot read the table {name}"))?;
        let rows = table::parse_rows(&text, ColumnLayout::CommandOnly);
        ensure!(!rows.is_empty(), "the table {name} has no rows");
        row_count += rows.len();
        let progress = ProgressBar::new("Testing", rows.len() as u64);
        let mut mismatches = Vec::new();
        for row in &rows {
            // A `Project` caches a failure of its rule command, so each row gets a new one.
            let project = Project::new(find_roots(), knobs.clone());
            mismatches.extend(
                row.find_mismatch(&name, |case| evaluate_case(&project, &call, profile, case)),
            );
            progress.advance_position(1);
        }
        drop(progress);
        for mismatch in mismatches {
            failure_count += 1;
            writeln!(out, "FAIL {}", text::escape_for_display(&mismatch))?;
        }
    }
    writeln!(
        out,
        "{} passed, {failure_count} failed (profile {})",
        row_count - failure_count,
        profile.name()
    )?;
    Ok(ExitCode::from(u8::from(failure_count > 0)))
}

fn find_roots() -> Roots {
    Roots::find(None, &project::resolve_working_directory(None))
}

fn evaluate_case(
    project: &Project,
    options: &CallOptions,
    profile: Profile,
    case: &TestCase,
) -> HookResponse {
    let command = case.expand_command(&path::to_slash_string(project.root()));
    let evaluation = options
        .to_simulated_call(&command, project.root())
        .evaluate(project, profile);
    if let Some(error) = evaluation.rule_command_error {
        return HookResponse::from_error(error);
    }
    let (decision, source) = evaluation.results.combine_results();
    let is_project_rule = source == DecisionSource::RuleCommand || decision.pattern.is_some();
    // In a project's table, `fallthrough` means that none of the project's rules match.
    let verdict =
        if !is_project_rule && case.expected == Expectation::Verdict(Verdict::FallThrough, None) {
            Verdict::FallThrough
        } else {
            decision.verdict
        };
    HookResponse::from_verdict(verdict, decision.message)
}
