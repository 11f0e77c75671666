//! Parses words and their quoting.

use super::cursor::{BashParser, is_word_terminator};
use crate::shell::*;

/// A context in which only `$` and backticks start an expansion.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InterpolationContext {
    DoubleQuotes,
    HeredocBody,
}

impl InterpolationContext {
    /// Returns true if `byte` ends a run of literal text in this context.
    fn is_special(self, byte: u8) -> bool {
        matches!(byte, b'\\' | b'$' | b'`') || (self == Self::DoubleQuotes && byte == b'"')
    }
}

fn is_quote_or_expansion_start(byte: u8) -> bool {
    matches!(byte, b'\\' | b'\'' | b'"' | b'$' | b'`')
}

impl BashParser<'_> {
    /// Parses the word at the current offset, if there is one.
    pub fn parse_word(&mut self) -> ParseResult<Option<Word>> {
        let mut parts: Vec<WordPart> = Vec::new();
        while let Some(byte) = self.peek_byte() {
            let start = self.offset;
            let kind = match byte {
                b'<' if self.consume_token("<(") => {
                    self.parse_substitution(SubstitutionStyle::ProcessInput)?
                }
                b'>' if self.consume_token(">(") => {
                    self.parse_substitution(SubstitutionStyle::ProcessOutput)?
                }
                b'(' if has_array_or_extglob_prefix(&parts) && self.consume_token("(") => {
                    PartKind::Opaque {
                        kind: OpaqueKind::Syntax,
                        parts: self.parse_balanced_text(b'(', ")")?,
                    }
                }
                _ if is_word_terminator(byte) => break,
                _ if is_quote_or_expansion_start(byte) => self.parse_quote_or_expansion(byte)?,
                _ => PartKind::Unquoted(
                    self.take_until(|byte| {
                        is_word_terminator(byte) || is_quote_or_expansion_start(byte)
                    })
                    .to_owned(),
                ),
            };
            push_with_minimal_capacity(
                &mut parts,
                WordPart {
                    kind,
                    span: self.get_span_since(start),
                },
            );
        }
        let span = parts
            .first()
            .zip(parts.last())
            .map(|(first, last)| first.span.extend_to(last.span));
        Ok(span.map(|span| Word::new(parts, span)))
    }

    /// Parses a word that the grammar requires, and skips the blanks on both sides of it.
    pub fn parse_required_word(&mut self) -> ParseResult<Word> {
        self.skip_blanks();
        let word = self
            .parse_word()?
            .ok_or(ParseErrorKind::Expected("a word"))?;
        self.skip_blanks();
        Ok(word)
    }

    /// Parses the part that starts with `opener`, the next byte, outside double quotes.
    fn parse_quote_or_expansion(&mut self, opener: u8) -> ParseResult<PartKind> {
        let start = self.offset;
        if self.consume_token("$'") {
            return self.parse_ansi_c_string();
        }
        if self.consume_token("$\"") {
            // bash translates the string by locale, and zsh retains the `$`.
            self.record_ambiguity_since(start);
            return Ok(PartKind::Interpolated(
                self.parse_interpolated_text(InterpolationContext::DoubleQuotes)?,
            ));
        }
        self.offset += 1;
        Ok(match opener {
            b'\\' => PartKind::Escaped(
                self.take_char()
                    .ok_or(ParseErrorKind::Expected("a character"))?,
            ),
            b'\'' => {
                let text = self.take_until(|byte| byte == b'\'');
                self.take_char().ok_or(ParseErrorKind::Expected("'"))?;
                PartKind::Quoted(text.to_owned())
            }
            b'"' => PartKind::Interpolated(
                self.parse_interpolated_text(InterpolationContext::DoubleQuotes)?,
            ),
            b'`' => self.parse_backtick_substitution()?,
            _ => self
                .parse_dollar_expansion()?
                .unwrap_or_else(|| PartKind::Unquoted("$".to_owned())),
        })
    }

    /// Parses to the end of `context`, and consumes its closing quote if it has one.
    pub fn parse_interpolated_text(
        &mut self,
        context: InterpolationContext,
    ) -> ParseResult<Vec<WordPart>> {
        let is_double_quoted = context == InterpolationContext::DoubleQuotes;
        let mut parts = Vec::new();
        while let Some(byte) = self.peek_byte() {
            let start = self.offset;
            self.offset += usize::from(context.is_special(byte));
            let kind = match byte {
                b'"' if is_double_quoted => return Ok(parts),
                b'\\' => {
                    let is_escape = self
                        .get_remaining_text()
                        .bytes()
                        .next()
                        .is_some_and(|byte| context.is_special(byte));
                    let escaped = if is_escape { self.take_char() } else { None };
                    PartKind::Quoted(escaped.unwrap_or('\\').to_string())
                }
                b'`' => self.parse_backtick_substitution()?,
                b'$' => self
                    .parse_dollar_expansion()?
                    .unwrap_or_else(|| PartKind::Quoted("$".to_owned())),
                _ => PartKind::Quoted(self.take_until(|byte| context.is_special(byte)).to_owned()),
            };
            parts.push(WordPart {
                kind,
                span: self.get_span_since(start),
            });
        }
        if is_double_quoted {
            Err(ParseErrorKind::Expected("\""))
        } else {
            Ok(parts)
        }
    }

    /// Parses through the `close` that matches an already consumed `open`. Returns the quoted parts
    /// and expansions in between.
    pub fn parse_balanced_text(
        &mut self,
        open: u8,
        close: &'static str,
    ) -> ParseResult<Vec<WordPart>> {
        self.parse_nested(|parser| {
            let mut parts = Vec::new();
            let mut open_count = 1;
            while open_count > 0 {
                let byte = parser.peek_byte().ok_or(ParseErrorKind::Expected(close))?;
                let start = parser.offset;
                if is_quote_or_expansion_start(byte) {
                    let kind = parser.parse_quote_or_expansion(byte)?;
                    parts.push(WordPart {
                        kind,
                        span: parser.get_span_since(start),
                    });
                } else if parser.consume_token(close) {
                    open_count -= 1;
                } else {
                    open_count += usize::from(byte == open);
                    parser.take_char();
                }
                if open_count > MAX_DEPTH {
                    return Err(ParseErrorKind::TooDeep);
                }
            }
            Ok(parts)
        })
    }

    /// Parses the rest of `$'…'`. The result is literal only if every shell and locale decodes its
    /// escapes identically.
    fn parse_ansi_c_string(&mut self) -> ParseResult<PartKind> {
        let mut text = Some(String::new());
        loop {
            let decoded = match self.take_char().ok_or(ParseErrorKind::Expected("'"))? {
                '\'' => break,
                '\\' => self.parse_ansi_c_escape(),
                c => Some(c),
            };
            match (&mut text, decoded) {
                (Some(text), Some(character)) => text.push(character),
                _ => text = None,
            }
        }
        Ok(text.map_or(
            PartKind::Opaque {
                kind: OpaqueKind::Syntax,
                parts: Vec::new(),
            },
            PartKind::Quoted,
        ))
    }

    fn parse_ansi_c_escape(&mut self) -> Option<char> {
        let (radix, max_digit_count) = if self
            .get_remaining_text()
            .starts_with(|c: char| c.is_digit(8))
        {
            (8, 3)
        } else {
            match self.take_char()? {
                'x' => (16, 2),
                'u' => (16, 4),
                'U' => (16, 8),
                c @ ('\\' | '\'' | '"') => return Some(c),
                letter => {
                    let index = "abefnrtv".find(letter)?;
                    return "\x07\x08\x1b\x0c\n\r\t\x0b".chars().nth(index);
                }
            }
        };
        let start = self.offset;
        self.offset += self
            .get_remaining_text()
            .chars()
            .take(max_digit_count)
            .take_while(|c| c.is_digit(radix))
            .count();
        let code = u32::from_str_radix(&self.source[start..self.offset], radix).ok()?;
        if max_digit_count > 3 {
            // bash 3.2 has no `\u`.
            self.record_ambiguity_since(start);
        }
        char::from_u32(code).filter(|c| c.is_ascii() && *c != '\0')
    }
}

/// Returns true if a `(` after `parts` starts an array (after `=`) or an extended glob (after one
/// of `?*+@!`).
fn has_array_or_extglob_prefix(parts: &[WordPart]) -> bool {
    matches!(parts.last(), Some(WordPart { kind: PartKind::Unquoted(text), .. }) if text.ends_with(['=', '?', '*', '+', '@', '!']))
}
