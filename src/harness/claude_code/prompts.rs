//! Determines whether the harness is certain to prompt for a command that no hook decides.
//!
//! The prompt model predicts the likely outcome. Here a false positive loses work, so every allow entry counts,
//! including one in a file that the session is not expected to load.

use super::PermissionEntry;
use super::arguments::CliArguments;
use super::model::{CommandSegment, ModelInput, PromptModel};
use super::registration::iter_array;
use super::settings::{LoadStatus, RuleList, Settings, SettingsFile, SettingsScope};
use crate::harness::PermissionMode;
use crate::harness::allow::Pattern;
use crate::shell::{Script, Shell, Span};

/// The maximum number of leading words that the harness is assumed to strip as wrappers before it matches an entry.
const MAX_WRAPPER_WORDS: usize = 16;

/// The permission modes that never prompt and whose behaviour can carry over into plan mode.
const UNPROMPTED_MODES: [&str; 2] = ["bypassPermissions", "auto"];

/// Returns true if the harness is certain to prompt because of a command that overlaps `span`.
pub fn is_prompt_certain(input: &ModelInput, script: &Script, span: Span) -> bool {
    if can_run_any_command(input.settings, script.shell, input.mode) {
        return false;
    }
    let patterns = collect_allow_patterns(input.settings, script.shell);
    let model = PromptModel::new(input);
    if script.shell == Shell::PowerShell {
        // The harness resolves aliases and ignores case when it matches these entries, which is not modelled.
        return patterns.is_empty() && model.should_prompt_for_powershell(script);
    }
    model
        .predict_prompt(script)
        .uncovered_commands
        .iter()
        .any(|segment| {
            let command_span = segment.command.span;
            let overlaps = command_span.start < span.end && span.start < command_span.end;
            overlaps && !can_match_any_pattern(&patterns, script, segment)
        })
}

/// Returns true if the session may run a command of `shell` with no prompt, whatever the command's text is.
pub fn can_run_any_command(settings: &Settings, shell: Shell, mode: PermissionMode) -> bool {
    settings
        .files
        .iter()
        .any(|file| has_unreadable_rules(file) || has_third_party_hook(file))
        || can_sandbox_auto_allow(settings)
        || collect_allow_patterns(settings, shell).contains(&Pattern("*"))
        || (mode == PermissionMode::Plan && can_plan_without_prompts(settings))
}

/// Returns the allow patterns for `shell` in every settings file. The `Monitor` tool runs bash commands too.
fn collect_allow_patterns(settings: &Settings, shell: Shell) -> Vec<Pattern<'_>> {
    let mut patterns = Vec::new();
    for text in settings
        .files
        .iter()
        .flat_map(|file| file.iter_list(RuleList::Allow))
    {
        let tool = super::tools::get_tool_name(shell);
        patterns.extend(
            PermissionEntry::parse_restriction(text)
                .filter_map(|entry| entry.get_pattern_for_tool(tool)),
        );
        if shell == Shell::Bash {
            patterns.extend(PermissionEntry::parse(text).get_pattern_for_tool("Monitor"));
        }
    }
    patterns
}

/// Returns true if a pattern matches the command's source text or its word values, with any leading words removed.
fn can_match_any_pattern(patterns: &[Pattern], script: &Script, segment: &CommandSegment) -> bool {
    let mut candidates = vec![
        segment.text.to_string(),
        script.get_text(segment.command.span).to_owned(),
    ];
    let values = segment.get_word_values(script);
    candidates
        .extend((0..values.len().min(MAX_WRAPPER_WORDS)).map(|index| values[index..].join(" ")));
    patterns.iter().any(|pattern| {
        candidates
            .iter()
            .any(|candidate| pattern.matches(candidate))
    })
}

fn has_unreadable_rules(file: &SettingsFile) -> bool {
    file.get_error().is_some()
        || (file.scope == SettingsScope::Managed && !file.as_json()["policyHelper"].is_null())
}

/// Returns true if `file` registers another program's `PreToolUse` hook. Such a hook can allow the call.
fn has_third_party_hook(file: &SettingsFile) -> bool {
    iter_array(&file.as_json()["hooks"]["PreToolUse"])
        .flat_map(|group| iter_array(&group["hooks"]))
        .any(|hook| !hook.to_string().contains("--hook"))
}

/// Returns true if a sandbox is enabled and `autoAllowBashIfSandboxed` is not explicitly false. The
/// harness's default for that key may change.
fn can_sandbox_auto_allow(settings: &Settings) -> bool {
    let mut is_enabled = false;
    let mut is_auto_allow_disabled = false;
    for file in &settings.files {
        let sandbox = &file.as_json()["sandbox"];
        is_enabled |= sandbox["enabled"] == true;
        match sandbox["autoAllowBashIfSandboxed"].as_bool() {
            Some(true) => return true,
            Some(false) => {
                is_auto_allow_disabled |=
                    file.load_status == LoadStatus::Loaded && file.schema_error.is_none()
            }
            None => {}
        }
    }
    is_enabled && !is_auto_allow_disabled
}

/// Returns true if the session was started in, or may switch to, one of [`UNPROMPTED_MODES`].
fn can_plan_without_prompts(settings: &Settings) -> bool {
    let is_configured = settings
        .files
        .iter()
        .map(SettingsFile::as_json)
        .any(|json| {
            json["useAutoModeDuringPlan"] == true
                || json["skipAutoPermissionPrompt"] == true
                || UNPROMPTED_MODES
                    .iter()
                    .any(|mode| json["permissions"]["defaultMode"] == *mode)
        });
    let Ok(arguments) = CliArguments::from_session() else {
        return true;
    };
    is_configured
        || arguments.has_option("--dangerously-skip-permissions")
        || arguments.has_option("--allow-dangerously-skip-permissions")
        || arguments
            .iter_values("--permission-mode")
            .any(|mode| UNPROMPTED_MODES.contains(&mode))
}
