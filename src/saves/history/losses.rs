//! Finds the files whose content a call destroyed, and that only the store still has.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use super::{FileChange, FileVersion, HistoryEntry, VersionContent};
use crate::fs::{read_text_with_limit, to_unix_nanos};
use crate::saves::plan::SavedContent;
use crate::saves::{SaveManifest, SaveStore};
use crate::workspace::build_artifacts::is_log_file;
use crate::workspace::database::strip_sidecar_suffix;

/// A larger file is compared by size only.
pub const MAX_COMPARED_FILE_BYTES: u64 = 1 << 20;
/// The number of files in one entry whose text is compared. The rest are compared by size only.
const MAX_COMPARED_FILE_COUNT: usize = 64;
/// An estimate for a data file. Prose and code repeat more of their words.
const BYTES_PER_DISTINCT_WORD: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LossKind {
    Removed,
    Emptied,
    Replaced,
    /// A predicted save has the file, and the call changed it by any amount.
    Overwritten,
}

pub struct FileLoss<'a> {
    pub path: &'a Path,
    pub kind: LossKind,
    /// The object hash and size of the lost version.
    pub(super) hash: &'a str,
    pub(super) size: u64,
}

impl FileVersion {
    fn get_object_hash(&self) -> Option<&str> {
        match &self.content {
            VersionContent::Object(hash) => Some(hash),
            _ => None,
        }
    }
}

impl SaveManifest {
    /// Returns the copied files that have been removed or changed since the save. Logs and database
    /// sidecars are omitted.
    pub fn find_losses(&self) -> Vec<FileLoss<'_>> {
        let mut losses = Vec::new();
        for item in &self.items {
            let SavedContent::File {
                size,
                object: Some(hash),
            } = &item.content
            else {
                continue;
            };
            let is_sidecar = strip_sidecar_suffix(&item.path)
                .is_some_and(|main_path| self.items.iter().any(|other| other.path == main_path));
            if *size == 0 || is_sidecar || is_log_file(&item.path) {
                continue;
            }
            let kind = match item.path.symlink_metadata() {
                Err(_) => LossKind::Removed,
                Ok(metadata) if metadata.len() == 0 => LossKind::Emptied,
                Ok(metadata) if is_truncation(*size, metadata.len()) => LossKind::Replaced,
                Ok(metadata)
                    if metadata.len() != *size
                        || metadata.modified().ok().map(to_unix_nanos)
                            != Some(item.mtime_nanos) =>
                {
                    LossKind::Overwritten
                }
                Ok(_) => continue,
            };
            losses.push(FileLoss {
                path: &item.path,
                kind,
                hash,
                size: *size,
            });
        }
        losses
    }
}

impl HistoryEntry {
    /// Returns the stored files that the call removed, emptied or mostly replaced. Logs, database
    /// sidecars and moved files are omitted. The call must have just ended, because the new text
    /// is read from the disk.
    pub fn find_losses(&self, store: &SaveStore) -> Vec<FileLoss<'_>> {
        let remaining_hashes: HashSet<&str> = self
            .changes
            .iter()
            .filter_map(|change| change.after.as_ref()?.get_object_hash())
            .collect();
        let mut losses = Vec::new();
        let mut compared_count = 0;
        for FileChange {
            path,
            before,
            after,
        } in &self.changes
        {
            let Some(before) = before else { continue };
            let Some(hash) = before.get_object_hash() else {
                continue;
            };
            if before.size == 0
                || remaining_hashes.contains(hash)
                || is_log_file(path)
                || self.is_database_sidecar(path)
            {
                continue;
            }
            let kind = match after {
                None => LossKind::Removed,
                Some(FileVersion {
                    content: VersionContent::Directory | VersionContent::Symlink(_),
                    ..
                }) => LossKind::Replaced,
                Some(after) if after.size == 0 => LossKind::Emptied,
                Some(after) if is_truncation(before.size, after.size) => LossKind::Replaced,
                _ if before.size > MAX_COMPARED_FILE_BYTES
                    || compared_count == MAX_COMPARED_FILE_COUNT =>
                {
                    continue;
                }
                _ => {
                    compared_count += 1;
                    if !is_text_replaced(store, hash, path) {
                        continue;
                    }
                    LossKind::Replaced
                }
            };
            losses.push(FileLoss {
                path,
                kind,
                hash,
                size: before.size,
            });
        }
        losses
    }

    /// Iterates over the paths that the call created, other than by moving a stored file.
    pub fn iter_created_paths(&self) -> impl Iterator<Item = &Path> {
        let earlier_hashes: HashSet<&str> = self
            .changes
            .iter()
            .filter_map(|change| change.before.as_ref()?.get_object_hash())
            .collect();
        self.changes.iter().filter_map(move |change| {
            let hash = change.after.as_ref()?.get_object_hash();
            let is_moved = hash.is_some_and(|hash| earlier_hashes.contains(hash));
            if change.before.is_some() || is_moved {
                return None;
            }
            Some(change.path.as_path())
        })
    }

    /// Returns true if `path` is named like a sidecar of a file that exists or that the call
    /// changed. A checkpoint removes a sidecar without losing data.
    fn is_database_sidecar(&self, path: &Path) -> bool {
        strip_sidecar_suffix(path).is_some_and(|main_path| {
            main_path.is_file() || self.changes.iter().any(|change| change.path == main_path)
        })
    }
}

/// Returns true if the object `hash` and the file at `path` are text, and the file lacks most of
/// the object's words.
fn is_text_replaced(store: &SaveStore, hash: &str, path: &Path) -> bool {
    let mut old_text = String::new();
    let read_result = store
        .open_object(hash)
        .and_then(|mut object| object.read_to_string(&mut old_text));
    if read_result.is_err() || old_text.contains('\0') {
        return false;
    }
    read_text_with_limit(path, 2 * MAX_COMPARED_FILE_BYTES)
        .is_ok_and(|new_text| lacks_most_words(&old_text, &new_text))
}

/// Returns true if `new_size` is less than half of `old_size`.
pub fn is_truncation(old_size: u64, new_size: u64) -> bool {
    new_size < old_size.div_ceil(2)
}

/// Returns true if more than half of the distinct words of `old_text` are missing from `new_text`.
/// A formatter changes most lines but no words.
pub fn lacks_most_words(old_text: &str, new_text: &str) -> bool {
    // Growing the set would hash every word again.
    let mut missing_words = HashSet::with_capacity(old_text.len() / BYTES_PER_DISTINCT_WORD);
    missing_words.extend(split_words(old_text));
    let old_word_count = missing_words.len();
    for word in split_words(new_text) {
        if 2 * missing_words.len() <= old_word_count {
            break;
        }
        missing_words.remove(word);
    }
    2 * missing_words.len() > old_word_count
}

fn split_words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reformatted_or_edited_text_is_not_replaced() {
        let old_text = "fn add(a:u8,b:u8)->u8{a+b}";
        assert!(!lacks_most_words(
            old_text,
            "fn add(a: u8, b: u8) -> u8 {\n    a + b\n}\n"
        ));
        assert!(!lacks_most_words(old_text, "fn sum(a:u8,b:u8)->u8{a+b}"));
        assert!(!lacks_most_words("{}", "[]"));
    }

    #[test]
    fn unrelated_text_is_replaced() {
        assert!(lacks_most_words(
            "the results of three experiments",
            "the placeholder for a later report"
        ));
    }
}
