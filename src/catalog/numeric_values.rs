//! The commands that print a count or a date, and the programs that can safely take one as an argument.
//!
//! A numeric value starts with a digit and continues with digits and [`DATE_PUNCTUATION`]. It is empty if its
//! command fails.

use super::{Arg, ArgOrigin, ParsedArgs, SymbolicText, parse_arguments};
use crate::word_set::WordSet;

const DATE_PUNCTUATION: &str = "-:_.TZ";

/// The `date` conversion specifiers that print a numeric value.
const NUMERIC_DATE_SPECIFIERS: &str = "YymdjHMSsFT";

/// The maximum distance of a date from now, in any unit. A distant date may print with a leading `-`.
const MAX_DATE_OFFSET: u8 = 99;

/// The `gh --jq` filters that select a number.
const NUMERIC_GH_FILTERS: WordSet = WordSet::new(".number .databaseId .[0].number .[0].databaseId");

/// Programs in which no pattern or option value can cause a write or an execution.
const NUMERIC_ARG_PROGRAMS: WordSet =
    WordSet::new("grep egrep fgrep rg head tail cut seq date git gh sed");

/// The format of a numeric value that a command prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NumericOutput {
    Unpadded,
    /// May have leading spaces, as the output of BSD `wc` does.
    Padded,
}

/// Returns the format of the output of `argv`, if that output is one numeric value.
pub fn get_numeric_output(argv: &[Arg]) -> Option<NumericOutput> {
    if argv.iter().any(|arg| arg.origin != ArgOrigin::Literal) {
        return None;
    }
    let words: Vec<&str> = argv.iter().map(|arg| arg.text.as_str()).collect();
    let is_numeric = match words.as_slice() {
        ["wc", "-l" | "-c" | "-w" | "-m"] => return Some(NumericOutput::Padded),
        ["nproc"] | ["id", "-u" | "-g"] => true,
        ["grep", options, operands @ ..] => {
            is_grep_count_cluster(options)
                && matches!(operands.len(), 1 | 2)
                && !contains_option(operands)
        }
        ["git", "rev-list", "--count", revisions @ ..] => !contains_option(revisions),
        ["gh", "pr" | "issue" | "run", "list" | "view", ..] => {
            is_numeric_gh_query(&parse_arguments("gh", &argv[1..])?)
        }
        ["date", ..] => is_numeric_date(&parse_arguments("date", &argv[1..])?),
        _ => false,
    };
    if is_numeric {
        Some(NumericOutput::Unpadded)
    } else {
        None
    }
}

/// Returns true if the command `words` copies a numeric value from its input without the padding.
pub fn removes_padding(words: &[&str]) -> bool {
    matches!(words, ["tr", "-d", " " | "[:space:]"])
}

fn contains_option(words: &[&str]) -> bool {
    words.iter().any(|word| word.starts_with('-'))
}

fn is_grep_count_cluster(word: &str) -> bool {
    let Some(letters) = word.strip_prefix('-') else {
        return false;
    };
    letters.contains('c') && letters.chars().all(|letter| "civwxEF".contains(letter))
}

fn is_numeric_gh_query(parsed: &ParsedArgs) -> bool {
    parsed.has("-q --jq")
        && !parsed.has("--help")
        && parsed
            .iter_values("-q --jq")
            .all(|filter| NUMERIC_GH_FILTERS.contains(filter))
}

fn is_numeric_date(parsed: &ParsedArgs) -> bool {
    parsed.has_only("-u --utc -d --date -v")
        && parsed.iter_values("-d --date").all(is_recent_date)
        && parsed.iter_values("-v").count() <= 1
        && parsed.iter_values("-v").all(is_small_date_adjustment)
        && matches!(parsed.operands[..], [format] if is_numeric_date_format(&format.text))
}

/// Checks a value of GNU `date -d`.
fn is_recent_date(date: &str) -> bool {
    let words: Vec<&str> = date.split(' ').collect();
    match words[..] {
        [count, unit, "ago"] => {
            is_small_date_offset(count)
                && matches!(
                    unit.trim_end_matches('s'),
                    "minute" | "hour" | "day" | "week" | "month"
                )
        }
        _ => matches!(date, "now" | "today" | "yesterday" | "tomorrow"),
    }
}

/// Checks a value of BSD `date -v`.
fn is_small_date_adjustment(adjustment: &str) -> bool {
    let Some(count) = adjustment.strip_suffix(['M', 'H', 'd', 'w', 'm']) else {
        return false;
    };
    is_small_date_offset(count.trim_start_matches('-'))
}

fn is_small_date_offset(count: &str) -> bool {
    count
        .parse::<u8>()
        .is_ok_and(|count| count <= MAX_DATE_OFFSET)
}

fn is_numeric_date_format(format: &str) -> bool {
    let Some(fields) = format.strip_prefix("+%") else {
        return false;
    };
    fields.split('%').all(|field| {
        field
            .strip_prefix(|specifier| NUMERIC_DATE_SPECIFIERS.contains(specifier))
            .is_some_and(|suffix| suffix.chars().all(|c| DATE_PUNCTUATION.contains(c)))
    })
}

/// Returns true if `program` may receive `word`, whose unknown parts are numeric values.
///
/// Each value must be part of an operand or of an option's value, whichever of them are empty.
pub fn accepts_numeric_argument(program: &str, word: &str) -> bool {
    if !NUMERIC_ARG_PROGRAMS.contains(program) {
        return false;
    }
    let known_text = word.replace_unknown("");
    if program == "sed" {
        // In any other script, a digit could be a delimiter.
        return known_text
            .chars()
            .all(|c| c.is_ascii_digit() || " ,;$pdq".contains(c));
    }
    let prefix = word.known_prefix();
    if prefix.starts_with("--") {
        return prefix.contains('=');
    }
    !known_text.trim_start_matches(' ').starts_with('-')
}

/// Returns true if `words[index]` is the value of a message option of `git commit`.
pub fn is_commit_message(words: &[&str], index: usize) -> bool {
    matches!(
        words[..index],
        ["git", "commit", .., "-m" | "-am" | "--message"]
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Placeholder;

    #[test]
    fn numeric_output_is_limited_to_counts_and_recent_dates() {
        let cases = [
            ("wc -l", Some(NumericOutput::Padded)),
            ("wc -l file", None),
            ("grep -ci pattern file", Some(NumericOutput::Unpadded)),
            ("grep -c pattern first second", None),
            ("date +%Y-%m-%d", Some(NumericOutput::Unpadded)),
            ("date -d 1900-01-01 +%s", None),
            ("date +%A", None),
        ];
        for (command, expected) in cases {
            let argv: Vec<Arg> = command.split(' ').map(Arg::from_literal).collect();
            assert_eq!(get_numeric_output(&argv), expected, "{command}");
        }
    }

    #[test]
    fn numeric_argument_in_option_name_is_rejected() {
        let value = Placeholder::Unknown;
        assert!(accepts_numeric_argument(
            "head",
            &format!("--lines={value}")
        ));
        assert!(!accepts_numeric_argument(
            "head",
            &format!("--lines{value}")
        ));
        assert!(!accepts_numeric_argument("head", &format!("{value}-n")));
        assert!(!accepts_numeric_argument("rm", &format!("{value}")));
    }
}
