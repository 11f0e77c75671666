//! Parses groups, conditionals, loops, functions and `[[ ]]`.

use super::cursor::BashParser;
use crate::shell::*;

/// The lookahead for distinguishing `((a + b))` from `((a); b)`. The limit keeps parsing linear.
const MAX_ARITHMETIC_LOOKAHEAD_BYTES: usize = 512;

impl BashParser<'_> {
    /// Parses the compound command at the current offset, if there is one.
    pub fn parse_compound_command(&mut self) -> ParseResult<Option<CommandKind>> {
        Ok(Some(if self.is_at_arithmetic() {
            CommandKind::Opaque {
                words: vec![self.parse_arithmetic()?],
                body: Vec::new(),
            }
        } else if self.consume_token("(") {
            let body = self.parse_body()?;
            self.expect_token(")")?;
            CommandKind::Subshell(body)
        } else if self.consume_keyword("{") {
            CommandKind::Group(self.parse_body_until("}")?)
        } else if self.consume_keyword("if") {
            self.parse_if_command()?
        } else if self.consume_keyword("while") {
            self.parse_condition_loop(LoopKind::While)?
        } else if self.consume_keyword("until") {
            self.parse_condition_loop(LoopKind::Until)?
        } else if self.consume_keyword("for") {
            self.parse_for_loop()?
        } else if self.consume_keyword("select") {
            match self.parse_for_loop()? {
                CommandKind::For { words, body, .. } => CommandKind::Opaque {
                    words: words.unwrap_or_default(),
                    body,
                },
                opaque => opaque,
            }
        } else if self.consume_keyword("case") {
            self.parse_case_command()?
        } else if self.consume_keyword("[[") {
            self.parse_test_command()?
        } else if self.consume_keyword("function") {
            let name = self.parse_required_word()?;
            self.parse_function_definition(name)?
        } else if self.consume_keyword("coproc") {
            self.parse_coprocess()?
        } else {
            return Ok(None);
        }))
    }

    fn parse_body(&mut self) -> ParseResult<StatementList> {
        let list = self.parse_list()?;
        if list.is_empty() {
            return Err(ParseErrorKind::Expected("a command"));
        }
        Ok(list)
    }

    fn parse_body_until(&mut self, keyword: &'static str) -> ParseResult<StatementList> {
        let body = self.parse_body()?;
        self.expect_keyword(keyword)?;
        Ok(body)
    }

    fn parse_branch(&mut self, keyword: &'static str) -> ParseResult<Branch> {
        Ok(Branch {
            condition: self.parse_body_until(keyword)?,
            body: self.parse_body()?,
        })
    }

    fn parse_condition_loop(&mut self, polarity: LoopKind) -> ParseResult<CommandKind> {
        let branch = self.parse_branch("do")?;
        self.expect_keyword("done")?;
        Ok(CommandKind::Loop {
            loop_kind: polarity,
            branch,
        })
    }

    fn parse_if_command(&mut self) -> ParseResult<CommandKind> {
        let mut branches = vec![self.parse_branch("then")?];
        while self.consume_keyword("elif") {
            branches.push(self.parse_branch("then")?);
        }
        let otherwise = if self.consume_keyword("else") {
            self.parse_body()?
        } else {
            Vec::new()
        };
        self.expect_keyword("fi")?;
        Ok(CommandKind::If {
            branches,
            else_body: otherwise,
        })
    }

    fn parse_for_loop(&mut self) -> ParseResult<CommandKind> {
        self.skip_blanks();
        if self.is_at_token("((") {
            let words = vec![self.parse_arithmetic()?];
            return Ok(CommandKind::Opaque {
                words,
                body: self.parse_loop_body()?,
            });
        }
        let variable = self.parse_required_word()?;
        self.skip_lines()?;
        let mut words = None;
        if self.consume_keyword("in") {
            let words = words.insert(Vec::new());
            self.skip_blanks();
            while let Some(word) = self.parse_word()? {
                words.push(word);
                self.skip_blanks();
            }
        }
        Ok(CommandKind::For {
            variable,
            words,
            body: self.parse_loop_body()?,
        })
    }

    fn parse_loop_body(&mut self) -> ParseResult<StatementList> {
        self.skip_blanks();
        self.consume_token(";");
        self.skip_lines()?;
        if self.consume_keyword("{") {
            return self.parse_body_until("}");
        }
        self.expect_keyword("do")?;
        self.parse_body_until("done")
    }

    fn parse_case_command(&mut self) -> ParseResult<CommandKind> {
        let subject = self.parse_required_word()?;
        self.skip_lines()?;
        self.expect_keyword("in")?;
        let mut clauses = Vec::new();
        loop {
            self.skip_lines()?;
            if self.consume_keyword("esac") {
                return Ok(CommandKind::Case { subject, clauses });
            }
            self.consume_token("(");
            let mut patterns = vec![self.parse_required_word()?];
            while self.consume_token("|") {
                patterns.push(self.parse_required_word()?);
            }
            self.expect_token(")")?;
            clauses.push(CaseClause {
                patterns,
                body: self.parse_list()?,
            });
            if !([";;&", ";;", ";&"]
                .iter()
                .any(|token| self.consume_token(token))
                || self.is_at_keyword("esac"))
            {
                return Err(ParseErrorKind::Expected(";;"));
            }
        }
    }

    fn parse_test_command(&mut self) -> ParseResult<CommandKind> {
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.consume_keyword("]]") {
                return Ok(CommandKind::Test(words));
            }
            let start = self.offset;
            if let Some(word) = self.parse_word()? {
                words.push(word);
                continue;
            }
            let operator = ["&&", "||", "(", ")", "<", ">", "|"]
                .into_iter()
                .find(|token| self.consume_token(token));
            let kind =
                PartKind::Unquoted(operator.ok_or(ParseErrorKind::Expected("]]"))?.to_owned());
            words.push(Word::from_single_part(kind, self.get_span_since(start)));
        }
    }

    /// Parses the rest of a function definition, after `name`.
    pub fn parse_function_definition(&mut self, name: Word) -> ParseResult<CommandKind> {
        if self.consume_token("(") {
            self.skip_blanks();
            self.expect_token(")")?;
        }
        self.skip_lines()?;
        match self.parse_nested(Self::parse_command)? {
            Command {
                kind: CommandKind::Simple(_),
                ..
            } => Err(ParseErrorKind::Expected("a function body")),
            body => Ok(CommandKind::Function {
                name,
                body: Box::new(body),
            }),
        }
    }

    fn parse_coprocess(&mut self) -> ParseResult<CommandKind> {
        self.skip_blanks();
        let command = self.parse_nested(Self::parse_command)?;
        let span = command.span;
        let pipeline = Pipeline {
            list_operator: ListOperator::First,
            is_negated: false,
            time_span: None,
            commands: vec![command],
            span,
        };
        Ok(CommandKind::Opaque {
            words: Vec::new(),
            body: vec![Statement {
                pipelines: vec![pipeline],
                is_background: true,
                span,
            }],
        })
    }

    /// Returns true if the input starts with an arithmetic `((`. bash parses it as two subshells if
    /// the inner `)` is not followed by another.
    fn is_at_arithmetic(&self) -> bool {
        let Some(contents) = self.get_remaining_text().strip_prefix("((") else {
            return false;
        };
        let mut open_count = 1;
        let close_index = contents
            .bytes()
            .take(MAX_ARITHMETIC_LOOKAHEAD_BYTES)
            .position(|byte| {
                open_count += i32::from(byte == b'(') - i32::from(byte == b')');
                open_count == 0
            });
        close_index.is_none_or(|index| contents[index + 1..].starts_with(')'))
    }

    fn parse_arithmetic(&mut self) -> ParseResult<Word> {
        let start = self.offset;
        self.expect_token("(")?;
        let kind = PartKind::Opaque {
            kind: OpaqueKind::Syntax,
            parts: self.parse_balanced_text(b'(', ")")?,
        };
        Ok(Word::from_single_part(kind, self.get_span_since(start)))
    }
}
