//! `gate history`: lists the calls that changed something, newest first.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::line_diff::{LineDiff, TextError, read_texts};
use super::patch::{ADDED_STYLE, REMOVED_STYLE};
use super::selector::PathSelector;
use super::{read_timeline, to_relative_path};
use crate::commands::worktree_history::WorktreeHistory;
use crate::output::pager::print_paged;
use crate::output::{DIM_STYLE, HEADING, NOTICE, print_json};
use crate::path::to_slash_string;
use crate::replay::history::parse_relative_time;
use crate::saves::history::{CallInfo, FileChange, FileVersion, HistoryEntry, Origin};
use crate::saves::plan::format_size;
use crate::saves::undo::{CallChanges, VersionReader};
use crate::text::{escape_for_display, truncate_for_display};

/// The number of entries in the text report without `--limit`.
const DEFAULT_ENTRY_COUNT: usize = 50;
/// The number of files, and of git changes, that the text report lists for one entry.
const MAX_LISTED_CHANGES: usize = 20;
/// The lines of a larger file are not counted.
const MAX_COUNTED_FILE_BYTES: u64 = 1 << 20;
const MAX_PATH_COLUMN_WIDTH: usize = 60;

#[derive(clap::Args)]
pub struct Args {
    /// List only the versions of these paths, file names or globs, with the changes between calls
    #[arg(value_name = "path")]
    paths: Vec<PathBuf>,
    /// Leave out calls older than this, such as 30m, 12h or 7d
    #[arg(long, value_name = "duration", value_parser = parse_relative_time)]
    since: Option<Timestamp>,
    /// List only the calls of the session whose id starts with this
    #[arg(long, value_name = "id")]
    session: Option<String>,
    /// List at most this many entries. The default is 50, or all with --json
    #[arg(long, short = 'n', value_name = "count")]
    limit: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let Some(worktree) = WorktreeHistory::find()? else {
        if args.json {
            return print_json(&Vec::<EntryRow>::new());
        }
        writeln!(io::stdout(), "No call is recorded for this project.")?;
        return Ok(ExitCode::SUCCESS);
    };
    let timeline = read_timeline(&worktree)?;
    let undone_ids = timeline.find_undone_ids();
    let selector = PathSelector::new(worktree.get_root(), &args.paths);
    let versions_replaced_by_undo = timeline.list_versions_replaced_by_undo();
    let entries = timeline
        .iter_changes(|call_root, path| selector.is_selected(call_root, path))
        .filter(|changes| is_listed(&args, changes))
        .filter(|changes| !duplicates_undo_entry(changes, &versions_replaced_by_undo));
    if args.json {
        let entries = Vec::from_iter(entries.take(args.limit.unwrap_or(usize::MAX)));
        let rows = entries
            .iter()
            .map(|changes| EntryRow::new(changes, &undone_ids));
        return print_json(&Vec::from_iter(rows));
    }
    let mut printer = HistoryPrinter {
        args: &args,
        root: worktree.get_root(),
        undone_ids,
        reader: worktree.create_version_reader(),
        zone: TimeZone::system(),
    };
    print_paged(|out| printer.write_entries(out, entries))
}

fn is_listed(args: &Args, changes: &CallChanges) -> bool {
    let call = &changes.call.entry.call;
    if args.since.is_some_and(|since| get_timestamp(call) < since) {
        return false;
    }
    if let Some(prefix) = &args.session
        && !call
            .session
            .as_ref()
            .is_some_and(|id| id.starts_with(prefix))
    {
        return false;
    }
    // The undo's own entry, or the next snapshot, has the same changes.
    if changes.is_undo_save() && args.paths.is_empty() {
        return false;
    }
    if changes.is_between_calls() {
        // Such an entry is listed for the earlier version that `gate show` reads from it.
        return !args.paths.is_empty() && changes.files.iter().any(|file| file.before.is_some());
    }
    !changes.files.is_empty()
        || (args.paths.is_empty() && !changes.describe_git_changes().is_empty())
}

/// Returns true if `changes` is the save that an undo made of versions which its own entry has too.
fn duplicates_undo_entry(
    changes: &CallChanges,
    replaced_versions: &HashMap<(&str, &Path), &FileVersion>,
) -> bool {
    let Some(target_id) = changes
        .save
        .as_ref()
        .and_then(|save| save.label.restore_of.as_deref())
    else {
        return false;
    };
    changes.files.iter().all(|file| {
        let replaced = replaced_versions.get(&(target_id, file.path.as_path()));
        replaced
            .zip(file.before.as_ref())
            .is_some_and(|(replaced, saved)| {
                (replaced.size, replaced.mtime_nanos) == (saved.size, saved.mtime_nanos)
            })
    })
}

fn get_timestamp(call: &CallInfo) -> Timestamp {
    Timestamp::from_nanosecond(call.time_nanos.into()).unwrap_or_default()
}

#[derive(Serialize)]
struct EntryRow<'a> {
    #[serde(rename = "id")]
    id: &'a str,
    #[serde(rename = "time")]
    time: String,
    #[serde(rename = "session")]
    session: Option<&'a str>,
    #[serde(rename = "turn")]
    turn: Option<&'a str>,
    #[serde(rename = "tool")]
    tool: &'a str,
    #[serde(rename = "command")]
    command: &'a str,
    #[serde(rename = "changes")]
    changes: Vec<ChangeRow>,
    #[serde(rename = "git")]
    git_changes: Vec<String>,
    #[serde(rename = "origin")]
    origin: &'static str,
    #[serde(rename = "undone")]
    is_undone: bool,
    #[serde(rename = "worktree")]
    worktree: String,
}

#[derive(Serialize)]
struct ChangeRow {
    #[serde(rename = "path")]
    path: String,
    #[serde(rename = "change")]
    kind: &'static str,
}

impl<'a> EntryRow<'a> {
    fn new(changes: &'a CallChanges, undone_ids: &HashSet<&str>) -> Self {
        let entry = &changes.call.entry;
        let files = changes.files.iter().map(|change| ChangeRow {
            path: to_slash_string(to_relative_path(entry, &change.path)),
            kind: change.get_kind_name(),
        });
        Self {
            id: changes.get_id(),
            time: format!("{:.0}", get_timestamp(&entry.call)),
            session: entry.call.session.as_deref(),
            turn: entry.call.turn.as_deref(),
            tool: &entry.call.tool,
            command: changes.get_command(),
            changes: files.collect(),
            git_changes: changes.describe_git_changes(),
            origin: match entry.origin {
                Origin::Call if changes.is_undo_save() => "undo",
                Origin::Call => "call",
                Origin::Undo(_) => "undo",
                Origin::User => "user",
                Origin::Unattributed => "unattributed",
            },
            is_undone: undone_ids.contains(changes.get_id()),
            worktree: entry.root.to_string_lossy().into_owned(),
        }
    }
}

struct HistoryPrinter<'a> {
    args: &'a Args,
    /// The root of the current worktree.
    root: &'a Path,
    undone_ids: HashSet<&'a str>,
    reader: VersionReader<'a>,
    zone: TimeZone,
}

impl HistoryPrinter<'_> {
    fn write_entries<'c>(
        &mut self,
        out: &mut dyn Write,
        entries: impl Iterator<Item = CallChanges<'c>>,
    ) -> io::Result<()> {
        let mut entries = entries.peekable();
        if entries.peek().is_none() {
            return writeln!(out, "No such change is recorded for this project.");
        }
        let limit = self.args.limit.unwrap_or(DEFAULT_ENTRY_COUNT);
        let mut previous_heading = None;
        for changes in entries.by_ref().take(limit) {
            let heading = self.format_heading(&changes);
            if previous_heading.as_ref() != Some(&heading) {
                if previous_heading.is_some() {
                    writeln!(out)?;
                }
                writeln!(out, "{HEADING}{}{HEADING:#}", escape_for_display(&heading))?;
                previous_heading = Some(heading);
            }
            self.write_entry(out, &changes)?;
        }
        writeln!(out)?;
        if entries.peek().is_some() {
            writeln!(
                out,
                "{DIM_STYLE}There are older entries. --limit N lists more than {limit}.{DIM_STYLE:#}"
            )?;
        }
        writeln!(
            out,
            "{DIM_STYLE}`gate diff ID` shows a change, `gate show ID PATH` the file before it, \
             and `gate undo ID` reverses a call.{DIM_STYLE:#}"
        )
    }

    /// Returns the heading that consecutive entries of one turn share.
    fn format_heading(&self, changes: &CallChanges) -> String {
        let entry = &changes.call.entry;
        let mut heading = match (&entry.call.session, &entry.call.turn) {
            _ if changes.is_between_calls() => "Between calls".to_owned(),
            (Some(session), Some(turn)) => format!("Session {session:.8}, turn {turn:.8}"),
            (Some(session), None) => format!("Session {session:.8}"),
            (None, _) => "No recorded session".to_owned(),
        };
        if entry.root != self.root {
            let state = if entry.root.exists() { "" } else { "removed " };
            heading += &format!(", in the {state}worktree {}", entry.root.display());
        }
        heading
    }

    fn write_entry(&mut self, out: &mut dyn Write, changes: &CallChanges) -> io::Result<()> {
        let entry = &changes.call.entry;
        let command = truncate_for_display(changes.get_command(), 100);
        let description = match entry.origin {
            Origin::User => "changed by you or another program".to_owned(),
            Origin::Unattributed => "changed while a background command was running".to_owned(),
            Origin::Call if !entry.call.tool.is_empty() => {
                format!("{}: {command}", escape_for_display(&entry.call.tool))
            }
            Origin::Call | Origin::Undo(_) => command,
        };
        let time = get_timestamp(&entry.call).to_zoned_datetime(self.zone.clone());
        write!(
            out,
            "  {NOTICE}{}{NOTICE:#}  {DIM_STYLE}{}{DIM_STYLE:#}  {description}",
            escape_for_display(changes.get_id()),
            time.strftime("%Y-%m-%d %H:%M:%S")
        )?;
        if self.undone_ids.contains(changes.get_id()) {
            write!(out, "  {HEADING}(undone){HEADING:#}")?;
        }
        writeln!(out)?;

        let files = &changes.files[..changes.files.len().min(MAX_LISTED_CHANGES)];
        let names = Vec::from_iter(files.iter().map(|change| format_name(entry, change)));
        let width = names.iter().map(|name| name.chars().count()).max();
        let width = width.unwrap_or_default().min(MAX_PATH_COLUMN_WIDTH);
        for (change, name) in files.iter().zip(names) {
            let statistics = self.format_statistics(entry, change);
            let kind = change.get_kind_name();
            writeln!(out, "      {kind:<8}  {name:<width$} | {statistics}")?;
        }
        write_omitted_count(out, changes.files.len(), "files")?;
        if self.args.paths.is_empty() {
            let git_changes = changes.describe_git_changes();
            for line in git_changes.iter().take(MAX_LISTED_CHANGES) {
                writeln!(out, "      git: {}", truncate_for_display(line, 120))?;
            }
            write_omitted_count(out, git_changes.len(), "git changes")?;
        }
        Ok(())
    }

    fn format_statistics(&mut self, entry: &HistoryEntry, change: &FileChange) -> String {
        let mut text = match read_texts(&mut self.reader, entry, change, MAX_COUNTED_FILE_BYTES) {
            _ if change.is_directory() => "directory".to_owned(),
            Ok([old_text, new_text]) => {
                let (added_count, removed_count) =
                    LineDiff::compute(&old_text, &new_text).count_changed_lines();
                format!(
                    "{ADDED_STYLE}+{added_count}{ADDED_STYLE:#} {REMOVED_STYLE}-{removed_count}{REMOVED_STYLE:#}"
                )
            }
            Err(TextError::Unreadable(error)) => {
                escape_for_display(&error.to_string()).into_owned()
            }
            Err(TextError::Binary | TextError::TooLarge) => {
                let sizes = change
                    .iter_versions()
                    .map(|version| format_size(version.size));
                Vec::from_iter(sizes).join(" -> ")
            }
        };
        if let (Some(before), Some(after)) = (&change.before, &change.after)
            && before.mode != after.mode
        {
            text += &format!(", mode {:o} -> {:o}", before.mode, after.mode);
        }
        text
    }
}

fn format_name(entry: &HistoryEntry, change: &FileChange) -> String {
    escape_for_display(&to_slash_string(to_relative_path(entry, &change.path))).into_owned()
}

fn write_omitted_count(out: &mut dyn Write, total_count: usize, noun: &str) -> io::Result<()> {
    if total_count > MAX_LISTED_CHANGES {
        writeln!(
            out,
            "      {DIM_STYLE}… {total_count} {noun} in all{DIM_STYLE:#}"
        )?;
    }
    Ok(())
}
