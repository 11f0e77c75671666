//! Prints a check's result: a summary line with exit code 0, or its findings with exit code 1.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::text;

pub fn print_findings(label: &str, findings: &[String], summary: &str) -> Result<ExitCode> {
    let mut out = io::stdout().lock();
    if findings.is_empty() {
        writeln!(out, "{label}: clean ({summary})")?;
        return Ok(ExitCode::SUCCESS);
    }
    // Ignore write errors, so that a broken pipe does not turn the failure into exit code 0.
    let _ = writeln!(out, "{label}: {} finding(s)", findings.len()).and_then(|()| {
        let mut lines = findings.iter().flat_map(|finding| finding.lines());
        lines.try_for_each(|line| writeln!(out, "  {}", text::escape_for_display(line)))
    });
    Ok(ExitCode::FAILURE)
}
