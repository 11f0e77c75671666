//! Derives the changes of an undo's own history entry, so that it can be undone in turn.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::Path;

use super::plan::UndoPlan;
use super::versions::convert_to_version;
use crate::fs::symlink_metadata_if_exists;
use crate::saves::history::FileChange;
use crate::saves::plan::SavedPath;
use crate::saves::{FileDifference, compare_with_disk};

/// Returns what applying `plan` changed. `replaced_items` are the items of its undo save.
pub(super) fn list_changes(
    plan: &UndoPlan,
    replaced_items: &[SavedPath],
) -> io::Result<Vec<FileChange>> {
    let prior_items = index_by_path(plan.existing_paths.values().flatten().chain(replaced_items));
    let planned_items = index_by_path(plan.items.iter());
    let paths: BTreeSet<_> = prior_items.keys().chain(planned_items.keys()).collect();
    let mut changes = Vec::new();
    for &path in paths {
        let prior_item = prior_items.get(path).copied();
        let is_untouched = prior_item.is_none() && plan.existing_paths.contains_key(path);
        // A redo must not remove the files of a restored `.git`, which may gain commits.
        if is_untouched || path.iter().any(|name| name == ".git") {
            continue;
        }
        let before = prior_item.and_then(convert_to_version);
        let mut after = None;
        if symlink_metadata_if_exists(path)?.is_some() {
            after = [planned_items.get(path).copied(), prior_item]
                .into_iter()
                .flatten()
                .filter(|item| matches!(compare_with_disk(item), Ok(FileDifference::Same)))
                .find_map(convert_to_version);
            if after.is_none() {
                continue;
            }
        }
        if before.is_some() || after.is_some() {
            changes.push(FileChange {
                path: path.to_owned(),
                before,
                after,
            });
        }
    }
    Ok(changes)
}

fn index_by_path<'a>(
    items: impl Iterator<Item = &'a SavedPath>,
) -> BTreeMap<&'a Path, &'a SavedPath> {
    items.map(|item| (item.path.as_path(), item)).collect()
}
