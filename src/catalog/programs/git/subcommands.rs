//! The subcommands of git for which an allow entry may be suggested.

use crate::catalog::roles::SubcommandTool;

pub static TOOLS: &[SubcommandTool] = &[SubcommandTool {
    names: "git",
    global_options: "-C= --no-pager",
    wildcard_subcommands: "add,commit,status,log,diff,show,blame,ls-files,ls-tree,rev-parse,rev-list,merge-base,check-ignore,\
            describe,shortlog,stash list,stash show,worktree list,checkout -b,switch -c",
    exact_subcommands: "fetch,fetch origin,fetch upstream,fetch --all,fetch origin main,fetch origin master,\
            pull,pull --ff-only,pull origin main,pull origin master,checkout main,checkout master,\
            branch,branch -a,branch --show-current,remote -v,init,switch main,switch master,switch -",
    launcher_subcommands: "submodule foreach,bisect run",
    ..SubcommandTool::EMPTY
}];
