//! `gate history`, `gate diff` and `gate show`: read what the recorded calls changed.

pub mod diff;
mod line_diff;
pub mod list;
mod patch;
mod secrets;
mod selector;
pub mod show;

use std::path::Path;

use anyhow::{Context, Result};

use super::worktree_history::{WorktreeHistory, find_call_by_id};
use crate::output::progress::ProgressBar;
use crate::saves::history::HistoryEntry;
use crate::saves::undo::{CallChanges, Timeline};

fn open_history() -> Result<(WorktreeHistory, Timeline)> {
    let worktree = WorktreeHistory::find()?.context("no call is recorded for this project")?;
    let timeline = read_timeline(&worktree)?;
    Ok((worktree, timeline))
}

/// This takes a snapshot first, which is slow in a large tree.
fn read_timeline(worktree: &WorktreeHistory) -> Result<Timeline> {
    let _progress = ProgressBar::new_indeterminate("Reading the history");
    worktree.read_project_timeline()
}

/// Returns all changes of the call whose id starts with `prefix`.
fn find_changes<'a>(timeline: &'a Timeline, prefix: &str) -> Result<CallChanges<'a>> {
    find_call_by_id(timeline, prefix)?
        .and_then(|call| {
            let mut calls = timeline.iter_changes(|_, _| true);
            calls.find(|changes| changes.get_id() == call.entry.call.id)
        })
        .with_context(|| format!("this project has no call '{prefix}'. `gate history [PATH]` lists the calls and their ids"))
}

/// Returns `path` relative to the worktree of `entry`, or unchanged if it is outside.
fn to_relative_path<'a>(entry: &HistoryEntry, path: &'a Path) -> &'a Path {
    match path.strip_prefix(&entry.root) {
        Ok(relative_path) if relative_path.as_os_str().is_empty() => Path::new("."),
        Ok(relative_path) => relative_path,
        Err(_) => path,
    }
}
