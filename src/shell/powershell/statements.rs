//! Parses statements, pipelines, commands, loops and redirects.

use super::cursor::{PowerShellParser, is_blank, is_newline};
use super::strings::is_quote;
use super::words::WordMode;
use crate::shell::{
    Branch, Command, CommandKind, Descriptor, ListOperator, LoopKind, ParseErrorKind, ParseResult,
    PartKind, Pipeline, Redirect, RedirectOperator, SimpleCommand, Span, Statement, StatementList,
    Word, push_with_minimal_capacity,
};

/// The kind of syntax between a pair of brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BracketContents {
    Statements,
    /// The `key = value` entries of a hash table, in which an unquoted key is not a command.
    HashEntries,
}

impl PowerShellParser<'_> {
    /// Parses the next top-level statement. Returns `None` at the end of the input.
    pub fn parse_top_level_statement(&mut self) -> ParseResult<Option<Statement>> {
        match self.parse_statement(BracketContents::Statements)? {
            None if self.peek_char().is_some() => Err(ParseErrorKind::Expected("a command")),
            statement => Ok(statement),
        }
    }

    /// Parses statements up to and including `closer`.
    fn parse_list(
        &mut self,
        contents: BracketContents,
        closer: &'static str,
    ) -> ParseResult<StatementList> {
        self.parse_nested(|parser| {
            let mut list = Vec::new();
            while let Some(statement) = parser.parse_statement(contents)? {
                push_with_minimal_capacity(&mut list, statement);
            }
            parser.expect_token(closer)?;
            Ok(list)
        })
    }

    /// Like `parse_list`, for brackets inside a word, where only a statement after a separator is a
    /// command.
    pub fn parse_bracketed_list(
        &mut self,
        contents: BracketContents,
        closer: &'static str,
    ) -> ParseResult<StatementList> {
        self.skip_blanks()?;
        let start = self.position;
        let mut list = self.parse_list(contents, closer)?;
        if list.first().is_some_and(|first| first.span.start == start) {
            make_first_command_opaque(&mut list);
        }
        Ok(list)
    }

    /// Parses the next statement. Returns `None` at a closing bracket or the end of the input.
    fn parse_statement(&mut self, contents: BracketContents) -> ParseResult<Option<Statement>> {
        self.skip_lines()?;
        while self.consume_token(";") || self.consume_token("|") || self.consume_token("&&") {
            self.skip_lines()?;
        }
        if matches!(self.peek_char(), None | Some(')' | '}')) {
            return Ok(None);
        }
        let mut statement = self.parse_pipeline_chain(contents)?;
        statement.is_background = self.consume_token("&");
        Ok(Some(statement))
    }

    /// Parses pipelines joined by `&&` and `||`.
    fn parse_pipeline_chain(&mut self, contents: BracketContents) -> ParseResult<Statement> {
        let first = self.parse_pipeline(ListOperator::First, contents)?;
        let mut statement = Statement {
            span: first.span,
            pipelines: vec![first],
            is_background: false,
        };
        loop {
            let link = if self.consume_token("&&") {
                ListOperator::And
            } else if self.consume_token("||") {
                ListOperator::Or
            } else {
                return Ok(statement);
            };
            self.skip_lines()?;
            let next = self.parse_pipeline(link, BracketContents::Statements)?;
            statement.span = statement.span.extend_to(next.span);
            statement.pipelines.push(next);
        }
    }

    fn parse_pipeline(
        &mut self,
        link: ListOperator,
        contents: BracketContents,
    ) -> ParseResult<Pipeline> {
        let first = self.parse_command(contents)?;
        let mut span = first.span;
        let mut commands = vec![first];
        while self.consume_pipe() {
            self.skip_lines()?;
            let next = self.parse_command(BracketContents::Statements)?;
            span = span.extend_to(next.span);
            commands.push(next);
        }
        Ok(Pipeline {
            list_operator: link,
            is_negated: false,
            time_span: None,
            commands,
            span,
        })
    }

    /// Consumes a `|`, which may also be at the start of a following line.
    fn consume_pipe(&mut self) -> bool {
        let remaining_text = self.get_remaining_text().trim_start();
        let is_match = remaining_text.starts_with('|') && !remaining_text.starts_with("||");
        if is_match {
            self.position = self.source.len() - remaining_text.len() + 1;
        }
        is_match
    }

    fn parse_command(&mut self, contents: BracketContents) -> ParseResult<Command> {
        let start = self.position;
        if contents == BracketContents::HashEntries
            || is_expression_start(self.get_remaining_text())
        {
            return self.parse_words_and_redirects(WordMode::Expression);
        }
        let (polarity, branch) = if self.consume_keyword("while") {
            let condition = self.parse_loop_clause("(", ")")?;
            (
                LoopKind::While,
                Branch {
                    condition,
                    body: self.parse_loop_clause("{", "}")?,
                },
            )
        } else if self.consume_keyword("do") {
            let body = self.parse_loop_clause("{", "}")?;
            (
                self.parse_loop_keyword()?,
                Branch {
                    condition: self.parse_loop_clause("(", ")")?,
                    body,
                },
            )
        } else {
            return self.parse_words_and_redirects(WordMode::Argument);
        };
        let kind = CommandKind::Loop {
            loop_kind: polarity,
            branch,
        };
        Ok(Command {
            kind,
            redirects: Vec::new(),
            span: self.get_span_since(start),
        })
    }

    fn consume_keyword(&mut self, keyword: &str) -> bool {
        let is_match = self
            .get_remaining_text()
            .split_at_checked(keyword.len())
            .is_some_and(|(word, after)| {
                word.eq_ignore_ascii_case(keyword)
                    && after.trim_start().starts_with(['(', '{', '<', '#', '`'])
            });
        if is_match {
            self.position += keyword.len();
        }
        is_match
    }

    fn parse_loop_keyword(&mut self) -> ParseResult<LoopKind> {
        self.skip_lines()?;
        if self.consume_keyword("while") {
            Ok(LoopKind::While)
        } else if self.consume_keyword("until") {
            Ok(LoopKind::Until)
        } else {
            Err(ParseErrorKind::Expected("while or until"))
        }
    }

    /// Parses a loop's condition or body, between `opener` and `closer`.
    fn parse_loop_clause(
        &mut self,
        opener: &'static str,
        closer: &'static str,
    ) -> ParseResult<StatementList> {
        self.skip_lines()?;
        self.expect_token(opener)?;
        self.parse_list(BracketContents::Statements, closer)
    }

    fn parse_words_and_redirects(&mut self, mode: WordMode) -> ParseResult<Command> {
        let start = self.position;
        let mut words = Vec::from_iter(self.parse_invocation_operator());
        let mut redirects = Vec::new();
        let mut body = Vec::new();
        let mut end = self.position;
        loop {
            self.skip_blanks()?;
            if let Some(redirect) = self.parse_redirect()? {
                push_with_minimal_capacity(&mut redirects, redirect);
            } else if mode == WordMode::Expression && self.is_at_token("+") {
                words.push(self.parse_single_character_word());
            } else if mode == WordMode::Expression && self.is_at_token("=") {
                words.push(self.parse_single_character_word());
                self.skip_lines()?;
                let value = self.parse_nested(|parser| {
                    parser.parse_pipeline_chain(BracketContents::Statements)
                })?;
                end = value.span.end;
                body = vec![value];
                break;
            } else {
                let word = self.parse_word(mode)?;
                if word.parts.is_empty() {
                    break;
                }
                let has_trailing_comma = word.parts.last().is_some_and(
                    |last| matches!(&last.kind, PartKind::Unquoted(text) if text.ends_with(',')),
                );
                push_with_minimal_capacity(&mut words, word);
                if has_trailing_comma {
                    end = self.position;
                    self.skip_lines()?;
                    continue;
                }
            }
            end = self.position;
        }
        if end == start {
            return Err(ParseErrorKind::Expected("a command"));
        }
        let kind = match mode {
            WordMode::Expression => CommandKind::Opaque { words, body },
            _ => CommandKind::Simple(SimpleCommand {
                assignments: Vec::new(),
                words,
            }),
        };
        Ok(Command {
            kind,
            redirects,
            span: Span::new(start, end),
        })
    }

    /// Parses the call operator `&` or the dot-source operator `.`. Neither requires a following
    /// blank.
    fn parse_invocation_operator(&mut self) -> Option<Word> {
        let is_dot_operator = self
            .get_remaining_text()
            .strip_prefix('.')
            .is_some_and(|rest| {
                rest.starts_with(|c: char| {
                    is_blank(c) || is_newline(c) || is_quote(c) || "$({".contains(c)
                })
            });
        if is_dot_operator || self.is_at_token("&") {
            Some(self.parse_single_character_word())
        } else {
            None
        }
    }

    pub fn parse_single_character_word(&mut self) -> Word {
        let start = self.position;
        Word::from_single_part(
            PartKind::Unquoted(String::from_iter(self.take_char())),
            self.get_span_since(start),
        )
    }

    fn parse_redirect(&mut self) -> ParseResult<Option<Redirect>> {
        let start = self.position;
        let (descriptor, length) = match self.get_remaining_text().as_bytes() {
            [b'>', ..] => (Descriptor::Default, 1),
            [b'*', b'>', ..] => (Descriptor::All, 2),
            [digit @ b'1'..=b'6', b'>', ..] => (Descriptor::Number(u32::from(digit - b'0')), 2),
            _ => return Ok(None),
        };
        self.position += length;
        let file_operator = if self.consume_token(">") {
            RedirectOperator::Append
        } else {
            RedirectOperator::Write
        };
        self.skip_blanks()?;
        let (operator, target) =
            if let [b'&', b'1'..=b'6', ..] = self.get_remaining_text().as_bytes() {
                self.take_char();
                (
                    RedirectOperator::Duplicate,
                    self.parse_single_character_word(),
                )
            } else {
                (file_operator, self.parse_word(WordMode::Argument)?)
            };
        if target.parts.is_empty() {
            return Err(ParseErrorKind::Expected("a file to redirect to"));
        }
        Ok(Some(Redirect {
            descriptor,
            operator,
            target,
            span: self.get_span_since(start),
        }))
    }
}

/// Converts the first command of `list` to an opaque node with the same words.
fn make_first_command_opaque(list: &mut StatementList) {
    let Some(first) = list.first_mut() else {
        return;
    };
    let kind = &mut first.pipelines[0].commands[0].kind;
    match kind {
        CommandKind::Simple(simple) => {
            *kind = CommandKind::Opaque {
                words: std::mem::take(&mut simple.words),
                body: Vec::new(),
            };
        }
        CommandKind::Opaque { body, .. } => make_first_command_opaque(body),
        _ => {}
    }
}

/// Returns true if `text` starts with a value rather than a command name. `7z` is a name; `1..3` is
/// a value.
pub fn is_expression_start(text: &str) -> bool {
    let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    match text.chars().next() {
        Some('0'..='9') => {
            !after_number.starts_with(|c: char| c.is_alphabetic() || "_/\\".contains(c))
        }
        first => first.is_some_and(|c| is_quote(c) || "$@({[!,+-".contains(c)),
    }
}
