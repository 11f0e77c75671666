//! Tests the rules that read liveness records, using a record with the id of a running process.

use super::*;

const PRODUCER_BLOCK: &str = "block:git_mutation_under_producer";
const WAIT_COMMAND: &str = "until [ -f .tmp/ready ]; do sleep 1; done";

fn create_repo_with_producer() -> Repo {
    let repo = Repo::new();
    repo.write_liveness_record(".tmp/build.run");
    repo
}

#[test]
fn live_producer_blocks_mutating_git_commands() {
    let repo = create_repo_with_producer();
    let subcommands = "add commit rm mv restore checkout switch reset stash merge rebase cherry-pick revert apply am clean";
    for subcommand in subcommands.split(' ') {
        repo.assert_verdict_in_both_profiles(PRODUCER_BLOCK, &[&format!("git {subcommand} x")]);
    }
    repo.assert_verdict_in_both_profiles(
        PRODUCER_BLOCK,
        &[
            "git -C src commit",
            "git --no-pager 'commit'",
            "make && nohup git add .",
        ],
    );
    assert_message_contains(
        &repo.evaluate_bash("git commit"),
        &["build.run", &std::process::id().to_string()],
    );
}

#[test]
fn producer_block_precedes_steers() {
    let repo = create_repo_with_producer();
    repo.write_allow_entries(&["git status"]);
    repo.assert_strict_verdict(
        PRODUCER_BLOCK,
        &[
            "git status && git commit",
            "git commit --amend",
            "git add . && git commit",
            "git stash",
        ],
    );
}

#[test]
fn producer_block_overrides_grants_and_respellings() {
    let repo = create_repo_with_producer();
    repo.write_allow_entries(&["git commit *"]);
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "git commit -m {}",
            "git commit -m x > .tmp/out",
            "git commit -m x; echo $?",
        ],
    );
    repo.assert_quiet_verdict(
        PRODUCER_BLOCK,
        &[
            "git -C @ROOT@ commit -m x",
            "git commit -m \"$(cat <<'EOF'\nx\nEOF\n)\"",
        ],
    );
}

#[test]
fn reads_and_unrecognized_commands_fall_through() {
    let reads = [
        "git status",
        "git log",
        "git diff",
        "git show",
        "git rev-parse HEAD",
        "git ls-files",
        "git stash list",
    ];
    let repo = create_repo_with_producer();
    repo.assert_strict_verdict("fallthrough", &reads);
    repo.assert_strict_verdict(
        "fallthrough",
        &[
            "make",
            "git ci",
            "git --no-such-option commit",
            "git commit -m `date`",
        ],
    );
}

#[test]
fn powershell_mutation_is_blocked_unless_it_expands_variables() {
    let repo = create_repo_with_producer();
    assert_decision(
        &repo.evaluate_powershell("git commit -m 'costs $5'"),
        PRODUCER_BLOCK,
    );
    assert_message_contains(
        &repo.evaluate_powershell("git commit"),
        &["Wait-Process -Id"],
    );
    assert_decision(
        &repo.evaluate_powershell("git commit -m $message"),
        "fallthrough",
    );
}

#[test]
fn invalid_records_are_ignored_without_hiding_valid_ones() {
    let repo = Repo::new();
    let corrupt = [
        "pid=@ run=a",
        "pid=@ run=a\r\n",
        "\u{feff}pid=@ run=a\n",
        "pid=0@ run=a\n",
        "pid=@  run=a\n",
        "pid=@\n",
        "",
    ];
    for (index, record) in corrupt.iter().enumerate() {
        repo.write(
            &format!(".tmp/{index}.run"),
            record.replace('@', &std::process::id().to_string()),
        );
    }
    repo.write(".tmp/group.run", "pid=0 run=a\n")
        .write(".tmp/huge.run", "pid=4294967295 run=a\n");
    repo.write_liveness_record(".tmp/deep/a.run")
        .write_liveness_record(".tmp/a.txt")
        .write_liveness_record("a.run");
    repo.assert_strict_verdict("fallthrough", &["git commit"]);
    repo.write_liveness_record(".tmp/z.run")
        .assert_strict_verdict(PRODUCER_BLOCK, &["git commit"]);
}

#[test]
fn live_record_removal_is_not_granted() {
    let repo = create_repo_with_producer();
    repo.assert_verdict_in_both_profiles(
        "fallthrough",
        &[
            "rm .tmp/build.run",
            "rm -f .tmp/*.run",
            "rm -f .tmp/*",
            "mv .tmp/build.run .tmp/b",
        ],
    );
    repo.assert_verdict_in_both_profiles(
        "allow:bounded_write",
        &["rm .tmp/notes.txt", "touch .tmp/build.run"],
    );
}

#[test]
fn background_file_wait_requires_live_producer() {
    let repo = Repo::new();
    assert_decision(
        &repo.evaluate_in_background("Bash", WAIT_COMMAND),
        "block:wait_no_producer",
    );
    for record in ["pid=2147483646 run=dead\n", "malformed\n"] {
        assert_decision(
            &repo
                .write(".tmp/a.run", record)
                .evaluate_in_background("Bash", WAIT_COMMAND),
            "block:wait_no_producer",
        );
    }
    assert_decision(
        &repo
            .write_liveness_record(".tmp/b.run")
            .evaluate_in_background("Bash", WAIT_COMMAND),
        "allow:bounded_wait",
    );
}
