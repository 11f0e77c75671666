//! Builds a project's snapshot recorder from its configuration.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Project;
use crate::fs::resolve_symlinks;
use crate::harness::{Confinement, SandboxSettings};
use crate::saves::snapshot::{Recorder, SnapshotOptions};
use crate::saves::{RetentionPolicy, SaveStore};
use crate::workspace::{Checkout, Roots};
use crate::{path, state};

impl Project {
    /// Returns `None` if snapshots are off, or if there is no state directory.
    pub fn create_recorder(&self) -> Option<Recorder> {
        let state_directory = self.find_snapshot_state_directory()?;
        let snapshots = &self.config.snapshots;
        Some(Recorder {
            store: SaveStore::new(&state_directory, self.get_retention()),
            options: SnapshotOptions {
                root: self.root().to_owned(),
                main_root: self.roots.get_main_worktree_root().to_owned(),
                can_scan: self.is_root_scannable(),
                excluded_paths: self.list_unscanned_paths(&state_directory),
                excluded_patterns: snapshots.excluded_patterns.clone(),
                timeout: Duration::from_secs(snapshots.timeout_seconds),
                max_file_bytes: snapshots.max_file_megabytes * 1_000_000,
            },
        })
    }

    /// Returns the state directory, or `None` if snapshots are off.
    fn find_snapshot_state_directory(&self) -> Option<PathBuf> {
        if !self.config.snapshots.is_enabled {
            return None;
        }
        state::get_state_directory()
    }

    /// Returns the harness's confinement of bash calls to a workspace that snapshots record, or the
    /// reason why there is none.
    pub fn find_confinement(&self, source: SandboxSettings) -> Result<Confinement, String> {
        if !self.is_sandbox_applicable {
            return Err("the payload is not a call of Claude Code's Bash tool".to_owned());
        }
        let confinement =
            self.permissions()
                .find_confinement(&self.roots, &self.session, source)?;
        if self.find_snapshot_state_directory().is_none() {
            return Err("snapshots are off".to_owned());
        }
        if !self.is_root_scannable() {
            return Err("snapshots do not scan a home directory or its ancestors".to_owned());
        }
        Ok(confinement)
    }

    /// Returns the root of the repository that contains `cwd`, unless this project's snapshots
    /// cover `cwd`.
    pub fn find_external_root(&self, cwd: &Path) -> Option<PathBuf> {
        if cwd == self.root() {
            return None;
        }
        let roots = Roots::find(None, cwd);
        if roots.checkout == Checkout::NoRepository
            || (resolve_symlinks(cwd).starts_with(self.root()) && self.is_root_scannable())
        {
            return None;
        }
        Some(roots.root)
    }

    /// Returns the size and age limits of the store.
    pub fn get_retention(&self) -> RetentionPolicy {
        let limits = &self.config.safety_net;
        RetentionPolicy {
            max_age: Duration::from_hours(limits.retention_days * 24),
            max_bytes: limits.max_store_megabytes * 1_000_000,
        }
    }

    /// Returns false if the root is a file system root, the home directory or an ancestor of it.
    pub fn is_root_scannable(&self) -> bool {
        let contains_home = std::env::home_dir()
            .is_some_and(|home| resolve_symlinks(&home).starts_with(self.root()));
        self.root().parent().is_some() && !contains_home
    }

    /// Returns the scratch dirs, the hooks' own logs and `state_directory`. A configured path is not
    /// resolved, so a symlink does not exclude its target. One that contains the root is omitted.
    fn list_unscanned_paths(&self, state_directory: &Path) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self
            .config
            .scratch_dirs
            .iter()
            .chain([&self.config.friction_log_path, &self.config.wakeup_log_path])
            .map(|configured| path::normalize_lexically(&self.root().join(configured)))
            .filter(|unscanned| !self.root().starts_with(unscanned))
            .collect();
        paths.push(resolve_symlinks(state_directory));
        paths
    }
}
