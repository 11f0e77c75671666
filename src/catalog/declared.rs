//! Analyzes a program whose write and execute forms are declared in `GUARD_KIT_RO_FORMS`.

use super::validation::{build_unknown_reason, build_unsafe_option_reason, require_literal};
use super::{Arg, ArgOrigin, CommandEffects, Effect, Listing, ProgramGroup, UnverifiedReason};
use crate::catalog::option_syntax::{
    self, cluster_contains, list_possible_values, split_attached_value,
};
use crate::word_set::WordSet;

/// The maximum number of option letters before an attached value.
const MAX_CLUSTER_LENGTH: usize = 64;

/// Returns the effects of `name` with `args`, assuming that `declaration` lists every form that
/// writes or executes.
///
/// The other options are unknown, so every substring of an argument that could be a path counts as
/// read.
pub fn analyze_declared_program(
    declaration: &str,
    name: &str,
    args: &[Arg],
) -> Result<CommandEffects, UnverifiedReason> {
    if declaration.trim().is_empty() {
        return Err(build_unknown_reason(
            name,
            "has no declared write and execute forms",
        ));
    }
    let options_end = args
        .iter()
        .position(|arg| arg.text == "--")
        .unwrap_or(args.len());
    let mut operands = Vec::new();
    for (index, arg) in args.iter().enumerate() {
        if index > options_end || !is_option(arg) {
            operands.push(arg);
        }
    }
    let forms: Vec<&str> = declaration
        .split_ascii_whitespace()
        .filter(|form| *form != "none")
        .collect();
    for form in &forms {
        reject_form(form, args, &operands)?;
    }

    let has_acting_options = !forms.is_empty();
    if WordSet::new("sed awk jq xargs").contains(name) {
        let effects = super::read_effects(name, args).into_verified()?;
        return Ok(CommandEffects {
            has_unsafe_options: has_acting_options || effects.has_unsafe_options,
            ..effects
        });
    }
    let mut effects = CommandEffects {
        group: ProgramGroup::Text,
        has_unsafe_options: has_acting_options,
        ..CommandEffects::default()
    };
    effects.record_file_reads(&operands);
    if operands
        .iter()
        .all(|operand| operand.origin == ArgOrigin::Supplied)
    {
        effects.side_effects.push(Effect::Read(".".into()));
    }
    for arg in args.iter().filter(|arg| arg.origin == ArgOrigin::Literal) {
        let Some(values) = list_possible_values(&arg.text, MAX_CLUSTER_LENGTH) else {
            return Err(build_unknown_reason(
                &arg.text,
                "is too long a cluster of options",
            ));
        };
        effects
            .side_effects
            .extend(values.into_iter().map(|value| Effect::Read(value.into())));
    }
    // The program may search a directory operand recursively.
    let explicit_operands = operands
        .iter()
        .filter(|operand| operand.origin != ArgOrigin::Supplied);
    let roots = explicit_operands
        .map(|operand| operand.text.clone())
        .collect();
    effects.side_effects.push(Effect::Print(Box::new(Listing {
        roots,
        ..Listing::default()
    })));
    Ok(effects)
}

fn is_option(arg: &Arg) -> bool {
    arg.origin == ArgOrigin::Literal && option_syntax::is_option(&arg.text)
}

/// Fails if `args` match `form`. Options after `--` count too, because `--` may be another option's
/// value.
fn reject_form(form: &str, args: &[Arg], operands: &[&Arg]) -> Result<(), UnverifiedReason> {
    if let Some(limit) = form
        .strip_prefix("pos:")
        .and_then(|limit| limit.parse::<usize>().ok())
    {
        if operands.len() >= limit {
            return Err(UnverifiedReason::Unsafe(format!(
                "it is declared to act when given {limit} operands"
            )));
        }
        for operand in operands {
            require_literal(operand)?;
        }
        return Ok(());
    }
    let Some(letters) = form.strip_prefix('-').filter(|letters| !letters.is_empty()) else {
        return Err(build_unknown_reason(
            form,
            "is not a form that can be declared",
        ));
    };
    if args
        .iter()
        .any(|arg| is_option(arg) && matches_form(&arg.text, form, letters))
    {
        return Err(build_unsafe_option_reason(form));
    }
    Ok(())
}

/// Returns true if the option `word` selects `form`. `letters` is `form` without its first dash.
fn matches_form(word: &str, form: &str, letters: &str) -> bool {
    if letters.starts_with('-') {
        let (name, _) = split_attached_value(word);
        name.len() > 2 && form.starts_with(name)
    } else if letters.chars().count() == 1 {
        letters.chars().any(|letter| cluster_contains(word, letter))
    } else {
        word == form
    }
}
