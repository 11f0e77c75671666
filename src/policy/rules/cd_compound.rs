//! Blocks `cd` in a compound command: it changes the session's working directory, and no allow
//! entry matches the compound. Instead, use paths relative to the working directory, or `git -C
//! <dir>`.

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};
use crate::shell::{CommandKind, Shell};
use crate::word_set::WordSet;

pub const RULE: Rule = Rule::new("cd_compound", RuleClass::Steer, check_call).with_both_shells();

const POWERSHELL_CD_COMMANDS: WordSet =
    WordSet::new("cd chdir sl Set-Location pushd Push-Location popd Pop-Location");

fn check_call(call: &Call) -> Option<Finding> {
    let segments = call.sites().iter().filter(|site| {
        let is_leaf = matches!(
            site.command.kind,
            CommandKind::Simple(_) | CommandKind::Test(_) | CommandKind::Opaque { .. }
        );
        is_leaf && !site.nesting.in_substitution
    });
    let is_compound = segments.count() > 1;
    let cd_command = call
        .invocations()
        .find(|invocation| match call.get_shell() {
            Shell::Bash => {
                invocation.is_program("cd")
                    && is_compound
                    && !invocation.site.nesting.in_substitution
            }
            // Inside brackets, the PowerShell parser yields a command only after a separator.
            Shell::PowerShell => {
                invocation.is_program(POWERSHELL_CD_COMMANDS)
                    && (is_compound || invocation.site.nesting.in_substitution)
            }
        })?;
    Finding::create_block(
        cd_command.span,
        format!(
            "`{}` in a compound command moves the session's working directory, and no allow entry matches the \
             compound. Give each command its own path (absolute, for one outside the project), or use \
             `git -C <dir>` for git.",
            call.format_excerpt(cd_command.words[0].span)
        ),
    )
}
