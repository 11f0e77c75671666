//! Tests the read and write path policies that depend on file system state.

use super::*;

#[test]
fn only_ignored_log_files_are_writable_outside_scratch() {
    let repo = Repo::new();
    repo.write(".gitignore", "*.log\n*.out\n*.err\n*.txt\n*.sh\nbuild/\n")
        .write("kept.txt", "")
        .write("build/b", "");
    repo.run_git(&["add", "-f", "kept.txt"]);
    repo.assert_verdict_in_both_profiles(
        "allow",
        &[
            ": > src/a.log",
            "echo x >> src/a.out",
            "echo x > ./a.err",
            "echo x > a.txt",
        ],
    );
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "echo x > a.sh",
            "echo x > build/a.txt",
            "echo x > kept.txt",
            "touch a.txt",
        ],
    );
}

#[test]
fn tracked_or_unignored_scratch_path_is_not_writable() {
    let repo = Repo::new();
    repo.write(".tmp/kept/a", "")
        .run_git(&["add", "-f", ".tmp/kept/a"]);
    let tracked = [
        "rm -r .tmp/kept",
        "rm -rf .tmp/*",
        ": > .tmp/kept/a",
        "mv .tmp/kept .tmp/b",
        "find .tmp/kept -delete",
    ];
    repo.assert_verdict_in_both_profiles("ungranted", &tracked);
    repo.assert_verdict_in_both_profiles("allow", &["rm .tmp/notes.txt"]);
    repo.write(".gitignore", "")
        .assert_verdict_in_both_profiles("ungranted", &["touch .tmp/a", "echo x > .tmp/a"]);
}

#[test]
fn guard_files_are_never_writable() {
    let mut repo = Repo::new();
    repo.write(
        ".tmp/guard.knobs",
        "GUARD_KIT_LOG = .tmp/f.log\nGUARD_KIT_WAKEUP_LOG = .tmp/w.log",
    );
    repo.write(".tmp/bin/gate", "");
    repo.set_env("GUARD_KIT_KNOB_FILE", ".tmp/guard.knobs")
        .set_env("GATE_SDK_NATIVE_BIN", ".tmp/bin/gate");
    for file in [
        "guard.knobs",
        "f.log",
        "w.log",
        "bin/gate",
        ".git/config",
        ".claude/settings.json",
    ] {
        for write in [": >", "echo x >>", "rm -f", "cp tracked.md"] {
            repo.assert_verdict_in_both_profiles("ungranted", &[&format!("{write} .tmp/{file}")]);
        }
    }
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "rm -r .tmp/bin",
            "rm -f .tmp/*.knobs",
            "mv .tmp/bin .tmp/old",
        ],
    );
    repo.assert_verdict_in_both_profiles("allow", &[": > .tmp/other.log"]);
}

#[test]
fn glob_is_checked_per_match() {
    let repo = Repo::new();
    let globs = ["head src/*", "rm -f .tmp/*"];
    repo.assert_verdict_in_both_profiles("allow", &globs);
    repo.write("src/server.pem", "")
        .write(".tmp/server.pem", "")
        .assert_verdict_in_both_profiles("ungranted", &globs);
    repo.assert_verdict_in_both_profiles("allow", &["sort *.md"]);
    repo.write("-omarker.md", "")
        .assert_verdict_in_both_profiles("ungranted", &["sort *.md"]);
}

#[cfg(unix)]
fn create_symlink(repo: &Repo, name: &str, target: &str) {
    std::fs::create_dir_all(repo.resolve_path(name).parent().unwrap()).unwrap();
    std::os::unix::fs::symlink(target, repo.resolve_path(name)).unwrap();
}

#[cfg(unix)]
#[test]
fn parent_component_after_symlink_withholds_grant() {
    let repo = Repo::new();
    repo.write("src/deep/er/a.rs", "")
        .write_allow_entries(&["git add *"]);
    create_symlink(&repo, "in", "src/deep/er");
    create_symlink(&repo, "alias", "../outside/secret");
    repo.run_git(&["add", "alias"]);
    let parent_traversals = [
        "git ls-files -z in/../. | xargs -0 cat",
        "git diff --no-index in/../alias tracked.md",
        "git add in/../../outside/secret; echo $?",
        "head in/../../main.rs",
    ];
    repo.assert_verdict_in_both_profiles("ungranted", &parent_traversals);
    repo.assert_verdict_in_both_profiles("allow", &["head in/a.rs", "head src/../in/a.rs"]);
}

#[cfg(unix)]
#[test]
fn read_is_checked_at_symlink_target() {
    let repo = Repo::new();
    repo.write(".env", "");
    for (name, target) in [
        ("inside", "tracked.md"),
        ("out", "../outside"),
        ("alias", ".env"),
        ("loop", "loop"),
    ] {
        create_symlink(&repo, name, target);
    }
    repo.assert_verdict_in_both_profiles("allow", &["head inside"]);
    let reads = [
        "head out/secret",
        "head out/absent",
        "head out/../home/.keep",
        "head alias",
        "head al*",
        "head < alias",
    ];
    repo.assert_verdict_in_both_profiles("ungranted", &reads);
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            "head loop",
            "grep -R a .",
            "cp alias .tmp/a",
            "cd out && ls",
            "ls out/",
        ],
    );
}

#[cfg(unix)]
#[test]
fn write_through_link_is_not_granted() {
    let repo = Repo::new();
    create_symlink(&repo, ".tmp/file", "../tracked.md");
    create_symlink(&repo, ".tmp/dir", "../src");
    create_symlink(&repo, ".tmp/dangling", "../../outside/new");
    create_symlink(&repo, ".tmp/d/main.rs", "../../tracked.md");
    create_symlink(&repo, "scratch.txt", "tracked.md");
    create_symlink(&repo, "src/link", "../tracked.md");
    std::fs::hard_link(
        repo.resolve_path("src/main.rs"),
        repo.resolve_path(".tmp/hard"),
    )
    .unwrap();
    repo.assert_verdict_in_both_profiles(
        "ungranted",
        &[
            ": > .tmp/file",
            "echo x >> .tmp/dir/new",
            "touch .tmp/dangling",
            "echo x > scratch.txt",
            "ls > .tmp/hard",
            "ls | tee .tmp/f*",
            "rm -rf .tmp/dir/",
            "cp src/main.rs .tmp/d",
            "mv .tmp/d .tmp/e; echo x > .tmp/e/main.rs",
            "cp -P src/link .tmp/l; echo x > .tmp/l",
        ],
    );
}

#[cfg(unix)]
#[test]
fn symlinked_project_retains_rules_and_grants() {
    let mut repo = Repo::new();
    create_symlink(&repo, "../linked", "repo");
    repo.cwd = repo.temp_root.join("linked");
    repo.assert_verdict_in_both_profiles("allow", &["head tracked.md", "touch .tmp/a"]);
    repo.assert_strict_verdict(
        "block:git_c_root",
        &[&format!("git -C {} status", repo.cwd.display())],
    );
}

#[cfg(unix)]
#[test]
fn created_name_that_reaches_symlink_withholds_grant() {
    let repo = Repo::new();
    create_symlink(&repo, "out", "../outside/secret");
    create_symlink(&repo, ".tmp/l/a", "../../tracked.md");
    for (listed_name, copied_name, expected) in [("b", "b", "allow"), ("out", "a", "ungranted")] {
        let list_command =
            format!("mkdir .tmp/d; touch .tmp/d/{listed_name}; ls .tmp/d | xargs head");
        let copy_command =
            format!("mkdir .tmp/d; touch .tmp/d/{copied_name}; cp -rT .tmp/d .tmp/l");
        repo.assert_verdict_in_both_profiles(expected, &[&list_command, &copy_command]);
    }
}

#[cfg(unix)]
#[test]
fn dash_operand_is_checked_as_file() {
    let repo = Repo::new();
    let commands = ["rev -", "sort --random-source - tracked.md"];
    repo.assert_verdict_in_both_profiles("allow", &commands[1..]);
    create_symlink(&repo, "-", "../outside/secret");
    repo.assert_verdict_in_both_profiles("ungranted", &commands);
}

#[test]
fn missing_working_directory_withholds_grant() {
    let repo = Repo::new();
    let mut payload = repo.build_payload("Bash", "rm -rf ../../.tmp/x");
    payload["cwd"] = repo.expand_root("@ROOT@/gone/deep").into();
    assert_decision(&repo.run_guard(&payload), "ungranted");
}
