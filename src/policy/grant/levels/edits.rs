//! The `edits` level's path policy, and the check that git or the safety net can restore
//! overwritten files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::temporary;
use crate::fs::resolve_symlinks;
use crate::fs::walk::Descend;
use crate::git::repository::Repository;
use crate::path;
use crate::policy::grant::GrantVerifier;
use crate::project::path_policy::WriteTargetKind;
use crate::workspace::PathViolation;

impl GrantVerifier<'_, '_, '_> {
    pub(super) fn resolve_editable_path(
        &self,
        cwd: &Path,
        word: &str,
    ) -> Result<PathBuf, PathViolation> {
        let project = self.call.project;
        // A home directory contains files that run at login, whether or not git tracks them.
        if env::home_dir().is_some_and(|home| resolve_symlinks(&home).starts_with(project.root())) {
            return Err(PathViolation::Protected("the home directory"));
        }
        // An allowlisted command may have created a symlink there, or files that the safety net has
        // not inspected.
        if self.write_set.has_run_unknown {
            return Err(PathViolation::WrittenByCall);
        }
        project.path_policy().check_edit(cwd, word)
    }

    /// Returns the kind of the latest target at `path`, if writing it requires a grant level.
    pub(in crate::policy::grant) fn get_level_target_kind(
        &self,
        path: &Path,
    ) -> Option<WriteTargetKind> {
        let (_, target) = self
            .proof
            .targets
            .iter()
            .rfind(|(_, target)| target.path == path)?;
        Some(target.kind).filter(|kind| kind.requires_grant_level())
    }

    /// Checks that the files at and under `path`, an already verified write target, can be
    /// restored.
    pub(in crate::policy::grant) fn check_recoverable(
        &mut self,
        path: &Path,
    ) -> Result<(), PathViolation> {
        let Some(kind) = self.get_level_target_kind(path) else {
            return Ok(());
        };
        let mut files = Vec::new();
        if path.is_file() {
            files.push(path.to_owned());
        }
        self.budget.walk_directory(path, |entry| {
            self.call.project.check_not_auto_executed(&entry.path())?;
            let metadata = entry.metadata().or(Err(PathViolation::Unresolvable))?;
            if kind == WriteTargetKind::Temporary
                && !temporary::is_user_owned(&metadata)
                && !metadata.is_symlink()
            {
                return Err(PathViolation::Link);
            }
            if !metadata.is_dir() {
                files.push(entry.path());
            }
            Ok(Descend::Yes)
        })?;
        if kind == WriteTargetKind::Temporary {
            return Ok(());
        }
        self.write_set.has_changed_ignore_files |= files.iter().any(|file| is_ignore_file(file));
        files.retain(|file| !self.is_committed(file));
        if !files.is_empty() && !self.can_be_saved(&files)? {
            return Err(PathViolation::Unrecoverable);
        }
        self.proof.uncommitted_files.extend(files);
        Ok(())
    }

    /// Checks that the grant levels allow a copy of `source_path` to `path`.
    pub(in crate::policy::grant) fn check_copy_destination(
        &mut self,
        source_path: &Path,
        path: &Path,
    ) -> Result<(), PathViolation> {
        if self.get_level_target_kind(path).is_none() {
            return Ok(());
        }
        if self
            .write_set
            .iter_written_under(source_path)
            .any(|relative_path| !relative_path.as_os_str().is_empty())
        {
            return Err(PathViolation::WrittenByCall);
        }
        let mut copies_ignore_file = false;
        self.budget.walk_directory(source_path, |entry| {
            let entry_path = entry.path();
            copies_ignore_file |= is_ignore_file(&entry_path);
            let destination_path =
                path.join(entry_path.strip_prefix(source_path).unwrap_or(&entry_path));
            self.call
                .project
                .check_not_auto_executed(&destination_path)
                .map(|()| Descend::Yes)
        })?;
        self.write_set.has_changed_ignore_files |= copies_ignore_file;
        // A file cannot replace a directory.
        if source_path.is_file() && path.is_dir() {
            return Ok(());
        }
        let previous_count = self.proof.uncommitted_files.len();
        self.check_recoverable(path)?;
        // A copy merges into a directory, and overwrites only the names that exist in the source.
        let mut overwritten_files = self.proof.uncommitted_files.split_off(previous_count);
        overwritten_files.retain(|file| {
            file.strip_prefix(path)
                .is_ok_and(|relative_path| file == path || source_path.join(relative_path).exists())
        });
        self.proof.uncommitted_files.extend(overwritten_files);
        Ok(())
    }

    pub(super) fn repository(&self) -> Option<&Repository> {
        self.levels
            .repository
            .get_or_init(|| Repository::open(self.call.project.root()))
            .as_ref()
    }

    /// Returns true if `HEAD` contains the current content of `file`.
    fn is_committed(&self, file: &Path) -> bool {
        let (Some(repository), Ok(metadata)) = (self.repository(), fs::symlink_metadata(file))
        else {
            return false;
        };
        repository.find_committed_blob(file, &metadata).is_some()
    }

    /// Returns true if the safety net would save `files`. It skips scratch dirs, caches, and
    /// ignored directories that it classifies as build artifacts.
    fn can_be_saved(&self, files: &[PathBuf]) -> Result<bool, PathViolation> {
        let project = self.call.project;
        let root = project.root();
        let ancestors = files.iter().flat_map(|file| {
            file.ancestors()
                .skip(1)
                .take_while(|directory| *directory != root)
        });
        let directories = BTreeSet::from_iter(ancestors);
        if !project.config.safety_net.is_enabled
            || directories.iter().any(|directory| {
                project.path_policy().is_scratch(directory)
                    || directory.join("CACHEDIR.TAG").exists()
            })
        {
            return Ok(false);
        }
        let names = directories.iter().map(|directory| {
            path::to_slash_string(directory.strip_prefix(root).unwrap_or(directory))
        });
        let names = Vec::from_iter(names);
        if names.is_empty() {
            return Ok(true);
        }
        self.budget.consume_git_query()?;
        Ok(project
            .git_queries
            .list_ignored(root, &names)
            .or(Err(PathViolation::Unresolvable))?
            .is_empty())
    }
}

pub fn is_ignore_file(path: &Path) -> bool {
    path.to_string_lossy().to_lowercase().ends_with("ignore")
}
