//! The data to save before a call runs. The planner builds the plan, and the store writes it.

mod git_state;
mod limits;

use std::fmt::{self, Display};
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::fs::{get_mode, get_mtime_nanos, serde_path};
pub use git_state::{GitState, IndexFlags, SavedHead, SavedIndexEntry, SavedRef};
pub use limits::{SaveBudget, SaveError, SaveLimits};

#[derive(Clone, Debug, Serialize)]
pub struct SavePlan {
    #[serde(rename = "totals")]
    pub totals: SaveTotals,
    /// Sorted so that a directory precedes its entries.
    #[serde(rename = "items")]
    pub items: Vec<SavedPath>,
    #[serde(rename = "repositories")]
    pub repositories: Vec<GitState>,
    #[serde(skip)]
    pub budget: SaveBudget,
}

impl SavePlan {
    pub fn new(mut items: Vec<SavedPath>, repositories: Vec<GitState>, budget: SaveBudget) -> Self {
        items.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        items.dedup_by(|a, b| a.path.as_os_str() == b.path.as_os_str());
        Self {
            totals: SaveTotals::from_contents(&items, &repositories),
            items,
            repositories,
            budget,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct SaveTotals {
    /// The number of files and symlinks that are copied.
    #[serde(rename = "files")]
    pub file_count: usize,
    /// The number of unmodified tracked files, which are recorded by blob id only.
    #[serde(rename = "clean")]
    pub clean_file_count: usize,
    #[serde(rename = "staged")]
    pub staged_count: usize,
    #[serde(rename = "stashes")]
    pub stash_count: usize,
    #[serde(rename = "refs")]
    pub ref_count: usize,
    #[serde(rename = "commits")]
    pub commit_count: u64,
    #[serde(rename = "bytes")]
    pub byte_count: u64,
}

impl SaveTotals {
    pub fn from_contents(items: &[SavedPath], repositories: &[GitState]) -> Self {
        let mut totals = Self::default();
        for item in items {
            totals.file_count += usize::from(item.get_copied_bytes().is_some());
            totals.byte_count += item.get_copied_bytes().unwrap_or(0);
            totals.clean_file_count +=
                usize::from(matches!(item.content, SavedContent::Clean { .. }));
        }
        for state in repositories {
            totals.staged_count += state.index.iter().filter(|path| path.is_staged).count();
            totals.stash_count += state.stashes.len();
            totals.ref_count += state.refs.len();
            totals.commit_count += state.commit_count;
            totals.byte_count += state.byte_count;
        }
        totals
    }
}

/// Formats the totals, for example as "2 files, 1 stash (4.1 kB)".
impl Display for SaveTotals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let counts = [
            (self.file_count, "file", "s"),
            (self.staged_count, "staged change", "s"),
            (self.stash_count, "stash", "es"),
            (self.commit_count as usize, "commit", "s"),
            (self.ref_count, "ref", "s"),
        ];
        let mut parts = Vec::new();
        for (count, noun, plural_suffix) in counts {
            match count {
                0 => {}
                1 => parts.push(format!("1 {noun}")),
                _ => parts.push(format!("{count} {noun}{plural_suffix}")),
            }
        }
        if parts.is_empty() {
            parts.push("no files".to_owned());
        }
        write!(f, "{} ({})", parts.join(", "), format_size(self.byte_count))
    }
}

pub fn format_size(bytes: u64) -> String {
    match [(1e9, "GB"), (1e6, "MB"), (1e3, "kB")]
        .into_iter()
        .find(|unit| bytes as f64 >= unit.0)
    {
        Some((unit, name)) => format!("{} {name}", (bytes as f64 / unit * 10.0).round() / 10.0),
        None => format!("{bytes} B"),
    }
}

/// A snapshot of one file system entry. No ancestor of `path` was a symlink.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SavedPath {
    #[serde(rename = "path", with = "serde_path")]
    pub path: PathBuf,
    #[serde(rename = "content")]
    pub content: SavedContent,
    #[serde(rename = "mode")]
    pub mode: u32,
    /// Nanoseconds since the Unix epoch.
    #[serde(rename = "modified")]
    pub mtime_nanos: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SavedContent {
    /// A regular file. `object` is the hash of its copy, once that is written.
    #[serde(rename = "file")]
    File {
        #[serde(rename = "size")]
        size: u64,
        #[serde(rename = "object")]
        object: Option<String>,
    },
    #[serde(rename = "link")]
    Symlink(#[serde(with = "serde_path")] PathBuf),
    #[serde(rename = "directory")]
    Directory,
    /// An unmodified tracked file, which can be restored from the git object `blob`.
    #[serde(rename = "clean")]
    Clean {
        #[serde(rename = "size")]
        size: u64,
        #[serde(rename = "blob")]
        blob: String,
        #[serde(rename = "git_directory", with = "serde_path")]
        git_directory: PathBuf,
    },
    /// The path did not exist, and the call checks out `blob` there.
    #[serde(rename = "absent")]
    Absent {
        #[serde(rename = "blob")]
        blob: String,
    },
}

impl SavedPath {
    /// Returns `None` for a device, a pipe or a socket, which has no content to save.
    pub fn from_metadata(path: &Path, metadata: &Metadata) -> io::Result<Option<Self>> {
        let content = match metadata.file_type() {
            file_type if file_type.is_symlink() => SavedContent::Symlink(fs::read_link(path)?),
            file_type if file_type.is_dir() => SavedContent::Directory,
            file_type if file_type.is_file() => SavedContent::File {
                size: metadata.len(),
                object: None,
            },
            _ => return Ok(None),
        };
        Ok(Some(Self {
            path: path.to_owned(),
            content,
            mode: get_mode(metadata),
            mtime_nanos: get_mtime_nanos(metadata),
        }))
    }

    pub fn get_copied_bytes(&self) -> Option<u64> {
        match self.content {
            SavedContent::File { size, .. } => Some(size),
            SavedContent::Symlink(_) => Some(0),
            _ => None,
        }
    }
}
