//! The response of a PreToolUse hook: exit code 2 with a reason on stderr, or one line of JSON.

use serde::Serialize;
use serde_json::{Map, Value};

use super::tools;
use crate::harness::payload::Payload;
use crate::harness::{HookDecision, Reply, Response};

#[derive(Serialize)]
struct HookSpecificOutput {
    #[serde(rename = "hookEventName")]
    hook_event_name: &'static str,
    #[serde(rename = "permissionDecision", skip_serializing_if = "Option::is_none")]
    permission_decision: Option<&'static str>,
    #[serde(
        rename = "permissionDecisionReason",
        skip_serializing_if = "Option::is_none"
    )]
    permission_decision_reason: Option<String>,
    #[serde(rename = "updatedInput", skip_serializing_if = "Option::is_none")]
    updated_input: Option<Value>,
    #[serde(rename = "additionalContext", skip_serializing_if = "Option::is_none")]
    additional_context: Option<String>,
}

pub(super) fn render_response(payload: &Payload, reply: Reply) -> Response {
    let Reply {
        decision: hook_decision,
        replacement,
        notes,
        notices,
    } = reply;
    let decision = match hook_decision {
        HookDecision::Block(reason) => {
            return create_block_response(
                ([vec![reason], notes].concat().join("\n") + "\n").into(),
            );
        }
        HookDecision::RelayedBlock(stderr) => return create_block_response(stderr),
        HookDecision::Relayed(stdout) => return create_success_response(stdout, notices),
        HookDecision::Ask(reason) => Some(("ask", reason)),
        HookDecision::Allow(reason) => Some(("allow", reason)),
        HookDecision::Undecided if replacement.is_none() && notes.is_empty() => {
            return create_success_response(Vec::new(), notices);
        }
        HookDecision::Undecided => None,
    };
    let (permission_decision, permission_decision_reason) = decision.unzip();
    let output = HookSpecificOutput {
        hook_event_name: "PreToolUse",
        permission_decision,
        permission_decision_reason,
        updated_input: replacement
            .map(|command| tools::replace_input_command(&payload.json["tool_input"], &command)),
        additional_context: if notes.is_empty() {
            None
        } else {
            Some(notes.join("\n"))
        },
    };
    let json = serde_json::to_string(&output).expect("every key is a string");
    create_success_response(
        format!("{{\"hookSpecificOutput\":{json}}}\n").into(),
        notices,
    )
}

fn create_block_response(stderr: Vec<u8>) -> Response {
    Response {
        exit_code: 2,
        stderr,
        stdout: Vec::new(),
    }
}

fn create_success_response(mut stdout: Vec<u8>, mut notices: Vec<String>) -> Response {
    if !notices.is_empty() {
        let mut output: Map<String, Value> = serde_json::from_slice(&stdout).unwrap_or_default();
        notices.extend(
            output
                .get("systemMessage")
                .and_then(Value::as_str)
                .map(str::to_owned),
        );
        output.insert("systemMessage".to_owned(), notices.join("\n").into());
        stdout = format!("{}\n", Value::Object(output)).into();
    }
    Response {
        stdout,
        ..Response::default()
    }
}
