//! Alternative parses of a command line with unlisted options, each of which may take the next word as its value.
//!
//! A loss is reported if any parse has it. Alternative parses only add effects, so they cannot
//! widen a grant.

use std::collections::VecDeque;

use super::programs::{has_entry, is_launcher};
use super::roles::extract_program_name;
use super::spec::options::{self, Dialect, ParsedArgs};
use super::spec::program::ProgramSpec;
use super::{
    Arg, ChildCommand, CommandEffects, Effect, InterpretedCode, Language, LauncherKind, Source,
};

/// Enough for every combination of five unlisted options.
const MAX_ALTERNATIVE_PARSES: usize = 32;

/// The total number of words to parse again, which bounds the cost of a long command line.
const MAX_REPARSED_WORDS: usize = 4096;

const MAX_CHILD_COMMANDS: usize = 3;

/// Returns the parses of `args` in which at least one unlisted option takes a value. `possible_values` comes
/// from the default parse.
pub(super) fn list_alternatives<'a>(
    program: &ProgramSpec,
    dialect: Dialect,
    args: &'a [Arg],
    possible_values: &[usize],
) -> Vec<ParsedArgs<'a>> {
    if possible_values.is_empty() {
        return Vec::new();
    }
    let limit = MAX_ALTERNATIVE_PARSES.min(MAX_REPARSED_WORDS / args.len());
    // The parse in which every unlisted option takes a value is exempt from the limit.
    let mut parses = vec![options::parse_with_values(program, dialect, args, &|_| {
        true
    })];
    let mut pending: VecDeque<Vec<usize>> = possible_values
        .iter()
        .take(limit)
        .map(|&index| vec![index])
        .collect();
    while parses.len() <= limit
        && let Some(values) = pending.pop_front()
    {
        let parsed =
            options::parse_with_values(program, dialect, args, &|index| values.contains(&index));
        let later_indexes = parsed
            .possible_value_indexes
            .iter()
            .filter(|&index| Some(index) > values.last());
        pending.extend(
            later_indexes
                .take(limit)
                .map(|&index| [&values[..], &[index]].concat()),
        );
        parses.push(parsed);
    }
    parses
}

/// Adds the losses and the child commands of `alternative` to `effects`.
pub(super) fn merge_losses(effects: &mut CommandEffects, alternative: CommandEffects) {
    let existing_effects: std::collections::HashSet<&Effect> =
        effects.side_effects.iter().collect();
    let losses: Vec<Effect> = alternative
        .side_effects
        .into_iter()
        .filter(|effect| is_loss(effect) && !existing_effects.contains(effect))
        .collect();
    effects.side_effects.extend(losses);

    let mut commands = alternative.child_commands;
    if alternative.code != effects.code
        && let Some(InterpretedCode {
            language: Language::Shell,
            source: Source::Inline(text),
            ..
        }) = &alternative.code
        && has_entry(get_first_program(text))
        && effects.child_commands.is_empty()
        && !starts_launcher(effects.code.as_ref())
    {
        commands.push(ChildCommand::new(
            &[&Arg::from_literal("sh"), &Arg::from_literal("-c"), text],
            LauncherKind::Launcher,
        ));
    }
    for command in commands {
        if should_follow(&command, &effects.child_commands) {
            if effects.child_commands.is_empty() && effects.code.is_none() {
                effects.execution_host = alternative.execution_host;
            }
            // The default parse stays last, since the last command determines the output.
            effects.child_commands.insert(0, command);
        }
    }
}

fn get_first_program(script: &Arg) -> &str {
    extract_program_name(script.text.split_whitespace().next().unwrap_or_default())
}

fn starts_launcher(code: Option<&InterpretedCode>) -> bool {
    matches!(code, Some(InterpretedCode { source: Source::Inline(script), .. }) if is_launcher(get_first_program(script)))
}

fn is_loss(effect: &Effect) -> bool {
    match effect {
        Effect::Create(_) | Effect::Append(_) => false,
        Effect::Destroy(_)
        | Effect::Discard(..)
        | Effect::SetPermissions(_)
        | Effect::Send(_)
        | Effect::ExecuteStatements(_) => true,
        _ => effect.modifies_files(),
    }
}

/// Returns true if `command` is a new command of a cataloged program. At most one launcher is followed, so that
/// nested launchers do not cost exponential time.
fn should_follow(command: &ChildCommand, followed: &[ChildCommand]) -> bool {
    let name = get_program_name(command);
    has_entry(name)
        && followed.len() < MAX_CHILD_COMMANDS
        && !followed.contains(command)
        && !(is_launcher(name) && followed.iter().map(get_program_name).any(is_launcher))
}

fn get_program_name(command: &ChildCommand) -> &str {
    command
        .argv
        .first()
        .map_or("", |word| extract_program_name(&word.text))
}
