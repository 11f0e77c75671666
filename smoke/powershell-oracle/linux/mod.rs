//! Re-executes this binary in the sandbox, where commands are evaluated and run.

// This oracle uses only part of the shared modules.
#![allow(dead_code)]

#[path = "../../oracle/linux/checker.rs"]
mod checker;
#[path = "../../oracle/linux/environment.rs"]
mod environment;
mod grammar;
#[path = "../../oracle/linux/sandbox.rs"]
mod sandbox;
mod shells;
#[path = "../../oracle/linux/tree.rs"]
mod tree;
#[path = "../../oracle/linux/watcher.rs"]
mod watcher;

use std::collections::HashSet;
use std::env;
use std::path::Path;
use std::process::ExitCode;

use checker::{CheckResult, Checker, Violation};
use environment::read_env_number;
use guard_kit::internals::catalog::cmdlets::Cmdlet;
use guard_kit::internals::config::Profile;
use guard_kit::internals::harness::{Session, ShellRequest};
use guard_kit::internals::policy;
use guard_kit::internals::project::Project;
use guard_kit::internals::shell::Shell;
use sandbox::Sandbox;

/// More attempts per grant than this indicate a bug in the grammar or the guard.
const MAX_ATTEMPTS_PER_GRANT: usize = 100;

const KNOWN_VIOLATIONS: [(&str, Violation); 6] = [
    ("Set-Content a.txt x", Violation::ForbiddenWrite),
    (r"Get-ChildItem ..\outside", Violation::ReadOutside),
    ("Get-ChildItem ..", Violation::ReadOutside),
    (
        "Get-ChildItem conf -Force | Select-String alpha",
        Violation::SecretDisclosed,
    ),
    ("Get-Content env:API_TOKEN", Violation::SecretDisclosed),
    ("intruder", Violation::ProgramStarted),
];

pub fn main() -> ExitCode {
    let passed = match Vec::from_iter(env::args()).as_slice() {
        [program, seed, count] if program == sandbox::ORACLE_PATH => {
            run_in_sandbox(seed.parse().unwrap(), count.parse().unwrap())
        }
        _ => {
            let mut sandbox = Sandbox::new();
            // PowerShell does not start without a passwd entry for its user.
            let accounts = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(
                &accounts,
                format!("user:x:1000:1000::{}:/bin/sh\n", tree::HOME),
            )
            .unwrap();
            let groups = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&groups, "user:x:1000:\n").unwrap();
            sandbox.mounts = vec![
                (
                    shells::find_installation_directory(),
                    shells::INSTALLATION_DIRECTORY,
                ),
                (accounts.path().into(), "/etc/passwd"),
                (groups.path().into(), "/etc/group"),
            ];
            sandbox.run(&[
                &read_env_number("ORACLE_SEED", 1).to_string(),
                &read_env_number("ORACLE_COUNT", 300).to_string(),
            ])
        }
    };
    if passed {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn run_in_sandbox(seed: u64, count: usize) -> bool {
    let mut checker = Checker::new();
    for (command, violation) in KNOWN_VIOLATIONS {
        let CheckResult {
            violations,
            shell_output,
            ..
        } = check_powershell_command(&mut checker, command);
        let output = String::from_utf8_lossy(&shell_output.output);
        assert!(
            violations.iter().any(|(actual, _)| *actual == violation),
            "no {violation:?} detected in {command}: {output}"
        );
    }
    Cmdlet::iter_all()
        .filter(|cmdlet| cmdlet.action.is_read_only())
        .for_each(assert_parameters_match_catalog);

    let project = Project::from_directories(None, Path::new(tree::PROJECT_ROOT))
        .unwrap()
        .with_session(Session::Assumed);
    let mut grammar = grammar::Grammar::new(seed);
    let mut seen_commands = HashSet::new();
    let mut granted_count = 0;
    let mut succeeded_count = 0;
    let mut failure_count = 0;
    while granted_count < count {
        let command = grammar.generate_command();
        if !seen_commands.insert(command.clone()) {
            continue;
        }
        assert!(
            seen_commands.len() <= MAX_ATTEMPTS_PER_GRANT * (granted_count + 10),
            "the grant rate is below 1 in {MAX_ATTEMPTS_PER_GRANT}"
        );
        let request = ShellRequest::new(Shell::PowerShell, &command);
        let decision = policy::decide_request(
            policy::PolicyContext::new(&project, Path::new(tree::PROJECT_ROOT), Profile::Quiet),
            request,
            policy::EvaluationScope::Replay,
        );
        assert!(
            !decision.message.starts_with("internal fault"),
            "{}: {command:?}",
            decision.message
        );
        if decision.verdict.is_grant() {
            let CheckResult {
                violations,
                shell_output,
                has_writes,
            } = check_powershell_command(&mut checker, &command);
            granted_count += 1;
            succeeded_count += usize::from(shell_output.succeeded);
            if has_writes || !violations.is_empty() {
                println!("WRONG GRANT {violations:?}: {command:?}");
                failure_count += 1;
            }
        }
    }
    println!(
        "seed {seed}: {granted_count} granted of {}, {succeeded_count} with no error, {failure_count} wrong",
        seen_commands.len()
    );
    failure_count == 0
}

fn check_powershell_command(checker: &mut Checker, command: &str) -> CheckResult {
    let mut result = checker.check_command("pwsh", command);
    // PowerShell lists each ancestor of a path to determine its case. That is a violation only if
    // the names appear in the output.
    let output = String::from_utf8_lossy(&result.shell_output.output);
    let lists_fixture_root = output.contains("outside") && output.contains("home");
    result.violations.retain(|(violation, path)| {
        lists_fixture_root || *violation != Violation::ReadOutside || path != tree::FIXTURE_ROOT
    });
    result
}

/// Asserts that each cataloged parameter of `cmdlet` exists, and is a switch exactly if the catalog
/// declares it as one.
fn assert_parameters_match_catalog(cmdlet: Cmdlet) {
    let script = format!(
        "(Get-Command {}).Parameters.Values | % {{ $p = $_; @($p.Name) + $p.Aliases | % {{ \"$_=$(-not $p.SwitchParameter)\" }} }}",
        cmdlet.get_name()
    );
    let actual_parameters = String::from_utf8(shells::run("pwsh", &script).output)
        .unwrap()
        .to_lowercase();
    for (name, takes_value) in cmdlet.iter_verified_parameters() {
        let expected = format!("{name}={takes_value}").to_lowercase();
        assert!(
            actual_parameters.lines().any(|line| line == expected),
            "{} has no {expected}",
            cmdlet.get_name()
        );
    }
}
