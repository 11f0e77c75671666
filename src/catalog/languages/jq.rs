//! Verifies that a jq filter reads only its input.

use crate::catalog::UnverifiedReason;
use crate::catalog::validation::is_word_byte;
use crate::word_set::WordSet;

/// Identifiers that read the environment, load a module or reveal file paths.
const UNSAFE_IDENTIFIERS: WordSet = WordSet::new(
    "env ENV import include modulemeta input_filename get_search_list get_prog_origin get_jq_origin",
);

/// The construct that an unclosed bracket starts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum BracketKind {
    Object,
    Other,
    /// A string's `\(`.
    Interpolation,
}

/// Succeeds if `filter` does not access the environment or load a module.
pub fn verify_filter(filter: &str) -> Result<(), UnverifiedReason> {
    let mut open_brackets = Vec::new();
    let mut rest = filter.as_bytes();
    let mut previous_byte = b' ';
    let mut previous_non_whitespace = b' ';
    while let Some(&byte) = rest.first() {
        let word;
        let length = match byte {
            b'0'..=b'9' => 1,
            _ => rest
                .iter()
                .take_while(|&&byte| is_word_byte(byte))
                .count()
                .max(1),
        };
        (word, rest) = rest.split_at(length);
        match byte {
            b'"' => rest = skip_string(rest, &mut open_brackets)?,
            b'{' => open_brackets.push(BracketKind::Object),
            b'(' | b'[' => open_brackets.push(BracketKind::Other),
            b')' | b']' | b'}' => match open_brackets
                .pop()
                .ok_or_else(|| build_unsupported_reason("an unmatched bracket"))?
            {
                BracketKind::Interpolation => rest = skip_string(rest, &mut open_brackets)?,
                BracketKind::Object | BracketKind::Other => {}
            },
            b'#' => {
                let comment;
                (comment, rest) =
                    rest.split_at(rest.iter().take_while(|&&byte| byte != b'\n').count());
                // The end of such a comment depends on the jq version.
                if comment.iter().any(|byte| matches!(byte, b'\\' | b'\r')) {
                    return Err(build_unsupported_reason(
                        "a comment with a backslash or a carriage return",
                    ));
                }
            }
            _ if is_word_byte(byte) => {
                let word = str::from_utf8(word).unwrap_or_default();
                let is_key = open_brackets.last() == Some(&BracketKind::Object)
                    && matches!(previous_non_whitespace, b'{' | b',')
                    && matches!(rest, [b':', next, ..] if *next != b':');
                let is_user_variable = previous_byte == b'$' && word != "ENV";
                if UNSAFE_IDENTIFIERS.contains(word)
                    && previous_byte != b'.'
                    && !is_key
                    && !is_user_variable
                {
                    return Err(UnverifiedReason::Unsafe(format!(
                        "the jq filter uses `{word}`, which accesses data outside its input"
                    )));
                }
            }
            _ => {}
        }
        previous_byte = byte;
        if !byte.is_ascii_whitespace() {
            previous_non_whitespace = byte;
        }
    }
    Ok(())
}

/// Skips string content in `rest`. Returns the input after the closing quote or the next `\(`.
fn skip_string<'a>(
    mut rest: &'a [u8],
    open_brackets: &mut Vec<BracketKind>,
) -> Result<&'a [u8], UnverifiedReason> {
    loop {
        rest = match rest {
            [b'"', after @ ..] => return Ok(after),
            [b'\\', b'(', after @ ..] => {
                open_brackets.push(BracketKind::Interpolation);
                return Ok(after);
            }
            [b'\\', _, after @ ..] | [_, after @ ..] => after,
            [] => return Err(build_unsupported_reason("an unterminated string")),
        };
    }
}

fn build_unsupported_reason(construct: &str) -> UnverifiedReason {
    UnverifiedReason::Unknown(format!(
        "the jq filter has {construct}, which the check does not model"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unsafe_identifier_as_field_key_or_string_is_accepted() {
        for filter in [
            ".env.include",
            r#"{env: .a, import: "env #"}"#,
            r#""\(.a | "\(.env)") env""#,
            "$env | .[0]",
        ] {
            assert_eq!(verify_filter(filter), Ok(()), "{filter}");
        }
    }

    #[test]
    fn environment_and_module_access_is_rejected() {
        for filter in [
            "env",
            "$ENV.A",
            "$ ENV",
            "{$ENV}",
            "{a:env}",
            r#""\("\(env.A)")""#,
            r#""\\" + env.A"#,
            r#"import "a" as $a; $a"#,
            "1 # \"\nenv # \"",
            "\"open",
            "1 # \\\n\"\n, env # \"",
            "$ # a\nENV",
        ] {
            assert!(verify_filter(filter).is_err(), "{filter}");
        }
    }
}
