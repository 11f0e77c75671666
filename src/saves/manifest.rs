//! The manifest of one save. Its file name encodes the time, the project and a checksum (the save
//! id).

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::SaveStore;
use super::objects::TempFile;
use crate::fs::{serde_path, to_unix_nanos};
use crate::saves::plan::{GitState, SaveTotals, SavedContent, SavedPath};
use crate::text;

/// Version 2 has the fields of version 1, and its objects are stored as chunks.
const MANIFEST_VERSION: u32 = 2;
const ID_DIGITS: usize = 10;
const MAX_COMMAND_CHARS: usize = 2_000;

/// The project and command that a save was made for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SaveLabel {
    /// The project root, with symlinks resolved.
    #[serde(rename = "project", with = "serde_path")]
    pub project: PathBuf,
    /// The command text, with secrets redacted.
    #[serde(rename = "command")]
    pub command: String,
    /// For an undo save, the id of the save that was restored.
    #[serde(rename = "restore_of")]
    pub restore_of: Option<String>,
    /// The call's session and turn, for a call that has no history entry.
    #[serde(rename = "session", default, skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    #[serde(rename = "turn", default, skip_serializing_if = "Option::is_none")]
    pub turn: Option<String>,
}

impl SaveLabel {
    pub fn from_command(project: &Path, command: &str) -> Self {
        let command = text::truncate_for_display(command, MAX_COMMAND_CHARS);
        Self {
            project: project.to_owned(),
            command,
            restore_of: None,
            session: None,
            turn: None,
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SaveManifest {
    #[serde(rename = "version")]
    version: u32,
    #[serde(rename = "label")]
    pub label: SaveLabel,
    #[serde(rename = "items")]
    pub items: Vec<SavedPath>,
    #[serde(rename = "repositories")]
    pub repositories: Vec<GitState>,
    /// Whether each database was saved with all of its logs. Manifests of earlier releases lack the key.
    #[serde(
        rename = "whole_databases",
        default,
        skip_serializing_if = "std::ops::Not::not"
    )]
    pub(super) has_whole_databases: bool,
}

impl SaveManifest {
    pub(super) fn new(
        label: SaveLabel,
        items: Vec<SavedPath>,
        repositories: Vec<GitState>,
    ) -> Self {
        Self {
            version: MANIFEST_VERSION,
            label,
            items,
            repositories,
            has_whole_databases: true,
        }
    }

    pub fn compute_totals(&self) -> SaveTotals {
        SaveTotals::from_contents(&self.items, &self.repositories)
    }

    pub(super) fn iter_object_hashes(&self) -> impl Iterator<Item = &String> {
        let files = self.items.iter().filter_map(|item| match &item.content {
            SavedContent::File { object, .. } => object.as_ref(),
            _ => None,
        });
        files.chain(
            self.repositories
                .iter()
                .filter_map(|state| state.pack_hash.as_ref()),
        )
    }
}

/// The metadata that is encoded in a manifest's file name.
#[derive(Clone, Debug)]
pub struct SaveRef {
    pub id: String,
    pub time: SystemTime,
    project_key: String,
    pub(super) path: PathBuf,
}

impl SaveRef {
    fn parse(path: PathBuf) -> Option<Self> {
        let mut parts = path
            .file_name()?
            .to_str()?
            .strip_suffix(".json")?
            .split('-');
        let time = UNIX_EPOCH.checked_add(Duration::from_nanos(parts.next()?.parse().ok()?))?;
        Some(Self {
            time,
            project_key: parts.next()?.to_owned(),
            id: parts.next()?.to_owned(),
            path,
        })
    }

    pub fn is_for_project(&self, project: &Path) -> bool {
        self.project_key == compute_project_key(project)
    }

    pub fn read_manifest(&self) -> io::Result<SaveManifest> {
        #[derive(Deserialize)]
        struct VersionHeader {
            #[serde(rename = "version")]
            version: u32,
        }
        let bytes = fs::read(&self.path)?;
        let problem = match serde_json::from_slice(&bytes) {
            Ok(VersionHeader { version }) if version > MANIFEST_VERSION => {
                "was made by a newer gate"
            }
            _ if compute_checksum(to_unix_nanos(self.time), &bytes) != self.id => "is damaged",
            _ => match serde_json::from_slice(&bytes) {
                Ok(save) => return Ok(save),
                Err(_) => "is damaged",
            },
        };
        Err(io::Error::new(
            io::ErrorKind::InvalidData,
            format!("save {} {problem}", self.id),
        ))
    }
}

impl SaveStore {
    /// Returns the saves of all projects, newest first.
    pub fn list_saves(&self) -> io::Result<Vec<SaveRef>> {
        let mut names: Vec<_> = self
            .list_entries("manifests")?
            .iter()
            .filter_map(|entry| SaveRef::parse(entry.path()))
            .collect();
        names.sort_unstable_by_key(|name| std::cmp::Reverse(name.time));
        Ok(names)
    }

    pub fn write_manifest(&self, save: &SaveManifest) -> io::Result<String> {
        let time = to_unix_nanos(SystemTime::now());
        let bytes = serde_json::to_vec(save)?;
        let id = compute_checksum(time, &bytes);
        let name = format!(
            "{time}-{}-{id}.json",
            compute_project_key(&save.label.project)
        );
        let temp_file = TempFile::new(self);
        temp_file.create_file()?.write_all(&bytes)?;
        temp_file.rename_to(&self.directory.join("manifests").join(name))?;
        Ok(id)
    }
}

fn compute_checksum(time: i64, manifest: &[u8]) -> String {
    blake3::Hasher::new()
        .update(&time.to_be_bytes())
        .update(manifest)
        .finalize()
        .to_hex()[..ID_DIGITS]
        .to_owned()
}

pub(super) fn compute_project_key(project: &Path) -> String {
    blake3::hash(project.as_os_str().as_encoded_bytes()).to_hex()[..16].to_owned()
}
