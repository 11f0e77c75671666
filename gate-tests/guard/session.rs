//! Tests that grants use only the settings that the harness applies to the session.

use serde_json::json;

use super::*;

const MAKE_COMMAND: &[&str] = &["make build; echo $?"];
const OUTSIDE_READ: &[&str] = &["awk 1 @ROOT@/../outside/secret"];
const PROJECT_READ: &[&str] = &["awk 1 tracked.md"];

const PROJECT_SETTINGS: &str = ".claude/settings.json";
const LOCAL_SETTINGS: &str = ".claude/settings.local.json";
const USER_SETTINGS: &str = "../home/.claude/settings.json";
const PERMISSIVE_SETTINGS: &str =
    r#"{"permissions":{"allow":["Bash(make *)"],"additionalDirectories":["@ROOT@/../outside"]}}"#;

impl Repo {
    fn write_permissive_settings(&self, file: &str) -> &Self {
        self.write(file, self.expand_root(PERMISSIVE_SETTINGS))
    }

    fn set_launch_directory(&mut self, directory: &str) -> &mut Self {
        self.cwd = self.resolve_path(directory);
        let directory = self.cwd.display().to_string();
        self.set_env("CLAUDE_PROJECT_DIR", &directory)
    }

    #[track_caller]
    fn assert_permissive_verdict(&self, expected: &str) {
        self.assert_quiet_verdict(expected, &[MAKE_COMMAND, OUTSIDE_READ].concat());
    }

    fn evaluate_quiet_in_mode(&self, mode: &str, command: &str) -> ProcessOutput {
        self.evaluate_in_mode("quiet", mode, command)
    }
}

#[test]
fn project_permissions_require_trusted_workspace() {
    let mut repo = Repo::new();
    repo.write_permissive_settings(PROJECT_SETTINGS)
        .assert_permissive_verdict("allow");
    let parent = repo.temp_root.display().to_string();
    repo.write_harness_trust(&[&parent, "@ROOT@/src", "@ROOT@2"])
        .assert_permissive_verdict("ungranted");
    assert!(
        repo.run_gate(&["--explain", MAKE_COMMAND[0]])
            .stdout
            .contains("trust dialog")
    );
    assert!(repo.run_gate(&["--doctor"]).stdout.contains("trust dialog"));
    repo.write_permissive_settings(USER_SETTINGS)
        .assert_permissive_verdict("allow");
    repo.remove_file(USER_SETTINGS)
        .write_harness_trust(&["@ROOT@"]);
    repo.set_env("CLAUDE_CONFIG_DIR", &parent)
        .assert_permissive_verdict("ungranted");
    repo.write("../.claude.json", repo.read("../home/.claude.json"))
        .assert_permissive_verdict("allow");
}

fn build_trust_record(root: &str, accepted: bool) -> Value {
    json!({ root: { "history": [{}], "hasTrustDialogAccepted": accepted } })
}

#[test]
fn trust_record_matches_as_key_at_any_offset() {
    let repo = Repo::new();
    let root = repo
        .write_permissive_settings(PROJECT_SETTINGS)
        .expand_root("@ROOT@");
    for padding in (0..8).map(|step| (64 << 10) - 180 - 2 * root.len() + 25 * step) {
        for (accepted, expected) in [(true, "allow"), (false, "ungranted")] {
            let quoted = build_trust_record(&root, true).to_string();
            let filler = "x".repeat(padding);
            let record = json!({ "paths": [&root], "a": quoted, "b": filler, "projects": build_trust_record(&root, accepted) });
            repo.write("../home/.claude.json", format!("{record:#}"))
                .assert_quiet_verdict(expected, MAKE_COMMAND);
        }
    }
}

#[test]
fn local_settings_require_trust_only_when_tracked() {
    let repo = Repo::new();
    repo.write_harness_trust(&[])
        .write_permissive_settings(LOCAL_SETTINGS)
        .assert_permissive_verdict("allow");
    repo.run_git(&["add", "-f", LOCAL_SETTINGS])
        .assert_permissive_verdict("ungranted");
    repo.write_harness_trust(&["@ROOT@"])
        .assert_permissive_verdict("allow");
}

#[cfg(unix)]
#[test]
fn local_settings_under_tracked_symlink_require_trust() {
    let repo = Repo::new();
    repo.write_harness_trust(&[])
        .write_permissive_settings("docs/settings.local.json");
    std::os::unix::fs::symlink("docs", repo.resolve_path(".claude")).unwrap();
    repo.run_git(&["add", "-Af"])
        .assert_permissive_verdict("ungranted");
}

#[test]
fn subdirectory_launch_scopes_reads_and_settings() {
    let mut repo = Repo::new();
    repo.set_launch_directory("src")
        .write_permissive_settings(PROJECT_SETTINGS)
        .assert_permissive_verdict("ungranted");
    repo.assert_quiet_verdict(
        "allow",
        &["awk 1 main.rs", "git status; git diff; git log -1; echo $?"],
    );
    repo.assert_quiet_verdict(
        "ungranted",
        &["awk 1 ../tracked.md", "cd .. && awk 1 tracked.md"],
    );
    repo.write_permissive_settings("src/.claude/settings.json")
        .assert_permissive_verdict("allow");
    repo.remove_file("src/.claude/settings.json")
        .write_permissive_settings(LOCAL_SETTINGS);
    repo.assert_permissive_verdict(if cfg!(windows) { "ungranted" } else { "allow" });
    repo.write(
        LOCAL_SETTINGS,
        r#"{"permissions":{"deny":["Read(/main.rs)"]}}"#,
    )
    .assert_quiet_verdict("ungranted", &["awk 1 main.rs"]);
}

#[test]
fn worktree_settings_apply_only_to_worktree_launch() {
    let mut repo = Repo::new();
    let worktree = ".claude/worktrees/child";
    repo.set_launch_directory(".").enter_worktree();
    repo.write_permissive_settings(&format!("{worktree}/{PROJECT_SETTINGS}"))
        .write_permissive_settings(&format!("{worktree}/{LOCAL_SETTINGS}"))
        .assert_permissive_verdict("ungranted");
    repo.write_permissive_settings(PROJECT_SETTINGS)
        .assert_permissive_verdict("allow");
    repo.set_launch_directory(worktree)
        .remove_file(&format!("{worktree}/{LOCAL_SETTINGS}"))
        .assert_permissive_verdict("allow");
    repo.remove_file(&format!("{worktree}/{PROJECT_SETTINGS}"))
        .assert_permissive_verdict("ungranted");
    repo.write_permissive_settings(LOCAL_SETTINGS)
        .assert_permissive_verdict(if cfg!(windows) { "ungranted" } else { "allow" });
}

#[test]
fn invalid_settings_apply_deny_but_not_allow() {
    for file in [PROJECT_SETTINGS, LOCAL_SETTINGS, USER_SETTINGS] {
        let repo = Repo::new();
        let permissions = json!({ "allow": ["Bash(make *)"], "deny": ["Bash(sort *)"] });
        repo.write(
            file,
            json!({ "model": 5, "permissions": permissions }).to_string(),
        );
        repo.assert_quiet_verdict("ungranted", &[MAKE_COMMAND[0], "sort tracked.md"]);
        repo.assert_quiet_verdict("allow", PROJECT_READ);
        assert!(
            repo.run_gate(&["--doctor"])
                .stdout
                .contains(r#"a wrong value for "model""#)
        );
    }
}

#[test]
fn auto_mode_defers_to_harness_classifier() {
    let repo = Repo::new();
    repo.write_allow_entries(&["npm run *", "python3 -m pytest *", "pnpm run build"]);
    let broad_entry_commands = ["npm run x; echo $?", "python3 -m pytest -q; echo $?"];
    assert_decisions("allow", &broad_entry_commands, |command| {
        repo.evaluate_quiet_in_mode("default", command)
    });
    assert_decisions("ungranted", &broad_entry_commands, |command| {
        repo.evaluate_quiet_in_mode("auto", command)
    });
    let narrow_entry_commands = ["pnpm run build; echo $?", PROJECT_READ[0]];
    assert_decisions("allow", &narrow_entry_commands, |command| {
        repo.evaluate_quiet_in_mode("auto", command)
    });
    repo.write(USER_SETTINGS, r#"{"autoMode":{"classifyAllShell":true}}"#);
    assert_decisions("ungranted", &narrow_entry_commands, |command| {
        repo.evaluate_quiet_in_mode("auto", command)
    });
    assert_decisions("allow", &narrow_entry_commands, |command| {
        repo.evaluate_quiet_in_mode("default", command)
    });
}

#[test]
fn literal_asterisk_in_entry_is_not_wildcard() {
    for entry in [r"make \*", "make b*:*", r"make \* *"] {
        Repo::new()
            .write_allow_entries(&[entry])
            .assert_quiet_verdict("ungranted", &[MAKE_COMMAND[0], r"make '\zz'; echo $?"]);
    }
}

fn write_remote_policy<'a>(repo: &'a Repo, json: &str) -> &'a Repo {
    repo.write("../home/.claude/remote-settings.json", json)
}

#[test]
fn remote_policy_restricts_grants() {
    let repo = Repo::new();
    repo.write_permissive_settings(PROJECT_SETTINGS);
    write_remote_policy(&repo, "{}").assert_permissive_verdict("allow");
    write_remote_policy(&repo, r#"{"permissions":{"deny":["Bash(awk *)"]}}"#)
        .assert_quiet_verdict("ungranted", PROJECT_READ);
    write_remote_policy(&repo, r#"{"policyHelper":{"path":"/bin/policy"}}"#)
        .assert_quiet_verdict("ungranted", PROJECT_READ);
    write_remote_policy(&repo, r#"{"allowManagedPermissionRulesOnly":true}"#)
        .assert_quiet_verdict("ungranted", MAKE_COMMAND);
    repo.assert_quiet_verdict("allow", OUTSIDE_READ);
}

fn build_read_block_settings(directories: &[&str]) -> Value {
    json!({ "permissions": { "blockReadsOutsideWorkingDirectories": true, "additionalDirectories": directories } })
}

#[test]
fn outside_read_block_allows_only_user_directories() {
    let mut repo = Repo::new();
    repo.write_permissive_settings(PROJECT_SETTINGS)
        .write(USER_SETTINGS, build_read_block_settings(&[]).to_string())
        .assert_quiet_verdict("ungranted", OUTSIDE_READ);
    repo.write(
        USER_SETTINGS,
        build_read_block_settings(&["../outside"]).to_string(),
    )
    .assert_quiet_verdict("allow", OUTSIDE_READ);
    repo.enter_worktree();
    repo.assert_quiet_verdict("ungranted", &["grep a @ROOT@/tracked.md"]);
}

#[test]
fn home_repository_is_not_treated_as_project() {
    let mut repo = Repo::new();
    repo.write("../home/work/a", "")
        .write("../home/notes/a.log", "")
        .write("../home/.gitignore", "*.log\n.tmp/\n");
    repo.run_git(&["init", "-q", "../home"]);
    repo.cwd = repo.temp_root.join("home/work");
    repo.assert_quiet_verdict("allow", &["awk 1 a"]);
    repo.assert_quiet_verdict(
        "ungranted",
        &[
            "awk 1 ../notes/a.log",
            ": > ../notes/a.log",
            ": > ../.tmp/a",
        ],
    );
    repo.set_launch_directory("../home")
        .assert_quiet_verdict("ungranted", &[": > notes/a.log"]);
}

#[cfg(unix)]
#[test]
fn project_tool_output_is_read_only() {
    let mut repo = Repo::new();
    let temp_root = repo.temp_root.display().to_string();
    let project_directory =
        guard_kit::internals::harness::claude_code::transcript::encode_directory_name(&repo.root);
    repo.set_env("CLAUDE_CODE_TMPDIR", &temp_root);
    let tasks = format!("{temp_root}/claude-{}", rustix::process::getuid().as_raw());
    let results = format!("{temp_root}/home/.claude/projects");
    let evaluate_with_transcript = |command: String| {
        let mut payload = repo.build_payload("Bash", &command);
        payload["transcript_path"] = format!("{results}/shortened/s.jsonl").into();
        repo.run_guard_with_profile("quiet", &payload)
    };
    for (store, kind) in [(&tasks, "tasks"), (&results, "tool-results")] {
        for (project, expected) in [
            (project_directory.as_str(), "allow"),
            ("shortened", "allow"),
            ("other", "ungranted"),
        ] {
            let file = format!("{store}/{project}/s/{kind}/a.txt");
            repo.write(&file, "a\n");
            assert_decision(&evaluate_with_transcript(format!("awk 1 {file}")), expected);
            assert_decision(
                &evaluate_with_transcript(format!("echo x > {file}")),
                "ungranted",
            );
            assert_decision(
                &evaluate_with_transcript(format!("awk 1 {store}/{project}/s.jsonl")),
                "ungranted",
            );
        }
        let link = format!("{store}/{project_directory}/s/{kind}/link");
        std::os::unix::fs::symlink(repo.resolve_path("../outside/secret"), &link).unwrap();
        assert_decision(
            &evaluate_with_transcript(format!("awk 1 {link}")),
            "ungranted",
        );
    }
}

/// Calls `check` with `CLAUDE_PID` set to a stub CLI process that was started with `arguments`.
#[cfg(unix)]
fn run_with_cli_args(repo: &mut Repo, arguments: &[&str], check: impl FnOnce(&Repo)) {
    use std::io::Read;
    use std::process::Stdio;
    let mut command = repo.build_command("sh");
    command
        .args(["-c", "echo; read line", "claude"])
        .args(arguments);
    let mut cli = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    cli.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    check(repo.set_env("CLAUDE_PID", &cli.id().to_string()));
    cli.wait().unwrap();
}

#[cfg(unix)]
#[test]
fn cli_arguments_extend_and_restrict_grants() {
    let mut repo = Repo::new();
    let inline = repo
        .write_permissive_settings("more.json")
        .expand_root(PERMISSIVE_SETTINGS);
    let rows: [(&[&str], &str, &[&str]); 11] = [
        (
            &["--allowedTools", "Edit", "Bash(make *)", "-p"],
            "allow",
            MAKE_COMMAND,
        ),
        (
            &["--", "--allowedTools", "Bash(make *)"],
            "ungranted",
            MAKE_COMMAND,
        ),
        (&["--add-dir", "../outside"], "allow", OUTSIDE_READ),
        (&["--settings", "more.json"], "allow", MAKE_COMMAND),
        (&["--settings", &inline], "allow", OUTSIDE_READ),
        (
            &["--settings", "more.json", "--settings={}"],
            "ungranted",
            MAKE_COMMAND,
        ),
        (
            &["--disallowedTools", "Edit,Bash(awk *)"],
            "ungranted",
            PROJECT_READ,
        ),
        (
            &["--disallowed-tools=Read(*.md)"],
            "ungranted",
            PROJECT_READ,
        ),
        (&["--settings", "gone.json"], "ungranted", PROJECT_READ),
        (&["--settings", "/dev/stdin"], "ungranted", PROJECT_READ),
        (&["--settings", "{"], "ungranted", PROJECT_READ),
    ];
    for (arguments, expected, commands) in rows {
        run_with_cli_args(&mut repo, arguments, |repo| {
            repo.assert_quiet_verdict(expected, commands)
        });
    }
    repo.write_permissive_settings(PROJECT_SETTINGS);
    run_with_cli_args(&mut repo, &["--setting-sources", "user"], |repo| {
        repo.assert_permissive_verdict("ungranted")
    });
    run_with_cli_args(&mut repo, &["--setting-sources=project"], |repo| {
        repo.assert_permissive_verdict("allow")
    });
}

#[test]
fn unreadable_cli_arguments_withhold_grants_and_retain_blocks() {
    let mut repo = Repo::new();
    repo.set_env("CLAUDE_PID", "2147483646")
        .assert_verdict_in_both_profiles("ungranted", PROJECT_READ);
    repo.assert_verdict_in_both_profiles("block:rm_tracked", &["git rm -f tracked.md"]);
}

#[test]
fn monitor_is_guarded_as_bash() {
    let repo = Repo::new();
    for (command, expected) in [
        (
            "until grep -q a tracked.md; do sleep 1; done; echo $?",
            "allow",
        ),
        ("git rm -f tracked.md", "block:rm_tracked"),
    ] {
        assert_decision(
            &repo.run_guard_with_profile("quiet", &repo.build_payload("Monitor", command)),
            expected,
        );
    }
}

#[test]
fn lone_surrogate_does_not_bypass_rules() {
    let repo = Repo::new();
    let payload = repo
        .build_payload("Bash", "git rm -f tracked.md # HALF")
        .to_string()
        .replace("HALF", r"\ud83d");
    assert_decision(
        &repo.run_gate_with_stdin(&["--hook", "shell-guard"], payload),
        "block:rm_tracked",
    );
}
