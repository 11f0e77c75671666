//! The changes that earlier steps of the call make.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use super::listing;
use crate::catalog::levels::HistoryChange;
use crate::fold::{fold_path, is_within_ignoring_case};
use crate::path;
use crate::shell::GLOB_CHARACTERS;
use crate::workspace::PathViolation;

/// The call's changes so far. The file system is inspected before the call runs, so it does not
/// reflect them.
#[derive(Default)]
pub struct WriteSet {
    pub written_paths: BTreeSet<PathBuf>,
    /// The destinations of `cp` and `mv`. Their contents are unknown.
    pub copy_destinations: BTreeSet<PathBuf>,
    /// The sources of `mv`. They must not contain a directory that the shell enters.
    pub moved_paths: BTreeSet<PathBuf>,
    entered_directories: BTreeSet<PathBuf>,
    /// Directories that are entered but do not exist yet. An allowlisted command may create their
    /// contents.
    pub uninspected_directories: Vec<PathBuf>,
    pub scratch_read_count: usize,
    /// The indices of steps whose output may contain unreviewed scratch file text, which an
    /// allowlisted command could execute.
    pub scratch_output_steps: BTreeSet<usize>,
    pub entry_command_count: usize,
    /// Whether an allowlisted command that no level supports has run.
    pub has_run_unknown: bool,
    /// Whether git has replaced an unknown set of working tree files.
    pub is_worktree_rewritten: bool,
    /// Whether a revision may resolve differently than when git was queried.
    pub has_moved_refs: bool,
    /// Whether an ignore file was added or removed with its directory.
    pub has_changed_ignore_files: bool,
    /// Whether the index or a ref has changed so that a later checkout could replace a protected
    /// file undetected.
    pub may_replace_protected_file: bool,
    /// What each step changes for a later push, by step index. Empty unless `branch` is enabled.
    pub history_changes: BTreeMap<usize, HistoryChange>,
}

impl WriteSet {
    pub fn len(&self) -> usize {
        let flags = [
            self.has_run_unknown,
            self.is_worktree_rewritten,
            self.has_moved_refs,
            self.has_changed_ignore_files,
            self.may_replace_protected_file,
        ];
        self.written_paths.len()
            + self.copy_destinations.len()
            + self.history_changes.len()
            + flags.into_iter().filter(|is_set| *is_set).count()
    }

    fn iter_descendants<'s>(
        set: &'s BTreeSet<PathBuf>,
        directory: &'s Path,
    ) -> impl Iterator<Item = &'s Path> {
        set.range(directory.to_owned()..)
            .map_while(move |path| path.strip_prefix(directory).ok())
    }

    /// Returns the written paths at or under `directory`, relative to it.
    pub fn iter_written_under<'s>(&'s self, directory: &'s Path) -> impl Iterator<Item = &'s Path> {
        Self::iter_descendants(&self.written_paths, directory)
    }

    pub fn record_directory_change(&mut self, directory: &Path) {
        self.entered_directories.insert(fold_path(directory));
    }

    /// Returns true if the call moves a working directory of the shell, which changes what `..`
    /// resolves to.
    pub fn has_moved_working_directory(&self) -> bool {
        self.moved_paths.iter().any(|moved| {
            Self::iter_descendants(&self.entered_directories, moved)
                .next()
                .is_some()
        })
    }

    /// Fails if the call's writes may change the matches of `pattern` in `directories`.
    pub fn check_glob_unchanged(
        &self,
        directories: &[PathBuf],
        pattern: &str,
    ) -> Result<(), PathViolation> {
        for directory in directories {
            for relative_path in Self::iter_descendants(&self.written_paths, directory) {
                let mut components = relative_path.iter();
                let child = directory.join(components.next().unwrap_or_default());
                let adds_name = if components.next().is_some() {
                    pattern.contains("**") || !child.is_dir()
                } else {
                    // The matches include the glob pattern itself, which is not a new file name.
                    let exists = child.is_file()
                        || relative_path.to_string_lossy().contains(GLOB_CHARACTERS);
                    !exists
                        || self.copy_destinations.contains(&child)
                        || listing::is_unsafe_name(relative_path)
                };
                if adds_name {
                    return Err(PathViolation::WrittenByCall);
                }
            }
        }
        Ok(())
    }

    /// Fails if the call copies into `directory`, or creates a file there with an unsafe name.
    pub fn check_tree_predictable(&self, directory: &Path) -> Result<(), PathViolation> {
        let is_unpredictable = Self::iter_descendants(&self.copy_destinations, directory)
            .next()
            .is_some()
            || Self::iter_descendants(&self.written_paths, directory).any(listing::is_unsafe_name);
        if is_unpredictable {
            Err(PathViolation::WrittenByCall)
        } else {
            Ok(())
        }
    }

    /// Fails if `word`, which currently resolves to `path`, may traverse a copy or move
    /// destination.
    pub fn check_outside_destinations(
        &self,
        cwd: &Path,
        word: &str,
        path: &Path,
    ) -> Result<(), PathViolation> {
        if self.copy_destinations.is_empty() {
            return Ok(());
        }
        // Through a symlink or `..`, a path can traverse a destination and end outside it.
        let mut names = Path::new(word)
            .components()
            .skip_while(|c| !matches!(c, Component::Normal(_)));
        let is_direct = path::normalize_lexically(&cwd.join(word)) == path
            && names.all(|c| c != Component::ParentDir);
        let is_in_destination = self
            .copy_destinations
            .iter()
            .any(|destination| is_within_ignoring_case(path, destination));
        if is_direct && !is_in_destination {
            Ok(())
        } else {
            Err(PathViolation::WrittenByCall)
        }
    }
}
