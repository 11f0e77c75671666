//! Validates the files that `--rewrite` may replace. Rule `sed_file` uses the same checks.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};

use crate::config::Knobs;
use crate::config::table::{ConfigFileKind, LIFECYCLE_KIT_STATE_FILE};
use crate::fs::{MAX_FILE_BYTES, is_hard_linked, read_bytes, resolve_symlinks};
use crate::path;
use crate::project::Project;

pub struct RewriteValidator<'p> {
    project: &'p Project,
    /// The lifecycle state file as configured, and as in effect until the user trusts that
    /// configuration.
    state_files: [PathBuf; 2],
    validated_paths: HashSet<PathBuf>,
}

impl<'p> RewriteValidator<'p> {
    pub fn from_project(project: &'p Project) -> Result<Self> {
        let knobs = Knobs::load_without_trust_check(
            project.root(),
            &[ConfigFileKind::Sdk, ConfigFileKind::Lifecycle],
        )?;
        let state_files = [&knobs, &project.knobs].map(|knobs| {
            resolve_symlinks(
                &project
                    .root()
                    .join(knobs.get_scalar(&LIFECYCLE_KIT_STATE_FILE)),
            )
        });
        Ok(Self {
            project,
            state_files,
            validated_paths: HashSet::new(),
        })
    }

    /// Resolves `operand` against `cwd`, including symlinks. Fails if it must not be rewritten.
    pub fn validate_operand(&mut self, cwd: &Path, operand: &Path) -> Result<PathBuf> {
        let metadata = fs::symlink_metadata(cwd.join(operand))?;
        ensure!(
            !metadata.is_symlink(),
            "it is a symlink; name the file that it points to"
        );
        ensure!(metadata.is_file(), "it is not a regular file");
        ensure!(
            !operand.iter().any(|name| name.eq_ignore_ascii_case(".git")),
            "its path passes through `.git`"
        );

        let path = dunce::canonicalize(cwd.join(operand))?;
        let root = self.project.root();
        ensure!(
            path.starts_with(root),
            "it resolves outside the project, {}",
            root.display()
        );
        let path_policy = self.project.path_policy();
        // A symlink named `.claude` also protects its target.
        let logical_path = path::normalize_lexically(&cwd.join(operand));
        let logical_path_result = if logical_path.starts_with(root) {
            path_policy.check_unprotected_name(&logical_path)
        } else {
            Ok(())
        };
        path_policy
            .check_unprotected(&path)
            .and(logical_path_result)
            .map_err(|violation| anyhow!("it {violation}"))?;
        ensure!(
            !self
                .state_files
                .iter()
                .any(|file| path.as_os_str().eq_ignore_ascii_case(file)),
            "it is the lifecycle state file (LIFECYCLE_KIT_STATE_FILE)"
        );
        ensure!(
            self.validated_paths.insert(path.clone()),
            "it is the same file as an earlier operand"
        );
        Ok(path)
    }

    /// Returns true if a rewrite with a match in `operand` would succeed.
    pub fn can_rewrite(&mut self, cwd: &Path, operand: &Path) -> bool {
        let Ok(path) = self.validate_operand(cwd, operand) else {
            return false;
        };
        check_replaceable(&path).is_ok()
            && read_bytes(&path, MAX_FILE_BYTES)
                .ok()
                .and_then(decode_text)
                .is_some()
    }
}

/// Fails if `path` is read-only, or if replacing it would lose its hard links or owner.
pub fn check_replaceable(path: &Path) -> Result<()> {
    let metadata = fs::metadata(path)?;
    ensure!(!metadata.permissions().readonly(), "it is read-only");
    ensure!(
        !is_hard_linked(&metadata),
        "it has other hard links, which would keep the old text"
    );
    #[cfg(unix)]
    {
        use rustix::fs::{Access, access};
        let user = rustix::process::geteuid();
        let is_owner =
            user.is_root() || user.as_raw() == std::os::unix::fs::MetadataExt::uid(&metadata);
        ensure!(is_owner, "it belongs to another user, who would lose it");
        ensure!(access(path, Access::WRITE_OK).is_ok(), "it is read-only");
        ensure!(
            access(path.parent().unwrap_or(path), Access::WRITE_OK).is_ok(),
            "its directory is read-only"
        );
    }
    Ok(())
}

pub fn decode_text(bytes: Vec<u8>) -> Option<String> {
    String::from_utf8(bytes)
        .ok()
        .filter(|content| !content.contains('\0'))
}
