//! Tests how non-default knob values change verdicts.

use super::*;

fn create_repo_with_knobs(knobs: &str) -> Repo {
    let repo = Repo::new();
    repo.write_knobs(knobs);
    repo
}

#[test]
fn search_steer_requires_enabled_tool() {
    let find = ["find . -name a"];
    let grep = ["git grep a"];
    let repo = create_repo_with_knobs("GUARD_KIT_SEARCH_TOOLS[] = Glob");
    repo.assert_strict_verdict("block:find_glob", &find);
    repo.assert_strict_verdict("fallthrough", &grep);
    repo.write_knobs("GUARD_KIT_SEARCH_TOOLS[] = Grep")
        .assert_strict_verdict("block:git_grep", &grep);
    repo.assert_strict_verdict("allow:ro_pipeline", &find);
    repo.write_knobs("GUARD_KIT_SEARCH_TOOLS =")
        .assert_strict_verdict("fallthrough", &grep);
    repo.assert_strict_verdict("allow:ro_pipeline", &find);
    repo.assert_strict_verdict("block:find_exec", &["find . -exec cat '{}' +"]);
}

#[test]
fn custom_reader_is_granted_except_for_declared_forms() {
    let reader_knob = "GUARD_KIT_RO_BINS[] = viewer\n";
    let repo = create_repo_with_knobs(&format!(
        "{reader_knob}GUARD_KIT_RO_FORMS[viewer] = --pager -o -exec pos:3"
    ));
    repo.assert_strict_verdict(
        "allow:ro_pipeline",
        &["viewer tracked.md", "viewer -n --plain a b"],
    );
    let forms = [
        "viewer --pager x",
        "viewer --pa=x",
        "viewer -no x",
        "viewer '-o'",
        "viewer -exec",
        "viewer a b c",
    ];
    repo.assert_verdict_in_both_profiles("fallthrough", &forms);
    repo.assert_verdict_in_both_profiles(
        "fallthrough",
        &[
            "viewer .env",
            "viewer ../outside/secret",
            "viewer --file=../outside/secret",
        ],
    );
    repo.assert_strict_verdict("fallthrough", &["head tracked.md"]);

    for undeclared in ["", "GUARD_KIT_RO_FORMS[viewer] ="] {
        repo.write_knobs(&format!("{reader_knob}{undeclared}"))
            .assert_verdict_in_both_profiles("fallthrough", &["viewer tracked.md"]);
    }
}

#[test]
fn declared_forms_replace_built_in_forms() {
    let repo = create_repo_with_knobs("GUARD_KIT_RO_FORMS[sort] = -r");
    repo.assert_strict_verdict("fallthrough", &["sort -r tracked.md"]);
    repo.assert_strict_verdict("allow:ro_pipeline", &["sort --no-such-option tracked.md"]);
}

#[test]
fn custom_reader_does_not_bypass_steer() {
    let repo =
        create_repo_with_knobs("GUARD_KIT_RO_BINS[] = pgrep\nGUARD_KIT_RO_FORMS[pgrep] = none");
    repo.assert_strict_verdict("allow:ro_pipeline", &["pgrep cargo"]);
    repo.assert_strict_verdict("block:pgrep_self_match", &["pgrep -f cargo"]);
}

#[test]
fn write_program_lists_only_restrict_grants() {
    let repo = create_repo_with_knobs("");
    repo.assert_strict_verdict("allow:bounded_write", &["rm .tmp/notes.txt"]);
    repo.write_knobs("GUARD_KIT_WRITE_BINS =")
        .assert_verdict_in_both_profiles("fallthrough", &["rm .tmp/notes.txt"]);
    repo.assert_strict_verdict("allow:bounded_write", &["grep a tracked.md > .tmp/hits"]);
    repo.write_knobs("GUARD_KIT_WRITE_BINS[] = shred")
        .assert_verdict_in_both_profiles("fallthrough", &["shred .tmp/notes.txt"]);

    repo.write_knobs("GUARD_KIT_APPEND_BINS[] = printf")
        .assert_strict_verdict("allow:append_scratch", &["printf x > scratch.txt"]);
    repo.assert_strict_verdict(
        "fallthrough",
        &["echo x > scratch.txt", "echo x > tracked.md"],
    );
}

#[test]
fn scratch_dirs_apply_to_grants_records_and_messages() {
    let repo = create_repo_with_knobs(
        "GUARD_KIT_SCRATCH_DIRS[] = build/tmp\nGUARD_KIT_SCRATCH_DIRS[] = src",
    );
    repo.write(".gitignore", ".tmp/\nbuild/\n");
    repo.assert_strict_verdict("allow:bounded_write", &["touch build/tmp/a"]);
    repo.assert_strict_verdict(
        "fallthrough",
        &[
            "touch .tmp/a",
            "touch build/a",
            "touch src/a",
            "bash .tmp/x.sh",
        ],
    );
    repo.assert_strict_verdict("block:script_interpreter", &["bash build/tmp/x.sh"]);
    assert_message_contains(&repo.evaluate_bash("make > a.log"), &["build/tmp"]);
    assert_message_contains(
        &repo.evaluate_bash("git stash"),
        &["git worktree add build/tmp/"],
    );
    repo.write_liveness_record("build/tmp/a.run")
        .assert_strict_verdict("block:git_mutation_under_producer", &["git commit"]);
}

#[test]
fn script_and_interpreter_knobs_change_verdicts() {
    let repo = create_repo_with_knobs(
        "GUARD_KIT_RO_SCRIPTS[] = lint-*.sh\nGUARD_KIT_SCRIPT_INTERPRETERS[] = lua",
    );
    repo.write_allow_entries(&["bash scripts/*"]);
    repo.assert_strict_verdict("rewrite:abs_script", &["bash @ROOT@/scripts/lint-a.sh"]);
    repo.assert_strict_verdict("block:abs_script", &["bash @ROOT@/scripts/check-a.sh"]);
    repo.assert_strict_verdict(
        "block:script_interpreter",
        &["lua .tmp/x.lua", "bash .tmp/x.sh"],
    );
    repo.assert_strict_verdict("block:script_interpreter", &["python3 .tmp/x.py"]);
}

#[test]
fn powershell_host_knob_changes_steer() {
    let repo = create_repo_with_knobs("");
    assert_message_contains(
        &repo.evaluate_powershell("& .tmp/x.ps1"),
        &["GUARD_KIT_SCRATCH_POWERSHELL"],
    );
    let output = repo
        .write_knobs("GUARD_KIT_SCRATCH_POWERSHELL = pwsh")
        .evaluate_powershell("& .tmp/x.ps1");
    assert_message_contains(&output, &["& 'gate' --scratch-run"]);
    assert!(
        !output.stderr.contains("GUARD_KIT_SCRATCH_POWERSHELL"),
        "{output:?}"
    );
}

#[test]
fn steers_format_binary_path_as_command() {
    let mut repo = Repo::new();
    repo.set_env("GATE_SDK_NATIVE_BIN", "tools/gate");
    assert_message_contains(
        &repo.evaluate_bash("sed -i s/a/b/ tracked.md"),
        &["./tools/gate --rewrite"],
    );
    assert_message_contains(
        &repo.evaluate_bash("awk NR==1 tracked.md"),
        &["./tools/gate --emit md-section"],
    );
    assert_message_contains(
        &repo.evaluate_bash("bash -c make"),
        &["./tools/gate --scratch-run"],
    );
    repo.set_env("GATE_SDK_NATIVE_BIN", "it's here/gate");
    assert_message_contains(
        &repo.evaluate_powershell("bash .tmp/x.sh"),
        &["& './it''s here/gate' --scratch-run"],
    );
}

#[test]
fn redundant_knob_assignment_is_steered() {
    let repo = create_repo_with_knobs("GUARD_KIT_SETTINGS = conf/a.json");
    repo.write("conf/a.json", "{}").write("conf/b.json", "{}");
    let redundant_assignments = [
        "GUARD_KIT_SETTINGS=conf/a.json make",
        "GUARD_KIT_SETTINGS=conf/./a.json make",
    ];
    repo.assert_strict_verdict("block:git_c_root", &redundant_assignments);
    assert_message_contains(
        &repo.evaluate_bash(redundant_assignments[1]),
        &["conf/a.json"],
    );
    repo.assert_strict_verdict("fallthrough", &["GUARD_KIT_SETTINGS=conf/b.json make"]);
}

#[test]
fn only_trailing_wildcard_matches_command_without_arguments() {
    let repo = Repo::new();
    repo.write_allow_entries(&["make build *"]);
    repo.assert_strict_verdict(
        "block:allowlist_chain",
        &["make build > out.txt", "make build && ./deploy"],
    );
    repo.assert_strict_verdict("allow:ro_pipeline", &["make build | head -3"]);
    repo.assert_strict_verdict(
        "fallthrough",
        &["make build -j2 && ./deploy", "make build -j2 | head -3"],
    );

    repo.write_allow_entries(&["make:*", "git -C * status *"])
        .assert_strict_verdict("fallthrough", &["make && ./deploy", "make | head"]);

    repo.write_allow_entries(&["echo *"])
        .assert_strict_verdict("block:emitter_write", &["echo > tracked.md"]);
    repo.assert_strict_verdict("block:allowlist_chain", &["echo && ./deploy"]);
}

#[test]
fn read_roots_grant_only_reads() {
    let read = ["head ../outside/secret"];
    let repo = create_repo_with_knobs("");
    repo.assert_verdict_in_both_profiles("fallthrough", &read);
    repo.write_knobs("GUARD_KIT_READ_ROOTS[] = ../outside")
        .assert_verdict_in_both_profiles("allow", &read);
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "head ../outside/.env",
            "head ../home/.keep",
            "touch ../outside/a",
        ],
    );
    repo.write_knobs("")
        .write_permissions(serde_json::json!({ "additionalDirectories": ["../outside"] }));
    repo.assert_verdict_in_both_profiles("allow", &read);
}

#[test]
fn secret_glob_extends_defaults() {
    let repo = create_repo_with_knobs("");
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "head .env",
            "head src/.env.local",
            "head id_ed25519",
            "head .aws/config",
        ],
    );
    repo.assert_verdict_in_both_profiles(
        "allow",
        &["head .env.example", "head id_ed25519.pub", "head vault.db"],
    );
    repo.write_knobs("GUARD_KIT_SECRET_PATHS[] = *.db")
        .assert_verdict_in_both_profiles("ungranted", &["head src/vault.db", "touch .tmp/a.db"]);
    repo.assert_verdict_in_both_profiles("ungranted", &["head .env"]);
}

#[test]
fn catalog_groups_are_disabled_independently() {
    let samples = [
        ("network", "gh pr view 1"),
        ("git", "git log -1"),
        ("toolchains", "cargo --version"),
        ("system", "uname -a"),
        ("files", "stat tracked.md"),
        ("text", "grep a tracked.md"),
        ("writes", "touch .tmp/a"),
    ];
    let repo = Repo::new();
    for (disabled_group, _) in samples {
        repo.write_knobs(&format!("GUARD_KIT_CATALOG_OFF[] = {disabled_group}"));
        for (group, command) in samples {
            repo.assert_quiet_verdict(
                if group == disabled_group {
                    "fallthrough"
                } else {
                    "allow"
                },
                &[command],
            );
        }
    }
}

#[test]
fn empty_reader_list_withholds_cat_read_grant() {
    let repo = Repo::new();
    repo.write_knobs("# no readers\rGUARD_KIT_RO_BINS =\r");
    repo.assert_quiet_verdict("ungranted", &["cat tracked.md"]);
    repo.assert_quiet_verdict("allow", &["cat >> .tmp/journal.md <<'EOF'\nx\nEOF"]);
}
