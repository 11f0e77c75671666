//! Tests saves and restores of SQLite databases, verified with the `sqlite3` program.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::hook::LONG_TIMEOUT_KNOB;
use super::snapshot_tree;
use crate::support::{ProcessOutput, Repo};

const CREATE_TABLE: &str = "create table t(id integer primary key, v);";
const INSERT_ROWS: &str = "insert into t(v) select zeroblob(200) from generate_series(1, 100);";

/// Creates a repository with 100 uncheckpointed rows in the database `data/app`. Returns `None` without `sqlite3`.
fn create_repo() -> Option<Repo> {
    if which::which("sqlite3").is_err() {
        crate::support::skip_test("sqlite3 is not on PATH");
        return None;
    }
    let repo = Repo::new();
    repo.write_user_knobs(LONG_TIMEOUT_KNOB)
        .write("data/other", "text");
    write_to_wal(&repo, &format!("{CREATE_TABLE} {INSERT_ROWS}"));
    Some(repo)
}

/// Runs `sql` and exits with no checkpoint, as a killed application does.
fn write_to_wal(repo: &Repo, sql: &str) {
    let args = [
        "data/app",
        ".dbconfig no_ckpt_on_close on",
        "pragma journal_mode = wal",
        sql,
    ];
    assert!(
        repo.build_command("sqlite3")
            .args(args)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert!(repo.resolve_path("data/app-wal").metadata().unwrap().len() > 0);
}

#[track_caller]
fn assert_row_count(repo: &Repo, path: &str, expected: usize) {
    let args = [path, "select count(*) from t; pragma integrity_check"];
    let output = ProcessOutput::from(repo.build_command("sqlite3").args(args).output().unwrap());
    assert_eq!(
        output.stdout.replace('\r', ""),
        format!("{expected}\nok\n"),
        "{output:?}"
    );
}

#[track_caller]
fn save_before(repo: &Repo, command: &str) {
    let save_count = repo.open_store().list_saves().unwrap().len();
    let output = repo.evaluate_unprompted(command);
    assert_ne!(output.get_verdict(), "ask", "{command}: {output:?}");
    assert_eq!(
        repo.open_store().list_saves().unwrap().len(),
        save_count + 1,
        "{command}"
    );
}

/// Rewrites the latest manifest as release 0.1.0 wrote it, with only the item whose path ends in `name`.
fn convert_to_legacy_manifest(repo: &Repo, name: &str) {
    let path = fs::read_dir(repo.get_state_directory().join("saves/manifests"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    let mut manifest: serde_json::Value =
        serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    manifest
        .as_object_mut()
        .unwrap()
        .remove("whole_databases")
        .unwrap();
    manifest["items"]
        .as_array_mut()
        .unwrap()
        .retain(|item| item["path"].as_str().unwrap().ends_with(name));
    let bytes = manifest.to_string();
    let fields: Vec<_> = path
        .file_name()
        .unwrap()
        .to_str()
        .unwrap()
        .split('-')
        .collect();
    let time: i64 = fields[0].parse().unwrap();
    let hash = blake3::Hasher::new()
        .update(&time.to_be_bytes())
        .update(bytes.as_bytes())
        .finalize()
        .to_hex();
    fs::write(
        path.with_file_name(format!("{time}-{}-{}.json", fields[1], &hash[..10])),
        bytes,
    )
    .unwrap();
    fs::remove_file(path).unwrap();
    // File timestamps lag the clock by up to one scheduler tick.
    std::thread::sleep(std::time::Duration::from_millis(30));
}

#[test]
fn every_save_kind_includes_wal() {
    let Some(repo) = create_repo() else { return };
    repo.write("change.sql", "delete from t where id = 1;");
    let commands = [
        "rm data/app",
        "rm data/app-wal",
        "rm -r data",
        "cp tracked.md data/app",
        "mv data/app data/old",
        "sqlite3 data/app 'drop table t'",
        "sqlite3 data/app < change.sql",
        "sqlite3 'file:data/app?cache=shared' 'delete from t'",
        "sqlite3 new.db \"attach 'data/app' as a; delete from a.t where id = 1\"",
        "python3 -c \"sqlite3.connect('data/app').execute('delete from t where id = 1')\"",
        "litecli -D data/app -e 'delete from t'",
    ];
    for (index, command) in commands.into_iter().enumerate() {
        save_before(&repo, command);
        let output_directory = format!("output-{index}");
        repo.run_restore(&["data/app", "--to", &output_directory]);
        assert_row_count(&repo, &format!("{output_directory}/data/app"), 100);
    }
}

#[test]
fn committed_database_is_saved_with_uncommitted_wal() {
    let Some(repo) = create_repo() else { return };
    repo.run_git(&["add", "data/app"])
        .run_git(&["commit", "-qm", "database"]);
    save_before(&repo, "rm data/app");
    repo.delete_path("data").run_restore(&[]);
    assert_row_count(&repo, "data/app", 100);
}

#[test]
fn sql_on_database_in_artifact_saves_or_asks() {
    let Some(repo) = create_repo() else { return };
    write_to_wal(&repo, "insert into t(v) values (zeroblob(1500000))");
    assert_row_count(&repo, "data/app", 101);
    repo.write(".git/info/exclude", "node_modules\n")
        .write("package.json", "{}");
    fs::rename(repo.resolve_path("data"), repo.resolve_path("node_modules")).unwrap();
    let command = "sqlite3 node_modules/app 'drop table t'";
    save_before(&repo, command);
    repo.write_user_knobs(&format!("{LONG_TIMEOUT_KNOB}GUARD_KIT_SAVE_MB = 1\n"));
    assert_eq!(repo.evaluate_unprompted(command).get_verdict(), "ask");
}

#[test]
fn stale_wal_is_moved_to_undo_save() {
    for is_legacy in [false, true] {
        let Some(repo) = create_repo() else { return };
        assert_row_count(&repo, "data/app", 100);
        save_before(&repo, "rm data/app");
        if is_legacy {
            convert_to_legacy_manifest(&repo, "app");
        }
        write_to_wal(&repo, "delete from t where id > 10");
        let undo_id = repo.run_restore(&["--json"]).parse_json()["undo"]
            .as_str()
            .unwrap()
            .to_owned();
        assert!(
            !repo.resolve_path("data/app-wal").exists()
                && !repo.resolve_path("data/app-shm").exists()
        );
        assert_row_count(&repo, "data/app", 100);
        repo.run_restore(&[&undo_id]);
        assert_row_count(&repo, "data/app", 10);
    }
}

#[test]
fn wal_older_than_legacy_save_is_retained() {
    let Some(repo) = create_repo() else { return };
    save_before(&repo, "rm data/app");
    convert_to_legacy_manifest(&repo, "app");
    repo.delete_path("data/app").run_restore(&[]);
    assert_row_count(&repo, "data/app", 100);
}

#[test]
fn legacy_wal_is_not_restored_beside_newer_database() {
    let Some(repo) = create_repo() else { return };
    save_before(&repo, "rm data/app-wal");
    convert_to_legacy_manifest(&repo, "app-wal");
    write_to_wal(&repo, INSERT_ROWS);
    assert_row_count(&repo, "data/app", 200);
    assert_eq!(repo.run_gate(&["restore"]).code, 1);
    assert_row_count(&repo, "data/app", 200);
}

#[test]
fn corrupt_wal_copy_leaves_database_unchanged() {
    let Some(repo) = create_repo() else { return };
    save_before(&repo, "rm data/app");
    let hash = blake3::hash(&fs::read(repo.resolve_path("data/app-wal")).unwrap());
    fs::write(
        repo.get_state_directory()
            .join(format!("saves/chunks/{hash}")),
        "damaged",
    )
    .unwrap();
    write_to_wal(&repo, INSERT_ROWS);
    assert_row_count(&repo, "data/app", 200);
    assert_eq!(repo.run_gate(&["restore"]).code, 1);
    assert_row_count(&repo, "data/app", 200);
}

#[test]
fn restore_refuses_open_database_and_reports_process() {
    let Some(repo) = create_repo() else { return };
    save_before(&repo, "rm -r data");
    repo.delete_path("data/other");
    let mut command = repo.build_command("sqlite3");
    let mut client = command
        .arg("data/app")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    client
        .stdin
        .as_mut()
        .unwrap()
        .write_all(b"delete from t where id > 10; select 1;\n")
        .unwrap();
    BufReader::new(client.stdout.as_mut().unwrap())
        .read_line(&mut String::new())
        .unwrap();

    let expected_tree = snapshot_tree(&repo.root);
    let output = repo.run_gate(&["restore"]);
    assert_ne!(output.code, 0);
    if cfg!(unix) {
        assert!(
            output
                .stderr
                .contains(&format!("process {} (sqlite3)", client.id())),
            "{output:?}"
        );
    }
    let dry_run = repo.run_gate(&["restore", "--dry-run"]);
    assert!(
        dry_run.stdout.contains("other") && dry_run.stdout.contains("has it open"),
        "{dry_run:?}"
    );
    assert_eq!(snapshot_tree(&repo.root), expected_tree);

    client.wait().unwrap();
    repo.run_restore(&[]);
    assert_row_count(&repo, "data/app", 100);
}

#[test]
fn journal_suffix_of_non_database_file_is_ignored() {
    let repo = Repo::new();
    repo.write_user_knobs(LONG_TIMEOUT_KNOB)
        .write("notes", [b'x'; 512])
        .write("notes-journal", "text");
    save_before(&repo, "rm notes");
    repo.delete_path("notes")
        .write("notes-journal", "newer")
        .run_restore(&[]);
    assert_eq!(repo.read("notes-journal"), "newer");
}

#[test]
fn sql_asks_only_when_unsavable() {
    let Some(repo) = create_repo() else { return };
    write_to_wal(&repo, "insert into t(v) values (zeroblob(1500000))");
    repo.write_user_knobs(&format!("{LONG_TIMEOUT_KNOB}GUARD_KIT_SAVE_MB = 2\n"));
    save_before(&repo, "sqlite3 data/app 'update t set v = 1 where id > 1'");

    repo.write_user_knobs(&format!("{LONG_TIMEOUT_KNOB}GUARD_KIT_SAVE_MB = 1\n"));
    for (command, expected_ask) in [
        ("sqlite3 data/app 'delete from t where id = 1'", true),
        (
            "sqlite3 data/app 'insert or replace into t values (1, 2)'",
            true,
        ),
        ("sqlite3 -lookaside 64 8 data/app 'drop table t'", true),
        ("sqlite3 new.db '.backup data/app'", true),
        ("sqlite3 \"$DB\" 'drop table t'", true),
        ("cd \"$DIR\" && sqlite3 app.db 'drop table t'", true),
        ("ssh host \"sqlite3 app.db 'drop table t'\"", true),
        ("duckdb md:sales 'drop table t'", true),
        (
            "duckdb new.db \"attach 'dbname=a' as a (type postgres); drop table a.t\"",
            true,
        ),
        ("sqlite3 new.db 'drop table if exists t'", false),
        (
            "sqlite3 data/app \"select replace(v, 'a', 'b') from t where v = 'delete'\"",
            false,
        ),
        (
            "sqlite3 data/app 'alter table t add column w; drop index i'",
            false,
        ),
        ("sqlite3 data/app '.backup copy.db'", false),
        ("mv data/app data/app-wal data/app-shm src/", false),
    ] {
        assert_eq!(
            repo.evaluate_unprompted(command).get_verdict() == "ask",
            expected_ask,
            "{command}"
        );
    }
}
