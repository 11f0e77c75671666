//! Stores the digests of the configuration that the user has accepted in each repository.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::fs::{read_text, write_private_atomically};
use crate::workspace::{Checkout, Roots};

const VERSION: u32 = 1;

/// The accepted digests of one repository. Its worktrees share the record; other clones do not.
#[derive(Default, Serialize, Deserialize)]
pub struct TrustRecord {
    #[serde(rename = "version")]
    version: u32,
    /// The digests last accepted in each checkout, by its root. Worktrees may be on different branches.
    #[serde(rename = "checkouts")]
    checkouts: BTreeMap<String, Vec<String>>,
}

fn get_record_path(roots: &Roots) -> io::Result<PathBuf> {
    let repository = match &roots.checkout {
        Checkout::Linked { common_dir: common } => common.clone(),
        Checkout::Main | Checkout::NoRepository => roots.root.join(".git"),
    };
    let name = format!(
        "{}.json",
        blake3::hash(repository.as_os_str().as_encoded_bytes())
    );
    let state = super::get_state_directory()
        .ok_or_else(|| io::Error::other("the user has no home directory"))?;
    Ok(state.join("trust").join(name))
}

impl TrustRecord {
    /// Returns `None` if the record is missing, corrupt or of another format version.
    pub fn load(roots: &Roots) -> Option<Self> {
        let text = read_text(&get_record_path(roots).ok()?).ok()?;
        serde_json::from_str(&text)
            .ok()
            .filter(|record: &Self| record.version == VERSION)
    }

    pub fn contains(&self, digest: &str) -> bool {
        self.checkouts
            .values()
            .flatten()
            .any(|accepted| accepted == digest)
    }
}

/// Replaces the accepted digests of the checkout at `roots` with `digests`.
pub fn record_acceptance(roots: &Roots, digests: Vec<String>) -> io::Result<()> {
    let mut record = TrustRecord {
        version: VERSION,
        ..TrustRecord::load(roots).unwrap_or_default()
    };
    record
        .checkouts
        .insert(roots.root.to_string_lossy().into_owned(), digests);
    write_private_atomically(
        &get_record_path(roots)?,
        &serde_json::to_vec_pretty(&record)?,
    )
}

/// Deletes the repository's record, and returns true if it existed.
pub fn revoke_acceptance(roots: &Roots) -> io::Result<bool> {
    match fs::remove_file(get_record_path(roots)?) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true),
    }
}
