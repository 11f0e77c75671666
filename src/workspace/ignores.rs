//! Matches paths against ignore files, as ripgrep and fd do. A line is compiled only when a path
//! contains its literal parts.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::fs::read_bytes;
use crate::git::repository::Repository;
use crate::path;

/// The size limit for an ignore or configuration file.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Reads `file` as UTF-8, up to `MAX_FILE_BYTES`. A byte-order mark is ignored, since search
/// programs do not decode UTF-16 in these files.
pub fn read_small_text_file(file: &Path) -> Option<String> {
    Some(String::from_utf8_lossy(&read_bytes(file, MAX_FILE_BYTES).ok()?).into_owned())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IgnoreMatch {
    Ignored,
    Whitelisted,
}

/// The ignore rules that apply to a directory walk from `root`.
pub struct IgnoreMatcher {
    root: PathBuf,
    /// The name of the program-specific ignore file, which has the highest precedence.
    custom_file_name: &'static str,
    directories: HashMap<PathBuf, IgnoreFiles>,
    /// The `!` lines of the ignore files outside the working tree, reduced to their last component.
    external_whitelist: OnceCell<Vec<IgnoreLine>>,
}

struct IgnoreFiles {
    /// The lines of each ignore file in one directory, in descending order of precedence.
    files: [Vec<IgnoreLine>; 4],
    is_repository: bool,
}

/// The index in `IgnoreFiles::files` of the first file that applies only within its repository.
const FIRST_GIT_FILE_INDEX: usize = 2;

struct IgnoreLine {
    text: String,
    literals: Vec<String>,
    matcher: OnceCell<Option<Gitignore>>,
}

impl IgnoreMatcher {
    pub fn new(root: &Path, custom_file_name: &'static str) -> Self {
        Self {
            root: root.to_owned(),
            custom_file_name,
            directories: HashMap::new(),
            external_whitelist: OnceCell::new(),
        }
    }

    /// Returns true if a `!` line in any ignore file matches `path`. Precedence is disregarded,
    /// because an option can disable the files that override the line.
    pub fn may_be_whitelisted(&mut self, path: &Path, is_directory: bool) -> bool {
        if self
            .find_matches(path, is_directory)
            .any(|result| result == IgnoreMatch::Whitelisted)
        {
            return true;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let whitelist = self
            .external_whitelist
            .get_or_init(|| read_external_whitelist(&self.root));
        whitelist
            .iter()
            .any(|line| line.match_path(&name, is_directory).is_some())
    }

    pub fn match_path(&mut self, path: &Path, is_directory: bool) -> Option<IgnoreMatch> {
        self.find_matches(path, is_directory).next()
    }

    /// Returns the match for `path` from each kind of ignore file that has one, in descending order
    /// of precedence.
    fn find_matches(
        &mut self,
        path: &Path,
        is_directory: bool,
    ) -> impl Iterator<Item = IgnoreMatch> {
        for directory in path.ancestors().skip(1) {
            if self.directories.contains_key(directory) {
                break;
            }
            let is_above_root = !directory.starts_with(&self.root);
            self.directories.insert(
                directory.to_owned(),
                IgnoreFiles::read(directory, self.custom_file_name, is_above_root),
            );
        }
        let ancestors: Vec<_> = path
            .ancestors()
            .skip(1)
            .map(|ancestor| (ancestor, &self.directories[ancestor]))
            .collect();
        let repository_depth = match ancestors.iter().position(|(_, files)| files.is_repository) {
            Some(index) => index + 1,
            None => 0,
        };
        (0..4).filter_map(move |file_index| {
            let depth = if file_index < FIRST_GIT_FILE_INDEX {
                ancestors.len()
            } else {
                repository_depth
            };
            for (directory, ignore_files) in &ancestors[..depth] {
                let lines = &ignore_files.files[file_index];
                if lines.is_empty() {
                    continue;
                }
                let Ok(relative_path) = path.strip_prefix(directory) else {
                    continue;
                };
                let relative_path = path::to_slash_string(relative_path);
                let last_match = lines
                    .iter()
                    .rev()
                    .find_map(|line| line.match_path(&relative_path, is_directory));
                if last_match.is_some() {
                    return last_match;
                }
            }
            None
        })
    }
}

fn read_external_whitelist(root: &Path) -> Vec<IgnoreLine> {
    let mut files = find_global_ignore_files();
    // A linked worktree shares the main checkout's `info/exclude`.
    if let Some(repository) = Repository::discover(root)
        && repository.common_directory != repository.root.join(".git")
    {
        files.push(repository.common_directory.join("info/exclude"));
    }
    let mut whitelist = Vec::new();
    for content in files.iter().filter_map(|file| read_small_text_file(file)) {
        for glob in content
            .lines()
            .filter_map(|line| line.trim_start_matches('\u{feff}').strip_prefix('!'))
        {
            let name = glob
                .trim_end()
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or_default();
            whitelist.push(IgnoreLine::new(&format!("!{name}")));
        }
    }
    whitelist
}

/// Returns every file that some release of ripgrep or fd may use as the global ignore file. The
/// `ignore` crate's lookup covers only its own release, and compiles a regex.
fn find_global_ignore_files() -> Vec<PathBuf> {
    let home = env::home_dir().unwrap_or_default();
    let config_home = match env::var_os("XDG_CONFIG_HOME") {
        Some(directory) if !directory.is_empty() => PathBuf::from(directory),
        _ => home.join(".config"),
    };
    let mut git_configs = vec![
        home.join(".gitconfig"),
        config_home.join("git/config"),
        "/etc/gitconfig".into(),
    ];
    git_configs.extend(
        ["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"]
            .iter()
            .filter_map(env::var_os)
            .map(PathBuf::from),
    );
    let mut files = vec![
        config_home.join("git/ignore"),
        config_home.join("fd/ignore"),
    ];
    for content in git_configs
        .iter()
        .filter_map(|file| read_small_text_file(file))
    {
        for (key, value) in content.lines().filter_map(|line| line.split_once('=')) {
            if key.trim().eq_ignore_ascii_case("excludesfile") {
                files.push(
                    value
                        .trim()
                        .trim_matches('"')
                        .trim()
                        .replace('~', &home.to_string_lossy())
                        .into(),
                );
            }
        }
    }
    files
}

impl IgnoreFiles {
    fn read(directory: &Path, custom_file_name: &str, is_above_root: bool) -> Self {
        let files = [
            custom_file_name,
            ".ignore",
            ".gitignore",
            ".git/info/exclude",
        ]
        .map(|name| read_ignore_lines(&directory.join(name), is_above_root));
        Self {
            files,
            is_repository: directory.join(".git").exists(),
        }
    }
}

fn read_ignore_lines(file: &Path, is_above_root: bool) -> Vec<IgnoreLine> {
    let text = read_small_text_file(file).unwrap_or_default();
    let mut lines = Vec::new();
    for line in text.lines() {
        // ripgrep and fd stop reading at a line that is not UTF-8.
        if line.contains(char::REPLACEMENT_CHARACTER) {
            break;
        }
        if line.trim().is_empty() || line.starts_with('#') {
            continue;
        }
        // Some releases do not apply a multi-component pattern from a file above the walk's root.
        let glob = line.trim_start_matches("**/").trim_end_matches('/');
        if is_above_root && !line.starts_with('!') && glob.contains('/') {
            continue;
        }
        lines.push(IgnoreLine::new(line));
    }
    lines
}

impl IgnoreLine {
    fn new(text: &str) -> Self {
        let simple_prefix = text
            .trim_start_matches('!')
            .trim_end()
            .split(['[', '{', '\\'])
            .next()
            .unwrap_or_default();
        let literals = simple_prefix
            .split(['*', '?', '/'])
            .filter(|literal| !literal.is_empty())
            .map(String::from)
            .collect();
        Self {
            text: text.to_owned(),
            literals,
            matcher: OnceCell::new(),
        }
    }

    fn match_path(&self, relative_path: &str, is_directory: bool) -> Option<IgnoreMatch> {
        if !self
            .literals
            .iter()
            .all(|literal| relative_path.contains(literal.as_str()))
        {
            return None;
        }
        let matcher = self.matcher.get_or_init(|| {
            GitignoreBuilder::new(".")
                .add_line(None, &self.text)
                .ok()?
                .build()
                .ok()
        });
        match matcher.as_ref()?.matched(relative_path, is_directory) {
            ignore::Match::None => None,
            ignore::Match::Ignore(_) => Some(IgnoreMatch::Ignored),
            ignore::Match::Whitelist(_) => Some(IgnoreMatch::Whitelisted),
        }
    }
}
