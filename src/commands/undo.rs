//! `gate undo`: reverses calls, and keeps the changes made since.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde::Serialize;

use super::restore::{is_full_id, resolve_saved_path, write_changes};
use super::worktree_history::{WorktreeHistory, find_call_by_id, warn_snapshot_error};
use crate::harness::is_shell_tool;
use crate::output::Report;
use crate::output::progress::ProgressBar;
use crate::replay::history::parse_relative_time;
use crate::saves::history::Origin;
use crate::saves::undo::{CallRange, ConflictPolicy, RecordedCall, Timeline};
use crate::saves::{RestoreOptions, RestoreResult};
use crate::text;

/// The maximum number of calls in the text report, except in a dry run.
const MAX_LISTED_CALLS: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// A call's id, then the paths to reverse. The default is the latest call that is not yet undone
    #[arg(value_name = "id-or-path")]
    operands: Vec<PathBuf>,
    /// Reverse every call of the latest turn
    #[arg(long, group = "range")]
    turn: bool,
    /// Reverse every call of this session, by default the latest
    #[arg(long, group = "range", value_name = "id")]
    session: Option<Option<String>>,
    /// Reverse every call newer than this, such as 30m, 12h or 7d
    #[arg(long, group = "range", value_name = "duration", value_parser = parse_relative_time)]
    since: Option<Timestamp>,
    /// Say what would happen to each file, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(mut args: Args) -> Result<ExitCode> {
    let progress = ProgressBar::new_indeterminate("Undoing");
    let worktree = WorktreeHistory::find()?.context("no call is recorded for this project")?;
    let close_result = worktree.close_open_calls();
    if let Err(error) = &close_result {
        warn_snapshot_error(error)?;
    } else if let Err(error) = worktree.record_user_changes() {
        warn_snapshot_error(&error)?;
    }
    let timeline = worktree.read_timeline()?;
    let range = take_range(&mut args, &timeline)?;
    let named_call = take_named_call(&mut args.operands, &timeline)?;
    let paths = Vec::from_iter(args.operands.iter().map(|path| resolve_saved_path(path)));
    let calls = match named_call {
        Some(_) if !matches!(range, CallRange::LatestCall) => {
            bail!("give either a call's id or one of --turn, --session and --since")
        }
        Some(call) => vec![call],
        None if close_result.is_err() && !args.dry_run => bail!(
            "nothing was undone, because the latest call may be missing from the history. In a \
             harness's sandbox, have the user run `gate undo` in a terminal. Otherwise pass an id"
        ),
        None => worktree
            .create_undoer(&timeline)
            .select_calls(&range, &paths)?,
    };
    let Some(latest_call) = calls.first() else {
        bail!(describe_empty_selection(&timeline, &range, &paths));
    };
    let id = &latest_call.entry.call.id;
    let selector = match &range {
        CallRange::LatestCall => id.clone(),
        CallRange::LatestTurn => "--turn".to_owned(),
        CallRange::LatestSession | CallRange::Session(_) => "--session".to_owned(),
        CallRange::Since(_) => "--since".to_owned(),
    };
    let options = RestoreOptions {
        paths,
        output_directory: None,
        dry_run: args.dry_run,
    };
    let summaries = calls
        .iter()
        .map(|call| CallSummary::from_call(call))
        .collect::<io::Result<Vec<_>>>()?;
    let (result, undo_call) = worktree.undo_calls(
        &timeline,
        &calls,
        &selector,
        &options,
        ConflictPolicy::Merge,
    )?;
    drop(progress);
    let exit_code = ExitCode::from(u8::from(!result.problems.is_empty()));
    let report = UndoReport {
        latest_call: summaries[0].clone(),
        calls: summaries,
        dry_run: args.dry_run,
        undo_entry_id: undo_call.as_ref().map(|call| call.id.clone()),
        result,
    };
    // The report comes first, so that a retry after a kill with no output never steps further back.
    let print_result = report.print(args.json);
    worktree.complete_undo(&timeline, &calls, &options, undo_call)?;
    print_result.map(|_| exit_code)
}

/// Returns the range that the options in `args` select. A word after `--session` that starts no
/// session's id, and is a recorded path, moves to `args.operands`.
fn take_range(args: &mut Args, timeline: &Timeline) -> Result<CallRange> {
    let prefix = match (args.session.take(), args.since) {
        (Some(Some(prefix)), _) => prefix,
        (Some(None), _) => return Ok(CallRange::LatestSession),
        (None, Some(time)) => {
            return Ok(CallRange::Since(
                time.as_nanosecond().try_into().unwrap_or(i64::MIN),
            ));
        }
        (None, None) if args.turn => return Ok(CallRange::LatestTurn),
        (None, None) => return Ok(CallRange::LatestCall),
    };
    let mut session_ids: BTreeSet<&str> = timeline
        .iter_entries()
        .filter_map(|entry| entry.call.session.as_deref())
        .filter(|id| !prefix.is_empty() && id.starts_with(&prefix))
        .collect();
    if session_ids.len() > 1 && !session_ids.contains(prefix.as_str()) {
        bail!(
            "more than one session's id starts with '{}'",
            text::escape_for_display(&prefix)
        );
    }
    if let Some(id) = session_ids.pop_first() {
        return Ok(CallRange::Session(id.to_owned()));
    }
    let path = resolve_saved_path(prefix.as_ref());
    let mut changes = timeline.iter_entries().flat_map(|entry| &entry.changes);
    if prefix.is_empty() || !changes.any(|change| change.path.starts_with(&path)) {
        bail!(
            "this project has no session '{}'. `gate history` lists them",
            text::escape_for_display(&prefix)
        );
    }
    args.operands.insert(0, prefix.into());
    Ok(CallRange::LatestSession)
}

/// Removes the first of `operands` and returns its call, if it is an id.
fn take_named_call<'a>(
    operands: &mut Vec<PathBuf>,
    timeline: &'a Timeline,
) -> Result<Option<&'a RecordedCall>> {
    let Some(word) = operands.first().and_then(|operand| operand.to_str()) else {
        return Ok(None);
    };
    let Some(call) = find_call_by_id(timeline, word)? else {
        if is_full_id(word) {
            bail!("this project has no call '{word}'. `gate history` lists them");
        }
        return Ok(None);
    };
    if matches!(call.entry.origin, Origin::User | Origin::Unattributed) {
        let id = &call.entry.call.id;
        bail!("no call made the changes in {id}. `gate restore {id}` writes the earlier versions");
    }
    operands.remove(0);
    Ok(Some(call))
}

fn describe_empty_selection(timeline: &Timeline, range: &CallRange, paths: &[PathBuf]) -> String {
    let scope = match range {
        CallRange::Session(_) => "of that session ",
        CallRange::Since(_) => "from that period ",
        _ => "",
    };
    if paths.is_empty() {
        return format!("no call {scope}is left to undo in this worktree");
    }
    let message =
        format!("no call {scope}that changed those paths is left to undo in this worktree");
    match timeline.find_entry_between_calls(paths) {
        Some(entry) => format!(
            "{message}. They changed between calls: `gate restore {} PATH` writes the earlier version",
            entry.call.id
        ),
        None => format!("{message}. `gate history PATH` lists a file's versions"),
    }
}

#[derive(Clone, Serialize)]
struct CallSummary {
    #[serde(rename = "id")]
    id: String,
    #[serde(rename = "command")]
    command: String,
    #[serde(skip)]
    tool: String,
}

impl CallSummary {
    fn from_call(call: &RecordedCall) -> io::Result<Self> {
        Ok(Self {
            id: call.entry.call.id.clone(),
            command: text::escape_for_display(&call.read_command()?).into_owned(),
            tool: text::escape_for_display(&call.entry.call.tool).into_owned(),
        })
    }

    fn format_description(&self) -> String {
        let command = if self.command.is_empty() {
            &self.tool
        } else if matches!(self.tool.as_str(), "" | "gate") || is_shell_tool(&self.tool) {
            &self.command
        } else {
            // A file tool's `command` is only its paths.
            &format!("{}: {}", self.tool, self.command)
        };
        format!("{}, `{}`", self.id, text::truncate_for_display(command, 60))
    }
}

#[derive(Serialize)]
struct UndoReport {
    #[serde(flatten)]
    latest_call: CallSummary,
    /// Newest first.
    #[serde(rename = "calls")]
    calls: Vec<CallSummary>,
    #[serde(rename = "dry_run")]
    dry_run: bool,
    /// The id of this undo's own entry. Undoing it redoes the calls.
    #[serde(rename = "redo")]
    undo_entry_id: Option<String>,
    #[serde(flatten)]
    result: RestoreResult,
}

impl UndoReport {
    fn write_heading(&self, out: &mut dyn Write) -> io::Result<()> {
        let has_problems = !self.result.problems.is_empty();
        let status_text = match (self.result.has_changes(), has_problems, self.dry_run) {
            (false, false, _) => "Nothing is left to undo of",
            (false, true, _) => "Could not undo",
            (true, false, true) => "Would undo",
            (true, true, true) => "Would undo part of",
            (true, false, false) => "Undid",
            (true, true, false) => "Undid part of",
        };
        if let [call] = &self.calls[..] {
            return writeln!(out, "{status_text} {}.", call.format_description());
        }
        writeln!(out, "{status_text} {} calls:", self.calls.len())?;
        let listed_count = if self.dry_run {
            usize::MAX
        } else {
            MAX_LISTED_CALLS
        };
        for call in self.calls.iter().take(listed_count) {
            writeln!(out, "  {}", call.format_description())?;
        }
        if self.calls.len() > listed_count {
            writeln!(out, "  {} earlier", self.calls.len() - listed_count)?;
        }
        writeln!(out)
    }
}

impl Report for UndoReport {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        let result = &self.result;
        self.write_heading(out)?;
        let lists = [
            ("restored  ", &result.restored),
            ("merged    ", &result.merged),
            ("removed   ", &result.removed),
            ("conflict  ", &result.conflicts),
        ];
        write_changes(out, &lists, result, self.dry_run)?;
        let Some(undo_entry_id) = &self.undo_entry_id else {
            return Ok(());
        };
        if !result.problems.is_empty() && self.calls.len() == 1 {
            writeln!(
                out,
                "`gate undo {}` retries this call.",
                self.latest_call.id
            )?;
        }
        if result.has_changes() {
            writeln!(out, "`gate undo {undo_entry_id}` reverses this undo.")?;
        }
        Ok(())
    }
}
