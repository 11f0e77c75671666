//! Folds names as a file system that ignores case and Unicode normalization does.
//!
//! The fold is wider than that of APFS, HFS+, NTFS or exFAT. A match under it may withhold a grant or
//! cause a save. Only the file system can tell whether two names are one file: see `fs::resolve_path`.

use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::path::{self, PathPrefix};

/// Returns `text` in lowercase and in NFC.
pub fn fold_text(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    // A character combines only with non-ASCII characters after it, so the rest needs no table.
    let mut folded = String::with_capacity(text.len());
    let mut rest = text;
    while let Some(first_non_ascii) = rest.bytes().position(|byte| !byte.is_ascii()) {
        let start = first_non_ascii.saturating_sub(1);
        let end = rest[first_non_ascii..]
            .bytes()
            .position(|byte| byte.is_ascii())
            .map_or(rest.len(), |length| first_non_ascii + length);
        folded.push_str(&rest[..start].to_ascii_lowercase());
        folded.extend(iter_folded_characters(&rest[start..end]));
        rest = &rest[end..];
    }
    folded + &rest.to_ascii_lowercase()
}

fn iter_folded_characters(text: &str) -> impl Iterator<Item = char> {
    // The round trip through uppercase maps `ſ` to `s`, `ß` to `ss` and `ς` to `σ`.
    text.nfd()
        .filter(|&character| !is_ignored_by_hfs(character))
        .flat_map(char::to_lowercase)
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfc()
}

/// Returns true if `text` is ASCII with no uppercase letter, so that folding cannot change it.
pub fn is_lowercase_ascii(text: impl AsRef<[u8]>) -> bool {
    text.as_ref()
        .iter()
        .all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())
}

/// Applies [`fold_text`] to `path`. Bytes that are not UTF-8 are retained.
pub fn fold_path(path: &Path) -> PathBuf {
    if path.as_os_str().is_ascii() {
        return path.as_os_str().to_ascii_lowercase().into();
    }
    let mut bytes = Vec::new();
    for chunk in path.as_os_str().as_encoded_bytes().utf8_chunks() {
        bytes.extend(fold_text(chunk.valid()).into_bytes());
        bytes.extend(chunk.invalid());
    }
    path::from_bytes(&bytes)
}

/// Returns true if `path` is `directory` or is inside it, once both are folded.
pub fn is_within_ignoring_case(path: &Path, directory: &Path) -> bool {
    if [path, directory]
        .iter()
        .all(|path| is_lowercase_ascii(path.as_os_str().as_encoded_bytes()))
    {
        return path.is_within(directory);
    }
    fold_path(path).is_within(&fold_path(directory))
}

/// Returns true for the zero-width characters that HFS+ skips when it compares names.
fn is_ignored_by_hfs(character: char) -> bool {
    matches!(
        character,
        '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}'
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_name_fold_to_the_same_text() {
        for (spelling, expected) in [
            ("ReadMe.MD", "readme.md"),
            ("CAFE\u{301}", "caf\u{e9}"),
            ("CAF\u{c9}", "caf\u{e9}"),
            (".\u{17f}sh", ".ssh"),
            (".\u{1e9e}h", ".ssh"),
            ("a.\u{212a}nobs", "a.knobs"),
            (".g\u{200c}it", ".git"),
        ] {
            assert_eq!(fold_text(spelling), expected);
        }
    }

    proptest::proptest! {
        #[test]
        fn folding_by_segments_equals_folding_the_whole_text(
            text in "[aEsK<=/\u{301}\u{323}\u{338}\u{345}\u{200c}\u{17f}\u{df}\u{130}\u{3a3}\u{212a}\u{1100}\u{1161}\u{e9}]{0,8}",
        ) {
            assert_eq!(fold_text(&text), String::from_iter(iter_folded_characters(&text)));
        }
    }

    #[cfg(unix)]
    #[test]
    fn folded_path_retains_invalid_bytes() {
        assert_eq!(
            fold_path(&path::from_bytes(b"\xc3\x89/A\xff")),
            path::from_bytes(b"\xc3\xa9/a\xff")
        );
    }
}
