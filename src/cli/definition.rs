//! The definition of one command in the command table.

use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail};
use clap::{ArgMatches, Command};

pub struct Definition {
    pub audience: Audience,
    pub name: &'static str,
    /// The alias that hooks and scripts use, such as `--emit audit`.
    pub scripted: Option<&'static str>,
    pub summary: &'static str,
    pub example: &'static str,
    pub arguments: fn(Command) -> Command,
    pub action: fn(&ArgMatches) -> Result<ExitCode>,
}

/// The intended caller of a command, which determines its section in the help.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Audience {
    Person,
    Agent,
    Script,
    Check,
    /// Invoked only with `--hook`, by which a registration is recognised.
    Hook,
}

impl Definition {
    /// Returns the subcommand name, or `None` for a hook.
    pub fn get_subcommand_name(&self) -> Option<&'static str> {
        (self.audience != Audience::Hook).then_some(self.name)
    }

    /// Returns the name that the help displays.
    pub fn get_display_name(&self) -> &'static str {
        self.get_subcommand_name()
            .or(self.scripted)
            .unwrap_or(self.name)
    }

    pub fn build_command(&self) -> Command {
        let alias_note = self
            .scripted
            .filter(|scripted| *scripted != self.get_display_name());
        let alias_note = alias_note
            .map(|scripted| format!("\n\nAlso spelled: gate {scripted}"))
            .unwrap_or_default();
        let command = (self.arguments)(
            Command::new(self.name).bin_name(format!("gate {}", self.get_display_name())),
        );
        let notes = command
            .get_after_help()
            .map(|notes| format!("{notes}\n\n"))
            .unwrap_or_default();
        command
            .about(self.summary)
            .long_about(None)
            .after_help(format!("{notes}Example:\n  {}{alias_note}", self.example))
    }

    pub fn run(&self, args: &[OsString]) -> Result<ExitCode> {
        match self
            .build_command()
            .no_binary_name(true)
            .try_get_matches_from(args)
        {
            Ok(matches) => (self.action)(&matches),
            Err(error) if error.use_stderr() => {
                let rendered = error.to_string();
                let cause = rendered
                    .split("\n\nFor more information")
                    .next()
                    .unwrap_or_default();
                bail!(
                    "{}\nExample: {}",
                    cause.trim_start_matches("error: ").trim_end(),
                    self.example
                )
            }
            Err(help) => Ok(write!(io::stdout(), "{help}").map(|()| ExitCode::SUCCESS)?),
        }
    }

    /// Runs the command under `alias`. Rejects `--help`, because a script that passes it by mistake
    /// must not get exit code 0.
    pub fn run_scripted(&self, alias: &str, args: &[OsString]) -> Result<ExitCode> {
        let mut command = self
            .build_command()
            .no_binary_name(true)
            .disable_help_flag(true);
        let matches = command.try_get_matches_from_mut(args).map_err(|error| {
            let rendered = error.to_string();
            let cause = rendered
                .split("\n\n")
                .next()
                .unwrap_or_default()
                .trim_start_matches("error: ");
            let usage = format_usage(&command);
            let name = self.get_display_name();
            anyhow!(
                "{}\nusage: {alias}{usage}\n`gate help {name}` explains it.",
                cause.trim_end()
            )
        })?;
        (self.action)(&matches)
    }
}

/// Returns the arguments of the built `command`, each preceded by a space.
fn format_usage(command: &Command) -> String {
    let mut text = String::new();
    for argument in command.get_arguments() {
        if argument.is_positional() || argument.is_required_set() {
            text += &format!(" {argument}");
        } else {
            text += &format!(" [{argument}]");
        }
    }
    text
}

/// Builds a row from a function that takes a `clap::Args` struct and returns `Result<ExitCode>`.
macro_rules! row {
    ($audience:ident $name:literal $(| $scripted:literal)?, $run:path, $args:ty, $summary:literal, $example:literal) => {
        $crate::cli::definition::Definition {
            audience: $crate::cli::definition::Audience::$audience,
            name: $name,
            scripted: row!(@optional $($scripted)?),
            summary: $summary,
            example: $example,
            arguments: <$args as clap::Args>::augment_args,
            action: |matches| $run(<$args as clap::FromArgMatches>::from_arg_matches(matches)?),
        }
    };
    (@optional) => { None };
    (@optional $value:literal) => { Some($value) };
}
pub(super) use row;
