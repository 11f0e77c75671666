//! Tests sessions in a linked worktree. `@ROOT@` is the main checkout.

use super::*;

const CONFINEMENT_BLOCK: &str = "block:worktree_confinement";
const WORKTREE_PATH: &str = ".claude/worktrees/child";

/// Creates a linked worktree session with `knobs`. Disables the search tools, so that their steers do not match first.
fn create_worktree_session(knobs: &str) -> Repo {
    let mut repo = Repo::new();
    repo.write_knobs(&format!("GUARD_KIT_SEARCH_TOOLS =\n{knobs}"))
        .write_allow_entries(&["make *"]);
    repo.run_git(&["add", "-A"])
        .run_git(&["commit", "-qm", "configure"]);
    repo.enter_worktree();
    repo
}

#[test]
fn main_checkout_journal_and_searches_are_granted() {
    create_worktree_session("").assert_verdict_in_both_profiles(
        "allow",
        &[
            "echo x >> @ROOT@/.tmp/journal.md",
            "cat >> @ROOT@/.tmp/journal.md <<'EOF'\nx\nEOF",
            "grep -rn a @ROOT@/src",
            "grep a @ROOT@/tracked.md | head",
            "find @ROOT@/src -name '*.rs'",
            "grep a @ROOT@/tracked.md > .tmp/hits",
        ],
    );
}

#[test]
fn confinement_ignores_worktree_and_external_files() {
    let commands = [
        "touch notes.md",
        "git stash",
        "touch @ROOT@/../outside/a",
        "touch @ROOT@/`date`",
    ];
    create_worktree_session("").assert_strict_verdict("fallthrough", &commands);
    create_worktree_session("").assert_strict_verdict("ask", &["head @ROOT@/.env"]);
}

#[test]
fn other_main_checkout_access_is_blocked_or_falls_through() {
    let repo = create_worktree_session("");
    let main_checkout_commands = [
        "find @ROOT@/src -delete",
        "find @ROOT@/src -fprint list",
        "touch @ROOT@/notes.md",
        "touch '@ROOT@/two words'",
        "touch ../../../notes.md",
        "touch ../sibling/notes.md",
        "touch @ROOT@/.tmp/../notes.md",
        "make --directory=@ROOT@/src",
        "git -C @ROOT@ commit --amend",
        "grep a tracked.md > @ROOT@/hits.txt",
        ": > @ROOT@/scratch.txt",
        "awk '{print $1}' @ROOT@/tracked.md",
        "cp @ROOT@/tracked.md .tmp/copy",
    ];
    repo.assert_strict_verdict(CONFINEMENT_BLOCK, &main_checkout_commands);
    assert!(main_checkout_commands.iter().all(|command| matches!(
        repo.evaluate_quiet(command).get_verdict(),
        "fallthrough" | "advise"
    )));
    repo.assert_quiet_verdict(
        "fallthrough",
        &[
            "cd @ROOT@",
            "git -C @ROOT@ status",
            "sed -n 1,5p @ROOT@/src/main.rs",
        ],
    );
    repo.assert_strict_verdict("block", &["printf x >> @ROOT@/scratch.txt"]);
    repo.assert_quiet_verdict(
        "ungranted",
        &[
            "cd @ROOT@ && make",
            "D=@ROOT@; make -C $D",
            "cd ../../.. && git status",
        ],
    );
}

#[test]
fn powershell_read_of_main_checkout_is_blocked() {
    let repo = create_worktree_session("");
    let blocked = [
        "Set-Content @ROOT@/a x",
        r"Set-Content ..\..\..\a x",
        "make *>@ROOT@/a",
        "grep a @ROOT@/tracked.md",
    ];
    assert_decisions(CONFINEMENT_BLOCK, &blocked, |command| {
        repo.evaluate_powershell(command)
    });
    assert!(!get_message(&repo.evaluate_powershell("grep a @ROOT@/tracked.md")).contains("egrep"));
    let unblocked = [
        "Add-Content @ROOT@/.tmp/journal.md x",
        "Set-Content @ROOT@/a $x",
    ];
    assert_decisions("fallthrough", &unblocked, |command| {
        repo.evaluate_powershell(command)
    });
}

#[test]
fn disabling_worktree_reads_retains_journal_grant() {
    let repo = create_worktree_session("GUARD_KIT_WORKTREE_READS = off");
    repo.assert_verdict_in_both_profiles(
        CONFINEMENT_BLOCK,
        &[
            "grep -rn a @ROOT@/src",
            "gate --emit md-section @ROOT@/tracked.md a",
        ],
    );
    repo.assert_verdict_in_both_profiles(
        "allow:append_scratch",
        &["echo x >> @ROOT@/.tmp/journal.md"],
    );
}

#[test]
fn block_message_lists_readers_except_interpreters() {
    let reader_knobs = "GUARD_KIT_RO_BINS[] = awk\nGUARD_KIT_RO_BINS[] = bat\n";
    let repo = create_worktree_session(&format!(
        "{reader_knobs}GUARD_KIT_RO_FORMS[awk] = none\nGUARD_KIT_RO_FORMS[bat] = none"
    ));
    let output = repo.evaluate_bash("awk 1 @ROOT@/tracked.md");
    assert_decision(&output, CONFINEMENT_BLOCK);
    assert_message_contains(&output, &["bat", "gate --emit md-section"]);
    assert!(
        !output.stderr.contains("awk") && !output.stderr.contains("egrep"),
        "{output:?}"
    );
}

#[test]
fn only_read_only_gate_subcommands_bypass_confinement() {
    let repo = create_worktree_session("");
    let read_only_commands = [
        "gate --emit md-section @ROOT@/tracked.md a",
        "gate --emit-md-section @ROOT@/tracked.md a",
        "bash scripts/run-gates.sh --emit md-section @ROOT@/tracked.md a",
    ];
    repo.assert_strict_verdict("fallthrough", &read_only_commands);
    repo.assert_strict_verdict(
        CONFINEMENT_BLOCK,
        &[
            "gate --emit capture-drain @ROOT@/a",
            "gate --rewrite a b @ROOT@/tracked.md",
        ],
    );
}

fn build_launch_command(record: &str) -> String {
    format!("make build & echo \"pid=$! run=b\" > {record}")
}

#[test]
fn liveness_records_are_read_from_main_checkout() {
    let repo = create_worktree_session("");
    let recorded = build_launch_command("@ROOT@/.tmp/b.run; wait; rm -f @ROOT@/.tmp/b.run");
    repo.assert_strict_verdict("allow:bounded_wait", &[&recorded]);
    repo.assert_strict_verdict(
        "fallthrough",
        &[&build_launch_command("../../../.tmp/b.run")],
    );
    let output = repo.evaluate_bash(&build_launch_command(".tmp/b.run; wait"));
    assert_decision(&output, "block:background_no_record");
    assert_message_contains(&output, &[&repo.expand_root("@ROOT@/.tmp")]);

    repo.write_liveness_record(&format!("{WORKTREE_PATH}/.tmp/b.run"))
        .assert_strict_verdict("fallthrough", &["git commit"]);
    repo.write_liveness_record(".tmp/b.run")
        .assert_strict_verdict("block:git_mutation_under_producer", &["git commit"]);
}

#[test]
fn scratch_script_in_either_checkout_is_steered_to_runner() {
    let repo = create_worktree_session("");
    for output in [
        repo.evaluate_bash("bash @ROOT@/.tmp/x.sh"),
        repo.evaluate_powershell("& @ROOT@/.tmp/x.ps1"),
    ] {
        assert_decision(&output, "block:script_interpreter");
        assert_message_contains(&output, &["worktree", "--scratch-run"]);
    }
    assert_message_contains(
        &repo.evaluate_bash("bash .tmp/own.sh"),
        &["gate --scratch-run", "(rule script_interpreter)"],
    );
}

#[test]
fn log_is_written_to_main_checkout() {
    let mut repo = create_worktree_session("");
    let root = repo.expand_root("@ROOT@");
    repo.evaluate_bash("make a");
    repo.set_env("CLAUDE_PROJECT_DIR", &root)
        .evaluate_bash("make b");
    repo.assert_strict_verdict(CONFINEMENT_BLOCK, &["touch @ROOT@/a"]);
    assert_eq!(repo.read(LOG), "make a\nmake b\n");
    assert!(!repo.cwd.join(LOG).exists());
}

#[test]
fn entry_does_not_run_in_main_checkout() {
    create_worktree_session("").assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "make -C../../.. > .tmp/log",
            "make DESTDIR=@ROOT@ install > .tmp/log",
        ],
    );
}

#[test]
fn worktree_inside_scratch_dir_is_not_scratch() {
    let mut repo = Repo::new();
    repo.write(".gitignore", ".tmp/\nvendor/\n")
        .run_git(&["commit", "-qam", "ignore"]);
    repo.run_git(&["worktree", "add", "-q", ".tmp/tree"]);
    repo.cwd = repo.resolve_path(".tmp/tree");
    repo.assert_verdict_in_both_profiles("ungranted", &["echo x > vendor/a.js", "rm -rf vendor"]);
    repo.assert_quiet_verdict("allow", &["echo x > .tmp/a", "git status; echo $?"]);
}

#[test]
fn main_checkout_overlay_only_restricts_worktree() {
    let repo = create_worktree_session("");
    repo.write(
        "scripts/guard-config.local.knobs",
        "GUARD_KIT_BLOCK[make deploy] = No.\nGUARD_KIT_SECRET_PATHS[] = tracked.md\n\
         GUARD_KIT_SECRET_PATHS[] = !.env\nGUARD_KIT_READ_ROOTS[] = /\n",
    );
    repo.assert_verdict_in_both_profiles("block", &["make deploy"]);
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "head tracked.md",
            "head .env",
            "head @ROOT@/../outside/secret",
        ],
    );
    repo.assert_verdict_in_both_profiles("allow", &["head .gitignore"]);
}
