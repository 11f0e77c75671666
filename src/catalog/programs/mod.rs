//! The catalog entries, with one file or directory for each program family, and the entry lookup.

mod builtins;
pub mod cloud;
pub mod containers;
pub mod databases;
mod encodings;
mod families;
pub mod files;
mod filters;
pub mod forges;
mod gate;
pub mod git;
mod hazards;
pub mod hosting;
mod interpreters;
pub mod kubernetes;
mod launchers;
pub mod network;
pub mod packages;
mod rtk;
pub mod scripted;
mod search;
pub mod system;
#[cfg(test)]
mod tests;
pub mod toolchains;
mod traversals;
pub mod windows;
mod wrappers;

use self::families::{FAMILIES, is_open_ended, list_partial_entries};
pub(super) use self::families::{find_complete_family, iter_complete_families, list_tools};
pub use self::git::GitInvocation;
pub use self::interpreters::find_interpreted_code;
pub use self::scripted::{ProgramFile, ScriptInvocation};
use super::alternative_parses::merge_losses;
use super::spec::options::{self, Dialect, ParsedArgs, ParsedOption};
use super::spec::program::ProgramSpec;
use super::{Arg, ArgOrigin, CommandEffects, Effect, ProgramGroup, UnverifiedReason};
use crate::catalog::option_syntax::may_take_next_word;
use crate::catalog::program_names::strip_version_suffix;
use crate::word_set::{HashedWord, WordSet};

pub(super) const WRAPPER_PROGRAMS: [WordSet; 2] = [wrappers::PROGRAMS, launchers::PROGRAMS];
pub(super) const INTERPRETER_PROGRAMS: WordSet = interpreters::PROGRAMS;
pub(super) const SCRIPT_FILTER_PROGRAMS: WordSet = scripted::PROGRAMS;

/// Returns true if the catalog specifies the source of the code or the command that the program
/// `name` runs.
pub fn is_interpreter_or_launcher(name: &str) -> bool {
    interpreters::PROGRAMS.contains(name) || launchers::PROGRAMS.contains(name)
}

/// Returns the catalog name for a `name` such as `python3.12`, `prisma@latest`, `npx.cmd` or
/// `mkfs.ext4`.
pub fn normalize_program_name(name: &str) -> &str {
    let name = name.split_once('@').map_or(name, |(package, _)| package);
    let unversioned = strip_version_suffix(name);
    match name.split_once(['.', '_']) {
        Some((stem, "cmd" | "bat" | "ps1") | (stem @ ("mkfs" | "newfs"), _)) => stem,
        _ if unversioned != name && interpreters::PROGRAMS.contains(unversioned) => unversioned,
        _ => name,
    }
}

/// Iterates over the program names of each family.
pub(super) fn iter_family_programs() -> impl Iterator<Item = WordSet<'static>> {
    FAMILIES.iter().map(|family| family.programs.words)
}

/// Returns true if any family has an entry for the program `name`.
pub(super) fn has_entry(name: &str) -> bool {
    let name = HashedWord::new(normalize_program_name(name));
    FAMILIES.iter().any(|family| family.programs.contains(name))
}

/// Returns true if the program `name` can start a command given in its operands.
pub(super) fn is_launcher(name: &str) -> bool {
    [
        wrappers::PROGRAMS,
        launchers::PROGRAMS,
        packages::runners::PROGRAMS,
        network::remote::PROGRAMS,
        containers::launchers::PROGRAMS,
        kubernetes::launchers::PROGRAMS,
        rtk::PROGRAMS,
        WordSet::new("python pypy py find fd"),
    ]
    .iter()
    .any(|programs| programs.contains(normalize_program_name(name)))
}

fn find_partial_entry<'a>(
    name: &str,
    args: &'a [Arg],
) -> Option<(&'static ProgramSpec, &'a [Arg])> {
    let name = normalize_program_name(name);
    // The rustup proxy consumes `+toolchain`.
    let args = match args {
        [toolchain, rest @ ..] if name == "cargo" && toolchain.text.starts_with('+') => rest,
        _ => args,
    };
    find_longest_match(
        list_partial_entries(name),
        name,
        args,
        GlobalOptionPolicy::Skip,
    )
}

/// Returns the indexes of the `args` that match a subcommand word but may be a global option's
/// value, such as the first `s3` in `aws --profile s3 s3 rm`.
fn find_ambiguous_subcommand_words(name: &str, args: &[Arg]) -> Vec<usize> {
    const MAX_LEADING_WORDS: usize = 16;
    let mut indexes = Vec::new();
    for index in 1..args.len().min(MAX_LEADING_WORDS) {
        let word = &args[index].text;
        if may_take_next_word(&args[index - 1].text)
            && !word.starts_with('-')
            && is_subcommand_word(name, word)
        {
            indexes.push(index);
        }
    }
    indexes
}

/// Returns true if `word` is part of a subcommand in a partial entry of the program `name`.
fn is_subcommand_word(name: &str, word: &str) -> bool {
    list_partial_entries(name).any(|entry| {
        entry.is_named(name) && entry.subcommand.split(['|', ' ']).any(|part| part == word)
    })
}

fn read_partial_effects(name: &str, args: &[Arg]) -> CommandEffects {
    let name = normalize_program_name(name);
    let matched = find_partial_entry(name, args);
    let mut effects = matched
        .map(|(entry, args)| entry.analyze_arguments(args))
        .unwrap_or_default();
    for index in find_ambiguous_subcommand_words(name, args) {
        let mut masked = args.to_vec();
        masked[index].text.clear();
        if let Some((entry, rest)) = find_partial_entry(name, &masked)
            && index < args.len() - rest.len()
        {
            merge_losses(&mut effects, entry.analyze_arguments(rest));
        }
    }
    if hazards::is_dry_run(args)
        || matched.is_some_and(|(entry, _)| hazards::help::is_help_request(name, entry, args))
    {
        effects
            .side_effects
            .retain(|effect| !matches!(effect, Effect::Destroy(_)));
    }
    effects
}

/// Returns the effects of running the program `name` with `args`. Child commands are returned
/// unevaluated.
pub fn read_effects(name: &str, args: &[Arg]) -> CommandEffects {
    let mut effects = if name == "git" {
        git::read_git_effects(args)
    } else {
        read_entry_effects(name, args)
    };
    if args
        .iter()
        .any(|arg| arg.origin != ArgOrigin::Supplied && !arg.is_known())
    {
        effects.mark_unverified(UnverifiedReason::Unknown(
            "one of its arguments is unknown before execution".into(),
        ));
    }
    effects
}

/// Parses the options and operands that follow the subcommand in `args`, with GNU semantics.
pub fn parse_arguments<'a>(name: &str, args: &'a [Arg]) -> Option<ParsedArgs<'a>> {
    let (entry, args) = find_entry(name, args)?;
    Some(options::parse(entry, Dialect::Gnu, args))
}

/// Returns the options in `args` that the catalog declares, each with its index range in `args`.
pub fn list_declared_options<'a>(name: &str, args: &'a [Arg]) -> Vec<ParsedOption<'a>> {
    let mut options = Vec::new();
    let mut rest = args;
    if name == "git" {
        let git = GitInvocation::new(args);
        options = git.global_args.options;
        rest = git.subcommand_args;
    }
    if let Some((entry, rest)) = find_entry(name, rest) {
        let skipped = args.len() - rest.len();
        options.extend(
            options::parse(entry, Dialect::Gnu, rest)
                .options
                .into_iter()
                .map(|mut option| {
                    option.word_range =
                        option.word_range.start + skipped..option.word_range.end + skipped;
                    option
                }),
        );
    }
    options
}

fn find_entry<'a>(name: &str, args: &'a [Arg]) -> Option<(&'static ProgramSpec, &'a [Arg])> {
    find_partial_entry(name, args).or_else(|| {
        find_longest_match(
            find_complete_family(name)?.1,
            name,
            args,
            GlobalOptionPolicy::Reject,
        )
    })
}

fn read_entry_effects(name: &str, args: &[Arg]) -> CommandEffects {
    let Some(mut effects) = read_complete_effects(name, args) else {
        return CommandEffects {
            unverified_reason: Some(UnverifiedReason::Unlisted),
            ..read_partial_effects(name, args)
        };
    };
    // An unverified form, such as `gh api -X DELETE`, may still have known destructive effects.
    if effects.unverified_reason.is_some() {
        let partial_effects = read_partial_effects(name, args).side_effects;
        effects
            .side_effects
            .extend(partial_effects.into_iter().filter(|effect| {
                matches!(
                    effect,
                    Effect::Destroy(_) | Effect::Discard(..) | Effect::Send(_)
                )
            }));
    }
    effects
}

fn read_complete_effects(name: &str, args: &[Arg]) -> Option<CommandEffects> {
    let (family, entries) = find_complete_family(name)?;
    let (entry, args) = find_longest_match(entries, name, args, GlobalOptionPolicy::Reject)?;
    let mut effects = entry.analyze_arguments(args);
    // `find -delete` is a write, whatever group `find` is in.
    if effects.group != ProgramGroup::Writes {
        effects.group = entry.group.unwrap_or(family);
    }
    match (&effects.unverified_reason, effects.group) {
        // A toolchain's entries cover few of its forms, so an allow entry may cover the rest. An
        // allow entry does not override the restrictions on a network query.
        (Some(UnverifiedReason::Unlisted), _) | (Some(_), ProgramGroup::Toolchains) => None,
        (Some(_), _) if is_open_ended(name) => None,
        (_, ProgramGroup::Git | ProgramGroup::Network | ProgramGroup::Toolchains) => {
            Some(with_project_configuration(effects))
        }
        _ => Some(effects),
    }
}

/// Returns `effects` with a read of the project's configuration prepended.
fn with_project_configuration(mut effects: CommandEffects) -> CommandEffects {
    effects.side_effects.insert(0, Effect::ProjectConfiguration);
    effects
}

/// How entry lookup treats options that precede a word of the subcommand.
#[derive(Clone, Copy, PartialEq, Eq)]
enum GlobalOptionPolicy {
    /// The entry does not match, because a grant must verify every argument.
    Reject,
    Skip,
}

/// Returns the entry of the program `name` with the longest subcommand that is a prefix of `args`, and
/// the remaining arguments.
fn find_longest_match<'a>(
    entries: impl IntoIterator<Item = &'static ProgramSpec>,
    name: &str,
    args: &'a [Arg],
    global_option_policy: GlobalOptionPolicy,
) -> Option<(&'static ProgramSpec, &'a [Arg])> {
    let matches = entries
        .into_iter()
        .filter(|entry| entry.is_named(name))
        .filter_map(|entry| {
            let subcommands = entry.subcommand.split('|');
            let length = subcommands
                .filter_map(|subcommand| match_subcommand(subcommand, args, global_option_policy))
                .max()?;
            Some((entry, length))
        });
    let (entry, length) = matches.max_by_key(|&(_, length)| length)?;
    Some((entry, &args[length..]))
}

/// Returns the number of leading `args` that `subcommand` spans, or `None` if it does not match.
fn match_subcommand(
    subcommand: &str,
    args: &[Arg],
    global_option_policy: GlobalOptionPolicy,
) -> Option<usize> {
    let mut length = 0;
    for word in subcommand.split_ascii_whitespace() {
        length += find_subcommand_word(word, &args[length..], global_option_policy)? + 1;
    }
    Some(length)
}

/// Returns the index of `expected_word` in `args`. Only options and their values may precede it, and
/// only if `global_option_policy` skips them.
fn find_subcommand_word(
    expected_word: &str,
    args: &[Arg],
    global_option_policy: GlobalOptionPolicy,
) -> Option<usize> {
    // Any other word that follows an option is treated as that option's value.
    let mut may_be_value = false;
    for (index, arg) in args.iter().enumerate() {
        if arg.origin == ArgOrigin::Literal && arg.text == expected_word {
            return Some(index);
        }
        let is_option = arg.text.starts_with('-') && arg.text != "--";
        if global_option_policy == GlobalOptionPolicy::Reject || !(is_option || may_be_value) {
            return None;
        }
        may_be_value = may_take_next_word(&arg.text);
    }
    None
}
