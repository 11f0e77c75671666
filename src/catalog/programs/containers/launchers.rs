//! The subcommands that start a command in a container.

use crate::catalog::programs::launchers::{
    build_launcher_entry, record_command_after_first_operand,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{CommandEffects, ExecutionHost, UnverifiedReason};
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet = WordSet::new("docker podman nerdctl docker-compose podman-compose");

const CONTAINER_VALUE_OPTIONS: WordSet = WordSet::new(
    "-e -u -w -v -p -l -m -h --env --env-file --user --workdir --index \
                                --detach-keys --volume --publish --name --network --net --entrypoint \
                                --mount --platform --label --memory --cpus --add-host --hostname --pull \
                                --restart",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_launcher_entry("docker podman nerdctl", record_container_command)
            .subcommand("exec|container exec|compose exec|run|container run|compose run")
            .with_valued_options(CONTAINER_VALUE_OPTIONS),
        build_launcher_entry("docker-compose podman-compose", record_container_command)
            .subcommand("exec|run")
            .with_valued_options(CONTAINER_VALUE_OPTIONS),
    ]
}

fn record_container_command(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    effects.execution_host = ExecutionHost::Container;
    record_command_after_first_operand(parsed, effects)
}
