//! Parses one line of a Claude Code transcript. Only the required fields are deserialized, and
//! their types are validated.

use std::fmt;
use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::de::value::SeqAccessDeserializer;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::{
    PermissionOutcome, RecordedCall, RecordedSession, TranscriptEvent, is_object, parse_timestamp,
};
use crate::harness::claude_code::tools::{self, SHELL_TOOLS};

/// The prefix of a rejected call's result. Older versions record nothing else about a prompt.
const REJECTION_PREFIX: &str = "The user doesn't want to";

/// A shorter line is always parsed.
const MIN_SKIPPED_LINE_BYTES: usize = 1_000;

#[derive(Default, Deserialize)]
#[serde(default)]
struct TranscriptLine<'a> {
    #[serde(rename = "cwd")]
    cwd: Value,
    #[serde(rename = "timestamp")]
    timestamp: Value,
    #[serde(rename = "permissionMode")]
    permission_mode: Value,
    #[serde(rename = "permissionDecision")]
    permission_decision: Value,
    #[serde(rename = "toolDenialKind")]
    tool_denial_kind: Value,
    #[serde(rename = "message", borrow)]
    message: Option<Message<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(rename = "content", borrow)]
    content: Option<MessageContent<'a>>,
}

/// The blocks of a message. Plain text has none.
struct MessageContent<'a>(Vec<ContentBlock<'a>>);

// A derived untagged enum would copy the whole content first, and a raw value would be scanned twice.
impl<'de: 'a, 'a> Deserialize<'de> for MessageContent<'a> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // As bytes, a string may have an unpaired surrogate. serde_json also accepts an array here.
        deserializer.deserialize_bytes(ContentVisitor).map(Self)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Vec<ContentBlock<'de>>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string or an array of content blocks")
    }

    fn visit_bytes<E>(self, _: &[u8]) -> Result<Self::Value, E> {
        Ok(Vec::new())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(blocks))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContentBlock<'a> {
    #[serde(rename = "type")]
    r#type: &'a str,
    #[serde(rename = "id")]
    id: String,
    #[serde(rename = "name")]
    name: &'a str,
    #[serde(rename = "tool_use_id")]
    tool_use_id: String,
    #[serde(rename = "is_error")]
    is_error: Option<bool>,
    #[serde(rename = "input", borrow)]
    input: Option<&'a RawValue>,
    #[serde(rename = "content", borrow)]
    content: Option<&'a RawValue>,
}

/// Returns true if the long line `text` has tool results, none with an id that `is_pending`, and
/// neither a call nor a change of mode. Quotes inside a JSON string are escaped, so no output can
/// imitate these keys. The line is not validated beyond its first and last character.
pub fn has_only_other_results(text: &str, is_pending: impl Fn(&str) -> bool) -> bool {
    static FINDERS: LazyLock<[Finder; 2]> =
        LazyLock::new(|| [r#""tool_use"#, r#""permissionMode""#].map(Finder::new));
    if text.len() < MIN_SKIPPED_LINE_BYTES || !text.starts_with('{') || !text.ends_with('}') {
        return false;
    }
    let [tool_finder, mode_finder] = &*FINDERS;
    let mut has_result = false;
    for offset in tool_finder.find_iter(text.as_bytes()) {
        match text[offset..]
            .strip_prefix(r#""tool_use_id":""#)
            .and_then(|rest| rest.split_once('"'))
        {
            Some((id, _)) if !id.contains('\\') && !is_pending(id) => has_result = true,
            _ => return false,
        }
    }
    has_result && mode_finder.find(text.as_bytes()).is_none()
}

pub fn parse_line(text: &str, session: &mut RecordedSession) -> Option<Vec<TranscriptEvent>> {
    if !text.trim_start().starts_with('{') {
        return None;
    }
    if let Some(events) = parse_known_line(text, session) {
        return Some(events);
    }
    let is_irrelevant = !text.contains("\"tool_use") && is_object(text);
    if is_irrelevant {
        Some(Vec::new())
    } else {
        None
    }
}

fn parse_known_line(text: &str, session: &mut RecordedSession) -> Option<Vec<TranscriptEvent>> {
    let line: TranscriptLine = serde_json::from_str(text).ok()?;
    session.set_cwd(line.cwd.as_str());
    session.mode = line
        .permission_mode
        .as_str()
        .map_or(session.mode, tools::parse_mode);
    let blocks = match &line.message {
        Some(Message {
            content: Some(MessageContent(blocks)),
        }) => blocks.as_slice(),
        _ => &[],
    };
    let mut events = Vec::new();
    for block in blocks {
        match block.r#type {
            "tool_use" if SHELL_TOOLS.iter().any(|(name, _)| *name == block.name) => {
                let input: Value = serde_json::from_str(block.input?.get()).ok()?;
                // Monitor can also watch something other than a command.
                if block.name == "Monitor" && input["command"].is_null() {
                    continue;
                }
                let call = RecordedCall::new(tools::parse_request(block.name, &input)?, session);
                events.push(TranscriptEvent::ToolUse {
                    id: block.id.clone(),
                    line_id: String::new(),
                    time: parse_timestamp(&line.timestamp),
                    call,
                });
            }
            "tool_result" => events.push(TranscriptEvent::ToolResult {
                outcome: line.classify_outcome(block),
                id: block.tool_use_id.clone(),
            }),
            _ => {}
        }
    }
    Some(events)
}

impl TranscriptLine<'_> {
    fn classify_outcome(&self, result: &ContentBlock) -> PermissionOutcome {
        let decision = self.permission_decision["decision"]
            .as_str()
            .unwrap_or_default();
        let source = self.permission_decision["source"]
            .as_str()
            .unwrap_or_default();
        // A `PermissionRequest` hook responds to a prompt that has already been raised.
        let was_prompted = source.starts_with("user")
            || self.permission_decision["reasonCode"] == "hook:PermissionRequest";
        match decision {
            "accept" if was_prompted => PermissionOutcome::Approved,
            "accept" => PermissionOutcome::AutoAllowed,
            "reject" if was_prompted => PermissionOutcome::Rejected,
            _ if self.tool_denial_kind == "user-rejected" => PermissionOutcome::Rejected,
            "reject" if source == "hook" => PermissionOutcome::HookBlocked,
            "reject" => PermissionOutcome::Denied,
            _ if has_rejection_text(result) => PermissionOutcome::Rejected,
            _ => PermissionOutcome::Unrecorded,
        }
    }
}

fn has_rejection_text(result: &ContentBlock) -> bool {
    result.is_error == Some(true)
        && result.content.is_some_and(|text| {
            text.get()
                .chars()
                .take(80)
                .collect::<String>()
                .contains(REJECTION_PREFIX)
        })
}
