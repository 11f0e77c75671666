//! Tests `gate history`, `gate diff`, `gate show`, and `gate restore` with no id. No test sends a
//! post-call event, so each call is closed by the next call or by the command under test.

use std::fs;

use serde_json::{Value, json};

use crate::support::{GATE, Repo};

fn create_repo() -> Repo {
    let repo = Repo::new();
    repo.write_user_knobs("GUARD_KIT_SNAPSHOT_SECONDS = 30\nGUARD_KIT_SAVE_SECONDS = 30\n");
    repo
}

/// Sends the pre-call event of `command`. The test then makes the call's changes itself.
#[track_caller]
fn start_call(repo: &Repo, command: &str) {
    let output = repo.evaluate_bash(command);
    assert!(
        !matches!(output.get_verdict(), "block" | "ask"),
        "{output:?}"
    );
}

#[track_caller]
fn run_gate(repo: &Repo, args: &[&str]) -> String {
    let output = repo.run_gate(args);
    assert_eq!(output.code, 0, "{output:?}");
    output.stdout
}

#[track_caller]
fn list_entries(repo: &Repo, args: &[&str]) -> Vec<Value> {
    serde_json::from_str(&run_gate(repo, &[&["history", "--json"], args].concat())).unwrap()
}

#[track_caller]
fn get_latest_id(repo: &Repo) -> String {
    list_entries(repo, &[])[0]["id"]
        .as_str()
        .unwrap()
        .to_owned()
}

/// Returns the exact bytes that `gate` writes to a pipe.
#[track_caller]
fn read_stdout_bytes(repo: &Repo, args: &[&str]) -> Vec<u8> {
    let output = repo.build_command(GATE).args(args).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    output.stdout
}

fn remove_file(repo: &Repo, path: &str) {
    fs::remove_file(repo.resolve_path(path)).unwrap();
}

#[test]
fn history_of_a_path_lists_every_version_with_changes_between_calls() {
    let repo = create_repo();
    repo.write("notes.md", "first\n");
    start_call(&repo, "opaque-program");
    repo.write("notes.md", "second\n");
    assert!(run_gate(&repo, &["history"]).contains("modified  notes.md | +1 -1"));
    repo.write("notes.md", "by hand\n");
    start_call(&repo, "rm notes.md");
    remove_file(&repo, "notes.md");

    let entries = list_entries(&repo, &["notes.md"]);
    let expected = [
        ("call", "by hand\n"),
        ("user", "second\n"),
        ("call", "first\n"),
    ];
    assert_eq!(entries.len(), expected.len(), "{entries:?}");
    for (entry, (origin, content)) in entries.iter().zip(expected) {
        assert_eq!(entry["origin"], origin);
        let id = entry["id"].as_str().unwrap();
        assert_eq!(run_gate(&repo, &["show", id, "notes.md"]), content);
    }
    assert_eq!(list_entries(&repo, &[]).len(), 2);
    assert!(list_entries(&repo, &["--session", "no-such-session"]).is_empty());
    assert!(list_entries(&repo, &["--since", "0s"]).is_empty());
    assert!(run_gate(&repo, &["history", "-n", "1"]).contains("--limit"));
}

#[test]
fn history_selects_by_removed_directory_file_name_and_glob() {
    let repo = create_repo();
    repo.write("app/pages/[id].tsx", "page");
    start_call(&repo, "opaque-program");
    fs::remove_dir_all(repo.resolve_path("app")).unwrap();
    repo.write("other.md", "other");

    let expected = json!([{"path": "app/pages/[id].tsx", "change": "removed"}]);
    for operand in [
        "app",
        "./app/pages/",
        "[id].tsx",
        "*.tsx",
        "app/**/*.tsx",
        "a*/pages",
    ] {
        assert_eq!(
            list_entries(&repo, &[operand])[0]["changes"],
            expected,
            "{operand}"
        );
    }
    assert!(list_entries(&repo, &["app/*.tsx"]).is_empty());
}

#[test]
fn history_shows_git_changes_and_undos() {
    let repo = create_repo();
    repo.run_git(&["branch", "topic"]);
    start_call(&repo, "opaque-program");
    repo.run_git(&["branch", "-D", "topic"]);
    run_gate(&repo, &["undo"]);
    let text = run_gate(&repo, &["history"]);
    assert!(text.contains("opaque-program  (undone)"), "{text}");
    assert!(text.contains("git: deleted branch topic"), "{text}");
}

#[test]
fn history_of_a_path_lists_an_undo_once() {
    let repo = create_repo();
    repo.write("notes.md", "first\n");
    start_call(&repo, "opaque-program");
    repo.write("notes.md", "second version\n");
    run_gate(&repo, &["undo"]);
    let entries = list_entries(&repo, &["notes.md"]);
    let origins = Vec::from_iter(entries.iter().map(|entry| &entry["origin"]));
    assert_eq!(origins, ["undo", "call"], "{entries:?}");
}

#[test]
fn history_lists_a_restore_that_replaced_another_version_with_the_same_mtime() {
    let repo = create_repo();
    let write_with_fixed_mtime = |content| {
        repo.write("notes.md", content);
        let file = fs::File::options()
            .write(true)
            .open(repo.resolve_path("notes.md"));
        file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    };
    repo.write("notes.md", "first\n");
    start_call(&repo, "opaque-program");
    write_with_fixed_mtime("second version\n");
    let id = get_latest_id(&repo);
    run_gate(&repo, &["undo"]);
    write_with_fixed_mtime("the third version\n");
    run_gate(&repo, &["restore", &id, "notes.md"]);
    let entries = list_entries(&repo, &["notes.md"]);
    let expected = format!("gate restore {id}");
    let restores = entries.iter().filter(|entry| entry["command"] == expected);
    assert_eq!(restores.count(), 1, "{entries:?}");
}

#[test]
fn history_lists_a_call_that_has_only_a_predicted_save() {
    let mut repo = create_repo();
    repo.set_env("GUARD_KIT_SNAPSHOTS", "off")
        .write("draft.md", "only copy\n");
    start_call(&repo, "rm draft.md");
    remove_file(&repo, "draft.md");
    let entries = list_entries(&repo, &[]);
    assert_eq!(entries[0]["command"], "rm draft.md");
    assert_eq!(
        entries[0]["changes"],
        json!([{"path": "draft.md", "change": "removed"}])
    );
    assert_eq!(
        run_gate(&repo, &["show", &get_latest_id(&repo), "draft.md"]),
        "only copy\n"
    );
}

#[test]
fn show_reads_a_clean_file_of_a_removed_worktree() {
    let repo = create_repo();
    repo.run_git(&["worktree", "add", "-q", "../linked"]);
    let mut payload = repo.build_payload("Bash", "opaque-program");
    payload["cwd"] = json!(repo.temp_root.join("linked"));
    repo.run_guard(&payload);
    repo.write("../linked/tracked.md", "edited\n");
    repo.run_guard(&payload);
    repo.run_git(&["worktree", "remove", "--force", "../linked"]);

    let entries = list_entries(&repo, &["./tracked.md"]);
    let id = entries.last().unwrap()["id"].as_str().unwrap();
    assert_eq!(run_gate(&repo, &["show", id, "tracked.md"]), "a\n");
}

#[cfg(unix)]
#[test]
fn git_applies_a_diff_in_both_directions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    type Content = Option<&'static [u8]>;
    let files: [(&str, Content, Content); 10] = [
        ("added", None, Some(b"new\n")),
        ("added empty", None, Some(b"")),
        ("removed", Some(b"old\n"), None),
        ("removed-empty", Some(b""), None),
        ("emptied", Some(b"text\n"), Some(b"")),
        ("unterminated", Some(b"a\nb"), Some(b"a\nb\nc")),
        ("crlf", Some(b"a\r\nb\rc\r\n"), Some(b"a\r\nb\rd\r\n")),
        ("latin1", Some(b"caf\xe9\x1b[0m\n"), Some(b"th\xe9\n")),
        ("d/a \"b\"\t\\é", Some(b"x\n"), Some(b"y\n")),
        (
            "hunks",
            Some(b"1\n2\n3\n4\n5\n6\n7\n8\n9\n9\n"),
            Some(b"0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n"),
        ),
    ];
    let repo = create_repo();
    for (name, before, _) in files {
        if let Some(content) = before {
            repo.write(name, content);
        }
    }
    repo.write("retyped", "file\n");
    symlink("old-target", repo.resolve_path("link")).unwrap();
    start_call(&repo, "opaque-program");
    for (name, _, after) in files {
        match after {
            Some(content) => drop(repo.write(name, content)),
            None => remove_file(&repo, name),
        }
    }
    for name in ["link", "retyped"] {
        remove_file(&repo, name);
        symlink("new-target", repo.resolve_path(name)).unwrap();
    }
    let script = repo.resolve_path("tracked.md");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    repo.write("image.bin", b"\0\x01");

    let patch = read_stdout_bytes(&repo, &["diff", &get_latest_id(&repo)]);
    assert!(String::from_utf8_lossy(&patch).contains("# added image.bin: binary\n"));
    repo.write("../call.patch", patch);

    repo.run_git(&["apply", "-R", "../call.patch"]);
    for (name, before, _) in files {
        assert_eq!(
            fs::read(repo.resolve_path(name)).ok().as_deref(),
            before,
            "{name}"
        );
    }
    assert_eq!(repo.read("retyped"), "file\n");
    assert!(
        fs::read_link(repo.resolve_path("link"))
            .unwrap()
            .ends_with("old-target")
    );
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o100, 0);

    repo.run_git(&["apply", "../call.patch"]);
    for (name, _, after) in files {
        assert_eq!(
            fs::read(repo.resolve_path(name)).ok().as_deref(),
            after,
            "{name}"
        );
    }
    for name in ["link", "retyped"] {
        assert!(
            fs::read_link(repo.resolve_path(name))
                .unwrap()
                .ends_with("new-target")
        );
    }
    assert_ne!(script.metadata().unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn diff_omits_a_secret_under_any_name() {
    let repo = create_repo();
    repo.write(".env", "KEY=canary-one\n")
        .write("app/.env.local", "TOKEN=canary-two\n");
    start_call(&repo, "opaque-program");
    fs::rename(repo.resolve_path(".env"), repo.resolve_path("renamed")).unwrap();
    remove_file(&repo, "app/.env.local");
    repo.write("edited", "TOKEN=canary-two\nmore\n")
        .write("public", "visible\n");

    let id = get_latest_id(&repo);
    assert!(run_gate(&repo, &["diff", &id]).contains("+visible"));
    for operand in [".", "renamed", "edited"] {
        let patch = run_gate(&repo, &["diff", &id, operand]);
        assert!(
            patch.contains("a secret") && !patch.contains("canary"),
            "{patch}"
        );
    }
    assert_eq!(repo.run_gate(&["show", &id, "*.local"]).code, 2);
    assert_eq!(run_gate(&repo, &["show", &id, ".env"]), "KEY=canary-one\n");
}

#[test]
fn show_writes_exact_bytes_and_refuses_a_missing_version() {
    let repo = create_repo();
    let content = b"\0\x1b[31m\xff\r\n";
    repo.write("data/image.bin", content);
    start_call(&repo, "opaque-program");
    repo.write("data/image.bin", "replaced")
        .write("added", "new");
    let id = get_latest_id(&repo);
    assert_eq!(
        read_stdout_bytes(&repo, &["show", &id, "image.bin"]),
        content
    );
    for args in [
        ["show", &id, "added"],
        ["show", &id, "missing"],
        ["diff", "ffffffffff", "."],
    ] {
        assert_eq!(repo.run_gate(&args).code, 2, "{args:?}");
    }
}

#[test]
fn restore_of_a_path_picks_the_discarded_version_repeatedly() {
    const WORK: &str = "a\nwork\n";
    for (command, remainder) in [
        ("git checkout -- tracked.md", "a\n"),
        ("opaque-program", ""),
        ("opaque-program", "unrelated placeholder\n"),
    ] {
        let repo = create_repo();
        repo.write("tracked.md", WORK);
        start_call(&repo, command);
        repo.write("tracked.md", remainder);
        start_call(&repo, "opaque-program");
        repo.write("tracked.md", format!("{remainder}x\n"));

        for _ in 0..2 {
            assert!(run_gate(&repo, &["restore", "tracked.md"]).contains("`gate history PATH`"));
            assert_eq!(repo.read("tracked.md"), WORK, "{command}");
        }
    }
}

#[test]
fn restore_of_a_path_treats_a_small_git_checkout_as_a_discard() {
    let repo = create_repo();
    let committed = "one two three four five\n";
    repo.write("tracked.md", committed)
        .run_git(&["commit", "-qam", "extend"]);
    repo.write("tracked.md", format!("{committed}work\n"));
    start_call(&repo, "git checkout -- tracked.md");
    repo.run_git(&["checkout", "--", "tracked.md"]);
    start_call(&repo, "opaque-program");
    repo.write("tracked.md", format!("{committed}later\n"));
    run_gate(&repo, &["restore", "tracked.md"]);
    assert_eq!(repo.read("tracked.md"), format!("{committed}work\n"));
}
