//! Tests the hook when a file that it reads is a FIFO, a device or oversized. A regression causes a hang.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::path::Path;

use super::*;

fn create_fifo(repo: &Repo, path: &Path) {
    assert!(
        repo.build_command("mkfifo")
            .arg(path)
            .status()
            .unwrap()
            .success()
    );
}

#[test]
fn unbounded_file_withholds_grant_without_hanging() {
    let file_creators: [fn(&Repo, &Path); 3] = [
        create_fifo,
        |_, path| symlink("/dev/zero", path).unwrap(),
        |_, path| File::create(path).unwrap().set_len(1 << 36).unwrap(),
    ];
    for create_file in file_creators {
        for file in ["scripts/guard-config.knobs", ".claude/settings.json"] {
            let repo = Repo::new();
            create_file(
                repo.write(file, "").remove_file(file),
                &repo.resolve_path(file),
            );
            repo.assert_quiet_verdict("ungranted", &["ls; echo $?"]);
        }
        let mut repo = Repo::new();
        repo.enter_worktree();
        for file in [
            ".git/worktrees/child/commondir",
            ".tmp/a.run",
            "rust-toolchain",
            LOG,
        ] {
            create_file(
                repo.write(file, "").remove_file(file),
                &repo.resolve_path(file),
            );
        }
        repo.assert_quiet_verdict("fallthrough", &["git commit", "cargo --version; make"]);
    }
}

#[test]
fn null_device_is_read_as_empty_file() {
    let repo = Repo::new();
    let file = "scripts/guard-config.knobs";
    symlink(
        "/dev/null",
        repo.write(file, "").remove_file(file).resolve_path(file),
    )
    .unwrap();
    repo.assert_quiet_verdict("allow", &["ls; echo $?"]);
}

#[test]
fn git_timeout_withholds_grant() {
    let repo = Repo::new();
    create_fifo(
        repo.remove_file(".gitignore"),
        &repo.resolve_path(".gitignore"),
    );
    repo.assert_quiet_verdict("fallthrough", &["echo x > .tmp/a"]);
}

#[test]
fn locked_log_does_not_block_hook() {
    let repo = Repo::new();
    let log = fs::File::open(repo.write(LOG, "").resolve_path(LOG)).unwrap();
    log.lock().unwrap();
    repo.assert_quiet_verdict("fallthrough", &["make"]);
    assert_eq!(repo.read(LOG), "make\n");
}

#[test]
fn fifo_ref_does_not_block_push_check() {
    let repo = Repo::new();
    let default_branch_ref = ".git/refs/remotes/origin/HEAD";
    create_fifo(
        repo.write(default_branch_ref, "")
            .remove_file(default_branch_ref),
        &repo.resolve_path(default_branch_ref),
    );
    repo.assert_quiet_verdict("fallthrough", &["git push --force-with-lease origin topic"]);
    create_fifo(
        repo.remove_file(".git/HEAD"),
        &repo.resolve_path(".git/HEAD"),
    );
    repo.assert_quiet_verdict("ask", &["git push --force-with-lease origin HEAD main"]);
}
