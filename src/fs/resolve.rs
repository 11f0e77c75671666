//! Resolves symbolic links in paths that may not exist yet.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

use super::resolution_cache::{self, ComponentState};
use super::stored_name::apply_stored_name;
use super::windows_names::is_device_name;
use crate::path::{PathPrefix, is_unc, normalize_lexically};

/// The kernel's limit on symlinks in one path lookup.
const MAX_SYMLINK_COUNT: usize = 40;

/// The maximum number of nonexistent trailing components. Each one is matched against the secret
/// patterns.
const MAX_MISSING_COMPONENTS: usize = 255;

/// A path of at least this length may exceed the platform limit even if each component is valid.
const MIN_PLATFORM_PATH_LIMIT_BYTES: usize = 1024;
const MAX_FILE_NAME_CHARS: usize = 255;

/// Resolves the symlinks in the absolute `path`. If that fails, normalizes `path` lexically.
pub fn resolve_symlinks(path: &Path) -> PathBuf {
    resolve_path(Path::new(""), path)
        .map_or_else(|| normalize_lexically(path), |resolved| resolved.path)
}

pub struct ResolvedPath {
    pub path: PathBuf,
    pub traverses_symlink: bool,
}

/// Resolves `path` against the symlink-free `base`, as the kernel does. Each existing component gets
/// its stored name. Nonexistent components are retained, so a dangling symlink resolves to its
/// target. Returns `None` if the result depends on the calling process, or if a component cannot be
/// inspected.
pub fn resolve_path(base: &Path, path: &Path) -> Option<ResolvedPath> {
    let path = path.strip_directory(base).unwrap_or(path);
    let mut resolved = base.to_owned();
    let mut state = ResolutionState::default();
    resolve_components(&mut resolved, path, &mut state)?;
    Some(ResolvedPath {
        path: resolved,
        traverses_symlink: state.symlink_count > 0,
    })
}

#[derive(Default)]
struct ResolutionState {
    symlink_count: usize,
    /// The number of trailing components of the resolved path that do not exist.
    missing_component_count: usize,
}

fn resolve_components(
    resolved: &mut PathBuf,
    path: &Path,
    state: &mut ResolutionState,
) -> Option<()> {
    // On Windows, `/usr` is a Git Bash mount, and `C:a` is relative to that drive's working
    // directory.
    let has_prefix_or_root = matches!(
        path.components().next(),
        Some(Component::Prefix(_) | Component::RootDir)
    );
    if is_unc(path) || has_prefix_or_root && !path.is_absolute() {
        return None;
    }
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => {
                // Git Bash leaves the drive at its root, whereas a Win32 program stays there.
                if !resolved.pop() && cfg!(windows) {
                    return None;
                }
                state.missing_component_count = state.missing_component_count.saturating_sub(1);
            }
            Component::Prefix(_) | Component::RootDir => resolved.push(component),
            Component::Normal(name) => {
                // Windows strips a trailing dot or space, and treats a colon as an alternate data
                // stream separator.
                if cfg!(windows)
                    && name
                        .to_str()
                        .is_none_or(|text| text.contains(':') || text.ends_with(['.', ' ']))
                {
                    return None;
                }
                if is_device_name(name) {
                    return None;
                }
                resolved.push(name);
                match state.missing_component_count {
                    0 => resolve_last_component(resolved, state)?,
                    MAX_MISSING_COMPONENTS => return None,
                    _ => state.missing_component_count += 1,
                }
            }
        }
    }
    Some(())
}

fn resolve_last_component(resolved: &mut PathBuf, state: &mut ResolutionState) -> Option<()> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    if let Some(cached_state) = resolution_cache::get_state(resolved) {
        state.missing_component_count = usize::from(cached_state == ComponentState::Missing);
        return Some(());
    }
    if resolved == Path::new("/proc") || resolved == Path::new("/dev/fd") {
        return None;
    }
    match fs::symlink_metadata(&resolved) {
        Ok(metadata) if metadata.is_symlink() => {
            state.symlink_count += 1;
            if state.symlink_count > MAX_SYMLINK_COUNT {
                return None;
            }
            let target = fs::read_link(&resolved).ok()?;
            resolved.pop();
            resolve_components(resolved, dunce::simplified(&target), state)
        }
        // Expand a short name such as `ENV~1`, so that patterns are matched against the long name.
        Ok(_) if cfg!(windows) => {
            *resolved = dunce::canonicalize(&resolved).ok()?;
            Some(())
        }
        Ok(metadata) => {
            apply_stored_name(resolved, &metadata)?;
            resolution_cache::record_state(resolved, ComponentState::Existing);
            Some(())
        }
        // The command may reach the file through a shorter path, and the file may be a symlink.
        Err(error) if error.kind() == InvalidFilename && exceeds_path_limit(resolved) => None,
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => {
            state.missing_component_count = 1;
            resolution_cache::record_state(resolved, ComponentState::Missing);
            Some(())
        }
        Err(_) => None,
    }
}

fn exceeds_path_limit(resolved: &Path) -> bool {
    let name = resolved.file_name().unwrap_or_default().to_string_lossy();
    resolved.as_os_str().len() >= MIN_PLATFORM_PATH_LIMIT_BYTES
        && name.chars().count() <= MAX_FILE_NAME_CHARS
}

#[cfg(all(test, windows))]
mod tests {
    use super::*;

    #[test]
    fn unc_share_and_mount_are_not_resolved() {
        for path in [
            "//localhost/share/a",
            r"\\localhost\share",
            r"\\?\UNC\localhost\a",
            "/usr/a",
            "C:a",
            "a:b",
            "nul",
            "../a",
        ] {
            assert!(
                resolve_path(Path::new(r"C:\"), Path::new(path)).is_none(),
                "{path}"
            );
        }
    }
}
