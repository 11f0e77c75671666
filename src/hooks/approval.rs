//! Implements an ask for a harness that has none: the call is blocked until the user runs `gate approve`.

use std::cell::OnceCell;
use std::path::Path;

use serde_json::Value;

use crate::fs::resolve_symlinks;
use crate::harness::claude_code::tools::get_tool_name;
use crate::harness::payload::Payload;
use crate::harness::{self, Harness, Reply};
use crate::state::approvals::ApprovalKey;

/// The approval state of one call.
pub struct Approval<'a> {
    harness: &'static dyn Harness,
    pub payload: &'a Payload,
    cwd: &'a Path,
    consumed: OnceCell<bool>,
}

impl<'a> Approval<'a> {
    pub fn new(payload: &'a Payload, cwd: &'a Path) -> Self {
        Self {
            harness: harness::detect_harness(payload),
            payload,
            cwd,
            consumed: OnceCell::new(),
        }
    }

    /// Identifies the call by its command or, for a file tool, by its whole input.
    pub fn build_key(&self) -> ApprovalKey {
        let input = self.harness.get_tool_input(self.payload);
        let (tool, text) = match (self.harness.parse_request(self.payload), &input["command"]) {
            (Some(call), _) => (get_tool_name(call.shell), call.command.to_owned()),
            (None, Value::String(patch)) => ("patch", patch.clone()),
            (None, _) => ("file tool", format!("{input:#}")),
        };
        ApprovalKey {
            tool: tool.to_owned(),
            directory: resolve_symlinks(self.cwd).to_string_lossy().into_owned(),
            text,
        }
    }

    /// Returns true if the user has approved the call. The first call deletes the stored approval.
    pub fn consume_once(&self) -> bool {
        *self
            .consumed
            .get_or_init(|| self.build_key().consume_approval())
    }

    pub fn is_consumed(&self) -> bool {
        self.consumed.get() == Some(&true)
    }

    /// Records that another registration of the hook has consumed the approval for this call.
    pub fn mark_consumed(&self) {
        self.consumed.get_or_init(|| true);
    }

    /// Adapts `reply` to the harness's capabilities.
    pub fn adapt_reply(&self, reply: Reply) -> Reply {
        let event = self.harness.get_event(self.payload);
        harness::adapt_reply(reply, self.harness.get_capabilities(), event, |reason| {
            if self.consume_once() {
                None
            } else {
                Some(self.request_approval(reason))
            }
        })
    }

    fn request_approval(&self, reason: &str) -> String {
        match self
            .build_key()
            .request_approval(self.harness.get_name().get_display_name(), reason)
        {
            Ok(()) => format!(
                "{reason}\nThis needs the user's approval, so put it to them and do not work around it. Once they \
                 have run `gate approve` in a terminal of their own, make exactly the same call again."
            ),
            Err(error) => format!(
                "{reason}\nThis needs the user's approval, which cannot be recorded ({error}). Ask the user to do it themselves."
            ),
        }
    }
}
