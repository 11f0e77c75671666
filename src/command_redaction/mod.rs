//! Redacts the credentials in a command, or in text that quotes one, before it is stored or reported.
//!
//! It combines the patterns that `redact` recognizes with the catalog's table of programs that take credentials.

mod arguments;
mod lexer;
mod scanner;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cell::{LazyCell, RefCell};
use std::ops::Range;
use std::path::Path;

use serde_json::Value;

use crate::config::patterns::PathPatternSet;
use crate::config::table::GUARD_KIT_SECRET_PATHS;
use crate::redact::{self, PLACEHOLDER};
use crate::word_set::WordSet;

/// A message is searched for at most this many of its command's secrets.
const MAX_SEARCHED_SECRETS: usize = 64;
/// A shorter value would match unrelated text in a message.
const MIN_SEARCHED_SECRET_BYTES: usize = 4;
const MAX_PATH_BYTES: usize = 1024;

/// Redacts `text`, with the default secret paths.
pub fn redact_text(text: &str) -> Cow<'_, str> {
    redact_command(text, &[])
}

/// Redacts `command`. `secret_paths` are the project's globs, in addition to the default ones.
pub fn redact_command<'a>(command: &'a str, secret_paths: &[String]) -> Cow<'a, str> {
    redact::replace_ranges(command, find_command_secrets(command, secret_paths))
}

pub fn contains_secret(text: &str) -> bool {
    !find_secrets(text, &[]).is_empty()
}

/// Redacts a `message` about `command`. The message may quote a secret without the context that identifies it,
/// or only a part of it, so if `command` has a secret then the text in backquotes is omitted too.
pub fn redact_message(message: &str, command: &str, secret_paths: &[String]) -> String {
    let secrets = find_command_secrets(command, secret_paths);
    let message = match (message.find('`'), message.rfind('`')) {
        (Some(first), Some(last)) if !secrets.is_empty() => {
            format!("{}`…`{}", &message[..first], &message[last + 1..])
        }
        _ => message.to_owned(),
    };
    let mut ranges = find_secrets(&message, secret_paths);
    for range in secrets.into_iter().take(MAX_SEARCHED_SECRETS) {
        let secret = lexer::strip_quotes(&command[range]);
        if secret.len() >= MIN_SEARCHED_SECRET_BYTES {
            ranges.extend(
                message
                    .match_indices(secret)
                    .map(|(offset, _)| offset..offset + secret.len()),
            );
        }
    }
    redact::replace_ranges(&message, ranges).into_owned()
}

/// Redacts each string in `value`, and the whole value of each key that names a credential.
pub fn redact_json(value: &Value) -> Value {
    match value {
        Value::String(text) => redact_text(text).into(),
        Value::Array(items) => items.iter().map(redact_json).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, value)| {
                (
                    key.clone(),
                    if redact::is_redacted_name(key) {
                        PLACEHOLDER.into()
                    } else {
                        redact_json(value)
                    },
                )
            })
            .collect(),
        other => other.clone(),
    }
}

/// Like [`find_secrets`], but retains the latest result. A hook redacts its command for the history
/// and for each log.
fn find_command_secrets(command: &str, secret_paths: &[String]) -> Vec<Range<usize>> {
    #[derive(Default)]
    struct Scan {
        command: String,
        secret_paths: Vec<String>,
        secrets: Vec<Range<usize>>,
    }
    thread_local!(static LATEST_SCAN: RefCell<Scan> = RefCell::default());
    LATEST_SCAN.with_borrow_mut(|scan| {
        if scan.command != command || scan.secret_paths != secret_paths {
            *scan = Scan {
                command: command.to_owned(),
                secret_paths: secret_paths.to_vec(),
                secrets: find_secrets(command, secret_paths),
            };
        }
        scan.secrets.clone()
    })
}

fn find_secrets(text: &str, secret_paths: &[String]) -> Vec<Range<usize>> {
    let root = Path::new("/");
    let patterns = LazyCell::new(|| {
        let mut patterns = PathPatternSet::default();
        let defaults = GUARD_KIT_SECRET_PATHS.default.split_ascii_whitespace();
        for glob in defaults.chain(secret_paths.iter().map(String::as_str)) {
            patterns.add_pattern(glob, root);
        }
        patterns
    });
    let is_secret_path = |path: &str| {
        (1..=MAX_PATH_BYTES).contains(&path.len())
            && !WordSet::new("1 2 /dev/null").contains(path)
            && patterns.matches_path_or_ancestor(
                &root.join(path.replace('\\', "/").trim_start_matches("./")),
                root,
            )
    };
    let mut ranges = redact::find_secrets(text);
    ranges.extend(scanner::find_secrets(text, &is_secret_path));
    ranges.retain(|range| !range.is_empty());
    ranges
}
