//! Plans the paths that a call may overwrite and that no workspace snapshot covers.

use std::collections::{HashSet, VecDeque};
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use super::best_effort::{CandidateFile, MAX_SCANNED_ENTRIES, SavePriority};
use super::{LossTarget, SavePlanner};
use crate::saves::plan::{SaveBudget, SavedContent, SavedPath};
use crate::workspace::build_artifacts::{self, Confidence};

impl SavePlanner {
    /// Adds the files under each `LossTarget::Possible` of `targets`, shallowest and smallest
    /// first. A file that is unreadable or exceeds the remaining budget is skipped.
    pub(super) fn plan_possible_targets(&mut self, targets: &[LossTarget], history_bytes: u64) {
        let mut queue = VecDeque::new();
        for target in targets {
            if let LossTarget::Possible(path) = target
                && let Ok(Some(resolved_path)) = self.resolve_symlinks(path)
                && !self.is_in_snapshot(&resolved_path)
            {
                self.protect_enclosing_checkout(&resolved_path);
                queue.push_back((resolved_path, 0));
            }
        }
        let limits = self.get_remaining_limits(history_bytes, 4, 10);
        let scan_budget = SaveBudget::new(limits);
        let mut visited_paths = HashSet::new();
        let mut candidates = Vec::new();
        let mut file_count = 0;
        while let Some((path, depth)) = queue.pop_front() {
            if file_count >= self.budget.limits.max_files || scan_budget.check_time().is_err() {
                break;
            }
            if self.is_excluded_from_possible_targets(&path) || !visited_paths.insert(path.clone())
            {
                continue;
            }
            let Ok(metadata) = path.symlink_metadata() else {
                continue;
            };
            if metadata.is_dir() {
                let remaining_count =
                    MAX_SCANNED_ENTRIES.saturating_sub(visited_paths.len() + queue.len());
                for entry_path in list_entries(&path, remaining_count) {
                    queue.push_back((entry_path, depth + 1));
                }
            } else if let Ok(Some(mut item)) = SavedPath::from_metadata(&path, &metadata) {
                file_count += 1;
                if let Some(content) = self.find_clean_content(&path, &metadata) {
                    item.content = content;
                    self.record_optional_item(item);
                } else if metadata.len() > 0 {
                    candidates.push(CandidateFile {
                        priority: SavePriority::Normal,
                        depth,
                        item,
                    });
                }
            }
        }
        candidates.sort_by_key(|candidate| (candidate.depth, candidate.item.get_copied_bytes()));
        self.plan_candidates(candidates, limits);
    }

    fn is_in_snapshot(&self, path: &Path) -> bool {
        let snapshot_root = self.paths.snapshot_root.as_ref();
        snapshot_root.is_some_and(|root| path.starts_with(root))
    }

    fn is_excluded_from_possible_targets(&self, path: &Path) -> bool {
        let state_directory = self.paths.state_directory.as_ref();
        // A restore of `.git` would roll the repository back.
        path.ends_with(".git")
            || self.is_in_snapshot(path)
            || self.is_disposable(path)
            || state_directory.is_some_and(|directory| path.starts_with(directory))
    }

    /// Returns the git blob of the regular file at `path`, if the file is unmodified.
    fn find_clean_content(&mut self, path: &Path, metadata: &Metadata) -> Option<SavedContent> {
        let repository = self.find_repository(path.parent()?)?;
        if !metadata.is_file() || self.is_repository_deleted(&repository) {
            return None;
        }
        Some(SavedContent::Clean {
            size: metadata.len(),
            blob: repository.find_committed_blob(path, metadata)?,
            git_directory: repository.common_directory.clone(),
        })
    }
}

/// Returns up to `max_count` entries of `directory`, or none if it is a build artifact or unreadable.
fn list_entries(directory: &Path, max_count: usize) -> Vec<PathBuf> {
    if build_artifacts::classify_by_name(directory)
        .is_some_and(|artifact| artifact.confidence != Confidence::Low)
    {
        return Vec::new();
    }
    let Ok(entries) = fs::read_dir(directory) else {
        return Vec::new();
    };
    let paths = entries.flatten().map(|entry| entry.path());
    paths.take(max_count).collect()
}
