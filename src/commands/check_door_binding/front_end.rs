//! Classifies one line of text. An *invocation* mentions the front end as a command to run; any
//! other mention is a file reference.

use std::ops::Range;
use std::path::Path;

use crate::config::table::GATE_SDK_NATIVE_BIN;

const STUB_NAMES: [&str; 2] = ["run-gates.sh", "run-gates.ps1"];
/// Exempt commands: a harness that can start them only through a shell needs the front end.
const FAIL_OPEN_COMMANDS: [&str; 2] = ["--hook", "--statusline"];
/// The backslash matches an escaped quote in a JSON or Rust string.
const QUOTES: [char; 3] = ['"', '\'', '\\'];

pub fn is_stub(file: &Path) -> bool {
    file.file_name()
        .is_some_and(|name| STUB_NAMES.iter().any(|stub| name == *stub))
}

pub fn is_invocation(line: &str) -> bool {
    STUB_NAMES
        .iter()
        .flat_map(|stub| find_file_name_ranges(line, stub))
        .any(|mention| {
            let (before, after) = (&line[..mention.start], &line[mention.end..]);
            let is_command = match parse_leading_command(after) {
                Some(command) => !FAIL_OPEN_COMMANDS.contains(&command),
                None => has_interpreter_suffix(before),
            };
            is_command && !is_inside_grant(line, mention.start)
        })
}

/// Returns the first path in `line` that ends in the binary's name. The name without a directory
/// does not count.
pub fn find_binary_path(line: &str) -> Option<&str> {
    let names = [
        GATE_SDK_NATIVE_BIN.default.to_owned(),
        format!("{}.exe", GATE_SDK_NATIVE_BIN.default),
    ];
    let mut candidate = names
        .iter()
        .flat_map(|name| find_file_name_ranges(line, name));
    let mention = candidate.find(|mention| line[..mention.start].ends_with(['/', '\\']))?;
    line[..mention.end]
        .rsplit(|c: char| c.is_whitespace() || "\"'`(=".contains(c))
        .next()
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '-' | '_')
}

/// Returns the byte ranges in `line` where `name` is the whole last component of a path.
fn find_file_name_ranges<'a>(
    line: &'a str,
    name: &'a str,
) -> impl Iterator<Item = Range<usize>> + 'a {
    line.match_indices(name)
        .map(|(offset, _)| offset..offset + name.len())
        .filter(|candidate| {
            let after = &line[candidate.end..];
            let name_continues = after
                .strip_prefix(['.', '\\'])
                .unwrap_or(after)
                .starts_with(is_name_char);
            // A `\n` escape in a string literal ends the name, like whitespace.
            let name_ends = after.starts_with("\\n") || !(name_continues || after.starts_with('/'));
            name_ends && !line[..candidate.start].ends_with(|c| is_name_char(c) || c == '.')
        })
}

/// Returns the command at the start of `after`, the text that follows a mention.
fn parse_leading_command(after: &str) -> Option<&str> {
    let rest = after.trim_start_matches(QUOTES).strip_prefix([' ', '\t'])?;
    let word = rest
        .trim_start()
        .trim_start_matches(QUOTES)
        .split(|c| !is_name_char(c))
        .next()?;
    let name = word.strip_prefix("--").or(word.strip_prefix("check-"))?;
    name.starts_with(char::is_alphabetic).then_some(word)
}

/// Returns true if `before` ends with an interpreter, its options and the stub's directory.
fn has_interpreter_suffix(before: &str) -> bool {
    let Some((words, directory)) = before.rsplit_once([' ', '\t']) else {
        return false;
    };
    // A code span that starts at the stub's path does not include the interpreter.
    if directory.contains('`') {
        return false;
    }
    let mut words = words
        .split_whitespace()
        .rev()
        .map(|word| word.rsplit(|c| !is_name_char(c)).next().unwrap_or_default());
    let launcher = words.find(|word| !word.starts_with('-') || word.eq_ignore_ascii_case("-file"));
    launcher.is_some_and(|word| word.starts_with('-') || word == "bash" || word == "sh")
}

/// Returns true if a `Bash(…)` permission pattern in `line` encloses byte `offset`.
fn is_inside_grant(line: &str, offset: usize) -> bool {
    line[..offset].match_indices("Bash(").any(|(start, _)| {
        let mut depth = 0;
        let close = line[start..].find(|c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ')' && depth == 0
        });
        close.is_some_and(|close| start + close > offset)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interpreter_or_command_marks_invocation() {
        for line in [
            "bash kit/bin/run-gates.sh",
            "Run `sh ./run-gates.sh` first.",
            "/bin/bash -x \"$kit\"/run-gates.sh",
            "pwsh -NoProfile -File bin\\run-gates.ps1",
            "run-gates.sh --emit scan-prompts",
            "\"$kit/run-gates.sh\" check-door-binding",
            "println!(\"try: bash run-gates.sh\\n\");",
            "Bash(ls) or bash run-gates.sh --list",
            "Bash(bash run-gates.sh --list",
            "run-gates.sh --hook x; run-gates.sh --list",
            "run-gates.sh --hooks",
        ] {
            assert!(is_invocation(line), "{line}");
        }
    }

    #[test]
    fn file_reference_grant_and_fail_open_command_are_not_invocations() {
        for line in [
            "`run-gates.sh` runs gates, not tests",
            "In bash `run-gates.sh` is a script -- a short one",
            "run-gates.sh -- the front end",
            "PATHS[] = bin/run-gates.sh",
            "squash run-gates.sh",
            "bash my-run-gates.sh --list, bash run-gates.sh.bak",
            "\"Bash(bash kit/run-gates.sh --emit (x) *)\"",
            "\"command\": \"bash \\\"$DIR/run-gates.sh\\\" --hook shell-guard\"",
            "bash run-gates.sh --statusline",
        ] {
            assert!(!is_invocation(line), "{line}");
        }
    }

    #[test]
    fn binary_path_requires_directory() {
        assert_eq!(
            find_binary_path("\"Bash(./scripts/gate *)\""),
            Some("./scripts/gate")
        );
        assert_eq!(
            find_binary_path(r"run target\gate.exe."),
            Some(r"target\gate.exe")
        );
        for line in [
            "gate --list",
            "scripts/gate-sdk-config.knobs",
            "a/gate/b",
            "bin/gates",
            "a/gate.rs",
        ] {
            assert_eq!(find_binary_path(line), None, "{line}");
        }
    }
}
