//! The schema errors for which the harness ignores an entire settings file that is valid JSON.
//!
//! The harness tolerates an unknown key, an invalid rule in a list, and an invalid hook for most
//! events.

use serde_json::Value;

use crate::harness::claude_code::registration::iter_array;
use crate::word_set::WordSet;

/// An error that invalidates a settings file. `description` completes "the file has …".
#[derive(Debug)]
pub struct SchemaError {
    pub description: String,
    pub fix: String,
}

const STRING_KEYS: WordSet = WordSet::new(
    "$schema model advisorModel agent language outputStyle apiKeyHelper awsAuthRefresh \
    awsCredentialExport gcpAuthRefresh otelHeadersHelper plansDirectory autoMemoryDirectory minimumVersion \
    attribution.commit attribution.pr",
);
const BOOLEAN_KEYS: WordSet = WordSet::new(
    "includeCoAuthoredBy includeGitInstructions enableAllProjectMcpServers disableAllHooks \
    alwaysThinkingEnabled spinnerTipsEnabled respectGitignore skipWebFetchPreflight autoMemoryEnabled fastMode \
    prefersReducedMotion showThinkingSummaries skipDangerousModePermissionPrompt syntaxHighlightingDisabled \
    promptSuggestionEnabled verbose showTurnDuration autoCompactEnabled voiceEnabled allowManagedHooksOnly \
    allowManagedPermissionRulesOnly permissions.blockReadsOutsideWorkingDirectories sandbox.enabled \
    sandbox.autoAllowBashIfSandboxed sandbox.allowUnsandboxedCommands",
);
const STRING_ARRAY_KEYS: WordSet = WordSet::new(
    "companyAnnouncements availableModels claudeMdExcludes allowedHttpHookUrls \
    permissions.additionalDirectories sandbox.excludedCommands sandbox.network.allowedDomains",
);
const OBJECT_KEYS: WordSet = WordSet::new(
    "env permissions sandbox sandbox.network autoMode worktree modelOverrides \
    pluginConfigs spinnerVerbs",
);

pub fn find_schema_error(json: &Value) -> Option<SchemaError> {
    find_hook_error(json).or_else(|| find_member_error("", json))
}

fn find_member_error(prefix: &str, json: &Value) -> Option<SchemaError> {
    json.as_object()?.iter().find_map(|(name, value)| {
        let key = format!("{prefix}{name}");
        match describe_expected_value(&key, value) {
            Some(expected) => Some(SchemaError {
                description: format!("a wrong value for {key:?}"),
                fix: format!("make it {expected}"),
            }),
            None if WordSet::new("permissions sandbox sandbox.network attribution")
                .contains(&key) =>
            {
                find_member_error(&(key + "."), value)
            }
            None => None,
        }
    })
}

/// Returns a description of the expected value of `key` if `value` is invalid.
fn describe_expected_value(key: &str, value: &Value) -> Option<String> {
    let (is_valid, expected) = match key {
        "permissions.allow" | "permissions.ask" | "permissions.deny" => {
            (value.is_array(), "an array")
        }
        "permissions.defaultMode" => {
            return describe_expected_choice(
                value,
                "default manual acceptEdits plan auto dontAsk bypassPermissions",
            );
        }
        "permissions.disableBypassPermissionsMode"
        | "permissions.disableAutoMode"
        | "disableAutoMode" => {
            return describe_expected_choice(value, "disable");
        }
        "autoUpdatesChannel" => return describe_expected_choice(value, "latest stable rc"),
        "defaultShell" => return describe_expected_choice(value, "bash powershell"),
        "cleanupPeriodDays" => (
            value.as_u64().is_some_and(|days| days > 0),
            "a whole number above 0",
        ),
        "feedbackSurveyRate" => (
            value
                .as_f64()
                .is_some_and(|rate| (0.0..=1.0).contains(&rate)),
            "0 to 1",
        ),
        "attribution" => (value.is_object() || value.is_boolean(), "an object"),
        "statusLine" | "fileSuggestion" => (
            value["type"] == "command" && value["command"].is_string(),
            "an object with \"type\": \"command\" and a \"command\"",
        ),
        "enabledPlugins" => (
            value.as_object().is_some_and(|plugins| {
                plugins
                    .values()
                    .all(|state| state.is_boolean() || state.is_array())
            }),
            "an object with true or false for each plugin",
        ),
        _ if OBJECT_KEYS.contains(key) => (value.is_object(), "an object"),
        _ if STRING_KEYS.contains(key) => (value.is_string(), "a string"),
        _ if BOOLEAN_KEYS.contains(key) => (value.is_boolean(), "true or false"),
        _ if STRING_ARRAY_KEYS.contains(key) => (is_string_array(value), "an array of strings"),
        _ => return None,
    };
    if is_valid {
        None
    } else {
        Some(expected.to_owned())
    }
}

/// Returns the space-separated `choices` as a phrase if `value` is not one of them.
fn describe_expected_choice(value: &Value, choices: &str) -> Option<String> {
    match value.as_str() {
        Some(word) if WordSet::new(choices).contains(word) => None,
        _ => Some(choices.replace(' ', " or ")),
    }
}

fn is_string_array(value: &Value) -> bool {
    value
        .as_array()
        .is_some_and(|members| members.iter().all(Value::is_string))
}

/// Returns the first error in a hook that can block a call. The harness ignores the whole file
/// rather than skip such a hook.
fn find_hook_error(json: &Value) -> Option<SchemaError> {
    ["PreToolUse", "PermissionRequest"]
        .into_iter()
        .find_map(|event| {
            let mut others = json
                .as_object()?
                .iter()
                .filter(|(key, _)| *key != "hooks")
                .map(|(_, value)| value);
            let (problem, fix) = match &json["hooks"][event] {
                _ if has_event_hooks(json, event)
                    || others.any(|value| has_event_hooks(value, event)) =>
                {
                    ("outside \"hooks\"", "move it under \"hooks\", or remove it")
                }
                Value::Null => return None,
                Value::Array(groups) => groups.iter().find_map(find_group_error)?,
                _ => ("that is not in an array", "put its group in an array"),
            };
            Some(SchemaError {
                description: format!("a {event} hook {problem}"),
                fix: fix.to_owned(),
            })
        })
}

fn has_event_hooks(json: &Value, event: &str) -> bool {
    iter_array(&json[event]).next().is_some()
}

fn find_group_error(group: &Value) -> Option<(&'static str, &'static str)> {
    if !group["hooks"].is_array() || !group.get("matcher").is_none_or(Value::is_string) {
        return Some((
            "in a malformed group",
            "give the group a \"hooks\" array, and a string as any \"matcher\"",
        ));
    }
    iter_array(&group["hooks"]).find_map(|hook| {
        let required_key = match hook["type"].as_str() {
            None => return Some(("with no \"type\"", "add \"type\": \"command\" to it")),
            Some("command") => "command",
            Some("prompt" | "agent") => "prompt",
            Some("http") => "url",
            Some("mcp_tool") => "tool",
            Some(_) => return Some(("of an unknown \"type\"", "correct its \"type\"")),
        };
        let is_valid = hook[required_key].is_string()
            && hook
                .get("timeout")
                .is_none_or(|seconds| seconds.as_f64().is_some_and(|seconds| seconds > 0.0))
            && hook.get("args").is_none_or(is_string_array)
            && hook.get("if").is_none_or(Value::is_string)
            && hook.get("async").is_none_or(Value::is_boolean);
        if is_valid {
            return None;
        }
        Some((
            "with a missing or wrongly typed value",
            "check its command, args and timeout",
        ))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn schema_errors_match_observed_harness_behavior() {
        let ignored = r#"{"model":5} {"model":null} {"cleanupPeriodDays":"30"} {"cleanupPeriodDays":0}
            {"statusLine":{"command":"x"}} {"enabledPlugins":{"a@b":"yes"}} {"sandbox":{"enabled":"true"}}
            {"sandbox":{"network":{"allowedDomains":"x"}}} {"includeCoAuthoredBy":"no"} {"env":"x"}
            {"attribution":{"commit":false}} {"defaultShell":"x"} {"disableAutoMode":true}
            {"permissions":{"additionalDirectories":[5]}} {"permissions":{"defaultMode":"delegate"}}
            {"permissions":{"deny":null}} {"permissions":{"disableBypassPermissionsMode":true}}
            {"hooks":{"PreToolUse":{}}} {"hooks":{"PermissionRequest":[{"command":"x"}]}}
            {"hooks":{"PreToolUse":[{"matcher":5,"hooks":[]}]}} {"hooks":{"PreToolUse":[{"hooks":[{"type":"z"}]}]}}
            {"hooks":{"PreToolUse":[{"hooks":[{"type":"command"}]}]}}
            {"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"x","timeout":"5"}]}]}}"#;
        let loaded = r#"{"z":1,"//":["a"]} {"env":{"A":1,"B":null}} {"effortLevel":"x"} {"theme":5} {"hooks":"x"}
            {"attribution":false} {"hooks":{"PostToolUse":[{"command":"x"}],"Nope":[]}}
            {"permissions":{"allow":[5,"bash(x"],"z":1,"defaultMode":"manual"}}"#;
        for (documents, is_invalid) in [(ignored, true), (loaded, false)] {
            for json in serde_json::Deserializer::from_str(documents)
                .into_iter()
                .map(Result::unwrap)
            {
                assert_eq!(find_schema_error(&json).is_some(), is_invalid, "{json}");
            }
        }
    }
}
