//! Generates turn ids for the harnesses that send none. A session's digest selects one of 256
//! files, so they need no pruning. A session whose file was overwritten has no turn id until its
//! next prompt.

use std::io;
use std::path::PathBuf;

use crate::fs::{read_text, write_private_atomically};

/// Stores a new turn id for `session`.
pub fn start_turn(session: &str) -> io::Result<()> {
    let digest = compute_session_digest(session);
    let path = get_turn_path(&digest).ok_or(io::ErrorKind::NotFound)?;
    let record = format!("{digest} {}", jiff::Timestamp::now().as_nanosecond());
    write_private_atomically(&path, record.as_bytes())
}

/// Returns the id that `start_turn` last stored for `session`.
pub fn read_turn_id(session: &str) -> Option<String> {
    let digest = compute_session_digest(session);
    let record = read_text(&get_turn_path(&digest)?).ok()?;
    Some(record.strip_prefix(&digest)?.trim().to_owned())
}

fn compute_session_digest(session: &str) -> String {
    blake3::hash(session.as_bytes()).to_string()
}

fn get_turn_path(session_digest: &str) -> Option<PathBuf> {
    let directory = super::get_state_directory()?.join("turns").join("v1");
    Some(directory.join(&session_digest[..2]))
}
