//! Loads the settings files of a session. They depend on its launch directory, not its current one.

use std::path::PathBuf;

use super::arguments::CliArguments;
use super::{WorkspaceTrust, policy};
use crate::config::Config;
use crate::config::table::{GUARD_KIT_SETTINGS, GUARD_KIT_SETTINGS_LOCAL};
use crate::harness::Session;
use crate::harness::claude_code::settings::{
    LoadStatus, Settings, SettingsContent, SettingsFile, SettingsScope, get_config_directory,
};
use crate::workspace::Roots;

pub fn load_settings(roots: &Roots, config: &Config, session: &Session) -> Settings {
    let (arguments, trust) = match session {
        Session::Live { .. } => (
            CliArguments::from_session(),
            WorkspaceTrust::from_roots(roots),
        ),
        Session::Assumed => (Ok(CliArguments::default()), WorkspaceTrust::Assumed),
    };
    let mut files = policy::load_managed_settings();
    let arguments = arguments.unwrap_or_else(|error| {
        files.push(SettingsFile::new(
            SettingsScope::Arguments,
            PathBuf::new(),
            SettingsContent::Invalid(error),
        ));
        CliArguments::default()
    });
    files.extend(arguments.to_settings_files(&roots.launch_dir));
    let user = get_config_directory()
        .map(|directory| (SettingsScope::User, directory.join("settings.json")));
    files.extend(
        user.into_iter()
            .chain(list_project_files(roots, config))
            .map(|(scope, path)| {
                let load_status = match scope {
                    SettingsScope::User if arguments.should_load_source("user") => {
                        LoadStatus::Loaded
                    }
                    SettingsScope::Project if arguments.should_load_source("project") => {
                        LoadStatus::Loaded
                    }
                    SettingsScope::Local if arguments.should_load_source("local") => {
                        LoadStatus::Loaded
                    }
                    SettingsScope::Candidate => LoadStatus::Uncertain,
                    _ => LoadStatus::Disabled,
                };
                SettingsFile::read_file(scope, path).with_load_status(load_status)
            }),
    );
    Settings { files, trust }
}

/// Resolves the default `name` against the launch directory, as the harness does, and a configured one against the root.
fn resolve_settings_path(roots: &Roots, name: &str, default: &str) -> PathBuf {
    if name == default {
        roots.launch_dir.join(name)
    } else {
        roots.launch_root.join(name)
    }
}

fn list_project_files(roots: &Roots, config: &Config) -> Vec<(SettingsScope, PathBuf)> {
    let committed = GUARD_KIT_SETTINGS.default;
    let local = GUARD_KIT_SETTINGS_LOCAL.default;
    let mut candidates = vec![
        (
            SettingsScope::Project,
            resolve_settings_path(roots, &config.settings_path, committed),
        ),
        (
            SettingsScope::Local,
            resolve_settings_path(roots, &config.local_settings_path, local),
        ),
    ];
    // Every launch in a repository shares the main checkout's overlay, except on Windows.
    if !cfg!(windows) {
        candidates.push((
            SettingsScope::Local,
            roots
                .get_main_worktree_root()
                .join(&config.local_settings_path),
        ));
    }
    // Deny rules apply at the harness's default paths regardless of the knobs, and in any tree that
    // the session enters.
    for directory in [
        &roots.root,
        &roots.launch_dir,
        &roots.launch_root,
        roots.get_main_worktree_root(),
    ] {
        let names = [
            committed,
            local,
            &config.settings_path,
            &config.local_settings_path,
        ];
        candidates.extend(names.map(|name| (SettingsScope::Candidate, directory.join(name))));
    }
    let mut files: Vec<(SettingsScope, PathBuf)> = Vec::new();
    for (scope, path) in candidates {
        if files
            .iter()
            .all(|(_, existing)| existing.as_os_str() != path.as_os_str())
        {
            files.push((scope, path));
        }
    }
    files
}
