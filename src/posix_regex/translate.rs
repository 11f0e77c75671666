//! Validates a pattern against the POSIX grammar and translates it for `regex-automata`. Every
//! literal byte is written as a hex escape, so that none is interpreted as non-POSIX syntax.

use super::Error;
use crate::word_set::WordSet;

const MAX_PATTERN_BYTES: usize = 32 * 1024;

/// POSIX's `RE_DUP_MAX`.
const MAX_REPEAT_COUNT: u32 = 255;

const CHARACTER_CLASSES: WordSet =
    WordSet::new("alnum alpha blank cntrl digit graph lower print punct space upper xdigit");

fn reject_pattern<T>(reason: impl Into<String>) -> Result<T, Error> {
    Err(Error(reason.into()))
}

fn escape_byte(byte: u8) -> String {
    format!(r"\x{byte:02x}")
}

pub(super) fn translate_pattern(pattern: &str) -> Result<String, Error> {
    if pattern.len() > MAX_PATTERN_BYTES {
        return reject_pattern(format!(
            "the pattern is too large: the limit is {MAX_PATTERN_BYTES} bytes"
        ));
    }
    let mut rest = pattern.as_bytes();
    let mut translated = String::new();
    let mut open_group_count = 0;
    let mut is_repeatable = false;
    while let Some(&byte) = rest.split_off_first() {
        let (piece, is_atom) = match byte {
            b'*' | b'+' | b'?' | b'{' if !is_repeatable => {
                return reject_pattern(format!(
                    "`{}` must follow a character, a bracket expression or a group",
                    char::from(byte)
                ));
            }
            b'*' | b'+' | b'?' | b'|' | b'^' | b'$' => (char::from(byte).to_string(), false),
            b'{' => (translate_interval(&mut rest)?, false),
            b'(' => {
                open_group_count += 1;
                ("(?:".to_owned(), false)
            }
            b')' if open_group_count > 0 => {
                open_group_count -= 1;
                (")".to_owned(), true)
            }
            b'.' => (".".to_owned(), true),
            b'[' => (translate_bracket_expression(&mut rest)?, true),
            b'\\' => (translate_escape(&mut rest)?, true),
            _ => (escape_byte(byte), true),
        };
        translated.push_str(&piece);
        is_repeatable = is_atom;
    }
    if open_group_count > 0 {
        reject_pattern("a `(` is never closed")
    } else {
        Ok(translated)
    }
}

/// Translates the byte after a backslash. An escaped letter, digit or one of `` <>`' `` is
/// rejected, since it is undefined in POSIX and special in other dialects.
fn translate_escape(rest: &mut &[u8]) -> Result<String, Error> {
    match rest.split_off_first() {
        None => reject_pattern("the pattern ends in a backslash"),
        Some(&byte) if byte.is_ascii_alphanumeric() || b"<>`'".contains(&byte) => {
            reject_pattern(format!(
                "`\\{}` is not POSIX: there are no backreferences or word boundaries, and a class is spelled like [[:digit:]]",
                char::from(byte)
            ))
        }
        Some(&byte) => Ok(escape_byte(byte)),
    }
}

/// Consumes `rest` up to and including `closer`, and returns the text before `closer`.
fn take_through<'a>(rest: &mut &'a [u8], closer: &[u8]) -> Option<&'a str> {
    let length = rest
        .windows(closer.len())
        .position(|window| window == closer)?;
    let contents = str::from_utf8(&rest[..length]).ok()?;
    *rest = &rest[length + closer.len()..];
    Some(contents)
}

fn parse_repeat_count(digits: &str) -> Option<u32> {
    digits
        .parse()
        .ok()
        .filter(|count| *count <= MAX_REPEAT_COUNT && !digits.starts_with('+'))
}

/// Translates `bounds`, the text between the braces of an interval. Returns `None` if it is invalid.
fn translate_interval_bounds(bounds: &str) -> Option<String> {
    match bounds.split_once(',') {
        None => Some(format!("{{{}}}", parse_repeat_count(bounds)?)),
        Some((min, "")) => Some(format!("{{{},}}", parse_repeat_count(min)?)),
        Some((min, max)) => {
            let min_count = parse_repeat_count(min)?;
            let max_count = parse_repeat_count(max)?;
            if min_count > max_count {
                return None;
            }
            Some(format!("{{{min_count},{max_count}}}"))
        }
    }
}

fn translate_interval(rest: &mut &[u8]) -> Result<String, Error> {
    take_through(rest, b"}").and_then(translate_interval_bounds).ok_or_else(|| {
        Error(format!(
            "an interval is {{m}}, {{m,}} or {{m,n}} with m <= n <= {MAX_REPEAT_COUNT}; write \\{{ for a brace"
        ))
    })
}

enum BracketItem<'a> {
    Byte(u8),
    Class(&'a str),
}

/// Translates the bracket expression after a `[`. In it, a backslash is literal, as are a leading
/// `]` and a leading or final `-`.
fn translate_bracket_expression(rest: &mut &[u8]) -> Result<String, Error> {
    if rest
        .strip_prefix(b":")
        .and_then(|mut lookahead| take_through(&mut lookahead, b":]"))
        .is_some_and(is_class)
    {
        return reject_pattern(
            "a character class must be inside a bracket expression, as in [[:digit:]]",
        );
    }
    let mut translated = String::from("[");
    if let Some(after) = rest.strip_prefix(b"^") {
        *rest = after;
        translated.push('^');
    }
    loop {
        let first = parse_bracket_item(rest)?;
        let last = if is_range_operator(rest) {
            rest.split_off_first();
            Some(parse_bracket_item(rest)?)
        } else {
            None
        };
        translated.push_str(&match (first, last) {
            (BracketItem::Class(name), None) => format!("[:{name}:]"),
            (BracketItem::Byte(byte), None) => escape_byte(byte),
            (BracketItem::Byte(low), Some(BracketItem::Byte(high)))
                if low <= high && !is_range_operator(rest) =>
            {
                format!("{}-{}", escape_byte(low), escape_byte(high))
            }
            _ => {
                return reject_pattern(
                    "a range must have two single-character endpoints in ascending order",
                );
            }
        });
        if let Some(after) = rest.strip_prefix(b"]") {
            *rest = after;
            return Ok(translated + "]");
        }
    }
}

/// Returns true if `rest` starts with a `-` that forms a range in a bracket expression.
fn is_range_operator(rest: &[u8]) -> bool {
    matches!(rest, [b'-', next, ..] if *next != b']')
}

fn is_class(name: &str) -> bool {
    CHARACTER_CLASSES.contains(name)
}

fn parse_bracket_item<'a>(rest: &mut &'a [u8]) -> Result<BracketItem<'a>, Error> {
    match **rest {
        [] => reject_pattern("a `[` is never closed"),
        [b'[', delimiter @ (b':' | b'.' | b'='), ..] => {
            *rest = &rest[2..];
            match (delimiter, take_through(rest, &[delimiter, b']'])) {
                (b':', Some(name)) if is_class(name) => Ok(BracketItem::Class(name)),
                (b':', _) => reject_pattern(format!(
                    "expected a character class [:name:], with one of: {CHARACTER_CLASSES}"
                )),
                (_, Some(name)) if name.len() == 1 => Ok(BracketItem::Byte(name.as_bytes()[0])),
                _ => reject_pattern("[.c.] and [=c=] must contain one ASCII character"),
            }
        }
        [byte, ..] => {
            rest.split_off_first();
            Ok(BracketItem::Byte(byte))
        }
    }
}
