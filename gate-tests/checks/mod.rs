//! Tests `check-door-binding` and `check-guard-registration`.

mod door_binding;
mod guard_registration;

use std::path::Path;

use crate::support::{ProcessOutput, Repo};

/// Creates a repository that tracks a copy of the fixture tree `gate-tests/checks/<name>`.
fn create_fixture_repo(name: &str) -> Repo {
    fn copy_directory(repo: &Repo, source: &Path, destination: &str) {
        for entry in source.read_dir().unwrap().map(Result::unwrap) {
            let destination = format!("{destination}{}", entry.file_name().display());
            if entry.path().is_dir() {
                copy_directory(repo, &entry.path(), &format!("{destination}/"));
            } else {
                repo.write(&destination, std::fs::read(entry.path()).unwrap());
            }
        }
    }
    let repo = Repo::new();
    copy_directory(
        &repo,
        &Path::new(env!("CARGO_MANIFEST_DIR"))
            .join("gate-tests/checks")
            .join(name),
        "",
    );
    repo.run_git(&["add", "-A"]);
    repo
}

/// Returns the source location and assertion id of each finding in `output`, such as `README.md:3: [A]`.
#[track_caller]
fn parse_findings(output: &ProcessOutput) -> Vec<&str> {
    assert_eq!((output.code, &*output.stderr), (1, ""), "{output:?}");
    let finding_lines = output
        .stdout
        .lines()
        .skip(1)
        .filter(|line| !line.starts_with("   "));
    finding_lines
        .map(|line| line[..=line.find(']').unwrap()].trim())
        .collect()
}
