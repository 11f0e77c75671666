//! What a snapshot covers, and its limits.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::fs::serde_path;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SnapshotOptions {
    /// The worktree's root, with symlinks resolved.
    #[serde(rename = "root", with = "serde_path")]
    pub root: PathBuf,
    /// The root of the main worktree, which identifies the shared history.
    #[serde(rename = "main_root", with = "serde_path")]
    pub main_root: PathBuf,
    /// False for a home directory or a file system root. File tools are still recorded there.
    #[serde(rename = "scan")]
    pub can_scan: bool,
    /// Absolute paths that are never scanned: the scratch dirs and the state directory.
    #[serde(rename = "excluded_paths", with = "serde_path::list")]
    pub excluded_paths: Vec<PathBuf>,
    /// Patterns in gitignore syntax, relative to `root`.
    #[serde(rename = "excluded_patterns")]
    pub excluded_patterns: Vec<String>,
    #[serde(rename = "timeout")]
    pub timeout: Duration,
    #[serde(rename = "max_file_bytes")]
    pub max_file_bytes: u64,
}

impl SnapshotOptions {
    pub(super) fn selects_same_files(&self, other: &Self) -> bool {
        self.excluded_paths == other.excluded_paths
            && self.excluded_patterns == other.excluded_patterns
            && self.max_file_bytes == other.max_file_bytes
    }
}
