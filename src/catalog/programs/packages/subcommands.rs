//! The subcommands of package managers for which an allow entry may be suggested.

use crate::catalog::roles::SubcommandTool;
use crate::word_set::WordSet;

const PACKAGE_COMMANDS: WordSet = WordSet::new(
    "add install i ci update up upgrade link unlink create init config set login logout \
    pack version patch import global node repl workspace workspaces recursive store cache env pm npm plugin dlx x",
);

const PNPM_TOOL: SubcommandTool = SubcommandTool {
    names: "pnpm yarn",
    global_options: "--filter= -F= -C= --dir= --cwd= -r -w -s --silent --bun",
    wildcard_subcommands: "test,build,start,ls,list,why,view,info,outdated",
    exact_subcommands: "install,i,install --frozen-lockfile,install --immutable,audit",
    task_subcommands: "run",
    runner_subcommands: "exec,dlx,x",
    reserved_subcommands: Some(PACKAGE_COMMANDS),
    ..SubcommandTool::EMPTY
};

pub static TOOLS: &[SubcommandTool] = &[
    SubcommandTool {
        names: "npm",
        global_options: "--prefix= -w= --workspace= -s --silent",
        wildcard_subcommands: "test,start,ls,list,view,info,outdated,explain,search",
        exact_subcommands: "install,i,ci,audit,whoami,pack --dry-run",
        task_subcommands: "run,run-script",
        runner_subcommands: "exec,x",
        ..SubcommandTool::EMPTY
    },
    PNPM_TOOL,
    SubcommandTool {
        names: "bun",
        launcher_subcommands: "run",
        ..PNPM_TOOL
    },
    SubcommandTool {
        names: "uv poetry pdm pipenv hatch pixi",
        global_options: "--directory= --project= -q",
        wildcard_subcommands: "build,tree,show,check,pip list,pip show",
        exact_subcommands: "sync,sync --all-extras,sync --dev,sync --frozen,sync --locked,lock,install,venv",
        runner_subcommands: "run,tool run",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "pip",
        wildcard_subcommands: "list,show,freeze,check",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "pipx conda",
        wildcard_subcommands: "list",
        runner_subcommands: "run",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "bundle",
        wildcard_subcommands: "list,check,outdated",
        exact_subcommands: "install",
        runner_subcommands: "exec",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "composer",
        wildcard_subcommands: "test,validate,show",
        exact_subcommands: "install",
        task_subcommands: "run,run-script",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "mise",
        wildcard_subcommands: "ls,list,current",
        exact_subcommands: "install,tasks",
        task_subcommands: "run",
        runner_subcommands: "exec --,x --",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "nix",
        wildcard_subcommands: "build,flake check,flake show",
        runner_subcommands: "develop -c,develop --command",
        launcher_subcommands: "run,shell",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "brew",
        wildcard_subcommands: "list,info,search,outdated",
        ..SubcommandTool::EMPTY
    },
];
