//! The JSON payload that the harness writes to a hook's stdin.

use std::io::{self, Read};

use serde_json::Value;

use super::HarnessName;

pub const MAX_PAYLOAD_BYTES: usize = 16 << 20;

#[derive(Default)]
pub struct Payload {
    /// The raw bytes, which are forwarded to the project's rule command.
    pub bytes: Vec<u8>,
    pub json: Value,
    /// The harness that the hook registration specifies. It overrides detection from the JSON.
    pub sender: Option<HarnessName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PayloadError {
    /// The payload is missing, empty or not valid JSON.
    Unparseable,
    TooLarge,
}

/// Replaces each escaped lone surrogate in `json` with U+FFFD. JavaScript emits such escapes, which
/// a Rust string cannot represent, and the shell would also receive U+FFFD.
fn replace_lone_surrogates(json: &str) -> String {
    let mut repaired = json.to_owned();
    let mut next_offset = 0;
    for (offset, _) in json.match_indices('\\') {
        if offset < next_offset {
            continue;
        }
        next_offset = offset + 2;
        match (
            parse_unicode_escape(json, offset),
            parse_unicode_escape(json, offset + 6),
        ) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => next_offset = offset + 12,
            (Some(0xD800..=0xDFFF), _) => repaired.replace_range(offset..offset + 6, r"\ufffd"),
            _ => {}
        }
    }
    repaired
}

/// Returns the UTF-16 code unit of the `\uXXXX` escape at `offset` in `json`.
fn parse_unicode_escape(json: &str, offset: usize) -> Option<u16> {
    u16::from_str_radix(json.get(offset..offset + 6)?.strip_prefix(r"\u")?, 16).ok()
}

impl Payload {
    pub fn from_stdin() -> Result<Self, PayloadError> {
        let mut stdin = io::stdin().lock();
        let mut bytes = Vec::with_capacity(4096);
        stdin
            .by_ref()
            .take(MAX_PAYLOAD_BYTES as u64 + 1)
            .read_to_end(&mut bytes)
            .or(Err(PayloadError::Unparseable))?;
        if bytes.len() > MAX_PAYLOAD_BYTES {
            // Drain stdin, or the harness's write would fail.
            let _ = io::copy(&mut stdin, &mut io::sink());
            return Err(PayloadError::TooLarge);
        }
        // PowerShell prepends a byte-order mark to piped text.
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let json = serde_json::from_str(&text)
            .or_else(|_| serde_json::from_str(&replace_lone_surrogates(&text)));
        let mut json: Value = json.or(Err(PayloadError::Unparseable))?;
        // Copilot CLI's documentation specifies `toolArgs` as a JSON-encoded string.
        if let Some(arguments) = json["toolArgs"]
            .as_str()
            .and_then(|text| serde_json::from_str(text).ok())
        {
            json["toolArgs"] = arguments;
        }
        Ok(Self {
            json,
            bytes,
            sender: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_lone_surrogates_are_replaced() {
        let json = r#""\ud83d \udc00\ud83d\ud83d\ude00 \\ud83d \\\ud83dé""#;
        let text: String = serde_json::from_str(&replace_lone_surrogates(json)).unwrap();
        assert_eq!(text, "\u{fffd} \u{fffd}\u{fffd}😀 \\ud83d \\\u{fffd}é");
    }
}
