//! Grants one emitter (`GUARD_KIT_APPEND_BINS`) redirected to a target within the path policy, such
//! as a journal append. Allow entries do not cover redirects.

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::grant::{GrantBasis, WriteScope};
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::shapes;
use crate::shell::{Command, RedirectOperator};

pub const RULE: Rule = Rule::new("append_scratch", RuleClass::Grant, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    if !is_emitter_write(call, shapes::get_single_command(call)?) {
        return None;
    }
    if call
        .proof()
        .ok()?
        .commands
        .iter()
        .any(|(_, basis)| *basis != GrantBasis::Read)
    {
        return None;
    }
    Finding::try_grant(
        call,
        WriteScope::ScratchOrIgnoredText,
        "it only prints into a gitignored scratch file",
    )
}

pub fn is_emitter_write(call: &Call, command: &Command) -> bool {
    call.get_config()
        .emitters
        .iter()
        .any(|emitter| emitter == shapes::get_program_name(command))
        && is_redirected_write(command)
}

pub fn is_redirected_write(command: &Command) -> bool {
    shapes::has_file_write(command)
        && !command
            .redirects
            .iter()
            .any(|redirect| redirect.operator == RedirectOperator::Herestring)
}
