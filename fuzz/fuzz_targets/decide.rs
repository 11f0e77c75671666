//! Fuzzes the full policy decision, for both shells under both profiles. The input is never
//! executed.
#![no_main]

use std::path::PathBuf;
use std::{env, fs};

use guard_kit::internals::config::Profile;
use guard_kit::internals::harness::{Session, ShellRequest};
use guard_kit::internals::policy::{self, Decision};
use guard_kit::internals::project::Project;
use guard_kit::internals::shell::Shell;
use guard_kit::internals::verdict::Verdict;

const SETTINGS: &str = r#"{"permissions": {
    "allow": ["Bash(make *)", "Bash(git *)", "Bash(find *)", "Bash(xargs *)", "Bash(./run.sh *)", "Bash(ls)"],
    "deny": ["Bash(git push *)", "Read(./private/**)"]
}}"#;

thread_local! {
    static PROJECT: Project = Project::from_directories(None, &create_fixture_directory()).unwrap().with_session(Session::Assumed);
}

/// Creates a fixture directory outside any repository, so that the guard does not spawn git.
fn create_fixture_directory() -> PathBuf {
    let root = env::temp_dir().join("guard-kit-fuzz");
    assert!(
        root.ancestors()
            .all(|directory| !directory.join(".git").exists())
    );
    let files = [
        "tracked.md",
        "run.sh",
        "src/main.rs",
        ".tmp/log",
        ".env",
        "private/a",
        "-n",
    ]
    .map(|name| (name, ""));
    for (name, content) in files
        .into_iter()
        .chain([(".claude/settings.json", SETTINGS)])
    {
        let path = root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    root
}

fn is_unambiguous(shell: Shell, command: &str) -> bool {
    let script = shell.parse_script(command);
    script.parse_error.is_none() && script.dialect_ambiguities.is_empty()
}

fn check_decision(request: ShellRequest, decision: &Decision) {
    assert!(
        !decision.message.starts_with("internal fault"),
        "{}",
        decision.message
    );
    if let Some(span) = decision.span {
        guard_kit_fuzz::check_span(request.command, span);
    }
    let command = decision.replacement.as_deref().unwrap_or(request.command);
    assert!(
        !decision.verdict.is_grant() || is_unambiguous(request.shell, command),
        "{command}"
    );
    assert!(
        decision.verdict != Verdict::Respell
            || request.shell.parse_script(command).parse_error.is_none(),
        "{command}"
    );
}

libfuzzer_sys::fuzz_target!(|command: &str| PROJECT.with(|project| {
    for shell in [Shell::Bash, Shell::PowerShell] {
        // Derive the flag from the input's length, so that seed files remain ordinary command text.
        let request = ShellRequest {
            is_background: command.len().is_multiple_of(4),
            ..ShellRequest::new(shell, command)
        };
        for profile in Profile::ALL {
            check_decision(
                request,
                &policy::decide_request(
                    policy::PolicyContext::new(project, project.root(), profile),
                    request,
                    policy::EvaluationScope::Full,
                ),
            );
        }
    }
}));
