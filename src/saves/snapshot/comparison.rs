//! Compares the stat cache with the disk, on every core. Nearly all of a snapshot's time goes here.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::file_stat::DirectoryHandle;
use super::record::{
    DIRECTORY_TAG, EXCLUDED_TAG, GIT_TAG, OBJECT_TAG, RecordView, join_relative_path,
};
use super::stat_cache::StatCache;
use crate::parallel::run_on_cores;

/// A thread costs about as much as comparing this many directories.
const MIN_DIRECTORIES_PER_THREAD: usize = 24;

const DIRECTORIES_PER_BATCH: usize = 8;

#[derive(Default)]
pub(super) struct Comparison<'a> {
    /// The directories that must be listed again, each after its ancestors.
    pub changed_directories: Vec<&'a [u8]>,
    /// The directories that had a `.git`.
    pub repository_roots: Vec<&'a [u8]>,
    /// The total size of the files that the cache holds as objects.
    pub stored_bytes: u64,
}

/// Compares each record of `cache` with its directory under `root`.
pub(super) fn compare_with_disk<'a>(cache: &StatCache<'a>, root: &Path) -> Comparison<'a> {
    let records = cache.list_records();
    let root_handle = DirectoryHandle::open(root).ok();
    let next_index = AtomicUsize::new(0);
    let parts = run_on_cores(records.len() / MIN_DIRECTORIES_PER_THREAD, || {
        compare_batches(cache, &records, &next_index, root_handle.as_ref())
    });
    let mut comparison = Comparison::default();
    for part in parts {
        comparison
            .changed_directories
            .extend(part.changed_directories);
        comparison.repository_roots.extend(part.repository_roots);
        comparison.stored_bytes += part.stored_bytes;
    }
    comparison.changed_directories.sort_unstable();
    comparison
}

/// Compares batches of `records`, from `next_index` on, until none is left.
fn compare_batches<'a>(
    cache: &StatCache<'a>,
    records: &[RecordView<'a>],
    next_index: &AtomicUsize,
    root_handle: Option<&DirectoryHandle>,
) -> Comparison<'a> {
    let mut comparison = Comparison::default();
    loop {
        let start = next_index.fetch_add(DIRECTORIES_PER_BATCH, Ordering::Relaxed);
        if start >= records.len() {
            return comparison;
        }
        for record in records[start..].iter().take(DIRECTORIES_PER_BATCH) {
            compare_directory(cache, record, root_handle, &mut comparison);
        }
    }
}

fn compare_directory<'a>(
    cache: &StatCache<'a>,
    record: &RecordView<'a>,
    root_handle: Option<&DirectoryHandle>,
    comparison: &mut Comparison<'a>,
) {
    // The handle is dropped at the first difference.
    let mut handle = root_handle
        .and_then(|root| root.open_descendant(record.relative_path).ok())
        .filter(|handle| {
            !record.needs_check
                && handle
                    .stat_directory()
                    .is_ok_and(|stat| stat == record.stat)
        });
    for entry in record.iter_entries() {
        match entry.tag {
            OBJECT_TAG => comparison.stored_bytes += entry.stat.size,
            GIT_TAG => comparison.repository_roots.push(record.relative_path),
            _ => {}
        }
        let Some(directory) = &handle else { continue };
        let is_unchanged = match entry.tag {
            EXCLUDED_TAG | GIT_TAG => true,
            DIRECTORY_TAG => cache
                .get_record(&join_relative_path(record.relative_path, entry.name))
                .is_some(),
            _ => {
                !entry.needs_check
                    && directory
                        .stat_entry(entry.name)
                        .is_ok_and(|stat| stat == entry.stat)
            }
        };
        if !is_unchanged {
            handle = None;
        }
    }
    if handle.is_none() {
        comparison.changed_directories.push(record.relative_path);
    }
}
