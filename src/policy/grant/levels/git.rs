//! The `git` level: what a command would stage, and which files it would rewrite.

use std::io;
use std::path::{Path, PathBuf};

use super::edits::is_ignore_file;
use crate::analysis::Step;
use crate::catalog::Effect;
use crate::catalog::levels::{GitOperation, UntrackedFiles, WorktreeUpdateSource};
use crate::config::GrantLevel;
use crate::policy::grant::{
    GrantVerifier, VerificationResult, format_word_message, git_output, secrets,
};
use crate::shell::GLOB_CHARACTERS;
use crate::word_set::WordSet;
use crate::workspace::{PathViolation, Roots};

const NAME_LIST_OPTIONS: &str = "--name-only --no-renames -z";

impl GrantVerifier<'_, '_, '_> {
    /// Returns the directory in which git runs for `step`. `directory` is the value of `-C`.
    pub(super) fn verify_git_directory(
        &mut self,
        step: &Step,
        directory: Option<&str>,
    ) -> VerificationResult<PathBuf> {
        match directory {
            Some(directory) => self.verify_directory_change(&step.cwd, directory),
            None => Ok(step.cwd.to_path_buf()),
        }
    }

    pub(super) fn verify_git_command(
        &mut self,
        work: &GitOperation,
        directory: Option<&str>,
        step: &Step,
    ) -> VerificationResult {
        let cwd = &self.verify_git_directory(step, directory)?;
        self.check_in_project(cwd)?;
        if self.repository().is_none() {
            return self.reject_step("the project is no repository");
        }
        let mut reads = Vec::from_iter(work.message_files.iter().cloned().map(Effect::Read));
        // git resolves a relative file against the root or the working directory, depending on its
        // version.
        if cwd != self.call.project.root() {
            reads.extend(work.message_files.iter().cloned().map(Effect::ReadFromRoot));
        }
        reads.push(Effect::ProjectConfiguration);
        self.check_after_worktree_rewrite(&reads, false, cwd)?;
        self.verify_effects(&reads, cwd)?;
        if work.discards_changes && !self.call.get_config().safety_net.is_enabled {
            return self.reject_step(
                "it drops work that only the safety net could give back, and that is off",
            );
        }
        if let Some(remote) = &work.remote
            && !self
                .query_git(cwd, "remote", &[])?
                .lines()
                .any(|configured| configured == remote)
        {
            return self.reject_step(format_word_message(remote, "is not a configured remote"));
        }
        if let Some(word) = &work.revision_or_path
            && (cwd.join(word).symlink_metadata().is_ok()
                || self
                    .write_set
                    .check_outside_destinations(cwd, word, &cwd.join(word))
                    .is_err()
                || self
                    .write_set
                    .iter_written_under(&cwd.join(word))
                    .next()
                    .is_some()
                || !self
                    .list_tracked_paths(cwd, std::slice::from_ref(word))?
                    .is_empty())
        {
            return self.reject_step(format_word_message(
                word,
                "may be read as a path, whose changes would be dropped",
            ));
        }
        self.verify_staging(work, cwd)?;
        self.verify_file_changes(work, step, cwd)?;
        for incoming in &work.update_sources {
            self.check_revision_stable(incoming)?;
            self.verify_incoming_files(incoming, cwd)?;
        }
        let rewrites = work.stashes_changes
            || !work.update_sources.is_empty()
            || !work.restored_pathspecs.is_empty();
        if rewrites && self.write_set.may_replace_protected_file {
            return self.reject_step("it may take a protected file out of the working tree");
        }
        self.write_set.is_worktree_rewritten |= rewrites;
        self.write_set.has_moved_refs |= !step
            .parse_git()
            .is_some_and(|git| WordSet::new("add rm mv restore").contains(git.get_subcommand()));
        self.write_set.may_replace_protected_file |= work.invalidates_checkout_analysis;
        self.record_history_change(step, cwd, work.history_change.clone());
        Ok(())
    }

    pub(super) fn query_git(
        &self,
        cwd: &Path,
        subcommand: &str,
        words: &[String],
    ) -> VerificationResult<String> {
        let git_args = Vec::from_iter(
            subcommand
                .split(' ')
                .map(String::from)
                .chain(words.iter().cloned()),
        );
        self.run_query(|| self.call.project.git_queries.read_stdout(cwd, &git_args))
    }

    /// Runs the git `query` within the budget.
    pub(super) fn run_query<T>(
        &self,
        query: impl FnOnce() -> io::Result<T>,
    ) -> VerificationResult<T> {
        self.budget
            .consume_git_query()
            .map_err(PathViolation::from)
            .and_then(|()| query().or(Err(PathViolation::Unresolvable)))
            .map_err(|violation| self.create_policy_gap(format_word_message("git", violation)))
    }

    /// Runs git with `subcommand` and `words`, and returns the NUL-separated paths, relative to the
    /// root.
    fn query_git_paths(
        &self,
        cwd: &Path,
        subcommand: &str,
        words: &[String],
    ) -> VerificationResult<Vec<String>> {
        Ok(self
            .query_git(cwd, subcommand, words)?
            .split('\0')
            .filter(|name| !name.is_empty())
            .map(String::from)
            .collect())
    }

    fn list_tracked_paths(
        &self,
        cwd: &Path,
        pathspecs: &[String],
    ) -> VerificationResult<Vec<String>> {
        self.query_git_paths(cwd, "ls-files -z --full-name --", pathspecs)
    }

    /// Returns the files whose changes `ls-files -m` omits, although `git commit PATHSPEC` commits them.
    fn list_assume_unchanged_paths(
        &self,
        cwd: &Path,
        pathspecs: &[String],
    ) -> VerificationResult<Vec<String>> {
        Ok(self
            .query_git_paths(cwd, "ls-files -z --full-name -v --", pathspecs)?
            .iter()
            .filter_map(|entry| entry.strip_prefix("h "))
            .map(String::from)
            .collect())
    }

    /// Fails if a patch of the git `command` adds a credential to one of `names` that is secret by
    /// its content. The working tree may have another version of that file, or none.
    pub(super) fn check_stored_content(
        &self,
        cwd: &Path,
        command: &[&str],
        names: &[impl AsRef<Path>],
    ) -> VerificationResult {
        let checkout = Roots::find(None, cwd).root;
        let paths = Vec::from_iter(names.iter().map(|name| checkout.join(name)));
        let path_policy = self.call.project.path_policy();
        git_output::check_added_lines(path_policy, command, &paths, &checkout, &self.budget)
            .map_err(|leak| {
                self.create_policy_gap(format_word_message(&leak.subject, leak.violation))
            })
    }

    fn check_unprotected(&self, name: &str) -> VerificationResult {
        let project = self.call.project;
        let path = project.root().join(name);
        project
            .path_policy()
            .check_unprotected(&path)
            .and_then(|()| self.call.project.check_not_auto_executed(&path))
            .map_err(|violation| self.create_policy_gap(format_word_message(name, violation)))
    }

    fn verify_staging(&mut self, work: &GitOperation, cwd: &Path) -> VerificationResult {
        let mut names = Vec::new();
        if let Some((pathspecs, untracked)) = &work.staged_pathspecs {
            pathspecs
                .iter()
                .try_for_each(|word| self.verify_read(cwd, word).map(drop))?;
            // A file that is ignored now may not be ignored when the command runs.
            let untracked_options = match untracked {
                UntrackedFiles::Excluded => "",
                UntrackedFiles::Included if self.has_changed_ignore_rules() => " -o",
                UntrackedFiles::Included => " -o --exclude-standard",
            };
            if work.creates_commit && !pathspecs.is_empty() {
                names = self.list_assume_unchanged_paths(cwd, pathspecs)?;
            }
            let root_pathspec = [":/".to_owned()];
            let pathspecs = if pathspecs.is_empty() {
                &root_pathspec
            } else {
                &pathspecs[..]
            };
            names.extend(self.query_git_paths(
                cwd,
                &format!("ls-files -z --full-name -m{untracked_options} --"),
                pathspecs,
            )?);
        }
        if work.creates_commit {
            names.extend(self.query_git_paths(
                cwd,
                "diff --cached --name-only --no-renames --ignore-submodules -z",
                &[],
            )?);
            self.check_stored_content(cwd, &["diff", "--cached"], &names)?;
        }
        let project = self.call.project;
        for name in &names {
            // Once it is staged, `git status` runs the programs in that repository's configuration.
            if name.ends_with('/') {
                return self.reject_step(format_word_message(name, "is another repository"));
            }
            if secrets::is_secret(project.path_policy(), &project.root().join(name)) {
                return self.reject_step(format_word_message(
                    name,
                    "is a secret, and would be staged or committed",
                ));
            }
            self.write_set.may_replace_protected_file |= self.check_unprotected(name).is_err();
        }
        Ok(())
    }

    /// Verifies `git rm`, `git mv` and `git restore`, which change the files in their pathspecs.
    fn verify_file_changes(
        &mut self,
        work: &GitOperation,
        step: &Step,
        cwd: &Path,
    ) -> VerificationResult {
        let pathspecs = [&work.removed_pathspecs[..], &work.restored_pathspecs].concat();
        if pathspecs.is_empty() && !work.is_move {
            return Ok(());
        }
        self.check_after_worktree_rewrite(&[Effect::Remove(".".into())], false, cwd)?;
        if work.is_move {
            // `git mv` overwrites nothing, so it uses the path policy of `edits` without requiring
            // that level.
            let enabled_levels = self.levels.enabled;
            let used_levels = self.levels.used.get();
            self.levels.enabled = enabled_levels.with_level(GrantLevel::Edits);
            let result = self.verify_effects(&step.effects.side_effects, cwd);
            self.levels.enabled = enabled_levels;
            self.levels.used.set(used_levels);
            return result;
        }
        pathspecs
            .iter()
            .try_for_each(|word| self.verify_read(cwd, word).map(drop))?;
        // An earlier command may have staged more for a directory or a pattern to match.
        if self.write_set.may_replace_protected_file {
            return self.reject_step("it may take a protected file out of the working tree");
        }
        let mut names = self.list_tracked_paths(cwd, &pathspecs)?;
        if let Some(source) = &work.restore_source {
            if self.write_set.has_moved_refs {
                return self.reject_step(format_word_message(source, PathViolation::WrittenByCall));
            }
            // In `source`, the name may refer to a directory.
            let words = [&[source.clone(), "--".into()], &pathspecs[..]].concat();
            names.extend(self.query_git_paths(
                cwd,
                "ls-tree -r -z --full-name --name-only",
                &words,
            )?);
        }
        for name in names {
            if self.call.project.root().join(&name).is_dir() {
                return self.reject_step(format_word_message(&name, "is another repository"));
            }
            self.check_unprotected(&name)?;
            self.write_set.has_changed_ignore_files |= is_ignore_file(Path::new(&name));
        }
        // Discarding a file's changes counts as an edit.
        for word in &work.restored_pathspecs {
            if word.contains(GLOB_CHARACTERS)
                || cwd.join(word).is_dir()
                || !self.levels.enabled.contains(GrantLevel::Edits)
            {
                return self.reject_step(format_word_message(
                    word,
                    "would lose its changes, which only `edits` grants, and only for a named file",
                ));
            }
            self.verify_effects(&[Effect::Overwrite(word.clone())], cwd)?;
        }
        Ok(())
    }

    /// Fails if `incoming` may resolve differently at run time. git is queried before the call
    /// runs, and an earlier command can change `HEAD~1` or the latest stash.
    fn check_revision_stable(&self, incoming: &WorktreeUpdateSource) -> VerificationResult {
        match incoming {
            WorktreeUpdateSource::Tree(name)
            | WorktreeUpdateSource::Branch(name)
            | WorktreeUpdateSource::Commits(name)
                if self.write_set.has_moved_refs
                    && (name.contains(['~', '^']) || name.contains("HEAD") || name == "@") =>
            {
                self.reject_step(format_word_message(
                    name,
                    "may name another commit after an earlier git command",
                ))
            }
            WorktreeUpdateSource::Stash(_)
                if self.proof.commands.iter().any(|(step, _)| {
                    step.parse_git().is_some() && step.get_words().contains(&"pop")
                }) =>
            {
                self.reject_step("an earlier git command renumbers the stashes")
            }
            _ => Ok(()),
        }
    }

    /// Checks the files that `incoming` would rewrite, based on the current repository state.
    fn verify_incoming_files(
        &self,
        incoming: &WorktreeUpdateSource,
        cwd: &Path,
    ) -> VerificationResult {
        let names = self.list_incoming_paths(incoming, cwd)?;
        let root = self.call.project.root();
        let index = self
            .repository()
            .and_then(|repository| repository.load_index().ok());
        for name in &names {
            // A replayed commit adds no new content, but may add a file that a later commit removes.
            if !matches!(incoming, WorktreeUpdateSource::RebasedRange(_)) {
                self.check_unprotected(name)?;
            }
            // git silently overwrites an ignored file, and the safety net does not predict that.
            for ancestor in Path::new(name)
                .ancestors()
                .filter(|ancestor| !ancestor.is_empty())
            {
                let Ok(metadata) = root.join(ancestor).symlink_metadata() else {
                    continue;
                };
                if ancestor != Path::new(name) && metadata.is_dir() {
                    continue;
                }
                let ancestor_name = ancestor.to_string_lossy();
                let is_tracked = index.is_some_and(|index| {
                    index
                        .find_entries(ancestor_name.as_bytes())
                        .next()
                        .is_some()
                        || index.has_entries_under(ancestor_name.as_bytes())
                });
                if !is_tracked {
                    return self.reject_step(format_word_message(
                        name,
                        "is not tracked, and git may replace it",
                    ));
                }
            }
        }
        Ok(())
    }

    /// Returns the paths that `incoming` changes, relative to the root.
    fn list_incoming_paths(
        &self,
        incoming: &WorktreeUpdateSource,
        cwd: &Path,
    ) -> VerificationResult<Vec<String>> {
        match incoming {
            WorktreeUpdateSource::Tree(revision) => {
                // A branch name that exists only on a remote resolves to the remote-tracking branch.
                let remote_refs = self.query_git(
                    cwd,
                    "for-each-ref --format=%(refname)",
                    &[format!("refs/remotes/*/{revision}")],
                )?;
                let is_local = !self
                    .query_git(cwd, "rev-parse -q --verify", std::slice::from_ref(revision))?
                    .is_empty();
                let mut names = Vec::new();
                if !is_local {
                    for remote_ref in remote_refs.lines() {
                        names.extend(self.list_changed_paths(cwd, "diff HEAD", remote_ref)?);
                    }
                }
                names.extend(self.list_changed_paths(cwd, "diff HEAD", revision)?);
                Ok(names)
            }
            WorktreeUpdateSource::Branch(revision) => {
                self.list_changed_paths(cwd, "diff", &format!("HEAD...{revision}"))
            }
            WorktreeUpdateSource::Commits(commits) => {
                self.list_changed_paths(cwd, "show -m --format=", commits)
            }
            WorktreeUpdateSource::RebasedRange(range) => {
                self.list_changed_paths(cwd, "log --format=", range)
            }
            WorktreeUpdateSource::Stash(stash) => self.query_git_paths(
                cwd,
                &format!("stash show -u {NAME_LIST_OPTIONS}"),
                std::slice::from_ref(stash),
            ),
            WorktreeUpdateSource::OperationInProgress => Ok(Vec::new()),
        }
    }

    /// Returns the paths in the diff that git's `subcommand` reports for `revision`.
    fn list_changed_paths(
        &self,
        cwd: &Path,
        subcommand: &str,
        revision: &str,
    ) -> VerificationResult<Vec<String>> {
        self.query_git_paths(
            cwd,
            &format!("{subcommand} {NAME_LIST_OPTIONS}"),
            &[revision.into(), "--".into()],
        )
    }
}
