//! Evaluates redirects: the files that they read or write, and the resulting standard streams.

use super::state::{State, StreamValue};
use super::words::{Field, FieldKind};
use super::{Evaluator, GapKind, Sink};
use crate::catalog::Effect;
use crate::shell::{Command, Descriptor, Redirect, RedirectOperator};

impl<'s> Evaluator<'s> {
    /// Evaluates the redirects of `command`. Returns its standard input, and sets `sink` to its
    /// standard output.
    pub(super) fn evaluate_redirects(
        &mut self,
        command: &'s Command,
        state: &State,
        input: StreamValue,
    ) -> StreamValue {
        let is_piped = matches!(self.sink, Sink::Pipe(_));
        let stdin = command.redirects.iter().fold(input, |input, redirect| {
            self.evaluate_redirect(redirect, state, input)
        });
        // zsh copies the output to every redirect target and also to the pipe.
        let output_count = command
            .redirects
            .iter()
            .filter(|redirect| is_standard_output(redirect))
            .count();
        if self.sink == Sink::Null && output_count + usize::from(is_piped) > 1 {
            self.sink = Sink::File;
        }
        stdin
    }

    fn evaluate_redirect(
        &mut self,
        redirect: &'s Redirect,
        state: &State,
        input: StreamValue,
    ) -> StreamValue {
        self.current_span = redirect.span;
        let first_step = self.trace.steps.len();
        let initial_unknown_count = self.unknown_value_count;
        let script = self.frame.script;
        let is_standard = redirect.is_stdin_redirect()
            || match redirect.operator {
                RedirectOperator::Write
                | RedirectOperator::Append
                | RedirectOperator::Duplicate => {
                    matches!(
                        redirect.descriptor,
                        Descriptor::Default | Descriptor::All | Descriptor::Number(1 | 2)
                    )
                }
                RedirectOperator::Read
                | RedirectOperator::ReadWrite
                | RedirectOperator::WriteBoth
                | RedirectOperator::Heredoc(_)
                | RedirectOperator::Herestring => false,
            };
        if !is_standard {
            self.record_gap(GapKind::UnsupportedRedirect);
        }
        let text = match redirect.operator {
            RedirectOperator::Write | RedirectOperator::WriteBoth | RedirectOperator::ReadWrite => {
                return self.evaluate_output_redirect(redirect, Effect::Overwrite, state, input);
            }
            RedirectOperator::Append => {
                return self.evaluate_output_redirect(redirect, Effect::Append, state, input);
            }
            RedirectOperator::Duplicate => {
                // Any other descriptor was opened by the harness, and its target is unknown.
                if !matches!(redirect.target.as_literal(), Some("1" | "2" | "-"))
                    || script.get_text(redirect.span).contains('<')
                {
                    self.record_gap(GapKind::UnopenedDescriptor);
                }
                if is_standard_output(redirect) {
                    self.sink = Sink::Agent;
                }
                return input;
            }
            RedirectOperator::Read => {
                let mut sources =
                    self.expand_words(std::slice::from_ref(&redirect.target), state, &input);
                sources.retain(|source| source.kind != FieldKind::Pipe);
                self.record_file_effects(&sources, Effect::Read, state);
                None
            }
            RedirectOperator::Heredoc(_) | RedirectOperator::Herestring => {
                let parts = script
                    .get_heredoc(redirect)
                    .map_or(&redirect.target.parts, |heredoc| &heredoc.parts);
                Some(self.expand_input_text(parts, state, &input).into())
            }
        };
        if !redirect.is_stdin_redirect() {
            return input;
        }
        // zsh concatenates redirected input with piped input, so the pipe remains a source.
        let has_process_substitution = self
            .first_detached_step
            .is_some_and(|index| index >= first_step);
        let names = if has_process_substitution {
            self.output.file_listing.clone()
        } else {
            None
        };
        let mut stdin = StreamValue {
            first_source_step: input.first_source_step,
            text,
            file_listing: names,
            is_exact: false,
        };
        stdin.add_source_steps(if self.unknown_value_count > initial_unknown_count {
            0
        } else {
            first_step
        });
        stdin
    }

    fn evaluate_output_redirect(
        &mut self,
        redirect: &'s Redirect,
        make_effect: fn(String) -> Effect,
        state: &State,
        input: StreamValue,
    ) -> StreamValue {
        let mut targets = self.expand_words(std::slice::from_ref(&redirect.target), state, &input);
        self.require_known_fields(&targets);
        if targets.is_empty() {
            self.record_gap(GapKind::EmptyRedirectTarget);
        }
        targets.retain(|target| target.text != "/dev/null");
        self.record_file_effects(&targets, make_effect, state);
        if is_standard_output(redirect) {
            self.sink = if targets.is_empty() {
                Sink::Null
            } else {
                Sink::File
            };
        }
        input
    }

    fn record_file_effects(
        &mut self,
        files: &[Field],
        make_effect: fn(String) -> Effect,
        state: &State,
    ) {
        self.require_known_fields(files);
        for file in files {
            self.record_shell_effect(
                make_effect(file.text.clone()),
                file.file_listing.clone(),
                state,
            );
        }
    }
}

fn is_standard_output(redirect: &Redirect) -> bool {
    (redirect.is_output() || redirect.operator == RedirectOperator::Duplicate)
        && matches!(
            redirect.descriptor,
            Descriptor::Default | Descriptor::All | Descriptor::Number(1)
        )
}

/// Returns true if stderr, which may quote the arguments of `command`, may be merged into its
/// stdout.
pub fn has_duplicating_redirect(command: &Command) -> bool {
    command
        .redirects
        .iter()
        .any(|redirect| redirect.operator == RedirectOperator::Duplicate)
}
