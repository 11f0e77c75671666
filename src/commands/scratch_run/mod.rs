//! `--scratch-run`: prints a script from the scratch dir, then runs exactly what it printed.

mod shebang;
#[cfg_attr(windows, path = "job.rs")]
mod supervisor;

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use crate::config::table::GATE_SDK_TMP_DIR;
use crate::fs::{MAX_FILE_BYTES, read_bytes};
use crate::project::Project;
use crate::shell::Shell;
use crate::text;

/// Disables the PowerShell profile, which is code that is not printed, and interactive prompts,
/// which would get no input.
const POWERSHELL_OPTIONS: [&str; 6] = [
    "-NoLogo",
    "-NoProfile",
    "-NonInteractive",
    "-ExecutionPolicy",
    "Bypass",
    "-File",
];

#[derive(clap::Args)]
pub struct Args {
    /// A script in the scratch dir, and the arguments to pass it unchanged
    #[arg(value_names = ["script", "args"], required = true, num_args = 1.., trailing_var_arg = true)]
    words: Vec<OsString>,
}

/// A script that has passed all checks.
struct CheckedScript {
    source_text: String,
    /// An encoding problem that may make bash misread the file.
    encoding_warning: Option<&'static str>,
    interpreter: Command,
    snapshot: TempPath,
    /// The path of `snapshot` that is printed and passed to the interpreter.
    logical_path: PathBuf,
}

pub fn run(args: Args) -> Result<ExitCode> {
    #[cfg(unix)]
    if let Some(status) =
        supervisor::run_in_supervisor().context("cannot start the script's supervisor")?
    {
        return Ok(to_exit_code(status));
    }
    let script = Path::new(&args.words[0]);
    let name = escape_path(script);
    let mut checked_script = prepare_script(&Project::open()?, script)
        .with_context(|| format!("refusing to run {name}"))?;

    let mut out = BufWriter::new(io::stdout().lock());
    writeln!(out, "=== scratch-run: {name} ===")?;
    super::write_lines(&mut out, "", &checked_script.source_text)?;
    writeln!(
        out,
        "=== scratch-run: executing {name} as {} ===",
        escape_path(&checked_script.logical_path)
    )?;
    out.flush()?;
    if let Some(encoding_warning) = checked_script.encoding_warning {
        print_warning(&format!(
            "{name} {encoding_warning}, which bash may misread; save it as plain UTF-8 with LF line endings"
        ));
    }

    let status = supervisor::run(
        checked_script
            .interpreter
            .arg(&checked_script.logical_path)
            .args(&args.words[1..]),
    );
    if let Err(error) = checked_script.snapshot.close() {
        print_warning(&format!(
            "cannot remove {}: {error}",
            escape_path(&checked_script.logical_path)
        ));
    }
    Ok(to_exit_code(status.with_context(|| {
        format!(
            "cannot start {}",
            checked_script.interpreter.get_program().display()
        )
    })?))
}

fn escape_path(path: &Path) -> String {
    text::escape_for_display(&path.to_string_lossy()).into_owned()
}

/// Prints `message` to stderr. Ignores write errors, so that the exit code remains the script's.
fn print_warning(message: &str) {
    let _ = writeln!(io::stderr(), "gate: {message}");
}

fn prepare_script(project: &Project, script: &Path) -> Result<CheckedScript> {
    let resolved_path = dunce::canonicalize(script)?;
    let scratch = project
        .root()
        .join(project.knobs.get_scalar(&GATE_SDK_TMP_DIR));
    ensure!(
        dunce::canonicalize(&scratch).is_ok_and(|scratch| resolved_path.starts_with(scratch)),
        "it resolves outside the scratch dir, {}",
        scratch.display()
    );
    ensure!(resolved_path.is_file(), "it is not a regular file");
    let bytes = read_bytes(&resolved_path, MAX_FILE_BYTES)?;
    let source_text = encoding_rs::UTF_8.decode(&bytes).0.into_owned();
    let shell = shebang::select_shell(script, &source_text)?;
    let interpreter = build_interpreter_command(project, shell)?;

    let directory = resolved_path.parent().unwrap_or(&resolved_path);
    let snapshot = create_snapshot(directory, script, &bytes)
        .with_context(|| format!("cannot write a snapshot in {}", directory.display()))?;
    let encoding_warning = if shell == Shell::Bash {
        detect_encoding_problem(&bytes)
    } else {
        None
    };
    Ok(CheckedScript {
        source_text,
        encoding_warning,
        interpreter,
        logical_path: get_snapshot_logical_path(script, &snapshot),
        snapshot,
    })
}

/// Builds the command that runs a `shell` script. Searches PATH explicitly, because Windows would
/// otherwise prefer WSL's `bash.exe`.
fn build_interpreter_command(project: &Project, shell: Shell) -> Result<Command> {
    if shell == Shell::Bash {
        return Ok(Command::new(
            find_program(project, "bash").context("bash is not on PATH")?,
        ));
    }
    let host = project.config.powershell_host.as_deref().context(
        "the PowerShell scratch path is off in this project, since GUARD_KIT_SCRATCH_POWERSHELL names no host. \
         Write the body as a bash script instead",
    )?;
    let program = find_program(project, host).with_context(|| {
        format!("GUARD_KIT_SCRATCH_POWERSHELL is '{host}', which cannot be found")
    })?;
    let mut command = Command::new(program);
    command.args(POWERSHELL_OPTIONS);
    Ok(command)
}

fn find_program(project: &Project, program: &str) -> Option<PathBuf> {
    which::which_in(program, env::var_os("PATH"), project.root()).ok()
}

/// Writes `bytes` to a private file named `.<stem>.<token>.<extension>`. bash reads a script
/// incrementally, so a later edit of the original would run without being printed.
fn create_snapshot(directory: &Path, script: &Path, bytes: &[u8]) -> io::Result<TempPath> {
    let name = script.file_name().unwrap_or_default().to_string_lossy();
    let (stem, extension) = name.split_at(name.rfind('.').unwrap_or(name.len()));
    let mut file = tempfile::Builder::new()
        .prefix(&format!(".{stem}."))
        .suffix(extension)
        .tempfile_in(directory)?;
    file.write_all(bytes)?;
    Ok(file.into_temp_path())
}

/// Returns the path of `snapshot` in the unresolved directory of `script`. Returns `snapshot`
/// itself if that path does not exist, as with a symlinked script, or looks like an option.
fn get_snapshot_logical_path(script: &Path, snapshot: &Path) -> PathBuf {
    let sibling_path = script.with_file_name(snapshot.file_name().unwrap_or(OsStr::new("")));
    let reads_as_option = sibling_path.to_string_lossy().starts_with(['-', '+']);
    if sibling_path.is_file() && !reads_as_option {
        sibling_path
    } else {
        snapshot.to_owned()
    }
}

fn detect_encoding_problem(bytes: &[u8]) -> Option<&'static str> {
    match encoding_rs::Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding == encoding_rs::UTF_8 => {
            Some("begins with a byte-order mark")
        }
        Some(_) => Some("is UTF-16"),
        None => bytes
            .windows(2)
            .any(|pair| pair == b"\r\n")
            .then_some("has CRLF line endings"),
    }
}

fn to_exit_code(status: ExitStatus) -> ExitCode {
    #[cfg(unix)]
    let code = status
        .code()
        .or(std::os::unix::process::ExitStatusExt::signal(&status).map(|signal| 128 + signal));
    #[cfg(not(unix))]
    let code = status.code();
    let code = code.unwrap_or(1);
    // Windows exit codes can exceed the range of `ExitCode`.
    u8::try_from(code).map_or_else(|_| std::process::exit(code), ExitCode::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snapshot_is_hidden_unique_and_preserves_extension() {
        let directory = tempfile::tempdir().unwrap();
        let [first, second, extensionless] = ["x/a.b.PS1", "x/a.b.PS1", "run"]
            .map(|script| create_snapshot(directory.path(), Path::new(script), b"body").unwrap());
        let [first_name, second_name, extensionless_name] = [&first, &second, &extensionless]
            .map(|path| path.file_name().unwrap().to_str().unwrap());
        assert!(first_name.starts_with(".a.b.") && first_name.ends_with(".PS1"));
        assert_ne!(first_name, second_name);
        assert!(extensionless_name.starts_with(".run."));
        assert_eq!(std::fs::read(&first).unwrap(), b"body");
    }
}
