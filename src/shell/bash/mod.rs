//! The bash parser: single-pass, with no backtracking and a nesting limit.

mod compound;
mod cursor;
mod expansion;
mod heredoc;
mod list;
mod redirect;
#[cfg(test)]
mod tests;
mod word;

use super::{ParseError, ParseErrorKind, Script, Shell, Span};
use cursor::BashParser;

pub fn parse_script(source: &str) -> Script {
    let mut parser = BashParser::new(source);
    let mut body = Vec::new();
    // The statements before a syntax error are retained, because bash executes them.
    let result = parser
        .parse_statements_into(&mut body)
        .and_then(|()| match parser.peek_byte() {
            None => Ok(()),
            Some(_) => Err(ParseErrorKind::Expected("a command")),
        });
    let error = result.err().map(|cause| {
        let start = body.last().map_or(0, |statement| statement.span.end);
        ParseError {
            span: Span::new(start, source.len()),
            kind: cause,
        }
    });
    parser.discard_pending_heredocs();
    Script {
        shell: Shell::Bash,
        source: source.to_owned(),
        body,
        heredocs: parser.heredocs,
        comments: parser.comments,
        dialect_ambiguities: parser.dialect_ambiguities,
        parse_error: error,
    }
}
