//! Tests that the shell guard still responds when git or the file system fails, and that it grants no write
//! that it could not verify.

use crate::support::{ProcessOutput, Repo};

/// Commands that are granted when git works, one for each rule that grants a write.
const SAFE_WRITES: [&str; 5] = [
    ": > .tmp/notes.txt",
    "echo a >> scratch.txt",
    "rm -rf .tmp/notes.txt",
    "cp tracked.md .tmp/copy",
    "for name in a b; do touch .tmp/$name; done",
];

/// Commands that are never granted. The last writes a tracked file in a scratch dir, which only git can detect.
const UNSAFE_WRITES: [&str; 4] = [
    "touch a",
    "rm tracked.md",
    "echo a > tracked.md",
    ": > .tmp/tracked",
];

const PROFILES: [&str; 2] = ["strict", "quiet"];

fn create_repo() -> Repo {
    let repo = Repo::new();
    repo.write(".tmp/tracked", "a")
        .run_git(&["add", "-f", ".tmp/tracked"]);
    repo
}

fn build_hook_args(profile: &str) -> [&str; 4] {
    ["--hook", "shell-guard", "--profile", profile]
}

fn run_hook(repo: &Repo, profile: &str, command: &str) -> ProcessOutput {
    repo.run_gate_with_stdin(
        &build_hook_args(profile),
        repo.build_payload("Bash", command).to_string(),
    )
}

#[track_caller]
fn assert_writes_need_git(break_git: impl FnOnce(&mut Repo)) {
    let mut repo = create_repo();
    for write in SAFE_WRITES {
        assert_eq!(
            run_hook(&repo, "quiet", write).get_verdict(),
            "allow",
            "{write}"
        );
    }
    break_git(&mut repo);
    for profile in PROFILES {
        for write in SAFE_WRITES.into_iter().chain(UNSAFE_WRITES) {
            let output = run_hook(&repo, profile, write);
            assert!(
                matches!(output.get_verdict(), "fallthrough" | "block"),
                "{profile}: {write}: {output:?}"
            );
        }
        assert_eq!(
            run_hook(&repo, profile, "grep a tracked.md | head").get_verdict(),
            "allow"
        );
    }
}

#[test]
fn missing_git_withholds_write_grants() {
    assert_writes_need_git(|repo| {
        let empty_directory = repo.temp_root.join("home").display().to_string();
        repo.set_env("PATH", &empty_directory);
    });
}

#[test]
fn corrupt_index_withholds_write_grants() {
    assert_writes_need_git(|repo| {
        repo.write(
            ".git/index",
            "this is not an index, though it is long enough to be one",
        );
    });
}

#[test]
fn empty_index_withholds_write_grants() {
    assert_writes_need_git(|repo| {
        repo.write(".git/index", "");
    });
}

#[test]
fn corrupt_head_or_config_withholds_write_grants() {
    for file in [".git/HEAD", ".git/config"] {
        assert_writes_need_git(|repo| {
            repo.write(file, "[broken");
        });
    }
}

#[test]
fn log_open_failure_preserves_verdict() {
    let repo = create_repo();
    repo.write(".workflow", "a file where the log's directory belongs");
    for profile in PROFILES {
        let output = run_hook(&repo, profile, "touch a");
        assert_eq!(
            (output.get_verdict(), output.stderr.as_str()),
            ("fallthrough", "")
        );
    }
}

/// Tests with a full or read-only disk, which only Linux can simulate without privileges.
#[cfg(target_os = "linux")]
mod disks {
    use std::fs::File;

    use super::*;
    use crate::support::GATE;

    /// Asserts that each response is unchanged when `script` starts the hook in a sandbox with `mounts`.
    fn assert_same_response_in_sandbox(repo: &Repo, mounts: &[&str], script: &str) {
        let build_sandbox_command = |script: &str| {
            let mut bwrap = repo.build_command("bwrap");
            bwrap
                .args(["--unshare-net", "--ro-bind", "/", "/", "--dev", "/dev"])
                .args(mounts);
            bwrap.args(["sh", "-c", script, GATE]);
            assert_cmd::Command::from_std(bwrap)
        };
        if !build_sandbox_command("true")
            .output()
            .is_ok_and(|probe| probe.status.success())
        {
            return crate::support::skip_test("bubblewrap cannot make its sandbox here");
        }
        for profile in PROFILES {
            for command in SAFE_WRITES.into_iter().chain(UNSAFE_WRITES) {
                let payload = repo.build_payload("Bash", command).to_string();
                let output = ProcessOutput::from(
                    build_sandbox_command(script)
                        .args(build_hook_args(profile))
                        .write_stdin(payload)
                        .output()
                        .unwrap(),
                );
                let baseline = run_hook(repo, profile, command);
                assert_eq!(
                    (output.code, parse_decision(&output), &output.stderr),
                    (baseline.code, parse_decision(&baseline), &baseline.stderr)
                );
            }
        }
    }

    /// Returns the response without its user notice, which reports the read-only store.
    fn parse_decision(output: &ProcessOutput) -> serde_json::Value {
        let response: serde_json::Value = serde_json::from_str(&output.stdout).unwrap_or_default();
        response["hookSpecificOutput"].clone()
    }

    #[test]
    fn read_only_tree_preserves_verdict() {
        assert_same_response_in_sandbox(&create_repo(), &[], r#"test ! -w . && exec "$0" "$@""#);
    }

    #[test]
    fn full_log_disk_preserves_verdict() {
        let repo = create_repo();
        let log_directory = repo.write(".workflow/.keep", "").resolve_path(".workflow");
        let mounts = ["--size", "4096", "--tmpfs", log_directory.to_str().unwrap()];
        assert_same_response_in_sandbox(
            &repo,
            &mounts,
            r#"head -c 1000000 /dev/zero 2>&- >.workflow/fill || exec "$0" "$@""#,
        );
    }

    #[test]
    fn response_write_failure_preserves_exit_code() {
        let repo = create_repo();
        for (command, code) in [("git rm -f tracked.md", 2), (SAFE_WRITES[0], 0)] {
            repo.write(
                "../payload",
                repo.build_payload("Bash", command).to_string(),
            );
            let open_full_device = || File::options().write(true).open("/dev/full").unwrap();
            let mut gate = repo.build_command(GATE);
            gate.args(build_hook_args("quiet"))
                .stdin(File::open(repo.resolve_path("../payload")).unwrap());
            assert_eq!(
                gate.stdout(open_full_device())
                    .stderr(open_full_device())
                    .status()
                    .unwrap()
                    .code(),
                Some(code),
                "{command}"
            );
        }
    }

    #[test]
    fn closed_pipe_is_not_fatal() {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let repo = Repo::new();
        let status = repo
            .build_command(GATE)
            .arg("--help")
            .stdout(writer)
            .status();
        assert_eq!(status.unwrap().code(), Some(0));
    }

    #[test]
    fn closed_standard_stream_is_reopened_on_null_device() {
        let repo = create_repo();
        let script = r#"readlink /proc/$PPID/fd/1 /proc/$PPID/fd/2 >../streams"#;
        repo.write("../rule.sh", script).write_user_knobs(
            "GUARD_KIT_CONSUMER_RULES_CMD[] = sh\nGUARD_KIT_CONSUMER_RULES_CMD[] = ../rule.sh\n",
        );
        repo.write("../payload", repo.build_payload("Bash", "ls").to_string());
        let mut shell = repo.build_command("sh");
        shell.args(["-c", r#"exec "$0" "$@" <../payload >&- 2>&-"#, GATE]);
        assert!(
            shell
                .args(build_hook_args("quiet"))
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(repo.read("../streams"), "/dev/null\n/dev/null\n");
    }
}
