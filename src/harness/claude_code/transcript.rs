//! The location of the harness's transcripts: one subdirectory per launch directory.

use std::path::{Path, PathBuf};

use super::settings::get_config_directory;

pub fn get_projects_directory() -> Option<PathBuf> {
    Some(get_config_directory()?.join("projects"))
}

pub fn encode_directory_name(launch_dir: &Path) -> String {
    launch_dir
        .to_string_lossy()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
}
