//! Evaluates the scripts that a call runs but does not contain: files, package scripts and git
//! aliases. A script can change before it runs, so the resulting trace is no basis for a grant.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::nesting::MAX_DEPTH;
use super::state::{Certainty, Outcome, State, States, StreamValue, Value};
use super::{
    Evaluator, Frame, Host, Step, Trace, find_written_text, is_source_builtin, run_evaluator,
};
use crate::catalog::command_line::NamedScript;
use crate::catalog::program_names::is_shell;
use crate::catalog::{
    Arg, Effect, ExecutionHost, InterpretedCode, Language, Source, SymbolicPath, SymbolicText,
};
use crate::path;
use crate::shell::{GLOB_CHARACTERS, Script, Shell, Word};

/// The maximum number of scripts that are looked up for one call.
const MAX_SCRIPT_LOOKUP_COUNT: usize = 64;

/// The number of earlier steps that are searched for a write to a script or an alias definition.
const MAX_SEARCHED_STEP_COUNT: usize = 40;

/// The suffixes that complete a module's path to its file, in lookup order.
const PYTHON_MODULE_SUFFIXES: &[&str] = &["/__main__.py", ".py"];
const NODE_MODULE_SUFFIXES: &[&str] = &["", ".js", "/index.js"];

/// Reads scripts for the evaluator.
pub trait ScriptReader {
    /// Returns the text of `file`, or `None` if it must not be evaluated.
    fn read_script_file(&self, file: &Path) -> Option<String>;

    /// Returns the directory of the `package.json` that applies in `directory`, and the commands of
    /// its script `name` and of that script's hooks, each with its script name, in execution order.
    fn read_package_scripts(
        &self,
        directory: &Path,
        name: &str,
    ) -> Option<(PathBuf, Vec<(String, String)>)>;

    /// Returns the value of the git alias `name` that is configured in `directory`.
    fn read_git_alias(&self, directory: &Path, name: &str) -> Option<String>;

    fn find_worktree_root(&self, directory: &Path) -> Option<PathBuf>;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ScriptOrigin {
    /// An absolute path, with symlinks resolved.
    File(PathBuf),
    PackageScript {
        directory: PathBuf,
        name: String,
    },
    GitAlias(String),
}

/// The evaluator's state for following scripts.
pub(super) struct ScriptContext<'s> {
    reader: &'s dyn ScriptReader,
    lookup_count: usize,
    /// The scripts that are being evaluated, outermost first.
    call_stack: Vec<ScriptOrigin>,
}

impl<'s> ScriptContext<'s> {
    pub(super) fn new(reader: &'s dyn ScriptReader) -> Self {
        Self {
            reader,
            lookup_count: 0,
            call_stack: Vec::new(),
        }
    }
}

/// A script that a step may run.
enum ScriptReference<'a> {
    /// `language` is `None` if the file is executed directly.
    File {
        path: PathBuf,
        language: Option<Language>,
        arguments: &'a [Arg],
    },
    /// The first file that exists among `path` with each of `suffixes` appended.
    Module {
        path: PathBuf,
        suffixes: &'static [&'static str],
    },
    PackageScript(NamedScript<'a>),
    GitAlias(NamedScript<'a>),
}

/// A script's text and invocation.
struct LoadedScript {
    origin: ScriptOrigin,
    language: Language,
    text: String,
    directory: PathBuf,
    arguments: Vec<Arg>,
}

/// Returns true if a step of `trace` may run a script that the call does not contain.
pub fn has_script_reference(trace: &Trace) -> bool {
    (1..=trace.steps.len()).any(|count| find_script_reference(&trace.steps[..count]).is_some())
}

/// Like `analyze_script`, but the trace also has the steps of the scripts that `reader` provides.
pub fn analyze_with_scripts(
    script: &Script,
    cwd: &Path,
    logical_cwd: &Path,
    host: &dyn Host,
    reader: &dyn ScriptReader,
) -> Trace {
    let start = State::new(cwd, logical_cwd);
    run_evaluator(script, None, start, host, Some(reader))
}

/// Returns the script that the last of `steps` may run.
fn find_script_reference(steps: &[Step]) -> Option<ScriptReference<'_>> {
    let (step, earlier_steps) = steps.split_last()?;
    let (program, arguments) = step.argv.split_first()?;
    if step.machine != ExecutionHost::Local || step.is_unlikely {
        return None;
    }
    let command = step.as_command_line();
    if let Some(script) = command.parse_node_run_option() {
        return Some(ScriptReference::PackageScript(script));
    }
    if let Some(module) = command.find_python_module() {
        return Some(ScriptReference::Module {
            path: step.resolve_path(&module.replace('.', "/")),
            suffixes: PYTHON_MODULE_SUFFIXES,
        });
    }
    if let Some(code) = &step.effects.code {
        let path = match &code.source {
            Source::File(file) => step.resolve_path(&file.text),
            Source::Stdin if step.stdin_text.is_none() => find_stdin_file(earlier_steps, step)?,
            Source::Stdin | Source::Inline(_) => return None,
        };
        if step.is_program("node") {
            return Some(ScriptReference::Module {
                path,
                suffixes: NODE_MODULE_SUFFIXES,
            });
        }
        return Some(ScriptReference::File {
            path,
            language: Some(code.language),
            arguments: &code.arguments,
        });
    }
    if step.effects.is_read_only() {
        return None;
    }
    if let Some(file) = command.find_typescript_runner_file() {
        Some(ScriptReference::File {
            path: step.resolve_path(file),
            language: Some(Language::Other),
            arguments: &[],
        })
    } else if let Some(script) = command.parse_package_script_call() {
        Some(ScriptReference::PackageScript(script))
    } else if let Some(alias) = command.parse_git_alias_call() {
        Some(ScriptReference::GitAlias(alias))
    } else if program.text.contains(['/', '\\']) || program.text.ends_with(".py") {
        // `uv run` finds a Python file in the working directory.
        Some(ScriptReference::File {
            path: step
                .shell
                .resolve_path(&step.cwd, &step.to_native_path(&step.cwd, &program.text)),
            language: None,
            arguments,
        })
    } else {
        None
    }
}

/// Returns the file that a redirect or `cat` forwards to the stdin of `step`.
fn find_stdin_file(earlier_steps: &[Step], step: &Step) -> Option<PathBuf> {
    let producer = earlier_steps.get(step.upstream_steps.clone())?.last()?;
    if !producer.argv.is_empty() && !producer.is_program("cat") {
        return None;
    }
    producer
        .effects
        .side_effects
        .iter()
        .find_map(|effect| match effect {
            Effect::Read(word) => Some(producer.resolve_path(word)),
            _ => None,
        })
}

/// Returns true if one of the last `steps` replaces the content of `file`.
fn is_overwritten(steps: &[Step], file: &Path) -> bool {
    steps
        .iter()
        .rev()
        .take(MAX_SEARCHED_STEP_COUNT)
        .any(|step| {
            step.effects.side_effects.iter().any(
            |effect| matches!(effect, Effect::Overwrite(word) if step.resolve_path(word) == file),
        )
        })
}

/// Returns the language of `file`, an executable with the content `text`.
fn detect_language(file: &Path, text: &str) -> Language {
    if let Some(shebang) = text.lines().next().and_then(|line| line.strip_prefix("#!")) {
        if shebang.split(['/', ' ', '\t']).any(is_shell) {
            return Language::Shell;
        } else if !shebang.contains("pwsh") {
            return Language::Other;
        }
        return Language::PowerShell;
    }
    match file.extension().and_then(|extension| extension.to_str()) {
        Some("ps1") => Language::PowerShell,
        None | Some("sh" | "bash" | "zsh") => Language::Shell,
        Some(_) => Language::Other,
    }
}

/// Returns `command` with `arguments` appended, as git and the package managers do.
fn append_arguments(command: &str, arguments: &[Arg]) -> String {
    if arguments.is_empty() {
        command.to_owned()
    } else {
        format!("{command} \"$@\"")
    }
}

impl Evaluator<'_> {
    /// Evaluates the script that the last step runs in a child process, if scripts are followed.
    pub(super) fn follow_child_script(&mut self, state: &State) {
        let step_count = self.trace.steps.len();
        for script in self.load_scripts() {
            let step = &self.trace.steps[step_count - 1];
            let mut child_state = self.enter_directory(state, &script.directory.to_string_lossy());
            // Only `export` and the other declaration builtins assign a known external value.
            for value in Rc::make_mut(&mut child_state.variables).values_mut() {
                if value.certainty != Certainty::External {
                    *value = Value::unknown(Certainty::External);
                }
            }
            for (name, text) in &step.environment {
                child_state.set_variable(name, Value::new(text, Certainty::Known));
            }
            if let ScriptOrigin::File(file) = &script.origin {
                let file = path::to_slash_string(file);
                child_state.set_variable("0", Value::new(&file, Certainty::Known));
            }
            child_state.arguments = Some(
                script
                    .arguments
                    .iter()
                    .map(|argument| Value {
                        file_listing: step.file_listing.clone(),
                        ..Value::new(&argument.text, Certainty::Known)
                    })
                    .collect(),
            );
            let outer_functions = std::mem::take(&mut self.functions);
            self.evaluate_loaded_script(script, child_state);
            self.functions = outer_functions;
        }
    }

    /// Evaluates the file that the last step sources, if scripts are followed. Returns the states
    /// after that step.
    pub(super) fn follow_sourced_script(&mut self, state: State) -> States {
        let Some(script) = self.load_scripts().pop() else {
            return States::from_state(state);
        };
        let mut entry_state = state.clone();
        if !script.arguments.is_empty() {
            entry_state.arguments = Some(
                script
                    .arguments
                    .iter()
                    .map(|argument| Value::new(&argument.text, Certainty::Known))
                    .collect(),
            );
        }
        let mut exit_states = self.evaluate_loaded_script(script, entry_state);
        if exit_states.0.is_empty() {
            return States::from_state(state);
        }
        let outer_source = match state.variables.get("BASH_SOURCE") {
            Some(value) => value.clone(),
            None => Value::unknown(Certainty::External),
        };
        for exit_state in &mut exit_states.0 {
            exit_state.arguments.clone_from(&state.arguments);
            exit_state.set_variable("BASH_SOURCE", outer_source.clone());
        }
        exit_states
    }

    /// Returns the scripts that the last step runs, in execution order.
    fn load_scripts(&mut self) -> Vec<LoadedScript> {
        let Some(context) = &mut self.script_context else {
            return Vec::new();
        };
        if context.lookup_count >= MAX_SCRIPT_LOOKUP_COUNT
            || self.frame.depth >= MAX_DEPTH
            || self.fuel == 0
        {
            return Vec::new();
        }
        let Some(reference) = find_script_reference(&self.trace.steps) else {
            return Vec::new();
        };
        context.lookup_count += 1;
        let mut scripts = read_scripts(reference, &self.trace.steps, self.host, context.reader)
            .unwrap_or_default();
        scripts.retain(|script| !context.call_stack.contains(&script.origin));
        scripts
    }

    /// Evaluates `script` in `state`, and returns the states after it.
    fn evaluate_loaded_script(&mut self, script: LoadedScript, mut state: State) -> States {
        if let ScriptOrigin::File(file) = &script.origin {
            let file = path::to_slash_string(file);
            state.set_variable("BASH_SOURCE", Value::new(&file, Certainty::Known));
        }
        let frame = Frame {
            script_index: Some(self.trace.scripts.len()),
            has_opaque_parent: true,
            depth: self.frame.depth + 1,
            ..self.frame
        };
        self.trace.scripts.push(script.origin.clone());
        if let Some(context) = &mut self.script_context {
            context.call_stack.push(script.origin);
        }
        let outer_output = std::mem::take(&mut self.output);
        let outer_jump_states = std::mem::take(&mut self.jump_states);
        let outer_reachable_states = self.last_reachable_states.clone();
        let stdin = &StreamValue::default();
        let outcome = self.with_frame(frame, |this| match script.language {
            Language::Shell => this.evaluate_script_text(Shell::Bash, &script.text, state, stdin),
            Language::PowerShell => {
                this.evaluate_script_text(Shell::PowerShell, &script.text, state, stdin)
            }
            Language::Other => {
                this.attach_inline_code(script.text, state);
                Outcome::default()
            }
        });
        self.output = outer_output;
        self.jump_states = outer_jump_states;
        self.last_reachable_states = outer_reachable_states;
        if let Some(context) = &mut self.script_context {
            context.call_stack.pop();
        }
        outcome.into_states()
    }

    /// Makes `text` the inline code of the last step, and evaluates the commands that it spawns.
    fn attach_inline_code(&mut self, text: String, state: State) {
        if !self.consume_fuel(text.len()) {
            return;
        }
        let Some(step) = self.trace.steps.last_mut() else {
            return;
        };
        let code = InterpretedCode {
            language: Language::Other,
            source: Source::Inline(Arg::from_literal(text)),
            arguments: Vec::new(),
        };
        step.effects.code = Some(code.clone());
        step.script_index = self.frame.script_index;
        let environment = step.environment.clone();
        self.evaluate_code(code, &environment, None, state, &StreamValue::default());
    }

    /// Returns the output of a substitution such as `$(cd "$(dirname "$0")" && pwd)` in a followed
    /// script. `first_step` is the index of the substitution's first step.
    pub(super) fn estimate_printed_directory(&self, first_step: usize) -> Option<Value> {
        self.frame.script_index?;
        let mut commands = self.trace.steps[first_step..]
            .iter()
            .rev()
            .filter(|step| !step.argv.is_empty());
        let last_step = commands.next()?;
        let previous_step = commands.next()?;
        if !previous_step.is_program("cd") || !last_step.is_program("pwd") {
            return None;
        }
        let directory = path::to_slash_string(&last_step.cwd);
        if directory.has_unknown() {
            return None;
        }
        Some(Value::new(&directory, Certainty::External))
    }

    /// Returns true if, in a followed script, none of the `case` patterns `patterns` can match
    /// `subject`. A script's other subcommands then cause no save and no ask.
    pub(super) fn is_unmatched_clause(&self, subject: &str, patterns: &[Word]) -> bool {
        // With `;&`, a clause also runs after the previous one.
        if self.frame.script_index.is_none()
            || subject.has_unknown()
            || self.frame.script.source.contains(";&")
        {
            return false;
        }
        patterns.iter().all(|pattern| {
            pattern
                .as_literal()
                .is_some_and(|text| text != subject && !text.contains(GLOB_CHARACTERS))
        })
    }
}

/// Reads the scripts for `reference`, which belongs to the last of `steps`.
fn read_scripts(
    reference: ScriptReference,
    steps: &[Step],
    host: &dyn Host,
    reader: &dyn ScriptReader,
) -> Option<Vec<LoadedScript>> {
    let (step, earlier_steps) = steps.split_last()?;
    let directory = step.get_effective_directory();
    match reference {
        ScriptReference::File {
            path,
            language,
            arguments,
        } => {
            if !path.is_fully_known() {
                return None;
            }
            let file = host.resolve_path(Path::new(""), &path)?;
            let text = match find_written_text(earlier_steps, &path) {
                Some(text) if is_overwritten(earlier_steps, &path) => {
                    // The call's own trace has the steps of a file that it writes and executes by its path.
                    let is_traced = step
                        .argv
                        .iter()
                        .any(|word| step.resolve_path(&word.text) == path)
                        || step
                            .effects
                            .code
                            .as_ref()
                            .is_some_and(|code| matches!(code.source, Source::Stdin));
                    if is_traced && !is_source_builtin(step.get_program_name()) {
                        return None;
                    }
                    text.to_string()
                }
                _ => reader.read_script_file(&file)?,
            };
            Some(vec![LoadedScript {
                language: language.unwrap_or_else(|| detect_language(&file, &text)),
                origin: ScriptOrigin::File(file),
                text,
                directory,
                arguments: arguments.to_vec(),
            }])
        }
        ScriptReference::Module { path, suffixes } => suffixes.iter().find_map(|suffix| {
            let mut file = path.clone().into_os_string();
            file.push(suffix);
            let reference = ScriptReference::File {
                path: file.into(),
                language: Some(Language::Other),
                arguments: &[],
            };
            read_scripts(reference, steps, host, reader)
        }),
        _ if !directory.is_fully_known() => None,
        ScriptReference::PackageScript(script) => {
            let (directory, commands) =
                reader.read_package_scripts(&step.resolve_path("."), script.name)?;
            let mut scripts = Vec::new();
            for (name, command) in commands {
                // The `pre` and `post` scripts receive no arguments.
                let arguments = if name == script.name {
                    script.arguments.clone()
                } else {
                    Vec::new()
                };
                scripts.push(LoadedScript {
                    origin: ScriptOrigin::PackageScript {
                        directory: directory.clone(),
                        name,
                    },
                    language: Language::Shell,
                    text: append_arguments(&command, &arguments),
                    directory: directory.clone(),
                    arguments,
                });
            }
            Some(scripts)
        }
        ScriptReference::GitAlias(NamedScript { name, arguments }) => {
            let definition = steps
                .iter()
                .rev()
                .take(MAX_SEARCHED_STEP_COUNT)
                .find_map(|step| step.as_command_line().find_git_alias_definition(name));
            let value = match definition {
                Some(value) => value.to_owned(),
                None => reader.read_git_alias(&directory, name)?,
            };
            // git runs a shell alias in the worktree's root.
            let (command, directory) = match value.strip_prefix('!') {
                Some(command) => (
                    command.to_owned(),
                    reader
                        .find_worktree_root(&step.resolve_path("."))
                        .unwrap_or(directory),
                ),
                None => (format!("git {value}"), directory),
            };
            Some(vec![LoadedScript {
                origin: ScriptOrigin::GitAlias(name.to_owned()),
                language: Language::Shell,
                text: append_arguments(&command, &arguments),
                directory,
                arguments,
            }])
        }
    }
}
