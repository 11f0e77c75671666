//! `gate self-test`: tests the shell guard against the decision tables, and the project's rule
//! command against the project's table. The commands in the rows are never executed.

mod consumer_suite;
mod kit_suite;
mod response;
mod sandbox;
pub mod table;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::checks::tree;
use crate::config::Knobs;
use crate::hooks::NoArgs;
use crate::project::{self, Project};
use crate::text;
use crate::workspace::Roots;
use consumer_suite::ConsumerSuite;
pub use kit_suite::TABLES;
pub use response::HookResponse;

/// The result of one test suite.
#[derive(Default)]
struct SuiteResult {
    row_count: usize,
    mismatches: Vec<String>,
}

pub fn run(_: NoArgs) -> Result<ExitCode> {
    // Test the tree that contains the working directory, even inside an agent's session.
    let roots = Roots::find(None, &project::resolve_working_directory(None));
    // Running the tests implies consent to run the rule command, even if it has not been accepted.
    let knobs = Knobs::load_without_trust_check(&roots.root, &project::GUARD_CONFIG_FILE_KINDS)?;
    let project = Project::new(roots, knobs);
    let binary = env::current_exe().context("cannot find the running binary")?;
    let consumer = ConsumerSuite::from_project(&project)?;
    let directory = tree::find_guard_kit_root(project.root(), &project.knobs)?
        .map(|kit| kit.join("guard-tests"));

    let SuiteResult {
        row_count: rows,
        mut mismatches,
    } = kit_suite::run(&binary, directory.as_deref())?;
    let source = directory.map_or("the built-in tables".to_owned(), |dir| {
        dir.strip_prefix(project.root())
            .unwrap_or(&dir)
            .display()
            .to_string()
    });
    let mut counts = format!("{rows} case(s) from {source}");
    if let Some(suite) = consumer {
        let suite_result = suite.run(&binary);
        counts += &format!(
            "; {} consumer case(s) from {}",
            suite_result.row_count, suite.table_path
        );
        mismatches.extend(suite_result.mismatches);
    }

    let mut out = io::stdout().lock();
    for mismatch in &mismatches {
        writeln!(out, "FAIL {}", text::escape_for_display(mismatch))?;
    }
    let state = match mismatches.len() {
        0 => "clean".to_owned(),
        count => format!("{count} mismatch(es)"),
    };
    writeln!(
        out,
        "GUARD-TESTS: {state} ({})",
        text::escape_for_display(&counts)
    )?;
    Ok(ExitCode::from(u8::from(!mismatches.is_empty())))
}
