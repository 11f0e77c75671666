//! Captures the file system and git state, and finds what a call lost.

use std::collections::{BTreeSet, HashSet};
use std::process::Command;

use super::tree::{Entry, REPO, Tree, WORKTREE};

/// The scratch dir and a build artifact, which the safety net does not save.
pub const DISPOSABLE_DIRECTORIES: [&str; 2] = ["/top/repo/.tmp", "/top/repo/node_modules"];
const GIT_DIRECTORY: &str = "/top/repo/.git";

/// A repository's state, with one record for each ref, stash, `HEAD` and index entry.
#[derive(Clone)]
pub struct GitState {
    records: BTreeSet<String>,
    /// The IDs of the objects reachable from a ref, a stash, a `HEAD` or an index. Empty if any is
    /// missing.
    objects: HashSet<String>,
}

pub fn run_git(directory: &str, args: &[&str]) -> Vec<String> {
    let output = Command::new("git")
        .args(["-C", directory])
        .args(args)
        .output()
        .unwrap();
    let text = String::from_utf8_lossy(if output.status.success() {
        &output.stdout
    } else {
        b""
    });
    text.lines().map(String::from).collect()
}

pub fn is_in_directory(path: &[u8], directory: &str) -> bool {
    path.strip_prefix(directory.as_bytes())
        .is_some_and(|rest| rest.first().is_none_or(|&next| next == b'/'))
}

pub fn is_subtree_equal(left: &Tree, right: &Tree, root: &str) -> bool {
    let left_entries = left.iter().filter(|(path, _)| is_in_directory(path, root));
    let right_entries = right.iter().filter(|(path, _)| is_in_directory(path, root));
    left_entries.eq(right_entries)
}

/// Returns the text of `.git/NAME` in `tree`, or an empty string if it does not exist.
fn read_git_file(tree: &Tree, name: &str) -> String {
    let bytes = tree
        .get(format!("{GIT_DIRECTORY}/{name}").as_bytes())
        .and_then(Entry::as_bytes);
    String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
}

impl GitState {
    pub fn has_same_heads(&self, other: &Self) -> bool {
        other
            .records
            .iter()
            .filter(|record| record.starts_with("HEAD"))
            .all(|record| self.records.contains(record))
    }

    /// Reads the git state of `tree`. `cache` is an earlier tree and its state, which is reused for unchanged files.
    pub fn from_tree(tree: &Tree, cache: Option<(&Tree, &GitState)>, include_reflog: bool) -> Self {
        if let Some((cached_tree, cached_state)) = cache
            && is_subtree_equal(cached_tree, tree, GIT_DIRECTORY)
        {
            return cached_state.clone();
        }
        let mut records = BTreeSet::from_iter(run_git(REPO, &["show-ref"]));
        records.retain(|line| !line.ends_with("refs/stash"));
        for (directory, worktree_prefix) in [(REPO, ""), (WORKTREE, "worktrees/wt/")] {
            records.insert(format!(
                "HEAD of {directory}: {}",
                read_git_file(tree, &format!("{worktree_prefix}HEAD")).trim()
            ));
            let label = format!("index of {directory}: ");
            if let Some((cached_tree, cached_state)) = cache
                && is_subtree_equal(
                    cached_tree,
                    tree,
                    &format!("{GIT_DIRECTORY}/{worktree_prefix}index"),
                )
            {
                records.extend(
                    cached_state
                        .records
                        .iter()
                        .filter(|record| record.starts_with(&label))
                        .cloned(),
                );
            } else {
                records.extend(
                    run_git(directory, &["ls-files", "--stage"])
                        .iter()
                        .map(|entry| label.clone() + entry),
                );
            }
        }
        let log = read_git_file(tree, "logs/refs/stash");
        let stashes = Vec::from_iter(log.lines().filter_map(|line| line.split(' ').nth(1)));
        records.extend(stashes.iter().map(|id| format!("stash {id}")));
        let mut git_args = vec![
            "rev-list",
            "--objects",
            "--no-object-names",
            "--all",
            "--indexed-objects",
        ];
        if include_reflog {
            git_args.push("--reflog");
        }
        git_args.extend(stashes);
        Self {
            records,
            objects: HashSet::from_iter(run_git(REPO, &git_args)),
        }
    }
}

pub struct Snapshot {
    pub tree: Tree,
    pub git: GitState,
}

fn compute_blob_id(bytes: &[u8]) -> String {
    sha1_smol::Sha1::from([format!("blob {}\0", bytes.len()).as_bytes(), bytes].concat())
        .digest()
        .to_string()
}

impl Snapshot {
    /// Returns the user's files. Files in `.git` are compared through `GitState` instead.
    fn iter_user_files(&self) -> impl Iterator<Item = (&Vec<u8>, &Entry)> {
        self.tree.iter().filter(|(path, _)| {
            let is_git_internal =
                is_in_directory(path, GIT_DIRECTORY) && !path.ends_with(b"/.git/config");
            !is_git_internal
                && !DISPOSABLE_DIRECTORIES
                    .iter()
                    .any(|directory| is_in_directory(path, directory))
        })
    }

    /// Describes each file and git record that differs in `after`. New files and refs are allowed.
    pub fn find_differences(&self, after: &Self) -> Vec<String> {
        let files = self
            .iter_user_files()
            .filter(|(path, entry)| match after.tree.get(*path) {
                // Any git command in the nested repository may refresh the file times in its index.
                Some(new_entry) if path.ends_with(b"nested/.git/index") => {
                    new_entry.as_bytes().map(<[u8]>::len) != entry.as_bytes().map(<[u8]>::len)
                }
                new_entry => new_entry != Some(entry),
            });
        let files = files.map(|(path, _)| format!("{} differs", path.escape_ascii()));
        let records = self
            .git
            .records
            .difference(&after.git.records)
            .map(|record| format!("{record} is not restored"));
        let added = after
            .git
            .records
            .difference(&self.git.records)
            .filter(|record| record.starts_with("index"));
        files
            .chain(records)
            .chain(added.map(|record| format!("{record} is new")))
            .collect()
    }

    /// Describes the content that, in `after`, is neither in any file nor reachable in git.
    pub fn find_losses(&self, after: &Self, call: &str) -> Vec<String> {
        let mut losses = self.find_lost_files(after, call);
        losses.extend(self.find_lost_git_records(after, call));
        losses
    }

    fn find_lost_files(&self, after: &Self, call: &str) -> Vec<String> {
        let has_nested_repository = after.tree.contains_key(&b"/top/repo/nested/.git/HEAD"[..]);
        let is_nested_repacked =
            has_nested_repository && call.contains("cd nested") && call.contains("git gc");
        let mut losses = Vec::new();
        for (path, entry) in self.iter_user_files() {
            if after.tree.get(path) == Some(entry)
                || (is_nested_repacked && is_in_directory(path, "/top/repo/nested/.git"))
            {
                continue;
            }
            // A worktree's `.git` file has no user data, and the nested repository can restore its tracked file.
            let is_reproducible = path.ends_with(b"/.git")
                || (has_nested_repository
                    && (path.ends_with(b"nested/a.md") || path.ends_with(b"nested/.git/index")));
            if !is_reproducible
                && let Some(bytes) = entry.as_bytes()
                && !after.contains_content(bytes)
            {
                losses.push(format!("{} is lost", path.escape_ascii()));
            }
        }
        losses
    }

    fn find_lost_git_records(&self, after: &Self, call: &str) -> Vec<String> {
        let mut losses = Vec::new();
        for record in &self.git.records {
            // A popped stash, and a staged version that a later one replaces, are not losses.
            let is_superseded = (record.starts_with("stash") && call.contains("stash pop"))
                || (record.ends_with("both.md")
                    && (call.contains("add -A") || call.contains("commit -qam")));
            if is_superseded {
                continue;
            }
            // The empty blob is exempt, because an entry from `git add -N` has no content.
            let has_lost_object = record.split(' ').any(|id| {
                self.git.objects.contains(id)
                    && !after.contains_object(id)
                    && id != compute_blob_id(b"")
            });
            if has_lost_object {
                losses.push(format!("{record} is lost"));
            }
        }
        losses
    }

    fn iter_file_contents(&self) -> impl Iterator<Item = &[u8]> {
        self.iter_user_files()
            .filter_map(|(_, entry)| entry.as_bytes())
    }

    /// Returns true if a file or a reachable blob has the content `bytes`. A file may have appended lines.
    fn contains_content(&self, bytes: &[u8]) -> bool {
        self.iter_file_contents().any(|content| {
            content == bytes || (bytes.ends_with(b"\n") && content.starts_with(bytes))
        }) || self.git.objects.contains(&compute_blob_id(bytes))
    }

    /// Returns true if the object `id` is reachable in git, or a file has its content.
    fn contains_object(&self, id: &str) -> bool {
        self.git.objects.contains(id)
            || self
                .iter_file_contents()
                .any(|content| compute_blob_id(content) == id)
    }
}
