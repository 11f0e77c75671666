//! Evaluates builtins and shell functions, which can modify the shell state.

use std::path::Path;

use super::command::LaunchRequest;
use super::state::{Certainty, Outcome, State, States, StreamValue, Value};
use super::words::{Field, FieldKind};
use super::{Evaluator, Frame, GapKind, parameters, variables};
use crate::catalog::{
    Arg, CommandEffects, Effect, InterpretedCode, Language, Placeholder, Source, SymbolicPath,
    SymbolicText,
};
use crate::path;
use crate::shell::{Assignment, Command, GLOB_CHARACTERS, Shell, Word};
use crate::word_set::WordSet;
use crate::workspace::native_paths::is_cygwin_drive_path;

/// The maximum length of a working directory. It bounds the growth from repeated `cd` commands.
const MAX_PATH_BYTES: usize = 4096;

/// The variable in which the evaluator stores the directory that `popd` returns to.
const DIRECTORY_STACK_VARIABLE: &str = "DIRSTACK";

/// The builtins and reserved words of bash and zsh that can modify the shell state. An allow entry
/// cannot cover one, since the rest of the trace would then be based on an incorrect state.
const STATEFUL_BUILTINS: WordSet = WordSet::new(
    ". - alias autoload bg bind bindkey break builtin bye caller cd chdir command compdef complete \
    continue coproc declare disable disown dirs emulate enable eval exec exit export fc fg float foreach function \
    functions getln getopts hash history integer let local logout mapfile nocorrect noglob popd print pushd pushln \
    r read readarray readonly rehash repeat return sched set setopt shift shopt source suspend trap typeset ulimit \
    umask unalias unfunction unhash unlimit unset unsetopt vared wait zcompile zformat zle zmodload zparseopts \
    zregexparse zstyle",
);

/// Returns true if `program` runs a script file in the current shell.
pub fn is_source_builtin(program: &str) -> bool {
    matches!(program, "source" | ".")
}

pub fn is_stateful(program: &str) -> bool {
    STATEFUL_BUILTINS.contains(program)
}

pub(super) struct FunctionDefinition<'s> {
    body: &'s Command,
    frame: Frame<'s>,
    was_called: bool,
}

impl<'s> Evaluator<'s> {
    /// Evaluates `assignments` that have no command, and so persist for the rest of the call.
    pub(super) fn evaluate_assignments(
        &mut self,
        assignments: &'s [Assignment],
        mut state: State,
        stdin: &StreamValue,
    ) -> Outcome {
        for assignment in assignments {
            self.current_span = assignment.span;
            self.check_assignment(&assignment.name);
            let field = self.expand_without_splitting(&assignment.value, &state, stdin);
            let certainty = match field.kind {
                FieldKind::Known => Certainty::Known,
                FieldKind::Numeric if !field.text.contains(GLOB_CHARACTERS) => Certainty::Numeric,
                FieldKind::ExitStatus | FieldKind::GlobFreeOutput
                    if !field.text.contains(GLOB_CHARACTERS) =>
                {
                    Certainty::GlobFree
                }
                _ => Certainty::Output,
            };
            // After `a+=x` or `a[1]=x`, the variable's value differs from the right-hand side.
            match assignment.name.split_once(['+', '[']) {
                _ if self.fuel == 0 => {}
                Some((name, _)) => state.set_variable(name, Value::unknown(Certainty::External)),
                None => {
                    let elements = parameters::parse_array_elements(
                        self.frame.script.get_text(assignment.value.span),
                    );
                    state.set_variable(
                        &assignment.name,
                        Value {
                            elements,
                            ..field.to_value(certainty)
                        },
                    )
                }
            }
        }
        self.output = StreamValue::default();
        Outcome::from_states(States::from_state(state))
    }

    pub(super) fn evaluate_builtin(
        &mut self,
        fields: &[Field],
        mut state: State,
        stdin: &StreamValue,
    ) -> Outcome {
        let words: Vec<&str> = fields.iter().map(|field| field.text.as_str()).collect();
        if !fields.iter().all(|field| {
            field.kind == FieldKind::Known
                || (words[0] == "exit" && field.kind == FieldKind::ExitStatus)
        }) {
            self.record_gap(GapKind::UnknownBuiltinArgument(words[0].to_string()));
        }
        let is_supported = match words.as_slice() {
            ["cd", target] | ["cd", "--", target] => {
                !target.is_empty() && !target.starts_with(['-', '+'])
            }
            ["set", options @ ..] => has_only_strict_mode_options(options),
            ["export", pairs @ ..] => {
                !pairs.is_empty()
                    && pairs
                        .iter()
                        .all(|assignment_text| is_harmless_assignment(assignment_text))
            }
            ["read", "-r", names @ ..] | ["read", names @ ..] => {
                names.iter().for_each(|name| self.check_assignment(name));
                !names.is_empty()
            }
            ["exit", status] => status.parse::<u8>().is_ok(),
            words => matches!(words, ["exit" | "break" | "continue"]),
        };
        if is_source_builtin(words[0]) {
            self.record_gap(GapKind::SourcedScript(words[0].into()));
        } else if !is_supported {
            self.record_gap(GapKind::UnsupportedBuiltin(words[0].into()));
        }
        let argv: Vec<Arg> = fields
            .iter()
            .map(|field| Arg {
                span: self.to_call_span(field.span),
                ..Arg::from_literal(&field.text)
            })
            .collect();
        let operands: Vec<&Field> = fields[1..]
            .iter()
            .filter(|field| !field.text.starts_with('-'))
            .collect();
        let mut effects = CommandEffects::default();
        match (words[0], argv.get(1)) {
            ("cd" | "pushd", _) => effects.side_effects.extend(
                operands
                    .first()
                    .map(|target| Effect::ChangeDirectory(target.text.clone())),
            ),
            ("source" | ".", Some(file)) => {
                effects.code = Some(InterpretedCode {
                    language: Language::Shell,
                    source: Source::File(file.clone()),
                    arguments: argv[2..].to_vec(),
                })
            }
            _ => {}
        }
        self.record_step(
            LaunchRequest {
                argv,
                ..LaunchRequest::default()
            },
            effects,
            &state,
            stdin,
        );
        let unknown = Value::unknown(Certainty::External);
        match words[0] {
            "cd" | "chdir" | "pushd" | "popd" => {
                return self.change_directory(
                    &words,
                    operands.first().map(|target| &*target.text),
                    state,
                );
            }
            "source" | "." => return Outcome::from_states(self.follow_sourced_script(state)),
            "eval" | "trap" if self.reserve_nested_words(words.len() - 1) => {
                let text = if words[0] == "eval" {
                    words[1..].join(" ")
                } else {
                    operands
                        .first()
                        .map(|code| code.text.clone())
                        .unwrap_or_default()
                };
                let outcome = self.evaluate_script_text(
                    Shell::Bash,
                    &text,
                    state.clone(),
                    &stdin.to_inexact(),
                );
                return if words[0] == "eval" {
                    outcome
                } else {
                    Outcome::from_states(States::from_state(state))
                };
            }
            "exit" if is_supported => return Outcome::default(),
            // Outside a loop these have no effect, so the state also reaches the next command.
            "break" | "continue" | "return" => {
                self.jump_states =
                    std::mem::take(&mut self.jump_states).union(States::from_state(state.clone()))
            }
            _ if self.fuel == 0 => {}
            "export" | "local" | "declare" | "typeset" | "readonly" => {
                for (field, (name, text)) in operands
                    .iter()
                    .filter_map(|field| Some((field, field.text.split_once('=')?)))
                {
                    state.set_variable(
                        name,
                        Value {
                            file_listing: field.file_listing.clone(),
                            ..Value::new(text, Certainty::External)
                        },
                    );
                }
            }
            "read" => {
                let line = if stdin.file_listing.is_some() {
                    Value::new(Placeholder::ListedEntry.as_str(), Certainty::Output)
                } else {
                    Value::unknown(Certainty::Output)
                };
                operands.iter().for_each(|name| {
                    state.set_variable(
                        &name.text,
                        Value {
                            file_listing: stdin.file_listing.clone(),
                            ..line.clone()
                        },
                    )
                });
            }
            "shopt" | "setopt" => {
                self.is_dotglob_enabled |= words
                    .iter()
                    .any(|word| WordSet::new("dotglob globdots glob_dots").contains(word))
            }
            "shift" if words.len() == 1 => {
                state.arguments = state
                    .arguments
                    .and_then(|arguments| Some(arguments.get(1..)?.into()))
            }
            "set" if words.get(1) == Some(&"--") => {
                state.arguments = Some(
                    fields[2..]
                        .iter()
                        .map(|field| field.to_value(Certainty::External))
                        .collect(),
                )
            }
            "set" | "shift" if !is_supported => state.arguments = None,
            "unset" | "mapfile" | "readarray" | "getopts" | "let" => operands
                .iter()
                .for_each(|name| state.set_variable(&name.text, unknown.clone())),
            _ => {}
        }
        Outcome::from_states(States::from_state(state))
    }

    /// Returns `state` after a successful change of directory to `target`.
    pub(super) fn enter_directory(&self, state: &State, target: &str) -> State {
        let target = self.to_native_path(&state.cwd, target);
        let shell = self.frame.script.shell;
        let logical_cwd = path::normalize_lexically(&shell.join_path(&state.logical_cwd, &target));
        let is_long =
            logical_cwd.as_os_str().len() > if self.fuel > 0 { MAX_PATH_BYTES } else { 256 };
        if target.starts_with_unknown() || logical_cwd.has_unknown() || is_long {
            return state.clone().with_unknown_cwd();
        }
        let cwd = self
            .host
            .resolve_path(Path::new(""), &logical_cwd)
            .unwrap_or_else(|| logical_cwd.clone());
        State {
            cwd: cwd.into(),
            logical_cwd: logical_cwd.into(),
            ..state.clone()
        }
    }

    fn change_directory(&mut self, words: &[&str], operand: Option<&str>, state: State) -> Outcome {
        let target = match operand {
            Some(target) => target.to_owned(),
            None if words[0] == "popd" => get_variable_text(&state, DIRECTORY_STACK_VARIABLE),
            None if words.len() > 1 => get_variable_text(&state, "OLDPWD"),
            None if state.variables.contains_key("HOME") => get_variable_text(&state, "HOME"),
            None => self
                .host
                .get_home_directory()
                .unwrap_or(Placeholder::Unknown.into()),
        };
        let is_anchored =
            path::is_rooted(&target) || matches!(target.split('/').next(), Some("." | ".."));
        if !is_anchored
            && self
                .host
                .get_variable("CDPATH")
                .is_some_and(|search_path| !search_path.is_empty())
        {
            self.record_gap(GapKind::CdPathSet);
        }
        let mut entered_state = self.enter_directory(&state, &target);
        if self.fuel == 0 {
            return Outcome::from_states(States::from_state(entered_state));
        }
        let native_target = self.to_native_path(&state.cwd, &target);
        if self
            .host
            .resolve_path(&state.cwd, Path::new(&*native_target))
            .as_deref()
            != Some(&entered_state.cwd)
        {
            self.record_gap(GapKind::UnresolvedDirectory(target.to_string()));
        }
        let previous_directory = Value::new(
            &path::to_slash_string(&state.logical_cwd),
            Certainty::External,
        );
        match words[0] {
            "pushd" => {
                entered_state.set_variable(DIRECTORY_STACK_VARIABLE, previous_directory.clone())
            }
            "popd" => entered_state.set_variable(
                DIRECTORY_STACK_VARIABLE,
                Value::unknown(Certainty::External),
            ),
            _ => {}
        }
        entered_state.set_variable("OLDPWD", previous_directory);
        let exists = !is_cygwin_drive_path(&target)
            && self.host.is_directory(
                &self
                    .frame
                    .script
                    .shell
                    .join_path(&state.cwd, &native_target),
            );
        let cannot_fail = exists && self.is_stable_directory(&entered_state.cwd);
        let is_unlikely = state.is_unlikely
            || self
                .find_last_directory_change(&entered_state.cwd)
                .map_or(exists, |effect| matches!(effect, Effect::Create(_)));
        let failed = if cannot_fail {
            States::default()
        } else {
            States::from_state(State {
                is_unlikely,
                ..state
            })
        };
        Outcome {
            succeeded: States::from_state(entered_state),
            failed,
        }
    }

    /// Returns true if neither an earlier step nor a concurrent granted call can remove `directory`.
    pub(super) fn is_stable_directory(&self, directory: &Path) -> bool {
        self.first_mutating_step.is_none() && !self.host.is_volatile(directory)
    }

    /// Returns the last effect that creates or removes `directory`, searching only recent steps.
    fn find_last_directory_change(&self, directory: &Path) -> Option<&Effect> {
        self.trace.steps[self.first_mutating_step?..]
            .iter()
            .rev()
            .take(100)
            .find_map(|step| {
                step.effects
                    .side_effects
                    .iter()
                    .take(100)
                    .find(|effect| match effect {
                        Effect::Create(word) => step.resolve_path(word).starts_with(directory),
                        Effect::Remove(word) | Effect::Unlink(word) => {
                            directory.starts_with(step.resolve_path(word))
                        }
                        _ => false,
                    })
            })
    }

    /// Evaluates `[[ … ]]`, in which `words` are neither split nor globbed.
    pub(super) fn evaluate_test_command(&mut self, words: &'s [Word], state: State) -> Outcome {
        let mut fields = vec![Field {
            text: "[[".into(),
            kind: FieldKind::Known,
            span: self.current_span,
            file_listing: None,
        }];
        let stdin = StreamValue {
            first_source_step: Some(0),
            ..StreamValue::default()
        };
        fields.extend(
            words
                .iter()
                .map(|word| self.expand_without_splitting(word, &state, &stdin)),
        );
        self.run_program(&fields, Vec::new(), &state, &StreamValue::default());
        Outcome::from_states(States::from_state(state))
    }

    pub(super) fn define_function(&mut self, name: &'s Word, body: &'s Command) {
        self.record_gap(GapKind::FunctionDefinition);
        let function = FunctionDefinition {
            body,
            frame: self.frame,
            was_called: false,
        };
        if let Some(replaced) = self
            .functions
            .insert(name.as_literal().unwrap_or_default(), function)
        {
            self.evaluate_function_if_uncalled(replaced);
        }
    }

    pub(super) fn call_function(
        &mut self,
        fields: &[Field],
        state: State,
        stdin: &StreamValue,
    ) -> Outcome {
        // The function is removed from the table while it runs, so recursive calls are not
        // evaluated.
        let Some((name, function)) = self.functions.remove_entry(fields[0].text.as_str()) else {
            return Outcome::default();
        };
        let mut exit_states = States::from_state(state.clone());
        if self.reserve_nested_code(function.body.span.end - function.body.span.start) {
            let arguments = Some(
                fields[1..]
                    .iter()
                    .map(|field| field.to_value(Certainty::Known))
                    .collect(),
            );
            let frame = Frame {
                script: function.frame.script,
                origin_span: function.frame.origin_span,
                script_index: function.frame.script_index.or(self.frame.script_index),
                depth: self.frame.depth + 1,
                ..self.frame
            };
            let outer_jumps = std::mem::take(&mut self.jump_states);
            let entry_states = States::from_state(State {
                arguments,
                ..state.clone()
            });
            exit_states = self
                .with_frame(frame, |this| {
                    this.evaluate_command(function.body, entry_states, stdin)
                })
                .into_states();
            exit_states = exit_states.union(std::mem::replace(&mut self.jump_states, outer_jumps));
            exit_states
                .0
                .iter_mut()
                .for_each(|exit_state| exit_state.arguments.clone_from(&state.arguments));
        }
        self.functions.entry(name).or_insert(FunctionDefinition {
            was_called: true,
            ..function
        });
        Outcome::from_states(exit_states)
    }

    /// Evaluates each function that was never called, since the evaluator may not detect every
    /// call.
    pub(super) fn evaluate_uncalled_functions(&mut self) {
        while let Some((_, function)) = self.functions.pop_first() {
            self.evaluate_function_if_uncalled(function);
        }
    }

    fn evaluate_function_if_uncalled(&mut self, function: FunctionDefinition<'s>) {
        // A followed script often defines functions for other subcommands or other callers.
        if !function.was_called && function.frame.script_index.is_none() {
            let states = States(
                self.last_reachable_states
                    .0
                    .iter()
                    .map(|state| State {
                        arguments: None,
                        ..state.clone()
                    })
                    .collect(),
            );
            self.with_frame(function.frame, |this| {
                this.evaluate_command(function.body, states, &StreamValue::default())
            });
        }
    }
}

/// Returns the value of the variable `name` in `state`, or the unknown placeholder.
fn get_variable_text(state: &State, name: &str) -> String {
    state
        .variables
        .get(name)
        .map_or(Placeholder::Unknown.into(), |value| value.text.to_string())
}

fn is_harmless_assignment(assignment_text: &str) -> bool {
    assignment_text
        .split_once('=')
        .is_some_and(|(name, value)| variables::is_harmless_variable(name, value))
}

/// Returns true if `word` is `-` or `+` followed only by the flags `e` and `u`.
fn is_strict_flag_cluster(word: &str) -> bool {
    word.strip_prefix(['-', '+'])
        .is_some_and(|letters| letters.chars().all(|c| matches!(c, 'e' | 'u')))
}

/// Returns true if `words`, the arguments of `set`, only toggle `errexit`, `nounset` and `pipefail`.
fn has_only_strict_mode_options(mut words: &[&str]) -> bool {
    loop {
        words = match words {
            [option, "errexit" | "nounset" | "pipefail", rest @ ..]
                if option.strip_suffix('o').is_some_and(is_strict_flag_cluster) =>
            {
                rest
            }
            [option, rest @ ..] if option.len() > 1 && is_strict_flag_cluster(option) => rest,
            _ => return false,
        };
        if words.is_empty() {
            return true;
        }
    }
}
