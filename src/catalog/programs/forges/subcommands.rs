//! The subcommands of `gh` and `glab` for which an allow entry may be suggested.

use crate::catalog::roles::SubcommandTool;

pub static TOOLS: &[SubcommandTool] = &[SubcommandTool {
    names: "gh glab",
    wildcard_subcommands: "pr view,pr list,pr diff,pr checks,pr status,mr view,mr list,mr diff,issue view,issue list,run view,\
            run list,run watch,release view,release list,repo view,workflow view,workflow list,label list,search",
    exact_subcommands: "auth status",
    ..SubcommandTool::EMPTY
}];
