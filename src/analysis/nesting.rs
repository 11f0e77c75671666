//! The limits on commands that other commands launch.

use super::{Evaluator, GapKind};

/// The maximum number of wrappers around a verified command.
pub(super) const MAX_VERIFIED_WRAPPER_DEPTH: usize = 8;

/// The maximum frame depth that is evaluated.
pub(super) const MAX_DEPTH: usize = 24;

/// Each wrapper copies the words of its child. The longest command has about this many.
const MAX_NESTED_WORD_COUNT: usize = 1 << 19;

impl Evaluator<'_> {
    /// Returns true if the current command's children, of `word_count` words in all, are within the
    /// limits. Otherwise records that they are not evaluated.
    pub(super) fn reserve_nested_words(&mut self, word_count: usize) -> bool {
        self.nested_word_count += word_count;
        if self.frame.depth < MAX_DEPTH && self.nested_word_count <= MAX_NESTED_WORD_COUNT {
            return true;
        }
        self.record_gap(GapKind::WrapperDepthLimit);
        let span = self.to_call_span(self.current_span);
        self.trace.unevaluated_span.get_or_insert(span);
        false
    }

    /// Like [`Self::reserve_nested_words`], for a function's body or inline code. Fuel bounds those
    /// while it lasts, and then each of their `byte_count` bytes counts as a word.
    pub(super) fn reserve_nested_code(&mut self, byte_count: usize) -> bool {
        self.reserve_nested_words(if self.fuel > 0 { 0 } else { byte_count })
    }
}
