//! Evaluates a simple command: the effects of its program, and the child commands that it starts.

use std::rc::Rc;

use super::nesting::MAX_VERIFIED_WRAPPER_DEPTH;
use super::state::{Certainty, Outcome, State, States, StreamValue, Value};
use super::substitution::estimate_output;
use super::trace::extract_program_name;
use super::words::{Field, FieldKind};
use super::{
    Evaluator, FileListing, Frame, GapKind, Step, StepId, builtins, find_written_text, parameters,
};
use crate::catalog::languages::snippet;
use crate::catalog::program_names::is_bash_compatible_shell;
use crate::catalog::{
    Arg, ArgOrigin, ArgumentSource, ChildCommand, CommandEffects, Effect, InterpretedCode,
    Language, LauncherKind, Output, Placeholder, Source, SymbolicText, UnverifiedReason,
};
use crate::shell::{Command, Shell, SimpleCommand};
use crate::word_set::WordSet;

/// Beyond this step count, a step with no arguments and no effects is not recorded.
const MAX_NO_EFFECT_STEP_COUNT: usize = 20_000;

const NUMBER_COMPARISONS: WordSet = WordSet::new("-eq -ne -lt -le -gt -ge");

/// The arguments and environment of a command to launch.
#[derive(Default)]
pub(super) struct LaunchRequest {
    pub argv: Vec<Arg>,
    pub environment: Vec<(String, String)>,
    pub file_listing: Option<Rc<FileListing>>,
}

/// Returns the variable that `fields` assign, if they are `printf -v NAME` or `printf -vNAME`.
fn find_printf_variable(fields: &[Field]) -> Option<&str> {
    let [program, option, operand, ..] = fields else {
        return None;
    };
    if program.text != "printf" {
        return None;
    }
    let target = match option.text.strip_prefix("-v")? {
        "" => &operand.text,
        name => name,
    };
    target.split('[').next()
}

impl<'s> Evaluator<'s> {
    pub(super) fn evaluate_simple_command(
        &mut self,
        command: &'s Command,
        simple: &'s SimpleCommand,
        state: State,
        stdin: &StreamValue,
    ) -> Outcome {
        let mut fields = self.expand_words(&simple.words, &state, stdin);
        // A word that is not literal could expand to a reserved word's or a builtin's name.
        match fields.first() {
            _ if simple.words.is_empty() && command.redirects.is_empty() => {}
            _ if simple.words.is_empty() => self.record_gap(GapKind::RedirectWithoutCommand),
            Some(program)
                if program.kind == FieldKind::Known
                    && simple.words[0].as_literal() == Some(&program.text) => {}
            _ => self.record_gap(GapKind::NonLiteralProgram),
        }
        if let Some(program) = fields
            .first_mut()
            .filter(|program| program.text.starts_with_unknown())
            && let Some(default) =
                parameters::parse_default_value(self.frame.script.get_text(program.span))
        {
            program.text = default.into();
        }
        // A variable that contains the whole command is split into words, as in bash.
        let program_span = fields
            .first()
            .filter(|field| field.kind == FieldKind::Globbed)
            .map(|field| field.span);
        fields.retain(|field| {
            Some(field.span) != program_span || !field.text.contains(char::is_whitespace)
        });
        fields
            .iter_mut()
            .filter(|field| Some(field.span) == program_span)
            .for_each(|field| field.kind = FieldKind::Known);
        if fields.is_empty() {
            return self.evaluate_assignments(&simple.assignments, state, stdin);
        }
        let mut environment = Vec::new();
        for assignment in &simple.assignments {
            let value = self.expand_without_splitting(&assignment.value, &state, stdin);
            self.require_known_fields(std::slice::from_ref(&value));
            environment.push((assignment.name.clone(), value.text));
        }
        self.current_span = command.span;
        self.output = StreamValue::default();
        // `command cd` and `builtin cd` change the shell state as `cd` does.
        let prefix_count = fields
            .iter()
            .take_while(|field| matches!(field.text.as_str(), "command" | "builtin"))
            .count();
        let is_builtin = fields.get(prefix_count).is_some_and(|field| {
            builtins::is_stateful(&field.text)
                && !WordSet::new("exec noglob nocorrect").contains(&field.text)
        });
        if self.functions.contains_key(fields[0].text.as_str()) {
            self.call_function(&fields, state, stdin)
        } else if is_builtin {
            let only_clears_ifs = environment
                .iter()
                .all(|(name, value)| fields[0].text == "read" && name == "IFS" && value.is_empty());
            if prefix_count > 0 || !only_clears_ifs {
                self.record_gap(GapKind::WrappedBuiltin);
            }
            self.evaluate_builtin(&fields[prefix_count..], state, stdin)
        } else {
            self.run_program(&fields, environment, &state, stdin);
            let mut state = state;
            if let Some(name) = find_printf_variable(&fields[prefix_count..]) {
                state.set_variable(name, Value::unknown(Certainty::External));
            }
            Outcome::from_states(States::from_state(state))
        }
    }

    pub(super) fn run_program(
        &mut self,
        fields: &[Field],
        environment: Vec<(String, String)>,
        state: &State,
        stdin: &StreamValue,
    ) {
        if self.launch_with_numeric_values(fields, &environment, state, stdin) {
            return;
        }
        let argv = self.build_argv(fields);
        let first_step = self.trace.steps.len();
        self.launch_command(
            LaunchRequest {
                argv,
                environment,
                file_listing: Field::find_common_listing(fields),
            },
            state,
            stdin,
        );
        // Unless the command is a single read-only step, it could execute or store the pipe's
        // contents.
        if fields.iter().any(|field| field.kind == FieldKind::Pipe) {
            self.output.is_exact = false;
            if !matches!(&self.trace.steps[first_step..], [step] if step.effects.is_read_only()) {
                self.record_gap(GapKind::ProcessSubstitutionArgument);
            }
        }
    }

    /// Converts `fields` to the catalog's arguments. An unknown value may only be printed or
    /// compared.
    fn build_argv(&mut self, fields: &[Field]) -> Vec<Arg> {
        let program = fields[0].text.as_str();
        let is_test = matches!(program, "[" | "[[" | "test");
        let mut argv = Vec::with_capacity(fields.len());
        for field in fields {
            let (text, origin) = match field.kind {
                FieldKind::Known | FieldKind::Pipe => (&*field.text, ArgOrigin::Literal),
                FieldKind::Globbed => (&*field.text, ArgOrigin::GlobMatch),
                _ if matches!(program, "echo" | "printf") => (&*field.text, ArgOrigin::Supplied),
                FieldKind::ExitStatus
                    if is_test
                        && field.text == "0"
                        && is_comparison(fields, NUMBER_COMPARISONS) =>
                {
                    ("0", ArgOrigin::Literal)
                }
                // Only `[[` evaluates a number's text as arithmetic.
                FieldKind::Numeric
                | FieldKind::UnquotedNumeric
                | FieldKind::GlobFreeOutput
                | FieldKind::Output
                    if matches!(program, "[" | "test")
                        && is_comparison(fields, NUMBER_COMPARISONS) =>
                {
                    ("0", ArgOrigin::Literal)
                }
                FieldKind::Numeric | FieldKind::GlobFreeOutput | FieldKind::Output
                    if is_test && is_comparison(fields, WordSet::new("= == != -n -z")) =>
                {
                    ("text", ArgOrigin::Literal)
                }
                FieldKind::ExitStatus
                | FieldKind::Numeric
                | FieldKind::UnquotedNumeric
                | FieldKind::GlobFreeOutput
                | FieldKind::Output
                | FieldKind::SplitOutput => {
                    self.require_known_fields(std::slice::from_ref(field));
                    (&*field.text, ArgOrigin::Literal)
                }
            };
            argv.push(Arg {
                text: text.to_owned(),
                origin,
                span: self.to_call_span(field.span),
            });
        }
        argv
    }

    /// Records the step for `launch`, evaluates its child commands, and sets `output`.
    pub(super) fn launch_command(
        &mut self,
        launch: LaunchRequest,
        state: &State,
        stdin: &StreamValue,
    ) {
        let Some((word, args)) = launch.argv.split_first() else {
            return;
        };
        // Only the system can write to these directories. In any other, the file name does not
        // identify the program.
        let name = word
            .text
            .strip_prefix("/usr/bin/")
            .or(word.text.strip_prefix("/bin/"))
            .unwrap_or(&word.text);
        let mut effects = match self.frame.script.shell {
            Shell::Bash => self
                .host
                .get_program_effects(extract_program_name(name), args),
            Shell::PowerShell => self
                .host
                .get_program_effects(&extract_program_name(name).to_lowercase(), args),
        };
        if effects.unverified_reason.is_some() {
            effects = self
                .verify_program_file(name, args, state)
                .unwrap_or(effects);
        }
        if extract_program_name(name) != name {
            effects.unverified_reason = Some(UnverifiedReason::Unlisted);
        }
        match &effects.unverified_reason {
            Some(UnverifiedReason::Unlisted)
                if builtins::is_stateful(name) || launch.file_listing.is_some() =>
            {
                self.record_gap(GapKind::IneligibleForAllowEntry(name.to_string()))
            }
            None | Some(UnverifiedReason::Unlisted) => {}
            Some(refusal) => self.record_gap(GapKind::UnverifiedCommand {
                program: name.into(),
                refusal: refusal.clone(),
            }),
        }
        let output = estimate_output(&launch, &effects, state, stdin);
        let mut child_commands = std::mem::take(&mut effects.child_commands);
        let code = self
            .find_generated_script(&launch.argv, &effects, state)
            .or_else(|| effects.code.clone());
        let frame = Frame {
            depth: self.frame.depth + 1,
            machine: self.frame.machine.max(effects.execution_host),
            has_opaque_parent: self.frame.has_opaque_parent || effects.unverified_reason.is_some(),
            ..self.frame
        };
        let has_children = !child_commands.is_empty() || code.is_some();
        if has_children
            && (frame.depth > MAX_VERIFIED_WRAPPER_DEPTH || launch.file_listing.is_some())
        {
            self.record_gap(GapKind::WrapperDepthLimit);
        }
        let names = launch.file_listing.clone();
        let environment = launch.environment.clone();
        // Child commands inherit the launcher's environment.
        if frame.has_opaque_parent && frame.machine == self.frame.machine {
            child_commands
                .iter_mut()
                .for_each(|child| drop(child.environment.splice(..0, environment.clone())));
        }
        let child_state = match &effects.directory {
            Some(directory) if has_children => Some(self.enter_directory(state, directory)),
            _ => None,
        };
        let reformats_output = effects.output == Output::FromChild;
        let first_step = self.trace.steps.len();
        self.record_step(launch, effects, state, stdin);
        self.output = output;
        if self.trace.steps.len() > first_step {
            self.follow_child_script(state);
        }
        let child_word_count = child_commands.iter().map(|child| child.argv.len()).sum();
        if has_children && self.reserve_nested_words(child_word_count) {
            let mut state = child_state.unwrap_or_else(|| state.clone());
            if frame.machine != self.frame.machine {
                state = State::new(&state.cwd, &state.cwd).with_unknown_cwd();
            }
            self.with_frame(frame, |this| {
                child_commands.into_iter().for_each(|child| {
                    this.launch_child_command(child, names.clone(), &state, stdin)
                });
                code.into_iter().for_each(|code| {
                    this.evaluate_code(code, &environment, names.clone(), state.clone(), stdin)
                });
            });
        }
        // A wrapper that reformats output does not preserve its child's listing, and may not
        // forward its stdin.
        if reformats_output {
            self.output = self.output.to_inexact();
            self.trace.steps[first_step..]
                .iter_mut()
                .for_each(|step| step.effects.prefers_pipe = false);
        }
    }

    /// Returns the shell script that `argv` runs, if an earlier step of the call wrote it.
    fn find_generated_script(
        &self,
        argv: &[Arg],
        effects: &CommandEffects,
        state: &State,
    ) -> Option<InterpretedCode> {
        let (file, arguments) = match &effects.code {
            _ if self.fuel == 0
                || self.first_mutating_step.is_none()
                || effects.unverified_reason.is_none() =>
            {
                return None;
            }
            Some(InterpretedCode {
                language: Language::Shell,
                source: Source::File(file),
                arguments,
            }) => (file, &arguments[..]),
            None => argv
                .split_first()
                .filter(|(program, _)| program.text.contains('/'))?,
            Some(_) => return None,
        };
        let text = find_written_text(
            &self.trace.steps,
            &Shell::Bash.resolve_path(&state.cwd, &self.to_native_path(&state.cwd, &file.text)),
        )?;
        let is_shell = !text.starts_with("#!")
            || text
                .lines()
                .next()?
                .split(['/', ' '])
                .any(is_bash_compatible_shell);
        if !is_shell {
            return None;
        }
        let source = Source::Inline(Arg::from_literal(&*text));
        Some(InterpretedCode {
            language: Language::Shell,
            source,
            arguments: arguments.to_vec(),
        })
    }

    fn launch_child_command(
        &mut self,
        child: ChildCommand,
        outer_listing: Option<Rc<FileListing>>,
        state: &State,
        stdin: &StreamValue,
    ) {
        let ChildCommand {
            environment,
            mut argv,
            argument_source: supply,
            launcher_kind: via,
        } = child;
        let names = match &supply {
            ArgumentSource::None => outer_listing,
            ArgumentSource::Walk(listing) => Some(Rc::new(FileListing {
                listing: listing.clone(),
                cwd: state.cwd.clone(),
            })),
            ArgumentSource::Stdin(separator) => {
                let is_exact_listing = stdin.is_exact
                    && stdin.file_listing.as_ref().is_some_and(|names| {
                        names.listing.separator == *separator && names.cwd == state.cwd
                    });
                if !is_exact_listing {
                    self.record_gap(GapKind::UnknownXargsInput);
                }
                if let Some(text) = &stdin.text
                    && self.consume_fuel(text.len() * argv.len())
                {
                    for arg in std::mem::take(&mut argv) {
                        if arg.text.has_listed_entry() {
                            argv.extend(text.split_whitespace().map(|name| {
                                Arg::from_literal(arg.text.replace_listed_entry(name))
                            }));
                        } else {
                            argv.push(arg);
                        }
                    }
                }
                stdin.file_listing.clone()
            }
        };
        let input = if supply == ArgumentSource::None {
            stdin
        } else {
            &StreamValue::default()
        };
        let frame = Frame {
            launcher_kind: self.frame.launcher_kind.max(via),
            ..self.frame
        };
        self.with_frame(frame, |this| {
            this.launch_command(
                LaunchRequest {
                    argv,
                    environment,
                    file_listing: names,
                },
                state,
                input,
            )
        });
        if supply != ArgumentSource::None {
            self.output = StreamValue::default();
        }
    }

    /// Evaluates `code`, a script that is passed to a child shell or interpreter.
    pub(super) fn evaluate_code(
        &mut self,
        code: InterpretedCode,
        environment: &[(String, String)],
        names: Option<Rc<FileListing>>,
        mut state: State,
        stdin: &StreamValue,
    ) {
        let shell = match code.language {
            Language::Shell => Shell::Bash,
            Language::PowerShell => Shell::PowerShell,
            Language::Other => {
                let Some((step, earlier_steps)) = self.trace.steps.split_last() else {
                    return;
                };
                for command in step
                    .find_inline_code(earlier_steps)
                    .iter()
                    .flat_map(|text| snippet::extract_shell_commands(text))
                {
                    if !self.reserve_nested_code(command.len()) {
                        break;
                    }
                    let code = InterpretedCode {
                        language: Language::Shell,
                        source: Source::Inline(Arg::from_literal(command)),
                        arguments: Vec::new(),
                    };
                    self.evaluate_code(
                        code,
                        environment,
                        None,
                        state.clone(),
                        &StreamValue::default(),
                    );
                }
                return self.output = StreamValue::default();
            }
        };
        // The child inherits only exported variables, and the evaluator does not track exports.
        state.variables = Rc::new(
            state
                .variables
                .keys()
                .map(|name| (name.clone(), Value::unknown(Certainty::External)))
                .collect(),
        );
        for (name, text) in environment {
            state.set_variable(name, create_known_value(text, &names));
        }
        let placeholder = Placeholder::ListedEntry.as_str();
        state.set_variable(placeholder, create_known_value(placeholder, &names));
        state.arguments = Some(
            code.arguments
                .iter()
                .map(|arg| create_known_value(&arg.text, &names))
                .collect(),
        );
        match (&code.source, &stdin.text) {
            (Source::Inline(text), _) => {
                drop(self.evaluate_script_text(shell, &text.text, state, &stdin.to_inexact()))
            }
            (Source::Stdin, Some(text)) => {
                drop(self.evaluate_script_text(shell, text, state, &StreamValue::default()))
            }
            (Source::Stdin | Source::File(_), _) => {}
        }
    }

    /// Parses `text` as a script for `shell` and evaluates it.
    pub(super) fn evaluate_script_text(
        &mut self,
        shell: Shell,
        text: &str,
        state: State,
        stdin: &StreamValue,
    ) -> Outcome {
        self.consume_fuel(text.len());
        let frame = Frame {
            script: self.scripts.alloc(shell.parse_script(text)),
            origin_span: Some(self.to_call_span(self.current_span)),
            launcher_kind: LauncherKind::ShellString,
            depth: self.frame.depth + 1,
            ..self.frame
        };
        self.with_frame(frame, |this| {
            this.evaluate_script(States::from_state(state), stdin)
        })
    }

    /// Records a step for `effect`, which the shell performs for a redirect or an expansion.
    pub(super) fn record_shell_effect(
        &mut self,
        effect: Effect,
        names: Option<Rc<FileListing>>,
        state: &State,
    ) {
        let effects = CommandEffects {
            side_effects: vec![effect],
            ..CommandEffects::default()
        };
        self.record_step(
            LaunchRequest {
                file_listing: names,
                ..LaunchRequest::default()
            },
            effects,
            state,
            &StreamValue::default(),
        );
    }

    pub(super) fn record_step(
        &mut self,
        launch: LaunchRequest,
        effects: CommandEffects,
        state: &State,
        stdin: &StreamValue,
    ) {
        let index = self.trace.steps.len();
        if !effects.is_read_only() {
            self.first_mutating_step.get_or_insert(index);
        }
        if index >= MAX_NO_EFFECT_STEP_COUNT
            && launch.argv.len() == 1
            && effects.code.is_none()
            && effects.side_effects.is_empty()
        {
            return self.record_gap(GapKind::StepLimit);
        }
        let mut step = Step {
            id: StepId(index),
            span: self.to_call_span(self.current_span),
            shell: self.frame.script.shell,
            distinct_program_name: super::trace::find_distinct_program_name(&launch.argv),
            argv: launch.argv,
            environment: launch.environment,
            cwd: state.cwd.clone(),
            is_unlikely: state.is_unlikely,
            launcher_kind: self.frame.launcher_kind,
            machine: self.frame.machine,
            has_opaque_parent: self.frame.has_opaque_parent,
            script_index: self.frame.script_index,
            effects,
            file_listing: launch.file_listing,
            stdin_text: stdin.text.clone(),
            upstream_steps: stdin.first_source_step.unwrap_or(index)..index,
            sink: self.sink,
        };
        self.convert_step_paths(&mut step);
        self.trace.steps.push(step);
    }
}

/// Returns a known value with `text`, in which the listed-entry placeholder represents `file_listing`.
fn create_known_value(text: &str, file_listing: &Option<Rc<FileListing>>) -> Value {
    Value {
        file_listing: file_listing.clone(),
        ..Value::new(text, Certainty::Known)
    }
}

/// Returns true if `fields` is a test with exactly one of `operators`, so that the argument count
/// makes every other field an operand.
fn is_comparison(fields: &[Field], operators: WordSet) -> bool {
    if fields.iter().any(|field| {
        matches!(
            field.kind,
            FieldKind::Globbed | FieldKind::Pipe | FieldKind::SplitOutput
        )
    }) {
        return false;
    }
    let closing_bracket_count = usize::from(fields[0].text == "[");
    let (operator, has_one_operand) = match fields
        .get(1..fields.len() - closing_bracket_count)
        .unwrap_or_default()
    {
        [operator, _] => (operator, true),
        [_, operator, _] => (operator, false),
        _ => return false,
    };
    let is_unary = matches!(operator.text.as_str(), "-n" | "-z");
    operator.kind == FieldKind::Known
        && operators.contains(&operator.text)
        && is_unary == has_one_operand
}
