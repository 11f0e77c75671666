//! The safety net: determines what a call would destroy, and whether it can be saved. It writes
//! nothing.

pub mod hazards;
mod prompts;
mod scripts;
mod targets;

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;

use super::call::Call;
use crate::catalog::Hazard;
use crate::config::Config;
use crate::saves::plan::{SaveBudget, SaveError, SaveLimits, SavePlan};
use crate::saves::planner::{LossTarget, PlannerPaths, plan_save};
use crate::shell::Span;
use crate::state;
use hazards::HazardFinding;
pub(super) use scripts::analyze_scripts;
use targets::LossTargets;

/// The safety net's findings for one call.
#[derive(Default)]
pub struct SafetyNetResult {
    /// The call removes or discards something, whether or not that is a loss.
    pub is_destructive: bool,
    /// The files and git state that the hook must save before the call runs.
    pub plan: Option<SavePlan>,
    /// The losses that no save can undo.
    pub(super) approval_reasons: Vec<ApprovalReason>,
    /// Whether `approval_reasons` become an ask. Otherwise they only prevent a grant, and the
    /// harness prompts.
    pub(super) should_ask: bool,
    /// The files that a grant requires to be saved do not fit in the plan.
    pub(super) omits_required_files: bool,
}

/// One reason that a call needs the user's approval.
#[derive(Clone)]
pub(super) struct ApprovalReason {
    /// A hazard group, `unknown-target` or `unsavable`.
    pub group: &'static str,
    pub span: Span,
    message: String,
}

impl ApprovalReason {
    pub fn from_unknown_target(span: Span, message: String) -> Self {
        Self {
            group: "unknown-target",
            span,
            message,
        }
    }

    pub fn from_unsavable(span: Span, cause: &SaveError) -> Self {
        let message = format!(
            "What this call would destroy cannot be saved first: {cause}. Have the user approve it. \
             Do not split it into smaller calls."
        );
        Self {
            group: "unsavable",
            span,
            message,
        }
    }
}

impl fmt::Display for ApprovalReason {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} (safety net: {})", self.message, self.group)
    }
}

/// Whether a call is about to run on the current file system, or is replayed from a log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EvaluationMode {
    Live,
    Replay,
}

pub fn get_save_limits(config: &Config) -> SaveLimits {
    let time = std::time::Duration::from_secs(config.safety_net.save_timeout_seconds);
    SaveLimits {
        max_bytes: config.safety_net.max_save_megabytes * 1_000_000,
        max_files: config.safety_net.max_save_files as usize,
        timeout: time,
    }
}

/// What a call would destroy. No profile or grant level affects it.
pub(super) struct Losses {
    hazards: Vec<HazardFinding>,
    targets: LossTargets,
}

pub(super) fn find_losses(call: &Call, mode: EvaluationMode) -> Losses {
    let disabled_groups = &call.get_config().safety_net.disabled_groups;
    // Every hazard group is part of a contract's hard floor, whatever the knobs say.
    let disabled_hazards = Vec::from_iter(Hazard::ALL.into_iter().filter(|hazard| {
        call.context.contract.is_none() && disabled_groups.iter().any(|name| name == hazard.name())
    }));
    let mut hazards = hazards::find_hazards(
        call.request.command,
        call.trace,
        call.project,
        &disabled_hazards,
    );
    let mut targets = LossTargets::from_trace(call.trace, mode);
    let mut ignored_hazards = disabled_hazards;
    ignored_hazards.extend(hazards.iter().map(|finding| finding.hazard));
    let script_losses = scripts::find_script_losses(call, &ignored_hazards, mode);
    hazards.extend(script_losses.hazards);
    script_losses.targets.merge_into(&mut targets);
    Losses { hazards, targets }
}

/// Plans the save for `call`, including `required_files`, and finds the losses that need approval.
pub(super) fn evaluate_losses(
    call: &Call,
    required_files: Vec<PathBuf>,
    mode: EvaluationMode,
) -> SafetyNetResult {
    let config = call.get_config();
    let has_contract = call.context.contract.is_some();
    if !config.safety_net.is_enabled && !has_contract {
        return SafetyNetResult::default();
    }
    let Losses { hazards, targets } = match mode {
        EvaluationMode::Live => &find_losses(call, mode),
        EvaluationMode::Replay => call.get_replayed_losses(),
    };
    let mut result = SafetyNetResult {
        is_destructive: targets.first_destructive_span.is_some(),
        should_ask: (has_contract && !hazards.is_empty())
            || prompts::should_ask(call, hazards.iter().map(|finding| finding.span), targets),
        ..SafetyNetResult::default()
    };
    for finding in hazards {
        result.approval_reasons.push(ApprovalReason {
            group: finding.hazard.name(),
            span: finding.span,
            message: finding.message.clone(),
        });
    }
    if !config.safety_net.is_enabled {
        return result;
    }
    if let Some((span, message)) = &targets.unknown_target {
        result
            .approval_reasons
            .push(ApprovalReason::from_unknown_target(*span, message.clone()));
    }
    let required_targets = match mode {
        EvaluationMode::Live => {
            Vec::from_iter(required_files.into_iter().map(LossTarget::RequiredRemove))
        }
        EvaluationMode::Replay => Vec::new(),
    };
    let mut planned = build_save_plan(call, targets, &required_targets);
    // Required files that cannot be saved prevent the grant, but cause no ask.
    if planned.is_err() && !required_targets.is_empty() {
        result.omits_required_files = true;
        planned = build_save_plan(call, targets, &[]);
    }
    match planned {
        Ok(plan) => result.plan = plan,
        Err(cause) => {
            let span = targets
                .first_destructive_span
                .unwrap_or(call.get_full_span());
            result
                .approval_reasons
                .push(ApprovalReason::from_unsavable(span, &cause));
        }
    }
    result
}

fn build_save_plan(
    call: &Call,
    targets: &LossTargets,
    required_targets: &[LossTarget],
) -> Result<Option<SavePlan>, SaveError> {
    let mut loss_targets = [&targets.certain, required_targets].concat();
    loss_targets.extend(targets.possible.iter().cloned().map(LossTarget::Possible));
    if loss_targets.is_empty() {
        return Ok(None);
    }
    let project = call.project;
    let scratch_directories =
        call.get_config()
            .writable_scratch_dirs
            .iter()
            .flat_map(|directory| {
                [
                    project.root().join(directory),
                    project.roots.get_main_worktree_root().join(directory),
                ]
            });
    let mut planner_paths = PlannerPaths::new(
        project.root().to_owned(),
        scratch_directories.collect(),
        state::get_state_directory(),
    );
    planner_paths
        .secret_paths
        .clone_from(&call.get_config().secret_paths);
    if !targets.possible.is_empty()
        && let Some(recorder) = project.create_recorder()
        && recorder.options.can_scan
    {
        planner_paths.snapshot_root = Some(recorder.options.root);
    }
    let limits = get_save_limits(call.get_config());
    let Some(mut plan) = plan_save(&loss_targets, &planner_paths, limits)? else {
        return Ok(None);
    };
    if targets.moved.is_empty() {
        return Ok(Some(plan));
    }
    // Moved targets are saved if they fit in a quarter of the limits, and never cause an ask.
    let reduced_limits = SaveLimits {
        timeout: limits.timeout / 4,
        max_bytes: limits.max_bytes / 4,
        max_files: limits.max_files / 4,
    };
    loss_targets.extend_from_slice(&targets.moved);
    if let Ok(Some(extended_plan)) = plan_save(&loss_targets, &planner_paths, reduced_limits) {
        plan = merge_plans(extended_plan, plan, limits);
    }
    plan.budget = SaveBudget::new(limits);
    Ok(Some(plan))
}

/// Adds the optional files of `certain` that `extended_plan` omits because of its smaller budget.
/// Returns `certain` if the result exceeds `limits`.
fn merge_plans(mut extended_plan: SavePlan, certain: SavePlan, limits: SaveLimits) -> SavePlan {
    let planned_paths: HashSet<PathBuf> = extended_plan
        .items
        .iter()
        .map(|item| item.path.clone())
        .collect();
    extended_plan.items.extend(
        certain
            .items
            .iter()
            .filter(|item| !planned_paths.contains(&item.path))
            .cloned(),
    );
    let merged = SavePlan::new(
        extended_plan.items,
        extended_plan.repositories,
        extended_plan.budget,
    );
    if merged.totals.file_count > limits.max_files || merged.totals.byte_count > limits.max_bytes {
        certain
    } else {
        merged
    }
}
