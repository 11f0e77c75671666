//! Renders the comparison report as text.

use std::fmt::{self, Display};
use std::io::{self, Write};

use super::{
    BroadEntry, ComparisonReport, MissingScriptEntry, OpenEndedEntry, RedundantEntry, UnusableEntry,
};
use crate::output::{HEADING, Report, SUCCESS_STYLE, write_section};

const NARROWING_HINT: &str = "Replace each with entries that name a script or a subcommand.";

impl Report for ComparisonReport {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self {
            committed, overlay, ..
        } = self;
        writeln!(
            out,
            "{HEADING}compare-settings-allow (advisory){HEADING:#}: {overlay} against {committed}"
        )?;
        if self.is_compared {
            self.write_local_entries(out)?;
        } else {
            writeln!(out, "no {overlay} — nothing to compare")?;
        }
        write_section(
            out,
            &format!(
                "Open-ended in {committed}: these let the agent choose the code that runs, for everyone"
            ),
            &self.committed_open_ended,
            NARROWING_HINT,
        )
    }
}

impl ComparisonReport {
    fn write_local_entries(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self {
            scripts_checked,
            probe_count: probes,
            ..
        } = self;
        if self.redundant.is_empty() {
            writeln!(
                out,
                "\n{SUCCESS_STYLE}no redundant local entries{SUCCESS_STYLE:#}"
            )?;
        }
        write_section(
            out,
            "Redundant: a committed entry already grants these",
            &self.redundant,
            "Prune them.",
        )?;

        if self.missing_scripts.is_empty() {
            writeln!(
                out,
                "\n{SUCCESS_STYLE}no dead-path local entries ({scripts_checked} checked){SUCCESS_STYLE:#}"
            )?;
        }
        write_section(
            out,
            "Dead paths: these name a missing script",
            &self.missing_scripts,
            "Prune them, or correct the path.",
        )?;

        // Without probes no check was made, so no clean result is reported.
        if *probes > 0 && self.narrowing.is_empty() && self.declared.is_empty() {
            writeln!(
                out,
                "\n{SUCCESS_STYLE}no over-broad local entries ({probes} probe(s) tried){SUCCESS_STYLE:#}"
            )?;
        }
        write_section(
            out,
            "Narrowing candidates: these would allow a call that you marked as bad",
            &self.narrowing,
            "Narrow each entry, or record that its breadth is intended, in the committed knob file:\n\
             GUARD_KIT_BREADTH_DECLARED[<entry>] = <reason>",
        )?;
        write_section(
            out,
            "Declared intended",
            &self.declared,
            "These rulings live in the committed knob file. One lapses when its entry is spelled differently.",
        )?;
        write_section(
            out,
            "Open-ended: these let the agent choose the code that runs",
            &self.open_ended,
            NARROWING_HINT,
        )?;
        write_section(out, "Junk", &self.unusable, "Prune them.")
    }
}

impl Display for RedundantEntry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ⊆ {}", self.entry, self.covered_by)
    }
}

impl Display for MissingScriptEntry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} — no such file: {}", self.entry, self.path)
    }
}

impl Display for BroadEntry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} ⊇ {}", self.entry, self.probe)?;
        self.reason
            .iter()
            .try_for_each(|reason| write!(f, " — {reason}"))
    }
}

impl Display for OpenEndedEntry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.entry.fmt(f)
    }
}

impl Display for UnusableEntry {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:.120} — {}", self.entry, self.reason)
    }
}
