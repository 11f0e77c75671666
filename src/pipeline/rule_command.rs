//! Runs the project's rule command, which uses Claude Code's hook protocol.

use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

use serde_json::{Map, Value};

use crate::catalog::program_names::is_shell;
use crate::config::Profile;
use crate::fs::open_regular_file;
use crate::harness::payload::MAX_PAYLOAD_BYTES;
use crate::process::{self, RunLimits};
use crate::project::rule_files;
use crate::text;

/// The limit on each output stream. A rewrite echoes the tool's input, so a payload must fit.
const MAX_OUTPUT_BYTES: usize = MAX_PAYLOAD_BYTES;

#[derive(Debug, PartialEq, Eq)]
pub enum RuleCommandOutcome {
    /// No command, or no decision: the generic rules run.
    Undecided,
    Block {
        stderr: Vec<u8>,
    },
    /// A JSON object, to relay as it is.
    Decided {
        stdout: Vec<u8>,
    },
    /// A sentence that names the command and the error. The built-in rules run, and the reply includes it.
    Failed(String),
}

/// Runs `argv` in `root` with `payload` on its stdin.
pub fn run_with_payload(
    argv: &[String],
    root: &Path,
    profile: Profile,
    payload: &[u8],
) -> RuleCommandOutcome {
    let Some((program, args)) = argv.split_first() else {
        return RuleCommandOutcome::Undecided;
    };
    let outcome = capture_output(build_command(program, args, root), payload)
        .and_then(|output| validate_output(argv, root, profile, output));
    outcome.unwrap_or_else(|cause| {
        RuleCommandOutcome::Failed(format!(
            "the consumer rule command `{}` (GUARD_KIT_CONSUMER_RULES_CMD) {cause}. \
             The project's own rules were not applied to this call.",
            text::truncate_for_display(&argv.join(" "), 200)
        ))
    })
}

/// Parses `output`, and returns an error if it shows that the script did not run as written.
fn validate_output(
    argv: &[String],
    root: &Path,
    profile: Profile,
    output: Output,
) -> Result<RuleCommandOutcome, String> {
    if let Some(error) = diagnose_byte_order_mark(argv, root, &output) {
        return Err(error);
    }
    let outcome = parse_output(output)?;
    if let RuleCommandOutcome::Block { stderr } = &outcome
        && profile == Profile::Quiet
        && let Some(error) = diagnose_invalid_script(argv, root, &String::from_utf8_lossy(stderr))
    {
        return Err(error);
    }
    Ok(outcome)
}

fn has_byte_order_mark(script: &Path) -> bool {
    let mut prefix = [0; 3];
    open_regular_file(script)
        .and_then(|(mut file, _)| file.read_exact(&mut prefix))
        .is_ok()
        && prefix == "\u{feff}".as_bytes()
}

/// A shell reads a byte-order mark as part of a command name, and runs the script without its first line.
fn diagnose_byte_order_mark(argv: &[String], root: &Path, output: &Output) -> Option<String> {
    let is_silent = output.status.success() && output.stdout.trim_ascii().is_empty();
    if !is_silent || !String::from_utf8_lossy(&output.stderr).contains("not found") {
        return None;
    }
    let script = rule_files::list_referenced_paths(argv)
        .into_iter()
        .find(|script| has_byte_order_mark(&root.join(script)))?;
    Some(format!(
        "names {}, which starts with a byte-order mark that a shell cannot read",
        text::truncate_for_display(script, 200)
    ))
}

/// Shells and Python exit 2, as a block does, for a script that is missing or does not parse. A rule's own
/// message may say anything, so the script is examined, and the message only has to agree.
fn diagnose_invalid_script(argv: &[String], root: &Path, stderr: &str) -> Option<String> {
    if let Some(script) = rule_files::find_missing_script(argv, root)
        && stderr.contains(script)
        && ["No such file", "an't open", "annot open"]
            .iter()
            .any(|cause| stderr.contains(cause))
    {
        return Some(format!(
            "names {}, which does not exist",
            text::truncate_for_display(script, 200)
        ));
    }
    // A name without a separator is looked up on PATH, even if the project has a file of that name.
    let interpreter = if argv[0].contains(std::path::is_separator) {
        read_shebang(&root.join(&argv[0]))
    } else {
        Vec::new()
    };
    let argv = [interpreter, argv.to_vec()].concat();
    let (shell, args) = argv[argv.iter().position(|word| is_shell_path(word))?..].split_first()?;
    let parsed = capture_output(
        build_command(shell, &[&["-n".to_owned()], args].concat(), root),
        b"",
    )
    .ok()?;
    if parsed.status.success() {
        return None;
    }
    let parser_stderr = String::from_utf8_lossy(&parsed.stderr);
    let syntax_error = parser_stderr.lines().next()?;
    // The script's path, before the first colon, differs between the two runs.
    let (_, description) = syntax_error.split_once(": ")?;
    if !stderr.contains(description) {
        return None;
    }
    Some(format!(
        "does not parse ({})",
        text::truncate_for_display(syntax_error, 200)
    ))
}

/// Returns true if the last component of `program_path` names a POSIX shell.
fn is_shell_path(program_path: &str) -> bool {
    let name = program_path
        .rsplit(std::path::is_separator)
        .next()
        .unwrap_or_default();
    is_shell(name.trim_end_matches(".exe"))
}

/// The words of a script's `#!` line.
fn read_shebang(script: &Path) -> Vec<String> {
    let Ok((file, _)) = open_regular_file(script) else {
        return Vec::new();
    };
    let Some(Ok(line)) = BufReader::new(file.take(256)).lines().next() else {
        return Vec::new();
    };
    line.strip_prefix("#!")
        .unwrap_or_default()
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

/// The hook's own directory follows the session's `cd`, so every relative path starts at the root instead.
pub fn build_command(program: &str, args: &[String], root: &Path) -> Command {
    let program = if program.contains(std::path::is_separator) {
        root.join(program)
    } else {
        program.into()
    };
    let mut command = Command::new(program);
    command.args(args).current_dir(root);
    command
}

/// Runs `command` with `payload` on stdin. It has no timeout of its own, because the harness's hook timeout applies.
pub fn capture_output(mut command: Command, payload: &[u8]) -> Result<Output, String> {
    let limits = RunLimits {
        timeout: Duration::MAX,
        max_output_bytes: MAX_OUTPUT_BYTES as u64,
    };
    process::run_with_limits(command.stderr(Stdio::piped()), payload.to_owned(), limits).map_err(
        |error| match error.kind() {
            ErrorKind::FileTooLarge => {
                format!(
                    "wrote more than {} MiB and was stopped",
                    MAX_OUTPUT_BYTES >> 20
                )
            }
            _ => format!("could not start: {error}"),
        },
    )
}

fn parse_output(
    Output {
        status,
        stdout,
        stderr,
    }: Output,
) -> Result<RuleCommandOutcome, String> {
    match status.code() {
        Some(2) => Ok(RuleCommandOutcome::Block { stderr }),
        Some(0) if stdout.trim_ascii().is_empty() => Ok(RuleCommandOutcome::Undecided),
        Some(0) => match serde_json::from_slice::<Map<String, Value>>(&stdout) {
            Ok(_) => Ok(RuleCommandOutcome::Decided { stdout }),
            Err(_) => Err(format!(
                "printed something that is not a JSON object{}",
                format_last_line(&stdout)
            )),
        },
        Some(code) => Err(format!("exited {code}{}", format_last_line(&stderr))),
        None => Err(format!("was ended by {status}")),
    }
}

/// An interpreter puts the cause at the end of its trace.
fn format_last_line(output: &[u8]) -> String {
    let output = String::from_utf8_lossy(output);
    let line = output.trim().lines().next_back();
    line.map(|line| format!(" ({})", text::truncate_for_display(line, 200)))
        .unwrap_or_default()
}
