//! Files that git, hooks or granted commands load or execute without a prompt, and that are not in
//! the protected set. Only a grant level makes them writable.

use std::env;
use std::path::{Path, PathBuf};

use super::Project;
use crate::fold::fold_path;
use crate::fs::resolve_symlinks;
use crate::fs::walk::WalkBudget;
use crate::git::repository::Repository;
use crate::path::{self, PathPrefix};
use crate::word_set::WordSet;
use crate::workspace::PathViolation;
use crate::workspace::ignores::read_small_text_file;
use crate::workspace::protected_paths::{self, PathClass};

/// The git configuration sections and keys that name no file which a granted command would load.
const INERT_SECTIONS: WordSet =
    WordSet::new("alias branch color init pull push remote submodule user safe core.worktree");

const AUTO_EXECUTED_VIOLATION: PathViolation =
    PathViolation::Protected("a file that git, a hook or a granted command would run or obey");

pub(super) struct AutoExecutedPaths {
    /// Lowercase paths that are included recursively.
    subtrees: Vec<PathBuf>,
    /// The lowercase `PATH` directories. Each is included with its direct entries.
    path_directories: Vec<PathBuf>,
    /// The text of the hooks, which may start a script of the project.
    hook_text: String,
}

impl AutoExecutedPaths {
    fn from_project(project: &Project) -> Result<Self, PathViolation> {
        let budget = WalkBudget::default();
        let root = project.root();
        let config = &project.config;
        let mut hook_directories = vec![root.join(".husky")];
        hook_directories.extend(
            Repository::open(root).map(|repository| repository.common_directory.join("hooks")),
        );
        let mut trees = Vec::new();
        let git_args = ["config", "--list", "--show-origin", "-z"].map(String::from);
        let settings = project
            .git_queries
            .read_stdout(root, &git_args)
            .or(Err(PathViolation::Unresolvable))?;
        for [origin, setting] in Vec::from_iter(settings.split('\0')).as_chunks().0 {
            let origin = origin.strip_prefix("file:").map(|file| root.join(file));
            let (key, value) = setting.split_once('\n').unwrap_or((setting, ""));
            if key == "core.hookspath" {
                hook_directories.push(path::resolve_configured_path(root, value));
            } else if key.starts_with("include") {
                trees.extend(
                    origin.iter().filter_map(|file| {
                        Some(path::resolve_configured_path(file.parent()?, value))
                    }),
                );
            } else if !INERT_SECTIONS.contains(key)
                && !INERT_SECTIONS.contains(key.split('.').next().unwrap_or(key))
            {
                for word in value.split([' ', '"', '\'', '!', '=', ';']).chain([value]) {
                    let file = path::resolve_configured_path(root, word);
                    if file.is_file() || (word.contains(['/', '.']) && !file.is_dir()) {
                        trees.push(file);
                    }
                }
            }
            trees.extend(origin);
        }
        let mut hooks = String::new();
        for directory in &hook_directories {
            for hook in budget
                .read_entries(directory)?
                .iter()
                .map(|entry| entry.path())
            {
                if hook
                    .extension()
                    .is_none_or(|extension| extension != "sample")
                {
                    hooks += &(read_small_text_file(&hook).unwrap_or_default() + "\n");
                    trees.push(hook);
                }
            }
        }
        for file in [&config.settings_path, &config.local_settings_path] {
            let text = read_small_text_file(&root.join(file)).unwrap_or_default();
            hooks.extend(
                text.lines()
                    .filter(|line| line.contains("\"command\"") || line.contains("Helper\"")),
            );
        }
        hooks.extend(
            protected_paths::list_patterns(PathClass::HookDefinition)
                .filter_map(|file| Some(read_small_text_file(&root.join(file))? + "\n")),
        );
        // The target of a protected symlink is also protected.
        for entry in budget
            .read_entries(root)?
            .into_iter()
            .chain(budget.read_entries(&root.join(".claude"))?)
        {
            let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
            if is_link
                && (project
                    .path_policy()
                    .check_unprotected_name(&entry.path())
                    .is_err()
                    || protected_paths::has_auto_executed_name(&entry.path(), root))
            {
                trees.push(entry.path());
            }
        }
        trees.extend(hook_directories);
        trees.dedup();
        let mut path_directories = Vec::new();
        if let Some(value) = env::var_os("PATH") {
            path_directories.extend(
                env::split_paths(&value).map(|directory| resolve_lowercase(&root.join(directory))),
            );
        }
        let trees = trees.iter().map(|tree| resolve_lowercase(tree)).collect();
        Ok(Self {
            subtrees: trees,
            path_directories,
            hook_text: hooks,
        })
    }

    fn contains(&self, path: &Path, root: &Path) -> bool {
        let lowercase_path = fold_path(path);
        self.subtrees
            .iter()
            .any(|tree| lowercase_path.is_within(tree))
            || self.path_directories.iter().any(|directory| {
                lowercase_path == *directory || lowercase_path.parent() == Some(directory)
            })
            || self.is_named_by_hook(path, root)
    }

    /// Returns true if a word in the hook text ends with `path`, relative to `root`.
    fn is_named_by_hook(&self, path: &Path, root: &Path) -> bool {
        let relative = path::to_slash_string(path.strip_prefix(root).unwrap_or(path));
        if !relative.contains(['.', '/']) || path.is_dir() {
            return false;
        }
        let mut words = self
            .hook_text
            .split(|c: char| c.is_whitespace() || "\"'`;|&()\\".contains(c));
        words.any(|word| {
            word.strip_suffix(&relative)
                .is_some_and(|prefix| prefix.is_empty() || prefix.ends_with('/'))
        })
    }
}

fn resolve_lowercase(path: &Path) -> PathBuf {
    fold_path(&resolve_symlinks(path))
}

impl Project {
    /// Fails if `path` is, or may be, a file that is loaded or executed without a prompt.
    pub fn check_not_auto_executed(&self, path: &Path) -> Result<(), PathViolation> {
        let auto_executed_paths = self
            .auto_executed_paths
            .get_or_init(|| AutoExecutedPaths::from_project(self));
        if protected_paths::has_auto_executed_name(path, self.root())
            || auto_executed_paths
                .as_ref()
                .map_err(|violation| *violation)?
                .contains(path, self.root())
        {
            return Err(AUTO_EXECUTED_VIOLATION);
        }
        Ok(())
    }
}
