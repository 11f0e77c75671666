//! Formats a command as a short label for a report.

use std::path::Path;

use super::command_prefix;
use crate::path;

/// A longer word is not resolved as a path.
pub const MAX_PATH_BYTES: usize = 1024;

/// Returns the report label of the command `words`, or `None` if it does not start with a plausible
/// program name.
pub fn format_label(words: &[&str], cwd: &Path) -> Option<String> {
    let program = words[0];
    let is_program_name = program
        .starts_with(|c: char| c.is_alphanumeric() || "./~_$\"".contains(c))
        && !program.ends_with([',', ':', ';', ')', ']'])
        && (program.contains('/') || !program.contains([' ', '\n', '(']))
        && program.len() <= MAX_PATH_BYTES;
    if !is_program_name {
        return None;
    }
    let label_words: Vec<_> = command_prefix::select_label_words(words)
        .into_iter()
        .take_while(|word| word.len() <= MAX_PATH_BYTES && !word.contains('\n'))
        .collect();
    let text = make_portable(&label_words.join(" "), cwd);
    if text.is_empty() { None } else { Some(text) }
}

/// Rewrites the unquoted `words` as the quiet profile would respell them, without references to
/// `cwd`, so that an entry works in every clone.
pub fn make_portable(words: &str, cwd: &Path) -> String {
    let cwd_text = path::to_slash_string(cwd);
    let mut words: Vec<&str> = words.split(' ').collect();
    loop {
        match words[..] {
            ["git", "--no-pager", ..] => words.drain(1..2),
            ["git", "-C", directory, ..] if cwd.join(directory) == cwd => words.drain(1..3),
            _ => break,
        };
    }
    let relative = words.iter().enumerate().map(|(index, word)| {
        match word
            .strip_prefix(&cwd_text)
            .and_then(|rest| rest.strip_prefix('/'))
        {
            Some(relative_path) if index == 0 && !relative_path.contains('/') => {
                format!("./{relative_path}")
            }
            Some(relative_path) if !relative_path.is_empty() => relative_path.to_owned(),
            _ => (*word).to_owned(),
        }
    });
    relative.collect::<Vec<_>>().join(" ")
}
