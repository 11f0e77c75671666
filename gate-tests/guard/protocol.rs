//! Tests the hook's evaluation order, its response formats, and invalid or oversized input.

use serde_json::json;

use super::*;

const HOOK_ARGS: [&str; 2] = ["--hook", "shell-guard"];

#[test]
fn non_shell_payload_falls_through_without_logging() {
    let repo = Repo::new();
    let deeply_nested = "[".repeat(100_000);
    let payloads: [&[u8]; 12] = [
        b"",
        b" \n",
        b"{",
        b"\xff\xfe\x00",
        b"[]",
        b"null",
        deeply_nested.as_bytes(),
        br#"{"tool_name":"Bash"}"#,
        br#"{"tool_name":"Bash","tool_input":{"command":7}}"#,
        br#"{"tool_name":"Read","tool_input":{"command":"sleep 5"}}"#,
        br#"{"tool_name":"bash","tool_input":{"command":"sleep 5"}}"#,
        br#"{"tool_input":{"command":"sleep 5"}}"#,
    ];
    for payload in payloads {
        let output = repo.run_gate_with_stdin(&HOOK_ARGS, payload);
        assert_eq!(
            (output.code, &*output.stdout, &*output.stderr),
            (0, "", ""),
            "{}",
            payload.escape_ascii()
        );
    }
    assert!(!repo.resolve_path(LOG).exists());
}

#[test]
fn payload_accepts_bom_and_missing_cwd() {
    let payload =
        "\u{feff}{\"tool_name\":\"Bash\",\"tool_input\":{\"command\":\"rm tracked.md\"}}\r\n";
    assert_decision(
        &Repo::new().run_gate_with_stdin(&HOOK_ARGS, payload),
        "block:rm_tracked",
    );
}

#[test]
fn control_byte_is_blocked_before_rules() {
    let repo = Repo::new();
    for byte in (0..0x20u8).filter(|byte| !b"\t\n\r".contains(byte)) {
        let command = format!("cd a && echo '{}'", byte as char);
        for output in [
            repo.evaluate_bash(&command),
            repo.evaluate_powershell(&command),
            repo.evaluate_quiet(&command),
        ] {
            assert_eq!(format_decision(&output), "block");
            assert!(
                output
                    .stderr
                    .to_lowercase()
                    .contains(&format!("0x{byte:02x}")),
                "{output:?}"
            );
            assert!(!output.stderr.contains(byte as char), "{output:?}");
        }
    }
    repo.assert_strict_verdict(
        "fallthrough",
        &["make\ta", "make a\nmake b", "make a\r", "make \x7f"],
    );
}

#[test]
fn each_verdict_has_expected_response_keys() {
    let repo = Repo::new();
    repo.write_allow_entries(&["bash scripts/check-*.sh", "git add *"]);
    for (output, keys) in [
        (
            repo.evaluate_bash("git commit --amend"),
            "additionalContext",
        ),
        (
            repo.evaluate_bash("ls"),
            "permissionDecision permissionDecisionReason",
        ),
        (
            repo.evaluate_bash("bash @ROOT@/scripts/check-a.sh"),
            "permissionDecision permissionDecisionReason updatedInput",
        ),
        (repo.evaluate_quiet("git -C @ROOT@ add ."), "updatedInput"),
    ] {
        assert!(
            output
                .stdout
                .starts_with(r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","#),
            "{output:?}"
        );
        assert_eq!(
            (output.code, output.stdout.lines().count(), &*output.stderr),
            (0, 1, "")
        );
        let json = output.parse_json();
        let actual_keys = json["hookSpecificOutput"]
            .as_object()
            .unwrap()
            .keys()
            .skip(1);
        assert_eq!(actual_keys.cloned().collect::<Vec<_>>().join(" "), keys);
    }
    let block = repo.evaluate_bash("sleep 5");
    assert!(
        block.code == 2 && block.stdout.is_empty() && block.stderr.starts_with("shell-guard: "),
        "{block:?}"
    );
}

fn build_tool_input(repo: &Repo, command: &str) -> Value {
    json!({ "description": "d", "command": repo.expand_root(command), "timeout": 5000, "run_in_background": false })
}

#[test]
fn replacement_preserves_other_input_fields_and_text() {
    let repo = Repo::new();
    repo.write_allow_entries(&[
        "scripts/check-*.sh *",
        "find .tmp/* -exec cat {} +",
        "git commit *",
    ]);
    for (profile, before, after) in [
        (
            "strict",
            "@ROOT@/scripts/check-a.sh  'é {}' # @ROOT@/x",
            "scripts/check-a.sh  'é {}' # @ROOT@/x",
        ),
        (
            "strict",
            "find '.tmp/{}' -exec cat {} +",
            "find '.tmp/{}' -exec cat '{}' +",
        ),
        (
            "quiet",
            "git -C @ROOT@ commit -m 'git -C @ROOT@ \"x\"'",
            "git commit -m 'git -C @ROOT@ \"x\"'",
        ),
    ] {
        let output = repo.run_guard_with_profile(
            profile,
            &json!({ "tool_name": "Bash", "tool_input": build_tool_input(&repo, before) }),
        );
        assert_eq!(
            output.parse_json()["hookSpecificOutput"]["updatedInput"],
            build_tool_input(&repo, after)
        );
    }
}

#[test]
fn input_over_limit_returns_advice_with_limit() {
    let repo = Repo::new();
    let mut oversized = repo.build_payload("Bash", "ls");
    oversized["padding"] = "x".repeat(16 << 20).into();
    for (payload, limit) in [
        (
            repo.build_payload("Bash", &format!("ls {}", "x".repeat(1 << 20))),
            "1 MiB",
        ),
        (
            repo.build_payload("Bash", &format!("{}ls{}", "( ".repeat(65), " )".repeat(65))),
            "64",
        ),
        (repo.build_payload("Bash", &"echo $(".repeat(100_000)), "64"),
        (repo.build_payload("PowerShell", &"(".repeat(100_000)), "64"),
        (oversized, "16 MiB"),
    ] {
        for profile in ["strict", "quiet"] {
            let output = repo.run_guard_with_profile(profile, &payload);
            assert_decision(&output, "advise");
            assert_message_contains(&output, &[limit]);
        }
    }
    repo.assert_quiet_verdict(
        "allow",
        &[&format!("{}ls{}", "( ".repeat(20), " )".repeat(20))],
    );
}

#[test]
fn unparsable_command_is_never_granted() {
    let broken = [
        "", " ", "ls '", "ls \"", "ls |", "ls &&", "ls )", "(ls", "ls >", "; ls", "if ls",
        "ls ;; ls", "ls `",
    ];
    Repo::new().assert_verdict_in_both_profiles("ungranted", &broken);
}

#[test]
fn invalid_knob_file_blocks_with_location_and_cause() {
    let mut repo = Repo::new();
    repo.cwd = repo.resolve_path("src");
    for (line, cause) in [
        ("no equals sign", ""),
        ("GUARD_KIT_LOGG = x", "GUARD_KIT_LOG?"),
        (
            "GUARD_KIT_SCRATCH_POWERSHELL = python3",
            "pwsh or powershell",
        ),
        ("GUARD_KIT_RULES[cat_fiel] = off", "cat_file?"),
        ("GUARD_KIT_RULES[ro_pipeline] = off", "grant rule"),
    ] {
        repo.write_knobs(&format!("# first\n{line}\n"));
        for output in [
            repo.evaluate_bash("ls"),
            repo.evaluate_powershell("Get-Date"),
        ] {
            assert_eq!(format_decision(&output), "block");
            assert_message_contains(&output, &["shell-guard: ", "guard-config.knobs:2: ", cause]);
        }
    }
    assert_decision(&repo.run_gate_with_stdin(&HOOK_ARGS, "{"), "fallthrough");

    repo.write_knobs("");
    let output = repo
        .set_env("GUARD_KIT_KNOB_FILE", "absent.knobs")
        .evaluate_bash("ls");
    assert_decision(&output, "block");
    assert_message_contains(&output, &["GUARD_KIT_KNOB_FILE", "absent.knobs"]);
}

#[test]
fn operands_resolve_against_cwd_and_knobs_against_root() {
    let repo = Repo::new();
    repo.write_knobs("GUARD_KIT_SCRATCH_DIRS[] = .tmp/deep");
    let evaluate_from_src = |command: &str| {
        let mut payload = repo.build_payload("Bash", command);
        payload["cwd"] = json!(repo.resolve_path("src"));
        repo.run_guard(&payload)
    };
    assert_decisions(
        "block:rm_tracked",
        &["rm main.rs", "rm ../tracked.md"],
        evaluate_from_src,
    );
    assert_eq!(evaluate_from_src("head ../.env").get_verdict(), "ask");
    assert_decisions(
        "allow",
        &["head ../tracked.md", "touch ../.tmp/deep/a"],
        evaluate_from_src,
    );
    assert_decisions(
        "fallthrough",
        &["rm tracked.md", "touch .tmp/deep/a", "git -C @ROOT@ log"],
        evaluate_from_src,
    );
}

#[test]
fn other_repository_provides_no_knobs_or_grants() {
    let mut repo = Repo::new();
    let root = repo.expand_root("@ROOT@");
    repo.run_git(&["init", "-q", "../outside"])
        .write("../outside/scripts/guard-config.knobs", "malformed");
    repo.write("../outside/.gitignore", ".tmp/\n")
        .write_allow_entries(&["make *"]);
    repo.set_env("CLAUDE_PROJECT_DIR", &root).cwd = repo.temp_root.join("outside");
    repo.assert_verdict_in_both_profiles(
        "fallthrough",
        &[
            "ls",
            "head secret",
            "git status",
            "touch .tmp/a",
            "make a | head",
        ],
    );
}

#[test]
fn non_repository_disables_only_git_dependent_rules() {
    let mut repo = Repo::new();
    repo.cwd = repo.temp_root.join("outside");
    repo.assert_strict_verdict("block:cd_compound", &["cd a && make"]);
    repo.assert_strict_verdict("allow:ro_pipeline", &["head secret"]);
    repo.assert_strict_verdict("fallthrough", &["rm secret", ": > .tmp/a", "touch .tmp/a"]);
}

#[test]
fn guard_git_calls_disable_fsmonitor() {
    let repo = Repo::new();
    repo.run_git(&["config", "core.fsmonitor", "echo > monitored #"]);
    repo.assert_strict_verdict("block:rm_tracked", &["rm tracked.md"]);
    repo.assert_strict_verdict("allow", &["rm -rf .tmp/a", ": > scratch.txt"]);
    assert!(!repo.resolve_path("monitored").exists());
}

#[test]
fn only_writes_and_removals_spawn_git() {
    let mut repo = Repo::new();
    let trace = repo.temp_root.join("trace");
    repo.set_env("GIT_TRACE", trace.to_str().unwrap());
    for command in ["git status", "grep a tracked.md | head", "cd src && ls"] {
        repo.evaluate_bash(command);
        repo.evaluate_quiet(command);
    }
    // The first snapshot reads the repository's state.
    repo.set_env("GUARD_KIT_SNAPSHOTS", "off");
    for command in ["git commit -m x", "make 2>/dev/null"] {
        repo.evaluate_bash(command);
        repo.evaluate_quiet(command);
    }
    assert!(!trace.exists());
    repo.evaluate_bash("touch .tmp/a");
    assert!(trace.exists());
}
