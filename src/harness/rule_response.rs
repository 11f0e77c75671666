//! The JSON object that a project's rule command prints. Its keys are those of Claude Code's hook protocol,
//! whichever harness is running.

use serde_json::Value;

use super::{HookDecision, Reply};
use crate::verdict::Verdict;

pub struct RuleResponse(Value);

impl RuleResponse {
    /// Parses `stdout`. Invalid JSON yields a response with no decision.
    pub fn parse(stdout: &[u8]) -> Self {
        Self(serde_json::from_slice(stdout).unwrap_or_default())
    }

    fn get_output(&self, key: &str) -> &Value {
        &self.0["hookSpecificOutput"][key]
    }

    pub fn get_verdict(&self) -> Verdict {
        let has_new_input = !self.get_output("updatedInput").is_null();
        match (
            self.get_output("permissionDecision").as_str(),
            self.0["decision"].as_str(),
        ) {
            (Some("deny"), _) | (_, Some("block")) => Verdict::Block,
            (Some("ask"), _) => Verdict::Ask,
            (Some("allow"), _) | (None, Some("approve")) if has_new_input => Verdict::Rewrite,
            (Some("allow"), _) | (None, Some("approve")) => Verdict::Allow,
            _ if has_new_input => Verdict::Respell,
            _ => Verdict::Advise,
        }
    }

    pub fn get_reason(&self) -> &str {
        let reasons = [
            self.get_output("permissionDecisionReason"),
            &self.0["reason"],
            self.get_output("additionalContext"),
        ];
        reasons
            .into_iter()
            .find_map(Value::as_str)
            .unwrap_or_default()
    }

    /// Returns the command that runs instead of the original one.
    pub fn get_replacement(&self) -> Option<&str> {
        self.get_output("updatedInput")["command"].as_str()
    }

    /// Returns true if the response grants or changes the call without stopping it.
    pub fn is_call_permitted(&self) -> bool {
        match self.get_output("permissionDecision").as_str() {
            Some(decision) => decision == "allow",
            None => self.0["decision"] == "approve" || !self.get_output("updatedInput").is_null(),
        }
    }

    /// Converts the response for a harness that has another protocol. The strictest key applies.
    pub fn to_reply(&self) -> Reply {
        let reason = self.get_reason().to_owned();
        let decision = match self.get_verdict() {
            _ if self.0["continue"] == false => {
                HookDecision::Block(self.0["stopReason"].as_str().map_or(reason, str::to_owned))
            }
            Verdict::Block => HookDecision::Block(reason),
            Verdict::Ask => HookDecision::Ask(reason),
            Verdict::Allow | Verdict::Rewrite => HookDecision::Allow(reason),
            Verdict::Advise | Verdict::Respell | Verdict::FallThrough => HookDecision::Undecided,
        };
        Reply {
            decision,
            replacement: self.get_replacement().map(str::to_owned),
            notes: Vec::from_iter(
                self.get_output("additionalContext")
                    .as_str()
                    .map(str::to_owned),
            ),
            notices: Vec::from_iter(self.0["systemMessage"].as_str().map(str::to_owned)),
        }
    }
}
