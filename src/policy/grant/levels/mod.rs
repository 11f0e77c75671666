//! The grant levels: additional commands that are verified once the user enables a level.

mod edits;
mod git;
mod loopback;
mod pull_requests;
mod push;
mod push_plan;
mod temporary;

use std::borrow::Cow;
use std::cell::{Cell, OnceCell};
use std::path::{Path, PathBuf};

use super::{GrantBasis, GrantVerifier, VerificationResult, format_word_message};
use crate::analysis::{self, Step};
use crate::catalog::levels::{FileEdit, HistoryChange, LevelOperation, Task};
use crate::catalog::{Effect, Listing, ProgramGroup, UnverifiedReason};
use crate::config::{GrantLevel, GrantLevels};
use crate::fold::fold_path;
use crate::fs::{is_cached_as_missing, resolve_symlinks};
use crate::git::repository::Repository;
use crate::path::PathPrefix;
use crate::policy::listing_walker;
use crate::policy::programs::is_group_disabled;
use crate::project::path_policy::{WriteTarget, WriteTargetKind};
use crate::workspace::PathViolation;
pub(super) use edits::is_ignore_file;
pub use push_plan::PushContext;

/// The enabled and used levels of one proof, with cached lookups.
#[derive(Default)]
pub(super) struct LevelState {
    pub enabled: GrantLevels,
    pub used: Cell<GrantLevels>,
    repository: OnceCell<Option<Repository>>,
}

impl LevelState {
    pub fn new(enabled: GrantLevels) -> Self {
        Self {
            enabled,
            ..Self::default()
        }
    }

    fn record_use(&self, level: GrantLevel) {
        self.used.set(self.used.get().with_level(level));
    }
}

/// Returns true if a task may set variable `name` to `value`. A task already runs project code, so
/// `PYTHONPATH` may point into the project.
fn is_safe_task_variable(name: &str, value: &str) -> bool {
    analysis::is_harmless_variable(name, value)
        || (name == "PYTHONPATH" && matches!(value, "." | "src" | "./src" | ".:src"))
}

impl GrantVerifier<'_, '_, '_> {
    /// Verifies a `step` that the catalog does not. Returns `None` if no enabled level supports the
    /// command.
    pub(super) fn verify_with_levels(
        &mut self,
        step: &Step,
    ) -> Option<VerificationResult<GrantBasis>> {
        let (level, group) = match step.get_program_name() {
            // It is an edit, unless its files turn out to be temporary.
            "sed" if !self.levels.enabled.contains(GrantLevel::Edits) => {
                (GrantLevel::Tmp, ProgramGroup::Writes)
            }
            "sed" | "chmod" => (GrantLevel::Edits, ProgramGroup::Writes),
            "git"
                if step
                    .parse_git()
                    .is_some_and(|git| git.get_subcommand() == "push") =>
            {
                (GrantLevel::Branch, ProgramGroup::Git)
            }
            "gh" => (GrantLevel::Branch, ProgramGroup::Network),
            "git" => (GrantLevel::Git, ProgramGroup::Git),
            "curl" => (GrantLevel::Loopback, ProgramGroup::Network),
            _ => (GrantLevel::Tasks, ProgramGroup::Toolchains),
        };
        if !self.levels.enabled.contains(level) || is_group_disabled(self.call.get_config(), group)
        {
            return None;
        }
        let work = match step.parse_level_operation() {
            Ok(work) => work,
            Err(UnverifiedReason::Unlisted) => return None,
            Err(unverified_reason) => {
                return Some(Err(
                    self.create_unverified_command_gap(step, &unverified_reason)
                ));
            }
        };
        let is_listed = if matches!(work, LevelOperation::Task(_)) {
            is_safe_task_variable
        } else {
            analysis::is_harmless_variable
        };
        let result = self
            .check_environment(step, is_listed)
            .and_then(|()| match &work {
                LevelOperation::Edit(edit) => self
                    .verify_edit(edit, &step.cwd)
                    .map(|()| GrantBasis::Write),
                LevelOperation::Git(work, directory) => self
                    .verify_git_command(work, directory.as_deref(), step)
                    .map(|()| GrantBasis::GrantLevel),
                LevelOperation::Push(push, directory) => self
                    .verify_push(push, directory.as_deref(), step)
                    .map(|()| GrantBasis::GrantLevel),
                LevelOperation::PullRequest(operation) => self
                    .verify_pull_request(operation, step)
                    .map(|()| GrantBasis::GrantLevel),
                LevelOperation::Task(task) => self
                    .verify_task(task, step)
                    .map(|()| GrantBasis::GrantLevel),
                LevelOperation::Fetch(fetch) => {
                    self.write_set
                        .scratch_output_steps
                        .insert(step.id.to_index());
                    self.verify_fetch(fetch, &step.cwd)
                        .map(|()| GrantBasis::Read)
                }
            });
        if result.is_ok()
            && !(step.is_program("sed") && self.levels.used.get().contains(GrantLevel::Tmp))
        {
            self.levels.record_use(level);
        }
        Some(result)
    }

    /// Resolves `word` against `cwd`, if an enabled level allows reading it.
    pub(super) fn resolve_level_read(
        &self,
        cwd: &Path,
        word: &str,
    ) -> Result<PathBuf, PathViolation> {
        if !self.levels.enabled.contains(GrantLevel::Tmp) {
            return Err(PathViolation::OutsideReadRoots);
        }
        let path = temporary::resolve_readable_path(self.call.project, cwd, word)?;
        self.levels.record_use(GrantLevel::Tmp);
        Ok(path)
    }

    /// Resolves `word` to a write target. Returns `None` if no enabled level covers the path.
    pub(super) fn resolve_level_write(
        &self,
        cwd: &Path,
        word: &str,
    ) -> Option<Result<WriteTarget, PathViolation>> {
        let project = self.call.project;
        if self.levels.enabled.is_empty() {
            return None;
        }
        let (level, kind) = if self
            .call
            .resolve_path(cwd, word)
            .starts_with(project.root())
        {
            (GrantLevel::Edits, WriteTargetKind::Project)
        } else {
            (GrantLevel::Tmp, WriteTargetKind::Temporary)
        };
        if !self.levels.enabled.contains(level) {
            return None;
        }
        let resolved = match kind {
            WriteTargetKind::Project => self.resolve_editable_path(cwd, word),
            _ => temporary::resolve_writable_path(project, cwd, word),
        };
        Some(resolved.and_then(|path| {
            self.call.project.check_not_auto_executed(&path)?;
            self.levels.record_use(level);
            Ok(WriteTarget { path, kind })
        }))
    }

    /// Returns true if `path` is readable only as a temporary file, which is unreviewed and must
    /// not be executed.
    pub(super) fn is_temporary(&self, path: &Path) -> bool {
        self.levels.enabled.contains(GrantLevel::Tmp)
            && temporary::find_temporary_root(self.call.project, path).is_some()
    }

    /// Fails if `uses` depend on a path that an earlier git command may have replaced with a
    /// symlink. git itself follows no symlinks.
    pub(super) fn check_after_worktree_rewrite(
        &self,
        effects: &[Effect],
        step_is_git: bool,
        cwd: &Path,
    ) -> VerificationResult {
        if !self.write_set.is_worktree_rewritten {
            return Ok(());
        }
        let is_unaffected = effects.iter().all(|effect| match effect {
            Effect::ProjectConfiguration => cwd == self.call.cwd || cwd == self.call.project.root(),
            Effect::Read(_) | Effect::ReadFromRoot(_) if step_is_git => true,
            Effect::ChangeDirectory(word) => cwd.join(word) == self.call.project.root(),
            Effect::Read(word) | Effect::Overwrite(word) | Effect::Append(word) => {
                word == "/dev/null" || self.is_temporary(&self.call.resolve_path(cwd, word))
            }
            _ => false,
        });
        if !is_unaffected {
            return self.reject_step("it depends on files that an earlier git command rewrites");
        }
        Ok(())
    }

    fn verify_edit(&mut self, edit: &FileEdit, cwd: &Path) -> VerificationResult {
        self.check_after_worktree_rewrite(&edit.side_effects, false, cwd)?;
        if let Some(word) = edit
            .required_absent_paths
            .iter()
            .find(|word| cwd.join(word).symlink_metadata().is_ok())
        {
            return self.reject_step(format_word_message(
                word,
                "names a file that would be replaced",
            ));
        }
        let first_target_index = self.proof.targets.len();
        self.verify_effects(&edit.side_effects, cwd)?;
        let new_targets = &self.proof.targets[first_target_index..];
        if edit.makes_executable
            && new_targets
                .iter()
                .any(|(_, target)| target.kind != WriteTargetKind::Project)
        {
            return self.reject_step("only a project file may be made executable");
        }
        Ok(())
    }

    /// Checks the files in `listing` only against secrets and user rules, because formatting
    /// preserves semantics.
    fn verify_formatted_files(&self, listing: &Listing, cwd: &Path) -> VerificationResult {
        let path_policy = self.call.project.path_policy();
        listing.roots.iter().try_for_each(|root| {
            let result = listing_walker::walk_listing(
                listing,
                cwd,
                root,
                &self.budget,
                &self.call.project.git_queries,
                |entry| match entry.path {
                    path if path_policy.is_secret(path) => Err(PathViolation::Secret),
                    path if path_policy.is_unwritable(path) => {
                        Err(PathViolation::Protected("a file that your rules protect"))
                    }
                    _ => Ok(()),
                },
            );
            result.map_err(|violation| self.create_policy_gap(format_word_message(root, violation)))
        })
    }

    fn verify_task(&mut self, task: &Task, step: &Step) -> VerificationResult {
        let project = self.call.project;
        let cwd = &*step.cwd;
        let has_stdin = step.stdin_text.is_some()
            || !self.trace.steps[step.upstream_steps.clone()]
                .iter()
                .all(|source| {
                    source.argv.is_empty()
                        && source.effects.side_effects == [Effect::Read("/dev/null".into())]
                });
        if has_stdin && !task.reads_stdin {
            return self.reject_step("a task might execute its standard input");
        }
        // An installed tool is often a symlink to its interpreter, so only its directory must be in
        // the project.
        let mut words = step.get_words();
        words[0] = words[0]
            .rsplit_once('/')
            .map_or(".", |(directory, _)| directory);
        if let Some(output) = &task.output {
            // A launcher could run it in another directory.
            if !step.is_program("go")
                || output.file.ends_with('/')
                || cwd.join(&output.file).is_dir()
            {
                return self.reject_step(format_word_message(
                    &output.file,
                    "is not verifiably a single output file",
                ));
            }
            let written = [Effect::Overwrite(output.file.clone())];
            self.check_after_worktree_rewrite(&written, false, cwd)?;
            self.verify_effects(&written, cwd)?;
            words.drain(output.argument_range.clone());
        }
        if let Some(script) = &task.script {
            // The script may be a symlink to a written file, or another spelling of its name.
            let script_path = fold_path(&resolve_symlinks(&self.call.resolve_path(cwd, script)));
            let written_paths = &self.write_set.written_paths;
            if written_paths
                .iter()
                .any(|path| fold_path(path) == script_path)
            {
                return self.reject_step(format_word_message(
                    script,
                    "is code that this same call writes",
                ));
            }
            words.push(script);
        }
        self.check_project_code_only(&words, 0, cwd)?;
        // A formatter writes to its arguments.
        let mut path_texts = Vec::new();
        for word in &words[1..] {
            path_texts.extend(self.list_possible_paths(cwd, word)?);
        }
        for word in path_texts.iter().map(Cow::as_ref) {
            let path = self.call.resolve_path(cwd, word);
            if !is_cached_as_missing(&path)
                && path.exists()
                && let Err(violation) = project.path_policy().check_unprotected_name(&path)
            {
                return self.reject_step(format_word_message(word, violation));
            }
            // A launcher may start the tool at the root.
            if project.path_policy().is_scratch(&project.root().join(word)) {
                return self.reject_step(format_word_message(
                    word,
                    "is in a scratch dir, and the program might run it",
                ));
            }
            if !path.is_within(project.root()) && path != Path::new("/dev/null") {
                return self.reject_step(format_word_message(word, "is outside the project"));
            }
        }
        task.formatted_files
            .iter()
            .try_for_each(|listing| self.verify_formatted_files(listing, cwd))?;
        if let Some(file) = task
            .required_files
            .iter()
            .find(|file| !cwd.join(file).is_file())
        {
            return self.reject_step(format_word_message(file, "is not a file of the project"));
        }
        if let Some(name) = &task.package {
            // An outer launcher may have changed the directory.
            let is_installed = step.is_program("npx bunx")
                && (cwd
                    .ancestors()
                    .take_while(|directory| directory.starts_with(project.root())))
                .any(|directory| directory.join("node_modules/.bin").join(name).is_file());
            if !is_installed {
                return self.reject_step(format_word_message(
                    name,
                    "is not installed in the project, and would be downloaded",
                ));
            }
        }
        if !task.reads_stdin {
            self.write_set.entry_command_count += 1;
            self.record_history_change(step, cwd, HistoryChange::ArbitraryCode);
        }
        Ok(())
    }
}
