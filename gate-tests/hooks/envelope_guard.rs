//! Tests the envelope-guard hook.

use serde_json::{Value, json};

use crate::support::Repo;

fn build_stop_payload(message: &str) -> Value {
    json!({ "hook_event_name": "SubagentStop", "stop_hook_active": false, "last_assistant_message": message })
}

/// Returns the reason if the hook blocks `payload`, or `None` if it prints nothing.
fn get_block_reason(repo: &Repo, payload: &Value) -> Option<String> {
    let output = repo.run_gate_with_stdin(&["--hook", "envelope-guard"], payload.to_string());
    assert_eq!(output.code, 0);
    if output.stdout.is_empty() {
        return None;
    }
    let response = output.parse_json();
    assert_eq!(response["decision"], "block");
    Some(response["reason"].as_str().unwrap().to_owned())
}

fn build_minimal_envelope() -> Value {
    json!({ "summary": "s", "handoff": "h", "confidence": "low", "findings": [], "risks": [] })
}

#[test]
fn envelope_passes_with_or_without_optional_fields() {
    let repo = Repo::new();
    let mut envelope = build_minimal_envelope();
    assert_eq!(
        get_block_reason(&repo, &build_stop_payload(&format!("\n{envelope:#}\n"))),
        None
    );
    envelope["findings"] =
        json!([{ "title": "t", "evidence_refs": ["src/a.rs:3"], "mutating": true }]);
    envelope["artifact_paths"] = json!(["out.md"]);
    envelope["assumptions"] = json!(["a"]);
    assert_eq!(
        get_block_reason(&repo, &build_stop_payload(&envelope.to_string())),
        None
    );
}

#[test]
fn every_invalid_field_is_reported() {
    let envelope = json!({
        "summary": 1, "confidence": "certain", "risks": "none", "status": "done", "assumptions": [2],
        "findings": ["a", { "evidence_refs": ["ok", "a\nb", "x".repeat(501)], "mutating": "no" }],
    });
    let reason =
        get_block_reason(&Repo::new(), &build_stop_payload(&envelope.to_string())).unwrap();
    let reported_fields: Vec<_> = reason.split('`').skip(1).step_by(2).collect();
    let expected = "summary handoff confidence findings[0] findings[1].title findings[1].evidence_refs[1] \
        findings[1].evidence_refs[2] findings[1].mutating risks assumptions[0] status";
    assert_eq!(reported_fields.join(" "), expected);
}

#[test]
fn non_object_message_is_blocked() {
    let repo = Repo::new();
    for message in [
        "done".to_owned(),
        "[]".to_owned(),
        format!("```json\n{}\n```", build_minimal_envelope()),
    ] {
        let reason = get_block_reason(&repo, &build_stop_payload(&message)).unwrap();
        assert!(
            reason.contains("not a JSON object; `summary` is missing"),
            "{reason}"
        );
    }
}

#[test]
fn long_error_list_is_truncated() {
    let mut envelope = build_minimal_envelope();
    envelope["risks"] = json!(vec![0; 1000]);
    assert!(
        get_block_reason(&Repo::new(), &build_stop_payload(&envelope.to_string()))
            .unwrap()
            .contains("and 980 more")
    );
}

#[test]
fn repeated_or_unsupported_stop_is_not_blocked() {
    let repo = Repo::new();
    for (key, value) in [
        ("stop_hook_active", json!(true)),
        ("stop_hook_active", Value::Null),
        ("hook_event_name", json!("Stop")),
        ("last_assistant_message", Value::Null),
    ] {
        let mut payload = build_stop_payload("done");
        payload[key] = value;
        assert_eq!(get_block_reason(&repo, &payload), None, "{payload}");
    }
}
