//! `gate knob-values`: prints the named knobs as the project resolves them.

use std::process::ExitCode;

use anyhow::{Result, anyhow};

use crate::config::table::{self, ConfigFileKind, Knob};
use crate::project::{Project, find_launch_dir, resolve_working_directory};

#[derive(clap::Args)]
pub struct Args {
    /// A knob, as `gate knobs` names it
    #[arg(value_name = "name", required = true)]
    names: Vec<String>,
}

pub fn run(Args { names }: Args) -> Result<ExitCode> {
    let requested_knobs = names
        .iter()
        .map(|name| {
            Knob::from_name(name).ok_or_else(|| anyhow!(table::format_unknown_knob_error(name)))
        })
        .collect::<Result<Vec<_>>>()?;
    // Check only the files that the requested knobs need. The SDK file is always needed, because
    // defaults derive from it.
    let file_kinds: Vec<_> = ConfigFileKind::ALL
        .into_iter()
        .filter(|kind| {
            *kind == ConfigFileKind::Sdk
                || requested_knobs.iter().any(|knob| knob.belongs_to(*kind))
        })
        .collect();
    let project =
        Project::load_ignoring_errors(find_launch_dir(), &resolve_working_directory(None));
    project.knobs.check_errors(&file_kinds)?;
    super::warn_unaccepted_settings(&project)?;
    super::knobs::print_knobs(&requested_knobs, &project.knobs)
}
