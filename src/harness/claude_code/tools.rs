//! Parses Claude Code's tool calls from a payload or a transcript.

use serde_json::Value;

use crate::harness::{PermissionMode, ShellRequest};
use crate::shell::Shell;

/// The tools that run a command, each with its shell.
pub const SHELL_TOOLS: [(&str, Shell); 3] = [
    ("Bash", Shell::Bash),
    ("PowerShell", Shell::PowerShell),
    ("Monitor", Shell::Bash),
];

/// Returns the name of the main tool that runs `shell`.
pub fn get_tool_name(shell: Shell) -> &'static str {
    match shell {
        Shell::Bash => "Bash",
        Shell::PowerShell => "PowerShell",
    }
}

/// Returns the request in `input`, or `None` if `tool` is not a shell tool or has no command.
pub fn parse_request<'a>(tool: &str, input: &'a Value) -> Option<ShellRequest<'a>> {
    let (_, shell) = SHELL_TOOLS.into_iter().find(|(name, _)| *name == tool)?;
    Some(ShellRequest {
        is_background: input["run_in_background"] == true,
        // The harness coerces this value, so anything except null or `false` counts as true.
        is_unsandboxed: !matches!(
            input["dangerouslyDisableSandbox"],
            Value::Null | Value::Bool(false)
        ),
        ..ShellRequest::new(shell, input["command"].as_str()?)
    })
}

/// Returns `input` with its command replaced by `command`. The harness replaces the whole object,
/// so the other keys are retained.
pub fn replace_input_command(input: &Value, command: &str) -> Value {
    let mut input = input.as_object().cloned().unwrap_or_default();
    input.insert("command".to_owned(), command.into());
    input.into()
}

pub fn parse_mode(name: &str) -> PermissionMode {
    match name {
        "acceptEdits" => PermissionMode::AcceptEdits,
        "plan" => PermissionMode::Plan,
        "auto" => PermissionMode::Auto,
        "dontAsk" => PermissionMode::DontAsk,
        "bypassPermissions" => PermissionMode::Bypass,
        _ => PermissionMode::Manual,
    }
}
