//! Determines what a call would destroy, and builds the save plan. Planning writes nothing to disk.

mod best_effort;
mod build_artifacts;
mod checkouts;
mod databases;
mod discards;
mod files;
mod history;
mod possible_targets;
mod worktrees;

use std::collections::{HashMap, HashSet};
use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::catalog::discard::{Discard, IgnoredFiles};
use crate::fs::resolve_symlinks;
use crate::git::repository::Repository;
use crate::path::PathPrefix;
use crate::saves::plan::{SaveBudget, SaveError, SaveLimits, SavePlan, SavedPath};
use crate::workspace::temporary;

/// A path or git state that a call affects. Every path is absolute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum LossTarget {
    /// A removed tree. A symlink is not followed unless the path ends in a slash.
    Remove(PathBuf),
    /// A `Remove` that a grant depends on, so no file in it is optional.
    RequiredRemove(PathBuf),
    /// An overwritten file, with symlinks resolved, or every file in a directory.
    Overwrite(PathBuf),
    /// A file or a directory's files that the call may overwrite. They are saved only outside
    /// `PlannerPaths::snapshot_root`, and only as far as they fit in the budget.
    Possible(PathBuf),
    /// A moved tree. It is not a loss, but a save needs it to undo the call.
    Moved(PathBuf),
    /// A directory without its contents, whose mode a copy may change or `rmdir` may discard. It is
    /// not a loss.
    Directory(PathBuf),
    /// The data that git discards when it runs in `directory`.
    Discard {
        directory: PathBuf,
        discard: Discard,
        state: RepositoryState,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum RepositoryState {
    Unchanged,
    /// An earlier command of the call may change the repository, so all that could be lost is saved.
    MayHaveChanged,
    /// Like `MayHaveChanged`, but ignored files are unaffected unless a `.gitignore` has
    /// uncommitted changes.
    IgnoredUnchanged,
    /// Like `IgnoredUnchanged`, and untracked files are not staged or stashed either.
    UntrackedUnchanged,
}

/// The absolute paths that determine whether a file needs to be saved.
#[derive(Clone, Debug, Default)]
pub struct PlannerPaths {
    pub project_root: PathBuf,
    pub scratch_directories: Vec<PathBuf>,
    pub temporary_directories: Vec<PathBuf>,
    pub home_directory: Option<PathBuf>,
    /// The state directory, which cannot contain a copy of itself.
    pub state_directory: Option<PathBuf>,
    /// The patterns of secret files, which are saved even in a build artifact.
    pub secret_paths: Vec<String>,
    /// The directory that workspace snapshots cover.
    pub snapshot_root: Option<PathBuf>,
}

impl PlannerPaths {
    /// Creates the paths with the home and temporary directories of this process.
    pub fn new(project: PathBuf, scratch: Vec<PathBuf>, store: Option<PathBuf>) -> Self {
        let temporary = temporary::list_wide_set();
        Self {
            project_root: project,
            scratch_directories: scratch,
            temporary_directories: temporary,
            home_directory: env::home_dir(),
            state_directory: store,
            secret_paths: Vec::new(),
            snapshot_root: None,
        }
    }

    fn resolve_symlinks(&self) -> Self {
        // Only the parent is resolved: the target of a symlinked scratch dir is not scratch.
        let scratch = self
            .scratch_directories
            .iter()
            .filter_map(|directory| {
                Some(resolve_symlinks(directory.parent()?).join(directory.file_name()?))
            })
            .collect();
        Self {
            project_root: resolve_symlinks(&self.project_root),
            scratch_directories: scratch,
            temporary_directories: self
                .temporary_directories
                .iter()
                .map(|directory| resolve_symlinks(directory))
                .collect(),
            home_directory: self.home_directory.as_deref().map(resolve_symlinks),
            state_directory: self.state_directory.as_deref().map(resolve_symlinks),
            secret_paths: self.secret_paths.clone(),
            snapshot_root: self.snapshot_root.as_deref().map(resolve_symlinks),
        }
    }
}

/// Returns the plan to save before `targets` are destroyed, or `None` if nothing would be lost.
pub fn plan_save(
    targets: &[LossTarget],
    paths: &PlannerPaths,
    limits: SaveLimits,
) -> Result<Option<SavePlan>, SaveError> {
    if targets.is_empty() {
        return Ok(None);
    }
    SavePlanner::new(paths.resolve_symlinks(), limits, targets).build_plan(targets)
}

struct SavePlanner {
    paths: PlannerPaths,
    budget: SaveBudget,
    state: PlanState,
    cache: LookupCache,
    /// Whether the call may also discard staged versions, so that the index is not a backup of
    /// working files.
    discards_staged: bool,
    deferred: best_effort::DeferredItems,
    deferred_usage: best_effort::DeferredUsage,
    /// Whether this planner handles one nested repository for a parent planner.
    is_nested: bool,
}

/// The effects of the call that have been collected so far.
#[derive(Default)]
struct PlanState {
    has_loss: bool,
    items: HashMap<OsString, SavedPath>,
    file_count: usize,
    byte_count: u64,
    pending_paths: Vec<files::PendingPath>,
    /// The roots of the removed trees.
    removed_roots: Vec<PathBuf>,
    /// The roots of the `LossTarget::RequiredRemove` trees.
    required_roots: HashSet<PathBuf>,
    /// Working trees that are saved even in a temporary directory.
    protected_worktrees: Vec<PathBuf>,
    histories: Vec<history::AffectedHistory>,
    /// The working trees that are already planned entirely, with or without the ignored files. The
    /// flag is `GitContext::may_stage_untracked`.
    fully_planned_worktrees: HashSet<(PathBuf, IgnoredFiles, bool)>,
}

/// Cached results of file system and git lookups, shared by all targets.
#[derive(Default)]
struct LookupCache {
    resolved_paths: HashMap<PathBuf, Option<PathBuf>>,
    repositories: HashMap<PathBuf, Option<Rc<Repository>>>,
    deleted_repositories: HashMap<PathBuf, bool>,
    artifact_statuses: HashMap<PathBuf, build_artifacts::ArtifactStatus>,
    /// The number of directory entries visited in the search for checkouts.
    searched_entry_count: usize,
}

impl SavePlanner {
    fn new(paths: PlannerPaths, limits: SaveLimits, targets: &[LossTarget]) -> Self {
        Self {
            paths,
            budget: SaveBudget::new(limits),
            state: PlanState::default(),
            cache: LookupCache::default(),
            discards_staged: targets.iter().any(|target| {
                matches!(
                    target,
                    LossTarget::Discard {
                        discard: Discard::Staged { .. },
                        ..
                    }
                )
            }),
            deferred: best_effort::DeferredItems::default(),
            deferred_usage: best_effort::DeferredUsage::default(),
            is_nested: false,
        }
    }

    fn build_plan(mut self, targets: &[LossTarget]) -> Result<Option<SavePlan>, SaveError> {
        // Deduplicate by `Debug` text, because `Path` equality ignores a significant trailing slash.
        let mut seen_targets = HashSet::new();
        for target in targets
            .iter()
            .filter(|target| seen_targets.insert(format!("{target:?}")))
        {
            self.budget.check_time()?;
            match target {
                LossTarget::Remove(path) => self.plan_removal(path)?,
                LossTarget::RequiredRemove(path) => self.plan_required_removal(path)?,
                LossTarget::Overwrite(path) => self.plan_overwrite(path)?,
                // Planned last, with the remaining budget.
                LossTarget::Possible(_) => {}
                LossTarget::Moved(path) => self.plan_move(path)?,
                LossTarget::Directory(path) => self.plan_directory_metadata(path)?,
                LossTarget::Discard {
                    directory,
                    discard,
                    state,
                } => self.plan_discard(directory, discard, *state)?,
            }
        }
        // The walk runs last, because git can restore a file only if no target deletes its
        // repository.
        self.walk_pending_paths()?;
        self.complete_databases()?;
        let repositories = self.build_git_states()?;
        let history_bytes = repositories.iter().map(|state| state.byte_count).sum();
        let required_count = self.state.items.len();
        let has_deferred_items = !self.deferred.is_empty();
        if has_deferred_items {
            self.plan_deferred_files(history_bytes)?;
        }
        self.plan_possible_targets(targets, history_bytes);
        if has_deferred_items || self.state.items.len() > required_count {
            self.complete_databases()?;
        }
        if !self.state.has_loss {
            return Ok(None);
        }
        let plan = SavePlan::new(
            self.state.items.into_values().collect(),
            repositories,
            self.budget,
        );
        plan.budget
            .check_limits(plan.totals.file_count, plan.totals.byte_count)?;
        Ok(Some(plan))
    }

    /// Returns the repository whose working tree contains `directory`.
    fn find_repository(&mut self, directory: &Path) -> Option<Rc<Repository>> {
        if let Some(cached) = self.cache.repositories.get(directory) {
            return cached.clone();
        }
        let repository = Repository::open(directory)
            .map(Rc::new)
            .or_else(|| self.find_repository(directory.parent()?));
        self.cache
            .repositories
            .insert(directory.to_owned(), repository.clone());
        repository
    }

    /// Returns true if `path` is in a scratch or temporary directory and overlaps no protected
    /// working tree.
    fn is_disposable(&self, path: &Path) -> bool {
        self.is_in_disposable_directory(path)
            && !self
                .state
                .protected_worktrees
                .iter()
                .any(|root| path.starts_with(root) || root.starts_with(path))
    }

    /// Like `is_disposable`, but ignores the protected working trees.
    fn is_in_disposable_directory(&self, path: &Path) -> bool {
        let PlannerPaths {
            project_root: project,
            scratch_directories: scratch,
            temporary_directories: temporary,
            home_directory: home,
            ..
        } = &self.paths;
        if scratch
            .iter()
            .any(|directory| path.is_within(directory) && !project.is_within(directory))
        {
            return true;
        }
        if path.is_within(project) || project.is_within(path) {
            return false;
        }
        // A temporary directory may be inside the home directory, or contain it.
        temporary.iter().any(|directory| {
            let overlaps_nested_home = home.as_ref().is_some_and(|home| {
                home.is_within(directory) && (path.is_within(home) || home.is_within(path))
            });
            path.is_within(directory) && !overlaps_nested_home
        })
    }

    fn record_item(&mut self, item: SavedPath) -> Result<(), SaveError> {
        let bytes = item.get_copied_bytes();
        let previous = self.state.items.insert(item.path.clone().into(), item);
        if let Some(bytes) = bytes
            && previous
                .and_then(|previous| previous.get_copied_bytes())
                .is_none()
        {
            self.state.file_count += 1;
            self.state.byte_count = self.state.byte_count.saturating_add(bytes);
        }
        if self.state.has_loss {
            self.budget
                .check_limits(self.state.file_count, self.state.byte_count)?;
        }
        Ok(())
    }
}
