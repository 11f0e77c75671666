//! Programs that start a command on another machine.

use crate::catalog::programs::launchers::{
    build_launcher_entry, record_operand_command, record_shell_code,
};
use crate::catalog::spec::options::{Dialect, parse};
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{
    Arg, CommandEffects, Effect, ExecutionHost, InterpretedCode, Language, Source, UnverifiedReason,
};
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet =
    WordSet::new("ssh sshpass adb gcloud vagrant fly flyctl heroku ansible wsl");

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_ssh_entry(),
        // Paths inside WSL do not refer to the host file system.
        build_launcher_entry("wsl", |parsed, effects| {
            record_remote_command(&parsed.operands, effects)
        })
        .with_flags("-e --exec")
        .with_valued_options("-d -u --distribution --user --cd"),
        build_launcher_entry("ansible", |parsed, effects| {
            let is_command = parsed
                .iter_values("-m --module-name")
                .all(|module| WordSet::new("shell command raw").contains(module));
            let command = if is_command {
                parsed.iter_values("-a --args").last()
            } else {
                None
            };
            record_remote_command(&[&Arg::from_literal(command.unwrap_or_default())], effects)
        })
        .with_permuted_options()
        .with_valued_options("-a -m --args --module-name"),
        build_launcher_entry("sshpass", record_operand_command).with_valued_options("-p -f -d -P"),
        build_launcher_entry("adb", |parsed, effects| {
            record_remote_command(&parsed.operands, effects)
        })
        .subcommand("shell|exec-out"),
        build_launcher_entry("heroku", |parsed, effects| {
            record_remote_command(&parsed.operands, effects)
        })
        .subcommand("run")
        .with_permuted_options()
        .with_valued_options("-a -r --app --remote"),
        build_launcher_entry("gcloud vagrant fly flyctl", |parsed, effects| {
            record_remote_command(
                &[&Arg::from_literal(
                    parsed
                        .iter_values("-c -C --command")
                        .last()
                        .unwrap_or_default(),
                )],
                effects,
            )
        })
        .subcommand("compute ssh|ssh")
        .with_permuted_options()
        .with_valued_options("-c -C --command"),
    ]
}

/// Builds the `ssh` entry. Options may precede or follow the host operand.
fn build_ssh_entry() -> ProgramSpec {
    build_launcher_entry("ssh", |parsed, effects| {
        let after_host = Vec::from_iter(parsed.operands.iter().skip(1).copied().cloned());
        effects.side_effects.push(Effect::Send("-".into()));
        record_remote_command(
            &parse(&build_ssh_entry(), Dialect::Gnu, &after_host).operands,
            effects,
        )
    })
    .with_valued_options("-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -P -p -Q -R -S -W -w")
}

/// Records `words` as shell code on a remote machine. If `words` is empty, the remote shell reads
/// stdin.
fn record_remote_command(
    words: &[&Arg],
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    effects.execution_host = ExecutionHost::Remote;
    if words.is_empty() {
        effects.code = Some(InterpretedCode {
            language: Language::Shell,
            source: Source::Stdin,
            arguments: Vec::new(),
        });
        return Ok(());
    }
    record_shell_code(words, effects)
}
