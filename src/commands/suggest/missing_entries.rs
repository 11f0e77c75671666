//! Finds the allow entries that one past call needs, or the reasons why they are rejected.

use std::env;
use std::path::{Path, PathBuf};

use crate::command_redaction::contains_secret;
use crate::config::{GrantLevels, Profile};
use crate::harness::PermissionMode;
use crate::harness::allow::Pattern;
use crate::harness::claude_code::model::PromptPrediction;
use crate::harness::transcripts::PermissionOutcome;
use crate::output::CallStats;
use crate::path;
use crate::policy::GrantObstacle;
use crate::replay::command_prefix::{self, PrefixKind};
use crate::replay::labels::{MAX_PATH_BYTES, format_label, make_portable};
use crate::replay::outcome::{self, ReplayOutcome};
use crate::replay::parse_for_model;
use crate::replay::rejection::RejectionReason;
use crate::replay::replayer::Replay;
use crate::shell::{Script, Shell, Span};
use crate::workspace::PathViolation;

/// The maximum number of options retained after a prefix, to narrow an entry that is too broad.
const MAX_NARROWING_OPTIONS: usize = 2;

/// The parts of a command that determine its allow entry.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequiredEntry {
    pub prefix: String,
    /// The options that immediately follow the prefix.
    pub options: Vec<String>,
    pub has_arguments: bool,
    pub kind: PrefixKind,
}

/// A command that no entry may cover.
pub struct RejectedCommand {
    /// The report label, or `None` for a command that does not cause the prompt, and for prose that
    /// the shell would parse as a command.
    pub label: Option<String>,
    /// The command's leading literal words: respelled, and as written.
    pub literal_prefixes: [String; 2],
    pub reason: RejectionReason,
}

#[derive(Default)]
pub struct MissingEntries {
    /// True if the call prompts, by the same definition as in the audit.
    pub prompts: bool,
    /// True if the call avoids a prompt only because of its permission mode.
    pub prompts_if_attended: bool,
    pub is_refused: bool,
    /// The call, if it has required entries, rejected commands or granting levels.
    pub call: CallStats,
    /// The entries that together remove the prompt. Empty if no set of entries does.
    pub required: Vec<RequiredEntry>,
    pub rejected: Vec<RejectedCommand>,
    /// The levels that together would grant the call under the quiet profile.
    pub granting_levels: GrantLevels,
}

type EntryResults = Vec<Result<RequiredEntry, RejectedCommand>>;

pub fn find_missing_entries(replay: &Replay, profile: Profile) -> MissingEntries {
    let call = replay.to_request();
    let response = replay.past_call.outcome;
    let decision = replay.decide(profile);
    let is_undecided = !decision.verdict.is_blocking() && !decision.verdict.is_grant();
    let mut missing = match response {
        _ if call.shell != Shell::Bash => MissingEntries::default(),
        PermissionOutcome::Rejected => analyze_refused_call(replay),
        // In auto mode, a denial by the classifier counts as a refusal by the user.
        PermissionOutcome::Denied if call.mode == PermissionMode::Auto => {
            analyze_refused_call(replay)
        }
        PermissionOutcome::Denied => MissingEntries::default(),
        _ if is_undecided => {
            let command = decision.replacement.as_deref().unwrap_or(call.command);
            replay.with_model_script(command, |script| {
                analyze_undecided_call(replay, command, script, profile)
            })
        }
        _ => MissingEntries::default(),
    };
    missing.prompts = ReplayOutcome::from_decision(replay, &decision, || {
        outcome::predict_prompt(replay, &replay.build_model(), call.command)
    })
    .would_prompt;
    missing.prompts_if_attended &= !missing.prompts;
    if is_undecided
        && (missing.prompts || missing.prompts_if_attended)
        && !missing.is_refused
        && let Some(levels) = replay.find_granting_levels()
    {
        missing.granting_levels = levels.minimal_set;
    }
    if !missing.required.is_empty()
        || !missing.rejected.is_empty()
        || !missing.granting_levels.is_empty()
    {
        missing.call = CallStats::from_command(&replay.past_call.command);
    }
    missing
}

fn analyze_undecided_call(
    replay: &Replay,
    command: &str,
    script: &Script,
    profile: Profile,
) -> MissingEntries {
    let assessment = replay.build_model().predict_prompt(script);
    if !assessment.should_prompt() || assessment.restriction.is_some() {
        return MissingEntries::default();
    }
    // The quiet profile's proof needs fewer entries than the harness, and supports syntax for which
    // the harness always prompts.
    let proof_commands = if profile == Profile::Quiet {
        replay.find_missing_entries(command)
    } else {
        Err(None)
    };
    let (entry_results, is_sufficient) = match proof_commands {
        Ok(commands) if !commands.is_empty() => (find_entries_for_proof(replay, &commands), true),
        other => (
            find_entries_for_harness(replay, script, &assessment, other.err().flatten().as_ref()),
            assessment.prompt_reason.is_none(),
        ),
    };
    let mut missing = MissingEntries {
        prompts_if_attended: true,
        ..MissingEntries::default()
    };
    let is_respellable = profile == Profile::Quiet
        && iter_directory_changes(script).all(|(_, target)| replay.cwd.join(target) == replay.cwd);
    for command in entry_results {
        match command {
            Ok(required_entry) if is_respellable => missing.required.push(RequiredEntry {
                prefix: make_portable(&required_entry.prefix, replay.cwd),
                ..required_entry
            }),
            Ok(required_entry) => missing.required.push(required_entry),
            Err(rejected) => missing.rejected.push(rejected),
        }
    }
    if !is_sufficient || !missing.rejected.is_empty() {
        missing.required.clear();
    }
    missing
}

/// Counts a refusal against each command of the call that needs an entry, since the transcript does
/// not identify one. An inherently unsafe command retains that reason, which approvals cannot
/// outweigh.
fn analyze_refused_call(replay: &Replay) -> MissingEntries {
    let script = parse_for_model(Shell::Bash, replay.command);
    let assessment = replay.build_model().predict_prompt(&script);
    let unwrapped = replay
        .find_missing_entries(replay.command)
        .unwrap_or_default();
    let commands = (assessment
        .uncovered_commands
        .iter()
        .map(|segment| segment.get_word_values(&script)))
    .chain(
        unwrapped
            .iter()
            .map(|argv| argv.iter().map(String::as_str).collect()),
    );
    let rejected = commands.map(|words| {
        let inherent_reason = derive_required_entry(replay, replay.cwd, &words)
            .err()
            .filter(|reason| *reason != RejectionReason::NonLiteralPrefix);
        build_rejected_command(
            replay,
            &words,
            inherent_reason.unwrap_or(RejectionReason::Refused),
        )
    });
    MissingEntries {
        is_refused: true,
        rejected: rejected.collect(),
        ..MissingEntries::default()
    }
}

fn find_entries_for_proof(replay: &Replay, commands: &[Vec<String>]) -> EntryResults {
    let entry_results = commands.iter().map(|argv| {
        let words: Vec<_> = argv.iter().map(String::as_str).collect();
        derive_required_entry(replay, replay.cwd, &words)
            .map_err(|reason| build_rejected_command(replay, &words, reason))
    });
    entry_results.collect()
}

fn find_entries_for_harness(
    replay: &Replay,
    script: &Script,
    prediction: &PromptPrediction,
    obstacle: Option<&GrantObstacle>,
) -> EntryResults {
    let prompting_span = outcome::find_prompting_command(script, prediction, obstacle)
        .map(|segment| segment.command.span);
    let directory_changes: Vec<_> = iter_directory_changes(script).collect();
    let entry_results = prediction.uncovered_commands.iter().map(|segment| {
        let earlier = directory_changes
            .iter()
            .filter(|(span, _)| *span < segment.command.span);
        let cwd: PathBuf = earlier.fold(replay.cwd.to_owned(), |cwd, (_, target)| {
            path::normalize_lexically(&cwd.join(target))
        });
        let words = segment.get_word_values(script);
        let outcome = match derive_required_entry(replay, &cwd, &words) {
            _ if contains_secret(&segment.text) => Err(RejectionReason::Secret),
            Ok(_) if segment.is_run_by_xargs => Err(RejectionReason::Wrapper),
            Ok(required_entry)
                if !segment.is_covered_by(Pattern(&format!("{} *", required_entry.prefix))) =>
            {
                Err(RejectionReason::NonLiteralPrefix)
            }
            other => other,
        };
        outcome.map_err(|reason| {
            let mut rejected = build_rejected_command(replay, &words, reason);
            // A file name in backticks is more often prose than a command.
            if segment.is_in_substitution && reason == RejectionReason::ExternalScript {
                rejected.label = None;
            }
            // A command that the policy verifies would be granted without the obstacle.
            if let Some(obstacle) = obstacle
                && prompting_span != Some(segment.command.span)
                && !obstacle
                    .unverified_step_spans
                    .contains(&segment.command.span)
                && reason != RejectionReason::Secret
            {
                rejected.label = None;
            }
            rejected
        })
    });
    entry_results.collect()
}

/// Returns the span and the unresolved target of each `cd` in `script`.
fn iter_directory_changes(script: &Script) -> impl Iterator<Item = (Span, &str)> {
    script
        .collect_commands()
        .into_iter()
        .filter_map(|context| match context.get_words() {
            [cd, target] if cd.matches_literal("cd") => Some((
                context.command.span,
                target.as_literal().unwrap_or(script.get_text(target.span)),
            )),
            _ => None,
        })
}

fn is_literal_word(word: &str) -> bool {
    word.len() <= MAX_PATH_BYTES && Shell::Bash.quote_word(word) == word
}

fn build_rejected_command(
    replay: &Replay,
    words: &[&str],
    reason: RejectionReason,
) -> RejectedCommand {
    let literal_words: Vec<_> = words
        .iter()
        .copied()
        .take(command_prefix::MAX_PREFIX_WORDS + MAX_NARROWING_OPTIONS)
        .take_while(|word| is_literal_word(word))
        .collect();
    let literal_prefix = literal_words.join(" ");
    RejectedCommand {
        label: format_label(words, replay.cwd),
        literal_prefixes: [make_portable(&literal_prefix, replay.cwd), literal_prefix],
        reason,
    }
}

fn derive_required_entry(
    replay: &Replay,
    cwd: &Path,
    words: &[&str],
) -> Result<RequiredEntry, RejectionReason> {
    let path_policy = replay.project.path_policy();
    let has_secret_path = words[1..].iter().any(|word| {
        let value = word.rsplit(['=', '@']).next().unwrap_or(word);
        value.len() <= MAX_PATH_BYTES
            && path_policy.is_secret(&path::resolve_configured_path(cwd, value))
    });
    if contains_secret(&words.join(" ")) || has_secret_path {
        return Err(RejectionReason::Secret);
    }
    let prefix = command_prefix::find_prefix(words)?;
    let (prefix_words, arguments) = words.split_at(prefix.word_count);
    if !prefix_words.iter().all(|word| is_literal_word(word)) {
        return Err(RejectionReason::NonLiteralPrefix);
    }
    for word in prefix_words.iter().filter(|word| word.contains(['/', '.'])) {
        let is_external = match path_policy.check_read(cwd, word) {
            Ok(resolved_path) => path_policy.is_scratch(&resolved_path),
            Err(violation) => {
                violation != PathViolation::OutsideReadRoots
                    || *word != prefix_words[0]
                    || !is_installed(word)
            }
        };
        if is_external {
            return Err(RejectionReason::ExternalScript);
        }
    }
    let options = arguments
        .iter()
        .take(MAX_NARROWING_OPTIONS)
        .take_while(|word| word.starts_with('-') && is_literal_word(word) && !word.contains('='))
        .map(|word| (*word).to_owned());
    Ok(RequiredEntry {
        prefix: prefix_words.join(" "),
        options: options.collect(),
        has_arguments: !arguments.is_empty(),
        kind: prefix.kind,
    })
}

/// Returns true if `program` is an absolute path in a `bin` directory outside temporary
/// directories.
fn is_installed(program: &str) -> bool {
    let program = Path::new(program);
    program.is_absolute()
        && program
            .parent()
            .is_some_and(|directory| directory.ends_with("bin"))
        && !program.starts_with(env::temp_dir())
        && !program.iter().any(|name| name == "tmp")
}
