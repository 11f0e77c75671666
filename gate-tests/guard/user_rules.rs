//! Tests that the user's settings and the permission mode override every grant.

use serde_json::json;

use super::*;

const SETTINGS_FILES: [&str; 3] = [
    "../home/.claude/settings.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
];

#[test]
fn deny_or_ask_rule_in_any_file_withholds_grant() {
    for (file, list) in SETTINGS_FILES
        .iter()
        .flat_map(|file| [(file, "deny"), (file, "ask")])
    {
        let repo = Repo::new();
        repo.write(
            file,
            json!({ "permissions": { list: ["Bash(sort *)"] } }).to_string(),
        );
        repo.assert_verdict_in_both_profiles("allow", &["head tracked.md"]);
        repo.assert_verdict_in_both_profiles(
            "ungranted",
            &[
                "head tracked.md | sort -r",
                "'sort' tracked.md",
                "sort tracked.md > .tmp/a",
            ],
        );
        let nested = [
            "timeout 5 sort tracked.md",
            "echo $(sort tracked.md)",
            "c=sort; $c tracked.md",
        ];
        repo.assert_quiet_verdict("ungranted", &nested);
    }
}

#[test]
fn deny_rule_on_original_or_replacement_prevents_rewrite() {
    let repo = Repo::new();
    let allow = ["Bash(bash scripts/check-*.sh)", "Bash(git add *)"];
    for deny in [
        ["bash @ROOT@/*", "git -C *"],
        ["bash scripts/check-a.sh", "git add ."],
    ] {
        repo.write_permissions(
            json!({ "allow": allow, "deny": deny.map(|rule| repo.expand_root(&format!("Bash({rule})"))) }),
        );
        for output in [
            repo.evaluate_bash("bash @ROOT@/scripts/check-a.sh"),
            repo.evaluate_quiet("git -C @ROOT@ add ."),
        ] {
            assert!(
                matches!(output.get_verdict(), "block" | "fallthrough"),
                "{output:?}"
            );
        }
    }
}

#[test]
fn malformed_settings_withhold_grants_and_retain_blocks() {
    for file in SETTINGS_FILES {
        let repo = Repo::new();
        repo.write(file, "{ \"permissions\": ");
        repo.assert_verdict_in_both_profiles("ungranted", &["head tracked.md", ": > .tmp/a"]);
        repo.assert_verdict_in_both_profiles("block:rm_tracked", &["git rm -f tracked.md"]);
    }
}

#[test]
fn file_rules_restrict_reads_and_writes() {
    let repo = Repo::new();
    repo.write_permissions(
        json!({ "deny": ["Read(./src/**)", "Edit(.tmp/kept/**)"], "ask": ["Read(*.md)"] }),
    );
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "head src/main.rs",
            "head s*/m*",
            "head tracked.md",
            "touch .tmp/kept/a",
        ],
    );
    repo.assert_verdict_in_both_profiles("allow", &["head .gitignore", "touch .tmp/a"]);
}

#[test]
fn plan_mode_grants_only_reads() {
    let repo = Repo::new();
    for profile in ["strict", "quiet"] {
        assert_decision(
            &repo.evaluate_in_mode(profile, "plan", "head tracked.md 2>/dev/null"),
            "allow",
        );
        let writes = [
            ": > .tmp/a",
            "echo x >> .tmp/a",
            "touch .tmp/a",
            "(ls > .tmp/a)",
        ];
        assert_decisions("ungranted", &writes, |command| {
            repo.evaluate_in_mode(profile, "plan", command)
        });
    }
}

#[test]
fn sandbox_bypass_withholds_grant() {
    let repo = Repo::new();
    for (flag, expected) in [(true, "fallthrough"), (false, "allow")] {
        let mut payload = repo.build_payload("Bash", "head tracked.md");
        payload["tool_input"]["dangerouslyDisableSandbox"] = flag.into();
        assert_decision(&repo.run_guard_with_profile("strict", &payload), expected);
        assert_decision(&repo.run_guard_with_profile("quiet", &payload), expected);
    }
}

#[test]
fn entry_allows_options_without_bypassing_path_policy() {
    let repo = Repo::new();
    repo.write_allow_entries(&["tool *", "head *", "sort *"]);
    repo.assert_verdict_in_both_profiles("allow", &["tool --any option > .tmp/out"]);
    let restricted_commands = [
        "tool ../outside/secret",
        "tool --key=.env",
        "tool .tmp/x.sh",
        "head .env",
        "sort -o tracked.md a",
    ];
    for command in restricted_commands {
        repo.assert_verdict_in_both_profiles("ungranted", &[&format!("{command} > .tmp/out")]);
    }
}

#[test]
fn rewrite_under_broad_entry_does_not_bypass_rules() {
    let repo = Repo::new();
    repo.write_allow_entries(&["echo *", "git *", "bash *"]);
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "echo {} > tracked.md",
            "echo {} > .claude/settings.json",
            "git rm -qf tracked.md {}",
        ],
    );
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &["git stash push -m {}", "bash @ROOT@/.tmp/check-evil.sh"],
    );
}

#[test]
fn recommended_entries_are_not_blocked_and_exclude_scratch_runner() {
    let repo = Repo::new();
    let template = include_str!("../../templates/settings-allow.json")
        .replace("@GATE_SDK_NATIVE_BIN@", "gate");
    repo.write(".claude/settings.json", &template);
    let template: Value = serde_json::from_str(&template).unwrap();
    for entry in template["permissions"]["allow"].as_array().unwrap() {
        let pattern = entry
            .as_str()
            .unwrap()
            .strip_prefix("Bash(")
            .unwrap()
            .strip_suffix(')')
            .unwrap();
        let output = repo.evaluate_bash(&pattern.replace('*', "x"));
        assert_eq!(output.code, 0, "{pattern}: {output:?}");
    }
    repo.assert_verdict_in_both_profiles("ungranted", &["gate --scratch-run x.sh > .tmp/out"]);
}

#[test]
fn wildcard_read_rule_applies_to_pathspecs_and_name_filters() {
    let repo = Repo::new();
    repo.write_permissions(json!({ "deny": ["Read(/config/*.yml)"] }))
        .write("config/prod.yml", "a\n");
    repo.run_git(&["add", "config"])
        .run_git(&["commit", "-qm", "second"]);
    repo.assert_quiet_verdict("allow", &["find . -name '*.rs' -exec cat {} +"]);
    repo.assert_quiet_verdict(
        "ungranted",
        &[
            "cd src && git show HEAD:config/prod.yml",
            "find . -name prod.yml -exec cat {} +",
            "git log -p -- 'config/prod.ym?'",
            "git grep a -- 'config/p*'",
        ],
    );
}

#[test]
fn ambiguous_deny_rule_matches_conservatively() {
    let rows = [
        (json!("Bash(git -C * push *)"), "env git -C src push origin"),
        (json!("Bash(cat tracked.md)"), "cat tracked.m?"),
        (json!("Read(.//tracked.md)"), "cat tracked.md"),
        (json!("Read(src/../tracked.md)"), "cat tracked.md"),
        (json!("Bash*"), "cat tracked.md"),
        (json!("Bash()"), "cat tracked.md"),
        (json!(["Bash(cat *)"]), "cat tracked.md"),
    ];
    for (entry, command) in rows {
        let repo = Repo::new();
        repo.write_allow_entries(&["git push *"])
            .assert_quiet_verdict("allow", &[command]);
        repo.write_permissions(json!({ "allow": ["Bash(git push *)"], "deny": [entry] }))
            .assert_quiet_verdict("ungranted", &[command]);
    }
}
