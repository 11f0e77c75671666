//! Brace expansion, for the forms that bash and zsh expand identically.

use super::glob::{PatternChar, collect_text};

/// The maximum number of words that one word may expand to.
const MAX_WORD_COUNT: usize = 256;
/// The maximum length of a word that is expanded.
const MAX_WORD_CHARS: usize = 1024;

const OPEN_BRACE: PatternChar = PatternChar::Unquoted('{');
const CLOSE_BRACE: PatternChar = PatternChar::Unquoted('}');
const COMMA: PatternChar = PatternChar::Unquoted(',');

pub fn has_braces(word: &[PatternChar]) -> bool {
    word.iter()
        .any(|character| matches!(*character, OPEN_BRACE | CLOSE_BRACE))
}

/// Returns the words that `word` expands to, or `None` for nested or unpaired braces.
pub fn expand_braces(word: &[PatternChar]) -> Option<Vec<Vec<PatternChar>>> {
    let mut words = vec![Vec::new()];
    if word.len() > MAX_WORD_CHARS {
        return None;
    }
    let mut rest = word;
    while let Some(open_index) = rest
        .iter()
        .position(|character| matches!(*character, OPEN_BRACE | CLOSE_BRACE))
    {
        let close_index = rest
            .iter()
            .position(|character| *character == CLOSE_BRACE)
            .filter(|close_index| *close_index > open_index)?;
        let alternatives = expand_group(&rest[open_index..=close_index])?;
        if words.len() * alternatives.len() > MAX_WORD_COUNT {
            return None;
        }
        let mut extended_words = Vec::new();
        for prefix in &words {
            for alternative in &alternatives {
                extended_words.push([prefix, &rest[..open_index], alternative].concat());
            }
        }
        words = extended_words;
        rest = &rest[close_index + 1..];
    }
    words.iter_mut().for_each(|word| word.extend(rest));
    // bash drops an empty word and zsh keeps it.
    if words.iter().any(Vec::is_empty) {
        None
    } else {
        Some(words)
    }
}

/// Returns the alternatives of `group`, which includes its enclosing braces.
fn expand_group(group: &[PatternChar]) -> Option<Vec<Vec<PatternChar>>> {
    let contents = &group[1..group.len() - 1];
    if has_braces(contents) {
        return None;
    }
    let text = collect_text(contents);
    let Some((first, last)) = text.split_once("..") else {
        if !contents.contains(&COMMA) {
            return Some(vec![group.to_vec()]);
        }
        return Some(
            contents
                .split(|character| *character == COMMA)
                .map(<[PatternChar]>::to_vec)
                .collect(),
        );
    };
    if !contents
        .iter()
        .all(|character| matches!(character, PatternChar::Unquoted(_)))
    {
        return None;
    }
    let range = parse_range_bound(first)?..=parse_range_bound(last)?;
    if range.is_empty() {
        return None;
    }
    Some(
        range
            .take(MAX_WORD_COUNT + 1)
            .map(|number| {
                number
                    .to_string()
                    .chars()
                    .map(PatternChar::Unquoted)
                    .collect()
            })
            .collect(),
    )
}

/// Parses `text` as a decimal number without a sign or leading zeros.
fn parse_range_bound(text: &str) -> Option<u32> {
    text.parse::<u32>()
        .ok()
        .filter(|number| number.to_string() == text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand_to_string(word: &str) -> Option<String> {
        let words = expand_braces(&word.chars().map(PatternChar::Unquoted).collect::<Vec<_>>())?;
        Some(
            words
                .iter()
                .map(|word| collect_text(word))
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    #[test]
    fn lists_and_ranges_expand_to_cartesian_product() {
        assert_eq!(
            expand_to_string("{a,b}{1..2}.x").as_deref(),
            Some("a1.x a2.x b1.x b2.x")
        );
        assert_eq!(expand_to_string("f{,.bak}").as_deref(), Some("f f.bak"));
        assert_eq!(
            expand_to_string("HEAD@{0}{}").as_deref(),
            Some("HEAD@{0}{}")
        );
    }

    #[test]
    fn shell_dependent_forms_are_rejected() {
        for word in [
            "{a,{b,c}}",
            "a{},b}",
            "{a",
            "a}",
            "{,a}",
            "{a..c}",
            "{01..3}",
            "{3..1}",
            "{1..999}",
            "{..,a}",
        ] {
            assert_eq!(expand_to_string(word), None, "{word}");
        }
    }
}
