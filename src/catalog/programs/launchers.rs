//! Programs that start another command, and that the grant verifier does not treat as transparent
//! wrappers.

use super::wrappers::parse_command_with_environment;
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::{
    Arg, ChildCommand, CommandEffects, InterpretedCode, Language, LauncherKind, Placeholder,
    Source, UnverifiedReason,
};
use crate::word_set::WordSet;

pub(super) const PROGRAMS: WordSet = WordSet::new(
    "nohup builtin noglob exec setsid ionice caffeinate unbuffer busybox chronic \
    nocorrect sudo doas flock watch su strace ltrace xvfb-run torsocks proxychains proxychains4 fakeroot \
    systemd-run retry taskset chrt script screen tmux parallel hyperfine concurrently entr nix-shell",
);

pub(super) fn build_launcher_entry(
    names: &'static str,
    rule: fn(&ParsedArgs, &mut CommandEffects) -> Result<(), UnverifiedReason>,
) -> ProgramSpec {
    ProgramSpec::new(names, OperandSpec::Rule("", rule)).with_options_first()
}

pub(super) fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_launcher_entry("nohup builtin noglob", |parsed, effects| record_child_command(&parsed.operands, LauncherKind::TransparentWrapper, effects)),
        build_launcher_entry("exec setsid ionice caffeinate unbuffer busybox chronic nocorrect", record_operand_command)
        .with_valued_options("-a -n --class --classdata -c"),
        build_launcher_entry("sudo doas", read_sudo).with_flags("-l -v -e --list --validate --edit").with_valued_options(
            "-u -g -p -C -D -h -R -r -t -T -U --user --group --prompt --close-from --chdir --host --chroot --role \
            --type --command-timeout --other-user",
        ),
        build_launcher_entry("flock", |parsed, effects| match parsed.operands.as_slice() {
            [_, option, text @ ..] if matches!(option.text.as_str(), "-c" | "--command") => record_shell_code(text, effects),
            _ => record_command_after_first_operand(parsed, effects),
        })
        .with_valued_options("-w -E --wait --timeout --conflict-exit-code"),
        build_launcher_entry("watch", |parsed, effects| record_shell_code(&parsed.operands, effects)).with_valued_options("-n -q --interval --equexit"),
        build_launcher_entry("su", |parsed, effects| record_shell_code(&[&Arg::from_literal(String::from_iter(parsed.iter_values("-c --command")))], effects))
            .with_permuted_options()
            .with_valued_options("-c -s -g -G --command --shell --group"),
        build_launcher_entry("strace ltrace", record_operand_command).with_valued_options("-e -o -p -s -u -E -P"),
        build_launcher_entry("xvfb-run", record_operand_command).with_valued_options("-e -f -n -p -s -w --server-args --server-num"),
        build_launcher_entry("torsocks proxychains proxychains4 fakeroot", record_operand_command).with_valued_options("-f"),
        build_launcher_entry("systemd-run", record_operand_command).with_valued_options("-p -u -E --property --unit --setenv"),
        build_launcher_entry("retry", record_operand_command).with_valued_options("-d -t --delay --times"),
        build_launcher_entry("screen", record_operand_command).with_valued_options("-c -S -t"),
        build_launcher_entry("taskset chrt", record_command_after_first_operand),
        // BSD `script` takes the command after the file operand; util-linux takes it from `-c`.
        build_launcher_entry("script", |parsed, effects| match parsed.iter_values("-c --command").last() {
            Some(text) => record_shell_code(&[&Arg::from_literal(text)], effects),
            None => match parsed.operands.as_slice() {
                [_, option, text, ..] if option.text == "-c" => record_shell_code(&[text], effects),
                _ => record_command_after_first_operand(parsed, effects),
            },
        })
        .with_valued_options("-c --command"),
        build_launcher_entry("nix-shell", |parsed, effects| {
            record_shell_code(&[&Arg::from_literal(parsed.iter_values("--run --command").last().unwrap_or_default())], effects)
        })
        .with_permuted_options()
        .with_valued_options("--run --command"),
        build_launcher_entry("tmux", |parsed, effects| {
            effects.directory = parsed.iter_values("-c").last().map(String::from);
            record_shell_code(&parsed.operands, effects)
        })
        .subcommand("new|new-session|new-window|neww|split-window|splitw")
        .with_valued_options("-c -e -l -n -s -t -x -y -F"),
        build_launcher_entry("hyperfine", |parsed, effects| {
            record_subshell_commands(parsed.iter_values("-p -s -c --prepare --setup --cleanup").chain(parsed.operands.iter().map(|word| &*word.text)), effects)
        })
        .with_permuted_options()
        .with_valued_options("-p -s -c -w -r -m -M -n --prepare --setup --cleanup --warmup --runs --min-runs --max-runs --export-json --export-markdown"),
        build_launcher_entry("concurrently", |parsed, effects| record_subshell_commands(parsed.operands.iter().map(|word| &*word.text), effects))
            .with_permuted_options()
            .with_valued_options("-n -c -p -s -m --names --prefix-colors --prefix --success --max-processes"),
        build_launcher_entry("entr", |parsed, effects| if parsed.has("-s") { record_shell_code(&parsed.operands, effects) } else { record_operand_command(parsed, effects) })
            .with_flags("-a -c -d -n -p -r -s -z"),
        build_launcher_entry("parallel", read_parallel).with_valued_options("-j -n -N -P -a --jobs --max-args --joblog --timeout --halt"),
    ]
}

pub(super) fn record_child_command(
    words: &[&Arg],
    via: LauncherKind,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    effects.child_commands.push(ChildCommand::new(words, via));
    Ok(())
}

pub(super) fn record_operand_command(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    record_child_command(&parsed.operands, LauncherKind::Launcher, effects)
}

/// Records shell code that runs each of `commands` in a separate subshell.
fn record_subshell_commands<'t>(
    commands: impl Iterator<Item = &'t str>,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    record_shell_code(
        &[&Arg::from_literal(
            Vec::from_iter(commands.map(|text| format!("({text})"))).join("\n"),
        )],
        effects,
    )
}

/// Records the child command that follows the first operand, such as a file or a version.
pub(super) fn record_command_after_first_operand(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    record_child_command(
        parsed.operands.get(1..).unwrap_or_default(),
        LauncherKind::Launcher,
        effects,
    )
}

/// Records the jobs of GNU `parallel`. Each input replaces `{}`, or is appended to the command if
/// it has no `{}`.
fn read_parallel(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    const MAX_JOB_COUNT: usize = 16;
    let mut parts = parsed.operands.splitn(2, |word| word.text == ":::");
    let command = Arg::from_joined_words(parts.next().unwrap_or_default()).text;
    let inputs = match parts.next() {
        Some(inputs) if inputs.len() <= MAX_JOB_COUNT => {
            Vec::from_iter(inputs.iter().map(|input| input.text.clone()))
        }
        _ => vec![Placeholder::Unknown.into()],
    };
    let mut jobs = Vec::new();
    for input in &inputs {
        if command.contains("{}") {
            jobs.push(command.replacen("{}", input, MAX_JOB_COUNT));
        } else {
            jobs.push(format!("{command} {input}"));
        }
    }
    record_shell_code(&[&Arg::from_literal(jobs.join("\n"))], effects)
}

/// Records `words`, joined with spaces, as shell code.
pub(super) fn record_shell_code(
    words: &[&Arg],
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let source = Source::Inline(Arg::from_joined_words(words));
    effects.code = Some(InterpretedCode {
        language: Language::Shell,
        source,
        arguments: Vec::new(),
    });
    Ok(())
}

fn read_sudo(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    if !parsed.has("-l -v -e --list --validate --edit") {
        effects.directory = parsed.iter_values("-D --chdir").last().map(String::from);
        effects
            .child_commands
            .push(parse_command_with_environment(&parsed.operands));
    }
    Ok(())
}
