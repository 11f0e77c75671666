//! The quiet profile's grant: a call of any shape in which every command is a bounded read, a bounded scratch
//! write, or covered by one of the user's allow entries or by a grant level.

use crate::policy::allow_entries;
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::grant;
use crate::policy::rule::{Rule, RuleClass};

pub const RULE: Rule = Rule {
    yields_to_respelling: true,
    reads_levels: true,
    ..Rule::new("proven_call", RuleClass::Grant, check_call)
        .with_both_shells()
        .with_strict_off()
};

fn check_call(call: &Call) -> Option<Finding> {
    // The harness decides a call that the user's allow entries fully cover.
    if allow_entries::iter_coverage(call).all(|is_covered| is_covered) && !call.would_prompt() {
        return None;
    }
    if call.trace.condition_loop_span.is_none()
        && let Ok(token) = grant::verify_call(call)
    {
        return Some(Finding::Grant(
            token,
            "every command is a bounded read, a scratch write or covered by an allow entry",
        ));
    }
    Some(Finding::Grant(
        grant::verify_sandboxed_call(call).ok()?,
        "the sandbox confines the call, and a snapshot precedes it",
    ))
}
