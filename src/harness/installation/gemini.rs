//! Gemini CLI loads hooks from its settings and its extensions.

use std::path::Path;

use serde_json::Value;

use super::{
    HookOrigin, Installation, InstallationProblem, RawHookEntry, create_problem, iter_array,
    list_directory,
};
use crate::glob;
use crate::path;

const COMMAND_KEYS: &[&str] = &["command"];

pub(super) fn find_hooks(installation: &mut Installation, home: &Path, root: &Path) {
    let files = [
        (root.join(".gemini"), HookOrigin::Project),
        (home.to_owned(), HookOrigin::User),
    ];
    let settings = files.map(|(directory, origin)| {
        let file = directory.join("settings.json");
        (installation.read_config_file(&file), file, origin)
    });
    let hook_configs = settings.each_ref().map(|(json, ..)| &json["hooksConfig"]);
    for (json, file, origin) in settings.iter().rev() {
        installation.add_hooks(
            (file, json),
            origin,
            COMMAND_KEYS,
            |raw_entry, command_line| find_problem(&hook_configs, raw_entry, command_line),
        );
    }
    let enablement =
        installation.read_config_file(&home.join("extensions").join("extension-enablement.json"));
    for directory in list_directory(&home.join("extensions")) {
        let name = directory
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let install =
            installation.read_config_file(&directory.join(".gemini-extension-install.json"));
        let directory = match install["source"].as_str() {
            Some(source) if install["type"] == "link" => source.into(),
            _ => directory,
        };
        let file = directory.join("hooks").join("hooks.json");
        installation.check_plugin_path(&name, &file);
        let json = installation.read_config_file(&file);
        installation.add_hooks(
            (&file, &json),
            &HookOrigin::Plugin(directory),
            COMMAND_KEYS,
            |raw_entry, command_line| {
                if is_disabled(&enablement[&name], root) {
                    return create_problem(
                        format!("the extension {name} is disabled"),
                        format!("run gemini extensions enable {name}"),
                    );
                }
                find_problem(&hook_configs, raw_entry, command_line)
            },
        );
    }
}

/// Returns the problem if `hook_configs`, which are in order of precedence, disable `raw_entry`.
fn find_problem(
    hook_configs: &[&Value],
    raw_entry: &RawHookEntry,
    command_line: &str,
) -> Option<InstallationProblem> {
    if hook_configs
        .iter()
        .find_map(|config| config["enabled"].as_bool())
        == Some(false)
    {
        return create_problem(
            "hooks are switched off",
            "remove hooksConfig.enabled from Gemini's settings.json",
        );
    }
    let name = raw_entry.entry["name"].as_str().unwrap_or(command_line);
    if hook_configs
        .iter()
        .any(|config| iter_array(&config["disabled"]).any(|disabled| disabled == name))
    {
        return create_problem(
            "the hook is disabled",
            "remove it from hooksConfig.disabled in Gemini's settings.json",
        );
    }
    None
}

/// Returns true if the last override pattern that matches `root` starts with `!`.
fn is_disabled(enablement: &Value, root: &Path) -> bool {
    let root_text = format!("/{}/", path::to_slash_string(root).trim_matches('/'));
    let patterns = iter_array(&enablement["overrides"]).filter_map(Value::as_str);
    let last_match = patterns
        .filter(|pattern| glob::matches_star(pattern.trim_start_matches('!'), &root_text))
        .last();
    last_match.is_some_and(|pattern| pattern.starts_with('!'))
}
