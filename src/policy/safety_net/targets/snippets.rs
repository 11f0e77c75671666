//! Finds the files that inline code, such as Python or JavaScript, removes or overwrites.

use std::path::PathBuf;

use super::LossTargets;
use crate::analysis::Step;
use crate::catalog::languages::snippet;
use crate::catalog::{ExecutionHost, SymbolicPath};
use crate::policy::safety_net::EvaluationMode;
use crate::saves::planner::LossTarget;

/// The maximum number of string literals that are tried as paths.
const MAX_CANDIDATE_STRINGS: usize = 200;

/// Resolves `word` in the directory of `step`, expanding a leading `~`.
pub fn resolve_snippet_path(step: &Step, word: &str) -> PathBuf {
    match (word.strip_prefix('~'), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest.trim_start_matches('/')),
        _ => step.resolve_path(word),
    }
}

impl LossTargets {
    pub(super) fn add_snippet_targets(&mut self, earlier_steps: &[Step], step: &Step) {
        if step.machine != ExecutionHost::Local || step.is_unlikely {
            return;
        }
        let Some(text) = step.find_inline_code(earlier_steps) else {
            return;
        };
        let files = snippet::find_file_effects(&text);
        if !files.removed_paths.is_empty() || files.removes_computed_path {
            self.first_destructive_span.get_or_insert(step.span);
        }
        if self.mode == EvaluationMode::Replay || step.cwd.has_unknown() {
            return;
        }
        for word in &files.removed_paths {
            self.certain
                .push(LossTarget::Remove(resolve_snippet_path(step, word)));
        }
        for word in &files.written_paths {
            let file = resolve_snippet_path(step, word);
            if file.is_file() {
                self.possible.push(file);
            }
        }
        if !files.removes_computed_path && !files.writes_computed_path {
            return;
        }
        let strings = files.string_literals.iter().take(MAX_CANDIDATE_STRINGS);
        let mut candidates =
            Vec::from_iter(strings.clone().map(|word| resolve_snippet_path(step, word)));
        // Strings such as `/` and `..` are far more often text than a directory to remove.
        candidates.retain(|path| {
            path.is_file()
                || (files.removes_computed_path && path.is_dir() && !step.cwd.starts_with(path))
        });
        if files.references_home
            && let Some(home) = std::env::home_dir()
        {
            candidates.extend(
                strings
                    .map(|word| home.join(word.trim_start_matches('/')))
                    .filter(|file| file.is_file()),
            );
        }
        self.possible.extend(candidates);
    }
}
