//! The harnesses' transcripts and the guard's logs, read as a stream of past shell calls.

mod call;
mod claude_code;
mod codex;
mod copilot;
mod find;
mod gemini;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::{io, vec};

use jiff::Timestamp;
use serde::Serialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::fs::lines::{self, LineBatchReader};
use crate::harness::ShellRequest;
use crate::state::log;
pub use call::{PermissionOutcome, RecordedCall, RecordedSession};
pub use find::{Transcript, find_transcripts, list_other_session_directories};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum TranscriptFormat {
    #[default]
    #[serde(rename = "claude-code")]
    ClaudeCode,
    #[serde(rename = "codex")]
    Codex,
    #[serde(rename = "gemini")]
    Gemini,
    #[serde(rename = "copilot")]
    Copilot,
    /// The friction log, which records only the command.
    #[serde(rename = "friction-log")]
    FrictionLog,
}

enum TranscriptEvent {
    /// `id` pairs a call with its result. Some models restart call ids in each session, so
    /// `line_id`, the harness's id for the line, distinguishes a new call from a duplicate.
    ToolUse {
        id: String,
        line_id: String,
        time: Option<Timestamp>,
        call: RecordedCall,
    },
    ToolResult {
        id: String,
        outcome: PermissionOutcome,
    },
}

impl TranscriptFormat {
    /// Returns true if the model of Claude Code's prompts applies.
    pub fn has_prompt_model(self) -> bool {
        matches!(
            self,
            TranscriptFormat::ClaudeCode | TranscriptFormat::FrictionLog
        )
    }

    pub fn get_display_name(self) -> &'static str {
        match self {
            TranscriptFormat::ClaudeCode => "Claude Code",
            TranscriptFormat::Codex => "Codex",
            TranscriptFormat::Gemini => "Gemini CLI",
            TranscriptFormat::Copilot => "Copilot CLI",
            TranscriptFormat::FrictionLog => "the friction log",
        }
    }

    /// Returns `None` if `text` is malformed, or contains a call in an unknown format.
    fn parse_line(self, text: &str, session: &mut RecordedSession) -> Option<Vec<TranscriptEvent>> {
        match self {
            TranscriptFormat::ClaudeCode => claude_code::parse_line(text, session),
            TranscriptFormat::Codex => codex::parse_line(text, session),
            TranscriptFormat::Gemini => gemini::parse_line(text, session),
            TranscriptFormat::Copilot => copilot::parse_line(text, session),
            TranscriptFormat::FrictionLog => {
                let (shell, command) = log::decode_line(text);
                let call = RecordedCall::new(ShellRequest::new(shell, &command), session);
                Some(vec![TranscriptEvent::ToolUse {
                    id: String::new(),
                    line_id: String::new(),
                    time: None,
                    call,
                }])
            }
        }
    }
}

fn is_object(text: &str) -> bool {
    text.trim_start().starts_with('{') && serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Parses `text` as a JSON object if it contains one of `markers`. Otherwise only validates it, and
/// returns null.
fn parse_if_contains(text: &str, markers: &[&str]) -> Option<Value> {
    if markers.iter().any(|marker| text.contains(marker)) {
        return serde_json::from_str(text).ok().filter(Value::is_object);
    }
    if is_object(text) {
        Some(Value::Null)
    } else {
        None
    }
}

fn parse_timestamp(field: &Value) -> Option<Timestamp> {
    field.as_str()?.parse().ok()
}

/// Statistics about the input that a `TranscriptReader` has processed.
#[derive(Debug, Default)]
pub struct ReadStats {
    pub byte_count: u64,
    pub skipped_lines: u64,
    pub repeated_calls: u64,
    pub unreadable_files: Vec<(PathBuf, io::Error)>,
}

/// The memory limit for calls that await their result. Beyond it, they are emitted without one.
const MAX_PENDING_BYTES: usize = 8 << 20;

pub struct TranscriptReader {
    files: vec::IntoIter<Transcript>,
    current_file: Option<(PathBuf, LineBatchReader)>,
    batch: Vec<u8>,
    since: Option<Timestamp>,
    session: RecordedSession,
    /// Calls without a result, by id. They persist across files, because a resumed session may
    /// contain the result.
    pending_calls: HashMap<String, RecordedCall>,
    pending_bytes: usize,
    /// A hash of the id and command of each call so far.
    seen_call_hashes: HashSet<u64>,
    hasher: RandomState,
    pub stats: ReadStats,
}

impl TranscriptReader {
    /// Creates a reader for the calls at or after `since`, and those without a timestamp.
    pub fn new(files: Vec<Transcript>, since: Option<Timestamp>) -> Self {
        Self {
            files: files.into_iter(),
            current_file: None,
            batch: Vec::new(),
            since,
            session: RecordedSession::default(),
            pending_calls: HashMap::new(),
            pending_bytes: 0,
            seen_call_hashes: HashSet::new(),
            hasher: RandomState::new(),
            stats: ReadStats::default(),
        }
    }

    /// Returns the calls in the next batch of lines, which may be empty, or `None` at the end of
    /// the input.
    pub fn read_next_calls(&mut self) -> Option<Vec<RecordedCall>> {
        let mut calls = Vec::new();
        let has_more = self.read_next_batch();
        let batch = std::mem::take(&mut self.batch);
        for text in lines::split_lines(&batch) {
            if text.is_some_and(|text| self.is_unneeded_result(text)) {
                continue;
            }
            match text.and_then(|text| self.session.format.parse_line(text, &mut self.session)) {
                Some(events) => {
                    for event in events {
                        calls.extend(self.process_event(event));
                    }
                }
                None => self.stats.skipped_lines += 1,
            }
        }
        self.stats.byte_count += batch.len() as u64;
        self.batch = batch;
        if !has_more || self.pending_bytes > MAX_PENDING_BYTES {
            calls.extend(self.pending_calls.drain().map(|(_, call)| call));
            self.pending_bytes = 0;
        }
        if has_more || !calls.is_empty() {
            Some(calls)
        } else {
            None
        }
    }

    /// Returns true if `text` only has results of other tools, which are most of a transcript's bytes.
    fn is_unneeded_result(&self, text: &str) -> bool {
        self.session.format == TranscriptFormat::ClaudeCode
            && self.session.launch_dir.is_some()
            && claude_code::has_only_other_results(text, |id| self.pending_calls.contains_key(id))
    }

    /// Reads the next batch of lines, skipping unreadable files. Returns false at the end of the
    /// input.
    fn read_next_batch(&mut self) -> bool {
        loop {
            if let Some((path, mut lines)) = self.current_file.take() {
                let refilled = lines.read_batch(&mut self.batch);
                self.stats.skipped_lines += std::mem::take(&mut lines.dropped_line_count);
                match refilled {
                    Ok(true) => {
                        self.current_file = Some((path, lines));
                        break;
                    }
                    Ok(false) => {}
                    Err(error) => self.stats.unreadable_files.push((path, error)),
                }
            }
            self.batch.clear();
            let Some(transcript) = self.files.next() else {
                break;
            };
            self.session = transcript.create_initial_session();
            let path = transcript.path;
            match LineBatchReader::open(&path) {
                Ok(lines) => self.current_file = Some((path, lines)),
                Err(error) => self.stats.unreadable_files.push((path, error)),
            }
        }
        self.current_file.is_some()
    }

    /// Processes `event`, and returns the call that it completes, if any.
    fn process_event(&mut self, event: TranscriptEvent) -> Option<RecordedCall> {
        match event {
            TranscriptEvent::ToolUse {
                time: Some(time), ..
            } if self.since.is_some_and(|since| time < since) => None,
            TranscriptEvent::ToolUse { id, call, .. } if id.is_empty() => Some(call),
            TranscriptEvent::ToolUse {
                id,
                line_id: item,
                call,
                ..
            } => {
                if !self.seen_call_hashes.insert(self.hasher.hash_one((
                    call.session.format as u8,
                    &id,
                    item,
                    &call.command,
                ))) {
                    // Gemini CLI writes every call more than once.
                    self.stats.repeated_calls +=
                        u64::from(call.session.format != TranscriptFormat::Gemini);
                    return None;
                }
                self.pending_bytes += estimate_memory_bytes(&call);
                self.pending_calls.insert(id, call)
            }
            TranscriptEvent::ToolResult {
                id,
                outcome: answer,
            } => {
                let call = self.pending_calls.remove(&id)?;
                self.pending_bytes -= estimate_memory_bytes(&call);
                Some(RecordedCall {
                    outcome: answer,
                    ..call
                })
            }
        }
    }
}

fn estimate_memory_bytes(call: &RecordedCall) -> usize {
    2 * size_of::<RecordedCall>() + call.command.len()
}
