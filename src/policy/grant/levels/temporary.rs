//! The `tmp` level's path policy: the current user's files in the system temporary directory.

use std::env;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use crate::fold::fold_path;
use crate::fs::{is_hard_linked, resolve_symlinks};
use crate::path::PathPrefix;
use crate::project::Project;
use crate::project::path_policy;
use crate::word_set::WordSet;
use crate::workspace::{PathViolation, temporary};

/// Name prefixes of other programs' temporary files: credentials, sockets and cached code.
const RESERVED_NAME_PREFIXES: WordSet = WordSet::new(
    ". krb5cc ssh- gpg- tmux- systemd- snap- com.apple. vscode- node-compile-cache \
    v8-compile-cache jest_ tsx- bunx- go-build hsperfdata_",
);

/// Returns the temporary directory that contains `path`. A project or home directory inside one is
/// not temporary.
pub fn find_temporary_root(project: &Project, path: &Path) -> Option<PathBuf> {
    if path.is_within(project.root()) {
        return None;
    }
    let directories = temporary::list_narrow_set()
        .into_iter()
        .map(|directory| resolve_symlinks(&directory));
    let root = directories
        .filter(|directory| directory.parent().is_some() && path.starts_with(directory))
        .max()?;
    let home = env::home_dir()
        .map(|home| resolve_symlinks(&home))
        .filter(|home| home.starts_with(&root));
    let lowercase_path = fold_path(path);
    for excluded_path in [project.root(), project.roots.get_main_worktree_root()]
        .into_iter()
        .chain(home.as_deref())
    {
        let excluded_path = fold_path(excluded_path);
        if lowercase_path.starts_with(&excluded_path) || excluded_path.starts_with(&lowercase_path)
        {
            return None;
        }
    }
    if path == root { None } else { Some(root) }
}

/// Returns true if `metadata` describes a regular file or directory that the current user owns and
/// that has no other hard link.
pub fn is_user_owned(metadata: &Metadata) -> bool {
    #[cfg(unix)]
    let is_current_user =
        std::os::unix::fs::MetadataExt::uid(metadata) == rustix::process::geteuid().as_raw();
    // Each user has a temporary directory of their own.
    #[cfg(not(unix))]
    let is_current_user = true;
    is_current_user && (metadata.is_file() || metadata.is_dir()) && !is_hard_linked(metadata)
}

/// Resolves `word` against `cwd`, and returns the path and the temporary directory that contains
/// it.
fn resolve_temporary_path(
    project: &Project,
    cwd: &Path,
    word: &str,
) -> Result<(PathBuf, PathBuf), PathViolation> {
    let path =
        path_policy::resolve_write_path(cwd, word).or(Err(PathViolation::OutsideReadRoots))?;
    let root = find_temporary_root(project, &path).ok_or(PathViolation::OutsideReadRoots)?;
    for ancestor in path_policy::list_path_prefixes(&root, cwd, word, &path)? {
        if fs::symlink_metadata(ancestor).is_ok_and(|metadata| !is_user_owned(&metadata)) {
            return Err(PathViolation::Protected(
                "a link, a special file or another user's file",
            ));
        }
    }
    if RESERVED_NAME_PREFIXES
        .iter()
        .any(|prefix| get_first_component(&root, &path).starts_with(prefix))
    {
        return Err(PathViolation::Protected(
            "another program's temporary files",
        ));
    }
    Ok((path, root))
}

fn get_first_component(root: &Path, path: &Path) -> String {
    path.iter()
        .nth(root.iter().count())
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

pub fn resolve_readable_path(
    project: &Project,
    cwd: &Path,
    word: &str,
) -> Result<PathBuf, PathViolation> {
    let (path, _) =
        resolve_temporary_path(project, cwd, word).or(Err(PathViolation::OutsideReadRoots))?;
    match project.path_policy() {
        path_policy if path_policy.should_confine_reads() => Err(PathViolation::OutsideReadRoots),
        path_policy if path_policy.is_secret(&path) => Err(PathViolation::Secret),
        _ => Ok(path),
    }
}

pub fn resolve_writable_path(
    project: &Project,
    cwd: &Path,
    word: &str,
) -> Result<PathBuf, PathViolation> {
    let (path, root) = resolve_temporary_path(project, cwd, word)?;
    // The safety net saves nothing in a temporary directory, and a checkout may contain uncommitted
    // work.
    if path
        .ancestors()
        .any(|directory| directory.join(".git").exists())
    {
        return Err(PathViolation::Protected("another repository"));
    }
    let first_component = get_first_component(&root, &path);
    let is_harness = first_component
        .strip_prefix("claude-")
        .is_some_and(|rest| rest.parse::<u32>().is_ok() || rest.ends_with("cwd"));
    if is_harness && !path.iter().any(|name| name == "scratchpad") {
        return Err(PathViolation::Protected("the harness's own files"));
    }
    project.path_policy().check_overwrite(&path).map(|()| path)
}
