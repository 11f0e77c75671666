//! Content-addressed objects, keyed by BLAKE3 hash and streamed to keep memory use constant.
//!
//! An object is one compressed chunk, or a list of chunks with content-defined boundaries, so the
//! versions of a large file share their unchanged parts.

pub mod encoding;
mod reader;
#[cfg(test)]
pub(super) mod tests;

use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use blake3::Hash;
use fastcdc::v2020::FastCDC;

use super::SaveStore;
use crate::fs::sharing::replace_file;
use crate::fs::{
    build_private_write_options, create_with_private_parent, get_mode, get_mtime_nanos,
    open_nofollow, symlink_metadata_if_exists,
};
use crate::git::command::{GitCommand, Timeout};
use crate::git::repository;
use crate::saves::plan::{GitState, SaveBudget, SaveError, SavedContent, SavedPath};
use crate::workspace::database::Database;
use encoding::{AVERAGE_CHUNK_BYTES, MAX_CHUNK_BYTES, MIN_CHUNK_BYTES};

const MAX_COPY_ATTEMPTS: usize = 3;
/// A writer compresses for at most its timeout divided by this, and then stores chunks
/// uncompressed, so that compression does not make a save time out.
const COMPRESSION_TIME_DIVISOR: u32 = 8;

/// The kinds of file that are named by a hash.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum ObjectFileKind {
    /// A small object, or a part of a large one.
    Chunk,
    ChunkList,
    /// An uncompressed object of format 1. It is read, and never written.
    Legacy,
}

impl ObjectFileKind {
    pub const ALL: [Self; 3] = [Self::Chunk, Self::ChunkList, Self::Legacy];

    pub fn get_directory_name(self) -> &'static str {
        match self {
            Self::Chunk => "chunks",
            Self::ChunkList => "chunk-lists",
            Self::Legacy => "objects",
        }
    }
}

/// A temporary file that is removed on drop unless `rename_to` succeeds.
pub(super) struct TempFile(pub PathBuf);

impl TempFile {
    pub fn new(store: &SaveStore) -> Self {
        let name = format!("{:016x}", RandomState::new().hash_one(std::process::id()));
        Self(store.directory.join("drafts").join(name))
    }

    pub fn create_file(&self) -> io::Result<File> {
        create_with_private_parent(&self.0, || {
            build_private_write_options().create_new(true).open(&self.0)
        })
    }

    pub fn rename_to(mut self, path: &Path) -> io::Result<()> {
        create_with_private_parent(path, || replace_file(&self.0, path))?;
        self.0.clear();
        Ok(())
    }
}

impl Drop for TempFile {
    fn drop(&mut self) {
        if !self.0.as_os_str().is_empty() {
            // If removal fails, the next prune removes the file.
            let _ = fs::remove_file(&self.0);
        }
    }
}

pub(super) fn compute_hash(source: impl Read) -> io::Result<String> {
    Ok(blake3::Hasher::new()
        .update_reader(source)?
        .finalize()
        .to_string())
}

/// Returns the hash of the first `length` bytes of `file`.
fn hash_prefix(mut file: &File, length: u64) -> io::Result<String> {
    file.rewind()?;
    compute_hash(file.take(length))
}

impl SaveStore {
    pub(super) fn get_object_path(&self, kind: ObjectFileKind, hash: &Hash) -> PathBuf {
        self.directory
            .join(kind.get_directory_name())
            .join(hash.to_hex().as_str())
    }
}

pub(super) fn create_damaged_object_error() -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidData,
        "its saved copy is damaged or missing",
    )
}

/// Writes the objects of one save within its budget.
pub(super) struct ObjectWriter<'a> {
    store: &'a SaveStore,
    budget: SaveBudget,
    /// The uncompressed size of the objects, whether or not they were new. `budget` limits it.
    written_bytes: u64,
    /// The size of the files that were added to the store.
    added_bytes: u64,
    compression_time: Duration,
}

impl<'a> ObjectWriter<'a> {
    pub fn new(store: &'a SaveStore, budget: SaveBudget) -> Self {
        Self {
            store,
            budget,
            written_bytes: 0,
            added_bytes: 0,
            compression_time: Duration::ZERO,
        }
    }

    pub fn get_added_bytes(&self) -> u64 {
        self.added_bytes
    }

    /// Copies the current content of `path`, which may have changed since planning. Returns `None`
    /// if `path` no longer exists.
    pub fn copy_file(&mut self, path: &Path) -> Result<Option<SavedPath>, SaveError> {
        let to_unsavable = SaveError::map_read_error(path);
        for _ in 0..MAX_COPY_ATTEMPTS {
            let file = match open_nofollow(path) {
                Ok(file) => file,
                Err(_)
                    if symlink_metadata_if_exists(path)
                        .map_err(&to_unsavable)?
                        .is_none() =>
                {
                    return Ok(None);
                }
                Err(error) => return Err(to_unsavable(error)),
            };
            let initial_metadata = file.metadata().map_err(&to_unsavable)?;
            if !initial_metadata.is_file() {
                return Err(to_unsavable(io::Error::other("it is no longer a file")));
            }
            let size = initial_metadata.len();
            self.budget
                .check_limits(0, self.written_bytes.saturating_add(size))?;
            let (object, copied_bytes) = self.write_stream(path, (&file).take(size), size)?;
            let final_metadata = file.metadata().map_err(&to_unsavable)?;
            let is_unchanged = (final_metadata.len(), get_mtime_nanos(&final_metadata))
                == (copied_bytes, get_mtime_nanos(&initial_metadata));
            // An append-only file that grew still starts with the copied bytes.
            if copied_bytes >= size
                && (is_unchanged
                    || hash_prefix(&file, copied_bytes).map_err(&to_unsavable)? == object)
            {
                self.written_bytes += copied_bytes;
                let mode = get_mode(&initial_metadata);
                let modified = get_mtime_nanos(&initial_metadata);
                let content = SavedContent::File {
                    size: copied_bytes,
                    object: Some(object),
                };
                return Ok(Some(SavedPath {
                    path: path.to_owned(),
                    content,
                    mode,
                    mtime_nanos: modified,
                }));
            }
        }
        Err(to_unsavable(io::Error::other(
            "the file was modified during every copy attempt",
        )))
    }

    /// Copies the main file and its logs, and retries if a checkpoint changes the main file in between.
    pub fn copy_database(&mut self, database: &Database) -> Result<Vec<SavedPath>, SaveError> {
        let to_unsavable = SaveError::map_read_error(&database.path);
        let initial_bytes = self.written_bytes;
        for _ in 0..MAX_COPY_ATTEMPTS {
            self.written_bytes = initial_bytes;
            let Some(main_file) = self.copy_file(&database.path)? else {
                return Ok(Vec::new());
            };
            let copied_mtime = main_file.mtime_nanos;
            let mut copies = vec![main_file];
            for log in database.find_nonempty_logs() {
                copies.extend(self.copy_file(&log)?);
            }
            let metadata = symlink_metadata_if_exists(&database.path).map_err(&to_unsavable)?;
            if metadata.is_some_and(|metadata| get_mtime_nanos(&metadata) == copied_mtime) {
                return Ok(copies);
            }
        }
        Err(to_unsavable(io::Error::other(
            "the file was modified during every copy attempt",
        )))
    }

    /// Packs the git objects that are reachable only from the refs, stashes and index entries in
    /// `state`. Returns the hash of the pack.
    pub fn write_pack(&mut self, state: &GitState) -> Result<String, SaveError> {
        let to_unsavable = SaveError::map_read_error(&state.root);
        let args = [
            "pack-objects",
            "--revs",
            "--stdout",
            "--quiet",
            "--window=0",
            "--compression=1",
        ];
        let timeout = Timeout::Total(self.budget.get_remaining_time());
        let mut git = GitCommand::new_isolated(&state.root)
            .args(args)
            .spawn(timeout)
            .map_err(&to_unsavable)?;
        // git reads all of its input before it writes.
        let write_result = git.write_all(&repository::format_revision_range(
            &state.included_revisions,
            &state.excluded_revisions,
        ));
        git.close_stdin();
        let stream_result = self.write_stream(&state.root, &mut git, 0);
        // An exhausted time budget takes precedence over the I/O errors that it causes.
        self.budget.check_time()?;
        let (hash, size) = stream_result?;
        write_result
            .and_then(|()| git.wait_for_success())
            .map_err(&to_unsavable)?;
        self.written_bytes += size;
        Ok(hash)
    }

    /// Stores all of `source` as one object, and returns its hash and size. `path` names `source`
    /// in a read error. `size_hint` is the expected size, or 0 if it is unknown.
    pub fn write_stream(
        &mut self,
        path: &Path,
        mut source: impl Read,
        size_hint: u64,
    ) -> Result<(String, u64), SaveError> {
        let mut buffer = Vec::with_capacity(size_hint.min(MAX_CHUNK_BYTES as u64) as usize);
        let mut hasher = blake3::Hasher::new();
        let mut chunk_hashes = Vec::new();
        loop {
            source
                .by_ref()
                .take((MAX_CHUNK_BYTES - buffer.len()) as u64)
                .read_to_end(&mut buffer)
                .map_err(SaveError::map_read_error(path))?;
            let read_bytes = hasher.count() + buffer.len() as u64;
            if chunk_hashes.is_empty() && buffer.len() <= AVERAGE_CHUNK_BYTES {
                return Ok((self.write_chunk(&buffer)?.to_string(), read_bytes));
            }
            if buffer.is_empty() {
                break;
            }
            self.budget
                .check_limits(0, self.written_bytes + read_bytes)?;
            let chunker = FastCDC::new(
                &buffer,
                MIN_CHUNK_BYTES,
                AVERAGE_CHUNK_BYTES,
                MAX_CHUNK_BYTES,
            );
            let (_, length) = chunker.cut(0, buffer.len());
            hasher.update(&buffer[..length]);
            chunk_hashes.push(self.write_chunk(&buffer[..length])?);
            buffer.drain(..length);
        }
        let hash = hasher.finalize();
        if chunk_hashes.len() > 1 {
            let list_path = self.store.get_object_path(ObjectFileKind::ChunkList, &hash);
            let encoded = encoding::encode_chunk_list(&chunk_hashes);
            if !fs::read(&list_path).is_ok_and(|existing| existing == encoded) {
                self.write_file(&list_path, &encoded)?;
            }
        }
        Ok((hash.to_string(), hasher.count()))
    }

    /// Stores `content` unless an intact copy exists. A damaged copy is replaced.
    fn write_chunk(&mut self, content: &[u8]) -> Result<Hash, SaveError> {
        let hash = blake3::hash(content);
        let path = self.store.get_object_path(ObjectFileKind::Chunk, &hash);
        if let Ok(existing) = fs::read(&path)
            && encoding::decode_chunk(&existing).as_deref() == Some(content)
        {
            return Ok(hash);
        }
        let start_time = Instant::now();
        let max_compression_time = self.budget.limits.timeout / COMPRESSION_TIME_DIVISOR;
        let encoded = if self.compression_time < max_compression_time {
            encoding::encode_chunk(content)
        } else {
            encoding::encode_uncompressed_chunk(content)
        };
        self.compression_time += start_time.elapsed();
        self.write_file(&path, &encoded)?;
        Ok(hash)
    }

    fn write_file(&mut self, path: &Path, encoded: &[u8]) -> Result<(), SaveError> {
        let temp_file = TempFile::new(self.store);
        temp_file
            .create_file()
            .and_then(|mut output| output.write_all(encoded))
            .and_then(|()| temp_file.rename_to(path))
            .map_err(SaveError::from_write_error)?;
        self.added_bytes += encoded.len() as u64;
        Ok(())
    }
}
