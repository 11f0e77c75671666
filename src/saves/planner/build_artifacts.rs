//! Decides which directories are build artifacts, whose contents are saved on a best-effort basis.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::SavePlanner;
use crate::git::repository::Repository;
use crate::workspace::build_artifacts::{self, Confidence, Contents};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ArtifactStatus {
    Artifact(Contents),
    NotArtifact,
    /// The directory or one of its ancestors is an artifact if git ignores it.
    ArtifactIfIgnored(Contents),
    /// The directory has an artifact's name and marker, but no ignore rule confirms that.
    Unconfirmed,
}

impl SavePlanner {
    /// Returns whether `directory` is a build artifact or is inside one.
    pub(super) fn get_artifact_status(&mut self, directory: &Path) -> ArtifactStatus {
        if let Some(&cached) = self.cache.artifact_statuses.get(directory) {
            return cached;
        }
        let repository = self.find_repository(directory);
        // A project or repository root is never an artifact, regardless of its location.
        let is_root = self.paths.project_root.starts_with(directory)
            || self
                .paths
                .home_directory
                .as_ref()
                .is_some_and(|home| home.starts_with(directory))
            || repository
                .as_ref()
                .is_some_and(|repository| repository.root == directory);
        let is_in_git = directory.iter().any(|name| name == ".git");
        if is_root || is_in_git {
            return ArtifactStatus::NotArtifact;
        }
        let Some(parent) = directory.parent() else {
            return ArtifactStatus::NotArtifact;
        };
        let parent_status = self.get_artifact_status(parent);
        if matches!(
            parent_status,
            ArtifactStatus::Artifact(_) | ArtifactStatus::ArtifactIfIgnored(_)
        ) {
            return parent_status;
        }
        let status = match (build_artifacts::classify_directory(directory), &repository) {
            (None, _) => parent_status,
            (Some(_), Some(repository)) if has_tracked_files(repository, directory) => {
                parent_status
            }
            (Some(artifact), _) if artifact.confidence != Confidence::Low => {
                ArtifactStatus::Artifact(artifact.contents)
            }
            (Some(artifact), Some(_)) => ArtifactStatus::ArtifactIfIgnored(artifact.contents),
            (Some(_), None) => ArtifactStatus::Unconfirmed,
        };
        self.cache
            .artifact_statuses
            .insert(directory.to_owned(), status);
        status
    }

    /// Resolves every `ArtifactIfIgnored` status, with one git process per repository.
    pub(super) fn resolve_ignore_statuses(&mut self) {
        let mut unresolved = HashMap::new();
        for (directory, status) in &mut self.cache.artifact_statuses {
            if let ArtifactStatus::ArtifactIfIgnored(contents) = *status {
                unresolved.insert(directory.clone(), contents);
                *status = ArtifactStatus::Unconfirmed;
            }
        }
        for directory in self.select_ignored_paths(unresolved.keys()) {
            if let Some(&contents) = unresolved.get(&directory) {
                self.cache
                    .artifact_statuses
                    .insert(directory, ArtifactStatus::Artifact(contents));
            }
        }
    }

    /// Returns those of `paths` that git ignores. A path for which git fails counts as not ignored.
    pub(super) fn select_ignored_paths<'a>(
        &mut self,
        paths: impl Iterator<Item = &'a PathBuf>,
    ) -> Vec<PathBuf> {
        let mut batches = HashMap::new();
        for path in paths {
            if let Some(repository) = path
                .parent()
                .and_then(|parent| self.find_repository(parent))
            {
                batches
                    .entry(repository.root.clone())
                    .or_insert((repository, Vec::new()))
                    .1
                    .push(path);
            }
        }
        batches
            .into_values()
            .flat_map(|(repository, paths)| repository.list_ignored(&paths).unwrap_or_default())
            .collect()
    }
}

fn has_tracked_files(repository: &Repository, directory: &Path) -> bool {
    repository.load_index().map_or(true, |index| {
        index.has_entries_under(&repository.to_index_name(directory))
    })
}
