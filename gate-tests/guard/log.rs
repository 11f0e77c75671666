//! Tests the friction log.

use std::{fs, thread};

use super::*;

#[test]
fn only_fallthrough_is_logged_as_single_line() {
    let repo = Repo::new();
    for command in [
        "sleep 5",
        "ls",
        "git commit --amend",
        "make 'a\\n\tb'\nmake é\n\n",
    ] {
        repo.evaluate_bash(command);
    }
    repo.evaluate_powershell("Get-Item a\\b\tc");
    assert_eq!(
        repo.read(LOG),
        "make 'a\\\\n\\tb'\\nmake é\nPowerShell\tGet-Item a\\\\b\\tc\n"
    );
}

#[test]
fn long_command_is_truncated_past_analysis_limit() {
    let repo = Repo::new();
    repo.evaluate_bash(&format!("make {}", "é".repeat(20_000)));
    assert_eq!(repo.read(LOG).trim_end().chars().count(), 10_001);
}

#[test]
fn concurrent_calls_append_complete_lines() {
    let repo = Repo::new();
    let commands: Vec<_> = ('a'..='p')
        .map(|letter| format!("make {}", letter.to_string().repeat(9_000)))
        .collect();
    thread::scope(|scope| {
        for command in &commands {
            scope.spawn(|| repo.evaluate_bash(command));
        }
    });
    let mut lines: Vec<_> = repo.read(LOG).lines().map(str::to_owned).collect();
    lines.sort();
    assert!(lines == commands);
}

#[test]
fn created_log_directory_is_git_ignored() {
    let repo = Repo::new();
    repo.evaluate_bash("make");
    assert!(repo.resolve_path(LOG).exists());
    assert_eq!(
        ProcessOutput::from(
            repo.build_command("git")
                .args(["status", "--porcelain"])
                .output()
                .unwrap()
        )
        .stdout,
        ""
    );
}

#[test]
fn log_path_knobs_apply_from_any_directory() {
    let mut repo = Repo::new();
    repo.cwd = repo.resolve_path("src");
    repo.write(
        "scripts/gate-sdk-config.knobs",
        "GATE_SDK_WORKFLOW_DIR = var",
    )
    .evaluate_bash("make a");
    repo.set_env("GUARD_KIT_LOG", ".tmp/mine.log")
        .evaluate_bash("make b");
    assert_eq!(
        [
            repo.read("var/prompt-friction.log"),
            repo.read(".tmp/mine.log")
        ],
        ["make a\n", "make b\n"]
    );
}

#[test]
fn unwritable_log_preserves_verdict() {
    let repo = Repo::new();
    fs::create_dir_all(repo.resolve_path(LOG)).unwrap();
    for knobs in ["", "GUARD_KIT_LOG = tracked.md/friction.log"] {
        let output = repo.write_knobs(knobs).evaluate_bash("make");
        assert_eq!((output.code, &*output.stdout, &*output.stderr), (0, "", ""));
        repo.assert_strict_verdict("allow", &["ls"]);
    }
}

#[cfg(unix)]
#[test]
fn log_is_private_and_does_not_follow_symlinks() {
    use std::os::unix::fs::{MetadataExt, symlink};
    let repo = Repo::new();
    repo.evaluate_bash("make");
    assert_eq!(
        fs::metadata(repo.resolve_path(LOG)).unwrap().mode() & 0o777,
        0o600
    );

    symlink("../tracked.md", repo.remove_file(LOG).resolve_path(LOG)).unwrap();
    repo.assert_strict_verdict("fallthrough", &["make"]);
    assert_eq!(repo.read("tracked.md"), "a\n");
}

#[test]
fn log_in_existing_directory_is_git_ignored() {
    let mut repo = Repo::new();
    repo.write(".workflow/.gitignore", "other\n")
        .run_git(&["add", "-A"])
        .run_git(&["commit", "-qm", "workflow"]);
    repo.write(LOG, "older\n")
        .write(&format!("{LOG}.drain"), "older\n")
        .assert_strict_verdict("fallthrough", &["make", "make"]);
    repo.set_env("GUARD_KIT_LOG", "my [1].log")
        .evaluate_bash("make");
    assert_eq!(
        [repo.read(LOG), repo.read("my [1].log")],
        ["older\nmake\nmake\n", "make\n"]
    );
    assert_eq!(
        ProcessOutput::from(
            repo.build_command("git")
                .args(["status", "--porcelain"])
                .output()
                .unwrap()
        )
        .stdout,
        ""
    );
    assert_eq!(repo.read(".git/info/exclude").matches(".drain").count(), 2);
}

#[test]
fn logs_are_redacted_and_treated_as_secrets() {
    let repo = Repo::new();
    let wakeup_log = ".workflow/wakeup-attempts.log";
    repo.write(".workflow/keep", "")
        .evaluate_quiet("PGPASSWORD=canary psql");
    repo.evaluate_quiet("cat > .env <<EOF\nA=canary\nEOF");
    assert_eq!(
        repo.read(LOG),
        "PGPASSWORD=[masked] psql\ncat > .env <<EOF\\n[masked]\\nEOF\n"
    );
    let wakeup = serde_json::json!({ "tool_input": { "prompt": "run x --token canary", "password": "canary" } });
    repo.run_gate_with_stdin(&["--hook", "wakeup-guard"], wakeup.to_string());
    assert!(
        repo.read(wakeup_log).contains("--token [masked]")
            && !repo.read(wakeup_log).contains("canary")
    );
    for file in [LOG, wakeup_log, &format!("{LOG}.drain")] {
        repo.assert_quiet_verdict("ungranted", &[&format!("awk 1 {file}")]);
    }
}

#[test]
fn full_log_retains_newest_complete_lines() {
    let repo = Repo::new();
    let line = format!("make {}\n", "x".repeat(994));
    let max_log_bytes = guard_kit::internals::state::log::MAX_LOG_BYTES as usize;
    repo.write(LOG, line.repeat(max_log_bytes / line.len() + 1))
        .evaluate_bash("make last");
    assert!(repo.read(LOG) == line.repeat(max_log_bytes / 2 / line.len()) + "make last\n");
}
