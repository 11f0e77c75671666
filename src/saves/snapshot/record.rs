//! The stat cache's record of one directory, and its binary encoding. Integers are little-endian.

use super::file_stat::FileStat;
use crate::path;
use crate::saves::history::{FileVersion, SkipReason, VersionContent};

/// The stored code of a reason is its index here.
const SKIP_REASONS: [SkipReason; 7] = [
    SkipReason::TooLarge,
    SkipReason::Unreadable,
    SkipReason::Timeout,
    SkipReason::WriteError,
    SkipReason::Pruned,
    SkipReason::StoreFull,
    SkipReason::Locked,
];

pub(super) const OBJECT_TAG: u8 = b'o';
const CLEAN_TAG: u8 = b'c';
pub(super) const DIRECTORY_TAG: u8 = b'd';
pub(super) const EXCLUDED_TAG: u8 = b'x';
pub(super) const GIT_TAG: u8 = b'g';
const SYMLINK_TAG: u8 = b'l';
const SKIPPED_TAG: u8 = b's';
const TRANSIENT_TAG: u8 = b't';

#[derive(Debug, PartialEq, Eq)]
pub struct DirectoryRecord {
    /// Relative to the root, with `/` as the separator. It is empty for the root.
    pub relative_path: Vec<u8>,
    pub stat: FileStat,
    /// The next scan must list the directory even if `stat` is unchanged.
    pub needs_check: bool,
    /// Sorted by name.
    pub entries: Vec<CacheEntry>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CacheEntry {
    pub name: Vec<u8>,
    pub stat: FileStat,
    /// The next scan must read the file even if `stat` is unchanged.
    pub needs_check: bool,
    pub kind: EntryKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A regular file or a symlink.
    File(VersionContent),
    /// A directory with a record of its own, once it has been listed.
    Directory,
    /// A build artifact, or a path that the configuration excludes.
    Excluded,
    /// The `.git` of a repository.
    Git,
    /// A socket, a FIFO, a device, a sandbox's placeholder or a database's shared memory.
    Transient,
}

/// A record that is read in place, without allocation.
#[derive(Clone, Copy)]
pub struct RecordView<'a> {
    pub relative_path: &'a [u8],
    pub stat: FileStat,
    pub needs_check: bool,
    encoded_entries: &'a [u8],
}

pub struct EntryView<'a> {
    pub name: &'a [u8],
    pub stat: FileStat,
    pub needs_check: bool,
    pub tag: u8,
    /// A hash, a blob id, a symlink's target or a skip reason, depending on `tag`.
    pub data: &'a [u8],
}

impl CacheEntry {
    /// Returns `None` unless the entry is a regular file or a symlink.
    pub fn to_version(&self) -> Option<FileVersion> {
        match &self.kind {
            EntryKind::File(content) => Some(build_version(content.clone(), &self.stat)),
            _ => None,
        }
    }
}

pub(super) fn build_version(content: VersionContent, stat: &FileStat) -> FileVersion {
    FileVersion {
        size: if content == VersionContent::Directory {
            0
        } else {
            stat.size
        },
        content,
        mode: stat.get_permissions(),
        mtime_nanos: stat.mtime_nanos,
    }
}

pub(super) fn join_relative_path(directory: &[u8], name: &[u8]) -> Vec<u8> {
    if directory.is_empty() {
        name.to_vec()
    } else {
        [directory, b"/", name].concat()
    }
}

impl DirectoryRecord {
    pub fn encode_into(&self, output: &mut Vec<u8>) {
        write_bytes(output, &self.relative_path);
        write_stat(output, &self.stat, self.needs_check);
        for entry in &self.entries {
            write_bytes(output, &entry.name);
            write_stat(output, &entry.stat, entry.needs_check);
            let reason_code;
            let (tag, data): (u8, &[u8]) = match &entry.kind {
                EntryKind::File(VersionContent::Object(hash)) => (OBJECT_TAG, hash.as_bytes()),
                EntryKind::File(VersionContent::Clean(blob)) => (CLEAN_TAG, blob.as_bytes()),
                EntryKind::File(VersionContent::Symlink(target)) => {
                    (SYMLINK_TAG, target.as_os_str().as_encoded_bytes())
                }
                EntryKind::File(VersionContent::Skipped(reason)) => {
                    let index = SKIP_REASONS.iter().position(|listed| listed == reason);
                    reason_code = [index.expect("SKIP_REASONS lists every reason") as u8];
                    (SKIPPED_TAG, &reason_code)
                }
                EntryKind::File(VersionContent::Directory) | EntryKind::Directory => {
                    (DIRECTORY_TAG, &[])
                }
                EntryKind::Excluded => (EXCLUDED_TAG, &[]),
                EntryKind::Git => (GIT_TAG, &[]),
                EntryKind::Transient => (TRANSIENT_TAG, &[]),
            };
            output.push(tag);
            write_bytes(output, data);
        }
    }
}

/// Encodes the removal of the record of `relative_path`.
pub(super) fn encode_removal(relative_path: &[u8], output: &mut Vec<u8>) {
    write_bytes(output, relative_path);
}

/// Returns the path in `encoded`, and its record unless `encoded` is a removal.
pub(super) fn parse_record(mut encoded: &[u8]) -> Option<(&[u8], Option<RecordView<'_>>)> {
    let relative_path = read_bytes(&mut encoded)?;
    if encoded.is_empty() {
        return Some((relative_path, None));
    }
    let (stat, needs_check) = read_stat(&mut encoded)?;
    Some((
        relative_path,
        Some(RecordView {
            relative_path,
            stat,
            needs_check,
            encoded_entries: encoded,
        }),
    ))
}

impl<'a> RecordView<'a> {
    pub fn iter_entries(&self) -> impl Iterator<Item = EntryView<'a>> + use<'a> {
        let mut encoded = self.encoded_entries;
        std::iter::from_fn(move || {
            let name = read_bytes(&mut encoded)?;
            let (stat, needs_check) = read_stat(&mut encoded)?;
            let tag = *encoded.split_off_first()?;
            let data = read_bytes(&mut encoded)?;
            Some(EntryView {
                name,
                stat,
                needs_check,
                tag,
                data,
            })
        })
    }
}

impl EntryView<'_> {
    pub fn to_entry(&self) -> CacheEntry {
        let kind = match self.tag {
            OBJECT_TAG => EntryKind::File(VersionContent::Object(
                String::from_utf8_lossy(self.data).into(),
            )),
            CLEAN_TAG => EntryKind::File(VersionContent::Clean(
                String::from_utf8_lossy(self.data).into(),
            )),
            SYMLINK_TAG => EntryKind::File(VersionContent::Symlink(path::from_bytes(self.data))),
            SKIPPED_TAG => {
                let reason = self
                    .data
                    .first()
                    .and_then(|code| SKIP_REASONS.get(usize::from(*code)));
                EntryKind::File(VersionContent::Skipped(
                    *reason.unwrap_or(&SkipReason::Unreadable),
                ))
            }
            DIRECTORY_TAG => EntryKind::Directory,
            EXCLUDED_TAG => EntryKind::Excluded,
            GIT_TAG => EntryKind::Git,
            _ => EntryKind::Transient,
        };
        CacheEntry {
            name: self.name.to_vec(),
            stat: self.stat,
            needs_check: self.needs_check,
            kind,
        }
    }
}

/// No file system allows a path or a symlink target of 65,536 bytes.
fn write_bytes(output: &mut Vec<u8>, bytes: &[u8]) {
    let length = u16::try_from(bytes.len()).unwrap_or(u16::MAX);
    output.extend(length.to_le_bytes());
    output.extend(&bytes[..usize::from(length)]);
}

fn write_stat(output: &mut Vec<u8>, stat: &FileStat, needs_check: bool) {
    output.extend(stat.mode.to_le_bytes());
    output.extend(stat.size.to_le_bytes());
    output.extend(stat.inode.to_le_bytes());
    output.extend(stat.mtime_nanos.to_le_bytes());
    output.extend(stat.ctime_nanos.to_le_bytes());
    output.push(u8::from(needs_check));
}

pub(super) fn read_array<const LENGTH: usize>(input: &mut &[u8]) -> Option<[u8; LENGTH]> {
    let (array, rest) = input.split_first_chunk()?;
    *input = rest;
    Some(*array)
}

fn read_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = u16::from_le_bytes(read_array(input)?);
    input.split_off(..usize::from(length))
}

fn read_stat(input: &mut &[u8]) -> Option<(FileStat, bool)> {
    let stat = FileStat {
        mode: u32::from_le_bytes(read_array(input)?),
        size: u64::from_le_bytes(read_array(input)?),
        inode: u64::from_le_bytes(read_array(input)?),
        mtime_nanos: i64::from_le_bytes(read_array(input)?),
        ctime_nanos: i64::from_le_bytes(read_array(input)?),
    };
    Some((stat, *input.split_off_first()? != 0))
}
