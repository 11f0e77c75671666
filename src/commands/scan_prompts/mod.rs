//! `gate scan-prompts`: ranks the logged calls that the harness would still prompt for.

mod counts;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use serde::Serialize;

use crate::harness::claude_code::model::{ModelInput, PromptModel};
use crate::harness::{PermissionMode, Session};
use crate::output::{
    DIM_STYLE, NOTICE, RankedRow, Report, SUCCESS_STYLE, rank_by_count, write_section,
};
use crate::project::Project;
use crate::replay::history::ProjectScope;
use crate::replay::logged_calls;
use crate::text;
use counts::CallCounts;

#[derive(clap::Args)]
pub struct Args {
    /// Print only <patterns>/<calls>
    #[arg(long)]
    count: bool,
    /// Print the report as JSON
    #[arg(long, conflicts_with = "count")]
    json: bool,
    /// The log to rank, in place of the friction log or the decision log
    #[arg(value_name = "log")]
    log: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let project = Project::open()?.with_session(Session::Assumed);
    let root = project.root();
    // The friction log records neither the directory nor the mode of a call.
    let model = PromptModel::new(&ModelInput {
        settings: crate::replay::get_valid_settings(&project)?,
        root,
        cwd: root,
        mode: PermissionMode::Manual,
    });
    let logged = if args.log.is_some() || logged_calls::has_friction_log(&project) {
        Vec::new()
    } else {
        logged_calls::read_fall_through_calls(&project, ProjectScope::ThisProject, None)?
    };
    let log = args.log.unwrap_or_else(|| project.get_log_path());
    let read_result = if logged.is_empty() {
        counts::count_log_lines(&log, &model)
    } else {
        Ok(counts::count_calls(&logged, &model))
    };
    let (call_counts, log_exists) = match read_result {
        Err(error) if error.kind() == io::ErrorKind::NotFound => (CallCounts::default(), false),
        read_result => (
            read_result.with_context(|| format!("cannot read {}", log.display()))?,
            true,
        ),
    };
    if args.count {
        writeln!(
            io::stdout(),
            "{}/{}",
            call_counts.prompting.len(),
            call_counts.count_prompting_calls()
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let absent_log = if log_exists {
        None
    } else {
        Some(log.display().to_string())
    };
    PromptRanking::new(call_counts, absent_log).print(args.json)
}

#[derive(Serialize)]
struct PromptRanking {
    #[serde(rename = "prompting_calls")]
    prompting_calls: u64,
    #[serde(rename = "patterns")]
    pattern_count: usize,
    #[serde(rename = "logged")]
    logged_calls: u64,
    #[serde(rename = "unreachable_calls")]
    unreachable_calls: u64,
    #[serde(rename = "skipped_lines")]
    skipped_lines: u64,
    #[serde(rename = "absent_log")]
    absent_log: Option<String>,
    #[serde(rename = "actionable")]
    actionable: Vec<RankedRow>,
    #[serde(rename = "unreachable")]
    unreachable: Vec<RankedRow>,
    #[serde(rename = "overlay")]
    overlay: Vec<RankedRow>,
    #[serde(rename = "powershell")]
    powershell: Vec<RankedRow>,
}

impl PromptRanking {
    fn new(mut call_counts: CallCounts, absent_log: Option<String>) -> Self {
        let prompting_calls = call_counts.count_prompting_calls();
        let patterns = call_counts.prompting.len();
        // A row is actionable if an entry could match at least one of its calls.
        let unreachable = call_counts
            .prompting
            .extract_if(|_, row| row.unreachable == row.calls);
        let unreachable = rank_by_count(unreachable.map(|(key, row)| (key, row.calls)));
        Self {
            prompting_calls,
            pattern_count: patterns,
            logged_calls: call_counts.bash_line_count,
            unreachable_calls: sum_calls(&unreachable),
            skipped_lines: call_counts.skipped_line_count,
            absent_log,
            actionable: rank_by_count(
                call_counts
                    .prompting
                    .into_iter()
                    .map(|(key, row)| (key, row.calls)),
            ),
            unreachable,
            overlay: rank_by_count(call_counts.overlay),
            powershell: rank_by_count(call_counts.powershell),
        }
    }
}

fn sum_calls(rows: &[RankedRow]) -> u64 {
    rows.iter().map(|row| row.call_count).sum()
}

impl Report for PromptRanking {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self {
            prompting_calls,
            pattern_count: patterns,
            logged_calls: logged,
            unreachable_calls,
            ..
        } = self;
        match &self.absent_log {
            Some(log) => writeln!(
                out,
                "{SUCCESS_STYLE}PROMPT-FRICTION: clean{SUCCESS_STYLE:#} (no log at {})",
                text::escape_for_display(log)
            )?,
            None if *patterns == 0 => writeln!(
                out,
                "{SUCCESS_STYLE}PROMPT-FRICTION: clean{SUCCESS_STYLE:#} ({logged} logged fall-through(s), none of which would prompt)"
            )?,
            None => writeln!(
                out,
                "{NOTICE}{prompting_calls} prompting call(s){NOTICE:#} across {patterns} pattern(s), from {logged} logged \
                 fall-through(s); {unreachable_calls} of them allowlist-unreachable."
            )?,
        }
        if self.skipped_lines > 0 {
            writeln!(
                out,
                "{DIM_STYLE}Skipped {} line(s) that are not UTF-8 or are too long.{DIM_STYLE:#}",
                self.skipped_lines
            )?;
        }
        write_section(
            out,
            "Actionable: a change to the allowlist can remove these",
            &self.actionable,
            "A row names a call's first command. `gate suggest` proposes the entries.",
        )?;
        write_section(
            out,
            "Allowlist-unreachable: no Bash entry can match these",
            &self.unreachable,
            "Each call has a shape that the harness refuses, such as an expansion or a write redirect.\n\
             A guard rule or a change of habit can still remove it.",
        )?;
        write_section(
            out,
            &format!(
                "Overlay-covered (advisory): {} call(s) that only the local overlay grants",
                sum_calls(&self.overlay)
            ),
            &self.overlay,
            "Promote each entry to the committed settings, or prune it.",
        )?;
        let powershell = sum_calls(&self.powershell);
        write_section(
            out,
            &format!("{powershell} PowerShell fall-through(s), not ranked against the allowlist"),
            &self.powershell,
            "",
        )
    }
}
