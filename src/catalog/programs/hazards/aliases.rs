//! Expands a subcommand pattern with aliases into every combination.

use crate::catalog::Loss;
use crate::catalog::programs::hazards::build_hazard;
use crate::catalog::spec::program::ProgramSpec;
use crate::word_set::WordSet;

/// Expands `"apps,app destroy,rm|down"` to `"apps destroy|apps rm|app destroy|app rm|down"`.
///
/// The result is leaked, because a family's entries are built once and live until the process exits.
pub fn expand_aliases(pattern: &str) -> &'static str {
    let mut expansions = Vec::new();
    for subcommand in pattern.split('|') {
        let mut prefixes = vec![String::new()];
        for aliases in subcommand.split_ascii_whitespace() {
            prefixes = prefixes
                .iter()
                .flat_map(|prefix| {
                    aliases
                        .split(',')
                        .map(move |alias| format!("{prefix} {alias}"))
                })
                .collect();
        }
        expansions.extend(
            prefixes
                .iter()
                .map(|expansion| expansion.trim_start().to_owned()),
        );
    }
    expansions.join("|").leak()
}

/// Builds an entry that reports `loss` for every expansion of `pattern`.
pub fn build_aliased_hazard(
    names: impl Into<WordSet<'static>>,
    pattern: &str,
    loss: Loss,
) -> ProgramSpec {
    build_hazard(names, expand_aliases(pattern), loss)
}

#[cfg(test)]
mod tests {
    use super::expand_aliases;

    #[test]
    fn expand_aliases_returns_every_combination() {
        assert_eq!(
            expand_aliases("apps,app destroy,rm| down"),
            "apps destroy|apps rm|app destroy|app rm|down"
        );
    }
}
