//! The save store: copies of the data that calls destroyed. See `docs/store-internals.md` for the
//! layout.
//!
//! Objects are written first and the manifest last, each by a rename, so a save is atomic. Readers
//! and writers of objects take a shared lock, and pruning takes it exclusively.

mod content;
mod databases;
pub mod history;
mod manifest;
pub mod objects;
pub mod plan;
pub mod planner;
mod prune;
mod restore;
pub mod snapshot;
pub mod undo;
mod write_session;

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

pub use content::ContentReader;
pub use manifest::{SaveLabel, SaveManifest, SaveRef};
pub use prune::RetentionPolicy;
pub use restore::files::{FileDifference, compare_with_disk};
pub use restore::{RestoreOptions, RestoreResult};

use crate::fs::{
    LockMode, build_private_write_options, create_private_directory, lock_with_timeout,
};
use crate::saves::plan::{SaveBudget, SaveError, SavePlan, SaveTotals, SavedContent};
use crate::workspace::database::{self, Database};

pub struct SaveStore {
    directory: PathBuf,
    retention: RetentionPolicy,
}

/// The id and totals of a newly written save.
#[derive(Debug)]
pub struct SaveReceipt {
    pub id: String,
    pub totals: SaveTotals,
}

impl SaveStore {
    /// Returns the store in the state directory `state`. No file is created until the first save.
    pub fn new(state: &Path, retention: RetentionPolicy) -> Self {
        Self {
            directory: state.join("saves"),
            retention,
        }
    }

    /// Saves all of `plan` within its remaining time budget, or fails and saves nothing.
    pub fn save_plan(&self, plan: SavePlan, label: SaveLabel) -> Result<SaveReceipt, SaveError> {
        let budget = plan.budget;
        let required_bytes = prune::estimate_stored_bytes(&plan);
        let mut lock = self.acquire_lock("lock", LockMode::Shared, budget)?;
        let mut usage = self
            .reserve_bytes(required_bytes)
            .map_err(SaveError::from_write_error)?;
        if usage.bytes > self.retention.max_bytes {
            drop(lock);
            self.free_bytes(required_bytes, budget)?;
            lock = self.acquire_lock("lock", LockMode::Shared, budget)?;
            usage = self
                .reserve_bytes(required_bytes)
                .map_err(SaveError::from_write_error)?;
        }
        let summary = self.write_save(plan, label)?;
        drop(lock);
        if usage.is_prune_due(self.retention.max_bytes) {
            // The save is already complete, and the next save retries a failed prune.
            let _ = self.prune_with_timeout();
        }
        Ok(summary)
    }

    /// Writes the objects and the manifest of `plan`. The caller must hold the store lock.
    fn write_save(&self, plan: SavePlan, label: SaveLabel) -> Result<SaveReceipt, SaveError> {
        let SavePlan {
            items: planned,
            mut repositories,
            budget,
            ..
        } = plan;
        let mut writer = objects::ObjectWriter::new(self, budget);
        let mut items = Vec::new();
        let mut copied_logs = HashSet::new();
        for item in planned {
            match item.content {
                // A main file sorts before its logs.
                _ if copied_logs.contains(&item.path) => {}
                SavedContent::File { size, .. }
                    if database::is_possible_size(size)
                        && let Some(database) = Database::detect(&item.path) =>
                {
                    let copies = writer.copy_database(&database)?;
                    copied_logs.extend(copies.iter().map(|copy| copy.path.clone()));
                    items.extend(copies);
                }
                SavedContent::File { .. } => items.extend(writer.copy_file(&item.path)?),
                _ => items.push(item),
            }
        }
        for state in repositories.iter_mut().filter(|state| state.byte_count > 0) {
            state.pack_hash = Some(writer.write_pack(state)?);
        }
        let save = SaveManifest::new(label, items, repositories);
        let id = self
            .write_manifest(&save)
            .map_err(SaveError::from_write_error)?;
        Ok(SaveReceipt {
            id,
            totals: save.compute_totals(),
        })
    }

    /// Waits for the lock file `name`. The lock is released when the file is closed or the process
    /// exits.
    fn acquire_lock(
        &self,
        name: &str,
        mode: LockMode,
        budget: SaveBudget,
    ) -> Result<File, SaveError> {
        let path = self.directory.join(name);
        let mut options = build_private_write_options();
        options.read(true).create(true);
        let file = match options.open(&path) {
            Ok(file) => file,
            Err(_) => {
                create_private_directory(&self.directory).map_err(SaveError::from_write_error)?;
                options.open(&path).map_err(SaveError::from_write_error)?
            }
        };
        match lock_with_timeout(&file, mode, budget.get_remaining_time()) {
            Ok(()) => Ok(file),
            Err(TryLockError::Error(error)) => Err(SaveError::from_write_error(error)),
            Err(TryLockError::WouldBlock) => Err(budget.to_timeout_error()),
        }
    }

    /// Returns the error from a write to the store if the store is read-only.
    fn find_write_permission_error(&self) -> Option<io::Error> {
        let error = build_private_write_options()
            .create(true)
            .open(self.directory.join("restoring"))
            .err()?;
        match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Some(error),
            _ => None,
        }
    }

    /// Takes the shared lock without write access. If that fails, a concurrently pruned object is
    /// reported as missing.
    fn acquire_read_only_lock(&self) -> Option<File> {
        let file = File::open(self.directory.join("lock")).ok()?;
        file.lock_shared().ok()?;
        Some(file)
    }

    /// Returns the entries of the store's subdirectory `name`, or none if it does not exist.
    fn list_entries(&self, name: &str) -> io::Result<Vec<fs::DirEntry>> {
        match fs::read_dir(self.directory.join(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            entries => entries?.collect(),
        }
    }
}

/// Returns `path` with the platform's separator, and with control characters escaped. On Windows, a
/// path that was joined from git's output has both separators.
pub fn escape_for_display(path: &Path) -> String {
    crate::text::escape_for_display(&path.to_string_lossy())
        .replace('/', std::path::MAIN_SEPARATOR_STR)
}
