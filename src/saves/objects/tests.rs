use std::fs;
use std::io::Read;
use std::path::Path;
use std::time::Duration;

use super::encoding::{AVERAGE_CHUNK_BYTES, MAX_CHUNK_BYTES};
use super::{ObjectFileKind, ObjectWriter};
use crate::saves::plan::{SaveBudget, SaveError, SaveLimits};
use crate::saves::{RetentionPolicy, SaveStore};

fn create_store() -> (tempfile::TempDir, SaveStore) {
    let directory = tempfile::tempdir().unwrap();
    let store = SaveStore::new(directory.path(), RetentionPolicy::default());
    (directory, store)
}

pub(in crate::saves) fn generate_random_bytes(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    blake3::Hasher::new()
        .update(&seed.to_le_bytes())
        .finalize_xof()
        .fill(&mut bytes);
    bytes
}

/// Returns the object's hash and the bytes added to the store.
fn write_object(store: &SaveStore, content: &[u8]) -> (String, u64) {
    let mut writer = ObjectWriter::new(store, SaveBudget::new_unlimited());
    let (hash, size) = writer.write_stream(Path::new("file"), content, 0).unwrap();
    assert_eq!(size, content.len() as u64);
    (hash, writer.get_added_bytes())
}

pub(in crate::saves) fn read_object(store: &SaveStore, hash: &str) -> Vec<u8> {
    let mut content = Vec::new();
    let mut reader = store.open_object(hash).unwrap();
    reader.read_to_end(&mut content).unwrap();
    content
}

#[test]
fn objects_round_trip_at_chunk_size_boundaries() {
    let (_directory, store) = create_store();
    for boundary in [1, AVERAGE_CHUNK_BYTES, MAX_CHUNK_BYTES, 2 * MAX_CHUNK_BYTES] {
        for length in boundary - 1..=boundary + 1 {
            for content in [vec![0; length], generate_random_bytes(1, length)] {
                let (hash, _) = write_object(&store, &content);
                assert_eq!(hash, blake3::hash(&content).to_string());
                assert!(read_object(&store, &hash) == content, "length {length}");
                assert_eq!(
                    store.read_object_prefix(&hash, 16).unwrap(),
                    content[..length.min(16)]
                );
            }
        }
    }
}

#[test]
fn small_object_is_one_compressed_file_written_once() {
    let (_directory, store) = create_store();
    let content = b"a repeated line\n".repeat(1_000);
    assert!(write_object(&store, &content).1 < 1_000);
    assert_eq!(write_object(&store, &content).1, 0);
    assert_eq!(store.list_entries("chunks").unwrap().len(), 1);
    assert!(store.list_entries("chunk-lists").unwrap().is_empty());
}

#[test]
fn insertion_in_large_object_adds_only_nearby_chunks() {
    let (_directory, store) = create_store();
    let mut content = generate_random_bytes(1, 4_000_000);
    write_object(&store, &content);
    content.insert(1_000_000, 7);
    let (hash, added_bytes) = write_object(&store, &content);
    assert!(added_bytes < 2 * MAX_CHUNK_BYTES as u64, "{added_bytes}");
    assert!(read_object(&store, &hash) == content);
}

#[test]
fn damaged_file_is_detected_and_rewritten() {
    let (_directory, store) = create_store();
    let mut content = generate_random_bytes(1, 200_000);
    content.resize(800_000, 0);
    let (hash, _) = write_object(&store, &content);
    for kind in [ObjectFileKind::Chunk, ObjectFileKind::ChunkList] {
        for entry in store.list_entries(kind.get_directory_name()).unwrap() {
            let original = fs::read(entry.path()).unwrap();
            let mut flipped = original.clone();
            flipped[4] ^= 0x80;
            for damaged in [&flipped, &original[..original.len() - 32], &[]] {
                fs::write(entry.path(), damaged).unwrap();
                assert!(!store.verify_object(&hash));
                write_object(&store, &content);
                assert!(store.verify_object(&hash));
            }
        }
    }
}

#[test]
fn stream_over_byte_limit_fails() {
    let (_directory, store) = create_store();
    let budget = SaveBudget::new(SaveLimits {
        max_bytes: 1_000_000,
        timeout: Duration::MAX,
        ..SaveLimits::default()
    });
    let result =
        ObjectWriter::new(&store, budget).write_stream(Path::new("file"), std::io::repeat(0), 0);
    assert!(matches!(result, Err(SaveError::TooLarge { .. })));
}
