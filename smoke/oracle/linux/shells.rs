//! Runs one command in one real shell.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::{sandbox, tree};

pub const SHELLS: [&str; 2] = ["bash", "zsh"];

const COMMAND_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

pub struct ShellOutput {
    /// Interleaved stdout and stderr.
    pub output: Vec<u8>,
    pub succeeded: bool,
    pub timed_out: bool,
}

/// Runs `command` in `shell`. Waits until every process closes the output pipe, so that a process
/// substitution cannot outlive the command.
pub fn run(shell: &str, command: &str) -> ShellOutput {
    let (reader, writer) = io::pipe().unwrap();
    let mut child = Command::new(format!("{}/{shell}", sandbox::REAL_BIN))
        .args([
            if shell == "zsh" { "-f" } else { "--norc" },
            "-c",
            "--",
            command,
        ])
        .current_dir(tree::PROJECT_ROOT)
        .env("PWD", tree::PROJECT_ROOT)
        .stdin(Stdio::null())
        .stdout(writer.try_clone().unwrap())
        .stderr(writer)
        .process_group(0)
        .spawn()
        .unwrap();
    let group = Pid::from_child(&child);
    let (exit_sender, exit_receiver) = mpsc::channel::<()>();
    let watchdog = std::thread::spawn(move || {
        let timed_out =
            exit_receiver.recv_timeout(COMMAND_TIMEOUT) == Err(RecvTimeoutError::Timeout);
        let _ = kill_process_group(group, Signal::KILL);
        timed_out
    });
    let mut output = Vec::new();
    reader
        .take(MAX_OUTPUT_BYTES)
        .read_to_end(&mut output)
        .unwrap();
    let succeeded = child.wait().unwrap().success();
    drop(exit_sender);
    ShellOutput {
        output,
        succeeded,
        timed_out: watchdog.join().unwrap(),
    }
}
