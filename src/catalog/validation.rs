//! Constructors for `UnverifiedReason`, and common argument checks.

use super::{Arg, ArgOrigin, UnverifiedReason};
use crate::text;

/// Truncates `word` and encloses it in backticks for a message.
fn quote_word(word: &str) -> String {
    format!("`{}`", text::truncate_for_display(word, 60))
}

/// Reports that `word` is not modeled. `clause` completes the message.
pub(super) fn build_unknown_reason(word: &str, clause: &str) -> UnverifiedReason {
    UnverifiedReason::Unknown(format!("{} {clause}", quote_word(word)))
}

/// Reports that `word` is unsafe. `clause` describes its effect.
pub(super) fn build_unsafe_reason(word: &str, clause: &str) -> UnverifiedReason {
    UnverifiedReason::Unsafe(format!("{} {clause}", quote_word(word)))
}

pub(super) fn build_unknown_option_reason(option: &str) -> UnverifiedReason {
    build_unknown_reason(option, "is not a listed option")
}

pub(super) fn build_unsafe_option_reason(option: &str) -> UnverifiedReason {
    build_unsafe_reason(option, "can write or run a program")
}

/// Returns the text of `arg` if it is literal, for uses that depend on both its value and its
/// position.
pub(super) fn require_literal(arg: &Arg) -> Result<&str, UnverifiedReason> {
    match arg.origin {
        ArgOrigin::Literal => Ok(&arg.text),
        ArgOrigin::GlobMatch => Err(build_unknown_reason(
            &arg.text,
            "is a glob match, but a literal argument is required",
        )),
        ArgOrigin::Supplied => Err(build_supplied_argument_reason()),
    }
}

pub(super) fn require_all_literal<'a>(
    args: impl IntoIterator<Item = &'a Arg>,
) -> Result<Vec<&'a str>, UnverifiedReason> {
    args.into_iter().map(require_literal).collect()
}

/// Returns the text of `arg` unless it is supplied at run time. The verifier must know every
/// written path.
pub(super) fn require_explicit_path(arg: &Arg) -> Result<&str, UnverifiedReason> {
    if arg.origin == ArgOrigin::Supplied {
        Err(build_supplied_argument_reason())
    } else {
        Ok(&arg.text)
    }
}

fn build_supplied_argument_reason() -> UnverifiedReason {
    UnverifiedReason::Unknown(
        "supplied file names are used in a position that is not read-only".into(),
    )
}

pub(super) fn is_digits(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Returns true if `word` is a valid variable name.
pub(super) fn is_identifier(word: &str) -> bool {
    word.starts_with(|c: char| !c.is_ascii_digit()) && word.bytes().all(is_word_byte)
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}
