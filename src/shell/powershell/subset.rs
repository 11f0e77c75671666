//! The grantable subset of PowerShell: text that the parser and every PowerShell version tokenize
//! identically.
//!
//! It has a separate grammar, so that the main parser's leniency cannot extend it:
//!
//! ```text
//! script    = (branches | pipeline) ((";" | newline | "&&" | "||") …)*
//! branches  = "if" "(" negation? pipeline ")" "{" script "}" ("elseif" …)* ("else" "{" script "}")?
//! pipeline  = (command | string | "@"? "(" pipeline ")" members) ("|" command)*
//! command   = name (redirect | -Name:$true | --name=string | element ("," element)*)*
//! element   = literal | block | "@{" name "=" (operand | block) (";" …)* "}"
//! block     = "{" operand (operator operand)* (("-replace" | "-split") strings)? "}"
//! operand   = negation* ($_ members | $true | $false | $null | number | string | "[math]::Round"? "(" … ")")
//! members   = ("." name | "." harmless "()" | "[" number (".." number)? "]")*
//! ```

use super::is_quote;
use crate::shell::MAX_DEPTH;
use crate::word_set::WordSet;

const SAFE_OPERATORS: WordSet = WordSet::new(
    "-eq -ne -gt -ge -lt -le -like -notlike -match -notmatch -ceq -cne -clike -cmatch \
                         -in -notin -contains -notcontains -and -or -join",
);
/// Methods that only return text, on any object that has them.
const SAFE_METHODS: WordSet = WordSet::new("trim trimstart trimend tolower toupper tostring");
const SAFE_REDIRECTS: WordSet = WordSet::new("2>&1 2>$null >$null *>$null");

/// Returns the byte offset at which `source` first violates the subset's grammar, if it does.
pub fn find_subset_violation(source: &str) -> Option<usize> {
    let mut parser = SubsetParser {
        rest: source,
        depth: 0,
    };
    if parser.parse_script().is_some() && parser.rest.is_empty() {
        return None;
    }
    Some(source.len() - parser.rest.len())
}

/// The expansions that a double-quoted string may contain.
#[derive(Clone, Copy, PartialEq, Eq)]
enum AllowedExpansion {
    None,
    /// `$($_.Name)`
    PipelineItem,
}

fn is_printable(c: char) -> bool {
    c == ' ' || !(c.is_control() || c.is_whitespace())
}

struct SubsetParser<'a> {
    rest: &'a str,
    depth: usize,
}

impl<'a> SubsetParser<'a> {
    fn take_while(&mut self, predicate: impl Fn(char) -> bool) -> &'a str {
        let length = self.rest.find(|c| !predicate(c)).unwrap_or(self.rest.len());
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest;
        taken
    }

    fn consume_token(&mut self, text: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(text) else {
            return false;
        };
        self.rest = rest;
        true
    }

    /// Consumes `token`, or returns `None` if it is not next in the input.
    fn expect_token(&mut self, token: &str) -> Option<()> {
        if self.consume_token(token) {
            Some(())
        } else {
            None
        }
    }

    fn is_at_script_end(&self) -> bool {
        self.rest.is_empty() || self.rest.starts_with('}')
    }

    /// Consumes `word`, ignoring case, if it is followed by a space or an opening bracket.
    fn consume_keyword(&mut self, word: &str) -> bool {
        let Some((prefix, rest)) = self.rest.split_at_checked(word.len()) else {
            return false;
        };
        if !prefix.eq_ignore_ascii_case(word) || !rest.starts_with([' ', '(', '{']) {
            return false;
        }
        self.rest = rest;
        true
    }

    fn skip_blanks(&mut self) -> bool {
        let has_blanks = !self.take_while(|c| matches!(c, ' ' | '\t')).is_empty();
        if has_blanks {
            self.skip_comment();
        }
        has_blanks
    }

    /// Skips a comment that starts with `# `. Without the space it could be `#Requires`, which
    /// loads modules.
    fn skip_comment(&mut self) -> bool {
        self.rest.starts_with("# ") && !self.take_while(is_printable).is_empty()
    }

    fn skip_lines(&mut self) {
        while self.skip_blanks()
            || self.skip_comment()
            || self.consume_token("\n")
            || self.consume_token("\r\n")
        {}
    }

    fn parse_nested(
        &mut self,
        parse_contents: fn(&mut Self) -> Option<()>,
        closer: &str,
    ) -> Option<()> {
        self.depth += 1;
        if self.depth >= MAX_DEPTH {
            return None;
        }
        self.skip_blanks();
        parse_contents(self)?;
        self.depth -= 1;
        self.expect_token(closer)
    }

    fn parse_script(&mut self) -> Option<()> {
        self.skip_lines();
        while !self.is_at_script_end() {
            let separators: &[_] = if self.consume_keyword("if") {
                self.parse_branches()?;
                &[";", "\n", "\r\n"]
            } else {
                self.parse_pipeline()?;
                &[";", "\n", "\r\n", "&&", "||"]
            };
            if !self.is_at_script_end()
                && !separators
                    .iter()
                    .any(|separator| self.consume_token(separator))
            {
                return None;
            }
            self.skip_lines();
        }
        Some(())
    }

    /// Parses the branches that follow the keyword `if`.
    fn parse_branches(&mut self) -> Option<()> {
        loop {
            self.parse_bracketed("(", Self::parse_condition, ")")?;
            self.parse_bracketed("{", Self::parse_script, "}")?;
            let end = self.rest;
            self.skip_lines();
            if self.consume_keyword("else") {
                return self.parse_bracketed("{", Self::parse_script, "}");
            } else if !self.consume_keyword("elseif") {
                self.rest = end;
                return Some(());
            }
        }
    }

    fn parse_bracketed(
        &mut self,
        opener: &str,
        parse_contents: fn(&mut Self) -> Option<()>,
        closer: &str,
    ) -> Option<()> {
        self.skip_blanks();
        self.expect_token(opener)?;
        self.parse_nested(parse_contents, closer)?;
        self.skip_blanks();
        Some(())
    }

    fn parse_condition(&mut self) -> Option<()> {
        if self.consume_keyword("-not") || self.consume_token("!") {
            self.parse_bracketed("(", Self::parse_pipeline, ")")
        } else {
            self.parse_pipeline()
        }
    }

    fn parse_pipeline(&mut self) -> Option<()> {
        if self.consume_token("(") || self.consume_token("@(") {
            self.parse_nested(Self::parse_pipeline, ")")?;
            self.parse_members()?;
        } else if self.rest.starts_with(['\'', '"']) {
            self.parse_string(AllowedExpansion::None)?;
        } else {
            self.parse_command()?;
        }
        self.skip_blanks();
        while !self.rest.starts_with("||") && self.consume_token("|") {
            self.skip_lines();
            self.parse_command()?;
        }
        Some(())
    }

    fn parse_command(&mut self) -> Option<()> {
        let name = self.take_while(|c| c.is_ascii_alphanumeric() || "-%?".contains(c));
        let is_command_name = name.starts_with(|c: char| c.is_ascii_alphabetic())
            || WordSet::new("% ?").contains(name);
        if !is_command_name || WordSet::new("if elseif else").contains(&name.to_ascii_lowercase()) {
            return None;
        }
        loop {
            let has_separator = self.skip_blanks();
            if self.rest.is_empty() || self.rest.starts_with([';', '|', '&', ')', '}', '\n', '\r'])
            {
                return Some(());
            }
            if !has_separator {
                return None;
            }
            self.parse_argument()?;
        }
    }

    fn parse_argument(&mut self) -> Option<()> {
        if SAFE_REDIRECTS
            .iter()
            .any(|redirect| self.consume_token(redirect))
            || self.consume_token("> $null")
            || self.consume_token("2> $null")
        {
            return Some(());
        }
        if self.rest.starts_with('-') {
            let word = self.parse_unquoted_word()?;
            if word.starts_with("--") && word.contains('=') && self.rest.starts_with(['\'', '"']) {
                return self.parse_string(AllowedExpansion::None);
            }
            // PowerShell may split a parameter at a dot or a colon.
            let is_valid = match word.strip_suffix(':') {
                Some(name) => {
                    !name.contains(['.', ':'])
                        && (self.consume_token("$true") || self.consume_token("$false"))
                }
                None => word != "--%" && (word.starts_with("--") || !word.contains(['.', ':'])),
            };
            return if is_valid { Some(()) } else { None };
        }
        loop {
            if self.consume_token("{") {
                self.parse_nested(Self::parse_comparison, "}")?;
            } else if self.consume_token("@{") {
                self.parse_nested(Self::parse_hash_entries, "}")?;
            } else if self.rest.starts_with(['\'', '"']) {
                self.parse_string(AllowedExpansion::None)?;
            } else if self.parse_unquoted_word()?.starts_with('-') {
                return None;
            }
            if !self.consume_token(",") {
                return Some(());
            }
            self.skip_blanks();
        }
    }

    fn parse_unquoted_word(&mut self) -> Option<&'a str> {
        let word = self.take_while(|c| c.is_alphanumeric() || r"_-./\*?:=+%~^@".contains(c));
        if word.is_empty() || word.starts_with('@') {
            None
        } else {
            Some(word)
        }
    }

    /// Parses the hash table entries of a calculated property.
    fn parse_hash_entries(&mut self) -> Option<()> {
        loop {
            if self.take_while(|c| c.is_ascii_alphabetic()).is_empty() {
                return None;
            }
            self.skip_blanks();
            self.expect_token("=")?;
            self.skip_blanks();
            if self.consume_token("{") {
                self.parse_nested(Self::parse_comparison, "}")?;
            } else {
                self.parse_operand()?;
            }
            self.skip_blanks();
            if !self.consume_token(";") {
                return Some(());
            }
            self.skip_blanks();
        }
    }

    /// Parses a single-line string. A typographic quote is rejected, since it would also terminate
    /// the string.
    fn parse_string(&mut self, allowed_expansion: AllowedExpansion) -> Option<()> {
        let (quote, special_characters) = if self.consume_token("'") {
            ("'", "'")
        } else {
            self.expect_token("\"")?;
            ("\"", "\"$`")
        };
        loop {
            self.take_while(|c| {
                !special_characters.contains(c) && is_printable(c) && (c.is_ascii() || !is_quote(c))
            });
            if self.consume_token("`n") || self.consume_token("`t") {
                continue;
            } else if allowed_expansion == AllowedExpansion::PipelineItem
                && self.consume_token("$($_")
            {
                self.parse_members()?;
                self.expect_token(")")?;
                continue;
            }
            // A `$` before the closing quote, as at the end of a regex, is literal.
            if !self.consume_token(quote) {
                self.expect_token("$\"")?;
            }
            if !self.consume_token(quote) {
                return Some(());
            }
        }
    }

    fn parse_members(&mut self) -> Option<()> {
        loop {
            if self.consume_token("[") {
                let index = self.take_while(|c| c.is_ascii_digit() || "-.".contains(c));
                if !index
                    .splitn(2, "..")
                    .all(|bound| bound.parse::<i32>().is_ok())
                {
                    return None;
                }
                self.expect_token("]")?;
            } else if self.consume_token(".") {
                let name = self.take_while(|c| c.is_ascii_alphanumeric() || c == '_');
                if !name.starts_with(|c: char| c.is_ascii_alphabetic()) {
                    return None;
                }
                if SAFE_METHODS.contains(&name.to_ascii_lowercase()) {
                    self.consume_token("()");
                }
            } else {
                return Some(());
            }
        }
    }

    fn parse_comparison(&mut self) -> Option<()> {
        loop {
            self.parse_operand()?;
            let has_separator = self.skip_blanks();
            if self.consume_token("/") || self.consume_token("+") || self.consume_token(",") {
                self.skip_blanks();
            } else if has_separator && self.rest.starts_with('-') {
                let operator = self
                    .take_while(|c| c.is_ascii_alphabetic() || c == '-')
                    .to_ascii_lowercase();
                if !self.skip_blanks() {
                    return None;
                }
                // These two operators execute a script block operand, and a property can contain
                // one.
                if WordSet::new("-replace -split").contains(&operator) {
                    return self.parse_string_list();
                }
                if !SAFE_OPERATORS.contains(&operator) {
                    return None;
                }
            } else {
                return Some(());
            }
        }
    }

    fn parse_string_list(&mut self) -> Option<()> {
        loop {
            self.parse_string(AllowedExpansion::None)?;
            self.skip_blanks();
            if !self.consume_token(",") {
                return Some(());
            }
            self.skip_blanks();
        }
    }

    fn parse_operand(&mut self) -> Option<()> {
        while self.consume_token("-not ") || self.consume_token("!") {
            self.skip_blanks();
        }
        if self.consume_token("(")
            || self.consume_token("[math]::Round(")
            || self.consume_token("[Math]::Round(")
        {
            return self.parse_nested(Self::parse_comparison, ")");
        }
        if self.rest.starts_with(['\'', '"']) {
            return self.parse_string(AllowedExpansion::PipelineItem);
        }
        let word = self
            .take_while(|c| c.is_ascii_alphanumeric() || "$_".contains(c))
            .to_ascii_lowercase();
        let unit = word.trim_start_matches(|c: char| c.is_ascii_digit());
        match word.as_str() {
            "$_" | "$psitem" => self.parse_members(),
            "$true" | "$false" | "$null" => Some(()),
            _ if unit != word && matches!(unit, "" | "kb" | "mb" | "gb") => Some(()),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::find_subset_violation;

    #[test]
    fn literals_pipes_and_comparisons_are_in_subset() {
        for source in [
            "gci .\\src -Recurse:$false 2>$null | select Name, Length;\r\ngit log --format=%h -3 && pwd",
            "if (!(Test-Path a)) { 'none' } elseif (b) { c; d }\nelse { @(gc a)[0..9] }; \"`n\"",
            "gci | ft Name, @{ n = 'KB'; e = { [math]::Round($_.Length/1KB, 1) } } | % { \"$($_.A.Trim()):\" }",
            "(gc 'it''s.md' | sls \"a$\").Count",
            "gci | ? { -not $_.PSIsContainer -and ($_.Length -gt 1KB -or $_.Name -in 'a', 'b') }",
        ] {
            assert_eq!(find_subset_violation(source), None, "{source}");
        }
    }

    #[test]
    fn violation_offset_is_first_unsupported_token() {
        for (valid_prefix, rest) in [
            ("gc ", "$a"),
            ("gc a", "'b'"),
            ("gc 'a", "’; b ‘'"),
            ("gc \"a", "$(b)\""),
            ("gc a ", "> b"),
            ("gc a ", "&"),
            ("gci | % { $_.Delete", "() }"),
            ("gci | ? { $_.Name ", "= 1 }"),
            ("gci | ? { rm", " }"),
            ("gci | % { \"$($_.Delete", "())\" }"),
            ("gci | % { $_.Length +", "+ }"),
            ("gci | ft @{ e = rm", " }"),
            ("(gc a)[", "$b]"),
            ("if (a) { b } ", "c"),
            ("a; else", " { $_ }"),
            ("a ", "}"),
            ("a # b", "\rc"),
            ("", "#Requires -Modules a"),
            ("gc @a", ""),
            ("git -a.b", ""),
        ] {
            assert_eq!(
                find_subset_violation(&format!("{valid_prefix}{rest}")),
                Some(valid_prefix.len()),
                "{valid_prefix}{rest}"
            );
        }
    }
}
