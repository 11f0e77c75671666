//! Detects entries that "don't ask again" created and that will never match another call.

use crate::command_redaction::contains_secret;
use crate::harness::claude_code::PermissionEntry;
use crate::shell::{ParseErrorKind, Script, Shell};
use crate::word_set::WordSet;

/// Words that only occur inside a compound command, which the harness never matches whole.
const COMPOUND_KEYWORDS: WordSet =
    WordSet::new("do done then else elif fi esac for while until if case ! { } {} ;;");

/// An exact entry that exceeds either of these limits is considered single-use.
const MAX_REUSABLE_WORDS: usize = 7;
const MAX_REUSABLE_BYTES: usize = 80;

pub fn find_unusable_reason(entry: &str) -> Option<&'static str> {
    if contains_secret(entry) {
        return Some("holds a secret; remove the entry and rotate the secret");
    }
    if entry.trim() != entry || entry.contains('\u{a0}') {
        return Some("has a stray blank or a no-break space");
    }
    let parsed = PermissionEntry::parse(entry);
    if parsed.tool.contains('(') {
        return Some("has no closing parenthesis");
    }
    let pattern = parsed.get_pattern_for_tool("Bash")?.0;
    let command = pattern.trim_suffix(":*");
    let first_word = command.split_whitespace().next().unwrap_or_default();
    let is_fragment = COMPOUND_KEYWORDS.contains(first_word)
        || first_word.starts_with("__NEW_LINE")
        || first_word.starts_with('#')
        || first_word.len() == 2 && first_word.ends_with(':')
        || first_word.bytes().all(|byte| byte.is_ascii_digit());
    let script = Shell::Bash.parse_script(command);
    if is_fragment {
        Some("is a fragment of a longer command")
    } else if has_unclosed_quote(&script) {
        Some("has an unclosed quote")
    } else if !pattern.contains('*') && is_single_use(&script) {
        Some("is one whole command, unlikely to recur")
    } else {
        None
    }
}

fn has_unclosed_quote(script: &Script) -> bool {
    script
        .parse_error
        .is_some_and(|error| error.kind != ParseErrorKind::TooDeep)
        && ['\'', '"', '`']
            .into_iter()
            .any(|quote| script.source.matches(quote).count() % 2 == 1)
}

fn is_single_use(script: &Script) -> bool {
    let commands = script.collect_commands();
    let words: Vec<_> = commands
        .iter()
        .flat_map(|command| command.get_words())
        .collect();
    script.source.len() > MAX_REUSABLE_BYTES
        || commands.len() != 1
        || words.len() > MAX_REUSABLE_WORDS
        || words.iter().any(|word| {
            word.as_literal()
                .is_none_or(|text| text.contains(char::is_whitespace))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unusable_entries_report_reason() {
        for (entry, expected_reason) in [
            ("Bash(done)", "fragment"),
            ("Bash(for:*)", "fragment"),
            ("Bash(echo \"a:*)", "unclosed"),
            ("Bash(git commit -m 'fix the parser')", "whole command"),
            ("Bash(cd sub && make)", "whole command"),
            ("Bash(API_KEY=abc123 make *)", "secret"),
            ("Bash(make", "parenthesis"),
            ("Bash(E:)", "fragment"),
            (" Bash(make) ", "stray blank"),
            ("Bash(make\u{a0}all)", "no-break space"),
        ] {
            assert!(
                find_unusable_reason(entry).is_some_and(|reason| reason.contains(expected_reason)),
                "{entry}"
            );
        }
        for entry in [
            "Bash",
            "Bash(git push)",
            "Bash(npm run check:fix)",
            "Bash(docker ps:*)",
            "Read(done)",
        ] {
            assert_eq!(find_unusable_reason(entry), None, "{entry}");
        }
    }
}
