//! Finds the project root and a linked worktree's main checkout, without spawning a process.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::fs::resolve_symlinks;
use crate::git::discovery::{self, GitDirectories};
use crate::path::{self, PathPrefix};

#[derive(Debug)]
pub struct Roots {
    /// The working tree's root, with links resolved. Outside a repository, the project directory.
    pub root: PathBuf,
    /// The unresolved path of `root` as the harness reports it. It may contain symlinks.
    pub logical_root: PathBuf,
    pub checkout: Checkout,
    /// The harness's launch directory, with symlinks resolved. Defaults to `root`.
    pub launch_dir: PathBuf,
    /// The root of the working tree that contains `launch_dir`.
    pub launch_root: PathBuf,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Checkout {
    NoRepository,
    Main,
    /// `common_dir` is the git directory that all the worktrees share.
    Linked {
        common_dir: PathBuf,
    },
}

impl Roots {
    /// Finds the roots from `project_dir`, so that a `cd` into another repository does not load its
    /// knobs. `cwd` determines the root only if it is in a linked worktree of the same project, or
    /// `project_dir` is `None`.
    pub fn find(project_dir: Option<&Path>, cwd: &Path) -> Self {
        let Some(project_dir) = project_dir else {
            let project = Self::from_directory(cwd);
            return Self {
                launch_dir: project.root.clone(),
                ..project
            };
        };
        let project = Self::from_directory(project_dir);
        if project_dir == cwd || project.checkout == Checkout::NoRepository {
            return project;
        }
        let cwd_roots = Self::from_directory(cwd);
        match &cwd_roots.checkout {
            Checkout::Linked { common_dir: common } if *common == project.get_common_dir() => {
                Self {
                    launch_dir: project.launch_dir,
                    launch_root: project.root,
                    ..cwd_roots
                }
            }
            _ => project,
        }
    }

    fn from_directory(start: &Path) -> Self {
        let start = path::normalize_lexically(start);
        let resolved_start = resolve_symlinks(&start);
        let git_entry = resolved_start
            .ancestors()
            .find_map(|dir| Some((dir, fs::metadata(dir.join(".git")).ok()?)));
        let (root, checkout) = match git_entry {
            // A dotfiles repository does not make the whole home directory one project.
            Some((root, metadata)) if !is_home_directory(root) => {
                if metadata.is_file()
                    && let Some(common) = find_linked_common_dir(root)
                {
                    (root, Checkout::Linked { common_dir: common })
                } else {
                    (root, Checkout::Main)
                }
            }
            _ => (resolved_start.as_path(), Checkout::NoRepository),
        };
        let logical_root = if start == resolved_start {
            root
        } else {
            start
                .ancestors()
                .find(|dir| resolve_symlinks(dir) == root)
                .unwrap_or(root)
        };
        Self {
            launch_root: root.to_owned(),
            root: root.to_owned(),
            logical_root: logical_root.to_owned(),
            checkout,
            launch_dir: resolved_start,
        }
    }

    /// Returns the directory that the harness lets the session read: the launch directory, or a
    /// worktree that the session entered later.
    pub fn get_read_root(&self) -> &Path {
        if self.root == self.launch_root {
            &self.launch_dir
        } else {
            &self.root
        }
    }

    fn get_common_dir(&self) -> PathBuf {
        match &self.checkout {
            Checkout::Linked { common_dir: common } => common.clone(),
            _ => self.root.join(".git"),
        }
    }

    /// Returns the main checkout's root if this is a linked worktree of a non-bare repository.
    pub fn get_main_checkout(&self) -> Option<&Path> {
        match &self.checkout {
            Checkout::Linked { common_dir: common } if common.ends_with(".git") => common.parent(),
            _ => None,
        }
    }

    /// Returns the main checkout's root, which contains the logs and liveness records of all
    /// worktrees.
    pub fn get_main_worktree_root(&self) -> &Path {
        self.get_main_checkout().unwrap_or(&self.root)
    }

    /// Returns true if `directory` is in this working tree and not in a nested repository, bare or
    /// not. git would load a nested repository's configuration, which can name programs.
    pub fn is_in_project_repository(&self, directory: &Path) -> bool {
        directory.is_within(&self.root) && self.find_nested_repository(directory).is_none()
    }

    /// Returns the nearest ancestor of `directory` that has a `.git` or `HEAD` entry. The search stops at `root`.
    fn find_nested_repository<'d>(&self, directory: &'d Path) -> Option<&'d Path> {
        let mut ancestors = directory.ancestors().take_while(|dir| *dir != self.root);
        ancestors.find(|dir| {
            [".git", "HEAD"]
                .iter()
                .any(|name| fs::symlink_metadata(dir.join(name)).is_ok())
        })
    }

    /// Returns the root of the submodule that contains `directory`, if this project registers it in
    /// `.gitmodules` and contains its git directory.
    pub fn find_submodule_root<'d>(&self, directory: &'d Path) -> Option<&'d Path> {
        let submodule_root = self.find_nested_repository(directory)?;
        let name = path::to_slash_string(submodule_root.strip_prefix(&self.root).ok()?);
        let git_dir = discovery::read_gitfile(submodule_root)?;
        let project_git_dir = match &self.checkout {
            Checkout::NoRepository => return None,
            Checkout::Main => self.root.join(".git/modules"),
            Checkout::Linked { common_dir: common } => common.clone(),
        };
        let gitmodules = discovery::read_metadata_file(&self.root.join(".gitmodules"))?;
        let is_registered = gitmodules
            .lines()
            .filter_map(|line| line.split_once('='))
            .any(|(key, value)| key.trim() == "path" && value.trim() == name);
        if is_registered
            && git_dir.starts_with(project_git_dir)
            && self.is_in_project_repository(submodule_root.parent()?)
        {
            Some(submodule_root)
        } else {
            None
        }
    }
}

fn is_home_directory(directory: &Path) -> bool {
    env::home_dir().is_some_and(|home| resolve_symlinks(&home) == directory)
}

fn find_linked_common_dir(root: &Path) -> Option<PathBuf> {
    let directories = GitDirectories::from_worktree_root(root)?;
    if directories.is_linked_worktree(root) {
        Some(directories.common)
    } else {
        None
    }
}
