//! The processes that a pipeline selects, and the effects of terminating them.

use super::values::{AbstractValue, ValueKind};
use crate::catalog::{self, Arg, Effect, SymbolicText};
use crate::word_set::WordSet;

/// The properties that distinguish a process from others with the same name.
const IDENTIFYING_PROPERTIES: WordSet = WordSet::new("id path commandline mainwindowtitle");

/// Returns true if `pair` is one of `properties` followed by a comparison operator.
fn is_property_comparison(pair: &[&str], properties: WordSet) -> bool {
    properties.contains(pair[0]) && WordSet::new("-eq -like -match -in").contains(pair[1])
}

/// Returns the subset of `processes` that `Where-Object` may select with `condition`.
pub fn filter_processes(condition: &str, processes: AbstractValue) -> AbstractValue {
    let lowercase_condition = condition.to_lowercase();
    let words = lowercase_condition.split(|c: char| !c.is_alphanumeric() && !"-*".contains(c));
    let words = Vec::from_iter(words.filter(|word| !word.is_empty()));
    if words
        .windows(2)
        .any(|pair| is_property_comparison(pair, IDENTIFYING_PROPERTIES))
    {
        return AbstractValue::unknown(ValueKind::Processes);
    }
    match words
        .windows(2)
        .position(|pair| is_property_comparison(pair, WordSet::new("name processname")))
    {
        Some(index) => AbstractValue::new(
            words[index + 2..].iter().map(|&name| name.into()).collect(),
            ValueKind::Processes,
        ),
        None => processes,
    }
}

/// Returns the effects of terminating the processes in `names`, which equal those of `pkill`.
pub fn build_kill_effects(names: &AbstractValue) -> Vec<Effect> {
    let mut effects = Vec::new();
    for name in names.texts.iter().filter(|name| name.is_fully_known()) {
        let pattern = if name == "*" {
            name
        } else {
            name.trim_matches('*')
        };
        effects.extend(
            catalog::read_effects("pkill", &[Arg::from_literal(pattern.to_lowercase())])
                .side_effects,
        );
    }
    effects
}
