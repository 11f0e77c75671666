//! The input and result types of a catalog query.

use std::fmt;

use crate::catalog::SymbolicText;
use crate::catalog::discard::{Discard, DiscardCondition};
use crate::catalog::{EntryTest, EntryType, Filter, Loss, QueryLanguage, TruthValue};
use crate::shell::Span;

/// One word of an invocation, after the shell has expanded it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arg {
    pub text: String,
    pub origin: ArgOrigin,
    /// The source span of the word that expanded to this argument.
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgOrigin {
    /// The word is literal in the command, so its text and position are known.
    Literal,
    /// One match of a glob. It does not start with `-` or `+`, but the count and order of the
    /// matches are unknown, so it is valid only where any number of paths is accepted.
    GlobMatch,
    /// A placeholder for the file names that `xargs` or `find -exec` supplies. Its text is unused,
    /// and it is valid only where any number of paths is read or printed.
    Supplied,
}

impl Arg {
    pub fn from_literal(text: impl Into<String>) -> Self {
        Self::new(text, ArgOrigin::Literal)
    }

    pub fn new(text: impl Into<String>, origin: ArgOrigin) -> Self {
        Self {
            text: text.into(),
            origin,
            span: Span::default(),
        }
    }

    /// Joins `words` with spaces, as `eval` and `ssh` do.
    pub fn from_joined_words(words: &[&Arg]) -> Self {
        let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
        Self {
            span: words.first().map(|word| word.span).unwrap_or_default(),
            ..Self::from_literal(texts.join(" "))
        }
    }

    pub fn is_known(&self) -> bool {
        self.text.is_fully_known()
    }
}

/// The effects of an invocation. They are complete if `unverified_reason` is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CommandEffects {
    pub group: ProgramGroup,
    /// The directory that the program changes to first, as with `git -C`. Paths are relative to it.
    pub directory: Option<String>,
    pub side_effects: Vec<Effect>,
    pub output: Output,
    pub child_commands: Vec<ChildCommand>,
    /// True if an option of the program writes or executes, so that a file name must never be
    /// parsed as an option.
    pub has_unsafe_options: bool,
    /// True if the program searches a piped stdin instead of the files in [`Effect::Print`].
    pub prefers_pipe: bool,
    /// True if the program may read a confirmation from stdin and then modify state.
    pub may_prompt: bool,
    /// The source code that the program interprets.
    pub code: Option<InterpretedCode>,
    /// The host that runs `child_commands` and `code`.
    pub execution_host: ExecutionHost,
    pub unverified_reason: Option<UnverifiedReason>,
}

impl CommandEffects {
    pub fn from_unverified_reason(reason: UnverifiedReason) -> Self {
        Self {
            unverified_reason: Some(reason),
            ..Self::default()
        }
    }

    /// Records `reason` without stopping the analysis of the invocation.
    pub fn mark_unverified(&mut self, reason: UnverifiedReason) {
        reason.merge_into(&mut self.unverified_reason);
    }

    /// Returns true if the invocation is verified and modifies no file.
    pub fn is_read_only(&self) -> bool {
        self.unverified_reason.is_none()
            && self.group != ProgramGroup::Writes
            && !self.side_effects.iter().any(Effect::modifies_files)
    }

    pub fn into_verified(self) -> Result<Self, UnverifiedReason> {
        if let Some(reason) = self.unverified_reason {
            return Err(reason);
        }
        Ok(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InterpretedCode {
    pub language: Language,
    pub source: Source,
    /// The positional parameters, from `$1`.
    pub arguments: Vec<Arg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Shell,
    PowerShell,
    Other,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    File(Arg),
    Inline(Arg),
    Stdin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExecutionHost {
    #[default]
    Local,
    Container,
    Remote,
}

/// The program groups that `GUARD_KIT_CATALOG_OFF` can disable.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProgramGroup {
    /// Builtins and wrappers.
    #[default]
    Shell,
    Text,
    Files,
    System,
    Git,
    Toolchains,
    /// Reads from a remote service.
    Network,
    /// The write utilities.
    Writes,
}

impl ProgramGroup {
    pub const ALL: [ProgramGroup; 8] = [
        ProgramGroup::Shell,
        ProgramGroup::Text,
        ProgramGroup::Files,
        ProgramGroup::System,
        ProgramGroup::Git,
        ProgramGroup::Toolchains,
        ProgramGroup::Network,
        ProgramGroup::Writes,
    ];

    pub fn name(self) -> &'static str {
        match self {
            ProgramGroup::Shell => "shell",
            ProgramGroup::Text => "text",
            ProgramGroup::Files => "files",
            ProgramGroup::System => "system",
            ProgramGroup::Git => "git",
            ProgramGroup::Toolchains => "toolchains",
            ProgramGroup::Network => "network",
            ProgramGroup::Writes => "writes",
        }
    }
}

/// One side effect, which the grant verifier checks. The catalog returns paths as the program
/// receives them, and the evaluator converts them to their native form.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    /// Opens, lists, stats or searches the path. A recursive walk does not follow symlinks.
    Read(String),
    /// Like `Read`, for a path relative to the repository root, as in git's `REVISION:PATH`.
    ReadFromRoot(String),
    /// Opens each entry if the path is a directory, and follows symlinks, as `diff` does.
    ReadFollowingSymlinks(String),
    /// Follows each symlink in the listing, as PowerShell may.
    FollowSymlinks(Box<Listing>),
    /// Prints the contents of the files in the listing. A supplied file name is an additional root.
    Print(Box<Listing>),
    /// Prints the contents of the files that git lists with these arguments, relative to the
    /// repository root.
    PrintTracked(Vec<String>),
    /// Prints the settings that git outputs with these arguments.
    PrintSetting(Vec<String>),
    /// `PrintTracked(query)`, but only while git's boolean setting `key` is true.
    PrintTrackedIfEnabled {
        key: &'static str,
        query: Vec<String>,
    },
    /// Prints the git object that this revision names, in full if it is a blob.
    PrintObject(String),
    /// Prints the reflog messages that git outputs with these arguments.
    PrintReflog(Vec<String>),
    /// Prints the versions that `gate` recorded for the call `id`, of `paths` or else of every file.
    PrintRecorded {
        id: String,
        paths: Vec<String>,
        /// True if the command prints only the name of a secret file.
        omits_secrets: bool,
    },
    /// Loads configuration, which can name programs, from the working directory and its parents.
    ProjectConfiguration,
    /// Creates temporary files in the directory.
    TemporaryFiles(String),
    /// Starts whichever toolchain a `rust-toolchain` file names.
    RustToolchain,
    /// Changes the shell's working directory.
    ChangeDirectory(String),
    /// The shell expands a glob or a tilde, with a result that depends on these directories.
    Expand {
        word: String,
        directories: Vec<String>,
    },
    /// Creates the path if it does not exist, and does not modify existing content.
    Create(String),
    Append(String),
    /// Replaces the file's content.
    Overwrite(String),
    /// Removes a file, a link or an empty directory.
    Unlink(String),
    /// Removes the path and everything under it.
    Remove(String),
    /// Removes the entries in the listing, without recursing into a listed directory.
    RemoveListed(Box<Listing>),
    /// Copies or moves `source`, with everything under it. The catalog adds the source's `Read` or `Remove`.
    CopyOrMove {
        source: String,
        destination: Destination,
    },
    /// Discards git state if the condition is true.
    Discard(Discard, DiscardCondition),
    /// Destroys data that cannot be saved.
    Destroy(Loss),
    /// Runs the statements on its standard input against a database.
    ExecuteStatements(QueryLanguage),
    /// Sets the mode or the owner of the path and everything under it.
    SetPermissions(String),
    /// Sends the file to another host. `-` is stdin.
    Send(String),
    /// The printed or saved data comes from the network.
    Download,
}

impl Effect {
    /// Returns true if the effect prints content that the command's arguments do not name.
    pub fn prints_content(&self) -> bool {
        use Effect::*;
        matches!(
            self,
            Print(_)
                | PrintTracked(_)
                | ReadFromRoot(_)
                | PrintTrackedIfEnabled { .. }
                | PrintSetting(_)
                | PrintObject(_)
                | PrintReflog(_)
        )
    }

    pub fn modifies_files(&self) -> bool {
        use Effect::*;
        matches!(
            self,
            Create(_)
                | Append(_)
                | Overwrite(_)
                | Unlink(_)
                | Remove(_)
                | RemoveListed(_)
                | CopyOrMove { .. }
        )
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Destination {
    /// Exactly this path.
    Exact(String),
    /// This directory, joined with the file name of the source.
    Inside(String),
    /// `Inside` if the path is a directory when the command runs, and otherwise `Exact`.
    ExactOrInside(String),
}

/// The content of stdout, as needed to analyze a downstream `xargs` and to detect printed secrets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Output {
    #[default]
    Text,
    /// Names, counts or checksums, with no content from a file or stdin.
    Summary,
    /// File names and nothing else.
    FileNames(Listing),
    /// Whole records of stdin, reordered or omitted, but never selected by content.
    SameRecords(Separator),
    /// The output of the child command, truncated or reformatted.
    FromChild,
}

impl Output {
    pub fn has_file_contents(&self) -> bool {
        !matches!(self, Output::Summary | Output::FileNames(_))
    }
}

/// A directory walk that follows no symlink under its roots. The default filters accept every
/// entry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Listing {
    pub roots: Vec<String>,
    /// Each root that was converted to its native form, with the argument that it came from.
    pub root_arguments: Vec<(String, String)>,
    pub path_style: ListingPathStyle,
    pub output_filter: Filter,
    /// Selects the directories to descend into, including the roots.
    pub descend_filter: Filter,
    pub separator: Separator,
}

impl Listing {
    /// Returns true if the output contains no symlink under a root.
    pub fn excludes_symlinks(&self) -> bool {
        let symlink_result = self.output_filter.evaluate(&mut |test| match test {
            EntryTest::Type(entry_type) => (*entry_type == EntryType::Symlink).into(),
            _ => TruthValue::Maybe,
        });
        symlink_result == TruthValue::No
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ListingPathStyle {
    /// Paths that start with their root, as `find` prints them.
    #[default]
    Prefixed,
    /// Paths that may omit the leading `./`, and so may start with `-`.
    Relative,
    /// The root if it is a file, or else the file names in it, as `ls` prints them.
    Entries,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Separator {
    #[default]
    Newline,
    Nul,
}

/// A command that the invocation starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChildCommand {
    /// The environment variables that are set for the command, as by `env`.
    pub environment: Vec<(String, String)>,
    pub argv: Vec<Arg>,
    pub argument_source: ArgumentSource,
    pub launcher_kind: LauncherKind,
}

impl ChildCommand {
    pub(in crate::catalog) fn new(words: &[&Arg], via: LauncherKind) -> Self {
        Self {
            environment: Vec::new(),
            argv: words.iter().copied().cloned().collect(),
            argument_source: ArgumentSource::None,
            launcher_kind: via,
        }
    }
}

/// The kind of program between the shell and a command, in increasing order of indirection.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum LauncherKind {
    #[default]
    Direct,
    /// A wrapper that does not modify the command, such as `timeout`.
    TransparentWrapper,
    /// `xargs`, which adds operands.
    Batch,
    /// Any other program, such as `sudo`, `env`, `find` or `npx`.
    Launcher,
    /// A string that a shell parses, as in `bash -c`.
    ShellString,
}

/// The source of a child command's [`ArgOrigin::Supplied`] arguments.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ArgumentSource {
    /// No argument is supplied: the parent is a wrapper such as `timeout`.
    None,
    /// Stdin. `Newline` represents every `xargs` mode except `-0`, so names may be split at
    /// whitespace.
    Stdin(Separator),
    /// The parent's directory walk, with one argument for each name.
    Walk(Listing),
}

/// The reason why an invocation is not verified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum UnverifiedReason {
    /// The program or subcommand has no catalog entry. An allow entry may still apply.
    Unlisted,
    /// A form that writes, executes, or accesses resources that its arguments do not name. Contains
    /// the message.
    Unsafe(String),
    /// An option, operand or script construct that the entry does not declare. Contains the
    /// message.
    Unknown(String),
}

impl UnverifiedReason {
    /// Stores `self` in `current` if that is `None`, or if `self` is `Unsafe` and `current` is
    /// `Unknown`.
    pub(in crate::catalog) fn merge_into(self, current: &mut Option<UnverifiedReason>) {
        if matches!(
            (&*current, &self),
            (None, _)
                | (
                    Some(UnverifiedReason::Unknown(_)),
                    UnverifiedReason::Unsafe(_)
                )
        ) {
            *current = Some(self);
        }
    }
}

impl fmt::Display for UnverifiedReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            UnverifiedReason::Unlisted => f.write_str("the catalog has no entry for it"),
            UnverifiedReason::Unsafe(reason) | UnverifiedReason::Unknown(reason) => {
                f.write_str(reason)
            }
        }
    }
}
