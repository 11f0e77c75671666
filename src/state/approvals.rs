//! Pending and granted approval requests, for harnesses that cannot prompt the user. Each request
//! is one file, named by the digest of the call, so no lock is needed.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::fs::{read_text, write_private_atomically};

const VERSION: u32 = 1;
pub const APPROVAL_TTL_MINUTES: i64 = 10;
const PENDING_TTL_MINUTES: i64 = 60;
const PENDING_EXTENSION: &str = "waiting";
const APPROVED_EXTENSION: &str = "approved";

/// Identifies the call that an approval applies to.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ApprovalKey {
    /// The shell that parses `text`, or the kind of tool that receives it.
    #[serde(rename = "tool")]
    pub tool: String,
    /// The working directory, with symlinks resolved.
    #[serde(rename = "directory")]
    pub directory: String,
    #[serde(rename = "text")]
    pub text: String,
}

#[derive(Serialize, Deserialize)]
pub struct ApprovalRequest {
    #[serde(rename = "version")]
    version: u32,
    /// The time of the request or, once approved, of the approval, in Unix milliseconds.
    #[serde(rename = "at")]
    timestamp_ms: i64,
    #[serde(rename = "harness")]
    pub harness: String,
    #[serde(rename = "reason")]
    pub reason: String,
    #[serde(rename = "subject")]
    pub key: ApprovalKey,
}

pub fn get_approvals_directory() -> Option<PathBuf> {
    Some(super::get_state_directory()?.join("approvals"))
}

fn get_current_time_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

impl ApprovalKey {
    pub fn compute_digest(&self) -> blake3::Hash {
        blake3::hash(format!("{}\0{}\0{}", self.tool, self.directory, self.text).as_bytes())
    }

    fn get_file_path(&self, state: &str) -> io::Result<PathBuf> {
        let directory = get_approvals_directory()
            .ok_or_else(|| io::Error::other("the user has no home directory"))?;
        Ok(directory.join(format!("{}.{state}", self.compute_digest())))
    }

    /// Stores a pending request for this call, which `gate approve` lists.
    pub fn request_approval(&self, harness: &str, reason: &str) -> io::Result<()> {
        remove_expired_requests();
        let request = ApprovalRequest {
            version: VERSION,
            timestamp_ms: get_current_time_ms(),
            harness: harness.to_owned(),
            reason: reason.to_owned(),
            key: self.clone(),
        };
        request.write_to_file(PENDING_EXTENSION)
    }

    pub fn is_approved(&self) -> bool {
        let Ok(file) = self.get_file_path(APPROVED_EXTENSION) else {
            return false;
        };
        ApprovalRequest::read_from_file(&file).is_some_and(|request| request.key == *self)
    }

    /// Deletes the call's approval, and returns true if it had one. Only one of several concurrent
    /// processes succeeds in removing the file.
    pub fn consume_approval(&self) -> bool {
        self.is_approved()
            && self
                .get_file_path(APPROVED_EXTENSION)
                .and_then(fs::remove_file)
                .is_ok()
    }
}

impl ApprovalRequest {
    /// Returns `None` if `file` is corrupt, expired or of another format version.
    fn read_from_file(file: &Path) -> Option<Self> {
        let ttl_minutes = if file.extension()? == APPROVED_EXTENSION {
            APPROVAL_TTL_MINUTES
        } else {
            PENDING_TTL_MINUTES
        };
        let request: Self = serde_json::from_str(&read_text(file).ok()?).ok()?;
        let is_unexpired = (0..ttl_minutes * 60_000)
            .contains(&get_current_time_ms().saturating_sub(request.timestamp_ms));
        (request.version == VERSION && is_unexpired).then_some(request)
    }

    fn write_to_file(&self, state: &str) -> io::Result<()> {
        write_private_atomically(&self.key.get_file_path(state)?, &serde_json::to_vec(self)?)
    }

    pub fn get_age_minutes(&self) -> i64 {
        (get_current_time_ms() - self.timestamp_ms) / 60_000
    }

    /// Deletes the pending request. Fails if another process has already deleted it.
    pub fn dismiss(&self) -> io::Result<()> {
        fs::remove_file(self.key.get_file_path(PENDING_EXTENSION)?)
    }

    pub fn approve(self) -> io::Result<()> {
        self.dismiss()?;
        Self {
            timestamp_ms: get_current_time_ms(),
            ..self
        }
        .write_to_file(APPROVED_EXTENSION)
    }
}

fn list_request_files(state: &str) -> impl Iterator<Item = PathBuf> {
    let entries = get_approvals_directory()
        .and_then(|directory| fs::read_dir(directory).ok())
        .into_iter()
        .flatten()
        .flatten();
    entries
        .map(|entry| entry.path())
        .filter(move |file| file.extension().is_some_and(|extension| extension == state))
}

/// Deletes expired and invalid requests, because a command may contain a secret.
fn remove_expired_requests() {
    for file in list_request_files(PENDING_EXTENSION)
        .chain(list_request_files(APPROVED_EXTENSION))
        .filter(|file| ApprovalRequest::read_from_file(file).is_none())
    {
        // A file that cannot be deleted is ignored by readers.
        let _ = fs::remove_file(file);
    }
}

/// Returns the pending requests, oldest first.
pub fn list_pending_requests() -> Vec<ApprovalRequest> {
    remove_expired_requests();
    let mut requests = Vec::from_iter(
        list_request_files(PENDING_EXTENSION)
            .filter_map(|file| ApprovalRequest::read_from_file(&file)),
    );
    requests.sort_by_key(|request| request.timestamp_ms);
    requests
}
