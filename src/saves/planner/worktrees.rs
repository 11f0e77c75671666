//! Plans the discards that affect submodules, linked worktrees and operations in progress.

use std::fs;
use std::io;

use super::SavePlanner;
use super::discards::GitContext;
use super::files::FileOperation;
use crate::catalog::discard::{CleanScope, IgnoredFiles, ReplacementSource};
use crate::fs::resolve_symlinks;
use crate::git::discovery;
use crate::git::index::SUBMODULE_MODE;
use crate::word_set::WordSet;

/// The entries in the git directory that indicate an unfinished operation.
const IN_PROGRESS_MARKERS: WordSet =
    WordSet::new("MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply sequencer");
const OPERATION_METADATA_FILES: WordSet =
    WordSet::new("MERGE_MSG MERGE_MODE MERGE_AUTOSTASH REBASE_HEAD AUTO_MERGE");

impl SavePlanner {
    pub(super) fn plan_submodules(&mut self, context: &GitContext) -> io::Result<()> {
        for entry in context
            .repository
            .load_index()?
            .iter_from(b"")
            .filter(|entry| entry.mode() == SUBMODULE_MODE)
        {
            let root = context.repository.to_worktree_path(entry.name());
            if let Some(repository) = self
                .find_repository(&root)
                .filter(|repository| repository.root == root && !root.is_symlink())
            {
                let nested_context = GitContext {
                    repository,
                    directory: &root,
                    ..*context
                };
                let source = ReplacementSource::Revision(entry.format_object_id());
                self.plan_changes(&nested_context, &[], &source)?;
                self.plan_staged_entries(&nested_context, &[], &source)?;
                // `git submodule deinit` and a `git clean` in each submodule also remove untracked
                // files.
                self.plan_untracked_files(
                    &nested_context,
                    &[],
                    IgnoredFiles::Included,
                    CleanScope::Directories,
                )?;
                self.record_head(&nested_context, Some(&entry.format_object_id()))?;
                self.plan_submodules(&nested_context)?;
            }
        }
        Ok(())
    }

    pub(super) fn plan_worktree_removal(
        &mut self,
        context: &GitContext,
        worktree_name: &str,
    ) -> io::Result<()> {
        let Ok(entries) = fs::read_dir(context.repository.common_directory.join("worktrees"))
        else {
            return Ok(());
        };
        let named_path = resolve_symlinks(&context.directory.join(worktree_name));
        for entry in entries {
            let git_directory = entry?.path();
            let Some(mut root) = discovery::read_pointer(&git_directory, "gitdir") else {
                continue;
            };
            // git also accepts the trailing components of a worktree's path as its name.
            if !root.pop() || (root != named_path && !root.ends_with(worktree_name)) {
                continue;
            }
            self.state.protected_worktrees.push(root.clone());
            self.state
                .removed_roots
                .extend([root.clone(), git_directory.clone()]);
            self.queue_path(git_directory.join("modules"), FileOperation::Removed);
            self.queue_path(git_directory, FileOperation::UndoOnly);
            self.queue_path(root.clone(), FileOperation::Removed);
            if let Some(repository) = self
                .find_repository(&root)
                .filter(|repository| repository.root == root)
            {
                let nested_context = GitContext {
                    repository,
                    directory: &root,
                    may_have_changed: false,
                    ..*context
                };
                self.plan_staged_entries(&nested_context, &[], &ReplacementSource::Index)?;
                self.record_head(&nested_context, None)?;
            }
        }
        Ok(())
    }

    pub(super) fn plan_operation_abort(&mut self, context: &GitContext) -> io::Result<()> {
        let git_directory = &context.repository.git_directory;
        if !context.may_have_changed
            && !IN_PROGRESS_MARKERS
                .iter()
                .any(|name| git_directory.join(name).exists())
        {
            return Ok(());
        }
        for name in IN_PROGRESS_MARKERS
            .iter()
            .chain(OPERATION_METADATA_FILES.iter())
        {
            self.queue_path(git_directory.join(name), FileOperation::UndoOnly);
        }
        let start_files = [
            "rebase-merge/orig-head",
            "rebase-apply/orig-head",
            "sequencer/head",
        ];
        let start_revision = start_files
            .iter()
            .find_map(|name| discovery::read_metadata_file(&git_directory.join(name)));
        let start_revision = start_revision.as_deref().map_or("HEAD", str::trim);
        let source = ReplacementSource::Revision(start_revision.to_owned());
        if context.may_have_changed {
            self.plan_entire_worktree(context, &source)?;
        } else {
            self.plan_changes(context, &[], &source)?;
        }
        self.plan_staged_entries(context, &[], &source)?;
        self.record_moved_ref(context, "HEAD", Some(start_revision))
    }
}
