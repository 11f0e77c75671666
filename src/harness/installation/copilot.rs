//! Copilot CLI loads hooks from its hook files, its plugins, and a project's Claude Code settings.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{HookOrigin, Installation, create_problem, iter_array, list_directory};
use crate::harness::{HarnessName, configuration};
use crate::word_set::WordSet;

const COMMAND_KEYS: &[&str] = &[if cfg!(windows) { "powershell" } else { "bash" }, "command"];

const PROJECT_SETTINGS: WordSet = WordSet::new(
    ".github/copilot/settings.json .github/copilot/settings.local.json .claude/settings.json .claude/settings.local.json",
);

/// Returns true if the user's or the project's settings deny a URL. The error is the path of an
/// unreadable file.
pub fn has_denied_urls(root: &Path) -> Result<bool, PathBuf> {
    let home = configuration::get_user_directory(HarnessName::Copilot);
    let user_files = home
        .iter()
        .flat_map(|home| ["settings.json", "config.json"].map(|name| home.join(name)));
    let project_files = PROJECT_SETTINGS
        .iter()
        .filter(|file| file.starts_with(".github"));
    let mut installation = Installation::default();
    let mut has_denials = false;
    for file in user_files.chain(project_files.map(|file| root.join(file))) {
        let json = installation.read_config_file(&file);
        has_denials |= iter_array(&json["deniedUrls"])
            .chain(iter_array(&json["denied_urls"]))
            .next()
            .is_some();
    }
    installation
        .unreadable_files
        .pop()
        .map_or(Ok(has_denials), |(file, _)| Err(file))
}

pub(super) fn find_hooks(installation: &mut Installation, home: &Path, root: &Path) {
    let files = PROJECT_SETTINGS
        .iter()
        .map(|file| (root.join(file), HookOrigin::Project));
    let settings = Vec::from_iter(
        [(home.join("settings.json"), HookOrigin::User)]
            .into_iter()
            .chain(files)
            .map(|(file, origin)| (installation.read_config_file(&file), file, origin)),
    );
    // The last file that has a key takes precedence.
    let disable_all_hooks = settings
        .iter()
        .rev()
        .find_map(|(json, ..)| json.get("disableAllHooks"));
    let hooks_disabled = match disable_all_hooks {
        Some(Value::Bool(true)) => create_problem(
            "hooks are switched off",
            "remove disableAllHooks from the settings",
        ),
        _ => None,
    };
    for (json, file, origin) in &settings {
        installation.add_hooks((file, json), origin, COMMAND_KEYS, |_, _| {
            hooks_disabled.clone()
        });
    }
    for (directory, origin) in [
        (home.join("hooks"), HookOrigin::User),
        (root.join(".github/hooks"), HookOrigin::Project),
    ] {
        for file in list_directory(&directory).into_iter().filter(|file| {
            file.extension()
                .is_some_and(|extension| extension == "json")
        }) {
            let json = installation.read_config_file(&file);
            installation.add_hooks((&file, &json), &origin, COMMAND_KEYS, |_, _| {
                hooks_disabled.clone()
            });
        }
    }
    let user = &settings[0].0;
    for id in user["enabledPlugins"]
        .as_object()
        .into_iter()
        .flat_map(|plugins| plugins.keys())
    {
        let (name, marketplace) = id.split_once('@').unwrap_or((id, ""));
        let directory = find_local_plugin(
            installation,
            &user["extraKnownMarketplaces"][marketplace],
            name,
        )
        .unwrap_or_else(|| home.join("installed-plugins").join(marketplace).join(name));
        let file = directory.join(installation.find_plugin_hook_file(&directory, ".plugin"));
        if user["enabledPlugins"][id] == true {
            let marketplace_path =
                user["extraKnownMarketplaces"][marketplace]["source"]["path"].as_str();
            let missing_marketplace = marketplace_path
                .map(Path::new)
                .filter(|path| path.is_absolute() && !path.exists());
            installation.check_plugin_path(id, missing_marketplace.unwrap_or(&file));
        }
        let json = installation.read_config_file(&file);
        let disabled = match settings
            .iter()
            .rev()
            .find_map(|(json, ..)| json["enabledPlugins"].get(id))
        {
            Some(Value::Bool(false)) => create_problem(
                format!("the plugin {id} is disabled"),
                "set it to true in enabledPlugins",
            ),
            _ => None,
        };
        installation.add_hooks(
            (&file, &json),
            &HookOrigin::Plugin(directory),
            COMMAND_KEYS,
            |_, _| hooks_disabled.clone().or(disabled.clone()),
        );
    }
}

/// Returns the directory of the plugin `name` if `marketplace` is local. Such a plugin is loaded in
/// place.
fn find_local_plugin(
    installation: &mut Installation,
    marketplace: &Value,
    name: &str,
) -> Option<PathBuf> {
    if marketplace["source"]["source"] != "directory" {
        return None;
    }
    let root = Path::new(marketplace["source"]["path"].as_str()?);
    let manifest =
        installation.read_config_file(&root.join(".claude-plugin").join("marketplace.json"));
    let source = iter_array(&manifest["plugins"]).find(|plugin| plugin["name"] == name)?["source"]
        .as_str()?;
    Some(root.join(source.trim_start_matches("./")))
}
