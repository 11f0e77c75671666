//! Blocks a git command that writes the index, the working tree or a ref while a liveness record names a live
//! process, which may still be writing the tree. Instead, wait for it, or delete a record that is stale.

use crate::catalog::GitInvocation;
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{QuietBehavior, Rule, RuleClass};
use crate::shell::Shell;
use crate::text;
use crate::word_set::WordSet;

pub const RULE: Rule = Rule::new("git_mutation_under_producer", RuleClass::Harm, check_call)
    .with_both_shells()
    .with_quiet_behavior(QuietBehavior::Narrowed(check_quiet_profile));

const MUTATING_SUBCOMMANDS: WordSet = WordSet::new(
    "add commit rm mv restore checkout switch reset stash merge rebase cherry-pick revert apply am clean",
);

fn check_call(call: &Call) -> Option<Finding> {
    block_first_mutation(call, is_mutation)
}

fn check_quiet_profile(call: &Call) -> Option<Finding> {
    block_first_mutation(call, |git| is_mutation(git) && !git.is_dry_run())
}

fn block_first_mutation(
    call: &Call,
    should_block: impl Fn(&GitInvocation) -> bool,
) -> Option<Finding> {
    let (step, git) = call.iter_git_steps().find(|(_, git)| should_block(git))?;
    if call.has_opaque_expansion() {
        return None;
    }
    let producer = call.get_live_producers().first()?;
    let pid = producer.pid;
    let wait = match call.get_shell() {
        Shell::Bash => format!("while kill -0 {pid}; do sleep 5; done"),
        Shell::PowerShell => format!("Wait-Process -Id {pid}"),
    };
    let message = format!(
        "`git {}` would change the tree while the background run `{}` (PID {pid}) is alive and may be writing it. \
         Wait for that run, on its own artifact or with `{wait}`. If it is in fact done, delete \
         its record, `{}`.",
        git.get_subcommand(),
        text::truncate_for_display(&producer.key, 80),
        text::escape_for_display(&call.format_relative_path(&producer.record_path)),
    );
    Finding::create_block(step.span, message)
}

fn is_mutation(git: &GitInvocation) -> bool {
    let is_read_only = git.get_subcommand() == "stash"
        && git
            .subcommand_args
            .get(1)
            .is_some_and(|subcommand| WordSet::new("list show").contains(&subcommand.text));
    MUTATING_SUBCOMMANDS.contains(git.get_subcommand()) && !is_read_only
}
