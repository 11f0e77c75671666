//! Verifies that an awk program only filters text, in gawk, mawk, busybox awk and BSD awk.

use crate::catalog::UnverifiedReason;
use crate::catalog::cursor::ByteCursor;
use crate::catalog::validation::is_word_byte;
use crate::word_set::WordSet;

/// Identifiers that access the environment, the input file list or other files.
const UNSAFE_IDENTIFIERS: WordSet = WordSet::new(
    "ENVIRON SYMTAB FUNCTAB PROCINFO ARGV ARGC extension bindtextdomain dcgettext dcngettext",
);

/// Words that are reserved in some implementation, so that a following slash may not be a division.
const RESERVED_WORDS: WordSet = WordSet::new(
    "BEGIN END BEGINFILE ENDFILE break case continue default delete do else exit func function \
    getline in next nextfile length and asort asorti atan2 close compl cos exp fflush gensub gsub index int isarray \
    log lshift match mkbool mktime or patsplit rand rshift sin split sprintf sqrt srand strftime strtonum sub \
    substr systime tolower toupper typeof xor",
);

/// Succeeds if `program` opens no file, runs no command and does not access the environment.
pub fn verify_program(program: &str) -> Result<(), UnverifiedReason> {
    let mut scanner = AwkScanner {
        remaining: program.as_bytes(),
        previous_token: PreviousToken::Operator,
        parentheses: Vec::new(),
        print_depth: None,
        has_getline: false,
    };
    while let Some(&byte) = scanner.remaining.first() {
        scanner.scan_token(byte)?;
    }
    Ok(())
}

/// Returns true if assigning the variable `name` on the command line could change which files are
/// read.
pub(in crate::catalog) fn is_unsafe_identifier(name: &str) -> bool {
    UNSAFE_IDENTIFIERS.contains(name)
}

fn build_unsupported_reason(construct: &str) -> UnverifiedReason {
    UnverifiedReason::Unknown(format!(
        "the awk program has {construct}, which the check does not model"
    ))
}

fn build_unsafe_reason(operation: &str) -> UnverifiedReason {
    UnverifiedReason::Unsafe(format!("the awk program {operation}"))
}

/// The class of the previous token, which determines the meaning of a slash.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PreviousToken {
    /// A slash is the division operator.
    Operand,
    /// A slash starts a regular expression.
    Operator,
    /// `if`, `while`, `for` or `switch`. The parenthesized condition is not an operand.
    ControlKeyword,
    /// The meaning of a slash depends on the implementation.
    Ambiguous,
}

struct AwkScanner<'a> {
    remaining: &'a [u8],
    previous_token: PreviousToken,
    /// For each open parenthesis, the token before it.
    parentheses: Vec<PreviousToken>,
    /// The parenthesis depth at the start of the current print statement, if any.
    print_depth: Option<usize>,
    /// True if the current statement contains `getline`.
    has_getline: bool,
}

impl<'a> ByteCursor<'a> for AwkScanner<'a> {
    fn remaining_mut(&mut self) -> &mut &'a [u8] {
        &mut self.remaining
    }
}

impl AwkScanner<'_> {
    fn scan_token(&mut self, byte: u8) -> Result<(), UnverifiedReason> {
        self.previous_token = match byte {
            b'0'..=b'9' | b'.' => self.scan_number()?,
            _ if is_word_byte(byte) => self.scan_identifier()?,
            _ => {
                self.next_byte();
                self.scan_punctuation(byte)?
            }
        };
        Ok(())
    }

    fn scan_punctuation(&mut self, byte: u8) -> Result<PreviousToken, UnverifiedReason> {
        let is_print_redirect = self
            .print_depth
            .is_some_and(|depth| self.parentheses.len() <= depth);
        Ok(match byte {
            b' ' | b'\t' => self.previous_token,
            b'#' => {
                let comment = self.take_while(|byte| byte != b'\n');
                if comment.ends_with(b"\\") || comment.contains(&b'\r') {
                    return Err(build_unsupported_reason("a comment with an ambiguous end"));
                }
                self.previous_token
            }
            b'\n' if !self.parentheses.is_empty() => PreviousToken::Ambiguous,
            b'\n' => {
                // After an operator, the statement continues on the next line.
                if self.previous_token == PreviousToken::Operand {
                    self.print_depth = None;
                }
                PreviousToken::Operator
            }
            b';' | b'{' | b'}' => {
                self.print_depth = None;
                self.has_getline = false;
                PreviousToken::Operator
            }
            b'"' => self.scan_string()?,
            b'/' => match self.previous_token {
                PreviousToken::Operator => self.scan_regex()?,
                PreviousToken::Operand if !self.remaining.starts_with(b"=") => {
                    PreviousToken::Ambiguous
                }
                _ => {
                    return Err(build_unsupported_reason(
                        "a slash that may or may not open a regular expression",
                    ));
                }
            },
            b'(' => {
                self.parentheses.push(self.previous_token);
                PreviousToken::Operator
            }
            b')' => match self
                .parentheses
                .pop()
                .ok_or_else(|| build_unsupported_reason("an unmatched parenthesis"))?
            {
                PreviousToken::ControlKeyword => PreviousToken::Ambiguous,
                _ => PreviousToken::Operand,
            },
            b']' => PreviousToken::Operand,
            b'|' if self.consume_byte(b'|') => PreviousToken::Operator,
            b'|' => return Err(build_unsafe_reason("pipes to or from a command")),
            b'>' if is_print_redirect => return Err(build_unsafe_reason("prints to a file")),
            b'<' if self.has_getline => {
                return Err(build_unsafe_reason("reads a file that it names"));
            }
            b'@' => {
                return Err(build_unsafe_reason(
                    "has an `@`, which loads code or calls by name",
                ));
            }
            b'+' | b'-' if self.consume_byte(byte) => PreviousToken::Ambiguous,
            b'$' => PreviousToken::Ambiguous,
            _ if b"+-*%^!<>=~&?:,[".contains(&byte) => PreviousToken::Operator,
            _ => return Err(build_unsupported_reason("an unexpected character")),
        })
    }

    fn scan_number(&mut self) -> Result<PreviousToken, UnverifiedReason> {
        self.take_while(|byte| byte.is_ascii_digit() || byte == b'.');
        if let [b'e' | b'E', b'0'..=b'9', ..] | [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] =
            self.remaining
        {
            self.remaining = &self.remaining[2..];
            self.take_while(|byte| byte.is_ascii_digit());
        }
        // Implementations tokenize `0x1f` and `1e` differently, so an identifier directly after a
        // number is ambiguous.
        if self
            .remaining
            .first()
            .is_some_and(|&byte| is_word_byte(byte))
        {
            return Err(build_unsupported_reason(
                "an identifier directly after a number",
            ));
        }
        Ok(PreviousToken::Operand)
    }

    fn scan_identifier(&mut self) -> Result<PreviousToken, UnverifiedReason> {
        Ok(
            match str::from_utf8(self.take_while(is_word_byte)).unwrap_or_default() {
                "system" => return Err(build_unsafe_reason("calls `system`")),
                word if is_unsafe_identifier(word) => {
                    return Err(build_unsafe_reason(&format!("uses `{word}`")));
                }
                "print" | "printf" => {
                    self.print_depth = Some(self.parentheses.len());
                    PreviousToken::Operator
                }
                "getline" => {
                    self.has_getline = true;
                    PreviousToken::Ambiguous
                }
                "return" => PreviousToken::Operator,
                "if" | "while" | "for" | "switch" => PreviousToken::ControlKeyword,
                word if RESERVED_WORDS.contains(word) => PreviousToken::Ambiguous,
                _ => PreviousToken::Operand,
            },
        )
    }

    fn scan_string(&mut self) -> Result<PreviousToken, UnverifiedReason> {
        loop {
            match self.next_byte() {
                Some(b'"') => return Ok(PreviousToken::Operand),
                Some(b'\\') if self.next_byte().is_some_and(|byte| byte != b'\n') => {}
                None | Some(b'\n' | b'\\') => {
                    return Err(build_unsupported_reason("an unterminated string"));
                }
                Some(_) => {}
            }
        }
    }

    fn scan_regex(&mut self) -> Result<PreviousToken, UnverifiedReason> {
        loop {
            match self.next_byte() {
                Some(b'/') => return Ok(PreviousToken::Ambiguous),
                Some(b'[') => self.skip_bracket_expression()?,
                Some(b'\\') if self.next_byte().is_some_and(|byte| byte != b'\n') => {}
                None | Some(b'\n' | b'\\') => {
                    return Err(build_unsupported_reason(
                        "an unterminated regular expression",
                    ));
                }
                Some(_) => {}
            }
        }
    }

    /// Skips a bracket expression. Implementations differ on whether a slash inside one ends the
    /// regular expression.
    fn skip_bracket_expression(&mut self) -> Result<(), UnverifiedReason> {
        self.consume_byte(b'^');
        const AMBIGUOUS_BRACKET: &str = "a bracket expression with an ambiguous end";
        if self.consume_byte(b']') {
            return Err(build_unsupported_reason(AMBIGUOUS_BRACKET));
        }
        loop {
            match self.next_byte() {
                Some(b']') => return Ok(()),
                Some(b'[') if self.consume_byte(b':') => {
                    self.take_while(|byte| byte.is_ascii_lowercase());
                    if !(self.consume_byte(b':') && self.consume_byte(b']')) {
                        return Err(build_unsupported_reason(AMBIGUOUS_BRACKET));
                    }
                }
                Some(b'\\')
                    if self
                        .next_byte()
                        .is_some_and(|byte| !b"\n[]".contains(&byte)) => {}
                None | Some(b'\n' | b'\\' | b'/' | b'[') => {
                    return Err(build_unsupported_reason(AMBIGUOUS_BRACKET));
                }
                Some(_) => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_filters_are_verified() {
        for program in [
            "{print $1, $NF}",
            "NR>=1 && NR<=2 || /a|b/",
            "$3 > 1e3 {n++; s += ($1+$2)/2} END {printf \"%d > | system\\n\", (s > n)}",
            r"/^[[:space:]]*#/ {next} /a\/b/ {getline; print} # system",
            "{print $1\nif ($2 > 1) x = 1}",
            "{ while ((getline line) > 0) n++; if (n < 3) print n / 2 }",
        ] {
            assert_eq!(verify_program(program), Ok(()), "{program}");
        }
    }

    #[test]
    fn file_command_and_environment_access_is_unsafe() {
        for program in [
            "BEGIN{system (\"id\")}",
            "{print(\"x\") > \"f\"}",
            "{print 1,\n2 >> \"f\"}",
            "{print 1, # c\n\n2 > \"f\"}",
            "BEGIN{for(;;print > \"f\");}",
            "BEGIN{\"id\" | getline}",
            "BEGIN{getline a[1] < \"f\"}",
            "BEGIN{print ENVIRON[\"A\"]}",
            "BEGIN{ARGV[1]=\"f\"}",
            "@load \"x\"",
        ] {
            assert!(
                matches!(verify_program(program), Err(UnverifiedReason::Unsafe(_))),
                "{program}"
            );
        }
    }

    #[test]
    fn ambiguous_syntax_is_rejected() {
        for program in [
            "BEGIN{if(1)/#/;system(\"id\")}",
            "/[/]#/;BEGIN{system(\"id\")}",
            "BEGIN{x=1system(\"id\")}",
            "BEGIN{x++/#/;system(\"id\")\n}",
            "BEGIN{x=length/#/;system(\"id\")\n}",
            "BEGIN{x=1 /=#/;system(\"id\")\n}",
            "BEGIN{sys\\\ntem(\"id\")}",
            "{print \"a}",
        ] {
            assert!(verify_program(program).is_err(), "{program}");
        }
    }
}
