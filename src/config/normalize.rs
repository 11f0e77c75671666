//! Normalizes a knob value: quotes, a trailing comment, letter case and a leading `~`.

use std::path::Path;

use super::one_line;
use super::rule_names::{RULE_CLASSES, RuleClass};
use super::table::{Knob, ValueType, find_closest_name};

const QUOTES: [(char, char); 4] = [('"', '"'), ('\'', '\''), ('“', '”'), ('‘', '’')];

/// Returns `source_text`, the text after `=`, without its quotes and trailing comment.
pub fn parse_raw_value<'a>(knob: &Knob, source_text: &'a str) -> Result<&'a str, String> {
    let is_free_text = matches!(
        knob.value_type,
        ValueType::Prose | ValueType::Reason | ValueType::Argument | ValueType::Entry
    );
    if let Some((quoted, rest)) = split_quoted(source_text)
        && (rest.is_empty() || rest.starts_with('#'))
    {
        return Ok(quoted);
    }
    if !is_free_text && source_text.starts_with(QUOTES.map(|(open, _)| open)) {
        return Err(format!(
            "{} has an open quote, or text after its quotes; write one value a line",
            knob.name
        ));
    }
    let Some(offset) = find_comment_start(source_text) else {
        return Ok(source_text);
    };
    let value = source_text[..offset].trim_end();
    match knob.value_type {
        ValueType::Prose | ValueType::Reason if !value.is_empty() => Ok(source_text),
        // A multi-word argument is a script or prose, in which `#` is literal.
        ValueType::Argument if value.contains(char::is_whitespace) => Ok(source_text),
        ValueType::Entry if value.contains('(') && !value.ends_with(')') => Ok(source_text),
        ValueType::Path | ValueType::PathOrNone | ValueType::Glob | ValueType::Argument
            if !is_standalone_hash(source_text, offset) =>
        {
            Err(format!(
                "{} has a # that may be a comment or part of the value; put a blank after it, or quote the value",
                knob.name
            ))
        }
        _ => Ok(value),
    }
}

/// Splits `source_text`, which must start with a quote, into the quoted content and the remainder.
fn split_quoted(source_text: &str) -> Option<(&str, &str)> {
    let (quoted, rest) = QUOTES
        .iter()
        .find_map(|&(open, close)| source_text.strip_prefix(open)?.split_once(close))?;
    Some((quoted, rest.trim_start()))
}

/// Returns the offset of the first `#` in `text` that may start a comment.
fn find_comment_start(text: &str) -> Option<usize> {
    text.match_indices('#')
        .map(|(offset, _)| offset)
        .find(|&offset| {
            if offset == 0 {
                is_standalone_hash(text, 0)
            } else {
                text[..offset].ends_with(char::is_whitespace)
            }
        })
}

/// Returns true if the `#` at `offset` is followed by whitespace, another `#` or the end of `text`.
fn is_standalone_hash(text: &str, offset: usize) -> bool {
    text[offset + 1..]
        .chars()
        .next()
        .is_none_or(|next| next.is_whitespace() || next == '#')
}

/// Returns the member of the space-separated `choices` that equals `value`, ignoring case.
fn find_choice(choices: &'static str, value: &str) -> Option<&'static str> {
    choices
        .split(' ')
        .find(|choice| choice.eq_ignore_ascii_case(value))
}

fn parse_choice(name: &str, choices: &'static str, value: &str) -> Result<String, String> {
    match find_choice(choices, value) {
        Some(choice) => Ok(choice.to_owned()),
        None => Err(format!(
            "{name} is '{value}', and must be one of: {}",
            choices.replace(' ', ", ")
        )),
    }
}

pub fn strip_quotes(source_text: &str) -> &str {
    match split_quoted(source_text) {
        Some((quoted, "")) => quoted,
        _ => source_text,
    }
}

/// Validates `key` and `value` for `knob`, and returns their canonical form. The error describes
/// the valid values.
pub fn normalize_setting(knob: &Knob, key: &str, value: &str) -> Result<(String, String), String> {
    let name = knob.name;
    let value = match knob.value_type {
        ValueType::Name
        | ValueType::Tool
        | ValueType::Path
        | ValueType::Glob
        | ValueType::Entry
            if value.is_empty() =>
        {
            return Err(format!("{name} needs a value"));
        }
        ValueType::Glob if has_multiple_globs(value) => {
            return Err(format!(
                "{name} is '{value}', which reads as several globs; write one a line, or ? for a blank or a comma in a name"
            ));
        }
        ValueType::Glob if !crate::glob::is_valid(value) => {
            return Err(format!(
                "{name} is '{value}', which is not a valid glob; close each [ and {{, use at most 10 brace groups, and do not end it with a backslash"
            ));
        }
        ValueType::PowerShellHost if !value.is_empty() && !is_powershell_host(value) => {
            return Err(format!(
                "{name} is '{value}', and must be empty or a program named pwsh or powershell"
            ));
        }
        ValueType::RuleLevel => {
            return Ok((
                parse_rule_name(knob, key)?.to_owned(),
                parse_choice(name, "off advise on", value)?,
            ));
        }
        ValueType::Reason => {
            let pattern = one_line::normalize_pattern(key)
                .map_err(|cause| format!("{name}[{key}] {cause}"))?;
            return Ok((pattern, value.to_owned()));
        }
        ValueType::Count => match value.parse::<u32>() {
            Ok(count @ 1..=1_000_000) => count.to_string(),
            _ => {
                return Err(format!(
                    "{name} is '{value}', and must be a whole number from 1 to 1000000, with no unit"
                ));
            }
        },
        ValueType::OneOf(choices) => parse_choice(name, choices, value)?,
        ValueType::Tool => find_choice(knob.default, value).unwrap_or(value).to_owned(),
        ValueType::Path
        | ValueType::PathOrNone
        | ValueType::Argument
        | ValueType::PowerShellHost => expand_tilde(value),
        ValueType::Name
        | ValueType::Glob
        | ValueType::Entry
        | ValueType::Words
        | ValueType::Prose => value.to_owned(),
    };
    Ok((key.to_owned(), value))
}

/// Returns true if `value` is a list such as `*.a *.b` or `a, b`. As one glob it would match
/// nothing, and so protect nothing.
fn has_multiple_globs(value: &str) -> bool {
    value
        .split_whitespace()
        .skip(1)
        .any(|word| word.starts_with(['*', '.', '!']))
        || (value.contains(',') && !value.contains('{'))
}

fn parse_rule_name(knob: &Knob, key: &str) -> Result<&'static str, String> {
    match RULE_CLASSES
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(key))
    {
        Some((_, RuleClass::Grant)) => Err(format!(
            "{key} is a grant rule, and {} sets steering and blocking rules only; \
             narrow grants with GUARD_KIT_RO_BINS, GUARD_KIT_WRITE_BINS or GUARD_KIT_CATALOG_OFF",
            knob.name
        )),
        Some((name, _)) => Ok(*name),
        None => {
            let suggestion = find_closest_name(key, RULE_CLASSES.iter().map(|(name, _)| *name));
            Err(format!(
                "{} names no rule '{key}'; did you mean {suggestion}?",
                knob.name
            ))
        }
    }
}

/// Replaces a leading `~` in `path` with the home directory.
pub fn expand_tilde(path: &str) -> String {
    if Path::new(path).starts_with("~")
        && let Some(home) = std::env::home_dir()
    {
        return format!("{}{}", home.display(), &path[1..]);
    }
    path.to_owned()
}

fn is_powershell_host(program: &str) -> bool {
    let name = program
        .rsplit(std::path::is_separator)
        .next()
        .unwrap_or(program);
    matches!(
        name.strip_suffix(std::env::consts::EXE_SUFFIX)
            .unwrap_or(name),
        "pwsh" | "powershell"
    )
}
