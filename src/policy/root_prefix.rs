//! Converts absolute paths inside the project to relative paths.

use std::path::Path;

use super::call::{Call, Edit};
use super::respell;
use crate::path;
use crate::shell::{Shell, Word};

/// Returns the resolved and logical paths of the project root, each with a trailing slash.
pub fn list_root_prefixes(call: &Call) -> impl Iterator<Item = String> {
    let roots = &call.project.roots;
    let root_paths = [
        Some(&roots.root),
        Some(&roots.logical_root).filter(|logical_root| **logical_root != roots.root),
    ];
    root_paths
        .into_iter()
        .flatten()
        .filter(|root| root.parent().is_some())
        .map(|root| path::to_slash_string(root) + "/")
}

/// Returns the rest of `word` if it starts with the project root.
pub fn strip_root_prefix<'w>(call: &Call, word: &'w Word) -> Option<&'w str> {
    let value = word.as_literal().filter(|value| path::is_rooted(value))?;
    list_root_prefixes(call)
        .find_map(|prefix| value.strip_prefix(&prefix))
        .map(|root_relative_path| root_relative_path.trim_start_matches('/'))
}

/// Converts `relative_path`, which is relative to the project root, to a path relative to
/// `call.cwd`.
pub fn make_relative_to_cwd(call: &Call, root_relative_path: &str) -> Option<String> {
    let relative_cwd = call.cwd.strip_prefix(call.project.root()).ok()?;
    let (parent_count, rest) =
        relative_cwd
            .ancestors()
            .enumerate()
            .find_map(|(parent_count, ancestor)| {
                let rest = root_relative_path.strip_prefix(&path::to_slash_string(ancestor))?;
                let rest = if ancestor == Path::new("") || rest.is_empty() {
                    rest
                } else {
                    rest.strip_prefix('/')?
                };
                Some((parent_count, rest))
            })?;
    Some(match "../".repeat(parent_count) + rest {
        relative if relative.is_empty() => ".".to_owned(),
        relative if relative.starts_with(['-', '+', '~', '=', '#']) => format!("./{relative}"),
        relative => relative,
    })
}

/// Formats `word` as a relative path. If `is_program`, it retains a slash so that the shell does
/// not search `PATH`.
pub fn format_relative_word(call: &Call, word: &Word, is_program: bool) -> Option<String> {
    let relative = make_relative_to_cwd(call, strip_root_prefix(call, word)?)?;
    let relative = if is_program && !relative.contains('/') {
        format!("./{relative}")
    } else {
        relative
    };
    if word.is_unquoted() {
        Some(relative)
    } else if word.has_glob() {
        None
    } else {
        Some(Shell::Bash.quote_word(&relative).into_owned())
    }
}

/// Returns the edits that make `words` relative and prepend `prefix`. Each word is paired with
/// whether it is a program name.
pub fn build_relative_edits(
    call: &Call,
    words: &[(&Word, bool)],
    prefix: &str,
) -> Option<Vec<Edit>> {
    let mut relative_edits = Vec::new();
    for &(word, is_program) in words {
        let relative = format_relative_word(call, word, is_program)?;
        relative_edits.push(Edit::new(word.span, prefix.to_owned() + &relative));
    }
    Some(relative_edits)
}

/// Returns the edits that make `words` relative, with or without `./`, if an additional command
/// then matches an allow entry.
pub fn build_allowlist_edits(call: &Call, words: &[(&Word, bool)]) -> Vec<Edit> {
    if words.is_empty() || call.is_oversized() || !respell::has_fixed_directory(call) {
        return Vec::new();
    }
    for prefix in ["", "./"] {
        if let Some(candidate_edits) = build_relative_edits(call, words, prefix)
            && respell::improves_coverage(call, &call.parse_with_edits(&candidate_edits))
        {
            return candidate_edits;
        }
    }
    Vec::new()
}
