//! A temporary project at one size, and the hook events that give it a history.

use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

use crate::generator::Generator;
use crate::measurement::get_gate_path;
use crate::support::{ProcessOutput, Repo};

pub const SHELL_GUARD: &str = "--hook shell-guard --profile quiet";
pub const CONFIG_GUARD: &str = "--hook config-guard";
pub const SNAPSHOT: &str = "--hook snapshot";

/// With the default timeouts, machine load would leave a large save or snapshot incomplete.
pub const TIMEOUT_KNOBS: &str = "GUARD_KIT_SAVE_SECONDS = 30\nGUARD_KIT_SNAPSHOT_SECONDS = 30\n";

pub struct Fixture {
    pub repo: Repo,
    pub size: usize,
    pub generator: Generator,
    /// The generated files that the cases use, relative to the root.
    pub paths: Vec<String>,
}

impl Fixture {
    pub fn new(size: usize) -> Self {
        Self {
            repo: Repo::new_unaccepted(),
            size,
            generator: Generator::new(),
            paths: Vec::new(),
        }
    }

    pub fn get_state_directory(&self) -> PathBuf {
        self.repo.temp_root.join("home/.local/state/guard-kit")
    }

    /// Runs the measured binary with the blank-separated `args`, and returns its stdout. Panics
    /// unless the exit code is 0.
    pub fn run_gate(&self, args: &str, stdin: impl ToString) -> String {
        let output = assert_cmd::Command::from_std(self.repo.build_command(get_gate_path()))
            .args(args.split_whitespace())
            .write_stdin(stdin.to_string())
            .output();
        let output = ProcessOutput::from(output.unwrap());
        assert_eq!(output.code, 0, "gate {args}: {output:?}");
        output.stdout
    }

    /// Returns the id of the first item in the JSON report of `gate args`.
    pub fn read_first_id(&self, args: &str) -> String {
        let report: Value = serde_json::from_str(&self.run_gate(args, "")).unwrap();
        report[0]["id"].as_str().unwrap().to_owned()
    }

    /// Writes about `byte_count` bytes of new text to `path`.
    pub fn write_text(&mut self, path: &str, byte_count: usize) {
        self.repo
            .write(path, self.generator.generate_text(byte_count));
    }

    /// Writes `file_count` small files below `directory`, and adds them to `paths`.
    pub fn write_files(&mut self, directory: &str, file_count: usize) {
        for index in 0..file_count {
            let name = self.generator.generate_file_name();
            let path = format!("{directory}/d{}/d{}/{index}{name}", index / 100, index / 10);
            let byte_count = self.generator.rng.usize(300..2_000);
            self.write_text(&path, byte_count);
            self.paths.push(path);
        }
    }

    pub fn commit_all(&self) {
        // A file whose mtime is in the same second as the index's is not known to be clean.
        thread::sleep(Duration::from_millis(1_100));
        // The threshold puts the blobs in one pack, as in a clone.
        self.repo
            .run_git(&["-c", "core.bigFileThreshold=1", "add", "-A"])
            .run_git(&["-c", "maintenance.auto=false", "commit", "-qm", "generated"]);
    }

    /// Builds the payload of the event `name`, with the keys of the object `fields`.
    pub fn build_event(&self, name: &str, mut fields: Value) -> Value {
        fields["hook_event_name"] = json!(name);
        fields["session_id"] = json!("session");
        fields["cwd"] = json!(self.repo.cwd);
        fields
    }

    /// Builds the pre-call payload of a new call.
    pub fn build_call(&mut self, tool: &str, input: Value) -> Value {
        let id = format!("toolu_{:x}", self.generator.rng.u64(..));
        let fields = json!({ "tool_name": tool, "tool_input": input, "tool_use_id": id });
        self.build_event("PreToolUse", fields)
    }

    pub fn build_bash_call(&mut self, command: &str) -> Value {
        self.build_call("Bash", json!({ "command": command }))
    }

    /// Sends the pre-call event of `command`, and returns the payload of its post-call event.
    pub fn start_bash_call(&mut self, command: &str) -> Value {
        let call = self.build_bash_call(command);
        self.run_gate(SHELL_GUARD, &call);
        self.build_event("PostToolUse", call)
    }

    /// Records a call of `command` whose effect is `change`.
    pub fn record_call(&mut self, command: &str, change: impl FnOnce(&mut Self)) {
        let result = self.start_bash_call(command);
        change(self);
        self.run_gate(SNAPSHOT, result);
    }

    pub fn build_prompt(&mut self) -> Value {
        let prompt = self.generator.generate_text(200);
        self.build_event("UserPromptSubmit", json!({ "prompt": prompt }))
    }

    /// Records the workspace, as the start of a turn does.
    pub fn start_turn(&mut self) {
        let prompt = self.build_prompt();
        self.run_gate(SNAPSHOT, prompt);
    }
}
