//! Parses the expansions that start with `$` or a backtick.

use super::cursor::BashParser;
use crate::shell::*;

fn create_opaque_expansion(parts: Vec<WordPart>) -> PartKind {
    PartKind::Opaque {
        kind: OpaqueKind::Expansion,
        parts,
    }
}

impl BashParser<'_> {
    /// Parses the expansion after an already consumed `$`. Returns `None` if the `$` is literal.
    pub fn parse_dollar_expansion(&mut self) -> ParseResult<Option<PartKind>> {
        let start = self.offset - 1;
        if self.get_remaining_text().starts_with("\\\n") {
            self.record_ambiguity_since(start);
        }
        let Some(byte) = self.peek_byte() else {
            return Ok(None);
        };
        let name = match byte {
            b'(' if self.is_at_token("((") && self.consume_token("(") => {
                return Ok(Some(create_opaque_expansion(
                    self.parse_balanced_text(b'(', ")")?,
                )));
            }
            b'(' if self.consume_token("(") => {
                return self.parse_substitution(SubstitutionStyle::Dollar).map(Some);
            }
            b'[' if self.consume_token("[") => {
                return Ok(Some(create_opaque_expansion(
                    self.parse_balanced_text(b'[', "]")?,
                )));
            }
            b'{' if self.consume_token("{") => {
                let name_start = self.offset;
                let parts = self.parse_balanced_text(b'{', "}")?;
                let name = &self.source[name_start..self.offset - 1];
                let is_simple_name = is_variable_name(name) || name == "?" || is_pipe_status(name);
                return Ok(Some(if is_simple_name {
                    PartKind::Parameter {
                        name: name.to_owned(),
                        braced: true,
                    }
                } else {
                    create_opaque_expansion(parts)
                }));
            }
            b'0'..=b'9' | b'?' | b'!' | b'$' | b'#' | b'@' | b'*' | b'-' => {
                self.take_char().into_iter().collect()
            }
            b'A'..=b'Z' | b'a'..=b'z' | b'_' => self
                .take_until(|byte| !(byte.is_ascii_alphanumeric() || byte == b'_'))
                .to_owned(),
            _ => {
                // zsh expands `$~x`, `$^x`, `$=x`, `$+x` and names that are not ASCII.
                if matches!(byte, b'~' | b'^' | b'=' | b'+') || !byte.is_ascii() {
                    self.record_ambiguity_since(start);
                }
                return Ok(None);
            }
        };
        // zsh continues into a subscript, a modifier or a non-ASCII name, and bash across a line
        // continuation.
        if matches!(self.get_remaining_text().as_bytes(), [b'[' | 0x80.., ..] | [b':', b'A'..=b'Z' | b'a'..=b'z' | b'&' | b'\\', ..] | [b'\\', b'\n', ..])
        {
            self.record_ambiguity_since(start);
        }
        Ok(Some(PartKind::Parameter {
            name,
            braced: false,
        }))
    }

    /// Parses the commands up to the closing parenthesis. They have a separate list of pending
    /// heredocs.
    pub fn parse_substitution(&mut self, style: SubstitutionStyle) -> ParseResult<PartKind> {
        let outer_heredocs = std::mem::take(&mut self.pending_heredocs);
        let was_in_substitution = std::mem::replace(&mut self.in_substitution, true);
        let comment_count = self.comments.len();
        let body = self.parse_list();
        // Older shells match parentheses and quotes inside a comment too.
        if let Some(&comment) = self.comments.get(comment_count) {
            self.dialect_ambiguities.push(comment);
        }
        self.discard_pending_heredocs();
        self.pending_heredocs = outer_heredocs;
        self.in_substitution = was_in_substitution;
        let body = body?;
        self.expect_token(")")?;
        Ok(PartKind::Substitution { style, body })
    }

    /// Parses the rest of a backtick substitution.
    pub fn parse_backtick_substitution(&mut self) -> ParseResult<PartKind> {
        let start = self.offset;
        let mut has_escape = false;
        let span = loop {
            self.take_until(|byte| matches!(byte, b'`' | b'\\'));
            let span = self.get_span_since(start);
            match self.take_char().ok_or(ParseErrorKind::Expected("`"))? {
                '`' => break span,
                _ => has_escape = self.take_char().is_some(),
            }
        };
        // The shell removes one level of backslashes before it parses the body, and this parser
        // does not.
        if has_escape {
            self.dialect_ambiguities.push(span);
        }
        let body = self
            .parse_within_span(span, Self::parse_list)?
            .unwrap_or_default();
        Ok(PartKind::Substitution {
            style: SubstitutionStyle::Backtick,
            body,
        })
    }
}
