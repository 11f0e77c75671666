//! Builders and dry-run detection for the entries that report a hazard. The entries are in their families.

pub mod aliases;
pub mod help;
#[cfg(test)]
mod parsing_tests;
#[cfg(test)]
mod tests;

use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::{Arg, CommandEffects, Loss, UnverifiedReason};
use crate::word_set::WordSet;

/// The options that disable side effects in every program that accepts them.
const DRY_RUN_OPTIONS: WordSet = WordSet::new(
    "--help -help --dry-run -dry-run --dryrun --dry_run --pretend --what-if \
                          --preview-only --generate-cli-skeleton",
);

pub fn is_dry_run(args: &[Arg]) -> bool {
    args.iter().any(|arg| {
        let (name, value) = arg.text.split_once('=').unwrap_or((&arg.text, ""));
        name.starts_with('-')
            && DRY_RUN_OPTIONS.contains(name)
            && !WordSet::new("false none 0").contains(value)
    })
}

/// Builds an entry for `subcommand` that reports `loss` if `predicate` returns true for its
/// arguments.
pub fn build_conditional_hazard(
    names: impl Into<WordSet<'static>>,
    subcommand: &'static str,
    loss: Loss,
    predicate: fn(&ParsedArgs) -> bool,
) -> ProgramSpec {
    ProgramSpec::new(names, OperandSpec::Destroys(loss, predicate))
        .subcommand(subcommand)
        .with_permuted_options()
}

/// Builds an entry for `subcommand` that reports `loss` for every invocation except a help request.
pub fn build_hazard(
    names: impl Into<WordSet<'static>>,
    subcommand: &'static str,
    loss: Loss,
) -> ProgramSpec {
    // If there are operands, `-h` may be a host option.
    build_conditional_hazard(names, subcommand, loss, |parsed| {
        !(parsed.has("-h") && parsed.operands.is_empty())
    })
    .with_flags("-h")
    .with_single_dash_long_options()
    .destructive_examples("app ;; --yes app", "-h ;; app --help")
}

/// Records on each of `entries` the releases that it was checked against.
pub fn with_checked_versions(
    versions: &'static str,
    entries: Vec<ProgramSpec>,
) -> Vec<ProgramSpec> {
    entries
        .into_iter()
        .map(|entry| entry.checked_against(versions))
        .collect()
}

pub fn build_rule_entry(
    names: impl Into<WordSet<'static>>,
    rule: fn(&ParsedArgs, &mut CommandEffects) -> Result<(), UnverifiedReason>,
) -> ProgramSpec {
    ProgramSpec::new(names, OperandSpec::Rule("", rule)).with_permuted_options()
}

/// Returns true if one of `switches` is given, and none has the value `false`.
pub fn is_flag_enabled<'a>(parsed: &ParsedArgs, switches: impl Into<WordSet<'a>>) -> bool {
    let switches = switches.into();
    parsed.has(switches) && !parsed.iter_values(switches).any(|value| value == "false")
}

pub fn iter_operands<'l>(parsed: &'l ParsedArgs) -> impl Iterator<Item = &'l str> {
    parsed.operands.iter().map(|operand| operand.text.as_str())
}

pub fn has_operand(parsed: &ParsedArgs, words: &str) -> bool {
    iter_operands(parsed).any(|operand| WordSet::new(words).contains(operand))
}
