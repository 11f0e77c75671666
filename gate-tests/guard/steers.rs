//! Tests that a suggested command preserves the original quoting and is not blocked.

use super::*;

#[test]
fn suggested_command_is_printed_and_not_blocked() {
    let repo = Repo::new();
    repo.write("two words.md", "").run_git(&["add", "-A"]);
    for (blocked, prefix, steer, verdict) in [
        (
            "head tracked.md | sed -n 3,9p",
            "head tracked.md | ",
            "tail -n +3 | head -n 7",
            "allow",
        ),
        (
            "head tracked.md | sed -n 3p",
            "head tracked.md | ",
            "tail -n +3 | head -n 1",
            "allow",
        ),
        (
            "head tracked.md | awk 'NR>3 && NR<9'",
            "head tracked.md | ",
            "tail -n +4 | head -n 5",
            "allow",
        ),
        (
            "head tracked.md | awk 'NR==3,NR==9'",
            "head tracked.md | ",
            "tail -n +3 | head -n 7",
            "allow",
        ),
        (
            r"find src -name two\ \*.md -exec grep -E 'a\.b' '{}' +",
            "",
            r"find src -name two\ \*.md -print0 | xargs -0 -r grep -E 'a\.b'",
            "allow",
        ),
        (
            r"find src -type f -exec wc -l '{}' \;",
            "",
            "find src -type f -print0 | xargs -0 -r -n 1 wc -l",
            "allow",
        ),
        (
            "rm 'two words.md'",
            "",
            "git rm -q 'two words.md'",
            "fallthrough",
        ),
        (
            r"rm two\ words.md",
            "",
            r"git rm -q two\ words.md",
            "fallthrough",
        ),
        ("rm -r src", "", "git rm -q -r src", "fallthrough"),
        (
            "bash -e .tmp/x.sh 'a b' -c",
            "",
            "gate --scratch-run .tmp/x.sh 'a b' -c",
            "fallthrough",
        ),
    ] {
        assert_message_contains(&repo.evaluate_bash(blocked), &[steer]);
        repo.assert_strict_verdict(verdict, &[&format!("{prefix}{steer}")]);
    }
}

#[test]
fn suggested_path_is_relative_to_session_directory() {
    let mut repo = Repo::new();
    repo.cwd = repo.resolve_path("src");
    assert_message_contains(
        &repo.evaluate_bash("make > build.log"),
        &["`../.tmp/build.log`"],
    );
    assert_message_contains(
        &repo.evaluate_bash("bash ../.tmp/x.sh"),
        &["--scratch-run ../.tmp/x.sh`"],
    );
    assert_message_contains(
        &repo.evaluate_bash("head @ROOT@/tracked.md"),
        &["`../tracked.md`"],
    );
}

#[test]
fn powershell_removal_steer_preserves_path_text() {
    let repo = Repo::new();
    assert_message_contains(
        &repo.evaluate_powershell("del scratch.txt,'tracked.md'"),
        &["del", "git rm -q 'tracked.md'"],
    );
    assert_message_contains(
        &repo.evaluate_powershell("Remove-Item -Path:trac`ked.md"),
        &["Remove-Item", "git rm -q trac`ked.md"],
    );
}

#[test]
fn suggested_background_launch_is_granted() {
    let repo = Repo::new();
    repo.write_allow_entries(&["make *"]);
    let launch = r#"& echo "pid=$! run=<key>" > .tmp/<key>.run; wait; rm -f .tmp/<key>.run"#;
    assert_message_contains(&repo.evaluate_bash("make build &"), &[launch]);
    repo.assert_strict_verdict(
        "allow:bounded_wait",
        &[&format!("make build {}", launch.replace("<key>", "build"))],
    );
}

#[test]
fn search_steer_includes_shell_fallback() {
    let repo = Repo::new();
    assert_message_contains(&repo.evaluate_bash("find . -name a"), &["Glob", "|"]);
    assert_message_contains(&repo.evaluate_bash("git grep a"), &["Grep", "grep -rn"]);
}
