//! Reverses a `RepositoryChange` without making any commit unreachable.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::slice;
use std::time::Duration;

use super::FORMAT_VERSION;
use super::change::RepositoryChange;
use super::query::GitQuery;
use super::recreate::recreate_directories;
use super::state::REMOTE_REF_PREFIX;
use crate::git::command::GitCommand;
use crate::git::repository::Repository;
use crate::path;
use crate::process::RunLimits;
use crate::saves::plan::{GitState, SaveBudget, SavedIndexEntry, SavedRef};
use crate::saves::restore::git_state::{
    GitRestorePlan, format_backup_ref_name, open_repository, unpack_objects,
};
use crate::saves::{RestoreResult, SaveStore, escape_for_display};

const QUERY_TIMEOUT: Duration = Duration::from_mins(1);
const FETCH_LIMITS: RunLimits = RunLimits {
    timeout: Duration::from_mins(5),
    max_output_bytes: u64::MAX,
};
const MAX_LISTED_NAMES: usize = 10;

/// Reverses `change`, and reports each step and problem in `result`. `entry_id` names any branch
/// that it has to create. Running it again completes a partial restore.
pub(in crate::saves) fn restore_repository(
    store: &SaveStore,
    change: &RepositoryChange,
    entry_id: &str,
    is_dry_run: bool,
    result: &mut RestoreResult,
) -> io::Result<()> {
    let root = &change.root;
    if change.version != FORMAT_VERSION {
        return Err(io::Error::other(format!(
            "the git state has the unsupported format version {}",
            change.version
        )));
    }
    if root.ancestors().any(Path::is_symlink) {
        return Err(io::Error::other(
            "the repository's path now contains a symbolic link, so its git state was not restored",
        ));
    }
    if let Some(removal) = &change.removal
        && let Some(head) = &change.head
    {
        let is_missing = Repository::open(root).is_none();
        if !is_dry_run {
            recreate_directories(store, root, removal, head, entry_id, result)?;
        }
        if is_missing {
            let description = format!("repository at {}", escape_for_display(root));
            result.git_changes.push(description);
            if is_dry_run {
                return Ok(());
            }
        }
    }
    let repository = open_repository(root)?;
    let mut state = GitState {
        root: root.clone(),
        head: change.head.clone(),
        refs: change.refs.clone(),
        stashes: change.stashes.clone(),
        index: Vec::from_iter(change.index.iter().map(|entry| entry.before.clone())),
        ..GitState::default()
    };
    if !is_dry_run {
        restore_objects(store, change, &repository, &mut state, result);
        if change.is_removal()
            && !repository.git_directory.join("index").exists()
            && repository.resolve_head().is_some()
        {
            repository.run_command(&["read-tree", "HEAD"], b"")?;
        }
    }
    select_refs(&repository, &mut state, entry_id)?;
    select_index_entries(&repository, change, &mut state, result)?;
    add_backup_refs(&repository, &mut state, entry_id)?;
    let plan = GitRestorePlan::new(open_repository(root)?, &state, entry_id)?;
    if !is_dry_run {
        plan.apply_changes()?;
        restore_symbolic_refs(&repository, change)?;
    }
    result.git_changes.extend(plan.describe_changes());
    Ok(())
}

fn create_query(root: &Path) -> GitQuery<'_> {
    let budget = SaveBudget::from_timeout(QUERY_TIMEOUT);
    GitQuery { root, budget }
}

/// Returns true if the repository has every object that `ids` reach.
fn has_objects(repository: &Repository, ids: &[String]) -> bool {
    let query = create_query(&repository.root);
    query.measure_bytes(ids, &[]).is_ok()
}

fn list_required_ids(state: &GitState) -> Vec<String> {
    let mut ids = Vec::from_iter(state.refs.iter().map(|saved| saved.id.clone()));
    ids.extend(state.head.iter().filter_map(|head| head.commit.clone()));
    ids.extend(state.stashes.iter().map(|stash| stash.id.clone()));
    for entry in &state.index {
        ids.extend(entry.iter_staged_blobs());
    }
    ids
}

/// Adds the objects that `state` needs, from the stored packs and then from the remotes. Removes
/// from `state` what remains incomplete, and reports it.
fn restore_objects(
    store: &SaveStore,
    change: &RepositoryChange,
    repository: &Repository,
    state: &mut GitState,
    result: &mut RestoreResult,
) {
    let required_ids = list_required_ids(state);
    if has_objects(repository, &required_ids) {
        return;
    }
    let mut causes = Vec::new();
    if let Some(reason) = change.skip_reason {
        causes.push(format!("The unpushed objects were not stored ({reason})"));
    }
    for hash in &change.pack_hashes {
        let unpack_result = store
            .open_object(hash)
            .and_then(|pack| unpack_objects(repository, pack));
        if let Err(error) = unpack_result {
            causes.push(format!("Pack {hash:.10} cannot be read ({error})"));
        }
    }
    if has_objects(repository, &required_ids) {
        return;
    }
    if change.is_removal() && !fetch_remotes(&repository.root) {
        causes.push("`git fetch --all` failed".to_owned());
    }
    if has_objects(repository, &required_ids) {
        return;
    }
    let mut names = remove_incomplete_items(repository, state);
    if names.is_empty() {
        return;
    }
    if names.len() > MAX_LISTED_NAMES {
        let omitted_count = names.split_off(MAX_LISTED_NAMES).len();
        names.push(format!("and {omitted_count} more"));
    }
    causes.push("Fetch the missing history, and undo this entry again by its id".to_owned());
    let message = format!(
        "not restored, because git objects are missing: {}. {}",
        names.join(", "),
        causes.join(". ")
    );
    result.add_error(&repository.root, message);
}

/// Fetches every remote with all prompts disabled. Returns true on success.
fn fetch_remotes(root: &Path) -> bool {
    GitCommand::new_isolated(root)
        .envs([
            ("GIT_TERMINAL_PROMPT", "0"),
            ("GIT_ASKPASS", ""),
            ("GCM_INTERACTIVE", "never"),
            ("SSH_ASKPASS", "false"),
            ("SSH_ASKPASS_REQUIRE", "force"),
        ])
        .args(["-c", "gc.auto=0", "-c", "maintenance.auto=false"])
        .args(["fetch", "--all", "--quiet", "--no-tags", "--no-prune"])
        .args(["--no-recurse-submodules"])
        .run_with_limits(b"", FETCH_LIMITS)
        .is_ok_and(|output| output.status.success())
}

/// Removes from `state` each item whose objects are missing, and returns the local ones' names.
fn remove_incomplete_items(repository: &Repository, state: &mut GitState) -> Vec<String> {
    let mut names = Vec::new();
    state.refs.retain(|saved| {
        let is_complete = has_objects(repository, slice::from_ref(&saved.id));
        if !is_complete && !saved.name.starts_with(REMOTE_REF_PREFIX) {
            names.push(format!("{} at {:.10}", saved.name, saved.id));
        }
        is_complete
    });
    state.stashes.retain(|stash| {
        let is_complete = has_objects(repository, slice::from_ref(&stash.id));
        if !is_complete {
            names.push(format!("stash {:.10}", stash.id));
        }
        is_complete
    });
    if let Some(head) = &state.head
        && !has_objects(repository, head.commit.as_slice())
    {
        names.push("HEAD and the index".to_owned());
        state.head = None;
        state.index.clear();
    }
    state.index.retain(|entry| {
        let is_complete = has_objects(repository, &Vec::from_iter(entry.iter_staged_blobs()));
        if !is_complete {
            names.push(format!("the staged version of {}", entry.path.display()));
        }
        is_complete
    });
    names
}

/// Keeps the refs of `state` that are missing or still where the call left them. A local ref that
/// has moved since is restored under a backup name, unless it contains the saved commit.
fn select_refs(repository: &Repository, state: &mut GitState, entry_id: &str) -> io::Result<()> {
    let existing_refs = repository.list_refs()?;
    state.refs.retain_mut(|saved| {
        let Some(current_id) = existing_refs.get(&saved.name) else {
            return true;
        };
        if *current_id == saved.id || saved.name.starts_with(REMOTE_REF_PREFIX) {
            return false;
        }
        if saved.moved_to.as_ref() == Some(current_id) {
            return true;
        }
        if repository.is_ancestor(&saved.id, current_id) {
            return false;
        }
        saved.name = format_backup_ref_name("restored", entry_id, &saved.name);
        saved.moved_to = None;
        !existing_refs.contains_key(&saved.name)
    });
    Ok(())
}

/// Removes from `state` the index entries that have changed since the call. Adds those that must
/// follow `HEAD` to its saved commit.
fn select_index_entries(
    repository: &Repository,
    change: &RepositoryChange,
    state: &mut GitState,
    result: &mut RestoreResult,
) -> io::Result<()> {
    if state.index.is_empty() && state.head.is_none() {
        return Ok(());
    }
    let index = repository.load_index()?;
    let staged_names = repository.get_staged_changes()?;
    let mut entries = BTreeMap::new();
    if let Some(commit) = state.head.as_ref().and_then(|head| head.commit.as_ref()) {
        // In a dry run, `commit` may exist only in a stored pack.
        let committed_versions = create_query(&repository.root).list_committed_versions(commit);
        for entry in committed_versions.unwrap_or_default() {
            if !staged_names.contains_key(&path::to_git_bytes(&entry.path)) {
                entries.insert(entry.path.clone(), entry);
            }
        }
    }
    let versions_after_call: BTreeMap<_, _> = change
        .index
        .iter()
        .filter_map(|entry| Some((&entry.before.path, entry.after.as_ref()?)))
        .collect();
    for entry in state.index.drain(..) {
        let name = path::to_git_bytes(&entry.path);
        let current_versions = SavedIndexEntry::from_index(index, &name, true).versions;
        let is_unchanged = match versions_after_call.get(&entry.path) {
            Some(versions) => **versions == current_versions,
            None => !staged_names.contains_key(&name),
        };
        if is_unchanged || current_versions == entry.versions {
            entries.insert(entry.path.clone(), entry);
        } else if let Some(blob_id) = entry.iter_staged_blobs().next() {
            result.add_error(
                &repository.to_worktree_path(&name),
                format!(
                    "its index entry has changed since, and was left as it is. \
                     `git show {blob_id:.12}` prints the version that was staged"
                ),
            );
        }
    }
    state.index = entries.into_values().collect();
    Ok(())
}

/// Adds to `state` a ref for each commit that restoring it would make unreachable, such as the
/// result of an amend.
fn add_backup_refs(
    repository: &Repository,
    state: &mut GitState,
    entry_id: &str,
) -> io::Result<()> {
    let mut final_refs = repository.list_refs()?;
    let mut replaced_tips = Vec::new();
    for saved in &state.refs {
        if let Some(id) = final_refs.insert(saved.name.clone(), saved.id.clone()) {
            replaced_tips.push((saved.name.clone(), id));
        }
    }
    if let Some(head) = &state.head
        && let Some(id) = repository.resolve_head()
        && head.moved_to.as_ref() == Some(id)
        && repository.get_current_branch()?.is_none()
    {
        replaced_tips.push(("detached".to_owned(), id.clone()));
    }
    let mut final_tips = Vec::from_iter(final_refs.into_values());
    final_tips.extend(state.head.iter().filter_map(|head| head.commit.clone()));
    let mut backup_refs = Vec::new();
    for (name, id) in replaced_tips {
        let commit_count = repository.count_exclusive_commits(slice::from_ref(&id), &final_tips);
        if !matches!(commit_count, Ok(0)) {
            backup_refs.push(SavedRef {
                name: format_backup_ref_name("replaced", entry_id, &name),
                id,
                moved_to: None,
                reflog: Vec::new(),
            });
        }
    }
    // The backups are written first, in case the restore is interrupted.
    state.refs.splice(..0, backup_refs);
    Ok(())
}

fn restore_symbolic_refs(repository: &Repository, change: &RepositoryChange) -> io::Result<()> {
    let Some(removal) = &change.removal else {
        return Ok(());
    };
    for (name, target) in &removal.symbolic_refs {
        if repository.resolve_revision(name).is_none()
            && repository.resolve_revision(target).is_some()
        {
            repository.run_command(&["symbolic-ref", name, target], b"")?;
        }
    }
    Ok(())
}
