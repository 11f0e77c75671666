//! Advises before an amend, a soft reset or a commit whose message is in a file: each uses state
//! that may have changed since the agent last read it. It sets no verdict.

use crate::catalog::GitInvocation;
use crate::policy::call::Call;
use crate::policy::finding::{Diagnostic, Finding};
use crate::policy::rule::{QuietBehavior, Rule, RuleClass};

pub const RULE: Rule = Rule::new("git_rewrite", RuleClass::Steer, check_call)
    .with_both_shells()
    .with_quiet_behavior(QuietBehavior::Advise);

fn check_call(call: &Call) -> Option<Finding> {
    let (step, _) = call.iter_git_steps().find(|(_, git)| should_advise(git))?;
    let message = "re-verify before this goes into history. Check HEAD before an amend or a squash, and what is \
        staged after a soft reset. Pass the message with `-m` or `-F -`, or read it back after the commit.";
    Some(Finding::Advise(Diagnostic {
        span: step.span,
        message: message.to_owned(),
    }))
}

fn should_advise(git: &GitInvocation) -> bool {
    match git.get_subcommand() {
        "commit" => git.parse_subcommand_args().has("--amend -F --file"),
        subcommand => subcommand == "reset" && git.parse_subcommand_args().has("--soft"),
    }
}
