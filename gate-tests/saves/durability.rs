//! Tests the store under process kills, a full disk, concurrency, corruption and expiry.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, SystemTime};

use guard_kit::internals::saves::plan::SaveError;
use guard_kit::internals::saves::planner::{LossTarget, PlannerPaths, plan_save};
use guard_kit::internals::saves::{RetentionPolicy, SaveLabel, SaveReceipt, SaveStore};

use super::hook::LONG_TIMEOUT_KNOB;
use super::{build_test_limits, snapshot_tree};
use crate::support::{GATE, Repo};

const HOUR: Duration = Duration::from_hours(1);

fn save_path(store: &SaveStore, root: &Path, path: &str) -> Result<SaveReceipt, SaveError> {
    let planner_paths = PlannerPaths {
        project_root: root.to_owned(),
        ..PlannerPaths::default()
    };
    let plan = plan_save(
        &[LossTarget::Remove(root.join(path))],
        &planner_paths,
        build_test_limits(),
    )?
    .unwrap();
    store.save_plan(plan, SaveLabel::from_command(root, path))
}

/// Returns `length` bytes that do not compress.
fn generate_random_bytes(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

fn get_chunk_path(repo: &Repo, content: &[u8]) -> PathBuf {
    repo.get_state_directory()
        .join(format!("saves/chunks/{}", blake3::hash(content)))
}

fn write_data_files(repo: &Repo) -> &Repo {
    repo.write_user_knobs(LONG_TIMEOUT_KNOB);
    for index in 0..40 {
        repo.write(
            &format!("data/{}/{index}", index % 3),
            generate_random_bytes(index as u64, index * index * 100),
        );
    }
    repo
}

/// Repeatedly spawns and kills `command` with an increasing delay until it succeeds. Calls `check` after each attempt.
fn kill_with_increasing_delay(command: impl Fn() -> Command, mut check: impl FnMut()) {
    for step in 0.. {
        let mut child = command().stdout(Stdio::null()).spawn().unwrap();
        thread::sleep(Duration::from_micros(500).mul_f64(1.15_f64.powi(step)));
        child.kill().unwrap();
        let has_finished = child.wait().unwrap().success();
        check();
        if has_finished {
            return;
        }
        assert!(step < 80, "it never finishes");
    }
}

#[test]
fn killed_save_is_atomic() {
    let repo = Repo::new();
    let before = snapshot_tree(&write_data_files(&repo).root);
    let store = repo.open_store();
    kill_with_increasing_delay(
        || repo.configure_hook(repo.build_command(GATE), "rm -r data"),
        || {
            assert_eq!(store.check_integrity().unwrap().damaged_ids, [""; 0]);
            assert!(
                store.list_saves().unwrap().iter().all(|name| name
                    .read_manifest()
                    .unwrap()
                    .compute_totals()
                    .file_count
                    == 40)
            );
            store.prune_saves(SystemTime::now()).unwrap();
        },
    );
    repo.delete_path("data").run_restore(&[]);
    assert_eq!(snapshot_tree(&repo.root), before);
    assert_eq!(
        fs::read_dir(repo.get_state_directory().join("saves/drafts"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn killed_restore_loses_no_data_and_resumes() {
    let repo = Repo::new();
    let before = snapshot_tree(&write_data_files(&repo).root);
    repo.create_save(&[repo.build_remove_target("data")]);
    repo.delete_path("data").write("data/0/3", "later");
    let build_restore_command = || {
        let mut gate = repo.build_command(GATE);
        gate.arg("restore");
        gate
    };
    kill_with_increasing_delay(build_restore_command, || {
        if fs::read(repo.resolve_path("data/0/3")).unwrap() != b"later" {
            assert!(get_chunk_path(&repo, b"later").is_file());
        }
        let mut files = snapshot_tree(&repo.root)
            .into_iter()
            .filter(|(path, _)| !path.ends_with("0/3"));
        assert!(
            files.all(|(path, current)| before.get(&path).is_none_or(|saved| saved.1 == current.1))
        );
    });
    assert_eq!(snapshot_tree(&repo.root), before);
}

/// Runs `program` under a file size limit, which fails writes like a full disk and needs no privileges.
#[cfg(unix)]
fn build_size_limited_command(repo: &Repo, program: &Path) -> Command {
    let mut shell = repo.build_command("sh");
    shell
        .args(["-c", "trap '' XFSZ; ulimit -f 64; exec \"$@\"", "sh"])
        .arg(program);
    shell
}

#[test]
#[cfg(unix)]
fn full_disk_fails_without_corrupting_files() {
    let repo = Repo::new();
    let before = snapshot_tree(&write_data_files(&repo).root);
    let output = crate::support::ProcessOutput::from(
        repo.configure_hook(
            build_size_limited_command(&repo, Path::new(GATE)),
            "rm -r data",
        )
        .output()
        .unwrap(),
    );
    assert!(
        output.get_verdict() == "ask" && output.stdout.contains("the store cannot be written"),
        "{output:?}"
    );
    assert!(repo.open_store().list_saves().unwrap().is_empty());
    repo.create_save(&[repo.build_remove_target("data")]);
    repo.write("data/0/39", "later");
    assert_eq!(
        build_size_limited_command(&repo, Path::new(GATE))
            .arg("restore")
            .output()
            .unwrap()
            .status
            .code(),
        Some(1)
    );
    assert_eq!(repo.read("data/0/39"), "later");
    repo.run_restore(&[]);
    assert_eq!(snapshot_tree(&repo.root), before);
}

#[test]
fn concurrent_hooks_and_prune_preserve_every_save() {
    let repo = Repo::new();
    let is_done = AtomicBool::new(false);
    // Snapshots would add objects to the count below.
    let knobs = format!("{LONG_TIMEOUT_KNOB}\nGUARD_KIT_SNAPSHOTS = off");
    let store = repo.write_user_knobs(&knobs).open_store();
    let save_repeatedly = |index: usize| {
        for round in 0..5 {
            repo.write(&format!("{index}/own"), format!("{index} {round}"))
                .write(&format!("{index}/shared"), format!("{round}"));
            let output = repo.evaluate_unprompted(&format!("rm -r {index}"));
            assert!(
                output
                    .get_notice()
                    .is_some_and(|line| line.contains("saved 2 files")),
                "{output:?}"
            );
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                store.prune_saves(SystemTime::now()).unwrap();
                thread::sleep(Duration::from_millis(20));
            }
        });
        let savers: Vec<_> = (0..16)
            .map(|index| scope.spawn(move || save_repeatedly(index)))
            .collect();
        let outcomes: Vec<_> = savers
            .into_iter()
            .map(|saver| saver.join().is_ok())
            .collect();
        is_done.store(true, Ordering::Relaxed);
        assert_eq!(outcomes, [true; 16]);
    });
    let integrity = store.check_integrity().unwrap();
    assert_eq!(
        (
            integrity.save_count,
            integrity.damaged_ids.len(),
            repo.list_objects().len()
        ),
        (80, 0, 85)
    );
}

#[test]
fn corruption_is_reported_and_never_restored() {
    let repo = Repo::new();
    let id = repo
        .write("a", "first")
        .write("b", "second")
        .create_save(&[repo.build_remove_target("a"), repo.build_remove_target("b")]);
    fs::write(get_chunk_path(&repo, b"first"), b"\x01f1rst").unwrap();
    assert_eq!(
        repo.open_store().check_integrity().unwrap().damaged_ids,
        [&*id]
    );
    let output = repo
        .write("a", "later")
        .delete_path("b")
        .run_gate(&["restore"]);
    assert!(
        output.code == 1 && output.stdout.contains("a: its saved copy is damaged"),
        "{output:?}"
    );
    assert_eq!(
        (repo.read("a"), repo.read("b")),
        ("later".into(), "second".into())
    );

    // Saving the same bytes again repairs the object.
    let newest = repo
        .write("a", "first")
        .create_save(&[repo.build_remove_target("a")]);
    assert_eq!(
        repo.open_store().check_integrity().unwrap().damaged_ids,
        [""; 0]
    );
    let manifests = fs::read_dir(repo.get_state_directory().join("saves/manifests"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let manifest = manifests.max().unwrap();
    let text = fs::read_to_string(&manifest).unwrap();
    for (from, to, expected_message) in [
        ("the call", "the c4ll", "is damaged"),
        ("\"version\":2", "\"version\":3", "newer gate"),
    ] {
        fs::write(&manifest, text.replace(from, to)).unwrap();
        crate::tools::assert_refused(&repo.run_gate(&["restore"]), expected_message);
        assert!(repo.run_gate(&["saved"]).stdout.contains(expected_message));
        assert_eq!(
            repo.open_store().check_integrity().unwrap().damaged_ids,
            [&*newest]
        );
    }
}

#[test]
fn concurrently_appended_file_is_saved_as_prefix() {
    let repo = Repo::new();
    let is_done = AtomicBool::new(false);
    let mut log = fs::File::options()
        .append(true)
        .open(repo.write("log", vec![b'x'; 500_000]).resolve_path("log"))
        .unwrap();
    let saved = thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                std::io::Write::write_all(&mut log, b"line\n").unwrap();
                thread::sleep(Duration::from_micros(50));
            }
        });
        let saved = save_path(&repo.open_store(), &repo.root, "log");
        is_done.store(true, Ordering::Relaxed);
        saved
    });
    let size = saved.unwrap().totals.byte_count as usize;
    let full_content = repo.read("log");
    repo.delete_path("log").run_restore(&[]);
    assert!(size >= 500_000 && repo.read("log") == full_content[..size]);
}

fn list_save_ids(repo: &Repo) -> Vec<String> {
    repo.open_store()
        .list_saves()
        .unwrap()
        .into_iter()
        .map(|name| name.id)
        .collect::<Vec<_>>()
}

fn open_limited_store(repo: &Repo, bytes: u64) -> SaveStore {
    SaveStore::new(
        &repo.get_state_directory(),
        RetentionPolicy {
            max_bytes: bytes,
            ..RetentionPolicy::default()
        },
    )
}

fn add_save(repo: &Repo, seed: u64) -> Result<SaveReceipt, SaveError> {
    save_path(
        &open_limited_store(repo, 35_000),
        &repo.write("a", generate_random_bytes(seed, 10_000)).root,
        "a",
    )
}

#[test]
fn prune_removes_oldest_saves_except_last_hour() {
    let repo = Repo::new();
    let saved = [1, 2, 3].map(|seed| add_save(&repo, seed).unwrap().id);
    assert_eq!(
        add_save(&repo, 4).unwrap_err(),
        SaveError::StoreFull { limit: 35_000 }
    );
    open_limited_store(&repo, 25_000)
        .prune_saves(SystemTime::now())
        .unwrap();
    assert_eq!(list_save_ids(&repo).len(), 3);
    open_limited_store(&repo, 25_000)
        .prune_saves(SystemTime::now() + 2 * HOUR)
        .unwrap();
    assert_eq!(
        (list_save_ids(&repo), repo.list_objects().len()),
        (vec![saved[2].clone(), saved[1].clone()], 2)
    );
    add_save(&repo, 4).unwrap();
    repo.open_store()
        .prune_saves(SystemTime::now() + 13 * 24 * HOUR)
        .unwrap();
    assert_eq!(list_save_ids(&repo).len(), 3);
    repo.open_store()
        .prune_saves(SystemTime::now() + 15 * 24 * HOUR)
        .unwrap();
    assert_eq!(
        (list_save_ids(&repo).len(), repo.list_objects().len()),
        (0, 0)
    );
}
