//! Commands and hooks whose cost depends on the number or the size of predicted saves.

use std::fs;

use super::configuration::build_doctor_case;
use crate::case::{Case, Suite};
use crate::fixture::{Fixture, SHELL_GUARD, TIMEOUT_KNOBS};

const REMOVE_COMMAND: &str = "rm -r notes";

/// Writes new untracked files, and records a save for the call that removes them.
fn record_removal(fixture: &mut Fixture, file_count: usize) {
    fixture.write_files("notes", file_count);
    fixture.start_bash_call(REMOVE_COMMAND);
    remove_notes(fixture);
}

fn remove_notes(fixture: &Fixture) {
    let directory = fixture.repo.resolve_path("notes");
    if directory.exists() {
        fs::remove_dir_all(directory).unwrap();
    }
}

fn create_saves(fixture: &mut Fixture, save_count: usize, file_count: usize) {
    let knobs = format!("{TIMEOUT_KNOBS}GUARD_KIT_SNAPSHOTS = off\n");
    fixture.repo.write_user_knobs(&knobs);
    for _ in 0..save_count {
        record_removal(fixture, file_count);
    }
}

/// `get_file_count` returns the number of files in a new save.
fn list_cases(get_file_count: fn(&Fixture) -> usize) -> [Case; 8] {
    [
        Case::new("saved"),
        Case::new("saved")
            .with_operands("ID", |fixture| vec![fixture.read_first_id("saved --json")]),
        Case::new("history").expect_output(REMOVE_COMMAND),
        build_doctor_case(),
        Case::new("restore --dry-run"),
        Case::new("restore").with_setup(|fixture| remove_notes(fixture)),
        Case::new("saved --forget").with_operands("ID", move |fixture| {
            remove_notes(fixture);
            record_removal(fixture, get_file_count(fixture));
            vec![fixture.read_first_id("saved --json")]
        }),
        Case::from_payload(SHELL_GUARD, "save", move |fixture| {
            remove_notes(fixture);
            fixture.write_files("notes", get_file_count(fixture));
            fixture.build_bash_call(REMOVE_COMMAND)
        })
        .expect_output("To undo"),
    ]
}

pub fn list_suites() -> [Suite; 2] {
    [
        Suite::new(
            100,
            "saves",
            |fixture| create_saves(fixture, fixture.size, 3),
            list_cases(|_| 3),
        ),
        Suite::new(
            200,
            "saved files",
            |fixture| create_saves(fixture, 1, fixture.size),
            list_cases(|fixture| fixture.size),
        ),
    ]
}
