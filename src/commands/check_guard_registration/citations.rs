//! Checks rule citations: one of `CITATION_NOUNS`, then backticked names joined by commas and
//! `and`.

use std::path::Path;

use anyhow::Result;

use super::table::is_rule_name;
use crate::commands::checks::tree::{SourceTree, has_ancestor_named};
use crate::config::table::{
    GATE_SDK_NATIVE_SRC, GATE_SDK_PRUNE_DIRS, GATE_SDK_PRUNE_EXTRA_DIRS, GATE_SDK_WORKFLOW_DIR,
};
use crate::path;

const CITATION_NOUNS: [&str; 4] = ["rule", "rules", "Rule", "Rules"];
/// Outside the kit, a citation is checked only if this word precedes the noun.
const QUALIFIER: &str = "guard-kit";

/// Checks the citations in tracked files against `known_names`, appends to `findings`, and returns
/// the citation count.
pub fn check_citations(
    tree: &SourceTree,
    kit: &Path,
    known_names: &[&str],
    findings: &mut Vec<String>,
) -> Result<usize> {
    let module =
        path::normalize_lexically(&tree.root.join(tree.knobs.get_scalar(&GATE_SDK_NATIVE_SRC)))
            .join("guard");
    let workflow = path::normalize_lexically(
        &tree
            .root
            .join(tree.knobs.get_scalar(&GATE_SDK_WORKFLOW_DIR)),
    );
    let pruned = [&GATE_SDK_PRUNE_DIRS, &GATE_SDK_PRUNE_EXTRA_DIRS]
        .map(|knob| tree.knobs.get_scalar(knob))
        .join(" ");
    let pruned: Vec<_> = pruned.split_whitespace().collect();
    let mut count = 0;
    for relative_path in tree.list_tracked_files(&tree.root)? {
        let file = tree.root.join(&relative_path);
        let is_kit_file = file.starts_with(kit) || file.starts_with(&module);
        // If the kit is the whole repository, it also contains the fixtures and records to exclude.
        let may_prune = !is_kit_file || kit == tree.root;
        if may_prune && (file.starts_with(&workflow) || has_ancestor_named(&relative_path, &pruned))
        {
            continue;
        }
        let content = tree.read_file(&file)?;
        let mut ends: Vec<_> = CITATION_NOUNS
            .iter()
            .flat_map(|noun| find_word_ends(&content, noun))
            .collect();
        ends.sort_unstable();
        for end in ends
            .into_iter()
            .filter(|end| is_kit_file || is_qualified(&content[..*end]))
        {
            let mut causes = Vec::new();
            for name in parse_backticked_list(&content[end..])
                .into_iter()
                .take_while(|name| is_rule_name(name))
            {
                count += 1;
                if !known_names.contains(&name) {
                    causes.push(format!("cites `{name}`, which the roster does not carry"));
                }
            }
            if is_kit_file && let Some(number) = parse_leading_number(&content[end..]) {
                causes.push(format!("cites rule {number} by number; cite it by name"));
            }
            for cause in causes {
                let line = content[..end].matches('\n').count() + 1;
                findings.push(format!("{}:{line}: [D] {cause}", tree.format_path(&file)));
            }
        }
    }
    Ok(count)
}

/// Returns the end offset of each whole-word occurrence of `word` in `text`.
pub fn find_word_ends<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    text.match_indices(word).filter_map(move |(start, _)| {
        let end = start + word.len();
        (!text[..start].ends_with(is_word_char) && !text[end..].starts_with(is_word_char))
            .then_some(end)
    })
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Returns the backticked words at the start of `text`, after whitespace. Any other word ends the
/// list.
pub fn parse_backticked_list(text: &str) -> Vec<&str> {
    let mut list = Vec::new();
    let mut next = skip_required_whitespace(text);
    while let Some((word, rest)) = next.and_then(|text| text.strip_prefix('`')?.split_once('`')) {
        list.push(word);
        let after_comma = rest
            .strip_prefix(',')
            .map(|rest| skip_required_whitespace(rest).unwrap_or(rest));
        let after_and = after_comma
            .or(skip_required_whitespace(rest))
            .and_then(|rest| skip_required_whitespace(rest.strip_prefix("and")?));
        next = after_and.or(after_comma);
    }
    list
}

/// Returns true if `c` can be part of the line prefix of a comment or a block quote.
fn is_line_prefix_char(c: char) -> bool {
    matches!(c, ' ' | '\t' | '/' | '!' | '#' | '>')
}

/// Returns `text` without its leading whitespace, which may include one line break. Returns `None`
/// if there is no leading whitespace.
fn skip_required_whitespace(text: &str) -> Option<&str> {
    let rest = text.trim_start_matches([' ', '\t', '\r']);
    let rest = rest
        .strip_prefix('\n')
        .map_or(rest, |line| line.trim_start_matches(is_line_prefix_char));
    (rest.len() < text.len()).then_some(rest)
}

/// Returns true if `QUALIFIER` precedes the noun that ends `text`.
fn is_qualified(text: &str) -> bool {
    let before_noun = text.trim_end_matches(char::is_alphabetic);
    before_noun
        .trim_end_matches(|c: char| c.is_whitespace() || is_line_prefix_char(c))
        .ends_with(QUALIFIER)
}

/// Returns the number at the start of `text`, as in ` 4`, `-4` or ` (4`.
fn parse_leading_number(text: &str) -> Option<&str> {
    let rest = text.strip_prefix([' ', '-'])?;
    let digits = rest
        .trim_prefix('(')
        .split(|c: char| !c.is_ascii_digit())
        .next()?;
    (!digits.is_empty()).then_some(digits)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn list_items_are_separated_by_comma_or_conjunction() {
        assert_eq!(
            parse_backticked_list(" `a`, `b c`, and `d` and `e`. `f`"),
            ["a", "b c", "d", "e"]
        );
        assert_eq!(
            parse_backticked_list("\r\n//! `a` and\n  # `b`"),
            ["a", "b"]
        );
        assert_eq!(
            parse_backticked_list(" `a`, `b`'s check and `c`"),
            ["a", "b"]
        );
        assert_eq!(parse_backticked_list(" `a` `b`"), ["a"]);
        for text in ["`a`", "\n\n`a`", " of `a`", " `a"] {
            assert!(parse_backticked_list(text).is_empty(), "{text}");
        }
    }

    #[test]
    fn number_parses_after_space_hyphen_or_parenthesis() {
        assert_eq!(
            [" 12.", "-3", " (4, 5)"].map(parse_leading_number),
            [Some("12"), Some("3"), Some("4")]
        );
        assert_eq!(
            ["(s)", " of 3", ": 3", " "].map(parse_leading_number),
            [None; 4]
        );
    }
}
