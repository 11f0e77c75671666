//! A project's roots, knobs and lazily loaded settings, shared by all commands.

pub mod acceptance;
mod auto_executed_paths;
mod config_status;
pub mod contract;
mod guard_files;
pub mod path_policy;
mod recorder;
pub mod rule_files;
pub mod worktrees;

use std::cell::OnceCell;
use std::io;
use std::path::{Path, PathBuf};

use crate::config::{Config, ConfigError, Knobs};
use crate::git::GitQueries;
use crate::harness::claude_code::{self, settings::Settings};
use crate::harness::payload::Payload;
use crate::harness::{self, Harness, Permissions, Session};
use crate::path;
pub use crate::workspace::protected_paths::GuardFileKind;
use crate::workspace::{PathViolation, Roots};
use auto_executed_paths::AutoExecutedPaths;
pub use config_status::GUARD_CONFIG_FILE_KINDS;
pub use guard_files::GuardFiles;
use path_policy::PathPolicy;

pub struct Project {
    pub roots: Roots,
    pub knobs: Knobs,
    pub config: Config,
    pub harness: &'static dyn Harness,
    pub git_queries: GitQueries,
    session: Session,
    /// False for a payload that the sandbox may not apply to, whatever the settings are.
    is_sandbox_applicable: bool,
    permissions: OnceCell<Box<dyn Permissions>>,
    settings: OnceCell<Settings>,
    path_policy: OnceCell<PathPolicy>,
    guard_files: OnceCell<GuardFiles>,
    auto_executed_paths: OnceCell<Result<AutoExecutedPaths, PathViolation>>,
    contract: OnceCell<io::Result<Option<contract::ContractProgress>>>,
    launch_contract: OnceCell<Option<contract::ContractProgress>>,
}

/// Returns `cwd` as an absolute path, or this process's working directory if `cwd` is `None`.
pub fn resolve_working_directory(cwd: Option<&Path>) -> PathBuf {
    let cwd = path::to_native(cwd.unwrap_or(Path::new(".")));
    path::normalize_lexically(&std::path::absolute(&cwd).unwrap_or_else(|_| cwd.into_owned()))
}

/// Returns the harness's launch directory, if this process runs under the harness.
pub fn find_launch_dir() -> Option<PathBuf> {
    harness::DEFAULT_HARNESS
        .get_launch_directory()
        .map(|dir| resolve_working_directory(Some(&dir)))
}

impl Project {
    /// Opens the project of this process's working directory.
    pub fn open() -> Result<Self, ConfigError> {
        Self::from_directories(find_launch_dir(), &resolve_working_directory(None))
    }

    /// Opens the project of a session that was launched in `launch_dir` and is now in `cwd`. Both
    /// must be absolute.
    pub fn from_directories(launch_dir: Option<PathBuf>, cwd: &Path) -> Result<Self, ConfigError> {
        let project = Self::load_ignoring_errors(launch_dir, cwd);
        project.knobs.check_errors(&GUARD_CONFIG_FILE_KINDS)?;
        Ok(project)
    }

    /// Like [`Self::from_directories`], but skips invalid configuration lines. Nothing is granted
    /// while there are any.
    pub fn load_ignoring_errors(launch_dir: Option<PathBuf>, cwd: &Path) -> Self {
        let roots = Roots::find(launch_dir.as_deref(), cwd);
        let knobs = acceptance::load_effective_knobs(&roots);
        Self::new(roots, knobs)
    }

    /// Returns the project and the working directory of the call in `payload`. Invalid
    /// configuration lines are skipped.
    pub fn from_payload(payload: &Payload) -> (Self, PathBuf) {
        let harness = harness::detect_harness(payload);
        let cwd = resolve_working_directory(harness.get_cwd(payload).as_deref());
        let launch_dir = harness
            .get_launch_directory()
            .map(|dir| resolve_working_directory(Some(&dir)));
        let session = Session::Live {
            transcript: harness.get_transcript_path(payload),
        };
        (
            Self {
                harness,
                session,
                is_sandbox_applicable: harness::claude_code::sandbox::is_bash_tool_payload(payload),
                ..Self::load_ignoring_errors(launch_dir, &cwd)
            },
            cwd,
        )
    }

    pub fn new(roots: Roots, knobs: Knobs) -> Self {
        let config = Config::new(&knobs);
        Self {
            roots,
            knobs,
            config,
            harness: harness::DEFAULT_HARNESS,
            git_queries: GitQueries::without_cache(),
            permissions: OnceCell::new(),
            session: Session::Live { transcript: None },
            is_sandbox_applicable: true,
            settings: OnceCell::new(),
            path_policy: OnceCell::new(),
            guard_files: OnceCell::new(),
            auto_executed_paths: OnceCell::new(),
            contract: OnceCell::new(),
            launch_contract: OnceCell::new(),
        }
    }

    pub fn with_session(self, session: Session) -> Self {
        Self {
            session,
            permissions: OnceCell::new(),
            settings: OnceCell::new(),
            path_policy: OnceCell::new(),
            guard_files: OnceCell::new(),
            auto_executed_paths: OnceCell::new(),
            ..self
        }
    }

    /// Replaces the uncached default. Call it before the project evaluates a command.
    pub fn with_git_queries(self, git_queries: GitQueries) -> Self {
        Self {
            git_queries,
            ..self
        }
    }

    /// Returns false in a report on past sessions.
    pub fn is_live_session(&self) -> bool {
        matches!(self.session, Session::Live { .. })
    }

    pub fn root(&self) -> &Path {
        &self.roots.root
    }

    /// Returns the friction log's path. A linked worktree uses the main checkout's log.
    pub fn get_log_path(&self) -> PathBuf {
        self.roots
            .get_main_worktree_root()
            .join(&self.config.friction_log_path)
    }

    /// Returns the scratch dirs that contain liveness records and journals, which all worktrees
    /// share.
    pub fn list_shared_scratch_dirs(&self) -> impl Iterator<Item = PathBuf> {
        self.config.scratch_dirs.iter().map(|scratch_dir| {
            path::normalize_lexically(&self.roots.get_main_worktree_root().join(scratch_dir))
        })
    }

    pub fn permissions(&self) -> &dyn Permissions {
        &**self.permissions.get_or_init(|| {
            self.harness
                .load_permissions(&self.roots, &self.config, &self.session)
        })
    }

    /// Returns Claude Code's settings, for reports about them. Policy code uses
    /// [`Self::permissions`].
    pub fn settings(&self) -> &Settings {
        self.settings
            .get_or_init(|| claude_code::load_settings(&self.roots, &self.config, &self.session))
    }

    pub fn path_policy(&self) -> &PathPolicy {
        self.path_policy.get_or_init(|| {
            let user_rules = self
                .permissions()
                .build_path_rules(&self.roots, &self.session);
            PathPolicy::new(
                &self.roots,
                &self.knobs,
                &self.config,
                user_rules,
                self.git_queries.clone(),
            )
        })
    }
}
