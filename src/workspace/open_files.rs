//! Finds another process that has a file open.

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use crate::text;

/// A process that has a file open. Its PID and name may be unavailable.
#[derive(Debug, Default)]
pub struct OpeningProcess {
    pid: Option<u32>,
    name: Option<String>,
}

impl Display for OpeningProcess {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (self.pid, &self.name) {
            (Some(pid), Some(name)) => {
                write!(f, "process {pid} ({})", text::escape_for_display(name))
            }
            (Some(pid), None) => write!(f, "process {pid}"),
            (None, _) => write!(f, "another process"),
        }
    }
}

/// Returns a process other than this one that has one of `paths` open.
pub fn find_opening_process(paths: &[PathBuf]) -> Option<OpeningProcess> {
    #[cfg(unix)]
    if let Some(process) = search_descriptors(paths) {
        return Some(process);
    }
    paths
        .iter()
        .filter(|path| path.is_file())
        .find_map(|path| find_lock_holder(path))
}

/// Searches `/proc` for a descriptor of one of `paths`, including a file that has been unlinked.
#[cfg(target_os = "linux")]
fn search_descriptors(paths: &[PathBuf]) -> Option<OpeningProcess> {
    use std::fs;

    for process in fs::read_dir("/proc").ok()?.flatten() {
        let Ok(pid) = process.file_name().to_string_lossy().parse::<u32>() else {
            continue;
        };
        let Ok(descriptors) = fs::read_dir(process.path().join("fd")) else {
            continue;
        };
        if pid != std::process::id()
            && descriptors
                .flatten()
                .any(|entry| is_descriptor_of_any(&entry.path(), paths))
        {
            let name = fs::read_to_string(process.path().join("comm")).ok();
            return Some(OpeningProcess {
                pid: Some(pid),
                name: name.map(|name| name.trim_end().to_owned()),
            });
        }
    }
    None
}

/// Returns true if `descriptor`, a link under `/proc`, refers to one of `paths`.
#[cfg(target_os = "linux")]
fn is_descriptor_of_any(descriptor: &Path, paths: &[PathBuf]) -> bool {
    use std::os::unix::fs::MetadataExt;

    let Ok(link) = descriptor.read_link() else {
        return false;
    };
    let bytes = link.as_os_str().as_encoded_bytes();
    let unlinked_path = bytes.strip_suffix(b" (deleted)");
    for path in paths {
        if unlinked_path == Some(path.as_os_str().as_encoded_bytes()) {
            return true;
        }
        // A container mounts the file in another directory. Comparing names first avoids a `stat` of
        // every descriptor, which can block on a network file system.
        if link.file_name() == path.file_name()
            && let (Ok(opened), Ok(expected)) = (descriptor.metadata(), path.metadata())
            && (opened.dev(), opened.ino()) == (expected.dev(), expected.ino())
        {
            return true;
        }
    }
    false
}

#[cfg(all(unix, not(target_os = "linux")))]
fn search_descriptors(paths: &[PathBuf]) -> Option<OpeningProcess> {
    let existing_paths: Vec<_> = paths.iter().filter(|path| path.is_file()).collect();
    if existing_paths.is_empty() {
        return None;
    }
    // `-S 2` sets a timeout in seconds on calls that can block. `-F pc` prints `pPID` and `cNAME` lines.
    let mut lsof = std::process::Command::new("lsof");
    let output = lsof
        .args(["-w", "-S", "2", "-F", "pc", "--"])
        .args(existing_paths)
        .output()
        .ok()?;
    let listing = String::from_utf8_lossy(&output.stdout);
    let pid = listing
        .lines()
        .find_map(|line| line.strip_prefix('p')?.parse().ok())?;
    let name = listing
        .lines()
        .find_map(|line| line.strip_prefix('c'))
        .map(str::to_owned);
    Some(OpeningProcess {
        pid: Some(pid),
        name,
    })
}

/// Returns the process with a record lock on `path`, even if it belongs to another user or PID namespace.
#[cfg(unix)]
fn find_lock_holder(path: &Path) -> Option<OpeningProcess> {
    use rustix::process::{Flock, FlockType, fcntl_getlk};

    let file = std::fs::File::open(path).ok()?;
    let lock = fcntl_getlk(&file, &Flock::from(FlockType::WriteLock)).ok()??;
    let Some(pid) = lock
        .pid
        .and_then(|pid| u32::try_from(pid.as_raw_nonzero().get()).ok())
    else {
        return Some(OpeningProcess::default());
    };
    let name =
        super::ancestry::read_command_line(pid).and_then(|arguments| arguments.into_iter().next());
    Some(OpeningProcess {
        pid: Some(pid),
        name,
    })
}

/// Detects another process by opening `path` exclusively, which fails while any other handle exists.
#[cfg(windows)]
fn find_lock_holder(path: &Path) -> Option<OpeningProcess> {
    use std::os::windows::fs::OpenOptionsExt;
    const ERROR_SHARING_VIOLATION: i32 = 32;

    match std::fs::File::options().read(true).share_mode(0).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => {
            Some(OpeningProcess::default())
        }
        _ => None,
    }
}
