//! Blocks a self-scheduled wakeup, whose stored prompt would fire later as though the user had typed it.
//! The registration's matcher proves the tool, so nothing that fails here lets the call through.

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::NoArgs;
use crate::command_redaction::redact_json;
use crate::config::table::GUARD_KIT_WAKEUP_LOG;
use crate::harness::payload::Payload;
use crate::harness::{self, HookDecision, Reply};
use crate::project::Project;
use crate::state::log;

const MESSAGE: &str = "wakeup-guard: scheduling a wakeup is blocked. A stored prompt fires later as though the \
    user had typed it, when its premises may no longer hold. Finish the work now, or tell the user what is \
    left and let them decide when to come back to it. To schedule on purpose, the user turns this hook off \
    for the session.";

pub fn run(_: NoArgs) -> Result<ExitCode> {
    let payload = Payload::from_stdin().unwrap_or_default();
    // A write that fails must not change the exit status.
    let _ = log_attempt(&payload);
    Ok(harness::detect_harness(&payload)
        .render_response(
            &payload,
            Reply::new(HookDecision::Block(MESSAGE.to_owned())),
        )
        .write_output())
}

fn log_attempt(payload: &Payload) -> io::Result<()> {
    let (Project { roots, knobs, .. }, _) = Project::from_payload(payload);
    let Some(file) = knobs.get_log_path(&GUARD_KIT_WAKEUP_LOG) else {
        return Ok(());
    };
    let fields = &payload.json;
    let attempt = json!({
        "session_id": fields["session_id"],
        "tool_name": fields["tool_name"],
        "tool_input": redact_json(&fields["tool_input"]),
    });
    let stamp = jiff::ZonedDateTime::now().strftime("%Y-%m-%dT%H:%M:%S%:z");
    log::append_line(
        roots.get_main_worktree_root(),
        &file,
        &format!("{stamp} {attempt}"),
    )
}
