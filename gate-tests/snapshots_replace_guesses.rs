//! Tests calls that only may overwrite a path. Inside the workspace, `gate undo` recovers it from a
//! snapshot. Elsewhere, `gate restore` recovers it from a predicted save.

use crate::saves::hook::LONG_TIMEOUT_KNOB;
use crate::support::Repo;

const ORIGINAL_CONTENT: &str = "only copy";

fn create_repo(extra_knobs: &str) -> Repo {
    let repo = Repo::new();
    repo.write_user_knobs(&format!("{LONG_TIMEOUT_KNOB}{extra_knobs}"));
    repo
}

/// Runs the hook for `command`, overwrites `paths`, and asserts that `gate SUBCOMMAND` recovers them.
#[track_caller]
fn assert_recovers(repo: &Repo, subcommand: &str, command: &str, paths: &[&str]) {
    for path in paths {
        repo.write(path, ORIGINAL_CONTENT);
    }
    let output = repo.evaluate_unprompted(command);
    assert!(
        !matches!(output.get_verdict(), "ask" | "block"),
        "{command}: {output:?}"
    );
    for path in paths {
        repo.write(path, "overwritten");
    }
    let output = repo.run_gate(&[subcommand]);
    assert_eq!(output.code, 0, "{command}: {output:?}");
    for path in paths {
        assert_eq!(repo.read(path), ORIGINAL_CONTENT, "{command}: {path}");
    }
}

#[test]
fn undo_recovers_possible_targets_inside_workspace() {
    let directory_files = ["d/a", "d/.hidden"];
    let cases: [(&str, &[&str]); 12] = [
        ("yq -i .a draft", &["draft"]),
        ("mv new/* d", &directory_files),
        ("cd d && cat ../a | xargs sed -i d", &directory_files),
        ("split -l 1 tracked.md dra", &["draft"]),
        ("tar xf new.tar -C d; mv draft new", &["d/a", "draft"]),
        ("mkdir draft; cd draft; rm a", &["a"]),
        ("python3 - <<E\np = 'draft'\nopen(p, 'w')\nE", &["draft"]),
        (
            "python3 -c 'import shutil; shutil.copy(\"tracked.md\", \"draft\")'",
            &["draft"],
        ),
        (
            "node -e 'fs.copyFileSync(\"tracked.md\", \"draft\")'",
            &["draft"],
        ),
        (
            "cd d && npx create-vite@latest . --overwrite",
            &directory_files,
        ),
        ("echo x > \"$UNSET\"", &["draft"]),
        ("git apply -R change.patch", &["tracked.md"]),
    ];
    for (command, paths) in cases {
        assert_recovers(&create_repo(""), "undo", command, paths);
    }
}

#[test]
fn undo_recovers_ignored_files_overwritten_from_moved_revision() {
    for command in [
        "git branch -f x other && git checkout -f x",
        "git reset other -- . && git restore .",
        "git fetch && git reset --hard main",
    ] {
        let repo = create_repo("");
        repo.run_git(&["branch", "other"]).write("draft", "new");
        assert_recovers(&repo, "undo", command, &[".env", "scratch.txt"]);
    }
}

#[test]
fn undo_recovers_extraction_over_save_budget() {
    let repo = create_repo("GUARD_KIT_SAVE_FILES = 8\nGUARD_KIT_SAVE_MB = 1\n");
    repo.write(".git/info/exclude", "data/\n")
        .write("src/large", vec![0; 2 << 20]);
    for number in 0..30 {
        repo.write(&format!("data/{number}"), "ignored");
    }
    let paths = ["src/main.rs", "src/new.rs", "draft", "data/0"];
    assert_recovers(&repo, "undo", "git archive HEAD | tar -x", &paths);
}

#[test]
fn undo_recovers_powershell_extraction() {
    let repo = create_repo("");
    repo.write("notes/draft", ORIGINAL_CONTENT);
    let payload = repo.build_payload("PowerShell", "Expand-Archive a.zip notes -Force");
    repo.run_guard(&payload);
    let output = repo.write("notes/draft", "overwritten").run_gate(&["undo"]);
    assert_eq!(output.code, 0, "{output:?}");
    assert_eq!(repo.read("notes/draft"), ORIGINAL_CONTENT);
}

#[test]
fn possible_target_inside_workspace_plans_no_save() {
    let repo = create_repo("");
    repo.write("draft", ORIGINAL_CONTENT);
    for command in ["tar xf new.tar", "echo x > \"$UNSET\"", "yq -i .a draft"] {
        repo.evaluate_unprompted(command);
    }
    let manifests = repo.resolve_path("../home/.local/state/guard-kit/saves/manifests");
    assert_eq!(manifests.read_dir().map_or(0, Iterator::count), 0);
}

#[test]
fn restore_recovers_possible_targets_outside_workspace() {
    for (command, path) in [
        ("tar xf new.tar -C ~", "../home/.bashrc"),
        ("cd ~/notes && unzip -o new.zip", "../home/notes/deep/a"),
        ("yq -i .a ~/config.yaml", "../home/config.yaml"),
        ("python3 -c 'open(\"~/own\", \"w\")'", "../home/own"),
        ("sqlite3 ~/app.db '.restore old.db'", "../home/app.db"),
    ] {
        let repo = create_repo("GUARD_KIT_SAVE_MB = 1\n");
        repo.write("../home/notes/large", vec![0; 2 << 20]);
        assert_recovers(&repo, "restore", command, &[path]);
    }
}

#[cfg(unix)]
#[test]
fn restore_recovers_possible_target_behind_symlink_out_of_workspace() {
    let repo = create_repo("");
    std::os::unix::fs::symlink("../home/notes", repo.resolve_path("link")).unwrap();
    let paths = ["../home/notes/a"];
    assert_recovers(&repo, "restore", "tar xf new.tar -C link", &paths);
}

#[test]
fn restore_recovers_named_target_in_unscanned_workspace() {
    let mut repo = create_repo("");
    repo.cwd = repo.temp_root.join("home");
    assert_recovers(&repo, "restore", "yq -i .a own", &["../home/own"]);
}
