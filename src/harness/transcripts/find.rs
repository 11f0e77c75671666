//! Finds transcript files and detects their format.

use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use serde_json::Value;

use super::{RecordedSession, TranscriptFormat, gemini};
use crate::fs::lines::{self, LineBatchReader};
use crate::harness::{HarnessName, configuration};

#[derive(Debug)]
pub struct Transcript {
    pub path: PathBuf,
    pub format: TranscriptFormat,
    pub size_bytes: u64,
    pub modified: Option<SystemTime>,
}

/// Returns the session directories of the harnesses other than Claude Code.
pub fn list_other_session_directories() -> Vec<(TranscriptFormat, PathBuf)> {
    let stores = [
        (TranscriptFormat::Codex, HarnessName::Codex, "sessions"),
        (
            TranscriptFormat::Codex,
            HarnessName::Codex,
            "archived_sessions",
        ),
        (TranscriptFormat::Gemini, HarnessName::Gemini, "tmp"),
        (
            TranscriptFormat::Copilot,
            HarnessName::Copilot,
            "session-state",
        ),
    ];
    stores
        .into_iter()
        .filter_map(|(format, harness, name)| {
            Some((
                format,
                configuration::get_user_directory(harness)?.join(name),
            ))
        })
        .collect()
}

/// Returns the file `path`, or every `.jsonl` file in the directory tree `path`, including subagent
/// transcripts.
pub fn find_transcripts(path: &Path, format: TranscriptFormat) -> io::Result<Vec<Transcript>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_dir() {
        let size_bytes = metadata.len();
        let modified = metadata.modified().ok();
        return Ok(vec![Transcript {
            path: path.to_owned(),
            format,
            size_bytes,
            modified,
        }]);
    }
    let mut entries: Vec<_> = fs::read_dir(path)?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    // Sort a session's transcript before those of its subagents, which may start in another directory.
    entries.sort_by_cached_key(|entry| (entry.is_dir(), entry.clone()));
    let mut transcripts = Vec::new();
    for entry in entries {
        let is_included = if entry.is_dir() {
            !entry.is_symlink()
        } else {
            entry.is_file()
                && entry
                    .extension()
                    .is_some_and(|extension| extension == "jsonl")
        };
        if is_included {
            transcripts.extend(find_transcripts(&entry, format).unwrap_or_default());
        }
    }
    Ok(transcripts)
}

impl Transcript {
    /// Detects the format from the first line. Only Claude Code's transcripts have no header.
    pub fn detect_format(&self) -> TranscriptFormat {
        let header: Value = self
            .find_in_first_lines(|text| serde_json::from_str(text).ok())
            .unwrap_or_default();
        match header["type"].as_str() {
            Some("session_meta") => TranscriptFormat::Codex,
            Some("session.start") => TranscriptFormat::Copilot,
            _ if header["projectHash"].is_string() => TranscriptFormat::Gemini,
            _ => TranscriptFormat::ClaudeCode,
        }
    }

    /// Returns the session state before the first line.
    pub(super) fn create_initial_session(&self) -> RecordedSession {
        let mut session = RecordedSession::from_format(self.format);
        if self.format == TranscriptFormat::Gemini {
            session.set_cwd(gemini::read_launch_directory(&self.path).as_deref());
        }
        session
    }

    /// Returns the directory that the session started in.
    pub fn find_launch_directory(&self) -> Option<PathBuf> {
        let mut session = self.create_initial_session();
        self.find_in_first_lines(|text| {
            self.format.parse_line(text, &mut session);
            session.launch_dir.as_deref().map(Path::to_owned)
        })
    }

    /// Returns the first result of `find` on the first batch of lines. A pipe is skipped, because
    /// it can be read only once.
    fn find_in_first_lines<T>(&self, mut find: impl FnMut(&str) -> Option<T>) -> Option<T> {
        if !self.path.is_file() {
            return None;
        }
        let mut batch = Vec::new();
        LineBatchReader::open(&self.path)
            .ok()?
            .read_batch(&mut batch)
            .ok()?;
        lines::split_lines(&batch).find_map(|text| find(text?))
    }
}
