use serde_json::{Value, json};

use super::*;
use crate::harness::PermissionMode;

fn create_call_line(id: &str, command: &str) -> Value {
    let block =
        json!({ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } });
    json!({ "cwd": "/repo", "timestamp": "2026-01-02T00:00:00.000Z", "message": { "content": [block] } })
}

fn create_result_line(id: &str, mut line: Value) -> Value {
    let block = json!({ "type": "tool_result", "tool_use_id": id, "is_error": true, "content": line["text"] });
    line["message"] = json!({ "content": [block] });
    line
}

fn create_decision_line(decision: &str, source: &str) -> Value {
    json!({ "permissionDecision": { "decision": decision, "source": source } })
}

fn read_transcripts(files: &[&[Value]], since: Option<&str>) -> (Vec<RecordedCall>, ReadStats) {
    let directory = tempfile::tempdir().unwrap();
    for (index, lines) in files.iter().enumerate() {
        // A JSON string is written verbatim, so that a test can include a malformed line.
        let text: String = lines
            .iter()
            .map(|line| {
                line.as_str()
                    .map_or_else(|| line.to_string(), str::to_owned)
                    + "\n"
            })
            .collect();
        std::fs::write(directory.path().join(format!("{index}.jsonl")), text).unwrap();
    }
    let mut reader = TranscriptReader::new(
        find_transcripts(directory.path(), TranscriptFormat::ClaudeCode).unwrap(),
        since.map(|time| time.parse().unwrap()),
    );
    (
        std::iter::from_fn(|| reader.read_next_calls())
            .flatten()
            .collect(),
        reader.stats,
    )
}

#[test]
fn result_line_determines_outcome() {
    let mut non_interactive = create_decision_line("reject", "config");
    non_interactive["toolDenialKind"] = "user-rejected".into();
    let mut rejected_by_hook = create_decision_line("reject", "hook");
    rejected_by_hook["permissionDecision"]["reasonCode"] = "hook:PermissionRequest".into();
    for (line, expected_outcome) in [
        (
            create_decision_line("accept", "config"),
            PermissionOutcome::AutoAllowed,
        ),
        (
            create_decision_line("accept", "hook"),
            PermissionOutcome::AutoAllowed,
        ),
        (
            create_decision_line("accept", "user_temporary"),
            PermissionOutcome::Approved,
        ),
        (
            create_decision_line("accept", "user_permanent"),
            PermissionOutcome::Approved,
        ),
        (
            create_decision_line("reject", "user_reject"),
            PermissionOutcome::Rejected,
        ),
        (non_interactive, PermissionOutcome::Rejected),
        (rejected_by_hook, PermissionOutcome::Rejected),
        (
            create_decision_line("reject", "hook"),
            PermissionOutcome::HookBlocked,
        ),
        (
            create_decision_line("reject", "config"),
            PermissionOutcome::Denied,
        ),
        (
            json!({ "text": "The user doesn't want to proceed with this tool use." }),
            PermissionOutcome::Rejected,
        ),
        (
            json!({ "text": "Exit code 1" }),
            PermissionOutcome::Unrecorded,
        ),
        (
            json!({ "permissionDecision": "yes" }),
            PermissionOutcome::Unrecorded,
        ),
    ] {
        let (calls, _) = read_transcripts(
            &[&[
                create_call_line("a", "make"),
                create_result_line("a", line.clone()),
            ]],
            None,
        );
        assert_eq!(
            calls.iter().map(|call| call.outcome).collect::<Vec<_>>(),
            [expected_outcome],
            "{line}"
        );
    }
}

#[test]
fn long_result_of_another_tool_hides_no_outcome_mode_or_damage() {
    let output = json!({ "text": r#""tool_use_id":"a" "#.repeat(100) });
    let other_result = create_result_line("other", output.clone());
    let mut mode_change = other_result.clone();
    mode_change["permissionMode"] = "plan".into();
    let mut own_result = create_result_line("a", output);
    own_result["permissionDecision"] = json!({ "decision": "accept", "source": "user_temporary" });
    let truncated_line = &other_result.to_string()[..1_500];
    let (calls, stats) = read_transcripts(
        &[&[
            create_call_line("a", "make"),
            other_result.clone(),
            own_result,
            truncated_line.into(),
            format!("{truncated_line}{}", create_call_line("lost", "make")).into(),
            mode_change,
            create_call_line("b", "make"),
        ]],
        None,
    );
    assert_eq!(calls[0].outcome, PermissionOutcome::Approved);
    assert_eq!(calls[1].session.mode, PermissionMode::Plan);
    assert_eq!(stats.skipped_lines, 2);
}

#[test]
fn unpaired_surrogate_in_prompt_does_not_hide_mode() {
    let prompt = r#"{"permissionMode":"plan","message":{"content":"\ud83d"}}"#;
    let (calls, _) = read_transcripts(&[&[prompt.into(), create_call_line("a", "make")]], None);
    assert_eq!(calls[0].session.mode, PermissionMode::Plan);
}

#[test]
fn resumed_call_is_deduplicated_and_gets_result() {
    let approved = create_result_line("a", create_decision_line("accept", "user_temporary"));
    let (calls, stats) = read_transcripts(
        &[
            &[create_call_line("a", "make")],
            &[
                create_call_line("a", "make"),
                approved,
                create_call_line("b", "make"),
            ],
        ],
        None,
    );
    assert_eq!(
        calls.iter().map(|call| call.outcome).collect::<Vec<_>>(),
        [PermissionOutcome::Approved, PermissionOutcome::Unrecorded]
    );
    assert_eq!(stats.repeated_calls, 1);
}

#[test]
fn only_malformed_lines_and_unknown_calls_are_skipped() {
    let no_command =
        json!({ "message": { "content": [{ "type": "tool_use", "name": "Bash", "input": 3 }] } });
    let irrelevant = json!({ "type": "system", "message": "compacted", "cwd": 7 });
    let lines = [
        json!("{\"torn\":"),
        json!([]),
        no_command,
        irrelevant,
        create_call_line("a", "ls"),
    ];
    let (calls, stats) = read_transcripts(&[&lines], None);
    assert_eq!((calls.len(), stats.skipped_lines), (1, 3));
}

#[test]
fn mode_persists_until_end_of_file() {
    let (calls, _) = read_transcripts(
        &[
            &[
                json!({ "permissionMode": "auto" }),
                create_call_line("a", "first"),
            ],
            &[create_call_line("b", "second")],
        ],
        None,
    );
    let modes = ["first", "second"].map(|command| {
        calls
            .iter()
            .find(|call| call.command == command)
            .unwrap()
            .session
            .mode
    });
    assert_eq!(modes, [PermissionMode::Auto, PermissionMode::Manual]);
}

#[test]
fn since_excludes_earlier_calls() {
    let call_counts = ["2026-01-02T00:00:00Z", "2026-01-02T00:00:01Z"].map(|since| {
        read_transcripts(&[&[create_call_line("a", "ls")]], Some(since))
            .0
            .len()
    });
    assert_eq!(call_counts, [1, 0]);
}

#[test]
fn calls_without_result_are_flushed() {
    let lines: Vec<_> = (0..200)
        .map(|id| create_call_line(&id.to_string(), &"x".repeat(50_000)))
        .collect();
    assert_eq!(read_transcripts(&[&lines], None).0.len(), 200);
}

#[test]
fn codex_call_parses_argv_shell_and_directory() {
    use crate::shell::Shell::{Bash, PowerShell};
    for (launch_dir, arguments, shell, command, cwd) in [
        (
            "/repo",
            json!({ "command": ["bash", "-lc", "ls && rm a"] }),
            Bash,
            "ls && rm a",
            "/repo",
        ),
        (
            "/repo",
            json!({ "command": ["echo", "; rm b"], "workdir": "/b" }),
            Bash,
            "echo '; rm b'",
            "/b",
        ),
        (
            "/repo",
            json!({ "cmd": "dir", "shell": "pwsh.exe", "workdir": "src" }),
            PowerShell,
            "dir",
            "/repo/src",
        ),
        (
            "C:/repo",
            json!({ "command": "dir" }),
            PowerShell,
            "dir",
            "C:/repo",
        ),
    ] {
        let mut session = RecordedSession::from_format(TranscriptFormat::Codex);
        session.set_cwd(Some(launch_dir));
        let item =
            json!({ "type": "function_call", "name": "shell", "arguments": arguments.to_string() });
        let events = TranscriptFormat::Codex
            .parse_line(&json!({ "payload": item }).to_string(), &mut session)
            .unwrap();
        let [TranscriptEvent::ToolUse { call, .. }] = &events[..] else {
            panic!("no call in {arguments}")
        };
        assert_eq!((call.shell, call.command.as_str()), (shell, command));
        assert_eq!(call.session.cwd.as_deref(), Some(cwd.as_ref()));
    }
}
