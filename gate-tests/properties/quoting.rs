//! Generates quoting and wrapper variants of a command that are equivalent in the shell.

use proptest::prelude::*;

use super::select_string;

#[derive(Clone, Copy, Debug)]
enum Quoting {
    Single,
    Double,
    Backslashes,
    Hexadecimal,
    EmptyQuotes,
    Continuation,
}

/// The quoting of each word of a command, and the separator. Words past the end of `words` stay unquoted.
#[derive(Clone, Debug)]
pub struct QuotingStyle {
    /// For each word: the quoting, and the length of the prefix that stays unquoted.
    words: Vec<Option<(Quoting, usize)>>,
    separator: String,
}

pub fn generate_quoting_styles() -> impl Strategy<Value = QuotingStyle> {
    use Quoting::*;
    let quoting = proptest::sample::select(&[
        Single,
        Double,
        Backslashes,
        Hexadecimal,
        EmptyQuotes,
        Continuation,
    ]);
    let words = proptest::collection::vec(proptest::option::of((quoting, 0..4usize)), 1..8);
    (words, select_string(&[" ", "  ", "\t", " \\\n "]))
        .prop_map(|(words, separator)| QuotingStyle { words, separator })
}

pub fn generate_wrappers() -> impl Strategy<Value = String> {
    select_string(&[
        "",
        "",
        "",
        "timeout 5 ",
        "nice ",
        "nice -n 5 ",
        "nohup ",
        "command ",
        "time ",
        "stdbuf -oL ",
    ])
}

impl QuotingStyle {
    /// Splits `command` at spaces, and quotes each word that has no shell metacharacter.
    pub fn apply_to(&self, command: &str) -> String {
        let mut words = Vec::new();
        for (index, word) in command.split(' ').enumerate() {
            let is_literal = word
                .chars()
                .all(|c| c.is_alphanumeric() || "-+_./:,=@".contains(c));
            match self.words.get(index) {
                Some(&Some((quoting, prefix_length))) if is_literal => {
                    words.push(quote_word(word, quoting, prefix_length))
                }
                _ => words.push(word.to_owned()),
            }
        }
        words.join(&self.separator)
    }
}

fn quote_word(word: &str, quoting: Quoting, prefix_length: usize) -> String {
    let (head, tail) = word.split_at_checked(prefix_length).unwrap_or(("", word));
    match quoting {
        Quoting::Single => format!("{head}'{tail}'"),
        Quoting::Double => format!("{head}\"{tail}\""),
        Quoting::Backslashes => format!(
            "{head}{}",
            String::from_iter(tail.chars().map(|c| format!("\\{c}")))
        ),
        Quoting::Hexadecimal if tail.is_ascii() => {
            format!(
                "{head}$'{}'",
                String::from_iter(tail.chars().map(|c| format!("\\x{:02x}", u32::from(c))))
            )
        }
        Quoting::Hexadecimal | Quoting::EmptyQuotes => format!("{head}''{tail}"),
        Quoting::Continuation => format!("{head}\\\n{tail}"),
    }
}
