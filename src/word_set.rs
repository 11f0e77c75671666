//! A set of words, stored as one whitespace-separated string.

use std::fmt;
use std::str::SplitAsciiWhitespace;

/// In a shorter set, a loop is faster than the call that selects the vector instructions.
const MIN_VECTOR_SEARCH_BYTES: usize = 16;

/// A set of whitespace-separated words. Unlike `&[&str]`, a constant needs no relocation per word at start-up.
#[derive(Clone, Copy, Debug)]
pub struct WordSet<'a>(&'a str);

impl<'a> WordSet<'a> {
    pub const fn new(words: &'a str) -> Self {
        Self(words)
    }

    /// Returns true if `word` equals a member. A substring of a member does not match.
    #[inline]
    pub fn contains(self, word: &str) -> bool {
        word.len() <= self.0.len() && self.search(word)
    }

    /// `word` is no longer than the set's text.
    fn search(self, word: &str) -> bool {
        let words = self.0.as_bytes();
        let Some(&last_byte) = word.as_bytes().last() else {
            return false;
        };
        // This is the hottest loop of a report, so it checks only the offsets of `last_byte`. The
        // first byte of every option is the same.
        let is_match = |index: usize| {
            self.get_candidate(index + 1 - word.len(), word.len()) == Some(word.as_bytes())
                && is_one_word(word)
        };
        let start = word.len() - 1;
        if words.len() - start < MIN_VECTOR_SEARCH_BYTES {
            (start..words.len()).any(|index| words[index] == last_byte && is_match(index))
        } else {
            memchr::memchr_iter(last_byte, &words[start..]).any(|index| is_match(start + index))
        }
    }

    /// Like [`Self::contains`], but ignores the case of ASCII letters.
    pub fn contains_ignoring_case(self, word: &str) -> bool {
        let Some(first_byte) = word.bytes().next() else {
            return false;
        };
        let [lowercase, uppercase] = [
            first_byte.to_ascii_lowercase(),
            first_byte.to_ascii_uppercase(),
        ];
        memchr::memchr2_iter(lowercase, uppercase, self.0.as_bytes())
            .filter_map(|offset| self.get_candidate(offset, word.len()))
            .any(|candidate| candidate.eq_ignore_ascii_case(word.as_bytes()) && is_one_word(word))
    }

    /// Returns true if `text` ends with a member.
    pub fn contains_suffix_of(self, text: &str) -> bool {
        let words = self.0.as_bytes();
        let Some(&last_byte) = text.as_bytes().last() else {
            return false;
        };
        memchr::memchr_iter(last_byte, words)
            .filter(|index| words.get(index + 1).is_none_or(u8::is_ascii_whitespace))
            .filter_map(|index| words[..=index].rsplit(u8::is_ascii_whitespace).next())
            .any(|member| !member.is_empty() && text.as_bytes().ends_with(member))
    }

    /// Returns the `length` bytes at `offset`, if they start and end at the boundary of a member.
    #[inline]
    fn get_candidate(self, offset: usize, length: usize) -> Option<&'a [u8]> {
        let words = self.0.as_bytes();
        let is_delimited = [offset.wrapping_sub(1), offset + length]
            .iter()
            .all(|&index| words.get(index).is_none_or(u8::is_ascii_whitespace));
        if !is_delimited {
            return None;
        }
        words.get(offset..offset + length)
    }

    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    /// Iterates over the members in source order.
    pub fn iter(self) -> SplitAsciiWhitespace<'a> {
        self.0.split_ascii_whitespace()
    }
}

fn is_one_word(text: &str) -> bool {
    !text.bytes().any(|byte| byte.is_ascii_whitespace())
}

/// A large constant set in a table that is searched row by row. A Bloom filter with one hash
/// function rejects most words without a scan.
#[derive(Clone, Copy, Debug)]
pub struct FilteredWordSet {
    pub words: WordSet<'static>,
    filter: [u64; 4],
}

impl FilteredWordSet {
    pub const fn new(words: WordSet<'static>) -> Self {
        let mut filter = [0; 4];
        let mut rest = words.0.as_bytes().trim_ascii_start();
        while !rest.is_empty() {
            let mut length = 0;
            while length < rest.len() && !rest[length].is_ascii_whitespace() {
                length += 1;
            }
            let (word, tail) = rest.split_at(length);
            let (index, mask) = find_filter_bit(word);
            filter[index] |= mask;
            rest = tail.trim_ascii_start();
        }
        Self { words, filter }
    }

    #[inline(always)]
    pub fn contains(&self, word: HashedWord) -> bool {
        self.may_contain(word) && self.words.contains(word.text)
    }

    #[inline(always)]
    pub fn contains_ignoring_case(&self, word: HashedWord) -> bool {
        self.may_contain(word) && self.words.contains_ignoring_case(word.text)
    }

    #[inline(always)]
    fn may_contain(&self, word: HashedWord) -> bool {
        let (index, mask) = word.filter_bit;
        self.filter[index % self.filter.len()] & mask != 0
    }
}

/// A word to find in each [`FilteredWordSet`] of a table, hashed once.
#[derive(Clone, Copy)]
pub struct HashedWord<'a> {
    text: &'a str,
    filter_bit: (usize, u64),
}

impl<'a> HashedWord<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            filter_bit: find_filter_bit(text.as_bytes()),
        }
    }
}

/// Returns the element index and the mask of the filter's bit for `word`.
#[inline]
const fn find_filter_bit(word: &[u8]) -> (usize, u64) {
    let hash = match *word {
        [first, .., last] => {
            first.to_ascii_lowercase() as usize * 37
                + last.to_ascii_lowercase() as usize * 11
                + word.len() * 101
        }
        _ => 0,
    };
    (hash / 64 % 4, 1 << (hash % 64))
}

impl<'a> From<&'a str> for WordSet<'a> {
    fn from(words: &'a str) -> Self {
        Self(words)
    }
}

impl<'a> From<&'a String> for WordSet<'a> {
    fn from(words: &'a String) -> Self {
        Self(words)
    }
}

impl fmt::Display for WordSet<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::{FilteredWordSet, HashedWord, WordSet};

    const WORDS: WordSet = WordSet::new("cat tac\n    a at");

    #[test]
    fn suffix_matches_only_whole_members() {
        for (text, expected) in [
            ("bobcat", true),
            ("tac", true),
            ("ac", false),
            ("tac ", false),
            ("", false),
        ] {
            assert_eq!(WORDS.contains_suffix_of(text), expected, "{text:?}");
        }
    }

    #[test]
    fn contains_matches_only_whole_members() {
        for word in ["cat", "tac", "a", "at"] {
            assert!(WORDS.contains(word), "{word:?}");
            assert!(
                WORDS.contains_ignoring_case(&word.to_uppercase()),
                "{word:?}"
            );
            assert!(
                FilteredWordSet::new(WORDS).contains(HashedWord::new(word)),
                "{word:?}"
            );
        }
        for word in ["", " ", "ca", "ac", "t", "cat tac", " a", "ats"] {
            assert!(!WORDS.contains(word), "{word:?}");
            assert!(!WORDS.contains_ignoring_case(word), "{word:?}");
            assert!(
                !FilteredWordSet::new(WORDS).contains(HashedWord::new(word)),
                "{word:?}"
            );
        }
    }

    #[test]
    fn iter_yields_members_in_source_order() {
        assert_eq!(Vec::from_iter(WORDS.iter()), ["cat", "tac", "a", "at"]);
    }
}
