//! Finds the values that are secret because of their destination: a program's credential input, or a secret file.
//!
//! Any word may name a program and any string may be a command, so every launcher is covered, known or not.
//! If any input goes to such a destination, all literal input in the text is redacted: data flow is not tracked.

use std::collections::HashSet;
use std::ops::Range;

use super::arguments::{find_values, has_option, match_syntax};
use super::lexer::{Command, find_nested_text, split_commands, strip_quotes};
use crate::catalog::credentials::{self, CredentialInput, CredentialSyntax, DataRole};
use crate::redact::{get_range, is_name_char, split_runs};

/// Strings that are nested deeper than this are redacted by pattern only.
const MAX_NESTING_DEPTH: usize = 6;

const QUOTES: [char; 2] = ['"', '\''];

struct Scanner<'a, 'p> {
    text: &'a str,
    is_secret_path: &'p dyn Fn(&str) -> bool,
    secrets: Vec<&'a str>,
    literal_inputs: Vec<&'a str>,
    has_secret_destination: bool,
    /// The variables that are expanded where a secret is expected.
    secret_variables: HashSet<&'a str>,
}

pub(super) fn find_secrets(text: &str, is_secret_path: &dyn Fn(&str) -> bool) -> Vec<Range<usize>> {
    let names_program =
        split_runs(text, is_name_char).any(|(_, name)| credentials::is_relevant(name));
    if !names_program && !text.contains('>') && !contains_write_call(text) {
        return Vec::new();
    }
    let mut scanner = Scanner {
        text,
        is_secret_path,
        secrets: Vec::new(),
        literal_inputs: Vec::new(),
        has_secret_destination: text.contains("kind: Secret"),
        secret_variables: HashSet::new(),
    };
    scanner.scan_text(text, 0, false);
    if scanner.has_secret_destination {
        for input in std::mem::take(&mut scanner.literal_inputs) {
            if !scanner.record_reference(input) {
                scanner.secrets.push(input);
            }
        }
    }
    scanner.scan_assignments();
    scanner
        .secrets
        .iter()
        .map(|secret| get_range(text, secret))
        .collect()
}

fn contains_write_call(code: &str) -> bool {
    code.contains('(')
        && credentials::FILE_WRITE_CALLS
            .iter()
            .any(|call| code.contains(call))
}

impl<'a> Scanner<'a, '_> {
    /// `inherits_input` is whether the enclosing command has a pipe or a redirect as its input.
    fn scan_text(&mut self, text: &'a str, depth: usize, inherits_input: bool) {
        let mut is_write_call_argument = false;
        for command in split_commands(text) {
            let has_input = inherits_input || command.has_input;
            let first_word = command.words.first().copied().unwrap_or_default();
            let only_takes_data =
                credentials::find_data_role(strip_quotes(first_word)) == Some(DataRole::NoCommand);
            if !only_takes_data {
                self.scan_programs(&command, has_input);
            }
            self.scan_data_flow(&command);
            // In PowerShell's `[IO.File]::WriteAllText(…)`, the arguments are lexed as the next command.
            if is_write_call_argument && depth == 0 {
                self.literal_inputs.extend(&command.words);
                self.has_secret_destination |= self.find_quoted_secret_path(first_word).is_some();
            }
            is_write_call_argument = command
                .words
                .last()
                .is_some_and(|word| word.contains("File]::"));
            for word in &command.words {
                let Some(nested_text) = find_nested_text(word) else {
                    continue;
                };
                if !only_takes_data || word.contains("$(") {
                    self.scan_nested_text(nested_text, depth, has_input);
                }
            }
            for input in &command.inline_inputs {
                self.scan_nested_text(strip_quotes(input), depth, false);
            }
        }
    }

    fn scan_nested_text(&mut self, text: &'a str, depth: usize, has_input: bool) {
        if contains_write_call(text)
            && let Some(path) = self.find_quoted_secret_path(text)
        {
            // Inline code may write any of its literals to the secret file, so only the path is retained.
            let path = get_range(text, path);
            self.secrets
                .extend([&text[..path.start], &text[path.end..]]);
            self.has_secret_destination |= has_input;
        } else if depth < MAX_NESTING_DEPTH {
            self.scan_text(text, depth + 1, has_input);
        }
    }

    fn find_quoted_secret_path(&self, code: &'a str) -> Option<&'a str> {
        let mut literals = code
            .split(QUOTES)
            .skip(1)
            .map(|literal| literal.trim_end_matches('\\'));
        literals.find(|literal| {
            !literal.contains([' ', '\n', '(', ')', ',', '=']) && (self.is_secret_path)(literal)
        })
    }

    fn scan_programs(&mut self, command: &Command<'a>, has_input: bool) {
        // Each row is applied once, which keeps the scan linear when a program's name is repeated.
        let mut applied_rows: Vec<&CredentialSyntax> = Vec::new();
        for (index, word) in command.words.iter().enumerate() {
            for syntax in credentials::find_syntaxes(strip_quotes(word)) {
                if applied_rows.iter().any(|row| std::ptr::eq(*row, syntax)) {
                    continue;
                }
                applied_rows.push(syntax);
                let Some(arguments) = match_syntax(syntax, &command.words[index + 1..]) else {
                    continue;
                };
                for &input in syntax.inputs {
                    self.has_secret_destination |= has_input && input == CredentialInput::Stdin;
                    for value in find_values(syntax, input, arguments) {
                        self.record_secret(value);
                    }
                }
            }
        }
    }

    /// Records the literal text that `command` emits or receives, and whether it writes a secret file.
    fn scan_data_flow(&mut self, command: &Command<'a>) {
        self.literal_inputs.extend(&command.inline_inputs);
        self.has_secret_destination |= command
            .output_files
            .iter()
            .any(|file| (self.is_secret_path)(strip_quotes(file)));
        // PowerShell emits a string or a variable that has no command before it.
        if let [word] = command.words[..] {
            if word.starts_with('$') {
                self.literal_inputs.push(word);
            } else if strip_quotes(word).len() < word.len() {
                self.literal_inputs.push(strip_quotes(word));
            }
        }
        let mut roles = command
            .words
            .iter()
            .enumerate()
            .filter_map(|(index, word)| {
                Some((
                    credentials::find_data_role(word)?,
                    &command.words[index + 1..],
                ))
            });
        let Some((role, arguments)) = roles.next() else {
            return;
        };
        match role {
            DataRole::NoCommand => {}
            DataRole::PrintsArguments => {
                if let (Some(first), Some(last)) = (arguments.first(), arguments.last()) {
                    let range = get_range(self.text, first).start..get_range(self.text, last).end;
                    self.literal_inputs.push(&self.text[range]);
                }
            }
            DataRole::WritesStdin | DataRole::WritesArguments | DataRole::EditsInPlace => {
                let writes_file = role != DataRole::EditsInPlace
                    || arguments
                        .iter()
                        .any(|word| has_option(word, "-i --in-place"));
                for argument in arguments.iter().filter(|word| !word.starts_with('-')) {
                    let argument = strip_quotes(argument);
                    if writes_file && !argument.contains('=') && (self.is_secret_path)(argument) {
                        self.has_secret_destination = true;
                    } else if role != DataRole::WritesStdin {
                        self.literal_inputs.push(argument);
                    }
                }
            }
        }
    }

    fn record_secret(&mut self, word: &'a str) {
        let value = strip_quotes(word);
        // An allow entry's wildcard, standard input, a port mapping and a file are not secrets.
        let is_wildcard = value.bytes().all(|byte| matches!(byte, b':' | b'*' | b'-'));
        let is_port_mapping = value.contains(':')
            && value
                .bytes()
                .all(|byte| byte.is_ascii_digit() || b":.".contains(&byte));
        if is_wildcard || is_port_mapping || value.starts_with("file://") {
            return;
        }
        if value.starts_with("$(") || value.starts_with("<(") {
            self.has_secret_destination = true;
        }
        if !self.record_reference(word) {
            self.secrets.push(value);
        }
    }

    /// Records the variables that `word` expands. Returns whether `word` is one expansion and nothing else.
    fn record_reference(&mut self, word: &'a str) -> bool {
        let is_single_quoted =
            word.starts_with('\'') || self.text[..get_range(self.text, word).start].ends_with('\'');
        if is_single_quoted {
            return false;
        }
        let mut name = "";
        for expansion in word.split('$').skip(1) {
            let expansion = expansion.trim_start_matches('{').trim_start_matches("env:");
            name = expansion
                .split(|next: char| next != '_' && !next.is_ascii_alphanumeric())
                .next()
                .unwrap_or_default();
            self.secret_variables.insert(name);
        }
        let Some(expansion) = strip_quotes(word).strip_prefix('$') else {
            return false;
        };
        let is_substitution = expansion.starts_with('(') && expansion.ends_with(')');
        is_substitution
            || expansion
                .trim_matches(['{', '}'])
                .trim_start_matches("env:")
                == name
    }

    /// Records the literal values that are assigned to `secret_variables`.
    fn scan_assignments(&mut self) {
        if self.secret_variables.is_empty() {
            return;
        }
        for command in split_commands(self.text) {
            let bash_assignments = command.words.iter().filter_map(|word| word.split_once('='));
            let powershell_assignments = command
                .words
                .windows(3)
                .filter(|words| words[1] == "=")
                .map(|words| (words[0], words[2]));
            for (name, value) in bash_assignments.chain(powershell_assignments) {
                let is_expansion = value.trim_start_matches('"').starts_with(['$', '`']);
                if !is_expansion
                    && self
                        .secret_variables
                        .contains(name.trim_start_matches('$').trim_start_matches("env:"))
                {
                    self.secrets.push(strip_quotes(value));
                }
            }
        }
    }
}
