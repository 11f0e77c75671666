//! Tests the wakeup-guard and escalation-guard hooks.

use serde_json::json;

use crate::support::{ProcessOutput, Repo};

fn assert_wakeup_blocked(repo: &Repo, payload: &str) -> ProcessOutput {
    let output = repo.run_gate_with_stdin(&["--hook", "wakeup-guard"], payload);
    assert_eq!(output.get_verdict(), "block");
    assert!(output.stderr.starts_with("wakeup-guard: "), "{output:?}");
    output
}

#[test]
fn wakeup_is_blocked_and_logged_with_local_timestamp() {
    let mut repo = Repo::new();
    repo.set_env("TZ", "IST-5:30").cwd = repo.resolve_path("src");
    assert_wakeup_blocked(
        &repo,
        r#"{"tool_input":{"prompt":"a\nb"},"cwd":null,"tool_name":"CronCreate","session_id":"s"}"#,
    );
    assert_wakeup_blocked(&repo, "not json");
    let log = repo.read(".workflow/wakeup-attempts.log");
    let (timestamps, attempts): (Vec<_>, Vec<_>) = log
        .lines()
        .map(|line| line.split_once(' ').unwrap())
        .unzip();
    assert_eq!(
        attempts,
        [
            r#"{"session_id":"s","tool_name":"CronCreate","tool_input":{"prompt":"a\nb"}}"#,
            r#"{"session_id":null,"tool_name":null,"tool_input":null}"#
        ]
    );
    assert_eq!(
        timestamps[0].replace(|c: char| c.is_ascii_digit(), "0"),
        "0000-00-00T00:00:00+00:00"
    );
    assert!(timestamps[0].ends_with("+05:30"));
}

#[test]
fn wakeup_is_blocked_despite_log_errors() {
    let repo = Repo::new();
    assert_wakeup_blocked(repo.write_knobs("GUARD_KIT_WAKEUP_LOG = var/w.log"), "{}");
    assert_eq!(repo.read("var/w.log").lines().count(), 1);
    assert_wakeup_blocked(
        repo.write_knobs("GUARD_KIT_WAKEUP_LOG = tracked.md/w.log"),
        "{}",
    );
    assert_wakeup_blocked(repo.write_knobs("malformed"), "{}");
    assert_eq!(
        repo.read(".workflow/wakeup-attempts.log").lines().count(),
        1
    );
}

fn run_escalation_guard(
    repo: &Repo,
    to: &str,
    message: impl Into<serde_json::Value>,
) -> ProcessOutput {
    let payload = json!({ "tool_name": "SendMessage", "tool_input": { "to": to, "message": message.into() } });
    repo.run_gate_with_stdin(&["--hook", "escalation-guard"], payload.to_string())
}

#[test]
fn escalation_table_rows_pass() {
    let repo = Repo::new();
    for row in include_str!("../../guard-tests/escalation-cases.tsv")
        .lines()
        .filter(|row| !row.starts_with('#'))
    {
        let [decision, to, message] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        assert_eq!(
            run_escalation_guard(&repo, to, message.replace("@NL@", "\n")).get_verdict(),
            decision,
            "{row}"
        );
    }
}

#[test]
fn escalation_advice_lists_missing_sections_of_text_messages() {
    let repo = Repo::new();
    assert!(
        run_escalation_guard(&repo, "main", "Question: q Recommendation: r")
            .stdout
            .contains("lacks Options, Evidence.")
    );
    assert_eq!(
        run_escalation_guard(&repo, "main", json!({ "type": "shutdown_response" })).get_verdict(),
        "fallthrough"
    );
}
