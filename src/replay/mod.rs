//! Read-only replay of past calls, for the reports that propose allowlist changes.

pub mod command_prefix;
pub mod history;
pub mod key;
pub mod labels;
pub mod logged_calls;
pub mod outcome;
pub mod rejection;
pub mod replayer;

use anyhow::{Result, bail};

use crate::config::Profile;
use crate::harness::claude_code::settings::{Settings, SettingsScope};
use crate::harness::claude_code::{MAX_ANALYZED_COMMAND_CHARS, registration};
use crate::project::Project;
use crate::shell::{Script, Shell};

/// Returns the project's settings. Fails if a file does not parse, because treating it as empty
/// would give plausible but wrong counts.
pub fn get_valid_settings(project: &Project) -> Result<&Settings> {
    let settings = project.settings();
    match settings
        .files
        .iter()
        .filter(|file| file.scope != SettingsScope::Candidate)
        .find_map(|file| file.get_error())
    {
        Some(error) => bail!("{error}"),
        None => Ok(settings),
    }
}

// The prompt model must be able to tell from a truncated log entry that the command exceeded `ANALYSIS_BOUND`.
const _: () = assert!(crate::state::log::MAX_COMMAND_CHARS >= MAX_ANALYZED_COMMAND_CHARS);

/// Parses `command`, truncated just past `ANALYSIS_BOUND`. A syntax tree is many times the size of
/// its source, and text past that limit changes no prediction.
pub fn parse_for_model(shell: Shell, command: &str) -> Script {
    if command.len() > MAX_ANALYZED_COMMAND_CHARS
        && let Some((end_offset, _)) = command.char_indices().nth(MAX_ANALYZED_COMMAND_CHARS + 1)
    {
        return shell.parse_script(&command[..end_offset]);
    }
    shell.parse_script(command)
}

/// Returns the profile for a report. As in the hook, the knob takes precedence over `flag`.
pub fn resolve_report_profile(project: &Project, flag: Option<Profile>) -> Profile {
    if let Some(profile) = project.config.profile.or(flag) {
        return profile;
    }
    match registration::find_shell_guard(project.settings(), project.root()) {
        Some(hook) => hook
            .profile
            .as_deref()
            .and_then(Profile::from_name)
            .unwrap_or_default(),
        None => Profile::Quiet,
    }
}
