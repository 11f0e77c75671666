//! Tests each outcome of the project's rule command, and how its errors are reported.

use serde_json::json;

use super::*;
use crate::support::GATE;

/// Knobs that run `rule.sh` through a git alias, because git provides a POSIX shell on every platform.
pub const RULE_COMMAND: &str = "GUARD_KIT_CONSUMER_RULES_CMD[] = git
GUARD_KIT_CONSUMER_RULES_CMD[] = -c
GUARD_KIT_CONSUMER_RULES_CMD[] = alias.rule=!sh rule.sh
GUARD_KIT_CONSUMER_RULES_CMD[] = rule
";

const RULE_COMMAND_KNOB: &str = "GUARD_KIT_CONSUMER_RULES_CMD";

fn create_repo_with_rule(script: &str) -> Repo {
    let mut repo = Repo::new();
    repo.write_knobs(RULE_COMMAND).write("rule.sh", script);
    repo.set_env("GATE", GATE);
    repo
}

/// Builds a 4 MiB payload, which exceeds the pipe buffer.
fn build_large_payload(repo: &Repo) -> Value {
    let mut payload = repo.build_payload("Bash", "make");
    payload["tool_input"]["description"] = "x".repeat(4 << 20).into();
    payload
}

#[test]
fn block_is_relayed_verbatim_and_overrides_grant() {
    let output = create_repo_with_rule("printf 'no\\n  listing' >&2; echo ignored; exit 2")
        .evaluate_bash("ls");
    assert_eq!(
        (output.code, &*output.stdout, &*output.stderr),
        (2, "", "no\n  listing")
    );
}

#[test]
fn decision_is_relayed_verbatim_and_skips_built_in_rules() {
    let repo = create_repo_with_rule(r#""$GATE" --guard-json allow 'ours'"#);
    let output = repo.evaluate_bash("cat tracked.md");
    assert_eq!(
        (output.get_verdict(), &*get_message(&output)),
        ("allow", "ours")
    );

    repo.write("rule.sh", "echo '{ \"any\": 1 }'");
    assert_eq!(repo.evaluate_bash("make").stdout, "{ \"any\": 1 }\n");
    assert!(!repo.resolve_path(LOG).exists());
}

#[test]
fn blank_output_defers_to_built_in_rules() {
    for script in ["", "printf ' \\n\\t'", "echo noise >&2"] {
        let repo = create_repo_with_rule(script);
        repo.assert_strict_verdict("block:cat_file", &["cat tracked.md"]);
        repo.assert_strict_verdict("fallthrough", &["make"]);
        assert_eq!(repo.read(LOG), "make\n");
    }
}

#[test]
fn empty_knob_disables_rule_command() {
    let repo = create_repo_with_rule("exit 2");
    repo.write(
        "scripts/guard-config.local.knobs",
        "GUARD_KIT_CONSUMER_RULES_CMD =",
    );
    repo.assert_strict_verdict("fallthrough", &["make"]);
}

#[test]
fn rule_command_receives_raw_payload_at_project_root() {
    let mut repo = create_repo_with_rule("cat > seen");
    repo.cwd = repo.resolve_path("src");
    let payload = "{ \"tool_name\" : \"Read\",\r\n\"z\":1.50, \"a\":\"\\u00e9\" }";
    assert_decision(
        &repo.run_gate_with_stdin(&["--hook", "shell-guard"], payload),
        "fallthrough",
    );
    assert_eq!(repo.read("seen"), payload);
}

#[test]
fn rule_command_runs_between_parsing_and_control_byte_check() {
    let repo = create_repo_with_rule("echo ours >&2; exit 2");
    assert_eq!(repo.evaluate_bash("ls \x01").stderr, "ours\n");
    assert_eq!(
        repo.run_guard(&json!({ "tool_name": "Read" })).stderr,
        "ours\n"
    );
    assert_decision(
        &repo.run_gate_with_stdin(&["--hook", "shell-guard"], "{"),
        "fallthrough",
    );
}

#[test]
fn rule_command_error_is_reported_and_call_is_logged() {
    for (script, cause) in [
        ("echo broke >&2; exit 3", "exited 3 (broke)"),
        ("\u{feff}a=1\ntrue", "byte-order mark"),
        ("echo words", "JSON object"),
        ("echo []", "JSON object"),
    ] {
        let repo = create_repo_with_rule(script);
        let output = repo.evaluate_bash("make");
        assert_decision(&output, "advise");
        assert_message_contains(&output, &["alias.rule", cause]);
        assert_eq!(repo.read(LOG), "make\n");
    }
    let repo = Repo::new();
    repo.write_knobs("GUARD_KIT_CONSUMER_RULES_CMD[] = ./absent");
    assert_message_contains(
        &repo.evaluate_bash("make"),
        &["./absent", "could not start"],
    );
    assert_message_contains(
        &repo.run_guard(&json!({ "tool_name": "Read" })),
        &["could not start"],
    );
}

#[test]
fn rule_command_error_is_appended_to_every_verdict() {
    let repo = create_repo_with_rule("exit 3");
    repo.write_allow_entries(&["bash scripts/check-*.sh", "git add *"]);
    for (output, verdict, rule) in [
        (repo.evaluate_bash("cat tracked.md"), "block", "cat_file"),
        (
            repo.evaluate_bash("git commit --amend"),
            "advise",
            "git_rewrite",
        ),
    ] {
        assert_decision(&output, verdict);
        let message = get_message(&output);
        assert!(
            message
                .split_once(&format!("(rule {rule})\n"))
                .unwrap()
                .1
                .contains(RULE_COMMAND_KNOB),
            "{output:?}"
        );
    }
    assert_message_contains(&repo.evaluate_bash("ls \x01"), &["0x01", RULE_COMMAND_KNOB]);
    repo.assert_quiet_verdict("advise", &["ls", "git -C @ROOT@ add ."]);
    for (output, verdict) in [
        (repo.evaluate_bash("ls"), "allow"),
        (
            repo.evaluate_bash("bash @ROOT@/scripts/check-a.sh"),
            "rewrite",
        ),
    ] {
        assert_decision(&output, verdict);
        let json = output.parse_json();
        let (key, context) = json["hookSpecificOutput"]
            .as_object()
            .unwrap()
            .iter()
            .next_back()
            .unwrap();
        assert!(
            key == "additionalContext" && context.as_str().unwrap().contains(RULE_COMMAND_KNOB),
            "{output:?}"
        );
    }
}

#[test]
fn rule_command_decides_without_reading_large_payload() {
    for (script, verdict) in [("exit 0", "fallthrough"), ("exit 2", "block")] {
        let repo = create_repo_with_rule(script);
        assert_decision(&repo.run_guard(&build_large_payload(&repo)), verdict);
    }
}

#[test]
fn streaming_rule_command_does_not_deadlock() {
    let repo = create_repo_with_rule("tee seen >&2; cat seen");
    let payload = build_large_payload(&repo);
    assert!(repo.run_guard(&payload).parse_json() == payload);
}

#[test]
fn rule_command_is_killed_at_output_limit() {
    for script in ["yes", "yes >&2"] {
        let repo = create_repo_with_rule(script);
        let output = repo.run_guard(&build_large_payload(&repo));
        assert_decision(&output, "advise");
        assert_message_contains(&output, &["16 MiB"]);
    }
}

#[test]
fn respelled_command_is_checked_by_rule_command() {
    let repo = create_repo_with_rule("if grep -q 'git push'; then echo refused >&2; exit 2; fi");
    repo.write_allow_entries(&["git push *", "git commit *"]);
    repo.assert_quiet_verdict("respell", &["git --no-pager commit -m x"]);
    assert_eq!(
        repo.evaluate_quiet("git --no-pager push origin").stderr,
        "refused\n"
    );
}
