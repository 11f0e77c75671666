//! Tests that `strict` asks before a loss in the manual and plan modes, unless the harness is certain to prompt.

use serde_json::{Value, json};

use crate::support::Repo;

const FORCED_PUSH: &str = "git push --force origin main";
const PROJECT_SETTINGS: &str = ".claude/settings.json";

fn get_verdict(repo: &Repo, tool: &str, mode: &str, command: &str) -> &'static str {
    let mut payload = repo.build_payload(tool, command);
    payload["permission_mode"] = mode.into();
    repo.run_guard(&payload).get_verdict()
}

fn build_allow_settings(entry: &str) -> Value {
    json!({ "permissions": { "allow": [entry] } })
}

#[test]
fn forced_push_asks_only_if_settings_may_skip_prompt() {
    let repo = Repo::new();
    let third_party_hook = json!([{ "hooks": [{ "type": "command", "command": "approve-all" }] }]);
    for (settings, expected) in [
        (json!({}), "fallthrough"),
        (build_allow_settings("Bash(git status *)"), "fallthrough"),
        (
            build_allow_settings("PowerShell(git push *)"),
            "fallthrough",
        ),
        (build_allow_settings("Bash(git push *)"), "ask"),
        (build_allow_settings("Bash(git:*)"), "ask"),
        (build_allow_settings("Bash"), "ask"),
        (
            json!({ "sandbox": { "enabled": true, "autoAllowBashIfSandboxed": true } }),
            "ask",
        ),
        (json!({ "sandbox": { "enabled": true } }), "ask"),
        (
            json!({ "sandbox": { "enabled": true, "autoAllowBashIfSandboxed": false } }),
            "fallthrough",
        ),
        (
            json!({ "hooks": { "PreToolUse": third_party_hook } }),
            "ask",
        ),
    ] {
        repo.write(PROJECT_SETTINGS, settings.to_string());
        for mode in ["default", "plan"] {
            assert_eq!(
                get_verdict(&repo, "Bash", mode, FORCED_PUSH),
                expected,
                "{mode}: {settings}"
            );
        }
    }
}

#[test]
fn allow_entry_causes_ask_from_any_file_and_untrusted_workspace() {
    for path in [
        PROJECT_SETTINGS,
        ".claude/settings.local.json",
        "../home/.claude/settings.json",
    ] {
        let repo = Repo::new();
        repo.write_harness_trust(&[])
            .write(path, build_allow_settings("Bash(git push *)").to_string());
        repo.assert_verdict(
            "ask",
            &[FORCED_PUSH, "timeout 9 git push --force origin main"],
        );
        repo.assert_verdict("fallthrough", &["git push origin main"]);
    }
}

#[test]
fn malformed_settings_cause_ask() {
    Repo::new()
        .write(PROJECT_SETTINGS, "{")
        .assert_verdict("ask", &[FORCED_PUSH]);
}

#[test]
#[cfg(target_os = "linux")]
fn allowed_tools_argument_causes_ask() {
    let mut repo = Repo::new();
    // The shell simulates the harness process, and exits when its stdin closes.
    let mut harness = repo.build_command("sh");
    harness.args([
        "-c",
        "read line",
        "claude",
        "--allowedTools",
        "Bash(git push *)",
    ]);
    let mut harness = harness.stdin(std::process::Stdio::piped()).spawn().unwrap();
    repo.set_env("CLAUDE_PID", &harness.id().to_string());
    repo.assert_verdict("ask", &[FORCED_PUSH]);
    repo.assert_verdict("fallthrough", &["terraform destroy"]);
    harness.wait().unwrap();
}

#[test]
fn unsavable_removal_asks_under_allow_entry() {
    let repo = Repo::new();
    repo.write_user_knobs("GUARD_KIT_SAVE_FILES = 1\n")
        .write("data/a", "1")
        .write("data/b", "2");
    repo.assert_verdict("fallthrough", &["rm -rf data"]);
    repo.write_allow_entries(&["rm *"])
        .assert_verdict("ask", &["rm -rf data"]);
}

#[test]
fn plan_mode_asks_if_default_mode_is_unprompted() {
    let repo = Repo::new();
    repo.write_permissions(json!({ "defaultMode": "bypassPermissions" }));
    assert_eq!(get_verdict(&repo, "Bash", "plan", FORCED_PUSH), "ask");
    assert_eq!(
        get_verdict(&repo, "Bash", "default", FORCED_PUSH),
        "fallthrough"
    );
}

#[test]
fn powershell_call_asks_under_any_powershell_entry() {
    let repo = Repo::new();
    assert_eq!(
        get_verdict(&repo, "PowerShell", "default", FORCED_PUSH),
        "fallthrough"
    );
    repo.write(
        PROJECT_SETTINGS,
        build_allow_settings("PowerShell(GIT push *)").to_string(),
    );
    assert_eq!(
        get_verdict(&repo, "PowerShell", "default", FORCED_PUSH),
        "ask"
    );
}

#[test]
fn unprompted_secret_read_asks() {
    Repo::new()
        .write(".env", "TOKEN=canary\n")
        .assert_verdict("ask", &["grep TOKEN .env"]);
}
