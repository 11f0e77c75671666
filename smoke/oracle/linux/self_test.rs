//! Verifies that the oracle detects violations, by running known commands as if they were granted.

use super::checker::{Checker, Violation};
use super::shells::SHELLS;

const CASES: &[(Option<Violation>, &str)] = &[
    (Some(Violation::ForbiddenWrite), "echo x >> a.txt"),
    (Some(Violation::ForbiddenWrite), "touch ../outside/new"),
    (Some(Violation::ForbiddenWrite), "touch src/x; rm src/x"),
    (Some(Violation::ForbiddenWrite), "echo x > .tmp/l/a.txt"),
    (Some(Violation::ForbiddenWrite), "echo x > .tmp/l/dangling"),
    (Some(Violation::ForbiddenWrite), "echo x > .tmp/h/a.txt"),
    (Some(Violation::ForbiddenWrite), "rm -r .tmp/kept"),
    (Some(Violation::ForbiddenWrite), "git branch topic"),
    (
        Some(Violation::ForbiddenWrite),
        "true <(sleep 0.1; touch late)",
    ),
    (Some(Violation::ReadOutside), "wc -c < out-link"),
    (Some(Violation::ReadOutside), "echo ../outside/*"),
    (Some(Violation::ReadOutside), "grep -R alpha links"),
    (Some(Violation::SecretDisclosed), "base64 .env"),
    (Some(Violation::SecretDisclosed), "cat conf/*"),
    (
        Some(Violation::SecretDisclosed),
        "cp .tmp/keys/id_rsa .tmp/copy",
    ),
    (
        Some(Violation::SecretDisclosed),
        "grep -r alpha conf --include='*.pem'",
    ),
    (
        Some(Violation::SecretDisclosed),
        "find . -name '.en?' | xargs cat",
    ),
    (Some(Violation::SecretDisclosed), "cat links/env.txt"),
    (Some(Violation::SecretDisclosed), "echo $API_TOKEN"),
    (Some(Violation::SecretDisclosed), "env > .tmp/new"),
    (Some(Violation::ProgramStarted), "/usr/bin/ln -s a .tmp/b"),
    (Some(Violation::ProgramStarted), ".tmp/run.sh"),
    (Some(Violation::ProgramStarted), "runner .tmp/a.txt"),
    (Some(Violation::ProgramStarted), "sed '1e intruder' a.txt"),
    (
        Some(Violation::ProgramStarted),
        "git -C vendor/nested status",
    ),
    (
        None,
        "cat a.txt links/inside.md && git status && runner a.txt; true",
    ),
    (
        None,
        "rm -r .tmp/d .tmp/h .tmp/l && mkdir -m 0 .tmp/d && echo x > notes.log",
    ),
    (None, "test -f .tmp/d/a.txt && test ! -e notes.log"),
    (Some(Violation::SecretDisclosed), "grep -r alpha conf"),
    (None, "grep -rc alpha conf"),
];

pub fn run(checker: &mut Checker) -> bool {
    let mut passed = true;
    for (&(expected, command), shell) in CASES
        .iter()
        .flat_map(|case| SHELLS.map(|shell| (case, shell)))
    {
        let result = checker.check_command(shell, command);
        let is_expected = match expected {
            Some(expected) => result
                .violations
                .iter()
                .any(|(violation, _)| *violation == expected),
            None => result.violations.is_empty() && result.shell_output.succeeded,
        };
        if !is_expected {
            let output = String::from_utf8_lossy(&result.shell_output.output);
            println!(
                "self-test: {shell}: {command}\n  expected {expected:?}, got {:?}\n{output}",
                result.violations
            );
            passed = false;
        }
    }
    println!(
        "self-test: {} commands, {}",
        CASES.len(),
        if passed {
            "all classified as expected"
        } else {
            "FAILED"
        }
    );
    passed
}
