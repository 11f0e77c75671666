//! Blocks a `git stash` that rewrites the main checkout, because it stashes every session's
//! uncommitted edits. Instead, add a worktree to inspect another revision, or commit specific
//! paths.

use crate::catalog::GitInvocation;
use crate::config::GrantLevel;
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{QuietBehavior, Rule, RuleClass, VetoPolicy};
use crate::workspace::Checkout;

pub const RULE: Rule = Rule {
    veto_policy: VetoPolicy::AlwaysWith(check_veto),
    ..Rule::new("git_stash", RuleClass::Harm, check_call)
        .with_both_shells()
        .with_quiet_behavior(QuietBehavior::Off)
};

fn check_call(call: &Call) -> Option<Finding> {
    let roots = &call.project.roots;
    let (stash, _) = call.iter_git_steps().find(|(step, git)| {
        is_worktree_rewrite(git) && roots.is_in_project_repository(&step.cwd)
    })?;
    if roots.checkout != Checkout::Main || call.has_opaque_expansion() {
        return None;
    }
    let message = format!(
        "this `git stash` rewrites a checkout that other sessions may share, and their uncommitted edits would \
         vanish or return under them. To read or build another revision, run `git worktree add {}/<name> <rev>`, \
         and `git worktree remove` when done. To set your own edits aside, commit them, naming their paths.",
        call.get_config().get_first_scratch_dir()
    );
    Finding::create_block(stash.span, message)
}

fn is_worktree_rewrite(git: &GitInvocation) -> bool {
    if git.get_subcommand() != "stash" || git.global_args.has("-C --git-dir --work-tree") {
        return false;
    }
    let Some(subcommand) = git.subcommand_args.get(1) else {
        return true;
    };
    subcommand.text.starts_with('-')
        || matches!(
            subcommand.text.as_str(),
            "push" | "save" | "pop" | "apply" | "branch"
        )
}

/// Runs the rule as a veto, unless the `git` level is enabled, which permits a stash.
fn check_veto(call: &Call) -> Option<Finding> {
    if call.context.levels.contains(GrantLevel::Git) {
        None
    } else {
        check_call(call)
    }
}
