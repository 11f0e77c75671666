//! Predicts the outcome of a past call under the current configuration. `audit` and `suggest` both
//! count prompts with it.

use super::key;
use super::labels::format_label;
use super::replayer::Replay;
use crate::harness::claude_code::model::{
    CommandSegment, PromptModel, PromptPrediction, PromptReason,
};
use crate::harness::transcripts::PermissionOutcome;
use crate::policy::{Decision, GrantObstacle};
use crate::shell::{Script, Shell};
use crate::verdict::Verdict;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum GuardAction {
    Pass,
    Grant,
    Respell,
    Ask,
    Block,
}

#[derive(Clone, Copy)]
pub struct ReplayOutcome {
    pub action: GuardAction,
    pub would_prompt: bool,
}

impl ReplayOutcome {
    /// `prompts_without_hook` returns true if the harness would prompt for the unmodified call.
    pub fn from_decision(
        replay: &Replay,
        decision: &Decision,
        prompts_without_hook: impl FnOnce() -> bool,
    ) -> Self {
        let (action, prompts) = match (decision.verdict, &decision.replacement) {
            (Verdict::Allow | Verdict::Rewrite, _) => (GuardAction::Grant, false),
            (Verdict::Respell, Some(command)) => (
                GuardAction::Respell,
                predict_prompt(replay, &replay.build_model(), command),
            ),
            (Verdict::Ask, _) => (GuardAction::Ask, true),
            (Verdict::Block, _) => (GuardAction::Block, false),
            (Verdict::Respell | Verdict::Advise | Verdict::FallThrough, _) => {
                (GuardAction::Pass, prompts_without_hook())
            }
        };
        Self {
            action,
            would_prompt: prompts,
        }
    }
}

/// Returns true if the harness, without the hook, would prompt for `command` in the context of
/// `replay`.
pub fn predict_prompt(replay: &Replay, model: &PromptModel, command: &str) -> bool {
    let past_call = replay.past_call;
    if !past_call.can_prompt() {
        return false;
    }
    replay.with_model_script(command, |script| {
        match (past_call.shell, past_call.outcome) {
            (Shell::Bash, _) => {
                let assessment = model.predict_prompt(script);
                assessment.should_prompt() && assessment.restriction != Some(PromptReason::DenyRule)
            }
            (Shell::PowerShell, PermissionOutcome::Unrecorded | PermissionOutcome::HookBlocked) => {
                model.should_prompt_for_powershell(script)
            }
            // The PowerShell model is incomplete, so the recorded response is more accurate.
            (Shell::PowerShell, recorded) => recorded.is_prompted(),
        }
    })
}

/// Returns the label to which the prompt or block in `decision` is attributed.
pub fn describe_interruption_source(
    replay: &Replay,
    decision: &Decision,
    obstacle: Option<&GrantObstacle>,
) -> String {
    if let Some(rule) = describe_stopping_rule(decision) {
        return rule;
    }
    match (decision.verdict, decision.safety_net.approval_group) {
        (Verdict::Ask, Some(group)) => format!("asked by the safety net ({group})"),
        (Verdict::Ask | Verdict::Block, _) => "stopped by guard-kit".to_owned(),
        _ => {
            let command = decision.replacement.as_deref().unwrap_or(replay.command);
            replay.with_model_script(command, |script| {
                describe_prompt_cause(replay, script, obstacle)
            })
        }
    }
}

/// Returns a label such as `blocked by git_stash` if a rule in `decision` stops the call.
pub fn describe_stopping_rule(decision: &Decision) -> Option<String> {
    if !decision.verdict.is_blocking() {
        return None;
    }
    let rule = decision.format_rule_name()?;
    Some(format!(
        "{} by {rule}",
        if decision.verdict == Verdict::Ask {
            "asked"
        } else {
            "blocked"
        }
    ))
}

/// Returns the command of `script` to which a prompt is attributed: the one at `obstacle`, or without
/// an obstacle the first that lacks an entry. Returns `None` if the cause is syntax or a path.
pub fn find_prompting_command<'s>(
    script: &'s Script,
    prediction: &PromptPrediction,
    obstacle: Option<&GrantObstacle>,
) -> Option<CommandSegment<'s>> {
    let mut segments = script
        .collect_commands()
        .into_iter()
        .filter_map(|context| CommandSegment::from_command(script, context))
        // Text in backticks is often prose, in which case the substitution itself is the cause.
        .filter(|segment| !script.source[..segment.command.span.start].ends_with('`'));
    let lacks_entry = |segment: &CommandSegment| {
        prediction
            .uncovered_commands
            .iter()
            .any(|uncovered| uncovered.command.span == segment.command.span)
    };
    let Some(obstacle) = obstacle else {
        return segments.find(|segment| !segment.is_in_substitution && lacks_entry(segment));
    };
    let has_syntax_reason = prediction.prompt_reason.is_some();
    let mut enclosing_command = None;
    for segment in segments {
        let span = segment.command.span;
        if !lacks_entry(&segment) {
            let has_uncovered_substitution = prediction
                .uncovered_commands
                .iter()
                .any(|uncovered| span.contains(uncovered.command.span));
            if span == obstacle.span && !has_syntax_reason && !has_uncovered_substitution {
                return Some(segment);
            }
        } else if obstacle.span.contains(span) {
            return Some(segment);
        } else if span.contains(obstacle.span)
            && (!has_syntax_reason || obstacle.unverified_step_spans.contains(&span))
        {
            // The obstacle is a redirect or a word of a command that would prompt without it too.
            enclosing_command = Some(segment);
        }
    }
    enclosing_command
}

/// Returns the label of the command in `script` that causes the prompt, or else a description of the
/// syntax that does.
fn describe_prompt_cause(
    replay: &Replay,
    script: &Script,
    obstacle: Option<&GrantObstacle>,
) -> String {
    if script.shell == Shell::PowerShell {
        return format!("PowerShell: {}", key::build_call_key(script));
    }
    let prediction = replay.build_model().predict_prompt(script);
    if let Some(segment) = find_prompting_command(script, &prediction, obstacle)
        && let Some(label) = format_label(&segment.get_word_values(script), replay.cwd)
    {
        return label;
    }
    // Without a prompt reason, the uncovered command is in a substitution, or its name comes from
    // an expansion.
    let reason = prediction.prompt_reason.unwrap_or(PromptReason::Expansion);
    format!("({})", reason.get_description())
}
