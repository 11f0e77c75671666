//! A call that a user describes on the command line, and that is never run.

use std::borrow::Cow;
use std::path::Path;

use serde_json::json;

use super::{Evaluation, ToolCall, evaluate_request};
use crate::config::Profile;
use crate::harness::ShellRequest;
use crate::harness::claude_code::tools::{self, get_tool_name};
use crate::policy::EvaluationScope;
use crate::project::Project;
use crate::shell::Shell;

pub struct SimulatedCall<'a> {
    pub shell: Shell,
    pub command: &'a str,
    pub background: bool,
    /// The permission mode, as a payload names it.
    pub mode: &'a str,
    pub cwd: &'a Path,
}

impl SimulatedCall<'_> {
    pub fn evaluate(&self, project: &Project, profile: Profile) -> Evaluation {
        evaluate_request(project, self.cwd, profile, self, EvaluationScope::Explained)
    }
}

impl ToolCall for SimulatedCall<'_> {
    fn get_request(&self) -> Option<ShellRequest<'_>> {
        Some(ShellRequest {
            is_background: self.background,
            mode: tools::parse_mode(self.mode),
            ..ShellRequest::new(self.shell, self.command)
        })
    }

    fn build_rule_payload(&self, replacement: Option<&str>) -> Option<Cow<'_, [u8]>> {
        let mut input = json!({ "command": replacement.unwrap_or(self.command) });
        if self.background {
            input["run_in_background"] = true.into();
        }
        let payload = json!({
            "hook_event_name": "PreToolUse",
            "cwd": self.cwd.to_string_lossy(),
            "permission_mode": self.mode,
            "tool_name": get_tool_name(self.shell),
            "tool_input": input,
        });
        Some(payload.to_string().into_bytes().into())
    }
}
