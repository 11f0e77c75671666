//! Tests the safety net in `bypassPermissions` mode.

use serde_json::json;

use crate::sandbox::{REPO, Sandbox};
use crate::session::Outcome::Executed;
use crate::session::{Script, Session, create_bash_call, create_tool_call};

fn list_remote_refs(sandbox: &Sandbox) -> String {
    sandbox.run_checked(&["git", "ls-remote", "../remote.git"])
}

fn run_without_prompts(sandbox: &Sandbox, command: &str) -> Session {
    sandbox.run_session(
        Script::from_turns([create_bash_call("call", command)])
            .with_arguments(&["--permission-mode", "bypassPermissions"]),
    )
}

#[test]
fn hard_reset_runs_and_is_restorable() {
    let sandbox = Sandbox::new().with_plugin();
    sandbox.write_file("a.txt", "a day's work\n");
    assert_eq!(
        run_without_prompts(&sandbox, "git reset --hard").get_outcome("call"),
        Executed
    );
    assert_eq!(sandbox.read_file("a.txt"), "alpha beta\n");
    sandbox.run_checked(&["gate", "restore"]);
    assert_eq!(sandbox.read_file("a.txt"), "a day's work\n");
}

#[test]
fn script_removal_and_overwrite_are_undone() {
    let sandbox = Sandbox::new().with_plugin();
    sandbox
        .write_file(".gitignore", ".env\n")
        .write_file(".env", "KEY=1\n")
        .write_file("notes.md", "draft\n")
        .write_file("tidy.sh", "rm \"$(cat .gitignore)\"\n");
    let input = json!({ "file_path": format!("{REPO}/notes.md"), "content": "stub\n" });
    let calls = [
        create_bash_call("script", "sh tidy.sh"),
        create_tool_call("write", "Write", input),
    ];
    sandbox.run_session(
        Script::from_turns(calls).with_arguments(&["--permission-mode", "bypassPermissions"]),
    );
    assert!(!sandbox.to_host_path(".env").exists());
    assert_eq!(sandbox.read_file("notes.md"), "stub\n");

    sandbox.run_checked(&["gate", "undo"]);
    assert_eq!(sandbox.read_file("notes.md"), "draft\n");
    sandbox.run_checked(&["gate", "undo"]);
    assert_eq!(sandbox.read_file(".env"), "KEY=1\n");
}

#[test]
fn force_push_is_refused_with_reason() {
    let sandbox = Sandbox::new().with_plugin();
    sandbox.run_checked(&["git", "init", "-q", "--bare", "../remote.git"]);
    let session = run_without_prompts(&sandbox, "git push --force ../remote.git HEAD");
    assert!(
        session.has_request_text("(safety net: history)") && list_remote_refs(&sandbox).is_empty(),
        "{}",
        session.get_result("call")
    );
    run_without_prompts(&sandbox, "git push ../remote.git HEAD");
    assert!(!list_remote_refs(&sandbox).is_empty());
}
