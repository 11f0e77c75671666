//! Blocks a background wait on a file test while no liveness record names a live process: no known
//! process will satisfy the test, so the session hangs. Instead, launch the producer with its
//! record first.

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::shapes;

pub const RULE: Rule = Rule::new("wait_no_producer", RuleClass::Discipline, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    let wait = shapes::find_leading_wait_loop(call)?;
    if !call.is_backgrounded() || call.has_opaque_expansion() {
        return None;
    }
    let tests_files = wait
        .condition
        .iter()
        .flat_map(|statement| statement.iter_commands())
        .all(shapes::is_shell_test);
    if !tests_files || !call.get_live_producers().is_empty() {
        return None;
    }
    let child = call
        .get_capabilities()
        .tools
        .as_ref()
        .map_or("a subagent".into(), |tools| {
            format!("an {} child", tools.agent)
        });
    let message = format!(
        "nothing can end this wait, since no record in `{}` names a live process. Launch a shell producer first, \
         with its record; for {child} or your caller's answer, end the turn. Never wait only to hold the turn open.",
        call.format_shared_scratch_dir()
    );
    Finding::create_block(call.sites()[0].command.span, message)
}
