//! Prevents a restore from writing through a symlink that was created after the save.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use crate::fs::symlink_metadata_if_exists;
use crate::saves::escape_for_display;
use crate::saves::plan::{SavedContent, SavedPath};

/// Validates the ancestor directories of the restored items.
#[derive(Default)]
pub(in crate::saves) struct AncestorValidator {
    verified_directories: HashSet<PathBuf>,
    /// The directories that the restore will create, replacing any existing entry.
    pending_directories: HashSet<PathBuf>,
}

impl AncestorValidator {
    pub fn record_pending_directory(&mut self, item: &SavedPath) {
        if matches!(item.content, SavedContent::Directory)
            && !matches!(symlink_metadata_if_exists(&item.path), Ok(Some(metadata)) if metadata.is_dir())
        {
            self.pending_directories.insert(item.path.clone());
        }
    }

    /// Returns true if the restore must create an ancestor of `path`. Fails if an existing ancestor
    /// is a symlink or a file.
    pub fn has_pending_ancestor(&mut self, path: &Path) -> io::Result<bool> {
        let unverified: Vec<_> = path
            .ancestors()
            .skip(1)
            .take_while(|ancestor| !self.verified_directories.contains(*ancestor))
            .collect();
        for ancestor in unverified.into_iter().rev() {
            if self.pending_directories.contains(ancestor) {
                return Ok(true);
            }
            match symlink_metadata_if_exists(ancestor)? {
                None => return Ok(true),
                Some(metadata) if metadata.is_dir() => {
                    self.verified_directories.insert(ancestor.to_owned())
                }
                Some(metadata) => {
                    let file_type = if metadata.is_symlink() {
                        "link"
                    } else {
                        "file"
                    };
                    return Err(io::Error::other(format!(
                        "{} is now a {file_type}. Move it, or use --to DIR",
                        escape_for_display(ancestor)
                    )));
                }
            };
        }
        Ok(false)
    }
}
