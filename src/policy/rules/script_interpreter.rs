//! Blocks an interpreter that takes its program from a scratch file. Any session can rewrite that file, so
//! what the user approves need not be what runs. Instead, use `--scratch-run`, which prints the body it runs.

use crate::analysis::{Sink, Step};
use crate::catalog::{Arg, Effect, Language, LauncherKind, Source};
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{QuietBehavior, Rule, RuleClass};
use crate::shell::{PartKind, Shell, Span, SubstitutionStyle, WordPart};
use crate::text;

pub const RULE: Rule = Rule::new("script_interpreter", RuleClass::Harm, check_call)
    .with_both_shells()
    .with_quiet_behavior(QuietBehavior::Narrowed(check_quiet_profile));

/// The maximum number of steps before an interpreter that are searched for its input file.
const MAX_UPSTREAM_STEPS: usize = 64;

fn check_call(call: &Call) -> Option<Finding> {
    let finding = call.iter_local_steps().find_map(|step| {
        let (language, source) = get_code_source(call, step)?;
        let script = list_script_candidates(call, step, source)
            .into_iter()
            .find(|word| is_scratch_path(call, step, word))?;
        Finding::create_block(step.span, format_suggestion(call, step, language, &script))
    })?;
    if is_ambiguous_call(call) {
        None
    } else {
        Some(finding)
    }
}

/// Returns true if `word`, an argument of `step`, is a known path in a scratch dir.
fn is_scratch_path(call: &Call, step: &Step, word: &Arg) -> bool {
    let path = call.resolve_path(&step.cwd, &word.text);
    word.is_known() && (call.is_in_worktree_scratch(&path) || call.is_in_shared_scratch(&path))
}

/// Applies only if the user is prompted, because otherwise no approval can become stale.
fn check_quiet_profile(call: &Call) -> Option<Finding> {
    let finding = check_call(call)?;
    if call.request.mode.can_prompt() && call.would_prompt() {
        Some(finding)
    } else {
        None
    }
}

/// Returns true if an expansion makes the rule skip `call`. A backtick substitution does not,
/// because it is the only way to load a script that rule `expansion` allows.
fn is_ambiguous_call(call: &Call) -> bool {
    call.has_opaque_expansion()
        && (call.find_expansion().is_some() || call.parts().any(is_output_process_substitution))
}

fn is_output_process_substitution(part: &WordPart) -> bool {
    matches!(
        part.kind,
        PartKind::Substitution {
            style: SubstitutionStyle::ProcessOutput,
            ..
        }
    )
}

/// Returns the language and code source of `step`, if it runs an interpreter that the rule covers.
fn get_code_source(call: &Call, step: &Step) -> Option<(Language, Source)> {
    let catalog_source = step
        .effects
        .code
        .as_ref()
        .map(|code| (code.language, code.source.clone()));
    match step.shell {
        _ if step.is_program("bash sh pwsh powershell") => catalog_source,
        _ if step.is_any_program(&call.get_config().interpreters) => {
            catalog_source.map(|(_, source)| (Language::Other, source))
        }
        Shell::Bash => None,
        // The inline code of a PowerShell host is visible on the command line.
        Shell::PowerShell if step.launcher_kind == LauncherKind::ShellString => None,
        Shell::PowerShell if step.is_program("Invoke-Expression iex") => Some((
            Language::PowerShell,
            step.get_args()
                .first()
                .cloned()
                .map_or(Source::Stdin, Source::File),
        )),
        Shell::PowerShell if step.argv[0].text.contains(['/', '\\']) => {
            Some((Language::PowerShell, Source::File(step.argv[0].clone())))
        }
        Shell::PowerShell => None,
    }
}

/// Returns the arguments that may name the script file of `step`.
fn list_script_candidates(call: &Call, step: &Step, source: Source) -> Vec<Arg> {
    let preceding_steps = call.trace.steps[..step.upstream_steps.end]
        .iter()
        .enumerate()
        .rev()
        .take(MAX_UPSTREAM_STEPS);
    let (script_argument, source_span) = match source {
        Source::File(word) => (Some(word.clone()), Some(word.span)),
        // The option's value has no span of its own.
        Source::Inline(word) => (
            None,
            Some(if word.span == Span::default() {
                step.span
            } else {
                word.span
            }),
        ),
        Source::Stdin => (None, None),
    };
    let mut candidates = Vec::from_iter(script_argument);
    for (index, earlier_step) in preceding_steps {
        let provides_code = match source_span {
            Some(span) => {
                earlier_step.sink == Sink::Substitution && span.contains(earlier_step.span)
            }
            None => step.upstream_steps.contains(&index),
        };
        if !provides_code {
            continue;
        }
        match earlier_step.effects.side_effects.as_slice() {
            [Effect::Read(file)] if earlier_step.argv.is_empty() => {
                candidates.push(Arg::from_literal(file))
            }
            _ => candidates.extend_from_slice(&earlier_step.argv),
        }
    }
    candidates
}

/// Formats the suggestion to run `script` with `--scratch-run`.
fn format_scratch_run(call: &Call, script: &str) -> String {
    format!(
        "`{} --scratch-run {script}`, which prints it first",
        call.format_gate_command()
    )
}

fn format_suggestion(call: &Call, step: &Step, language: Language, script: &Arg) -> String {
    let path = call.resolve_path(&step.cwd, &script.text);
    let scratch = call.get_config().get_first_scratch_dir();
    let display_path = text::truncate_for_display(&call.format_relative_path(&path), 400);
    let script_arguments = step.argv.iter().skip_while(|word| *word != script).skip(1);
    let words = [script]
        .into_iter()
        .chain(script_arguments)
        .map(|word| step.shell.quote_word(&word.text));
    let run_suggestion = format_scratch_run(
        call,
        &text::truncate_for_display(&Vec::from_iter(words).join(" "), 400),
    );
    let bash_suggestion = format!(
        "Write it as a bash script and run {}.",
        format_scratch_run(call, &format!("{scratch}/<name>.sh"))
    );
    let suggestion = match (language, &call.get_config().powershell_host) {
        _ if !call.is_in_worktree_scratch(&path) => format!(
            "The runner takes no script of the main checkout's, so write it under this worktree's own `{scratch}` \
             and run {}.",
            format_scratch_run(call, &format!("{scratch}/<name>"))
        ),
        (Language::Shell, _) => format!("Run {run_suggestion}."),
        (Language::PowerShell, Some(_)) => {
            format!("Keep it as a .ps1 file and run {run_suggestion}.")
        }
        (Language::PowerShell, None) => format!(
            "PowerShell scripts are off here, since GUARD_KIT_SCRATCH_POWERSHELL names no host. {bash_suggestion}"
        ),
        (Language::Other, _) => format!(
            "Scratch scripts run only in bash, or in PowerShell where the project names a host. {bash_suggestion}"
        ),
    };
    format!(
        "this runs a program from `{display_path}`, which can change after it is approved and is not shown. {suggestion}"
    )
}
