//! Converts between the file versions of a history entry and the items of a save.

use std::io;
use std::path::{Path, PathBuf};

use crate::fs::{get_mode, get_mtime_nanos, symlink_metadata_if_exists};
use crate::git::index::matches_blob_id;
use crate::saves::history::{FileVersion, HistoryEntry, SkipReason, VersionContent};
use crate::saves::plan::{SavedContent, SavedPath};
use crate::saves::{FileDifference, compare_with_disk};

const SHA1_HEX_LENGTH: usize = 40;

/// Returns the item that restores `version` of `path`, or the reason that its content is missing.
pub(super) fn convert_to_item(
    path: &Path,
    version: &FileVersion,
    entry: &HistoryEntry,
) -> Result<SavedPath, SkipReason> {
    let content = match &version.content {
        VersionContent::Object(hash) => SavedContent::File {
            size: version.size,
            object: Some(hash.clone()),
        },
        VersionContent::Clean(blob) => SavedContent::Clean {
            size: version.size,
            blob: blob.clone(),
            git_directory: find_git_entry(path, entry),
        },
        VersionContent::Symlink(target) => SavedContent::Symlink(target.clone()),
        VersionContent::Directory => SavedContent::Directory,
        VersionContent::Skipped(reason) => return Err(*reason),
    };
    Ok(SavedPath {
        path: path.to_owned(),
        content,
        mode: version.mode,
        mtime_nanos: version.mtime_nanos,
    })
}

/// Returns `None` if `item` has no stored content.
pub(super) fn convert_to_version(item: &SavedPath) -> Option<FileVersion> {
    let (content, size) = match &item.content {
        SavedContent::File { size, object } => (VersionContent::Object(object.clone()?), *size),
        SavedContent::Clean { size, blob, .. } => (VersionContent::Clean(blob.clone()), *size),
        SavedContent::Symlink(target) => (VersionContent::Symlink(target.clone()), 0),
        SavedContent::Directory => (VersionContent::Directory, 0),
        SavedContent::Absent { .. } => return None,
    };
    Some(FileVersion {
        content,
        size,
        mode: item.mode,
        mtime_nanos: item.mtime_nanos,
    })
}

/// Returns the `.git` of the nearest repository above `path` that exists or that `entry` restores.
fn find_git_entry(path: &Path, entry: &HistoryEntry) -> PathBuf {
    let root = path.ancestors().skip(1).find(|directory| {
        directory.join(".git").exists()
            || entry
                .repositories
                .iter()
                .any(|change| change.root == *directory)
    });
    root.unwrap_or(&entry.root).join(".git")
}

/// Returns true if `path` exists with the content and mode of `version`. Content that is not stored
/// is compared by size and mtime.
pub(super) fn matches_disk(path: &Path, version: &FileVersion) -> io::Result<bool> {
    let Some(metadata) = symlink_metadata_if_exists(path)? else {
        return Ok(false);
    };
    let has_same_size_and_mode =
        metadata.is_file() && metadata.len() == version.size && get_mode(&metadata) == version.mode;
    let content = match &version.content {
        VersionContent::Clean(blob) if blob.len() == SHA1_HEX_LENGTH => {
            return Ok(has_same_size_and_mode && matches_blob_id(path, &metadata, blob));
        }
        VersionContent::Clean(_) | VersionContent::Skipped(_) => {
            return Ok(has_same_size_and_mode && get_mtime_nanos(&metadata) == version.mtime_nanos);
        }
        VersionContent::Object(hash) => SavedContent::File {
            size: version.size,
            object: Some(hash.clone()),
        },
        VersionContent::Symlink(target) => SavedContent::Symlink(target.clone()),
        VersionContent::Directory => SavedContent::Directory,
    };
    let item = SavedPath {
        path: path.to_owned(),
        content,
        mode: version.mode,
        mtime_nanos: version.mtime_nanos,
    };
    Ok(compare_with_disk(&item)? == FileDifference::Same)
}
