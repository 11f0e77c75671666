//! Compares the installed harness with the version that the capability registry observed.

use std::env::consts::OS;
use std::process::Command;

use serde::Serialize;

use super::probe;
use super::report::{CheckCategory, Diagnosis};
use crate::harness::claude_code::capabilities::CURRENT_OBSERVATION;
use crate::text;

const HARNESS: CheckCategory = CheckCategory("harness");

#[derive(Serialize)]
pub struct HarnessVersions {
    #[serde(rename = "name")]
    name: &'static str,
    #[serde(rename = "observed")]
    observed: &'static str,
    #[serde(rename = "installed")]
    installed: Option<String>,
}

impl HarnessVersions {
    pub fn detect() -> Self {
        Self {
            name: CURRENT_OBSERVATION.harness,
            observed: CURRENT_OBSERVATION.version,
            installed: query_installed_version(),
        }
    }

    pub fn is_installed(&self) -> bool {
        self.installed.is_some()
    }

    /// Returns true if the harness is installed, on the operating system that the registry
    /// describes.
    pub fn is_installed_on_observed_os(&self) -> bool {
        self.installed.is_some() && OS == CURRENT_OBSERVATION.os
    }

    pub fn to_diagnosis(&self) -> Diagnosis {
        let Self {
            name,
            observed,
            installed,
        } = self;
        let installed_description = match installed {
            Some(version) if version == observed && OS == CURRENT_OBSERVATION.os => {
                return HARNESS.report_ok(format!("{name} {version} is the observed version"));
            }
            Some(version) => format!("{name} {version} is installed on {OS}"),
            None => "no claude on PATH gives a version".to_owned(),
        };
        HARNESS.report_notice(format!(
            "{installed_description}, and the records are of {observed} on {}: they may not hold",
            CURRENT_OBSERVATION.os
        ))
    }
}

fn query_installed_version() -> Option<String> {
    let output = probe::run_with_input(
        Command::new(which::which("claude").ok()?).arg("--version"),
        "",
    )
    .ok()?;
    let version = output
        .stdout
        .split([' ', '\r', '\n'])
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'))?;
    Some(text::truncate_for_display(version, 40))
}
