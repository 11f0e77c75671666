//! Verifies that a sed script only filters text, in GNU, BSD and busybox sed.

use crate::catalog::SymbolicText;
use crate::catalog::UnverifiedReason;
use crate::catalog::cursor::ByteCursor;
use crate::catalog::validation::is_word_byte;

/// Succeeds if `script` opens no file and runs no command.
pub fn verify_script(script: &str) -> Result<(), UnverifiedReason> {
    if script.contains('\r') || script.has_unknown() {
        return Err(build_unsupported_reason("a control character"));
    }
    let mut script = SedScanner {
        remaining: script.as_bytes(),
        is_after_label: false,
    };
    while script.advance_to_command() {
        script.scan_command()?;
    }
    Ok(())
}

fn build_unsupported_reason(construct: &str) -> UnverifiedReason {
    UnverifiedReason::Unknown(format!(
        "the sed script has {construct}, which the check does not model"
    ))
}

fn build_unsafe_reason(letter: u8) -> UnverifiedReason {
    let operation = match letter {
        b'e' => "runs a command",
        b'r' | b'R' => "reads a file that it names",
        _ => "writes a file",
    };
    UnverifiedReason::Unsafe(format!(
        "the sed script's `{}` {operation}",
        char::from(letter)
    ))
}

struct SedScanner<'a> {
    remaining: &'a [u8],
    /// True if the current line has a label. BSD sed parses the rest of that line as the label, and
    /// starts a command on the next line.
    is_after_label: bool,
}

impl<'a> ByteCursor<'a> for SedScanner<'a> {
    fn remaining_mut(&mut self) -> &mut &'a [u8] {
        &mut self.remaining
    }
}

impl<'a> SedScanner<'a> {
    fn skip_blanks(&mut self) {
        self.take_while(|byte| matches!(byte, b' ' | b'\t'));
    }

    fn advance_to_command(&mut self) -> bool {
        if self
            .take_while(|byte| b" \t\n;".contains(&byte))
            .contains(&b'\n')
        {
            self.is_after_label = false;
        }
        !self.remaining.is_empty()
    }

    fn scan_command(&mut self) -> Result<(), UnverifiedReason> {
        if self.consume_byte(b'#') {
            let has_continuation = self.take_while(|byte| byte != b'\n').ends_with(b"\\");
            return if has_continuation {
                Err(build_unsupported_reason(
                    "a comment that ends in a backslash",
                ))
            } else {
                Ok(())
            };
        }
        self.scan_address()?;
        if self.consume_byte(b',') {
            self.scan_address()?;
        }
        self.take_while(|byte| b"! \t".contains(&byte));
        match self
            .next_byte()
            .ok_or_else(|| build_unsupported_reason("an address with no command"))?
        {
            b'{' => return Ok(()),
            b'a' | b'i' | b'c' => return self.skip_text_argument(),
            b'}' | b'p' | b'P' | b'd' | b'D' | b'n' | b'N' | b'g' | b'G' | b'h' | b'H' | b'x'
            | b'=' | b'z' | b'F' => {}
            b'l' | b'q' | b'Q' => {
                self.skip_blanks();
                self.take_while(|byte| byte.is_ascii_digit());
            }
            b':' | b'b' | b't' | b'T' => {
                self.skip_blanks();
                self.take_while(is_word_byte);
                self.is_after_label = true;
            }
            b's' => {
                let delimiter = self.scan_delimiter()?;
                self.scan_regex(delimiter)?;
                self.scan_delimited_text(delimiter)?;
                self.take_while(|byte| byte.is_ascii_digit() || b"gpiImM".contains(&byte));
            }
            b'y' => {
                let delimiter = self.scan_delimiter()?;
                if self.scan_delimited_text(delimiter)?.contains(&b'[')
                    || self.scan_delimited_text(delimiter)?.contains(&b'[')
                {
                    return Err(build_unsupported_reason("a bracket in a `y` command"));
                }
            }
            letter @ (b'w' | b'W' | b'e' | b'r' | b'R') => return Err(build_unsafe_reason(letter)),
            _ => return Err(build_unsupported_reason("an unlisted command")),
        }
        self.skip_blanks();
        match self.remaining.first() {
            None | Some(b';' | b'\n' | b'}') => Ok(()),
            Some(b'#') if !self.is_after_label => Ok(()),
            Some(&letter @ (b'w' | b'W' | b'e')) => Err(build_unsafe_reason(letter)),
            Some(_) => Err(build_unsupported_reason("text after a command")),
        }
    }

    fn scan_address(&mut self) -> Result<(), UnverifiedReason> {
        self.skip_blanks();
        if self.remaining.first() == Some(&b'/') || self.consume_byte(b'\\') {
            let delimiter = self.scan_delimiter()?;
            self.scan_regex(delimiter)?;
            self.take_while(|byte| matches!(byte, b'I' | b'M'));
        } else if !self.consume_byte(b'$') {
            self.take_while(|byte| byte.is_ascii_digit() || matches!(byte, b'~' | b'+'));
        }
        self.skip_blanks();
        Ok(())
    }

    fn scan_delimiter(&mut self) -> Result<u8, UnverifiedReason> {
        match self.next_byte() {
            Some(byte) if byte.is_ascii_graphic() && !b"\\[]".contains(&byte) => Ok(byte),
            _ => Err(build_unsupported_reason("an unusual delimiter")),
        }
    }

    fn scan_regex(&mut self, delimiter: u8) -> Result<(), UnverifiedReason> {
        loop {
            match self.next_byte() {
                Some(byte) if byte == delimiter => return Ok(()),
                Some(b'[') => self.skip_bracket_expression(delimiter)?,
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

    /// Skips a bracket expression. `delimiter` is a member in every implementation only if the
    /// expression has no bracket or backslash.
    fn skip_bracket_expression(&mut self, delimiter: u8) -> Result<(), UnverifiedReason> {
        let start = self.remaining;
        self.consume_byte(b'^');
        self.consume_byte(b']');
        loop {
            match self.next_byte() {
                Some(b']') => break,
                Some(b'[') if self.consume_byte(b':') => {
                    self.take_while(|byte| byte.is_ascii_lowercase());
                    if !(self.consume_byte(b':') && self.consume_byte(b']')) {
                        return Err(build_unsupported_reason("a malformed character class"));
                    }
                }
                Some(b'[') if matches!(self.remaining.first(), Some(b'.' | b'=')) => {
                    return Err(build_unsupported_reason("a collating element"));
                }
                None | Some(b'\n') => {
                    return Err(build_unsupported_reason(
                        "an unterminated bracket expression",
                    ));
                }
                Some(_) => {}
            }
        }
        let members = &start[..start.len() - self.remaining.len() - 1];
        let has_class = members.windows(2).any(|pair| pair == b"[:");
        let has_special_characters = members.iter().any(|byte| b"[]\\".contains(byte));
        // busybox closes the expression at a class's `]`, and would open another at a later `[`.
        let reopens_in_busybox = has_class
            && members.iter().enumerate().any(|(index, &byte)| {
                byte == b'\\' && index + 1 == members.len()
                    || byte == b'[' && members.get(index + 1) != Some(&b':')
            });
        if reopens_in_busybox || (has_special_characters && members.contains(&delimiter)) {
            return Err(build_unsupported_reason(
                "a bracket expression with an ambiguous end",
            ));
        }
        Ok(())
    }

    /// Consumes a replacement, or one operand of a `y` command, and its closing `delimiter`.
    fn scan_delimited_text(&mut self, delimiter: u8) -> Result<&'a [u8], UnverifiedReason> {
        let start = self.remaining;
        loop {
            match self.next_byte() {
                Some(byte) if byte == delimiter => {
                    return Ok(&start[..start.len() - self.remaining.len() - 1]);
                }
                Some(b'\\')
                    if self
                        .next_byte()
                        .is_some_and(|byte| byte != b'\n' || !self.is_after_label) => {}
                None | Some(b'\n' | b'\\') => {
                    return Err(build_unsupported_reason("an unterminated command"));
                }
                Some(_) => {}
            }
        }
    }

    /// Skips the text of `a`, `i` or `c`, which a final backslash continues.
    fn skip_text_argument(&mut self) -> Result<(), UnverifiedReason> {
        loop {
            let line = self.take_while(|byte| byte != b'\n');
            if !line.ends_with(b"\\") {
                return Ok(());
            }
            if self.is_after_label || line.ends_with(b"\\\\") {
                return Err(build_unsupported_reason("text with an ambiguous end"));
            }
            self.next_byte();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_filters_are_verified() {
        for script in [
            "1,5p;$p",
            "/a/,/b/{/c/!p}",
            r"s/[^/]*$//;s|a\|b|w|2g",
            "s/^[[:space:]]*//; y/ab/we/",
            r":a;N;$!ba;s/\n/ /g",
            "0~2d;3,+2 p;\\,x,I d;5q",
            "1i\\\nw text",
            "$a wide; e",
            "p # w comment",
            "s/[][]//g",
        ] {
            assert_eq!(verify_script(script), Ok(()), "{script}");
        }
    }

    #[test]
    fn file_and_command_access_is_unsafe() {
        for script in [
            "w f",
            "1W f",
            "1e id",
            "r f",
            "$!R f",
            "s/a/b/w f",
            "s/a/b/ge",
            "s/[/]/g;#/w f",
            ":a w f",
            "{p;w f\n}",
        ] {
            assert!(
                matches!(verify_script(script), Err(UnverifiedReason::Unsafe(_))),
                "{script}"
            );
        }
    }

    #[test]
    fn ambiguous_syntax_is_rejected() {
        for script in [
            ":a;a\\\nw f",
            ":a;s/x/\\\nw f/",
            "ba}#;w f",
            "a\\\\\\\nw f",
            "s/[[:alpha:]/]/x/",
            "#\rw f",
            "s/a/b",
            "v",
            "séaébé",
        ] {
            assert!(verify_script(script).is_err(), "{script}");
        }
    }
}
