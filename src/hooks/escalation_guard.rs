//! Advises when a message to the lead session is not shaped as a decision. It never blocks.

use std::process::ExitCode;

use anyhow::Result;

use super::NoArgs;
use crate::harness::payload::Payload;
use crate::harness::{self, Reply};

const LEAD_SESSION: &str = "main";
const HEADERS: [&str; 4] = ["Question", "Options", "Recommendation", "Evidence"];

pub fn run(_: NoArgs) -> Result<ExitCode> {
    let payload = Payload::from_stdin().unwrap_or_default();
    Ok(harness::detect_harness(&payload)
        .render_response(&payload, Reply::from_notes(build_advice(&payload)))
        .write_output())
}

fn build_advice(payload: &Payload) -> Option<String> {
    let input = &payload.json["tool_input"];
    if input["to"] != LEAD_SESSION {
        return None;
    }
    let message = input["message"].as_str()?;
    let missing_headers: Vec<_> = HEADERS
        .into_iter()
        .filter(|header| !has_header(message, header))
        .collect();
    if missing_headers.is_empty() {
        return None;
    }
    Some(format!(
        "escalation-guard: this message to the lead lacks {}. The lead can rule in one reply only on a \
         whole decision, so give an escalation all four headers: {}.",
        missing_headers.join(", "),
        HEADERS.join(" / ")
    ))
}

/// A header is the whole word, capitalised, or in any case where a colon follows or it has a line to itself.
fn has_header(message: &str, header: &str) -> bool {
    message
        .split(is_separator)
        .any(|word| word == header || word == header.to_ascii_uppercase())
        || message.split_inclusive([' ', '\t', '\n', ':']).any(|word| {
            word.contains(':') && word.trim_matches(is_separator).eq_ignore_ascii_case(header)
        })
        || message
            .lines()
            .any(|line| line.trim_matches(is_separator).eq_ignore_ascii_case(header))
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric()
}
