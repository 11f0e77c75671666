//! Blocks `git add` followed by a commit of the whole index, which also takes whatever another session in this
//! checkout has staged. Instead, name the paths: `git commit -o <path>… -m '<msg>'`.

use crate::catalog::ParsedArgs;
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass, VetoPolicy};

pub const RULE: Rule = Rule {
    veto_policy: VetoPolicy::WhenOn,
    ..Rule::new("commit_only_paths", RuleClass::Discipline, check_call).with_both_shells()
};

/// Returns true if a `git commit` with `parsed_args` commits everything that is staged.
fn is_whole_index_commit(parsed_args: ParsedArgs) -> bool {
    let has_pathspec = !parsed_args.operands.is_empty() || parsed_args.has("--pathspec-from-file");
    !parsed_args.has_unknown_option && (!has_pathspec || parsed_args.has("-a -i --all --include"))
}

fn check_call(call: &Call) -> Option<Finding> {
    let mut after_add = call
        .iter_git_steps()
        .skip_while(|(_, git)| git.get_subcommand() != "add");
    let (commit, _) = after_add.find(|(_, git)| {
        git.get_subcommand() == "commit"
            && is_whole_index_commit(git.parse_subcommand_args())
            && !call.has_opaque_expansion()
    })?;
    Finding::create_block(
        commit.span,
        "this commit takes the whole index, which every session in the checkout shares, so another session's \
         staged work would ride along under your message. Name every path that the commit is for: \
         `git commit -o <path>… -m '<msg>'`. A new file still needs its `git add` first.",
    )
}
