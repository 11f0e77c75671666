//! The evaluator for PowerShell: statements, pipelines and redirects.
//!
//! It evaluates any text leniently, so that destructive commands are detected. Text outside the
//! subset that [`find_subset_violation`] checks is a gap, as is every command that is not known to
//! be read-only.

mod cmdlets;
mod files;
mod listings;
mod members;
mod paths;
mod processes;
mod programs;
mod values;
mod words;

use std::collections::BTreeMap;

use super::repetition::RepetitionContext;
use super::state::{Outcome, States, StreamValue};
use super::{Evaluator, Frame, GapKind, Sink};
use crate::catalog::{Effect, LauncherKind, SymbolicText};
use crate::shell::powershell::find_subset_violation;
use crate::shell::{
    Command, CommandKind, Descriptor, ListOperator, PartKind, Pipeline, RedirectOperator, Span,
    StatementList, Word,
};
use crate::word_set::WordSet;
use paths::WildcardMode;
use values::{AbstractValue, Bindings, ValueKind};

/// The maximum number of working directories that are tracked at one point.
const MAX_STATE_COUNT: usize = 8;

/// The fuel cost of evaluating one command in one directory, excluding its words.
const COMMAND_COST: usize = 200;

/// The keywords that are followed by a bracketed clause or a block.
const BLOCK_KEYWORDS: WordSet = WordSet::new(
    "if elseif else try catch finally trap for foreach switch function filter param begin process end",
);
/// The keywords that are followed by a pipeline.
const PIPELINE_KEYWORDS: WordSet = WordSet::new("return throw exit");

/// The pipelines that need no re-evaluation, each with its context, the scope that it leaves unchanged, and its output.
pub(super) type RepeatablePipelines<'s> =
    BTreeMap<&'s str, (RepetitionContext, Bindings, AbstractValue)>;

/// The input that a command receives from the previous pipeline stage.
#[derive(Default)]
struct PipelineInput {
    value: Option<AbstractValue>,
    stream: StreamValue,
}

impl Evaluator<'_> {
    pub(super) fn evaluate_powershell_script(&mut self, states: States) -> Outcome {
        let script = self.frame.script;
        if let Some(start) =
            find_subset_violation(&script.source).or(self.frame.origin_span.map(|_| 0))
        {
            self.current_span = Span::new(start, script.source.len());
            self.record_gap(GapKind::PowerShellSyntax);
        }
        let mut scope = Bindings {
            states,
            variables: Default::default(),
        };
        self.evaluate_powershell_statements(&script.body, &mut scope);
        Outcome::from_states(scope.states)
    }

    fn evaluate_powershell_statements(
        &mut self,
        list: &StatementList,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let mut output = AbstractValue::default();
        for pipeline in list.iter().flat_map(|statement| &statement.pipelines) {
            output = output.union(match pipeline.list_operator {
                ListOperator::First => self.evaluate_unless_repeated(pipeline, scope),
                ListOperator::And | ListOperator::Or => self
                    .evaluate_conditionally(scope, |this, scope| {
                        this.evaluate_unless_repeated(pipeline, scope)
                    }),
            });
        }
        output
    }

    /// Evaluates code that may not execute, and merges `scope` with its previous value.
    fn evaluate_conditionally(
        &mut self,
        scope: &mut Bindings,
        evaluate: impl FnOnce(&mut Self, &mut Bindings) -> AbstractValue,
    ) -> AbstractValue {
        if !self.consume_fuel(
            scope
                .variables
                .values()
                .map(AbstractValue::get_byte_count)
                .sum(),
        ) {
            scope.variables = Default::default();
        }
        let initial_scope = scope.clone();
        let output = evaluate(self, scope);
        scope.merge_variables(&initial_scope);
        scope.states = std::mem::take(&mut scope.states).union(initial_scope.states);
        output
    }

    /// Evaluates `body` at its definition, since a script block may run at any later time or never.
    fn evaluate_block(&mut self, body: &StatementList, scope: &mut Bindings) -> AbstractValue {
        self.evaluate_conditionally(scope, |this, scope| {
            this.evaluate_powershell_statements(body, scope)
        })
        .with_kind(ValueKind::ScriptBlock)
    }

    /// Evaluates `body` as a block that may run repeatedly, and so may read the values that it
    /// assigned.
    fn evaluate_repeated_block(
        &mut self,
        body: &StatementList,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let initial_variables = scope.variables.clone();
        let output = self.evaluate_block(body, scope);
        if self.fuel > 0
            && initial_variables
                .iter()
                .any(|(name, value)| scope.variables.get(name) != Some(value))
        {
            return self.evaluate_block(body, scope);
        }
        output
    }

    /// Stores the source text of `block` as the body of `name`, a function or a `$variable`.
    fn record_function_body(&mut self, name: &str, block: Span, scope: &mut Bindings) {
        let body = self.frame.script.get_text(block).strip_circumfix('{', '}');
        if let Some(body) = body
            && self.consume_fuel(body.len())
        {
            scope.set_variable(&format!("function:{name}"), AbstractValue::from_text(body));
        }
    }

    /// Re-evaluates the function `name` at its call site, where the directory and variables may
    /// differ.
    fn call_powershell_function(&mut self, name: &str, scope: &mut Bindings) {
        // The definition is cleared during the call, so recursive calls are not evaluated.
        let key = Bindings::normalize_name(&format!("function:{name}"));
        if let Some(bodies) = scope.variables.get(&key).cloned() {
            scope.set_variable(&key, AbstractValue::default());
            for body in &bodies.texts {
                self.evaluate_conditionally(scope, |this, scope| {
                    this.evaluate_in_caller_scope(body, scope);
                    AbstractValue::default()
                });
            }
            scope.set_variable(&key, bodies);
        }
    }

    /// Like bash's commands, a duplicate of an earlier pipeline is not recorded in a very long call.
    fn evaluate_unless_repeated(
        &mut self,
        pipeline: &Pipeline,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let text = self.frame.script.get_text(pipeline.span);
        let Some(context) = self.get_repetition_context(text, false) else {
            return self.evaluate_in_each_state(pipeline, scope);
        };
        if !scope.is_cheap_to_copy()
            || pipeline
                .commands
                .iter()
                .any(|stage| !stage.redirects.is_empty())
        {
            return self.evaluate_in_each_state(pipeline, scope);
        }
        if let Some((initial_context, initial_scope, output)) = self.repeatable_pipelines.get(text)
            && *initial_context == context
            && initial_scope == scope
        {
            return output.clone();
        }
        let initial_scope = scope.clone();
        let output = self.evaluate_in_each_state(pipeline, scope);
        if *scope == initial_scope && output.is_cheap_to_copy() {
            self.repeatable_pipelines
                .insert(text, (context, initial_scope, output.clone()));
        }
        output
    }

    fn evaluate_in_each_state(
        &mut self,
        pipeline: &Pipeline,
        scope: &mut Bindings,
    ) -> AbstractValue {
        if scope.states.0.len() == 1 {
            return self.evaluate_powershell_pipeline(&pipeline.commands, 0, scope);
        }
        let max_state_count = if self.fuel > 0 { MAX_STATE_COUNT } else { 1 };
        if scope.states.0.len() > max_state_count {
            self.record_gap(GapKind::StateLimit);
        }
        let states = std::mem::take(&mut scope.states).with_max_count(max_state_count);
        let variables = scope.variables.clone();
        let mut output = AbstractValue::default();
        for (index, state) in states.0.into_iter().enumerate() {
            let is_likely = !state.is_unlikely;
            let mut state_scope = Bindings {
                states: States::from_state(state),
                variables: variables.clone(),
            };
            let state_output =
                self.evaluate_powershell_pipeline(&pipeline.commands, 0, &mut state_scope);
            if index == 0 {
                scope.variables = state_scope.variables.clone();
                output = state_output;
            } else if is_likely {
                scope.merge_variables(&state_scope);
                output = output.union(state_output);
            }
            scope.states = std::mem::take(&mut scope.states).union(state_scope.states);
        }
        output
    }

    /// Evaluates the pipeline `stages`, omitting the first `skipped_word_count` words of its first
    /// command.
    fn evaluate_powershell_pipeline(
        &mut self,
        stages: &[Command],
        mut skipped_word_count: usize,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let first_step = self.trace.steps.len();
        let sink = self.sink;
        let mut input = PipelineInput::default();
        for (index, stage) in stages.iter().enumerate() {
            self.consume_fuel(COMMAND_COST);
            self.sink = if index + 1 < stages.len() {
                Sink::Pipe(None)
            } else {
                sink
            };
            self.evaluate_powershell_redirects(stage, scope);
            self.current_span = stage.span;
            let output = self.evaluate_powershell_stage(
                stage,
                std::mem::take(&mut skipped_word_count),
                &input,
                scope,
            );
            let mut text = None;
            if output.kind == ValueKind::Text && !output.texts.is_empty() {
                let lines = output.texts.join("\n");
                if !lines.is_fully_unknown() {
                    text = Some(lines.into());
                }
            }
            input = PipelineInput {
                value: Some(output),
                stream: StreamValue {
                    first_source_step: Some(first_step),
                    text,
                    ..StreamValue::default()
                },
            };
        }
        self.sink = sink;
        input.value.unwrap_or_default()
    }

    fn evaluate_powershell_redirects(&mut self, command: &Command, scope: &mut Bindings) {
        for redirect in command
            .redirects
            .iter()
            .filter(|redirect| redirect.is_output())
        {
            let target = self.evaluate_argument(&redirect.target, scope);
            self.current_span = redirect.span;
            let make_effect = if redirect.operator == RedirectOperator::Append {
                Effect::Append
            } else {
                Effect::Overwrite
            };
            for file in self
                .resolve_powershell_paths(&target, WildcardMode::Expand, scope.get_primary_state())
                .paths
            {
                self.record_gap(GapKind::PowerShellFileWrite);
                self.record_shell_effect(
                    make_effect(file),
                    target.file_listing.clone(),
                    scope.get_primary_state(),
                );
            }
            if matches!(
                redirect.descriptor,
                Descriptor::Default | Descriptor::All | Descriptor::Number(1)
            ) {
                self.sink = Sink::File;
            }
        }
    }

    fn evaluate_powershell_stage(
        &mut self,
        command: &Command,
        skipped_word_count: usize,
        pipeline_input: &PipelineInput,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let words = match &command.kind {
            CommandKind::Opaque { words, body } if !body.is_empty() => {
                return self.evaluate_powershell_assignment(words, body, scope);
            }
            CommandKind::Opaque { words, .. } => words,
            CommandKind::Loop { branch, .. } => {
                self.capture_output(|this| {
                    this.evaluate_powershell_statements(&branch.condition, scope)
                });
                return self.evaluate_repeated_block(&branch.body, scope);
            }
            _ => command.get_words(),
        };
        self.evaluate_keywords_and_command(
            words.get(skipped_word_count..).unwrap_or_default(),
            pipeline_input,
            scope,
        )
    }

    /// Evaluates `words`: any leading keywords with their clauses, then an expression or a command.
    fn evaluate_keywords_and_command(
        &mut self,
        mut words: &[Word],
        pipeline_input: &PipelineInput,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let mut output = AbstractValue::default();
        while let Some((first, rest)) = words.split_first() {
            let keyword = if first.is_unquoted() && pipeline_input.value.is_none() {
                first.as_literal()
            } else {
                None
            };
            let keyword = keyword.unwrap_or_default().to_ascii_lowercase();
            if !BLOCK_KEYWORDS.contains(&keyword) && !PIPELINE_KEYWORDS.contains(&keyword) {
                let value = if self.is_expression(first) {
                    self.evaluate_expression(words, scope)
                } else {
                    self.evaluate_invocation(words, pipeline_input, scope)
                };
                return output.union(value);
            }
            if !WordSet::new("if elseif else").contains(&keyword) {
                self.record_gap(GapKind::PowerShellKeyword(keyword.to_string()));
            }
            let block_index = rest
                .iter()
                .position(|word| self.frame.script.get_text(word.span).starts_with('{'));
            let length = if PIPELINE_KEYWORDS.contains(&keyword) {
                0
            } else {
                block_index.map_or(rest.len(), |index| index + 1)
            };
            for word in &rest[..length] {
                output = output.union(self.evaluate_keyword_clause(&keyword, word, scope));
            }
            if let ("function" | "filter", [name, .., body]) = (keyword.as_str(), &rest[..length]) {
                self.record_function_body(name.as_literal().unwrap_or_default(), body.span, scope);
            }
            words = &rest[length..];
        }
        output
    }

    /// Evaluates `word`, one of the clauses that follow `keyword`.
    fn evaluate_keyword_clause(
        &mut self,
        keyword: &str,
        word: &Word,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let Some(body) = word.parts.first().and_then(words::get_bracketed_statements) else {
            return AbstractValue::default();
        };
        if self.frame.script.get_text(word.span).starts_with('{') {
            let output = if WordSet::new("for foreach").contains(keyword) {
                self.evaluate_repeated_block(body, scope)
            } else {
                self.evaluate_block(body, scope)
            };
            return output.with_kind(ValueKind::Any);
        }
        let stages = body
            .first()
            .map_or(&[][..], |statement| &statement.pipelines[0].commands);
        match (keyword, stages.first().map(|first| &first.kind)) {
            ("foreach", Some(CommandKind::Opaque { words, .. })) => {
                let items =
                    self.capture_output(|this| this.evaluate_powershell_pipeline(stages, 2, scope));
                iter_variable_names(&words[..1])
                    .for_each(|name| scope.set_variable(name, items.clone()));
            }
            // A caller may pass any value for a parameter.
            ("function" | "filter" | "param", _) => {
                let text = self.frame.script.get_text(word.span);
                for rest in text.split('$').skip(1) {
                    let name = rest
                        .split(|c: char| !c.is_alphanumeric() && c != '_')
                        .next()
                        .unwrap_or_default();
                    scope.set_variable(name, AbstractValue::unknown(ValueKind::Any));
                }
            }
            _ => drop(self.capture_output(|this| this.evaluate_powershell_statements(body, scope))),
        }
        AbstractValue::default()
    }

    /// Evaluates an assignment of `body`. `words` is the left-hand side, up to and including the
    /// `=`.
    fn evaluate_powershell_assignment(
        &mut self,
        words: &[Word],
        body: &StatementList,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let value = self.capture_output(|this| this.evaluate_powershell_statements(body, scope));
        let target = String::from_iter(
            words
                .iter()
                .map(|word| self.frame.script.get_text(word.span)),
        );
        let names = Vec::from_iter(iter_variable_names(words));
        for name in &names {
            let operator = target
                .rsplit_once(name)
                .map_or("", |(_, after)| after.trim_start_matches('}'));
            let value = match (operator, self.evaluate_variable(name, scope)) {
                ("=", _) if names.len() == 1 => value.clone(),
                // `+=` appends to either an array or a string, so both results are possible.
                ("+=", old) => old
                    .clone()
                    .concatenate(value.clone())
                    .union(old)
                    .union(value.clone()),
                _ => AbstractValue::unknown(ValueKind::Any),
            };
            scope.set_variable(name, value);
            self.record_function_body(&format!("${name}"), body[0].span, scope);
        }
        AbstractValue::default()
    }

    /// Calls `evaluate` with standard output captured as a value.
    fn capture_output(
        &mut self,
        evaluate: impl FnOnce(&mut Self) -> AbstractValue,
    ) -> AbstractValue {
        let outer_sink = std::mem::replace(&mut self.sink, Sink::Substitution);
        let outer_span = self.current_span;
        let output = evaluate(self);
        self.sink = outer_sink;
        self.current_span = outer_span;
        output
    }

    /// Evaluates `text` in the caller's `scope`, as `Invoke-Expression` does.
    fn evaluate_in_caller_scope(&mut self, text: &str, scope: &mut Bindings) {
        self.consume_fuel(text.len());
        if self.reserve_nested_code(text.len()) {
            let script = &*self
                .scripts
                .alloc(self.frame.script.shell.parse_script(text));
            let origin = Some(self.to_call_span(self.current_span));
            let depth = self.frame.depth + 1;
            let frame = Frame {
                script,
                origin_span: origin,
                launcher_kind: LauncherKind::ShellString,
                depth,
                ..self.frame
            };
            self.with_frame(frame, |this| {
                this.evaluate_powershell_statements(&script.body, scope)
            });
        }
    }
}

fn iter_variable_names(words: &[Word]) -> impl Iterator<Item = &str> {
    words
        .iter()
        .flat_map(|word| &word.parts)
        .filter_map(|part| match &part.kind {
            PartKind::Parameter { name, .. } => Some(name.as_str()),
            _ => None,
        })
}
