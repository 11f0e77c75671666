//! Compares guard-kit's PowerShell parser with the parser in `pwsh`. Inputs are parsed and never executed.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use guard_kit::internals::commands::self_test::{TABLES, table};
use guard_kit::internals::shell::{
    CommandKind, PartKind, Script, Shell, StatementList, Word, WordPart, powershell,
};
use serde::Deserialize;

/// Keywords that guard-kit parses as a command name at the start of a statement.
const KEYWORDS: &str = "if elseif else for foreach switch default try catch finally function param return throw exit break continue";

/// One input for each parser limitation that SPEC.md documents.
const KNOWN_LIMITATIONS: &[&str] = &[
    "echo a>b",
    "echo 'a'.b",
    "go test -bench=.",
    "-q a",
    "a=$(b)",
    ":outer while (a) { b }",
    "echo a<#b#>c",
    "echo a`\nb",
    "cmd --% a; b",
    "return git stash",
    "if (a) { b } git stash",
    "foreach ($f in git ls-files) { }",
];

#[derive(Deserialize)]
struct ParseResult {
    valid: bool,
    commands: Vec<Invocation>,
}

#[derive(Debug, Deserialize, PartialEq)]
struct Invocation {
    start: usize,
    /// The value of each array element of each word.
    words: Vec<Option<String>>,
    /// The redirect targets.
    files: Vec<Option<String>>,
}

fn encode_hex_line(input: &str) -> String {
    input
        .bytes()
        .map(|byte| format!("{byte:02x}"))
        .collect::<String>()
        + "\n"
}

/// Parses each of `inputs` with `pwsh`. Returns `None` if `pwsh` is not installed.
fn parse_with_powershell(inputs: &[String]) -> Option<Vec<ParseResult>> {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("inputs");
    fs::write(
        &file,
        inputs
            .iter()
            .map(|input| encode_hex_line(input))
            .collect::<String>(),
    )
    .unwrap();
    let output = std::process::Command::new("pwsh")
        .args(["-NoProfile", "-NonInteractive", "-File"])
        .arg(
            Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("gate-tests/powershell_differential/parse.ps1"),
        )
        .arg(file)
        .env("POWERSHELL_TELEMETRY_OPTOUT", "1")
        .env("POWERSHELL_UPDATECHECK", "Off")
        .output();
    if output
        .as_ref()
        .is_err_and(|error| error.kind() == ErrorKind::NotFound)
    {
        crate::support::skip_test("pwsh is not on PATH");
        return None;
    }
    let output = output.unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let parse_results: Vec<ParseResult> = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(parse_results.len(), inputs.len());
    Some(parse_results)
}

/// Collects the commands in `script`, keyed by start offset.
struct CommandCollector<'a> {
    script: &'a Script,
    commands: BTreeMap<usize, Invocation>,
    /// Word sequences directly after an opening bracket, which may be a command or an expression.
    ambiguous_commands: BTreeMap<usize, Invocation>,
}

impl CommandCollector<'_> {
    fn visit_list(&mut self, list: &StatementList, is_bracketed: bool) {
        for command in list
            .iter()
            .flat_map(|statement| &statement.pipelines)
            .flat_map(|pipeline| &pipeline.commands)
        {
            let words = match &command.kind {
                CommandKind::Simple(simple) => &simple.words,
                CommandKind::Opaque { words, body } => {
                    self.visit_list(body, is_bracketed);
                    words
                }
                CommandKind::Loop { branch, .. } => {
                    self.visit_list(&branch.condition, false);
                    self.visit_list(&branch.body, false);
                    continue;
                }
                other => panic!("not a PowerShell node: {other:?}"),
            };
            let targets = command
                .redirects
                .iter()
                .filter(|redirect| redirect.is_output())
                .map(|redirect| &redirect.target);
            words
                .iter()
                .chain(targets.clone())
                .for_each(|word| self.visit_parts(&word.parts));
            let start = command.span.start;
            let invocation = Invocation {
                start,
                words: self.get_element_values(words),
                files: self.get_element_values(targets),
            };
            if matches!(command.kind, CommandKind::Simple(_)) {
                self.commands.insert(start, invocation);
            } else if is_bracketed {
                self.ambiguous_commands.insert(start, invocation);
            }
        }
    }

    fn visit_parts(&mut self, parts: &[WordPart]) {
        for part in parts {
            match &part.kind {
                PartKind::Substitution { body, .. } => self.visit_list(body, true),
                PartKind::Interpolated(parts)
                | PartKind::HereString { parts, .. }
                | PartKind::Opaque { parts, .. } => self.visit_parts(parts),
                _ => {}
            }
        }
    }

    fn get_element_values<'w>(
        &self,
        words: impl IntoIterator<Item = &'w Word>,
    ) -> Vec<Option<String>> {
        let elements = words
            .into_iter()
            .flat_map(|word| powershell::split_array_elements(self.script, word));
        elements
            .map(|element| element.as_literal().map(str::to_owned))
            .collect()
    }
}

fn is_keyword(command: &Invocation) -> bool {
    let name = command
        .words
        .first()
        .and_then(Option::as_deref)
        .unwrap_or_default();
    KEYWORDS
        .split(' ')
        .any(|keyword| keyword.eq_ignore_ascii_case(name))
}

fn find_mismatch(input: &str, parse_result: &ParseResult) -> Option<String> {
    let script = powershell::parse_script(input);
    if let Some(fault) = script.parse_error {
        return Some(format!("{input:?}: {fault:?}"));
    }
    let mut collector = CommandCollector {
        script: &script,
        commands: BTreeMap::new(),
        ambiguous_commands: BTreeMap::new(),
    };
    collector.visit_list(&script.body, false);
    for expected in &parse_result.commands {
        let actual = collector
            .commands
            .remove(&expected.start)
            .or_else(|| collector.ambiguous_commands.remove(&expected.start));
        if actual.as_ref() != Some(expected) {
            return Some(format!(
                "{input:?}: expected {expected:?} (from PowerShell), got {actual:?}"
            ));
        }
    }
    let extra = collector
        .commands
        .values()
        .find(|command| !is_keyword(command))?;
    Some(format!("{input:?}: PowerShell does not find {extra:?}"))
}

#[track_caller]
fn assert_parsers_agree(inputs: &[String]) {
    let Some(parse_results) = parse_with_powershell(inputs) else {
        return;
    };
    let mut problems = Vec::new();
    for (input, parse_result) in inputs.iter().zip(&parse_results) {
        if parse_result.valid {
            problems.extend(find_mismatch(input, parse_result));
        } else {
            problems.push(format!("{input:?}: PowerShell reports a parse error"));
        }
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn edge_cases_match_powershell_with_lf_and_crlf() {
    let inputs: Vec<_> = include_str!("inputs.txt")
        .lines()
        .flat_map(|line| ["\n", "\r\n"].map(|newline| line.replace("@NL@", newline)))
        .collect();
    assert_parsers_agree(&inputs);
}

#[test]
fn table_rows_match_powershell() {
    let tables = TABLES
        .iter()
        .filter(|table| table.shell == Shell::PowerShell);
    let rows = tables.flat_map(|table| table::parse_rows(table.built_in, table.columns));
    assert_parsers_agree(&Vec::from_iter(
        rows.map(|row| row.case.unwrap().expand_command("/project")),
    ));
}

#[test]
fn documented_limitations_differ_from_powershell() {
    let inputs = Vec::from_iter(KNOWN_LIMITATIONS.iter().map(|input| input.to_string()));
    let Some(parse_results) = parse_with_powershell(&inputs) else {
        return;
    };
    for (input, parse_result) in inputs.iter().zip(&parse_results) {
        assert!(
            parse_result.valid && find_mismatch(input, parse_result).is_some(),
            "{input:?} is invalid or parses the same in both parsers"
        );
    }
}
