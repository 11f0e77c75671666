//! One simple command, normalized for the permission matcher.

use std::borrow::Cow;

use super::{facts, syntax};
use crate::harness::claude_code::wrappers;
use crate::shell::{Assignment, Command, CommandContext, Script, Word};

#[derive(Clone, Debug)]
pub struct CommandSegment<'s> {
    /// The text that an allow entry must match: the source text without redirects and stripped
    /// wrappers.
    pub text: Cow<'s, str>,
    /// The assignments that the matcher does not ignore.
    pub assignments: &'s [Assignment],
    /// The words after the stripped wrappers. There is at least one.
    pub words: &'s [Word],
    pub is_run_by_xargs: bool,
    pub command: &'s Command,
    pub is_in_substitution: bool,
    /// Whether the `time` keyword precedes the command. Entry matching ignores it, but the
    /// read-only check does not.
    is_timed: bool,
}

impl<'s> CommandSegment<'s> {
    /// Returns `None` for a command that runs no program, or that only outputs a heredoc in a
    /// substitution.
    pub fn from_command(script: &'s Script, context: CommandContext<'s>) -> Option<Self> {
        let command = context.command;
        let simple = command.as_simple()?;
        if context.nesting.in_substitution && syntax::is_heredoc_text(script, command) {
            return None;
        }
        let stripped_count = simple
            .assignments
            .iter()
            .take_while(|assignment| {
                facts::STRIPPED_VARIABLES.contains(&assignment.name)
                    && assignment.value.is_unquoted()
            })
            .count();
        let assignments = &simple.assignments[stripped_count..];
        let unwrapped = wrappers::strip_wrappers(&simple.words);
        let (words, behind_xargs) = if assignments.is_empty() {
            (unwrapped.words, unwrapped.is_run_by_xargs)
        } else {
            (&simple.words[..], false)
        };
        let spans = assignments
            .iter()
            .map(|assignment| assignment.span)
            .chain(words.iter().map(|word| word.span));
        let command_span = spans.clone().next()?.extend_to(words.last()?.span);
        let text = if command
            .redirects
            .iter()
            .any(|redirect| command_span.contains(redirect.span))
        {
            Cow::Owned(
                spans
                    .map(|span| script.get_text(span))
                    .collect::<Vec<_>>()
                    .join(" "),
            )
        } else {
            Cow::Borrowed(script.get_text(command_span))
        };
        let in_substitution = context.nesting.in_substitution;
        let timed = context.pipeline.time_span.is_some();
        Some(Self {
            text,
            assignments,
            words,
            is_run_by_xargs: behind_xargs,
            command,
            is_in_substitution: in_substitution,
            is_timed: timed,
        })
    }

    /// Returns the value of the first word, including any directory.
    pub fn get_program(&self) -> &'s str {
        self.words[0].as_literal().unwrap_or_default()
    }

    pub fn get_arguments(&self) -> &'s [Word] {
        &self.words[1..]
    }

    /// Returns the value of each word, or its source text if the value is unknown.
    pub fn get_word_values(&self, script: &'s Script) -> Vec<&'s str> {
        self.words
            .iter()
            .map(|word| {
                word.as_literal()
                    .unwrap_or_else(|| script.get_text(word.span))
            })
            .collect()
    }

    pub(super) fn has_no_prefix(&self) -> bool {
        self.assignments.is_empty() && !self.is_timed
    }
}
