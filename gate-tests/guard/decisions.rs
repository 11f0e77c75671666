//! Tests the decision log and `gate log`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use guard_kit::internals::state::decisions::{
    DecisionLog, DecisionRecord, MAX_FILE_BYTES, VERSION,
};
use serde_json::{Value, json};

use crate::support::Repo;

const LOG_PATH: &str = "../home/.local/state/guard-kit/decisions.jsonl";

fn extract_column(log: &Value, key: &str) -> Value {
    log.as_array()
        .unwrap()
        .iter()
        .map(|record| record[key].clone())
        .collect()
}

#[test]
fn log_records_verdict_rule_and_save() {
    let repo = Repo::new();
    assert_eq!(repo.run_gate(&["log", "--json"]).parse_json(), json!([]));
    repo.write_knobs("GUARD_KIT_BLOCK[npm i] = Use pnpm.")
        .write("notes", "only copy");
    let commands = [
        "wc -l tracked.md",
        "npm i x",
        "git push --force origin main",
        "rm notes",
    ];
    for command in commands {
        repo.evaluate_quiet(command);
    }
    repo.run_gate(&["--explain", "ls"]);
    let log = repo.run_gate(&["log", "--json"]).parse_json();
    assert_eq!(extract_column(&log, "command"), json!(commands));
    assert_eq!(
        extract_column(&log, "verdict"),
        json!(["allow", "block", "ask", "fallthrough"])
    );
    assert_eq!(
        json!([log[1]["rule"], log[2]["rule"]]),
        json!(["GUARD_KIT_BLOCK[npm i]", "net:history"])
    );
    assert_eq!(
        json!([log[0]["harness"], log[0]["project"]]),
        json!(["claude-code", repo.root])
    );
    assert_eq!(
        log[3]["save"],
        repo.run_gate(&["saved", "--json"]).parse_json()[0]["id"]
    );
    let filtered_log = repo
        .run_gate(&["log", "--verdict", "block,ask", "--since", "1h"])
        .stdout;
    assert!(
        filtered_log.contains("Use pnpm.")
            && filtered_log.contains("--force")
            && !filtered_log.contains("wc -l"),
        "{filtered_log}"
    );
}

#[test]
fn log_records_config_guard_ask() {
    let repo = Repo::new();
    for file in ["notes.md", "scripts/guard-config.knobs"] {
        let payload =
            json!({ "cwd": repo.cwd, "tool_name": "Write", "tool_input": { "file_path": file } });
        repo.run_gate_with_stdin(&["--hook", "config-guard"], payload.to_string());
    }
    let log = repo.run_gate(&["log", "--json"]).parse_json();
    assert_eq!(
        extract_column(&log, "command"),
        json!(["scripts/guard-config.knobs"])
    );
    assert_eq!(
        json!([log[0]["verdict"], log[0]["rule"]]),
        json!(["ask", "config-guard"])
    );
}

#[test]
fn log_is_private_redacted_and_escaped() {
    let repo = Repo::new();
    repo.write_knobs("GUARD_KIT_ASK[tool] =");
    repo.evaluate_quiet(&format!(
        "tool {} postgres://me:canary0123456789@db/x '\u{9b}2J'",
        "a".repeat(50)
    ));
    assert!(
        !repo.read(LOG_PATH).contains("canary"),
        "{}",
        repo.read(LOG_PATH)
    );
    assert!(repo.run_gate(&["log"]).stdout.contains(r"\u{9b}2J"));
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&fs::metadata(repo.resolve_path(LOG_PATH)).unwrap())
            & 0o777,
        0o600
    );
}

#[test]
fn only_user_knob_disables_log() {
    let repo = Repo::new_unaccepted();
    repo.write_knobs("GUARD_KIT_DECISION_LOG = off")
        .evaluate_quiet("ls");
    repo.write_knobs("GUARD_KIT_DECISION_LOG = on")
        .write_user_knobs("GUARD_KIT_DECISION_LOG = off")
        .evaluate_quiet("pwd");
    assert_eq!(
        extract_column(&repo.run_gate(&["log", "--json"]).parse_json(), "command"),
        json!(["ls"])
    );
}

fn list_logged_commands(repo: &Repo, args: &[&str]) -> Value {
    extract_column(
        &repo
            .run_gate(&[&["log", "--json"], args].concat())
            .parse_json(),
        "command",
    )
}

#[test]
fn version_1_log_skips_corrupt_lines_and_applies_filters() {
    let repo = Repo::new();
    let old_record = r#"{"version":1,"time":"2020-01-02T03:04:05.678Z","project":"/else","cwd":"/else","session":"s","harness":"claude-code","shell":"bash","verdict":"allow","rule":"proven_call","reason":null,"command":"old","save":null}"#;
    repo.write(
        LOG_PATH,
        format!(
            "{old_record}\n{{\"version\":1,\"ti\n{}\n",
            old_record.replace(":1,", ":2,")
        ),
    )
    .evaluate_quiet("ls");
    assert_eq!(
        list_logged_commands(&repo, &["--all-projects"]),
        json!(["old", "ls"])
    );
    assert_eq!(
        list_logged_commands(&repo, &["--all-projects", "--since", "1d"]),
        json!(["ls"])
    );
    assert_eq!(list_logged_commands(&repo, &[]), json!(["ls"]));
    assert!(repo.run_gate(&["log"]).stderr.contains("2 line(s)"));
}

/// Appends `record` to `log` from four threads, `count_per_thread` times each.
fn append_concurrently(log: &DecisionLog, record: &DecisionRecord, count_per_thread: usize) {
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                for _ in 0..count_per_thread {
                    log.append(record).unwrap();
                }
            });
        }
    });
}

#[test]
fn concurrent_rotation_drops_only_oldest_records() {
    let state = tempfile::tempdir().unwrap();
    let log = DecisionLog::from_state_directory(state.path());
    let record = DecisionRecord {
        version: VERSION,
        command: "x".repeat(10_000).into(),
        ..DecisionRecord::default()
    };
    append_concurrently(&log, &record, 150);
    let mut count = 0;
    let mut count_record = |_| {
        count += 1;
        Ok(())
    };
    let mut cursor = log.read_since(None, &mut count_record).unwrap();
    append_concurrently(&log, &record, 100);
    log.read_from_cursor(&mut cursor, &mut count_record)
        .unwrap();
    assert_eq!((count, cursor.skipped_line_count), (1_000, 0));
    append_concurrently(&log, &record, 400);
    let size: u64 = fs::read_dir(state.path())
        .unwrap()
        .map(|file| file.unwrap().metadata().unwrap().len())
        .sum();
    assert!(
        (MAX_FILE_BYTES..MAX_FILE_BYTES * 21 / 10).contains(&size),
        "{size}"
    );
}

#[test]
fn follow_prints_new_records() {
    let repo = Repo::new();
    repo.evaluate_quiet("ls");
    let mut follower = repo.build_command(env!("CARGO_BIN_EXE_gate"));
    let mut follower = follower
        .args(["log", "--follow", "--json"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(follower.stdout.take().unwrap()).lines();
    let mut read_next_command = || {
        serde_json::from_str::<Value>(&lines.next().unwrap().unwrap()).unwrap()["command"].clone()
    };
    let first = read_next_command();
    repo.evaluate_quiet("pwd");
    let second = read_next_command();
    follower.kill().unwrap();
    follower.wait().unwrap();
    assert_eq!([first, second], ["ls", "pwd"]);
}

#[test]
fn quiet_friction_log_is_opt_in() {
    let repo = Repo::new();
    repo.evaluate_quiet("make a");
    assert!(!repo.resolve_path(".workflow").exists());
    repo.write(".workflow/keep", "").evaluate_quiet("make b");
    assert_eq!(repo.read(super::LOG), "make b\n");
    repo.write_knobs("GUARD_KIT_LOG = var/log")
        .evaluate_quiet("make c");
    assert_eq!(repo.read("var/log"), "make c\n");
}

#[test]
fn json_output_escapes_terminal_controls() {
    let repo = Repo::new();
    let command = "tool '\u{9b}2J\u{202e}\u{7f}\u{2028}'";
    repo.evaluate_quiet(command);
    for args in [&["log", "--json"][..], &["explain", "--json", command]] {
        let stdout = repo.run_gate(args).stdout;
        assert!(
            stdout.contains(r"\u009b2J\u202e\u007f\u2028") && !stdout.contains('\u{9b}'),
            "{stdout}"
        );
    }
    let log: Value = serde_json::from_str(&repo.run_gate(&["log", "--json"]).stdout).unwrap();
    assert_eq!(log[0]["command"], command);
}
