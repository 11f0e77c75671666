//! Finds the grant levels that would grant a call, for the reports.

use super::evaluation::{EvaluationScope, RequestEvaluator};
use crate::config::{GrantLevel, GrantLevels, Profile};

/// The levels that are searched. `sandboxed` is excluded, because it grants almost any call.
const SEARCHED_LEVELS: GrantLevels = GrantLevels::LOCAL.with_level(GrantLevel::Branch);

/// The levels that grant a call when they are added to the enabled ones.
#[derive(Clone, Copy)]
pub struct GrantingLevels {
    /// The levels that each grant the call. Empty if only a combination does.
    pub alternatives: GrantLevels,
    /// A set that grants the call, and from which no level can be removed.
    pub minimal_set: GrantLevels,
}

/// Returns the levels to add to the enabled ones so that the quiet profile grants the request of
/// `evaluator`, or `None` if no additional level contributes to a grant.
pub fn find_granting_levels(
    evaluator: &RequestEvaluator,
    scope: EvaluationScope,
) -> Option<GrantingLevels> {
    let context = evaluator.build_context(Profile::Quiet);
    let enabled_levels = context.levels;
    let searched_levels = SEARCHED_LEVELS.subtract(enabled_levels);
    if searched_levels.is_empty() {
        return None;
    }
    let decide_with =
        |added_levels| evaluator.decide_request(context.with_added_levels(added_levels), scope);
    // A level only adds grants, so one evaluation rejects a call that no set of levels grants.
    let decision = decide_with(searched_levels);
    let used_levels = decision.levels.subtract(enabled_levels);
    if !decision.verdict.is_grant() || used_levels.is_empty() {
        return None;
    }
    let mut alternatives = GrantLevels::NONE;
    for level in used_levels.iter() {
        if decide_with(GrantLevels::NONE.with_level(level))
            .verdict
            .is_grant()
        {
            alternatives = alternatives.with_level(level);
        }
    }
    if let Some(level) = alternatives.iter().next() {
        return Some(GrantingLevels {
            alternatives,
            minimal_set: GrantLevels::NONE.with_level(level),
        });
    }
    let mut minimal_set = searched_levels;
    if decide_with(used_levels).verdict.is_grant() {
        minimal_set = used_levels;
    }
    for level in minimal_set.iter() {
        let subset = minimal_set.subtract(GrantLevels::NONE.with_level(level));
        // Single levels have been tested above.
        if subset.iter().count() > 1 && decide_with(subset).verdict.is_grant() {
            minimal_set = subset;
        }
    }
    Some(GrantingLevels {
        alternatives,
        minimal_set,
    })
}
