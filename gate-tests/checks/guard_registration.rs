//! Tests `check-guard-registration`.

use super::{create_fixture_repo, parse_findings};
use crate::support::{ProcessOutput, Repo};
use crate::tools::assert_refused;

const SPEC: &str = include_str!("../../SPEC.md");

fn run_check(repo: &Repo) -> ProcessOutput {
    repo.run_gate(&["check-guard-registration", "kit/SPEC.md", "table.tsv"])
}

#[test]
fn good_fixture_passes_with_bom_and_crlf() {
    let repo = create_fixture_repo("guard-registration/good");
    let expected_stdout = "GUARD-REGISTRATION: clean (3 rule(s): roster, table order, declared views and 7 citation(s) in lockstep)\n";
    assert_eq!(
        (run_check(&repo).code, &*run_check(&repo).stdout),
        (0, expected_stdout)
    );
    for file in ["kit/SPEC.md", "table.tsv", "src/guard/first.rs"] {
        repo.write(
            file,
            format!("\u{feff}{}", repo.read(file).replace('\n', "\r\n")),
        );
    }
    assert_eq!(run_check(&repo).stdout, expected_stdout);
}

#[test]
fn bad_fixture_fails_each_assertion() {
    let output = run_check(&create_fixture_repo("guard-registration/bad"));
    assert_eq!(
        parse_findings(&output),
        [
            "kit/SPEC.md:7: [A]",
            "kit/SPEC.md:8: [A]",
            "kit/SPEC.md:10: [A]",
            "kit/SPEC.md: [B]",
            "kit/SPEC.md:5: [C]",
            "kit/SPEC.md:6: [C]",
            "kit/SPEC.md:9: [C]",
            "kit/SPEC.md:9: [C]",
            "kit/SPEC.md:10: [C]",
            "docs/notes.md:2: [D]",
            "kit/SPEC.md:12: [D]",
            "kit/SPEC.md:12: [D]",
            "src/guard/first.rs:1: [D]",
            "src/guard/first.rs:1: [D]",
        ]
    );
    for detail in [
        "    < third\n",
        "    > ",
        "second differs in its views: roster [raw], table [raw, sq dq hd]",
        "first differs in its shells: roster [bash], table [bash, powershell]",
        "`absent`",
        "by number",
    ] {
        assert!(output.stdout.contains(detail), "{detail}: {output:?}");
    }
}

#[test]
fn unreadable_roster_or_table_is_refused() {
    let repo = create_fixture_repo("guard-registration/good");
    for (file, old, new, reason) in [
        ("kit/SPEC.md", "The rule roster", "Rules", "no heading"),
        (
            "kit/SPEC.md",
            "- **Two shells",
            "### Moved\n- **Two shells",
            "no item",
        ),
        (
            "kit/SPEC.md",
            "Declares `tree`",
            "Declares tree",
            "SPEC.md:8: malformed declaration clause",
        ),
        ("kit/SPEC.md", "`raw`", "`dq sq`", "'dq sq' is not a view"),
        (
            "kit/SPEC.md",
            "Shells `bash`",
            "Shells bash",
            "malformed shells clause",
        ),
        (
            "kit/SPEC.md",
            "`powershell`",
            "`fish`",
            "'fish' is not a shell",
        ),
        (
            "table.tsv",
            "third\ttree",
            "third tree",
            "table.tsv:5: malformed table line",
        ),
        (
            "table.tsv",
            "third\ttree",
            "third\ttree\tbash\tmore",
            "malformed table line",
        ),
        ("table.tsv", "third", "Third", "malformed table line"),
        ("table.tsv", "raw; ", "raw, ", "is not a view"),
    ] {
        let original = repo.read(file);
        assert_refused(
            &run_check(repo.write(file, original.replace(old, new))),
            reason,
        );
        repo.write(file, original);
    }
    assert_refused(
        &repo.run_gate(&["check-guard-registration", "absent.md"]),
        "cannot read absent.md",
    );
    assert_refused(
        &repo.run_gate(&["check-guard-registration", "kit/SPEC.md", "absent.tsv"]),
        "absent.tsv",
    );
    assert_refused(&repo.run_gate(&["check-guard-registration"]), "no kit root");
    std::fs::remove_file(repo.resolve_path("docs/notes.md")).unwrap();
    assert_refused(&run_check(&repo), "cannot read docs/notes.md");
    assert_refused(
        &run_check(repo.write(".git/index", "corrupt")),
        "git ls-files failed",
    );
}

#[test]
fn spec_roster_matches_binary_in_any_kit_directory() {
    for kit in [".", "vendor/any-name"] {
        let mut repo = Repo::new();
        let spec = format!("{kit}/SPEC.md");
        repo.write(&spec, SPEC)
            .write(&format!("{kit}/guard-tests/cases.tsv"), "");
        repo.write("gate-tests/case.md", "guard-kit rule `retired`")
            .run_git(&["add", "-A"]);
        repo.set_env("GATE_SDK_KIT_DIRS", kit).cwd = repo.resolve_path("src");
        let output = repo.run_gate(&["check-guard-registration"]);
        assert_eq!(output.code, 0, "{output:?}");
        let output = repo
            .write(&spec, SPEC.replace("(`cat_file`)", "(`cat`)"))
            .run_gate(&["check-guard-registration"]);
        assert!(
            output.code == 1 && output.stdout.contains("< cat\n      > cat_file\n"),
            "{output:?}"
        );
    }
}

#[test]
fn list_prints_both_checks() {
    assert_eq!(
        Repo::new().run_gate(&["--list"]).stdout,
        "check-door-binding\ncheck-guard-registration\n"
    );
}
