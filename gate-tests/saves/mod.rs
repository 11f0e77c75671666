//! Tests the safety net's storage: the save planner, the store, `gate saved` and `gate restore`.

mod batch_commands;
mod best_effort;
mod commands;
mod databases;
mod durability;
mod git_state;
pub mod hook;
mod index_flags;
mod planner;
#[cfg(target_os = "linux")]
mod read_only_store;
mod scripts;
mod strict_prompts;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use guard_kit::internals::catalog::discard::Discard;
use guard_kit::internals::fs::get_mode;
use guard_kit::internals::saves::plan::{SaveError, SaveLimits, SavePlan};
use guard_kit::internals::saves::planner::{LossTarget, PlannerPaths, RepositoryState, plan_save};
use guard_kit::internals::saves::{RetentionPolicy, SaveLabel, SaveStore};

use crate::support::{ProcessOutput, Repo};

/// Returns the default limits with a 120-second timeout, so that tests pass under load.
fn build_test_limits() -> SaveLimits {
    SaveLimits {
        timeout: Duration::from_secs(120),
        ..SaveLimits::default()
    }
}

/// Maps each path under `root`, except `.git`, to its mode and its content hash or symlink target.
fn snapshot_tree(root: &Path) -> BTreeMap<PathBuf, (u32, String)> {
    let mut all = BTreeMap::new();
    for path in fs::read_dir(root)
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        let metadata = fs::symlink_metadata(&path).unwrap();
        if path.ends_with(".git") {
            continue;
        }
        let content = if metadata.is_symlink() {
            format!("-> {:?}", fs::read_link(&path).unwrap())
        } else if metadata.is_file() {
            blake3::hash(&fs::read(&path).unwrap()).to_string()
        } else {
            all.extend(snapshot_tree(&path));
            String::new()
        };
        all.insert(path, (get_mode(&metadata), content));
    }
    all
}

impl Repo {
    fn get_state_directory(&self) -> PathBuf {
        self.temp_root.join("home/.local/state/guard-kit")
    }

    fn open_store(&self) -> SaveStore {
        SaveStore::new(&self.get_state_directory(), RetentionPolicy::default())
    }

    fn build_planner_paths(&self) -> PlannerPaths {
        PlannerPaths {
            project_root: self.root.clone(),
            scratch_directories: vec![self.resolve_path(".tmp")],
            temporary_directories: vec![self.temp_root.clone()],
            home_directory: Some(self.temp_root.join("home")),
            state_directory: Some(self.get_state_directory()),
            secret_paths: vec![".env".into()],
            snapshot_root: None,
        }
    }

    fn build_remove_target(&self, path: &str) -> LossTarget {
        LossTarget::Remove(self.resolve_path(path))
    }

    fn build_overwrite_target(&self, path: &str) -> LossTarget {
        LossTarget::Overwrite(self.resolve_path(path))
    }

    fn build_discard_targets(&self, state: RepositoryState, all: Vec<Discard>) -> Vec<LossTarget> {
        all.into_iter()
            .map(|what| LossTarget::Discard {
                directory: self.cwd.clone(),
                discard: what,
                state,
            })
            .collect()
    }

    fn plan_save(&self, targets: &[LossTarget]) -> Result<Option<SavePlan>, SaveError> {
        plan_save(targets, &self.build_planner_paths(), build_test_limits())
    }

    #[track_caller]
    fn create_save(&self, targets: &[LossTarget]) -> String {
        let plan = self
            .plan_save(targets)
            .unwrap()
            .expect("`targets` should require a save");
        self.open_store()
            .save_plan(plan, SaveLabel::from_command(&self.root, "the call"))
            .unwrap()
            .id
    }

    fn delete_path(&self, path: &str) -> &Self {
        let path = self.resolve_path(path);
        if path.is_dir() {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        }
        .unwrap();
        self
    }

    fn commit_all(&self, message: &str) -> &Self {
        self.run_git(&["add", "-A"])
            .run_git(&["commit", "-qm", message])
    }

    /// Runs git with `line` split at spaces, and returns its stdout regardless of the exit code.
    fn get_git_stdout(&self, line: &str) -> String {
        let identity = [
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
        ];
        ProcessOutput::from(
            self.build_command("git")
                .args(identity)
                .args(line.split(' '))
                .output()
                .unwrap(),
        )
        .stdout
    }

    #[track_caller]
    fn run_restore(&self, args: &[&str]) -> ProcessOutput {
        let output = self.run_gate(&[&["restore"], args].concat());
        assert_eq!(output.code, 0, "{output:?}");
        output
    }

    fn list_objects(&self) -> Vec<PathBuf> {
        fs::read_dir(self.get_state_directory().join("saves/chunks"))
            .unwrap()
            .map(|entry| entry.unwrap().path())
            .collect()
    }
}
