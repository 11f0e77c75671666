//! Programs that list or stop processes, and `crontab`.

use crate::catalog::command_line::CommandLine;
use crate::catalog::{self, Arg, CommandEffects};

/// How a `crontab` command replaces the user's table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CrontabSource {
    Stdin,
    File,
}

impl CommandLine<'_> {
    pub fn is_kill(self) -> bool {
        self.is_program("kill")
    }

    pub fn is_process_listing(self) -> bool {
        self.is_program("ps")
    }

    /// For a program that prints the IDs of matching processes, returns the effects of killing them.
    pub fn get_kill_effects_of_matches(self) -> Option<CommandEffects> {
        if !self.is_program("pgrep pidof") {
            return None;
        }
        Some(catalog::read_effects("pkill", self.get_args()))
    }

    /// Returns true if this search selects the lines of a process or container list that match a
    /// regular expression.
    pub fn is_list_filter(self) -> bool {
        self.is_positive_search() && !self.is_program("fgrep")
    }

    /// For a list filter, returns the effects of killing the processes that its pattern matches.
    pub fn get_kill_effects_of_pattern(self) -> Option<CommandEffects> {
        // `[n]ode` matches the same processes as `node`, except for grep itself.
        let pattern = self
            .parse_arguments()
            .operands
            .first()?
            .text
            .replace(['[', ']'], "");
        Some(catalog::read_effects(
            "pkill",
            &[Arg::from_literal(pattern)],
        ))
    }

    pub fn is_crontab(self) -> bool {
        self.is_program("crontab")
    }

    /// Returns where `crontab` reads the new table from, if it installs one.
    pub fn get_crontab_source(self) -> Option<CrontabSource> {
        match self.get_args() {
            [] => Some(CrontabSource::Stdin),
            [operand] if operand.text == "-" => Some(CrontabSource::Stdin),
            [operand] if !operand.text.starts_with('-') => Some(CrontabSource::File),
            _ => None,
        }
    }
}
