//! Runs one session with scripted tool calls, and records the results.

use std::fs;
use std::process::Command;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::cli::Cli;
use crate::mock;
use crate::sandbox::Sandbox;

const SCRIPT_PATH: &str = "/smoke/script.json";
const SESSION_PATH: &str = "/smoke/session.json";

#[derive(Deserialize, Serialize)]
pub enum ToolCall {
    Shell(String),
    /// A working directory and a command for the CLI's shell tool.
    ShellInDirectory(String, String),
    /// Creates a file at this path with the CLI's file tool.
    CreateFile(String),
    /// The path and the current content of a file that the CLI's file tool overwrites.
    OverwriteFile(String, String),
}

pub fn create_shell_call(command: &str) -> ToolCall {
    ToolCall::Shell(command.to_owned())
}

#[derive(Debug, Deserialize, Serialize)]
pub struct Session {
    /// The tool result of each call, as JSON.
    pub results: Vec<String>,
    /// The CLI's stdout and stderr.
    pub output: String,
}

pub fn run_session(sandbox: &Sandbox, cli: Cli, arguments: &[&str], calls: &[ToolCall]) -> Session {
    sandbox.write_file(SCRIPT_PATH, &json!((cli, arguments, calls)).to_string());
    sandbox.run_checked(&[
        "smoke",
        "--ignored",
        "--exact",
        "session::scripted_session_completes",
    ]);
    let session: Session = serde_json::from_str(&sandbox.read_file(SESSION_PATH)).unwrap();
    assert_eq!(session.results.len(), calls.len(), "{session:#?}");
    session
}

#[test]
#[ignore = "the other tests start this one inside the sandbox"]
fn scripted_session_completes() {
    let (cli, arguments, calls): (Cli, Vec<String>, Vec<ToolCall>) =
        serde_json::from_slice(&fs::read(SCRIPT_PATH).unwrap()).unwrap();
    let results = mock::start_server(cli, calls);
    let process_output = Command::new(cli.get_program_name())
        .args(cli.get_headless_arguments())
        .args(arguments)
        .output()
        .unwrap();
    let output = String::from_utf8_lossy(&[process_output.stdout, process_output.stderr].concat())
        .into_owned();
    assert!(process_output.status.success(), "{output}");
    let results = results.lock().unwrap().clone();
    fs::write(SESSION_PATH, json!(Session { results, output }).to_string()).unwrap();
}
