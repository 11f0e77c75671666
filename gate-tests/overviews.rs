//! Tests `gate config`, `gate rules` and `gate test`.

use serde_json::{Value, json};

use crate::support::{GATE, ProcessOutput, Repo};

const RULES: &str = "GUARD_KIT_BLOCK[npm install|i] = Use pnpm.\nGUARD_KIT_ASK[git commit --no-verify] = It skips checks.\n";

/// Returns `[knob, value, line, state]` for each setting that `gate config` lists.
fn list_settings(repo: &Repo) -> Value {
    let report = repo.run_gate(&["config", "--json"]).parse_json();
    let settings = report["settings"].as_array().unwrap().iter();
    settings
        .map(|setting| {
            json!([
                setting["knob"],
                setting["value"],
                setting["line"],
                setting["state"]
            ])
        })
        .collect()
}

#[test]
fn config_reports_source_location_and_status() {
    let mut repo = Repo::new_unaccepted();
    assert!(
        repo.run_gate(&["config"])
            .stdout
            .starts_with("Every knob has its default.")
    );
    repo.write_user_knobs(
        "GUARD_KIT_SAVE_MB = 9\nGUARD_KIT_NET = on\nGUARD_KIT_RULES[cat_file] = off",
    );
    repo.write_knobs(
        "# ours\nGUARD_KIT_READ_ROOTS[] = /srv\nGUARD_KIT_RULES[cat_file] = on\nGUARD_KIT_SEARCH_TOOLS =",
    );
    repo.set_env("GUARD_KIT_SAVE_MB", "7");
    let expected = json!([
        ["GUARD_KIT_SAVE_MB", "7", null, "in-force"],
        ["GUARD_KIT_READ_ROOTS", "/srv", 2, "unaccepted"],
        ["GUARD_KIT_RULES", "on", 3, "in-force"],
        ["GUARD_KIT_SEARCH_TOOLS", null, 4, "in-force"],
        ["GUARD_KIT_SAVE_MB", "9", 1, "outranked"],
        ["GUARD_KIT_RULES", "off", 3, "outranked"],
    ]);
    assert_eq!(list_settings(&repo), expected);
    let unaccepted_line = "scripts/guard-config.knobs\n    2  GUARD_KIT_READ_ROOTS[] = /srv  (waits for `gate trust`)\n";
    assert!(repo.run_gate(&["config"]).stdout.contains(unaccepted_line));
    repo.run_gate(&["trust", "--yes"]);
    assert_eq!(list_settings(&repo)[1][3], "in-force");
}

#[test]
fn config_prints_valid_lines_of_invalid_file_and_fails() {
    let output = Repo::new()
        .write_knobs("GUARD_KIT_NETT = off\nGUARD_KIT_BLOCK[make] = \u{202e}no")
        .run_gate(&["config"]);
    assert!(
        output.code == 2 && output.stderr.contains("knobs:1: unknown knob"),
        "{output:?}"
    );
    assert!(
        output
            .stdout
            .contains("GUARD_KIT_BLOCK[make] = \\u{202e}no"),
        "{output:?}"
    );
}

#[test]
fn rules_lists_active_rules() {
    let repo = Repo::new();
    repo.write_knobs(&format!(
        "{RULES}GUARD_KIT_NET_OFF[] = cloud\nGUARD_KIT_RULES[git_stash] = advise"
    ));
    let json = repo
        .run_gate(&["rules", "--profile", "quiet", "--json"])
        .parse_json();
    let source_location = "scripts/guard-config.knobs:1";
    let first = json!({ "verdict": "block", "pattern": "npm install|i", "reason": "Use pnpm.", "place": source_location });
    assert_eq!(
        (&json["one_line"][0], &json["net"]["off"]),
        (&first, &json!(["cloud"]))
    );
    let rules = json["built_in"].as_array().unwrap();
    let levels = ["git_stash", "cat_file", "abs_prefix", "proven_call"]
        .map(|name| &rules.iter().find(|rule| rule["name"] == name).unwrap()["level"]);
    assert_eq!(levels, ["advise", "off", "respell", "on"]);
    for (args, expected) in [
        (&[][..], true),
        (&["--profile=quiet"], false),
        (&["--profile=quiet", "--all"], true),
    ] {
        let stdout = repo.run_gate(&[&["rules"], args].concat()).stdout;
        assert_eq!(stdout.contains("cat_file"), expected, "{args:?}");
    }
}

#[test]
fn test_command_runs_only_project_rows() {
    let repo = Repo::new();
    assert!(
        repo.run_gate(&["test"])
            .stderr
            .contains("there is no table")
    );
    repo.write_knobs(&format!("{RULES}GUARD_KIT_CONSUMER_CASES = rows.tsv"));
    repo.write(
        "rows.tsv",
        "block\tenv CI=1 npm i\nask\tgit commit --no-verify\nfallthrough\tls\nallow\tls\n",
    );
    let output = repo.run_gate(&["test"]);
    assert_eq!(
        (output.code, &*output.stdout),
        (0, "4 passed, 0 failed (profile strict)\n")
    );

    repo.write("more.tsv", "fallthrough\tnpm i\nask\tgit push --force\n");
    let output = repo.run_gate(&["test", "--mode", "auto", "more.tsv"]);
    let report = "FAIL more.tsv:1: want fallthrough, got block: npm i\n1 passed, 1 failed (profile strict)\n";
    assert_eq!((output.code, &*output.stdout), (1, report));
    assert_eq!(
        repo.write("more.tsv", "# nothing\n")
            .run_gate(&["test", "more.tsv"])
            .code,
        2
    );
    assert_eq!(repo.run_gate(&["log", "--json"]).parse_json(), json!([]));
}

fn run_with_rule_command(repo: &Repo, words: &[&str]) -> ProcessOutput {
    let lines = words
        .iter()
        .map(|word| format!("GUARD_KIT_CONSUMER_RULES_CMD[] = {word}\n"));
    repo.write_knobs(&(String::from_iter(lines) + RULES))
        .run_gate(&["test", "rows.tsv"])
}

#[test]
fn test_command_runs_rule_command_and_fails_on_error() {
    let repo = Repo::new_unaccepted();
    repo.write("rows.tsv", "advise\tmake\nblock\tnpm i\n");
    assert_eq!(
        run_with_rule_command(&repo, &[GATE, "guard-json", "advise", "careful"]).code,
        0
    );
    let output = run_with_rule_command(&repo, &["./absent"]);
    assert!(
        output.code == 1 && output.stdout.contains("could not start"),
        "{output:?}"
    );
}

#[test]
fn both_self_test_suites_accept_ask() {
    let repo = Repo::new();
    for table in [
        "powershell-cases",
        "background-cases",
        "powershell-background-cases",
    ] {
        repo.write(&format!("guard-tests/{table}.tsv"), "");
    }
    repo.write("guard-tests/cases.tsv", "ask:own_files\tgate trust\n");
    repo.write("rows.tsv", "ask\tgit commit --no-verify\nfallthrough\tls\n");
    let output = repo
        .write_knobs(&format!("{RULES}GUARD_KIT_CONSUMER_CASES = rows.tsv"))
        .run_gate(&["self-test"]);
    assert!(
        output.code == 0
            && output
                .stdout
                .contains("1 case(s) from guard-tests; 2 consumer"),
        "{output:?}"
    );
}
