//! Applies one row of the catalog's credential table to a program's arguments.

use super::lexer::strip_quotes;
use crate::catalog::credentials::{CredentialInput, CredentialSyntax};
use crate::word_set::WordSet;

/// Returns the arguments after the subcommand of `syntax`, or `None` if the row does not apply.
pub(super) fn match_syntax<'a, 'w>(
    syntax: &CredentialSyntax,
    arguments: &'w [&'a str],
) -> Option<&'w [&'a str]> {
    if !syntax.allows_global_options && arguments.first() != Some(&syntax.subcommand) {
        return None;
    }
    let mut arguments = arguments;
    for alternatives in syntax.subcommand.split_ascii_whitespace() {
        let index = arguments.iter().position(|word| {
            alternatives
                .split('|')
                .any(|name| name.eq_ignore_ascii_case(word))
        })?;
        arguments = &arguments[index + 1..];
    }
    if syntax.is_launcher {
        arguments = &arguments[..count_leading_options(syntax, arguments)];
    }
    if syntax.required_options.is_empty()
        || arguments
            .iter()
            .any(|word| has_option(word, syntax.required_options))
    {
        return Some(arguments);
    }
    None
}

/// Returns the number of arguments before the command that a launcher runs.
fn count_leading_options(syntax: &CredentialSyntax, arguments: &[&str]) -> usize {
    let mut index = 0;
    while let Some(word) = arguments.get(index).filter(|word| word.starts_with('-')) {
        let takes_next_word = strip_flags(word, syntax.flags).len() == 1;
        index += if takes_next_word { 2 } else { 1 };
    }
    index.min(arguments.len())
}

/// Returns true if `word` is one of `options`, or a cluster of short options that contains one.
pub(super) fn has_option(word: &str, options: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    let is_cluster = name.starts_with('-') && !name.starts_with("--");
    options
        .split(' ')
        .any(|option| match option.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => {
                option == name || (is_cluster && option.len() == 2 && name.contains(&option[1..]))
            }
        })
}

/// Returns the short options in `word` after its leading `flags`.
fn strip_flags<'a>(word: &'a str, flags: &str) -> &'a str {
    word[1..].trim_start_matches(|letter| flags.contains(letter))
}

/// Returns the values in `arguments` that `input` describes, with their quotes.
pub(super) fn find_values<'a>(
    syntax: &CredentialSyntax,
    input: CredentialInput,
    arguments: &[&'a str],
) -> Vec<&'a str> {
    match input {
        CredentialInput::Stdin => Vec::new(),
        CredentialInput::OptionValue(options) => {
            find_option_values(arguments, options, syntax.flags)
        }
        CredentialInput::AttachedValue(option) => arguments
            .iter()
            .filter_map(|word| strip_quotes(word).strip_prefix(option))
            .collect(),
        CredentialInput::NextWord(options) => arguments
            .windows(2)
            .filter(|pair| WordSet::new(options).contains(pair[0]))
            .map(|pair| pair[1])
            .collect(),
        CredentialInput::OptionSuffix(options, separator) => {
            let values = find_option_values(arguments, options, syntax.flags);
            values
                .into_iter()
                .filter_map(|value| find_suffix(value, separator))
                .collect()
        }
        CredentialInput::OperandSuffix(separator) => collect_operands(arguments)
            .into_iter()
            .filter_map(|word| find_suffix(word, separator))
            .collect(),
        CredentialInput::OperandsFrom(index) => collect_operands(arguments)
            .into_iter()
            .skip(index)
            .collect(),
    }
}

/// Returns the operands in `arguments`. An option's separate value counts as an operand, which can only redact more.
fn collect_operands<'a>(arguments: &[&'a str]) -> Vec<&'a str> {
    let end_of_options = arguments
        .iter()
        .position(|word| *word == "--")
        .unwrap_or(arguments.len());
    let operands = arguments[..end_of_options]
        .iter()
        .filter(|word| !word.starts_with('-'));
    operands
        .chain(arguments.iter().skip(end_of_options + 1))
        .copied()
        .collect()
}

/// Returns the text after the first `separator` in `word`. In `key:`, which has no password, the key is the credential.
fn find_suffix(word: &str, separator: char) -> Option<&str> {
    match strip_quotes(word).split_once(separator)? {
        (user, "") if separator == ':' => Some(user),
        (_, suffix) => Some(suffix),
    }
}

fn find_option_values<'a>(arguments: &[&'a str], options: &str, flags: &str) -> Vec<&'a str> {
    let mut values = Vec::new();
    for (index, word) in arguments.iter().enumerate() {
        let word = strip_quotes(word);
        let Some(suffix) = options
            .split(' ')
            .find_map(|option| strip_option(word, option, flags))
        else {
            continue;
        };
        if !suffix.is_empty() {
            values.push(suffix.strip_prefix(['=', ':']).unwrap_or(suffix));
        } else if let Some(next_word) = arguments.get(index + 1)
            && !next_word.starts_with("--")
        {
            values.push(next_word);
        }
    }
    values
}

/// Returns the text that is attached to `option` in `word`, if `word` is that option.
fn strip_option<'a>(word: &'a str, option: &str, flags: &str) -> Option<&'a str> {
    if option.len() == 2 && word.starts_with('-') {
        return strip_flags(word, flags).strip_prefix(&option[1..]);
    }
    let (name, suffix) = word.split_at_checked(option.len())?;
    if name.eq_ignore_ascii_case(option) && (suffix.is_empty() || suffix.starts_with(['=', ':'])) {
        return Some(suffix);
    }
    None
}
