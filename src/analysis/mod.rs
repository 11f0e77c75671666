//! The evaluator: computes a [`Trace`] from a syntax tree and a [`Host`]. It contains no policy.
//!
//! It interprets the call abstractly: it evaluates every command in every possible working
//! directory, with the expanded arguments. A construct that it cannot model exactly is recorded as
//! a [`Gap`], and evaluation continues with an approximation, so that destructive commands after a
//! gap are still detected.

mod braces;
mod builtins;
mod command;
mod flow;
mod gap;
mod glob;
mod host;
mod lookups;
mod native_paths;
mod nesting;
mod numeric_values;
mod parameters;
mod powershell;
mod redirects;
mod repetition;
mod scripts;
mod state;
mod substitution;
mod trace;
mod variables;
mod words;

use std::collections::BTreeMap;
use std::path::Path;

use typed_arena::Arena;

use crate::catalog::{ExecutionHost, LauncherKind};
use crate::shell::{ParseErrorKind, Pipeline, Script, Shell, Span};
use builtins::FunctionDefinition;
pub use builtins::{is_source_builtin, is_stateful};
pub use gap::{Gap, GapKind};
pub use host::{DirectoryEntry, Host};
use lookups::{Lookup, StepOrdering};
use repetition::RepetitionContext;
use scripts::ScriptContext;
pub use scripts::{ScriptOrigin, ScriptReader, analyze_with_scripts, has_script_reference};
use state::{State, States, StreamValue};
pub use trace::*;
pub use variables::is_harmless_variable;

/// The budget for exact evaluation, in units of about one character. Loops and brace expansion
/// multiply a command, so its length does not bound the work. Once the budget is exhausted, each
/// command is evaluated once, without expansion.
const MAX_FUEL_UNITS: usize = 3_000_000;

/// Returns the trace of `script` when it starts in `cwd`. `cwd` contains no symlink, and
/// `logical_cwd` is the shell's `$PWD` for it.
pub fn analyze_script(script: &Script, cwd: &Path, logical_cwd: &Path, world: &dyn Host) -> Trace {
    run_evaluator(script, None, State::new(cwd, logical_cwd), world, None)
}

/// Returns the trace of `pipeline`, a part of `script`, as if it were the whole call.
pub fn analyze_pipeline(
    script: &Script,
    pipeline: &Pipeline,
    cwd: &Path,
    logical_cwd: &Path,
    world: &dyn Host,
) -> Trace {
    run_evaluator(
        script,
        Some(pipeline),
        State::new(cwd, logical_cwd),
        world,
        None,
    )
}

fn run_evaluator(
    script: &Script,
    selected_pipeline: Option<&Pipeline>,
    start: State,
    world: &dyn Host,
    script_reader: Option<&dyn ScriptReader>,
) -> Trace {
    let scripts = Arena::new();
    let start = States::from_state(start);
    let mut evaluator = Evaluator {
        host: world,
        scripts: &scripts,
        frame: Frame {
            script,
            origin_span: None,
            launcher_kind: LauncherKind::Direct,
            machine: ExecutionHost::Local,
            depth: 0,
            has_opaque_parent: false,
            script_index: None,
        },
        script_context: script_reader.map(ScriptContext::new),
        trace: Trace::default(),
        fuel: MAX_FUEL_UNITS,
        nested_word_count: 0,
        current_span: Span::new(0, script.source.len()),
        sink: Sink::Agent,
        output: StreamValue::default(),
        last_reachable_states: start.clone(),
        jump_states: States::default(),
        functions: BTreeMap::new(),
        first_detached_step: None,
        unknown_value_count: 0,
        first_mutating_step: None,
        lookups: Vec::new(),
        is_dotglob_enabled: false,
        repeatable_commands: BTreeMap::new(),
        repeatable_pipelines: BTreeMap::new(),
    };
    evaluator.record_syntax_gaps();
    match selected_pipeline {
        Some(_) if script.shell != Shell::Bash => {
            evaluator.record_gap(GapKind::PowerShellPartialCall)
        }
        Some(pipeline) => {
            drop(evaluator.evaluate_pipeline(pipeline, start, &StreamValue::default()))
        }
        None => drop(evaluator.evaluate_script(start, &StreamValue::default())),
    }
    evaluator.evaluate_uncalled_functions();
    // The shell does not wait for a process substitution, so it runs concurrently with the rest of
    // the call.
    if let Some(first_step) = evaluator.first_detached_step {
        evaluator.record_unordered_range(first_step, StepOrdering::AnyOrder);
    }
    evaluator.trace
}

struct Evaluator<'s> {
    host: &'s dyn Host,
    /// The parsed scripts that the call passes to a shell as strings.
    scripts: &'s Arena<Script>,
    frame: Frame<'s>,
    /// `None` unless scripts outside the call are followed.
    script_context: Option<ScriptContext<'s>>,
    trace: Trace,
    fuel: usize,
    /// The number of words that wrappers and `eval` have passed on so far.
    nested_word_count: usize,
    /// The span being evaluated, in `frame.script`.
    current_span: Span,
    /// The destination of the standard output of `current_span`.
    sink: Sink,
    /// The standard output of the last evaluated command.
    output: StreamValue,
    /// The states at the last reachable command. Unreachable commands are evaluated in these.
    last_reachable_states: States,
    /// The states in which `break`, `continue` or `return` left the innermost loop or function.
    jump_states: States,
    functions: BTreeMap<&'s str, FunctionDefinition<'s>>,
    /// The index of the first step of the first process substitution.
    first_detached_step: Option<usize>,
    /// The number of expansions so far that produced an unknown value.
    unknown_value_count: usize,
    /// The index of the first step that may modify the file system.
    first_mutating_step: Option<usize>,
    lookups: Vec<Lookup>,
    /// True if the call has enabled a shell option that lets `*` match a leading dot.
    is_dotglob_enabled: bool,
    /// For a very long call, the commands that need no re-evaluation, each with its context and state.
    repeatable_commands: BTreeMap<&'s str, (RepetitionContext, State)>,
    repeatable_pipelines: powershell::RepeatablePipelines<'s>,
}

/// The script being evaluated, and its invocation context.
#[derive(Clone, Copy)]
struct Frame<'s> {
    script: &'s Script,
    /// For a script passed as a string, the span of the call's command that passed it.
    origin_span: Option<Span>,
    launcher_kind: LauncherKind,
    machine: ExecutionHost,
    /// The number of enclosing wrappers, function calls and script strings.
    depth: usize,
    /// See [`Step::has_opaque_parent`].
    has_opaque_parent: bool,
    /// See [`Step::script_index`].
    script_index: Option<usize>,
}

impl<'s> Evaluator<'s> {
    fn record_syntax_gaps(&mut self) {
        let script = self.frame.script;
        if let Some(error) = script.parse_error {
            let kind = match error.kind {
                ParseErrorKind::Expected(expected) => GapKind::ParseError(expected),
                ParseErrorKind::TooDeep => GapKind::SyntaxTooDeep,
            };
            self.trace.record_gap(error.span, kind);
        }
        if let Some(span) = script.dialect_ambiguities.first() {
            self.trace.record_gap(*span, GapKind::DialectAmbiguity);
        }
    }

    /// Maps `span` in `frame.script` to a span in the call's source text.
    fn to_call_span(&self, span: Span) -> Span {
        self.frame.origin_span.unwrap_or(span)
    }

    /// Records a gap of `kind` at `current_span`.
    fn record_gap(&mut self, kind: GapKind) {
        // Under an unverified parent program, the parent's step already withholds the grant.
        if !self.frame.has_opaque_parent {
            self.trace
                .record_gap(self.to_call_span(self.current_span), kind);
        }
    }

    /// Subtracts `units` from `fuel`. Returns true if any fuel remains.
    fn consume_fuel(&mut self, units: usize) -> bool {
        if (1..=units).contains(&self.fuel) {
            self.trace.record_gap(
                self.to_call_span(self.current_span),
                GapKind::ExpansionLimit,
            );
        }
        self.fuel = self.fuel.saturating_sub(units);
        self.fuel > 0
    }

    /// Runs `evaluate` with `frame` as the current frame, then restores the frame and span.
    fn with_frame<T>(&mut self, frame: Frame<'s>, evaluate: impl FnOnce(&mut Self) -> T) -> T {
        let outer_frame = std::mem::replace(&mut self.frame, frame);
        let outer_span = self.current_span;
        let result = evaluate(self);
        self.frame = outer_frame;
        self.current_span = outer_span;
        result
    }
}
