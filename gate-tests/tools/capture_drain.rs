//! Tests `--emit capture-drain`.

use std::thread;

use super::{assert_refused, list_file_names};
use crate::support::{ProcessOutput, Repo};

const LOG: &str = ".workflow/prompt-friction.log";
const DRAIN: &str = ".workflow/prompt-friction.log.drain";

fn run_drain(repo: &Repo) -> ProcessOutput {
    let output = repo.run_gate(&["--emit", "capture-drain", LOG]);
    assert_eq!((output.code, &*output.stderr), (0, ""));
    output
}

fn finish_drain(repo: &Repo) {
    let output = repo.run_gate(&["--emit", "capture-drain", "--done", "--", LOG]);
    assert_eq!((output.code, &*output.stdout, &*output.stderr), (0, "", ""));
}

#[test]
fn drain_accumulates_lines_until_done() {
    let repo = Repo::new();
    assert_eq!(
        run_drain(repo.write(LOG, "a\ntorn")).stdout,
        format!("{DRAIN}\n")
    );
    run_drain(repo.write(LOG, "b\n"));
    assert_eq!(run_drain(&repo).stdout, format!("{DRAIN}\n"));
    assert_eq!(repo.read(DRAIN), "a\ntorn\nb\n");
    #[cfg(unix)]
    assert_eq!(super::get_mode(&repo, DRAIN), 0o600);
    finish_drain(repo.write(LOG, "c\n"));
    assert_eq!(list_file_names(&repo, ".workflow"), ["prompt-friction.log"]);
    assert_eq!(repo.read(LOG), "c\n");
}

#[test]
fn missing_or_empty_log_prints_nothing() {
    let repo = Repo::new();
    finish_drain(&repo);
    assert_eq!(run_drain(&repo).stdout, "");
    assert_eq!(run_drain(repo.write(LOG, "")).stdout, "");
    assert!(!repo.resolve_path(DRAIN).exists());
}

#[test]
fn interrupted_drain_resumes_without_duplicates() {
    let repo = Repo::new();
    let batch = "b\ncd\n";
    for copied in 0..=batch.len() {
        repo.write(DRAIN, format!("a\n{}", &batch[..copied]))
            .write(&format!("{DRAIN}.2"), batch);
        run_drain(repo.write(LOG, "e\n"));
        assert_eq!(repo.read(DRAIN), "a\nb\ncd\ne\n");
        assert_eq!(
            list_file_names(&repo, ".workflow"),
            ["prompt-friction.log.drain"]
        );
    }
    finish_drain(repo.write(&format!("{DRAIN}.9"), batch));
    run_drain(&repo);
    assert_eq!(repo.read(DRAIN), batch);
}

#[test]
fn only_log_files_are_drained() {
    let repo = Repo::new();
    repo.write(".env", "a\n")
        .write("captures", "a\n")
        .write("lab.log", "a\n")
        .write("../outside/a.log", "a\n");
    repo.write(".workflow/notes.md", "a\n")
        .write(".workflow/own.log", "a\n");
    for (file, reason) in [
        ("tracked.md", "neither"),
        ("captures", "neither"),
        ("lab.log", "neither"),
        (".workflow/notes.md", "neither"),
        ("../outside/a.log", "neither"),
        (".env", "secret"),
        (".git/config", ".git"),
        ("../outside/secret", "outside"),
        ("src", "regular file"),
    ] {
        assert_refused(&repo.run_gate(&["--emit", "capture-drain", file]), reason);
        assert!(repo.resolve_path(file).exists());
    }
    assert_refused(
        &repo.run_gate(&["--emit", "capture-drain", "--help"]),
        "usage",
    );
    assert_eq!(
        repo.run_gate(&["--emit", "capture-drain", ".workflow/own.log"])
            .stdout,
        ".workflow/own.log.drain\n"
    );
}

#[cfg(unix)]
#[test]
fn symlinks_are_refused() {
    let repo = Repo::new();
    repo.write(".workflow/a.log", "line\n");
    for (name, log) in [
        (".workflow/b.log", ".workflow/b.log"),
        (".workflow/a.log.drain", ".workflow/a.log"),
    ] {
        super::create_symlink(&repo, name, "../tracked.md");
        assert_refused(&repo.run_gate(&["--emit", "capture-drain", log]), "link");
    }
    assert_eq!(
        (repo.read("tracked.md"), repo.read(".workflow/a.log")),
        ("a\n".into(), "line\n".into())
    );
}

fn generate_commands(writer: usize) -> impl Iterator<Item = String> {
    (0..25).map(move |call| format!("frobnicate {writer} {call} {}", "x".repeat(5_000)))
}

#[test]
fn concurrent_appends_are_drained_intact() {
    let repo = Repo::new();
    thread::scope(|scope| {
        let repo = &repo;
        let writers: Vec<_> = (0..16)
            .map(|writer| {
                scope.spawn(move || {
                    generate_commands(writer)
                        .for_each(|line| repo.assert_verdict("fallthrough", &[&line]))
                })
            })
            .collect();
        while !writers.iter().all(|writer| writer.is_finished()) {
            let concurrent_drain = scope.spawn(|| run_drain(repo));
            run_drain(repo);
            concurrent_drain.join().unwrap();
        }
    });
    run_drain(&repo);
    let mut drained: Vec<_> = repo.read(DRAIN).lines().map(str::to_owned).collect();
    let mut written: Vec<_> = (0..16).flat_map(generate_commands).collect();
    drained.sort();
    written.sort();
    assert!(
        drained == written,
        "{} lines drained of {} written",
        drained.len(),
        written.len()
    );
}
