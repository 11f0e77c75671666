//! Tests the config-guard hook.

use serde_json::json;

use crate::support::Repo;

#[track_caller]
fn assert_verdict(repo: &Repo, tool: &str, verdict: &str, files: &[&str]) {
    for file in files {
        let payload = json!({ "cwd": repo.cwd, "tool_name": tool, "tool_input": { "file_path": repo.expand_root(file) } });
        let output = repo.run_gate_with_stdin(&["--hook", "config-guard"], payload.to_string());
        assert_eq!(output.get_verdict(), verdict, "{file}: {output:?}");
    }
}

#[test]
fn knob_file_write_asks_even_if_missing() {
    let repo = Repo::new();
    let files = [
        "@ROOT@/scripts/guard-config.knobs",
        "scripts/guard-config.local.knobs",
        "src/../scripts/gate-sdk-config.knobs",
        "scripts/Lifecycle-Config.KNOBS",
    ];
    assert_verdict(&repo, "Write", "ask", &files);
    assert_verdict(&repo, "Edit", "ask", &files);
    assert_verdict(&repo, "Read", "fallthrough", &files);
    assert_verdict(
        &repo,
        "Write",
        "fallthrough",
        &[
            "tracked.md",
            "scripts/other.knobs",
            "scripts/guard-config.md",
            "",
        ],
    );
}

#[test]
fn rule_script_write_asks_from_any_directory() {
    let mut repo = Repo::new();
    let words = ["python3", "--config=rules.toml", "tools/rules.py"];
    repo.write_knobs(
        &words
            .map(|word| format!("GUARD_KIT_CONSUMER_RULES_CMD[] = {word}\n"))
            .concat(),
    );
    assert_verdict(
        &repo,
        "Write",
        "fallthrough",
        &["python3", "tools/other.py"],
    );
    repo.cwd = repo.resolve_path("src");
    assert_verdict(
        &repo,
        "Edit",
        "ask",
        &[
            "../tools/rules.py",
            "@ROOT@/tools/rules.py",
            "@ROOT@/rules.toml",
        ],
    );
    assert_verdict(&repo, "Edit", "fallthrough", &["tools/rules.py"]);
}

#[test]
fn state_and_unaccepted_script_writes_ask() {
    let repo = Repo::new_unaccepted();
    repo.write_knobs("GUARD_KIT_CONSUMER_RULES_CMD[] = ./theirs\nmalformed");
    repo.write_user_knobs("GUARD_KIT_CONSUMER_RULES_CMD[] = ~/mine");
    let files = [
        "theirs",
        "~/mine",
        "~/.config/guard-kit/guard-config.knobs",
        "~/.local/state/guard-kit/trust/a",
    ];
    assert_verdict(&repo, "Write", "ask", &files);
    assert_verdict(
        &repo,
        "Write",
        "fallthrough",
        &["~/.local/state/guard-kit-other/a"],
    );
}

#[test]
fn redirected_knob_file_write_asks_even_if_malformed() {
    let mut repo = Repo::new();
    repo.set_env("GUARD_KIT_KNOB_FILE", "etc/guard.conf")
        .write("etc/guard.conf", "malformed");
    assert_verdict(&repo, "Edit", "ask", &["etc/guard.conf"]);
    assert_verdict(&repo, "Edit", "fallthrough", &["tracked.md"]);
}

#[test]
fn main_checkout_script_write_asks_from_worktree() {
    let mut repo = Repo::new();
    repo.write_knobs("GUARD_KIT_CONSUMER_RULES_CMD[] = ./rules")
        .run_git(&["worktree", "add", "-q", "../linked"]);
    repo.cwd = repo.temp_root.join("linked");
    assert_verdict(&repo, "Write", "ask", &["@ROOT@/rules"]);
}

#[cfg(unix)]
#[test]
fn symlinked_knob_file_write_asks() {
    use std::os::unix::fs::symlink;
    let repo = Repo::new();
    repo.write("scripts/shared.txt", "");
    symlink(
        "shared.txt",
        repo.resolve_path("scripts/guard-config.knobs"),
    )
    .unwrap();
    symlink(
        "scripts/guard-config.local.knobs",
        repo.resolve_path("notes.md"),
    )
    .unwrap();
    assert_verdict(&repo, "Write", "ask", &["scripts/shared.txt", "notes.md"]);
}
