//! One shell tool call, independent of the harness.

use crate::shell::Shell;

/// The shell of a harness that uses the same tool name on every platform.
pub(super) const SYSTEM_SHELL: Shell = if cfg!(windows) {
    Shell::PowerShell
} else {
    Shell::Bash
};

/// The session's permission mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PermissionMode {
    #[default]
    Manual,
    AcceptEdits,
    Plan,
    Auto,
    DontAsk,
    Bypass,
}

impl PermissionMode {
    /// Returns true if a call that no entry covers prompts the user.
    pub fn can_prompt(self) -> bool {
        !matches!(
            self,
            PermissionMode::Auto | PermissionMode::DontAsk | PermissionMode::Bypass
        )
    }
}

#[derive(Clone, Copy, Debug)]
pub struct ShellRequest<'a> {
    pub shell: Shell,
    pub command: &'a str,
    pub is_background: bool,
    pub mode: PermissionMode,
    /// Whether the call requests to run outside the harness's sandbox.
    pub is_unsandboxed: bool,
}

impl<'a> ShellRequest<'a> {
    /// Creates a foreground request in `PermissionMode::Manual`.
    pub fn new(shell: Shell, command: &'a str) -> Self {
        let command = command.trim_end_matches('\n');
        Self {
            shell,
            command,
            is_background: false,
            mode: PermissionMode::Manual,
            is_unsandboxed: false,
        }
    }

    /// Creates a request for a harness that does not report its permission mode. It is assumed
    /// never to prompt.
    pub(super) fn new_unattended(shell: Shell, command: &'a str) -> Self {
        Self {
            mode: PermissionMode::Bypass,
            ..Self::new(shell, command)
        }
    }

    /// Returns the offset of the first non-printing control byte in the command.
    pub fn find_control_byte(&self) -> Option<usize> {
        self.command
            .bytes()
            .position(|byte| byte < b' ' && !matches!(byte, b'\t' | b'\n' | b'\r'))
    }
}
