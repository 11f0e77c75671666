//! Steers a `find` that only lists to the harness's Glob tool, where `GUARD_KIT_SEARCH_TOOLS` says it has one.

use crate::catalog::Arg;
use crate::catalog::find::FindCommand;
use crate::harness::ToolNames;
use crate::policy::call::{Call, Invocation};
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::shapes;

pub const RULE: Rule = Rule::new("find_glob", RuleClass::Steer, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    let ToolNames { glob, read, .. } = call.get_capabilities().tools.as_ref()?;
    let has_glob_tool = call
        .get_config()
        .search_tools
        .iter()
        .any(|tool| tool == glob);
    let listings = shapes::parse_batch(call)?;
    if !has_glob_tool || !listings.iter().all(|command| is_listing_only(command)) {
        return None;
    }
    let message = format!(
        "this `find` only lists files, which the {glob} tool does with no prompt, giving paths ready for {read}. Use \
         {glob}. If this harness has none, keep `find` and pipe it into a read-only program, as in `find … | sort`."
    );
    Finding::create_block(listings.first()?.span, message)
}

fn is_listing_only(invocation: &Invocation) -> bool {
    if !invocation.is_program("find") {
        return false;
    }
    let Some(values) = invocation.get_literal_values() else {
        return false;
    };
    let args: Vec<_> = values.into_iter().map(Arg::from_literal).collect();
    FindCommand::parse(&args).is_ok_and(|find| !find.has_action())
}
