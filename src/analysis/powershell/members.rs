//! Evaluates properties and methods, including the .NET calls that modify or download files.

use super::paths::WildcardMode;
use super::processes;
use super::values::{AbstractValue, Bindings, ValueKind};
use super::words::{get_bracketed_statements, get_unquoted_text};
use crate::analysis::command::LaunchRequest;
use crate::analysis::state::{State, StreamValue};
use crate::analysis::{Evaluator, GapKind};
use crate::catalog::{
    Arg, CommandEffects, Destination, Effect, Placeholder, SymbolicText, UnverifiedReason,
};
use crate::shell::{CommandKind, WordPart};
use crate::word_set::WordSet;

/// The members that evaluate to the same path as their receiver.
const IDENTITY_MEMBERS: WordSet = WordSet::new("fullname path pspath providerpath guid tostring");

const OVERWRITING_METHODS: WordSet =
    WordSet::new("writealltext writealllines writeallbytes create createtext openwrite");

/// Represents a randomly generated name. Such a file is new, so a nonexistent name is used.
pub const RANDOM_FILE_NAME: &str = "tmp.XXXXXXXXXX";

impl Evaluator<'_> {
    /// Returns the path of `name` in the system's temporary directory.
    pub(super) fn build_temporary_path(&self, name: &str) -> AbstractValue {
        let directory = self
            .host
            .get_variable(if cfg!(windows) { "TEMP" } else { "TMPDIR" });
        AbstractValue::from_text(format!("{}/{name}", directory.as_deref().unwrap_or("/tmp")))
    }

    /// Applies the `.Name`, `.Name(…)` and `[…]` accessors in `parts` to `value`.
    pub(super) fn evaluate_member_chain(
        &mut self,
        mut value: AbstractValue,
        parts: &[WordPart],
        scope: &mut Bindings,
    ) -> AbstractValue {
        let mut parts = parts.iter().peekable();
        while let Some(part) = parts.next() {
            let Some(text) = get_unquoted_text(part) else {
                self.evaluate_part(part, scope);
                value = AbstractValue::unknown(ValueKind::Any);
                continue;
            };
            let call = parts.next_if(|next| get_bracketed_statements(next).is_some());
            let arguments = call
                .map(|call| self.evaluate_call_arguments(call, scope))
                .unwrap_or_default();
            // An index selects a subset of the elements, which `value` already covers.
            let unindexed = text.split(']').filter_map(|piece| piece.split('[').next());
            for name in unindexed
                .flat_map(|names| names.split('.'))
                .filter(|name| !name.is_empty())
            {
                value = self.evaluate_member(value, name, &arguments, scope);
            }
        }
        value
    }

    pub(super) fn evaluate_member(
        &mut self,
        value: AbstractValue,
        name: &str,
        arguments: &[AbstractValue],
        scope: &Bindings,
    ) -> AbstractValue {
        let is_item = value.texts.iter().any(|text| !text.is_fully_unknown());
        match name.to_ascii_lowercase().as_str() {
            name if IDENTITY_MEMBERS.contains(name) => return value.with_kind(ValueKind::Any),
            method @ ("trim" | "trimstart" | "trimend") => {
                let characters =
                    String::from_iter(arguments.iter().map(|argument| argument.texts.concat()));
                if characters.is_fully_known() {
                    return value.apply_trim_method(method, &characters);
                }
            }
            "id" | "name" | "processname" if value.kind == ValueKind::Processes => return value,
            "kill" if value.kind == ValueKind::Processes => self.record_dotnet_step(
                name,
                std::slice::from_ref(&value),
                processes::build_kill_effects(&value),
                scope.get_primary_state(),
            ),
            "deletefolder" | "deletefile" => {
                self.evaluate_dotnet_call(name, "delete", arguments, scope)
            }
            "name" | "basename" | "extension" if is_item => {
                return AbstractValue::unknown(ValueKind::FileName);
            }
            "replace" | "tolower" | "toupper" if value.kind == ValueKind::FileName => {
                return AbstractValue::unknown(ValueKind::FileName);
            }
            "directory" | "directoryname" | "parent" => return value.get_parent_directories(),
            "foreach" => {
                return arguments
                    .first()
                    .cloned()
                    .unwrap_or(value)
                    .with_kind(ValueKind::Any);
            }
            "where" => return value.with_kind(ValueKind::Any),
            "delete" if is_item => self.evaluate_dotnet_call(name, "delete", &[value], scope),
            "moveto" if is_item => {
                self.evaluate_dotnet_call(name, "move", &[&[value], arguments].concat(), scope)
            }
            "copyto" if is_item => {
                self.evaluate_dotnet_call(name, "copy", &[&[value], arguments].concat(), scope)
            }
            method @ ("downloadstring" | "downloaddata" | "downloadfile") => {
                self.evaluate_dotnet_call(name, method, arguments, scope)
            }
            _ => {}
        }
        AbstractValue::unknown(ValueKind::Any)
    }

    /// Evaluates `text`, which is `[Type]::Name`. `rest` contains its arguments and any further
    /// members.
    pub(super) fn evaluate_static_member(
        &mut self,
        text: &str,
        rest: &[WordPart],
        scope: &mut Bindings,
    ) -> AbstractValue {
        let lowercase_text = text.to_ascii_lowercase();
        let (class, method) = lowercase_text.split_once("]::").unwrap_or_default();
        let arguments = rest
            .first()
            .map(|call| self.evaluate_call_arguments(call, scope))
            .unwrap_or_default();
        let mut value = AbstractValue::unknown(ValueKind::Any);
        match (class.rsplit(['.', '[']).next().unwrap_or_default(), method) {
            ("file" | "directory" | "filesystem", _) => {
                self.evaluate_dotnet_call(text, method, &arguments, scope)
            }
            ("environment", "setenvironmentvariable") if arguments.len() == 3 => {
                let words = Vec::from_iter(
                    arguments
                        .iter()
                        .map(|argument| Arg::from_literal(argument.texts.concat())),
                );
                if !words[2].text.eq_ignore_ascii_case("process") {
                    self.record_dotnet_step(
                        text,
                        &arguments,
                        crate::catalog::read_effects("setx", &words).side_effects,
                        scope.get_primary_state(),
                    );
                }
            }
            ("path", "gettemppath") => value = self.build_temporary_path(""),
            ("path", "gettempfilename") => value = self.build_temporary_path(RANDOM_FILE_NAME),
            ("path", "getrandomfilename") | ("guid", "newguid") => {
                value = AbstractValue::from_text(RANDOM_FILE_NAME)
            }
            ("streamwriter", "new") => self.evaluate_dotnet_call(text, "create", &arguments, scope),
            ("path", "combine" | "join") => value = super::paths::join_path_components(arguments),
            ("path", "getfullpath") | ("fileinfo" | "directoryinfo", "new") => {
                value = arguments.into_iter().next().unwrap_or(value)
            }
            _ => {}
        }
        self.evaluate_member_chain(value, rest.get(1..).unwrap_or_default(), scope)
    }

    /// Returns the values of the comma-separated arguments in `call`.
    fn evaluate_call_arguments(
        &mut self,
        call: &WordPart,
        scope: &mut Bindings,
    ) -> Vec<AbstractValue> {
        let command = get_bracketed_statements(call)
            .filter(|body| body.len() == 1)
            .and_then(|body| body[0].get_single_command());
        let words = match command.map(|command| &command.kind) {
            Some(CommandKind::Opaque { words, body })
                if body.is_empty()
                    && self.is_expression(&words[0])
                    && self.consume_fuel(call.span.end - call.span.start) =>
            {
                words
            }
            _ => return vec![self.evaluate_part(call, scope)],
        };
        let script = self.frame.script;
        let mut arguments = vec![Vec::new()];
        for word in words {
            for element in crate::shell::powershell::split_array_elements(script, word) {
                if script.source[..element.span.start]
                    .trim_end()
                    .ends_with(',')
                {
                    arguments.push(Vec::new());
                }
                if let Some(argument) = arguments.last_mut() {
                    argument.push(element);
                }
            }
        }
        arguments
            .iter()
            .map(|words| self.capture_output(|this| this.evaluate_expression(words, scope)))
            .collect()
    }

    /// Records a call of `method`, if it is a known `System.IO` or download method.
    fn evaluate_dotnet_call(
        &mut self,
        source_text: &str,
        method: &str,
        arguments: &[AbstractValue],
        scope: &Bindings,
    ) {
        // .NET resolves a relative path against the process's initial directory, regardless of
        // `Set-Location`.
        let initial_cwd = self
            .trace
            .steps
            .first()
            .map(|first_step| first_step.cwd.clone())
            .filter(|initial_cwd| *initial_cwd != scope.get_primary_state().cwd);
        let initial_state = initial_cwd.map(|initial_cwd| State::new(&initial_cwd, &initial_cwd));
        for state in [scope.get_primary_state()]
            .into_iter()
            .chain(&initial_state)
        {
            let mut resolve_argument = |index: usize| match arguments.get(index) {
                Some(value) => {
                    self.resolve_powershell_paths(value, WildcardMode::Literal, state)
                        .paths
                }
                None => Vec::new(),
            };
            let mut uses = Vec::new();
            match method {
                "delete" | "deletefile" | "deletedirectory" => {
                    uses.extend(resolve_argument(0).into_iter().map(Effect::Remove))
                }
                _ if OVERWRITING_METHODS.contains(method) => {
                    uses.extend(resolve_argument(0).into_iter().map(Effect::Overwrite))
                }
                "appendalltext" | "appendalllines" | "appendtext" => {
                    uses.extend(resolve_argument(0).into_iter().map(Effect::Append))
                }
                "readalltext" | "readalllines" | "readlines" => {
                    uses.extend(resolve_argument(0).into_iter().map(Effect::Read))
                }
                "move" | "replace" | "copy" => {
                    uses = super::files::build_transfer_effects(
                        resolve_argument(0),
                        &resolve_argument(1),
                        Destination::Exact,
                        method != "copy",
                    );
                }
                "downloadstring" | "downloaddata" | "downloadfile" => uses.extend(
                    resolve_argument(1)
                        .into_iter()
                        .map(Effect::Overwrite)
                        .chain([Effect::Download]),
                ),
                _ => return,
            }
            self.record_dotnet_step(source_text, arguments, uses, state);
        }
    }

    fn record_dotnet_step(
        &mut self,
        source_text: &str,
        arguments: &[AbstractValue],
        uses: Vec<Effect>,
        state: &State,
    ) {
        let first_argument = arguments
            .first()
            .and_then(|value| value.texts.first())
            .map_or(Placeholder::Unknown.into(), String::clone);
        let names = arguments
            .iter()
            .find_map(|value| value.file_listing.clone());
        let launch = LaunchRequest {
            argv: vec![
                Arg::from_literal(source_text),
                Arg::from_literal(first_argument),
            ],
            file_listing: names,
            ..LaunchRequest::default()
        };
        self.record_gap(GapKind::PowerShellDotNetCall);
        let effects = CommandEffects {
            side_effects: uses,
            ..CommandEffects::from_unverified_reason(UnverifiedReason::Unsafe(
                "it calls .NET".into(),
            ))
        };
        self.record_step(launch, effects, state, &StreamValue::default());
    }
}
