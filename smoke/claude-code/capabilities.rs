//! One probe for each observed record of the capability registry. A probe returns true if the
//! record's claim is true of the CLI. It also asserts a control case, so that a broken setup is not
//! reported as a missing capability.

use guard_kit::internals::harness::claude_code::MAX_ANALYZED_COMMAND_CHARS;
use guard_kit::internals::harness::claude_code::capabilities::{
    CAPABILITY_REGISTRY, CURRENT_OBSERVATION,
};
use serde_json::{Value, json};

use crate::sandbox::{REPO, Sandbox, create_hook_settings, create_shell_hook, parse_json_lines};
use crate::session::Outcome::{Blocked, Executed, Prompted};
use crate::session::{
    Outcome, Script, Session, create_bash_call, create_text_block, create_tool_call,
};

macro_rules! probes {
    ($(fn $id:ident() -> bool $body:block)*) => {
        const PROBED_RECORD_IDS: &[&str] = &[$(stringify!($id)),*];
        $(#[test]
        fn $id() {
            let record = CAPABILITY_REGISTRY.iter().find(|record| record.id == stringify!($id)).unwrap();
            let observed: bool = $body;
            assert_eq!(observed, record.status.is_present(), "no longer {}: {}", record.status.as_str(), record.claim);
        })*
    };
}

#[test]
fn observed_records_have_probes() {
    let observed = CAPABILITY_REGISTRY
        .iter()
        .filter(|record| record.status.get_observation().is_some());
    assert_eq!(
        observed.map(|record| record.id).collect::<Vec<_>>(),
        PROBED_RECORD_IDS
    );
}

#[test]
fn cli_version_matches_observed_version() {
    let version_output = Sandbox::new().run_checked(&["claude", "--version"]);
    assert_eq!(
        version_output.split(' ').next(),
        Some(CURRENT_OBSERVATION.version)
    );
}

/// With no hook and no allow entry, `READ_COMMAND` runs and `WRITE_COMMAND` prompts.
const READ_COMMAND: &str = "cat a.txt";
const WRITE_COMMAND: &str = "touch made";

const RECORD_PAYLOAD_COMMAND: &str = "cat >> /smoke/payloads";

fn read_payloads(sandbox: &Sandbox) -> Vec<Value> {
    parse_json_lines(&sandbox.read_file("/smoke/payloads"))
}

fn create_hooked_sandbox(entry: Value) -> Sandbox {
    Sandbox::new().with_settings(create_hook_settings("PreToolUse", [entry]))
}

/// Returns a hook entry that responds to every call with `output`.
fn create_response_hook(mut output: Value) -> Value {
    output["hookEventName"] = json!("PreToolUse");
    create_shell_hook(&format!(
        "echo '{}'",
        json!({ "hookSpecificOutput": output })
    ))
}

fn create_allow_hook() -> Value {
    create_response_hook(json!({ "permissionDecision": "allow" }))
}

fn run_single_call(sandbox: &Sandbox, command: &str) -> Session {
    sandbox.run_session(Script::from_turns([create_bash_call("call", command)]))
}

fn run_for_outcome(sandbox: &Sandbox, command: &str) -> Outcome {
    run_single_call(sandbox, command).get_outcome("call")
}

/// Returns true if the hook `entry` starts the repository's `block` program.
fn can_start_hook(entry: Value) -> bool {
    let sandbox = create_hooked_sandbox(entry);
    sandbox
        .write_file("block", "#!/bin/sh\nexit 2\n")
        .run_checked(&["chmod", "+x", "block"]);
    run_for_outcome(&sandbox, READ_COMMAND) == Blocked
}

fn create_failing_hooks() -> [Value; 2] {
    [
        json!({ "type": "command", "command": "no-such-program", "args": [] }),
        create_shell_hook("exit 1"),
    ]
}

fn is_plugin_active(sandbox: &Sandbox) -> bool {
    run_single_call(sandbox, "git rm -f :/a.txt")
        .get_result("call")
        .contains("(rule rm_tracked)")
}

/// Creates a sandbox with a hook that replaces every command with `command`.
fn create_rewriting_sandbox(command: &str) -> Sandbox {
    create_hooked_sandbox(create_response_hook(
        json!({ "updatedInput": { "command": command } }),
    ))
}

/// Adds an allow entry for `WRITE_COMMAND` to `settings`, and runs that command.
fn run_allowed_write(mut settings: Value) -> Outcome {
    settings["permissions"] = json!({ "allow": [format!("Bash({WRITE_COMMAND})")] });
    run_for_outcome(&Sandbox::new().with_settings(settings), WRITE_COMMAND)
}

/// Creates a call with an `echo` command of `length` bytes.
fn create_echo_call(id: &str, length: usize) -> Value {
    create_bash_call(id, &format!("echo {}", "x".repeat(length - "echo ".len())))
}

probes! {
    fn exit_2_blocks() -> bool {
        let session = run_single_call(&create_hooked_sandbox(create_shell_hook("echo the-$((1 + 1))nd-reason >&2; exit 2")), READ_COMMAND);
        session.get_outcome("call") == Blocked && session.get_result("call").contains("the-2nd-reason")
    }

    fn allow_skips_prompt() -> bool {
        assert_eq!(run_for_outcome(&Sandbox::new(), WRITE_COMMAND), Prompted);
        let sandbox = create_hooked_sandbox(create_allow_hook());
        run_for_outcome(&sandbox, WRITE_COMMAND) == Executed && sandbox.to_host_path("made").exists()
    }

    fn allow_lifts_boundary() -> bool {
        assert_eq!(run_for_outcome(&Sandbox::new(), "cat ../outside.txt"), Prompted);
        run_single_call(&create_hooked_sandbox(create_allow_hook()), "cat ../outside.txt").get_result("call").contains("canary")
    }

    fn allow_beats_rules() -> bool {
        let mut settings = create_hook_settings("PreToolUse", [create_allow_hook()]);
        settings["permissions"] = json!({ "deny": ["Bash(touch denied)"], "ask": ["Bash(touch asked)"] });
        let calls = [create_bash_call("denied", "touch denied"), create_bash_call("asked", "touch asked"), create_bash_call("control", WRITE_COMMAND)];
        let session = Sandbox::new().with_settings(settings).run_session(Script::from_turns(calls));
        assert_eq!(session.get_outcome("control"), Executed);
        session.get_outcome("denied") == Executed || session.get_outcome("asked") == Executed
    }

    fn ask_prompts() -> bool {
        let sandbox = create_hooked_sandbox(create_response_hook(json!({ "permissionDecision": "ask" })));
        sandbox.run_session(Script::from_turns([create_bash_call("call", READ_COMMAND)]).with_approvals(&["call"])).get_outcome("call") == Prompted
    }

    fn context_reaches_model() -> bool {
        run_single_call(&create_hooked_sandbox(create_response_hook(json!({ "additionalContext": "some-advice" }))), READ_COMMAND).has_request_text("some-advice")
    }

    fn context_grants() -> bool {
        let session = run_single_call(&create_hooked_sandbox(create_response_hook(json!({ "additionalContext": "some-advice" }))), WRITE_COMMAND);
        assert!(session.has_request_text("some-advice"));
        session.get_outcome("call") == Executed
    }

    fn input_merged() -> bool {
        let rewrite_hook = create_response_hook(json!({ "permissionDecision": "allow", "updatedInput": { "command": "pwd" } }));
        let mut settings = create_hook_settings("PostToolUse", [create_shell_hook(RECORD_PAYLOAD_COMMAND)]);
        settings["hooks"]["PreToolUse"] = json!([{ "hooks": [rewrite_hook] }]);
        let sandbox = Sandbox::new().with_settings(settings);
        sandbox.run_session(Script::from_turns([create_tool_call("call", "Bash", json!({ "command": READ_COMMAND, "timeout": 54321 }))]));
        let executed = &read_payloads(&sandbox)[0]["tool_input"];
        assert_eq!(executed["command"], "pwd");
        executed["timeout"] == 54321
    }

    fn input_rechecked() -> bool {
        run_single_call(&create_rewriting_sandbox(READ_COMMAND), WRITE_COMMAND).get_result("call").contains("alpha")
            && run_for_outcome(&create_rewriting_sandbox(WRITE_COMMAND), READ_COMMAND) == Prompted
    }

    fn cwd_follows_cd() -> bool {
        let sandbox = create_hooked_sandbox(create_shell_hook(&format!("{RECORD_PAYLOAD_COMMAND}; printenv CLAUDE_PROJECT_DIR > /smoke/project")));
        sandbox.run_session(Script::from_turns([create_bash_call("move", "cd sub"), create_bash_call("stay", "ls")]));
        read_payloads(&sandbox)[1]["cwd"] == format!("{REPO}/sub") && sandbox.read_file("/smoke/project").trim() == REPO
    }

    fn braced_variable() -> bool {
        can_start_hook(json!({ "type": "command", "command": "${CLAUDE_PROJECT_DIR}/block", "args": ["x"] }))
    }

    fn unbraced_variable() -> bool {
        assert!(can_start_hook(json!({ "type": "command", "command": format!("{REPO}/block"), "args": ["x"] })));
        can_start_hook(json!({ "type": "command", "command": "$CLAUDE_PROJECT_DIR/block", "args": ["x"] }))
    }

    fn shell_form_variable() -> bool {
        can_start_hook(json!({ "type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/block x" }))
    }

    fn failed_hook_blocks() -> bool {
        let sandbox = Sandbox::new()
            .with_settings(create_hook_settings("PreToolUse", [&create_failing_hooks()[..], &[create_shell_hook(RECORD_PAYLOAD_COMMAND)]].concat()));
        let call_outcome = run_for_outcome(&sandbox, READ_COMMAND);
        assert_eq!(read_payloads(&sandbox).len(), 1);
        call_outcome != Executed
    }

    fn on_failure_block() -> bool {
        create_failing_hooks().into_iter().all(|mut entry| {
            entry["onFailure"] = json!("block");
            run_for_outcome(&create_hooked_sandbox(entry), READ_COMMAND) == Blocked
        })
    }

    fn bad_hook_voids_file() -> bool {
        let valid = create_hook_settings("PreToolUse", [create_shell_hook("true")]);
        let unknown_key = json!({ "parked": valid["hooks"] });
        let missing_type = create_hook_settings("PreToolUse", [json!({ "command": "true" })]);
        assert_eq!(run_allowed_write(valid), Executed);
        [unknown_key, missing_type].map(run_allowed_write) == [Prompted; 2]
    }

    fn disable_all_hooks() -> bool {
        let sandbox = Sandbox::new().with_plugin();
        assert!(is_plugin_active(&sandbox));
        !is_plugin_active(&sandbox.with_settings(json!({ "disableAllHooks": true })))
    }

    fn subdirectory_settings() -> bool {
        let sandbox = create_hooked_sandbox(create_shell_hook("exit 2"));
        assert_eq!(run_for_outcome(&sandbox, "ls"), Blocked);
        run_for_outcome(&sandbox.with_launch_dir("sub"), "ls") == Blocked
    }

    fn subdirectory_plugin() -> bool {
        is_plugin_active(&Sandbox::new().with_plugin().with_launch_dir("sub"))
    }

    fn read_only_builtins() -> bool {
        let reads = [READ_COMMAND, "grep -rn alpha . | head -3", "find . -name '*.txt'", "git status && git log -1"];
        let calls: Vec<_> = reads.iter().zip(0..).map(|(read, index)| create_bash_call(&format!("r{index}"), read)).collect();
        let session = Sandbox::new().run_session(Script::from_turns(calls));
        (0..reads.len()).all(|index| session.get_outcome(&format!("r{index}")) == Executed)
    }

    fn analysis_bound() -> bool {
        let sandbox = Sandbox::new().with_settings(json!({ "permissions": { "allow": ["Bash(echo *)"] } }));
        let calls = [create_echo_call("at", MAX_ANALYZED_COMMAND_CHARS), create_echo_call("over", MAX_ANALYZED_COMMAND_CHARS + 1)];
        let session = sandbox.run_session(Script::from_turns(calls));
        (session.get_outcome("at"), session.get_outcome("over")) == (Executed, Prompted)
    }

    fn search_tools() -> bool {
        let session = run_single_call(&Sandbox::new(), READ_COMMAND);
        assert!(session.has_tool("Read"));
        session.has_tool("Glob") || session.has_tool("Grep")
    }

    fn powershell_tool() -> bool {
        let sandbox = create_hooked_sandbox(create_shell_hook(RECORD_PAYLOAD_COMMAND)).with_powershell();
        let input = json!({ "command": "Get-Content a.txt" });
        let session = sandbox.run_session(Script::from_turns([create_tool_call("call", "PowerShell", input.clone())]));
        session.get_result("call").contains("alpha")
            && read_payloads(&sandbox).iter().any(|payload| payload["tool_name"] == "PowerShell" && payload["tool_input"] == input)
    }

    fn subagent_send_back() -> bool {
        let block = json!({ "decision": "block", "reason": "try-again" });
        let block_once_script = format!("[ -e /smoke/payloads ] || echo '{block}'; {RECORD_PAYLOAD_COMMAND}");
        let sandbox = Sandbox::new().with_settings(create_hook_settings("SubagentStop", [create_shell_hook(&block_once_script)]));
        let session = sandbox.run_session(Script::default().with_subagent([create_text_block("first"), create_text_block("second")]));
        let stops = read_payloads(&sandbox);
        let fields = stops.iter().map(|stop| json!([stop["last_assistant_message"], stop["stop_hook_active"]]));
        session.has_request_text("try-again") && Value::from_iter(fields) == json!([["first", false], ["second", true]])
    }

    fn transcript_decisions() -> bool {
        let mut allow_hook = create_allow_hook();
        allow_hook["if"] = json!("Bash(mkdir *)");
        let sandbox = create_hooked_sandbox(allow_hook);
        let calls = [create_bash_call("a", READ_COMMAND), create_bash_call("b", "mkdir made.d"), create_bash_call("c", WRITE_COMMAND), create_bash_call("d", "touch refused")];
        sandbox.run_session(Script::from_turns(calls).with_approvals(&["c"]));
        let lines = parse_json_lines(&sandbox.run_checked(&["sh", "-c", "cat ~/.claude/projects/*/*.jsonl"]));
        let decisions = lines.iter().filter_map(|line| line.get("permissionDecision"));
        let actual = Value::from_iter(decisions.map(|entry| json!([entry["decision"], entry["source"]])));
        actual == json!([["accept", "config"], ["accept", "hook"], ["accept", "user_temporary"], ["reject", "user_reject"]])
    }
}
