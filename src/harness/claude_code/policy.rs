//! Managed settings, which come from the organization's server, the system's policy store, or
//! files.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::harness::claude_code::settings::{
    LoadStatus, SettingsContent, SettingsFile, SettingsScope, get_config_directory,
};

pub fn load_managed_settings() -> Vec<SettingsFile> {
    let directory = match env::consts::OS {
        "macos" => "/Library/Application Support/ClaudeCode",
        "windows" => r"C:\Program Files\ClaudeCode",
        _ => "/etc/claude-code",
    };
    // The cached copy of the server's settings may be stale, or belong to another account.
    let remote = get_config_directory().map(|directory| {
        read_managed_file(directory.join("remote-settings.json"))
            .with_load_status(LoadStatus::Uncertain)
    });
    let sources = remote
        .into_iter()
        .chain(read_system_policies())
        .map(|file| vec![file]);
    rank_sources(sources.chain([read_settings_directory(Path::new(directory))]))
}

fn read_managed_file(path: PathBuf) -> SettingsFile {
    SettingsFile::read_file(SettingsScope::Managed, path)
}

/// Flattens `sources`, and marks those after the first nonempty one as uncertain, since the harness
/// may load only that one.
fn rank_sources(sources: impl Iterator<Item = Vec<SettingsFile>>) -> Vec<SettingsFile> {
    let mut files: Vec<SettingsFile> = Vec::new();
    for source in sources {
        let is_overridden = files.iter().any(|file| {
            file.as_json()
                .as_object()
                .is_some_and(|keys| !keys.is_empty())
        });
        let present = source
            .into_iter()
            .filter(|file| !matches!(file.content, SettingsContent::Absent));
        files.extend(present.map(|file| {
            if is_overridden {
                file.with_load_status(LoadStatus::Uncertain)
            } else {
                file
            }
        }));
    }
    files
}

fn read_settings_directory(directory: &Path) -> Vec<SettingsFile> {
    if !directory.exists() {
        return Vec::new();
    }
    let entries = fs::read_dir(directory.join("managed-settings.d"))
        .into_iter()
        .flatten()
        .flatten();
    let mut paths = Vec::new();
    for entry in entries {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.ends_with(".json") && !name.starts_with('.') {
            paths.push(entry.path());
        }
    }
    paths.sort();
    [directory.join("managed-settings.json")]
        .into_iter()
        .chain(paths)
        .map(read_managed_file)
        .collect()
}

#[cfg(target_os = "macos")]
fn read_system_policies() -> Vec<SettingsFile> {
    let root = Path::new("/Library/Managed Preferences");
    let directories = env::var_os("USER")
        .map(|user| root.join(user))
        .into_iter()
        .chain([root.to_owned()]);
    let paths = directories.map(|directory| directory.join("com.anthropic.claudecode.plist"));
    paths
        .filter(|path| path.exists())
        .map(read_plist_policy)
        .collect()
}

#[cfg(target_os = "macos")]
fn read_plist_policy(path: PathBuf) -> SettingsFile {
    match plist::from_file::<_, serde_json::Value>(&path) {
        Ok(json) => SettingsFile::from_text(SettingsScope::Managed, path, &json.to_string()),
        Err(error) => {
            let content = SettingsContent::Invalid(format!("{}: {error}", path.display()));
            SettingsFile::new(SettingsScope::Managed, path, content)
        }
    }
}

#[cfg(windows)]
fn read_system_policies() -> Vec<SettingsFile> {
    // The current user's hive has lower precedence than every other source.
    let user_policy = read_registry_policy(windows_registry::CURRENT_USER, "HKCU")
        .map(|file| file.with_load_status(LoadStatus::Uncertain));
    read_registry_policy(windows_registry::LOCAL_MACHINE, "HKLM")
        .into_iter()
        .chain(user_policy)
        .collect()
}

#[cfg(windows)]
fn read_registry_policy(hive: &windows_registry::Key, hive_name: &str) -> Option<SettingsFile> {
    const POLICY_KEY: &str = r"SOFTWARE\Policies\ClaudeCode";
    let text = hive
        .open(POLICY_KEY)
        .and_then(|key| key.get_string("Settings"))
        .ok()?;
    Some(SettingsFile::from_text(
        SettingsScope::Managed,
        format!(r"{hive_name}\{POLICY_KEY}").into(),
        &text,
    ))
}

#[cfg(not(any(windows, target_os = "macos")))]
fn read_system_policies() -> Vec<SettingsFile> {
    Vec::new()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_fragments_are_skipped_and_overridden_source_is_uncertain() {
        let directory = tempfile::tempdir().unwrap();
        let fragments = directory.path().join("managed-settings.d");
        fs::create_dir(&fragments).unwrap();
        for name in ["b.json", "a.json", ".c.json", "d.json.bak"] {
            fs::write(fragments.join(name), "{}").unwrap();
        }
        for (first, expected_status) in [
            ("{}", LoadStatus::Loaded),
            (r#"{"model":"x"}"#, LoadStatus::Uncertain),
        ] {
            let first = SettingsFile::from_text(SettingsScope::Managed, "first".into(), first);
            let files =
                rank_sources([vec![first], read_settings_directory(directory.path())].into_iter());
            let actual: Vec<_> = files[1..]
                .iter()
                .map(|file| (file.path.clone(), file.load_status))
                .collect();
            assert_eq!(
                actual,
                ["a.json", "b.json"].map(|name| (fragments.join(name), expected_status))
            );
        }
    }
}
