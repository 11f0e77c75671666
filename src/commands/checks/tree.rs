//! The tree that a check reads: its knobs, its kit roots and its tracked files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::config::Knobs;
use crate::config::table::{ConfigFileKind, GATE_SDK_KIT_DIRS};
use crate::fs::read_text;
use crate::git::GitQueries;
use crate::path;
use crate::project::Project;

pub struct SourceTree {
    /// The absolute root path, with symlinks resolved.
    pub root: PathBuf,
    pub knobs: Knobs,
}

impl SourceTree {
    /// Opens the project that this process was started in.
    pub fn open() -> Result<Self> {
        let project = Project::open()?;
        Ok(Self {
            root: project.roots.root,
            knobs: project.knobs,
        })
    }

    /// Opens `root` without searching for a project root, since it may be a fixture inside a
    /// repository.
    pub fn from_path(root: &Path) -> Result<Self> {
        let root =
            dunce::canonicalize(root).with_context(|| format!("cannot read {}", root.display()))?;
        ensure!(root.is_dir(), "{} is not a directory", root.display());
        Ok(Self {
            knobs: Knobs::load_without_trust_check(
                &root,
                &[ConfigFileKind::Guard, ConfigFileKind::Sdk],
            )?,
            root,
        })
    }

    /// Returns the tracked files under `directory`, relative to it. Excludes submodules.
    pub fn list_tracked_files(&self, directory: &Path) -> Result<Vec<PathBuf>> {
        let mut files = GitQueries::without_cache().list_tracked(directory, &[])?;
        // A file in conflict is listed once for each side.
        files.dedup();
        Ok(files
            .into_iter()
            .map(PathBuf::from)
            .filter(|file| !directory.join(file).is_dir())
            .collect())
    }

    pub fn read_file(&self, file: &Path) -> Result<String> {
        read_text(file).with_context(|| format!("cannot read {}", self.format_path(file)))
    }

    /// Formats `file` for a report, relative to the root if it is inside it.
    pub fn format_path(&self, file: &Path) -> String {
        path::to_slash_string(file.strip_prefix(&self.root).unwrap_or(file))
    }
}

/// Returns the kit directories that `GATE_SDK_KIT_DIRS` names, or else those detected by their
/// subdirectories.
pub fn find_kit_roots(root: &Path, knobs: &Knobs) -> Result<Vec<PathBuf>> {
    let named = knobs.get_scalar(&GATE_SDK_KIT_DIRS);
    let mut kits: Vec<_> = named
        .split_whitespace()
        .map(|dir| path::normalize_lexically(&root.join(dir)))
        .collect();
    for kit in &kits {
        ensure!(
            kit.is_dir(),
            "GATE_SDK_KIT_DIRS names {}, which is not a directory",
            kit.display()
        );
    }
    if kits.is_empty() {
        let children = fs::read_dir(root)?.flatten().map(|entry| entry.path());
        kits.extend(
            children.filter(|dir| dir.join("checks").is_dir() || dir.join("smoke").is_dir()),
        );
        if has_guard_tests(root) {
            kits.push(root.to_owned());
        }
        kits.sort();
    }
    Ok(kits)
}

/// Returns the first kit root that contains `guard-tests`.
pub fn find_guard_kit_root(root: &Path, knobs: &Knobs) -> Result<Option<PathBuf>> {
    Ok(find_kit_roots(root, knobs)?
        .into_iter()
        .find(|kit| has_guard_tests(kit)))
}

fn has_guard_tests(directory: &Path) -> bool {
    directory.join("guard-tests").is_dir()
}

/// Returns true if a parent component of the relative path `file` is in `names`.
pub fn has_ancestor_named(file: &Path, names: &[&str]) -> bool {
    file.parent()
        .into_iter()
        .flatten()
        .any(|directory| names.iter().any(|name| directory == *name))
}
