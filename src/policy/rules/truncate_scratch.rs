//! Grants `: > <file>`, which no allow entry can match, when every target is a bounded write.

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::grant::WriteScope;
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::shapes;

pub const RULE: Rule = Rule::new("truncate_scratch", RuleClass::Grant, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    let command = shapes::get_single_command(call)?;
    let is_truncation = matches!(command.get_words(), [colon] if colon.matches_literal(":"))
        && shapes::has_file_write(command)
        && !command
            .redirects
            .iter()
            .any(|redirect| redirect.is_stdin_redirect());
    if !is_truncation {
        return None;
    }
    Finding::try_grant(
        call,
        WriteScope::ScratchOrIgnoredText,
        "it only truncates a gitignored scratch file",
    )
}
