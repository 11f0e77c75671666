//! Recreates the git directories of a removed repository, submodule or linked worktree.

use std::fs;
use std::io::{self, Read};
use std::path::Path;

use super::change::RepositoryRemoval;
use super::state::ConfigurationFile;
use crate::fs::{read_bytes, write_private_atomically};
use crate::git::discovery::read_pointer;
use crate::git::repository::{Repository, run_git};
use crate::path;
use crate::saves::plan::SavedHead;
use crate::saves::{RestoreResult, SaveStore};

/// Creates whichever of the directories and configuration files of `removal` are missing. It
/// writes no ref other than `HEAD`, and no object.
pub(super) fn recreate_directories(
    store: &SaveStore,
    root: &Path,
    removal: &RepositoryRemoval,
    head: &SavedHead,
    entry_id: &str,
    result: &mut RestoreResult,
) -> io::Result<()> {
    let layout = &removal.layout;
    let is_missing = Repository::open(root).is_none();
    fs::create_dir_all(root)?;
    for file in &layout.files {
        if let Err(error) = restore_configuration_file(store, file, &removal.replacement_files) {
            result.add_error(&file.path, error);
        }
    }
    if !is_missing {
        return Ok(());
    }
    let common_directory = &layout.common_directory;
    let is_linked_worktree = layout.git_directory != *common_directory;
    let is_common_directory_valid = ["HEAD", "objects", "refs"]
        .iter()
        .all(|name| common_directory.join(name).exists());
    if !is_common_directory_valid {
        initialize_git_directory(common_directory, head.branch.as_deref())?;
    }
    let gitfile_path = root.join(".git");
    let mut git_directory = layout.git_directory.clone();
    if is_linked_worktree {
        // Another worktree may have taken the name, or this one may have been moved.
        if read_pointer(&git_directory, "gitdir").is_some_and(|owner| owner != gitfile_path) {
            git_directory
                .as_mut_os_string()
                .push(format!("-{entry_id}"));
        }
        create_worktree_directory(&git_directory, &gitfile_path, head)?;
    }
    if gitfile_path.symlink_metadata().is_err() {
        match &layout.gitfile {
            Some(content) if git_directory == layout.git_directory => {
                fs::write(&gitfile_path, content)?;
            }
            _ => write_pointer(&gitfile_path, "gitdir: ", &git_directory)?,
        }
    }
    Ok(())
}

/// Writes `file` if it is missing, or if it is unchanged since the call replaced it.
fn restore_configuration_file(
    store: &SaveStore,
    file: &ConfigurationFile,
    replacement_files: &[ConfigurationFile],
) -> io::Result<()> {
    let mut content = Vec::new();
    store.open_object(&file.hash)?.read_to_end(&mut content)?;
    if file.path.symlink_metadata().is_ok() {
        let current_content = read_bytes(&file.path, crate::fs::MAX_FILE_BYTES)?;
        let current_hash = blake3::hash(&current_content).to_string();
        let is_replacement = replacement_files
            .iter()
            .any(|other| other.path == file.path && other.hash == current_hash);
        // Another storage format would make the existing repository unreadable.
        if !is_replacement
            || list_format_settings(&content) != list_format_settings(&current_content)
        {
            return Ok(());
        }
    }
    if let Some(directory) = file.path.parent() {
        fs::create_dir_all(directory)?;
    }
    write_private_atomically(&file.path, &content)?;
    #[cfg(unix)]
    fs::set_permissions(
        &file.path,
        std::os::unix::fs::PermissionsExt::from_mode(file.mode),
    )?;
    Ok(())
}

/// Returns the lines of the git configuration `content` that select a hash or a ref storage format.
fn list_format_settings(content: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(content)
        .lines()
        .map(|line| line.trim().to_ascii_lowercase())
        .filter(|line| line.starts_with("objectformat") || line.starts_with("refstorage"))
        .collect()
}

/// Runs `git init` in `directory`, which takes its formats from an existing `config` file.
fn initialize_git_directory(directory: &Path, branch: Option<&str>) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    let config_path = directory.join("config");
    let config = read_bytes(&config_path, crate::fs::MAX_FILE_BYTES);
    let work_tree_args = ["--git-dir=.", "--work-tree=.."];
    let init_args = ["init", "--quiet", "--template="];
    run_git(directory, &[&work_tree_args[..], &init_args].concat(), b"")
        .map_err(|_| io::Error::other("git init failed"))?;
    // `git init` rewrites the `core` settings.
    if let Ok(config) = config {
        fs::write(&config_path, config)?;
    }
    if let Some(branch) = branch {
        let args = ["--git-dir=.", "symbolic-ref", "HEAD", branch];
        run_git(directory, &args, b"").map_err(|_| io::Error::other("git symbolic-ref failed"))?;
    }
    Ok(())
}

/// Creates the administrative `directory` of a linked worktree. `git worktree add` cannot, because
/// it needs an empty worktree.
fn create_worktree_directory(
    directory: &Path,
    gitfile_path: &Path,
    head: &SavedHead,
) -> io::Result<()> {
    if directory.join("HEAD").exists() {
        return Ok(());
    }
    fs::create_dir_all(directory)?;
    fs::write(directory.join("commondir"), "../..\n")?;
    write_pointer(&directory.join("gitdir"), "", gitfile_path)?;
    let content = match &head.branch {
        Some(branch) => format!("ref: {branch}\n"),
        None => format!("{}\n", head.commit.as_deref().unwrap_or_default()),
    };
    fs::write(directory.join("HEAD"), content)
}

fn write_pointer(file: &Path, prefix: &str, target: &Path) -> io::Result<()> {
    let target = path::to_git_bytes(target);
    fs::write(file, [prefix.as_bytes(), &target, b"\n"].concat())
}
