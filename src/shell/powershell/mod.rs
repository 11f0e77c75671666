//! The PowerShell parser: quoting, comments, escapes, separators and redirects, in one pass.
//!
//! PowerShell-specific constructs are represented in the shared tree as follows:
//!
//! | Text | Node |
//! |---|---|
//! | a command, or a keyword such as `if` or `try` | `Simple`, with a leading `&` or `.` as a word |
//! | an expression, such as `'text'` or `$a -eq 1` | an `Opaque` command holding its words |
//! | `$x = cmd` | an `Opaque` command: the words up to `=`, and `cmd` as its body |
//! | `while`, `do … while`, `do … until` | `Loop`; after `do`, the body precedes the condition in the text |
//! | `$( )` | a `Dollar` substitution |
//! | `{ }`, `( )`, `@( )`, `@{ }` | an `Opaque` part around one substitution of style [`BRACKETED_STYLE`] |
//!
//! In the last two, a command that directly follows the opening bracket is `Opaque`, so rules can
//! inspect its words but do not match it as a command. A command that follows a separator is
//! `Simple`.

mod cursor;
mod statements;
mod strings;
mod subset;
#[cfg(test)]
mod tests;
mod words;

use cursor::PowerShellParser;
pub use statements::is_expression_start;
pub use strings::{SINGLE_QUOTES, is_quote};
pub use subset::find_subset_violation;
use words::WordMode;

use super::{ParseError, PartKind, Script, Shell, Span, SubstitutionStyle, Word, WordPart};

/// The substitution style for brackets without a `$`. PowerShell has no `<( )`, so the value is
/// unambiguous.
pub const BRACKETED_STYLE: SubstitutionStyle = SubstitutionStyle::ProcessInput;

pub fn parse_script(source: &str) -> Script {
    let mut parser = PowerShellParser::new(source, 0);
    let mut body = Vec::new();
    let error = loop {
        let start = parser.position;
        match parser.parse_top_level_statement() {
            Ok(Some(statement)) => body.push(statement),
            Ok(None) => break None,
            Err(cause) => {
                parser.comments.retain(|comment| comment.end <= start);
                break Some(ParseError {
                    span: Span::new(start, source.len()),
                    kind: cause,
                });
            }
        }
    };
    Script {
        shell: Shell::PowerShell,
        source: source.to_owned(),
        body,
        heredocs: Vec::new(),
        comments: parser.comments,
        dialect_ambiguities: Vec::new(),
        parse_error: error,
    }
}

/// Splits `word`, a word of `script`, into array elements at its unquoted commas. A word with no
/// such comma is a single element, and `a,` has the single element `a`.
pub fn split_array_elements(script: &Script, word: &Word) -> Vec<Word> {
    let mut parser = PowerShellParser::new(&script.source[..word.span.end], word.span.start);
    let mut elements = Vec::new();
    if parser.is_at_token("&") {
        elements.push(parser.parse_single_character_word());
    }
    loop {
        parser.take_while(|c| c == ',');
        match parser.parse_word(WordMode::Element) {
            Ok(element) if !element.parts.is_empty() => elements.push(element),
            _ => return elements,
        }
    }
}

/// A `-Name` or `-Name:value` word.
pub struct Parameter<'a> {
    pub name: &'a str,
    /// The text after the colon, to the extent that it is literal.
    pub attached_value: Option<&'a str>,
}

impl<'a> Parameter<'a> {
    pub fn from_word(word: &'a str) -> Option<Self> {
        let text = word.strip_prefix('-').filter(|name| !name.is_empty())?;
        Some(match text.split_once(':') {
            Some((name, value)) => Self {
                name,
                attached_value: Some(value),
            },
            None => Self {
                name: text,
                attached_value: None,
            },
        })
    }

    /// Returns true if `name` is a case-insensitive prefix of `full_name` with at least
    /// `min_length` letters.
    pub fn is_abbreviation_of(&self, full_name: &str, min_length: usize) -> bool {
        self.name.len() >= min_length
            && full_name
                .get(..self.name.len())
                .is_some_and(|prefix| prefix.eq_ignore_ascii_case(self.name))
    }
}

pub fn parse_parameter(word: &Word) -> Option<Parameter<'_>> {
    let mut parameter =
        Parameter::from_word(word.as_literal().or(word.iter_unquoted_text().next())?)?;
    if let Some(WordPart {
        kind: PartKind::Parameter { name, .. },
        ..
    }) = word.parts.last()
        && name.eq_ignore_ascii_case("false")
    {
        parameter.attached_value = Some("$false");
    }
    Some(parameter)
}
