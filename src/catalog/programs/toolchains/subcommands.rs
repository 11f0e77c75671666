//! The subcommands of compilers and task runners for which an allow entry may be suggested.

use crate::catalog::roles::SubcommandTool;
use crate::word_set::WordSet;

pub static TOOLS: &[SubcommandTool] = &[
    SubcommandTool {
        names: "cargo",
        global_options: "-q --quiet --locked --offline",
        wildcard_subcommands: "build,check,test,clippy,fmt,doc,bench,run,tree,metadata,nextest run,nextest list,deny check,audit,\
            llvm-cov,insta test,search,info",
        exact_subcommands: "fetch,update",
        task_subcommands: "xtask,make",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "rustup",
        wildcard_subcommands: "toolchain list,target list,component list",
        exact_subcommands: "show",
        launcher_subcommands: "run",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "go",
        global_options: "-C=",
        wildcard_subcommands: "build,test,vet,fmt,doc,list,generate,version,mod tidy,mod verify,mod why,mod graph,mod download,tool cover",
        exact_subcommands: "env",
        task_subcommands: "run",
        launcher_subcommands: "run",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "golangci-lint",
        wildcard_subcommands: "run,fmt,linters",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "deno",
        wildcard_subcommands: "test,check,lint,fmt,doc",
        task_subcommands: "task,run",
        launcher_subcommands: "run,eval",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "make gmake just task rake gradle gradlew mvn mvnw ninja",
        global_options: "-C= -f= -s -q -k -B --quiet --silent --offline",
        reserved_subcommands: Some(WordSet::new("install exec")),
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "swift dotnet zig dart flutter mix",
        wildcard_subcommands: "build,test,format,fmt,analyze,compile,restore",
        ..SubcommandTool::EMPTY
    },
];
