//! Replacement of spans in a command's source text.

use super::Span;

#[derive(Clone, Debug)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

impl Edit {
    pub fn new(span: Span, text: impl Into<String>) -> Self {
        Self {
            span,
            text: text.into(),
        }
    }

    /// Returns `source` with `edits` applied. Of two that overlap, only the one that starts first applies.
    /// If they start at the same offset, the order of `edits` decides.
    pub fn apply_all(source: &str, edits: &[Edit]) -> String {
        let mut sorted_edits: Vec<&Edit> = edits.iter().collect();
        sorted_edits.sort_by_key(|edit| edit.span.start);
        let mut edited = String::with_capacity(source.len());
        let mut copied_offset = 0;
        for edit in sorted_edits {
            if edit.span.start >= copied_offset {
                edited.extend([&source[copied_offset..edit.span.start], &edit.text]);
                copied_offset = edit.span.end;
            }
        }
        edited + &source[copied_offset..]
    }
}
