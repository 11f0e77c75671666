//! Workspace snapshots: records what each call changes, whatever its command was.

mod call_state;
mod capture;
mod comparison;
mod exclusions;
mod file_stat;
mod open_calls;
mod options;
mod overflow;
pub mod record;
pub mod repository;
mod repository_cache;
mod repository_states;
pub(super) mod retention;
mod scanner;
pub mod stat_cache;
mod transaction;
mod workspace;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use super::SaveStore;
use super::history::{CallInfo, History, HistoryEntry, Origin, SkipReason, VersionContent};
use call_state::CallState;
pub use options::SnapshotOptions;
use record::{EntryKind, join_relative_path};
use repository_states::RepositoryStates;
use stat_cache::StatCacheFile;
use transaction::Transaction;

/// How long a reader waits for a running snapshot.
const READ_LOCK_TIMEOUT: Duration = Duration::from_secs(5);

/// What is recorded before and after a call.
#[derive(Clone, Debug)]
pub enum CallScope {
    Workspace,
    /// Only these absolute paths, anywhere on the disk. A symlink is recorded, not followed.
    Files(Vec<PathBuf>),
}

/// What a post-call event reports about its call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallEnd {
    Completed,
    /// The command continues in the background.
    Background,
    /// The call never ran, so it owns no change.
    Denied,
}

#[derive(Debug, Default)]
pub struct SnapshotReport {
    /// For `finish_call`, what that call changed, if anything.
    pub entry: Option<HistoryEntry>,
    /// The time budget ran out, so another snapshot would store more.
    pub is_incomplete: bool,
    /// The content of a file could not be written to the store.
    pub has_write_error: bool,
}

/// Records the events of one worktree. Each method takes the locks that it needs.
pub struct Recorder {
    pub store: SaveStore,
    pub options: SnapshotOptions,
}

impl Recorder {
    /// Closes the open calls, records the state before `call`, and opens it. `call_key` pairs it
    /// with its post-call event. `origin` is `Origin::Call`, or `Origin::Undo` for an undo.
    pub fn start_call(
        &self,
        call_key: &str,
        call: CallInfo,
        origin: Origin,
        scope: CallScope,
    ) -> io::Result<SnapshotReport> {
        if matches!(scope, CallScope::Workspace) && !self.options.can_scan {
            return Ok(SnapshotReport::default());
        }
        let mut transaction = Transaction::begin(&self.store, &self.options)?;
        transaction.close_file_calls()?;
        match &scope {
            // A file tool must not wait for a scan, so an open shell call stays open.
            CallScope::Files(paths) => {
                transaction.reserve_open_call_entries()?;
                transaction.open_call(call_key, call, origin, Some(paths));
            }
            CallScope::Workspace => {
                transaction.close_workspace_calls()?;
                transaction.open_call(call_key, call, origin, None);
            }
        }
        transaction.commit(None)
    }

    /// Records what the call `call_key` changed. Scans nothing if no such call was started. It
    /// also finds a call that was started in another worktree of the project.
    pub fn finish_call(&self, call_key: &str, end: CallEnd) -> io::Result<SnapshotReport> {
        let is_started_in = |state: &CallState| state.calls.iter().any(|call| call.key == call_key);
        if is_started_in(&self.read_call_state()?)
            || overflow::has_call(&self.get_worktree_directory(), call_key)
        {
            return self.finish_call_in(&self.options, call_key, end);
        }
        match self
            .list_other_call_states()
            .find(is_started_in)
            .and_then(|state| state.options)
        {
            Some(options) => self.finish_call_in(&options, call_key, end),
            None => Ok(SnapshotReport::default()),
        }
    }

    fn finish_call_in(
        &self,
        options: &SnapshotOptions,
        call_key: &str,
        end: CallEnd,
    ) -> io::Result<SnapshotReport> {
        let mut transaction = Transaction::begin(&self.store, options)?;
        let entry = transaction.finish_call(call_key, end)?;
        transaction.commit(entry)
    }

    /// Marks later changes between calls as unattributed, until `end_background_call` receives
    /// `call_key` or the mark expires. `None` is a detached process, whose end no event reports.
    pub fn start_background_call(&self, call_key: Option<&str>) -> io::Result<()> {
        let mut transaction = Transaction::begin(&self.store, &self.options)?;
        transaction
            .get_call_state()
            .add_background_call(call_key.unwrap_or_default());
        transaction.commit(None).map(drop)
    }

    /// Call it after the snapshot that records the last changes of the call `call_key`.
    pub fn end_background_call(&self, call_key: &str) -> io::Result<()> {
        let mut transaction = Transaction::begin(&self.store, &self.options)?;
        transaction
            .get_call_state()
            .background_calls
            .remove(call_key);
        transaction.commit(None).map(drop)
    }

    /// Closes the open calls and records the workspace, at the start of a session or a turn.
    pub fn record_workspace(&self) -> io::Result<SnapshotReport> {
        let mut transaction = Transaction::begin(&self.store, &self.options)?;
        transaction.close_file_calls()?;
        transaction.close_workspace_calls()?;
        transaction.commit(None)
    }

    /// Continues an incomplete snapshot. While a call is open it scans nothing and reports the
    /// snapshot as incomplete, because closing that call would attribute its later changes to the
    /// user.
    pub fn resume_snapshot(&self) -> io::Result<SnapshotReport> {
        let mut transaction = Transaction::begin(&self.store, &self.options)?;
        if transaction.has_open_workspace_call() {
            return Ok(SnapshotReport {
                is_incomplete: true,
                ..transaction.commit(None)?
            });
        }
        transaction.close_file_calls()?;
        transaction.close_workspace_calls()?;
        transaction.commit(None)
    }

    /// Closes the open calls of this worktree, and of the project's worktrees that no longer
    /// exist. Scans nothing if no call is open. It uses the options that each call was started
    /// with, so only `root` and `main_root` of `self.options` matter.
    pub fn close_open_calls(&self) -> io::Result<()> {
        let removed_worktrees = self.list_other_call_states().filter(|state| {
            state
                .options
                .as_ref()
                .is_some_and(|options| !options.root.exists())
        });
        for state in [self.read_call_state()?]
            .into_iter()
            .chain(removed_worktrees)
        {
            let Some(options) = &state.options else {
                continue;
            };
            if state.calls.iter().any(|call| call.is_open) {
                let mut transaction = Transaction::begin(&self.store, options)?;
                transaction.close_file_calls()?;
                if transaction.has_open_workspace_call() {
                    transaction.close_workspace_calls()?;
                }
                transaction.commit(None)?;
            }
        }
        Ok(())
    }

    /// Returns the files of the latest snapshot whose content is not stored, and the directories
    /// that it has not listed. It writes nothing.
    pub fn list_skipped_files(&self) -> io::Result<Vec<(PathBuf, SkipReason)>> {
        let cache_file = StatCacheFile::read(&self.get_worktree_directory())?;
        let cache = cache_file.parse();
        let repositories = RepositoryStates::read(&self.get_worktree_directory());
        let mut skipped_files = Vec::from_iter(repositories.iter_skipped());
        for record in cache.list_records() {
            for entry in record.iter_entries() {
                let relative_path = join_relative_path(record.relative_path, entry.name);
                let path = scanner::to_absolute_path(&self.options.root, &relative_path);
                let reason = match entry.to_entry().kind {
                    EntryKind::File(VersionContent::Skipped(reason)) => reason,
                    EntryKind::Directory if cache.get_record(&relative_path).is_none() => {
                        match path.read_dir() {
                            Ok(_) => SkipReason::Timeout,
                            Err(_) => SkipReason::Unreadable,
                        }
                    }
                    _ => continue,
                };
                skipped_files.push((path, reason));
            }
        }
        skipped_files.sort_unstable_by(|left, right| left.0.cmp(&right.0));
        Ok(skipped_files)
    }

    fn get_worktree_directory(&self) -> PathBuf {
        History::new(&self.store, &self.options.main_root)
            .get_worktree_directory(&self.options.root)
    }

    fn read_call_state(&self) -> io::Result<CallState> {
        CallState::read(&self.get_worktree_directory(), READ_LOCK_TIMEOUT)
    }

    /// Iterates over the states of the project's other worktrees, except those that are busy.
    fn list_other_call_states(&self) -> impl Iterator<Item = CallState> {
        let own_directory = self.get_worktree_directory();
        let entries = own_directory
            .parent()
            .and_then(|parent| parent.read_dir().ok());
        entries
            .into_iter()
            .flatten()
            .filter_map(|entry| Some(entry.ok()?.path()))
            .filter(move |directory| *directory != own_directory)
            .filter_map(|directory| CallState::read(&directory, Duration::ZERO).ok())
    }
}
