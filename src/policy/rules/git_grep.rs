//! Steers a `git grep` of the working tree to the harness's Grep tool, where `GUARD_KIT_SEARCH_TOOLS` says it
//! has one. A search of history, the index or untracked files is left alone.

use crate::catalog::{GitInvocation, ParsedArgs};
use crate::harness::ToolNames;
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};

pub const RULE: Rule = Rule::new("git_grep", RuleClass::Steer, check_call).with_both_shells();

fn check_call(call: &Call) -> Option<Finding> {
    let invocation = call.find_invocations("git").next()?;
    let args = invocation.to_unexpanded_args();
    let site = invocation.site;
    let git = GitInvocation::new(&args);
    if git.get_subcommand() != "grep" || !git.global_args.options.is_empty() {
        return None;
    }
    let is_alone = call.sites().len() == 1
        && !site.statement.is_background
        && !site
            .command
            .redirects
            .iter()
            .any(|redirect| redirect.is_file_write());
    let ToolNames { grep, read, .. } = call.get_capabilities().tools.as_ref()?;
    let has_grep_tool = call
        .get_config()
        .search_tools
        .iter()
        .any(|tool| tool == grep);
    if !is_alone || !has_grep_tool || invocation.is_run_by_xargs() || call.has_opaque_expansion() {
        return None;
    }
    if invocation.get_literal_values().is_none()
        || git.global_args.has_unknown_option
        || !is_working_tree_search(&git.parse_subcommand_args())
    {
        return None;
    }
    let message = format!(
        "this `git grep` searches the working tree, which the {grep} tool does with no prompt, giving files ready \
         for {read}. Use {grep}. If this harness has none, run `grep -rn <pattern> <path>`."
    );
    Finding::create_block(invocation.span, message)
}

/// Returns true if `parsed_args` has a pattern, no revision, and no option that changes the search
/// scope.
fn is_working_tree_search(parsed_args: &ParsedArgs) -> bool {
    let leading_operand_count = parsed_args
        .operand_count_before_separator
        .unwrap_or(parsed_args.operands.len());
    !parsed_args.has_unknown_option
        && !parsed_args.has("--cached --untracked -O --open-files-in-pager --textconv")
        && leading_operand_count == usize::from(!parsed_args.has("-e -f"))
}
