//! Parses statements, pipelines and simple commands.

use super::cursor::BashParser;
use crate::shell::*;

/// Keywords that terminate a list.
const LIST_TERMINATORS: [&str; 8] = ["then", "do", "done", "fi", "elif", "else", "esac", "}"];

impl BashParser<'_> {
    pub fn parse_list(&mut self) -> ParseResult<StatementList> {
        let mut list = Vec::new();
        self.parse_nested(|parser| parser.parse_statements_into(&mut list))?;
        Ok(list)
    }

    /// Appends statements to `list` up to the list's terminator, which is not consumed.
    pub fn parse_statements_into(&mut self, list: &mut StatementList) -> ParseResult<()> {
        loop {
            self.skip_lines()?;
            if self.is_at_list_end() {
                return Ok(());
            }
            let mut statement = self.parse_and_or_list()?;
            statement.is_background = self.consume_token("&");
            let has_separator = statement.is_background
                || self.peek_byte() == Some(b'\n')
                || (!self.is_at_list_end() && self.consume_token(";"));
            if !has_separator && !self.is_at_list_end() {
                return Err(ParseErrorKind::Expected("the end of the command"));
            }
            push_with_minimal_capacity(list, statement);
        }
    }

    fn is_at_list_end(&mut self) -> bool {
        match self.peek_byte() {
            None | Some(b')') => true,
            Some(b';') => self.is_at_token(";;") || self.is_at_token(";&"),
            _ => LIST_TERMINATORS
                .iter()
                .any(|keyword| self.is_at_keyword(keyword)),
        }
    }

    fn parse_and_or_list(&mut self) -> ParseResult<Statement> {
        let mut pipelines = vec![self.parse_pipeline(ListOperator::First)?];
        while let Some((_, link)) = [("&&", ListOperator::And), ("||", ListOperator::Or)]
            .into_iter()
            .find(|(token, _)| self.consume_token(token))
        {
            self.skip_lines()?;
            pipelines.push(self.parse_pipeline(link)?);
        }
        let span = pipelines[0]
            .span
            .extend_to(pipelines[pipelines.len() - 1].span);
        Ok(Statement {
            pipelines,
            is_background: false,
            span,
        })
    }

    fn parse_pipeline(&mut self, link: ListOperator) -> ParseResult<Pipeline> {
        let start = self.offset;
        let mut negated = false;
        let mut timed = None;
        loop {
            let keyword_start = self.offset;
            if self.consume_keyword("!") {
                negated = !negated;
            } else if self.consume_keyword("time") {
                timed = Some(self.get_span_since(keyword_start));
                self.skip_blanks();
                if self.consume_keyword("-p") {
                    timed = Some(self.get_span_since(keyword_start));
                }
            } else {
                break;
            }
            self.skip_blanks();
        }
        let mut commands = Vec::with_capacity(1);
        loop {
            let mut command = self.parse_command()?;
            let pipe_start = self.offset;
            let end = command.span.end;
            let is_piped = !self.is_at_token("||") && self.consume_token("|");
            if is_piped && self.consume_token("&") {
                command.redirects.push(create_stderr_to_stdout_redirect(
                    self.get_span_since(pipe_start),
                ));
            }
            commands.push(command);
            if !is_piped {
                return Ok(Pipeline {
                    list_operator: link,
                    is_negated: negated,
                    time_span: timed,
                    commands,
                    span: Span::new(start, end),
                });
            }
            self.skip_lines()?;
        }
    }

    /// Parses one command, and skips the blanks after it.
    pub fn parse_command(&mut self) -> ParseResult<Command> {
        if self.is_at_list_end() {
            return Err(ParseErrorKind::Expected("a command"));
        }
        let start = self.offset;
        let Some(kind) = self.parse_compound_command()? else {
            return self.parse_simple_command();
        };
        let mut command = Command {
            kind,
            redirects: Vec::new(),
            span: self.get_span_since(start),
        };
        self.skip_blanks();
        while let Some(redirect) = self.parse_redirect()? {
            command.span.end = redirect.span.end;
            command.redirects.push(redirect);
            self.skip_blanks();
        }
        Ok(command)
    }

    fn parse_simple_command(&mut self) -> ParseResult<Command> {
        let mut span = self.get_span_since(self.offset);
        let mut simple = SimpleCommand::default();
        let mut redirects = Vec::new();
        loop {
            if let Some(redirect) = self.parse_redirect()? {
                span.end = redirect.span.end;
                push_with_minimal_capacity(&mut redirects, redirect);
            } else if let Some(word) = self.parse_word()? {
                span.end = word.span.end;
                if simple.words.is_empty()
                    && let Some(name_length) = find_assignment_name_length(&word)
                {
                    push_with_minimal_capacity(
                        &mut simple.assignments,
                        split_assignment(word, name_length),
                    );
                } else {
                    push_with_minimal_capacity(&mut simple.words, word);
                }
            } else {
                break;
            }
            self.skip_blanks();
        }
        if span.start == span.end {
            return Err(ParseErrorKind::Expected("a command"));
        }
        let is_name =
            simple.words.len() == 1 && simple.assignments.is_empty() && redirects.is_empty();
        if is_name && self.is_at_token("(") {
            let kind = self.parse_function_definition(simple.words.remove(0))?;
            return Ok(Command {
                kind,
                redirects,
                span: self.get_span_since(span.start),
            });
        }
        Ok(Command {
            kind: CommandKind::Simple(simple),
            redirects,
            span,
        })
    }
}

/// Returns the byte length of the text before `=`, if `word` starts with `name=`, `name+=` or
/// `name[index]=`.
fn find_assignment_name_length(word: &Word) -> Option<usize> {
    let PartKind::Unquoted(text) = &word.parts.first()?.kind else {
        return None;
    };
    let (name, _) = text.split_once('=')?;
    let variable = name.trim_suffix('+');
    let variable = variable
        .strip_suffix(']')
        .and_then(|subscripted| subscripted.split_once('['))
        .map_or(variable, |(array, _)| array);
    if is_variable_name(variable) {
        Some(name.len())
    } else {
        None
    }
}

fn split_assignment(word: Word, name_length: usize) -> Assignment {
    let span = word.span;
    let mut parts = word.parts;
    let start = span.start + name_length + 1;
    let mut name = String::new();
    if let Some(WordPart {
        kind: PartKind::Unquoted(text),
        span,
    }) = parts.first_mut()
    {
        name = text.drain(..=name_length).collect();
        span.start = start;
    }
    name.truncate(name_length);
    Assignment {
        name,
        value: Word::new(parts, Span::new(start, span.end)),
        span,
    }
}

fn create_stderr_to_stdout_redirect(span: Span) -> Redirect {
    let target = Word::from_single_part(PartKind::Unquoted("1".to_owned()), span);
    Redirect {
        descriptor: Descriptor::Number(2),
        operator: RedirectOperator::Duplicate,
        target,
        span,
    }
}
