//! The parser's state and token-level operations, including the skipping of whitespace and
//! comments.

use crate::shell::{MAX_DEPTH, ParseErrorKind, ParseResult, Span};

pub(super) struct PowerShellParser<'a> {
    pub source: &'a str,
    pub position: usize,
    pub comments: Vec<Span>,
    /// Here-string terminators that do not occur in the remaining text, cached to avoid repeated
    /// searches.
    pub missing_terminators: Vec<&'static str>,
    depth: usize,
}

/// Returns true if `c` ends a line. In PowerShell, a lone carriage return also does.
pub(super) fn is_newline(c: char) -> bool {
    matches!(c, '\n' | '\r')
}

pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() && !is_newline(c)
}

impl<'a> PowerShellParser<'a> {
    pub fn new(source: &'a str, position: usize) -> Self {
        Self {
            source,
            position,
            comments: Vec::new(),
            missing_terminators: Vec::new(),
            depth: 0,
        }
    }

    pub fn get_remaining_text(&self) -> &'a str {
        &self.source[self.position..]
    }

    pub fn peek_char(&self) -> Option<char> {
        self.get_remaining_text().chars().next()
    }

    pub fn is_at_token(&self, text: &str) -> bool {
        self.get_remaining_text().starts_with(text)
    }

    pub fn is_at_continuation(&self) -> bool {
        self.is_at_token("`\n") || self.is_at_token("`\r")
    }

    pub fn take_char(&mut self) -> Option<char> {
        let c = self.peek_char()?;
        self.position += c.len_utf8();
        Some(c)
    }

    pub fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        let rest = self.get_remaining_text();
        let length = rest.find(|c| !predicate(c)).unwrap_or(rest.len());
        self.position += length;
        &rest[..length]
    }

    pub fn consume_token(&mut self, text: &str) -> bool {
        let is_match = self.is_at_token(text);
        if is_match {
            self.position += text.len();
        }
        is_match
    }

    pub fn consume_newline(&mut self) -> bool {
        self.consume_token("\r\n") || self.consume_token("\n") || self.consume_token("\r")
    }

    pub fn expect_token(&mut self, text: &'static str) -> ParseResult<()> {
        if self.consume_token(text) {
            Ok(())
        } else {
            Err(ParseErrorKind::Expected(text))
        }
    }

    pub fn get_span_since(&self, start: usize) -> Span {
        Span::new(start, self.position)
    }

    /// Calls `parse` one nesting level deeper. All recursion in the parser goes through this
    /// function.
    pub fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.depth == MAX_DEPTH {
            return Err(ParseErrorKind::TooDeep);
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Skips blanks, comments and continuations, up to the next token or the end of the line.
    pub fn skip_blanks(&mut self) -> ParseResult<()> {
        loop {
            self.take_while(is_blank);
            let start = self.position;
            if self.is_at_continuation() {
                self.take_char();
                self.consume_newline();
                continue;
            } else if self.consume_token("<#") {
                self.position += self
                    .get_remaining_text()
                    .find("#>")
                    .ok_or(ParseErrorKind::Expected("#>"))?
                    + "#>".len();
            } else if self.is_at_token("#") {
                self.take_while(|c| !is_newline(c));
            } else {
                return Ok(());
            }
            self.comments.push(self.get_span_since(start));
        }
    }

    /// Skips blanks, comments and newlines, up to the next token.
    pub fn skip_lines(&mut self) -> ParseResult<()> {
        self.skip_blanks()?;
        while self.consume_newline() {
            self.skip_blanks()?;
        }
        Ok(())
    }
}
