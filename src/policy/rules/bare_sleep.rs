//! Blocks a `sleep` outside a loop body: it ends after a fixed delay, not when the awaited event
//! occurs. Instead, poll the condition in a loop.

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};

pub const RULE: Rule = Rule::new("bare_sleep", RuleClass::Discipline, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    let sleep = call
        .find_invocations("sleep")
        .find(|sleep| !sleep.site.nesting.in_loop_body)?;
    let monitor = call.get_capabilities().format_tool_hint(|tools| {
        format!(
            " The {} tool is second best, since it can outlast its event.",
            tools.monitor
        )
    });
    if call.script().parse_error.is_some() || call.has_opaque_expansion() {
        return None;
    }
    let message = format!(
        "a bare `sleep` ends on a clock, and a wait should end on its condition. Run a background loop, which \
         notifies you as it exits: `until <done-test>; do sleep 5; done`, or \
         `while kill -0 <pid>; do sleep 5; done` with the PID from `{}/<key>.run`.{monitor}",
        call.format_shared_scratch_dir()
    );
    Finding::create_block(sleep.span, message)
}
