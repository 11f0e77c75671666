//! Portable accessors for file metadata.

use std::fs::{self, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// For a path of at least this length, `InvalidFilename` may mean that the file exists but its path
/// is too long.
const LONG_PATH_BYTES: usize = 1000;

/// Returns the metadata of `path` without following a symbolic link, or `None` if nothing exists there.
pub fn symlink_metadata_if_exists(path: &Path) -> io::Result<Option<Metadata>> {
    use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        Err(error)
            if error.kind() == InvalidFilename && path.as_os_str().len() < LONG_PATH_BYTES =>
        {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

/// Returns the Unix permission bits. Other systems have only a read-only flag, which maps to `0o444` or `0o644`.
pub fn get_mode(metadata: &Metadata) -> u32 {
    #[cfg(unix)]
    return std::os::unix::fs::MetadataExt::mode(metadata) & 0o7777;
    #[cfg(not(unix))]
    if metadata.permissions().readonly() {
        0o444
    } else {
        0o644
    }
}

/// Returns the modification time in nanoseconds since the Unix epoch, or 0 if it is unavailable.
pub fn get_mtime_nanos(metadata: &Metadata) -> i64 {
    metadata.modified().map_or(0, to_unix_nanos)
}

/// Converts `time` to nanoseconds since the Unix epoch, saturating.
pub fn to_unix_nanos(time: SystemTime) -> i64 {
    match time.duration_since(UNIX_EPOCH) {
        Ok(duration) => to_saturating_nanos(duration),
        Err(before_epoch) => -to_saturating_nanos(before_epoch.duration()),
    }
}

fn to_saturating_nanos(duration: Duration) -> i64 {
    i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX)
}

/// Returns true if `metadata` describes a file with several hard links. Always false on Windows,
/// where the standard library has no link count.
pub fn is_hard_linked(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    let link_count = std::os::unix::fs::MetadataExt::nlink(metadata);
    #[cfg(not(unix))]
    let link_count = 1;
    metadata.is_file() && link_count > 1
}
