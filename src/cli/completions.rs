//! `gate completions`: a shell's completion script.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap_complete::Shell;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will load the script
    #[arg(value_name = "shell")]
    shell: Shell,
}

pub fn run(Args { shell }: Args) -> Result<ExitCode> {
    // The generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::build_command_tree(), "gate", &mut script);
    io::stdout().write_all(&script)?;
    Ok(ExitCode::SUCCESS)
}
