//! The file formats of chunks and chunk lists. The first byte of a file identifies its format.

use blake3::Hash;

pub const MIN_CHUNK_BYTES: usize = 64 << 10;
/// Also the size up to which an object is always a single chunk.
pub const AVERAGE_CHUNK_BYTES: usize = 128 << 10;
pub const MAX_CHUNK_BYTES: usize = 512 << 10;

/// Followed by the content.
const UNCOMPRESSED_TAG: u8 = 1;
/// Followed by the content's length as a little-endian `u32`, and an LZ4 block.
const LZ4_TAG: u8 = 2;
/// Followed by the 32-byte hash of each chunk.
const CHUNK_LIST_TAG: u8 = 3;

pub fn encode_uncompressed_chunk(content: &[u8]) -> Vec<u8> {
    [&[UNCOMPRESSED_TAG], content].concat()
}

/// Compresses `content`, unless that would not make it smaller.
pub fn encode_chunk(content: &[u8]) -> Vec<u8> {
    let block = lz4_flex::block::compress_prepend_size(content);
    if block.len() < content.len() {
        [&[LZ4_TAG], block.as_slice()].concat()
    } else {
        encode_uncompressed_chunk(content)
    }
}

/// Returns `None` if `encoded` is malformed. The caller must verify the content.
pub fn decode_chunk(encoded: &[u8]) -> Option<Vec<u8>> {
    match encoded.split_first()? {
        (&UNCOMPRESSED_TAG, content) => Some(content.to_vec()),
        (&LZ4_TAG, payload) => {
            let (length, block) = payload.split_first_chunk()?;
            let length = u32::from_le_bytes(*length) as usize;
            if length > MAX_CHUNK_BYTES {
                return None;
            }
            lz4_flex::block::decompress(block, length).ok()
        }
        _ => None,
    }
}

pub fn encode_chunk_list(hashes: &[Hash]) -> Vec<u8> {
    let mut encoded = vec![CHUNK_LIST_TAG];
    for hash in hashes {
        encoded.extend_from_slice(hash.as_bytes());
    }
    encoded
}

/// Returns `None` if `encoded` is malformed.
pub fn decode_chunk_list(encoded: &[u8]) -> Option<Vec<Hash>> {
    let (hashes, []) = encoded.strip_prefix(&[CHUNK_LIST_TAG])?.as_chunks() else {
        return None;
    };
    Some(hashes.iter().copied().map(Hash::from_bytes).collect())
}
