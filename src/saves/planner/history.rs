//! Refs, stashes and staged blobs that a call may discard, and the objects reachable only from
//! them.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::mem;
use std::path::Path;
use std::rc::Rc;

use super::SavePlanner;
use super::discards::GitContext;
use crate::git::repository::{ReflogEntry, Repository};
use crate::saves::plan::{GitState, SaveError, SavedHead, SavedIndexEntry, SavedRef};

/// The maximum number of reflog entries that are saved for a deleted branch.
const MAX_REFLOG_ENTRIES: usize = 100;

pub(super) struct AffectedHistory {
    repository: Rc<Repository>,
    head: Option<SavedHead>,
    /// Maps each discarded ref name to its new object id, if it has one.
    refs: BTreeMap<String, Option<String>>,
    /// Whether it is unknown which branch the call moves.
    may_move_any_branch: bool,
    /// Whether an earlier command may change what a destination revision resolves to.
    is_destination_uncertain: bool,
    /// The name suffixes of remote-tracking branches that an earlier command may delete.
    unreliable_remote_suffixes: Vec<String>,
    stashes: Vec<ReflogEntry>,
    pub index: BTreeMap<Vec<u8>, SavedIndexEntry>,
}

impl SavePlanner {
    pub(super) fn get_affected_history(
        &mut self,
        repository: &Rc<Repository>,
    ) -> &mut AffectedHistory {
        let histories = &mut self.state.histories;
        if let Some(index) = histories
            .iter()
            .position(|history| history.repository.root == repository.root)
        {
            return &mut histories[index];
        }
        histories.push_mut(AffectedHistory {
            repository: repository.clone(),
            head: None,
            refs: BTreeMap::new(),
            may_move_any_branch: false,
            is_destination_uncertain: false,
            unreliable_remote_suffixes: Vec::new(),
            stashes: Vec::new(),
            index: BTreeMap::new(),
        })
    }

    /// Records `HEAD` before it moves to `destination`, and returns the current branch.
    pub(super) fn record_head(
        &mut self,
        context: &GitContext,
        destination: Option<&str>,
    ) -> io::Result<Option<String>> {
        let repository = &context.repository;
        let branch = repository.get_current_branch()?;
        let commit = repository.resolve_head().cloned();
        let moved_to = destination.and_then(|destination| {
            repository.resolve_revision(&format!("{destination}^{{commit}}"))
        });
        let head = &mut self.get_affected_history(repository).head;
        let moved_to = moved_to.or(head.take().and_then(|previous| previous.moved_to));
        *head = Some(SavedHead {
            branch: branch.clone(),
            commit,
            moved_to,
        });
        Ok(branch)
    }

    pub(super) fn record_moved_ref(
        &mut self,
        context: &GitContext,
        name: &str,
        destination: Option<&str>,
    ) -> io::Result<()> {
        let repository = &context.repository;
        if name == "HEAD" && destination == Some("HEAD") {
            return Ok(());
        }
        let name = match name {
            "HEAD" => {
                // An earlier command may have switched to any branch.
                self.get_affected_history(repository).may_move_any_branch |=
                    context.may_have_changed;
                self.state.has_loss |=
                    context.may_have_changed && repository.resolve_head().is_some();
                let Some(branch) = self.record_head(context, destination)? else {
                    return Ok(());
                };
                branch
            }
            "refs/stash" => return self.record_stashes(context, None),
            _ => name.to_owned(),
        };
        if context.may_have_changed
            && destination.is_none()
            && let Some(branch) = name.strip_prefix("refs/heads/")
        {
            // An earlier command may rename another branch to `name`, or delete its remote-tracking branch.
            let is_unknown =
                repository.resolve_revision(&name).is_none() && repository.resolve_head().is_some();
            self.state.has_loss |= is_unknown;
            self.get_affected_history(repository).may_move_any_branch |= is_unknown;
            self.get_affected_history(repository)
                .unreliable_remote_suffixes
                .push(format!("/{branch}"));
        }
        // A branch that is moved to a tag points to the tag's commit.
        let peel_suffix = if name.starts_with("refs/heads/") {
            "^{commit}"
        } else {
            ""
        };
        let destination = destination.and_then(|destination| {
            repository.resolve_revision(&format!("{destination}{peel_suffix}"))
        });
        self.get_affected_history(repository)
            .is_destination_uncertain |= context.may_have_changed;
        // A ref that moves to two different commits has no single destination.
        self.get_affected_history(repository)
            .refs
            .entry(name)
            .and_modify(|previous| {
                *previous = previous
                    .take()
                    .filter(|id| Some(id) == destination.as_ref())
            })
            .or_insert(destination);
        Ok(())
    }

    /// Records the stash `name`, or all stashes if `name` is `None`.
    pub(super) fn record_stashes(
        &mut self,
        context: &GitContext,
        name: Option<&str>,
    ) -> io::Result<()> {
        let all_stashes = context.repository.list_stashes()?;
        let number = name.map(|name| {
            name.trim_start_matches("refs/")
                .trim_start_matches("stash@{")
                .trim_end_matches('}')
        });
        let stashes = &mut self.get_affected_history(&context.repository).stashes;
        // A second drop uses indices that the first drop has shifted, so all stashes are recorded.
        *stashes = match number.and_then(|number| number.parse().ok()) {
            Some(index) if stashes.is_empty() => {
                all_stashes.into_iter().skip(index).take(1).collect()
            }
            _ => all_stashes,
        };
        self.state.has_loss |= !stashes.is_empty();
        Ok(())
    }

    /// Builds the git state of each repository. Call it after every discarded ref is recorded.
    pub(super) fn build_git_states(&mut self) -> Result<Vec<GitState>, SaveError> {
        let histories = mem::take(&mut self.state.histories);
        let mut states = Vec::new();
        for history in &histories {
            self.budget.check_time()?;
            let (state, has_loss) = history
                .build_git_state(&histories)
                .map_err(SaveError::map_read_error(&history.repository.root))?;
            self.state.has_loss |= has_loss;
            states.push(state);
        }
        // A deferred file may still become a loss, in which case the save needs the complete state.
        if self.state.has_loss || !self.deferred.is_empty() {
            for (history, state) in histories.iter().zip(&mut states) {
                history
                    .complete_git_state(state)
                    .map_err(SaveError::map_read_error(&history.repository.root))?;
            }
        }
        Ok(states)
    }
}

impl AffectedHistory {
    /// Returns the destination of the ref `name` if it is discarded in the repository at
    /// `common_directory`.
    fn find_destination(&self, common_directory: &Path, name: &str) -> Option<&Option<String>> {
        if self.repository.common_directory != common_directory {
            return None;
        }
        for (pattern, destination) in &self.refs {
            let is_match = match pattern.strip_suffix('*') {
                Some(prefix) => name.starts_with(prefix),
                None => pattern == name,
            };
            if is_match {
                return Some(destination);
            }
        }
        None
    }

    /// Returns the git state, and whether moving a ref or a detached `HEAD` makes an object
    /// unreachable.
    fn build_git_state(&self, histories: &[Self]) -> io::Result<(GitState, bool)> {
        let repository = &self.repository;
        let mut state = GitState {
            root: repository.root.clone(),
            head: self.head.clone(),
            stashes: self.stashes.clone(),
            index: self.index.values().cloned().collect(),
            ..GitState::default()
        };
        if self.head.is_none() && self.refs.is_empty() && self.stashes.is_empty() {
            return Ok((state, false));
        }
        for (name, id) in repository
            .list_refs()?
            .into_iter()
            .filter(|(name, _)| name != "refs/stash")
        {
            let ref_destination = self.find_destination(&repository.common_directory, &name);
            let is_unreliable = name.starts_with("refs/remotes/")
                && self
                    .unreliable_remote_suffixes
                    .iter()
                    .any(|suffix| name.ends_with(suffix));
            if ref_destination.is_some() {
                state.included_revisions.push(id.clone());
            } else if !is_unreliable
                && histories.iter().all(|other| {
                    other
                        .find_destination(&repository.common_directory, &name)
                        .is_none()
                })
            {
                state.excluded_revisions.push(id.clone());
            }
            if ref_destination.is_some()
                || (self.may_move_any_branch && name.starts_with("refs/heads/"))
            {
                let moved_to = ref_destination.cloned().flatten();
                if !self.is_destination_uncertain {
                    state.excluded_revisions.extend(moved_to.clone());
                }
                state.refs.push(SavedRef {
                    name,
                    id,
                    moved_to,
                    reflog: Vec::new(),
                });
            }
        }
        if let Some(SavedHead {
            branch: None,
            commit,
            moved_to,
        }) = &self.head
        {
            state.included_revisions.extend(commit.clone());
            state.excluded_revisions.extend(moved_to.clone());
        }
        let has_loss = repository
            .measure_exclusive_bytes(&state.included_revisions, &state.excluded_revisions)?
            > 0;
        Ok((state, has_loss))
    }

    /// Adds reflogs, stashes and staged blobs to `state`, and computes the size of its pack.
    fn complete_git_state(&self, state: &mut GitState) -> io::Result<()> {
        let repository = &self.repository;
        for saved in &mut state.refs {
            let is_deleted_branch =
                saved.name.starts_with("refs/heads/") && self.refs.get(&saved.name) == Some(&None);
            if !is_deleted_branch {
                continue;
            }
            let mut seen_ids = HashSet::from([saved.id.clone()]);
            let log = repository
                .read_reflog(&saved.name)?
                .into_iter()
                .take(MAX_REFLOG_ENTRIES)
                .map(|entry| entry.id);
            saved.reflog = log.filter(|id| seen_ids.insert(id.clone())).collect();
            saved.reflog.reverse();
            state.included_revisions.extend(saved.reflog.clone());
        }
        state.commit_count = repository
            .count_exclusive_commits(&state.included_revisions, &state.excluded_revisions)?;
        state
            .included_revisions
            .extend(state.stashes.iter().map(|stash| stash.id.clone()));
        state.included_revisions.extend(
            state
                .index
                .iter()
                .flat_map(SavedIndexEntry::iter_staged_blobs),
        );
        state.byte_count = repository
            .measure_exclusive_bytes(&state.included_revisions, &state.excluded_revisions)?;
        Ok(())
    }
}
