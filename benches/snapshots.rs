//! Measures snapshots in whole hook processes: `cargo bench --bench snapshots`. The run fails if a
//! target is exceeded. `jj` is compared only if it is on PATH.
//!
//! - `BENCH_FILES`: the comma-separated file counts of the trees, `1000,10000,100000` by default.
//! - `BENCH_GATE`: the absolute path of the binary to measure, by default the one that Cargo built.
//! - `BENCH_BASELINE_GATE`: the binary that a read-only call is compared with, by default the
//!   measured one with snapshots off.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;
use std::{env, iter, thread};

use fastrand::Rng;
use serde_json::{Value, json};

mod measurement;
#[allow(dead_code)]
#[path = "../gate-tests/support/mod.rs"]
mod support;
use measurement::{
    compile_empty_program, compute_medians, measure_empty_program, measure_process,
    print_comparison,
};
use support::{ProcessOutput, Repo};

const FILE_BYTES: usize = 1000;
/// The default of `GUARD_KIT_SNAPSHOT_SECONDS`.
const TIME_BUDGET_MILLISECONDS: f64 = 2000.0;
const CHANGED_FILE: &str = "tracked.md";

struct Workspace {
    repo: Repo,
    gate: PathBuf,
    rng: Rng,
}

impl Workspace {
    /// Creates a repository with `file_count` generated files, all committed and pushed.
    fn generate(file_count: usize) -> Self {
        let mut workspace = Self {
            repo: Repo::new(),
            gate: measurement::get_gate_path(),
            rng: Rng::with_seed(1),
        };
        workspace.repo.write(
            "../home/.gitconfig",
            "[gc]\nauto = 0\n[maintenance]\nauto = false\n",
        );
        for index in 0..file_count {
            let path = format!("packages/{}/{}/{index}.txt", index / 500, index / 10 % 50);
            workspace.write_random_file(&path, FILE_BYTES);
        }
        // Git rereads a file whose mtime is in the same second as the index's.
        thread::sleep(Duration::from_millis(1100));
        workspace
            .repo
            .run_git(&["add", "-A"])
            .run_git(&["commit", "--allow-empty", "-qm", "generate"])
            .run_git(&["remote", "add", "origin", "../origin.git"])
            .run_git(&["update-ref", "refs/remotes/origin/main", "HEAD"]);
        workspace
    }

    fn write_random_file(&mut self, path: &str, byte_count: usize) {
        let text: String = iter::repeat_with(|| self.rng.alphanumeric())
            .take(byte_count)
            .collect();
        self.repo.write(path, text);
    }

    fn build_payload(&mut self, tool_name: &str, tool_input: Value) -> Value {
        json!({
            "hook_event_name": "PreToolUse",
            "session_id": "session",
            "permission_mode": "bypassPermissions",
            "cwd": self.repo.root,
            "tool_name": tool_name,
            "tool_input": tool_input,
            "tool_use_id": format!("call-{}", self.rng.u64(..)),
        })
    }

    fn build_opaque_payload(&mut self) -> Value {
        self.build_payload("Bash", json!({ "command": "project-tool sync" }))
    }

    fn build_hook(&self, gate: &Path, hook_name: &str, payload: &Value) -> Command {
        let payload_path = self.repo.temp_root.join("payload");
        fs::write(&payload_path, payload.to_string()).unwrap();
        let mut command = self.repo.build_command(gate);
        command.args(["--hook", hook_name]);
        if hook_name == "shell-guard" {
            command.args(["--profile", "quiet"]);
        }
        command.stdin(File::open(payload_path).unwrap());
        command.stdout(Stdio::null());
        command
    }

    /// Returns the elapsed milliseconds and the peak megabytes of one hook process.
    fn measure_hook(&self, hook_name: &str, payload: &Value) -> (f64, f64) {
        measure_process(&mut self.build_hook(&self.gate, hook_name, payload))
    }

    fn measure_post_call_hook(&self, mut payload: Value) -> (f64, f64) {
        payload["hook_event_name"] = "PostToolUse".into();
        self.measure_hook("snapshot", &payload)
    }

    /// Returns the elapsed milliseconds of `program` with `args`.
    fn measure_program(&self, program: &str, args: &[&str]) -> f64 {
        let mut command = self.repo.build_command(program);
        command
            .args(args)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        measure_process(&mut command).0
    }

    fn measure_shadow_repository(&self) -> f64 {
        let git_directory = "--git-dir=../shadow.git";
        self.measure_program("git", &[git_directory, "--work-tree=.", "add", "-A"])
            + self.measure_program("git", &[git_directory, "write-tree"])
    }

    /// Returns the disk usage of `path`, which is relative to the store.
    fn measure_store_megabytes(&self, path: &str) -> f64 {
        let store = self
            .repo
            .temp_root
            .join("home/.local/state/guard-kit/saves");
        let mut du = self.repo.build_command("du");
        let output = ProcessOutput::from(du.arg("-sk").arg(store.join(path)).output().unwrap());
        assert_eq!(output.code, 0, "{output:?}");
        let kibibytes = output.stdout.split_whitespace().next().unwrap();
        kibibytes.parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    /// Asserts that the measured hooks record calls, so that doing nothing cannot meet a target.
    fn assert_undo_reverts_call(&mut self, hook_name: &str, payload: Value) {
        let expected = self.repo.read(CHANGED_FILE);
        self.measure_hook(hook_name, &payload);
        self.write_random_file(CHANGED_FILE, FILE_BYTES);
        self.measure_post_call_hook(payload);
        let output = self.repo.build_command(&self.gate).arg("undo").output();
        assert_eq!(self.repo.read(CHANGED_FILE), expected, "{output:?}");
    }
}

fn compare_first_snapshot(workspace: &mut Workspace, file_count: usize) -> [bool; 3] {
    let mut max_milliseconds = 0.0_f64;
    let mut max_megabytes = 0.0_f64;
    // An incomplete snapshot resumes at the following events.
    for _ in 0..5 {
        let payload = workspace.build_opaque_payload();
        let pre_call = workspace.measure_hook("shell-guard", &payload);
        let post_call = workspace.measure_post_call_hook(payload);
        max_milliseconds = max_milliseconds.max(pre_call.0).max(post_call.0);
        max_megabytes = max_megabytes.max(pre_call.1).max(post_call.1);
    }
    let object_megabytes =
        workspace.measure_store_megabytes(".") - workspace.measure_store_megabytes("history");
    [
        print_comparison(
            "first snapshot, against the time budget",
            "ms",
            [max_milliseconds, TIME_BUDGET_MILLISECONDS],
            1.0,
        ),
        print_comparison(
            "stored objects, against the clean files",
            "MB",
            [object_megabytes, (file_count * FILE_BYTES) as f64 / 1e6],
            0.1,
        ),
        print_comparison(
            "peak memory, against the limit",
            "MB",
            [max_megabytes, 50.0],
            1.0,
        ),
    ]
}

fn compare_pre_call_hook(workspace: &mut Workspace, file_count: usize) -> bool {
    // `jj` uses a copy of the tree, because the other programs would scan its `.jj` directory.
    let has_jj = which::which("jj").is_ok();
    if has_jj {
        workspace.measure_program("cp", &["-a", ".", "../jj"]);
        workspace.measure_program("jj", &["git", "init", "--colocate", "../jj"]);
    }
    workspace
        .repo
        .run_git(&["init", "-q", "--bare", "../shadow.git"]);
    workspace.measure_shadow_repository();

    let [hook, jj, shadow, status] = compute_medians(31, |_| {
        workspace.write_random_file(CHANGED_FILE, FILE_BYTES);
        let payload = workspace.build_opaque_payload();
        let (hook, _) = workspace.measure_hook("shell-guard", &payload);
        workspace.measure_post_call_hook(payload);
        let shadow = workspace.measure_shadow_repository();
        let status = workspace.measure_program("git", &["status", "--ignored"]);
        let mut jj = f64::INFINITY;
        if has_jj {
            workspace.write_random_file(&format!("../jj/{CHANGED_FILE}"), FILE_BYTES);
            jj = workspace.measure_program("jj", &["-R", "../jj", "util", "snapshot"]);
        }
        [hook, jj, shadow, status]
    });
    let payload = workspace.build_opaque_payload();
    workspace.assert_undo_reverts_call("shell-guard", payload);

    let target = if file_count < 10_000 { 0.8 } else { 0.5 };
    let mut is_target_met = true;
    for (name, baseline) in [
        ("jj util snapshot", jj),
        ("a shadow repository", shadow),
        ("git status --ignored", status),
    ] {
        if baseline.is_finite() {
            let label = format!("pre-call hook, against {name}");
            is_target_met &= print_comparison(&label, "ms", [hook, baseline], target);
        }
    }
    is_target_met
}

fn compare_file_tool_hooks(workspace: &mut Workspace) -> [bool; 2] {
    compile_empty_program(&workspace.repo);
    let input = json!({ "file_path": workspace.repo.resolve_path(CHANGED_FILE), "content": "" });
    let [pre_call, post_call, empty] = compute_medians(201, |_| {
        let payload = workspace.build_payload("Write", input.clone());
        let (pre_call, _) = workspace.measure_hook("config-guard", &payload);
        workspace.write_random_file(CHANGED_FILE, FILE_BYTES);
        let (post_call, _) = workspace.measure_post_call_hook(payload);
        [pre_call, post_call, measure_empty_program(&workspace.repo)]
    });
    let payload = workspace.build_payload("Write", input);
    workspace.assert_undo_reverts_call("config-guard", payload);
    [("before", pre_call), ("after", post_call)].map(|(phase, measured)| {
        let label = format!("{phase} a file tool, against an empty process");
        print_comparison(&label, "ms", [measured, empty], 3.0)
    })
}

fn compare_read_only_call(workspace: &mut Workspace) -> bool {
    // Both processes read a knob file of one line.
    let (baseline_gate, baseline_knob) = match env::var_os("BENCH_BASELINE_GATE") {
        Some(path) => (PathBuf::from(path), "GUARD_KIT_NET = on\n"),
        None => (workspace.gate.clone(), "GUARD_KIT_SNAPSHOTS = off\n"),
    };
    let variants = [
        ("measured", workspace.gate.clone(), "GUARD_KIT_NET = on\n"),
        ("baseline", baseline_gate, baseline_knob),
    ];
    for (name, _, knob) in &variants {
        let path = format!("../{name}/guard-kit/guard-config.knobs");
        fs::create_dir_all(workspace.repo.resolve_path(&path).parent().unwrap()).unwrap();
        fs::write(workspace.repo.resolve_path(&path), knob).unwrap();
    }
    let medians = compute_medians(501, |_| {
        variants.each_ref().map(|(name, gate, _)| {
            let payload = workspace.build_payload("Bash", json!({ "command": "ls src | wc -l" }));
            let mut hook = workspace.build_hook(gate, "shell-guard", &payload);
            hook.env("XDG_CONFIG_HOME", workspace.repo.temp_root.join(name));
            measure_process(&mut hook).0
        })
    });
    print_comparison("read-only call, against no snapshots", "ms", medians, 1.03)
}

fn compare_store_growth() -> bool {
    let mut workspace = Workspace::generate(0);
    workspace.write_random_file(CHANGED_FILE, 10_000);
    let mut text = workspace.repo.read(CHANGED_FILE);
    for index in 0..1000 {
        let payload = workspace.build_opaque_payload();
        workspace.measure_hook("shell-guard", &payload);
        text.replace_range(index * 10..(index + 1) * 10, &format!("{index:09}\n"));
        workspace.repo.write(CHANGED_FILE, &text);
        workspace.measure_post_call_hook(payload);
    }
    print_comparison(
        "store after 1,000 edits, against the limit",
        "MB",
        [workspace.measure_store_megabytes("."), 15.0],
        1.0,
    )
}

fn main() -> ExitCode {
    let file_counts = env::var("BENCH_FILES").unwrap_or_else(|_| "1000,10000,100000".to_owned());
    let mut results = Vec::new();
    for text in file_counts.split(',') {
        let file_count = text
            .parse()
            .unwrap_or_else(|_| panic!("BENCH_FILES contains a non-numeric value: {text}"));
        println!("{file_count} files");
        let mut workspace = Workspace::generate(file_count);
        results.extend(compare_first_snapshot(&mut workspace, file_count));
        results.push(compare_pre_call_hook(&mut workspace, file_count));
        results.extend(compare_file_tool_hooks(&mut workspace));
        results.push(compare_read_only_call(&mut workspace));
        println!();
    }
    results.push(compare_store_growth());
    ExitCode::from(u8::from(results.contains(&false)))
}
