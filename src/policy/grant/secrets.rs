//! Checks whether a command can print a secret that its arguments do not name.

use std::path::Path;

use super::git_output;
use crate::catalog::option_syntax::cluster_contains;
use crate::catalog::{Effect, Listing};
use crate::command_redaction::redact_text;
use crate::fs::walk::WalkBudget;
use crate::fs::{MAX_FILE_BYTES, read_bytes};
use crate::path;
use crate::policy::listing_walker;
use crate::project::path_policy::PathPolicy;
use crate::state::log;
use crate::workspace::PathViolation;
use crate::workspace::ignores::read_small_text_file;

/// The minimum length at which a URL's user name without a password is treated as a token.
const MIN_TOKEN_BYTES: usize = 20;

/// The reason that the output may contain a secret.
pub struct SecretLeak {
    /// The secret, or the path or command that could not be inspected.
    pub subject: String,
    pub violation: PathViolation,
}

/// Checks one `effect` of a program that runs in `cwd`, in the repository at `checkout`.
pub fn check_effect(
    path_policy: &PathPolicy,
    effect: &Effect,
    cwd: &Path,
    checkout: &Path,
    budget: &WalkBudget,
) -> Result<(), SecretLeak> {
    match effect {
        Effect::Print(listing) => listing
            .roots
            .iter()
            .try_for_each(|root| check_listing(path_policy, listing, cwd, root, budget)),
        Effect::PrintTracked(query) => {
            git_output::check_tracked(path_policy, query, cwd, checkout, budget)
        }
        Effect::PrintTrackedIfEnabled { key, query }
            if query_git(path_policy, cwd, &["config", "--bool", key], budget)?.trim()
                == "true" =>
        {
            git_output::check_tracked(path_policy, query, cwd, checkout, budget)
        }
        Effect::ReadFromRoot(word) => {
            let paths = [checkout, cwd].map(|base| path::normalize_lexically(&base.join(word)));
            git_output::check_earlier_revisions(path_policy, &paths, checkout, budget)
        }
        Effect::PrintObject(revision) => {
            git_output::check_object(path_policy, revision, cwd, checkout, budget)
        }
        Effect::PrintReflog(query)
            if has_url_credential(&query_git(path_policy, cwd, query, budget)?) =>
        {
            Err(SecretLeak {
                subject: "git's reflog".into(),
                violation: PathViolation::Secret,
            })
        }
        Effect::PrintSetting(git_args)
            if has_config_credential(&query_git(path_policy, checkout, git_args, budget)?) =>
        {
            Err(SecretLeak {
                subject: "git's configuration".into(),
                violation: PathViolation::Secret,
            })
        }
        _ => Ok(()),
    }
}

/// Checks the files that `listing` outputs under `root`.
pub fn check_listing(
    path_policy: &PathPolicy,
    listing: &Listing,
    cwd: &Path,
    root: &str,
    budget: &WalkBudget,
) -> Result<(), SecretLeak> {
    let mut subject = root.to_owned();
    let result = listing_walker::walk_listing(
        listing,
        cwd,
        root,
        budget,
        &path_policy.git_queries,
        |entry| {
            if entry.file_type.is_dir() || !is_secret(path_policy, entry.path) {
                return Ok(());
            }
            subject = path::to_slash_string(entry.path.strip_prefix(cwd).unwrap_or(entry.path));
            Err(PathViolation::Secret)
        },
    );
    result.map_err(|violation| SecretLeak { subject, violation })
}

pub fn is_secret(path_policy: &PathPolicy, path: &Path) -> bool {
    // Nearly every project has a friction log, so a fully redacted one does not prevent a search.
    path_policy.is_listed_secret(path)
        || (path_policy.is_log(path) && !is_fully_redacted_log(path))
        || is_git_file_with_credential(path)
}

/// Returns true if the content of a tracked file at `path` decides whether it is a secret.
pub fn is_classified_by_content(path_policy: &PathPolicy, path: &Path) -> bool {
    path_policy.has_credential_file_name(path) || has_git_settings_name(path)
}

fn has_git_settings_name(path: &Path) -> bool {
    path.file_name().is_some_and(|name| {
        name.eq_ignore_ascii_case(".gitmodules") || name.eq_ignore_ascii_case(".gitconfig")
    })
}

/// Returns true if redaction changes no command in the friction log at `path`.
fn is_fully_redacted_log(path: &Path) -> bool {
    let Some(content) = read_small_text_file(path) else {
        return false;
    };
    content.lines().all(|line| {
        let command = log::decode_line(line).1;
        redact_text(&command) == command
    })
}

/// Returns true if `file` is a git configuration file or a git file that records URLs, and contains
/// a credential.
pub fn is_git_file_with_credential(file: &Path) -> bool {
    let bytes = file.as_os_str().as_encoded_bytes();
    if !bytes
        .array_windows::<4>()
        .any(|window| window[0] == b'.' && window.eq_ignore_ascii_case(b".git"))
    {
        return false;
    }
    let Some(file_name) = file.file_name().and_then(|name| name.to_str()) else {
        return false;
    };
    if has_git_settings_name(file) {
        return read_small_text_file(file).is_some_and(|content| has_config_credential(&content));
    }
    // A bare repository's directory is conventionally `NAME.git`.
    let mut components = file.iter();
    if !components.any(|name| {
        name.as_encoded_bytes()
            .last_chunk::<4>()
            .is_some_and(|end| end.eq_ignore_ascii_case(b".git"))
    }) {
        return false;
    }
    let inner_path = path::to_slash_string(components.as_path()).to_ascii_lowercase();
    let file_name = file_name.to_ascii_lowercase();
    if file_name == "config" || file_name.starts_with("config.") {
        return read_small_text_file(file).is_some_and(|content| has_config_credential(&content));
    }
    // A reflog keeps the command line of a pull or a fetch. `remotes` and `branches` are the legacy remote files.
    let may_hold_url = file_name == "fetch_head"
        || inner_path.split('/').any(|name| name == "logs")
        || inner_path.starts_with("remotes/")
        || inner_path.starts_with("branches/");
    if !may_hold_url {
        return false;
    }
    match read_bytes(file, MAX_FILE_BYTES) {
        Ok(content) => has_url_credential(&String::from_utf8_lossy(&content)),
        Err(error) => error.kind() == std::io::ErrorKind::FileTooLarge,
    }
}

/// Checks the files that an earlier git command with `words` could add to a diff.
pub fn check_uncommitted_files(
    path_policy: &PathPolicy,
    words: &[&str],
    checkout: &Path,
    budget: &WalkBudget,
) -> Result<(), SecretLeak> {
    let includes_ignored = (words.contains(&"add") && has_option(words, 'f', "--f"))
        || (words.contains(&"stash") && has_option(words, 'a', "--a"));
    let unstaged = if includes_ignored {
        "ls-files -z -mo"
    } else {
        "ls-files -z -mo --exclude-standard"
    };
    [unstaged, "diff --cached --name-status -z"]
        .iter()
        .try_for_each(|git_args| {
            git_output::check_tracked(
                path_policy,
                &split_git_args(git_args),
                checkout,
                checkout,
                budget,
            )
        })
}

/// Returns true if one of `words` is a cluster with `letter`, or starts with `long_prefix`.
fn has_option(words: &[&str], letter: char, long_prefix: &str) -> bool {
    words
        .iter()
        .any(|word| word.starts_with(long_prefix) || cluster_contains(word, letter))
}

fn split_git_args(git_args: &str) -> Vec<String> {
    git_args.split(' ').map(String::from).collect()
}

pub(super) fn query_git(
    path_policy: &PathPolicy,
    cwd: &Path,
    git_args: &[impl AsRef<str>],
    budget: &WalkBudget,
) -> Result<String, SecretLeak> {
    let git_args: Vec<String> = git_args
        .iter()
        .map(|word| word.as_ref().to_owned())
        .collect();
    let stdout = budget
        .consume_git_query()
        .map_err(PathViolation::from)
        .and_then(|()| {
            path_policy
                .git_queries
                .read_stdout(cwd, &git_args)
                .or(Err(PathViolation::Unresolvable))
        });
    stdout.map_err(|violation| SecretLeak {
        subject: format!("git {}", git_args[0]),
        violation,
    })
}

/// Returns true if `content` has a URL with a password, or with a token as its user name or in its
/// query string.
fn has_url_credential(content: &str) -> bool {
    content.split("://").skip(1).any(|rest| {
        let url = rest.split(char::is_whitespace).next().unwrap_or_default();
        let authority = url.split('/').next().unwrap_or_default();
        authority
            .rsplit_once('@')
            .is_some_and(|(user, _)| user.contains(':') || user.len() >= MIN_TOKEN_BYTES)
            || has_credential_key(&url.to_ascii_lowercase())
    })
}

/// Returns true if the lowercase `line` assigns a value to a key that denotes a credential.
fn has_credential_key(line: &str) -> bool {
    let keys = line
        .rsplit_once('=')
        .map_or("", |(keys, _)| keys)
        .split('=');
    let suffixes = ["token", "password", "smtppass", "secret", "extraheader"];
    keys.map(str::trim_end)
        .any(|key| suffixes.iter().any(|suffix| key.ends_with(suffix)))
}

/// Returns true if `settings` contains a password or token in a URL, a header or a dedicated key.
fn has_config_credential(settings: &str) -> bool {
    has_url_credential(settings)
        || settings
            .to_ascii_lowercase()
            .lines()
            .any(has_credential_key)
}
