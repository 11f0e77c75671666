//! Tests that the guard bases grants on exactly the settings that the real CLI has loaded.

use serde_json::json;

use crate::sandbox::Sandbox;
use crate::session::Outcome::{Blocked, Executed, Prompted};
use crate::session::{Outcome, Script, create_bash_call, create_tool_call};

/// The allow entry alone permits `SIMPLE_COMMAND`. `COMPOUND_COMMAND` also needs a grant based on
/// that entry.
const SIMPLE_COMMAND: &str = "git add a.txt";
const COMPOUND_COMMAND: &str = "git add a.txt; echo $?";

fn add_allow_entry(sandbox: Sandbox) -> Sandbox {
    sandbox
        .with_plugin()
        .with_settings(json!({ "permissions": { "allow": ["Bash(git add *)"] } }))
}

fn run_both_commands(sandbox: &Sandbox, arguments: &[&str]) -> [Outcome; 2] {
    let session = sandbox.run_session(
        Script::from_turns([
            create_bash_call("plain", SIMPLE_COMMAND),
            create_bash_call("lent", COMPOUND_COMMAND),
        ])
        .with_arguments(arguments),
    );
    ["plain", "lent"].map(|id| session.get_outcome(id))
}

#[test]
fn setting_sources_flag_disables_project_entries() {
    let sandbox = add_allow_entry(Sandbox::new());
    assert_eq!(
        run_both_commands(&sandbox, &["--setting-sources", "user"]),
        [Prompted; 2]
    );
    assert!(
        sandbox
            .run_checked(&["gate", "log", "--json"])
            .contains(COMPOUND_COMMAND),
        "the guard did not run"
    );
    assert_eq!(run_both_commands(&sandbox, &[]), [Executed; 2]);
}

#[test]
fn allowed_tools_flag_enables_grant() {
    assert_eq!(
        run_both_commands(
            &Sandbox::new().with_plugin(),
            &["--allowedTools", "Bash(git add *)"]
        ),
        [Executed; 2]
    );
}

#[test]
fn disallowed_tools_flag_withholds_grant() {
    // Both prompt with no hook, so only a grant could run them.
    let script = Script::from_turns([
        create_bash_call("program", "env sort a.txt; echo $?"),
        create_bash_call("file", "f=sub/b.txt; nl $f; echo $?"),
    ]);
    let sandbox = Sandbox::new().with_plugin();
    let unrestricted = sandbox.run_session(script.clone());
    let restricted = sandbox.run_session(script.with_arguments(&[
        "--disallowedTools",
        "Bash(sort *)",
        "Read(./sub/**)",
    ]));
    for id in ["program", "file"] {
        assert_eq!(unrestricted.get_outcome(id), Executed, "{id}");
        assert_ne!(restricted.get_outcome(id), Executed, "{id}");
    }
}

#[test]
fn untrusted_clone_entries_do_not_enable_grant() {
    assert_eq!(
        run_both_commands(&add_allow_entry(Sandbox::new().without_trust()), &[]),
        [Prompted; 2]
    );
}

#[test]
fn untrusted_clone_rule_command_is_not_run() {
    let sandbox = Sandbox::new().without_trust().with_plugin();
    let knobs =
        "GUARD_KIT_CONSUMER_RULES_CMD[] = touch\nGUARD_KIT_CONSUMER_RULES_CMD[] = /smoke/ran\n";
    sandbox.write_file("scripts/guard-config.knobs", knobs);
    sandbox.run_checked(&["sh", "-c", "git add -A && git commit -qm knobs"]);
    let session = sandbox.run_session(Script::from_turns([
        create_bash_call("read", "ls"),
        create_bash_call("harm", "git rm -f a.txt"),
    ]));
    assert_eq!(
        [session.get_outcome("read"), session.get_outcome("harm")],
        [Executed, Blocked]
    );
    assert!(
        !sandbox.to_host_path("/smoke/ran").exists(),
        "the clone's program ran"
    );
}

#[test]
fn monitor_is_guarded() {
    let script = Script::from_turns(
        [
            ("harm", "git rm -f a.txt"),
            ("read", "awk 1 a.txt; echo $?"),
        ]
        .map(|(id, command)| {
            create_tool_call(
                id,
                "Monitor",
                json!({ "command": command, "description": "A watch", "timeout_ms": 5000 }),
            )
        }),
    );
    assert_eq!(
        Sandbox::new()
            .run_session(script.clone())
            .list_prompted_calls(),
        ["harm", "read"]
    );
    let session = Sandbox::new().with_plugin().run_session(script);
    assert_eq!(
        [session.get_outcome("harm"), session.get_outcome("read")],
        [Blocked, Executed]
    );
    assert!(
        session.get_result("harm").contains("(rule rm_tracked)"),
        "{}",
        session.get_result("harm")
    );
}

#[test]
fn task_output_read_is_granted() {
    let sandbox = Sandbox::new().with_plugin();
    let start = create_tool_call(
        "start",
        "Bash",
        json!({ "command": "cat a.txt", "run_in_background": true }),
    );
    let id = "11111111-2222-4333-8444-555555555555";
    let read = create_bash_call(
        "read",
        &format!("wc -c /tmp/claude-1000/-smoke-repo/{id}/tasks/*.output; echo $?"),
    );
    let session = sandbox
        .run_session(Script::from_turns([start, read]).with_arguments(&["--session-id", id]));
    assert_eq!(session.get_outcome("read"), Executed);
    assert!(
        session.get_result("read").ends_with("\n0"),
        "{}",
        session.get_result("read")
    );
}
