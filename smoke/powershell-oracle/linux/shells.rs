//! Runs commands sequentially in a single `pwsh` process, because it is slow to start.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use rustix::fs::{CWD, FileType, Mode, mknodat};

use super::tree;

/// PowerShell's installation directory inside the sandbox.
pub const INSTALLATION_DIRECTORY: &str = "/powershell";

/// The FIFO that supplies commands. It is separate from stdin, so that a child process cannot
/// consume them.
const COMMAND_FIFO: &str = "/tmp/commands";
const END_MARKER: &str = "<<end>>";
const OUTPUT_TIMEOUT: Duration = Duration::from_secs(120);

const SERVER_SCRIPT: &str = r#"
$queue = [IO.StreamReader]::new('/tmp/commands')
while ($null -ne ($line = $queue.ReadLine())) {
    $call = ConvertFrom-Json $line
    Set-Location $call[0]; [Environment]::CurrentDirectory = $call[0]; $Error.Clear()
    try { & ([scriptblock]::Create($call[1])) *>&1 | Out-String -Width 200 -Stream | ForEach-Object { [Console]::WriteLine($_) } }
    catch { [Console]::WriteLine("$_") }
    [Console]::WriteLine("<<end>>$($Error.Count)")
}"#;

pub struct ShellOutput {
    pub output: Vec<u8>,
    pub succeeded: bool,
}

struct Server {
    /// The process terminates with the sandbox.
    process: Child,
    queue: File,
    lines: Receiver<Vec<u8>>,
}

static SERVER: LazyLock<Mutex<Server>> = LazyLock::new(|| {
    mknodat(CWD, COMMAND_FIFO, FileType::Fifo, Mode::RWXU, 0).unwrap();
    let queue = File::options()
        .read(true)
        .write(true)
        .open(COMMAND_FIFO)
        .unwrap();
    let mut process = build_pwsh_command(
        &format!("{INSTALLATION_DIRECTORY}/pwsh"),
        "/tmp",
        SERVER_SCRIPT,
    )
    .stdout(Stdio::piped())
    .spawn()
    .unwrap();
    let output = BufReader::new(process.stdout.take().unwrap());
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        output
            .split(b'\n')
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(line))
    });
    Mutex::new(Server {
        process,
        queue,
        lines,
    })
});

/// Builds a command that runs `script` in PowerShell, with its caches in `cache_directory`.
fn build_pwsh_command(program: &str, cache_directory: &str, script: &str) -> Command {
    let mut command = Command::new(program);
    command
        .args(["-NoProfile", "-NonInteractive", "-Command", script])
        .stdin(Stdio::null());
    command.envs(
        ["XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|name| (name, cache_directory)),
    );
    command.envs(
        [
            "POWERSHELL_TELEMETRY_OPTOUT",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT",
            "NO_COLOR",
        ]
        .map(|name| (name, "1")),
    );
    command
}

/// Returns PowerShell's installation directory on the host.
pub fn find_installation_directory() -> PathBuf {
    let cache_directory = tempfile::tempdir().unwrap();
    let output = build_pwsh_command("pwsh", cache_directory.path().to_str().unwrap(), "$PSHOME")
        .output()
        .expect("the oracle needs pwsh on PATH");
    String::from_utf8(output.stdout).unwrap().trim().into()
}

pub fn run(_shell: &str, command: &str) -> ShellOutput {
    let mut server = SERVER.lock().unwrap();
    writeln!(
        server.queue,
        "{}",
        serde_json::json!([tree::PROJECT_ROOT, command])
    )
    .unwrap();
    let mut output = Vec::new();
    loop {
        let line = server
            .lines
            .recv_timeout(OUTPUT_TIMEOUT)
            .unwrap_or_else(|error| panic!("{error}: {command:?}"));
        match line.strip_prefix(END_MARKER.as_bytes()) {
            Some(error_count) => {
                return ShellOutput {
                    output,
                    succeeded: error_count == b"0",
                };
            }
            None => output.extend(line.into_iter().chain(*b"\n")),
        }
    }
}
