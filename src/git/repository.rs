//! A git worktree, and the plumbing queries that saves and restores use.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::io::{self};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::command::GitCommand;
use super::discovery::GitDirectories;
use super::index::{Index, matches_blob_id};
use super::paths::{filter_ignored, list_files, split_fields};
use crate::fs::read_text;
use crate::path;

/// One entry of a reflog, such as that of `refs/stash`. Manifests store it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReflogEntry {
    #[serde(rename = "id")]
    pub id: String,
    #[serde(rename = "message")]
    pub message: String,
}

impl ReflogEntry {
    /// Parses the output of `git log --walk-reflogs --format='%H %gs'`.
    pub fn parse_log(log: &str) -> Vec<Self> {
        log.lines()
            .map(|line| line.split_once(' ').unwrap_or((line, "")))
            .map(|(id, message)| Self {
                id: id.to_owned(),
                message: message.to_owned(),
            })
            .collect()
    }
}

pub struct Repository {
    pub root: PathBuf,
    /// The git directory of this worktree.
    pub git_directory: PathBuf,
    /// The shared git directory, which contains the objects and refs.
    pub common_directory: PathBuf,
    index: OnceCell<Index>,
    head: OnceCell<Option<String>>,
    staged: OnceCell<IndexDiff>,
    has_custom_filter: OnceCell<bool>,
}

/// The paths where the index differs from a revision, each with the revision's object if it has one.
pub type IndexDiff = BTreeMap<Vec<u8>, Option<String>>;

/// Runs git with `args` in `directory`, and returns its stdout, or `None` if the exit code is 1.
fn query_git(directory: &Path, args: &[&str], input: &[u8]) -> io::Result<Option<Vec<u8>>> {
    let output = GitCommand::new_isolated(directory).args(args).run(input)?;
    match output.status.code() {
        Some(0) => Ok(Some(output.stdout)),
        Some(1) => Ok(None),
        _ => Err(build_git_error(args)),
    }
}

pub fn run_git(directory: &Path, args: &[&str], input: &[u8]) -> io::Result<Vec<u8>> {
    query_git(directory, args, input)?.ok_or_else(|| build_git_error(args))
}

pub fn build_git_error(args: &[&str]) -> io::Error {
    io::Error::other(format!("git {} failed", args[0]))
}

fn append_pathspecs<'a>(args: &[&'a str], pathspecs: &'a [String]) -> Vec<&'a str> {
    let mut git_args = args.to_vec();
    git_args.push("--");
    git_args.extend(pathspecs.iter().map(String::as_str));
    if pathspecs.is_empty() {
        git_args.push(":/");
    }
    git_args
}

/// Returns true if the attributes file at `path` selects a filter other than LFS.
fn selects_custom_filter(path: &Path) -> bool {
    let Ok(text) = read_text(path) else {
        return false;
    };
    text.split_whitespace()
        .any(|word| word.starts_with("filter=") && word != "filter=lfs")
}

/// Runs `git ls-files` in `directory`, and returns paths relative to the worktree root.
pub fn list_worktree_files(
    directory: &Path,
    options: &[&str],
    pathspecs: &[String],
) -> io::Result<Vec<Vec<u8>>> {
    let whole_tree = [":/".to_owned()];
    let pathspecs = if pathspecs.is_empty() {
        &whole_tree
    } else {
        pathspecs
    };
    list_files(
        GitCommand::new_isolated(directory),
        &[&["--full-name"], options].concat(),
        pathspecs,
    )
}

pub fn diff_index(directory: &Path, revision: &str, pathspecs: &[String]) -> io::Result<IndexDiff> {
    let args = build_diff_index_args(revision);
    let output = run_git(directory, &append_pathspecs(&args, pathspecs), b"")?;
    let mut differences = IndexDiff::new();
    for difference in parse_index_diff(&output)? {
        differences.insert(difference.name, difference.version.map(|(_, id)| id));
    }
    Ok(differences)
}

/// A path at which the index differs from a revision.
pub struct IndexDifference {
    pub name: Vec<u8>,
    /// The mode and the object id in the revision, if it has the path.
    pub version: Option<(u32, String)>,
}

/// Returns the git arguments that compare the index with `revision`, for `parse_index_diff`.
pub fn build_diff_index_args(revision: &str) -> [&str; 7] {
    [
        "diff-index",
        "--cached",
        "--raw",
        "-z",
        "--no-renames",
        "--ignore-submodules=none",
        revision,
    ]
}

pub fn parse_index_diff(output: &[u8]) -> io::Result<Vec<IndexDifference>> {
    let mut fields = split_fields(output);
    let mut differences = Vec::new();
    while let Some(summary) = fields.next()
        && let Some(name) = fields.next()
    {
        let summary = String::from_utf8_lossy(summary);
        let columns: Vec<_> = summary.trim_start_matches(':').split(' ').collect();
        let [mode, _, id, ..] = columns[..] else {
            return Err(io::Error::other("invalid `git diff-index` output"));
        };
        let mode = u32::from_str_radix(mode, 8).map_err(io::Error::other)?;
        differences.push(IndexDifference {
            name: name.to_vec(),
            version: (mode != 0).then(|| (mode, id.to_owned())),
        });
    }
    Ok(differences)
}

/// Returns the stdin for `rev-list` or `pack-objects` that selects the objects reachable from
/// `included_revisions` but not from `excluded_revisions`.
pub fn format_revision_range(
    included_revisions: &[String],
    excluded_revisions: &[String],
) -> Vec<u8> {
    let lines = included_revisions
        .iter()
        .map(|id| format!("{id}\n"))
        .chain(excluded_revisions.iter().map(|id| format!("^{id}\n")));
    lines.collect::<String>().into_bytes()
}

fn get_or_try_init<T>(
    cell: &OnceCell<T>,
    initialize: impl FnOnce() -> io::Result<T>,
) -> io::Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => initialize().map(|value| cell.get_or_init(|| value)),
    }
}

impl Repository {
    /// Opens the repository whose worktree root is the symlink-free path `root`.
    pub fn open(root: &Path) -> Option<Self> {
        let GitDirectories {
            worktree: git_directory,
            common,
        } = GitDirectories::from_worktree_root(root)?;
        // git skips a directory that lacks these entries, and would use a repository in an ancestor instead.
        let is_valid = git_directory.join("HEAD").exists()
            && ["objects", "refs"]
                .iter()
                .all(|name| common.join(name).exists());
        if !is_valid {
            return None;
        }
        Some(Self {
            root: root.to_owned(),
            git_directory,
            common_directory: common,
            index: OnceCell::new(),
            head: OnceCell::new(),
            staged: OnceCell::new(),
            has_custom_filter: OnceCell::new(),
        })
    }

    pub fn discover(directory: &Path) -> Option<Self> {
        directory.ancestors().find_map(Self::open)
    }

    /// Converts `path`, which is under the root, to an index entry name.
    pub fn to_index_name(&self, path: &Path) -> Vec<u8> {
        path::to_git_bytes(path.strip_prefix(&self.root).unwrap_or(path))
    }

    pub fn to_worktree_path(&self, name: &[u8]) -> PathBuf {
        self.root
            .join(path::from_bytes(name))
            .components()
            .collect()
    }

    pub fn run_command(&self, args: &[&str], input: &[u8]) -> io::Result<String> {
        Ok(String::from_utf8_lossy(&run_git(&self.root, args, input)?)
            .trim_end()
            .to_owned())
    }

    /// Returns the trimmed stdout of git with `args`, or `None` if the exit code is 1.
    pub fn query_output(&self, args: &[&str]) -> io::Result<Option<String>> {
        Ok(query_git(&self.root, args, b"")?
            .map(|line| String::from_utf8_lossy(&line).trim_end().to_owned()))
    }

    /// Returns the id of the blob in `HEAD` that has the full content of `path`, if the file is
    /// unmodified.
    pub fn find_committed_blob(&self, path: &Path, metadata: &Metadata) -> Option<String> {
        let name = self.to_index_name(path);
        let entry = self
            .load_index()
            .ok()?
            .find_entries(&name)
            .find(|entry| entry.matches(path, metadata))?;
        if self.get_staged_changes().ok()?.contains_key(&name) {
            return None;
        }
        // The index records the stat data of the unfiltered file, so only its hash shows what a filter dropped.
        if self.has_custom_filter() && !matches_blob_id(path, metadata, &entry.format_object_id()) {
            return None;
        }
        Some(entry.format_object_id())
    }

    /// Returns true if a clean filter other than LFS is configured, or if git fails. This covers
    /// every attributes file that could select the filter: global, system, untracked, or through a
    /// macro.
    fn has_filter_driver(&self) -> bool {
        match self.query_output(&[
            "config",
            "--name-only",
            "--get-regexp",
            r"^filter\..*\.(clean|process)$",
        ]) {
            Ok(Some(keys)) => keys
                .lines()
                .any(|key| !matches!(key, "filter.lfs.clean" | "filter.lfs.process")),
            Ok(None) => false,
            Err(_) => true,
        }
    }

    /// Returns true if a filter may omit file content from a commit, as notebook output filters do.
    fn has_custom_filter(&self) -> bool {
        *self.has_custom_filter.get_or_init(|| {
            let tracked = self
                .load_index()
                .into_iter()
                .flat_map(|index| index.iter_from(b""));
            let tracked = tracked.filter(|entry| entry.name().ends_with(b"/.gitattributes"));
            [
                self.common_directory.join("info/attributes"),
                self.root.join(".gitattributes"),
            ]
            .into_iter()
            .chain(tracked.map(|entry| self.to_worktree_path(entry.name())))
            .any(|path| selects_custom_filter(&path))
                || self.has_filter_driver()
        })
    }

    pub fn load_index(&self) -> io::Result<&Index> {
        get_or_try_init(&self.index, || {
            match Index::read(&self.git_directory.join("index")) {
                Some(index) => Ok(index),
                None => Index::from_listing(&run_git(
                    &self.root,
                    &["ls-files", "--stage", "--debug", "-z"],
                    b"",
                )?)
                .ok_or_else(|| build_git_error(&["ls-files"])),
            }
        })
    }

    pub fn resolve_revision(&self, revision: &str) -> Option<String> {
        let id = self.query_output(&[
            "rev-parse",
            "--quiet",
            "--verify",
            "--end-of-options",
            revision,
        ]);
        id.ok()
            .flatten()
            .filter(|id| id.bytes().all(|digit| digit.is_ascii_hexdigit()))
    }

    /// Returns the id of the current commit, or `None` on an unborn branch.
    pub fn resolve_head(&self) -> Option<&String> {
        self.head
            .get_or_init(|| self.resolve_revision("HEAD"))
            .as_ref()
    }

    /// Returns the full name of the current branch, or `None` if `HEAD` is detached.
    pub fn get_current_branch(&self) -> io::Result<Option<String>> {
        self.query_output(&["symbolic-ref", "--quiet", "HEAD"])
    }

    /// Returns the paths at which the index differs from `HEAD`.
    pub fn get_staged_changes(&self) -> io::Result<&IndexDiff> {
        get_or_try_init(&self.staged, || match diff_index(&self.root, "HEAD", &[]) {
            Err(_) if self.resolve_head().is_none() => Ok(self
                .load_index()?
                .iter_from(b"")
                .map(|entry| (entry.name().to_vec(), None))
                .collect()),
            result => result,
        })
    }

    /// Returns the object id of each non-symbolic ref, keyed by full name.
    pub fn list_refs(&self) -> io::Result<BTreeMap<String, String>> {
        let listing = self.run_command(
            &[
                "for-each-ref",
                "--format=%(symref) %(objectname) %(refname)",
            ],
            b"",
        )?;
        let pairs = listing
            .lines()
            .filter_map(|line| line.strip_prefix(' ')?.split_once(' '));
        Ok(pairs
            .map(|(id, name)| (name.to_owned(), id.to_owned()))
            .collect())
    }

    /// Returns the reflog of the ref `name`, newest first.
    pub fn read_reflog(&self, name: &str) -> io::Result<Vec<ReflogEntry>> {
        let log = self.run_command(
            &[
                "log",
                "--walk-reflogs",
                "--no-show-signature",
                "--format=%H %gs",
                name,
                "--",
            ],
            b"",
        )?;
        Ok(ReflogEntry::parse_log(&log))
    }

    pub fn list_stashes(&self) -> io::Result<Vec<ReflogEntry>> {
        if self.resolve_revision("refs/stash").is_none() {
            return Ok(Vec::new());
        }
        self.read_reflog("refs/stash")
    }

    pub fn is_ancestor(&self, ancestor: &str, descendant: &str) -> bool {
        matches!(
            self.query_output(&["merge-base", "--is-ancestor", ancestor, descendant]),
            Ok(Some(_))
        )
    }

    /// Returns the disk usage of the objects reachable from `included_revisions` but not from
    /// `excluded_revisions`.
    pub fn measure_exclusive_bytes(
        &self,
        included_revisions: &[String],
        excluded_revisions: &[String],
    ) -> io::Result<u64> {
        self.query_revision_range(
            &["rev-list", "--objects", "--disk-usage", "--stdin"],
            included_revisions,
            excluded_revisions,
        )
    }

    pub fn count_exclusive_commits(
        &self,
        included_revisions: &[String],
        excluded_revisions: &[String],
    ) -> io::Result<u64> {
        self.query_revision_range(
            &["rev-list", "--count", "--stdin"],
            included_revisions,
            excluded_revisions,
        )
    }

    fn query_revision_range(
        &self,
        args: &[&str],
        included_revisions: &[String],
        excluded_revisions: &[String],
    ) -> io::Result<u64> {
        if included_revisions.is_empty() {
            return Ok(0);
        }
        self.run_command(
            args,
            &format_revision_range(included_revisions, excluded_revisions),
        )?
        .parse()
        .map_err(|_| build_git_error(args))
    }

    /// Returns the members of `directories` that match a git ignore rule.
    pub fn list_ignored(&self, directories: &[&PathBuf]) -> io::Result<Vec<PathBuf>> {
        let names = directories
            .iter()
            .map(|directory| self.to_index_name(directory));
        let ignored = filter_ignored(GitCommand::new_isolated(&self.root), &["--no-index"], names)?;
        Ok(ignored
            .iter()
            .map(|name| self.to_worktree_path(name))
            .collect())
    }
}
