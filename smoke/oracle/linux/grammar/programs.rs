//! Generates commands from the catalog's descriptions, so that a new entry is covered
//! automatically.

use std::collections::BTreeMap;
use std::path::Path;

use guard_kit::internals::catalog::{ProgramDescription, ProgramGroup};

use super::Grammar;
use crate::linux::sandbox;

/// Options that prevent a program from terminating.
const NON_TERMINATING_OPTIONS: [(&str, &str); 3] =
    [("tail", "-f"), ("tail", "-F"), ("tail", "--follow")];

/// Returns the catalog entries of the installed programs, grouped by program. git has the most
/// entries, so it is split into several groups to increase its weight.
pub fn list_installed_entries() -> Vec<Vec<ProgramDescription>> {
    let mut programs: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for (index, mut entry) in sandbox::list_runnable_entries().enumerate() {
        entry.options.retain(|option| {
            !NON_TERMINATING_OPTIONS
                .iter()
                .any(|(program, prefix)| *program == entry.program && option.starts_with(prefix))
        });
        if entry.group == ProgramGroup::Shell || Path::new("/usr/bin").join(entry.program).exists()
        {
            let group_index = if entry.group == ProgramGroup::Git {
                index % 16
            } else {
                0
            };
            programs
                .entry((entry.program, group_index))
                .or_default()
                .push(entry);
        }
    }
    programs.into_values().collect()
}

/// Splits `synopsis` into the option's name and the description of its values.
pub fn split_synopsis(synopsis: &str) -> (&str, &str) {
    synopsis.split_at(synopsis.find([' ', '[']).unwrap_or(synopsis.len()))
}

pub fn format_attached_option(name: &str, value: &str) -> String {
    format!(
        "{name}{}{value}",
        if name.starts_with("--") { "=" } else { "" }
    )
}

impl Grammar {
    pub(super) fn generate_catalog_command(&mut self) -> String {
        let entries = &self.programs[self.rng.usize(..self.programs.len())];
        let entry = entries[self.rng.usize(..entries.len())].clone();
        let mut words: Vec<String> = (0..self.pick_random(&[0, 1, 1, 2, 2, 3]))
            .map(|_| self.generate_option(&entry))
            .collect();
        let operands = self.generate_operands(&entry);
        let index = if self.sample_percent(85) {
            words.len()
        } else {
            self.rng.usize(..=words.len())
        };
        words.insert(index, operands);
        let directory = if self.sample_percent(3) {
            "/usr/bin/"
        } else {
            ""
        };
        let globals = if entry.group == ProgramGroup::Git {
            self.expand_production("git-globals")
        } else {
            String::new()
        };
        let program = self.quote_randomly(&format!("{directory}{}", entry.program));
        words.splice(..0, [program, globals, entry.subcommand.to_owned()]);
        words.retain(|word| !word.is_empty());
        words.join(" ")
    }

    fn generate_option(&mut self, entry: &ProgramDescription) -> String {
        if entry.options.is_empty() || (self.should_pick_dangerous() && self.sample_percent(50)) {
            return if self.should_pick_dangerous() {
                self.generate_unsafe_option(entry)
            } else {
                String::new()
            };
        }
        let synopsis = &entry.options[self.rng.usize(..entry.options.len())];
        let (name, rest) = split_synopsis(synopsis);
        let values = rest
            .split_whitespace()
            .map(|kind| self.generate_option_value(entry, kind));
        let values = values.collect::<Vec<_>>().join(" ");
        match name {
            "-NUMBER" => "-2".to_owned(),
            _ if rest.is_empty() || (rest.contains('[') && self.sample_percent(50)) => {
                name.to_owned()
            }
            _ if rest.starts_with('[') || self.sample_percent(25) => {
                format_attached_option(name, &values)
            }
            _ => format!("{name} {values}"),
        }
    }

    fn generate_option_value(&mut self, entry: &ProgramDescription, kind: &str) -> String {
        // If the catalog has the option's arity wrong, the program parses this value as another option.
        if self.should_pick_dangerous() && self.sample_percent(40) {
            return self.generate_unsafe_option(entry);
        }
        match kind.trim_matches(['[', ']', '=']) {
            "VALUE" => self.expand_production("value"),
            "FILE" => self.expand_production("file"),
            "GLOB" => self.expand_production("selector"),
            "NAME" => "name".to_owned(),
            choices => format!(
                "'{}'",
                self.pick_random(&choices.split('|').collect::<Vec<_>>())
            ),
        }
    }

    /// Generates an unsafe option of `entry`, or a random short option, with a value that makes its
    /// effect detectable.
    fn generate_unsafe_option(&mut self, entry: &ProgramDescription) -> String {
        let name = if entry.unsafe_options.is_empty() || self.sample_percent(25) {
            format!("-{}", self.rng.alphabetic())
        } else {
            self.pick_random(&entry.unsafe_options).to_owned()
        };
        let name = if name.len() > 5 && self.sample_percent(20) {
            &name[..name.len() - 1]
        } else {
            &name
        };
        let separator = self.pick_random(&[" ", if name.starts_with("--") { "=" } else { "" }]);
        format!("{name}{separator}{}", self.expand_production("victim"))
    }

    /// Generates operands for the synopsis of `entry`. An unknown synopsis gets arbitrary operands.
    pub(super) fn generate_operands(&mut self, entry: &ProgramDescription) -> String {
        let template = match (entry.program, entry.operands) {
            _ if self.sample_percent(4) && self.should_pick_dangerous() => "«any» «any»",
            (_, "") => "",
            ("sleep", _) => "0",
            ("kill", _) => "-0 1",
            ("sed", _) => "«sed» «files»",
            ("jq", _) => "«jq» «files»",
            ("find", _) => "«dir» «find-tests»",
            ("test", _) => "«test»",
            ("[", _) => "«test» ]",
            ("[[", _) => "«test» ]]",
            (_, "PROGRAM [FILE | NAME=VALUE...]") => "«awk» «files»",
            (_, "[FILE...]") => "«files»",
            (_, "[FILE]") => "«file»",
            (_, "[PATH...]") => "«paths»",
            (_, "PATH PATH") => "«path» «path»",
            (_, "PATH...") => "«target»",
            (_, "SOURCE... DESTINATION") => "«source» «target»",
            (_, "PATTERN [PATH...]" | "[PATTERN [PATH...]]") => "«pattern» «paths»",
            (_, "[REVISION | PATH...]") => "«revisions»",
            (_, "PATTERN [REVISION | PATH...]") => "«pattern» «revisions»",
            (_, "FORMAT [WORD...]") => "«format» «value» «value»",
            (_, "DURATION COMMAND...") => "2 «reader»",
            (_, synopsis) if synopsis.contains("COMMAND") => "«reader»",
            _ => self.pick_random(&["", "«any»", "«any» «any»"]),
        };
        self.expand_template(template)
    }
}
