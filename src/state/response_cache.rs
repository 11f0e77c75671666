//! Caches the responses to recent calls, so that a hook that is registered twice evaluates each
//! call once. A call's digest selects one of 256 files, so the cache needs no pruning. A call whose
//! entry was evicted is evaluated again.
//!
//! A response may quote the command, and a replacement must be replayed exactly, so it cannot be
//! redacted. It is encrypted with a key derived from the call instead: only a process that already
//! has the command can read it.

use std::fs::File;
use std::io::{self, Read, Seek, Write};

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::fs::{build_private_write_options, create_private_directory};

const KEY_CONTEXT: &str = "guard-kit response cache v1";
const NONCE_LENGTH: usize = 16;

/// The locked cache file of one call. Another hook for the same call blocks until this is dropped.
pub struct CacheEntry {
    file: File,
    encryption_key: [u8; blake3::KEY_LEN],
}

impl CacheEntry {
    pub fn lock(call: &str) -> io::Result<Self> {
        let key = blake3::hash(call.as_bytes()).to_string();
        let directory = super::get_state_directory()
            .ok_or(io::ErrorKind::NotFound)?
            .join("answers")
            .join("v1");
        create_private_directory(&directory)?;
        let file = build_private_write_options()
            .read(true)
            .create(true)
            .truncate(false)
            .open(directory.join(&key[..2]))?;
        file.lock()?;
        Ok(Self {
            file,
            encryption_key: blake3::derive_key(KEY_CONTEXT, call.as_bytes()),
        })
    }

    pub fn read_response<T: DeserializeOwned>(&self) -> Option<T> {
        let mut contents = Vec::new();
        (&self.file).read_to_end(&mut contents).ok()?;
        let (nonce, json) = contents.split_at_mut_checked(NONCE_LENGTH)?;
        self.apply_keystream(nonce, json);
        // The file of another call decrypts to random bytes, which do not parse.
        serde_json::from_slice(json).ok()
    }

    pub fn write_response(mut self, response: &impl Serialize) -> io::Result<()> {
        let nonce: [u8; NONCE_LENGTH] = jiff::Timestamp::now().as_nanosecond().to_le_bytes();
        let mut json = serde_json::to_vec(response)?;
        self.apply_keystream(&nonce, &mut json);
        self.file.set_len(0)?;
        self.file.rewind()?;
        self.file.write_all(&[&nonce[..], &json].concat())
    }

    /// Encrypts or decrypts `bytes`, with the extendable output of keyed BLAKE3 as a stream cipher.
    fn apply_keystream(&self, nonce: &[u8], bytes: &mut [u8]) {
        let mut keystream = vec![0; bytes.len()];
        blake3::Hasher::new_keyed(&self.encryption_key)
            .update(nonce)
            .finalize_xof()
            .fill(&mut keystream);
        for (byte, key_byte) in bytes.iter_mut().zip(keystream) {
            *byte ^= key_byte;
        }
    }
}
