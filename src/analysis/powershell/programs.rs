//! Evaluates an external program that PowerShell starts, using the same catalog as for bash.

use super::PipelineInput;
use super::cmdlets::CmdletInvocation;
use super::paths::WildcardMode;
use super::values::{AbstractValue, Bindings, ValueKind};
use super::words::EvaluatedArgument;
use crate::analysis::command::LaunchRequest;
use crate::analysis::state::{State, StreamValue};
use crate::analysis::{Evaluator, Frame, GapKind, extract_program_name};
use crate::catalog::cmdlets::{Argument, normalize_windows_path};
use crate::catalog::{Arg, Effect, LauncherKind, ProgramGroup};
use crate::shell::GLOB_CHARACTERS;
use crate::shell::powershell::is_quote;
use crate::word_set::WordSet;

/// Programs with no Windows program of the same name, in addition to git, the toolchains and the
/// read-only network clients.
const PORTABLE_PROGRAMS: WordSet =
    WordSet::new("rg fd jq grep egrep fgrep head tail wc cut tr uniq ls cat sort");

/// Programs that are not batch files and do not expand wildcards, so they receive arguments
/// unchanged.
const VERBATIM_ARGUMENT_PROGRAMS: WordSet = WordSet::new("git rg gh");

fn is_field_list(program: &str, source_text: &str) -> bool {
    program == "gh"
        && source_text
            .split(',')
            .all(|field| !field.is_empty() && field.chars().all(|c| c.is_ascii_alphabetic()))
}

/// Returns true if every PowerShell version passes `text` to `program` as one unchanged argument.
fn is_verbatim_text(text: &str, is_quoted: bool, program: &str) -> bool {
    if text.is_empty()
        || text.starts_with('~')
        || text.ends_with('\\')
        || text.contains(|c: char| c == '"' || c.is_control())
        || text == "--%"
        || (!is_quoted && text.contains(GLOB_CHARACTERS))
    {
        return false;
    }
    if VERBATIM_ARGUMENT_PROGRAMS.contains(program) {
        return true;
    }
    // A launcher that is a PowerShell script drops a `--` argument.
    if text == "--" && !PORTABLE_PROGRAMS.contains(program) {
        return false;
    }
    text.chars()
        .all(|c| c.is_ascii_alphanumeric() || " _-./:=+,".contains(c))
}

impl Evaluator<'_> {
    pub(super) fn evaluate_external_program(
        &mut self,
        mut argv: Vec<Arg>,
        arguments: &[EvaluatedArgument],
        pipeline_input: &PipelineInput,
        scope: &Bindings,
    ) -> AbstractValue {
        let name = argv[0].text.clone();
        let state = scope.get_primary_state();
        if let Some(argument) = arguments
            .iter()
            .find(|argument| !self.is_passed_verbatim(argument, &name))
        {
            self.record_gap(GapKind::PowerShellNativeArgument(
                self.frame.script.get_text(argument.span).to_string(),
            ));
        }
        let expands_wildcards = !cfg!(windows)
            && !WordSet::new("cmd robocopy forfiles")
                .contains(&extract_program_name(&name).to_lowercase());
        argv.truncate(1);
        for argument in arguments {
            let texts = match self.frame.script.get_text(argument.span) {
                source_text if is_field_list(&name, source_text) => vec![source_text.into()],
                _ if expands_wildcards => self.expand_native_argument(argument, state),
                _ => argument.to_argv_words(),
            };
            let span = self.to_call_span(argument.span);
            argv.extend(texts.into_iter().map(|text| Arg {
                span,
                ..Arg::from_literal(text)
            }));
        }
        // git treats a backslash in a path as a separator only on Windows. Elsewhere it is an
        // escape.
        if cfg!(windows) && name == "git" {
            let paths = argv.iter_mut().skip_while(|word| word.text != "--");
            paths.for_each(|path| path.text = path.text.replace('\\', "/"));
        }
        let names = arguments
            .iter()
            .find_map(|argument| match &argument.argument {
                Argument::Value(value) => value.file_listing.clone(),
                Argument::Parameter(..) => None,
            });
        let environment_variables = scope.variables.range("env:".to_owned().."env;".to_owned());
        let environment = environment_variables
            .map(|(name, value)| (name["env:".len()..].to_uppercase(), value.texts.join(" ")))
            .collect();
        let first_step = self.trace.steps.len();
        self.launch_command(
            LaunchRequest {
                argv,
                environment,
                file_listing: names,
            },
            state,
            &pipeline_input.stream,
        );
        let is_verified = matches!(&self.trace.steps[first_step..], [step] if step.effects.is_read_only()
            && step.effects.code.is_none()
            && name == name.to_lowercase()
            && (matches!(step.effects.group, ProgramGroup::Git | ProgramGroup::Toolchains | ProgramGroup::Network) || PORTABLE_PROGRAMS.contains(&name)));
        if !is_verified {
            self.record_gap(GapKind::PowerShellUnverifiedProgram(name.to_string()));
        }
        // A backslash is a path separator on Windows. The same path is checked on every platform,
        // so that the verdict is the same.
        if let [step] = &mut self.trace.steps[first_step..] {
            let normalized_reads =
                step.effects
                    .side_effects
                    .iter()
                    .filter_map(|effect| match effect {
                        Effect::Read(path) if path.contains('\\') => {
                            Some(Effect::Read(normalize_windows_path(path)))
                        }
                        _ => None,
                    });
            step.effects
                .side_effects
                .extend(Vec::from_iter(normalized_reads));
        }
        AbstractValue::unknown(ValueKind::Text)
    }

    /// Expands an unquoted wildcard or tilde in `argument`, as PowerShell does outside Windows.
    fn expand_native_argument(
        &mut self,
        argument: &EvaluatedArgument,
        state: &State,
    ) -> Vec<String> {
        let is_unquoted = !self
            .frame
            .script
            .get_text(argument.span)
            .starts_with(|c| is_quote(c) || c == '-');
        let mut words = Vec::new();
        for text in argument.to_argv_words() {
            if is_unquoted && (text.contains(GLOB_CHARACTERS) || text.starts_with('~')) {
                let paths = self
                    .resolve_powershell_paths(
                        &AbstractValue::from_text(&text),
                        WildcardMode::Expand,
                        state,
                    )
                    .paths;
                if !paths.is_empty() {
                    words.extend(paths);
                    continue;
                }
            }
            words.push(text);
        }
        words
    }

    /// Returns true if every PowerShell version passes `argument` to `program` as one unchanged
    /// word.
    fn is_passed_verbatim(&self, argument: &EvaluatedArgument, program: &str) -> bool {
        let source_text = self.frame.script.get_text(argument.span);
        let is_quoted = source_text.starts_with(is_quote);
        match &argument.argument {
            Argument::Parameter(_, None) => is_verbatim_text(source_text, is_quoted, program),
            Argument::Parameter(_, Some(_)) => false,
            // `--json number,title` is passed either verbatim or as separate words, which `gh`
            // rejects.
            Argument::Value(_) if is_field_list(program, source_text) => true,
            Argument::Value(value) => {
                value.kind == ValueKind::Text
                    && value
                        .as_known_text()
                        .is_some_and(|text| is_verbatim_text(text, is_quoted, program))
            }
        }
    }

    /// Evaluates `Start-Process`, which joins its arguments with spaces. The program splits them
    /// again.
    pub(super) fn evaluate_start_process(
        &mut self,
        invocation: &CmdletInvocation,
        scope: &Bindings,
    ) {
        let line = invocation.get_value("ArgumentList").texts.join(" ");
        let pieces = line.split('"').enumerate();
        let words = pieces.flat_map(|(index, piece)| {
            if index % 2 == 1 {
                vec![piece]
            } else {
                piece.split_whitespace().collect()
            }
        });
        let argv = Vec::from_iter(
            invocation
                .get_value("FilePath")
                .texts
                .iter()
                .take(1)
                .map(Arg::from_literal)
                .chain(words.map(Arg::from_literal)),
        );
        // The effects of a script file cannot be analyzed.
        if argv.iter().any(|word| word.text.ends_with(".ps1")) {
            return;
        }
        let directory = self
            .resolve_powershell_paths(
                &invocation.get_value("WorkingDirectory"),
                WildcardMode::Literal,
                scope.get_primary_state(),
            )
            .paths;
        let state = self.enter_directory(
            scope.get_primary_state(),
            directory.first().map_or(".", String::as_str),
        );
        let frame = Frame {
            launcher_kind: self.frame.launcher_kind.max(LauncherKind::Launcher),
            ..self.frame
        };
        self.with_frame(frame, |this| {
            this.launch_command(
                LaunchRequest {
                    argv,
                    ..LaunchRequest::default()
                },
                &state,
                &StreamValue::default(),
            )
        });
    }
}
