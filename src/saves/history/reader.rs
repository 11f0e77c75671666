//! Reads the journal's records.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use memchr::memmem::Finder;

use super::{FORMAT_VERSION, History, HistoryEntry, JournalRecord};
use crate::fs::{FileBytes, load_append_only_file};

/// With more paths, searching a line for each costs more than parsing it.
const MAX_SEARCHED_PATH_COUNT: usize = 16;

/// A view of the journal. Damaged records, and those of another format version, are omitted.
pub(super) struct MappedJournal(Option<FileBytes>);

impl History {
    pub(super) fn map_journal(&self) -> io::Result<MappedJournal> {
        match load_append_only_file(&self.get_journal_path()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(MappedJournal(None)),
            result => Ok(MappedJournal(Some(result?))),
        }
    }

    /// Returns the root of each worktree that has an entry. It parses one record for each root.
    pub fn list_worktree_roots(&self) -> io::Result<Vec<PathBuf>> {
        let journal = self.map_journal()?;
        // Quotes inside a JSON string are escaped, so the first match of each is the entry's key.
        let root_key = Finder::new(br#","root":"#);
        let next_key = Finder::new(br#","changes":"#);
        let mut serialized_roots = HashSet::new();
        let mut roots = Vec::new();
        for line in journal.iter_lines() {
            if let Some(start) = root_key.find(line)
                && let Some(length) = next_key.find(&line[start..])
                && !serialized_roots.contains(&line[start..start + length])
                && let Some(entry) = parse_record(line)
            {
                serialized_roots.insert(&line[start..start + length]);
                roots.push(entry.root);
            }
        }
        Ok(roots)
    }

    /// Returns the entries in the order of their first records.
    pub fn read_entries(&self) -> io::Result<Vec<HistoryEntry>> {
        let mut entries: Vec<HistoryEntry> = Vec::new();
        let mut indexes: HashMap<String, usize> = HashMap::new();
        let journal = self.map_journal()?;
        for mut entry in journal.iter_lines().filter_map(parse_record) {
            match indexes.entry(entry.call.id.clone()) {
                Entry::Occupied(index) => entries[*index.get()].merge(entry),
                Entry::Vacant(index) => {
                    index.insert(entries.len());
                    // Most entries have one change, and the parser allocates four.
                    entry.changes.shrink_to_fit();
                    entries.push(entry);
                }
            }
        }
        Ok(entries)
    }
}

impl MappedJournal {
    fn iter_lines(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        let bytes = self.0.as_deref().unwrap_or_default();
        // Every record ends with a newline, so text after the last one is incomplete.
        memchr::memchr_iter(b'\n', bytes)
            .map(|end| {
                let start = memchr::memrchr(b'\n', &bytes[..end]).map_or(0, |index| index + 1);
                &bytes[start..end]
            })
            .filter(|line| !line.is_empty())
    }

    /// Iterates over the unmerged records, newest first. It may omit those that change none of
    /// `paths`.
    pub fn iter_newest_records(&self, paths: &[&Path]) -> impl Iterator<Item = HistoryEntry> {
        let finders: Option<Vec<Finder>> = match paths.len() {
            ..=MAX_SEARCHED_PATH_COUNT => paths.iter().copied().map(build_path_finder).collect(),
            _ => None,
        };
        self.iter_lines()
            .rev()
            .filter(move |line| {
                finders
                    .as_ref()
                    .is_none_or(|finders| finders.iter().any(|finder| finder.find(line).is_some()))
            })
            .filter_map(parse_record)
    }
}

/// Returns `None` unless `path` is stored as a JSON string.
fn build_path_finder(path: &Path) -> Option<Finder<'static>> {
    Some(Finder::new(&serde_json::to_vec(path).ok()?).into_owned())
}

pub(super) fn parse_record(line: &[u8]) -> Option<HistoryEntry> {
    let record: JournalRecord<HistoryEntry> = serde_json::from_slice(line).ok()?;
    (record.version == FORMAT_VERSION).then_some(record.entry)
}
