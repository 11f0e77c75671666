//! The `kubectl` subcommands that start a command in a pod.

use crate::catalog::programs::launchers::{build_launcher_entry, record_child_command};
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{ExecutionHost, LauncherKind};
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet = WordSet::new("kubectl oc k");

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_launcher_entry("kubectl oc k", |parsed, effects| {
            effects.execution_host = ExecutionHost::Container;
            record_child_command(
                parsed
                    .operands
                    .get(parsed.operand_count_before_separator.unwrap_or(1)..)
                    .unwrap_or_default(),
                LauncherKind::Launcher,
                effects,
            )
        })
        .subcommand("exec|run")
        .with_permuted_options()
        .with_valued_options("-n -c --namespace --container --context"),
    ]
}
