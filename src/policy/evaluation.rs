//! Runs the policy's stages on one call. It writes nothing.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;

use super::call::{Call, CommandAnalysis, PolicyContext};
use super::decision::Decision;
use super::engine::{self, RuleResult};
use super::precedence::StageResults;
use super::rules::own_files;
use super::safety_net::{self, ApprovalReason, EvaluationMode};
use super::{contract, fall_through, user_rules, workspace_writes};
use crate::config::Profile;
use crate::harness::{PermissionMode, ShellRequest};
use crate::shell::{MAX_DEPTH, ParseErrorKind, Script, Span};
use crate::verdict::Verdict;

pub const MAX_COMMAND_BYTES: usize = 1 << 20;

/// Selects the stages that run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EvaluationScope {
    /// Every stage.
    Full,
    /// Every stage, and for a fall-through the reason that no grant is possible.
    Explained,
    /// Every stage for a past call, whose targets are no longer on the disk.
    Replay,
    /// Like `Replay`, and for a call that is left to the harness, the obstacle to a grant.
    AttributedReplay,
    /// Only the stages that a rule command cannot override: the rules that protect the guard's files, the
    /// one-line rules, the contract and the safety net.
    Mandatory,
}

/// Evaluates `request` and combines the results, for a caller that runs no rule command and saves nothing.
pub fn decide_request(
    context: PolicyContext,
    request: ShellRequest,
    scope: EvaluationScope,
) -> Decision {
    evaluate_stages(context, request, scope).combine_results().0
}

pub fn evaluate_stages(
    context: PolicyContext,
    request: ShellRequest,
    scope: EvaluationScope,
) -> StageResults {
    with_evaluator(context, request, |evaluator| {
        evaluator.evaluate_stages(evaluator.context, scope)
    })
}

/// Evaluates one request under any profile and grant levels, from a single analysis.
pub struct RequestEvaluator<'a> {
    /// The context that the request was analyzed in.
    pub context: PolicyContext<'a>,
    request: ShellRequest<'a>,
    /// `None` if the command is not analyzable, or its analysis panicked.
    call: Option<Call<'a>>,
}

/// Analyzes `request`, and passes its evaluator to `callback`.
pub fn with_evaluator<T>(
    context: PolicyContext,
    request: ShellRequest,
    callback: impl FnOnce(&RequestEvaluator) -> T,
) -> T {
    let mut analysis = None;
    if request.command.len() <= MAX_COMMAND_BYTES && request.find_control_byte().is_none() {
        analysis =
            panic::catch_unwind(AssertUnwindSafe(|| CommandAnalysis::new(context, request))).ok();
    }
    callback(&RequestEvaluator {
        context,
        request,
        call: analysis
            .as_ref()
            .map(|analysis| Call::new(context, request, analysis)),
    })
}

impl<'a> RequestEvaluator<'a> {
    /// Returns `self.context` under `profile`.
    pub fn build_context(&self, profile: Profile) -> PolicyContext<'a> {
        PolicyContext::new(self.context.project, self.context.cwd, profile)
    }

    /// Returns the call in `context`, which has the project and the directory of `self.context`.
    pub(super) fn get_call(&self, context: PolicyContext<'a>) -> Option<Call<'a>> {
        Some(self.call.as_ref()?.with_context(context))
    }

    pub fn get_script(&self) -> Option<&'a Script> {
        Some(self.call.as_ref()?.script())
    }

    pub fn decide_request(&self, context: PolicyContext<'a>, scope: EvaluationScope) -> Decision {
        self.evaluate_stages(context, scope).combine_results().0
    }

    pub fn evaluate_stages(
        &self,
        context: PolicyContext<'a>,
        scope: EvaluationScope,
    ) -> StageResults {
        let request = self.request;
        if let Some(call) = self.get_call(context)
            && let Ok(results) =
                panic::catch_unwind(AssertUnwindSafe(|| evaluate_call(&call, scope)))
        {
            return results;
        }
        let decision = if let Some(block) = check_control_bytes(request) {
            block
        } else if request.command.len() > MAX_COMMAND_BYTES {
            let violation = format!("is longer than {} MiB", MAX_COMMAND_BYTES >> 20);
            decide_over_limit(context, request, &violation)
        } else {
            let message = "internal fault: the guard panicked, so this call was left undecided.";
            Decision::new(Verdict::Advise, message)
        };
        StageResults::new(decision, Span::new(0, request.command.len()))
    }
}

fn evaluate_call(call: &Call, scope: EvaluationScope) -> StageResults {
    if call
        .script()
        .parse_error
        .is_some_and(|error| error.kind == ParseErrorKind::TooDeep)
    {
        let violation = format!("is nested more than {MAX_DEPTH} deep");
        return StageResults::new(
            decide_over_limit(call.context, call.request, &violation),
            call.get_full_span(),
        );
    }
    if let Some(block) = engine::run_unconditional_checks(call) {
        return StageResults::new(block, call.get_full_span());
    }
    let RuleResult {
        decision,
        required_files,
    } = match scope {
        EvaluationScope::Mandatory => engine::run_mandatory_rules(call),
        _ => engine::run_rules(call),
    };
    let mode = if matches!(
        scope,
        EvaluationScope::Replay | EvaluationScope::AttributedReplay
    ) {
        EvaluationMode::Replay
    } else {
        EvaluationMode::Live
    };
    let replacement = decision.replacement.clone();
    let mut results = StageResults::new(decision, call.get_full_span());
    results.user_rule = user_rules::match_user_rules(call);
    match replacement {
        // The remaining stages evaluate the command that will run.
        Some(command) if results.user_rule.is_none() => {
            results.describes_replacement = true;
            Call::with_analysis(
                call.context,
                ShellRequest {
                    command: &command,
                    ..call.request
                },
                |new_call| {
                    results.user_rule = user_rules::match_user_rules(new_call);
                    add_safety_net_result(&mut results, new_call, required_files, mode);
                    add_replay_obstacle(&mut results, new_call, scope);
                },
            );
        }
        _ => {
            add_safety_net_result(&mut results, call, required_files, mode);
            add_replay_obstacle(&mut results, call, scope);
        }
    }
    if scope == EvaluationScope::Explained
        && results.combine_results().0.verdict == Verdict::FallThrough
    {
        results.grant_obstacle = Some(fall_through::find_grant_obstacle(call));
    }
    results
}

fn add_replay_obstacle(results: &mut StageResults, call: &Call, scope: EvaluationScope) {
    if scope != EvaluationScope::AttributedReplay {
        return;
    }
    let verdict = results.combine_results().0.verdict;
    if !verdict.is_grant() && !verdict.is_blocking() {
        results.replay_obstacle = fall_through::GrantObstacle::from_call(call);
    }
}

fn add_safety_net_result(
    results: &mut StageResults,
    call: &Call,
    mut required_files: Vec<PathBuf>,
    mode: EvaluationMode,
) {
    let user_verdict = results.user_rule.as_ref().map(|decision| decision.verdict);
    if results.built_in_rules.verdict == Verdict::Block || user_verdict == Some(Verdict::Block) {
        return;
    }
    // A one-line rule overrides the grant that needed these files.
    if user_verdict.is_some() {
        required_files.clear();
    }
    if mode != EvaluationMode::Replay {
        results.may_modify_workspace = workspace_writes::may_modify_workspace(call);
        results.has_background_job = call.has_background_job();
    }
    results.contract = contract::evaluate_call(call);
    results.safety_net = safety_net::evaluate_losses(call, required_files, mode);
}

fn check_control_bytes(request: ShellRequest) -> Option<Decision> {
    let offset = request.find_control_byte()?;
    let byte = request.command.as_bytes()[offset];
    let message = format!(
        "the command holds the raw control byte 0x{byte:02x}, which nobody reviewing it can see. \
         Spell it as an escape, such as `printf '\\x{byte:02x}'` in bash or `[char]0x{byte:02x}` in PowerShell."
    );
    Some(Decision {
        span: Some(Span::new(offset, offset + 1)),
        ..Decision::new(Verdict::Block, message)
    })
}

/// Decides a command that is not analyzed. `violation` completes the sentence "the command …".
fn decide_over_limit(context: PolicyContext, request: ShellRequest, violation: &str) -> Decision {
    if let Some(message) = own_files::describe_blocked_mention(request.command) {
        return Decision::new(Verdict::Block, message);
    }
    let message = format!("the command {violation}, so no rule read it and nothing was granted.");
    // Otherwise the user or the harness's classifier still reviews it.
    let may_run_unreviewed = request.mode == PermissionMode::Bypass
        || context
            .project
            .permissions()
            .can_run_any_command(request.shell, request.mode);
    let needs_approval = may_run_unreviewed && context.project.config.safety_net.is_enabled;
    if !needs_approval && context.contract.is_none() {
        return Decision::new(Verdict::Advise, message);
    }
    let reason = ApprovalReason::from_unknown_target(
        Span::new(0, request.command.len()),
        format!(
            "{message} What it would destroy cannot be saved, so split it up or have the user approve it."
        ),
    );
    Decision::new(Verdict::Ask, reason.to_string())
}
