//! Read-only git queries. Each spawns git, unless its result is cached.

use std::collections::{BTreeSet, HashMap};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Output;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use super::command::GitCommand;
use super::paths::{filter_ignored, list_files};
use super::repository::build_git_error;
use crate::bounded_cache::BoundedCache;
use crate::process::RunLimits;

const QUERY_LIMITS: RunLimits = RunLimits {
    timeout: Duration::from_secs(2),
    max_output_bytes: 1 << 20,
};

const MAX_CACHED_OUTPUTS: usize = 10_000;

/// Runs read-only git queries. Clones share one cache, if there is one.
#[derive(Clone)]
pub struct GitQueries {
    cache: Option<Arc<Mutex<QueryCache>>>,
}

struct QueryCache {
    /// All tracked files, by directory.
    tracked_files: HashMap<PathBuf, BTreeSet<String>>,
    /// The stdout or error message of each query, by directory and arguments.
    outputs: BoundedCache<(PathBuf, Vec<String>), Result<String, String>>,
}

impl GitQueries {
    /// Spawns git for every query.
    pub fn without_cache() -> Self {
        Self { cache: None }
    }

    /// Reuses results, which assumes that no repository changes. A replay may use this, and a hook only
    /// within one check.
    pub fn with_cache() -> Self {
        Self {
            cache: Some(Arc::new(Mutex::new(QueryCache {
                tracked_files: HashMap::new(),
                outputs: BoundedCache::new(MAX_CACHED_OUTPUTS),
            }))),
        }
    }

    /// Returns the stdout of `git git_args` in `directory`, whatever the exit status.
    pub fn read_stdout(&self, directory: &Path, git_args: &[String]) -> io::Result<String> {
        self.get_or_query(directory, git_args, || {
            Ok(run_query(directory, git_args)?.stdout)
        })
    }

    /// Returns the stdout of `git git_args` in `directory`, and fails unless git succeeds.
    /// Replacement objects are ignored, as they are when git sends commits.
    pub fn read_checked_stdout(&self, directory: &Path, git_args: &[&str]) -> io::Result<String> {
        let all_args = [&["--no-replace-objects"], git_args].concat();
        let all_args = Vec::from_iter(all_args.into_iter().map(String::from));
        self.get_or_query(directory, &all_args, || {
            let output = run_query(directory, &all_args)?;
            if !output.status.success() {
                return Err(build_git_error(git_args));
            }
            Ok(output.stdout)
        })
    }

    /// Returns those of `paths`, which are relative to `checkout`, that git ignores.
    pub fn list_ignored(&self, checkout: &Path, paths: &[String]) -> io::Result<Vec<String>> {
        let git_args = [&["check-ignore".to_owned()], paths].concat();
        let output = self.get_or_query(checkout, &git_args, || {
            Ok(filter_ignored(GitCommand::new(checkout), &[], paths)?.join(&0))
        })?;
        Ok(output.split_terminator('\0').map(str::to_owned).collect())
    }

    /// Returns the tracked files that match any of `pathspecs`, relative to `directory`.
    /// An empty `pathspecs` matches every file.
    pub fn list_tracked(&self, directory: &Path, pathspecs: &[String]) -> io::Result<Vec<String>> {
        let Some(paths) = parse_literal_pathspecs(pathspecs) else {
            return query_tracked(directory, pathspecs);
        };
        let Some(mut cache) = self.lock_cache() else {
            return query_tracked(directory, pathspecs);
        };
        if !cache.tracked_files.contains_key(directory) {
            let files = query_tracked(directory, &[])?;
            cache
                .tracked_files
                .insert(directory.to_owned(), files.into_iter().collect());
        }
        let files = &cache.tracked_files[directory];
        let mut matches = Vec::new();
        for path in paths {
            matches.extend(files.get(path).cloned());
            // `0` sorts directly after `/`, so this range contains the descendants of `path`.
            matches.extend(files.range(format!("{path}/")..format!("{path}0")).cloned());
        }
        Ok(matches)
    }

    fn lock_cache(&self) -> Option<MutexGuard<'_, QueryCache>> {
        self.cache.as_ref()?.lock().ok()
    }

    /// Returns the cached output for `directory` and `git_args`, or else the output of `query`.
    fn get_or_query(
        &self,
        directory: &Path,
        git_args: &[String],
        query: impl FnOnce() -> io::Result<Vec<u8>>,
    ) -> io::Result<String> {
        let key = (directory.to_owned(), git_args.to_vec());
        if let Some(cache) = self.lock_cache()
            && let Some(output) = cache.outputs.get(&key)
        {
            return output.clone().map_err(io::Error::other);
        }
        let output = query().map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        if let Some(mut cache) = self.lock_cache() {
            cache
                .outputs
                .insert(key, output.as_ref().cloned().map_err(io::Error::to_string));
        }
        output
    }
}

fn run_query(directory: &Path, git_args: &[String]) -> io::Result<Output> {
    let mut git = GitCommand::new(directory);
    for setting in [
        "diff.autoRefreshIndex=false",
        "diff.relative=false",
        "log.showSignature=false",
    ] {
        git = git.args(["-c", setting]);
    }
    git.args(git_args).run_with_limits(b"", QUERY_LIMITS)
}

/// Returns the paths in `pathspecs`, if there is at least one and each is a normalized literal pathspec.
fn parse_literal_pathspecs(pathspecs: &[String]) -> Option<Vec<&str>> {
    if pathspecs.is_empty() {
        return None;
    }
    let prefix = to_literal_pathspec("");
    let mut paths = Vec::new();
    for pathspec in pathspecs {
        let path = pathspec.strip_prefix(&prefix)?;
        if path
            .split('/')
            .any(|component| matches!(component, "" | "." | ".."))
        {
            return None;
        }
        paths.push(path);
    }
    Some(paths)
}

fn query_tracked(directory: &Path, pathspecs: &[String]) -> io::Result<Vec<String>> {
    let names = list_files(GitCommand::new(directory), &[], pathspecs)?;
    Ok(names
        .iter()
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect())
}

/// Returns a pathspec that matches only the relative `path` and its descendants.
pub fn to_literal_pathspec(path: &str) -> String {
    format!(":(literal)./{path}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn query_with_output(queries: &GitQueries, output: &str) -> String {
        queries
            .get_or_query(Path::new("/repository"), &["status".into()], || {
                Ok(output.into())
            })
            .unwrap()
    }

    #[test]
    fn cache_is_shared_only_by_clones() {
        let queries = GitQueries::with_cache();
        assert_eq!(query_with_output(&queries, "first"), "first");
        assert_eq!(query_with_output(&queries.clone(), "second"), "first");
        assert_eq!(
            query_with_output(&GitQueries::with_cache(), "third"),
            "third"
        );
    }

    #[test]
    fn uncached_queries_run_every_time() {
        let queries = GitQueries::without_cache();
        assert_eq!(query_with_output(&queries, "first"), "first");
        assert_eq!(query_with_output(&queries, "second"), "second");
    }
}
