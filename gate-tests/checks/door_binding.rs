//! Tests `check-door-binding`.

use super::{create_fixture_repo, parse_findings};
use crate::support::{ProcessOutput, Repo};
use crate::tools::assert_refused;

const CLEAN_OUTPUT: &str = "DOOR-BINDING: clean (3 kit surface(s) swept, 1 template(s) among them, 4 configured surface(s) swept)\n";

fn run_check(repo: &Repo) -> ProcessOutput {
    repo.run_gate(&["check-door-binding"])
}

#[test]
fn good_fixture_passes_from_any_directory() {
    let mut repo = create_fixture_repo("door-binding/good");
    repo.write("docs/untracked.md", "bash run-gates.sh\n")
        .write("kit/lib/untracked", "bash run-gates.sh\n");
    assert_eq!(
        (run_check(&repo).code, &*run_check(&repo).stdout),
        (0, CLEAN_OUTPUT)
    );
    repo.cwd = repo.resolve_path("docs");
    assert_eq!(run_check(&repo).stdout, CLEAN_OUTPUT);
    repo.cwd = repo.resolve_path("../outside");
    assert_eq!(
        repo.run_gate(&["check-door-binding", "../repo"]).stdout,
        CLEAN_OUTPUT
    );
}

#[test]
fn bad_fixture_fails_each_assertion() {
    let output = run_check(&create_fixture_repo("door-binding/bad"));
    assert_eq!(
        parse_findings(&output),
        [
            "kit/README.md:3: [A]",
            "kit/templates/hooks.json:1: [B]",
            "docs/guide.md:8: [C]",
            "docs/guide.md:6: [C]",
            "docs/guide.md:9: [C]",
            "docs/remedy.rs:2: [C]",
        ]
    );
    for detail in [
        "bash kit/bin/run-gates.sh --list",
        "scripts/gate;",
        "malformed",
        "line 3: before the first build",
    ] {
        assert!(output.stdout.contains(detail), "{detail}: {output:?}");
    }
}

#[test]
fn bom_and_crlf_do_not_change_findings() {
    let repo = create_fixture_repo("door-binding/bad");
    let expected_stdout = run_check(&repo).stdout;
    let windows_text = format!(
        "\u{feff}{}",
        repo.read("docs/guide.md").replace('\n', "\r\n")
    );
    assert_eq!(
        run_check(repo.write("docs/guide.md", windows_text)).stdout,
        expected_stdout
    );
}

#[test]
fn knobs_select_checked_files() {
    let mut repo = create_fixture_repo("door-binding/bad");
    assert_eq!(parse_findings(&run_check(repo.write_knobs(""))).len(), 2);
    let output = run_check(repo.set_env("GATE_SDK_KIT_DIRS", "docs"));
    assert!(
        output.code == 0 && output.stdout.contains("(0 kit surface(s)"),
        "{output:?}"
    );
    assert_refused(
        &run_check(repo.set_env("GATE_SDK_KIT_DIRS", "docs absent")),
        "GATE_SDK_KIT_DIRS",
    );
}

fn check_with_root(repo: &Repo, entry: &str) -> ProcessOutput {
    run_check(repo.write_knobs(&format!("GUARD_KIT_DOOR_ROOTS[] = {entry}\n")))
}

#[test]
fn unreadable_input_is_refused() {
    let repo = create_fixture_repo("door-binding/good");
    repo.write("untracked.md", "");
    assert_eq!(check_with_root(&repo, "./tracked.md").code, 0);
    for entry in ["untracked.md", "absent", "*.md", "../outside/secret"] {
        assert_refused(
            &check_with_root(&repo, entry),
            "neither a tracked file nor a directory",
        );
    }
    std::fs::remove_file(repo.resolve_path("tracked.md")).unwrap();
    assert_refused(
        &check_with_root(&repo, "tracked.md"),
        "cannot read tracked.md",
    );
    assert_refused(&repo.run_gate(&["check-door-binding", "absent"]), "absent");
    repo.write(".git/index", "corrupt");
    assert_refused(&run_check(repo.write_knobs("")), "git ls-files failed");
}
