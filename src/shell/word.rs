//! A shell word: its parts, and its value if it is a literal.

use std::borrow::Cow;

use super::powershell::SINGLE_QUOTES;
use super::{Shell, Span, StatementList};

#[derive(Debug, Default)]
pub struct Word {
    pub parts: Vec<WordPart>,
    pub span: Span,
    /// The literal value, for a word that is not a single text part.
    joined_value: Option<String>,
}

#[derive(Debug)]
pub struct WordPart {
    pub kind: PartKind,
    pub span: Span,
}

#[derive(Debug)]
pub enum PartKind {
    /// Unquoted text, which is subject to glob, brace and tilde expansion.
    Unquoted(String),
    Escaped(char),
    /// Literal text: `'…'`, a decoded `$'…'`, or text without expansions inside `"…"` or a heredoc.
    Quoted(String),
    /// `"…"`, which contains `Quoted` text and expansions.
    Interpolated(Vec<WordPart>),
    /// PowerShell's `@'…'@` (verbatim) or `@"…"@`.
    HereString {
        verbatim: bool,
        parts: Vec<WordPart>,
    },
    /// `$name`, `$?`, or `${name}` with no operator.
    Parameter {
        name: String,
        braced: bool,
    },
    Substitution {
        style: SubstitutionStyle,
        body: StatementList,
    },
    /// Syntax with no modelled value, and the parts nested in it.
    Opaque {
        kind: OpaqueKind,
        parts: Vec<WordPart>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SubstitutionStyle {
    /// `$(…)`
    Dollar,
    Backtick,
    /// `<(…)`
    ProcessInput,
    /// `>(…)`
    ProcessOutput,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OpaqueKind {
    /// A parameter expansion with an operator, such as `${name:-word}`, or `$((…))`.
    Expansion,
    /// An array, an extended glob, a script block, an escape that shells decode differently.
    Syntax,
}

impl Word {
    pub fn new(parts: Vec<WordPart>, span: Span) -> Self {
        let joined = if get_single_part_text(&parts).is_some() {
            None
        } else {
            join_literal_parts(&parts)
        };
        Self {
            parts,
            span,
            joined_value: joined,
        }
    }

    pub(super) fn from_single_part(kind: PartKind, span: Span) -> Self {
        Self::new(vec![WordPart { kind, span }], span)
    }

    /// Returns the text with quotes removed and escapes resolved, or `None` if a part is an
    /// expansion. Globs, braces and tildes are not expanded.
    pub fn as_literal(&self) -> Option<&str> {
        get_single_part_text(&self.parts).or(self.joined_value.as_deref())
    }

    pub fn matches_literal(&self, text: &str) -> bool {
        self.as_literal() == Some(text)
    }

    /// Returns the program that the word names as a command: its literal value without the
    /// directory.
    pub fn get_program_name(&self) -> Option<&str> {
        self.as_literal()?.rsplit('/').next()
    }

    /// Iterates over the text of the unquoted parts.
    pub fn iter_unquoted_text(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| match &part.kind {
            PartKind::Unquoted(text) => Some(text.as_str()),
            _ => None,
        })
    }

    /// Returns true if the word contains no quote, escape or expansion.
    pub fn is_unquoted(&self) -> bool {
        self.parts
            .iter()
            .all(|part| matches!(part.kind, PartKind::Unquoted(_)))
    }

    /// Returns true if the word contains an unquoted `*`, `?` or `[`.
    pub fn has_glob(&self) -> bool {
        self.iter_unquoted_text()
            .any(|text| text.contains(GLOB_CHARACTERS))
    }
}

/// Returns the text of `parts` if it is a single text part. This common case needs no allocation.
fn get_single_part_text(parts: &[WordPart]) -> Option<&str> {
    match parts {
        [
            WordPart {
                kind: PartKind::Unquoted(text) | PartKind::Quoted(text),
                ..
            },
        ] => Some(text),
        _ => None,
    }
}

pub const GLOB_CHARACTERS: [char; 3] = ['*', '?', '['];

pub fn is_variable_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit())
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// Returns true if `name` is `PIPESTATUS[n]` or `PIPESTATUS[@]`, the only subscripted names that
/// the parser accepts.
pub fn is_pipe_status(name: &str) -> bool {
    matches!(
        name.strip_prefix("PIPESTATUS[").map(str::as_bytes),
        Some([b'0'..=b'9' | b'@', b']'])
    )
}

/// Returns the concatenated text of `parts`, or `None` if one is an expansion.
pub fn join_literal_parts(parts: &[WordPart]) -> Option<String> {
    let mut text = String::new();
    for part in parts {
        match &part.kind {
            PartKind::Unquoted(piece) | PartKind::Quoted(piece) => text.push_str(piece),
            PartKind::Escaped(c) => text.push(*c),
            PartKind::Interpolated(parts) | PartKind::HereString { parts, .. } => {
                text.push_str(&join_literal_parts(parts)?)
            }
            PartKind::Parameter { .. }
            | PartKind::Substitution { .. }
            | PartKind::Opaque { .. } => {
                return None;
            }
        }
    }
    Some(text)
}

impl Shell {
    /// Quotes `text` as one word that this shell passes unchanged.
    pub fn quote_word(self, text: &str) -> Cow<'_, str> {
        let safe_punctuation = match self {
            Shell::Bash => "_-./:,+@%=",
            Shell::PowerShell => "_-./:\\",
        };
        let has_only_safe_characters = text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || safe_punctuation.contains(c));
        match self {
            _ if has_only_safe_characters && !text.is_empty() && !text.starts_with('=') => {
                Cow::Borrowed(text)
            }
            Shell::Bash => Cow::Owned(format!("'{}'", text.replace('\'', r"'\''"))),
            Shell::PowerShell => {
                let mut quoted = String::from("'");
                for character in text.chars() {
                    if SINGLE_QUOTES.contains(&character) {
                        quoted.push(character);
                    }
                    quoted.push(character);
                }
                quoted.push('\'');
                Cow::Owned(quoted)
            }
        }
    }
}
