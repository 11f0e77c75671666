//! The reasons why a part of a call is not verified.

use std::fmt::{self, Display};

use super::format_word_message;
use crate::catalog::UnverifiedReason;
use crate::shell::Span;

/// A part of a call that is not verified, and the reason.
#[derive(Clone, Debug)]
pub struct Gap {
    pub span: Span,
    pub kind: GapKind,
}

impl Gap {
    /// Creates a gap of kind [`GapKind::Policy`].
    pub fn new(span: Span, message: impl Display) -> Self {
        Self {
            span,
            kind: GapKind::Policy(message.to_string()),
        }
    }
}

/// The reason for a [`Gap`]. Decisions match on the variant; [`Display`] renders the message.
///
/// Unless documented otherwise, a `String` field is the word of the call that the message quotes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum GapKind {
    /// Contains a message from the policy layer. The evaluator never records this kind.
    Policy(String),

    // Syntax
    /// Contains the token that the parser expected.
    ParseError(&'static str),
    SyntaxTooDeep,
    DialectAmbiguity,
    UnsupportedConstruct,
    FunctionDefinition,
    BackgroundJob,
    EmptyLoop,

    // Evaluation limits
    ExpansionLimit,
    StepLimit,
    StateLimit,
    WrapperDepthLimit,

    // Commands
    /// The catalog does not verify this invocation of `program`. A grant level may.
    UnverifiedCommand {
        program: String,
        refusal: UnverifiedReason,
    },
    NonLiteralProgram,
    IneligibleForAllowEntry(String),
    ProcessSubstitutionArgument,
    UnknownXargsInput,
    StaleLookup,

    // Builtins and variables
    /// `source` or `.`, which a grant level may verify.
    SourcedScript(String),
    UnsupportedBuiltin(String),
    UnknownBuiltinArgument(String),
    WrappedBuiltin,
    CdPathSet,
    UnresolvedDirectory(String),
    ExternalVariable(String),
    InvalidVariableName(String),
    ReservedVariable(String),

    // Redirects
    RedirectWithoutCommand,
    UnsupportedRedirect,
    UnopenedDescriptor,
    EmptyRedirectTarget,

    // Word expansion
    UnknownValue,
    UnsupportedExpansion,
    UnsupportedBraceExpansion,
    AmbiguousTilde,
    AmbiguousTildeOrEquals,
    UnknownHomeDirectory,
    ZshGlobQualifier,
    ZshEqualsExpansion,
    UnknownGlobPattern,
    UnexpandableGlob(String),
    GlobMatchesParent(String),
    GlobMatchesOption(String),
    WordSplitting(String),
    UnquotedValueGlob,

    // PowerShell
    PowerShellPartialCall,
    PowerShellSyntax,
    PowerShellKeyword(String),
    PowerShellFileWrite,
    PowerShellDotNetCall,
    PowerShellUnverifiedProgram(String),
    PowerShellNativeArgument(String),
    PowerShellBracketInPath(String),
    PowerShellUnexpandableWildcard(String),
    PowerShellProviderPath(String),
    PowerShellBackslashSymlink(String),
}

impl Display for GapKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Policy(message) => f.write_str(message),
            Self::ParseError(expected) => write!(f, "it does not parse: expected {expected}"),
            Self::SyntaxTooDeep => f.write_str("it exceeds the nesting limit"),
            Self::DialectAmbiguity => f.write_str("zsh or an older bash would parse it differently"),
            Self::UnsupportedConstruct => f.write_str("it uses an unsupported shell construct"),
            Self::FunctionDefinition => f.write_str("it defines a function"),
            Self::BackgroundJob => f.write_str("it starts a background job"),
            Self::EmptyLoop => f.write_str("it has a `for` loop with an empty word list"),
            Self::ExpansionLimit => f.write_str("it exceeds the expansion limit"),
            Self::StepLimit => f.write_str("it exceeds the command count limit"),
            Self::StateLimit => f.write_str("the number of possible working directories exceeds the limit"),
            Self::WrapperDepthLimit => f.write_str("it exceeds the wrapper depth limit"),
            Self::UnverifiedCommand { program, refusal } => {
                write_with_subject(f, program, format_args!("is not proven: {refusal}"))
            }
            Self::NonLiteralProgram => f.write_str("the program name is not a literal"),
            Self::IneligibleForAllowEntry(word) => {
                write_with_subject(f, word, "cannot be covered by an allow entry here")
            }
            Self::ProcessSubstitutionArgument => {
                f.write_str("a process substitution may be passed only to a read-only command")
            }
            Self::UnknownXargsInput => {
                f.write_str("the input of xargs is not an unmodified file listing of its working directory")
            }
            Self::StaleLookup => {
                f.write_str("another command in the call may change a git query result or a program file before it is read")
            }
            Self::SourcedScript(word) | Self::UnsupportedBuiltin(word) => {
                write_with_subject(f, word, "changes the shell state in an unsupported way")
            }
            Self::UnknownBuiltinArgument(word) => {
                write_with_subject(f, word, "has an argument that is unknown at analysis time")
            }
            Self::WrappedBuiltin => f.write_str("it wraps a builtin, or sets a variable for one"),
            Self::CdPathSet => f.write_str("CDPATH is set, so the directory is not known"),
            Self::UnresolvedDirectory(word) => {
                write_with_subject(f, word, "applies `..` to a symlink, or does not resolve to a known directory")
            }
            Self::ExternalVariable(word) => write_with_subject(f, word, "is not a value that this call sets"),
            Self::InvalidVariableName(word) => write_with_subject(f, word, "is not a valid variable name"),
            Self::ReservedVariable(word) => {
                write_with_subject(f, word, "is exported, or is reserved by a shell or a program")
            }
            Self::RedirectWithoutCommand => {
                f.write_str("zsh runs a default program for a redirect with no command")
            }
            Self::UnsupportedRedirect => f.write_str("it uses an unsupported redirect"),
            Self::UnopenedDescriptor => f.write_str("it uses a descriptor that the call did not open"),
            Self::EmptyRedirectTarget => f.write_str("it redirects to an empty value"),
            Self::UnknownValue => {
                f.write_str("a value that is unknown at analysis time could become an option, a path or a command")
            }
            Self::UnsupportedExpansion => f.write_str("it contains an unsupported expansion"),
            Self::UnsupportedBraceExpansion => f.write_str("it contains an unsupported brace expansion"),
            Self::AmbiguousTilde => f.write_str("it contains a tilde that a shell may expand"),
            Self::AmbiguousTildeOrEquals => {
                f.write_str("it contains a tilde or an equals sign that a shell may expand")
            }
            Self::UnknownHomeDirectory => f.write_str("it names a home directory that is not known"),
            Self::ZshGlobQualifier => f.write_str("zsh parses an unquoted parenthesis as a glob qualifier, which can run code"),
            Self::ZshEqualsExpansion => f.write_str("zsh expands a leading `=` to a program's path"),
            Self::UnknownGlobPattern => f.write_str("it has a glob pattern that is unknown at analysis time"),
            Self::UnexpandableGlob(word) => {
                write_with_subject(f, word, "cannot be expanded at analysis time")
            }
            Self::GlobMatchesParent(word) => write_with_subject(f, word, "could match `..`"),
            Self::GlobMatchesOption(word) => {
                write_with_subject(f, word, "matches the glob and would be parsed as an option")
            }
            Self::WordSplitting(word) => {
                write_with_subject(f, word, "is an unquoted value that bash would split")
            }
            Self::UnquotedValueGlob => {
                f.write_str("outside quotes, bash would glob this value, which could list any directory")
            }
            Self::PowerShellPartialCall => f.write_str("PowerShell is proven only as a whole call"),
            Self::PowerShellSyntax => {
                f.write_str("only a subset of PowerShell is proven: literal words, pipes and comparisons")
            }
            Self::PowerShellKeyword(word) => write_with_subject(f, word, "is a keyword that is not proven"),
            Self::PowerShellFileWrite => f.write_str("no PowerShell call that writes a file is granted"),
            Self::PowerShellDotNetCall => f.write_str("no .NET call is proven"),
            Self::PowerShellUnverifiedProgram(word) => write_with_subject(
                f,
                word,
                "is not a cmdlet or a program that is known to only read under PowerShell",
            ),
            Self::PowerShellNativeArgument(word) => {
                write_with_subject(f, word, "may not be passed to the program verbatim")
            }
            Self::PowerShellBracketInPath(word) => {
                write_with_subject(f, word, "has a bracket, which needs `-LiteralPath`")
            }
            Self::PowerShellUnexpandableWildcard(word) => {
                write_with_subject(f, word, "cannot be expanded at analysis time")
            }
            Self::PowerShellProviderPath(word) => {
                write_with_subject(f, word, "is not a literal, portable file system path")
            }
            Self::PowerShellBackslashSymlink(word) => {
                write_with_subject(f, word, "may refer to a symlink with a backslash in its name")
            }
        }
    }
}

fn write_with_subject(
    f: &mut fmt::Formatter<'_>,
    subject: &str,
    predicate: impl Display,
) -> fmt::Result {
    f.write_str(&format_word_message(subject, predicate))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::{MAX_GAP_COUNT, Trace};

    #[test]
    fn unverified_command_message_contains_program_and_refusal() {
        let refusal = UnverifiedReason::Unsafe("it edits in place".into());
        let kind = GapKind::UnverifiedCommand {
            program: "sed".into(),
            refusal,
        };
        assert_eq!(kind.to_string(), "`sed` is not proven: it edits in place");
    }

    #[test]
    fn gap_list_is_truncated_only_on_overflow() {
        let mut trace = Trace::default();
        for _ in 0..MAX_GAP_COUNT {
            trace.record_gap(Span::default(), GapKind::BackgroundJob);
        }
        assert!(!trace.is_gap_list_truncated);

        trace.record_gap(Span::default(), GapKind::EmptyLoop);
        assert!(trace.is_gap_list_truncated);
        assert_eq!(trace.gaps.len(), MAX_GAP_COUNT);
    }
}
