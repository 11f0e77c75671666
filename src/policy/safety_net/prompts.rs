//! Decides whether the safety net asks about a loss, or leaves the prompt to the harness.

use super::targets::LossTargets;
use crate::config::Profile;
use crate::harness::PermissionMode;
use crate::policy::call::Call;
use crate::shell::{Shell, Span};

/// Returns true if a loss in `call` becomes an ask. `hazard_spans` are the commands that belong to
/// a hazard group.
///
/// `strict` keeps its verdict only if the harness is certain to prompt for every command that has a loss.
pub(super) fn should_ask(
    call: &Call,
    hazard_spans: impl Iterator<Item = Span>,
    targets: &LossTargets,
) -> bool {
    if call.context.profile == Profile::Quiet
        || !matches!(
            call.request.mode,
            PermissionMode::Manual | PermissionMode::Plan
        )
    {
        return true;
    }
    let mut spans = Vec::from_iter(hazard_spans);
    spans.extend(targets.unknown_target.as_ref().map(|(span, _)| *span));
    if !targets.certain.is_empty() || !targets.possible.is_empty() {
        spans.push(
            targets
                .first_destructive_span
                .unwrap_or(call.get_full_span()),
        );
    }
    spans.dedup();
    spans.len() > MAX_CHECKED_SPANS || !spans.into_iter().all(|span| is_prompt_certain(call, span))
}

/// The maximum number of spans checked, each with one pass over the call. A call with more always
/// gets an ask.
const MAX_CHECKED_SPANS: usize = 16;

fn is_prompt_certain(call: &Call, span: Span) -> bool {
    // The prompt model lists only some of the read-only cmdlets that the harness runs unprompted.
    if call.get_shell() == Shell::PowerShell
        && call
            .iter_local_steps()
            .filter(|step| span.contains(step.span))
            .all(|step| step.effects.is_read_only())
    {
        return false;
    }
    let root = &call.project.roots.logical_root;
    call.get_permissions().is_prompt_certain(
        call.script(),
        span,
        root,
        call.context.cwd,
        call.request.mode,
    )
}
