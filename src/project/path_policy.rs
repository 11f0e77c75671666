//! The paths that a granted call may read and write. A hook's `allow` bypasses the harness's
//! directory boundary, so this policy is the only path check.

use std::cell::{OnceCell, RefCell};
use std::ffi::OsString;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::bounded_cache::BoundedCache;
use crate::config::patterns::PathPatternSet;
use crate::config::table::{GUARD_KIT_LOG, GUARD_KIT_SECRET_PATHS, GUARD_KIT_WAKEUP_LOG};
use crate::config::{Config, Knobs, WorktreeReads};
use crate::fold::{fold_text, is_within_ignoring_case};
use crate::fs::{is_hard_linked, resolve_path, resolve_symlinks};
use crate::git::{self, GitQueries};
use crate::harness::UserPathRules;
use crate::path::{self, PathPrefix};
use crate::workspace::credentials::{self, CredentialFile};
use crate::workspace::dependency_sources::DependencySources;
use crate::workspace::protected_paths::{self, UserDirectories};
use crate::workspace::{Checkout, PathViolation, Roots};

const MAX_CACHED_PATHS: usize = 3_000;

pub struct PathPolicy {
    pub git_queries: GitQueries,
    root: PathBuf,
    main_checkout: Option<PathBuf>,
    is_in_repository: bool,
    read_roots: Vec<PathBuf>,
    /// The writable scratch dirs: the relative entries of the knob, in this checkout and the main
    /// one.
    scratch_dirs: Vec<PathBuf>,
    secrets: PathPatternSet,
    /// The secret globs from knob files, which apply regardless of a file's content.
    configured_secrets: PathPatternSet,
    logs: PathPatternSet,
    user_rules: UserPathRules,
    /// The guard's files with their descriptions, unresolved until a write is checked.
    guard_files: Vec<(PathBuf, &'static str)>,
    resolved_guard_files: OnceCell<Vec<ResolvedGuardFile>>,
    user_directories: OnceCell<UserDirectories>,
    dependency_sources: OnceCell<DependencySources>,
    /// The paths that are known to be neither a secret nor a log, whatever their content.
    ordinary_paths: RefCell<BoundedCache<OsString, ()>>,
}

/// One of the guard's files, with symlinks resolved.
struct ResolvedGuardFile {
    /// In lower case, since the file system may ignore case.
    path: String,
    exists: bool,
    description: &'static str,
}

/// A path that passed every write check except the git queries, which
/// [`PathPolicy::check_targets_ignored`] batches.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WriteTarget {
    pub path: PathBuf,
    pub kind: WriteTargetKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WriteTargetKind {
    Scratch,
    /// A `.txt`, `.log`, `.out` or `.err` file outside the scratch dirs. git must ignore the file
    /// itself and not its directory.
    IgnoredTextFile,
    /// Any other file of the project, under the `edits` level.
    Project,
    /// A path in a temporary directory, under the `tmp` level.
    Temporary,
}

impl WriteTargetKind {
    pub fn requires_grant_level(self) -> bool {
        matches!(self, Self::Project | Self::Temporary)
    }
}

/// Resolves `word` against `cwd`. Only leading `..` components are accepted: after a name, the
/// result of `..` depends on that name's file type at run time.
pub(crate) fn resolve_write_path(cwd: &Path, word: &str) -> Result<PathBuf, PathViolation> {
    let mut trailing_components = Path::new(word)
        .components()
        .skip_while(|c| !matches!(c, Component::Normal(_)));
    if trailing_components.any(|component| component == Component::ParentDir) {
        return Err(PathViolation::NotScratch);
    }
    Ok(resolve_path(cwd, Path::new(word))
        .ok_or(PathViolation::Unresolvable)?
        .path)
}

/// Returns the original file's path if `path` has a backup suffix.
fn strip_backup_suffix(path: &Path) -> Option<PathBuf> {
    let name = path.file_name()?.to_str()?;
    let suffixes = ["~", ".bak", ".backup", ".old", ".orig", ".save"];
    Some(
        path.with_file_name(
            suffixes
                .iter()
                .find_map(|suffix| name.strip_suffix(suffix))?,
        ),
    )
}

/// Returns `word`'s logical path and those of its ancestors that are strictly inside `root`, where
/// `path` is its resolved path. A symlink in the path of `root` is allowed. One inside `root` is an
/// error, since it can have any target.
pub(crate) fn list_path_prefixes(
    root: &Path,
    cwd: &Path,
    word: &str,
    path: &Path,
) -> Result<Vec<PathBuf>, PathViolation> {
    let logical_path = path::normalize_lexically(&cwd.join(word));
    let depth = path
        .strip_prefix(root)
        .map_or(0, |relative_path| relative_path.components().count());
    let prefixes = Vec::from_iter(logical_path.ancestors().take(depth).map(Path::to_owned));
    let passes_through_root = logical_path
        .ancestors()
        .nth(depth)
        .is_some_and(|ancestor| ancestor == root || resolve_symlinks(ancestor) == root);
    if !passes_through_root || prefixes.iter().any(|prefix| prefix.is_symlink()) {
        Err(PathViolation::Link)
    } else {
        Ok(prefixes)
    }
}

fn to_lowercase_text(path: &Path) -> String {
    fold_text(&path::to_slash_string(path))
}

fn format_relative_path(path: &Path, checkout: &Path) -> String {
    path::to_slash_string(path.strip_prefix(checkout).unwrap_or(path))
}

/// Returns the parent of `target` relative to `checkout`, if `target` is an `IgnoredTextFile` in a subdirectory.
fn get_text_file_parent(target: &WriteTarget, checkout: &Path) -> Option<String> {
    let parent = target.path.parent()?;
    if target.kind != WriteTargetKind::IgnoredTextFile || parent == checkout {
        return None;
    }
    Some(format_relative_path(parent, checkout))
}

impl PathPolicy {
    pub fn new(
        roots: &Roots,
        knobs: &Knobs,
        config: &Config,
        user_rules: UserPathRules,
        git_queries: GitQueries,
    ) -> Self {
        let root = &roots.root;
        let checkouts =
            Vec::from_iter(std::iter::once(root.as_path()).chain(roots.get_main_checkout()));
        let mut scratch_dirs = Vec::new();
        for &checkout in &checkouts {
            for relative_dir in config
                .writable_scratch_dirs
                .iter()
                .filter(|dir| !path::is_rooted(dir))
            {
                let directory = path::normalize_lexically(&checkout.join(relative_dir));
                if path::is_strictly_inside(&directory, checkout) {
                    scratch_dirs.push(directory);
                }
            }
        }

        let mut read_roots = vec![roots.get_read_root().to_owned()];
        if config.worktree_reads == WorktreeReads::ReadOnly
            && let Some(main_checkout) = roots.get_main_checkout()
        {
            read_roots.push(main_checkout.to_owned());
        }
        read_roots.extend(scratch_dirs.iter().cloned());
        read_roots.extend(
            config
                .read_roots
                .iter()
                .map(|dir| resolve_symlinks(&path::resolve_configured_path(root, dir))),
        );
        if user_rules.confines_reads {
            read_roots.truncate(1);
        }
        read_roots.extend(
            user_rules
                .directories
                .iter()
                .map(|dir| resolve_symlinks(dir)),
        );

        let mut secrets = PathPatternSet::default();
        for pattern in &config.secret_paths {
            secrets.add_pattern(pattern, root);
        }

        let mut configured_secrets = PathPatternSet::default();
        for glob in knobs.iter_layer_values(&GUARD_KIT_SECRET_PATHS).flatten() {
            if !glob.starts_with('!') {
                configured_secrets.add_pattern(&glob, root);
            }
        }

        // Saves in the state directory contain copies of secrets.
        if let Some(state_directory) = crate::state::get_state_directory() {
            secrets.add_literal_path(&resolve_symlinks(&state_directory), "");
        }

        let defaults = Knobs::default();
        let logs = [
            &config.friction_log_path,
            &config.wakeup_log_path,
            &defaults.get_scalar(&GUARD_KIT_LOG),
            &defaults.get_scalar(&GUARD_KIT_WAKEUP_LOG),
        ];
        // Logs are secret, because redaction is heuristic and an older release did not redact.
        let mut log_patterns = PathPatternSet::default();
        for (index, log) in logs.iter().enumerate() {
            if log.is_empty() || logs[..index].contains(log) {
                continue;
            }
            for (suffix, glob_suffix) in [("", ""), (".drain", "*")] {
                let file = path::resolve_configured_path(
                    roots.get_main_worktree_root(),
                    &format!("{log}{suffix}"),
                );
                let path = resolve_path(root, &file)
                    .map_or(path::normalize_lexically(&file), |resolved| resolved.path);
                log_patterns.add_literal_path(&path, glob_suffix);
            }
        }
        let mut guard_files: Vec<_> = knobs
            .files
            .iter()
            .map(|file| (file.clone(), "a knob file"))
            .collect();
        for checkout in checkouts {
            guard_files.extend(
                logs.iter()
                    .map(|log| (checkout.join(log), "guard-kit's log")),
            );
            guard_files.push((checkout.join(&config.native_bin), "guard-kit's binary"));
            guard_files.extend(
                [&config.settings_path, &config.local_settings_path]
                    .map(|file| (checkout.join(file), "a settings file")),
            );
            guard_files.extend(
                config
                    .consumer_command
                    .iter()
                    .map(|word| (checkout.join(word), "the consumer rule's script")),
            );
        }
        Self {
            git_queries,
            root: root.clone(),
            main_checkout: roots.get_main_checkout().map(Path::to_owned),
            is_in_repository: roots.checkout != Checkout::NoRepository,
            read_roots,
            scratch_dirs,
            secrets,
            configured_secrets,
            logs: log_patterns,
            user_rules,
            guard_files,
            resolved_guard_files: OnceCell::new(),
            user_directories: OnceCell::new(),
            dependency_sources: OnceCell::new(),
            ordinary_paths: RefCell::new(BoundedCache::new(MAX_CACHED_PATHS)),
        }
    }

    /// Resolves `word` against `cwd`, which must contain no symlink, and fails unless a granted
    /// call may read it.
    pub fn check_read(&self, cwd: &Path, word: &str) -> Result<PathBuf, PathViolation> {
        let resolved = resolve_path(cwd, Path::new(word)).ok_or(PathViolation::Unresolvable)?;
        if !self
            .read_roots
            .iter()
            .any(|root| resolved.path.is_within(root))
            && !self.user_rules.is_saved_output(&resolved.path)
            && !self.is_dependency_source(&resolved.path)
        {
            return Err(PathViolation::OutsideReadRoots);
        }
        // A symlink named `.env` is a secret, whatever its target is named.
        let logical_path = if resolved.traverses_symlink {
            Some(path::normalize_lexically(&cwd.join(word)))
        } else {
            None
        };
        if self.is_secret(&resolved.path)
            || logical_path
                .as_ref()
                .is_some_and(|path| self.is_secret(path))
        {
            return Err(PathViolation::Secret);
        }
        // The kernel resolves a symlink before `..`. git, Go and Node remove `link/..` lexically.
        if word.contains("..")
            && let Some(logical_path) = logical_path
            && resolve_path(cwd, &logical_path).is_none_or(|other| other.path != resolved.path)
        {
            return Err(PathViolation::ParentOfSymlink);
        }
        Ok(resolved.path)
    }

    fn is_dependency_source(&self, path: &Path) -> bool {
        !self.should_confine_reads()
            && self
                .dependency_sources
                .get_or_init(DependencySources::find)
                .contains(path)
    }

    pub fn is_secret(&self, path: &Path) -> bool {
        !self.has_ordinary_name(path) && (self.is_listed_secret(path) || self.is_log(path))
    }

    /// Returns true if no pattern and no credential file name matches `path`. Most paths are
    /// checked several times, so this is cached.
    fn has_ordinary_name(&self, path: &Path) -> bool {
        if self.ordinary_paths.borrow().get(path.as_os_str()).is_some() {
            return true;
        }
        let is_ordinary = !self.matches_secret_glob(path)
            && !self.is_log(path)
            && !CredentialFile::matches_name(strip_backup_suffix(path).as_deref().unwrap_or(path));
        if is_ordinary {
            self.ordinary_paths.borrow_mut().insert(path.into(), ());
        }
        is_ordinary
    }

    /// Returns a predicate for the paths that match a default secret glob and are not exempt.
    /// `is_secret` accepts these even in a process that cannot read the knobs or the settings.
    pub fn build_default_secret_matcher(&self) -> impl Fn(&Path) -> bool {
        let mut defaults = PathPatternSet::default();
        for glob in GUARD_KIT_SECRET_PATHS.default.split_ascii_whitespace() {
            defaults.add_pattern(glob, &self.root);
        }
        move |path| {
            let checkout = self.find_checkout(path).unwrap_or(&self.root);
            defaults.matches_path_or_ancestor(path, checkout)
                && self.secrets.matches_path_or_ancestor(path, checkout)
        }
    }

    pub fn is_log(&self, path: &Path) -> bool {
        self.logs.matches_path_or_ancestor(path, &self.root)
    }

    pub fn is_listed_secret(&self, path: &Path) -> bool {
        !self.has_ordinary_name(path)
            && (self.matches_secret_glob(path) || self.is_credential_file(path))
    }

    /// Returns true if `path` has a well-known credential file name and secret content. No secret
    /// glob has to match it.
    pub fn is_credential_file(&self, path: &Path) -> bool {
        self.classify_credential_file(path)
            .is_some_and(|kind| !self.secrets.is_exempt(path) && kind.is_secret(path))
    }

    /// Returns true if `path` has a name under which a file is a secret if it contains a credential.
    pub fn has_credential_file_name(&self, path: &Path) -> bool {
        self.classify_credential_file(path).is_some() && !self.secrets.is_exempt(path)
    }

    /// Returns true if `path` is a configuration file in which only the credentials are secret.
    pub fn is_configuration_file(&self, path: &Path) -> bool {
        self.classify_credential_file(path) == Some(CredentialFile::Configuration)
            && !self.matches_secret_glob(path)
    }

    fn classify_credential_file(&self, path: &Path) -> Option<CredentialFile> {
        let root = self.find_checkout(path).unwrap_or(&self.root);
        CredentialFile::classify_path(strip_backup_suffix(path).as_deref().unwrap_or(path), root)
    }

    /// Returns true if `path` matches only a default secret glob, is tracked, and currently
    /// contains no credential. Its earlier revisions may contain one.
    pub fn is_committed_public_file(&self, path: &Path) -> bool {
        let Some(checkout) = self.find_checkout(path) else {
            return false;
        };
        !self
            .configured_secrets
            .matches_path_or_ancestor(path, checkout)
            && !self
                .user_rules
                .unreadable
                .matches_path_or_ancestor(path, checkout)
            && !path.is_symlink()
            && credentials::contains_only_public_data(path)
            && credentials::is_tracked(path)
    }

    fn matches_secret_glob(&self, path: &Path) -> bool {
        let checkout = self.find_checkout(path).unwrap_or(&self.root);
        self.secrets.matches_path_or_ancestor(path, checkout)
            || strip_backup_suffix(path)
                .is_some_and(|original| self.secrets.matches_path_or_ancestor(&original, checkout))
            || self
                .user_rules
                .unreadable
                .matches_path_or_ancestor(path, checkout)
    }

    /// Returns true if one of the user's permission rules forbids writing `path`.
    pub fn is_unwritable(&self, path: &Path) -> bool {
        self.user_rules
            .unwritable
            .matches_path_or_ancestor(path, self.find_checkout(path).unwrap_or(&self.root))
    }

    /// Returns the scratch dirs that apply to `path`. A worktree inside a scratch dir of the main
    /// checkout is not scratch.
    fn list_applicable_scratch_dirs(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        let is_in_worktree = path.is_within(&self.root);
        self.scratch_dirs
            .iter()
            .filter(move |dir| !is_in_worktree || dir.is_within(&self.root))
    }

    /// Returns true if `path` is a scratch dir or is inside one. Case is ignored.
    pub fn is_scratch(&self, path: &Path) -> bool {
        self.list_applicable_scratch_dirs(path)
            .any(|dir| is_within_ignoring_case(path, dir))
    }

    /// Returns true if reading `path`, or searching it recursively, can access a scratch file.
    pub fn overlaps_scratch(&self, path: &Path) -> bool {
        self.is_scratch(path) || self.scratch_dirs.iter().any(|dir| dir.is_within(path))
    }

    /// Resolves `word` against `cwd`, and fails unless a granted call may write it.
    pub fn check_write(&self, cwd: &Path, word: &str) -> Result<WriteTarget, PathViolation> {
        if !self.is_in_repository {
            return Err(PathViolation::NotScratch);
        }
        let path = resolve_write_path(cwd, word)?;
        let extension = path.extension().and_then(|extension| extension.to_str());
        let kind = if self
            .list_applicable_scratch_dirs(&path)
            .any(|dir| path::is_strictly_inside(&path, dir))
        {
            WriteTargetKind::Scratch
        } else if matches!(extension, Some("txt" | "log" | "out" | "err"))
            && path.is_within(&self.root)
        {
            WriteTargetKind::IgnoredTextFile
        } else {
            return Err(PathViolation::NotScratch);
        };
        self.check_write_path(cwd, word, &path)?;
        Ok(WriteTarget { path, kind })
    }

    /// Like [`Self::check_write`], but accepts any file in the session's working tree that the
    /// session may read.
    pub fn check_edit(&self, cwd: &Path, word: &str) -> Result<PathBuf, PathViolation> {
        let path = resolve_write_path(cwd, word)?;
        if !self.is_in_repository
            || !path::is_strictly_inside(&path, &self.root)
            || !self
                .read_roots
                .iter()
                .any(|root| path::is_strictly_inside(&path, root))
        {
            return Err(PathViolation::OutsideReadRoots);
        }
        self.check_write_path(cwd, word, &path)?;
        Ok(path)
    }

    fn check_write_path(&self, cwd: &Path, word: &str, path: &Path) -> Result<(), PathViolation> {
        let checkout = self.find_checkout(path).ok_or(PathViolation::NotScratch)?;
        // The project's git repository has no tracking information for a nested repository.
        if list_path_prefixes(checkout, cwd, word, path)?
            .iter()
            .any(|prefix| prefix.join(".git").exists())
        {
            return Err(PathViolation::Protected("another repository"));
        }
        self.check_overwrite(path)
    }

    pub fn should_confine_reads(&self) -> bool {
        self.user_rules.confines_reads
    }

    /// Fails if `path` is protected, or is an existing symlink, special file or hard-linked file.
    pub fn check_overwrite(&self, path: &Path) -> Result<(), PathViolation> {
        self.check_unprotected(path)?;
        match fs::symlink_metadata(path) {
            Ok(metadata)
                if !(metadata.is_file() || metadata.is_dir()) || is_hard_linked(&metadata) =>
            {
                Err(PathViolation::Link)
            }
            _ => Ok(()),
        }
    }

    /// Fails if neither a grant nor `--rewrite` may write `path`, which must contain no symlink.
    pub fn check_unprotected(&self, path: &Path) -> Result<(), PathViolation> {
        self.check_unprotected_name(path)?;
        let lowercase_path = to_lowercase_text(path);
        let resolved_guard_files = self.resolved_guard_files.get_or_init(|| {
            let binary = std::env::current_exe()
                .ok()
                .map(|binary| (binary, "guard-kit's binary"));
            let files = self.guard_files.iter().chain(&binary);
            files
                .map(|(file, description)| ResolvedGuardFile {
                    path: to_lowercase_text(&resolve_symlinks(file)),
                    exists: file.exists(),
                    description,
                })
                .collect()
        });
        for guard_file in resolved_guard_files {
            let is_file = lowercase_path
                .strip_prefix(&guard_file.path)
                .is_some_and(|suffix| {
                    matches!(suffix, "" | ".exe") || suffix.starts_with(".drain")
                });
            if is_file
                || (guard_file.exists
                    && Path::new(&guard_file.path).is_within(Path::new(&lowercase_path)))
            {
                return Err(PathViolation::Protected(guard_file.description));
            }
        }
        Ok(())
    }

    /// Fails if `path` is protected by its name. Such a name can occur at any depth in a tree.
    pub fn check_unprotected_name(&self, path: &Path) -> Result<(), PathViolation> {
        let checkout = self.find_checkout(path).unwrap_or(&self.root);
        if let Some(description) =
            protected_paths::describe_unwritable_name(path.strip_prefix(checkout).unwrap_or(path))
        {
            return Err(PathViolation::Protected(description));
        }
        let user_directories = self
            .user_directories
            .get_or_init(|| UserDirectories::resolve(crate::state::get_state_directory()));
        if let Some(description) = user_directories.describe_overlap(path, checkout) {
            return Err(PathViolation::Protected(description));
        }
        if self.is_secret(path) {
            Err(PathViolation::Protected("a secret"))
        } else if self.user_rules.is_saved_output(path) {
            Err(PathViolation::Protected("the harness's saved output"))
        } else if self.is_unwritable(path) {
            Err(PathViolation::Protected(
                self.user_rules.unwritable_description,
            ))
        } else {
            Ok(())
        }
    }

    /// Checks that each of `targets` is ignored and contains no tracked file, with at most two git
    /// queries per checkout. The error has the first target that fails.
    pub fn check_targets_ignored<'t>(
        &self,
        targets: &[&'t WriteTarget],
    ) -> Result<(), (&'t WriteTarget, PathViolation)> {
        for checkout in std::iter::once(&self.root).chain(&self.main_checkout) {
            let checkout_targets: Vec<_> = targets
                .iter()
                .copied()
                .filter(|target| self.find_checkout(&target.path) == Some(checkout))
                .collect();
            let Some(&first_target) = checkout_targets.first() else {
                continue;
            };
            let mut query_paths = Vec::new();
            for target in &checkout_targets {
                query_paths.push(format_relative_path(&target.path, checkout));
                query_paths.extend(get_text_file_parent(target, checkout));
            }
            let ignored: std::collections::HashSet<_> = self
                .git_queries
                .list_ignored(checkout, &query_paths)
                .or(Err((first_target, PathViolation::NotIgnored)))?
                .into_iter()
                .collect();
            for &target in &checkout_targets {
                let in_ignored_directory = get_text_file_parent(target, checkout)
                    .is_some_and(|parent| ignored.contains(&parent));
                if !ignored.contains(&format_relative_path(&target.path, checkout))
                    || in_ignored_directory
                {
                    return Err((target, PathViolation::NotIgnored));
                }
            }
            let pathspecs: Vec<_> = checkout_targets
                .iter()
                .map(|target| {
                    git::to_literal_pathspec(&format_relative_path(&target.path, checkout))
                })
                .collect();
            if let Some(file) = self
                .git_queries
                .list_tracked(checkout, &pathspecs)
                .or(Err((first_target, PathViolation::NotIgnored)))?
                .first()
            {
                let containing_target = checkout_targets
                    .iter()
                    .find(|target| checkout.join(file).starts_with(&target.path));
                return Err((
                    containing_target.copied().unwrap_or(first_target),
                    PathViolation::Tracked,
                ));
            }
        }
        Ok(())
    }

    /// Returns the checkout that contains `path`. The session's worktree has precedence, since it
    /// may be inside the main checkout.
    fn find_checkout(&self, path: &Path) -> Option<&Path> {
        std::iter::once(&self.root)
            .chain(&self.main_checkout)
            .map(PathBuf::as_path)
            .find(|checkout| path.is_within(checkout))
    }
}
