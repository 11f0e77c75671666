//! Tests `--rewrite`.

use std::cell::Cell;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use proptest::prelude::*;

use super::{assert_refused, encode_utf16, is_installed, list_file_names};
use crate::properties::check_property;
use crate::support::{GATE, ProcessOutput, Repo};

fn run_rewrite(repo: &Repo, args: &[&str]) -> ProcessOutput {
    repo.run_gate(&[&["--rewrite"], args].concat())
}

/// Asserts that `operand` is refused with `reason`, and that a valid operand before it is not modified.
#[track_caller]
fn assert_operand_refused(repo: &Repo, operand: &str, reason: &str) {
    assert_refused(
        &run_rewrite(repo, &["a", "b", "tracked.md", operand]),
        reason,
    );
    assert_eq!(repo.read("tracked.md"), "a\n");
}

#[test]
fn report_lists_each_span_and_file() {
    let repo = Repo::new();
    repo.write("one", "x\nold\n").write("two", "old old");
    let output = run_rewrite(&repo, &["old", "new", "one", "tracked.md", "two"]);
    let twice = "two:1:\n-old old\n+new new\n".repeat(2);
    assert_eq!(
        output.stdout,
        format!(
            "one:2:\n-old\n+new\ntracked.md: no match\n{twice}rewrite: 3 replacement(s) in 2 of 3 file(s)\n"
        )
    );
    assert_eq!(
        (output.code, repo.read("one"), repo.read("two")),
        (0, "x\nnew\n".into(), "new new".into())
    );
}

#[test]
fn no_match_or_unexpected_count_writes_nothing() {
    let repo = Repo::new();
    let output = run_rewrite(&repo, &["z", "b", "tracked.md"]);
    assert_eq!(
        (output.code, &*output.stdout),
        (
            1,
            "tracked.md: no match\nrewrite: 0 replacement(s) in 0 of 1 file(s)\n"
        )
    );
    let output = run_rewrite(&repo, &["--expect", "2", "a", "b", "tracked.md"]);
    assert_eq!(
        output.stdout,
        "tracked.md: 1 match(es)\nrewrite: expected 2 replacement(s), matched 1; nothing written\n"
    );
    assert_eq!((output.code, &*repo.read("tracked.md")), (1, "a\n"));
    assert_eq!(
        run_rewrite(&repo, &["a", "b", "tracked.md", "--expect", "1"]).code,
        0
    );
}

#[test]
fn dash_argument_is_option_before_separator() {
    let repo = Repo::new();
    for args in [
        &["a", "b"][..],
        &["a", "-b", "tracked.md"],
        &["a", "b", "tracked.md", "--help"],
    ] {
        assert_refused(&run_rewrite(&repo, args), "usage: --rewrite");
    }
    assert_refused(
        &run_rewrite(&repo, &["--expect", "x", "a", "b", "tracked.md"]),
        "--expect",
    );
    assert_refused(
        &run_rewrite(&repo, &["--regex", r"\d", "b", "tracked.md"]),
        "[[:digit:]]",
    );
    assert_eq!(
        run_rewrite(&repo, &["--", "a", "--regex", "tracked.md"]).code,
        0
    );
    assert_eq!(repo.read("tracked.md"), "--regex\n");
}

#[test]
fn operand_resolves_from_working_directory() {
    let mut repo = Repo::new();
    repo.cwd = repo.resolve_path("src");
    assert_eq!(
        run_rewrite(
            &repo,
            &["--expect", "2", "a", "A", "main.rs", "../tracked.md"]
        )
        .code,
        0
    );
    assert_eq!(repo.read("tracked.md"), "A\n");
}

#[test]
fn invalid_operand_is_refused_before_any_write() {
    let repo = Repo::new();
    repo.write(
        "scripts/gate-sdk-config.knobs",
        "GATE_SDK_WORKFLOW_DIR = flow\n",
    );
    repo.write("binary", b"a\0")
        .write("latin", b"a\xe9")
        .write("wide", encode_utf16("a"));
    for file in [
        "flow/WORKFLOW-STATE.txt",
        "flow/prompt-friction.log",
        ".env",
        ".claude/x.md",
        "../repo2/x",
    ] {
        repo.write(file, "a\n");
    }
    for (operand, reason) in [
        ("absent", "absent"),
        ("src", "regular file"),
        ("../outside/secret", "outside"),
        ("../repo2/x", "outside"),
        (".git/config", ".git"),
        (".git/../src/main.rs", ".git"),
        ("flow/WORKFLOW-STATE.txt", "state file"),
        ("flow/prompt-friction.log", "log"),
        (".env", "secret"),
        (".claude/x.md", ".claude"),
        ("scripts/gate-sdk-config.knobs", "knob file"),
        ("src/../tracked.md", "earlier operand"),
        ("binary", "NUL"),
        ("latin", "UTF-8"),
        ("wide", "UTF-16"),
    ] {
        assert_operand_refused(&repo, operand, reason);
    }
}

#[test]
fn state_file_and_invalid_lifecycle_config_are_refused() {
    let repo = Repo::new();
    repo.write(
        "scripts/lifecycle-config.knobs",
        "LIFECYCLE_KIT_STATE_FILE = src/main.rs\n",
    );
    assert_operand_refused(&repo, "src/main.rs", "state file");
    repo.write(
        "scripts/lifecycle-config.knobs",
        "LIFECYCLE_KIT_STATE_FILE\n",
    );
    assert_operand_refused(&repo, "src/main.rs", "lifecycle-config.knobs:1");
}

#[cfg(unix)]
#[test]
fn symlink_does_not_bypass_path_checks() {
    let repo = Repo::new();
    for (name, target, operand, reason) in [
        ("alias", "src/main.rs", "alias", "symlink"),
        ("out", "../outside", "out/secret", "outside"),
        ("meta", ".git", "meta/config", ".git"),
        (".claude", "src", ".claude/main.rs", ".claude"),
    ] {
        super::create_symlink(&repo, name, target);
        assert_operand_refused(&repo, operand, reason);
    }
}

#[cfg(unix)]
#[test]
fn permission_bits_are_preserved() {
    let repo = Repo::new();
    std::fs::set_permissions(
        repo.resolve_path("src/main.rs"),
        std::os::unix::fs::PermissionsExt::from_mode(0o751),
    )
    .unwrap();
    assert_eq!(
        run_rewrite(&repo, &["main", "start", "src/main.rs"]).code,
        0
    );
    assert_eq!(super::get_mode(&repo, "src/main.rs"), 0o751);
}

/// Writes 20 files under `sweep/` that contain `old` followed by `suffix`, and returns their paths.
fn write_large_files(repo: &Repo, suffix: &str) -> Vec<String> {
    let files: Vec<_> = (10..30).map(|index| format!("sweep/{index}")).collect();
    for file in &files {
        repo.write(file, format!("old{suffix}"));
    }
    files
}

#[test]
fn closed_pipe_does_not_stop_rewrite() {
    let repo = Repo::new();
    let files = write_large_files(&repo, "\n");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = ProcessOutput::from(
        repo.build_command(GATE)
            .args(["--rewrite", "old", "new"])
            .args(&files)
            .stdout(writer)
            .output()
            .unwrap(),
    );
    assert_eq!((output.code, &*output.stderr), (0, ""));
    assert!(files.iter().all(|file| repo.read(file) == "new\n"));
    assert_eq!(list_file_names(&repo, "sweep").len(), files.len());
}

#[test]
fn killed_rewrite_is_atomic_per_file() {
    let repo = Repo::new();
    // Each file's report exceeds the pipe buffer, so the rewrite cannot finish before the kill.
    let suffix = format!("{}\n{}", "x".repeat(20_000), "filler\n".repeat(30_000));
    for delay in 0..8 {
        let files = write_large_files(&repo, &suffix);
        let mut command = repo.build_command(GATE);
        let mut child = command
            .args(["--rewrite", "old", "new!"])
            .args(&files)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut report = BufReader::new(child.stdout.take().unwrap());
        report.read_line(&mut String::new()).unwrap();
        std::thread::sleep(Duration::from_micros(200 * delay));
        child.kill().unwrap();
        child.wait().unwrap();
        let prefixes: Vec<_> = files
            .iter()
            .map(|file| repo.read(file).strip_suffix(&suffix).map(str::to_owned))
            .collect();
        assert!(
            prefixes
                .iter()
                .all(|prefix| matches!(prefix.as_deref(), Some("old" | "new!")))
        );
        assert_ne!(prefixes.first(), prefixes.last());
    }
}

/// Generates regexes with anchors only at the ends, because `sed` implementations differ on an anchor in a repetition.
fn generate_patterns() -> impl Strategy<Value = String> {
    let atom = prop::sample::select(
        &[
            "a",
            "b",
            "c",
            "ab",
            ".",
            r"\.",
            "[ab]",
            "[^a]",
            "[]a-b]",
            "[[:digit:]-]",
        ][..],
    );
    let generate_repetition =
        || prop::sample::select(&["", "", "*", "+", "?", "{2}", "{1,2}", "{2,}"][..]);
    let piece = (atom, generate_repetition()).prop_map(|(atom, repeat)| format!("{atom}{repeat}"));
    let body = piece.prop_recursive(3, 10, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(|pieces| pieces.concat()),
            (prop::collection::vec(inner, 1..4), generate_repetition())
                .prop_map(|(branches, repeat)| format!("({}){repeat}", branches.join("|"))),
        ]
    });
    (r"\^?", body, r"\$?").prop_map(|(start, body, end)| start + &body + &end)
}

#[test]
fn regex_replacement_matches_sed() {
    if !is_installed("sed") {
        return;
    }
    let mut repo = Repo::new();
    repo.set_env("LC_ALL", "C");
    let comparison_count = Cell::new(0);
    check_property(
        256,
        (generate_patterns(), r"([aabbc1.\]-]{0,10}\n){1,8}"),
        |(pattern, text)| {
            repo.write("file", text);
            let mut sed = assert_cmd::Command::from_std(repo.build_command("sed"));
            sed.args(["-E", &format!("s/{pattern}/<>/g"), "file"])
                .timeout(Duration::from_secs(5));
            let sed = ProcessOutput::from(sed.output().unwrap());
            let output = run_rewrite(&repo, &["--regex", &pattern, "<>", "file"]);
            assert_eq!((sed.stderr, output.stderr), (String::new(), String::new()));
            // GNU sed does not terminate on some repetitions of a group that can match the empty string.
            if sed.code == 0 {
                assert_eq!(repo.read("file"), sed.stdout);
                comparison_count.set(comparison_count.get() + 1);
            }
        },
    );
    assert!(comparison_count.get() > 0);
}

#[test]
fn harness_config_and_auto_executed_files_are_refused() {
    let mut repo = Repo::new();
    let root = repo.expand_root("@ROOT@");
    for (name, directory) in [
        ("XDG_CONFIG_HOME", "config"),
        ("XDG_STATE_HOME", "state"),
        ("CODEX_HOME", "moved"),
    ] {
        repo.set_env(name, &format!("{root}/{directory}"));
    }
    let protected = ".mcp.json .husky/pre-commit .vscode/tasks.json .codex/config.toml app/.Gemini/settings.json \
        .github/hooks/a.json lefthook-local.yml a.code-workspace AGENTS.md config/guard-kit/a state/guard-kit/a moved/a";
    for file in protected.split_whitespace() {
        assert_operand_refused(repo.write(file, "a\n"), file, "never writable");
    }
    for file in [".github/CODEOWNERS", "src/hooks/a.js", "config/a"] {
        assert_eq!(
            run_rewrite(repo.write(file, "a\n"), &["a", "b", file]).code,
            0,
            "{file}"
        );
    }
}

fn build_numbered_lines(word: &str) -> String {
    (0..16).map(|index| format!("{word}{index};\n")).collect()
}

#[test]
fn concurrent_runs_on_one_file_lose_no_edit() {
    let repo = &Repo::new();
    repo.write("file", build_numbered_lines("old"));
    std::thread::scope(|scope| {
        for index in 0..16 {
            let (old, new) = (format!("old{index};"), format!("new{index};"));
            scope.spawn(move || assert_eq!(run_rewrite(repo, &[&old, &new, "file"]).code, 0));
        }
    });
    assert_eq!(repo.read("file"), build_numbered_lines("new"));
}

#[cfg(unix)]
#[test]
fn read_only_or_hard_linked_file_is_refused_on_match() {
    let repo = Repo::new();
    repo.write("locked", "a\n").write("shared", "a\n");
    std::fs::set_permissions(
        repo.resolve_path("locked"),
        std::os::unix::fs::PermissionsExt::from_mode(0o444),
    )
    .unwrap();
    std::fs::hard_link(repo.resolve_path("shared"), repo.resolve_path("twin")).unwrap();
    assert_operand_refused(&repo, "locked", "read-only");
    assert_operand_refused(&repo, "shared", "hard links");
    assert_eq!(
        run_rewrite(&repo, &["fn", "pub fn", "src/main.rs", "locked", "shared"]).code,
        0
    );
}

#[cfg(unix)]
#[test]
fn owner_and_extended_attributes_are_preserved() {
    use std::os::unix::fs::{MetadataExt, chown};
    let repo = Repo::new();
    let file = repo.resolve_path("tracked.md");
    // Errors are ignored: only root can change the owner, and not every file system supports extended attributes.
    let _ = (
        xattr::set(&file, "user.note", b"kept"),
        chown(&file, Some(1234), Some(1234)),
    );
    let read_attributes = || {
        let metadata = file.metadata().unwrap();
        (
            metadata.uid(),
            metadata.gid(),
            xattr::get(&file, "user.note").ok(),
        )
    };
    let before = read_attributes();
    assert_eq!(run_rewrite(&repo, &["a", "b", "tracked.md"]).code, 0);
    assert_eq!(read_attributes(), before);
}
