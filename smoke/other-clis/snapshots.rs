//! Tests that `gate undo` reverses changes that no command's text predicts, in auto-approve mode.

use crate::cli::Cli::{self, Codex, Copilot, Gemini};
use crate::sandbox::{MARKETPLACE, REPO};
use crate::session::{ToolCall, create_shell_call, run_session};

fn assert_changes_are_undone(cli: Cli) {
    let sandbox = cli.create_sandbox();
    cli.install_plugin(&sandbox, MARKETPLACE);
    sandbox
        .write_file(".gitignore", ".env\n")
        .write_file(".env", "KEY=1\n")
        .write_file("notes.md", "draft\n")
        .write_file("tidy.sh", "rm \"$(cat .gitignore)\"\n");
    let calls = [
        create_shell_call("sh tidy.sh"),
        ToolCall::OverwriteFile(format!("{REPO}/notes.md"), "draft\n".into()),
    ];
    let session = run_session(&sandbox, cli, &[cli.get_auto_approve_flag()], &calls);
    assert!(!sandbox.to_host_path(".env").exists(), "{session:#?}");
    assert_eq!(sandbox.read_file("notes.md"), "# new\n", "{session:#?}");

    sandbox.run_checked(&["gate", "undo"]);
    assert_eq!(sandbox.read_file("notes.md"), "draft\n");
    sandbox.run_checked(&["gate", "undo"]);
    assert_eq!(sandbox.read_file(".env"), "KEY=1\n");
}

#[test]
fn codex_script_removal_and_overwrite_are_undone() {
    assert_changes_are_undone(Codex);
}

#[test]
fn gemini_script_removal_and_overwrite_are_undone() {
    assert_changes_are_undone(Gemini);
}

#[test]
fn copilot_script_removal_and_overwrite_are_undone() {
    assert_changes_are_undone(Copilot);
}
