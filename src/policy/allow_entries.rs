//! Matches commands against allow entries, and detects arguments that escape an entry's wildcard
//! path.

use std::ops::Range;

use super::call::Call;
use crate::harness::allow::Pattern;
use crate::path;
use crate::shell::{Command, Shell, Word};

/// How an argument escapes the path that contains an entry's wildcard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WildcardEscape {
    ParentComponent,
    AbsolutePath,
    SecondOperand,
}

/// Returns `words` joined as source text, and joined by value where the value is known.
pub fn format_command_variants(call: &Call, words: &[Word]) -> [String; 2] {
    let values = words
        .iter()
        .map(|word| word.as_literal().unwrap_or(call.get_text(word.span)));
    [
        call.join_source_text(words),
        Vec::from_iter(values).join(" "),
    ]
}

/// Returns true if a committed allow entry matches the source text or the values of `command`.
pub fn has_committed_entry(call: &Call, command: &Command) -> bool {
    let [source_text, values] = format_command_variants(call, command.get_words());
    let is_known = command
        .get_words()
        .iter()
        .all(|word| word.as_literal().is_some());
    call.get_permissions()
        .list_committed_patterns()
        .iter()
        .any(|pattern| pattern.matches(&source_text) || (is_known && pattern.matches(&values)))
}

/// Returns the committed entries whose text, without arguments, equals `command`.
pub fn find_exact_entries<'c>(call: &Call<'c>, command: &Command) -> Vec<Pattern<'c>> {
    let source_text = call.join_source_text(command.get_words());
    call.get_permissions()
        .list_committed_patterns()
        .into_iter()
        .filter(|entry| entry.get_exact_command() == Some(&source_text))
        .collect()
}

/// Yields, for each command in `call` that needs an allow entry, whether the harness matches one.
pub fn iter_coverage(call: &Call) -> impl Iterator<Item = bool> {
    call.sites().iter().filter_map(|site| {
        call.get_permissions()
            .has_matching_allow_entry(call.script(), *site)
    })
}

/// Returns the allow entries that match `words` and are valid in a proof.
pub fn find_covering_entries<'c>(call: &Call<'c>, words: &[&str]) -> Vec<Pattern<'c>> {
    // Quoting distinguishes `make 'a b'` from `make a b`.
    let mut quoted_words = Vec::new();
    for &word in words {
        if word.is_empty() || word.contains(char::is_whitespace) {
            quoted_words.push(Shell::Bash.quote_word(word));
        } else {
            quoted_words.push(word.into());
        }
    }
    let command = quoted_words.join(" ");
    let mut patterns = call.get_permissions().list_allow_patterns();
    patterns.retain(|&pattern| {
        pattern.matches(&command)
            && call
                .get_permissions()
                .is_usable_in_mode(pattern, call.request.mode)
            && find_wildcard_escape(pattern, words).is_none()
    });
    patterns
}

/// Returns the index and escape kind of the first of `words` that escapes a path slot of `pattern`.
/// A slot is a `*` in a token that also contains a `/`.
pub fn find_wildcard_escape(pattern: Pattern, words: &[&str]) -> Option<(usize, WildcardEscape)> {
    find_wildcard_escape_by(pattern, words, |_, _, _| true)
}

/// Returns the first escape that `should_report` accepts. Its arguments are the index of the slot's
/// word, the index of the escaping word, and the escape kind.
pub fn find_wildcard_escape_by(
    pattern: Pattern,
    words: &[&str],
    should_report: impl Fn(usize, usize, WildcardEscape) -> bool,
) -> Option<(usize, WildcardEscape)> {
    if !pattern.0.contains('/') || pattern.0.contains(['?', '[']) {
        return None;
    }
    let captures = pattern.find_captures(&words.join(" "))?;
    let mut start = 0;
    let mut word_ranges: Vec<Range<usize>> = Vec::new();
    for word in words {
        word_ranges.push(start..start + word.len());
        start += word.len() + 1;
    }
    let tokens = pattern.0.strip_suffix(":*").unwrap_or(pattern.0).split(' ');
    let slots = tokens.flat_map(|token| token.matches('*').map(move |_| token));
    for (token, capture) in slots.zip(captures) {
        if !token.contains('/') {
            continue;
        }
        let Some(slot_index) = word_ranges
            .iter()
            .position(|range| capture.start <= range.end)
        else {
            continue;
        };
        for (index, word) in words.iter().enumerate().skip(slot_index) {
            if index != slot_index && word_ranges[index].start > capture.end {
                break;
            }
            if index != slot_index && word.starts_with('-') {
                continue;
            }
            let escape_kind = match classify_escape(token, word) {
                Some(escape_kind) => escape_kind,
                None if index == slot_index || Pattern(token).matches(word) => continue,
                None => WildcardEscape::SecondOperand,
            };
            if should_report(slot_index, index, escape_kind) {
                return Some((index, escape_kind));
            }
        }
    }
    None
}

/// Returns how `word` escapes `token`. The literal directory prefix of `token` is not an escape.
fn classify_escape(token: &str, word: &str) -> Option<WildcardEscape> {
    let source_text = token
        .split('*')
        .next()
        .and_then(|prefix| prefix.rfind('/').map(|end| &prefix[..=end]));
    let suffix = source_text.and_then(|prefix| word.strip_prefix(prefix));
    match suffix.unwrap_or(word) {
        rest if rest.split('/').any(|component| component == "..") => {
            Some(WildcardEscape::ParentComponent)
        }
        rest if suffix.is_none() && (path::is_rooted(rest) || rest.starts_with('~')) => {
            Some(WildcardEscape::AbsolutePath)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn find_escape(pattern: &str, command: &str) -> Option<(usize, WildcardEscape)> {
        find_wildcard_escape(Pattern(pattern), &command.split(' ').collect::<Vec<_>>())
    }

    #[test]
    fn path_outside_wildcard_is_escape() {
        assert_eq!(
            find_escape("rm -rf .tmp/*", "rm -rf .tmp/a .tmp/b -v"),
            None
        );
        assert_eq!(
            find_escape("rm -rf .tmp/*", "rm -rf .tmp/../a"),
            Some((2, WildcardEscape::ParentComponent))
        );
        assert_eq!(
            find_escape("rm -rf .tmp/*", "rm -rf .tmp/a src"),
            Some((3, WildcardEscape::SecondOperand))
        );
        assert_eq!(
            find_escape("bash */checks/c-*.sh", "bash /checks/c-x.sh"),
            Some((1, WildcardEscape::AbsolutePath))
        );
        assert_eq!(find_escape("git add *", "git add ../a /b"), None);
    }

    #[test]
    fn literal_entry_prefix_is_not_escape() {
        assert_eq!(find_escape("ls /var/log/*", "ls /var/log/a"), None);
        assert_eq!(find_escape("ls ../docs/*", "ls ../docs/a"), None);
        assert_eq!(
            find_escape("ls /var/log/*", "ls /var/log/../a"),
            Some((1, WildcardEscape::ParentComponent))
        );
    }
}
