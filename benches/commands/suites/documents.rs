//! Commands and hooks whose cost depends on the size of one file or payload.

use serde_json::{Value, json};

use crate::case::{Case, Suite};
use crate::fixture::{CONFIG_GUARD, Fixture};

const DOCUMENT_PATH: &str = "notes.md";

fn generate_text(fixture: &mut Fixture) -> String {
    fixture.generator.generate_text(fixture.size * 1_000)
}

/// Writes a Markdown file with `old_name` in each section, and the heading `Last` at its end.
fn write_document(fixture: &mut Fixture) {
    let mut document = String::new();
    while document.len() < fixture.size * 1_000 {
        document += &fixture
            .generator
            .expand_template("\n## WORD WORD\n\nCall `old_name`:\n\n```sh\n# WORD\n```\n\n");
        document += &fixture.generator.generate_text(1_000);
    }
    fixture.repo.write(DOCUMENT_PATH, document + "\n## Last\n");
}

fn write_script(fixture: &mut Fixture) {
    let script = format!("#!/bin/sh\nexit 0\n{}", generate_text(fixture));
    fixture.repo.write(".tmp/probe.sh", script);
}

fn build_envelope_event(fixture: &mut Fixture) -> Value {
    let text = generate_text(fixture);
    let findings = Vec::from_iter(text.lines().map(|title| json!({ "title": title })));
    let envelope = json!({
        "summary": "s", "handoff": "h", "confidence": "low", "findings": findings, "risks": [],
    });
    let fields =
        json!({ "stop_hook_active": false, "last_assistant_message": envelope.to_string() });
    fixture.build_event("SubagentStop", fields)
}

fn build_wakeup_call(fixture: &mut Fixture) -> Value {
    let input = json!({ "prompt": generate_text(fixture) });
    fixture.build_call("ScheduleWakeup", input)
}

fn build_write_call(fixture: &mut Fixture) -> Value {
    let path = fixture.repo.resolve_path(DOCUMENT_PATH);
    let input = json!({ "file_path": path, "content": generate_text(fixture) });
    fixture.build_call("Write", input)
}

pub fn list_suites() -> [Suite; 2] {
    let file_cases = [
        Case::new("md-section notes.md Last"),
        Case::new("rewrite old_name new_name notes.md").with_setup(write_document),
        Case::new("rewrite --regex old_[a-z]+ new_name notes.md").with_setup(write_document),
        Case::new("scratch-run .tmp/probe.sh").with_setup(write_script),
    ];
    let payload_cases = [
        Case::from_payload(CONFIG_GUARD, "Write", build_write_call),
        Case::from_payload("guard-json field .tool_name", "Write", build_write_call)
            .expect_output("Write"),
        Case::from_payload("--hook slash-command", "PreToolUse", build_wakeup_call),
        Case::from_payload("--hook wakeup-guard", "PreToolUse", build_wakeup_call)
            .expect_exit_code(2)
            .expect_output("a wakeup is blocked"),
        Case::from_payload("--hook escalation-guard", "PreToolUse", |fixture| {
            let input = json!({ "to": "main", "message": generate_text(fixture) });
            fixture.build_call("SendMessage", input)
        })
        .expect_output("lacks Question"),
        Case::from_payload(
            "--hook envelope-guard",
            "SubagentStop",
            build_envelope_event,
        ),
    ];
    [
        Suite::new(500, "kB file", write_document, file_cases),
        Suite::new(50, "kB payload", write_document, payload_cases),
    ]
}
