//! Tests `gate audit` on transcripts from Codex, Gemini CLI and Copilot CLI.

use std::path::Path;

use serde_json::{Value, json};

use super::{APPROVED, create_repo_with_history, encode_windows_variants, extract_column};
use crate::support::Repo;

const TIMESTAMP: &str = "2020-01-01T00:00:00.000Z";

/// Pairs of a command and whether it started: a removal, an `ask`, a harmless call, and a call that was blocked.
const CALLS: [(&str, bool); 4] = [
    ("rm tracked.md", true),
    ("git push --force origin main", true),
    ("make", true),
    ("rm -r src", false),
];

fn format_json_lines(lines: impl IntoIterator<Item = Value>) -> String {
    lines.into_iter().map(|line| format!("{line}\n")).collect()
}

fn build_codex_record(kind: &str, payload: Value) -> Value {
    json!({ "timestamp": TIMESTAMP, "type": kind, "payload": payload })
}

fn build_codex_transcript(cwd: &Path) -> String {
    let items = CALLS.iter().enumerate().flat_map(|(id, (command, started))| {
        let id = format!("call_{id}");
        let arguments = json!({ "cmd": command, "shell": "bash" }).to_string();
        let output =
            if *started { "Process exited with code 0" } else { "Command blocked by PreToolUse hook: no" };
        [
            json!({ "type": "function_call", "name": "exec_command", "arguments": arguments, "call_id": id }),
            json!({ "type": "function_call_output", "call_id": id, "output": output }),
        ]
    });
    format_json_lines(
        [build_codex_record("session_meta", json!({ "cwd": cwd }))]
            .into_iter()
            .chain(items.map(|item| build_codex_record("response_item", item))),
    )
}

fn build_gemini_transcript() -> String {
    let messages = CALLS.iter().enumerate().flat_map(|(id, (command, started))| {
        ["scheduled", if *started { "success" } else { "cancelled" }].map(|status| {
            let args = json!({ "command": command });
            let call = json!({ "id": format!("call_{id}"), "name": "run_shell_command", "args": args, "status": status });
            json!({ "id": format!("message-{id}"), "timestamp": TIMESTAMP, "type": "gemini", "toolCalls": [call] })
        })
    });
    let header_records = [
        json!({ "sessionId": "s", "projectHash": "0f" }),
        json!({ "$set": { "lastUpdated": TIMESTAMP } }),
    ];
    format_json_lines(header_records.into_iter().chain(messages))
}

fn build_copilot_event(kind: &str, data: Value) -> Value {
    json!({ "type": kind, "data": data, "timestamp": TIMESTAMP })
}

fn build_copilot_transcript(cwd: &Path) -> String {
    let events = CALLS
        .iter()
        .enumerate()
        .flat_map(|(id, (command, started))| {
            let id = format!("call_{id}");
            let arguments = json!({ "command": command });
            [
                build_copilot_event(
                    "tool.execution_start",
                    json!({ "toolCallId": id, "toolName": "bash", "arguments": arguments }),
                ),
                build_copilot_event(
                    "tool.execution_complete",
                    json!({ "toolCallId": id, "success": started }),
                ),
            ]
        });
    format_json_lines(
        [build_copilot_event(
            "session.start",
            json!({ "context": { "cwd": cwd } }),
        )]
        .into_iter()
        .chain(events),
    )
}

/// Writes a transcript for a session in `cwd` to each harness's default location.
fn write_all_transcripts(repo: &Repo, cwd: &Path) {
    repo.write(
        "../home/.codex/sessions/2020/01/01/rollout-a.jsonl",
        build_codex_transcript(cwd),
    )
    .write(
        "../home/.gemini/tmp/p/chats/session-a.jsonl",
        build_gemini_transcript(),
    )
    .write("../home/.gemini/tmp/p/.project_root", cwd.to_str().unwrap())
    .write(
        "../home/.copilot/session-state/a/events.jsonl",
        build_copilot_transcript(cwd),
    );
}

fn run_audit_json(repo: &Repo, args: &[&str]) -> Value {
    repo.run_gate(&[&["--emit", "audit", "--json"], args].concat())
        .parse_json()
}

#[test]
fn other_harness_calls_count_for_rules_but_not_prompts() {
    let repo = create_repo_with_history(&[(APPROVED, "cargo test")]);
    write_all_transcripts(&repo, &repo.resolve_path("src"));
    repo.write_knobs("GUARD_KIT_BLOCK[make] = Use cargo.\n");
    let report = run_audit_json(&repo, &[]);
    let expected_stats = ["codex", "gemini", "copilot"].map(
        |name| json!({ "harness": name, "transcripts": 1, "calls": 4, "destroys": 1, "asks": 1 }),
    );
    assert_eq!(report["harnesses"].as_array().unwrap()[1..], expected_stats);
    assert_eq!(
        ["calls", "prompts", "repeated_calls", "skipped_lines"].map(|key| &report[key]),
        [13, 1, 0, 0]
    );
    assert_eq!(report["quiet"]["per_100"], 100.0);
    assert_eq!(
        (
            extract_column(&report["net"]["groups"], "key"),
            &report["rules"][0]["calls"]
        ),
        (vec!["history"], &json!(3))
    );
    assert_eq!(run_audit_json(&repo, &["--since", "1d"])["calls"], 0);
    let suggested = repo
        .run_gate(&["--emit", "suggest-allow", "--transcripts", "../home"])
        .stdout;
    assert!(suggested.starts_with("1 of 1 call(s)"), "{suggested}");
}

#[test]
fn other_project_sessions_require_all_projects_flag() {
    let repo = Repo::new();
    write_all_transcripts(&repo, &repo.temp_root.join("outside"));
    assert_eq!(
        [
            &run_audit_json(&repo, &[])["calls"],
            &run_audit_json(&repo, &["--all-projects"])["calls"]
        ],
        [0, 12]
    );
    let text = repo.run_gate(&["--emit", "audit", "--all-projects"]).stdout;
    assert!(
        text.contains("Codex (4), Gemini CLI (4), Copilot CLI (4)") && !text.contains("prompt"),
        "{text}"
    );
}

#[test]
fn harness_home_variables_are_honored() {
    let mut repo = Repo::new();
    write_all_transcripts(&repo, &repo.root);
    std::fs::rename(repo.temp_root.join("home"), repo.temp_root.join("moved")).unwrap();
    for (name, directory) in [
        ("CODEX_HOME", ".codex"),
        ("GEMINI_CLI_HOME", ""),
        ("COPILOT_HOME", ".copilot"),
    ] {
        let directory = repo.temp_root.join("moved").join(directory);
        repo.set_env(name, directory.to_str().unwrap());
    }
    assert_eq!(run_audit_json(&repo, &[])["calls"], 12);
}

#[test]
fn explicit_transcript_format_is_detected_in_any_encoding() {
    let repo = Repo::new();
    for (name, text) in [
        ("codex", build_codex_transcript(&repo.root)),
        ("gemini", build_gemini_transcript()),
        ("copilot", build_copilot_transcript(&repo.root)),
    ] {
        for bytes in encode_windows_variants(&format!("{text}{{\"torn")) {
            let report = run_audit_json(
                repo.write("copy.jsonl", bytes),
                &["--transcripts", "copy.jsonl"],
            );
            assert_eq!(extract_column(&report["harnesses"], "harness"), [name]);
            assert_eq!(
                [
                    &report["calls"],
                    &report["net"]["asks"],
                    &report["skipped_lines"]
                ],
                [4, 1, 1]
            );
        }
    }
}
