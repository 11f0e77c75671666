//! `gate restore`: restores the files and git state in a save.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use super::saved;
use super::worktree_history::{WorktreeHistory, find_call_by_id};
use crate::fs::resolve_symlinks;
use crate::output::Report;
use crate::output::progress::ProgressBar;
use crate::saves::undo::{ConflictPolicy, RecordedCall};
use crate::saves::{RestoreOptions, RestoreResult, SaveRef};
use crate::{project, text};

/// The maximum number of paths in the text report, except in a dry run.
const MAX_LISTED_PATHS: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// The id of a save or a call, then the paths to take from it. With no id, a path's last removed or discarded version, or else all of this project's latest save
    #[arg(value_name = "id-or-path")]
    operands: Vec<PathBuf>,
    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Write the files under this directory, and leave git alone
    #[arg(long, value_name = "dir")]
    to: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let progress = ProgressBar::new_indeterminate("Restoring");
    let store = saved::open_store()?;
    let names = store.list_saves().context("cannot read the saves")?;
    let worktree = WorktreeHistory::find()?;
    let first_operand = args.operands.first().and_then(|operand| operand.to_str());
    let mut timeline = None;
    if let Some(worktree) = &worktree {
        if args.operands.is_empty() {
            // An open call would be attributed this restore's changes. A read-only store is
            // reported by the restore itself.
            let _ = worktree.close_open_calls();
        } else {
            // A damaged history must not prevent the restore of a save.
            timeline = worktree.read_project_timeline().ok();
        }
    }
    let mut call = match (&timeline, first_operand) {
        (Some(timeline), Some(word)) => find_call_by_id(timeline, word)?,
        _ => None,
    };
    // A path such as `cafe` is also hexadecimal, so a short word must be the prefix of an existing
    // id.
    let mut id = first_operand.filter(|word| {
        call.is_some()
            || is_full_id(word)
            || (word.len() >= 4 && names.iter().any(|name| name.id.starts_with(word)))
    });
    let options = RestoreOptions {
        paths: args
            .operands
            .iter()
            .skip(usize::from(id.is_some()))
            .map(|path| resolve_saved_path(path))
            .collect(),
        output_directory: args
            .to
            .map(|to| resolve_symlinks(&project::resolve_working_directory(Some(&to)))),
        dry_run: args.dry_run,
    };
    let mut other_version_count = 0;
    if let (Some(worktree), Some(timeline), None) = (&worktree, &timeline, id)
        && let Some(choice) =
            timeline.find_lost_version(&options.paths, &mut worktree.create_version_reader())
    {
        call = Some(choice.call);
        id = Some(&choice.call.entry.call.id);
        other_version_count = choice.other_version_count;
    }
    let mut report = if let (Some(worktree), Some(timeline), Some(call)) =
        (&worktree, &timeline, call)
        && requires_history(call, &options.paths)
    {
        let id = &call.entry.call.id;
        let (result, undo_call) =
            worktree.undo_calls(timeline, &[call], id, &options, ConflictPolicy::Overwrite)?;
        worktree.complete_undo(timeline, &[call], &options, undo_call)?;
        RestoreReport::new(id, &call.read_command()?, &options, result)
    } else {
        let name = match id {
            Some(id) => saved::find_save_by_id(&names, id)?.clone(),
            None => find_latest_save(names, &options.paths)?,
        };
        let command = name.read_manifest()?.label.command;
        let result = store.restore_save(&name, &options)?;
        RestoreReport::new(&name.id, &command, &options, result)
    };
    drop(progress);
    report.other_version_count = other_version_count;
    let exit_code = ExitCode::from(u8::from(!report.result.problems.is_empty()));
    report.print(args.json).map(|_| exit_code)
}

pub(super) fn is_full_id(word: &str) -> bool {
    word.len() == 10 && word.bytes().all(|digit| digit.is_ascii_hexdigit())
}

/// Returns true unless the predicted save of `call` has all `paths` or is all that was recorded.
fn requires_history(call: &RecordedCall, paths: &[PathBuf]) -> bool {
    match &call.save {
        None => true,
        Some(_) if call.entry.is_empty() => false,
        Some(name) => !name
            .read_manifest()
            .is_ok_and(|save| paths.iter().all(|path| save.contains_path(path))),
    }
}

/// Returns `path` as a save stores it: absolute, with symlinks resolved in all but the last
/// component.
pub(super) fn resolve_saved_path(path: &Path) -> PathBuf {
    let path = project::resolve_working_directory(Some(path));
    path.parent()
        .zip(path.file_name())
        .map_or(path.clone(), |(parent, name)| {
            resolve_symlinks(parent).join(name)
        })
}

/// Returns the newest save that contains all `paths`. Skips saves made by a restore, so that a
/// second restore does not undo the first.
fn find_latest_save(names: Vec<SaveRef>, paths: &[PathBuf]) -> Result<SaveRef> {
    for name in saved::select_default_restore_candidates(names) {
        let save = name
            .read_manifest()
            .map_err(|error| anyhow::anyhow!("{error}. `gate saved` lists the older ones"))?;
        let contains_all_paths = paths.iter().all(|path| save.contains_path(path));
        if save.label.restore_of.is_none() && contains_all_paths {
            return Ok(name);
        }
    }
    if paths.is_empty() {
        bail!(
            "nothing is saved for this worktree. `gate history` lists the calls of all the \
             project's worktrees, and `gate saved --all` every project's saves"
        );
    }
    bail!(
        "no earlier version is stored at that path. `gate history NAME` finds a file by its name, \
         in any directory or worktree, and `gate saved --all` lists every project's saves"
    )
}

#[derive(Serialize)]
struct RestoreReport {
    #[serde(rename = "id")]
    id: String,
    #[serde(rename = "command")]
    command: String,
    #[serde(rename = "dry_run")]
    dry_run: bool,
    /// The number of other stored versions, if the version was chosen by path.
    #[serde(rename = "other_versions")]
    other_version_count: usize,
    #[serde(flatten)]
    result: RestoreResult,
}

impl RestoreReport {
    fn new(id: &str, command: &str, options: &RestoreOptions, result: RestoreResult) -> Self {
        Self {
            id: id.to_owned(),
            command: text::escape_for_display(command).into_owned(),
            dry_run: options.dry_run,
            other_version_count: 0,
            result,
        }
    }
}

impl Report for RestoreReport {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        let result = &self.result;
        let status_text = match (
            result.has_changes(),
            result.problems.is_empty(),
            self.dry_run,
        ) {
            (false, true, _) => "Nothing differs from",
            (false, false, _) => "Could not restore",
            (true, _, true) => "Would restore",
            (true, true, false) => "Restored",
            (true, false, false) => "Restored part of",
        };
        let event = match self.command.as_str() {
            "" => "a change between calls".to_owned(),
            command => format!("`{}`", text::truncate_for_display(command, 60)),
        };
        writeln!(out, "{status_text} {}, saved before {event}.", self.id)?;
        let lists = [("", &result.restored), ("remove ", &result.removed)];
        write_changes(out, &lists, result, self.dry_run)?;
        if let Some(id) = &result.undo_save_id {
            writeln!(out, "`gate restore {id}` brings back what this replaced.")?;
        }
        if self.other_version_count > 0 {
            writeln!(
                out,
                "{} other version(s) are stored. `gate history PATH` lists them.",
                self.other_version_count
            )?;
        }
        Ok(())
    }
}

/// Writes a line for each path in `lists`, after that list's verb, and for each git change and
/// problem in `result`.
pub(super) fn write_changes(
    out: &mut dyn Write,
    lists: &[(&str, &Vec<String>)],
    result: &RestoreResult,
    is_dry_run: bool,
) -> io::Result<()> {
    let cwd = project::resolve_working_directory(None);
    let max_paths = if is_dry_run {
        usize::MAX
    } else {
        MAX_LISTED_PATHS
    };
    for (verb, paths) in lists {
        for path in paths.iter().take(max_paths) {
            writeln!(out, "  {verb}{}", saved::strip_base_directory(path, &cwd))?;
        }
        if paths.len() > max_paths {
            writeln!(out, "  {verb}{} more", paths.len() - max_paths)?;
        }
    }
    for line in &result.git_changes {
        writeln!(out, "  git: {line}")?;
    }
    for line in &result.problems {
        writeln!(out, "Not restored: {line}.")?;
    }
    Ok(())
}
