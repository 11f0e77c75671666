//! One-line rules, such as `GUARD_KIT_BLOCK[npm install|i] = Use pnpm.`

use super::Knobs;
use super::normalize;
use super::table::{GUARD_KIT_ASK, GUARD_KIT_BLOCK, Knob};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Restriction {
    Block,
    Ask,
}

impl Restriction {
    pub fn get_knob(self) -> &'static Knob {
        match self {
            Self::Block => &GUARD_KIT_BLOCK,
            Self::Ask => &GUARD_KIT_ASK,
        }
    }
}

#[derive(Clone, Debug)]
pub struct OneLineRule {
    pub restriction: Restriction,
    /// A program name followed by operands and options, separated by single spaces.
    pub pattern: String,
    pub reason: String,
}

/// Returns the block rules in `knobs`, followed by the ask rules.
pub(super) fn collect_rules(knobs: &Knobs) -> Vec<OneLineRule> {
    let mut rules = Vec::new();
    for restriction in [Restriction::Block, Restriction::Ask] {
        for (pattern, reason) in knobs.get_pairs(restriction.get_knob()) {
            rules.push(OneLineRule {
                restriction,
                pattern,
                reason,
            });
        }
    }
    rules
}

fn is_shell_syntax(word: &str) -> bool {
    word.starts_with(['<', '>', '&', '"', '\'']) || word.ends_with(';')
}

/// Returns true if `word` starts a regular expression group or a brace expansion.
fn is_group(word: &str) -> bool {
    (word.starts_with('(') && word.contains('|'))
        || (word.starts_with('{') && word.contains(',') && !word.contains('"'))
}

/// Normalizes `source_text`. A pattern that can never match is an error, because the rule would
/// silently not apply.
pub(super) fn normalize_pattern(source_text: &str) -> Result<String, &'static str> {
    let words: Vec<&str> = source_text
        .split_whitespace()
        .map(normalize::strip_quotes)
        .collect();
    let Some(program) = words
        .first()
        .filter(|word| !word.starts_with('-') && !word.contains('='))
    else {
        return Err("must start with a program's name");
    };
    if program.contains('(') && !program.starts_with('(')
        || program.ends_with(":*")
        || words.iter().any(|word| word.ends_with(":*)"))
    {
        return Err("is a permission entry; write the command's words alone, as in [npm install]");
    }
    if words.iter().any(|word| word.split('|').any(str::is_empty)) {
        return Err(
            "has a stray |; join alternatives with no blanks, as in install|i, and name one command",
        );
    }
    if words.iter().any(|word| is_shell_syntax(word)) {
        return Err("contains shell syntax; name one command, with its operands and options");
    }
    if program.starts_with(['^', '$', '`']) || words.iter().any(|word| is_group(word)) {
        return Err(
            "must not be a regular expression or shell code; write literal words, with | and * inside a word",
        );
    }
    if words.iter().any(|word| word.starts_with(['–', '—'])) {
        return Err("has a typographic dash; type - or -- for an option");
    }
    if words
        .last()
        .is_some_and(|word| matches!(*word, "..." | "…"))
    {
        return Err("ends in dots; leave them out, since further words always match");
    }
    Ok(words.join(" "))
}
