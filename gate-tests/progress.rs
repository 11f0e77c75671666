//! Tests that slow commands draw a progress bar on a terminal, and only there.

use std::fs::File;
use std::io::Read;
use std::process::{Child, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::support::{GATE, Repo, skip_test};

const DRAW_TIMEOUT: Duration = Duration::from_secs(20);

/// Starts `gate args` on a pseudo-terminal. Returns `None` if `script` is not installed.
fn spawn_on_terminal(repo: &Repo, args: &str) -> Option<Child> {
    let child = repo
        .build_command("script")
        .args(["-qec", &format!("\"$GATE\" {args}"), "/dev/null"])
        .env("GATE", GATE)
        .env("PAGER", "")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn();
    child.inspect_err(|_| skip_test("no script")).ok()
}

/// Asserts that `gate args` draws a bar with `label` while `blocker` exists, and then erases it.
#[track_caller]
fn assert_bar(repo: &Repo, args: &str, label: &str, blocker: File) {
    let Some(mut child) = spawn_on_terminal(repo, args) else {
        return;
    };
    let expected = format!("\r{label} ");
    let (sender, receiver) = mpsc::channel();
    let mut output = Vec::new();
    thread::scope(|scope| {
        scope.spawn(move || {
            let _ = receiver.recv_timeout(DRAW_TIMEOUT);
            drop(blocker);
        });
        let mut buffer = [0; 1024];
        while let count @ 1.. = child.stdout.as_mut().unwrap().read(&mut buffer).unwrap() {
            output.extend(&buffer[..count]);
            if String::from_utf8_lossy(&output).contains(&expected) {
                let _ = sender.send(());
            }
        }
    });
    child.wait().unwrap();
    let output = String::from_utf8(output).unwrap();
    assert!(output.contains(&expected), "{args}: {output:?}");
    let (_, after_last_bar) = output.rsplit_once(['░', '█']).unwrap();
    let report = after_last_bar.split_once("    \r").map(|parts| parts.1);
    assert!(report.is_some_and(|text| !text.is_empty()), "{output:?}");
}

#[test]
fn store_commands_draw_a_bar_while_they_wait() {
    let repo = Repo::new();
    repo.write("notes.txt", "text\n");
    repo.run_gate_with_stdin(
        &["--hook", "shell-guard", "--profile", "quiet"],
        repo.build_payload("Bash", "rm notes.txt").to_string(),
    );
    std::fs::remove_file(repo.resolve_path("notes.txt")).unwrap();
    let saves = repo.run_gate(&["saved", "--json"]).parse_json();
    let id = saves[0]["id"].as_str().unwrap();
    for (args, label) in [
        ("doctor".to_owned(), "Checking"),
        (format!("diff {id}"), "Reading the history"),
        (format!("restore {id}"), "Restoring"),
        (format!("undo {id}"), "Undoing"),
        (format!("saved --forget {id}"), "Deleting"),
    ] {
        let store = repo.temp_root.join("home/.local/state/guard-kit/saves");
        let lock = File::open(store.join("lock")).unwrap();
        lock.lock().unwrap();
        assert_bar(&repo, &args, label, lock);
    }
}

#[test]
fn scan_prompts_draws_a_bar_while_it_reads() {
    let repo = Repo::new();
    let status = repo.build_command("mkfifo").arg("calls.log").status();
    assert!(status.unwrap().success());
    let mut options = File::options();
    let fifo = options.read(true).write(true);
    let fifo = fifo.open(repo.resolve_path("calls.log")).unwrap();
    assert_bar(&repo, "scan-prompts calls.log", "Scanning", fifo);
}

#[test]
fn test_draws_a_percentage_only_on_a_terminal() {
    let repo = Repo::new();
    repo.write("rules.sh", "sleep 1\n")
        .write("cases.tsv", "fallthrough\tmake a\nfallthrough\tmake b\n")
        .write_knobs(
            "GUARD_KIT_CONSUMER_RULES_CMD[] = sh\nGUARD_KIT_CONSUMER_RULES_CMD[] = rules.sh\n",
        );
    assert_eq!(repo.run_gate(&["test", "cases.tsv"]).stderr, "");
    let Some(mut child) = spawn_on_terminal(&repo, "test cases.tsv") else {
        return;
    };
    let output = std::io::read_to_string(child.stdout.take().unwrap()).unwrap();
    assert!(child.wait().unwrap().success(), "{output:?}");
    assert!(output.contains("\rTesting █"), "{output:?}");
    assert!(output.contains(" 50%\r"), "{output:?}");
}
