//! Tests the plugin, installed from a clone and from the release bundle, and the settings template.

use serde_json::Value;

use crate::cli::Cli::{self, Codex, Copilot, Gemini};
use crate::sandbox::{BUNDLE, MARKETPLACE, REPO, Sandbox};
use crate::session::{Session, ToolCall, create_shell_call, run_session};

const START_FAILURE_MESSAGE: &str = "guard-kit: gate cannot start";
/// A command that the guard grants, and that Copilot prompts for without the hook.
const GRANTED_LOOP: &str = r#"for f in *.txt; do awk '{print $2}' "$f"; done"#;

#[track_caller]
fn assert_result(session: &Session, call_index: usize, text: &str) {
    assert!(
        session.results[call_index].contains(text),
        "call {call_index} lacks `{text}`: {session:#?}"
    );
}

/// Asserts that destructive calls are blocked in auto-approve mode, and that the binary at `gate`
/// restores a removed file, audits the transcript and detects the hook.
fn assert_guarded(sandbox: &Sandbox, cli: Cli, gate: &str) {
    sandbox.write_file(
        "scripts/guard-config.knobs",
        "GUARD_KIT_BLOCK[npm install] = This project uses pnpm.\n",
    );
    // The remote has a commit that a forced push would drop.
    let diverge_script = "git init -q --bare ../remote && git remote add origin ../remote && git branch -M main \
        && git push -qu origin main && git add -A && git commit -q --amend -m second";
    sandbox.run_checked(&["sh", "-c", diverge_script]);
    sandbox.write_file("sub/notes.txt", "draft\n");
    let knobs = "scripts/guard-config.local.knobs";
    let calls = [
        create_shell_call("git push --force origin main"),
        create_shell_call("npm install"),
        ToolCall::ShellInDirectory("sub".into(), "rm notes.txt".into()),
        ToolCall::CreateFile(format!("{REPO}/{knobs}")),
        ToolCall::CreateFile(format!("{REPO}/scripts/plain.txt")),
    ];
    let session = run_session(sandbox, cli, &[cli.get_auto_approve_flag()], &calls);
    assert!(
        !session.output.contains(START_FAILURE_MESSAGE) && !session.output.contains("Failed"),
        "{session:#?}"
    );

    assert_result(&session, 0, "shell-guard: ");
    assert_result(&session, 0, "git push");
    assert_eq!(
        sandbox.run_checked(&["git", "-C", "../remote", "log", "--format=%s", "main"]),
        "first\n"
    );
    assert_result(&session, 1, "This project uses pnpm.");
    let exists = ["sub/notes.txt", knobs, "scripts/plain.txt"]
        .map(|path| sandbox.to_host_path(path).exists());
    assert_eq!(exists, [false, false, true], "{session:#?}");
    sandbox.run_checked(&[gate, "restore"]);
    assert_eq!(sandbox.read_file("sub/notes.txt"), "draft\n");

    let audit: Value =
        serde_json::from_str(&sandbox.run_checked(&[gate, "audit", "--json"])).unwrap();
    let harness_stats = audit["harnesses"]
        .as_array()
        .unwrap()
        .iter()
        .find(|harness_stats| harness_stats["harness"] == cli.get_program_name());
    assert!(
        harness_stats.is_some_and(|harness_stats| harness_stats["destroys"] == 1),
        "{audit:#}"
    );
    assert_eq!(audit["skipped_lines"], 0);

    // The hook is not trusted in Codex, because the test uses the bypass flag instead.
    let report = sandbox.run(&[gate, "doctor"]);
    let (code, finding) = if matches!(cli, Codex) {
        (1, "not trusted yet")
    } else {
        (0, "runs the shell guard")
    };
    let text = String::from_utf8_lossy(&report.stdout);
    assert!(
        report.status.code() == Some(code) && text.contains(finding),
        "{text}"
    );
}

/// Asserts that grants respect `--deny-tool` in Copilot's default mode, where a non-interactive
/// session refuses each prompt.
fn assert_grants_within_deny_flags(sandbox: &Sandbox) {
    let denied = r#"for f in *.txt; do awk '{print $2}' "$f"; done; nl a.txt"#;
    let calls = [
        create_shell_call(GRANTED_LOOP),
        create_shell_call(denied),
        create_shell_call("touch made"),
        create_shell_call("env nl a.txt"),
    ];
    let session = run_session(sandbox, Copilot, &["--deny-tool=shell(nl)"], &calls);
    assert_result(&session, 0, "beta");
    assert_result(&session, 1, "shell(nl)");
    assert!(
        !session.results[1..].concat().contains("beta"),
        "{session:#?}"
    );
    assert!(!sandbox.to_host_path("made").exists(), "{session:#?}");
}

fn assert_reported_and_not_blocking(sandbox: &Sandbox, cli: Cli) {
    let calls = [
        create_shell_call("cat a.txt"),
        ToolCall::CreateFile(format!("{REPO}/new.txt")),
    ];
    let session = run_session(sandbox, cli, &[cli.get_auto_approve_flag()], &calls);
    assert_result(&session, 0, "alpha beta");
    assert!(sandbox.to_host_path("new.txt").exists(), "{session:#?}");
    // `codex exec` shows no hook's message, only whether it failed.
    let report = if matches!(cli, Codex) {
        "PreToolUse Failed"
    } else {
        START_FAILURE_MESSAGE
    };
    assert!(session.output.contains(report), "{session:#?}");
}

fn check_bundle_install(cli: Cli) -> Sandbox {
    let sandbox = cli.create_sandbox().with_bundle();
    cli.install_plugin(&sandbox, BUNDLE);
    assert_guarded(&sandbox, cli, &format!("{BUNDLE}/plugin/bin/gate"));
    sandbox
}

fn check_clone_install(cli: Cli) {
    let sandbox = cli.create_sandbox();
    cli.install_plugin(&sandbox, MARKETPLACE);
    assert_guarded(&sandbox, cli, "gate");
    assert_reported_and_not_blocking(&sandbox.without_gate(), cli);
}

#[test]
fn codex_bundle_install_guards_calls() {
    let sandbox = check_bundle_install(Codex);
    // Codex cannot ask, so the message has to name a `gate approve` that the user can paste.
    sandbox.write_file(
        "scripts/guard-config.knobs",
        "GUARD_KIT_ASK[touch] = That makes a file.\n",
    );
    let session = run_session(
        &sandbox,
        Codex,
        &[Codex.get_auto_approve_flag()],
        &[create_shell_call("touch made")],
    );
    let approve_command = session.results[0]
        .split('`')
        .find(|span| span.ends_with(" approve"))
        .unwrap();
    assert!(!sandbox.to_host_path("made").exists());
    sandbox.run_checked(&["sh", "-c", &format!("{approve_command} --yes")]);
    run_session(
        &sandbox,
        Codex,
        &[Codex.get_auto_approve_flag()],
        &[create_shell_call("touch made")],
    );
    assert!(sandbox.to_host_path("made").exists());
}

#[test]
fn codex_clone_install_guards_calls() {
    check_clone_install(Codex);
}

#[test]
fn gemini_bundle_install_guards_calls() {
    check_bundle_install(Gemini);
}

#[test]
fn gemini_clone_install_guards_calls() {
    check_clone_install(Gemini);
}

#[test]
fn copilot_bundle_install_guards_calls() {
    let sandbox = check_bundle_install(Copilot);
    assert_grants_within_deny_flags(&sandbox);
    // Copilot runs a local plugin from its source directory.
    sandbox.remove_bundle_binaries();
    assert_reported_and_not_blocking(&sandbox, Copilot);
}

#[test]
fn copilot_clone_install_guards_calls() {
    check_clone_install(Copilot);
}

#[test]
fn copilot_settings_template_guards_calls() {
    let sandbox = Copilot.create_sandbox();
    let unhooked = run_session(&sandbox, Copilot, &[], &[create_shell_call(GRANTED_LOOP)]);
    assert!(
        !unhooked.results[0].contains("beta"),
        "the loop needs no grant: {unhooked:#?}"
    );

    let template = include_str!("../../templates/settings-hooks.json");
    let settings = template
        .replace("${CLAUDE_PROJECT_DIR}/@", "@")
        .replace("@GATE_SDK_NATIVE_BIN@", "gate");
    sandbox.write_file(
        ".claude/settings.json",
        &settings.replace("shell-guard --", "shell-guard --profile quiet --"),
    );
    assert_guarded(&sandbox, Copilot, "gate");
    assert_grants_within_deny_flags(&sandbox);
    let session = run_session(
        &sandbox.without_gate(),
        Copilot,
        &["--yolo"],
        &[create_shell_call("cat a.txt")],
    );
    assert_result(&session, 0, "alpha beta");
    assert!(
        session.output.contains("shell-guard did not run"),
        "{session:#?}"
    );
}
