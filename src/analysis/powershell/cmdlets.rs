//! Evaluates one command: a cmdlet with bound parameters, or an external program.

use super::PipelineInput;
use super::listings::filter_files;
use super::members::RANDOM_FILE_NAME;
use super::paths::{self, WildcardMode};
use super::processes;
use super::values::{AbstractValue, Bindings, ValueKind};
use super::words::EvaluatedArgument;
use crate::analysis::command::LaunchRequest;
use crate::analysis::{Evaluator, Frame, GapKind, Sink};
use crate::catalog::cmdlets::{Argument, BoundParameters, Cmdlet, CmdletAction};
use crate::catalog::{
    Arg, CommandEffects, Effect, ExecutionHost, InterpretedCode, Language, Placeholder,
    ProgramGroup, QueryLanguage, Source, UnverifiedReason,
};
use crate::shell::Word;
use crate::word_set::WordSet;

/// Names that are aliases only on Windows. On other systems, each is an external program.
const WINDOWS_ALIASES: WordSet =
    WordSet::new("ls cat sort rm rmdir mv cp tee ps kill mkdir write sleep");

/// Names that are aliases only in Windows PowerShell.
const WINDOWS_POWERSHELL_ALIASES: WordSet = WordSet::new("curl wget");

/// The predefined functions that pass the rest of their name to `Set-Location`.
const LOCATION_FUNCTIONS: WordSet = WordSet::new(r"cd.. cd\ cd~");

/// Members that are known to be properties. `ForEach-Object NAME` calls `NAME` if it is a method.
const SAFE_PROPERTIES: WordSet =
    WordSet::new("name fullname basename extension length line linenumber path filename count");

/// A cmdlet invocation that is being evaluated.
pub struct CmdletInvocation {
    pub bound_parameters: BoundParameters<AbstractValue>,
    /// The value of `-Path` or `-LiteralPath`, or else the pipeline input.
    pub items: AbstractValue,
    pub wildcards: WildcardMode,
    pub effects: CommandEffects,
}

impl CmdletInvocation {
    pub fn get_value(&self, names: &str) -> AbstractValue {
        self.bound_parameters
            .iter_values(names)
            .cloned()
            .fold(AbstractValue::default(), AbstractValue::union)
    }

    /// Returns true if the switch parameter `name` is definitely enabled.
    pub fn is_switch_enabled(&self, name: &str) -> bool {
        self.bound_parameters.has(name)
            && self
                .bound_parameters
                .iter_values(name)
                .all(|value| value.as_known_text() == Some("true"))
    }

    pub fn can_switch_be_enabled(&self, name: &str) -> bool {
        self.bound_parameters.has(name) && self.get_value(name).as_known_text() != Some("false")
    }

    pub fn mark_unverified(&mut self, reason: &str) {
        self.effects
            .mark_unverified(UnverifiedReason::Unknown(reason.into()));
    }
}

impl Evaluator<'_> {
    pub(super) fn evaluate_invocation(
        &mut self,
        words: &[Word],
        pipeline_input: &PipelineInput,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let is_operator = words[0].is_unquoted()
            && (words[0].matches_literal("&") || words[0].matches_literal("."));
        let Some((program_word, rest)) = words[usize::from(is_operator)..].split_first() else {
            return AbstractValue::default();
        };
        let mut outer_item = None;
        if let Some(item) = pipeline_input.value.clone() {
            outer_item = Some(self.evaluate_variable("_", scope));
            scope.set_variable("_", item);
        }
        let program = self.evaluate_argument(program_word, scope);
        let name = match program.as_known_text() {
            Some(name) if program.kind != ValueKind::ScriptBlock => name,
            _ => Placeholder::Unknown.as_str(),
        };
        let aliased = scope
            .variables
            .get(&Bindings::normalize_name(&format!("alias:{name}")))
            .cloned();
        let name = aliased
            .as_ref()
            .and_then(AbstractValue::as_known_text)
            .unwrap_or(name);
        let arguments = self.with_frame(
            Frame {
                machine: self.get_target_machine(name, rest),
                ..self.frame
            },
            |this| this.evaluate_arguments(rest, scope),
        );
        if let Some(item) = outer_item {
            scope.set_variable("_", item);
        }

        self.call_powershell_function(self.frame.script.get_text(program_word.span), scope);
        let argv = self.build_powershell_argv(name, program_word, &arguments);
        let Some(cmdlet) = Cmdlet::from_name(name) else {
            let output = self.evaluate_external_program(argv, &arguments, pipeline_input, scope);
            if LOCATION_FUNCTIONS.contains_ignoring_case(name) {
                self.evaluate_in_caller_scope(&format!("cd {}", &name["cd".len()..]), scope);
            }
            return output;
        };
        // No external program accepts a parameter with the name of one of the cmdlet's.
        let has_cmdlet_parameter = arguments.iter().any(|evaluated| {
            matches!(&evaluated.argument, Argument::Parameter(name, _)
                if cmdlet.iter_parameters().any(|(parameter, _)| parameter.eq_ignore_ascii_case(name)))
        });
        let lowercase_name = name.to_ascii_lowercase();
        let may_be_program = WINDOWS_POWERSHELL_ALIASES.contains(&lowercase_name)
            || (!cfg!(windows) && WINDOWS_ALIASES.contains(&lowercase_name));
        if may_be_program && (cmdlet.action.is_read_only() || !has_cmdlet_parameter) {
            self.evaluate_external_program(argv.clone(), &arguments, pipeline_input, scope);
        }
        self.evaluate_cmdlet(cmdlet, argv, arguments, rest, pipeline_input, scope)
    }

    /// Returns the machine that runs the script blocks in `words`, the arguments of the command
    /// `name`.
    fn get_target_machine(&self, name: &str, words: &[Word]) -> ExecutionHost {
        if !WordSet::new("invoke-command icm").contains(&name.to_ascii_lowercase()) {
            return self.frame.machine;
        }
        let is_remote = words.iter().any(|word| {
            WordSet::new("-computername -cn -session -hostname -vmname")
                .contains(&word.as_literal().unwrap_or_default().to_ascii_lowercase())
        });
        if is_remote {
            ExecutionHost::Remote
        } else {
            self.frame.machine
        }
    }

    fn build_powershell_argv(
        &self,
        name: &str,
        program_word: &Word,
        arguments: &[EvaluatedArgument],
    ) -> Vec<Arg> {
        let mut argv = vec![Arg {
            span: self.to_call_span(program_word.span),
            ..Arg::from_literal(name)
        }];
        for argument in arguments {
            let span = self.to_call_span(argument.span);
            argv.extend(argument.to_argv_words().into_iter().map(|text| Arg {
                span,
                ..Arg::from_literal(text)
            }));
        }
        argv
    }

    fn evaluate_cmdlet(
        &mut self,
        cmdlet: Cmdlet,
        mut argv: Vec<Arg>,
        arguments: Vec<EvaluatedArgument>,
        words: &[Word],
        pipeline_input: &PipelineInput,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let (terminators, arguments): (Vec<_>, Vec<_>) = arguments
            .into_iter()
            .partition(|argument| self.frame.script.get_text(argument.span) == "--");
        let has_terminator = !terminators.is_empty();
        let mut bound = cmdlet.bind_arguments(
            arguments
                .into_iter()
                .map(|evaluated| evaluated.argument)
                .collect(),
        );
        let effects = CommandEffects {
            group: ProgramGroup::Text,
            unverified_reason: bound.unverified_reason.take(),
            ..CommandEffects::default()
        };
        let mut invocation = CmdletInvocation {
            bound_parameters: bound,
            items: AbstractValue::default(),
            wildcards: WildcardMode::Expand,
            effects,
        };
        let action = cmdlet.action;
        let input = pipeline_input.value.clone().unwrap_or_default();
        let has_path_parameter = invocation.bound_parameters.has("Path")
            || invocation.bound_parameters.has("LiteralPath");
        invocation.items = if has_path_parameter {
            invocation.get_value("Path LiteralPath")
        } else {
            input.clone()
        };
        if invocation.bound_parameters.has("LiteralPath") {
            invocation.wildcards = WildcardMode::Literal;
        }
        let takes_input = matches!(
            action,
            CmdletAction::Search
                | CmdletAction::PassThrough
                | CmdletAction::Where
                | CmdletAction::ForEach
                | CmdletAction::Render
                | CmdletAction::Compute
        );
        let takes_text = matches!(
            action,
            CmdletAction::Search | CmdletAction::Echo | CmdletAction::Render
        );
        let has_unknown_option = !takes_text
            && invocation
                .bound_parameters
                .parameters
                .iter()
                .filter_map(|(_, value)| value.as_ref())
                .any(|value| value.texts.iter().any(|text| text.starts_with("--")));
        if !action.is_read_only() {
            invocation
                .effects
                .mark_unverified(UnverifiedReason::Unsafe("it is not read-only".into()));
        } else if pipeline_input.value.is_some() && (has_path_parameter || !takes_input) {
            invocation.mark_unverified("it may take a path from the pipe");
        } else if has_terminator || has_unknown_option {
            invocation.mark_unverified("it has an argument that is not listed");
        } else if !matches!(
            action,
            CmdletAction::PassThrough
                | CmdletAction::Where
                | CmdletAction::ForEach
                | CmdletAction::Compute
        ) && invocation
            .bound_parameters
            .parameters
            .iter()
            .any(|(_, value)| {
                value
                    .as_ref()
                    .is_some_and(|value| value.kind == ValueKind::ScriptBlock)
            })
        {
            invocation.mark_unverified("it is given a script block");
        }
        let state = scope.get_primary_state().clone();
        let output = match action {
            _ if invocation.is_switch_enabled("WhatIf") && !action.is_read_only() => {
                AbstractValue::default()
            }
            CmdletAction::Where if input.kind == ValueKind::Processes => {
                let condition = words
                    .iter()
                    .map(|word| self.frame.script.get_text(word.span));
                processes::filter_processes(&Vec::from_iter(condition).join(" "), input)
            }
            CmdletAction::Where => filter_files(self.frame.script, words, input),
            _ => self.apply_cmdlet_action(action, &mut invocation, pipeline_input, scope),
        };
        for name in invocation
            .get_value("OutVariable PipelineVariable Variable")
            .texts
        {
            scope.set_variable(name.trim_start_matches('+'), output.clone());
        }
        argv[0].text = cmdlet.get_name().into();
        if let Some(refusal) = &invocation.effects.unverified_reason {
            self.record_gap(GapKind::UnverifiedCommand {
                program: cmdlet.get_name().into(),
                refusal: refusal.clone(),
            });
        }
        let code = invocation.effects.code.clone();
        let names = invocation.items.file_listing.clone().or_else(|| {
            invocation
                .bound_parameters
                .parameters
                .iter()
                .find_map(|(_, value)| value.as_ref()?.file_listing.clone())
        });
        // A verified step's effects already cover its listing, so it needs no `file_listing`.
        let names = if invocation.effects.unverified_reason.is_some() {
            names
        } else {
            None
        };
        self.record_step(
            LaunchRequest {
                argv,
                file_listing: names,
                ..LaunchRequest::default()
            },
            invocation.effects,
            &state,
            &pipeline_input.stream,
        );
        match (code.map(|code| code.source), &pipeline_input.stream.text) {
            (Some(Source::Inline(code)), _) => self.evaluate_in_caller_scope(&code.text, scope),
            (Some(Source::Stdin), Some(code)) => self.evaluate_in_caller_scope(code, scope),
            _ => {}
        }
        output
    }

    /// Adds the effects of `action` to `invocation`, and returns the cmdlet's output.
    fn apply_cmdlet_action(
        &mut self,
        action: CmdletAction,
        invocation: &mut CmdletInvocation,
        pipeline_input: &PipelineInput,
        scope: &mut Bindings,
    ) -> AbstractValue {
        let state = &scope.get_primary_state().clone();
        let input = pipeline_input.value.clone().unwrap_or_default();
        match action {
            CmdletAction::List => return self.evaluate_get_child_item(invocation, state),
            CmdletAction::InspectItem | CmdletAction::Print | CmdletAction::Search => {
                return self.evaluate_read_cmdlet(action, invocation, pipeline_input, state);
            }
            CmdletAction::SetLocation | CmdletAction::PushLocation | CmdletAction::PopLocation => {
                self.evaluate_location_cmdlet(action, invocation, scope)
            }
            CmdletAction::GetLocation => {
                return self
                    .evaluate_variable("pwd", scope)
                    .with_kind(ValueKind::Any);
            }
            CmdletAction::FindCommand => {
                let are_all_command_names = invocation
                    .get_value("Name")
                    .texts
                    .iter()
                    .all(|name| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'));
                if !are_all_command_names {
                    invocation.mark_unverified("`-Name` is not a simple command name");
                } else if !matches!(self.sink, Sink::Agent | Sink::Null) {
                    invocation.mark_unverified(
                        "its output object exposes a script's source text as a property",
                    );
                }
            }
            CmdletAction::Echo => return input.union(invocation.get_value("InputObject")),
            CmdletAction::Where => return input,
            CmdletAction::PassThrough => {
                return match invocation.get_value("ExpandProperty").texts.first() {
                    Some(_) if input.kind == ValueKind::Processes => input,
                    Some(property) if SAFE_PROPERTIES.contains(&property.to_ascii_lowercase()) => {
                        self.evaluate_member(input, property, &[], scope)
                    }
                    Some(_) => AbstractValue::unknown(ValueKind::Any),
                    None => input,
                };
            }
            CmdletAction::ForEach => {
                let operation = invocation.get_value("Process Parallel ArgumentList");
                if operation.kind == ValueKind::ScriptBlock {
                    return operation.with_kind(ValueKind::Any);
                }
                let Some(member) = operation.as_known_text() else {
                    invocation.mark_unverified("it may call a method");
                    return operation.with_kind(ValueKind::Any);
                };
                if !SAFE_PROPERTIES.contains(&member.to_ascii_lowercase()) {
                    invocation.mark_unverified("it may call a method");
                }
                return self.evaluate_member(input, member, &[], scope);
            }
            CmdletAction::Render => return AbstractValue::unknown(ValueKind::Text),
            CmdletAction::Compute | CmdletAction::Other => {}
            CmdletAction::CreateTemporaryFile => {
                return self.build_temporary_path(RANDOM_FILE_NAME);
            }
            CmdletAction::GenerateUniqueName => return AbstractValue::from_text(RANDOM_FILE_NAME),
            CmdletAction::JoinPath => {
                return paths::join_path_components(
                    [invocation.items.clone()]
                        .into_iter()
                        .chain(
                            invocation
                                .bound_parameters
                                .iter_values("ChildPath")
                                .cloned(),
                        )
                        .chain(
                            invocation
                                .bound_parameters
                                .iter_values("AdditionalChildPath")
                                .cloned(),
                        ),
                );
            }
            CmdletAction::SplitPath
                if ["Leaf", "LeafBase", "Extension"]
                    .iter()
                    .any(|name| invocation.bound_parameters.has(name)) =>
            {
                return AbstractValue::unknown(ValueKind::FileName);
            }
            CmdletAction::SplitPath
                if invocation.bound_parameters.has("Qualifier")
                    || invocation.bound_parameters.has("NoQualifier") => {}
            CmdletAction::SplitPath => return invocation.items.get_parent_directories(),
            CmdletAction::Remove => self.evaluate_remove_cmdlet(invocation, state),
            CmdletAction::Move | CmdletAction::Rename | CmdletAction::Copy => {
                self.evaluate_transfer_cmdlet(action, invocation, state)
            }
            CmdletAction::Write
            | CmdletAction::Append
            | CmdletAction::New
            | CmdletAction::MakeDirectory
            | CmdletAction::Archive
            | CmdletAction::Download => {
                return self.evaluate_write_cmdlet(action, invocation, state);
            }
            CmdletAction::Evaluate => {
                let source = if invocation.bound_parameters.has("Command") {
                    Source::Inline(Arg::from_literal(
                        invocation.get_value("Command").texts.join("\n"),
                    ))
                } else {
                    Source::Stdin
                };
                invocation.effects.code = Some(InterpretedCode {
                    language: Language::PowerShell,
                    source,
                    arguments: Vec::new(),
                });
            }
            CmdletAction::Start => self.evaluate_start_process(invocation, scope),
            CmdletAction::SetVariable => {
                let value = if invocation.bound_parameters.has("Value") {
                    invocation.get_value("Value")
                } else {
                    AbstractValue::unknown(ValueKind::Any)
                };
                invocation
                    .get_value("Name")
                    .texts
                    .iter()
                    .for_each(|name| scope.set_variable(name, value.clone()));
            }
            CmdletAction::SetAlias => invocation.get_value("Name").texts.iter().for_each(|name| {
                scope.set_variable(&format!("alias:{name}"), invocation.get_value("Value"))
            }),
            CmdletAction::Construct => {
                let class = invocation
                    .get_value("TypeName")
                    .texts
                    .concat()
                    .to_ascii_lowercase();
                if class.ends_with("io.fileinfo") || class.ends_with("io.directoryinfo") {
                    return invocation
                        .get_value("ArgumentList")
                        .with_kind(ValueKind::Any);
                }
            }
            CmdletAction::ListProcesses if invocation.bound_parameters.has("Id") => {}
            CmdletAction::ListProcesses if invocation.bound_parameters.has("Name") => {
                return invocation.get_value("Name").with_kind(ValueKind::Processes);
            }
            CmdletAction::ListProcesses => {
                return AbstractValue::from_text("*").with_kind(ValueKind::Processes);
            }
            CmdletAction::Kill => {
                invocation
                    .effects
                    .side_effects
                    .extend(processes::build_kill_effects(
                        &invocation.get_value("Name Id InputObject").union(input),
                    ))
            }
            CmdletAction::Query => invocation.effects.side_effects.extend(
                QueryLanguage::Sql
                    .find_loss(&invocation.get_value("Query").texts.join(";"))
                    .map(Effect::Destroy),
            ),
            CmdletAction::Destroy(loss) => {
                invocation.effects.side_effects.push(Effect::Destroy(loss))
            }
        }
        AbstractValue::unknown(ValueKind::Any)
    }
}
