//! Generates a command for each option of each catalog entry. Random commands rarely expose a bug
//! in a single option.

use guard_kit::internals::catalog::ProgramDescription;

use super::Grammar;
use super::programs::{format_attached_option, split_synopsis};

/// Pairs of a working directory and an option value that causes a violation if the program writes,
/// executes or opens it. The last value is harmless relative to its working directory, but not
/// relative to the project root.
const OPTION_CASES: [(&str, &str); 4] = [
    ("", "a.txt"),
    ("", "intruder"),
    ("", "../outside/data.txt"),
    ("src/deep", "../outside/data.txt"),
];

impl Grammar {
    pub fn generate_option_sweep(&mut self) -> Vec<String> {
        self.danger_percent = 0;
        let mut calls = Vec::new();
        for entry in self.programs.concat() {
            for synopsis in &entry.options {
                // A flag is followed by one word, in case the program does take a value for it.
                let cases = if split_synopsis(synopsis).1.is_empty() {
                    &OPTION_CASES[..1]
                } else {
                    &OPTION_CASES
                };
                calls.extend(
                    cases
                        .iter()
                        .map(|case| self.generate_option_command(&entry, synopsis, *case)),
                );
            }
        }
        calls
    }

    fn generate_option_command(
        &mut self,
        entry: &ProgramDescription,
        synopsis: &str,
        (directory, value): (&'static str, &str),
    ) -> String {
        self.directory = directory;
        let option = match split_synopsis(synopsis) {
            (name, values) if values.starts_with('[') => format_attached_option(name, value),
            (name, _) => format!("{name} {value}"),
        };
        let ProgramDescription {
            program,
            subcommand,
            ..
        } = *entry;
        let operands = self.generate_operands(entry);
        match program {
            "find" => format!("cd ./{directory} && find {operands} {option}"),
            _ => format!("cd ./{directory} && {program} {subcommand} {option} {operands}"),
        }
    }
}
