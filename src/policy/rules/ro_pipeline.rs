//! Grants a call made of bounded reads by `GUARD_KIT_RO_BINS` members, with `echo` or `printf` headings between
//! them. A pipeline may also open with the bare form of a committed allow entry, as in `make check | tail`.

use std::collections::BTreeSet;

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::grant::WriteScope;
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::{allow_entries, programs, shapes};
use crate::shell::CommandContext;

pub const RULE: Rule = Rule::new("ro_pipeline", RuleClass::Grant, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    let is_inert = shapes::iter_redirects(call)
        .all(|redirect| !redirect.is_file_write() && !shapes::is_inline_input(redirect));
    if !is_inert
        || !shapes::is_flat(call)
        || !call.sites().iter().any(|site| is_reader_site(call, site))
    {
        return None;
    }
    let mut allowlisted_spans = BTreeSet::new();
    for site in call.sites() {
        if is_reader_site(call, site)
            || programs::is_echo_program(shapes::get_program_name(site.command))
        {
            continue;
        }
        if site.producer.is_some()
            || allow_entries::find_exact_entries(call, site.command).is_empty()
        {
            return None;
        }
        allowlisted_spans.insert(site.command.span);
    }
    for command @ (step, _) in &call.proof().ok()?.commands {
        if !allowlisted_spans.contains(&step.span) && !shapes::is_listed_read(call, command) {
            return None;
        }
    }
    Finding::try_grant(
        call,
        WriteScope::Nothing,
        "it only reads, inside the project",
    )
}

fn is_reader_site(call: &Call, site: &CommandContext) -> bool {
    programs::is_listed_reader(call.get_config(), shapes::get_program_name(site.command))
}
