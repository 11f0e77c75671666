//! Splits text into simple commands, as slices of that text.
//!
//! The parsers in `shell` need to know the language, and stop at the first syntax error. Redaction also receives
//! truncated commands, allow entries and messages, so this lexer accepts any text, in both languages at once.

use std::mem;

#[derive(Default)]
pub(super) struct Command<'a> {
    /// The words, including their quotes.
    pub words: Vec<&'a str>,
    pub output_files: Vec<&'a str>,
    /// Here-strings and heredoc bodies.
    pub inline_inputs: Vec<&'a str>,
    /// Whether a pipe or a redirect supplies input.
    pub has_input: bool,
}

/// The operator that precedes a word.
#[derive(Clone, Copy, Default)]
enum Redirect {
    #[default]
    None,
    Input,
    Output,
    HereString,
    Heredoc,
}

/// The maximum number of backslashes before a quote that delimits a nested string.
const MAX_ESCAPE_COUNT: usize = 7;

pub(super) fn split_commands(text: &str) -> Vec<Command<'_>> {
    let mut commands = Vec::new();
    let mut command = Command::default();
    let mut redirect = Redirect::None;
    // The index of a command, and the delimiter of its heredoc.
    let mut pending_heredocs = Vec::new();
    let mut remainder = text;
    while let Some(&byte) = remainder.as_bytes().first() {
        let length = match remainder.as_bytes() {
            [b' ' | b'\t' | b'\r', ..] => 1,
            [b'\\' | b'`', b'\n', ..] => 2,
            [b'\\' | b'`', b'\r', b'\n', ..] => 3,
            [b'\n' | b';' | b'&' | b'|' | b'(' | b')', ..] if !remainder.starts_with("&>") => {
                if !command.words.is_empty()
                    || !command.output_files.is_empty()
                    || !command.inline_inputs.is_empty()
                {
                    commands.push(mem::take(&mut command));
                }
                command.has_input |= byte == b'|';
                redirect = Redirect::None;
                if remainder.starts_with("||") {
                    command.has_input = false;
                    remainder = &remainder[1..];
                }
                remainder = &remainder[1..];
                if byte == b'\n' {
                    for (index, delimiter) in pending_heredocs.drain(..) {
                        let body = take_heredoc_body(&mut remainder, delimiter);
                        if let Some(Command { inline_inputs, .. }) = commands.get_mut(index) {
                            inline_inputs.push(body);
                        }
                    }
                }
                continue;
            }
            [b'<' | b'>' | b'&', ..] if !remainder.starts_with("<(") => {
                let length;
                (redirect, length) = parse_redirect(remainder);
                command.has_input |= byte == b'<';
                length
            }
            // A comment is a command of one word, so that an apostrophe in it opens no string.
            [b'#', b' ', ..] if command.words.is_empty() => {
                let length = remainder.find('\n').unwrap_or(remainder.len());
                command.words.push(&remainder[1..length]);
                length
            }
            _ => {
                let word = &remainder[..measure_word(remainder)];
                let is_descriptor =
                    word.len() == 1 && byte.is_ascii_digit() && remainder[1..].starts_with('>');
                match mem::take(&mut redirect) {
                    Redirect::None if is_descriptor => {}
                    Redirect::None => {
                        command.has_input |= word.contains("<(");
                        command.words.push(word);
                    }
                    Redirect::Input if word.starts_with("<(") => command.words.push(word),
                    Redirect::Input => {}
                    Redirect::Output => command.output_files.push(word),
                    Redirect::HereString => command.inline_inputs.push(word),
                    Redirect::Heredoc => {
                        pending_heredocs
                            .push((commands.len(), word.trim_matches(['\'', '"', '\\'])));
                    }
                }
                word.len()
            }
        };
        remainder = &remainder[length..];
    }
    commands.push(command);
    commands
}

/// Returns the redirect at the start of `text`, and the length of its operator.
fn parse_redirect(text: &str) -> (Redirect, usize) {
    match text.as_bytes() {
        [b'<', b'<', b'<', ..] => (Redirect::HereString, 3),
        [b'<', b'<', b'-', ..] => (Redirect::Heredoc, 3),
        [b'<', b'<', ..] => (Redirect::Heredoc, 2),
        [b'<', ..] => (Redirect::Input, 1),
        [b'>', b'&' | b'|', ..] => (Redirect::Output, 2),
        _ => (Redirect::Output, 1),
    }
}

/// Removes a heredoc's body and its terminator from the start of `text`, and returns the body.
fn take_heredoc_body<'a>(text: &mut &'a str, delimiter: &str) -> &'a str {
    let source = *text;
    let mut offset = 0;
    for line in source.split_inclusive('\n') {
        if line.trim_start_matches('\t').trim_end_matches(['\r', '\n']) == delimiter {
            *text = &source[offset + line.len()..];
            return &source[..offset.saturating_sub(1)];
        }
        offset += line.len();
    }
    *text = &source[offset..];
    source
}

/// Returns the length of the word at the start of `text`, which is at least 1.
fn measure_word(text: &str) -> usize {
    let bytes = text.as_bytes();
    let mut offset = 0;
    let mut substitution_depth = 0;
    while offset < bytes.len() {
        offset += match &bytes[offset..] {
            [b'$' | b'<', b'(', ..] => {
                substitution_depth += 1;
                2
            }
            [b'(', ..] if substitution_depth > 0 => {
                substitution_depth += 1;
                1
            }
            [b')', ..] if substitution_depth > 0 => {
                substitution_depth -= 1;
                1
            }
            // A PowerShell here-string. Without a terminator it extends to the end of `text`.
            [b'@', quote @ (b'\'' | b'"'), b'\r' | b'\n', ..] => {
                let terminator = [b'\n', *quote, b'@'];
                memchr::memmem::find(&bytes[offset..], &terminator)
                    .map_or(bytes.len(), |index| index + 3)
            }
            [b'`', b'\r' | b'\n', ..] if offset > 0 => break,
            [quote @ (b'\'' | b'`'), content @ ..] => {
                memchr::memchr(*quote, content).map_or(1, |index| index + 2)
            }
            [b'\\' | b'"', ..] => measure_escape_or_string(&bytes[offset..]),
            [
                b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>',
                ..,
            ] if substitution_depth == 0 => {
                break;
            }
            _ => 1,
        };
    }
    offset.clamp(1, bytes.len())
}

/// Returns the length of the escape sequence or the double-quoted string at the start of `bytes`. A string that is nested
/// in another has backslashes before its quotes, and ends at the next quote with as many. An unmatched quote is literal.
fn measure_escape_or_string(bytes: &[u8]) -> usize {
    let escape_count = bytes
        .iter()
        .take(MAX_ESCAPE_COUNT)
        .take_while(|byte| **byte == b'\\')
        .count();
    if bytes.get(escape_count) != Some(&b'"') {
        return 2;
    }
    let content = &bytes[escape_count + 1..];
    let terminator = memchr::memchr_iter(b'"', content).find(|&index| {
        let count = content[..index]
            .iter()
            .rev()
            .take_while(|byte| **byte == b'\\')
            .count();
        count == escape_count || (escape_count == 0 && count % 2 == 0)
    });
    escape_count + 1 + terminator.map_or(0, |index| index + 1)
}

/// Returns `word` without the quotes that enclose all of it.
pub(super) fn strip_quotes(word: &str) -> &str {
    for (prefix, terminator) in [
        ("'", "'"),
        ("\"", "\""),
        ("\\\"", "\\\""),
        ("$'", "'"),
        ("@'", "'@"),
        ("@\"", "\"@"),
    ] {
        if let Some(content) = word
            .strip_prefix(prefix)
            .and_then(|suffix| suffix.strip_suffix(terminator))
        {
            return content;
        }
    }
    word
}

/// Returns the part of `word` that may be a nested command: the content of its quotes or of its substitution.
pub(super) fn find_nested_text(word: &str) -> Option<&str> {
    if !word.contains([' ', '\t', '\n', '>', '(']) {
        return None;
    }
    if word.starts_with(' ') {
        return Some(word);
    }
    let Some(start) = word.find(['\'', '"', '`', '(']) else {
        return Some(word);
    };
    let content = &word[start + 1..];
    let terminator = if word[start..].starts_with('(') {
        ')'
    } else {
        char::from(word.as_bytes()[start])
    };
    Some(content[..content.rfind(terminator).unwrap_or(content.len())].trim_end_matches('\\'))
}
