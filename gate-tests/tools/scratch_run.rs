//! Tests `--scratch-run`.

use super::{assert_refused, encode_utf16, is_installed, list_file_names};
use crate::support::{ProcessOutput, Repo};

const HOST_KNOB: &str = "GUARD_KIT_SCRATCH_POWERSHELL";

fn run_scratch_script(repo: &Repo, args: &[&str]) -> ProcessOutput {
    repo.run_gate(&[&["--scratch-run"], args].concat())
}

/// Splits the stdout in `output` into the echoed script, the snapshot path and the script's output.
#[track_caller]
fn split_output<'a>(output: &'a ProcessOutput, script: &str) -> (&'a str, &'a str, &'a str) {
    if let Some(rest) = output
        .stdout
        .strip_prefix(&format!("=== scratch-run: {script} ===\n"))
        && let Some((echo, rest)) =
            rest.split_once(&format!("=== scratch-run: executing {script} as "))
        && let Some((snapshot, script_output)) = rest.split_once(" ===\n")
    {
        return (echo, snapshot, script_output);
    }
    panic!("expected two headers for {script}: {output:?}");
}

#[test]
fn script_is_echoed_and_arguments_and_exit_code_propagate() {
    if !is_installed("bash") {
        return;
    }
    let repo = Repo::new();
    for code in [0, 7] {
        let body =
            format!("#!/usr/bin/env bash\nprintf '[%s]' \"$0\" \"$@\"\necho oops >&2\nexit {code}");
        let output = run_scratch_script(
            repo.write(".tmp/probe.sh", &body),
            &[".tmp/probe.sh", "--", "a b", "", "--help", "*"],
        );
        let (echo, snapshot, script_output) = split_output(&output, ".tmp/probe.sh");
        assert_eq!(echo, body + "\n");
        assert!(
            snapshot.replace('\\', "/").starts_with(".tmp/.probe.") && snapshot.ends_with(".sh")
        );
        assert_eq!(script_output, format!("[{snapshot}][--][a b][][--help][*]"));
        assert_eq!((output.code, &*output.stderr), (code, "oops\n"));
        assert_eq!(list_file_names(&repo, ".tmp"), ["notes.txt", "probe.sh"]);
    }
}

fn build_self_modifying_script(word: &str) -> String {
    format!(
        "cat .tmp/later > .tmp/x.sh\n{}echo {word}\n",
        "# padding\n".repeat(2_000)
    )
}

#[test]
fn self_modifying_script_runs_echoed_content() {
    if !is_installed("bash") {
        return;
    }
    let repo = Repo::new();
    repo.write(".tmp/x.sh", build_self_modifying_script("shown"))
        .write(".tmp/later", build_self_modifying_script("other"));
    assert_eq!(
        split_output(&run_scratch_script(&repo, &[".tmp/x.sh"]), ".tmp/x.sh").2,
        "shown\n"
    );
    assert_eq!(repo.read(".tmp/x.sh"), build_self_modifying_script("other"));
}

#[test]
fn scratch_dir_knob_resolves_from_root() {
    if !is_installed("bash") {
        return;
    }
    let mut repo = Repo::new();
    repo.write("work/x.sh", "exit 3")
        .write(".tmp/x.sh", "exit 3");
    repo.set_env("GATE_SDK_TMP_DIR", "work").cwd = repo.resolve_path("src");
    assert_eq!(run_scratch_script(&repo, &["../work/x.sh"]).code, 3);
    assert_refused(
        &run_scratch_script(&repo, &["../.tmp/x.sh"]),
        "outside the scratch dir",
    );
}

#[test]
fn refused_script_is_not_printed_or_run() {
    let repo = Repo::new();
    for (script, shebang, reason) in [
        ("x.sh", "", "outside the scratch dir"),
        (".tmp/../x.sh", "", "outside the scratch dir"),
        (".tmp2/x.sh", "", "outside the scratch dir"),
        (".tmp/x.sh", "#!/usr/bin/env python3", "names python3"),
        (".tmp/x.sh", "\u{feff}#!/usr/bin/python3\r", "names python3"),
        (".tmp/x.sh", "#!/usr/bin/env pwsh", "Name the body .ps1"),
        (".tmp/x.PS1", "#!/bin/bash", "names bash"),
        (
            ".tmp/x.ps1",
            "",
            "off in this project, since GUARD_KIT_SCRATCH_POWERSHELL",
        ),
    ] {
        assert_refused(
            &run_scratch_script(
                repo.write(script, format!("{shebang}\necho a > ran")),
                &[script],
            ),
            reason,
        );
    }
    assert_refused(
        &run_scratch_script(&repo, &[".tmp/absent.sh"]),
        ".tmp/absent.sh",
    );
    assert_refused(&run_scratch_script(&repo, &[".tmp"]), "regular file");
    assert_refused(
        &run_scratch_script(&repo, &[]),
        "usage: --scratch-run <script> [args]...",
    );
    assert!(!repo.resolve_path("ran").exists());
}

#[test]
fn missing_or_invalid_host_is_refused() {
    let mut repo = Repo::new();
    repo.write(".tmp/x.ps1", "echo a > ran");
    for host in ["absent/pwsh", "python3"] {
        let output = run_scratch_script(repo.set_env(HOST_KNOB, host), &[".tmp/x.ps1"]);
        assert_refused(&output, HOST_KNOB);
        assert_refused(&output, host);
    }
    assert!(!repo.resolve_path("ran").exists());
}

#[cfg(unix)]
#[test]
fn symlink_is_checked_by_target() {
    let repo = Repo::new();
    super::create_symlink(&repo, ".tmp/out.sh", "../tracked.md");
    super::create_symlink(&repo, ".tmp/up", "..");
    for script in [".tmp/out.sh", ".tmp/up/tracked.md"] {
        assert_refused(
            &run_scratch_script(&repo, &[script]),
            "outside the scratch dir",
        );
    }
    if is_installed("bash") {
        super::create_symlink(
            repo.write(".tmp/deep/x.sh", "ls -l \"$0\"; kill -9 $$"),
            ".tmp/in.sh",
            "deep/x.sh",
        );
        let output = run_scratch_script(&repo, &[".tmp/in.sh"]);
        let (_, snapshot, script_output) = split_output(&output, ".tmp/in.sh");
        assert!(
            snapshot.contains(".tmp/deep/.in.") && script_output.starts_with("-rw-------"),
            "{output:?}"
        );
        assert_eq!(output.code, 137);
    }
}

#[test]
fn echo_escapes_controls_and_reports_crlf_and_utf16() {
    if !is_installed("bash") {
        return;
    }
    let repo = Repo::new();
    let output = run_scratch_script(
        repo.write(".tmp/x.sh", "true #\r\x1b[2K\r\n"),
        &[".tmp/x.sh"],
    );
    assert_eq!(
        split_output(&output, ".tmp/x.sh").0,
        "true #\\r\\u{1b}[2K\n"
    );
    assert!(output.stderr.contains("CRLF"), "{output:?}");
    assert!(
        run_scratch_script(
            repo.write(".tmp/x.sh", encode_utf16("true")),
            &[".tmp/x.sh"]
        )
        .stderr
        .contains("is UTF-16")
    );
}

#[test]
fn each_installed_host_runs_powershell_script() {
    let body = "Write-Output \"[$($args[0])]\" (Split-Path -Leaf $PSCommandPath)\nexit 7\n";
    let hosts: &[&str] = if cfg!(windows) {
        &["pwsh", "powershell"]
    } else {
        &["pwsh"]
    };
    for host in hosts {
        if !is_installed(host) {
            continue;
        }
        let mut repo = Repo::new();
        repo.set_env(HOST_KNOB, host)
            .set_env("POWERSHELL_TELEMETRY_OPTOUT", "1");
        if let Ok(runtime) = std::env::var("DOTNET_ROOT") {
            repo.set_env("DOTNET_ROOT", &runtime);
        }
        let output = run_scratch_script(
            repo.write(".tmp/x.ps1", encode_utf16(body)),
            &[".tmp/x.ps1", "a 'b' c"],
        );
        let (echo, snapshot, script_output) = split_output(&output, ".tmp/x.ps1");
        assert_eq!((echo, output.code), (body, 7), "{output:?}");
        assert_eq!(
            Vec::from_iter(script_output.lines()),
            ["[a 'b' c]", &snapshot[".tmp/".len()..]]
        );
        assert_eq!(list_file_names(&repo, ".tmp"), ["notes.txt", "x.ps1"]);
    }
}

#[cfg(unix)]
#[test]
fn kill_terminates_script_and_descendants() {
    use std::io::{BufRead, BufReader};
    use std::os::unix::process::CommandExt;

    use rustix::process::{Pid, Signal, kill_process, kill_process_group};
    let repo = Repo::new();
    // The job runs in a separate process group and ignores SIGTERM.
    let body = "set -m\n(trap '' TERM; echo ready; sleep 30; echo survived) &\nset +m\nsleep 30\necho survived\n";
    repo.write(".tmp/x.sh", body);
    let group_modes: &[bool] = if cfg!(target_os = "linux") {
        &[false, true]
    } else {
        &[false]
    };
    for &is_group in group_modes {
        let mut command = repo.build_command(crate::support::GATE);
        command
            .args(["--scratch-run", ".tmp/x.sh"])
            .stdout(std::process::Stdio::piped())
            .process_group(0);
        let mut gate = command.spawn().unwrap();
        let mut lines = BufReader::new(gate.stdout.take().unwrap())
            .lines()
            .map(Result::unwrap);
        assert!(lines.any(|line| line == "ready"));
        let kill = if is_group {
            kill_process_group
        } else {
            kill_process
        };
        kill(Pid::from_child(&gate), Signal::KILL).unwrap();
        gate.wait().unwrap();
        // The pipe closes only after every process that inherited it has exited.
        assert_eq!(lines.next(), None);
        assert_eq!(list_file_names(&repo, ".tmp"), ["notes.txt", "x.sh"]);
    }
}
