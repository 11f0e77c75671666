//! Resolves the directory that the harness loads a plugin from.
//!
//! Every plugin requires its marketplace's manifest at each launch. A plugin inside a local
//! marketplace is loaded in place, and its cached copy is ignored. Any other plugin is loaded from
//! the cache.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::registration::{find_setting, iter_array};
use super::settings::{
    Settings, SettingsContent, SettingsFile, SettingsScope, get_config_directory,
};

/// The reason why the harness does not load a plugin.
#[derive(Debug)]
pub enum LoadError {
    /// Neither `known_marketplaces.json` nor a settings file locates the marketplace.
    UnknownMarketplace,
    /// The marketplace manifest at this path is missing or malformed.
    UnreadableMarketplace(PathBuf),
    /// The marketplace manifest at this path has no entry for the plugin.
    NotListed(PathBuf),
    /// The plugin's directory in a local marketplace is missing, or its manifest is malformed.
    InvalidSource(PathBuf),
    /// The cached copy is missing, or its manifest is malformed.
    InvalidCache,
}

/// Returns the id of each plugin that is installed for the project at `root`, or that its settings name and a local
/// marketplace provides. The second kind needs no entry in `installed_plugins.json`.
pub fn list_plugin_ids(settings: &Settings, root: &Path) -> BTreeSet<String> {
    let index = read_state_file("installed_plugins.json");
    let mut ids = BTreeSet::new();
    for id in get_keys(&index.as_json()["plugins"]) {
        if find_cached_copy(&index, id, root).is_some() {
            ids.insert(id.clone());
        }
    }
    for id in settings
        .files
        .iter()
        .flat_map(|file| get_keys(&file.as_json()["enabledPlugins"]))
    {
        if !ids.contains(id)
            && find_marketplace(settings, root, id).is_some_and(|marketplace| marketplace.is_local)
        {
            ids.insert(id.clone());
        }
    }
    ids
}

/// Returns the directory that a session at `root` loads the plugin `id` from, if the plugin is enabled.
pub fn resolve_plugin_directory(
    settings: &Settings,
    root: &Path,
    id: &str,
) -> Result<PathBuf, LoadError> {
    let marketplace = find_marketplace(settings, root, id).ok_or(LoadError::UnknownMarketplace)?;
    let manifest = SettingsFile::read_file(SettingsScope::User, marketplace.manifest_path);
    if !manifest.as_json().is_object() {
        return Err(LoadError::UnreadableMarketplace(manifest.path));
    }
    let name = id.split('@').next().unwrap_or(id);
    let Some(entry) =
        iter_array(&manifest.as_json()["plugins"]).find(|entry| entry["name"] == name)
    else {
        return Err(LoadError::NotListed(manifest.path));
    };
    if marketplace.is_local
        && let Some(relative_path) = entry["source"].as_str()
    {
        let directory = marketplace
            .directory
            .join(relative_path.trim_start_matches("./"));
        return if is_loadable(&directory) {
            Ok(directory)
        } else {
            Err(LoadError::InvalidSource(directory))
        };
    }
    match find_cached_copy(&read_state_file("installed_plugins.json"), id, root) {
        Some(directory) if is_loadable(&directory) => Ok(directory),
        _ => Err(LoadError::InvalidCache),
    }
}

struct Marketplace {
    directory: PathBuf,
    manifest_path: PathBuf,
    /// Whether the marketplace source is a local path, and not a repository or a URL.
    is_local: bool,
}

/// Returns the marketplace of the plugin `id`. `known_marketplaces.json` takes precedence over the settings.
fn find_marketplace(settings: &Settings, root: &Path, id: &str) -> Option<Marketplace> {
    let (_, name) = id.split_once('@')?;
    let known_marketplaces = read_state_file("known_marketplaces.json");
    let record = match known_marketplaces.as_json().get(name) {
        Some(record) => record,
        None => find_setting(settings, root, |json| &json["extraKnownMarketplaces"][name])?.1,
    };
    let source = &record["source"];
    let is_local = source["source"] == "directory" || source["source"] == "file";
    if source["source"] == "file" {
        let manifest_path = root.join(source["path"].as_str()?);
        let directory = manifest_path.parent()?.parent()?.to_owned();
        return Some(Marketplace {
            directory,
            manifest_path,
            is_local,
        });
    }
    let directory = match record["installLocation"].as_str() {
        Some(location) => PathBuf::from(location),
        None if is_local => root.join(source["path"].as_str()?),
        None => return None,
    };
    // The install location of a URL source is the downloaded manifest itself.
    let manifest_path = if directory.is_file() {
        directory.clone()
    } else {
        directory.join(".claude-plugin").join("marketplace.json")
    };
    Some(Marketplace {
        directory,
        manifest_path,
        is_local,
    })
}

/// Returns the `installPath` of `id` in `index`, for the user or for the project at `root`.
fn find_cached_copy(index: &SettingsFile, id: &str, root: &Path) -> Option<PathBuf> {
    let install =
        iter_array(&index.as_json()["plugins"][id]).find(|install| match install["projectPath"]
            .as_str()
        {
            Some(path) => dunce::canonicalize(path).is_ok_and(|path| root.starts_with(path)),
            None => true,
        })?;
    install["installPath"].as_str().map(PathBuf::from)
}

fn is_loadable(directory: &Path) -> bool {
    let manifest = SettingsFile::read_file(
        SettingsScope::User,
        directory.join(".claude-plugin").join("plugin.json"),
    );
    directory.is_dir() && manifest.get_error().is_none()
}

fn read_state_file(name: &str) -> SettingsFile {
    match get_config_directory() {
        Some(directory) => {
            SettingsFile::read_file(SettingsScope::User, directory.join("plugins").join(name))
        }
        None => SettingsFile::new(SettingsScope::User, name.into(), SettingsContent::Absent),
    }
}

fn get_keys(object: &Value) -> impl Iterator<Item = &String> {
    object
        .as_object()
        .into_iter()
        .flat_map(|members| members.keys())
}
