//! A recorded call from a harness's transcript or the friction log.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use super::TranscriptFormat;
use crate::harness::{PermissionMode, ShellRequest};
use crate::path;
use crate::shell::Shell;

/// A recorded shell call, with everything that a replay needs.
#[derive(Clone, Debug)]
pub struct RecordedCall {
    pub shell: Shell,
    pub command: String,
    pub is_background: bool,
    pub is_unsandboxed: bool,
    pub session: RecordedSession,
    pub outcome: PermissionOutcome,
}

/// The state of a session at one line of its transcript.
#[derive(Clone, Debug, Default)]
pub struct RecordedSession {
    pub format: TranscriptFormat,
    /// The first working directory in the transcript.
    pub launch_dir: Option<Arc<Path>>,
    pub cwd: Option<Arc<Path>>,
    pub mode: PermissionMode,
}

/// The recorded permission decision for a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PermissionOutcome {
    /// The harness version does not record the decision, or the result is missing.
    Unrecorded,
    /// A rule, a hook, the mode or a built-in rule allowed the call without a prompt.
    AutoAllowed,
    Approved,
    /// The user rejected the prompt, or the session was non-interactive.
    Rejected,
    HookBlocked,
    /// A deny entry or the mode rejected the call without a prompt.
    Denied,
}

impl PermissionOutcome {
    /// Returns the outcome for a harness that records only whether a call started.
    pub(super) fn from_started(has_started: bool) -> Self {
        if has_started {
            PermissionOutcome::Unrecorded
        } else {
            PermissionOutcome::Denied
        }
    }

    pub fn is_prompted(self) -> bool {
        matches!(
            self,
            PermissionOutcome::Approved | PermissionOutcome::Rejected
        )
    }

    pub fn is_allowed(self) -> bool {
        matches!(
            self,
            PermissionOutcome::Unrecorded
                | PermissionOutcome::AutoAllowed
                | PermissionOutcome::Approved
        )
    }
}

impl RecordedSession {
    /// Creates a session for `format`. Without a prompt model the mode is `Bypass`, so that only
    /// the guard's own decisions count.
    pub fn from_format(format: TranscriptFormat) -> Self {
        Self {
            format,
            mode: if format.has_prompt_model() {
                PermissionMode::Manual
            } else {
                PermissionMode::Bypass
            },
            ..Self::default()
        }
    }

    pub fn set_cwd(&mut self, directory: Option<&str>) {
        if let Some(cwd) = directory.map(Path::new)
            && !cwd.is_empty()
            && self.cwd.as_deref() != Some(cwd)
        {
            let cwd = self.cwd.insert(cwd.into());
            self.launch_dir.get_or_insert_with(|| cwd.clone());
        }
    }

    /// Returns the shell for a call that specifies none: PowerShell if `cwd` starts with a drive
    /// letter.
    pub(super) fn infer_default_shell(&self) -> Shell {
        let second_byte = self
            .cwd
            .as_deref()
            .and_then(|cwd| cwd.as_os_str().as_encoded_bytes().get(1));
        if second_byte == Some(&b':') {
            Shell::PowerShell
        } else {
            Shell::Bash
        }
    }
}

impl RecordedCall {
    pub fn new(request: ShellRequest, session: &RecordedSession) -> Self {
        let ShellRequest {
            shell,
            command,
            is_background: background,
            is_unsandboxed: unsandboxed,
            ..
        } = request;
        let command = command.to_owned();
        let session = session.clone();
        Self {
            shell,
            command,
            is_background: background,
            is_unsandboxed: unsandboxed,
            session,
            outcome: PermissionOutcome::Unrecorded,
        }
    }

    /// Returns the call with its working directory set to `directory`. Later calls of the session
    /// are unaffected.
    pub(super) fn with_directory(mut self, directory: Option<&str>) -> Self {
        if let Some(directory) = directory {
            let base = self.session.cwd.as_deref().unwrap_or(Path::new(""));
            self.session.cwd = Some(path::normalize_lexically(&base.join(directory)).into());
        }
        self
    }

    pub fn as_request(&self) -> ShellRequest<'_> {
        let Self {
            shell,
            is_background: background,
            is_unsandboxed: unsandboxed,
            ..
        } = *self;
        ShellRequest {
            shell,
            command: &self.command,
            is_background: background,
            is_unsandboxed: unsandboxed,
            mode: self.session.mode,
        }
    }

    /// Returns true if the harness could have prompted for the call.
    pub fn can_prompt(&self) -> bool {
        self.outcome != PermissionOutcome::Denied
            && (self.session.mode.can_prompt() || self.outcome.is_prompted())
    }
}

impl Hash for RecordedCall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let Self {
            shell,
            command,
            is_background: background,
            is_unsandboxed: unsandboxed,
            session,
            outcome: answer,
        } = self;
        let RecordedSession {
            format,
            launch_dir,
            cwd,
            mode,
        } = session;
        let kinds = [*shell as u8, *mode as u8, *answer as u8, *format as u8];
        (kinds, command, [background, unsandboxed], launch_dir, cwd).hash(state);
    }
}
