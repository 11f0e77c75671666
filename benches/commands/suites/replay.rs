//! Reports whose cost depends on the length of a log or of the transcripts.

use std::env;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use guard_kit::internals::state::decisions::{DecisionLog, DecisionRecord, VERSION};
use serde_json::{Value, json};

use crate::case::{Case, Suite};
use crate::fixture::Fixture;
use crate::report::Metric::{ElapsedMs, Megabytes};

const FRICTION_LOG_PATH: &str = ".workflow/prompt-friction.log";
const SESSION_CALL_COUNT: usize = 500;
/// Ten times this many calls are about 120 MB of transcripts.
const USUAL_CALL_COUNT: usize = 1_000;
/// Ten seconds for each gigabyte.
const MAX_AUDIT_MS: f64 = 1_200.0;

fn write_allow_entries(fixture: &Fixture) {
    fixture.repo.write_allow_entries(&[
        "git add *",
        "git commit *",
        "cargo test *",
        "cargo build *",
        "npm run *",
        "make *",
    ]);
}

fn write_friction_log(fixture: &mut Fixture) {
    write_allow_entries(fixture);
    let log = String::from_iter(
        (0..fixture.size).map(|_| fixture.generator.generate_command().replace('\n', r"\n") + "\n"),
    );
    fixture.repo.write(FRICTION_LOG_PATH, log);
}

/// Writes `size` calls from the last hour. The largest size nearly fills both files of the log.
fn write_decision_log(fixture: &mut Fixture) {
    let log = DecisionLog::from_state_directory(&fixture.get_state_directory());
    for _ in 0..fixture.size {
        let verdicts = ["fallthrough", "allow", "allow", "block"];
        let record = DecisionRecord {
            version: VERSION,
            time: format!("{:.3}", jiff::Timestamp::now()).into(),
            project: fixture.repo.root.to_string_lossy(),
            shell: Some("bash".into()),
            verdict: fixture.generator.rng.choice(verdicts).unwrap().into(),
            command: fixture.generator.generate_command().into(),
            ..DecisionRecord::default()
        };
        log.append(&record).unwrap();
    }
}

/// Writes `size` turns, each with a shell call and a file read. The commands repeat after
/// `distinct_count` calls.
fn write_transcripts(fixture: &mut Fixture, distinct_count: usize) {
    write_allow_entries(fixture);
    let directory = fixture.repo.temp_root.join("transcripts");
    fs::create_dir(&directory).unwrap();
    let commands = fixture.generator.generate_distinct_commands(distinct_count);
    let root = &fixture.repo.root;
    for first_number in (0..fixture.size).step_by(SESSION_CALL_COUNT) {
        let path = directory.join(format!("{first_number}.jsonl"));
        let mut file = BufWriter::new(File::create(path).unwrap());
        for number in first_number..first_number + SESSION_CALL_COUNT {
            let shell_input = json!({ "command": commands[number % distinct_count] });
            let read_input = json!({ "file_path": "src/main.rs" });
            let shell = format_tool_call(root, 2 * number, "Bash", shell_input, number % 40);
            let read = format_tool_call(root, 2 * number + 1, "Read", read_input, number % 160);
            write!(file, "{shell}{read}").unwrap();
        }
    }
}

/// Returns the transcript lines of a tool call and its result. The result contains the output
/// twice, as in a real transcript.
fn format_tool_call(
    root: &Path,
    id: usize,
    tool: &str,
    input: Value,
    output_lines: usize,
) -> String {
    let id = format!("toolu_{id:024}");
    let output = "    let value = compute(\"some text\", 42); // a line\n".repeat(output_lines);
    let call = create_transcript_line(
        root,
        &id,
        "assistant",
        json!({ "type": "tool_use", "id": id, "name": tool, "input": input }),
    );
    let mut result = create_transcript_line(
        root,
        &id,
        "user",
        json!({ "type": "tool_result", "tool_use_id": id, "content": output }),
    );
    result["toolUseResult"] = json!({ "stdout": output, "stderr": "" });
    result["permissionDecision"] = json!({ "decision": "accept", "source": "config" });
    format!("{call}\n{result}\n")
}

fn create_transcript_line(root: &Path, id: &str, role: &str, block: Value) -> Value {
    let message = json!({ "role": role, "content": [block] });
    json!({ "type": role, "cwd": root, "uuid": id, "timestamp": "2026-01-01T00:00:00.000Z", "message": message })
}

/// If `BENCH_BASELINE_GATE` is set, requires `case` to be `speedup` times as fast as that binary
/// with `args`.
fn with_baseline(case: Case, args: &str, speedup: f64) -> Case {
    match env::var_os("BENCH_BASELINE_GATE") {
        Some(gate) => case.with_peer(
            Case::new(args).with_program("the baseline", gate),
            speedup.recip(),
        ),
        None => case,
    }
}

fn build_transcript_args(command: &str) -> String {
    format!("{command} --json --transcripts ../transcripts")
}

fn build_audit_case() -> Case {
    Case::new(&build_transcript_args("audit"))
        .with_name("audit")
        .expect_output(r#""calls": {size},"#)
        .with_limit(Megabytes, 50.0)
}

fn build_suggest_case() -> Case {
    Case::new(&build_transcript_args("suggest"))
        .with_name("suggest")
        .with_peer(build_audit_case(), 2.0)
}

pub fn list_suites() -> [Suite; 5] {
    let scan_prompts = Case::new("scan-prompts --json")
        .expect_output(r#""logged": {size},"#)
        .with_limit(ElapsedMs, 3_000.0)
        .with_limit(Megabytes, 50.0);
    let transcript_cases = [
        (
            build_audit_case().with_limit(ElapsedMs, MAX_AUDIT_MS),
            "--emit audit",
        ),
        (build_suggest_case(), "--emit suggest-allow"),
    ]
    .map(|(case, command)| with_baseline(case, &build_transcript_args(command), 3.0));
    let decision_log_cases = [
        Case::new("log"),
        Case::new("log --since 1h --json").with_limit(ElapsedMs, 1_000.0),
        Case::new("log --since 1h --verdict block"),
        Case::new("log src/main.rs"),
        Case::new("scan-prompts"),
    ];
    let capture_drain = Case::new(&format!("capture-drain {FRICTION_LOG_PATH}"))
        .with_setup(|fixture| {
            fixture.run_gate(&format!("capture-drain --done {FRICTION_LOG_PATH}"), "");
            write_friction_log(fixture);
        })
        .expect_output(".drain");
    [
        Suite::new(
            100_000,
            "friction log lines",
            write_friction_log,
            [with_baseline(
                scan_prompts,
                "--emit scan-prompts --json",
                2.5,
            )],
        ),
        Suite::new(5_000, "friction log lines", |_| {}, [capture_drain]),
        Suite::new(
            5_000,
            "logged decisions",
            write_decision_log,
            decision_log_cases,
        ),
        Suite::new(
            USUAL_CALL_COUNT,
            "distinct calls",
            |fixture| write_transcripts(fixture, fixture.size),
            transcript_cases,
        ),
        Suite::new(
            USUAL_CALL_COUNT,
            "calls, each 5 times",
            |fixture| write_transcripts(fixture, fixture.size / 5),
            [build_audit_case(), build_suggest_case()],
        ),
    ]
}
