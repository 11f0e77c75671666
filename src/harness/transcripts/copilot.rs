//! Parses one line of a Copilot CLI session, `session-state/<session>/events.jsonl`.

use super::{
    PermissionOutcome, RecordedCall, RecordedSession, TranscriptEvent, parse_if_contains,
    parse_timestamp,
};
use crate::harness::ShellRequest;
use crate::shell::Shell;

pub fn parse_line(text: &str, session: &mut RecordedSession) -> Option<Vec<TranscriptEvent>> {
    let line = parse_if_contains(text, &["\"tool.execution_", "\"cwd\""])?;
    let kind = line["type"].as_str().unwrap_or_default();
    let data = &line["data"];
    let id = data["toolCallId"].as_str().unwrap_or_default().to_owned();
    match (kind, data["toolName"].as_str()) {
        ("tool.execution_start", Some(tool @ ("bash" | "powershell"))) => {
            let shell = if tool == "bash" {
                Shell::Bash
            } else {
                Shell::PowerShell
            };
            let call = RecordedCall::new(
                ShellRequest::new(shell, data["arguments"]["command"].as_str()?),
                session,
            );
            return Some(vec![TranscriptEvent::ToolUse {
                id,
                line_id: line["id"].to_string(),
                time: parse_timestamp(&line["timestamp"]),
                call,
            }]);
        }
        // The tool reports success for a command that starts and then fails.
        ("tool.execution_complete", _) => {
            return Some(vec![TranscriptEvent::ToolResult {
                id,
                outcome: PermissionOutcome::from_started(data["success"] != false),
            }]);
        }
        _ if kind.starts_with("session.") => {
            session.set_cwd(data.get("context").unwrap_or(data)["cwd"].as_str())
        }
        _ => {}
    }
    Some(Vec::new())
}
