//! Typed queries about one command, for facts that are not effects.
//!
//! A family with a directory under `programs/` defines its queries in `command_line.rs` there.
//!
//! A query needs no catalog entry and never justifies a grant. If the program's options are not declared, it
//! matches whole arguments, because the option parser cannot tell their arity.

mod credentials;
mod implicit_writes;
mod scripts;
mod search;
mod search_query;
mod shell;
mod text;

pub use super::programs::cloud::command_line::is_auto_approve_variable;
pub use super::programs::databases::command_line::{
    DatabaseSelector, contains_client_escape, contains_modifying_keyword, contains_script_include,
    list_backup_paths, parse_database_path, split_statement_words,
};
pub use super::programs::git::branch_changes::{
    BranchSwitch, DiffTarget, RevisionDiff, StagingKind,
};
pub use super::programs::git::command_line::{PushArguments, is_git_repository_variable};
pub use super::programs::packages::command_line::PackageScript;
pub use super::programs::system::command_line::CrontabSource;
pub use scripts::NamedScript;
pub use search::SearchArguments;
pub use search_query::SearchQuery;
pub use shell::VariableOutput;

use super::{Arg, GitInvocation, ParsedArgs};
use crate::fold::is_lowercase_ascii;
use crate::shell::Shell;
use crate::word_set::WordSet;

/// The expanded words of one command.
#[derive(Clone, Copy)]
pub struct CommandLine<'a> {
    program: &'a str,
    pub(super) argv: &'a [Arg],
    pub(super) shell: Shell,
}

impl<'a> CommandLine<'a> {
    /// `program` is the result of `extract_program_name` for the first word of `argv`.
    pub fn new(program: &'a str, argv: &'a [Arg], shell: Shell) -> Self {
        Self {
            program,
            argv,
            shell,
        }
    }

    pub(super) fn get_program(self) -> &'a str {
        self.program
    }

    pub(super) fn get_args(self) -> &'a [Arg] {
        self.argv.get(1..).unwrap_or_default()
    }

    pub(super) fn iter_arguments(self) -> impl Iterator<Item = &'a str> {
        self.get_args().iter().map(|arg| arg.text.as_str())
    }

    pub fn is_program<'w>(self, programs: impl Into<WordSet<'w>>) -> bool {
        let programs: WordSet = programs.into();
        let program = self.get_program();
        if self.shell == Shell::Bash && is_lowercase_ascii(program) {
            programs.contains(program)
        } else {
            programs.contains_ignoring_case(program)
        }
    }

    /// Returns true if any argument equals one of `words`.
    pub(super) fn has_argument<'w>(self, words: impl Into<WordSet<'w>>) -> bool {
        let words: WordSet = words.into();
        self.iter_arguments()
            .any(|argument| words.contains(argument))
    }

    /// Parses the arguments. The result is empty if the program has no catalog entry.
    pub fn parse_arguments(self) -> ParsedArgs<'a> {
        super::parse_arguments(self.get_program(), self.get_args()).unwrap_or_default()
    }

    /// Returns `None` for another program, or if an unknown global option makes the subcommand ambiguous.
    pub fn parse_git(self) -> Option<GitInvocation<'a>> {
        if !self.is_program("git") {
            return None;
        }
        let git = GitInvocation::new(self.get_args());
        if git.global_args.has_unknown_option {
            None
        } else {
            Some(git)
        }
    }

    pub(super) fn is_git_subcommand(self, subcommand: &str) -> bool {
        self.parse_git()
            .is_some_and(|git| git.get_subcommand() == subcommand)
    }
}
