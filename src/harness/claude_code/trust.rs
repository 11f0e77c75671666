//! Workspace trust. The harness ignores the allow entries in a workspace's files until the user
//! accepts it.

use std::env;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use memchr::memmem::Finder;
use serde::Deserialize;

use crate::fold::is_within_ignoring_case;
use crate::git::GitQueries;
use crate::harness::claude_code::settings::{CONFIG_DIR_VARIABLE, SettingsFile, SettingsScope};
use crate::path;
use crate::workspace::{Checkout, Roots};

const CHUNK_BYTES: usize = 32 << 10;

#[derive(Debug, Default)]
pub enum WorkspaceTrust {
    #[default]
    Assumed,
    /// The lazy fields are computed when an entry first depends on them.
    Recorded {
        workspace: PathBuf,
        is_in_repository: bool,
        is_accepted: OnceLock<bool>,
        untracked_overlays: OnceLock<Vec<PathBuf>>,
    },
}

impl WorkspaceTrust {
    pub fn from_roots(roots: &Roots) -> Self {
        let in_repository = roots.checkout != Checkout::NoRepository;
        // The harness treats a home directory that is a repository like any other workspace.
        let workspace = if in_repository {
            roots.get_main_worktree_root()
        } else {
            roots
                .root
                .ancestors()
                .find(|directory| directory.join(".git").exists())
                .unwrap_or(&roots.root)
        }
        .to_owned();
        Self::Recorded {
            workspace,
            is_in_repository: in_repository,
            is_accepted: OnceLock::new(),
            untracked_overlays: OnceLock::new(),
        }
    }

    /// Returns true if the user has accepted the trust dialog for this workspace.
    pub fn is_accepted(&self) -> bool {
        let Self::Recorded {
            workspace,
            is_accepted: accepted,
            ..
        } = self
        else {
            return true;
        };
        *accepted.get_or_init(|| read_trust_flag(workspace) == Some(true))
    }

    /// Returns true if the harness applies the allow entries and directories of `file`, which is
    /// one of `all_files`.
    pub fn is_file_trusted(&self, file: &SettingsFile, all_files: &[SettingsFile]) -> bool {
        let Self::Recorded {
            is_in_repository: in_repository,
            untracked_overlays: own_overlays,
            ..
        } = self
        else {
            return true;
        };
        match file.scope {
            SettingsScope::Managed | SettingsScope::Arguments | SettingsScope::User => true,
            SettingsScope::Project | SettingsScope::Candidate => self.is_accepted(),
            // An untracked overlay was written by the user, not cloned with the repository.
            SettingsScope::Local => {
                !in_repository
                    || self.is_accepted()
                    || own_overlays
                        .get_or_init(|| list_untracked_overlays(all_files))
                        .contains(&file.path)
            }
        }
    }
}

fn list_untracked_overlays(files: &[SettingsFile]) -> Vec<PathBuf> {
    let overlays = files
        .iter()
        .filter(|file| file.scope == SettingsScope::Local && file.as_json().is_object());
    overlays
        .map(|file| file.path.clone())
        .filter(|path| is_untracked(path))
        .collect()
}

/// Returns true if git tracks neither `file` nor a symlink or submodule at its parent directory.
fn is_untracked(file: &Path) -> bool {
    let Some(directory) = file.parent() else {
        return false;
    };
    let Some(base) = directory.parent() else {
        return false;
    };
    let Some(name) = directory.file_name().and_then(|name| name.to_str()) else {
        return false;
    };
    let Ok(tracked) =
        GitQueries::without_cache().list_tracked(base, &[format!(":(icase,literal){name}")])
    else {
        return false;
    };
    !tracked
        .iter()
        .any(|entry| is_within_ignoring_case(file, &base.join(entry)))
}

/// Reads the trust flag of `workspace` from `.claude.json`.
///
/// That file grows to megabytes, so this searches for the key as text and parses only its value.
/// Inside a JSON string the key's quotes would be escaped, so project-controlled text cannot match.
fn read_trust_flag(workspace: &Path) -> Option<bool> {
    let directory = env::var_os(CONFIG_DIR_VARIABLE)
        .filter(|directory| !directory.is_empty())
        .map(PathBuf::from);
    let state_path = directory.or_else(env::home_dir)?.join(".claude.json");
    // Opening a pipe would block until it has a writer.
    if !state_path.is_file() {
        return None;
    }
    let mut file = File::open(state_path).ok()?;
    let key = serde_json::to_string(&path::to_slash_string(workspace)).ok()?;
    let finder = Finder::new(&key);
    let mut chunk = Vec::with_capacity(CHUNK_BYTES + key.len());
    let mut start = 0;
    loop {
        chunk.clear();
        file.seek(SeekFrom::Start(start)).ok()?;
        (&file)
            .take((CHUNK_BYTES + key.len()) as u64)
            .read_to_end(&mut chunk)
            .ok()?;
        for offset in finder.find_iter(&chunk) {
            file.seek(SeekFrom::Start(start + (offset + key.len()) as u64))
                .ok()?;
            if let Some(accepted) = parse_trust_value(BufReader::new(&file)) {
                return Some(accepted);
            }
        }
        if chunk.len() <= CHUNK_BYTES {
            return None;
        }
        start += CHUNK_BYTES as u64;
    }
}

fn parse_trust_value(mut rest: BufReader<&File>) -> Option<bool> {
    #[derive(Deserialize)]
    struct Workspace {
        #[serde(rename = "hasTrustDialogAccepted")]
        accepted: bool,
    }
    let separator = (&mut rest)
        .bytes()
        .map_while(Result::ok)
        .find(|byte| !byte.is_ascii_whitespace())?;
    if separator != b':' {
        return None;
    }
    Some(
        Workspace::deserialize(&mut serde_json::Deserializer::from_reader(rest))
            .ok()?
            .accepted,
    )
}
