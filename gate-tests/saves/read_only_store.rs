//! Tests `gate saved` and `gate restore` in a sandbox that mounts the store read-only.

use super::hook::LONG_TIMEOUT_KNOB;
use crate::support::{GATE, ProcessOutput, Repo};

fn run_with_read_only_store(repo: &Repo, args: &[&str]) -> ProcessOutput {
    let mut bwrap = repo.build_command("bwrap");
    bwrap
        .args(["--unshare-net", "--dev-bind", "/", "/", "--ro-bind"])
        .args([repo.get_state_directory(), repo.get_state_directory()]);
    bwrap.arg(GATE).args(args).output().unwrap().into()
}

#[test]
fn only_overwriting_restore_requires_writable_store() {
    if which::which("bwrap").is_err() {
        return crate::support::skip_test("bwrap is not on PATH");
    }
    let repo = Repo::new();
    repo.write_user_knobs(LONG_TIMEOUT_KNOB)
        .write("draft", "only copy")
        .evaluate_unprompted("rm draft");
    repo.delete_path("draft");
    for args in [
        &["saved"][..],
        &["restore", "--dry-run"],
        &["restore", "--to", "output"],
    ] {
        let output = run_with_read_only_store(&repo, args);
        assert_eq!(output.code, 0, "{output:?}");
    }
    assert_eq!(repo.read("output/draft"), "only copy");

    repo.write("output/draft", "edited");
    let output = run_with_read_only_store(&repo, &["restore", "--to", "output"]);
    assert!(
        output.code != 0 && output.stderr.contains("an empty directory"),
        "{output:?}"
    );
    assert_eq!(repo.read("output/draft"), "edited");

    let output = run_with_read_only_store(&repo, &["restore"]);
    assert!(
        output.code != 0 && output.stderr.contains("`!gate restore "),
        "{output:?}"
    );
    assert!(!repo.resolve_path("draft").exists());
}
