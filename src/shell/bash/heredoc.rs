//! Heredocs. The operator registers one, and its body is parsed after the end of that line.

use std::borrow::Cow;

use super::cursor::BashParser;
use super::word::InterpolationContext;
use crate::shell::*;

pub struct PendingHeredoc {
    id: HeredocId,
    delimiter: String,
    strips_tabs: bool,
    delimiter_span: Span,
}

impl<'a> BashParser<'a> {
    pub fn open_heredoc(&mut self, delimiter: &Word, strips_tabs: bool) -> HeredocId {
        let opener = delimiter.span;
        let source_text = &self.source[opener.start..opener.end];
        // A delimiter is never expanded, and shells disagree on the meaning of these characters in
        // one.
        if source_text.contains(['$', '`', '\n']) || source_text.starts_with('-') {
            self.dialect_ambiguities.push(opener);
        }
        let id = HeredocId(self.heredocs.len());
        self.heredocs.push(Heredoc {
            is_quoted: source_text.replace("\\\n", "").contains(['\'', '"', '\\']),
            ..Heredoc::default()
        });
        self.pending_heredocs.push(PendingHeredoc {
            id,
            delimiter: delimiter.as_literal().unwrap_or(source_text).to_owned(),
            strips_tabs,
            delimiter_span: opener,
        });
        id
    }

    /// Discards the pending heredocs, which have no body, and records each as a dialect ambiguity.
    pub fn discard_pending_heredocs(&mut self) {
        self.dialect_ambiguities.extend(
            self.pending_heredocs
                .drain(..)
                .map(|pending| pending.delimiter_span),
        );
    }

    pub fn parse_heredoc_bodies(&mut self) -> ParseResult<()> {
        for pending in std::mem::take(&mut self.pending_heredocs) {
            let quoted = self.heredocs[pending.id.0].is_quoted;
            let span = self.scan_heredoc_body(&pending, quoted);
            let text = &self.source[span.start..span.end];
            // bash 3.2 ignores heredocs when it scans for the closing parenthesis of a
            // substitution.
            if self.in_substitution && has_unmatched_closing_parenthesis(text) {
                self.dialect_ambiguities.push(span);
            }
            let parts = if !quoted {
                match self.parse_within_span(span, |parser| {
                    parser.parse_interpolated_text(InterpolationContext::HeredocBody)
                })? {
                    Some(parts) => parts,
                    None => vec![WordPart {
                        kind: PartKind::Opaque {
                            kind: OpaqueKind::Expansion,
                            parts: Vec::new(),
                        },
                        span,
                    }],
                }
            } else if pending.strips_tabs {
                let stripped = text
                    .split_inclusive('\n')
                    .map(|line| line.trim_start_matches('\t'))
                    .collect();
                vec![WordPart {
                    kind: PartKind::Quoted(stripped),
                    span,
                }]
            } else {
                vec![WordPart {
                    kind: PartKind::Quoted(text.to_owned()),
                    span,
                }]
            };
            self.heredocs[pending.id.0] = Heredoc {
                is_quoted: quoted,
                span,
                parts,
            };
        }
        Ok(())
    }

    /// Advances past the terminator of `pending`, and returns the span of the lines before it.
    fn scan_heredoc_body(&mut self, pending: &PendingHeredoc, quoted: bool) -> Span {
        let start = self.offset;
        while self.offset < self.end {
            let line_start = self.offset;
            let line = self.read_heredoc_line(quoted);
            let text = if pending.strips_tabs {
                line.trim_start_matches('\t')
            } else {
                &line
            };
            match text.strip_prefix(&pending.delimiter) {
                Some("") => return Span::new(start, line_start),
                // Inside `$( )`, bash also ends the body at a line such as `EOF)`.
                Some(rest) if self.in_substitution && rest.contains(')') => {
                    self.record_ambiguity_since(line_start);
                    if let Cow::Borrowed(line) = line {
                        self.offset = line_start + line.len() - rest.len();
                    }
                    return Span::new(start, line_start);
                }
                _ => {}
            }
        }
        self.dialect_ambiguities.push(pending.delimiter_span);
        self.get_span_since(start)
    }

    /// Reads one line of a heredoc body. Unless `quoted`, continued lines are joined, as bash does
    /// before it compares a line with the delimiter.
    fn read_heredoc_line(&mut self, quoted: bool) -> Cow<'a, str> {
        let start = self.offset;
        let mut line = Cow::Borrowed("");
        loop {
            let piece = self.take_until(|byte| byte == b'\n');
            let has_newline = self.take_char().is_some();
            let backslash_count = piece.len() - piece.trim_end_matches('\\').len();
            if quoted || !has_newline || backslash_count.is_multiple_of(2) {
                if matches!(line, Cow::Borrowed(_)) {
                    return Cow::Borrowed(piece);
                }
                self.record_ambiguity_since(start);
                return line + piece;
            }
            line.to_mut().push_str(&piece[..piece.len() - 1]);
        }
    }
}

/// Returns true if a scan of `text` that pairs quotes and parentheses finds an unmatched `)`.
fn has_unmatched_closing_parenthesis(text: &str) -> bool {
    let mut open_count = 0;
    let mut quote = None;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\\', None | Some(b'"' | b'`')) => drop(bytes.next()),
            (_, Some(closing_quote)) if byte == closing_quote => quote = None,
            (b'\'' | b'"' | b'`', None) => quote = Some(byte),
            (b'(', None) => open_count += 1,
            (b')', None) if open_count == 0 => return true,
            (b')', None) => open_count -= 1,
            _ => {}
        }
    }
    false
}
