//! Blocks an allowlisted command that no longer matches because of a redirect or a chained command
//! that is not granted. Instead, run it alone.

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::{allow_entries, shapes};
use crate::text;

pub const RULE: Rule = Rule::new("allowlist_chain", RuleClass::Steer, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    if call.script().parse_error.is_some() {
        return None;
    }
    let (first_site, rest) = call.sites().split_first()?;
    let is_redirected = !first_site.command.redirects.is_empty();
    let is_job =
        first_site.statement.is_background && first_site.statement.get_single_command().is_some();
    if !shapes::is_simple_command(first_site)
        || first_site.pipeline.is_negated
        || is_job
        || (rest.is_empty() && !is_redirected)
    {
        return None;
    }
    let entries = allow_entries::find_exact_entries(call, first_site.command);
    // For `echo > file` under `Bash(echo *)`, rule `emitter_write` has the steer that fits.
    let is_emitter = call
        .get_config()
        .emitters
        .iter()
        .any(|emitter| emitter == shapes::get_program_name(first_site.command));
    if entries.is_empty()
        || (is_redirected && is_emitter && entries.iter().all(|entry| entry.0.ends_with('*')))
    {
        return None;
    }
    let patterns = call.get_permissions().list_committed_patterns();
    let unmatched = if is_redirected {
        first_site
    } else {
        rest.iter().find(|site| {
            site.statement.is_background
                || !patterns
                    .iter()
                    .any(|pattern| pattern.matches(call.get_text(site.command.span)))
        })?
    };
    let message = format!(
        "`{}` is allowlisted as it stands, and what is chained or redirected onto it is what costs a permission \
         decision. Run it bare, and anything else as a call of its own.",
        text::truncate_for_display(&call.join_source_text(first_site.get_words()), 400)
    );
    Finding::create_block(unmatched.command.span, message)
}
