//! The harness view: a command without the leading wrappers that the permission matcher strips.

use crate::shell::Word;

#[derive(Clone, Copy, Debug)]
pub struct UnwrappedCommand<'a> {
    pub words: &'a [Word],
    /// Whether `xargs` was one of the wrappers, so that the command has operands that are not in
    /// `words`.
    pub is_run_by_xargs: bool,
}

/// Strips wrappers from `words` until one is unrecognized or has no command after it.
pub fn strip_wrappers(words: &[Word]) -> UnwrappedCommand<'_> {
    let mut unwrapped = UnwrappedCommand {
        words,
        is_run_by_xargs: false,
    };
    while let [program, rest @ ..] = unwrapped.words {
        let name = program.as_literal();
        let Some(wrapped) = name
            .and_then(|name| count_wrapper_arguments(name, rest))
            .and_then(|count| rest.get(count..))
        else {
            break;
        };
        if wrapped
            .first()
            .is_none_or(|next| next.as_literal().is_some_and(|next| next.starts_with('-')))
        {
            break;
        }
        unwrapped = UnwrappedCommand {
            words: wrapped,
            is_run_by_xargs: unwrapped.is_run_by_xargs || name == Some("xargs"),
        };
    }
    unwrapped
}

/// Returns the number of leading `words` that are arguments of the wrapper `name`.
fn count_wrapper_arguments(name: &str, words: &[Word]) -> Option<usize> {
    let mut count = 0;
    match name {
        "nohup" | "builtin" | "noglob" | "xargs" | "time" => {}
        "command" => count += usize::from(get_value(words, 0) == "-p"),
        "nice" if get_value(words, 0) == "-n" => {
            if !is_integer(get_value(words, 1)) {
                return None;
            }
            count += 2;
        }
        "nice" => {
            count += usize::from(
                get_value(words, 0)
                    .strip_prefix('-')
                    .is_some_and(is_integer),
            )
        }
        "timeout" => loop {
            match get_value(words, count) {
                "--preserve-status" | "--foreground" | "-v" | "--verbose" => count += 1,
                "-s" | "-k" | "--signal" | "--kill-after" => count += 2,
                word if ["-s", "-k", "--signal=", "--kill-after="]
                    .iter()
                    .any(|option| word.starts_with(option)) =>
                {
                    count += 1
                }
                duration if is_duration(duration) && !duration.starts_with('.') => {
                    return Some(count + 1);
                }
                _ => return None,
            }
        },
        "stdbuf" => loop {
            match get_value(words, count) {
                "-i" | "-o" | "-e" => return None,
                word if ["-i", "-o", "-e"]
                    .iter()
                    .any(|option| word.starts_with(option)) =>
                {
                    count += 1
                }
                _ => break,
            }
        },
        _ => return None,
    }
    Some(count)
}

/// Returns the value of `words[index]`, or an empty string if it is missing or unknown.
fn get_value(words: &[Word], index: usize) -> &str {
    words
        .get(index)
        .and_then(Word::as_literal)
        .unwrap_or_default()
}

fn is_integer(text: &str) -> bool {
    text.parse::<i64>().is_ok()
}

fn is_duration(text: &str) -> bool {
    let number = text.strip_suffix(['s', 'm', 'h', 'd']).unwrap_or(text);
    number
        .bytes()
        .all(|byte| byte.is_ascii_digit() || byte == b'.')
        && number.parse::<f64>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::Shell;

    #[test]
    fn only_observed_wrapper_forms_are_stripped() {
        let stripped = "nohup,timeout -k 1 --signal=INT 5s,nice,nice -n 5,nice -5,stdbuf -oL,command -p,xargs,\
            nohup nice timeout 1.5m,'time'";
        let retained = "timeout .5,nice -n5,nice --adjustment=5,stdbuf -o L,stdbuf --output=L,/usr/bin/nohup,sudo,env,\
            command -v,xargs -n1,timeout,timeout --odd 5,nice -n x";
        for (wrappers, is_stripped) in [(stripped, true), (retained, false)] {
            for wrapper in wrappers.split(',') {
                let script = Shell::Bash.parse_script(&format!("{wrapper} make build"));
                assert_eq!(
                    strip_wrappers(script.collect_commands()[0].get_words()).words[0]
                        .matches_literal("make"),
                    is_stripped,
                    "{wrapper}"
                );
            }
        }
    }
}
