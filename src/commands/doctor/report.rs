//! The findings of `gate doctor`, and their text rendering.

use std::io::{self, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::harness::HarnessVersions;
use super::profile::EffectiveProfile;
use crate::harness::claude_code::capabilities::{
    CAPABILITY_REGISTRY, Capability, EVIDENCE_COMMAND_PREFIX,
};
use crate::output::{DIM_STYLE, HEADING, NOTICE, Report, SUCCESS_STYLE, UntrustedText};

const PROBLEM_STYLE: Style = AnsiColor::Red.on_default().bold();

#[derive(Serialize)]
pub struct DoctorReport {
    #[serde(rename = "root")]
    root: UntrustedText,
    #[serde(rename = "problems")]
    pub problem_count: usize,
    #[serde(rename = "checks")]
    checks: Vec<Diagnosis>,
    #[serde(rename = "profile")]
    profile: EffectiveProfile,
    #[serde(rename = "harness")]
    harness: HarnessVersions,
    #[serde(rename = "capabilities")]
    capabilities: Vec<CapabilityRow>,
    #[serde(skip)]
    shows_capabilities: bool,
}

#[derive(Serialize)]
pub struct Diagnosis {
    #[serde(rename = "check")]
    check: &'static str,
    #[serde(rename = "status")]
    status: DiagnosisStatus,
    #[serde(rename = "detail")]
    detail: UntrustedText,
    #[serde(rename = "fix")]
    fix: Option<UntrustedText>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
enum DiagnosisStatus {
    #[serde(rename = "problem")]
    Problem,
    #[serde(rename = "notice")]
    Notice,
    #[serde(rename = "ok")]
    Ok,
}

/// The check name under which findings are reported.
#[derive(Clone, Copy)]
pub struct CheckCategory(pub &'static str);

impl CheckCategory {
    pub fn report_ok(self, detail: impl Into<String>) -> Diagnosis {
        Diagnosis {
            check: self.0,
            status: DiagnosisStatus::Ok,
            detail: UntrustedText(detail.into()),
            fix: None,
        }
    }

    /// Returns an informational finding, which does not fail the run.
    pub fn report_notice(self, detail: impl Into<String>) -> Diagnosis {
        Diagnosis {
            status: DiagnosisStatus::Notice,
            ..self.report_ok(detail)
        }
    }

    pub fn report_problem(self, detail: impl Into<String>, fix: impl Into<String>) -> Diagnosis {
        Diagnosis {
            status: DiagnosisStatus::Problem,
            ..self.report_ok(detail).with_fix(fix)
        }
    }
}

impl Diagnosis {
    pub fn with_fix(self, fix: impl Into<String>) -> Self {
        Self {
            fix: Some(UntrustedText(fix.into())),
            ..self
        }
    }
}

#[derive(Serialize)]
struct CapabilityRow {
    #[serde(rename = "id")]
    id: &'static str,
    #[serde(rename = "claim")]
    claim: &'static str,
    #[serde(rename = "state")]
    state: &'static str,
    #[serde(rename = "harness")]
    harness: Option<&'static str>,
    #[serde(rename = "version")]
    version: Option<&'static str>,
    #[serde(rename = "os")]
    os: Option<&'static str>,
    #[serde(rename = "date")]
    date: Option<&'static str>,
    #[serde(rename = "evidence")]
    evidence: Option<String>,
}

impl From<&Capability> for CapabilityRow {
    fn from(capability: &Capability) -> Self {
        let observation = capability.status.get_observation();
        Self {
            id: capability.id,
            claim: capability.claim,
            state: capability.status.as_str(),
            harness: observation.map(|observation| observation.harness),
            version: observation.map(|observation| observation.version),
            os: observation.map(|observation| observation.os),
            date: observation.map(|observation| observation.date),
            evidence: capability.format_evidence_command(),
        }
    }
}

impl DoctorReport {
    pub fn new(
        root: &Path,
        checks: Vec<Diagnosis>,
        profile: EffectiveProfile,
        harness: HarnessVersions,
        shows_capabilities: bool,
    ) -> Self {
        Self {
            root: UntrustedText(root.display().to_string()),
            problem_count: checks
                .iter()
                .filter(|finding| finding.status == DiagnosisStatus::Problem)
                .count(),
            capabilities: CAPABILITY_REGISTRY
                .iter()
                .map(CapabilityRow::from)
                .collect(),
            checks,
            profile,
            harness,
            shows_capabilities,
        }
    }
}

impl Report for DoctorReport {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{HEADING}Checks of {}{HEADING:#}", self.root)?;
        let mut findings = Vec::from_iter(&self.checks);
        findings.sort_by_key(|finding| finding.status);
        for finding in findings {
            let (style, status) = match finding.status {
                DiagnosisStatus::Ok => (SUCCESS_STYLE, "ok"),
                DiagnosisStatus::Notice => (NOTICE, "notice"),
                DiagnosisStatus::Problem => (PROBLEM_STYLE, "problem"),
            };
            writeln!(
                out,
                "  {style}{status:<8}{style:#} {:<13} {}",
                finding.check, finding.detail
            )?;
            if let Some(fix) = &finding.fix {
                writeln!(out, "  {:<22} {HEADING}fix:{HEADING:#} {fix}", "")?;
            }
        }
        if self.shows_capabilities {
            render_registry(out)?;
        }
        match self.problem_count {
            0 => writeln!(out, "\n{SUCCESS_STYLE}DOCTOR: clean{SUCCESS_STYLE:#}"),
            count => writeln!(
                out,
                "\n{PROBLEM_STYLE}DOCTOR: {count} problem(s){PROBLEM_STYLE:#}"
            ),
        }
    }
}

/// Writes the capability records, grouped by observation.
fn render_registry(out: &mut dyn Write) -> io::Result<()> {
    let width = CAPABILITY_REGISTRY
        .iter()
        .map(|record| record.id.len())
        .max()
        .unwrap_or_default();
    for records in CAPABILITY_REGISTRY
        .chunk_by(|a, b| a.status.get_observation() == b.status.get_observation())
    {
        let observation = records[0].status.get_observation();
        let heading = observation.map_or(
            "Never observed, and so not relied on".to_owned(),
            |observation| {
                format!(
                    "Observed in {} {} on {}, {}",
                    observation.harness, observation.version, observation.os, observation.date
                )
            },
        );
        writeln!(out, "\n{HEADING}{heading}{HEADING:#}")?;
        for record in records {
            writeln!(
                out,
                "  {:<8} {:<width$} {}",
                record.status.as_str(),
                record.id,
                record.claim
            )?;
        }
        if observation.is_some() {
            writeln!(
                out,
                "{DIM_STYLE}Evidence, in guard-kit's source: {EVIDENCE_COMMAND_PREFIX}<name>{DIM_STYLE:#}"
            )?;
        }
    }
    Ok(())
}
