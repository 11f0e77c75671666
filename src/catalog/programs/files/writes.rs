//! The write utilities. The grant verifier checks every path that they create, write or remove.

use std::collections::HashSet;

use crate::catalog::spec::options::{OptionKind, ParsedArgs};
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::{build_unknown_reason, require_explicit_path, require_literal};
use crate::catalog::{
    ArgOrigin, CommandEffects, Destination, Effect, SymbolicText, UnverifiedReason,
};
use crate::word_set::WordSet;

const CREATE_OPERANDS: OperandSpec = OperandSpec::Rule("PATH...", |parsed, effects| {
    record_each_operand(parsed, effects, Effect::Create)
});
const REMOVE_OPERANDS: OperandSpec = OperandSpec::Rule("PATH...", |parsed, effects| {
    // An unknown operand may expand to `-r`.
    let is_recursive = parsed.has("-r -R --recursive")
        || parsed
            .operands
            .iter()
            .any(|word| word.text.starts_with_unknown());
    record_each_operand(
        parsed,
        effects,
        if is_recursive {
            Effect::Remove
        } else {
            Effect::Unlink
        },
    )
});
const TEE_OPERANDS: OperandSpec = OperandSpec::Rule("PATH...", |parsed, effects| {
    record_each_operand(
        parsed,
        effects,
        if parsed.has("-a --append") {
            Effect::Append
        } else {
            Effect::Overwrite
        },
    )
});
const COPY_SYNOPSIS: &str = "SOURCE... DESTINATION";

pub const PROGRAMS: WordSet = WordSet::new("mkdir touch rm rmdir mv cp tee");

pub fn build_entries() -> Vec<ProgramSpec> {
    let entries = [
        ProgramSpec::new("mkdir", CREATE_OPERANDS)
            .with_flags("-p -v --parents --verbose")
            .with_valued_options("-m --mode")
            .safe_examples("-pm 700 a b ;; --par a")
            .unverified_examples("NAMES ;; -Z a"),
        ProgramSpec::new("touch", CREATE_OPERANDS)
            .with_flags("-a -c -h -m --no-create --no-dereference")
            .with_valued_options("-d -t --date --time")
            .with_path_options("-r --reference")
            .safe_examples("-c -r a b GLOB")
            .unverified_examples("NAMES ;; --no a"),
        ProgramSpec::new("rm", REMOVE_OPERANDS)
            .with_flags("-f -r -R -d -v --force --recursive --dir --verbose --one-file-system")
            .safe_examples("-rf a GLOB ;; --rec -- -a")
            .unverified_examples("NAMES ;; --no-preserve-root a"),
        ProgramSpec::new("rmdir", REMOVE_OPERANDS)
            .with_flags("-v --verbose --ignore-fail-on-non-empty")
            .with_unsafe_flags("-p --parents")
            .safe_examples("-v a")
            .unsafe_examples("-p a/b ;; --par a/b"),
        ProgramSpec::new("mv", OperandSpec::Rule(COPY_SYNOPSIS, |parsed, effects| record_copy_or_move(parsed, effects, Effect::Remove)))
            .with_flags("-f -n -v -T -u --force --no-clobber --verbose --no-target-directory")
            .with_valued_options("-t --target-directory")
            .with_optional_value_options("--update")
            .with_unsafe_flags("-b --backup --exchange")
            .with_unsafe_options(OptionKind::Valued, "-S --suffix")
            .safe_examples("a b ;; -t d a GLOB ;; -fT a b")
            .unsafe_examples("-b a b")
            .unverified_examples("a ;; a GLOB ;; NAMES d ;; -t a -t b c"),
        ProgramSpec::new("cp", OperandSpec::Rule(COPY_SYNOPSIS, |parsed, effects| record_copy_or_move(parsed, effects, Effect::Read)))
            .with_flags(
                "-r -R -a -p -P -f -n -v -T -u -x --recursive --archive --no-dereference --force --no-clobber \
                --verbose --no-target-directory --parents --one-file-system",
            )
            .with_valued_options("-t --target-directory --no-preserve")
            .with_optional_value_options("--preserve --update --reflink")
            .with_unsafe_flags("-s -l -b --symbolic-link --link --backup")
            .with_unsafe_options(OptionKind::Valued, "-S --suffix")
            .safe_examples("-a a b ;; GLOB d ;; --target=d a ;; --parents a/b d ;; --preserve=mode a b")
            .unsafe_examples("-s a b ;; -rl a b ;; --sym a b")
            .unverified_examples("-L a b ;; -rH a b ;; --parents ../a d ;; --parents /a d ;; -r a/.. d ;; NAMES d"),
        ProgramSpec::new("tee", TEE_OPERANDS)
            .with_flags("-a -i -p --append --ignore-interrupts")
            .safe_examples("-a f ;; ")
            .unverified_examples("NAMES"),
    ];
    entries
        .into_iter()
        .map(ProgramSpec::with_abbreviations)
        .collect()
}

fn record_each_operand(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
    build_effect: fn(String) -> Effect,
) -> Result<(), UnverifiedReason> {
    effects.side_effects.extend(
        parsed
            .operands
            .iter()
            .map(|operand| build_effect(operand.text.clone())),
    );
    parsed
        .operands
        .iter()
        .try_for_each(|operand| require_explicit_path(operand).map(drop))
}

/// Records the effects of `cp` or `mv`. `build_source_effect` returns the read or the removal of a
/// source.
fn record_copy_or_move(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
    build_source_effect: fn(String) -> Effect,
) -> Result<(), UnverifiedReason> {
    let directories: Vec<&str> = parsed.iter_values("-t --target-directory").collect();
    let (sources, target) = match (directories.as_slice(), parsed.operands.as_slice()) {
        ([directory], sources @ [_, ..]) => (sources, *directory),
        ([], [sources @ .., last]) if !sources.is_empty() => {
            if let Err(refusal) = require_literal(last) {
                effects.mark_unverified(refusal);
            }
            (sources, last.text.as_str())
        }
        _ => {
            return Err(UnverifiedReason::Unknown(
                "it does not name sources and one destination".into(),
            ));
        }
    };
    let literal_count = sources
        .iter()
        .filter(|source| source.origin == ArgOrigin::Literal)
        .count();
    let is_directory = !directories.is_empty() || literal_count > 1;
    let mut recorded_sources = HashSet::new();
    for source in sources {
        let source = source.text.as_str();
        // A repeated source has the same effects, and half a million of them would exhaust memory.
        if !recorded_sources.insert(source) {
            continue;
        }
        effects
            .side_effects
            .push(build_source_effect(source.into()));
        let destinations = resolve_destinations(parsed, source, target, is_directory)
            .unwrap_or_else(|refusal| {
                effects.mark_unverified(refusal);
                vec![Destination::Exact(target.into())]
            });
        effects
            .side_effects
            .extend(
                destinations
                    .into_iter()
                    .map(|destination| Effect::CopyOrMove {
                        source: source.into(),
                        destination,
                    }),
            );
    }
    sources
        .iter()
        .try_for_each(|source| require_explicit_path(source).map(drop))
}

/// Returns every possible destination of `source`. `is_directory` is true if `target` must be a
/// directory.
fn resolve_destinations(
    parsed: &ParsedArgs,
    source: &str,
    target: &str,
    is_directory: bool,
) -> Result<Vec<Destination>, UnverifiedReason> {
    let mut components = source.split(['/', '\\']);
    if parsed.has("--parents") {
        let has_unsafe_component = components
            .any(|component| matches!(component, ".." | ".git") || component.ends_with(':'));
        if source.starts_with(['/', '\\', '~']) || has_unsafe_component {
            return Err(build_unknown_reason(
                source,
                "would be copied outside the destination",
            ));
        }
        return Ok(vec![Destination::Exact(format!(
            "{}/{source}",
            target.trim_end_matches('/')
        ))]);
    }
    let exact_destination = Destination::Exact(target.into());
    let default_destination = if is_directory {
        Destination::Inside(target.into())
    } else {
        Destination::ExactOrInside(target.into())
    };
    Ok(match components.rfind(|component| !component.is_empty()) {
        None | Some("..") => {
            return Err(build_unknown_reason(
                source,
                "has no file name to append to the destination",
            ));
        }
        Some(".") => vec![exact_destination],
        _ if parsed.has("-T --no-target-directory") => vec![exact_destination],
        // If `source` ends in a slash, BSD `cp` copies the directory's contents instead of the
        // directory.
        _ if source.ends_with('/') && parsed.has("-r -R -a") => {
            vec![default_destination, exact_destination]
        }
        _ => vec![default_destination],
    })
}
