//! The subcommands of infrastructure tools for which an allow entry may be suggested.

use crate::catalog::roles::SubcommandTool;

pub static TOOLS: &[SubcommandTool] = &[SubcommandTool {
    names: "terraform tofu",
    wildcard_subcommands: "fmt,validate",
    exact_subcommands: "plan,init",
    ..SubcommandTool::EMPTY
}];
