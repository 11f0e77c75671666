//! Parses words: unquoted text, escapes, variables and bracketed parts.

use super::BRACKETED_STYLE;
use super::cursor::PowerShellParser;
use super::statements::BracketContents;
use super::strings::{DOUBLE_QUOTES, SINGLE_QUOTES, is_quote};
use crate::shell::{
    OpaqueKind, ParseErrorKind, ParseResult, PartKind, SubstitutionStyle, Word, WordPart,
    push_with_minimal_capacity,
};

/// The syntactic context of a word, which determines the characters that terminate it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum WordMode {
    Argument,
    /// `=` and `+` are operators that terminate the word.
    Expression,
    /// `,` separates array elements and terminates the word.
    Element,
}

const BRACKETS: [(&str, BracketContents, &str); 4] = [
    ("(", BracketContents::Statements, ")"),
    ("{", BracketContents::Statements, "}"),
    ("@(", BracketContents::Statements, ")"),
    ("@{", BracketContents::HashEntries, "}"),
];

fn is_name_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

impl PowerShellParser<'_> {
    /// Parses the word at the current position. The result has no parts if there is no word.
    pub fn parse_word(&mut self, mode: WordMode) -> ParseResult<Word> {
        let start = self.position;
        // A bracket after `$a.Trim` starts a method's arguments. After `stash@` it starts a new
        // word.
        let has_members = self
            .get_remaining_text()
            .starts_with(|c| "$([".contains(c) || is_quote(c));
        let mut parts: Vec<WordPart> = Vec::new();
        // A word ends after brackets, or after a leading string or `$( )`: `'a'b` is two words.
        let mut is_closed = false;
        while !self.is_at_word_end(mode) {
            if is_closed
                && !self.get_remaining_text().starts_with(['.', '[', ','])
                && !self.is_at_token("::")
            {
                break;
            }
            let part_start = self.position;
            let (is_element_start, is_value_start) = match parts.last().map(|last| &last.kind) {
                None => (true, true),
                Some(PartKind::Unquoted(text)) => (
                    text.ends_with(','),
                    text.ends_with([',', ':']) || has_members && text.ends_with(']'),
                ),
                Some(_) => (false, false),
            };
            let value = if is_value_start || has_members && self.is_at_token("(") {
                self.parse_value_start()?
            } else {
                None
            };
            let kind = match value {
                Some(kind) => kind,
                None if self.is_at_token("(") || self.is_at_token("{") => break,
                None => self.parse_part(mode)?,
            };
            is_closed = match kind {
                PartKind::Opaque { kind, .. } => kind == OpaqueKind::Syntax,
                PartKind::Unquoted(_) | PartKind::Escaped(_) | PartKind::Parameter { .. } => false,
                _ => is_element_start,
            };
            push_with_minimal_capacity(
                &mut parts,
                WordPart {
                    kind,
                    span: self.get_span_since(part_start),
                },
            );
        }
        Ok(Word::new(parts, self.get_span_since(start)))
    }

    fn is_at_word_end(&self, mode: WordMode) -> bool {
        match self.peek_char() {
            None | Some(';' | '|' | '&' | ')' | '}' | '>') => true,
            Some('=' | '+') => mode == WordMode::Expression,
            Some(',') => mode == WordMode::Element,
            Some(c) => c.is_whitespace() || self.is_at_continuation() || self.is_at_token("<#"),
        }
    }

    /// Parses a part that is valid only at the start of a value: brackets, a here-string or a
    /// splatted variable.
    fn parse_value_start(&mut self) -> ParseResult<Option<PartKind>> {
        let start = self.position;
        if let Some((_, contents, closer)) = BRACKETS
            .into_iter()
            .find(|(opener, ..)| self.consume_token(opener))
        {
            let body = self.parse_bracketed_list(contents, closer)?;
            let inner = WordPart {
                kind: PartKind::Substitution {
                    style: BRACKETED_STYLE,
                    body,
                },
                span: self.get_span_since(start),
            };
            return Ok(Some(PartKind::Opaque {
                kind: OpaqueKind::Syntax,
                parts: vec![inner],
            }));
        }
        // `@name` splats, but `@scope/package` is text.
        if self.consume_token("@")
            && !self.take_while(is_name_character).is_empty()
            && self.is_at_word_end(WordMode::Argument)
        {
            return Ok(Some(PartKind::Opaque {
                kind: OpaqueKind::Expansion,
                parts: Vec::new(),
            }));
        }
        self.position = start;
        self.parse_here_string()
    }

    fn parse_part(&mut self, mode: WordMode) -> ParseResult<PartKind> {
        if let Some(kind) = self.parse_escape_or_expansion()? {
            return Ok(kind);
        }
        match self.peek_char() {
            Some(c) if SINGLE_QUOTES.contains(&c) => self.parse_single_quoted_string(),
            Some(c) if DOUBLE_QUOTES.contains(&c) => self.parse_double_quoted_string(),
            _ => Ok(self.parse_unquoted_text(mode)),
        }
    }

    fn parse_unquoted_text(&mut self, mode: WordMode) -> PartKind {
        let start = self.position;
        while let Some(character) = self.take_char() {
            let is_part_start = self
                .get_remaining_text()
                .starts_with(|c| "`$({".contains(c) || is_quote(c));
            if is_part_start
                || self.is_at_word_end(mode)
                || matches!(character, ',' | ':' | ']') && self.is_at_token("@")
            {
                break;
            }
        }
        PartKind::Unquoted(self.source[start..self.position].to_owned())
    }

    /// Parses the escape or expansion that starts with a backtick or `$`, inside or outside double
    /// quotes. Returns `None` if there is none, or if the character is literal.
    pub fn parse_escape_or_expansion(&mut self) -> ParseResult<Option<PartKind>> {
        let start = self.position;
        let kind = match self.take_char() {
            Some('`') => self.parse_escape().map(PartKind::Escaped),
            Some('$') => self.parse_expansion()?,
            _ => None,
        };
        if kind.is_none() {
            self.position = start;
        }
        Ok(kind)
    }

    fn parse_escape(&mut self) -> Option<char> {
        Some(match self.take_char()? {
            '0' => '\0',
            'a' => '\x07',
            'b' => '\x08',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            'u' if self.consume_token("{") => {
                let code =
                    u32::from_str_radix(self.take_while(|c| c.is_ascii_hexdigit()), 16).ok()?;
                let character = char::from_u32(code)?;
                if !self.consume_token("}") {
                    return None;
                }
                character
            }
            other => other,
        })
    }

    /// Parses the expansion after an already consumed `$`.
    fn parse_expansion(&mut self) -> ParseResult<Option<PartKind>> {
        if self.consume_token("(") {
            let body = self.parse_bracketed_list(BracketContents::Statements, ")")?;
            return Ok(Some(PartKind::Substitution {
                style: SubstitutionStyle::Dollar,
                body,
            }));
        }
        if self.consume_token("{") {
            let name = self.take_while(|c| c != '}').to_owned();
            self.take_char().ok_or(ParseErrorKind::Expected("}"))?;
            return Ok(Some(PartKind::Parameter { name, braced: true }));
        }
        let start = self.position;
        if !(self.consume_token("$") || self.consume_token("?") || self.consume_token("^")) {
            // One colon joins a drive or scope to a name, as in `$env:PATH`. Two name a static member.
            while !self.take_while(is_name_character).is_empty()
                && !self.is_at_token("::")
                && self.consume_token(":")
            {}
        }
        let name = &self.source[start..self.position];
        if name.is_empty() {
            return Ok(None);
        }
        Ok(Some(PartKind::Parameter {
            name: name.to_owned(),
            braced: false,
        }))
    }
}
