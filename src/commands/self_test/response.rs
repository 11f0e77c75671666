//! Converts a hook's exit status and output to a decision table verdict.

use std::fmt;
use std::process::Output;

use serde_json::{Map, Value};

use crate::harness::RuleResponse;
use crate::policy::Rule;
use crate::text;
use crate::verdict::Verdict;

#[derive(Debug)]
pub struct HookResponse {
    /// The error is `exit<status>`, `unknown` or a description, and matches no expectation.
    pub verdict: Result<Verdict, String>,
    /// True if the call is granted, which is also possible with an `advise` verdict.
    pub grants: bool,
    pub message: String,
}

impl HookResponse {
    pub fn from_output(output: &Output) -> Self {
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        let (verdict, message) = match output.status.code() {
            Some(0) if output.stdout.trim_ascii().is_empty() => {
                (Ok(Verdict::FallThrough), String::new())
            }
            Some(0) => return Self::from_envelope(&output.stdout),
            Some(2) => (Ok(Verdict::Block), stderr),
            Some(code) => (Err(format!("exit{code}")), stderr),
            None => (Err(output.status.to_string()), stderr),
        };
        Self {
            verdict,
            grants: false,
            message,
        }
    }

    pub fn from_verdict(verdict: Verdict, message: String) -> Self {
        Self {
            verdict: Ok(verdict),
            grants: verdict.is_grant(),
            message,
        }
    }

    pub fn from_error(cause: String) -> Self {
        Self {
            verdict: Err(cause),
            grants: false,
            message: String::new(),
        }
    }

    fn from_envelope(stdout: &[u8]) -> Self {
        let json = Value::Object(serde_json::from_slice::<Map<_, _>>(stdout).unwrap_or_default());
        let envelope = &json["hookSpecificOutput"];
        let grants = envelope["permissionDecision"] == "allow";
        let context = envelope["additionalContext"].as_str();
        let has_updated_input = !envelope["updatedInput"].is_null();
        let reason = envelope["permissionDecisionReason"]
            .as_str()
            .unwrap_or_default();
        let (verdict, message) = match context {
            _ if envelope["permissionDecision"] == "ask" => (Ok(Verdict::Ask), reason.into()),
            _ if RuleResponse::parse(stdout).get_verdict() == Verdict::Block => {
                (Ok(Verdict::Block), reason.into())
            }
            _ if has_updated_input && envelope["permissionDecision"].is_null() => {
                (Ok(Verdict::Respell), "".into())
            }
            _ if has_updated_input => (Ok(Verdict::Rewrite), reason.into()),
            // The guard reports its internal errors as advice.
            Some(context) if context.contains("internal fault") => {
                (Err("a fault".into()), context.into())
            }
            Some(context) => (Ok(Verdict::Advise), context.into()),
            None if grants => (Ok(Verdict::Allow), reason.into()),
            None if envelope.is_null() && json["systemMessage"].is_string() => {
                (Ok(Verdict::FallThrough), "".into())
            }
            None => (
                Err("unknown".into()),
                String::from_utf8_lossy(stdout).into_owned(),
            ),
        };
        Self {
            verdict,
            grants,
            message,
        }
    }

    /// Returns the rule named at the end of `message`.
    pub fn find_named_rule(&self) -> Option<&'static Rule> {
        Rule::from_name(
            self.message
                .trim_end()
                .strip_suffix(')')?
                .rsplit_once("(rule ")?
                .1,
        )
    }
}

impl fmt::Display for HookResponse {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.verdict, self.find_named_rule()) {
            (Ok(verdict), Some(rule)) => write!(f, "{}:{}", verdict.as_str(), rule.name),
            (Ok(verdict), None) => f.write_str(verdict.as_str()),
            (Err(error), _) if self.message.trim().is_empty() => f.write_str(error),
            (Err(error), _) => write!(
                f,
                "{error} ({})",
                text::truncate_for_display(self.message.trim(), 200)
            ),
        }
    }
}
