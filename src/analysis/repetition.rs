//! In a very long call, a command that repeats an earlier one in the same context is not recorded again.

use super::{Evaluator, Sink};
use crate::catalog::{ExecutionHost, LauncherKind};

/// Duplicates are skipped beyond this step count, once fuel is exhausted.
const DEDUPLICATION_STEP_THRESHOLD: usize = 10_000;

/// What a step records of its surroundings, besides the shell's state.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct RepetitionContext {
    sink: Sink,
    machine: ExecutionHost,
    launcher_kind: LauncherKind,
    has_opaque_parent: bool,
    script_index: Option<usize>,
}

impl Evaluator<'_> {
    /// Returns the context of the command `text`, or `None` if it must be recorded even as a duplicate.
    /// `has_input` is true if an earlier step feeds it.
    pub(super) fn get_repetition_context(
        &self,
        text: &str,
        has_input: bool,
    ) -> Option<RepetitionContext> {
        if self.fuel > 0 || self.trace.steps.len() <= DEDUPLICATION_STEP_THRESHOLD {
            return None;
        }
        // A command that exchanges data with another one matters wherever it stands.
        if (has_input || self.sink != Sink::Agent) && !self.is_previous_command(text) {
            return None;
        }
        Some(RepetitionContext {
            sink: self.sink,
            machine: self.frame.machine,
            launcher_kind: self.frame.launcher_kind,
            has_opaque_parent: self.frame.has_opaque_parent,
            script_index: self.frame.script_index,
        })
    }

    fn is_previous_command(&self, text: &str) -> bool {
        self.frame.origin_span.is_none()
            && self
                .trace
                .steps
                .last()
                .is_some_and(|step| self.frame.script.get_text(step.span) == text)
    }
}
