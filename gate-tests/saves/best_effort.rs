//! Tests saves of build artifacts, logs, untracked files in git sequences, and checkouts in temporary directories.

use std::fs::File;

use super::hook::LONG_TIMEOUT_KNOB;
use crate::support::Repo;

/// Creates a repository with a 1 MB save budget, in which git ignores `ignored_patterns`.
fn create_repo(ignored_patterns: &str) -> Repo {
    let repo = Repo::new();
    repo.write_user_knobs(&format!("{LONG_TIMEOUT_KNOB}GUARD_KIT_SAVE_MB = 1\n"))
        .write(".git/info/exclude", ignored_patterns);
    repo
}

fn write_oversized_file(repo: &Repo, path: &str) {
    File::create(repo.write(path, "").resolve_path(path))
        .unwrap()
        .set_len(2_000_000)
        .unwrap();
}

#[track_caller]
fn assert_verdict_is_ask(repo: &Repo, command: &str, expected: bool) {
    let output = repo.evaluate_unprompted(command);
    assert_eq!(
        output.get_verdict() == "ask",
        expected,
        "{command}: {output:?}"
    );
}

/// Asserts that `command` is not asked about, and that its save has a copy of each of `expected_paths`.
#[track_caller]
fn assert_saves(repo: &Repo, command: &str, expected_paths: &[&str]) {
    let earlier_count = repo.open_store().list_saves().unwrap().len();
    assert_verdict_is_ask(repo, command, false);
    let saves = repo.open_store().list_saves().unwrap();
    assert_eq!(saves.len(), earlier_count + 1, "{command}");
    let items = saves[0].read_manifest().unwrap().items;
    for expected in expected_paths {
        let is_saved = items
            .iter()
            .any(|item| item.path.ends_with(expected) && item.get_copied_bytes().is_some());
        assert!(is_saved, "{command}: {expected} is not in {items:?}");
    }
}

#[test]
fn artifact_removal_saves_small_and_irreplaceable_files() {
    let repo = create_repo("target/\ndist/\n.venv/\nnode_modules/\n");
    repo.write("Cargo.toml", "").write("package.json", "{}");
    for (directory, path) in [
        ("target", "target/deploy/app-keypair.json"),
        ("dist", "dist/notes/plan.txt"),
        ("dist", "dist/run/results.csv"),
        (".venv", ".venv/notes.txt"),
        ("node_modules", "node_modules/app/.env"),
        ("node_modules", "node_modules/.cache/app.sqlite"),
    ] {
        repo.write(path, "only copy");
        write_oversized_file(&repo, &format!("{directory}/large"));
        assert_saves(&repo, &format!("rm -rf {directory}"), &[path]);
        assert_saves(&repo, "git clean -fdx", &[path]);
    }
}

#[test]
fn explicit_file_in_artifact_is_saved_within_budget() {
    let repo = create_repo("node_modules/\n");
    repo.write("node_modules/a/lib/index.js", "patched");
    assert_saves(&repo, "rm node_modules/a/lib/index.js", &["index.js"]);
    assert_saves(&repo, "echo > node_modules/a/lib/index.js", &["index.js"]);
    write_oversized_file(&repo, "node_modules/a/binary");
    assert_verdict_is_ask(&repo, "rm node_modules/a/binary", false);
}

#[test]
fn nested_repository_is_saved_whole_or_by_uncommitted_files() {
    let repo = create_repo(".venv/\n");
    repo.write(".venv/src/lib/a.py", "1")
        .run_git(&["init", "-q", "--template=", ".venv/src/lib"]);
    assert_saves(&repo, "rm -rf .venv", &["lib/a.py", "lib/.git/HEAD"]);
    write_oversized_file(&repo, ".venv/src/lib/large");
    repo.run_git(&["-C", ".venv/src/lib", "add", "-A"])
        .run_git(&["-C", ".venv/src/lib", "commit", "-qm", "1"]);
    repo.write(".venv/src/lib/a.py", "edited")
        .write(".venv/src/lib/new.py", "new");
    assert_saves(&repo, "rm -rf .venv", &["lib/a.py", "lib/new.py"]);
}

#[test]
fn oversized_artifact_needs_no_ignore_rule_or_repository() {
    let repo = create_repo("");
    repo.write("Cargo.toml", "")
        .write("package.json", "{}")
        .write("a.csproj", "");
    let paths = [
        "node_modules/a/b",
        ".venv/lib/b",
        "target/debug/app",
        "dist/app.js",
        "bin/Debug/a.dll",
        "obj/a",
        ".nx/cache/a",
        ".terraform/providers/aws",
    ];
    paths
        .iter()
        .for_each(|path| write_oversized_file(&repo, path));
    repo.write(".terraform/terraform.tfstate", "{}");
    let command = "rm -rf node_modules .venv target dist bin obj .nx .terraform";
    assert_saves(&repo, command, &["terraform.tfstate"]);
    assert_saves(repo.delete_path(".git"), command, &["terraform.tfstate"]);
}

#[test]
fn oversized_user_data_asks() {
    let repo = create_repo("out/\ndata/\n");
    repo.write("package.json", "{}")
        .write("tsconfig.json", "{}");
    for path in [
        "out/results.db",
        "build/video.mp4",
        "bin/tool",
        ".terraform/terraform.tfstate",
        "data/000003.log",
    ] {
        write_oversized_file(&repo, path);
        assert_verdict_is_ask(
            &repo,
            &format!("rm -rf {}", path.split('/').next().unwrap()),
            true,
        );
    }
}

#[test]
fn oversized_log_asks_unless_ignored() {
    let repo = create_repo("server.log*\n");
    assert_saves(
        repo.write("server.log", "line"),
        "npm start > server.log",
        &["server.log"],
    );
    for path in ["server.log", "server.log.1", "experiment.log"] {
        write_oversized_file(&repo, path);
    }
    assert_verdict_is_ask(&repo, "npm start > server.log; rm server.log.1", false);
    assert_verdict_is_ask(&repo, "rm experiment.log", true);
}

#[test]
fn oversized_log_is_not_granted() {
    let repo = create_repo("*.log\n");
    repo.write_user_knobs(&format!(
        "{LONG_TIMEOUT_KNOB}GUARD_KIT_SAVE_MB = 1\nGUARD_KIT_GRANT[] = edits\n"
    ));
    write_oversized_file(&repo, "src/server.log");
    for command in ["rm src/server.log", "rm -r src"] {
        assert_ne!(
            repo.evaluate_unprompted(command).get_verdict(),
            "allow",
            "{command}"
        );
    }
}

#[test]
fn git_sequence_asks_only_if_it_reaches_oversized_untracked_file() {
    let repo = create_repo("");
    repo.run_git(&["branch", "topic"])
        .write("data/notes.md", "only copy")
        .write("src/new.rs", "new");
    write_oversized_file(&repo, "data/train.bin");
    for command in [
        "git fetch && git reset --hard topic",
        "git fetch && git reset --hard FETCH_HEAD",
        "git stash && git reset --hard topic",
        "git stash && git stash drop",
        "git add -u && git reset --hard",
        "git add src && git reset --hard",
        "git checkout . && git clean -fd src",
        "git checkout main && git branch -D topic",
    ] {
        assert_saves(&repo, command, &["notes.md", "new.rs"]);
    }
    for command in [
        "git add -A && git reset --hard",
        "git add data && git reset --hard",
        "git stash -u && git stash drop",
        "git checkout . && git clean -fd",
    ] {
        assert_verdict_is_ask(&repo, command, true);
    }
}

#[test]
fn project_checkout_in_temporary_directory_is_saved() {
    let repo = create_repo("");
    repo.run_git(&["worktree", "add", "-q", "../work/topic"])
        .run_git(&["clone", "-q", "--template=", ".", "../clone"]);
    repo.write("../work/topic/tracked.md", "edited")
        .write("../clone/tracked.md", "edited");
    for command in [
        "rm -rf ../work/topic",
        "rm -rf ../work",
        "rm ../work/topic/tracked.md",
        "echo > ../work/topic/tracked.md",
        "rm -rf ../clone",
        "git -C ../clone reset --hard",
    ] {
        assert_saves(&repo, command, &["tracked.md"]);
    }
    repo.write("../unrelated/a", "a")
        .run_git(&["init", "-q", "../unrelated"]);
    assert!(
        repo.plan_save(&[repo.build_remove_target("../unrelated")])
            .unwrap()
            .is_none()
    );
}

#[test]
fn remote_cache_removal_does_not_ask() {
    let repo = create_repo("");
    for (name, expected) in [
        (".ruff_cache", false),
        (".nx/cache", false),
        (".terraform", true),
        ("bin", true),
    ] {
        assert_verdict_is_ask(
            &repo,
            &format!("ssh h.example.invalid 'rm -rf /srv/app/{name}'"),
            expected,
        );
    }
}
