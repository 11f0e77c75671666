//! `--emit md-section`: prints one section of a Markdown file.

use std::io::{self, BufWriter, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow};

use crate::fs::{read_text, resolve_symlinks};
use crate::markdown;
use crate::project::{Project, resolve_working_directory};

#[derive(clap::Args)]
pub struct Args {
    /// The Markdown file
    #[arg(value_name = "file")]
    file: PathBuf,
    /// The heading's text, in any case
    #[arg(value_name = "heading", allow_hyphen_values = true)]
    heading: String,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let file = args.file.display();
    // This command is meant to be allowlisted, so it reads only what a granted call could.
    let resolved_path = (Project::open()?.path_policy())
        .check_read(
            &resolve_symlinks(&resolve_working_directory(None)),
            &args.file.to_string_lossy(),
        )
        .map_err(|violation| anyhow!("{file} is refused, because it {violation}"))?;
    let document = read_text(&resolved_path).with_context(|| format!("cannot read {file}"))?;
    let section = markdown::find_section(&document, &args.heading)
        .with_context(|| format!("{file} has no heading '{}'", args.heading))?;
    let mut out = BufWriter::new(io::stdout().lock());
    super::write_lines(&mut out, "", section)?;
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}
