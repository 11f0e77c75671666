//! Preserves the commits of a repository that was created at the path of a removed one.

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::git_state::format_backup_ref_name;
use crate::git::repository::{self, Repository};
use crate::saves::SaveManifest;
use crate::text;

/// A repository that exists where a saved `.git` will be restored. Its objects are retained, and
/// its commits get backup refs.
pub(super) struct ConflictingRepository {
    root: PathBuf,
    tips: BTreeMap<String, String>,
    /// Its loose ref files that are not in the save and could shadow the saved packed refs.
    pub shadowing_ref_files: Vec<PathBuf>,
}

impl ConflictingRepository {
    pub fn find_all<'a>(
        save: &SaveManifest,
        written_paths: impl Iterator<Item = &'a PathBuf>,
    ) -> io::Result<Vec<Self>> {
        let mut roots: Vec<_> = written_paths
            .filter_map(|path| find_ref_repository_root(path))
            .collect();
        roots.sort_unstable();
        roots.dedup();
        let mut conflicts = Vec::new();
        for repository in roots
            .into_iter()
            .filter(|root| !root.join(".git").ancestors().any(Path::is_symlink))
            .filter_map(Repository::open)
        {
            // A repository that git cannot read is partially removed or restored, and has no
            // commits to lose. Without `--git-dir`, git would fall back to an enclosing repository.
            if repository
                .run_command(&["--git-dir=.git", "rev-parse", "--git-dir"], b"")
                .is_err()
            {
                continue;
            }
            let Ok(mut tips) = repository.list_refs() else {
                continue;
            };
            tips.retain(|name, _| !name.contains("/replaced-"));
            let has_saved_packed_refs =
                is_saved(save, &repository.common_directory.join("packed-refs"))
                    && is_saved(save, &repository.common_directory.join("refs"));
            let unsaved = tips
                .keys()
                .map(|name| repository.common_directory.join(name))
                .filter(|path| has_saved_packed_refs && path.is_file() && !is_saved(save, path))
                .collect();
            tips.retain(|name, _| !name.starts_with("refs/remotes/"));
            if let Some(head) = repository.resolve_head()
                && tips.values().all(|id| id != head)
            {
                tips.insert("detached".into(), head.clone());
            }
            for (number, stash) in repository
                .list_stashes()
                .unwrap_or_default()
                .into_iter()
                .enumerate()
                .skip(1)
            {
                tips.insert(format!("stash-{number}"), stash.id);
            }
            conflicts.push(Self {
                root: repository.root,
                tips,
                shadowing_ref_files: unsaved,
            });
        }
        Ok(conflicts)
    }

    pub fn back_up_refs(&self, save_id: &str) -> io::Result<()> {
        let lines = self.tips.iter().map(|(name, tip)| {
            format!(
                "update {} {tip}\n",
                Self::format_backup_name(save_id, name, tip)
            )
        });
        repository::run_git(
            &self.root,
            &["update-ref", "--stdin"],
            lines.collect::<String>().as_bytes(),
        )?;
        self.shadowing_ref_files
            .iter()
            .try_for_each(fs::remove_file)
    }

    /// Deletes the backup refs that the restored `.git` makes redundant. Returns a message for each
    /// remaining one.
    pub fn remove_redundant_backups(&self, save_id: &str) -> io::Result<Vec<String>> {
        let Some(repository) = Repository::open(&self.root) else {
            return Ok(Vec::new());
        };
        let current = repository.list_refs()?;
        let mut updates = String::new();
        let mut messages = Vec::new();
        for (name, tip) in &self.tips {
            let backup_name = Self::format_backup_name(save_id, name, tip);
            if current
                .get(name)
                .is_some_and(|current| current == tip || repository.is_ancestor(tip, current))
            {
                updates += &format!("delete {backup_name}\n");
            } else {
                // With the reftable format, the restored tables have overwritten the backup ref.
                updates += &format!("update {backup_name} {tip}\n");
                messages.push(format!(
                    "{} keeps the later commits",
                    text::escape_for_display(&backup_name)
                ));
            }
        }
        repository
            .run_command(&["update-ref", "--stdin"], updates.as_bytes())
            .map(|_| messages)
    }

    /// Returns the name includes `tip`, so that a second restore does not overwrite the first one's backup
    /// ref.
    fn format_backup_name(save_id: &str, name: &str, tip: &str) -> String {
        format!(
            "{}-{tip:.7}",
            format_backup_ref_name("replaced", save_id, name)
        )
    }
}

/// Returns the repository root if `path` is `HEAD` or ref storage in a `.git` directory.
fn find_ref_repository_root(path: &Path) -> Option<&Path> {
    let ref_storage_names = ["refs", "packed-refs", "reftable", "HEAD"];
    let git_directory = path.ancestors().find(|ancestor| {
        ancestor.ends_with(".git")
            && ref_storage_names
                .iter()
                .any(|name| path.starts_with(ancestor.join(name)))
    })?;
    git_directory.parent()
}

fn is_saved(save: &SaveManifest, path: &Path) -> bool {
    save.items.iter().any(|item| item.path == path)
}
