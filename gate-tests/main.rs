//! Integration tests that run the `gate` binary.

mod catalog;
mod checks;
mod cli;
mod contracts;
mod doctor;
mod guard;
mod harnesses;
mod history;
mod hooks;
mod io_errors;
#[cfg(unix)]
mod json_shapes;
mod layers;
mod limits;
mod manual;
mod overviews;
mod plans;
mod powershell_differential;
#[cfg(target_os = "linux")]
mod progress;
mod project_scope;
mod properties;
mod saves;
mod snapshot_faults;
mod snapshots_replace_guesses;
#[cfg(target_os = "linux")]
mod stored_formats;
mod support;
mod templates;
mod tools;
mod triage;
mod undo;
mod undo_index;
mod undo_merge;
mod walkthrough;
