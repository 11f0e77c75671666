//! A project's history entries and predicted saves as one sequence, and which of them are undone.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use crate::fs::to_unix_nanos;
use crate::saves::history::{CallInfo, FileVersion, History, HistoryEntry, Origin};
use crate::saves::{SaveManifest, SaveRef, escape_for_display};

/// The shortest prefix that selects an id.
const MIN_ID_PREFIX_LENGTH: usize = 4;

/// A history entry, a predicted save, or both if they have the same id.
pub struct RecordedCall {
    /// If only a predicted save exists, this has its id and time and no changes.
    pub entry: HistoryEntry,
    pub save: Option<SaveRef>,
}

pub struct Timeline {
    /// Oldest first. The journal's order is kept, because the clock may have been set back.
    pub(super) calls: Vec<RecordedCall>,
}

fn insert_by_time(calls: &mut Vec<RecordedCall>, call: RecordedCall) {
    let index = calls
        .iter()
        .rposition(|other| other.entry.call.time_nanos <= call.entry.call.time_nanos)
        .map_or(0, |index| index + 1);
    calls.insert(index, call);
}

impl Timeline {
    /// Reads `history`, and adds those of `saves` that belong to its entries or to the worktree `root`.
    pub fn read(history: &History, saves: &[SaveRef], root: &Path) -> io::Result<Self> {
        let mut calls: Vec<_> = history
            .read_entries()?
            .into_iter()
            .map(|entry| RecordedCall { entry, save: None })
            .collect();
        let mut saves: HashMap<&str, &SaveRef> =
            saves.iter().map(|save| (save.id.as_str(), save)).collect();
        for call in &mut calls {
            call.save = saves.remove(call.entry.call.id.as_str()).cloned();
        }
        let mut other_saves: Vec<_> = saves
            .into_values()
            .filter(|save| save.is_for_project(root))
            .map(|save| (save.clone(), root.to_owned()))
            .collect();
        other_saves.sort_unstable_by_key(|(save, _)| save.time);
        let mut timeline = Self { calls };
        timeline.add_saves(other_saves);
        Ok(timeline)
    }

    /// Adds each of `saves` that is not yet listed, as a call in the worktree that it is paired with.
    pub fn add_saves(&mut self, mut saves: Vec<(SaveRef, PathBuf)>) {
        let listed_ids: HashSet<_> = self
            .calls
            .iter()
            .filter_map(|call| Some(&call.save.as_ref()?.id))
            .collect();
        saves.retain(|(save, _)| !listed_ids.contains(&save.id));
        for (save, root) in saves {
            insert_by_time(&mut self.calls, RecordedCall::from_save(save, &root));
        }
    }

    /// Iterates over the entries, oldest first.
    pub fn iter_entries(&self) -> impl Iterator<Item = &HistoryEntry> {
        self.calls.iter().map(|call| &call.entry)
    }

    /// Returns the calls that have an id starting with `prefix`.
    pub fn find_by_id_prefix(&self, prefix: &str) -> Vec<&RecordedCall> {
        if prefix.len() < MIN_ID_PREFIX_LENGTH {
            return Vec::new();
        }
        self.calls
            .iter()
            .filter(|call| call.entry.call.id.starts_with(prefix))
            .collect()
    }

    /// Returns the latest entry that replaced or removed a file under each of `paths`, if no call
    /// owns that entry.
    pub fn find_entry_between_calls(&self, paths: &[PathBuf]) -> Option<&HistoryEntry> {
        let entry = self.calls.iter().map(|call| &call.entry).rfind(|entry| {
            paths.iter().all(|path| {
                entry
                    .changes
                    .iter()
                    .any(|change| change.before.is_some() && change.path.starts_with(path))
            })
        })?;
        matches!(entry.origin, Origin::User | Origin::Unattributed).then_some(entry)
    }

    /// Returns the entries after the one with `id`, oldest first.
    pub(super) fn list_later_entries(&self, id: &str) -> Vec<&HistoryEntry> {
        self.calls
            .iter()
            .map(|call| &call.entry)
            .skip_while(|entry| entry.call.id != id)
            .skip(1)
            .collect()
    }

    /// Returns the calls that are not undone and ran in `root` or a removed worktree, newest first.
    pub(super) fn list_undoable_calls(&self, root: &Path) -> Vec<&RecordedCall> {
        let undone_ids = self.find_undone_ids();
        let mut calls = Vec::new();
        for call in self.calls.iter().rev() {
            let entry = &call.entry;
            if entry.origin == Origin::Call
                && !undone_ids.contains(entry.call.id.as_str())
                && (entry.root == root || !entry.root.exists())
            {
                calls.push(call);
            }
        }
        calls
    }

    /// Returns the versions that each undo's own entry replaced, by the id of its target and the path.
    pub fn list_versions_replaced_by_undo(&self) -> HashMap<(&str, &Path), &FileVersion> {
        let mut versions = HashMap::new();
        for entry in self.iter_entries() {
            if let Origin::Undo(id) = &entry.origin {
                versions.extend(entry.changes.iter().filter_map(|change| {
                    Some(((id.as_str(), &*change.path), change.before.as_ref()?))
                }));
            }
        }
        versions
    }

    /// Returns the entries that a complete undo has reversed, unless that was undone in turn.
    pub fn find_undone_ids(&self) -> HashSet<&str> {
        let mut undone_ids = HashSet::new();
        // For each complete undo, the entries whose state it sets. Undoing an undo redoes that
        // undo's targets, so the state alternates along the chain.
        let mut effects_by_id: HashMap<&str, Vec<(&str, bool)>> = HashMap::new();
        for RecordedCall { entry, .. } in &self.calls {
            if !is_complete_undo(entry) {
                continue;
            }
            let mut effects = Vec::new();
            for target_id in list_target_ids(entry) {
                effects.push((target_id.as_str(), true));
                let target_effects = effects_by_id.get(target_id.as_str()).into_iter().flatten();
                effects.extend(target_effects.map(|&(id, is_undone)| (id, !is_undone)));
            }
            for &(id, is_undone) in &effects {
                if is_undone {
                    undone_ids.insert(id);
                } else {
                    undone_ids.remove(id);
                }
            }
            effects_by_id.insert(&entry.call.id, effects);
        }
        undone_ids
    }

    /// Returns the call ids and paths that the undos in effect have changed, complete or not.
    pub(super) fn collect_reversed_changes(&self) -> HashSet<(&str, &Path)> {
        let undone_ids = self.find_undone_ids();
        let mut changes = HashSet::new();
        for RecordedCall { entry, .. } in &self.calls {
            if undone_ids.contains(entry.call.id.as_str()) {
                continue;
            }
            for id in list_target_ids(entry) {
                changes.extend(
                    entry
                        .changes
                        .iter()
                        .map(|change| (id.as_str(), &*change.path)),
                );
            }
        }
        changes
    }
}

impl RecordedCall {
    /// Creates the record of a call in the worktree `root` that has only the predicted save `save`.
    fn from_save(save: SaveRef, root: &Path) -> Self {
        let mut call = CallInfo {
            id: save.id.clone(),
            time_nanos: to_unix_nanos(save.time),
            ..CallInfo::default()
        };
        if let Ok(SaveManifest { label, .. }) = save.read_manifest() {
            call.session = label.session;
            call.turn = label.turn;
        }
        Self {
            entry: HistoryEntry::new(call, Origin::Call, root),
            save: Some(save),
        }
    }

    /// Returns the predicted save. A damaged one is ignored if the call has an entry too.
    pub fn read_save(&self) -> io::Result<Option<SaveManifest>> {
        let Some(save) = &self.save else {
            return Ok(None);
        };
        match save.read_manifest() {
            Err(_) if !self.entry.is_empty() => Ok(None),
            result => result.map(Some),
        }
    }

    /// Returns true if the entry, or `save`, the predicted save, has something at or under `path`.
    pub(super) fn lists_path(&self, save: Option<&SaveManifest>, path: &Path) -> bool {
        self.entry
            .changes
            .iter()
            .any(|change| change.path.starts_with(path))
            || save.is_some_and(|save| save.contains_path(path))
    }

    /// Returns the call's redacted command.
    pub fn read_command(&self) -> io::Result<String> {
        match &self.save {
            Some(save) if self.entry.call.command.is_empty() => {
                Ok(save.read_manifest()?.label.command)
            }
            _ => Ok(self.entry.call.command.clone()),
        }
    }
}

/// Creates the call of an undo entry. `subcommand` reverses `paths` of the entries that `selector`
/// names, or all their paths if `paths` is empty.
pub fn create_undo_call(subcommand: &str, selector: &str, paths: &[PathBuf]) -> CallInfo {
    let mut command = format!("gate {subcommand} {selector}");
    for path in paths {
        command.push(' ');
        command.push_str(&escape_for_display(path));
    }
    CallInfo {
        tool: "gate".to_owned(),
        command,
        ..CallInfo::generate()
    }
}

/// Returns the ids of the entries that `entry` reverses, if it is an undo.
fn list_target_ids(entry: &HistoryEntry) -> &[String] {
    match (&entry.undo_progress, &entry.origin) {
        (Some(progress), _) => &progress.call_ids,
        (None, Origin::Undo(id)) => std::slice::from_ref(id),
        (None, _) => &[],
    }
}

fn is_complete_undo(entry: &HistoryEntry) -> bool {
    match (&entry.undo_progress, &entry.origin) {
        (Some(progress), _) => progress.is_complete,
        // A stored entry without progress has the command `gate undo ID [PATH…]`.
        (None, Origin::Undo(_)) => entry.call.command.split(' ').count() == 3,
        (None, _) => false,
    }
}
