//! Tests the shipped plugin and hook templates in the real CLI.

use serde_json::{Value, json};

use crate::sandbox::{MARKETPLACE, REPO, Sandbox, create_shell_hook, parse_json_lines};
use crate::session::Outcome::{Blocked, Executed, Prompted};
use crate::session::{Script, create_bash_call, create_text_block, create_tool_call};

fn create_plugin_sandbox() -> Sandbox {
    Sandbox::new().with_plugin()
}

/// Parses a hook `template`, including its comment keys, with the binary's path replaced by `gate`
/// on PATH.
fn parse_hook_template(template: &str) -> Value {
    let template = template
        .replace("${CLAUDE_PROJECT_DIR}/@", "@")
        .replace("@GATE_SDK_NATIVE_BIN@", "gate");
    serde_json::from_str(&template).unwrap()
}

fn create_opt_in_sandbox() -> Sandbox {
    Sandbox::new().with_settings(parse_hook_template(include_str!(
        "../../templates/settings-hooks-opt-in.json"
    )))
}

#[test]
fn marketplace_and_plugin_pass_validation() {
    let sandbox = Sandbox::new();
    sandbox.run_checked(&["claude", "plugin", "validate", MARKETPLACE]);
    let validation_output = sandbox.run_checked(&[
        "claude",
        "plugin",
        "validate",
        &format!("{MARKETPLACE}/templates/plugin"),
    ]);
    assert!(
        validation_output.contains("guard-kit:triage"),
        "{validation_output}"
    );
}

#[test]
fn block_message_is_sent_to_model() {
    let session = create_plugin_sandbox().run_session(Script::from_turns([create_bash_call(
        "call",
        "git rm -f a.txt",
    )]));
    assert_eq!(session.get_outcome("call"), Blocked);
    let result = session.get_result("call");
    assert!(
        result.contains("shell-guard: ") && result.contains("(rule rm_tracked)"),
        "{result}"
    );
}

#[test]
fn grant_skips_prompt() {
    let script = Script::from_turns([create_bash_call("call", "awk '{print $2}' a.txt | sort")]);
    assert_eq!(
        Sandbox::new()
            .run_session(script.clone())
            .get_outcome("call"),
        Prompted
    );
    let session = create_plugin_sandbox().run_session(script);
    assert_eq!(
        (
            session.get_outcome("call"),
            session.get_result("call").trim()
        ),
        (Executed, "beta")
    );
}

#[test]
fn rewrite_preserves_timeout() {
    let mut settings = parse_hook_template(include_str!("../../templates/settings-hooks.json"));
    settings["hooks"]["PostToolUse"] =
        json!([{ "hooks": [create_shell_hook("cat >> /smoke/executed")] }]);
    settings["permissions"] = json!({ "allow": ["Bash(bash scripts/check-*.sh)"] });
    let sandbox = Sandbox::new().with_settings(settings);
    sandbox.write_file("scripts/check-all.sh", "echo checked\n");
    let input = json!({ "command": format!("bash {REPO}/scripts/check-all.sh"), "timeout": 54321 });
    let session = sandbox.run_session(Script::from_turns([create_tool_call(
        "call", "Bash", input,
    )]));
    assert_eq!(
        (
            session.get_outcome("call"),
            session.get_result("call").trim()
        ),
        (Executed, "checked")
    );
    let executed = &parse_json_lines(&sandbox.read_file("/smoke/executed"))[0]["tool_input"];
    assert_eq!(
        *executed,
        json!({ "command": "bash scripts/check-all.sh", "timeout": 54321 })
    );
}

#[test]
fn respelled_command_is_checked_by_harness() {
    let allowed = json!({ "permissions": { "allow": ["Bash(git tag v1)"] } });
    let script = Script::from_turns(
        ["v1", "v2"].map(|name| create_bash_call(name, &format!("git -C {REPO} tag {name}"))),
    );
    assert_eq!(
        Sandbox::new()
            .with_settings(allowed.clone())
            .run_session(script.clone())
            .list_prompted_calls(),
        ["v1", "v2"]
    );
    let sandbox = create_plugin_sandbox().with_settings(allowed);
    assert_eq!(sandbox.run_session(script).list_prompted_calls(), ["v2"]);
    assert_eq!(sandbox.run_checked(&["git", "tag"]), "v1\n");
}

#[test]
fn allow_template_loads_and_excludes_opt_in_commands() {
    let template = include_str!("../../templates/settings-allow.json")
        .replace("@GATE_SDK_NATIVE_BIN@", "gate");
    let calls = [
        create_bash_call("listed", "gate --emit knob-roster"),
        create_bash_call("opt_in", "gate --scratch-run .tmp/x.sh"),
    ];
    let session = Sandbox::new()
        .write_file(".claude/settings.json", &template)
        .run_session(Script::from_turns(calls));
    assert_eq!(
        [session.get_outcome("listed"), session.get_outcome("opt_in")],
        [Executed, Prompted]
    );
}

#[test]
fn fallthrough_is_logged() {
    let sandbox = create_plugin_sandbox();
    assert_eq!(
        sandbox
            .run_session(Script::from_turns([create_bash_call("call", "make build")]))
            .get_outcome("call"),
        Prompted
    );
    assert!(
        sandbox
            .run_checked(&["gate", "log", "--verdict", "fallthrough"])
            .contains("make build")
    );
    assert_eq!(
        sandbox.run_checked(&["git", "status", "--porcelain", "--ignored"]),
        ""
    );
}

#[test]
fn powershell_call_is_blocked() {
    let call = create_tool_call(
        "call",
        "PowerShell",
        json!({ "command": "Get-Location; & 'git' rm -f a.txt" }),
    );
    let session = create_plugin_sandbox()
        .with_powershell()
        .run_session(Script::from_turns([call]));
    assert_eq!(session.get_outcome("call"), Blocked);
    assert!(
        session.get_result("call").contains("(rule rm_tracked)"),
        "{}",
        session.get_result("call")
    );
}

#[test]
fn knob_file_write_prompts_despite_edit_rule() {
    let sandbox = create_plugin_sandbox()
        .with_settings(json!({ "permissions": { "allow": ["Edit(scripts/**)"] } }));
    let calls = [
        ("plain", "notes.txt"),
        ("refused", "guard-config.knobs"),
        ("accepted", "guard-config.local.knobs"),
    ]
    .map(|(id, name)| {
        create_tool_call(
            id,
            "Write",
            json!({ "file_path": format!("{REPO}/scripts/{name}"), "content": "# new\n" }),
        )
    });
    let session = sandbox.run_session(Script::from_turns(calls).with_approvals(&["accepted"]));
    assert_eq!(session.list_prompted_calls(), ["refused", "accepted"]);
    let written = [
        "notes.txt",
        "guard-config.knobs",
        "guard-config.local.knobs",
    ]
    .map(|name| sandbox.to_host_path("scripts").join(name).exists());
    assert_eq!(written, [true, false, true]);
}

#[test]
fn malformed_envelope_is_rejected_once() {
    let turns = [
        create_text_block(r#"{"summary": 1}"#),
        create_text_block("still prose"),
        create_text_block("never asked for"),
    ];
    let session = create_opt_in_sandbox().run_session(Script::default().with_subagent(turns));
    assert!(session.has_request_text("`summary` must be a string; `handoff` is missing"));
    assert!(
        session.get_result("agent").contains("still prose"),
        "{}",
        session.get_result("agent")
    );
}

#[test]
fn well_formed_envelope_is_accepted() {
    let envelope = json!({ "summary": "all-done", "handoff": "", "confidence": "high", "findings": [], "risks": [] });
    let session = create_opt_in_sandbox()
        .run_session(Script::default().with_subagent([create_text_block(&envelope.to_string())]));
    assert!(
        session.get_result("agent").contains("all-done")
            && !session.has_request_text("envelope-guard")
    );
}

#[test]
fn wakeup_is_blocked_and_logged() {
    let sandbox = create_opt_in_sandbox();
    let input =
        json!({ "delaySeconds": 60, "reason": "to check", "prompt": "look again", "noop": false });
    let session = sandbox.run_session(Script::from_turns([create_tool_call(
        "call",
        "ScheduleWakeup",
        input,
    )]));
    assert!(
        session.get_result("call").contains("wakeup-guard: "),
        "{}",
        session.get_result("call")
    );
    assert!(
        sandbox
            .read_file(".workflow/wakeup-attempts.log")
            .contains("look again")
    );
}

#[test]
fn incomplete_escalation_message_gets_advice() {
    let input = json!({ "to": "main", "summary": "A question", "message": "Question: go on?" });
    let session = create_opt_in_sandbox().run_session(
        Script::default().with_subagent([create_tool_call("ask", "SendMessage", input)]),
    );
    assert!(
        session.has_request_text("lacks Options, Recommendation, Evidence"),
        "{}",
        session.get_result("ask")
    );
}

#[test]
fn doctor_detects_installed_plugin() {
    let sandbox = create_plugin_sandbox();
    let report: Value =
        serde_json::from_str(&sandbox.run_checked(&["gate", "--doctor", "--json"])).unwrap();
    assert_eq!(report["profile"]["name"], "quiet");
    assert_eq!(
        report["harness"]["installed"],
        report["harness"]["observed"]
    );
    sandbox.run_checked(&["claude", "plugin", "disable", "guard-kit@guard-kit"]);
    assert_eq!(sandbox.run(&["gate", "--doctor"]).status.code(), Some(1));
}

#[test]
fn doctor_fails_when_marketplace_is_moved() {
    let sandbox = Sandbox::new();
    sandbox.run_checked(&["cp", "-r", MARKETPLACE, "/smoke/clone"]);
    let sandbox = sandbox.with_plugin_from("/smoke/clone");
    let script = Script::from_turns([create_bash_call("call", "git rm -f a.txt")]);

    sandbox.run_checked(&["mv", "/smoke/clone", "/smoke/moved"]);
    assert_eq!(
        sandbox.run_session(script.clone()).get_outcome("call"),
        Prompted
    );
    let report = sandbox.run(&["gate", "doctor"]);
    assert_eq!(report.status.code(), Some(1));
    assert!(
        String::from_utf8_lossy(&report.stdout).contains("claude plugin marketplace add"),
        "{report:?}"
    );

    sandbox.run_checked(&["claude", "plugin", "marketplace", "add", "/smoke/moved"]);
    assert_eq!(sandbox.run_session(script).get_outcome("call"), Blocked);
    sandbox.run_checked(&["gate", "doctor"]);
}
