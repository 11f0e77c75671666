//! Sends a subagent's last message back, once, when it is not a response envelope.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use super::NoArgs;
use crate::harness::payload::Payload;
use crate::text;

/// A longer or multi-line string is inline evidence, not a reference.
const MAX_REFERENCE_CHARS: usize = 500;
const MAX_REPORTED_ERRORS: usize = 20;

const EXAMPLE_ENVELOPE: &str = r#"{"summary": "…", "handoff": "…", "confidence": "low|medium|high", "findings": [{"title": "…"}], "risks": ["…"]}"#;

enum Schema {
    Text,
    Flag,
    Confidence,
    Reference,
    Array(&'static Schema),
    Object(&'static [Member]),
}

enum Member {
    Required(&'static str, Schema),
    Optional(&'static str, Schema),
}

const ENVELOPE: &[Member] = &[
    Member::Required("summary", Schema::Text),
    Member::Required("handoff", Schema::Text),
    Member::Required("confidence", Schema::Confidence),
    Member::Required("findings", Schema::Array(&Schema::Object(FINDING))),
    Member::Required("risks", Schema::Array(&Schema::Text)),
    Member::Optional("artifact_paths", Schema::Array(&Schema::Text)),
    Member::Optional("assumptions", Schema::Array(&Schema::Text)),
];

const FINDING: &[Member] = &[
    Member::Required("title", Schema::Text),
    Member::Optional("evidence_refs", Schema::Array(&Schema::Reference)),
    Member::Optional("mutating", Schema::Flag),
];

pub fn run(_: NoArgs) -> Result<ExitCode> {
    if let Some(reason) = Payload::from_stdin()
        .ok()
        .and_then(|payload| find_rejection_reason(&payload.json))
    {
        writeln!(
            io::stdout(),
            "{}",
            json!({ "decision": "block", "reason": reason })
        )?;
    }
    Ok(ExitCode::SUCCESS)
}

fn find_rejection_reason(payload: &Value) -> Option<String> {
    // The harness sets the flag once a hook has sent this subagent back. Ignoring it would loop forever.
    if payload["hook_event_name"] != "SubagentStop" || payload["stop_hook_active"] != false {
        return None;
    }
    let mut errors = Vec::new();
    match serde_json::from_str(payload["last_assistant_message"].as_str()?) {
        Ok(envelope @ Value::Object(_)) => check_fields(ENVELOPE, &envelope, "", &mut errors),
        _ => {
            errors.push("it is not a JSON object".to_owned());
            check_fields(ENVELOPE, &Value::Null, "", &mut errors);
        }
    }
    if errors.len() > MAX_REPORTED_ERRORS {
        let unnamed = errors.drain(MAX_REPORTED_ERRORS..).count();
        errors.push(format!("and {unnamed} more"));
    }
    if errors.is_empty() {
        return None;
    }
    Some(format!(
        "envelope-guard: your last message is not a response envelope: {}. Send it again as one JSON \
         object, with no code fence and no text around it: {EXAMPLE_ENVELOPE}. It may also have artifact_paths and \
         assumptions (arrays of strings), and a finding may have evidence_refs and mutating.",
        errors.join("; ")
    ))
}

fn check_fields(fields: &[Member], object: &Value, prefix: &str, errors: &mut Vec<String>) {
    let mut declared_names = Vec::new();
    for field in fields {
        let (Member::Required(name, kind) | Member::Optional(name, kind)) = field;
        declared_names.push(*name);
        match (object.get(name), field) {
            (Some(value), _) => check_value(kind, value, &format!("{prefix}{name}"), errors),
            (None, Member::Required(..)) => errors.push(format!("`{prefix}{name}` is missing")),
            (None, Member::Optional(..)) => {}
        }
    }
    let keys = object
        .as_object()
        .into_iter()
        .flat_map(|object| object.keys());
    for key in keys.filter(|key| !declared_names.contains(&key.as_str())) {
        errors.push(format!(
            "`{prefix}{}` is not an envelope field",
            text::truncate_for_display(key, 60)
        ));
    }
}

fn check_value(kind: &Schema, value: &Value, path: &str, errors: &mut Vec<String>) {
    let expected = match (kind, value) {
        (Schema::Text, Value::String(_)) | (Schema::Flag, Value::Bool(_)) => return,
        (Schema::Confidence, Value::String(level))
            if matches!(&**level, "low" | "medium" | "high") =>
        {
            return;
        }
        (Schema::Reference, Value::String(text)) if is_reference(text) => return,
        (Schema::Object(fields), Value::Object(_)) => {
            return check_fields(fields, value, &format!("{path}."), errors);
        }
        (Schema::Array(kind), Value::Array(elements)) => {
            for (index, element) in elements.iter().enumerate() {
                check_value(kind, element, &format!("{path}[{index}]"), errors);
            }
            return;
        }
        (Schema::Text, _) => "a string",
        (Schema::Flag, _) => "true or false",
        (Schema::Confidence, _) => r#""low", "medium" or "high""#,
        (Schema::Reference, _) => "a short one-line reference, such as a path or a URL",
        (Schema::Array(_), _) => "an array",
        (Schema::Object(_), _) => "an object",
    };
    errors.push(format!("`{path}` must be {expected}"));
}

fn is_reference(text: &str) -> bool {
    !text.contains('\n') && text.chars().count() <= MAX_REFERENCE_CHARS
}
