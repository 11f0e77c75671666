//! The metadata by which a snapshot detects that a file has changed.

use std::io;
use std::path::Path;

#[cfg(unix)]
use crate::fs::combine_time;
use crate::fs::{ExtendedMetadata, get_mtime_nanos};

const NANOS_PER_SECOND: i64 = 1_000_000_000;

/// An upper bound on the kernel's timestamp tick.
const FINE_TICK_NANOS: u64 = 20_000_000;

/// The tick of file systems that store whole seconds. FAT's is two seconds.
const COARSE_TICK_NANOS: u64 = 2_000_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileStat {
    /// The file type and the permission bits.
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    pub mtime_nanos: i64,
    pub ctime_nanos: i64,
}

impl FileStat {
    pub fn from_metadata(metadata: &ExtendedMetadata) -> Self {
        Self {
            #[cfg(unix)]
            mode: std::os::unix::fs::MetadataExt::mode(&**metadata),
            #[cfg(not(unix))]
            mode: crate::fs::get_mode(metadata),
            size: metadata.len(),
            inode: metadata.file_id,
            mtime_nanos: get_mtime_nanos(metadata),
            ctime_nanos: metadata.ctime_nanos,
        }
    }

    pub fn get_permissions(&self) -> u32 {
        self.mode & 0o7777
    }

    /// Returns true if a write after `scan_time_nanos` could leave these timestamps unchanged.
    pub fn is_racy(&self, scan_time_nanos: i64) -> bool {
        let tick_nanos = infer_tick_nanos(self.ctime_nanos);
        let now_nanos = crate::fs::to_unix_nanos(std::time::SystemTime::now());
        let window = scan_time_nanos.saturating_sub_unsigned(tick_nanos)
            ..now_nanos.saturating_add_unsigned(tick_nanos);
        window.contains(&self.ctime_nanos)
    }
}

/// Returns an upper bound on the tick of the file system that stored `timestamp_nanos`.
pub(super) fn infer_tick_nanos(timestamp_nanos: i64) -> u64 {
    match timestamp_nanos % NANOS_PER_SECOND {
        0 => COARSE_TICK_NANOS,
        _ => FINE_TICK_NANOS,
    }
}

/// An open directory, so that the kernel resolves its path only once for all its entries.
#[cfg(unix)]
pub(super) struct DirectoryHandle(rustix::fd::OwnedFd);

#[cfg(unix)]
impl DirectoryHandle {
    pub fn open(path: &Path) -> io::Result<Self> {
        Self::open_at(rustix::fs::CWD, path.as_os_str().as_encoded_bytes())
    }

    pub fn open_descendant(&self, relative_path: &[u8]) -> io::Result<Self> {
        Self::open_at(
            &self.0,
            if relative_path.is_empty() {
                b"."
            } else {
                relative_path
            },
        )
    }

    fn open_at(base: impl rustix::fd::AsFd, path: &[u8]) -> io::Result<Self> {
        use rustix::fs::{Mode, OFlags};
        // `O_PATH` skips the file system's own open and release.
        #[cfg(target_os = "linux")]
        let access = OFlags::PATH;
        #[cfg(not(target_os = "linux"))]
        let access = OFlags::RDONLY;
        let flags = access | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::openat(base, path, flags, Mode::empty())?))
    }

    pub fn stat_directory(&self) -> io::Result<FileStat> {
        Ok(convert_stat(&rustix::fs::fstat(&self.0)?))
    }

    pub fn stat_entry(&self, name: &[u8]) -> io::Result<FileStat> {
        let flags = rustix::fs::AtFlags::SYMLINK_NOFOLLOW;
        Ok(convert_stat(&rustix::fs::statat(&self.0, name, flags)?))
    }
}

#[cfg(unix)]
#[allow(
    clippy::unnecessary_cast,
    reason = "the field types differ between platforms"
)]
fn convert_stat(stat: &rustix::fs::Stat) -> FileStat {
    FileStat {
        mode: stat.st_mode as u32,
        size: stat.st_size as u64,
        inode: stat.st_ino as u64,
        mtime_nanos: combine_time(stat.st_mtime as i64, stat.st_mtime_nsec as i64),
        ctime_nanos: combine_time(stat.st_ctime as i64, stat.st_ctime_nsec as i64),
    }
}

#[cfg(not(unix))]
pub(super) struct DirectoryHandle(std::path::PathBuf);

#[cfg(not(unix))]
impl DirectoryHandle {
    pub fn open(path: &Path) -> io::Result<Self> {
        Ok(Self(path.to_owned()))
    }

    pub fn open_descendant(&self, relative_path: &[u8]) -> io::Result<Self> {
        Ok(Self(self.0.join(crate::path::from_bytes(relative_path))))
    }

    pub fn stat_directory(&self) -> io::Result<FileStat> {
        Ok(FileStat::from_metadata(&ExtendedMetadata::read_nofollow(
            &self.0,
        )?))
    }

    pub fn stat_entry(&self, name: &[u8]) -> io::Result<FileStat> {
        self.open_descendant(name)?.stat_directory()
    }
}
