//! Tests `--explain`.

use serde_json::json;

use super::*;

fn run_explain(repo: &Repo, args: &[&str]) -> ProcessOutput {
    let output = repo.run_gate(&[&["--explain"], args].concat());
    assert!(
        output.code == 0
            && output
                .stderr
                .lines()
                .all(|line| line.contains("is assumed")),
        "{output:?}"
    );
    output
}

#[test]
fn explain_highlights_spans_without_logging() {
    let repo = Repo::new();
    let calls: [&[&str]; 4] = [
        &["make é &&\n  git stash pop"],
        &["grep a tracked.md | head"],
        &["grep a tracked.md | sort --no-such-option"],
        &["--profile", "quiet", "cd src && wc -l ../.env"],
    ];
    insta::assert_snapshot!(
        calls
            .map(|args| run_explain(&repo, args).stdout)
            .join("---\n")
    );
    assert!(!repo.resolve_path(LOG).exists());
}

#[test]
fn json_contains_byte_span_and_hook_message() {
    let repo = Repo::new();
    let json = run_explain(&repo, &["--json", "make é; sleep 5"]).parse_json();
    assert_eq!(
        (&json["verdict"], &json["rule"]),
        (&json!("block"), &json!("bare_sleep"))
    );
    assert_eq!(
        json["span"],
        json!({ "start": 9, "end": 16, "text": "sleep 5" })
    );
    assert_message_contains(
        &repo.evaluate_bash("make é; sleep 5"),
        &[json["message"].as_str().unwrap()],
    );
}

fn get_explained_verdict(repo: &Repo, args: &[&str]) -> Value {
    run_explain(repo, &[&["--json"], args].concat()).parse_json()["verdict"].clone()
}

#[test]
fn flags_change_evaluated_call() {
    let repo = Repo::new();
    for (flag, command, default_verdict, flag_verdict) in [
        ("--background", "make", "fallthrough", "block"),
        ("--powershell", "ls", "allow", "fallthrough"),
        ("--profile=quiet", "cat tracked.md", "block", "allow"),
    ] {
        assert_eq!(
            [
                get_explained_verdict(&repo, &[command]),
                get_explained_verdict(&repo, &[flag, command])
            ],
            [default_verdict, flag_verdict],
            "{flag}"
        );
    }
    repo.write_knobs("GUARD_KIT_PROFILE = strict");
    assert_eq!(
        get_explained_verdict(&repo, &["--profile=quiet", "cat tracked.md"]),
        "block"
    );
}

#[test]
fn json_contains_replacement_command() {
    let repo = Repo::new();
    repo.write_allow_entries(&["git add *"]);
    let json = run_explain(
        &repo,
        &[
            "--json",
            "--profile=quiet",
            &repo.expand_root("git -C @ROOT@ add ."),
        ],
    )
    .parse_json();
    assert_eq!(
        [&json["verdict"], &json["replacement"]],
        ["respell", "git add ."]
    );
}

#[test]
fn arbitrary_input_is_explained_and_escaped() {
    let repo = Repo::new();
    for command in [
        "",
        "\n",
        "ls '",
        "é\"é",
        "ls \x1b[2J",
        "cat \u{202e}a",
        "cat <<é\né",
    ] {
        for shell in ["--profile=quiet", "--profile=strict", "--powershell"] {
            let output = run_explain(&repo, &[shell, command]);
            assert!(
                !output.stdout.is_empty() && !output.stdout.contains(['\x1b', '\u{202e}']),
                "{output:?}"
            );
        }
    }
}

#[test]
fn missing_or_unquoted_command_is_usage_error() {
    for args in [&["--explain"][..], &["--explain", "git", "status"]] {
        let output = Repo::new().run_gate(args);
        assert!(
            output.code == 2 && output.stderr.contains("usage: --explain"),
            "{output:?}"
        );
    }
}

#[test]
fn profile_is_detected_or_reported_as_assumed() {
    let repo = Repo::new();
    assert!(
        repo.run_gate(&["explain", "ls"])
            .stderr
            .contains("strict is assumed")
    );
    let hook_json =
        json!({ "type": "command", "command": "gate --hook shell-guard --profile quiet" });
    let mut settings = json!({ "hooks": { "PreToolUse": [{ "hooks": [hook_json] }] } });
    let output = repo
        .write("../home/.claude/settings.json", settings.to_string())
        .run_gate(&["explain", "cat tracked.md"]);
    assert!(
        output.stdout.starts_with("allow") && output.stderr.is_empty(),
        "{output:?}"
    );
    assert_eq!(
        run_explain(&repo, &["--json", "--profile=strict", "ls"]).parse_json()["profile"],
        "strict"
    );
    settings["disableAllHooks"] = true.into();
    repo.write("../home/.claude/settings.json", settings.to_string());
    assert_eq!(
        run_explain(&repo, &["--json", "ls"]).parse_json()["profile_assumed"],
        true
    );
}

#[test]
fn explain_reports_save_without_creating_it() {
    let repo = Repo::new();
    repo.write("draft.md", "work");
    assert!(
        run_explain(&repo, &["--profile=quiet", "rm draft.md"])
            .stdout
            .contains("saves first: 1 file")
    );
    assert_eq!(repo.run_gate(&["saved", "--json"]).parse_json(), json!([]));
}

#[test]
fn verdict_matches_hook_for_every_rule_kind() {
    let repo = Repo::new();
    repo.write_allow_entries(&["git add *"]);
    let commands = [
        "ls",
        "make",
        "npm i",
        "git push --force",
        "gate trust",
        "git -C @ROOT@ add .",
    ];
    for rule_args in [
        "",
        "allow fine",
        "advise careful",
        "rewrite ls better",
        "field",
        "field .tool_name",
    ] {
        let mut knobs = String::new();
        if !rule_args.is_empty() {
            for word in [crate::support::GATE, "--guard-json"]
                .into_iter()
                .chain(rule_args.split(' '))
            {
                knobs += &format!("GUARD_KIT_CONSUMER_RULES_CMD[] = {word}\n");
            }
        }
        repo.write_knobs(&(knobs + "GUARD_KIT_BLOCK[npm i] = Use pnpm."));
        for (profile, mode) in [
            ("quiet", "default"),
            ("strict", "default"),
            ("strict", "bypassPermissions"),
        ] {
            for command in commands {
                let hook_output = repo.evaluate_in_mode(profile, mode, command);
                let json = run_explain(
                    &repo,
                    &[
                        "--json",
                        "--profile",
                        profile,
                        "--mode",
                        mode,
                        &repo.expand_root(command),
                    ],
                )
                .parse_json();
                // The hook reports a fall-through that has a note as `advise`.
                let has_advice = json["verdict"] == "fallthrough" && json["advice"] != json!([]);
                let verdict = if has_advice {
                    "advise"
                } else {
                    json["verdict"].as_str().unwrap()
                };
                assert_eq!(
                    verdict,
                    hook_output.get_verdict(),
                    "{rule_args}, {profile}, {mode}: {json}"
                );
            }
        }
    }
}

#[test]
fn rule_command_runs_only_after_acceptance() {
    let repo = Repo::new_unaccepted();
    let words = [crate::support::GATE, "--guard-json", "advise", "careful"];
    repo.write_knobs(
        &words
            .map(|word| format!("GUARD_KIT_CONSUMER_RULES_CMD[] = {word}\n"))
            .concat(),
    );
    assert!(
        repo.run_gate(&["explain", "make"])
            .stdout
            .starts_with("fallthrough")
    );
    repo.run_gate(&["trust", "--yes"]);
    assert!(
        repo.run_gate(&["explain", "make"])
            .stdout
            .starts_with("advise (your rule command")
    );
}

#[test]
fn profile_falls_back_to_other_harness_or_plugin() {
    let repo = Repo::new();
    assert!(
        repo.run_gate(&["explain", "git push -f"])
            .stdout
            .contains("safety net: history")
    );
    let entry = json!({ "type": "command", "command": "gate --hook shell-guard --profile quiet" });
    for (file, settings) in [
        (
            "../home/.gemini/settings.json",
            json!({ "hooks": { "BeforeTool": [{ "hooks": [entry] }] } }),
        ),
        (
            ".claude/settings.json",
            json!({ "enabledPlugins": { "guard-kit@guard-kit": true } }),
        ),
    ] {
        let repo = Repo::new();
        repo.write(file, settings.to_string());
        assert!(
            repo.run_gate(&["explain", "git push -f"])
                .stdout
                .starts_with("ask"),
            "{file}"
        );
    }
}
