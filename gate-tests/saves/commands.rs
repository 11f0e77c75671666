//! Tests `gate saved` and `gate restore`.

use std::fs;

use guard_kit::internals::saves::SaveLabel;
use serde_json::json;

use super::snapshot_tree;
use crate::support::Repo;
use crate::tools::assert_refused;

#[test]
fn saves_are_listed_newest_first_and_by_project() {
    let repo = Repo::new();
    assert_eq!(repo.run_gate(&["saved", "--json"]).parse_json(), json!([]));
    assert_refused(&repo.run_gate(&["restore"]), "nothing is saved");
    assert!(!repo.get_state_directory().exists());
    let first = repo
        .write("a", "1")
        .write("b", "2")
        .create_save(&[repo.build_remove_target("a"), repo.build_remove_target("b")]);
    let second = repo
        .write("a", "3")
        .create_save(&[repo.build_remove_target("a")]);
    let plan = repo
        .plan_save(&[repo.build_remove_target("a")])
        .unwrap()
        .unwrap();
    repo.open_store()
        .save_plan(
            plan,
            SaveLabel::from_command(&repo.temp_root, "rm \x1b[2J\na"),
        )
        .unwrap();
    repo.write_knobs("not a knob =[").delete_path("b");
    let saves = repo.run_gate(&["saved", "--json"]).parse_json();
    assert_eq!(
        json!([saves[0]["id"], saves[1]["id"], saves[2]]),
        json!([second, first, null])
    );
    assert!(
        repo.run_gate(&["saved"])
            .stdout
            .contains("the call  [2 files (2 B)]")
    );
    assert!(
        repo.run_gate(&["saved", "--all"])
            .stdout
            .contains(r"rm \u{1b}[2J\na")
    );
    let files = &repo.run_gate(&["saved", &first, "--json"]).parse_json()["files"];
    assert_eq!(
        json!([files[0]["disk"], files[1]["disk"]]),
        json!(["changed", "missing"])
    );
    repo.run_restore(&["b"]);
    assert_eq!((repo.read("a"), repo.read("b")), ("3".into(), "2".into()));
    assert_refused(
        &repo.run_gate(&["restore", &second, "b"]),
        "is not in this save",
    );
    assert_refused(
        &repo.run_gate(&["restore", "0123456789"]),
        "there is no save",
    );
    assert_eq!(repo.run_gate(&["saved", "--forget", &first]).code, 0);
    assert_eq!(repo.list_objects().len(), 1);
    for command in ["saved", "restore"] {
        assert!(
            repo.run_gate(&[command, "--help"])
                .stdout
                .contains(&format!("Usage: gate {command}"))
        );
    }
}

#[test]
fn restore_is_undoable_and_idempotent() {
    let repo = Repo::new();
    repo.write("a", "saved").write("b", "saved").create_save(&[
        repo.build_overwrite_target("a"),
        repo.build_remove_target("b"),
    ]);
    repo.write("a", "later")
        .delete_path("b")
        .write("b/inner", "later");
    let modified_tree = snapshot_tree(&repo.root);
    assert!(
        repo.run_restore(&["--dry-run"])
            .stdout
            .starts_with("Would restore")
    );
    repo.run_restore(&["--to", "../copy"]);
    assert_eq!(
        (snapshot_tree(&repo.root), repo.read("../copy/b")),
        (modified_tree.clone(), "saved".into())
    );
    let undo_id = repo.run_restore(&["--json"]).parse_json()["undo"]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(repo.run_restore(&[]).stdout.starts_with("Nothing differs"));
    assert_eq!(
        (repo.read("a"), repo.read("b")),
        ("saved".into(), "saved".into())
    );
    repo.run_restore(&[&undo_id]);
    assert_eq!(snapshot_tree(&repo.root), modified_tree);
}

#[test]
fn project_is_restored_into_empty_directory() {
    let repo = Repo::new();
    repo.delete_path(".tmp")
        .write("draft", "d")
        .write("large", vec![7; 300_000])
        .write("empty", "");
    #[cfg(unix)]
    {
        use std::os::unix::fs::{PermissionsExt, symlink};
        symlink("nowhere", repo.resolve_path("dangling")).unwrap();
        fs::set_permissions(repo.resolve_path("draft"), PermissionsExt::from_mode(0o751)).unwrap();
        fs::set_permissions(repo.resolve_path("src"), PermissionsExt::from_mode(0o750)).unwrap();
    }
    #[cfg(target_os = "linux")]
    fs::write(
        repo.root
            .join(guard_kit::internals::path::from_bytes(b"\xff\n\x1b")),
        "odd",
    )
    .unwrap();
    let capture_state = || {
        (
            snapshot_tree(&repo.root),
            repo.get_git_stdout("log"),
            fs::metadata(repo.resolve_path("draft"))
                .unwrap()
                .modified()
                .unwrap(),
        )
    };
    let before = capture_state();
    repo.create_save(&[repo.build_remove_target(".")]);
    fs::remove_dir_all(&repo.root)
        .and_then(|()| fs::create_dir(&repo.root))
        .unwrap();
    assert!(!repo.run_restore(&["--dry-run"]).stdout.contains('\x1b'));
    repo.run_restore(&[]);
    assert_eq!(capture_state(), before);
}

#[test]
fn nested_repository_restore_preserves_outer_repository() {
    let repo = Repo::new();
    repo.run_git(&["clone", "-q", ".", "nested"])
        .create_save(&[repo.build_remove_target("nested")]);
    let capture_state = || {
        (
            snapshot_tree(&repo.resolve_path("nested/.git")),
            snapshot_tree(&repo.resolve_path(".git")),
        )
    };
    let before = capture_state();
    repo.write("nested/.git/HEAD", "").run_restore(&[]);
    assert_eq!(capture_state(), before);
}

#[test]
fn clean_files_are_restored_with_checkout_conversions() {
    let repo = Repo::new();
    repo.write(".gitattributes", "*.bat eol=crlf\n")
        .write("src/a.bat", "a\r\n");
    // A file with the same modification time as the index is compared by content, and would be copied.
    let file = fs::File::options()
        .write(true)
        .open(repo.resolve_path("src/a.bat"))
        .unwrap();
    file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(1 << 30))
        .unwrap();
    repo.commit_all("2").write("src/draft", "d");
    fs::create_dir(repo.resolve_path("src/hollow")).unwrap();
    let before = snapshot_tree(&repo.root);
    repo.create_save(&[repo.build_remove_target("src")]);
    assert_eq!(repo.list_objects().len(), 1);
    repo.delete_path("src").run_restore(&[]);
    assert_eq!(snapshot_tree(&repo.root), before);
}

#[test]
#[cfg(unix)]
fn restore_does_not_follow_new_symlinks() {
    use std::os::unix::fs::symlink;
    let repo = Repo::new();
    repo.write("d/secret", "saved").write("f", "saved");
    let outside = snapshot_tree(&repo.resolve_path("../outside"));
    let single_file_id = repo.create_save(&[repo.build_remove_target("d/secret")]);
    repo.create_save(&[repo.build_remove_target("d"), repo.build_remove_target("f")]);
    repo.delete_path("d").delete_path("f");
    symlink("../outside", repo.resolve_path("d"))
        .and(symlink("../outside/secret", repo.resolve_path("f")))
        .unwrap();
    let output = repo.run_gate(&["restore", &single_file_id]);
    assert!(
        output.code == 1 && output.stdout.contains("is now a link"),
        "{output:?}"
    );
    repo.run_restore(&[]);
    assert_eq!(
        (repo.read("d/secret"), repo.read("f")),
        ("saved".into(), "saved".into())
    );
    assert_eq!(snapshot_tree(&repo.resolve_path("../outside")), outside);
    assert_eq!(
        guard_kit::internals::fs::get_mode(
            &repo.get_state_directory().join("saves").metadata().unwrap()
        ),
        0o700
    );
}
