//! Reads and verifies objects, in every format that a release has written.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::vec;

use blake3::Hash;

use super::encoding::{decode_chunk, decode_chunk_list};
use super::{ObjectFileKind, compute_hash, create_damaged_object_error};
use crate::saves::SaveStore;

/// Streams the content of one object.
pub(in crate::saves) struct ObjectReader<'a>(Source<'a>);

enum Source<'a> {
    Chunks {
        store: &'a SaveStore,
        current_chunk: Cursor<Vec<u8>>,
        remaining_hashes: vec::IntoIter<Hash>,
    },
    Legacy(File),
}

impl Read for ObjectReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.0 {
            Source::Legacy(file) => file.read(buffer),
            Source::Chunks {
                store,
                current_chunk,
                remaining_hashes,
            } => {
                while current_chunk.position() == current_chunk.get_ref().len() as u64
                    && let Some(hash) = remaining_hashes.next()
                {
                    *current_chunk = Cursor::new(store.read_chunk(&hash)?);
                }
                current_chunk.read(buffer)
            }
        }
    }
}

impl SaveStore {
    pub(in crate::saves) fn verify_object(&self, hash: &str) -> bool {
        self.open_object(hash).is_ok()
    }

    /// Opens the object `hash` after verifying all of its content.
    pub(in crate::saves) fn open_object(&self, hash: &str) -> io::Result<ObjectReader<'_>> {
        for kind in ObjectFileKind::ALL {
            let Ok(reader) = self.open_object_file(kind, hash) else {
                continue;
            };
            // Opening a single chunk verifies it.
            if kind == ObjectFileKind::Chunk {
                return Ok(reader);
            }
            if compute_hash(reader).is_ok_and(|actual_hash| actual_hash == hash) {
                return self.open_object_file(kind, hash);
            }
        }
        Err(create_damaged_object_error())
    }

    /// Returns up to `length` bytes from the start of the object `hash`, without verifying the
    /// rest. Use it only to detect a file type.
    pub(in crate::saves) fn read_object_prefix(&self, hash: &str, length: u64) -> Option<Vec<u8>> {
        ObjectFileKind::ALL.into_iter().find_map(|kind| {
            let reader = self.open_object_file(kind, hash).ok()?;
            let mut prefix = Vec::new();
            reader.take(length).read_to_end(&mut prefix).ok()?;
            Some(prefix)
        })
    }

    /// Returns no hashes if the chunk list of the object `hash` is malformed.
    pub(in crate::saves) fn read_chunk_list(&self, hash: &Hash) -> io::Result<Vec<Hash>> {
        let encoded = fs::read(self.get_object_path(ObjectFileKind::ChunkList, hash))?;
        Ok(decode_chunk_list(&encoded).unwrap_or_default())
    }

    fn open_object_file(&self, kind: ObjectFileKind, hash: &str) -> io::Result<ObjectReader<'_>> {
        let hash = Hash::from_hex(hash).map_err(|_| create_damaged_object_error())?;
        let source = match kind {
            ObjectFileKind::Chunk => Source::Chunks {
                store: self,
                current_chunk: Cursor::new(self.read_chunk(&hash)?),
                remaining_hashes: vec::IntoIter::default(),
            },
            ObjectFileKind::ChunkList => Source::Chunks {
                store: self,
                current_chunk: Cursor::default(),
                remaining_hashes: self.read_chunk_list(&hash)?.into_iter(),
            },
            ObjectFileKind::Legacy => {
                Source::Legacy(File::open(self.get_object_path(kind, &hash))?)
            }
        };
        Ok(ObjectReader(source))
    }

    fn read_chunk(&self, hash: &Hash) -> io::Result<Vec<u8>> {
        if let Ok(encoded) = fs::read(self.get_object_path(ObjectFileKind::Chunk, hash))
            && let Some(content) = decode_chunk(&encoded)
            && blake3::hash(&content) == *hash
        {
            return Ok(content);
        }
        Err(create_damaged_object_error())
    }
}
