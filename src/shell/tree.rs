//! The syntax tree that both parsers build.

use super::{Shell, Word, WordPart};

/// A range of bytes in the command's text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Span {
    pub start: usize,
    pub end: usize,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self { start, end }
    }

    /// Returns the span from the start of `self` to the end of `last`.
    pub fn extend_to(self, last: Span) -> Self {
        Self::new(self.start, last.end)
    }

    pub fn contains(self, inner: Span) -> bool {
        self.start <= inner.start && inner.end <= self.end
    }
}

/// A parsed command string.
#[derive(Debug)]
pub struct Script {
    pub shell: Shell,
    pub source: String,
    /// The top-level statements. If there is a `parse_error`, only those before it.
    pub body: StatementList,
    /// The heredoc bodies, indexed by [`HeredocId`]. A body follows the line of its redirect, so it
    /// is stored separately.
    pub heredocs: Vec<Heredoc>,
    pub comments: Vec<Span>,
    /// Spans that zsh or an older bash parses differently. A grant requires this to be empty.
    pub dialect_ambiguities: Vec<Span>,
    pub parse_error: Option<ParseError>,
}

impl Script {
    pub fn get_text(&self, span: Span) -> &str {
        &self.source[span.start..span.end]
    }

    pub fn get_heredoc(&self, redirect: &Redirect) -> Option<&Heredoc> {
        match redirect.operator {
            RedirectOperator::Heredoc(HeredocId(index)) => self.heredocs.get(index),
            _ => None,
        }
    }
}

/// The error that stopped parsing. The text in `span` has no node in the tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParseError {
    pub span: Span,
    pub kind: ParseErrorKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseErrorKind {
    /// Nested deeper than [`super::MAX_DEPTH`].
    TooDeep,
    /// Contains the token or construct that the parser expected.
    Expected(&'static str),
}

pub type StatementList = Vec<Statement>;

/// Pipelines joined by `&&` and `||`, up to a `;`, a `&` or a newline.
#[derive(Debug)]
pub struct Statement {
    pub pipelines: Vec<Pipeline>,
    /// True if the statement is terminated by `&`.
    pub is_background: bool,
    pub span: Span,
}

#[derive(Debug)]
pub struct Pipeline {
    pub list_operator: ListOperator,
    /// True if the pipeline is negated by `!`.
    pub is_negated: bool,
    /// The span of the leading `time` keyword, including any `-p`.
    pub time_span: Option<Span>,
    pub commands: Vec<Command>,
    pub span: Span,
}

/// The operator that joins a pipeline to the previous one in its statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListOperator {
    First,
    And,
    Or,
}

#[derive(Debug)]
pub struct Command {
    pub kind: CommandKind,
    /// A `|&` after the command is represented as the equivalent `2>&1`.
    pub redirects: Vec<Redirect>,
    pub span: Span,
}

#[derive(Debug)]
pub enum CommandKind {
    Simple(SimpleCommand),
    Group(StatementList),
    Subshell(StatementList),
    If {
        branches: Vec<Branch>,
        else_body: StatementList,
    },
    Loop {
        loop_kind: LoopKind,
        branch: Branch,
    },
    /// `words` is absent when there is no `in`.
    For {
        variable: Word,
        words: Option<Vec<Word>>,
        body: StatementList,
    },
    Case {
        subject: Word,
        clauses: Vec<CaseClause>,
    },
    Function {
        name: Word,
        body: Box<Command>,
    },
    /// The words between `[[` and `]]`, including operators.
    Test(Vec<Word>),
    /// A construct that the parser delimits but does not model, with its nested words and
    /// statements: arithmetic, `coproc`, `select`, or a PowerShell-specific statement.
    Opaque {
        words: Vec<Word>,
        body: StatementList,
    },
}

#[derive(Debug, Default)]
pub struct SimpleCommand {
    pub assignments: Vec<Assignment>,
    /// PowerShell's call and dot-source operators, `&` and `.`, are the first word of their command.
    pub words: Vec<Word>,
}

#[derive(Debug)]
pub struct Assignment {
    /// The text before `=`, including any subscript or `+`, as in `a[0]` and `a+`.
    pub name: String,
    pub value: Word,
    pub span: Span,
}

#[derive(Debug)]
pub struct Branch {
    pub condition: StatementList,
    pub body: StatementList,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopKind {
    While,
    Until,
}

#[derive(Debug)]
pub struct CaseClause {
    pub patterns: Vec<Word>,
    pub body: StatementList,
}

#[derive(Debug)]
pub struct Redirect {
    pub descriptor: Descriptor,
    pub operator: RedirectOperator,
    /// The file, the descriptor after `>&`, the herestring or the heredoc's delimiter.
    pub target: Word,
    pub span: Span,
}

impl Redirect {
    /// Returns true if the operator opens `target` for writing.
    pub fn is_output(&self) -> bool {
        matches!(
            self.operator,
            RedirectOperator::Write
                | RedirectOperator::Append
                | RedirectOperator::ReadWrite
                | RedirectOperator::WriteBoth
        )
    }

    /// Returns true if the redirect writes to any target other than `/dev/null`.
    pub fn is_file_write(&self) -> bool {
        self.is_output() && self.target.as_literal() != Some("/dev/null")
    }

    /// Returns true if the redirect replaces the command's standard input.
    pub fn is_stdin_redirect(&self) -> bool {
        matches!(self.descriptor, Descriptor::Default | Descriptor::Number(0))
            && matches!(
                self.operator,
                RedirectOperator::Read
                    | RedirectOperator::Heredoc(_)
                    | RedirectOperator::Herestring
            )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Descriptor {
    Default,
    Number(u32),
    /// `&>`, or PowerShell's `*>`.
    All,
    /// `{name}>`, which assigns a variable.
    Named,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RedirectOperator {
    /// `<`
    Read,
    /// `>` and `>|`
    Write,
    /// `>>`
    Append,
    /// `<>`
    ReadWrite,
    /// `>&` or `<&` before a descriptor or `-`
    Duplicate,
    /// `>&` before any other word, which names a file
    WriteBoth,
    Heredoc(HeredocId),
    /// `<<<`
    Herestring,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HeredocId(pub(super) usize);

#[derive(Debug, Default)]
pub struct Heredoc {
    /// True if the delimiter is quoted, so that the body is not expanded.
    pub is_quoted: bool,
    /// The span of the body, excluding the terminator line.
    pub span: Span,
    /// Quoted text and, under an unquoted delimiter, expansions.
    pub parts: Vec<WordPart>,
}
