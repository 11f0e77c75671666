//! Parses one line of a Codex session, `sessions/<date>/rollout-*.jsonl`.

use serde_json::Value;

use super::{
    PermissionOutcome, RecordedCall, RecordedSession, TranscriptEvent, parse_if_contains,
    parse_timestamp,
};
use crate::catalog::roles::extract_program_name;
use crate::harness::ShellRequest;
use crate::shell::Shell;

/// The prefixes of the result of a call that never started.
const NOT_STARTED_PREFIXES: [&str; 3] = [
    "Command blocked by",
    "exec_command failed",
    "aborted by user",
];

pub fn parse_line(text: &str, session: &mut RecordedSession) -> Option<Vec<TranscriptEvent>> {
    let line = parse_if_contains(
        text,
        &["\"function_call", "\"session_meta\"", "\"turn_context\""],
    )?;
    let payload = &line["payload"];
    let id = payload["call_id"].as_str().unwrap_or_default().to_owned();
    match (
        line["type"].as_str(),
        payload["type"].as_str(),
        payload["name"].as_str(),
    ) {
        (Some("session_meta" | "turn_context"), ..) => session.set_cwd(payload["cwd"].as_str()),
        (_, Some("function_call"), Some("exec_command" | "shell_command" | "shell")) => {
            let arguments: Value = serde_json::from_str(payload["arguments"].as_str()?).ok()?;
            let call =
                parse_call(&arguments, session)?.with_directory(arguments["workdir"].as_str());
            return Some(vec![TranscriptEvent::ToolUse {
                id,
                line_id: payload["id"].to_string(),
                time: parse_timestamp(&line["timestamp"]),
                call,
            }]);
        }
        (_, Some("function_call_output"), _) => {
            let output = payload["output"].as_str().unwrap_or_default();
            let is_stopped = NOT_STARTED_PREFIXES
                .iter()
                .any(|prefix| output.starts_with(prefix));
            return Some(vec![TranscriptEvent::ToolResult {
                id,
                outcome: PermissionOutcome::from_started(!is_stopped),
            }]);
        }
        _ => {}
    }
    Some(Vec::new())
}

/// Parses the command in `arguments`, which is a script or, for the older `shell` tool, an argv
/// array.
fn parse_call(arguments: &Value, session: &RecordedSession) -> Option<RecordedCall> {
    let command = arguments.get("cmd").unwrap_or(&arguments["command"]);
    if let Some(script) = command.as_str() {
        let shell = arguments["shell"]
            .as_str()
            .and_then(parse_shell_name)
            .unwrap_or(session.infer_default_shell());
        return Some(RecordedCall::new(ShellRequest::new(shell, script), session));
    }
    let words: Vec<_> = command
        .as_array()?
        .iter()
        .map(Value::as_str)
        .collect::<Option<_>>()?;
    match (parse_shell_name(words.first()?), &words[..]) {
        (Some(shell), [.., "-c" | "-lc" | "-Command", script]) => {
            Some(RecordedCall::new(ShellRequest::new(shell, script), session))
        }
        _ => {
            let script =
                Vec::from_iter(words.iter().map(|word| Shell::Bash.quote_word(word))).join(" ");
            Some(RecordedCall::new(
                ShellRequest::new(Shell::Bash, &script),
                session,
            ))
        }
    }
}

fn parse_shell_name(program: &str) -> Option<Shell> {
    match extract_program_name(program) {
        "bash" | "zsh" | "sh" => Some(Shell::Bash),
        "pwsh" | "powershell" => Some(Shell::PowerShell),
        _ => None,
    }
}
