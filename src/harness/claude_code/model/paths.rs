//! The harness's path checks, which are purely lexical.

use std::env;
use std::path::{Component, Path, PathBuf};

use super::{PromptModel, PromptReason, facts};
use crate::config::permission_path::PermissionPath;
use crate::glob;
use crate::harness::PermissionMode;
use crate::harness::allow::unescape_pattern;
use crate::harness::claude_code::settings::get_config_directory;
use crate::harness::claude_code::transcript::{encode_directory_name, get_projects_directory};
use crate::harness::claude_code::{PermissionEntry, path_rules};
use crate::path::{PathPrefix, is_strictly_inside};
use crate::shell::Word;
use crate::workspace::protected_paths;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Read,
    Write,
}

/// A `Read(…)` or `Edit(…)` entry.
pub struct PathRule {
    access: AccessKind,
    base: PathBuf,
    glob: String,
}

impl PathRule {
    pub fn new(entry: PermissionEntry, root: &Path) -> Option<Self> {
        let access = match entry.tool {
            "Read" => AccessKind::Read,
            "Edit" => AccessKind::Write,
            _ => return None,
        };
        let pattern = glob::translate_gitignore(&unescape_pattern(
            entry.pattern.map_or("//**", |pattern| pattern.0),
        ));
        let pattern = pattern.trim_end_matches('/');
        let (base, glob) = match PermissionPath::parse(pattern) {
            PermissionPath::Absolute(rest) => {
                (root.ancestors().last()?.to_owned(), rest.to_owned())
            }
            PermissionPath::HomeRelative(rest) => (env::home_dir()?, rest.to_owned()),
            PermissionPath::BaseRelative(rest) | PermissionPath::Relative(rest) => {
                (root.to_owned(), rest.to_owned())
            }
            PermissionPath::Name(name) => (root.to_owned(), format!("**/{name}")),
        };
        // A rule for everything in a directory covers the directory too.
        Some(Self {
            access,
            base,
            glob: glob.trim_end_matches("/**").to_owned(),
        })
    }

    fn matches(&self, path: &Path, access: AccessKind) -> bool {
        if self.access != access {
            return false;
        }
        let Ok(relative_path) = path.strip_prefix(&self.base) else {
            return false;
        };
        relative_path
            .ancestors()
            .any(|ancestor| glob::matches_path(&self.glob, ancestor.as_os_str().as_encoded_bytes()))
    }
}

/// Resolves `text` against `base`. Returns `None` if a `..` follows another component, which the
/// harness rejects.
pub fn resolve_lexically(base: &Path, text: &str) -> Option<PathBuf> {
    let (mut resolved, path) = match Path::new(text).strip_prefix("~") {
        Ok(rest) => (env::home_dir()?, rest),
        Err(_) => (base.to_owned(), Path::new(text)),
    };
    let mut has_descended = false;
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if has_descended => return None,
            Component::ParentDir => drop(resolved.pop()),
            _ => {
                resolved.push(component);
                has_descended = true;
            }
        }
    }
    Some(resolved)
}

pub fn is_relative(word: &Word) -> bool {
    word.as_literal()
        .is_some_and(|text| !text.starts_with(['/', '~']))
}

/// No system opens a longer path, and glob matching is not linear in its length.
const MAX_PATH_BYTES: usize = 4096;

impl PromptModel<'_> {
    /// Resolves `word` against the call's initial directory, ignoring any `cd`.
    fn resolve_word(&self, word: &Word) -> Option<PathBuf> {
        resolve_lexically(
            self.cwd,
            word.as_literal()
                .filter(|text| text.len() <= MAX_PATH_BYTES)?,
        )
    }

    fn is_in_working_directory(&self, path: &Path) -> bool {
        self.working_directories
            .iter()
            .any(|directory| path.is_within(directory))
    }

    fn is_allowed(&self, path: &Path, access: AccessKind) -> bool {
        self.path_allow_rules
            .iter()
            .any(|rule| rule.matches(path, access))
    }

    pub(super) fn is_cwd(&self, word: &Word) -> bool {
        self.resolve_word(word).is_some_and(|path| path == self.cwd)
    }

    pub(super) fn check_path_access(
        &self,
        word: &Word,
        access: AccessKind,
    ) -> Option<PromptReason> {
        let is_unrestricted_read = access == AccessKind::Read && self.path_deny_rules.is_empty();
        if is_unrestricted_read
            && self.is_cwd_in_working_directory
            && let Some(text) = word.as_literal()
            && !text.starts_with(['/', '~'])
            && !text.contains("..")
            && !text.contains(':')
        {
            return None;
        }
        let Some(path) = self.resolve_word(word) else {
            return if self.allow_all_origin.is_none() {
                Some(PromptReason::Path)
            } else {
                None
            };
        };
        for (rules, reason) in [
            (&self.path_deny_rules, PromptReason::DenyRule),
            (&self.path_ask_rules, PromptReason::AskRule),
        ] {
            if rules.iter().any(|rule| rule.matches(&path, access)) {
                return Some(reason);
            }
        }
        let is_accessible = self.allow_all_origin.is_some()
            || self.is_in_working_directory(&path)
            || self.is_allowed(&path, access)
            || access == AccessKind::Read && self.is_session_data_path(&path);
        let is_write_rejected = access == AccessKind::Write
            && (self.is_protected(&path) || word.has_glob() && self.allow_all_origin.is_none());
        if is_write_rejected || !is_accessible {
            Some(PromptReason::Path)
        } else {
            None
        }
    }

    /// Returns true if `path` is inside a directory where the harness stores this project's session
    /// data.
    fn is_session_data_path(&self, path: &Path) -> bool {
        self.session_data_directories
            .get_or_init(|| self.list_session_data_directories())
            .iter()
            .any(|directory| is_strictly_inside(path, directory))
    }

    fn list_session_data_directories(&self) -> Vec<PathBuf> {
        // The directory is named after the launch directory, which is between `root` and `cwd`.
        let launch_dirs = self
            .cwd
            .ancestors()
            .filter(|directory| directory.starts_with(self.root))
            .chain([self.root]);
        let mut directories = Vec::new();
        for store in get_projects_directory()
            .into_iter()
            .chain([path_rules::get_temporary_directory()])
        {
            directories.extend(
                launch_dirs
                    .clone()
                    .map(|directory| store.join(encode_directory_name(directory))),
            );
        }
        if let Some(config) = get_config_directory() {
            directories.extend(
                facts::READABLE_CONFIG_DIRECTORIES
                    .iter()
                    .map(|name| config.join(name)),
            );
        }
        directories
    }

    pub(super) fn has_read_deny_rule(&self) -> bool {
        self.path_deny_rules
            .iter()
            .any(|rule| rule.access == AccessKind::Read)
    }

    /// Checks `path` relative to its working directory, because a worktree may itself be inside
    /// `.claude`.
    fn is_protected(&self, path: &Path) -> bool {
        let relative_path = self
            .working_directories
            .iter()
            .rev()
            .find_map(|directory| path.strip_prefix(directory).ok());
        protected_paths::is_protected_by_claude_code(relative_path.unwrap_or(path))
    }

    /// Returns true if the mode or an `Edit` entry allows a write that passed
    /// [`Self::check_path_access`].
    pub(super) fn can_edit(&self, word: &Word) -> bool {
        self.mode == PermissionMode::AcceptEdits
            || self
                .resolve_word(word)
                .is_some_and(|path| self.is_allowed(&path, AccessKind::Write))
    }
}
