//! Explains why a call fell through, and which allow entries would let it be granted.

use super::call::Call;
use super::evaluation::RequestEvaluator;
use super::finding::Diagnostic;
use super::grant::{self, AllowEntryMode, GrantBasis, WriteScope};
use super::vetoes;
use crate::analysis::Gap;
use crate::config::{GrantLevel, Profile};
use crate::shell::Span;

/// The parts of a call that prevent a grant.
pub struct GrantObstacle {
    /// The first text that is not verified.
    pub span: Span,
    /// Every step that the catalog does not verify. The proof may not have reached all of them.
    pub unverified_step_spans: Vec<Span>,
}

impl GrantObstacle {
    /// Returns `None` if `call` is verified.
    pub(super) fn from_call(call: &Call) -> Option<Self> {
        Some(Self {
            span: check_grantable(call).err()?.span,
            unverified_step_spans: call
                .trace
                .steps
                .iter()
                .filter(|step| step.effects.unverified_reason.is_some())
                .map(|step| step.span)
                .collect(),
        })
    }
}

/// Finds the part of `call` that prevents a grant.
pub(super) fn find_grant_obstacle(call: &Call) -> Diagnostic {
    if let Err(gap) = check_grantable(call) {
        let mut message = gap.kind.to_string();
        if call.context.levels.contains(GrantLevel::Sandboxed)
            && let Err(sandbox_gap) = grant::verify_sandboxed_call(call)
                .and_then(|token| vetoes::check_vetoes(call, &token))
        {
            message += &format!(". Level sandboxed: {}", sandbox_gap.kind);
        }
        return Diagnostic {
            span: gap.span,
            message,
        };
    }
    let message = match call.context.profile {
        _ if call.sites().is_empty() => "it contains no command",
        Profile::Strict => "it is proven safe, and no grant of the strict profile covers its shape",
        Profile::Quiet => "the allow entries cover it whole, so it is left to the harness",
    };
    Diagnostic {
        span: call.get_full_span(),
        message: message.to_owned(),
    }
}

fn check_grantable(call: &Call) -> Result<(), Gap> {
    vetoes::check_vetoes(call, &grant::verify_call(call)?)?;
    match call.trace.condition_loop_span {
        Some(span) => Err(Gap::new(
            span,
            "it is a loop that may never end, and not a simple wait loop",
        )),
        None => Ok(()),
    }
}

/// Returns the words of each command that lacks only an allow entry. Fails if the quiet profile could
/// not verify the call even with those entries, with the obstacle if there is one.
pub fn find_missing_entries(
    evaluator: &RequestEvaluator,
) -> Result<Vec<Vec<String>>, Option<GrantObstacle>> {
    let call = evaluator
        .get_call(evaluator.build_context(Profile::Quiet))
        .ok_or(None)?;
    list_commands_without_entry(&call).ok_or_else(|| GrantObstacle::from_call(&call))
}

fn list_commands_without_entry(call: &Call) -> Option<Vec<Vec<String>>> {
    let proof = grant::build_proof(call, AllowEntryMode::Assumed).ok()?;
    if call.trace.condition_loop_span.is_some() {
        return None;
    }
    proof.verify_targets(call, WriteScope::Scratch).ok()?;
    let mut commands: Vec<Vec<String>> = Vec::new();
    for (step, basis) in &proof.commands {
        if *basis == GrantBasis::MissingAllowEntry {
            let argv = grant::strip_git_directory_option(step).unwrap_or(step.argv.clone());
            commands.push(argv.into_iter().map(|word| word.text).collect());
        }
    }
    commands.dedup();
    Some(commands)
}
