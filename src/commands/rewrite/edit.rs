//! Finds a rewrite's matches, builds the new text, and reports each replaced span.

use std::io::{self, Write};
use std::ops::Range;

use anyhow::{Context, Result, ensure};

use crate::commands::write_lines;
use crate::policy::rewritable::decode_text;
use crate::posix_regex::{CaseSensitivity, ExtendedRegex};

const BOM: char = '\u{feff}';

/// A line that extends more than this many bytes from a span is printed in full only once.
/// Otherwise one minified file could produce gigabytes of output.
const MAX_REPEATED_LINE_BYTES: usize = 1000;
/// The context that is printed on each side of later spans in such a line.
const CONTEXT_BYTES: usize = 40;

enum SearchPattern {
    Literal(String),
    Regex(ExtendedRegex),
}

pub struct Substitution {
    pattern: SearchPattern,
    replacement: String,
    /// True if the pattern contains a carriage return, in which case line endings are not
    /// normalized.
    matches_carriage_returns: bool,
}

/// One file's text before and after a substitution.
pub struct RewriteResult {
    pub old_text: String,
    pub new_text: String,
    /// The byte range of each replacement, in `old_text` and in `new_text`.
    spans: Vec<(Range<usize>, Range<usize>)>,
}

impl Substitution {
    pub fn from_literal(find: &str, replace: &str) -> Result<Self> {
        Self::new(SearchPattern::Literal(expand_escapes(find)), find, replace)
    }

    pub fn from_regex(find: &str, replace: &str) -> Result<Self> {
        let regex = ExtendedRegex::new(find, CaseSensitivity::Sensitive)
            .context("<find> is no POSIX extended regular expression")?;
        Self::new(SearchPattern::Regex(regex), find, replace)
    }

    fn new(pattern: SearchPattern, find: &str, replace: &str) -> Result<Self> {
        ensure!(
            !find.is_empty(),
            "<find> is empty, so it would match everywhere"
        );
        Ok(Self {
            pattern,
            replacement: expand_escapes(replace),
            matches_carriage_returns: find.contains('\r'),
        })
    }

    pub fn apply(&self, content: Vec<u8>) -> Result<RewriteResult> {
        let old = decode_text(content)
            .context("it is not UTF-8 text free of NUL bytes; UTF-16 must be converted first")?;
        let newlines = old.matches('\n').count();
        let use_crlf = !self.matches_carriage_returns
            && newlines > 0
            && old.matches("\r\n").count() == newlines;
        let body = old.strip_prefix(BOM).unwrap_or(&old);
        let offset = old.len() - body.len();
        let match_ranges = match &self.pattern {
            SearchPattern::Literal(find) => body
                .match_indices(&convert_line_endings(find, use_crlf))
                .map(|(index, text)| index..index + text.len())
                .collect(),
            SearchPattern::Regex(regex) => self.find_matches_by_line(regex, body),
        };

        let replacement = convert_line_endings(&self.replacement, use_crlf);
        let mut new = Vec::new();
        let mut spans = Vec::new();
        let mut copied_length = 0;
        for span in match_ranges
            .into_iter()
            .map(|span| offset + span.start..offset + span.end)
        {
            new.extend(&old.as_bytes()[copied_length..span.start]);
            copied_length = span.end;
            spans.push((span, new.len()..new.len() + replacement.len()));
            new.extend(replacement.as_bytes());
        }
        new.extend(&old.as_bytes()[copied_length..]);
        let new = decode_text(new)
            .context("the result would not be UTF-8 text: a match splits a character's bytes")?;
        Ok(RewriteResult {
            old_text: old,
            new_text: new,
            spans,
        })
    }

    fn find_matches_by_line(&self, regex: &ExtendedRegex, body: &str) -> Vec<Range<usize>> {
        let mut match_ranges = Vec::new();
        let mut start = 0;
        for line in body.split_inclusive('\n') {
            let text = match line.strip_suffix("\r\n") {
                Some(text) if !self.matches_carriage_returns => text,
                _ => line.trim_suffix('\n'),
            };
            match_ranges.extend(
                regex
                    .find_iter(text.as_bytes())
                    .map(|span| start + span.start..start + span.end),
            );
            start += line.len();
        }
        match_ranges
    }
}

impl RewriteResult {
    pub fn count_replacements(&self) -> usize {
        self.spans.len()
    }

    /// Writes each span's line number, and the affected lines before and after the replacement.
    pub fn write_report(&self, name: &str, out: &mut impl Write) -> io::Result<()> {
        let (old, new) = (self.old_text.as_bytes(), self.new_text.as_bytes());
        let mut line = 1;
        let mut counted_offset = 0;
        let mut previous_end = None;
        for (before, after) in &self.spans {
            line += old[counted_offset..before.start]
                .iter()
                .filter(|byte| **byte == b'\n')
                .count();
            counted_offset = before.start;
            writeln!(out, "{name}:{line}:")?;
            let is_repeat = previous_end
                .replace(before.end)
                .is_some_and(|end| !old[end..before.start].contains(&b'\n'));
            let max_context_bytes = if is_repeat {
                MAX_REPEATED_LINE_BYTES
            } else {
                old.len().max(new.len())
            };
            // If a span includes a line feed, the following line is not part of the change.
            let includes_line_end = old[before.clone()].ends_with(b"\n");
            let [old_last, new_last] = [before, after].map(|span| {
                span.end
                    .saturating_sub(usize::from(includes_line_end))
                    .max(span.start)
            });
            write_lines(
                out,
                "-",
                &extract_lines(&self.old_text, before.start, old_last, max_context_bytes),
            )?;
            let starts_line = new[..after.start].ends_with(b"\n")
                || after.start <= get_bom_length(&self.new_text);
            if !(includes_line_end && after.is_empty() && starts_line) {
                write_lines(
                    out,
                    "+",
                    &extract_lines(&self.new_text, after.start, new_last, max_context_bytes),
                )?;
            }
        }
        Ok(())
    }
}

fn get_bom_length(text: &str) -> usize {
    if text.starts_with(BOM) {
        BOM.len_utf8()
    } else {
        0
    }
}

fn convert_line_endings(text: &str, use_crlf: bool) -> String {
    if use_crlf {
        text.replace("\r\n", "\n").replace('\n', "\r\n")
    } else {
        text.to_owned()
    }
}

/// Returns the lines of `text` that contain bytes `first` through `last`. Truncates a line that
/// extends more than `max_context_bytes` beyond them.
fn extract_lines(text: &str, first: usize, last: usize, max_context_bytes: usize) -> String {
    let bytes = text.as_bytes();
    let (from, to) = (
        first.saturating_sub(max_context_bytes),
        bytes.len().min(last + max_context_bytes),
    );
    let (start, prefix) = match memchr::memrchr(b'\n', &bytes[from..first]) {
        Some(index) => (from + index + 1, ""),
        None if from == 0 => (get_bom_length(text), ""),
        None => (first - CONTEXT_BYTES, "…"),
    };
    let (end, suffix) = match memchr::memchr(b'\n', &bytes[last..to]) {
        Some(index) => (last + index + 1, ""),
        None if to == bytes.len() => (to, ""),
        None => (last + CONTEXT_BYTES, "…"),
    };
    format!(
        "{prefix}{}{suffix}",
        &text[text.floor_char_boundary(start)..text.floor_char_boundary(end)]
    )
}

/// Expands `\n`, `\t` and `\\` in `text` from left to right. Any other backslash is literal.
fn expand_escapes(text: &str) -> String {
    let pieces: Vec<_> = text
        .split(r"\\")
        .map(|piece| piece.replace(r"\n", "\n").replace(r"\t", "\t"))
        .collect();
    pieces.join(r"\")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn apply_literal(find: &str, replace: &str, text: &str) -> RewriteResult {
        Substitution::from_literal(find, replace)
            .unwrap()
            .apply(text.into())
            .unwrap()
    }

    fn apply_regex(find: &str, replace: &str, text: &str) -> RewriteResult {
        Substitution::from_regex(find, replace)
            .unwrap()
            .apply(text.into())
            .unwrap()
    }

    fn format_report(edit: RewriteResult) -> String {
        let mut out = Vec::new();
        edit.write_report("f", &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn escapes_expand_left_to_right() {
        assert_eq!(expand_escapes(r"a\nb\tc\\n\\\n\d\"), "a\nb\tc\\n\\\n\\d\\");
    }

    #[test]
    fn literal_spans_lines_without_metacharacters() {
        assert_eq!(
            apply_literal(r"a.\nb", r"&\1$0", "a.\nb ax\nb").new_text,
            "&\\1$0 ax\nb"
        );
        assert_eq!(apply_literal("aa", "b", "aaaaa").new_text, "bba");
    }

    #[test]
    fn regex_applies_per_line() {
        assert_eq!(apply_regex("^a|b$", "_", "ab\nab").new_text, "__\n__");
        assert_eq!(apply_regex("a[^x]b", "_", "a\nb\n").count_replacements(), 0);
        assert_eq!(apply_regex("^", ">", "a\n\nb\n").new_text, ">a\n>\n>b\n");
        assert_eq!(apply_regex("^", ">", "").count_replacements(), 0);
        assert_eq!(apply_regex("x*", "-", "abxc\n").new_text, "-a-b-c-\n");
    }

    #[test]
    fn line_endings_and_bom_are_preserved() {
        let file = "\u{feff}a\r\nb\r\n";
        assert_eq!(
            apply_regex("^.*$", r"x\ny", file).new_text,
            "\u{feff}x\r\ny\r\nx\r\ny\r\n"
        );
        assert_eq!(
            apply_literal(r"a\nb", r"c\nd", file).new_text,
            "\u{feff}c\r\nd\r\n"
        );
        assert_eq!(apply_regex("$", ";", "a\r\nb\n").new_text, "a;\r\nb;\n");
        assert_eq!(
            format_report(apply_literal("a", "c", file)),
            "f:1:\n-a\n+c\n"
        );
    }

    #[test]
    fn carriage_return_pattern_changes_line_endings() {
        assert_eq!(apply_literal("\r\n", r"\n", "a\r\n").new_text, "a\n");
        assert_eq!(apply_regex("\r$", "", "a\r\n").new_text, "a\n");
    }

    #[test]
    fn non_text_input_or_output_is_rejected() {
        let any_byte = Substitution::from_regex("^.", "x").unwrap();
        for content in [&b"a\xff"[..], b"a\0", b"\xff\xfea\0", "é".as_bytes()] {
            assert!(any_byte.apply(content.to_vec()).is_err(), "{content:?}");
        }
        assert_eq!(
            format_report(apply_regex(".", "x", "é")),
            "f:1:\n-é\n+xx\n".repeat(2)
        );
    }

    #[test]
    fn empty_or_malformed_pattern_is_rejected() {
        assert!(Substitution::from_literal("", "x").is_err());
        assert!(Substitution::from_regex("", "x").is_err());
        assert!(Substitution::from_regex("(a", "x").is_err());
    }

    #[test]
    fn report_lists_affected_lines() {
        assert_eq!(
            format_report(apply_literal("b", "x", "a\nb b\n")),
            "f:2:\n-b b\n+x x\n".repeat(2)
        );
        assert_eq!(
            format_report(apply_literal(r"a\nb", "x", "1a\nb2\nc\n")),
            "f:1:\n-1a\n-b2\n+1x2\n"
        );
        assert_eq!(
            format_report(apply_literal(",", r"\n", "a,b\nc,d")),
            "f:1:\n-a,b\n+a\n+b\nf:2:\n-c,d\n+c\n+d\n"
        );
        assert_eq!(
            format_report(apply_literal(r"a\n", r"x\n", "a\nb\n")),
            "f:1:\n-a\n+x\n"
        );
        assert_eq!(
            format_report(apply_literal("a", "\x1b", "\ta")),
            "f:1:\n-\ta\n+\t\\u{1b}\n"
        );
    }

    #[test]
    fn long_line_is_printed_in_full_once() {
        let (long_text, context_text) = (
            "é".repeat(MAX_REPEATED_LINE_BYTES),
            "é".repeat(CONTEXT_BYTES / 2),
        );
        assert_eq!(
            format_report(apply_literal(
                "a",
                "b",
                &format!("a{long_text}a{long_text}\n")
            )),
            format!(
                "f:1:\n-a{long_text}a{long_text}\n+b{long_text}b{long_text}\nf:1:\n-…{context_text}a{context_text}…\n+…{context_text}b{context_text}…\n"
            )
        );
        let joined = format_report(apply_literal(r"\n", ",", &"a\n".repeat(20_000)));
        assert!(joined.len() < 20_000 * 300, "{} bytes", joined.len());
    }

    #[test]
    fn report_omits_new_text_only_for_deleted_lines() {
        assert_eq!(
            format_report(apply_literal(r"b\nc\n", "", "a\nb\nc\nd\n")),
            "f:2:\n-b\n-c\n"
        );
        assert_eq!(
            format_report(apply_literal(r"b\n", "", "ab\nc\n")),
            "f:1:\n-ab\n+ac\n"
        );
        assert_eq!(
            format_report(apply_literal("b", "", "b\nc\n")),
            "f:1:\n-b\n+\n"
        );
    }
}
