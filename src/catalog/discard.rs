//! The git state that a command discards. One command can discard several kinds: `git reset --hard
//! X` is `Changes` and `Staged` from `X`, and a `Ref` that moves `HEAD` to `X`.

/// Pathspecs are unmodified and relative to git's working directory. An empty list selects the
/// whole worktree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Discard {
    /// Tracked files are rewritten from `source`. Anything else at a path in `source` is
    /// overwritten too.
    Changes {
        pathspecs: Vec<String>,
        source: ReplacementSource,
    },
    /// Index entries are rewritten from `source`.
    Staged {
        pathspecs: Vec<String>,
        source: ReplacementSource,
    },
    /// `git clean`, which starts at `.` when it is given no pathspec.
    Untracked {
        pathspecs: Vec<String>,
        ignored: IgnoredFiles,
        scope: CleanScope,
    },
    /// The changes in every submodule, which `--recurse-submodules` and `submodule update --force`
    /// discard.
    Submodules,
    /// One stash, as `stash@{1}` or `1`.
    Stash(String),
    AllStashes,
    /// A ref is moved to a revision, or deleted. `name` is a full name, in which a final `*` matches
    /// anything, or `HEAD` for the current branch.
    Ref {
        name: String,
        target: Option<String>,
    },
    /// `HEAD` switches to this revision and no branch moves, so commits on a detached `HEAD` become
    /// unreachable.
    Switch(String),
    /// A linked worktree, as passed to `git worktree remove`. Its ignored files are deleted even
    /// without `--force`.
    Worktree(String),
    /// The merge, rebase, cherry-pick, revert or `am` in progress is aborted.
    Operation,
}

/// The condition for a discard. The effect of `git checkout x` depends on whether `x` is a path or
/// a revision.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum DiscardCondition {
    Always,
    IsPath(String),
    IsNotPath(String),
}

/// The source of the content that replaces a file or an index entry.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ReplacementSource {
    Index,
    Revision(String),
    /// The file or entry is removed, as by `git rm`.
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IgnoredFiles {
    Excluded,
    /// `-x`
    Included,
    /// `-X`
    Only,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CleanScope {
    Files,
    /// `-d`, or an explicit pathspec.
    Directories,
    /// `-f` twice.
    Repositories,
}
