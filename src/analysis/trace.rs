//! The result of evaluating a call: its steps, and the gaps in the analysis.

use std::fmt::Display;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Gap, GapKind, ScriptOrigin};
use crate::catalog::command_line::CommandLine;
pub(super) use crate::catalog::roles::extract_program_name;
use crate::catalog::{
    Arg, CommandEffects, Effect, ExecutionHost, GitInvocation, Language, LauncherKind, Listing,
    Source, SymbolicText,
};
use crate::shell::{Shell, Span};
use crate::text;
use crate::word_set::WordSet;

/// The maximum length of [`Trace::gaps`].
pub(super) const MAX_GAP_COUNT: usize = 32;

#[derive(Debug, Default)]
pub struct Trace {
    pub steps: Vec<Step>,
    /// If this is empty, `steps` describes the call completely.
    pub gaps: Vec<Gap>,
    /// True if `gaps` omits a gap because the list was full.
    pub is_gap_list_truncated: bool,
    /// Ranges of steps that run concurrently or repeatedly, so that each step may observe the
    /// writes of any other. Sorted by end index.
    pub unordered_ranges: Vec<Range<usize>>,
    /// The steps of each loop with iterations that cannot be enumerated, where one step represents
    /// several executions.
    pub unbounded_loops: Vec<Range<usize>>,
    /// The span of a `while` or `until` loop that is bounded only by its condition.
    pub condition_loop_span: Option<Span>,
    /// The span of the first command that launches another one beyond the nesting limits, for which
    /// `steps` has nothing.
    pub unevaluated_span: Option<Span>,
    /// The scripts that `analyze_with_scripts` followed, once per execution.
    pub scripts: Vec<ScriptOrigin>,
}

impl Trace {
    pub(super) fn record_gap(&mut self, span: Span, kind: GapKind) {
        if self.gaps.len() < MAX_GAP_COUNT {
            self.gaps.push(Gap { span, kind });
        } else {
            self.is_gap_list_truncated = true;
        }
    }

    /// Returns the steps that precede the step `id`, in evaluation order.
    pub fn get_steps_before(&self, id: StepId) -> &[Step] {
        &self.steps[..id.to_index()]
    }

    /// Returns the index after the last step that may start before the step `id` ends. In a loop or
    /// a pipeline, a later step can run first.
    pub fn find_unordered_end(&self, id: StepId) -> usize {
        let index = id.to_index();
        self.unordered_ranges
            .iter()
            .filter(|range| range.contains(&index))
            .fold(index + 1, |end, range| end.max(range.end))
    }
}

/// Identifies a step within its [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct StepId(pub(super) usize);

impl StepId {
    /// The index of the step in [`Trace::steps`].
    pub fn to_index(self) -> usize {
        self.0
    }
}

/// Formats a message that consists of `word` in backticks, followed by `predicate`.
pub fn format_word_message(word: &str, predicate: impl Display) -> String {
    format!("`{}` {predicate}", format_word_for_display(word, 80))
}

/// Returns `word` with printable placeholders, escaped and truncated to `limit` characters.
pub fn format_word_for_display(word: &str, limit: usize) -> String {
    text::truncate_for_display(&word.replace_listed_entry("{}").replace_unknown("…"), limit)
}

/// One execution of one command. A redirect or a glob expansion is also a step, with an empty
/// `argv`.
#[derive(Clone, Debug)]
pub struct Step {
    pub id: StepId,
    /// The span of the command or redirect in the call. For a command in a script string, the span
    /// of the command that contains the string.
    pub span: Span,
    pub shell: Shell,
    /// The expanded arguments. Unknown text is represented by the unknown placeholder.
    pub argv: Vec<Arg>,
    /// The program's name, if it differs from the first word of `argv`. Each rule tests it.
    pub(super) distinct_program_name: Option<Box<str>>,
    /// The variables that are set for this command alone.
    pub environment: Vec<(String, String)>,
    /// The working directory, with symlinks resolved.
    pub cwd: Rc<Path>,
    /// True if the step runs in `cwd` only when a `cd` that is expected to succeed fails.
    pub is_unlikely: bool,
    pub launcher_kind: LauncherKind,
    pub machine: ExecutionHost,
    /// True if an ancestor process is a program that the catalog cannot verify, so the step is an
    /// approximation.
    pub has_opaque_parent: bool,
    /// The index in [`Trace::scripts`] of the script that contains the command or its inline code.
    pub script_index: Option<usize>,
    /// The effects, with each path in its native form. Paths in `argv` are as the call spells them.
    pub effects: CommandEffects,
    /// The listing that the listed-entry placeholder in `argv` represents.
    pub file_listing: Option<Rc<FileListing>>,
    /// The text on standard input, if the call contains it literally.
    pub stdin_text: Option<Rc<str>>,
    /// The steps that may contribute output or file contents to standard input.
    pub upstream_steps: Range<usize>,
    pub sink: Sink,
}

/// The maximum number of steps, and of effects per step, that [`find_written_text`] searches.
const MAX_WRITE_SEARCH_COUNT: usize = 40;

/// Returns the text that the last writer in `steps` wrote to `file`, if the call contains it
/// literally.
pub fn find_written_text(steps: &[Step], file: &Path) -> Option<Rc<str>> {
    let steps = &steps[steps.len().saturating_sub(MAX_WRITE_SEARCH_COUNT)..];
    let write_index = steps.iter().rposition(|step| {
        step.effects.side_effects.iter().take(MAX_WRITE_SEARCH_COUNT).any(|effect| {
            matches!(effect, Effect::Overwrite(word) | Effect::Append(word) if step.resolve_path(word) == file)
        })
    })?;
    // The step of a redirect precedes the step of its command.
    let writer = steps[write_index..]
        .iter()
        .find(|step| !step.argv.is_empty())?;
    if writer.is_program("echo printf") && writer.sink == Sink::File {
        Some(writer.get_words()[1..].join(" ").into())
    } else {
        writer.stdin_text.clone()
    }
}

/// The destination of a command's standard output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    /// The tool result that the agent receives.
    Agent,
    /// A pipe. Contains the index of the only step that reads it, if that is known.
    Pipe(Option<usize>),
    /// A command substitution.
    Substitution,
    File,
    Null,
}

/// The paths that a listing command prints, and the command's working directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileListing {
    pub listing: Listing,
    pub cwd: Rc<Path>,
}

pub(super) fn find_distinct_program_name(argv: &[Arg]) -> Option<Box<str>> {
    let word = &argv.first()?.text;
    match extract_program_name(word) {
        name if name == word => None,
        name => Some(name.into()),
    }
}

impl Step {
    /// Returns the program's name, without its directory or `.exe`.
    pub fn get_program_name(&self) -> &str {
        match (&self.distinct_program_name, self.argv.first()) {
            (Some(name), _) => name,
            (None, Some(word)) => &word.text,
            (None, None) => "",
        }
    }

    /// Returns true if the program is a member of `programs`.
    pub fn is_program<'a>(&self, programs: impl Into<WordSet<'a>>) -> bool {
        self.as_command_line().is_program(programs)
    }

    pub fn is_any_program(&self, programs: &[String]) -> bool {
        programs.iter().any(|program| self.is_program(program))
    }

    /// Returns a view of `argv` that supports the catalog's queries.
    pub fn as_command_line(&self) -> CommandLine<'_> {
        CommandLine::new(self.get_program_name(), &self.argv, self.shell)
    }

    pub fn get_args(&self) -> &[Arg] {
        self.argv.get(1..).unwrap_or_default()
    }

    pub fn get_words(&self) -> Vec<&str> {
        self.argv.iter().map(|word| word.text.as_str()).collect()
    }

    pub fn parse_git(&self) -> Option<GitInvocation<'_>> {
        self.as_command_line().parse_git()
    }

    /// Returns the non-shell source code (Python, JavaScript, etc.) that the step runs, if it is
    /// literal in this step or written by one of `earlier_steps`.
    pub fn find_inline_code(&self, earlier_steps: &[Step]) -> Option<Rc<str>> {
        let Some(code) = &self.effects.code else {
            if !self.is_program("bun tsx ts-node") {
                return None;
            }
            let eval_option = self
                .get_args()
                .windows(2)
                .find(|pair| pair[0].text == "-e")?;
            return Some(eval_option[1].text.as_str().into());
        };
        match &code.source {
            _ if code.language != Language::Other => None,
            Source::Inline(text) => Some(text.text.as_str().into()),
            Source::Stdin => self.stdin_text.clone(),
            Source::File(file) => find_written_text(earlier_steps, &self.resolve_path(&file.text)),
        }
    }

    /// Returns the directory that the relative paths of `effects` start from, which `git -C` for example changes.
    pub fn get_effective_directory(&self) -> PathBuf {
        self.shell.join_path(
            &self.cwd,
            self.effects.directory.as_deref().unwrap_or_default(),
        )
    }

    /// Resolves `word`, a path in `effects` or `argv`, lexically against the effective directory.
    pub fn resolve_path(&self, word: &str) -> PathBuf {
        let directory = self.get_effective_directory();
        self.shell
            .resolve_path(&directory, &self.to_native_path(&directory, word))
    }
}
