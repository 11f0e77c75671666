//! Tests profile selection, per-rule levels, and behavior specific to the `quiet` profile.

use super::*;

const CAT_COMMAND: [&str; 1] = ["cat tracked.md"];

#[test]
fn profile_knob_overrides_flag_and_strict_default() {
    let mut repo = Repo::new();
    repo.assert_strict_verdict("block:cat_file", &CAT_COMMAND);
    repo.assert_quiet_verdict("allow", &CAT_COMMAND);
    repo.write_knobs("GUARD_KIT_PROFILE = strict")
        .assert_quiet_verdict("block:cat_file", &CAT_COMMAND);
    repo.set_env("GUARD_KIT_PROFILE", "quiet");
    assert_decision(
        &repo.run_guard_with_profile("strict", &repo.build_payload("Bash", CAT_COMMAND[0])),
        "allow",
    );
}

#[test]
fn unknown_profile_error_lists_valid_profiles() {
    let repo = Repo::new();
    let by_flag = repo.run_guard_with_profile("loud", &repo.build_payload("Bash", "ls"));
    for output in [
        by_flag,
        repo.write_knobs("GUARD_KIT_PROFILE = loud")
            .evaluate_bash("ls"),
    ] {
        assert_decision(&output, "block");
        assert_message_contains(&output, &["loud", "strict", "quiet"]);
    }
}

#[test]
fn rule_level_applies_in_both_profiles() {
    let repo = Repo::new();
    repo.write_knobs(
        "GUARD_KIT_RULES[cat_file] = off\nGUARD_KIT_RULES[git_stash] = on\nGUARD_KIT_RULES[rm_tracked] = off",
    );
    repo.assert_verdict_in_both_profiles("allow:ro_pipeline", &CAT_COMMAND);
    repo.assert_verdict_in_both_profiles("block:git_stash", &["git stash"]);
    repo.assert_verdict_in_both_profiles("fallthrough", &["git rm -f tracked.md"]);

    repo.write_knobs("GUARD_KIT_RULES[sed_file] = on\nGUARD_KIT_RULES[git_c_root] = on");
    repo.assert_quiet_verdict("block", &["sed -n 1p tracked.md", "git -c a.b=c log"]);
}

#[test]
fn advise_level_adds_context_and_continues_evaluation() {
    let repo = Repo::new();
    repo.write_knobs("GUARD_KIT_RULES[cat_file] = advise\nGUARD_KIT_RULES[bare_sleep] = advise");
    for (command, verdict, advice) in [
        ("cat tracked.md", "allow", "(rule cat_file)"),
        ("sleep 5; ./deploy", "advise", "(rule bare_sleep)"),
        ("sleep 5; git commit --amend", "advise", "(rule bare_sleep)"),
    ] {
        for output in [repo.evaluate_bash(command), repo.evaluate_quiet(command)] {
            assert_decision(&output, verdict);
            assert_message_contains(&output, &[advice]);
        }
    }
    assert_message_contains(
        &repo.evaluate_bash("sleep 5; git rm -f tracked.md"),
        &["(rule rm_tracked)"],
    );
}

#[test]
fn rule_level_does_not_remove_grant_veto() {
    for level in ["off", "advise"] {
        let rules = [
            "rm_tracked",
            "script_interpreter",
            "grant_path_slot",
            "worktree_confinement",
        ];
        let mut repo = Repo::new();
        repo.write_knobs(
            &rules
                .map(|rule| format!("GUARD_KIT_RULES[{rule}] = {level}\n"))
                .concat(),
        );
        repo.write_allow_entries(&["git rm *", "bash */check.sh", "rm -rf .tmp/*"])
            .run_git(&["add", "-A"])
            .run_git(&["commit", "-qm", "x"]);
        let vetoed = [
            "git rm -f tracked.md > .tmp/a",
            "bash .tmp/check.sh > .tmp/a",
            "rm -rf .tmp/a b > .tmp/c",
        ];
        repo.assert_verdict_in_both_profiles("ungranted", &vetoed);
        repo.enter_worktree();
        repo.assert_verdict_in_both_profiles(
            "ungranted",
            &["cp @ROOT@/tracked.md .tmp/a", ": > @ROOT@/scratch.txt"],
        );
    }
}

#[test]
fn quiet_steers_only_to_avoid_prompt() {
    let edit = ["sed -i s/a/b/ tracked.md"];
    let removal = ["rm tracked.md"];
    let repo = Repo::new();
    repo.assert_quiet_verdict("fallthrough", &[edit[0], removal[0]]);
    repo.write_allow_entries(&["gate --rewrite *", "git rm -q *"])
        .assert_quiet_verdict("block:sed_file", &edit);
    repo.assert_quiet_verdict("block:rm_tracked", &removal);
    repo.write_allow_entries(&["gate --rewrite *", "git rm -q *", "sed *", "rm *"])
        .assert_quiet_verdict("fallthrough", &removal);
}

#[test]
fn respelling_matches_allowlist_form() {
    let repo = Repo::new();
    repo.write_allow_entries(&["git add *", "git commit *", "scripts/deploy.sh *"]);
    for (before, after) in [
        (
            "git -C @ROOT@ add . && git -C '@ROOT@' commit -m x",
            "git add . && git commit -m x",
        ),
        ("git --no-pager commit -m x", "git commit -m x"),
        ("@ROOT@/scripts/deploy.sh --now", "scripts/deploy.sh --now"),
    ] {
        let output = repo.evaluate_quiet(before);
        assert_decision(&output, "respell");
        assert_eq!(get_updated_command(&output), after);
    }
}

#[test]
fn respelling_is_skipped_in_different_directory() {
    let mut repo = Repo::new();
    repo.write_allow_entries(&["git add *", "scripts/deploy.sh *"]);
    let after_cd = repo.evaluate_quiet("cd ../outside && git -C @ROOT@ add .");
    repo.cwd = repo.resolve_path("src");
    for output in [
        after_cd,
        repo.evaluate_quiet("git -C @ROOT@ add ."),
        repo.evaluate_quiet("@ROOT@/scripts/deploy.sh --now"),
    ] {
        assert!(
            matches!(output.get_verdict(), "fallthrough" | "allow"),
            "{output:?}"
        );
    }
}

#[test]
fn open_ended_entry_is_ignored_in_auto_mode() {
    let repo = Repo::new();
    repo.write_allow_entries(&["python3 *", "make *"]);
    repo.assert_quiet_verdict("allow", &["python3 gen.py; echo $?"]);
    assert_decisions(
        "fallthrough",
        &["python3 gen.py; echo $?", "python3 gen.py > .tmp/out"],
        |command| repo.evaluate_in_mode("quiet", "auto", command),
    );
    assert_decision(
        &repo.evaluate_in_mode("quiet", "auto", "make build; echo $?"),
        "allow",
    );
}

#[test]
fn quiet_grants_powershell_reads_and_retains_blocks() {
    let repo = Repo::new();
    let reads = [
        "Get-Content tracked.md",
        "git log -3",
        "ls",
        "git -C @ROOT@ status",
    ];
    assert_decisions("allow", &reads, |command| {
        repo.evaluate_quiet_powershell(command)
    });
    assert_decisions("fallthrough", &reads, |command| {
        repo.evaluate_powershell(command)
    });
    assert_decisions("fallthrough", &["git stash", "New-Item a"], |command| {
        repo.evaluate_quiet_powershell(command)
    });
    assert_decisions(
        "block",
        &["git rm -f tracked.md", "& .tmp/x.ps1"],
        |command| repo.evaluate_quiet_powershell(command),
    );
}
