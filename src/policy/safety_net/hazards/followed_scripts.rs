//! Selects the hazards in followed scripts that need approval.

use std::collections::BTreeSet;
use std::path::Path;

use super::paths::{self, REMOVES_ROOT};
use super::{HazardFinding, find_hazards_in_steps};
use crate::analysis::{ScriptOrigin, Step, Trace, format_word_for_display};
use crate::catalog::languages::snippet;
use crate::catalog::{ExecutionHost, Hazard};
use crate::git::repository::Repository;
use crate::policy::safety_net::targets::resolve_snippet_path;
use crate::project::Project;

/// Returns the first finding in each hazard group that is not in `ignored_hazards`. The removal of
/// a home directory or a root counts in any script. The other hazards count in a git alias and in an
/// uncommitted file. `scripts::find_loss` reports those of a package script.
pub fn find_script_hazards(
    source: &str,
    trace: &Trace,
    project: &Project,
    ignored_hazards: &[Hazard],
) -> Vec<HazardFinding> {
    let mut ignored_hazards = ignored_hazards.to_vec();
    let mut findings = Vec::new();
    if !ignored_hazards.contains(&Hazard::System)
        && let Some(step) = trace
            .steps
            .iter()
            .find(|step| step.script_index.is_some() && removes_root(trace, step, project))
    {
        let finding = HazardFinding::new(Hazard::System, step, REMOVES_ROOT.description);
        findings.push(add_script_name(finding, trace, step));
        ignored_hazards.push(Hazard::System);
    }
    // Checking whether a file is committed spawns git, so that is done only after a finding.
    let mut excluded_origins = BTreeSet::new();
    for origin in &trace.scripts {
        if matches!(origin, ScriptOrigin::PackageScript { .. }) {
            excluded_origins.insert(origin);
        }
    }
    loop {
        let candidates = find_hazards_in_steps(source, trace, project, &ignored_hazards, |step| {
            get_origin(trace, step).is_some_and(|origin| !excluded_origins.contains(origin))
        });
        let committed_origin = candidates
            .iter()
            .filter_map(|(step, _)| get_origin(trace, step))
            .find(|origin| matches!(origin, ScriptOrigin::File(file) if is_committed(file)));
        let Some(origin) = committed_origin else {
            for (step, finding) in candidates {
                findings.push(add_script_name(finding, trace, step));
            }
            return findings;
        };
        excluded_origins.insert(origin);
    }
}

fn get_origin<'t>(trace: &'t Trace, step: &Step) -> Option<&'t ScriptOrigin> {
    trace.scripts.get(step.script_index?)
}

/// Returns true if `step` removes the home directory, a root or a system directory.
fn removes_root(trace: &Trace, step: &Step, project: &Project) -> bool {
    let earlier_steps = trace.get_steps_before(step.id);
    if paths::find_losses(earlier_steps, step, project).any(|loss| loss == REMOVES_ROOT) {
        return true;
    }
    step.machine == ExecutionHost::Local
        && step.find_inline_code(earlier_steps).is_some_and(|text| {
            snippet::list_exact_removals(&text)
                .into_iter()
                .any(|word| paths::is_critical_path(&resolve_snippet_path(step, word)))
        })
}

/// Returns true if `file` has the same content in `HEAD`.
fn is_committed(file: &Path) -> bool {
    let Some(repository) = file.parent().and_then(Repository::discover) else {
        return false;
    };
    file.symlink_metadata()
        .is_ok_and(|metadata| repository.find_committed_blob(file, &metadata).is_some())
}

/// Prefixes the message of `finding` with the script that contains `step`.
fn add_script_name(finding: HazardFinding, trace: &Trace, step: &Step) -> HazardFinding {
    let (kind, name) = match get_origin(trace, step) {
        Some(ScriptOrigin::File(file)) => (
            "script",
            file.file_name().unwrap_or_default().to_string_lossy(),
        ),
        Some(ScriptOrigin::PackageScript { name, .. }) => ("package script", name.into()),
        Some(ScriptOrigin::GitAlias(name)) => ("git alias", name.into()),
        None => return finding,
    };
    let name = format_word_for_display(&name, 80);
    HazardFinding {
        message: format!("In the {kind} `{name}`: {}", finding.message),
        ..finding
    }
}
