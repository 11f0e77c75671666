//! Parses redirects.

use super::cursor::BashParser;
use crate::shell::*;

/// The meaning of a redirect operator before its target is parsed.
#[derive(Clone, Copy)]
enum RedirectToken {
    Simple(RedirectOperator),
    StdoutAndStderr(RedirectOperator),
    DuplicateOutput,
    Heredoc { strips_tabs: bool },
}

/// Longer operators come before their prefixes.
const OPERATORS: [(&str, RedirectToken); 12] = [
    (
        "&>>",
        RedirectToken::StdoutAndStderr(RedirectOperator::Append),
    ),
    (
        "&>",
        RedirectToken::StdoutAndStderr(RedirectOperator::Write),
    ),
    ("<<<", RedirectToken::Simple(RedirectOperator::Herestring)),
    ("<<-", RedirectToken::Heredoc { strips_tabs: true }),
    ("<<", RedirectToken::Heredoc { strips_tabs: false }),
    ("<>", RedirectToken::Simple(RedirectOperator::ReadWrite)),
    ("<&", RedirectToken::Simple(RedirectOperator::Duplicate)),
    ("<", RedirectToken::Simple(RedirectOperator::Read)),
    (">>", RedirectToken::Simple(RedirectOperator::Append)),
    (">&", RedirectToken::DuplicateOutput),
    (">|", RedirectToken::Simple(RedirectOperator::Write)),
    (">", RedirectToken::Simple(RedirectOperator::Write)),
];

impl BashParser<'_> {
    /// Parses the redirect at the current offset, if there is one.
    pub fn parse_redirect(&mut self) -> ParseResult<Option<Redirect>> {
        if !matches!(
            self.peek_byte(),
            Some(b'<' | b'>' | b'&' | b'{' | b'0'..=b'9')
        ) {
            return Ok(None);
        }
        let start = self.offset;
        let mut descriptor = self.parse_descriptor();
        let is_process_substitution = self.is_at_token("<(") || self.is_at_token(">(");
        let Some((_, redirect_token)) = OPERATORS
            .into_iter()
            .find(|(token, _)| !is_process_substitution && self.consume_token(token))
        else {
            self.offset = start;
            return Ok(None);
        };
        self.skip_blanks();
        let target = self
            .parse_word()?
            .ok_or(ParseErrorKind::Expected("a redirect target"))?;
        // zsh parses `>!` as an operator and `<1-9>` as a glob, and `>&1>x` is ambiguous in bash.
        let source_text = &self.source[target.span.start..target.span.end];
        let is_range = source_text.contains('-')
            && source_text
                .bytes()
                .all(|byte| byte == b'-' || byte.is_ascii_digit());
        let adjoins_next_redirect = matches!(self.peek_byte(), Some(b'<' | b'>'))
            && (is_range || source_text.bytes().all(|byte| byte.is_ascii_digit()));
        if source_text.starts_with('!') || adjoins_next_redirect {
            self.record_ambiguity_since(start);
        }
        let operator = match redirect_token {
            RedirectToken::Simple(operator) => operator,
            RedirectToken::StdoutAndStderr(operator) => {
                descriptor = Descriptor::All;
                operator
            }
            RedirectToken::DuplicateOutput
                if target.as_literal().is_some_and(is_descriptor_target) =>
            {
                RedirectOperator::Duplicate
            }
            RedirectToken::DuplicateOutput => RedirectOperator::WriteBoth,
            RedirectToken::Heredoc { strips_tabs } => {
                RedirectOperator::Heredoc(self.open_heredoc(&target, strips_tabs))
            }
        };
        Ok(Some(Redirect {
            descriptor,
            operator,
            span: Span::new(start, target.span.end),
            target,
        }))
    }

    /// Consumes the digits or `{name}` that immediately precede a `<` or `>`.
    fn parse_descriptor(&mut self) -> Descriptor {
        if !matches!(self.peek_byte(), Some(b'0'..=b'9' | b'{')) {
            return Descriptor::Default;
        }
        let mut text = String::new();
        let mut offset = self.offset;
        let next = loop {
            match self.find_next_byte(offset) {
                (Some(byte), position)
                    if byte.is_ascii_alphanumeric() || b"_{}[]".contains(&byte) =>
                {
                    text.push(char::from(byte));
                    offset = position + 1;
                }
                (next, _) => break next,
            }
        };
        let descriptor = match text.parse() {
            _ if !matches!(next, Some(b'<' | b'>')) => return Descriptor::Default,
            Ok(number) => Descriptor::Number(number),
            Err(_) if text.starts_with('{') && text.ends_with('}') && text.len() > 2 => {
                Descriptor::Named
            }
            Err(_) => return Descriptor::Default,
        };
        let start = std::mem::replace(&mut self.offset, offset);
        // zsh accepts only one digit, and passes a longer number to the command as an argument.
        if offset - start > 1 {
            self.record_ambiguity_since(start);
        }
        descriptor
    }
}

fn is_descriptor_target(target: &str) -> bool {
    let digits = target.trim_suffix('-');
    !target.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}
