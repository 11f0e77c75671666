//! `gate doctor`: checks that the guard is installed and works in this project. A hook that cannot
//! start allows every call without reporting an error.

mod contract;
mod harness;
mod hooks;
mod other_harnesses;
mod probe;
pub(super) mod profile;
mod project;
mod report;
mod sandbox;
mod saves;
mod snapshots;

use std::process::ExitCode;

use anyhow::Result;

use super::format_project_path;
use crate::config::Profile;
use crate::harness::claude_code::registration::{self, SHELL_GUARD};
use crate::output::Report;
use crate::output::progress::ProgressBar;
use crate::project::{Project, find_launch_dir, resolve_working_directory};
use report::DoctorReport;

#[derive(clap::Args)]
pub struct Args {
    /// Also list what gate relies on in the harness, with the evidence
    #[arg(long)]
    capabilities: bool,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let progress = ProgressBar::new_indeterminate("Checking");
    // An invalid knob line is reported as a finding, and the other checks ignore it.
    let project =
        Project::load_ignoring_errors(find_launch_dir(), &resolve_working_directory(None));
    let registrations = registration::find_registrations(project.settings(), project.root());
    let guard = registrations
        .iter()
        .find(|registration| registration.hook_name == SHELL_GUARD);
    let profile = profile::EffectiveProfile::from_registration(&project, guard);
    let harness = harness::HarnessVersions::detect();

    let installed_harnesses = other_harnesses::find_installed_harnesses(&project);
    // Skip the Claude Code checks for a user who has only another harness.
    let uses_claude_code = harness.is_installed()
        || guard.is_some()
        || !installed_harnesses
            .iter()
            .any(other_harnesses::InstalledHarness::is_registered);

    let mut checks = if uses_claude_code {
        hooks::check_registrations(&project, &registrations)
    } else {
        Vec::new()
    };
    checks.extend(probe::probe_registrations(
        &project,
        &registrations,
        project.get_config_error(),
    ));
    checks.push(profile.to_diagnosis());
    checks.extend(project::check_knob_files(&project));
    checks.extend(project::check_acceptance(&project));
    checks.extend(contract::check_contract(&project));
    checks.extend(project::check_settings_files(&project));
    // Only a guard under `strict` routinely steers the agent to a scratch dir or to this binary.
    let is_steering = guard.is_some() && profile.name == Profile::Strict;
    checks.extend(project::check_ignored_paths(
        &project,
        &registrations,
        is_steering,
    ));
    if guard.is_some() {
        checks.extend(project::check_tool_steers(&project, profile.name, &harness));
    }
    if is_steering {
        checks.extend(project::check_steered_binary(&project));
    }
    checks.extend(project::check_scratch_run_grant(&project, is_steering));
    checks.extend(saves::check_saves(&project));
    checks.extend(saves::report_history_range(&project));
    checks.extend(snapshots::check_snapshots(&project));
    if uses_claude_code {
        checks.extend(sandbox::check_sandbox(&project));
        checks.push(harness.to_diagnosis());
    }
    checks.extend(
        installed_harnesses
            .iter()
            .flat_map(|other| other.check_hooks(&project)),
    );
    drop(progress);

    let report = DoctorReport::new(project.root(), checks, profile, harness, args.capabilities);
    let exit_code = report.print(args.json)?;
    Ok(if report.problem_count > 0 {
        ExitCode::FAILURE
    } else {
        exit_code
    })
}
