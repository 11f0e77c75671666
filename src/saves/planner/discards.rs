//! Converts a git discard operation into the files and history to save.

use std::collections::{BTreeSet, HashSet};

use std::io;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::best_effort::TreeKind;
use super::files::FileOperation;
use super::{RepositoryState, SavePlanner};
use crate::catalog::discard::{CleanScope, Discard, IgnoredFiles, ReplacementSource};
use crate::fs::symlink_metadata_if_exists;
use crate::git::index::SUBMODULE_MODE;
use crate::git::repository::{self, IndexDiff, Repository};
use crate::saves::plan::{SaveError, SavedContent, SavedIndexEntry, SavedPath};
use crate::workspace::build_artifacts;

/// The repository and working directory of a git command.
pub(super) struct GitContext<'a> {
    pub repository: Rc<Repository>,
    pub directory: &'a Path,
    pub may_have_changed: bool,
    /// Whether an earlier command of the call can affect ignored files.
    pub ignored_files: IgnoredFiles,
    /// Whether an earlier command of the call can stage or stash untracked files.
    pub may_stage_untracked: bool,
}

impl SavePlanner {
    pub(super) fn plan_discard(
        &mut self,
        directory: &Path,
        discard: &Discard,
        state: RepositoryState,
    ) -> Result<(), SaveError> {
        let Some(directory) = self.resolve_symlinks(directory)? else {
            return Ok(());
        };
        let may_have_changed = state != RepositoryState::Unchanged;
        let exists = directory.is_dir();
        self.protect_enclosing_checkout(&directory);
        let Some(repository) = self.find_repository(&directory) else {
            let is_bare = directory.ancestors().any(|ancestor| {
                ancestor.join("HEAD").is_file() && ancestor.join("objects").is_dir()
            });
            if is_bare && !self.is_disposable(&directory) {
                return Err(SaveError::map_read_error(&directory)(io::Error::other(
                    "the repository is bare",
                )));
            }
            // After `git init`, any file in `directory` could be discarded.
            if may_have_changed && exists {
                self.queue_path(directory, FileOperation::Removed);
            }
            return Ok(());
        };
        if self.is_disposable(&repository.common_directory)
            || (!exists && (!may_have_changed || self.is_disposable(&directory)))
        {
            return Ok(());
        }
        let root = repository.root.clone();
        if self.is_disposable(&root) {
            self.state.protected_worktrees.push(root.clone());
        }
        let preserves_ignored = matches!(
            state,
            RepositoryState::IgnoredUnchanged | RepositoryState::UntrackedUnchanged
        ) && !matches!(
            discard,
            Discard::Untracked {
                ignored: IgnoredFiles::Included | IgnoredFiles::Only,
                ..
            }
        ) && has_unmodified_ignore_rules(&repository).unwrap_or(false);
        let ignored = if preserves_ignored {
            IgnoredFiles::Excluded
        } else {
            IgnoredFiles::Included
        };
        let directory = if exists { &directory } else { &root };
        let may_stage_untracked = matches!(
            state,
            RepositoryState::MayHaveChanged | RepositoryState::IgnoredUnchanged
        );
        let context = GitContext {
            repository,
            directory,
            may_have_changed,
            ignored_files: ignored,
            may_stage_untracked,
        };
        self.plan_repository_discard(&context, discard)
            .map_err(SaveError::map_read_error(&root))
    }

    fn plan_repository_discard(
        &mut self,
        context: &GitContext,
        discard: &Discard,
    ) -> io::Result<()> {
        match discard {
            Discard::Changes { source, .. } if context.may_have_changed => {
                self.plan_entire_worktree(context, source)
            }
            Discard::Untracked {
                pathspecs,
                scope: reach,
                ..
            } if context.may_have_changed => {
                if *reach == CleanScope::Repositories {
                    self.plan_untracked_files(context, &[], context.ignored_files, *reach)?;
                } else if !context.may_stage_untracked {
                    self.plan_untracked_files(
                        context,
                        pathspecs,
                        context.ignored_files,
                        CleanScope::Directories,
                    )?;
                }
                self.plan_entire_worktree(context, &ReplacementSource::Index)
            }
            Discard::Changes { pathspecs, source } => self.plan_changes(context, pathspecs, source),
            Discard::Staged { source, .. } if context.may_have_changed => {
                self.plan_staged_entries(context, &[], source)
            }
            Discard::Staged { pathspecs, source } => {
                self.plan_staged_entries(context, pathspecs, source)
            }
            Discard::Untracked {
                pathspecs,
                ignored,
                scope: reach,
            } => self.plan_untracked_files(context, pathspecs, *ignored, *reach),
            Discard::Submodules => self.plan_submodules(context),
            Discard::Stash(_) | Discard::AllStashes if context.may_have_changed => {
                self.record_stashes(context, None)?;
                self.plan_entire_worktree(context, &ReplacementSource::Index)
            }
            Discard::Stash(name) => self.record_stashes(context, Some(name)),
            Discard::AllStashes => self.record_stashes(context, None),
            Discard::Ref { name, target: to } => {
                self.plan_committable_changes(context)?;
                self.record_moved_ref(context, name, to.as_deref())
            }
            Discard::Switch(destination) => {
                if self.record_head(context, Some(destination))?.is_none() {
                    self.plan_committable_changes(context)?;
                }
                self.plan_overwritten_ignored_files(
                    context,
                    &ReplacementSource::Revision(destination.clone()),
                )
            }
            Discard::Worktree(name) => self.plan_worktree_removal(context, name),
            Discard::Operation => self.plan_operation_abort(context),
        }
    }

    /// Plans the whole working tree, because any file may be staged, stashed or unignored before
    /// git runs.
    pub(super) fn plan_entire_worktree(
        &mut self,
        context: &GitContext,
        source: &ReplacementSource,
    ) -> io::Result<()> {
        if self.state.fully_planned_worktrees.insert((
            context.repository.root.clone(),
            context.ignored_files,
            context.may_stage_untracked,
        )) {
            self.plan_tracked_files(context, &[], &ReplacementSource::Deleted)?;
            self.plan_staged_entries(context, &[], &ReplacementSource::Deleted)?;
            self.plan_affected_untracked_files(context, context.ignored_files)?;
            self.record_head(context, None)?;
        }
        match diff_source_with_index(context, &[], source)? {
            Some(incoming) => self.plan_overwritten_paths(context, &incoming),
            None => Ok(()),
        }
    }

    /// Plans the files that `source` overwrites. A checkout or merge refuses to overwrite an
    /// untracked file, but silently overwrites an ignored one.
    fn plan_overwritten_ignored_files(
        &mut self,
        context: &GitContext,
        source: &ReplacementSource,
    ) -> io::Result<()> {
        let repository = &context.repository;
        let incoming = diff_source_with_index(context, &[], source)?.unwrap_or_default();
        let index = repository.load_index()?;
        let overwrites_untracked_file = incoming.keys().any(|name| {
            index.find_entries(name).next().is_none()
                && repository
                    .to_worktree_path(name)
                    .symlink_metadata()
                    .is_ok_and(|metadata| !metadata.is_dir())
        });
        if overwrites_untracked_file {
            self.plan_overwritten_paths(context, &incoming)?;
            self.plan_staged_entries(context, &[], source)?;
        }
        Ok(())
    }

    /// Plans the changes that an earlier command may commit to a ref that is then discarded.
    fn plan_committable_changes(&mut self, context: &GitContext) -> io::Result<()> {
        let is_planned =
            self.state
                .fully_planned_worktrees
                .iter()
                .any(|(root, _, includes_untracked)| {
                    *root == context.repository.root
                        && (*includes_untracked || !context.may_stage_untracked)
                });
        if context.may_have_changed && !is_planned {
            let source = ReplacementSource::Revision("HEAD".into());
            self.plan_tracked_files(context, &[], &source)?;
            self.plan_staged_entries(context, &[], &source)?;
            self.plan_affected_untracked_files(context, IgnoredFiles::Excluded)?;
        }
        Ok(())
    }

    pub(super) fn plan_changes(
        &mut self,
        context: &GitContext,
        pathspecs: &[String],
        source: &ReplacementSource,
    ) -> io::Result<()> {
        // An unresolved `source` may still be valid for the command, for example as a remote's
        // branch name.
        let Some(incoming) = diff_source_with_index(context, pathspecs, source)? else {
            return self.plan_entire_worktree(context, source);
        };
        self.plan_tracked_files(context, pathspecs, source)?;
        self.plan_overwritten_paths(context, &incoming)
    }

    fn plan_tracked_files(
        &mut self,
        context: &GitContext,
        pathspecs: &[String],
        source: &ReplacementSource,
    ) -> io::Result<()> {
        let repository = &context.repository;
        let mut has_submodules = false;
        let mut verified_directories = HashSet::new();
        for name in list_matching_index_paths(context, pathspecs)? {
            self.budget.check_time().map_err(io::Error::other)?;
            let Some(entry) = repository.load_index()?.find_entries(&name).next() else {
                continue;
            };
            if entry.mode() == SUBMODULE_MODE {
                has_submodules = true;
                if *source == ReplacementSource::Deleted && !context.may_have_changed {
                    self.plan_replaced_path(repository, &name, None, &mut verified_directories)?;
                }
                continue;
            }
            let path = repository.to_worktree_path(&name);
            let is_unchanged = match (symlink_metadata_if_exists(&path)?, source) {
                (None, _) => entry.is_skip_worktree(),
                (Some(_), ReplacementSource::Deleted) => false,
                (Some(metadata), ReplacementSource::Index) if !self.discards_staged => {
                    entry.matches(&path, &metadata)
                }
                (Some(metadata), _) => {
                    entry.matches(&path, &metadata)
                        && !repository.get_staged_changes()?.contains_key(&name)
                }
            };
            if !is_unchanged {
                self.plan_replaced_path(
                    repository,
                    &name,
                    Some(entry.format_object_id()),
                    &mut verified_directories,
                )?;
            }
        }
        if has_submodules
            && repository
                .query_output(&["config", "--type=bool", "submodule.recurse"])?
                .is_some_and(|value| value == "true")
        {
            self.plan_submodules(context)?;
        }
        Ok(())
    }

    fn plan_overwritten_paths(
        &mut self,
        context: &GitContext,
        incoming: &IndexDiff,
    ) -> io::Result<()> {
        let mut verified_directories = HashSet::new();
        for (name, blob) in incoming {
            if !context
                .repository
                .load_index()?
                .find_entries(name)
                .any(|entry| entry.mode() == SUBMODULE_MODE)
            {
                self.plan_replaced_path(
                    &context.repository,
                    name,
                    blob.clone(),
                    &mut verified_directories,
                )?;
            }
        }
        Ok(())
    }

    /// Plans for git writing `blob` at `name`, which replaces that path and any non-directory
    /// ancestor. `verified_directories` caches the ancestors that are known not to be symlinks or
    /// files.
    fn plan_replaced_path(
        &mut self,
        repository: &Repository,
        name: &[u8],
        blob: Option<String>,
        verified_directories: &mut HashSet<PathBuf>,
    ) -> io::Result<()> {
        let path = repository.to_worktree_path(name);
        let unverified_ancestors = path.ancestors().skip(1).take_while(|ancestor| {
            *ancestor != repository.root && !verified_directories.contains(*ancestor)
        });
        for directory in unverified_ancestors.collect::<Vec<_>>().into_iter().rev() {
            if symlink_metadata_if_exists(directory)?.is_some_and(|metadata| !metadata.is_dir()) {
                self.queue_path(directory.to_owned(), FileOperation::Removed);
                return Ok(());
            }
            verified_directories.insert(directory.to_owned());
        }
        match (symlink_metadata_if_exists(&path)?, blob) {
            (None, Some(blob)) => {
                let item = SavedPath {
                    path: path.clone(),
                    content: SavedContent::Absent { blob },
                    mode: 0,
                    mtime_nanos: 0,
                };
                self.state.items.insert(path.into(), item);
            }
            _ => self.queue_path(path, FileOperation::Removed),
        }
        Ok(())
    }

    pub(super) fn plan_staged_entries(
        &mut self,
        context: &GitContext,
        pathspecs: &[String],
        source: &ReplacementSource,
    ) -> io::Result<()> {
        let repository = &context.repository;
        let index = repository.load_index()?;
        let staged = repository.get_staged_changes()?;
        let mut names: BTreeSet<_> = diff_source_with_index(context, pathspecs, source)?
            .unwrap_or_default()
            .into_keys()
            .collect();
        for name in list_matching_index_paths(context, pathspecs)? {
            if *source == ReplacementSource::Deleted || staged.contains_key(&name) {
                names.insert(name);
            }
        }
        if pathspecs.is_empty() {
            names.extend(staged.keys().cloned());
        }
        for name in names {
            let saved = SavedIndexEntry::from_index(index, &name, staged.contains_key(&name));
            if saved.iter_staged_blobs().next().is_some() {
                // A staged version that equals the working file is lost only if that file is lost.
                let path = repository.to_worktree_path(&name);
                let matches_working_file =
                    symlink_metadata_if_exists(&path)?.is_some_and(|metadata| {
                        index
                            .find_entries(&name)
                            .all(|entry| entry.matches(&path, &metadata))
                    });
                self.state.has_loss |= !matches_working_file;
            }
            self.get_affected_history(repository)
                .index
                .insert(name, saved);
        }
        Ok(())
    }

    /// Plans the untracked files that git may affect after the call's earlier commands. Unless
    /// those commands stage them, git overwrites one only if a revision that is not known yet has
    /// the same path, so they are optional.
    fn plan_affected_untracked_files(
        &mut self,
        context: &GitContext,
        ignored: IgnoredFiles,
    ) -> io::Result<()> {
        if context.may_stage_untracked {
            return self.plan_untracked_files(context, &[], ignored, CleanScope::Directories);
        }
        let (paths, operation) =
            Self::list_untracked_roots(context, &[], ignored, CleanScope::Directories)?;
        for path in paths {
            let Some(metadata) = symlink_metadata_if_exists(&path)? else {
                continue;
            };
            if self.is_disposable(&path) {
                continue;
            }
            if !metadata.is_dir() {
                if let Some(item) = SavedPath::from_metadata(&path, &metadata)? {
                    self.deferred.add_file(item);
                }
            } else if !build_artifacts::is_certain_artifact(&path) {
                self.deferred
                    .add_directory(path, TreeKind::Untracked, operation.clone());
            }
        }
        Ok(())
    }

    pub(super) fn plan_untracked_files(
        &mut self,
        context: &GitContext,
        pathspecs: &[String],
        ignored: IgnoredFiles,
        reach: CleanScope,
    ) -> io::Result<()> {
        let (paths, operation) = Self::list_untracked_roots(context, pathspecs, ignored, reach)?;
        for path in paths {
            self.queue_path(path, operation.clone());
        }
        Ok(())
    }

    /// Returns the roots of the trees that `git clean` would remove, and the paths in them that it would skip.
    fn list_untracked_roots(
        context: &GitContext,
        pathspecs: &[String],
        ignored: IgnoredFiles,
        reach: CleanScope,
    ) -> io::Result<(Vec<PathBuf>, FileOperation)> {
        let (roots, mut excluded_paths) = match ignored {
            IgnoredFiles::Included => (
                list_other_paths(context, &["--directory"], pathspecs)?,
                Vec::new(),
            ),
            IgnoredFiles::Excluded => (
                list_other_paths(context, &["--directory", "--exclude-standard"], pathspecs)?,
                list_other_paths(
                    context,
                    &["--directory", "--ignored", "--exclude-standard"],
                    pathspecs,
                )?,
            ),
            // The list of unignored files is exact, whereas git collapses ignored directories.
            IgnoredFiles::Only => (
                list_other_paths(context, &["--directory"], pathspecs)?,
                list_other_paths(context, &["--exclude-standard"], pathspecs)?,
            ),
        };
        if ignored == IgnoredFiles::Excluded {
            let listed: HashSet<_> = roots.iter().collect();
            excluded_paths.retain(|path| !listed.contains(path));
        }
        let operation = FileOperation::Cleaned {
            excluded_paths: Rc::new(excluded_paths.into_iter().collect()),
            skips_repositories: reach != CleanScope::Repositories,
        };
        let enters_directories = reach != CleanScope::Files || ignored == IgnoredFiles::Only;
        let mut paths = Vec::new();
        for root in roots {
            if enters_directories
                || context.directory.starts_with(&root)
                || !symlink_metadata_if_exists(&root)?.is_some_and(|metadata| metadata.is_dir())
            {
                paths.push(root);
            }
        }
        Ok((paths, operation))
    }
}

/// Returns the absolute paths from `git ls-files --others` with `options` and `pathspecs`.
fn list_other_paths(
    context: &GitContext,
    options: &[&str],
    pathspecs: &[String],
) -> io::Result<Vec<PathBuf>> {
    let names = repository::list_worktree_files(
        context.directory,
        &[&["--others"], options].concat(),
        pathspecs,
    )?;
    Ok(names
        .iter()
        .map(|name| context.repository.to_worktree_path(name))
        .collect())
}

/// Returns true if every effective `.gitignore` matches `HEAD`, so that no discard changes the rules.
fn has_unmodified_ignore_rules(repository: &Repository) -> io::Result<bool> {
    for entry in repository
        .load_index()?
        .iter_from(b"")
        .filter(|entry| entry.name().ends_with(b".gitignore"))
    {
        let path = repository.to_worktree_path(entry.name());
        if !path
            .symlink_metadata()
            .is_ok_and(|metadata| entry.matches(&path, &metadata))
        {
            return Ok(false);
        }
    }
    if repository
        .get_staged_changes()?
        .keys()
        .any(|name| name.ends_with(b".gitignore"))
    {
        return Ok(false);
    }
    let options = ["--others", "--exclude-standard"];
    Ok(
        repository::list_worktree_files(&repository.root, &options, &["*.gitignore".into()])?
            .is_empty(),
    )
}

/// Returns the index paths that match `pathspecs`, or all of them if it is empty.
fn list_matching_index_paths(
    context: &GitContext,
    pathspecs: &[String],
) -> io::Result<Vec<Vec<u8>>> {
    if pathspecs.is_empty() {
        return Ok(context
            .repository
            .load_index()?
            .iter_from(b"")
            .map(|entry| entry.name().to_vec())
            .collect());
    }
    repository::list_worktree_files(context.directory, &[], pathspecs)
}

/// Returns the paths where `source` differs from the index, or `None` if `source` is an unresolved
/// revision.
fn diff_source_with_index(
    context: &GitContext,
    pathspecs: &[String],
    source: &ReplacementSource,
) -> io::Result<Option<IndexDiff>> {
    let ReplacementSource::Revision(revision) = source else {
        return Ok(Some(IndexDiff::new()));
    };
    if revision == "HEAD" && pathspecs.is_empty() {
        return Ok(Some(context.repository.get_staged_changes()?.clone()));
    }
    let Some(id) = context.repository.resolve_revision(revision) else {
        return Ok(None);
    };
    repository::diff_index(context.directory, &id, pathspecs).map(Some)
}
