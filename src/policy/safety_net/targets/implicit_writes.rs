//! Save targets for the writes that the catalog reports through queries rather than effects.

use super::{LossTargets, MAX_TRACKED_PATHS};
use crate::analysis::Step;
use crate::catalog::SymbolicText;
use crate::saves::planner::LossTarget;

impl LossTargets {
    /// Adds the implicit writes of `step`. `first_target_index` is the index in `self.certain` of
    /// its first target.
    pub(super) fn add_implicit_writes(&mut self, step: &Step, first_target_index: usize) {
        if step.effects.unverified_reason.is_none() && first_target_index == self.certain.len() {
            return;
        }
        let command = step.as_command_line();
        if let Some(suffix) = command.get_backup_suffix() {
            self.add_backup_files(first_target_index, suffix);
        }
        for file in command.list_output_files() {
            self.add_overwrite(step, file);
        }
        for file in command.list_in_place_candidates() {
            let path = step.resolve_path(&file.text);
            if file.is_known() && path.is_file() {
                self.possible.push(path);
            }
        }
        for file in command.list_sed_output_files() {
            self.add_overwrite(step, file);
        }
        if let Some(suffix) = command.get_compressed_suffix() {
            self.record_compressed_files(step, suffix);
        }
        // Decompression removes the compressed file, which a restore must recreate.
        if command.decompresses_in_place() {
            let files = step
                .get_args()
                .iter()
                .map(|arg| step.resolve_path(&arg.text))
                .filter(|path| path.is_file());
            self.moved.extend(files.map(LossTarget::Moved));
        }
    }

    /// Adds the existing backup, named with `suffix`, of each file overwritten from `first_target_index` on.
    fn add_backup_files(&mut self, first_target_index: usize, suffix: &str) {
        let mut backups = Vec::new();
        for target in &self.certain[first_target_index..] {
            if let LossTarget::Overwrite(path) = target
                && let Some(path) = path.to_str()
            {
                let backup = format!("{path}{suffix}");
                if backup.is_fully_known() {
                    backups.push(LossTarget::Overwrite(backup.into()));
                }
            }
        }
        self.certain.extend(backups);
    }

    /// Records each compression as a move, so that a later removal of the output saves the original.
    fn record_compressed_files(&mut self, step: &Step, suffix: &str) {
        for file in step.get_args().iter().filter(|arg| arg.is_known()) {
            let path = step.resolve_path(&file.text);
            if self.moves.len() < MAX_TRACKED_PATHS && path.is_file() {
                self.moves
                    .push((path, step.resolve_path(&format!("{}{suffix}", file.text))));
            }
        }
    }
}
