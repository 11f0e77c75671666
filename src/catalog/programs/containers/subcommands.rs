//! The subcommands of container engines for which an allow entry may be suggested.

use crate::catalog::roles::SubcommandTool;

pub static TOOLS: &[SubcommandTool] = &[
    SubcommandTool {
        names: "docker podman",
        wildcard_subcommands: "ps,images,logs,version,compose ps,compose logs,compose images",
        exact_subcommands: "info,compose build,compose up -d",
        container_subcommands: "run,exec,compose run,compose exec",
        ..SubcommandTool::EMPTY
    },
    SubcommandTool {
        names: "docker-compose",
        global_options: "-f=",
        wildcard_subcommands: "ps,logs,images",
        exact_subcommands: "build,up -d",
        container_subcommands: "run,exec",
        ..SubcommandTool::EMPTY
    },
];
