//! Predicts whether the harness runs or prompts for a Bash call that no hook decides.
//!
//! The model is based on observation. It is used for steering and ranking, never as the basis of a
//! grant. It does not access the file system, so it does not resolve symlinks.

mod builtin;
pub mod facts;
mod paths;
mod rules;
mod segment;
mod syntax;
#[cfg(test)]
mod tests;

use std::path::Path;

use super::MAX_ANALYZED_COMMAND_CHARS;
use super::settings::Settings;
use crate::harness::PermissionMode;
use crate::shell::{Command, CommandContext, Node, RedirectOperator, Script, Shell};
use paths::AccessKind;
use rules::EntryOrigin;
pub use rules::PromptModel;
pub use segment::CommandSegment;

/// The settings, directories and permission mode of a call.
#[derive(Clone, Copy)]
pub struct ModelInput<'a> {
    pub settings: &'a Settings,
    pub root: &'a Path,
    pub cwd: &'a Path,
    pub mode: PermissionMode,
}

/// Returns true if `script` would not run unattended, including when a deny entry rejects it.
pub fn is_prompt_expected(script: &Script, input: &ModelInput) -> bool {
    let model = PromptModel::new(input);
    match script.shell {
        Shell::Bash => model.predict_prompt(script).should_prompt(),
        Shell::PowerShell => model.should_prompt_for_powershell(script),
    }
}

/// The reason why a call prompts although every one of its commands may have an allow entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PromptReason {
    TooLong,
    Background,
    Expansion,
    WriteRedirect,
    /// A subshell, a brace expansion, an unquoted heredoc or other syntax that the matcher does not
    /// parse.
    Syntax,
    /// A directory change in a call that also runs git, writes, or might read a denied file.
    DirectoryChange,
    /// A path outside the working directories, or a protected one.
    Path,
    /// An ask entry matches.
    AskRule,
    /// A deny entry matches, so the call is refused with no prompt.
    DenyRule,
}

impl PromptReason {
    /// Returns true if the call's syntax causes the prompt. A settings change can remove the other
    /// reasons.
    pub fn is_syntactic(self) -> bool {
        !matches!(
            self,
            PromptReason::Path | PromptReason::AskRule | PromptReason::DenyRule
        )
    }

    /// Returns the description of this reason for reports.
    pub fn get_description(self) -> &'static str {
        match self {
            PromptReason::TooLong => "a command of over 10,000 characters",
            PromptReason::Background => "a job started with &",
            PromptReason::Expansion => "a variable, $(…) or backticks",
            PromptReason::WriteRedirect => "output redirected to a file",
            PromptReason::Syntax => "a subshell, brace list or other syntax that no entry matches",
            PromptReason::DirectoryChange => "a cd beside another command",
            PromptReason::Path => "a path outside the project, or a protected one",
            PromptReason::AskRule => "one of your ask entries",
            PromptReason::DenyRule => "one of your deny entries",
        }
    }
}

#[derive(Debug, Default)]
pub struct PromptPrediction<'s> {
    /// The smallest of the applicable reasons, in the order of [`PromptReason`].
    pub prompt_reason: Option<PromptReason>,
    /// The commands that neither an allow entry nor a built-in rule covers.
    pub uncovered_commands: Vec<CommandSegment<'s>>,
    /// Whether some command is covered only by the local overlay.
    pub depends_on_overlay: bool,
    /// The reason from a matching ask or deny entry, regardless of other reasons. No allow entry
    /// overrides it.
    pub restriction: Option<PromptReason>,
}

impl PromptPrediction<'_> {
    pub fn should_prompt(&self) -> bool {
        self.prompt_reason.is_some() || !self.uncovered_commands.is_empty()
    }

    fn record_reason(&mut self, reason: Option<PromptReason>) {
        self.prompt_reason = self.prompt_reason.into_iter().chain(reason).min();
        self.restriction = self
            .restriction
            .max(reason.filter(|reason| *reason >= PromptReason::AskRule));
    }
}

/// The combined effects of the commands in one call.
#[derive(Default)]
struct CallSummary {
    directory_change_count: usize,
    runs_git: bool,
    writes_files: bool,
    has_relative_cd: bool,
    has_relative_read: bool,
}

impl PromptModel<'_> {
    pub fn predict_prompt<'s>(&self, script: &'s Script) -> PromptPrediction<'s> {
        let mut prediction = PromptPrediction::default();
        let is_too_long = script.source.len() > MAX_ANALYZED_COMMAND_CHARS
            && script.source.encode_utf16().count() > MAX_ANALYZED_COMMAND_CHARS;
        if is_too_long && self.allow_all_origin.is_none() {
            return PromptPrediction {
                prompt_reason: Some(PromptReason::TooLong),
                ..prediction
            };
        }
        let mut summary = CallSummary::default();
        let mut syntax_checker = syntax::SyntaxChecker::new(script);
        script.visit_nodes(|node| {
            let Node::Command(context) = node else { return };
            if context.statement.is_background {
                prediction.record_reason(Some(PromptReason::Background));
            }
            if self.allow_all_origin.is_none() {
                prediction.record_reason(syntax_checker.check_command(context));
            }
            self.check_redirects(context.command, &mut summary, &mut prediction);
            self.check_command(script, context, &mut summary, &mut prediction);
        });
        if self.allow_all_origin.is_none() {
            if script.parse_error.is_some() {
                prediction.record_reason(Some(PromptReason::Syntax));
            }
            let max_directory_changes = if summary.runs_git || summary.writes_files {
                0
            } else {
                1
            };
            // After a relative `cd`, the harness cannot determine whether a relative path is denied.
            let is_read_path_ambiguous = summary.has_relative_cd && summary.has_relative_read;
            if summary.directory_change_count > max_directory_changes
                || (is_read_path_ambiguous && self.has_read_deny_rule())
            {
                prediction.record_reason(Some(PromptReason::DirectoryChange));
            }
        }
        prediction
    }

    fn check_redirects(
        &self,
        command: &Command,
        summary: &mut CallSummary,
        prediction: &mut PromptPrediction,
    ) {
        for redirect in &command.redirects {
            if redirect.is_file_write() {
                summary.writes_files = true;
                prediction.record_reason(
                    match self.check_path_access(&redirect.target, AccessKind::Write) {
                        restriction @ Some(PromptReason::AskRule | PromptReason::DenyRule) => {
                            restriction
                        }
                        None if self.allow_all_origin.is_some()
                            || self.can_edit(&redirect.target) =>
                        {
                            None
                        }
                        _ => Some(PromptReason::WriteRedirect),
                    },
                );
            } else if redirect.operator == RedirectOperator::Read
                && !redirect.target.matches_literal("/dev/null")
            {
                summary.has_relative_read |= paths::is_relative(&redirect.target);
                prediction
                    .record_reason(self.check_path_access(&redirect.target, AccessKind::Read));
            }
        }
    }

    fn check_command<'s>(
        &self,
        script: &'s Script,
        context: CommandContext<'s>,
        summary: &mut CallSummary,
        prediction: &mut PromptPrediction<'s>,
    ) {
        let Some(segment) = CommandSegment::from_command(script, context) else {
            return;
        };
        prediction.record_reason(self.find_restriction(&segment));
        let program = segment.get_program();
        let arguments = segment.get_arguments();
        let program_facts = facts::get_program_facts(program);
        let access = builtin::classify_access(program, program_facts, arguments);
        let mut is_relative = None;
        for path in builtin::iter_path_operands(program, program_facts, arguments) {
            prediction.record_reason(self.check_path_access(path, access));
            is_relative = is_relative.max(Some(paths::is_relative(path)));
        }
        let is_relative =
            is_relative.unwrap_or_else(|| facts::CWD_READING_PROGRAMS.contains(program));
        summary.has_relative_read |= is_relative && program != "cd";
        summary.runs_git |= program == "git";
        summary.writes_files |= access == AccessKind::Write;
        if program == "cd" {
            if arguments.is_empty() && self.allow_all_origin.is_none() {
                prediction.record_reason(Some(PromptReason::Path));
            }
            let changes_directory = !arguments.first().is_some_and(|target| self.is_cwd(target));
            summary.directory_change_count += usize::from(changes_directory);
            summary.has_relative_cd |= changes_directory && is_relative;
        }
        if builtin::should_always_prompt(program, program_facts, arguments)
            && self.allow_all_origin.is_none()
        {
            prediction.record_reason(Some(PromptReason::Syntax));
        }
        if self.mode == PermissionMode::AcceptEdits && builtin::is_accepted_edit(&segment)
            || builtin::is_auto_allowed(&segment, program_facts)
        {
            return;
        }
        match self.find_allow_origin(&segment) {
            Some(EntryOrigin::Shared) => {}
            Some(EntryOrigin::Overlay) => prediction.depends_on_overlay = true,
            None => prediction.uncovered_commands.push(segment),
        }
    }
}
