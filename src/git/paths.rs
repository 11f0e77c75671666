//! Queries git for tracked and ignored paths.

use std::io;

use super::command::GitCommand;

/// Returns the paths that `git ls-files` lists with `options` and `pathspecs`.
pub(super) fn list_files(
    git: GitCommand,
    options: &[&str],
    pathspecs: &[String],
) -> io::Result<Vec<Vec<u8>>> {
    let output = git
        .args(["ls-files", "-z"])
        .args(options)
        .args(["--"])
        .args(pathspecs)
        .run(b"")?;
    if !output.status.success() {
        return Err(io::Error::other("git ls-files failed"));
    }
    Ok(split_fields(&output.stdout).map(Vec::from).collect())
}

/// Returns the relative `paths` that `git check-ignore` reports with `options`.
pub(super) fn filter_ignored(
    git: GitCommand,
    options: &[&str],
    paths: impl IntoIterator<Item = impl AsRef<[u8]>>,
) -> io::Result<Vec<Vec<u8>>> {
    // `./` keeps a leading colon from being read as pathspec magic.
    let input: Vec<u8> = paths
        .into_iter()
        .flat_map(|path| [b"./", path.as_ref(), b"\0"].concat())
        .collect();
    let output = git
        .args(["check-ignore", "--stdin", "-z"])
        .args(options)
        .run(&input)?;
    if !matches!(output.status.code(), Some(0 | 1)) {
        return Err(io::Error::other("git check-ignore failed"));
    }
    Ok(split_fields(&output.stdout)
        .filter_map(|path| path.strip_prefix(b"./"))
        .map(Vec::from)
        .collect())
}

/// Returns the nonempty fields of NUL-separated `output`.
pub fn split_fields(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output
        .split(|&byte| byte == 0)
        .filter(|field| !field.is_empty())
}
