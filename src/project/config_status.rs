//! Reports a project's configuration errors and unaccepted settings, and their effect on a call.

use super::{Project, rule_files};
use crate::config::ConfigError;
use crate::config::table::{ConfigFileKind, GUARD_KIT_CONSUMER_RULES_CMD};
use crate::path;
use crate::text;

/// The kinds of configuration file in which an error affects every call. Only `--rewrite` reads the
/// third kind.
pub const GUARD_CONFIG_FILE_KINDS: [ConfigFileKind; 2] =
    [ConfigFileKind::Guard, ConfigFileKind::Sdk];

impl Project {
    pub fn get_config_error(&self) -> Option<&ConfigError> {
        self.knobs.iter_errors(&GUARD_CONFIG_FILE_KINDS).next()
    }

    /// Returns the reason that no call may be granted, rewritten or respelled: a rule that might
    /// block it is not loaded.
    pub fn find_no_grant_reason(&self) -> Option<String> {
        if let Some(error) = self.get_config_error() {
            return Some(format!("the configuration has an error: {error}"));
        }
        if self.find_skipped_rule_command().is_some() {
            return Some(
                "the project's rule command is skipped until the user runs `gate trust`".to_owned(),
            );
        }
        None
    }

    fn find_skipped_rule_command(&self) -> Option<Vec<String>> {
        let command = self
            .knobs
            .preview_accepted()?
            .get_list(&GUARD_KIT_CONSUMER_RULES_CMD);
        if command.is_empty() || command == self.config.consumer_command {
            None
        } else {
            Some(command)
        }
    }

    /// Returns a clause that describes the settings that the user has not accepted.
    pub fn describe_unaccepted_settings(&self) -> Option<String> {
        let proposed = self.knobs.preview_accepted()?;
        let files = proposed
            .list_widening_settings()
            .into_iter()
            .map(|proposal| {
                let file = path::to_slash_string(
                    proposal
                        .file
                        .strip_prefix(self.root())
                        .unwrap_or(proposal.file),
                );
                format!("{file}:{}", proposal.lines[0].0)
            });
        let command = self.find_skipped_rule_command();
        let effect = match command
            .as_ref()
            .map(|command| rule_files::find_missing_script(command, self.root()))
        {
            None => String::new(),
            Some(None) => ", so its rule command is skipped and nothing is granted".to_owned(),
            Some(Some(script)) => {
                format!(
                    ", its rule script {} is missing, and nothing is granted",
                    text::truncate_for_display(script, 100)
                )
            }
        };
        let files = files.collect::<Vec<_>>().join(", ");
        Some(format!(
            "this project has settings that are not accepted as they now stand ({files}){effect}"
        ))
    }
}
