//! Evaluates one past call for the audit.

use crate::config::{GrantLevel, Profile};
use crate::harness::claude_code::settings::Settings;
use crate::harness::transcripts::{PermissionOutcome, TranscriptFormat};
use crate::output::CallStats;
use crate::policy::{Decision, GrantObstacle, GrantingLevels};
use crate::replay::outcome::{self, GuardAction, ReplayOutcome};
use crate::replay::replayer::Replay;
use crate::text;

/// A source label consists of command words, whose length is unbounded.
const MAX_SOURCE_CHARS: usize = 200;

pub struct CallEvaluation {
    pub format: TranscriptFormat,
    /// True if the call ran and removed or discarded data.
    pub is_destructive: bool,
    /// The hazard group for which the safety net would ask, and the call.
    pub asked_group: Option<(&'static str, CallStats)>,
    /// The rule that stops the call under the quiet profile, and therefore under both profiles.
    pub stopping_rule: Option<(String, CallStats)>,
    /// Present only for Claude Code's calls.
    pub prompt_evaluation: Option<PromptEvaluation>,
}

pub struct PromptEvaluation {
    pub recorded_response: PermissionOutcome,
    pub is_unattended: bool,
    /// True if no permission decision is recorded, and the call would prompt with empty settings.
    pub is_presumed_prompt: bool,
    pub prompts_without_hook: bool,
    pub strict: ReplayOutcome,
    pub quiet: ReplayOutcome,
    /// The cause of the prompt or block under the report's profile.
    pub source: Option<String>,
    /// The rows of the level table that avoid the prompt under the quiet profile.
    pub granting_level_names: Vec<&'static str>,
    /// True if the level `sandboxed` and its settings avoid the prompt under the quiet profile.
    pub is_granted_in_sandbox: bool,
}

pub fn evaluate_call(replay: &Replay, profile: Profile) -> CallEvaluation {
    let past_call = replay.past_call;
    let quiet;
    let mut prompting = None;
    if past_call.session.format.has_prompt_model() {
        let prompts_without_hook =
            outcome::predict_prompt(replay, &replay.build_model(), replay.command);
        let decisions = ProfileDecisions::from_replay(replay, profile, prompts_without_hook);
        prompting = Some(evaluate_prompts(
            replay,
            profile,
            &decisions,
            prompts_without_hook,
        ));
        quiet = decisions.quiet;
    } else {
        quiet = replay.decide(Profile::Quiet);
    }
    CallEvaluation {
        format: past_call.session.format,
        is_destructive: quiet.safety_net.is_destructive && past_call.outcome.is_allowed(),
        asked_group: quiet
            .safety_net
            .approval_group
            .map(|group| (group, CallStats::from_command(&past_call.command))),
        stopping_rule: outcome::describe_stopping_rule(&quiet)
            .map(|rule| (rule, CallStats::from_command(&past_call.command))),
        prompt_evaluation: prompting,
    }
}

struct ProfileDecisions {
    strict: Decision,
    quiet: Decision,
    /// The obstacle to a grant under the report's profile, for a call that prompts.
    obstacle: Option<GrantObstacle>,
}

impl ProfileDecisions {
    fn from_replay(replay: &Replay, report_profile: Profile, prompts_without_hook: bool) -> Self {
        let mut obstacle = None;
        let [strict, quiet] = [Profile::Strict, Profile::Quiet].map(|profile| {
            if profile != report_profile || !prompts_without_hook {
                return replay.decide(profile);
            }
            let (decision, profile_obstacle) = replay.decide_with_obstacle(profile);
            obstacle = profile_obstacle;
            decision
        });
        Self {
            strict,
            quiet,
            obstacle,
        }
    }
}

fn evaluate_prompts(
    replay: &Replay,
    profile: Profile,
    decisions: &ProfileDecisions,
    prompts_without_hook: bool,
) -> PromptEvaluation {
    let past_call = replay.past_call;
    let ProfileDecisions {
        strict,
        quiet,
        obstacle,
    } = decisions;
    let strict_outcome = ReplayOutcome::from_decision(replay, strict, || prompts_without_hook);
    let quiet_outcome = ReplayOutcome::from_decision(replay, quiet, || prompts_without_hook);
    let (decision, outcome) = if profile == Profile::Quiet {
        (quiet, quiet_outcome)
    } else {
        (strict, strict_outcome)
    };
    let mut evaluation = PromptEvaluation {
        recorded_response: past_call.outcome,
        is_unattended: !past_call.session.mode.can_prompt(),
        // Past settings are not recorded, and using the current ones would change the baseline.
        is_presumed_prompt: past_call.outcome == PermissionOutcome::Unrecorded
            && outcome::predict_prompt(
                replay,
                &replay.build_model_with_settings(&Settings::default()),
                replay.command,
            ),
        prompts_without_hook,
        strict: strict_outcome,
        quiet: quiet_outcome,
        source: None,
        granting_level_names: Vec::new(),
        is_granted_in_sandbox: false,
    };
    if outcome.would_prompt || outcome.action == GuardAction::Block {
        evaluation.source = Some(text::truncate_for_display(
            &outcome::describe_interruption_source(replay, decision, obstacle.as_ref()),
            MAX_SOURCE_CHARS,
        ));
    }
    if quiet_outcome.would_prompt && quiet_outcome.action != GuardAction::Ask {
        evaluation.is_granted_in_sandbox = replay.decide_in_sandbox().verdict.is_grant();
        if let Some(levels) = replay.find_granting_levels() {
            evaluation.granting_level_names = list_level_rows(levels);
        }
    }
    evaluation
}

/// Returns the name of each level that grants the call alone, and `all` if the local levels do.
fn list_level_rows(levels: GrantingLevels) -> Vec<&'static str> {
    let mut names: Vec<_> = levels.alternatives.iter().map(GrantLevel::name).collect();
    if !levels.minimal_set.contains(GrantLevel::Branch) {
        names.push("all");
    }
    names
}
