//! Detects a `package.json` script that runs a hazardous command.

use super::find_catalog_losses;
use crate::analysis::{Step, analyze_script};
use crate::catalog::command_line::PackageScript;
use crate::catalog::{ExecutionHost, Loss};
use crate::fs::read_text_with_limit;
use crate::policy::ProjectHost;
use crate::project::Project;
use crate::shell::Shell;
use crate::word_set::WordSet;

/// Only a script with one of these in its name is looked up, so that `npm test` reads no file.
const DESTRUCTIVE_SCRIPT_KEYWORDS: WordSet = WordSet::new(
    "db database migrate push seed reset clean drop wipe nuke fresh purge destroy remove down teardown \
     publish release",
);
const MAX_MANIFEST_BYTES: u64 = 1 << 20;

pub fn find_loss(step: &Step, project: &Project) -> Option<Loss> {
    if step.machine != ExecutionHost::Local {
        return None;
    }
    let PackageScript { name, options } = step.as_command_line().parse_package_script()?;
    if !name
        .split([':', '-', '_'])
        .any(|part| DESTRUCTIVE_SCRIPT_KEYWORDS.contains(part))
    {
        return None;
    }
    if name.contains("test") || name.contains("e2e") {
        return None;
    }
    let directory = step.resolve_path(".");
    let manifest = directory.ancestors().find_map(|ancestor| {
        read_text_with_limit(&ancestor.join("package.json"), MAX_MANIFEST_BYTES).ok()
    })?;
    let package: serde_json::Value = serde_json::from_str(&manifest).ok()?;
    let options = options.join(" ");
    let script = format!("{} {options}", package["scripts"][name].as_str()?);
    let steps = analyze_script(
        &Shell::Bash.parse_script(&script),
        &directory,
        &directory,
        &ProjectHost::new(project),
    )
    .steps;
    steps
        .iter()
        .enumerate()
        .find_map(|(index, inner)| find_catalog_losses(&steps[..index], inner, project).next())
}
