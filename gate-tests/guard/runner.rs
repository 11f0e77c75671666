//! Tests `--run-guard-tests` on small tables.

use crate::support::{GATE, ProcessOutput, Repo};

/// Creates a repository with a kit root at `directory`, with one passing row in each required table.
fn create_kit_repo(directory: &str) -> Repo {
    let repo = Repo::new();
    for prefix in ["", "powershell-"] {
        repo.write(
            &format!("{directory}/guard-tests/{prefix}cases.tsv"),
            "fallthrough\tmake\n",
        );
        repo.write(
            &format!("{directory}/guard-tests/{prefix}background-cases.tsv"),
            "block\ttrue\tmake\n",
        );
    }
    repo
}

fn run_self_test(repo: &Repo) -> ProcessOutput {
    repo.run_gate(&["--run-guard-tests"])
}

#[track_caller]
fn assert_setup_error(output: &ProcessOutput, cause: &str) {
    assert!(
        output.code == 2 && output.stdout.is_empty() && output.stderr.contains(cause),
        "{output:?}"
    );
}

#[test]
fn kit_tables_replace_built_in_tables() {
    let mut repo = create_kit_repo(".");
    repo.cwd = repo.resolve_path("src");
    let output = run_self_test(&repo);
    assert_eq!(
        (output.code, &*output.stdout),
        (0, "GUARD-TESTS: clean (4 case(s) from guard-tests)\n")
    );

    let mut repo = create_kit_repo("vendor/any-name");
    assert!(
        run_self_test(repo.set_env("GATE_SDK_KIT_DIRS", "vendor/any-name"))
            .stdout
            .contains("4 case(s) from vendor")
    );
}

#[test]
fn mismatches_and_malformed_rows_report_line_numbers() {
    let repo = create_kit_repo(".");
    let table = "\u{feff}# cat_file\r\nblock\tcat tracked.md\r\nblock\tsleep 5\r\n\r\nallow\tmake \x1b\r\n\
                 fallthrough\tcat tracked.md\r\nungranted\tls\r\nblock sleep 5\r\n";
    repo.write("guard-tests/cases.tsv", table);
    let output = run_self_test(&repo);
    assert_eq!(output.code, 1);
    insta::assert_snapshot!(output.stdout, @r"
    FAIL [strict] cases.tsv:3: want block:cat_file, got block:bare_sleep: sleep 5
    FAIL [strict] cases.tsv:5: want allow, got block: make \u{1b}
    FAIL [strict] cases.tsv:6: want fallthrough, got block:cat_file: cat tracked.md
    FAIL [strict] cases.tsv:7: want ungranted, got allow:ro_pipeline: ls
    FAIL [strict] cases.tsv:8: the row has too few fields; a tab separates them
    GUARD-TESTS: 5 mismatch(es) (9 case(s) from guard-tests)
    ");
}

#[test]
fn missing_table_or_git_is_setup_error() {
    assert_setup_error(
        &run_self_test(create_kit_repo(".").remove_file("guard-tests/background-cases.tsv")),
        "background-cases.tsv",
    );
    assert_setup_error(
        &run_self_test(create_kit_repo(".").set_env("PATH", "nowhere")),
        "cannot build the sandbox",
    );
}

fn create_repo_with_consumer(script: &str, rows: &str) -> Repo {
    let repo = create_kit_repo(".");
    repo.write("rule.sh", script).write("rows.tsv", rows);
    repo.write_knobs(&format!(
        "{}GUARD_KIT_CONSUMER_CASES = rows.tsv\n",
        super::consumer::RULE_COMMAND
    ));
    repo
}

const RULE_SCRIPT: &str = r#"
    command=$("$GATE_SDK_NATIVE_BIN" --guard-json field .tool_input.command)
    case $command in
        deploy) exit 2;;
        "test -f "*) test -f "${command#test -f }" && "$GATE_SDK_NATIVE_BIN" --guard-json allow found;;
        crash) exit 3;;
        chatter) echo '"additionalContext"';;
    esac"#;

#[test]
fn consumer_suite_runs_only_rule_command() {
    let rows = "block\tdeploy\nfallthrough\tcat tracked.md\nallow\ttest -f @ROOT@/rule.sh\n";
    let output = run_self_test(&create_repo_with_consumer(RULE_SCRIPT, rows));
    let summary =
        "GUARD-TESTS: clean (4 case(s) from guard-tests; 3 consumer case(s) from rows.tsv)\n";
    assert_eq!((output.code, &*output.stdout), (0, summary));
}

#[test]
fn consumer_suite_needs_no_acceptance() {
    let repo = create_repo_with_consumer(RULE_SCRIPT, "block\tdeploy");
    assert_eq!(repo.run_gate(&["trust", "--revoke"]).stdout, "Revoked.\n");
    assert!(
        run_self_test(&repo)
            .stdout
            .contains("clean (4 case(s) from guard-tests; 1 consumer")
    );
}

#[test]
fn consumer_mismatch_or_error_fails_run() {
    for (row, expected_text) in [
        ("fallthrough\tdeploy", "got block"),
        ("block\tmake", "got fallthrough"),
        ("ungranted\tcrash", "got exit3"),
        ("advise\tchatter", "got unknown"),
    ] {
        let output = run_self_test(&create_repo_with_consumer(RULE_SCRIPT, row));
        assert!(
            output.code == 1
                && output.stdout.contains("rule] rows.tsv:1: ")
                && output.stdout.contains(expected_text),
            "{output:?}"
        );
    }
}

#[test]
fn consumer_suite_requires_command_and_table() {
    let repo = create_kit_repo(".");
    assert_setup_error(
        &run_self_test(repo.write_knobs("GUARD_KIT_CONSUMER_CASES = tracked.md")),
        "GUARD_KIT_CONSUMER_RULES_CMD",
    );
    repo.write_knobs(&format!(
        "GUARD_KIT_CONSUMER_CASES = absent.tsv\nGUARD_KIT_CONSUMER_RULES_CMD[] = {GATE}"
    ));
    assert_setup_error(&run_self_test(&repo), "absent.tsv");
}

#[cfg(unix)]
#[test]
fn documented_rule_passes_table_and_blocks_through_guard() {
    let mut repo = create_kit_repo(".");
    let pieces: Vec<_> = include_str!("../../docs/consumer-rules.md")
        .split("```")
        .collect();
    for pair in pieces.as_chunks::<2>().0 {
        // The paragraph before each code block starts with the block's file name.
        let name = pair[0]
            .trim_end()
            .rsplit("\n\n")
            .next()
            .unwrap()
            .split('`')
            .nth(1)
            .unwrap();
        repo.write(name, pair[1].split_once('\n').unwrap().1);
    }
    let output = run_self_test(&repo);
    assert!(
        output.code == 0 && output.stdout.contains("4 consumer case(s)"),
        "{output:?}"
    );

    repo.set_env("GATE_SDK_NATIVE_BIN", GATE);
    super::assert_message_contains(
        &repo.evaluate_bash("cargo clean"),
        &["cargo clean -p <name>"],
    );
    super::assert_decision(&repo.evaluate_powershell("cargo clean"), "fallthrough");
}
