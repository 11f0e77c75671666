//! Determines the git state that a step discards, given the call's earlier steps.

use super::LossTargets;
use crate::analysis::Step;
use crate::catalog::command_line::is_git_repository_variable;
use crate::catalog::discard::{
    CleanScope, Discard, DiscardCondition, IgnoredFiles, ReplacementSource,
};
use crate::catalog::{Arg, Destination, Effect, SymbolicPath, SymbolicText};
use crate::policy::safety_net::EvaluationMode;
use crate::saves::planner::{LossTarget, RepositoryState};
use crate::shell::GLOB_CHARACTERS;

/// The changes that the call's earlier steps may have made to the repository.
#[derive(Default)]
pub struct RepositoryChanges {
    /// Whether the set of tracked or ignored files, or the target of a revision name, may have
    /// changed.
    pub changes_repository: bool,
    /// Whether the ignore rules may differ from those on disk or in `HEAD`.
    changes_ignore_rules: bool,
    /// A file that is now ignored may have been staged or stashed.
    stores_ignored_files: bool,
    /// Whether a revision name may now resolve to a commit with different files.
    moves_refs: bool,
    /// Whether the index may contain another commit's files.
    stages_other_revision: bool,
    /// Any untracked file may have been staged, or any tracked file may have become untracked.
    stages_any_untracked: bool,
    /// Untracked files may have been stashed.
    stashes_untracked: bool,
    /// The untracked files that `git add` with literal paths stages.
    staged_untracked: Vec<LossTarget>,
}

impl RepositoryChanges {
    pub fn record_step(&mut self, step: &Step) {
        let edits_ignores = step.effects.side_effects.iter().any(|effect| match effect {
            Effect::Overwrite(word)
            | Effect::Append(word)
            | Effect::Unlink(word)
            | Effect::Remove(word)
            | Effect::CopyOrMove {
                destination: Destination::Exact(word) | Destination::ExactOrInside(word),
                ..
            } => may_affect_tracking(step, word),
            _ => false,
        });
        self.changes_repository |= edits_ignores;
        self.changes_ignore_rules |= edits_ignores;
        self.stages_any_untracked |= edits_ignores;
        if step.effects.is_read_only() {
            return;
        }
        let Some(git) = step.parse_git() else { return };
        self.moves_refs |= git.can_move_refs();
        if git.is_local_state_preserved() {
            return;
        }
        self.stores_ignored_files |= git.can_store_ignored_files(self.changes_ignore_rules);
        if git.can_stage_untracked_files() {
            self.record_staged_paths(step, git.subcommand_args);
        }
        self.stashes_untracked |= git.can_stash_untracked_files();
        let preserves_ignore_rules = git.is_described_by_discards()
            && !step
                .effects
                .side_effects
                .iter()
                .any(may_replace_ignore_rules);
        self.stages_other_revision |= step.effects.side_effects.iter().any(|effect| matches!(effect, Effect::Discard(Discard::Staged { source, .. }, _) if is_other_revision(source)));
        self.changes_ignore_rules |= !preserves_ignore_rules;
        self.changes_repository = true;
    }

    /// Records what `git add` stages. `words` starts with the subcommand.
    fn record_staged_paths(&mut self, step: &Step, words: &[Arg]) {
        let pathspecs: Vec<String> = words
            .iter()
            .skip(1)
            .map(|word| word.text.to_string())
            .collect();
        let is_literal = pathspecs.iter().all(|pathspec| {
            !pathspec.starts_with(['-', ':', '/'])
                && !pathspec.contains("..")
                && pathspec.is_fully_known()
                && step.resolve_path(pathspec).exists()
        });
        if self.changes_repository || pathspecs.is_empty() || !is_literal {
            self.stages_any_untracked = true;
            return;
        }
        self.staged_untracked.push(LossTarget::Discard {
            directory: step.resolve_path("."),
            discard: Discard::Untracked {
                pathspecs,
                ignored: IgnoredFiles::Excluded,
                scope: CleanScope::Directories,
            },
            state: RepositoryState::Unchanged,
        });
    }

    /// Returns true if `discard` may drop any untracked file because of an earlier command.
    fn may_drop_untracked(&self, discard: &Discard) -> bool {
        self.stages_any_untracked
            || match discard {
                Discard::Changes { .. } | Discard::Staged { .. } => false,
                Discard::Stash(_) | Discard::AllStashes | Discard::Ref { .. } => {
                    self.stashes_untracked || !self.staged_untracked.is_empty()
                }
                _ => !self.staged_untracked.is_empty(),
            }
    }

    fn get_repository_state(&self, discard: &Discard) -> RepositoryState {
        match discard {
            _ if self.stores_ignored_files => RepositoryState::MayHaveChanged,
            Discard::Untracked { .. } if self.changes_ignore_rules => {
                RepositoryState::MayHaveChanged
            }
            _ if self.may_drop_untracked(discard) => RepositoryState::IgnoredUnchanged,
            _ if self.changes_repository => RepositoryState::UntrackedUnchanged,
            // The revision may now contain a file at the path of an untracked file.
            Discard::Changes { source, .. } if self.moves_refs && is_other_revision(source) => {
                RepositoryState::UntrackedUnchanged
            }
            _ => RepositoryState::Unchanged,
        }
    }
}

/// Returns true if a change to `word`, a path in `step`, may change which files git tracks or ignores.
fn may_affect_tracking(step: &Step, word: &str) -> bool {
    word.ends_with(".gitignore")
        || word.ends_with("info/exclude")
        // Without its index, git treats every file as untracked.
        || step.resolve_path(word).parent().is_some_and(|directory| directory.ends_with(".git"))
}

/// Returns true if `effect` may check out ignore files from another revision.
fn may_replace_ignore_rules(effect: &Effect) -> bool {
    match effect {
        Effect::Discard(
            Discard::Changes { source, .. },
            DiscardCondition::Always | DiscardCondition::IsPath(_),
        ) => is_other_revision(source),
        Effect::Discard(Discard::Switch(word), DiscardCondition::IsNotPath(_)) => word != ".",
        Effect::Discard(Discard::Switch(_) | Discard::Operation, _) => true,
        _ => false,
    }
}

/// Returns true if `source` is neither the index nor `HEAD`.
fn is_other_revision(source: &ReplacementSource) -> bool {
    *source != ReplacementSource::Index
        && !matches!(source, ReplacementSource::Revision(name) if name == "HEAD")
}

impl LossTargets {
    /// Returns true if git may interpret `word`, an argument of `step`, as a pathspec.
    fn is_pathspec(&self, step: &Step, word: &str) -> bool {
        word.contains(GLOB_CHARACTERS)
            || word.starts_with(':')
            || (self.mode == EvaluationMode::Replay && word == ".")
            || step.resolve_path(word).symlink_metadata().is_ok()
    }

    pub(super) fn add_discard(
        &mut self,
        step: &Step,
        discard: &Discard,
        condition: &DiscardCondition,
    ) {
        let applies = match condition {
            DiscardCondition::Always => true,
            DiscardCondition::IsPath(word) => word.has_unknown() || self.is_pathspec(step, word),
            // A branch may have a directory's name.
            DiscardCondition::IsNotPath(word) => {
                !self.is_pathspec(step, word)
                    || (step.resolve_path(word).is_dir()
                        && !word.starts_with('.')
                        && !word.ends_with('/'))
            }
        };
        if !applies {
            return;
        }
        if !matches!(discard, Discard::Switch(_) | Discard::Staged { .. }) {
            self.first_destructive_span.get_or_insert(step.span);
        }
        let directory = step.resolve_path(".");
        let is_redirected = step
            .parse_git()
            .is_some_and(|git| git.has_repository_override())
            || step
                .environment
                .iter()
                .any(|(name, _)| is_git_repository_variable(name));
        if is_redirected || directory.has_unknown() {
            if !matches!(discard, Discard::Switch(_) | Discard::Staged { .. }) {
                self.record_unknown_target(
                    step,
                    "discards work in a directory that cannot be worked out ahead",
                );
            }
            return;
        }
        let discard = widen_unknown_names(discard.clone());
        if matches!(
            discard,
            Discard::Changes { .. }
                | Discard::Untracked { .. }
                | Discard::Worktree(_)
                | Discard::Operation
        ) {
            self.certain.extend(
                self.moves
                    .drain(..)
                    .map(|(source, _)| LossTarget::Remove(source)),
            );
        }
        let state = self.repository_changes.get_repository_state(&discard);
        if matches!(discard, Discard::Changes { .. }) {
            self.certain
                .extend(self.repository_changes.staged_untracked.iter().cloned());
        }
        // The revision may also contain a file at the path of an ignored file, which is too
        // unlikely to justify an ask.
        if let Discard::Changes { source, .. } = &discard
            && (self.repository_changes.stages_other_revision
                || (self.repository_changes.moves_refs && is_other_revision(source)))
        {
            self.possible.push(directory.clone());
        }
        self.certain.push(LossTarget::Discard {
            directory,
            discard,
            state,
        });
    }
}

/// Returns `discard` with each unknown name widened to all its possible values.
fn widen_unknown_names(discard: Discard) -> Discard {
    match discard {
        Discard::Changes { pathspecs, source } => Discard::Changes {
            pathspecs: widen_pathspecs(pathspecs),
            source: widen_source(source),
        },
        Discard::Staged { pathspecs, source } => Discard::Staged {
            pathspecs: widen_pathspecs(pathspecs),
            source: widen_source(source),
        },
        Discard::Untracked {
            pathspecs,
            ignored,
            scope: reach,
        } => Discard::Untracked {
            pathspecs: widen_pathspecs(pathspecs),
            ignored,
            scope: reach,
        },
        Discard::Stash(name) if name.has_unknown() => Discard::AllStashes,
        Discard::Ref { name, target: to } => {
            let name = if name.has_unknown() {
                format!("{}*", name.known_prefix())
            } else {
                name
            };
            Discard::Ref {
                name,
                target: to.filter(|to| to.is_fully_known()),
            }
        }
        Discard::Switch(revision) => Discard::Switch(widen_revision(&revision)),
        // The empty name is a suffix of every path.
        Discard::Worktree(name) if name.has_unknown() => Discard::Worktree(String::new()),
        other => other,
    }
}

/// Returns an empty list, which matches every path, if `pathspecs` has an unknown value or only exclusions.
fn widen_pathspecs(pathspecs: Vec<String>) -> Vec<String> {
    // git commands differ in the base set that an exclude-only pathspec applies to.
    let has_only_exclusions = pathspecs.iter().all(|pathspec| {
        [":!", ":^", ":(exclude"]
            .iter()
            .any(|magic| pathspec.starts_with(magic))
    });
    if has_only_exclusions || pathspecs.iter().any(|pathspec| pathspec.has_unknown()) {
        return Vec::new();
    }
    pathspecs
}

fn widen_source(source: ReplacementSource) -> ReplacementSource {
    match source {
        ReplacementSource::Revision(revision) => {
            ReplacementSource::Revision(widen_revision(&revision))
        }
        other => other,
    }
}

/// Replaces each unknown part of `revision` with `?`. The save planner treats a revision that git
/// cannot resolve as any revision.
fn widen_revision(revision: &str) -> String {
    revision.replace_unknown("?")
}
