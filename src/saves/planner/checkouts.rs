//! Finds the checkouts in temporary and scratch directories that contain the user's work.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use super::SavePlanner;
use crate::fs::resolve_symlinks;
use crate::git::repository::Repository;
use crate::workspace::ignores::read_small_text_file;

/// The maximum depth of the search for checkouts in a removed temporary directory.
const MAX_SEARCH_DEPTH: usize = 3;
const MAX_SEARCHED_ENTRIES: usize = 5_000;

impl SavePlanner {
    /// Exempts the checkout that contains `path` from being disposable, if it contains the user's work.
    pub(super) fn protect_enclosing_checkout(&mut self, path: &Path) {
        if self.is_disposable(path)
            && let Some(repository) = self.find_repository(path)
            && self.is_disposable(&repository.root)
            && (self.has_persistent_repository(&repository) || self.is_project_clone(&repository))
        {
            self.state.protected_worktrees.push(repository.root.clone());
        }
    }

    /// Protects the checkouts that contain `removed_path` or are contained in it.
    pub(super) fn protect_removed_checkouts(&mut self, removed_path: &Path) {
        if let Some(parent) = removed_path.parent() {
            self.protect_enclosing_checkout(parent);
        }
        if !self.is_in_disposable_directory(removed_path) || removed_path.is_symlink() {
            return;
        }
        let mut pending = VecDeque::from([(removed_path.to_owned(), 0)]);
        while let Some((directory, depth)) = pending.pop_front() {
            if let Some(repository) = Repository::open(&directory) {
                if self.has_persistent_repository(&repository) {
                    self.state.protected_worktrees.push(directory);
                } else if self.is_project_clone(&repository) {
                    self.protect_removed_clone(directory);
                }
                continue;
            }
            if depth == MAX_SEARCH_DEPTH {
                continue;
            }
            let Ok(entries) = fs::read_dir(&directory) else {
                continue;
            };
            for entry in entries
                .flatten()
                .take(MAX_SEARCHED_ENTRIES.saturating_sub(self.cache.searched_entry_count))
            {
                self.cache.searched_entry_count += 1;
                if entry.file_type().is_ok_and(|file_type| file_type.is_dir()) {
                    pending.push_back((entry.path(), depth + 1));
                }
            }
        }
    }

    /// Plans the clone at `root` as optional: it mostly duplicates the project, so its size must
    /// not cause an ask.
    fn protect_removed_clone(&mut self, root: PathBuf) {
        if self.is_nested {
            self.state.protected_worktrees.push(root);
        } else {
            self.deferred.add_repository(root);
        }
    }

    /// Returns true for a linked worktree of a repository that is not disposable, and for any checkout of the
    /// project's own repository.
    fn has_persistent_repository(&mut self, repository: &Repository) -> bool {
        let project_root = self.paths.project_root.clone();
        !self.is_in_disposable_directory(&repository.common_directory)
            || self
                .find_repository(&project_root)
                .is_some_and(|project| project.common_directory == repository.common_directory)
    }

    /// Returns true if `repository` is outside scratch, and has the project or one of its remotes as a remote.
    fn is_project_clone(&mut self, repository: &Repository) -> bool {
        if self
            .paths
            .scratch_directories
            .iter()
            .any(|directory| repository.root.starts_with(directory))
        {
            return false;
        }
        let project_root = self.paths.project_root.clone();
        let Some(project) = self.find_repository(&project_root) else {
            return false;
        };
        let project_urls = read_remote_urls(&project);
        read_remote_urls(repository).iter().any(|url| {
            let local_path =
                resolve_symlinks(&repository.root.join(url.trim_start_matches("file://")));
            project_urls.contains(url)
                || local_path == project.root
                || project.common_directory.parent() == Some(&local_path)
        })
    }
}

/// Returns the `url` values in the configuration of `repository`, without a `.git` suffix.
fn read_remote_urls(repository: &Repository) -> Vec<String> {
    let config =
        read_small_text_file(&repository.common_directory.join("config")).unwrap_or_default();
    let settings = config.lines().filter_map(|line| line.split_once('='));
    settings
        .filter(|(key, _)| key.trim() == "url")
        .map(|(_, url)| {
            url.trim()
                .trim_end_matches(".git")
                .trim_end_matches('/')
                .to_owned()
        })
        .collect()
}
