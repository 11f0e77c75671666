//! Glob matching. The dialects differ, so each caller names the one that its pattern is written in.
//!
//! | Dialect | Syntax | `*` matches `/` |
//! |---|---|---|
//! | path | `*`, `**`, `?`, `[a-z]`, `{a,b}`, a leading `!`, backslash escapes | No |
//! | parameter | As the path dialect, for `${name#pattern}` | Yes |
//! | fnmatch | As the path dialect, with literal braces | Yes |
//! | gitignore | As the path dialect, with literal braces and without trailing whitespace | No |
//! | star | `*` only | Yes |
//!
//! The fnmatch and gitignore dialects are translated to the path dialect once, and then matched as such.

use std::borrow::Cow;
use std::ops::Range;

/// Replaces `/` in the fnmatch dialect, so that `*` matches it. No path contains this character.
const FNMATCH_SLASH: &str = "\0";

/// Replaces `/` in the parameter dialect, whose text is not a path and may contain NUL.
const PARAMETER_SLASH: &str = "\x01";

/// Returns true if `pattern`, in the path dialect, matches all of `text`.
/// The result is unspecified if `pattern` is invalid.
pub fn matches_path(pattern: &str, text: impl AsRef<[u8]>) -> bool {
    fast_glob::glob_match(pattern, text.as_ref())
}

/// Returns a prefix and a suffix of every text that the valid `pattern`, in the path dialect, matches.
pub fn find_literal_ends(pattern: &str) -> (&str, &str) {
    // A leading `!` negates the pattern, and a backslash can turn a letter into a control character.
    if pattern.starts_with('!') || pattern.contains('\\') {
        return ("", "");
    }
    let is_special = |byte| matches!(byte, b'*' | b'?' | b'[' | b']' | b'{' | b'}');
    let prefix_length = pattern
        .bytes()
        .position(is_special)
        .unwrap_or(pattern.len());
    let suffix_start = pattern
        .bytes()
        .rposition(is_special)
        .map_or(0, |offset| offset + 1);
    // `**` can match a neighboring separator away.
    (
        pattern[..prefix_length].trim_end_matches('/'),
        pattern[suffix_start..].trim_start_matches('/'),
    )
}

/// Returns the byte offset of the first syntax error in `pattern`, which is in the path dialect.
pub fn find_syntax_error(pattern: &str) -> Option<usize> {
    fast_glob::validate(pattern).err().map(|error| error.index)
}

/// Returns true if `pattern` is valid in the path dialect.
pub fn is_valid(pattern: &str) -> bool {
    find_syntax_error(pattern).is_none()
}

/// Escapes the wildcards, brackets, braces and backslashes in `text` for the path dialect.
pub fn escape_literal(text: &str) -> String {
    let mut pattern = String::with_capacity(text.len());
    for character in text.chars() {
        if "*?[]{}\\".contains(character) {
            pattern.push('\\');
        }
        pattern.push(character);
    }
    pattern
}

/// Returns true if `pattern`, in the parameter dialect, matches all of `text`.
pub fn matches_parameter(pattern: &str, text: &str) -> bool {
    matches_path(
        &pattern.replace('/', PARAMETER_SLASH),
        text.replace('/', PARAMETER_SLASH),
    )
}

/// Translates `pattern` from the fnmatch dialect to the path dialect.
/// Match the result only against the output of [`translate_fnmatch_text`].
pub fn translate_fnmatch(pattern: &str) -> String {
    pattern
        .replace('{', r"\{")
        .replace('}', r"\}")
        .replace('/', FNMATCH_SLASH)
}

/// Encodes `text` for matching against the output of [`translate_fnmatch`].
pub fn translate_fnmatch_text(text: &str) -> Cow<'_, str> {
    if text.contains('/') {
        Cow::Owned(text.replace('/', FNMATCH_SLASH))
    } else {
        Cow::Borrowed(text)
    }
}

/// Translates `pattern` from the gitignore dialect to the path dialect. Escaped trailing whitespace is retained.
pub fn translate_gitignore(pattern: &str) -> String {
    let mut translated = String::new();
    let mut retained_length = 0;
    let mut is_escaped = false;
    for character in pattern.chars() {
        match character {
            '{' | '}' if !is_escaped => translated.extend(['[', character, ']']),
            _ => translated.push(character),
        }
        if is_escaped || !character.is_whitespace() {
            retained_length = translated.len();
        }
        is_escaped = character == '\\' && !is_escaped;
    }
    translated.truncate(retained_length);
    translated
}

/// Returns true if `pattern`, in the star dialect, matches all of `text`.
pub fn matches_star(pattern: &str, text: &str) -> bool {
    may_share_end_bytes(pattern, text) && find_star_captures(pattern, text).is_some()
}

/// Returns false if `text` differs from `pattern` in its first or last byte, which rejects most
/// patterns cheaply. Each end of `pattern` must be `*` or a literal.
#[inline]
pub fn may_share_end_bytes(pattern: &str, text: &str) -> bool {
    let (pattern, text) = (pattern.as_bytes(), text.as_bytes());
    (pattern.last() == text.last() || pattern.last() == Some(&b'*'))
        && (pattern.first() == text.first() || pattern.first() == Some(&b'*'))
}

/// Returns the byte range of `text` that each `*` in `pattern` matches, or `None` if there is no match.
/// Captures are greedy from the left.
pub fn find_star_captures(pattern: &str, text: &str) -> Option<Vec<Range<usize>>> {
    let Some((prefix, rest)) = pattern.split_once('*') else {
        return if pattern == text {
            Some(Vec::new())
        } else {
            None
        };
    };
    let mut literals = rest.rsplit('*');
    let suffix = literals.next()?;
    let start = prefix.len();
    let mut end = start + text.strip_prefix(prefix)?.strip_suffix(suffix)?.len();
    let mut captures = Vec::new();
    // The rightmost occurrence of each literal gives every `*` before it the longest capture.
    for literal in literals {
        let offset = start + text[start..end].rfind(literal)?;
        captures.push(offset + literal.len()..end);
        end = offset;
    }
    captures.push(start..end);
    captures.reverse();
    Some(captures)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn star_matches_slash_except_in_path_dialect() {
        assert!(!matches_path("a*c", "a/b/c"));
        assert!(matches_parameter("a*c", "a/b/c"));
        assert!(matches_path(
            &translate_fnmatch("a*c"),
            &*translate_fnmatch_text("a/b/c")
        ));
        assert!(matches_star("a*c", "a/b/c"));
    }

    #[test]
    fn braces_are_literal_in_fnmatch_gitignore_and_star_dialects() {
        assert!(matches_path("{a,b}", "a"));
        for pattern in [translate_fnmatch("{a,b}"), translate_gitignore("{a,b}")] {
            assert!(matches_path(&pattern, "{a,b}"), "{pattern}");
            assert!(!matches_path(&pattern, "a"), "{pattern}");
        }
        assert!(!matches_star("{a,b}", "a"));
    }

    #[test]
    fn escaped_literal_matches_only_itself() {
        let pattern = escape_literal("[a]*");
        assert!(matches_path(&pattern, "[a]*"));
        assert!(!matches_path(&pattern, "ab"));
    }
}
