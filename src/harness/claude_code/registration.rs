//! Finds this program's hook registrations in settings files and installed plugins.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::plugins;
use super::settings::{Settings, SettingsFile, SettingsScope};
use crate::shell::Shell;

pub const SHELL_GUARD: &str = "shell-guard";

/// One hook entry whose command line contains `--hook <name>`.
#[derive(Clone, Debug)]
pub struct HookRegistration {
    pub source: HookSource,
    /// The file that contains the entry.
    pub file: PathBuf,
    pub event: String,
    pub matcher: String,
    pub command: String,
    /// The arguments of the exec form. If `None`, `command` is a shell command line.
    pub args: Option<Vec<String>>,
    /// The entry's `if` condition, which filters the calls that it receives.
    pub condition: Option<String>,
    /// The word after `--hook`.
    pub hook_name: String,
    /// The value of `--profile`, as written.
    pub profile: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum HookSource {
    Settings(SettingsScope),
    Plugin { id: String, directory: PathBuf },
}

/// Returns the first registration of the shell guard that applies to the project at `root`.
pub fn find_shell_guard(settings: &Settings, root: &Path) -> Option<HookRegistration> {
    find_registrations(settings, root)
        .into_iter()
        .find(|registration| registration.hook_name == SHELL_GUARD)
}

/// Returns every registration that applies to the project at `root`: the settings files' first, then the plugins'.
pub fn find_registrations(settings: &Settings, root: &Path) -> Vec<HookRegistration> {
    let mut registrations: Vec<_> = iter_loaded_files(settings, root)
        .flat_map(|file| parse_registrations(file, &HookSource::Settings(file.scope)))
        .collect();
    for id in plugins::list_plugin_ids(settings, root) {
        if find_setting(settings, root, |json| &json["enabledPlugins"][&id])
            .is_some_and(|(_, is_enabled)| *is_enabled == true)
            && let Ok(directory) = plugins::resolve_plugin_directory(settings, root, &id)
        {
            let hooks = SettingsFile::read_file(
                SettingsScope::User,
                directory.join("hooks").join("hooks.json"),
            );
            registrations.extend(parse_registrations(
                &hooks,
                &HookSource::Plugin { id, directory },
            ));
        }
    }
    registrations
}

/// Returns the non-null value that `select` yields in the file of highest precedence.
pub fn find_setting<'a>(
    settings: &'a Settings,
    root: &'a Path,
    select: impl Fn(&Value) -> &Value,
) -> Option<(&'a SettingsFile, &'a Value)> {
    let values = iter_loaded_files(settings, root).map(|file| (file, select(file.as_json())));
    values
        .filter(|(_, value)| !value.is_null())
        .min_by_key(|(file, _)| Reverse(get_precedence(file)))
}

fn get_precedence(file: &SettingsFile) -> u8 {
    match file.scope {
        SettingsScope::Managed => 4,
        SettingsScope::Arguments => 3,
        SettingsScope::User => 0,
        _ if file.path.ends_with("settings.json") => 1,
        _ => 2,
    }
}

/// Returns the files that a session launched at `root` loads. A schema error also disables a file's
/// hooks and plugins.
fn iter_loaded_files<'a>(
    settings: &'a Settings,
    root: &'a Path,
) -> impl Iterator<Item = &'a SettingsFile> {
    settings
        .files
        .iter()
        .enumerate()
        .filter(move |(index, file)| {
            let is_loaded = file.scope != SettingsScope::Candidate
                || file.path.ancestors().nth(2) == Some(root);
            // In the home directory, the user file is also the project file, and is loaded once.
            let is_first = settings.files[..*index]
                .iter()
                .all(|previous| previous.path != file.path);
            file.schema_error.is_none() && is_loaded && is_first
        })
        .map(|(_, file)| file)
}

fn to_owned_string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn parse_registrations(file: &SettingsFile, source: &HookSource) -> Vec<HookRegistration> {
    let mut registrations = Vec::new();
    for (event, groups) in file.as_json()["hooks"].as_object().into_iter().flatten() {
        let groups = iter_array(groups).filter(|group| !is_copilot_group(event, group));
        for (group, entry) in
            groups.flat_map(|group| iter_array(&group["hooks"]).map(move |entry| (group, entry)))
        {
            let command = to_owned_string(&entry["command"]).unwrap_or_default();
            let args = entry["args"]
                .as_array()
                .map(|args| args.iter().filter_map(to_owned_string).collect::<Vec<_>>());
            // `command` is read in the exec form too, so that arguments misplaced there are still found.
            let words = [
                split_shell_words(&command),
                args.clone().unwrap_or_default(),
            ]
            .concat();
            let Some(hook) = find_option_value(&words, "--hook") else {
                continue;
            };
            registrations.push(HookRegistration {
                source: source.clone(),
                file: file.path.clone(),
                event: event.clone(),
                matcher: to_owned_string(&group["matcher"]).unwrap_or_default(),
                condition: to_owned_string(&entry["if"]),
                profile: find_option_value(&words, "--profile"),
                command,
                args,
                hook_name: hook,
            });
        }
    }
    registrations
}

/// Returns true if `group` is the one that Copilot CLI grants from. Copilot CLI also reads a
/// project's settings, and no Claude Code tool matches this group.
fn is_copilot_group(event: &str, group: &Value) -> bool {
    event == "PermissionRequest"
        && group["matcher"].as_str().is_some_and(|matcher| {
            matcher
                .split('|')
                .all(|tool| ["bash", "powershell"].contains(&tool))
        })
}

/// Returns the elements of `array`, or none if it is not an array.
pub fn iter_array(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}

/// Returns the value of `--profile` in a hook's command line.
pub fn parse_profile_option(line: &str) -> Option<String> {
    find_option_value(&split_shell_words(line), "--profile")
}

fn split_shell_words(line: &str) -> Vec<String> {
    let script = Shell::Bash.parse_script(line);
    let contexts = script.collect_commands();
    let words = contexts.iter().flat_map(|context| context.get_words());
    words
        .map(|word| {
            word.as_literal()
                .unwrap_or(script.get_text(word.span))
                .to_owned()
        })
        .collect()
}

/// Returns the value of the option `name` in `words`, given as `name value` or `name=value`.
fn find_option_value(words: &[String], name: &str) -> Option<String> {
    words
        .iter()
        .enumerate()
        .find_map(|(index, word)| match word.strip_prefix(name)? {
            "" => words.get(index + 1).cloned(),
            rest => rest.strip_prefix('=').map(str::to_owned),
        })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::harness::claude_code::settings::SettingsContent;

    #[test]
    fn hook_and_profile_are_parsed_from_exec_and_shell_forms() {
        let hooks = json!([
            { "command": "gate", "args": ["--hook", "shell-guard", "--profile", "quiet"] },
            { "command": "\"$CLAUDE_PROJECT_DIR\"/bin/gate --hook 'shell-guard' --profile=strict" },
            { "command": "\"${CLAUDE_PLUGIN_ROOT}/bin/gate\" --hook config-guard; exit 0" },
            { "command": "prettier --write ." },
        ]);
        let content =
            SettingsContent::Parsed(json!({ "hooks": { "PreToolUse": [{ "hooks": hooks }] } }));
        let file = SettingsFile::new(SettingsScope::User, "settings.json".into(), content);
        let registrations = parse_registrations(&file, &HookSource::Settings(SettingsScope::User));
        let parsed: Vec<_> = registrations
            .iter()
            .map(|registration| {
                (
                    registration.hook_name.as_str(),
                    registration.profile.as_deref(),
                )
            })
            .collect();
        assert_eq!(
            parsed,
            [
                (SHELL_GUARD, Some("quiet")),
                (SHELL_GUARD, Some("strict")),
                ("config-guard", None)
            ]
        );
    }
}
