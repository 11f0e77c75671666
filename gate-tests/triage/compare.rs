//! Tests `--emit compare-settings-allow`.

use super::{OVERLAY, build_fake_token, encode_windows_variants, extract_column, write_overlay};
use crate::support::{ProcessOutput, Repo};

const PROBE: &str = "GUARD_KIT_BREADTH_PROBES[] = Bash(git reset --hard)\n";
const DECLARATION: &str = "GUARD_KIT_BREADTH_DECLARED[Bash(git *)] = a throw-away clone\n";

fn create_project(knobs: &[&str], local: &[&str]) -> Repo {
    let repo = Repo::new();
    write_overlay(
        repo.write_knobs(&knobs.concat())
            .write_allow_entries(&["make:*"]),
        local,
    );
    repo
}

fn run_compare(repo: &Repo, args: &[&str]) -> ProcessOutput {
    repo.run_gate(&[&["--emit", "compare-settings-allow"], args].concat())
}

#[test]
fn report_matches_snapshot() {
    let secret = format!("Bash(GH_TOKEN={} gh *)", build_fake_token());
    let local = [
        "Bash(make a)",
        "Bash(maker)",
        "Bash(git *)",
        "Bash(git reset:*)",
        "Bash(sh gone.sh)",
        "Bash(python3 *)",
    ];
    let repo = create_project(
        &[PROBE, DECLARATION],
        &[&local[..], &["Bash(done)", "Bash(echo 'a\x1b)", &secret]].concat(),
    );
    insta::assert_snapshot!(run_compare(&repo, &[]).stdout, @r"
    compare-settings-allow (advisory): .claude/settings.local.json against .claude/settings.json

    Redundant: a committed entry already grants these
      Bash(make a) ⊆ Bash(make:*)
    Prune them.

    Dead paths: these name a missing script
      Bash(sh gone.sh) — no such file: gone.sh
    Prune them, or correct the path.

    Narrowing candidates: these would allow a call that you marked as bad
      Bash(git reset:*) ⊇ Bash(git reset --hard)
    Narrow each entry, or record that its breadth is intended, in the committed knob file:
    GUARD_KIT_BREADTH_DECLARED[<entry>] = <reason>

    Declared intended
      Bash(git *) ⊇ Bash(git reset --hard) — a throw-away clone
    These rulings live in the committed knob file. One lapses when its entry is spelled differently.

    Open-ended: these let the agent choose the code that runs
      Bash(python3 *)
    Replace each with entries that name a script or a subcommand.

    Junk
      Bash(done) — is a fragment of a longer command
      Bash(echo 'a\u{1b}) — has an unclosed quote
      Bash(GH_TOKEN=[masked] gh *) — holds a secret; remove the entry and rotate the secret
    Prune them.
    ");
    assert_eq!(run_compare(&repo, &["--count"]).stdout, "1 1\n");
    assert!(
        !run_compare(&repo, &["--json"])
            .stdout
            .contains(&build_fake_token())
    );
}

#[test]
fn open_ended_committed_entry_is_reported_without_overlay() {
    let repo = Repo::new();
    repo.write_allow_entries(&["node *", "make lint"]);
    assert_eq!(
        extract_column(
            &run_compare(&repo, &["--json"]).parse_json()["committed_open_ended"],
            "entry"
        ),
        ["Bash(node *)"]
    );
    assert!(
        run_compare(&repo, &[])
            .stdout
            .contains("for everyone\n  Bash(node *)")
    );
    repo.write_knobs("GUARD_KIT_BREADTH_DECLARED[Bash(node *)] = a throw-away clone\n");
    assert!(!run_compare(&repo, &[]).stdout.contains("Open-ended"));
}

#[test]
fn narrow_entry_has_no_findings() {
    let text = run_compare(&create_project(&[PROBE], &["Bash(git status)"]), &[]).stdout;
    assert!(
        text.contains("no over-broad local entries") && text.contains("no redundant local entries"),
        "{text}"
    );
}

#[test]
fn empty_knob_omits_section() {
    let text = run_compare(&create_project(&[], &["Bash(git *)"]), &[]).stdout;
    assert!(
        !text.contains("broad") && !text.contains("Narrowing"),
        "{text}"
    );
    let text = run_compare(&create_project(&[PROBE], &["Bash(git *)"]), &[]).stdout;
    assert!(
        text.contains("Bash(git *) ⊇ Bash(git reset --hard)\n") && !text.contains("Declared"),
        "{text}"
    );
}

#[test]
fn declared_entries_are_listed_but_not_counted() {
    let repo = create_project(&[PROBE, DECLARATION], &["Bash(git *)"]);
    let text = run_compare(&repo, &[]).stdout;
    assert!(
        text.contains("— a throw-away clone")
            && !text.contains("Narrowing")
            && !text.contains("over-broad"),
        "{text}"
    );
    assert_eq!(run_compare(&repo, &["--count"]).stdout, "0 0\n");
}

#[test]
fn declaration_requires_exact_match() {
    let report = run_compare(
        &create_project(&[PROBE, DECLARATION], &["Bash(git r*)"]),
        &["--json"],
    )
    .parse_json();
    assert_eq!(
        extract_column(&report["narrowing"], "entry"),
        ["Bash(git r*)"]
    );
}

#[test]
fn script_paths_resolve_from_root() {
    let mut repo = create_project(
        &[],
        &[
            "Bash(bash scripts/run-gates.sh *)",
            "Bash(bash scripts/gone.sh)",
        ],
    );
    repo.write("scripts/run-gates.sh", "");
    repo.cwd = repo.resolve_path("src");
    assert_eq!(
        extract_column(
            &run_compare(&repo, &["--json"]).parse_json()["dead_paths"],
            "path"
        ),
        ["scripts/gone.sh"]
    );
    assert_eq!(run_compare(&repo, &["--count"]).stdout, "0 0\n");
    repo.write("scripts/gone.sh", "");
    assert!(run_compare(&repo, &[]).stdout.contains("(2 checked)"));
}

#[test]
fn missing_or_malformed_overlay_skips_comparison() {
    let repo = Repo::new();
    let line = "no .claude/settings.local.json — nothing to compare\n";
    assert!(run_compare(&repo, &[]).stdout.ends_with(line));
    repo.write(OVERLAY, "{\n,");
    let output = run_compare(&repo, &[]);
    assert!(
        output.code == 0
            && output.stdout.ends_with(line)
            && output.stderr.contains("local.json:2:1"),
        "{output:?}"
    );
    assert_eq!(run_compare(&repo, &["--count"]).stdout, "0 0\n");
}

#[test]
fn malformed_committed_file_or_unknown_operand_is_refused() {
    let repo = create_project(&[], &["Bash(make a)"]);
    for operand in ["--help", "extra"] {
        let output = run_compare(&repo, &[operand]);
        assert!(
            output.code == 2
                && output
                    .stderr
                    .contains("usage: --emit compare-settings-allow [--count]"),
            "{output:?}"
        );
    }
    repo.write(".claude/settings.json", "{,");
    let output = run_compare(&repo, &[]);
    assert!(
        output.code == 2 && output.stderr.contains("settings.json:1:2"),
        "{output:?}"
    );
}

#[test]
fn windows_encoded_files_are_parsed() {
    let repo = create_project(&[], &[]);
    let local = encode_windows_variants(
        "{\"permissions\":\n{\"allow\": [\"Bash(make a)\", \"Bash(git *)\"]}}\n",
    );
    for (knobs, local) in encode_windows_variants(PROBE).into_iter().zip(local) {
        repo.write("scripts/guard-config.knobs", knobs)
            .write(OVERLAY, local);
        assert_eq!(run_compare(&repo, &["--count"]).stdout, "1 1\n");
    }
}
