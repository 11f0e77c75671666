//! Measures the hook's latency per shell call against an empty Rust program: `cargo bench --bench
//! hook`. The calls that take a snapshot are left out, because `snapshots.rs` measures those.
//!
//! The programs are interleaved on each payload, so that machine load affects them equally.
//! `BENCH_COMMANDS` names a file of JSON lines with a `command` each; the default is the quiet
//! profile's decision table. `BENCH_STATIC` names the static release build, `BENCH_CARGO` the
//! `cargo install` build, `BENCH_BEFORE` an earlier static build, and `BENCH_RIPPY` a `rippy`
//! binary. The run fails if a target is exceeded.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;
use std::{env, iter};

use serde_json::{Value, json};
use wait4::Wait4;

/// Two subject names, a percentile, and the maximum ratio of the first's time to the second's.
const MAX_RATIOS: [(&str, &str, f64, f64); 6] = [
    ("quiet", "empty", 0.5, 1.7),
    ("static", "empty", 0.5, 1.3),
    ("quiet", "empty", 0.95, 2.0),
    ("static", "empty", 0.95, 2.0),
    ("quiet", "no log", 0.5, 1.05),
    ("static", "before", 0.5, 1.03),
];

/// Each call's time is the minimum of this many runs, which excludes scheduling delays.
const RUN_COUNT: usize = 3;

const ALLOWED_COMMANDS: [&str; 8] = [
    "git add",
    "git commit",
    "make",
    "npm test",
    "npm run",
    "cargo test",
    "go test",
    "pytest",
];

struct BenchmarkSubject {
    name: &'static str,
    argv: Vec<PathBuf>,
    milliseconds: Vec<f64>,
    /// The peak resident memory over all runs.
    peak_megabytes: f64,
}

impl BenchmarkSubject {
    fn new(name: &'static str, program: impl Into<PathBuf>, args: &[&str]) -> Self {
        let argv = iter::once(program.into())
            .chain(args.iter().map(PathBuf::from))
            .collect();
        Self {
            name,
            argv,
            milliseconds: Vec::new(),
            peak_megabytes: 0.0,
        }
    }

    /// Runs the program once in `root` with `payload` as stdin, and returns the elapsed
    /// milliseconds.
    fn run(&mut self, root: &Path, payload: &Path) -> f64 {
        let mut command = Command::new(&self.argv[0]);
        command
            .args(&self.argv[1..])
            .current_dir(root)
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap());
        command
            .env("HOME", root.with_file_name("home"))
            .env("CLAUDE_PROJECT_DIR", root);
        if self.name == "no log" {
            command.env("GUARD_KIT_DECISION_LOG", "off");
        }
        command
            .stdin(File::open(payload).unwrap())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let start = Instant::now();
        let usage = command.spawn().unwrap().wait4().unwrap();
        let elapsed = start.elapsed();
        self.peak_megabytes = self.peak_megabytes.max(usage.rusage.maxrss as f64 / 1e6);
        elapsed.as_secs_f64() * 1e3
    }

    fn compute_percentile(&self, fraction: f64) -> f64 {
        let mut sorted = self.milliseconds.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) as f64 * fraction) as usize]
    }
}

/// Streams the commands line by line. This process must stay small, because a child inherits its
/// peak memory.
fn read_commands() -> Box<dyn Iterator<Item = String>> {
    let Some(file) = env::var_os("BENCH_COMMANDS") else {
        let rows = include_str!("../guard-tests/quiet-cases.tsv")
            .lines()
            .filter(|row| !row.starts_with('#'));
        return Box::new(
            rows.filter_map(|row| Some(row.split_once('\t')?.1.replace("@NL@", "\n"))),
        );
    };
    Box::new(
        BufReader::new(File::open(file).unwrap())
            .lines()
            .map(|line| {
                let record: Value = serde_json::from_str(&line.unwrap()).unwrap();
                record["command"].as_str().unwrap().to_owned()
            }),
    )
}

fn find_percentile(subjects: &[BenchmarkSubject], name: &str, fraction: f64) -> Option<f64> {
    let subject = subjects.iter().find(|subject| subject.name == name)?;
    Some(subject.compute_percentile(fraction))
}

/// Returns true if `probe` opens the store for the call in `payload`.
fn takes_snapshot(probe: &mut BenchmarkSubject, root: &Path, payload: &Path) -> bool {
    let lock_path = root
        .with_file_name("home")
        .join(".local/state/guard-kit/saves/lock");
    let _ = fs::remove_file(&lock_path);
    probe.run(root, payload);
    lock_path.exists()
}

fn create_project(root: &Path) {
    fs::create_dir_all(root.join(".claude")).unwrap();
    fs::create_dir(root.with_file_name("home")).unwrap();
    let trusted =
        json!({ root.to_string_lossy().replace('\\', "/"): { "hasTrustDialogAccepted": true } });
    fs::write(
        root.with_file_name("home").join(".claude.json"),
        json!({ "projects": trusted }).to_string(),
    )
    .unwrap();
    let allow = ALLOWED_COMMANDS.map(|command| format!("Bash({command} *)"));
    fs::write(
        root.join(".claude/settings.json"),
        json!({ "permissions": { "allow": allow } }).to_string(),
    )
    .unwrap();
    fs::write(root.join(".gitignore"), ".tmp/\n").unwrap();
    assert!(
        Command::new("git")
            .args(["init", "-q"])
            .current_dir(root)
            .status()
            .unwrap()
            .success()
    );
}

fn main() -> ExitCode {
    let temp_dir = tempfile::tempdir().unwrap();
    let base = dunce::canonicalize(temp_dir.path()).unwrap();
    let root = base.join("project");
    let payload = base.join("payload.json");
    create_project(&root);
    fs::write(base.join("empty.rs"), "fn main() {}").unwrap();
    let rustc = Command::new("rustc")
        .args(["-O", "-Cstrip=symbols", "empty.rs"])
        .current_dir(&base)
        .status();
    assert!(rustc.unwrap().success());

    // The default binary is larger, because dev-dependencies enable additional Unicode tables.
    let gate = &env::var("BENCH_CARGO").unwrap_or(env!("CARGO_BIN_EXE_gate").into());
    let quiet = ["--hook", "shell-guard", "--profile", "quiet"];
    let mut subjects = vec![
        BenchmarkSubject::new("empty", base.join("empty"), &[]),
        BenchmarkSubject::new("strict", gate, &["--hook", "shell-guard"]),
        BenchmarkSubject::new("quiet", gate, &quiet),
        BenchmarkSubject::new("no log", gate, &quiet),
    ];
    for (name, variable) in [("static", "BENCH_STATIC"), ("before", "BENCH_BEFORE")] {
        subjects
            .extend(env::var_os(variable).map(|gate| BenchmarkSubject::new(name, gate, &quiet)));
    }
    subjects.extend(
        env::var_os("BENCH_RIPPY")
            .map(|rippy| BenchmarkSubject::new("rippy", rippy, &["--mode", "claude"])),
    );

    let mut probe = BenchmarkSubject::new("probe", gate, &quiet);
    for command in read_commands() {
        let input = json!({ "command": command.replace("@ROOT@", &root.to_string_lossy()) });
        let call = json!({
            "session_id": "bench", "transcript_path": base.join("home/.claude/projects/-project/bench.jsonl"),
            "cwd": root, "permission_mode": "default", "hook_event_name": "PreToolUse",
            "tool_name": "Bash", "tool_input": input, "tool_use_id": "toolu_bench",
        });
        fs::write(&payload, call.to_string()).unwrap();
        if takes_snapshot(&mut probe, &root, &payload) {
            continue;
        }
        let mut min_milliseconds = vec![f64::MAX; subjects.len()];
        for _ in 0..RUN_COUNT {
            for (subject, min_milliseconds) in subjects.iter_mut().zip(&mut min_milliseconds) {
                *min_milliseconds = min_milliseconds.min(subject.run(&root, &payload));
            }
        }
        for (subject, min_milliseconds) in subjects.iter_mut().zip(min_milliseconds) {
            subject.milliseconds.push(min_milliseconds);
        }
    }

    let baseline_median = subjects[0].compute_percentile(0.5);
    let baseline_p95 = subjects[0].compute_percentile(0.95);
    println!("{} commands", subjects[0].milliseconds.len());
    println!(
        "{:8}{:>20}{:>20}{:>12}",
        "", "median", "95th percentile", "peak"
    );
    for subject @ BenchmarkSubject {
        name,
        peak_megabytes,
        ..
    } in &subjects
    {
        let median = subject.compute_percentile(0.5);
        let p95 = subject.compute_percentile(0.95);
        let median_ratio = median / baseline_median;
        let p95_ratio = p95 / baseline_p95;
        println!(
            "{name:8}{median:>9.3} ms {median_ratio:>6.2}x{p95:>9.3} ms {p95_ratio:>6.2}x{peak_megabytes:>9.1} MB"
        );
    }
    let mut is_met = true;
    for (name, other, fraction, target) in MAX_RATIOS {
        let Some(time) = find_percentile(&subjects, name, fraction) else {
            continue;
        };
        let Some(other_time) = find_percentile(&subjects, other, fraction) else {
            continue;
        };
        let ratio = time / other_time;
        let percentile = 100.0 * fraction;
        println!("{name} against {other}, percentile {percentile}: {ratio:.3}x, target {target}x");
        is_met &= ratio <= target;
    }
    if is_met {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
