//! The git state in a save plan: refs, stashes and index entries.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::fs::serde_path;
use crate::git::index::{Index, SUBMODULE_MODE};
use crate::git::repository::ReflogEntry;
use crate::path;

/// The refs, stashes and index entries of one repository that a call may discard.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct GitState {
    #[serde(rename = "root", with = "serde_path")]
    pub root: PathBuf,
    #[serde(rename = "head")]
    pub head: Option<SavedHead>,
    #[serde(rename = "refs")]
    pub refs: Vec<SavedRef>,
    /// The saved stashes, newest first.
    #[serde(rename = "stashes")]
    pub stashes: Vec<ReflogEntry>,
    #[serde(rename = "index")]
    pub index: Vec<SavedIndexEntry>,
    /// The number of commits, and the total size of all objects, that are otherwise unreachable.
    #[serde(rename = "commits")]
    pub commit_count: u64,
    #[serde(rename = "bytes")]
    pub byte_count: u64,
    /// The hash of the stored git pack that contains those objects, once it is written.
    #[serde(rename = "pack")]
    pub pack_hash: Option<String>,
    /// The pack contains the objects reachable from `included_revisions` but not from
    /// `excluded_revisions`.
    #[serde(skip)]
    pub included_revisions: Vec<String>,
    #[serde(skip)]
    pub excluded_revisions: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedHead {
    #[serde(rename = "branch")]
    pub branch: Option<String>,
    #[serde(rename = "commit")]
    pub commit: Option<String>,
    /// The commit that the call moves `HEAD` to, if known.
    #[serde(rename = "moved_to")]
    pub moved_to: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedRef {
    #[serde(rename = "name")]
    pub name: String,
    #[serde(rename = "id")]
    pub id: String,
    #[serde(rename = "moved_to")]
    pub moved_to: Option<String>,
    /// For a deleted branch, the commit ids in its reflog, oldest first.
    #[serde(rename = "log")]
    pub reflog: Vec<String>,
}

/// The index entries of one path: none, one version, or the stages of a conflict.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SavedIndexEntry {
    #[serde(rename = "path", with = "serde_path")]
    pub path: PathBuf,
    /// Tuples of file mode, object id and stage number.
    #[serde(rename = "versions")]
    pub versions: Vec<(u32, String, u8)>,
    #[serde(rename = "intent_to_add")]
    pub intent_to_add: bool,
    /// Whether the index entry differed from `HEAD`.
    #[serde(rename = "staged")]
    pub is_staged: bool,
    /// `None` in manifests from earlier releases, which lack this key.
    #[serde(rename = "flags", default, skip_serializing_if = "Option::is_none")]
    pub flags: Option<IndexFlags>,
}

/// The index entry flags that make git skip the working file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexFlags {
    #[serde(rename = "skip_worktree")]
    pub skip_worktree: bool,
    #[serde(rename = "assume_unchanged")]
    pub assume_unchanged: bool,
}

impl SavedIndexEntry {
    pub fn from_index(index: &Index, name: &[u8], staged: bool) -> Self {
        let versions = index
            .find_entries(name)
            .map(|entry| (entry.mode(), entry.format_object_id(), entry.stage()))
            .collect();
        let intent_to_add = index
            .find_entries(name)
            .any(|entry| entry.is_intent_to_add());
        let flags = IndexFlags {
            skip_worktree: index
                .find_entries(name)
                .any(|entry| entry.is_skip_worktree()),
            assume_unchanged: index
                .find_entries(name)
                .any(|entry| entry.is_assume_unchanged()),
        };
        Self {
            path: path::from_bytes(name),
            versions,
            intent_to_add,
            is_staged: staged,
            flags: Some(flags),
        }
    }

    /// Returns the ids of the staged blobs, which may not be in any commit.
    pub fn iter_staged_blobs(&self) -> impl Iterator<Item = String> {
        let has_staged_content = self.is_staged && !self.intent_to_add;
        self.versions
            .iter()
            .filter(move |(mode, _, _)| has_staged_content && *mode != SUBMODULE_MODE)
            .map(|(_, id, _)| id.clone())
    }
}
