//! The stat cache: the state of a worktree at its latest snapshot.
//!
//! The file is a header and a log of frames, each with a length, a CRC-32 and one directory's
//! record. A later record replaces an earlier one, so a snapshot appends only what changed.

use std::collections::HashMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::record::{self, DirectoryRecord, RecordView};
use crate::fs::{FileBytes, load_append_only_file, open_private_append, write_private_atomically};

/// The format's name and version.
pub const HEADER: &[u8] = b"gate stat cache 1\n";

const FRAME_PREFIX_BYTES: usize = 8;

/// A smaller file is never compacted.
const MIN_COMPACTED_BYTES: usize = 64 << 10;

pub(super) struct StatCacheFile {
    path: PathBuf,
    /// `None` if the file does not exist.
    mapping: Option<FileBytes>,
}

/// A write to a [`StatCacheFile`]. It borrows nothing from the file, which is unmapped first.
pub enum CacheWrite {
    None,
    Append(Vec<u8>),
    Replace(Vec<u8>),
}

/// The current records of a [`StatCacheFile`].
pub struct StatCache<'a> {
    /// Each record with its frame, by relative path.
    records: HashMap<&'a [u8], (RecordView<'a>, &'a [u8])>,
    /// Frames were lost, so a record may be older than the latest snapshot.
    pub is_damaged: bool,
    file_bytes: usize,
}

/// Frames to append.
#[derive(Default)]
pub struct CacheUpdate {
    bytes: Vec<u8>,
}

impl StatCacheFile {
    pub fn read(worktree_directory: &Path) -> io::Result<Self> {
        let path = worktree_directory.join("stat-cache");
        let mapping = match load_append_only_file(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            result => Some(result?),
        };
        Ok(Self { path, mapping })
    }

    pub fn parse(&self) -> StatCache<'_> {
        StatCache::from_bytes(self.mapping.as_deref().unwrap_or_default())
    }

    pub fn apply_write(self, write: CacheWrite) -> io::Result<()> {
        drop(self.mapping);
        match write {
            CacheWrite::None => Ok(()),
            CacheWrite::Append(bytes) => open_private_append(&self.path)?.write_all(&bytes),
            CacheWrite::Replace(bytes) => write_private_atomically(&self.path, &bytes),
        }
    }
}

impl<'a> StatCache<'a> {
    pub fn from_bytes(bytes: &'a [u8]) -> Self {
        let mut cache = StatCache {
            records: HashMap::new(),
            is_damaged: false,
            file_bytes: bytes.len(),
        };
        match bytes.strip_prefix(HEADER) {
            Some(frames) => cache.apply_frames(frames),
            None => cache.is_damaged = !bytes.is_empty(),
        }
        cache
    }

    /// Returns the write that stores `update`. The file is replaced if it is new or damaged, or if
    /// a fifth of it is obsolete, because every snapshot reads all of it.
    pub fn plan_write(self, update: CacheUpdate) -> CacheWrite {
        if update.bytes.is_empty() && !self.is_damaged {
            return CacheWrite::None;
        }
        let live_bytes: usize = self.records.values().map(|(_, frame)| frame.len()).sum();
        let max_bytes = MIN_COMPACTED_BYTES.max(live_bytes + live_bytes / 4);
        if !self.is_damaged && (1..=max_bytes).contains(&self.file_bytes) {
            return CacheWrite::Append(update.bytes);
        }
        let mut cache: StatCache = self;
        cache.apply_frames(&update.bytes);
        let mut frames = Vec::from_iter(
            cache
                .records
                .into_iter()
                .map(|(path, (_, frame))| (path, frame)),
        );
        frames.sort_unstable();
        let mut bytes = Vec::with_capacity(HEADER.len() + live_bytes + update.bytes.len());
        bytes.extend(HEADER);
        for (_, frame) in frames {
            bytes.extend(frame);
        }
        CacheWrite::Replace(bytes)
    }

    fn apply_frames(&mut self, mut frames: &'a [u8]) {
        while !frames.is_empty() {
            let Some(frame) = split_frame(&mut frames) else {
                self.is_damaged = true;
                return;
            };
            match record::parse_record(&frame[FRAME_PREFIX_BYTES..]) {
                Some((path, Some(record))) => drop(self.records.insert(path, (record, frame))),
                Some((path, None)) => drop(self.records.remove(path)),
                None => self.is_damaged = true,
            }
        }
    }

    pub fn get_record(&self, relative_path: &[u8]) -> Option<RecordView<'a>> {
        self.records.get(relative_path).map(|(record, _)| *record)
    }

    /// Returns the records in file order, in which neighbors are mostly close on the disk too.
    pub fn list_records(&self) -> Vec<RecordView<'a>> {
        let mut records = Vec::from_iter(self.records.values().map(|(record, _)| *record));
        records.sort_unstable_by_key(|record| record.relative_path.as_ptr());
        records
    }
}

/// Removes one frame from `frames`. Returns `None` if it is truncated or fails its checksum.
fn split_frame<'a>(frames: &mut &'a [u8]) -> Option<&'a [u8]> {
    let mut rest = *frames;
    let length = u32::from_le_bytes(record::read_array(&mut rest)?) as usize;
    let checksum = u32::from_le_bytes(record::read_array(&mut rest)?);
    if crc32fast::hash(rest.get(..length)?) != checksum {
        return None;
    }
    frames.split_off(..FRAME_PREFIX_BYTES + length)
}

impl CacheUpdate {
    pub fn put_record(&mut self, record: &DirectoryRecord) {
        self.append_frame(|output| record.encode_into(output));
    }

    pub fn remove_record(&mut self, relative_path: &[u8]) {
        self.append_frame(|output| record::encode_removal(relative_path, output));
    }

    pub fn append_frame(&mut self, encode: impl FnOnce(&mut Vec<u8>)) {
        let start = self.bytes.len();
        self.bytes.extend([0; FRAME_PREFIX_BYTES]);
        encode(&mut self.bytes);
        let (prefix, payload) = self.bytes[start..].split_at_mut(FRAME_PREFIX_BYTES);
        prefix[..4].copy_from_slice(&(payload.len() as u32).to_le_bytes());
        prefix[4..].copy_from_slice(&crc32fast::hash(payload).to_le_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::saves::history::{SkipReason, VersionContent};
    use crate::saves::snapshot::file_stat::FileStat;
    use crate::saves::snapshot::record::{CacheEntry, EntryKind};

    fn create_record(relative_path: &str, size: u64) -> DirectoryRecord {
        let stat = FileStat {
            mode: 0o100644,
            size,
            inode: 7,
            mtime_nanos: -1,
            ctime_nanos: 2,
        };
        let kinds = [
            EntryKind::File(VersionContent::Object("a".repeat(64))),
            EntryKind::File(VersionContent::Clean("b".repeat(40))),
            EntryKind::File(VersionContent::Symlink("../target".into())),
            EntryKind::File(VersionContent::Skipped(SkipReason::StoreFull)),
            EntryKind::Directory,
            EntryKind::Excluded,
            EntryKind::Git,
            EntryKind::Transient,
        ];
        let entries = kinds.map(|kind| CacheEntry {
            name: b"caf\xe9".to_vec(),
            stat,
            needs_check: true,
            kind,
        });
        DirectoryRecord {
            relative_path: relative_path.into(),
            stat,
            needs_check: false,
            entries: entries.into(),
        }
    }

    fn write_records(directory: &Path, records: &[DirectoryRecord], removed_path: Option<&str>) {
        let mut update = CacheUpdate::default();
        records.iter().for_each(|record| update.put_record(record));
        if let Some(path) = removed_path {
            update.remove_record(path.as_bytes());
        }
        let file = StatCacheFile::read(directory).unwrap();
        let write = file.parse().plan_write(update);
        file.apply_write(write).unwrap();
    }

    #[test]
    fn later_frames_replace_and_remove_records() {
        let directory = tempfile::tempdir().unwrap();
        write_records(
            directory.path(),
            &[create_record("", 1), create_record("src", 1)],
            None,
        );
        write_records(directory.path(), &[create_record("", 2)], Some("src"));
        let file = StatCacheFile::read(directory.path()).unwrap();
        let records = file.parse().list_records();
        assert_eq!(records.len(), 1);
        let entries = Vec::from_iter(records[0].iter_entries().map(|entry| entry.to_entry()));
        assert_eq!(entries, create_record("", 2).entries);
    }

    #[test]
    fn obsolete_frames_are_compacted() {
        let directory = tempfile::tempdir().unwrap();
        for size in 0..500 {
            write_records(directory.path(), &[create_record("", size)], None);
        }
        let file = StatCacheFile::read(directory.path()).unwrap();
        assert!(file.parse().file_bytes < MIN_COMPACTED_BYTES + 1_000);
        assert_eq!(file.parse().get_record(b"").unwrap().stat.size, 499);
    }

    #[test]
    fn any_changed_byte_is_detected() {
        let directory = tempfile::tempdir().unwrap();
        write_records(directory.path(), &[create_record("src", 1)], None);
        let mut bytes = std::fs::read(directory.path().join("stat-cache")).unwrap();
        for offset in 0..bytes.len() {
            bytes[offset] ^= 1;
            assert!(StatCache::from_bytes(&bytes).is_damaged, "offset {offset}");
            bytes[offset] ^= 1;
        }
    }
}
