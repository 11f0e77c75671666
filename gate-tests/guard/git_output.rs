//! Tests that git commands are granted only if their output contains no secret.

use super::*;

const CREDENTIAL_URL: &str = "https://user:canary@example.invalid/r";
const SHARED_LINES: &str = "A=1\nB=2\nC=3\nHOST=localhost\nPORT=5432\nNAME=application\nD=4\nE=5\n";

/// A file name, and the expected verdict for a command that prints the file.
const FILE_VERDICTS: [(&str, &str); 2] = [(".env", "ungranted"), ("notes.txt", "allow")];

fn commit_file(repo: &Repo, name: &str, content: &str) {
    repo.write(name, content)
        .run_git(&["add", "-f", name])
        .run_git(&["commit", "-qm", "update"]);
}

fn resolve_revision(repo: &Repo, revision: &str) -> String {
    let output = repo
        .build_command("git")
        .args(["rev-parse", revision])
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}

#[test]
fn renamed_file_is_checked_under_old_path() {
    for (name, expected) in FILE_VERDICTS {
        let repo = Repo::new();
        commit_file(&repo, name, &format!("{SHARED_LINES}TOKEN=canary\n"));
        repo.run_git(&["mv", name, "example"])
            .write("example", SHARED_LINES)
            .run_git(&["add", "example"]);
        repo.assert_quiet_verdict(
            expected,
            &["git diff --cached", "git diff HEAD", "git status -v"],
        );
        repo.run_git(&["commit", "-qm", "rename"]);
        repo.assert_quiet_verdict(
            expected,
            &[
                "git show",
                "git log -p -1",
                "git log -p --follow example",
                "git log -L1,8:example",
            ],
        );
        repo.assert_quiet_verdict(
            "allow",
            &[
                "git show --stat",
                "git show -- example",
                "git blame example",
            ],
        );
    }
}

#[test]
fn copied_file_is_checked_under_source_path() {
    for (name, expected) in FILE_VERDICTS {
        let repo = Repo::new();
        commit_file(&repo, name, &format!("{SHARED_LINES}TOKEN=canary\n"));
        commit_file(&repo, "example", SHARED_LINES);
        repo.assert_quiet_verdict(expected, &["git show --find-copies-harder"]);
        repo.assert_quiet_verdict("allow", &["git show"]);
    }
}

#[test]
fn merge_is_checked_under_each_parent_path() {
    for (name, expected) in FILE_VERDICTS {
        let repo = Repo::new();
        commit_file(&repo, name, &format!("{SHARED_LINES}TOKEN=canary\n"));
        repo.run_git(&["checkout", "-qb", "topic"]);
        commit_file(&repo, "other", "text\n");
        repo.run_git(&["checkout", "-q", "-"]).run_git(&[
            "merge",
            "-q",
            "--no-ff",
            "--no-commit",
            "topic",
        ]);
        repo.run_git(&["mv", name, "example"]);
        commit_file(&repo, "example", SHARED_LINES);
        repo.assert_quiet_verdict(expected, &["git show", "git log -1 --cc"]);
    }
}

#[test]
fn stash_show_is_checked_when_printing_patch() {
    for (name, expected) in FILE_VERDICTS {
        let repo = Repo::new();
        commit_file(&repo, name, "TOKEN=old\n");
        repo.write(name, "TOKEN=canary\n").run_git(&["stash", "-q"]);
        repo.assert_quiet_verdict(
            expected,
            &[
                "git stash show -w",
                "git stash show --no-color",
                "git stash show --",
            ],
        );
        repo.assert_quiet_verdict(
            "allow",
            &[
                "git stash show",
                "git stash show -w --stat",
                "git stash list",
            ],
        );
        repo.run_git(&["config", "stash.showPatch", "yes"])
            .assert_quiet_verdict(expected, &["git stash show"]);
    }
}

#[test]
fn blob_is_checked_under_all_paths() {
    for (name, expected) in FILE_VERDICTS {
        let repo = Repo::new();
        repo.write(name, "TOKEN=canary\n")
            .run_git(&["add", "-f", name]);
        let id = resolve_revision(&repo, &format!(":{name}"));
        repo.assert_quiet_verdict(expected, &[&format!("git show {id}")]);
        repo.run_git(&["commit", "-qm", "add"])
            .run_git(&["tag", "blob-tag", &id]);
        repo.assert_quiet_verdict(
            expected,
            &[
                &format!("git show --stat {id}"),
                &format!("git show -s {}", &id[..8]),
                &format!("git cat-file blob '{id}^{{}}'"),
                &format!("git grep TOKEN {id}"),
                "git show --name-only blob-tag",
                "git show --name-only --no-patch -p",
            ],
        );
        let commit = resolve_revision(&repo, "HEAD");
        repo.assert_quiet_verdict(
            "allow",
            &[
                &format!("git show --stat {commit}"),
                &format!("git cat-file -s {id}"),
            ],
        );
        repo.assert_quiet_verdict(
            "ungranted",
            &["git show --name-only -s -p", "git tag --format='%(raw)'"],
        );
    }
}

#[test]
fn submodule_is_checked_when_printing_patch() {
    for (name, expected) in FILE_VERDICTS {
        let repo = Repo::new();
        let file = format!("library/{name}");
        repo.write(&file, "TOKEN=old\n")
            .run_git(&["-C", "library", "init", "-q"]);
        repo.run_git(&["-C", "library", "add", "-f", name]);
        repo.run_git(&[
            "-C",
            "library",
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@example.invalid",
            "commit",
            "-qm",
            "add",
        ]);
        repo.run_git(&["add", "library"])
            .run_git(&["commit", "-qm", "submodule"])
            .write(&file, "TOKEN=canary\n");
        repo.assert_quiet_verdict("allow", &["git diff", "git show"]);
        repo.run_git(&["config", "diff.submodule", "diff"])
            .assert_quiet_verdict(expected, &["git diff", "git show"]);
        repo.assert_quiet_verdict(
            "allow",
            &[
                "git diff --submodule=log",
                "git diff --stat",
                "git diff -- src",
            ],
        );
    }
}

#[test]
fn reflog_is_secret_only_with_credential() {
    let repo = Repo::new();
    let commands = [
        "git reflog",
        "git reflog show -5",
        "git log -g --oneline",
        "head .git/logs/HEAD",
        "grep -r pull .git/logs",
    ];
    commit_file(&repo, "notes.txt", "text\n");
    repo.run_git(&[
        "update-ref",
        "-m",
        "pull https://example.invalid/r token=1",
        "HEAD",
        "HEAD~",
    ]);
    repo.assert_quiet_verdict("allow", &commands);
    repo.run_git(&[
        "update-ref",
        "-m",
        &format!("pull {CREDENTIAL_URL}"),
        "HEAD",
        "HEAD@{1}",
    ]);
    repo.assert_quiet_verdict("ungranted", &commands);
    repo.run_git(&["commit", "-qm", "later", "--allow-empty"])
        .assert_quiet_verdict("allow", &["git reflog -1", "git log"]);
}

#[test]
fn remote_name_is_secret_only_with_credential() {
    let repo = Repo::new();
    let commands = [
        "git for-each-ref --format='%(upstream:remotename)'",
        "git branch --format='%(push:remotename)'",
    ];
    repo.run_git(&["config", "branch.main.remote", "origin"])
        .assert_quiet_verdict("allow", &commands);
    repo.run_git(&["config", "branch.main.remote", CREDENTIAL_URL])
        .assert_quiet_verdict("ungranted", &commands);
    repo.assert_quiet_verdict("allow", &["git branch --format='%(refname)'"]);
}
