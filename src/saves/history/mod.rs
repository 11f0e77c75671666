//! The history of a project: an append-only journal of entries, shared by all its worktrees.

mod committed_files;
mod compaction;
mod entry;
mod generated_files;
mod losses;
mod reader;
mod version;

use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::SaveStore;
use super::manifest::compute_project_key;
use crate::fs::{append_atomically, create_with_private_parent, open_private_append};
pub use committed_files::{GitLookup, omit_committed_files};
pub(super) use compaction::Journal;
pub use entry::{CallInfo, FileChange, HistoryEntry, Origin, UndoProgress};
pub use losses::{FileLoss, LossKind};
pub(super) use losses::{MAX_COMPARED_FILE_BYTES, is_truncation, lacks_most_words};
pub use version::{FileVersion, SkipReason, VersionContent, is_same_version};

const FORMAT_VERSION: u32 = 1;

/// One line of the journal. Records with the same call id belong to one entry.
#[derive(Serialize, Deserialize)]
struct JournalRecord<T> {
    #[serde(rename = "version")]
    version: u32,
    #[serde(rename = "entry")]
    entry: T,
}

pub struct History {
    /// `history/PROJECT` in the store. It contains `journal.jsonl` and `worktrees/`.
    pub(super) directory: PathBuf,
}

impl History {
    /// `main_root` is the root of the project's main worktree.
    pub fn new(store: &SaveStore, main_root: &Path) -> Self {
        Self {
            directory: store
                .directory
                .join("history")
                .join(compute_project_key(main_root)),
        }
    }

    pub(super) fn get_journal_path(&self) -> PathBuf {
        self.directory.join("journal.jsonl")
    }

    /// Returns the directory that holds the snapshot state of the worktree at `root`.
    pub(super) fn get_worktree_directory(&self, root: &Path) -> PathBuf {
        self.directory
            .join("worktrees")
            .join(compute_project_key(root))
    }

    /// Appends `entry` with one write, and returns its size. The caller must hold the store lock.
    pub fn append_entry(&self, entry: &HistoryEntry) -> io::Result<u64> {
        // The leading newline ends a line that a killed writer left incomplete.
        let mut line = vec![b'\n'];
        serde_json::to_writer(
            &mut line,
            &JournalRecord {
                version: FORMAT_VERSION,
                entry,
            },
        )?;
        line.push(b'\n');
        let path = self.get_journal_path();
        let file = create_with_private_parent(&path, || open_private_append(&path))?;
        append_atomically(&file, &line)?;
        Ok(line.len() as u64)
    }
}
