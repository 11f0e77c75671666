//! Control flow: computes the states that reach each command.

use std::ops::Range;

use super::lookups::StepOrdering;
use super::state::{Certainty, Outcome, State, States, StreamValue, Value};
use super::words::{Field, FieldKind};
use super::{Evaluator, GapKind, Sink};
use crate::catalog::SymbolicText;
use crate::shell::{
    Branch, Command, CommandKind, ListOperator, LoopKind, Pipeline, Redirect, Shell, Statement,
    StatementList, Word,
};

/// The maximum number of working directories that are tracked at one point.
const MAX_STATE_COUNT: usize = 8;

/// The fuel cost of evaluating one command in one state, excluding its words.
const COMMAND_COST: usize = 200;

impl<'s> Evaluator<'s> {
    pub(super) fn evaluate_script(&mut self, states: States, stdin: &StreamValue) -> Outcome {
        match self.frame.script.shell {
            Shell::Bash => self.evaluate_list(&self.frame.script.body, states, stdin),
            Shell::PowerShell => self.evaluate_powershell_script(states),
        }
    }

    pub(super) fn evaluate_list(
        &mut self,
        list: &'s StatementList,
        states: States,
        stdin: &StreamValue,
    ) -> Outcome {
        let start = Outcome {
            succeeded: states,
            failed: States::default(),
        };
        list.iter().fold(start, |before, statement| {
            self.evaluate_statement(statement, before.into_states(), stdin)
        })
    }

    fn evaluate_statement(
        &mut self,
        statement: &'s Statement,
        states: States,
        stdin: &StreamValue,
    ) -> Outcome {
        let mut background_outcome = None;
        if statement.is_background {
            self.current_span = statement.span;
            self.record_gap(GapKind::BackgroundJob);
            background_outcome = Some(Outcome::from_states(states.clone()));
        }
        let mut outcome = Outcome {
            succeeded: states,
            failed: States::default(),
        };
        for pipeline in &statement.pipelines {
            let entry_states = if pipeline.list_operator == ListOperator::Or {
                &mut outcome.failed
            } else {
                &mut outcome.succeeded
            };
            let entry_states = std::mem::take(entry_states);
            outcome = self
                .evaluate_pipeline(pipeline, entry_states, stdin)
                .union(outcome);
        }
        background_outcome.unwrap_or(outcome)
    }

    pub(super) fn evaluate_pipeline(
        &mut self,
        pipeline: &'s Pipeline,
        states: States,
        stdin: &StreamValue,
    ) -> Outcome {
        // Unreachable commands are evaluated too, so that no policy decision depends on
        // reachability.
        if states.0.is_empty() {
            self.evaluate_pipeline(pipeline, self.last_reachable_states.clone(), stdin);
            return Outcome::default();
        }
        self.current_span = pipeline.span;
        if states.0.len() > MAX_STATE_COUNT {
            self.record_gap(GapKind::StateLimit);
        }
        let states = states.with_max_count(if self.fuel > 0 { MAX_STATE_COUNT } else { 1 });
        self.last_reachable_states = states.clone();
        let outcome = match pipeline.commands.as_slice() {
            [only] => self.evaluate_command(only, states, stdin),
            stages => self.evaluate_stages(stages, states, stdin),
        };
        if pipeline.is_negated {
            Outcome {
                succeeded: outcome.failed,
                failed: outcome.succeeded,
            }
        } else {
            outcome
        }
    }

    fn evaluate_stages(
        &mut self,
        stages: &'s [Command],
        states: States,
        stdin: &StreamValue,
    ) -> Outcome {
        let mut exit_states = states.clone();
        let sink = self.sink;
        for state in states.0 {
            let first_step = self.trace.steps.len();
            let mut stdin = stdin.clone();
            let mut last_outcome = Outcome::default();
            let mut producer = first_step..first_step;
            for (index, stage) in stages.iter().enumerate() {
                self.sink = if index + 1 < stages.len() {
                    Sink::Pipe(None)
                } else {
                    sink
                };
                last_outcome =
                    self.evaluate_command(stage, States::from_state(state.clone()), &stdin);
                self.connect_pipe(producer.clone(), stage);
                producer = producer.end..self.trace.steps.len();
                stdin = self.output.clone();
                stdin.add_source_steps(first_step);
            }
            // zsh runs the last stage in the current shell process.
            exit_states = exit_states.union(last_outcome.into_states());
            self.record_unordered_range(first_step, StepOrdering::PipelineStages);
            if self.fuel == 0 {
                break;
            }
        }
        Outcome::from_states(exit_states)
    }

    /// Sets the pipe reader of the steps in `producers`, if `stage` is a simple command that is the
    /// pipe's only reader.
    fn connect_pipe(&mut self, producers: Range<usize>, stage: &Command) {
        let steps = &mut self.trace.steps;
        let first_step = (producers.end..steps.len()).find(|index| !steps[*index].argv.is_empty());
        let has_pipe =
            stage.as_simple().is_some() && !stage.redirects.iter().any(Redirect::is_stdin_redirect);
        let reader = first_step.filter(|index| has_pipe && steps[*index].span == stage.span);
        let piped = steps[producers]
            .iter_mut()
            .filter(|step| step.sink == Sink::Pipe(None));
        piped.for_each(|step| step.sink = Sink::Pipe(reader));
    }

    pub(super) fn evaluate_command(
        &mut self,
        command: &'s Command,
        states: States,
        input: &StreamValue,
    ) -> Outcome {
        let mut outcome = Outcome::default();
        for state in states.0 {
            self.current_span = command.span;
            let text = self.frame.script.get_text(command.span);
            let mut repetition = None;
            if command.redirects.is_empty()
                && input.text.is_none()
                && let Some(context) =
                    self.get_repetition_context(text, input.first_source_step.is_some())
            {
                repetition = Some((context, state.clone()));
                if self.repeatable_commands.get(text) == repetition.as_ref() {
                    return outcome.union(Outcome::from_states(States::from_state(state)));
                }
            }
            let has_fuel = self.consume_fuel(COMMAND_COST + 10 * state.variables.len());
            let sink = self.sink;
            let initial_unknown_count = self.unknown_value_count;
            // A redirect can fail, and then the command does not run.
            let failed = if command.redirects.is_empty() {
                States::default()
            } else {
                States::from_state(state.clone())
            };
            let stdin = self.evaluate_redirects(command, &state, input.clone());
            self.current_span = command.span;
            outcome = outcome
                .union(self.evaluate_command_body(command, state, &stdin))
                .union(Outcome {
                    failed,
                    ..Outcome::default()
                });
            if let Some((context, initial_state)) = repetition
                && outcome
                    .succeeded
                    .0
                    .iter()
                    .chain(&outcome.failed.0)
                    .all(|after| *after == initial_state)
            {
                self.repeatable_commands
                    .insert(text, (context, initial_state));
            }
            self.sink = sink;
            self.output.first_source_step = stdin.first_source_step;
            // A variable may contain data that any earlier command read.
            if self.unknown_value_count > initial_unknown_count {
                self.output.add_source_steps(0);
            }
            self.output.is_exact &= command.as_simple().is_some()
                && !super::redirects::has_duplicating_redirect(command);
            if !has_fuel {
                break;
            }
        }
        outcome
    }

    fn evaluate_command_body(
        &mut self,
        command: &'s Command,
        state: State,
        input: &StreamValue,
    ) -> Outcome {
        let stdin = &input.to_inexact();
        let states = States::from_state(state.clone());
        match &command.kind {
            CommandKind::Simple(simple) => {
                self.evaluate_simple_command(command, simple, state, input)
            }
            CommandKind::Test(words) => self.evaluate_test_command(words, state),
            CommandKind::Group(body) => self.evaluate_list(body, states, stdin),
            CommandKind::Subshell(body) => {
                self.evaluate_list(body, states.clone(), stdin);
                Outcome::from_states(states)
            }
            CommandKind::If {
                branches,
                else_body: otherwise,
            } => {
                let mut untaken = states;
                let mut outcome = Outcome::default();
                for branch in branches {
                    let condition = self.evaluate_list(&branch.condition, untaken, stdin);
                    outcome =
                        outcome.union(self.evaluate_list(&branch.body, condition.succeeded, stdin));
                    untaken = condition.failed;
                }
                outcome.union(self.evaluate_list(otherwise, untaken, stdin))
            }
            CommandKind::Loop {
                loop_kind: polarity,
                branch,
            } => self.evaluate_condition_loop(*polarity, branch, states, stdin),
            CommandKind::For {
                variable,
                words,
                body,
            } => self.evaluate_for_loop(variable, words.as_deref(), body, state, stdin),
            CommandKind::Case { subject, clauses } => {
                self.record_gap(GapKind::UnsupportedConstruct);
                let subject_fields =
                    self.expand_words(std::slice::from_ref(subject), &state, stdin);
                Outcome::from_states(clauses.iter().fold(states.clone(), |reached, clause| {
                    if let [field] = subject_fields.as_slice()
                        && self.is_unmatched_clause(&field.text, &clause.patterns)
                    {
                        return reached;
                    }
                    clause.patterns.iter().for_each(|pattern| {
                        drop(self.expand_without_splitting(pattern, &state, stdin))
                    });
                    reached.union(
                        self.evaluate_list(&clause.body, states.clone(), stdin)
                            .into_states(),
                    )
                }))
            }
            CommandKind::Function { name, body } => {
                self.define_function(name, body);
                Outcome::from_states(states)
            }
            CommandKind::Opaque { words, body } => {
                self.record_gap(GapKind::UnsupportedConstruct);
                self.expand_words(words, &state, stdin);
                let first_step = self.trace.steps.len();
                let states = self.iterate_to_fixed_point(states, |this, states| {
                    this.evaluate_iteration(body, states, stdin)
                });
                self.record_unbounded_loop(first_step);
                Outcome::from_states(states)
            }
        }
    }

    fn evaluate_condition_loop(
        &mut self,
        polarity: LoopKind,
        branch: &'s Branch,
        states: States,
        stdin: &StreamValue,
    ) -> Outcome {
        if (polarity == LoopKind::Until || !has_read_condition(branch))
            && !self.frame.has_opaque_parent
        {
            self.trace
                .condition_loop_span
                .get_or_insert(self.current_span);
        }
        let first_step = self.trace.steps.len();
        let states = self.iterate_to_fixed_point(states, |this, states| {
            let tested = this.evaluate_iteration(&branch.condition, states, stdin);
            tested
                .clone()
                .union(this.evaluate_iteration(&branch.body, tested, stdin))
        });
        self.record_unbounded_loop(first_step);
        Outcome::from_states(states)
    }

    /// Marks the steps from index `first_step` onward as running an unknown number of times.
    fn record_unbounded_loop(&mut self, first_step: usize) {
        self.trace
            .unbounded_loops
            .push(first_step..self.trace.steps.len());
    }

    fn evaluate_for_loop(
        &mut self,
        variable: &Word,
        words: Option<&'s [Word]>,
        body: &'s StatementList,
        state: State,
        stdin: &StreamValue,
    ) -> Outcome {
        let name = if variable.is_unquoted() {
            variable.as_literal().unwrap_or_default()
        } else {
            ""
        };
        self.check_assignment(name);
        let fields = words
            .map(|words| self.expand_words(words, &state, stdin))
            .unwrap_or_default();
        self.require_known_fields(&fields);
        let mut values: Vec<Value> = fields
            .iter()
            .map(|field| field.to_value(Certainty::Known))
            .collect();
        let unset = Value::unknown(Certainty::External);
        if values.is_empty() {
            self.record_gap(GapKind::EmptyLoop);
            values = state
                .arguments
                .as_deref()
                .filter(|all| !all.is_empty())
                .map_or(vec![unset.clone()], Vec::from);
        }
        let states = States::from_state(state);
        let first_step = self.trace.steps.len();
        // The subset and order of a glob's matches at run time are unknown.
        let states = if fields.iter().any(|field| field.kind == FieldKind::Globbed) {
            self.iterate_to_fixed_point(states.with_variable(name, &unset), |this, states| {
                this.evaluate_for_iterations(name, &values, &fields, body, states, stdin)
            })
        } else {
            self.evaluate_for_iterations(name, &values, &fields, body, states, stdin)
        };
        if values.iter().any(|value| value.text.has_unknown()) {
            self.record_unbounded_loop(first_step);
        }
        Outcome::from_states(states)
    }

    /// Evaluates `body` with the variable `name` set to each of `values`, which come from `fields`.
    /// Returns the states in which the loop may exit.
    fn evaluate_for_iterations(
        &mut self,
        name: &str,
        values: &[Value],
        fields: &[Field],
        body: &'s StatementList,
        mut states: States,
        stdin: &StreamValue,
    ) -> States {
        let mut exit_states = States::default();
        for (index, value) in values.iter().enumerate() {
            // Once fuel is exhausted, one iteration represents all remaining ones.
            let is_last = self.fuel == 0 && index + 1 < values.len();
            let entry_states = if self.fuel > 0 {
                states.clone().with_variable(name, value)
            } else {
                states.clone()
            };
            let is_certain = fields
                .get(index)
                .is_none_or(|field| field.kind != FieldKind::Globbed);
            let skipped_states = if is_certain {
                States::default()
            } else {
                states
            };
            states = self
                .evaluate_iteration(body, entry_states, stdin)
                .union(skipped_states);
            // A `break` can make any iteration the last.
            exit_states = exit_states.union(states.clone());
            if is_last {
                break;
            }
        }
        if self.fuel > 0 {
            exit_states.with_variable(name, &Value::unknown(Certainty::External))
        } else {
            exit_states
        }
    }

    /// Evaluates `body` once. Returns the states at its end and the states that jumped out of it.
    fn evaluate_iteration(
        &mut self,
        body: &'s StatementList,
        states: States,
        stdin: &StreamValue,
    ) -> States {
        let outer_jumps = std::mem::take(&mut self.jump_states);
        let finished = self.evaluate_list(body, states, stdin).into_states();
        finished.union(std::mem::replace(&mut self.jump_states, outer_jumps))
    }

    /// Repeats `iterate` until it produces no new state.
    fn iterate_to_fixed_point(
        &mut self,
        mut states: States,
        iterate: impl Fn(&mut Self, States) -> States,
    ) -> States {
        let first_step = self.trace.steps.len();
        loop {
            let reached = states.clone().union(iterate(self, states.clone()));
            let exceeds_limit = reached.0.len() > MAX_STATE_COUNT;
            if exceeds_limit {
                self.record_gap(GapKind::StateLimit);
            }
            let reached = reached.with_max_count(MAX_STATE_COUNT);
            if reached == states || !self.consume_fuel(COMMAND_COST) {
                self.record_unordered_range(first_step, StepOrdering::AnyOrder);
                return reached;
            }
            states = reached;
        }
    }
}

/// Returns true if the condition of `branch` is a single `read`, so that the loop ends at the end
/// of its input.
fn has_read_condition(branch: &Branch) -> bool {
    let [condition] = branch.condition.as_slice() else {
        return false;
    };
    let read = condition
        .get_single_command()
        .filter(|command| command.redirects.is_empty());
    read.and_then(|command| command.get_words().first())
        .is_some_and(|word| word.matches_literal("read"))
        && !condition.pipelines[0].is_negated
}
