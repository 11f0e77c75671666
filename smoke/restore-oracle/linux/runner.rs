//! Tests one call: runs the hook, executes the call, recovers, and compares the state.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use super::state::{GitState, Snapshot};
use super::tree::{self, REPO};
use super::{GATE_PATH, GUARD_DIRECTORY, grammar};

/// Disables rules so that more calls reach the safety net, and raises the timeouts so that
/// machine load does not cause an ask or an incomplete snapshot.
const KNOBS: &str = "GUARD_KIT_RULES[rm_tracked] = off\nGUARD_KIT_NET_OFF[] = secrets\n\
    GUARD_KIT_SAVE_SECONDS = 60\nGUARD_KIT_SNAPSHOT_SECONDS = 60\n";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Recovery {
    /// The hook does not run.
    Disabled,
    /// `gate restore`, which uses only the predicted save.
    Restore,
    /// `gate undo`, which also uses the snapshots.
    Undo,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Blocked or asked about.
    Stopped,
    NothingToSave,
    Restored,
    Undone,
    Lost(Vec<String>),
}

impl Outcome {
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::Stopped => "stopped",
            Self::NothingToSave => "nothing to save",
            Self::Restored => "restored",
            Self::Undone => "undone",
            Self::Lost(_) => "lost",
        }
    }
}

pub struct CallRunner {
    before: Snapshot,
}

impl CallRunner {
    pub fn new() -> Self {
        let tree = tree::build_tree();
        write_knobs();
        Self {
            before: Snapshot {
                git: GitState::from_tree(&tree, None, false),
                tree,
            },
        }
    }

    pub fn run(&self, call: &str, recovery: Recovery) -> Outcome {
        tree::write_tree(&self.before.tree);
        clear_store();
        // Refresh the index's cached file times for a quarter of the calls. For the others, git
        // must read the files.
        if call.len().is_multiple_of(4) {
            run_silently(Command::new("git").args(["update-index", "-q", "--refresh"]));
        }
        let Some(call) = (match recovery {
            Recovery::Disabled => Some(call.to_owned()),
            Recovery::Restore | Recovery::Undo => run_shell_guard(call),
        }) else {
            return Outcome::Stopped;
        };
        // The file size limit terminates a call that appends a file to itself.
        run_silently(Command::new("bash").args(["-c", &format!("ulimit -f 4096\n{call}")]));
        let is_saved = recovery == Recovery::Undo
            || fs::read_dir(get_store_directory().join("manifests"))
                .is_ok_and(|mut names| names.next().is_some());
        let mut failures = Vec::new();
        let mut has_fallback_ref = false;
        if is_saved {
            let subcommand = match recovery {
                Recovery::Undo => "undo",
                Recovery::Disabled | Recovery::Restore => "restore",
            };
            let output = run_gate(&[subcommand]);
            has_fallback_ref = output.text.contains("refs/heads/restored-")
                || output.text.contains("refs/tags/restored-");
            if !output.is_success {
                failures.push(format!("`gate {subcommand}` failed: {:?}", output.text));
            }
        }
        let tree = tree::read_tree();
        let moves_data = grammar::has_data_moving_command(&call);
        let after = Snapshot {
            git: GitState::from_tree(
                &tree,
                Some((&self.before.tree, &self.before.git)),
                moves_data,
            ),
            tree,
        };
        failures.extend(self.before.find_losses(&after, &call));
        // After two git commands, a ref or `HEAD` may have a value that the hook could not predict.
        // The restore leaves it unchanged.
        let has_diverged = call.matches("git ").count() > 1
            && (has_fallback_ref || !after.git.has_same_heads(&self.before.git));
        if is_saved && !moves_data && !has_diverged {
            failures.extend(self.before.find_differences(&after));
        }
        match (failures.is_empty(), is_saved) {
            (true, true) if recovery == Recovery::Undo => Outcome::Undone,
            (true, true) => Outcome::Restored,
            (true, false) => Outcome::NothingToSave,
            (false, _) => Outcome::Lost(failures),
        }
    }
}

pub struct GateOutput {
    pub is_success: bool,
    /// Stdout followed by stderr.
    pub text: String,
}

pub fn write_knobs() {
    let path = format!("{GUARD_DIRECTORY}/guard-kit/guard-config.knobs");
    fs::write(path, KNOBS).unwrap();
}

fn get_store_directory() -> PathBuf {
    Path::new(GUARD_DIRECTORY).join("guard-kit/saves")
}

pub fn clear_store() {
    tree::clear_directory(get_store_directory());
}

pub fn run_gate(args: &[&str]) -> GateOutput {
    // A call may have removed or replaced the working directory.
    let cwd = if Path::new(REPO).is_symlink() {
        tree::FIXTURE_ROOT
    } else {
        REPO
    };
    fs::create_dir_all(cwd).unwrap();
    let output = Command::new(GATE_PATH)
        .args(args)
        .current_dir(cwd)
        .output()
        .unwrap();
    GateOutput {
        is_success: output.status.success(),
        text: String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned(),
    }
}

/// Runs `command` and ignores its output and exit status, since a failed call must not lose data
/// either.
pub fn run_silently(command: &mut Command) {
    command
        .current_dir(REPO)
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .status()
        .unwrap();
}

/// Returns the command to execute for `call`, or `None` if the shell guard blocks or asks.
fn run_shell_guard(call: &str) -> Option<String> {
    let payload = json!({
        "cwd": REPO, "permission_mode": "bypassPermissions", "tool_name": "Bash", "tool_input": { "command": call },
    });
    let response = run_hook("shell-guard", &payload)?;
    let command = response["updatedInput"]["command"].as_str().unwrap_or(call);
    Some(command.to_owned())
}

/// Returns the hook's `hookSpecificOutput` for `payload`, or `None` if it blocks or asks.
pub fn run_hook(hook_name: &str, payload: &Value) -> Option<Value> {
    let file = format!("{GUARD_DIRECTORY}/payload");
    fs::write(&file, payload.to_string()).unwrap();
    let mut gate = Command::new(GATE_PATH);
    gate.args(["--hook", hook_name]).current_dir(REPO);
    if hook_name == "shell-guard" {
        gate.args(["--profile", "quiet"]);
    }
    let output = gate.stdin(File::open(file).unwrap()).output().unwrap();
    assert!(
        matches!(output.status.code(), Some(0 | 2)),
        "{hook_name} crashed on {payload}: {output:?}"
    );
    let response =
        &serde_json::from_slice::<Value>(&output.stdout).unwrap_or_default()["hookSpecificOutput"];
    let is_stopped = !output.status.success()
        || matches!(
            response["permissionDecision"].as_str(),
            Some("ask" | "deny")
        );
    if is_stopped {
        return None;
    }
    Some(response.clone())
}
