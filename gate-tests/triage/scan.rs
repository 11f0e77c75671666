//! Tests `--emit scan-prompts`.

use std::process::Stdio;

use serde_json::Value;

use super::{build_fake_token, encode_windows_variants, extract_column, write_overlay};
use crate::support::{GATE, ProcessOutput, Repo};

const LOG: &str = "friction.log";

fn create_repo_with_log(lines: &[&str]) -> Repo {
    let mut repo = Repo::new();
    repo.set_env("GUARD_KIT_LOG", LOG)
        .write(LOG, lines.join("\n") + "\n");
    repo
}

fn run_scan(repo: &Repo, args: &[&str]) -> ProcessOutput {
    repo.run_gate(&[&["--emit", "scan-prompts"], args].concat())
}

fn run_scan_json(repo: &Repo) -> Value {
    run_scan(repo, &["--json"]).parse_json()
}

#[test]
fn calls_are_classified_per_segment() {
    let repo = create_repo_with_log(&[
        "make a",
        "git status",
        "npm test",
        "make a && npm test",
        "make a && rm -rf x",
        "cargo b",
        "cargo b 2",
    ]);
    write_overlay(repo.write_allow_entries(&["make:*"]), &["Bash(npm test)"]);
    insta::assert_snapshot!(run_scan(&repo, &[]).stdout, @r"
    3 prompting call(s) across 2 pattern(s), from 7 logged fall-through(s); 0 of them allowlist-unreachable.

    Actionable: a change to the allowlist can remove these
          2  cargo b
          1  make
    A row names a call's first command. `gate suggest` proposes the entries.

    Overlay-covered (advisory): 2 call(s) that only the local overlay grants
          1  make
          1  npm test
    Promote each entry to the committed settings, or prune it.
    ");
    assert_eq!(run_scan(&repo, &["--count"]).stdout, "2/3\n");
}

#[test]
fn auto_allowed_calls_report_clean() {
    let output = run_scan(
        &create_repo_with_log(&["ls | head", "cd src && grep -rn x ."]),
        &[],
    );
    assert!(
        output
            .stdout
            .starts_with("PROMPT-FRICTION: clean (2 logged"),
        "{output:?}"
    );
}

#[test]
fn missing_log_reports_clean() {
    let repo = Repo::new();
    assert_eq!(run_scan(&repo, &["--count"]).stdout, "0/0\n");
    assert!(
        run_scan(&repo, &[])
            .stdout
            .starts_with("PROMPT-FRICTION: clean (no log at")
    );
}

#[test]
fn log_operand_and_count_flag_work_in_either_order() {
    let repo = create_repo_with_log(&["make"]);
    repo.write("other.log", "a\nb\nb\n")
        .write("-dash.log", "a\na\n");
    assert_eq!(run_scan(&repo, &["--count", "other.log"]).stdout, "2/3\n");
    assert_eq!(run_scan(&repo, &["other.log", "--count"]).stdout, "2/3\n");
    assert_eq!(
        run_scan(&repo, &["--count", "--", "-dash.log"]).stdout,
        "1/2\n"
    );
}

#[test]
fn unknown_option_is_refused_with_usage() {
    for argument in ["--cuont", "--help", "-dash.log"] {
        let output = run_scan(&Repo::new(), &[argument]);
        assert!(
            output.code == 2
                && output.stdout.is_empty()
                && output.stderr.contains("usage: --emit scan-prompts"),
            "{output:?}"
        );
    }
}

#[test]
fn key_includes_first_segment_redirect() {
    let report = run_scan_json(&create_repo_with_log(&[
        "cat > a",
        "cat >> a",
        "make 2>&1",
        "mkdir -p .tmp && cat > x",
    ]));
    assert_eq!(
        extract_column(&report["unreachable"], "key"),
        ["cat >", "cat >>", "mkdir"]
    );
    assert_eq!(extract_column(&report["actionable"], "key"), ["make"]);
}

#[test]
fn unreachable_call_ignores_allow_entries() {
    let repo = create_repo_with_log(&[
        "echo x > notes.md",
        "echo `date`",
        "make $A",
        "npm test &",
        "npm test",
        "make '$A' >/dev/null",
    ]);
    write_overlay(repo.write_allow_entries(&["echo *"]), &["Bash(make *)"]);
    let report = run_scan_json(&repo);
    assert_eq!(
        extract_column(&report["unreachable"], "key"),
        ["echo", "echo >", "make"]
    );
    assert_eq!(extract_column(&report["overlay"], "key"), ["make >"]);
    // A key is actionable if at least one of its calls is reachable.
    assert_eq!(extract_column(&report["actionable"], "key"), ["npm test"]);
    let headline = "5 prompting call(s) across 4 pattern(s), from 6 logged fall-through(s); 3 of them allowlist-unreachable.";
    assert!(run_scan(&repo, &[]).stdout.starts_with(headline));
}

#[test]
fn heredoc_body_is_data_and_following_lines_are_commands() {
    let long_command = format!("ruby {}", "x".repeat(9_996));
    let repo = create_repo_with_log(&[
        r"python3 - <<'E'\na; b | c > $d\nE",
        r"node - <<'E'\na\nE\nrm x",
        r"perl - <<E\n$a\nE",
        &long_command,
        &long_command[..10_000],
    ]);
    repo.write_allow_entries(&["python3 *", "node *", "perl *", "ruby *"]);
    let report = run_scan_json(&repo);
    assert_eq!(extract_column(&report["actionable"], "key"), ["node"]);
    assert_eq!(
        extract_column(&report["unreachable"], "key"),
        ["perl", "ruby"]
    );
    assert_eq!(report["prompting_calls"], 3);
}

#[test]
fn powershell_lines_do_not_affect_bash_counts() {
    let repo = create_repo_with_log(&[
        "make",
        "PowerShell\tGet-Item a",
        "PowerShell\tget-item b; x",
    ]);
    let text = run_scan(&repo, &[]).stdout;
    assert!(
        text.starts_with("1 prompting call(s) across 1 pattern(s), from 1 logged"),
        "{text}"
    );
    assert!(
        text.ends_with(
            "2 PowerShell fall-through(s), not ranked against the allowlist\n      2  get-item\n"
        ),
        "{text}"
    );
    assert_eq!(run_scan(&repo, &["--count"]).stdout, "1/1\n");
}

#[test]
fn output_masks_secrets_and_escapes_controls() {
    let repo =
        create_repo_with_log(&[&format!("gh {}", build_fake_token()), "x\x1b[2J\u{9b}\x07y"]);
    for args in [&[][..], &["--json"]] {
        let text = run_scan(&repo, args).stdout;
        assert!(
            text.contains("gh [masked]") && !text.contains(|c: char| c.is_control() && c != '\n'),
            "{text}"
        );
    }
}

#[test]
fn invalid_line_is_skipped() {
    let repo = create_repo_with_log(&[]);
    repo.write(LOG, b"make\n\xff\xfe\nmake 'torn\nmake");
    let report = run_scan_json(&repo);
    assert_eq!(
        (&report["prompting_calls"], &report["skipped_lines"]),
        (&3.into(), &1.into())
    );
}

#[test]
fn windows_encoded_files_are_parsed() {
    let repo = create_repo_with_log(&[]);
    let settings = encode_windows_variants("{\"permissions\":\n{\"allow\": [\"Bash(make a)\"]}}\n");
    for (log, settings) in encode_windows_variants("make a\nmake a\nnpm x\n")
        .into_iter()
        .zip(settings)
    {
        repo.write(LOG, log)
            .write(".claude/settings.json", settings);
        assert_eq!(run_scan(&repo, &["--count"]).stdout, "1/1\n");
    }
}

#[test]
fn malformed_settings_report_location() {
    let repo = create_repo_with_log(&["make"]);
    repo.write(".claude/settings.json", "{\n  \"permissions\": ,\n}");
    let output = run_scan(&repo, &["--count"]);
    assert!(
        output.code == 2 && output.stderr.contains("settings.json:2:18"),
        "{output:?}"
    );
}

#[test]
fn closed_pipe_exits_without_error() {
    let repo = create_repo_with_log(&[]);
    repo.write(
        LOG,
        (0..8_000)
            .map(|index| format!("program-{index}\n"))
            .collect::<String>(),
    );
    for form in ["--json", "--"] {
        let mut command = repo.build_command(GATE);
        command
            .args(["--emit", "scan-prompts", form])
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        drop(child.stdout.take());
        let output = ProcessOutput::from(child.wait_with_output().unwrap());
        assert_eq!((output.code, output.stderr.as_str()), (0, ""));
    }
}
