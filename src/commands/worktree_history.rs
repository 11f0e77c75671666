//! Opens the current worktree's history for recovery. It works after `.git` or the working
//! directory was removed, and with an invalid knob file.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::saved;
use crate::project::Project;
use crate::project::worktrees::ProjectWorktrees;
use crate::saves::history::{CallInfo, History, Origin};
use crate::saves::snapshot::{CallEnd, CallScope, Recorder, SnapshotOptions};
use crate::saves::undo::{
    ConflictPolicy, RecordedCall, Timeline, Undoer, VersionReader, create_undo_call,
};
use crate::saves::{RestoreOptions, RestoreResult, RetentionPolicy, SaveStore};
use crate::{state, text};

const FALLBACK_TIMEOUT: Duration = Duration::from_secs(30);

/// Without the knobs the user's limits are unknown, so nothing may be pruned.
const FALLBACK_RETENTION: RetentionPolicy = RetentionPolicy {
    max_age: Duration::from_hours(50 * 365 * 24),
    max_bytes: u64::MAX / 1024,
};

pub(super) struct WorktreeHistory {
    recorder: Recorder,
    history: History,
    worktrees: ProjectWorktrees,
    /// False if snapshots are off or the knobs cannot be loaded.
    can_record: bool,
}

impl WorktreeHistory {
    /// Returns the history of the nearest directory that has entries or saves, if any has.
    pub fn find() -> Result<Option<Self>> {
        let store = saved::open_store()?;
        let saves = store.list_saves().context("cannot read the saves")?;
        let (root, worktrees) = saved::find_current_project(&store, &saves);
        let history = History::new(&store, worktrees.get_main_root());
        if !history.exists() && worktrees.select_saves(saves).is_empty() {
            return Ok(None);
        }
        let configured_recorder = create_configured_recorder(&root);
        Ok(Some(Self {
            can_record: configured_recorder.is_some(),
            recorder: match configured_recorder {
                Some(recorder) => recorder,
                None => create_fallback_recorder(&root, worktrees.get_main_root())?,
            },
            history,
            worktrees,
        }))
    }

    /// Records what the open calls changed, since their post-call events may never arrive.
    pub fn close_open_calls(&self) -> io::Result<()> {
        self.recorder.close_open_calls()
    }

    /// Records the user's latest changes, so that they are not taken for those of a call that has
    /// only a predicted save.
    pub fn record_user_changes(&self) -> io::Result<()> {
        if self.can_record {
            self.recorder.record_workspace()?;
        }
        Ok(())
    }

    /// Returns the timeline of all the project's worktrees.
    pub fn read_timeline(&self) -> Result<Timeline> {
        let Recorder { store, options } = &self.recorder;
        let saves = store.list_saves().context("cannot read the saves")?;
        let mut timeline = Timeline::read(&self.history, &saves, &options.root)
            .context("cannot read the history")?;
        timeline.add_saves(self.worktrees.select_saves(saves));
        Ok(timeline)
    }

    /// Records the latest changes unless the store is read-only, and returns the timeline.
    pub fn read_project_timeline(&self) -> Result<Timeline> {
        if let Err(error) = self
            .close_open_calls()
            .and_then(|()| self.record_user_changes())
            && !matches!(
                error.kind(),
                io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem
            )
        {
            warn_snapshot_error(&error)?;
        }
        self.read_timeline()
    }

    pub fn get_root(&self) -> &Path {
        &self.recorder.options.root
    }

    pub fn create_version_reader(&self) -> VersionReader<'_> {
        VersionReader::new(&self.recorder.store, self.worktrees.get_main_root())
    }

    pub fn create_undoer<'a>(&'a self, timeline: &'a Timeline) -> Undoer<'a> {
        Undoer {
            store: &self.recorder.store,
            history: &self.history,
            timeline,
            root: &self.recorder.options.root,
        }
    }

    /// Reverses `calls`, which are newest first. `selector` is the argument that names them.
    /// Returns the result, and the call of the new entry unless nothing was written in place. The
    /// caller passes that to `complete_undo`.
    pub fn undo_calls(
        &self,
        timeline: &Timeline,
        calls: &[&RecordedCall],
        selector: &str,
        options: &RestoreOptions,
        conflict_policy: ConflictPolicy,
    ) -> Result<(RestoreResult, Option<CallInfo>)> {
        let undoer = self.create_undoer(timeline);
        if options.dry_run || options.output_directory.is_some() {
            return Ok((
                undoer.undo_calls(calls, options, conflict_policy, None)?,
                None,
            ));
        }
        let subcommand = match conflict_policy {
            ConflictPolicy::Merge => "undo",
            ConflictPolicy::Overwrite => "restore",
        };
        let undo_call = create_undo_call(subcommand, selector, &options.paths);
        let undo_id = undo_call.id.clone();
        // The recorder adds the git state to the entry, and updates the snapshot. The undoer
        // appends the file changes in any case, so a failure here loses nothing.
        let origin = Origin::Undo(calls[0].entry.call.id.clone());
        let is_recording = self.can_record
            && self
                .recorder
                .start_call(&undo_id, undo_call.clone(), origin, CallScope::Workspace)
                .is_ok();
        let result = undoer.undo_calls(calls, options, conflict_policy, Some(undo_call.clone()));
        if is_recording && let Err(error) = self.recorder.finish_call(&undo_id, CallEnd::Completed)
        {
            warn_snapshot_error(&error)?;
        }
        Ok((result?, Some(undo_call)))
    }

    /// Marks `calls` as undone, if `undo_call` reversed all their paths.
    pub fn complete_undo(
        &self,
        timeline: &Timeline,
        calls: &[&RecordedCall],
        options: &RestoreOptions,
        undo_call: Option<CallInfo>,
    ) -> Result<()> {
        match undo_call {
            Some(undo_call) if options.paths.is_empty() => self
                .create_undoer(timeline)
                .mark_complete(calls, undo_call)
                .context("cannot record that the calls are undone"),
            _ => Ok(()),
        }
    }
}

pub(super) fn warn_snapshot_error(error: &io::Error) -> io::Result<()> {
    writeln!(
        io::stderr(),
        "gate: cannot record the workspace: {}",
        text::escape_for_display(&error.to_string())
    )
}

/// Returns the only call in `timeline` that has an id starting with `prefix`, if there is one.
pub(super) fn find_call_by_id<'a>(
    timeline: &'a Timeline,
    prefix: &str,
) -> Result<Option<&'a RecordedCall>> {
    match timeline.find_by_id_prefix(prefix)[..] {
        [] => Ok(None),
        [call] => Ok(Some(call)),
        _ => bail!("more than one call's id starts with '{prefix}'"),
    }
}

fn create_configured_recorder(root: &Path) -> Option<Recorder> {
    let project = Project::from_directories(None, root).ok()?;
    if project.root() != root {
        return None;
    }
    project.create_recorder()
}

/// Creates a recorder that can only close open calls, which have their own options.
fn create_fallback_recorder(root: &Path, main_root: &Path) -> Result<Recorder> {
    let state_directory = state::get_state_directory().context("there is no home directory")?;
    Ok(Recorder {
        store: SaveStore::new(&state_directory, FALLBACK_RETENTION),
        options: SnapshotOptions {
            root: PathBuf::from(root),
            main_root: PathBuf::from(main_root),
            can_scan: false,
            excluded_paths: Vec::new(),
            excluded_patterns: Vec::new(),
            timeout: FALLBACK_TIMEOUT,
            max_file_bytes: 0,
        },
    })
}
