//! The system's temporary directories: a narrow set for grants, and a wide set for the safety net.

use std::env;
use std::path::{Path, PathBuf};

/// The directories that are temporary by convention on Linux, macOS or Android.
const CONVENTIONAL_DIRECTORIES: [&str; 7] = [
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/private/tmp",
    "/var/folders",
    "/private/var/folders",
    "/data/local/tmp",
];

/// Returns the directories in which a grant may write: this process's temporary directory, and `/tmp`.
pub fn list_narrow_set() -> Vec<PathBuf> {
    list_local_directories(&["/tmp"])
}

/// Returns the directories whose files the safety net does not save. It is a superset of the narrow set.
pub fn list_wide_set() -> Vec<PathBuf> {
    list_local_directories(&CONVENTIONAL_DIRECTORIES)
}

/// Returns true if `path` is in the part of the wide set that does not depend on this process's environment.
/// `path` may therefore be on another machine.
pub fn is_in_conventional_directory(path: &Path) -> bool {
    CONVENTIONAL_DIRECTORIES
        .iter()
        .any(|directory| path.starts_with(directory))
}

fn list_local_directories(unix_directories: &[&str]) -> Vec<PathBuf> {
    let mut directories = Vec::new();
    let process_directory = env::temp_dir();
    if process_directory.is_absolute() && process_directory.parent().is_some() {
        directories.push(process_directory);
    }
    if cfg!(unix) {
        directories.extend(unix_directories.iter().map(PathBuf::from));
    }
    directories
}
