//! The files that determine what the guard runs and grants.

use std::path::{Path, PathBuf};

use super::{Project, rule_files};
use crate::config::Knobs;
use crate::config::table::GUARD_KIT_CONSUMER_RULES_CMD;
use crate::fold::fold_path;
use crate::fs::resolve_symlinks;
use crate::harness::{HarnessName, configuration};
use crate::path::{self, PathPrefix};
use crate::state;
use crate::workspace::protected_paths::{GuardFileKind, has_knob_file_name};

impl Project {
    /// Returns the existing files that the rule command of any layer references, as unresolved
    /// paths.
    pub fn list_rule_scripts(&self) -> Vec<String> {
        let mut scripts = Vec::new();
        for command in self.knobs.iter_layer_values(&GUARD_KIT_CONSUMER_RULES_CMD) {
            let files = rule_files::list_referenced_paths(&command)
                .into_iter()
                .filter(|file| self.root().join(file).is_file());
            scripts.extend(files.map(|file| file.trim_start_matches("./").to_owned()));
        }
        scripts
    }

    /// Returns the guard's files for this checkout and the main one, whether or not they exist,
    /// parse or are accepted.
    pub fn guard_files(&self) -> &GuardFiles {
        self.guard_files.get_or_init(|| self.collect_guard_files())
    }

    fn collect_guard_files(&self) -> GuardFiles {
        let mut files =
            Vec::from_iter(state::get_state_directory().map(|state| (state, GuardFileKind::State)));
        files.extend(
            state::approvals::get_approvals_directory()
                .map(|approvals| (approvals, GuardFileKind::Approvals)),
        );
        let main = self
            .roots
            .get_main_checkout()
            .map(|main| (main, Knobs::load(main)));
        for (checkout, knobs) in [(self.root(), self.knobs.clone())].into_iter().chain(main) {
            files.extend(
                knobs
                    .files
                    .iter()
                    .map(|file| (file.clone(), GuardFileKind::Knobs)),
            );
            for command in knobs.iter_layer_values(&GUARD_KIT_CONSUMER_RULES_CMD) {
                let referenced_paths = rule_files::list_referenced_paths(&command).into_iter();
                files.extend(
                    referenced_paths.map(|file| (checkout.join(file), GuardFileKind::RuleScript)),
                );
            }
        }
        let harness = self.harness.get_name();
        let settings = configuration::list_guarded_paths(harness, self.root(), resolve_symlinks);
        let files = files
            .into_iter()
            .map(|(file, kind)| (resolve_symlinks(&file), kind));
        let files = files.chain(
            settings
                .into_iter()
                .map(|path| (path, GuardFileKind::HarnessSettings)),
        );
        let files = Vec::from_iter(files);
        GuardFiles {
            folded_paths: Vec::from_iter(files.iter().map(|(path, _)| fold_path(path))),
            files,
            harness,
            root: fold_path(self.root()),
        }
    }
}

pub struct GuardFiles {
    files: Vec<(PathBuf, GuardFileKind)>,
    /// The paths of `files`, in lowercase.
    folded_paths: Vec<PathBuf>,
    /// The harness that runs the call.
    harness: HarnessName,
    /// The project root, in lowercase.
    root: PathBuf,
}

impl GuardFiles {
    /// Returns the kind of guard file that a write to the absolute path `target` would change.
    pub fn classify_target(&self, target: &Path) -> Option<GuardFileKind> {
        // A program may normalize `..` lexically before the kernel resolves symlinks, or leave both to the kernel.
        let normalized_path = path::normalize_lexically(target);
        let mut candidates = vec![
            fold_path(&resolve_symlinks(&normalized_path)),
            fold_path(&normalized_path),
        ];
        if normalized_path != target {
            candidates.push(fold_path(&resolve_symlinks(target)));
        }
        candidates.dedup();
        let mut kinds = Vec::from_iter(
            candidates
                .iter()
                .filter_map(|path| self.classify_by_name(path)),
        );
        for ((_, kind), guard_path) in self.files.iter().zip(&self.folded_paths) {
            if candidates
                .iter()
                .any(|path| self.matches_guard_path(path, guard_path, *kind))
            {
                kinds.push(*kind);
            }
        }
        kinds
            .into_iter()
            .min_by_key(|kind| *kind != GuardFileKind::Approvals)
    }

    fn classify_by_name(&self, path: &Path) -> Option<GuardFileKind> {
        let relative_path = path.strip_prefix(&self.root).unwrap_or(path);
        if has_knob_file_name(path) {
            Some(GuardFileKind::Knobs)
        } else if configuration::has_guarded_name(self.harness, relative_path) {
            Some(GuardFileKind::HarnessSettings)
        } else {
            None
        }
    }

    /// Returns true if `path` is `guard_path`, or is inside it and `kind` may be a directory. Both are lowercase.
    fn matches_guard_path(&self, path: &Path, guard_path: &Path, kind: GuardFileKind) -> bool {
        if !path.is_within(guard_path) {
            return false;
        }
        if path == guard_path {
            return true;
        }
        if matches!(kind, GuardFileKind::Knobs | GuardFileKind::RuleScript) {
            return false;
        }
        // A checkout inside a harness's extensions directory still contains the user's files.
        let is_in_nested_checkout = kind == GuardFileKind::HarnessSettings
            && self.root.starts_with(guard_path)
            && path.starts_with(&self.root);
        !is_in_nested_checkout
    }

    /// Returns the guard files inside `directory`.
    pub fn list_descendants(
        &self,
        directory: &Path,
    ) -> impl Iterator<Item = &(PathBuf, GuardFileKind)> {
        let directory = resolve_symlinks(directory);
        self.files
            .iter()
            .filter(move |(guard_path, _)| guard_path.is_within(&directory))
    }
}
