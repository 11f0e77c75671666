//! The parser's state and token-level operations. These skip line continuations, as bash does.

use super::heredoc::PendingHeredoc;
use crate::shell::{Heredoc, MAX_DEPTH, ParseErrorKind, ParseResult, Span};

pub struct BashParser<'a> {
    pub source: &'a str,
    pub offset: usize,
    /// The end offset of the text being parsed. It is less than `source.len()` inside backticks or
    /// a heredoc body.
    pub end: usize,
    depth: usize,
    pub in_substitution: bool,
    pub pending_heredocs: Vec<PendingHeredoc>,
    pub heredocs: Vec<Heredoc>,
    pub comments: Vec<Span>,
    pub dialect_ambiguities: Vec<Span>,
}

/// Returns true if `byte` terminates a word. A carriage return or Unicode whitespace does not.
pub fn is_word_terminator(byte: u8) -> bool {
    matches!(
        byte,
        b' ' | b'\t' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>'
    )
}

impl<'a> BashParser<'a> {
    pub fn new(source: &'a str) -> Self {
        Self {
            source,
            offset: 0,
            end: source.len(),
            depth: 0,
            in_substitution: false,
            pending_heredocs: Vec::new(),
            heredocs: Vec::new(),
            comments: Vec::new(),
            dialect_ambiguities: Vec::new(),
        }
    }

    pub fn get_remaining_text(&self) -> &'a str {
        &self.source[self.offset..self.end]
    }

    pub fn get_span_since(&self, start: usize) -> Span {
        Span::new(start, self.offset)
    }

    pub fn record_ambiguity_since(&mut self, start: usize) {
        self.dialect_ambiguities.push(self.get_span_since(start));
    }

    /// Returns the first byte at or after `offset` that is not part of a line continuation, and its
    /// offset.
    pub fn find_next_byte(&self, mut offset: usize) -> (Option<u8>, usize) {
        let bytes = &self.source.as_bytes()[..self.end];
        while bytes.get(offset..offset + 2) == Some(b"\\\n") {
            offset += 2;
        }
        // Trailing newlines are stripped from a call before parsing, so a final continuation is a
        // lone backslash.
        if offset + 1 == self.source.len() && bytes.get(offset) == Some(&b'\\') {
            offset += 1;
        }
        (bytes.get(offset).copied(), offset)
    }

    #[inline(always)]
    pub fn peek_byte(&mut self) -> Option<u8> {
        if self.offset >= self.end {
            return None;
        }
        match self.source.as_bytes().get(self.offset) {
            Some(b'\\') => self.peek_past_continuations(),
            byte => byte.copied(),
        }
    }

    #[cold]
    fn peek_past_continuations(&mut self) -> Option<u8> {
        let (byte, offset) = self.find_next_byte(self.offset);
        let skipped_last_backslash =
            offset > self.offset && offset == self.source.len() && self.source.ends_with('\\');
        self.offset = offset;
        if skipped_last_backslash {
            // Without a newline, the backslash is either literal or escapes the text that the
            // harness appends.
            self.record_ambiguity_since(offset - 1);
        }
        byte
    }

    /// Returns the end offset of `token` if it is next in the input.
    #[inline(always)]
    fn find_token_end(&self, token: &str) -> Option<usize> {
        // Each command is compared with dozens of tokens, and the first byte excludes nearly all of
        // them.
        let next = *self.source.as_bytes().get(self.offset)?;
        if next != b'\\' && token.as_bytes().first() != Some(&next) {
            return None;
        }
        self.find_token_end_across_lines(token)
    }

    #[inline(never)]
    fn find_token_end_across_lines(&self, token: &str) -> Option<usize> {
        let mut end = self.offset;
        for expected in token.bytes() {
            let (byte, offset) = self.find_next_byte(end);
            if byte != Some(expected) {
                return None;
            }
            end = offset + 1;
        }
        Some(end)
    }

    pub fn is_at_token(&self, token: &str) -> bool {
        self.find_token_end(token).is_some()
    }

    #[inline]
    pub fn consume_token(&mut self, token: &str) -> bool {
        self.peek_byte();
        let start = self.offset;
        let Some(end) = self.find_token_end(token) else {
            return false;
        };
        self.offset = end;
        if end - start > token.len() {
            // Shells differ on a token that a continuation splits.
            self.record_ambiguity_since(start);
        }
        true
    }

    /// Returns true if `keyword` is next in the input as a complete, unquoted word.
    #[inline(always)]
    pub fn is_at_keyword(&self, keyword: &str) -> bool {
        self.find_token_end(keyword)
            .is_some_and(|end| self.is_word_end(end))
    }

    #[inline(never)]
    fn is_word_end(&self, offset: usize) -> bool {
        self.find_next_byte(offset).0.is_none_or(is_word_terminator)
    }

    #[inline(always)]
    pub fn consume_keyword(&mut self, keyword: &str) -> bool {
        self.is_at_keyword(keyword) && self.consume_token(keyword)
    }

    pub fn expect_token(&mut self, token: &'static str) -> ParseResult<()> {
        if self.consume_token(token) {
            Ok(())
        } else {
            Err(ParseErrorKind::Expected(token))
        }
    }

    pub fn expect_keyword(&mut self, keyword: &'static str) -> ParseResult<()> {
        if self.consume_keyword(keyword) {
            Ok(())
        } else {
            Err(ParseErrorKind::Expected(keyword))
        }
    }

    /// Consumes the next character, even if it is the backslash of a line continuation.
    pub fn take_char(&mut self) -> Option<char> {
        let next = self.get_remaining_text().chars().next()?;
        self.offset += next.len_utf8();
        Some(next)
    }

    /// Consumes bytes up to the first that `stop` accepts. `stop` must not accept a UTF-8
    /// continuation byte.
    pub fn take_until(&mut self, stop: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.get_remaining_text();
        let taken = &rest[..rest.bytes().position(stop).unwrap_or(rest.len())];
        self.offset += taken.len();
        taken
    }

    /// Skips blanks and a comment, up to the next token or the end of the line.
    pub fn skip_blanks(&mut self) {
        while matches!(self.peek_byte(), Some(b' ' | b'\t')) {
            self.offset += 1;
        }
        if self.peek_byte() == Some(b'#') {
            let start = self.offset;
            self.take_until(|byte| byte == b'\n');
            self.comments.push(self.get_span_since(start));
        }
    }

    /// Skips blanks, comments and newlines, and parses the pending heredoc bodies after each
    /// newline.
    pub fn skip_lines(&mut self) -> ParseResult<()> {
        self.skip_blanks();
        while self.consume_token("\n") {
            self.parse_heredoc_bodies()?;
            self.skip_blanks();
        }
        Ok(())
    }

    pub fn parse_nested<T>(
        &mut self,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<T> {
        if self.depth >= MAX_DEPTH {
            return Err(ParseErrorKind::TooDeep);
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    /// Calls `parse` on `span`, which bash parses only when it executes it. A syntax error in
    /// `span` does not affect the remaining text, so it returns `None` and records a dialect
    /// ambiguity.
    pub fn parse_within_span<T>(
        &mut self,
        span: Span,
        parse: impl FnOnce(&mut Self) -> ParseResult<T>,
    ) -> ParseResult<Option<T>> {
        let saved_state = (
            self.offset,
            self.end,
            self.in_substitution,
            std::mem::take(&mut self.pending_heredocs),
        );
        (self.offset, self.end, self.in_substitution) = (span.start, span.end, false);
        let result = self.parse_nested(parse);
        let is_fully_parsed = self.peek_byte().is_none();
        self.discard_pending_heredocs();
        (
            self.offset,
            self.end,
            self.in_substitution,
            self.pending_heredocs,
        ) = saved_state;
        match result {
            Err(ParseErrorKind::TooDeep) => Err(ParseErrorKind::TooDeep),
            Ok(value) if is_fully_parsed => Ok(Some(value)),
            _ => {
                self.dialect_ambiguities.push(span);
                Ok(None)
            }
        }
    }
}
