//! The subcommands of `kubectl` and `helm` for which an allow entry may be suggested.

use crate::catalog::roles::SubcommandTool;

pub static TOOLS: &[SubcommandTool] = &[
    SubcommandTool {
        names: "kubectl",
        global_options: "-n= --namespace=",
        wildcard_subcommands: "logs,top,version",
        exact_subcommands: "get pods,get nodes",
        container_subcommands: "exec",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "helm",
        wildcard_subcommands: "lint,list",
        ..SubcommandTool::EMPTY
    },
];
