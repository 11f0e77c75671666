//! The database files that a call changes with a client, or separates from their logs.

use std::collections::HashSet;

use super::{LossTargets, MAX_TRACKED_PATHS};
use crate::analysis::Step;
use crate::catalog::ExecutionHost;
use crate::catalog::languages::snippet;
use crate::fs::resolve_symlinks;
use crate::policy::safety_net::hazards::find_file_changes;
use crate::saves::planner::LossTarget;
use crate::workspace::database::Database;

impl LossTargets {
    pub(super) fn add_changed_databases(&mut self, earlier_steps: &[Step], step: &Step) {
        if step.is_unlikely {
            return;
        }
        self.add_snippet_databases(earlier_steps, step);
        let Some(changes) = find_file_changes(earlier_steps, step) else {
            return;
        };
        for path in &changes.certain_paths {
            self.add_database(step, path);
        }
        if let Some(path) = changes.possible_path.map(|path| step.resolve_path(&path))
            && path.is_file()
        {
            self.possible.push(path);
        }
    }

    /// Adds the database at `word`. The save replaces an ask, so it is required even inside a build
    /// artifact.
    fn add_database(&mut self, step: &Step, word: &str) {
        self.add_overwrite(step, word);
        let real_path = resolve_symlinks(&step.resolve_path(word));
        if Database::detect(&real_path).is_some() {
            self.certain.push(LossTarget::RequiredRemove(real_path));
        }
    }

    /// Adds each database that a string in the inline code of `step` names, if that code contains
    /// modifying SQL.
    fn add_snippet_databases(&mut self, earlier_steps: &[Step], step: &Step) {
        let Some(text) = step.find_inline_code(earlier_steps) else {
            return;
        };
        if step.machine != ExecutionHost::Local || !snippet::has_modifying_sql(&text) {
            return;
        }
        for string in snippet::find_file_effects(&text)
            .string_literals
            .into_iter()
            .take(MAX_TRACKED_PATHS)
        {
            // SQLAlchemy's URL and SQLite's own URI.
            let path = string
                .strip_prefix("sqlite:///")
                .or(string.strip_prefix("file:"))
                .unwrap_or(string);
            if Database::detect(&step.resolve_path(path)).is_some() {
                self.add_database(step, path);
            }
        }
    }

    /// Adds each database moved without its log, and each log moved alone: either loses the logged
    /// transactions.
    pub(super) fn add_separated_databases(&mut self) {
        let sources: HashSet<_> = self.moves.iter().map(|(source, _)| source).collect();
        for &source in &sources {
            let Ok(metadata) = source.symlink_metadata() else {
                continue;
            };
            if metadata.is_file()
                && let Some(database) = Database::find_owner(source, metadata.len())
            {
                let logs = database.find_nonempty_logs();
                let is_moved = sources.contains(&database.path);
                if logs.iter().any(|log| sources.contains(log) != is_moved) {
                    self.certain.push(LossTarget::Remove(source.clone()));
                }
            }
        }
    }
}
