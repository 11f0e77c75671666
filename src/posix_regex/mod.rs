//! POSIX extended regular expressions over bytes, matched leftmost-longest.
//!
//! As with `regcomp` in the C locale, a newline is an ordinary byte, and `^` and `$` match only at
//! the start and end of the text.

mod translate;

use std::fmt;
use std::ops::Range;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;
use regex_automata::{Anchored, Input, MatchKind};

/// The maximum memory size of one compiled pattern.
const MAX_PROGRAM_BYTES: usize = 1 << 20;

/// The maximum memory size of a pattern that [`matches_near`] compiles.
const MAX_QUICK_PROGRAM_BYTES: usize = 16 << 10;
/// The maximum product of the compiled pattern's size and the search radius in [`matches_near`].
const MAX_QUICK_SEARCH_COST: usize = 30_000_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CaseSensitivity {
    Sensitive,
    /// Ignores the case of ASCII letters only.
    Insensitive,
}

/// The reason why a pattern is rejected.
#[derive(Debug, PartialEq, Eq)]
pub struct Error(String);

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

#[derive(Debug)]
pub struct ExtendedRegex {
    /// Finds where the leftmost match starts, but prefers an earlier alternative to a longer one.
    leftmost: Regex,
    /// Finds the end of the longest match, when anchored at that start.
    longest: Regex,
}

fn compile_pattern(
    pattern: &str,
    case: CaseSensitivity,
    kind: MatchKind,
    max_bytes: usize,
) -> Result<Regex, Error> {
    let translated = translate::translate_pattern(pattern)?;
    let syntax = syntax::Config::new()
        .unicode(false)
        .utf8(false)
        .dot_matches_new_line(true)
        .case_insensitive(case == CaseSensitivity::Insensitive);
    let config = Regex::config()
        .match_kind(kind)
        .utf8_empty(false)
        .nfa_size_limit(Some(max_bytes));
    // The translated pattern is well formed, so only a size or nesting limit can cause an error.
    let result = Regex::builder()
        .syntax(syntax)
        .configure(config)
        .build(&translated);
    result.map_err(|_| Error("the pattern is too large or too deeply nested".to_owned()))
}

/// Returns true if `pattern` matches `text` near `offset`, in bounded time: a large pattern is
/// rejected, and the search radius shrinks as the pattern grows. For a typical pattern it is tens
/// of kilobytes.
pub fn matches_near(
    pattern: &str,
    case: CaseSensitivity,
    text: &[u8],
    offset: usize,
) -> Result<bool, Error> {
    let regex = compile_pattern(
        pattern,
        case,
        MatchKind::LeftmostFirst,
        MAX_QUICK_PROGRAM_BYTES,
    )?;
    let radius = MAX_QUICK_SEARCH_COST / regex.memory_usage().max(1);
    Ok(regex.is_match(
        Input::new(text).range(offset.saturating_sub(radius)..text.len().min(offset + radius)),
    ))
}

impl ExtendedRegex {
    pub fn new(pattern: &str, case: CaseSensitivity) -> Result<Self, Error> {
        Ok(Self {
            leftmost: compile_pattern(pattern, case, MatchKind::LeftmostFirst, MAX_PROGRAM_BYTES)?,
            longest: compile_pattern(pattern, case, MatchKind::All, MAX_PROGRAM_BYTES)?,
        })
    }

    pub fn is_match(&self, text: &[u8]) -> bool {
        self.leftmost.is_match(text)
    }

    /// Iterates over the matches in `text` that `sed`'s `g` flag would replace: matches do not
    /// overlap, and an empty match at the end of the previous match is skipped.
    pub fn find_iter<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut previous_end = None;
        std::iter::from_fn(move || {
            let mut match_range = self.find_from(text, previous_end.unwrap_or(0))?;
            if previous_end == Some(match_range.end) {
                match_range = self.find_from(text, match_range.end + 1)?;
            }
            previous_end = Some(match_range.end);
            Some(match_range)
        })
    }

    fn find_from(&self, text: &[u8], start_offset: usize) -> Option<Range<usize>> {
        if start_offset > text.len() {
            return None;
        }
        let start = self
            .leftmost
            .find(Input::new(text).range(start_offset..))?
            .start();
        let end = self
            .longest
            .search_half(&Input::new(text).range(start..).anchored(Anchored::Yes))?
            .offset();
        Some(start..end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_matches<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
        ExtendedRegex::new(pattern, CaseSensitivity::Sensitive)
            .unwrap()
            .find_iter(text.as_bytes())
            .map(|range| &text[range])
            .collect()
    }

    #[test]
    fn longest_alternative_is_matched() {
        assert_eq!(find_matches("a|ab|abc", "xabcab"), ["abc", "ab"]);
        assert_eq!(find_matches("(a|ab)(c|bcd)?", "abcd"), ["abcd"]);
        assert_eq!(find_matches("a{2,3}|b{2}", "aaaaabbb"), ["aaa", "aa", "bb"]);
    }

    #[test]
    fn empty_match_adjacent_to_previous_match_is_skipped() {
        assert_eq!(find_matches("a*", "baac"), ["", "aa", ""]);
        assert_eq!(find_matches(".*", "ab"), ["ab"]);
        assert_eq!(find_matches("^a", "aaa"), ["a"]);
    }

    #[test]
    fn brackets_follow_posix() {
        assert_eq!(find_matches("[]a-]+", "x]-a"), ["]-a"]);
        assert_eq!(find_matches("[^]a]+", "]bca"), ["bc"]);
        assert_eq!(find_matches(r"[\d]+", r"1\d"), [r"\d"]);
        assert_eq!(find_matches("[[:digit:][:upper:]_]+", "a1B_c"), ["1B_"]);
        assert_eq!(find_matches("[a&&b[~]+", "c&[~"), ["&[~"]);
        assert_eq!(find_matches("[[.-.][=a=]]+", "b-a"), ["-a"]);
    }

    #[test]
    fn escaped_punctuation_and_unmatched_brackets_are_literal() {
        assert_eq!(find_matches(r"\.\*\/ #)]}", "a.*/ #)]}"), [".*/ #)]}"]);
    }

    #[test]
    fn newline_matches_as_ordinary_byte() {
        let is_match = |pattern| {
            ExtendedRegex::new(pattern, CaseSensitivity::Sensitive)
                .unwrap()
                .is_match(b"a\nb")
        };
        assert!(is_match("a.b") && is_match("a[^x]b"));
        assert!(!is_match("^b") && !is_match("a$"));
    }

    #[test]
    fn insensitive_mode_folds_ascii_case() {
        assert!(
            ExtendedRegex::new("ru[m-o]", CaseSensitivity::Insensitive)
                .unwrap()
                .is_match(b"RUN")
        );
        assert!(
            !ExtendedRegex::new("[^a]", CaseSensitivity::Insensitive)
                .unwrap()
                .is_match(b"A")
        );
        assert!(
            !ExtendedRegex::new("run", CaseSensitivity::Sensitive)
                .unwrap()
                .is_match(b"RUN")
        );
    }

    #[test]
    fn non_posix_constructs_are_rejected() {
        let patterns = r"(a [a [] a\ (a)\1 \d \b \<a (?i)a a*? a++ *a a|+ ^* a{ a{x} a{,2} a{2,1} a{256} [b-a]
            [[:word:]] [[:alpha] [[.ab.]] [a-[:digit:]] [a-c-e] [:alpha:]";
        for pattern in patterns.split_whitespace() {
            assert!(
                ExtendedRegex::new(pattern, CaseSensitivity::Sensitive).is_err(),
                "{pattern}"
            );
        }
    }

    #[test]
    fn bounded_search_matches_near_offset_and_preserves_anchors() {
        let text = format!("a{0}server 1{0}z", " ".repeat(1 << 20));
        let search_near = |pattern, offset| {
            matches_near(pattern, CaseSensitivity::Sensitive, text.as_bytes(), offset)
        };
        assert_eq!(
            search_near("[s]erver.*[0-9]{1,3}", (1 << 20) - 5_000),
            Ok(true)
        );
        assert_eq!(search_near("[s]erver.*[0-9]{1,3}", 0), Ok(false));
        assert_eq!(search_near("^ +| +$", 1 << 20), Ok(false));
        assert!(search_near("(a{255}){9}", 0).is_err());
    }

    #[test]
    fn oversized_pattern_is_rejected() {
        let nested_pattern = format!("{}a{}", "(".repeat(10_000), ")".repeat(10_000));
        for pattern in [
            "((a{255}){255}){255}",
            &nested_pattern,
            &"a".repeat(100_000),
        ] {
            assert!(
                ExtendedRegex::new(pattern, CaseSensitivity::Sensitive)
                    .unwrap_err()
                    .to_string()
                    .contains("too large")
            );
        }
    }
}
