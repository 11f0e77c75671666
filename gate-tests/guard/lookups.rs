//! Tests grants that depend on repository state and file contents before the call.

use super::*;

#[test]
fn git_id_substitution_is_resolved() {
    let repo = Repo::new();
    repo.run_git(&["tag", "v1"])
        .write("tracked.md", "b\n")
        .run_git(&["commit", "-qam", "second"])
        .write_allow_entries(&["git commit *"]);
    repo.assert_quiet_verdict(
        "allow",
        &[
            "git diff $(git merge-base HEAD v1)",
            "git diff --stat $(git merge-base HEAD nowhere)",
            "base=$(git merge-base HEAD $(git describe --tags --abbrev=0) 2>/dev/null); git log -p \"$base\"..HEAD | head",
            "git show $(git log -1 --format=%H -- tracked.md):tracked.md",
            "cat \"$(git -C src rev-parse --show-toplevel)/tracked.md\"",
            "git commit -m \"on $(git branch --show-current)\" | tail -1",
        ],
    );
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "cat \"$(git rev-parse --show-toplevel)/../outside/secret\"",
            "cat $(git rev-parse -q --verify nowhere)@ROOT@/../outside/secret",
            "cat .$(git rev-parse HEAD >/dev/null)./outside/secret",
            "cat .$(git rev-parse HEAD 2>.tmp/no/file)./outside/secret",
            "cat .$(id=$(git rev-parse HEAD))./outside/secret",
            "cat $(git rev-parse nowhere 2>&1)",
            "git diff $(git log -1 --format=--output=tracked.md)",
            "git commit -am a; git diff $(git rev-parse HEAD)",
            "git commit -am a | git diff $(git rev-parse HEAD)",
            "while read -r line; do git diff $(git rev-parse HEAD); git commit -am a; done < tracked.md",
        ],
    );
}

#[test]
fn unsafe_branch_name_or_secret_in_range_withholds_grant() {
    let repo = Repo::new();
    repo.run_git(&["tag", "v1"])
        .write("site.pem", "canary\n")
        .run_git(&["add", "-A"])
        .run_git(&["commit", "-qm", "key"]);
    repo.assert_verdict_in_both_profiles("ungranted", &["git diff $(git merge-base HEAD v1)"]);
    for branch in ["site.pem", "-otracked.md"] {
        repo.run_git(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")]);
        repo.assert_verdict_in_both_profiles(
            "ungranted",
            &["sort \"$(git branch --show-current)\""],
        );
    }
}

#[test]
fn program_file_is_checked_like_inline_program() {
    let repo = Repo::new();
    repo.write("a.jq", "# the names\n.[] | .name\n")
        .write("env.jq", "$ENV")
        .write(".tmp/a.jq", ".");
    repo.write("a.awk", "#!/usr/bin/awk -f\n{ print $1 }\n")
        .write("run.awk", "BEGIN { system(\"x\") }");
    repo.write("../outside/a.jq", ".")
        .write("a.log", ".")
        .write_allow_entries(&["make"]);
    repo.assert_quiet_verdict(
        "allow",
        &[
            "jq -r -f a.jq tracked.md",
            "jq -f a.jq tracked.md > .tmp/out",
            "cat tracked.md | awk -F, -f a.awk",
        ],
    );
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "jq -n -f env.jq",
            "jq -f a.jq .env",
            "jq -f .tmp/a.jq",
            "jq -f ../outside/a.jq",
            "jq -f missing.jq",
            "jq env.jq -f a.jq",
            "jq --arg -f a.jq env",
            "echo env > a.log; jq -n -f a.log",
            "make; jq -f a.jq",
            "make | jq -f a.jq",
            "awk -f run.awk",
            "awk -f a.awk -f run.awk",
            "awk -f a.awk -i inplace tracked.md",
        ],
    );
}

#[test]
fn registered_submodule_read_is_granted() {
    let repo = Repo::new();
    repo.write(".git/modules/.keep", "").run_git(&[
        "init",
        "-q",
        "--separate-git-dir",
        ".git/modules/lib",
        "lib",
    ]);
    repo.write("lib/a.md", "a\n")
        .run_git(&["-C", "lib", "add", "-A"])
        .run_git(&["-C", "lib", "commit", "-qm", "first"]);
    let reads = [
        "git -C lib log -p | cat",
        "cd lib && git status && git remote -v",
    ];
    repo.assert_verdict_in_both_profiles("ungranted", &reads);
    repo.run_git(&["init", "-q", "clone"]);
    repo.write(
        ".gitmodules",
        "[submodule \"lib\"]\n\tpath = lib\n[submodule \"clone\"]\n\tpath = clone\n",
    );
    repo.assert_quiet_verdict("allow", &reads);
    repo.write("lib/site.pem", "canary\n")
        .run_git(&["-C", "lib", "add", "-A"]);
    repo.run_git(&[
        "-C",
        "lib",
        "remote",
        "add",
        "origin",
        "https://user:canary@example.invalid/a",
    ]);
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "git -C clone status",
            "git -C lib diff --cached",
            "git -C lib remote -v",
            "cd lib && npm ls",
        ],
    );
}

#[test]
fn entries_and_deny_rules_apply_through_rtk() {
    let repo = Repo::new();
    let allow = [
        "Bash(rtk cargo *)",
        "Bash(make *)",
        "Bash(kubectl describe *)",
    ];
    repo.write_permissions(serde_json::json!({ "allow": allow, "deny": ["Bash(git log *)"] }));
    repo.assert_quiet_verdict(
        "allow",
        &[
            "cd src && rtk cargo test | nl",
            "rtk make all",
            "cd src && kubectl describe pod a | nl",
        ],
    );
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &["rtk git log -1", "cd src && cargo test | nl"],
    );
}

#[test]
fn hazards_are_detected_through_rtk() {
    Repo::new().assert_quiet_verdict(
        "ask",
        &[
            "rtk git push --force origin main",
            "rtk -u kubectl delete ns prod",
            "rtk terraform destroy",
            "rtk proxy 'terraform destroy'",
            "rtk err 'true; terraform destroy'",
            "rtk run -c 'terraform destroy'",
            "rtk read .env",
            "kubectl -n a delete pvc b",
            "aws --profile a rds delete-db-instance",
        ],
    );
}
