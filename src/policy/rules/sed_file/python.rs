//! Detects inline Python that reads a file, replaces fixed text and writes it back. The check is
//! textual, and prefers false negatives.

use std::collections::BTreeSet;

use crate::catalog::LauncherKind;
use crate::policy::call::{Call, Invocation};
use crate::shell::{Word, join_literal_parts};

const DYNAMIC_TEXT_CALLS: [&str; 6] = [
    ".format(", ".index(", ".find(", ".join(", ".split(", "input(",
];

/// Word prefixes that indicate computed text. The last six start f-strings.
const DYNAMIC_TEXT_PREFIXES: [&str; 9] = [
    "import ", "re.", "sys.", "f'", "f\"", "rf'", "rf\"", "fr'", "fr\"",
];

/// The maximum number of `open(` calls checked. Each is scanned to the end of its arguments.
const MAX_OPEN_CALLS: usize = 64;

pub fn is_literal_rewrite(call: &Call, invocation: &Invocation) -> bool {
    let version = invocation.get_program_name().strip_prefix("python");
    let is_python =
        version.is_some_and(|version| version.chars().all(|c| c.is_ascii_digit() || c == '.'));
    is_python
        && invocation.launcher_kind == LauncherKind::Direct
        && get_inline_source(call, invocation).is_some_and(|body| {
            body.contains(".replace(") && has_file_write(&body) && !has_dynamic_text(&body)
        })
}

/// Returns the string literals in the inline source of `invocation` that name an existing file.
pub fn list_named_files(call: &Call, invocation: &Invocation) -> Option<Vec<String>> {
    let body = get_inline_source(call, invocation)?;
    let strings: BTreeSet<&str> = body.split(['\'', '"']).collect();
    Some(
        strings
            .into_iter()
            .filter(|name| invocation.cwd.join(name).is_file())
            .map(str::to_owned)
            .collect(),
    )
}

/// Returns the `-c` argument or the stdin heredoc of `invocation`, unless it contains a shell
/// expansion.
fn get_inline_source(call: &Call, invocation: &Invocation) -> Option<String> {
    let mut words = invocation.get_argument_words().iter().map(Word::as_literal);
    while let Some(word) = words.next() {
        match word? {
            "-c" => return words.next()?.map(str::to_owned),
            "-W" | "-X" => drop(words.next()),
            "-u" | "-B" | "-E" | "-I" | "-s" | "-S" | "-O" | "-q" => {}
            "-" => break,
            _ => return None,
        }
    }
    let stdin_redirect = invocation
        .site
        .command
        .redirects
        .iter()
        .rfind(|redirect| redirect.is_stdin_redirect())?;
    let heredoc = call.script().get_heredoc(stdin_redirect)?;
    join_literal_parts(&heredoc.parts).filter(|body| heredoc.is_quoted || !body.contains('$'))
}

fn has_file_write(body: &str) -> bool {
    body.contains(".write_text(")
        || body
            .match_indices("open(")
            .take(MAX_OPEN_CALLS)
            .any(|(offset, _)| has_write_mode(body, offset))
}

/// Returns true if the `open(` call at `offset` in `source` has a write or append mode.
fn has_write_mode(source: &str, offset: usize) -> bool {
    let arguments = source[offset + "open(".len()..]
        .split([')', '\n'])
        .next()
        .unwrap_or_default();
    // The first argument of `open()` is the file, but that of `Path.open()` is the mode.
    let is_method = source[..offset].ends_with('.');
    arguments
        .split(',')
        .skip(usize::from(!is_method))
        .any(|argument| {
            let Some(mode) = argument.split(['\'', '"']).nth(1) else {
                return false;
            };
            mode.contains(['w', 'a']) && mode.chars().all(|c| "wabt+".contains(c))
        })
}

fn has_dynamic_text(body: &str) -> bool {
    DYNAMIC_TEXT_CALLS.iter().any(|call| body.contains(call))
        || DYNAMIC_TEXT_PREFIXES.iter().any(|word| {
            body.match_indices(word)
                .any(|(offset, _)| is_word_start(body, offset))
        })
        || body
            .match_indices('%')
            .any(|(offset, _)| is_format_operator(body, offset))
        || body.split('[').skip(1).any(is_slice_subscript)
}

fn is_word_start(source: &str, offset: usize) -> bool {
    !source[..offset].ends_with(|c: char| c.is_alphanumeric() || "_.'\"/-".contains(c))
}

/// Returns true if the `%` at `offset` in `source` follows a string literal or a space.
fn is_format_operator(source: &str, offset: usize) -> bool {
    source[..offset].trim_end().ends_with(['\'', '"']) || source[..offset].ends_with(' ')
}

/// Returns true if `text`, which follows a `[`, starts with a slice such as `1:2]`.
fn is_slice_subscript(text: &str) -> bool {
    let Some((subscript, _)) = text.split_once(']') else {
        return false;
    };
    subscript.contains(':') && !subscript.contains(['\'', '"', '\n'])
}
