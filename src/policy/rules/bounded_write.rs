//! Grants a call that writes only inside a scratch dir, and in which each command is a `GUARD_KIT_WRITE_BINS`
//! member, a listed read, or covered by a committed allow entry.

use std::collections::BTreeSet;

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::grant::{GrantBasis, WriteScope};
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::{allow_entries, shapes};
use crate::shell::Span;

pub const RULE: Rule = Rule::new("bounded_write", RuleClass::Grant, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    let may_write = call.sites().iter().any(|site| {
        shapes::has_file_write(site.command)
            || is_write_program(call, shapes::get_program_name(site.command))
    });
    if !may_write
        || !shapes::is_flat(call)
        || shapes::iter_redirects(call).any(shapes::is_inline_input)
    {
        return None;
    }
    let proof = call.proof().ok()?;
    if !proof.has_writes() {
        return None;
    }
    let allowlisted_spans: BTreeSet<Span> = call
        .sites()
        .iter()
        .filter(|site| allow_entries::has_committed_entry(call, site.command))
        .map(|site| site.command.span)
        .collect();
    for command @ (step, basis) in &proof.commands {
        let is_allowed = (*basis == GrantBasis::Write
            && is_write_program(call, &step.argv[0].text))
            || shapes::is_listed_read(call, command)
            || allowlisted_spans.contains(&step.span);
        if !is_allowed {
            return None;
        }
    }
    Finding::try_grant(
        call,
        WriteScope::Scratch,
        "it writes only inside a gitignored scratch dir",
    )
}

fn is_write_program(call: &Call, name: &str) -> bool {
    call.get_config()
        .write_programs
        .iter()
        .any(|program| program == name)
}
