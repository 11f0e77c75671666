//! Finds credentials by their shape, in any text, and replaces byte ranges with a placeholder.
//!
//! This module has no knowledge of programs or paths: `command_redaction` adds that. Every scan takes linear time.

mod names;
mod tokens;
mod urls;

use std::borrow::Cow;
use std::ops::Range;

pub use names::{is_redacted_name, is_secret_name};

pub const PLACEHOLDER: &str = "[masked]";

/// Returns the byte ranges of the credentials in `text`. They are unordered and may overlap.
pub fn find_secrets(text: &str) -> Vec<Range<usize>> {
    [
        tokens::find_tokens(text),
        urls::find_url_secrets(text),
        names::find_named_values(text),
    ]
    .concat()
}

/// Replaces each of `ranges` with [`PLACEHOLDER`]. Overlapping and adjacent ranges are merged.
pub fn replace_ranges(text: &str, mut ranges: Vec<Range<usize>>) -> Cow<'_, str> {
    ranges.retain(|range| !range.is_empty());
    if ranges.is_empty() {
        return Cow::Borrowed(text);
    }
    ranges.sort_by_key(|range| range.start);
    let mut redacted = String::new();
    let mut offset = 0;
    for range in ranges {
        if range.start > offset || redacted.is_empty() {
            redacted.push_str(&text[offset..range.start]);
            redacted.push_str(PLACEHOLDER);
        }
        offset = offset.max(range.end);
    }
    redacted.push_str(&text[offset..]);
    Cow::Owned(redacted)
}

pub fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// Returns the maximal runs of characters that satisfy `predicate`, each with its byte offset.
pub fn split_runs(
    text: &str,
    predicate: impl Fn(char) -> bool,
) -> impl Iterator<Item = (usize, &str)> {
    let runs = text
        .split(move |character| !predicate(character))
        .filter(|run| !run.is_empty());
    runs.map(|run| (get_range(text, run).start, run))
}

/// Returns the byte range of `slice`, which must borrow from `text`.
pub fn get_range(text: &str, slice: &str) -> Range<usize> {
    let start = slice.as_ptr().addr() - text.as_ptr().addr();
    start..start + slice.len()
}

/// Returns the prefix of `text` before the first character that satisfies `is_terminator`, or all of `text`.
fn take_until(text: &str, is_terminator: impl FnMut(char) -> bool) -> &str {
    &text[..text.find(is_terminator).unwrap_or(text.len())]
}
