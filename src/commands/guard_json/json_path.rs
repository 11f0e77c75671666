//! The paths of `--guard-json field`: `.` alone, or steps `.name`, `."key"`, `["key"]`, `[3]` and `[-1]`.

use serde_json::{Deserializer, Value};

/// Returns the value at `path`, or `None` if `path` is malformed or a step does not match the
/// value's type.
pub fn select_value<'a>(mut value: &'a Value, mut path: &str) -> Option<&'a Value> {
    if !path.starts_with('.') {
        return None;
    }
    if path == "." {
        return Some(value);
    }
    while !path.is_empty() {
        (value, path) = apply_step(value, path)?;
    }
    Some(value)
}

fn apply_step<'a, 'p>(value: &'a Value, path: &'p str) -> Option<(&'a Value, &'p str)> {
    match path.as_bytes() {
        [b'.', b'"', ..] => select_quoted_member(value, &path[1..]),
        [b'.', b'A'..=b'Z' | b'a'..=b'z' | b'_', ..] => {
            let rest =
                path[1..].trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
            Some((value.get(&path[1..path.len() - rest.len()])?, rest))
        }
        [b'[', b'"', ..] => {
            let (member, rest) = select_quoted_member(value, &path[1..])?;
            Some((member, rest.strip_prefix(']')?))
        }
        [b'[', b'0'..=b'9' | b'-', ..] => {
            let (index, rest) = path[1..].split_once(']')?;
            let index = index.parse::<isize>().ok()?;
            let array = value.as_array()?;
            let origin = if index < 0 { array.len() } else { 0 };
            Some((array.get(origin.checked_add_signed(index)?)?, rest))
        }
        _ => None,
    }
}

/// Returns the member of `value` named by the JSON string at the start of `path`, and the rest of
/// `path`.
fn select_quoted_member<'a, 'p>(value: &'a Value, path: &'p str) -> Option<(&'a Value, &'p str)> {
    let mut strings = Deserializer::from_str(path).into_iter::<String>();
    let key = strings.next()?.ok()?;
    Some((value.get(key)?, &path[strings.byte_offset()..]))
}
