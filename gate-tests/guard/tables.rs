//! Tests that the decision tables pass and cover every rule.

use guard_kit::internals::commands::self_test::TABLES;
use guard_kit::internals::commands::self_test::table::{Expectation, Row, parse_rows};
use guard_kit::internals::policy::{RULES, Rule};
use guard_kit::internals::shell::Shell;
use guard_kit::internals::verdict::Verdict;

use crate::support::Repo;

#[test]
fn table_rows_pass_regardless_of_caller_config() {
    let mut repo = Repo::new();
    repo.write(
        "../home/.claude/settings.json",
        r#"{"permissions":{"deny":["Bash"]}}"#,
    );
    let root = repo.expand_root("@ROOT@");
    repo.set_env("GUARD_KIT_PROFILE", "quiet")
        .set_env("CLAUDE_PROJECT_DIR", &root);
    let output = repo.run_gate(&["--run-guard-tests"]);
    let count: usize = TABLES
        .iter()
        .map(|table| parse_rows(table.built_in, table.columns).len())
        .sum();
    assert!(output.code == 0, "{}{}", output.stdout, output.stderr);
    assert_eq!(
        output.stdout,
        format!("GUARD-TESTS: clean ({count} case(s) from the built-in tables)\n")
    );
    assert!(!repo.resolve_path(super::LOG).exists());
}

#[test]
fn every_rule_has_matching_and_non_matching_rows_per_shell() {
    // These rules match only with a running process or in a linked worktree.
    let tested_elsewhere = ["git_mutation_under_producer", "worktree_confinement"];
    for shell in [Shell::Bash, Shell::PowerShell] {
        let tables = TABLES.iter().filter(|table| table.shell == shell);
        let rows: Vec<Row> = tables
            .flat_map(|table| parse_rows(table.built_in, table.columns))
            .collect();
        for rule in RULES.iter().filter(|rule| rule.shells.contains(&shell)) {
            let section = rows.iter().filter(|row| row.section == Some(rule));
            let expected: Vec<_> = section
                .map(|row| row.case.as_ref().unwrap().expected)
                .collect();
            let has_matching_row =
                expected.iter().any(|expectation| matches!(expectation, Expectation::Verdict(_, Some(expected_rule)) if *expected_rule == rule));
            assert!(
                has_matching_row || tested_elsewhere.contains(&rule.name),
                "{rule:?} never fires in {shell:?}"
            );
            let has_fallthrough_row =
                expected.contains(&Expectation::Verdict(Verdict::FallThrough, None));
            assert!(has_fallthrough_row, "{rule:?} never passes in {shell:?}");
        }
    }
}

#[test]
fn section_headings_are_valid_rule_names() {
    for line in TABLES.iter().flat_map(|table| table.built_in.lines()) {
        let heading = line
            .strip_prefix("# ")
            .filter(|text| text.contains('_') && !text.contains(' '));
        assert!(
            heading.is_none_or(|name| Rule::from_name(name).is_some()),
            "{line}"
        );
    }
}
