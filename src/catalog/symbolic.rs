//! Placeholders for the parts of a word or path whose value is not known before the command runs.
//!
//! A placeholder is encoded in the text itself, so it survives concatenation and `Path::join`. Every encoding
//! contains a NUL character, which no real argument or path can. Only this module knows the encodings: build
//! text with [`Placeholder`], and inspect it with [`SymbolicText`] and [`SymbolicPath`].

use std::fmt;
use std::path::Path;

const UNKNOWN: char = '\0';

/// A part of a word that has no literal value. Each variant counts as unknown text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder {
    /// Any text.
    Unknown,
    /// Each file name that a listing yields, such as `{}` in `find -exec`.
    ListedEntry,
    /// A count with leading blanks, as BSD's `wc` prints it.
    PaddedNumber,
    /// The working directory of a shell that could be in any directory.
    UnknownDirectory,
    /// Precedes the elements of an array value, so that any expansion except `${name[@]}` is unknown.
    ArrayPrefix,
    /// The name of the variable that stores PowerShell's location stack. No script can refer to it.
    LocationStackName,
}

impl Placeholder {
    /// Returns the encoded text, for building a word. Use [`SymbolicText`] to inspect one.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Unknown => "\0",
            Self::ListedEntry => "\0{}",
            Self::PaddedNumber => " \0",
            Self::UnknownDirectory => "/\0",
            Self::ArrayPrefix => "\0(",
            Self::LocationStackName => "\0locations",
        }
    }

    /// Returns [`Self::Unknown`] as a character, for building a word one character at a time.
    pub const fn unknown_char() -> char {
        UNKNOWN
    }
}

impl fmt::Display for Placeholder {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

impl From<Placeholder> for String {
    fn from(placeholder: Placeholder) -> Self {
        placeholder.as_str().to_owned()
    }
}

/// Queries on text that may contain a [`Placeholder`].
pub trait SymbolicText {
    /// Returns true if the text contains no placeholder.
    fn is_fully_known(&self) -> bool;

    /// Returns true if the text contains any placeholder.
    fn has_unknown(&self) -> bool;

    /// Returns true if the text is exactly one [`Placeholder::Unknown`].
    fn is_fully_unknown(&self) -> bool;

    /// Returns true if the text is exactly one [`Placeholder::ListedEntry`].
    fn is_listed_entry(&self) -> bool;

    /// Returns true if the text is exactly one [`Placeholder::PaddedNumber`].
    fn is_padded_number(&self) -> bool;

    fn has_listed_entry(&self) -> bool;

    /// Returns true if the text contains a placeholder other than [`Placeholder::ListedEntry`].
    fn has_unlisted_unknown(&self) -> bool;

    /// Returns true if a placeholder directly follows an occurrence of `delimiter`.
    fn has_unknown_after(&self, delimiter: char) -> bool;

    /// Returns true if `suffix` directly follows an occurrence of [`Placeholder::Unknown`].
    fn has_unknown_before(&self, suffix: &str) -> bool;

    fn starts_with_unknown(&self) -> bool;

    /// Returns the byte offset of the first placeholder.
    fn find_unknown(&self) -> Option<usize>;

    /// Returns the text before the first placeholder, or the whole text if there is none.
    fn known_prefix(&self) -> &str;

    /// Returns the text after the last listed entry if there is one, or else after the last placeholder.
    fn known_suffix(&self) -> &str;

    /// Removes each leading [`Placeholder::Unknown`].
    fn trim_unknown_start(&self) -> &str;

    /// Returns the blank-separated elements, if the text is an array value.
    fn strip_array_prefix(&self) -> Option<&str>;

    /// Replaces each [`Placeholder::Unknown`]. Call [`Self::replace_listed_entry`] first if the text may
    /// contain a listed entry, which otherwise becomes `replacement` followed by `{}`.
    fn replace_unknown(&self, replacement: &str) -> String;

    fn replace_listed_entry(&self, replacement: &str) -> String;
}

impl SymbolicText for str {
    fn is_fully_known(&self) -> bool {
        !self.has_unknown()
    }

    fn has_unknown(&self) -> bool {
        self.contains(UNKNOWN)
    }

    fn is_fully_unknown(&self) -> bool {
        self == Placeholder::Unknown.as_str()
    }

    fn is_listed_entry(&self) -> bool {
        self == Placeholder::ListedEntry.as_str()
    }

    fn is_padded_number(&self) -> bool {
        self == Placeholder::PaddedNumber.as_str()
    }

    fn has_listed_entry(&self) -> bool {
        self.contains(Placeholder::ListedEntry.as_str())
    }

    fn has_unlisted_unknown(&self) -> bool {
        self.split(Placeholder::ListedEntry.as_str())
            .any(Self::has_unknown)
    }

    fn has_unknown_after(&self, delimiter: char) -> bool {
        self.split(delimiter).skip(1).any(Self::starts_with_unknown)
    }

    fn has_unknown_before(&self, suffix: &str) -> bool {
        self.split(UNKNOWN)
            .skip(1)
            .any(|rest| rest.starts_with(suffix))
    }

    fn starts_with_unknown(&self) -> bool {
        self.starts_with(UNKNOWN)
    }

    fn find_unknown(&self) -> Option<usize> {
        self.find(UNKNOWN)
    }

    fn known_prefix(&self) -> &str {
        self.split_once(UNKNOWN).map_or(self, |(prefix, _)| prefix)
    }

    fn known_suffix(&self) -> &str {
        if let Some((_, suffix)) = self.rsplit_once(Placeholder::ListedEntry.as_str()) {
            return suffix;
        }
        self.rsplit_once(UNKNOWN).map_or(self, |(_, suffix)| suffix)
    }

    fn trim_unknown_start(&self) -> &str {
        self.trim_start_matches(UNKNOWN)
    }

    fn strip_array_prefix(&self) -> Option<&str> {
        self.strip_prefix(Placeholder::ArrayPrefix.as_str())
    }

    fn replace_unknown(&self, replacement: &str) -> String {
        self.replace(UNKNOWN, replacement)
    }

    fn replace_listed_entry(&self, replacement: &str) -> String {
        self.replace(Placeholder::ListedEntry.as_str(), replacement)
    }
}

/// Queries on a path that may contain a [`Placeholder`].
pub trait SymbolicPath {
    /// Returns true if the path contains no placeholder.
    fn is_fully_known(&self) -> bool;

    /// Returns true if the path contains any placeholder.
    fn has_unknown(&self) -> bool;
}

impl SymbolicPath for Path {
    fn is_fully_known(&self) -> bool {
        !self.has_unknown()
    }

    fn has_unknown(&self) -> bool {
        self.to_string_lossy().has_unknown()
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::Placeholder::{ListedEntry, Unknown};
    use super::*;

    /// Patterns in which a NUL literal is a record separator, or a test for binary file content.
    const SEPARATOR_PATTERNS: [&str; 5] = [
        r"split('\0')",
        r"split_terminator('\0')",
        r"output.contains('\0')",
        r"output.rfind('\0')",
        r"content.contains('\0')",
    ];

    /// Returns true if `line` has a NUL escape sequence outside a raw string and [`SEPARATOR_PATTERNS`].
    fn has_nul_literal(line: &str) -> bool {
        let mut code = line.replace(r"\\", "");
        for pattern in SEPARATOR_PATTERNS {
            code = code.replace(pattern, "");
        }
        while let Some(start) = code.find("(r\"").or_else(|| code.find("&r\"")) {
            let end = code[start + 3..]
                .find('"')
                .map_or(code.len(), |offset| start + 4 + offset);
            code.replace_range(start..end, "");
        }
        [r"\0", r"\x00", r"\u{0}"]
            .iter()
            .any(|escape| code.contains(escape))
    }

    /// Returns true if the file is part of the catalog or the evaluator, or imports either.
    fn can_receive_placeholders(relative_path: &Path, source: &str) -> bool {
        ["catalog", "analysis"].iter().any(|module| {
            relative_path.starts_with(module) || source.contains(&format!("crate::{module}"))
        })
    }

    #[test]
    fn placeholder_encoding_is_confined_to_module() {
        let source_root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
        let mut pending_paths = vec![source_root.clone()];
        let mut file_count = 0;
        let mut violations = Vec::new();
        while let Some(path) = pending_paths.pop() {
            if path.is_dir() {
                pending_paths.extend(
                    fs::read_dir(&path)
                        .unwrap()
                        .map(|entry| entry.unwrap().path()),
                );
                continue;
            }
            if path.extension().is_none_or(|extension| extension != "rs") || path.ends_with(file!())
            {
                continue;
            }
            let source = fs::read_to_string(&path).unwrap();
            if !can_receive_placeholders(path.strip_prefix(&source_root).unwrap(), &source) {
                continue;
            }
            file_count += 1;
            for (index, line) in source.lines().enumerate() {
                if has_nul_literal(line) {
                    violations.push(format!("{}:{}", path.display(), index + 1));
                }
            }
        }
        assert!(
            file_count > 100,
            "expected over 100 source files, scanned {file_count}"
        );
        assert!(
            violations.is_empty(),
            "use Placeholder or SymbolicText instead of NUL at {violations:#?}"
        );
    }

    #[test]
    fn nul_literal_scan_ignores_separators_and_raw_strings() {
        assert!(has_nul_literal(r"word.contains('\0')"));
        assert!(has_nul_literal(r#"text.replace(r"\0", "\0{}")"#));
        assert!(!has_nul_literal(r"names.split('\0')"));
        assert!(!has_nul_literal(r#"delimiters.contains(&r"\0")"#));
    }

    #[test]
    fn listed_entry_is_unknown_but_distinct() {
        let listed = format!("src/{ListedEntry}.bak");
        assert!(listed.has_unknown() && listed.has_listed_entry());
        assert!(!listed.is_listed_entry() && !listed.has_unlisted_unknown());
        assert!(format!("{Unknown}/{ListedEntry}").has_unlisted_unknown());
        assert_eq!(listed.replace_listed_entry("a"), "src/a.bak");
        assert!("src/{}.bak".is_fully_known());
    }

    #[test]
    fn known_prefix_and_suffix_exclude_placeholders() {
        for word in [format!("a{Unknown}b{Unknown}c"), format!("a{ListedEntry}c")] {
            assert_eq!(word.known_prefix(), "a");
            assert_eq!(word.known_suffix(), "c");
        }
        assert_eq!("abc".known_prefix(), "abc");
    }

    #[test]
    fn placeholder_survives_path_join() {
        assert!(
            Path::new(Placeholder::UnknownDirectory.as_str())
                .join("file")
                .has_unknown()
        );
        assert!(Path::new("/directory").join("file").is_fully_known());
    }
}
