//! Lexical operations on paths. Nothing here accesses the file system.

use std::borrow::Cow;
use std::iter;
use std::path::{Component, Path, PathBuf, Prefix};

/// Equivalents of `Path::starts_with` and `Path::strip_prefix` that decide the usual cases from the
/// bytes. Splitting both paths into components would be a seventh of the policy's time.
pub trait PathPrefix {
    fn is_within(&self, directory: &Path) -> bool;
    fn strip_directory(&self, directory: &Path) -> Option<&Path>;
}

impl PathPrefix for Path {
    fn is_within(&self, directory: &Path) -> bool {
        compare_prefix_bytes(self, directory).unwrap_or_else(|| self.starts_with(directory))
    }

    fn strip_directory(&self, directory: &Path) -> Option<&Path> {
        match compare_prefix_bytes(self, directory) {
            Some(false) => None,
            #[cfg(unix)]
            Some(true)
                if let [b'/', rest @ ..] =
                    &self.as_os_str().as_encoded_bytes()[directory.as_os_str().len()..]
                    && !directory.as_os_str().is_empty()
                    && !matches!(rest, [b'/' | b'.', ..] | [.., b'/' | b'.']) =>
            {
                Some(Path::new(
                    <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(rest),
                ))
            }
            _ => self.strip_prefix(directory).ok(),
        }
    }
}

/// Returns true if `path` is inside `directory` and is not `directory` itself.
pub fn is_strictly_inside(path: &Path, directory: &Path) -> bool {
    path.is_within(directory) && path != directory
}

/// Returns whether `path` starts with `directory`, or `None` if only their components can tell.
fn compare_prefix_bytes(path: &Path, directory: &Path) -> Option<bool> {
    if cfg!(windows) {
        return None;
    }
    let path = path.as_os_str().as_encoded_bytes();
    let directory = directory.as_os_str().as_encoded_bytes();
    let common_length = iter::zip(path, directory)
        .take_while(|(left, right)| left == right)
        .count();
    match (&path[common_length..], &directory[common_length..]) {
        ([] | [b'/', ..], []) => Some(true),
        // A repeated separator and a `.` component are not part of a path's identity.
        ([] | [b'/', ..] | [b'.'] | [b'.', b'/', ..], _)
        | (_, [] | [b'/', ..] | [b'.'] | [b'.', b'/', ..]) => None,
        _ => Some(false),
    }
}

/// Returns true if `word` starts with `/`, `\` or a drive root, on any platform.
pub fn is_rooted(word: &str) -> bool {
    matches!(word.as_bytes(), [b'/' | b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'/' | b'\\', ..])
}

/// Returns true if `path` names a network share or a device on Windows. Even a metadata query on
/// such a path can send the user's credentials to its host.
pub fn is_unc(path: &Path) -> bool {
    matches!(path.components().next(), Some(Component::Prefix(prefix))
        if !matches!(prefix.kind(), Prefix::Disk(_) | Prefix::VerbatimDisk(_)))
}

/// Converts `path`, from a setting, a payload or the environment, to the platform's native form. On
/// Windows, Git Bash and the harness write `C:\Users` as `/c/Users`.
pub fn to_native(path: &Path) -> Cow<'_, Path> {
    let translated = if cfg!(windows) {
        path.to_str().and_then(convert_drive_prefix)
    } else {
        None
    };
    translated.map_or(path.into(), |text| PathBuf::from(text).into())
}

/// Converts `/c/Users` to `C:/Users`. Returns `None` if `path` starts with no such drive.
pub fn convert_drive_prefix(path: &str) -> Option<String> {
    let path = path.strip_prefix('/')?;
    let (drive, rest) = path.split_once('/').unwrap_or((path, ""));
    if !matches!(drive.as_bytes(), [letter] if letter.is_ascii_alphabetic()) {
        return None;
    }
    Some(format!("{}:/{rest}", drive.to_ascii_uppercase()))
}

/// Removes `.` and `..` components from `path` without accessing the file system.
pub fn normalize_lexically(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normalized.file_name().is_some() => drop(normalized.pop()),
            Component::ParentDir if normalized.has_root() => {}
            _ => normalized.push(component),
        }
    }
    normalized
}

/// Returns `path` with `/` as the separator, as used by patterns, git and bash.
pub fn to_slash_string(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) {
        text.replace('\\', "/")
    } else {
        text.into_owned()
    }
}

/// Resolves a configured `path`: `~/` is the home directory, and a relative path starts at `base`.
pub fn resolve_configured_path(base: &Path, path: &str) -> PathBuf {
    if path.starts_with('~')
        && let Ok(rest) = Path::new(path).strip_prefix("~")
        && let Some(home) = std::env::home_dir()
    {
        return home.join(rest);
    }
    base.join(to_native(Path::new(path)))
}

/// Converts `bytes` to a path. Outside Unix, invalid UTF-8 is replaced.
pub fn from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// Returns the bytes of `path` as git stores them, with `/` as the separator.
pub fn to_git_bytes(path: &Path) -> Vec<u8> {
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    bytes
        .map(|&byte| {
            if cfg!(windows) && byte == b'\\' {
                b'/'
            } else {
                byte
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefix_tests_equal_those_of_standard_library() {
        let mut paths = vec![String::new()];
        let mut start = 0;
        for _ in 0..5 {
            for index in std::mem::replace(&mut start, paths.len())..paths.len() {
                paths.extend(["/", ".", "a", "b"].map(|suffix| paths[index].clone() + suffix));
            }
        }
        for path in paths.iter().map(Path::new) {
            for directory in paths.iter().map(Path::new) {
                let expected = path.strip_prefix(directory).ok();
                assert_eq!(path.strip_directory(directory), expected);
                assert_eq!(path.is_within(directory), expected.is_some());
            }
        }
    }

    #[test]
    fn is_rooted_accepts_separator_or_drive_prefix() {
        assert!(["/a", r"\a", "C:/a", r"c:\a"].into_iter().all(is_rooted));
        assert!(!["a", "C:a", "./a", ""].into_iter().any(is_rooted));
    }

    #[test]
    fn single_letter_root_directory_converts_to_drive() {
        assert_eq!(
            convert_drive_prefix("/c/Users/a").as_deref(),
            Some("C:/Users/a")
        );
        assert_eq!(convert_drive_prefix("/d").as_deref(), Some("D:/"));
        assert!(
            ["/tmp/a", "//c/a", "c/a", "/1/a", "/"]
                .iter()
                .all(|path| convert_drive_prefix(path).is_none())
        );
    }

    #[test]
    fn normalization_stops_at_root_and_retains_leading_parent_components() {
        assert_eq!(
            normalize_lexically(Path::new("/a/./b/../../../c")),
            Path::new("/c")
        );
        assert_eq!(
            normalize_lexically(Path::new("../a/../../b")),
            Path::new("../../b")
        );
    }
}
