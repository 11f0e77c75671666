//! Codex runs a hook only after the user has trusted its current definition. `codex exec` silently
//! skips any other.

use std::path::Path;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{
    HookOrigin, Installation, InstallationProblem, RawHookEntry, create_problem, list_directory,
};

const COMMAND_KEYS: &[&str] = if cfg!(windows) {
    &["commandWindows", "command"]
} else {
    &["command"]
};
const TRUST_INSTRUCTIONS: &str =
    "start codex in a terminal, and trust the hook when it asks, or under /hooks";

pub(super) fn find_hooks(installation: &mut Installation, home: &Path, root: &Path) {
    let config = installation.read_config_file(&home.join("config.toml"));
    let sources = [
        (home.to_owned(), HookOrigin::User),
        (root.join(".codex"), HookOrigin::Project),
    ];
    for (directory, origin) in sources {
        for file in ["hooks.json", "config.toml"].map(|name| directory.join(name)) {
            let json = installation.read_config_file(&file);
            let source = file.to_string_lossy();
            installation.add_hooks(
                (&file, &json),
                &origin,
                COMMAND_KEYS,
                |raw_entry, command_line| find_problem(&config, &source, raw_entry, command_line),
            );
        }
    }
    for (id, plugin) in config["plugins"].as_object().into_iter().flatten() {
        let (name, marketplace) = id.split_once('@').unwrap_or_default();
        let cache_directory = home
            .join("plugins")
            .join("cache")
            .join(marketplace)
            .join(name);
        if plugin["enabled"] != false {
            installation.check_plugin_path(id, &cache_directory);
        }
        let versions = list_directory(&cache_directory);
        let newest = versions.into_iter().max_by_key(|directory| {
            directory
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok()
        });
        let Some(directory) = newest else { continue };
        let relative_path = installation.find_plugin_hook_file(&directory, ".codex-plugin");
        let file = directory.join(&relative_path);
        let json = installation.read_config_file(&file);
        installation.add_hooks(
            (&file, &json),
            &HookOrigin::Plugin(directory),
            COMMAND_KEYS,
            |raw_entry, command_line| {
                if plugin["enabled"] == false {
                    return create_problem(
                        format!("the plugin {id} is disabled"),
                        "set it to enabled = true in Codex's config.toml",
                    );
                }
                find_problem(
                    &config,
                    &format!("{id}:{relative_path}"),
                    raw_entry,
                    command_line,
                )
            },
        );
    }
}

fn find_problem(
    config: &Value,
    source: &str,
    raw_entry: &RawHookEntry,
    command_line: &str,
) -> Option<InstallationProblem> {
    if raw_entry.event != "PreToolUse" {
        return None;
    }
    let (group_index, entry_index) = raw_entry.indices;
    let state =
        &config["hooks"]["state"][format!("{source}:pre_tool_use:{group_index}:{entry_index}")];
    match state["trusted_hash"].as_str() {
        _ if config["features"]["hooks"] == false => create_problem(
            "hooks are switched off",
            "remove hooks = false from [features] in Codex's config.toml",
        ),
        _ if state["enabled"] == false => {
            create_problem("the hook is disabled", "enable it under /hooks in codex")
        }
        None => create_problem(
            "the hook is not trusted yet, so codex exec skips it in silence",
            TRUST_INSTRUCTIONS,
        ),
        Some(trusted) if trusted != compute_trust_hash(raw_entry, command_line) => create_problem(
            "the hook has changed since it was trusted, so codex exec skips it in silence",
            TRUST_INSTRUCTIONS,
        ),
        Some(_) => None,
    }
}

/// Computes Codex's trust hash: the SHA-256 of the entry, with defaults applied, as JSON with
/// sorted keys.
fn compute_trust_hash(
    RawHookEntry { group, entry, .. }: &RawHookEntry,
    command_line: &str,
) -> String {
    let timeout = entry["timeout"].as_u64().unwrap_or(600);
    let mut handler = json!({ "type": "command", "command": command_line, "timeout": timeout, "async": entry["async"] == true });
    if let Some(message) = entry.get("statusMessage") {
        handler["statusMessage"] = message.clone();
    }
    let mut identity = json!({ "event_name": "pre_tool_use", "hooks": [handler] });
    if let Some(matcher) = group.get("matcher") {
        identity["matcher"] = matcher.clone();
    }
    identity.sort_all_objects();
    let bytes = Sha256::digest(identity.to_string());
    format!(
        "sha256:{}",
        String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")))
    )
}
