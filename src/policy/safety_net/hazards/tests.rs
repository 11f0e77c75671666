//! Runs `guard-tests/net-cases.tsv`, and the cases that depend on the repository or the groups.

use std::fs;
use std::path::Path;

use super::HazardFinding;
use crate::analysis::analyze_script;
use crate::catalog::Hazard;
use crate::config::Knobs;
use crate::policy::ProjectHost;
use crate::project::Project;
use crate::shell::Shell;
use crate::workspace::Roots;

/// Creates a project on `branch` under `temp_dir`. Its remote's default branch is `develop`.
fn create_project(temp_dir: &Path, branch: &str) -> Project {
    let git = temp_dir.join("repo/.git");
    fs::create_dir_all(git.join("refs/remotes/origin")).unwrap();
    fs::write(git.join("HEAD"), format!("ref: refs/heads/{branch}\n")).unwrap();
    fs::write(
        git.join("refs/remotes/origin/HEAD"),
        "ref: refs/remotes/origin/develop\n",
    )
    .unwrap();
    Project::new(Roots::find(None, &temp_dir.join("repo")), Knobs::default())
}

fn find_first_hazard(
    project: &Project,
    shell: Shell,
    command: &str,
    disabled_hazards: &[Hazard],
) -> Option<HazardFinding> {
    let trace = analyze_script(
        &shell.parse_script(command),
        project.root(),
        project.root(),
        &ProjectHost::new(project),
    );
    super::find_hazards(command, &trace, project, disabled_hazards)
        .into_iter()
        .next()
}

#[test]
fn net_cases_match_expected_verdicts() {
    let temp_dir = tempfile::tempdir().unwrap();
    let project = create_project(temp_dir.path(), "main");
    let table = include_str!("../../../../guard-tests/net-cases.tsv");
    let rows = table
        .lines()
        .filter(|row| !row.starts_with('#'))
        .filter_map(|row| row.split_once('\t'));
    let mut mismatches = Vec::new();
    for (verdict, command) in rows {
        let has_hazard =
            find_first_hazard(&project, Shell::Bash, &command.replace("@NL@", "\n"), &[]).is_some();
        if has_hazard != (verdict == "ask") {
            mismatches.push(format!("{verdict}\t{command}"));
        }
    }
    assert!(mismatches.is_empty(), "{}", mismatches.join("\n"));
}

#[test]
fn force_with_lease_asks_only_on_default_branch() {
    for (branch, command, should_ask) in [
        ("topic", "git push --force-with-lease", false),
        ("topic", "git push --force-with-lease origin HEAD", false),
        (
            "topic",
            "git push --force-with-lease origin HEAD:develop",
            true,
        ),
        (
            "topic",
            "git switch develop && git push --force-with-lease",
            true,
        ),
        ("topic", "git push origin :refs/heads/develop", true),
        ("develop", "git push --force-with-lease", true),
        (
            "develop",
            "git checkout -b topic && git push --force-with-lease",
            false,
        ),
    ] {
        let temp_dir = tempfile::tempdir().unwrap();
        assert_eq!(
            find_first_hazard(
                &create_project(temp_dir.path(), branch),
                Shell::Bash,
                command,
                &[]
            )
            .is_some(),
            should_ask,
            "{branch}: {command}"
        );
    }
}

#[test]
fn disabled_group_does_not_hide_later_hazard() {
    let temp_dir = tempfile::tempdir().unwrap();
    let project = create_project(temp_dir.path(), "main");
    let command = "dropdb app; docker volume rm data";
    let finding = find_first_hazard(&project, Shell::Bash, command, &[Hazard::Databases]).unwrap();
    assert_eq!(
        (
            finding.hazard,
            &command[finding.span.start..finding.span.end]
        ),
        (Hazard::Containers, "docker volume rm data")
    );
    assert_eq!(
        finding.message,
        "`docker volume rm data` deletes volumes and the data in them. No copy of that data can be kept \
         here. Leave it in place, or have the user approve it."
    );
    assert_eq!(
        find_first_hazard(&project, Shell::Bash, command, &Hazard::ALL),
        None
    );
}

#[test]
fn powershell_commands_report_catalog_hazards() {
    let temp_dir = tempfile::tempdir().unwrap();
    let project = create_project(temp_dir.path(), "main");
    for command in [
        "git push -f",
        "npx.cmd prisma migrate reset",
        "& taskkill.exe /F /IM node.exe",
        r"cmd /c rd /s /q C:\",
    ] {
        assert!(
            find_first_hazard(&project, Shell::PowerShell, command, &[]).is_some(),
            "{command}"
        );
    }
    assert_eq!(
        find_first_hazard(&project, Shell::PowerShell, "docker compose down", &[]),
        None
    );
}
