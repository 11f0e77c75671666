//! Parses quoted strings and here-strings.

use super::cursor::{PowerShellParser, is_blank, is_newline};
use crate::shell::{ParseErrorKind, ParseResult, PartKind, Span, WordPart};

/// PowerShell treats typographic quotes as ASCII quotes, and any quote of a kind closes any other
/// of that kind.
pub const SINGLE_QUOTES: [char; 5] = ['\'', '‘', '’', '‚', '‛'];
pub(super) const DOUBLE_QUOTES: [char; 4] = ['"', '“', '”', '„'];

pub fn is_quote(c: char) -> bool {
    SINGLE_QUOTES.contains(&c) || DOUBLE_QUOTES.contains(&c)
}

impl PowerShellParser<'_> {
    fn take_one_of(&mut self, quotes: &[char]) -> Option<char> {
        if quotes.contains(&self.peek_char()?) {
            self.take_char()
        } else {
            None
        }
    }

    pub fn parse_single_quoted_string(&mut self) -> ParseResult<PartKind> {
        self.take_char();
        let mut text = String::new();
        loop {
            text.push_str(self.take_while(|c| !SINGLE_QUOTES.contains(&c)));
            self.take_char().ok_or(ParseErrorKind::Expected("'"))?;
            match self.take_one_of(&SINGLE_QUOTES) {
                Some(doubled) => text.push(doubled),
                None => return Ok(PartKind::Quoted(text)),
            }
        }
    }

    pub fn parse_double_quoted_string(&mut self) -> ParseResult<PartKind> {
        self.take_char();
        let mut parts = Vec::new();
        loop {
            let start = self.position;
            self.peek_char().ok_or(ParseErrorKind::Expected("\""))?;
            let kind = if self.take_one_of(&DOUBLE_QUOTES).is_none() {
                self.parse_expandable_part()?
            } else if let Some(doubled) = self.take_one_of(&DOUBLE_QUOTES) {
                PartKind::Quoted(doubled.into())
            } else {
                return Ok(PartKind::Interpolated(parts));
            };
            parts.push(WordPart {
                kind,
                span: self.get_span_since(start),
            });
        }
    }

    /// Parses an escape, an expansion, or literal text up to the next escape, expansion or double
    /// quote.
    fn parse_expandable_part(&mut self) -> ParseResult<PartKind> {
        if let Some(kind) = self.parse_escape_or_expansion()? {
            return Ok(kind);
        }
        let start = self.position;
        self.take_char();
        self.take_while(|c| !matches!(c, '`' | '$') && !DOUBLE_QUOTES.contains(&c));
        Ok(PartKind::Quoted(
            self.source[start..self.position].to_owned(),
        ))
    }

    /// Parses a here-string, if its opening delimiter ends the current line and its terminator
    /// starts a later line.
    pub fn parse_here_string(&mut self) -> ParseResult<Option<PartKind>> {
        let verbatim = self.is_at_token("@'");
        if !verbatim && !self.is_at_token("@\"") {
            return Ok(None);
        }
        let Some((content, end)) =
            self.find_here_string_bounds(if verbatim { "'@" } else { "\"@" })
        else {
            return Ok(None);
        };
        let parts = if verbatim {
            let text = self.source[content.start..content.end].to_owned();
            vec![WordPart {
                kind: PartKind::Quoted(text),
                span: content,
            }]
        } else {
            self.parse_expandable_content(content)?
        };
        self.position = end;
        Ok(Some(PartKind::HereString { verbatim, parts }))
    }

    /// Returns the span of the content, excluding the surrounding line breaks, and the end offset
    /// of `terminator`.
    fn find_here_string_bounds(&mut self, terminator: &'static str) -> Option<(Span, usize)> {
        let lines = self.get_remaining_text()[2..].trim_start_matches(is_blank);
        if !lines.starts_with(is_newline) || self.missing_terminators.contains(&terminator) {
            return None;
        }
        let Some((index, _)) = lines.match_indices(terminator).find(|(index, _)| {
            lines[..*index]
                .trim_end_matches(is_blank)
                .ends_with(is_newline)
        }) else {
            self.missing_terminators.push(terminator);
            return None;
        };
        let offset = self.source.len() - lines.len();
        let start = if lines.starts_with("\r\n") { 2 } else { 1 };
        let body = lines[..index].trim_end_matches(is_blank);
        let end = body.len() - if body.ends_with("\r\n") { 2 } else { 1 };
        Some((
            Span::new(offset + start, offset + end.max(start)),
            offset + index + terminator.len(),
        ))
    }

    /// Parses `content` with the input truncated at its end, so that no nested construct extends
    /// past the terminator.
    fn parse_expandable_content(&mut self, content: Span) -> ParseResult<Vec<WordPart>> {
        let full_source = self.source;
        let missing_terminators = self.missing_terminators.clone();
        self.source = &full_source[..content.end];
        self.position = content.start;
        let mut parts = Vec::new();
        while self.peek_char().is_some() {
            let start = self.position;
            parts.push(WordPart {
                kind: self.parse_expandable_part()?,
                span: self.get_span_since(start),
            });
        }
        self.source = full_source;
        self.missing_terminators = missing_terminators;
        Ok(parts)
    }
}
