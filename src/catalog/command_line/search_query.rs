//! Computes the lines that `grep`, `git grep` or `rg` prints.

use std::ops::Range;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use crate::catalog::{ParsedArgs, SymbolicText};

/// The size limit of a compiled pattern.
const MAX_REGEX_BYTES: usize = 256 << 10;

pub struct SearchQuery {
    regex: Regex,
    is_inverted: bool,
    prints_only_matches: bool,
    searches_binary_files: bool,
    max_count: usize,
    lines_before: usize,
    lines_after: usize,
}

impl SearchQuery {
    /// `file_patterns` are the lines of the `-f` files. Returns `None` if a pattern is unknown or does not compile.
    pub(super) fn parse(
        program: &str,
        parsed: &ParsedArgs,
        file_patterns: &[&str],
    ) -> Option<Self> {
        let mut patterns = Vec::from_iter(
            parsed
                .iter_values("-e --regexp")
                .chain(file_patterns.iter().copied()),
        );
        if !parsed.has("-e --regexp -f --file") {
            patterns.push(&parsed.operands.first()?.text);
        }
        if patterns.is_empty() || patterns.iter().any(|pattern| pattern.has_unknown()) {
            return None;
        }
        let is_ripgrep = program == "rg";
        let translate_pattern = if program == "fgrep" || parsed.has("-F --fixed-strings") {
            escape_literal
        } else if is_ripgrep || parsed.has("-P --perl-regexp") {
            translate_perl
        } else if program == "egrep" || parsed.has("-E --extended-regexp") {
            translate_extended
        } else {
            translate_basic
        };
        let alternatives = patterns.iter().flat_map(|pattern| pattern.split('\n'));
        let alternation = Vec::from_iter(
            alternatives.map(|pattern| format!("(?:{})", translate_pattern(pattern))),
        )
        .join("|");
        let expression = if parsed.has("-x --line-regexp") {
            format!("^(?:{alternation})$")
        } else if parsed.has("-w --word-regexp") {
            format!(r"\b{{start-half}}(?:{alternation})\b{{end-half}}")
        } else {
            alternation
        };
        let ignores_case = match parsed.find_last_option(
            "-i -y --ignore-case --no-ignore-case -S --smart-case --case-sensitive",
        ) {
            Some("-i" | "-y" | "--ignore-case") => true,
            Some("-S" | "--smart-case") => !patterns
                .iter()
                .any(|pattern| pattern.contains(char::is_uppercase)),
            _ => false,
        };
        let regex = Regex::builder()
            .syntax(
                syntax::Config::new()
                    .unicode(false)
                    .utf8(false)
                    .case_insensitive(ignores_case),
            )
            .configure(
                Regex::config()
                    .utf8_empty(false)
                    .nfa_size_limit(Some(MAX_REGEX_BYTES)),
            )
            .build(&expression)
            .ok()?;
        let digit_option = parsed
            .options
            .iter()
            .rev()
            .find_map(|option| option.name.strip_prefix('-')?.parse().ok());
        let context = if parsed.has("--passthru") {
            usize::MAX
        } else {
            parse_count(parsed, "-C --context")
                .or(digit_option)
                .unwrap_or(0)
        };
        Some(Self {
            regex,
            is_inverted: parsed.has("-v --invert-match"),
            prints_only_matches: parsed.has("-o --only-matching"),
            searches_binary_files: parsed.has("-a --text"),
            max_count: parse_count(parsed, "-m --max-count").unwrap_or(usize::MAX),
            lines_before: parse_count(parsed, "-B --before-context").unwrap_or(context),
            lines_after: parse_count(parsed, "-A --after-context").unwrap_or(context),
        })
    }

    /// Returns the zero-based index of each printed line of `text`, with the byte range of that line that is printed.
    pub fn select_lines(&self, text: &str) -> Vec<(usize, Range<usize>)> {
        let mut selected = Vec::new();
        if text.as_bytes().contains(&0) && !self.searches_binary_files {
            return selected;
        }
        let lines = Vec::from_iter(text.lines());
        let matching =
            (0..lines.len()).filter(|&index| self.regex.is_match(lines[index]) != self.is_inverted);
        let mut next_unprinted = 0;
        for index in matching.take(self.max_count) {
            if self.prints_only_matches {
                selected.extend(
                    self.regex
                        .find_iter(lines[index])
                        .map(|regex_match| (index, regex_match.range())),
                );
                continue;
            }
            let start = index.saturating_sub(self.lines_before).max(next_unprinted);
            next_unprinted = lines
                .len()
                .min((index + 1).saturating_add(self.lines_after));
            selected
                .extend((start..next_unprinted).map(|printed| (printed, 0..lines[printed].len())));
        }
        selected
    }
}

fn parse_count(parsed: &ParsedArgs, options: &str) -> Option<usize> {
    parsed.iter_values(options).last()?.parse().ok()
}

fn escape_literal(pattern: &str) -> String {
    let mut escaped = String::new();
    for character in pattern.chars() {
        if r"\.+*?()|[]{}^$".contains(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}

/// Positive lookaround becomes part of the match, which selects the same lines.
fn translate_perl(pattern: &str) -> String {
    pattern
        .replace(r"\K", "")
        .replace("(?<=", "(?:")
        .replace("(?=", "(?:")
}

fn translate_basic(pattern: &str) -> String {
    translate_posix(pattern, "+?|(){}")
}

fn translate_extended(pattern: &str) -> String {
    translate_posix(pattern, "")
}

/// `escaped_operators` are the characters that are operators after a backslash, and literals otherwise.
fn translate_posix(pattern: &str, escaped_operators: &str) -> String {
    let mut translated = String::new();
    let mut characters = pattern.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => match characters.next() {
                Some(operator) if escaped_operators.contains(operator) => translated.push(operator),
                escaped => translated.extend(['\\', escaped.unwrap_or('\\')]),
            },
            '*' if translated.is_empty() => translated.push_str(r"\*"),
            '[' => {
                let rest = characters.as_str();
                let length = find_bracket_end(rest).unwrap_or(rest.len());
                let members = rest[..length]
                    .replace('\\', r"\\")
                    .replace('[', r"\[")
                    .replace(r"\[:", "[:");
                translated.extend(["[", &members]);
                characters = rest[length..].chars();
            }
            _ if escaped_operators.contains(character) => translated.extend(['\\', character]),
            _ => translated.push(character),
        }
    }
    translated
}

/// Returns the offset of the `]` that closes a bracket expression. `members` is the text after its
/// `[`.
fn find_bracket_end(members: &str) -> Option<usize> {
    let first_member = usize::from(members.starts_with('^'));
    let mut offsets = members.match_indices(']').map(|(offset, _)| offset);
    offsets.find(|&offset| {
        let before = &members[..offset];
        let closes_class =
            before.ends_with(':') && before.matches("[:").count() > before.matches(":]").count();
        offset > first_member && !closes_class
    })
}
