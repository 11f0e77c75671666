//! `gate trust`: shows what a project's knob files widen or run, and records the user's acceptance.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::config::{Knobs, WideningSettings};
use crate::path;
use crate::project::{
    GUARD_CONFIG_FILE_KINDS, acceptance, find_launch_dir, resolve_working_directory, rule_files,
};
use crate::state::trust;
use crate::text::escape_for_display;
use crate::workspace::Roots;

#[derive(clap::Args)]
pub struct Args {
    /// Accept without being asked
    #[arg(long, conflicts_with = "revoke")]
    yes: bool,
    /// Withdraw the acceptance, in every worktree of this repository
    #[arg(long)]
    revoke: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let roots = Roots::find(
        find_launch_dir().as_deref(),
        &resolve_working_directory(None),
    );
    let mut out = io::stdout().lock();
    if args.revoke {
        let revoked = trust::revoke_acceptance(&roots).context("cannot remove the acceptance")?;
        writeln!(
            out,
            "{}",
            if revoked {
                "Revoked."
            } else {
                "Nothing had been accepted here."
            }
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    let knobs = Knobs::load(&roots.root);
    knobs.check_errors(&GUARD_CONFIG_FILE_KINDS)?;
    let proposals = knobs.list_widening_settings();
    if proposals.is_empty() {
        writeln!(
            out,
            "Nothing to accept: this project's knobs widen nothing and run nothing."
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    // Compute the digests before prompting, so that an edit made during the prompt is not accepted.
    let digests = proposals
        .iter()
        .map(|proposal| acceptance::compute_proposal_digest(&roots, proposal))
        .collect();
    let root = roots.root.to_string_lossy();
    writeln!(
        out,
        "{} asks to widen a grant, weaken a protection, move a file or run a program:",
        escape_for_display(&root)
    )?;
    proposals
        .iter()
        .try_for_each(|proposal| write_proposal(&mut out, &roots, proposal))?;
    if !args.yes
        && !acceptance::is_accepted(&roots, &proposals)
        && !prompt_for_confirmation(&mut out, "Accept", "accepted")?
    {
        writeln!(out, "Not accepted.")?;
        return Ok(ExitCode::from(1));
    }
    trust::record_acceptance(&roots, digests).context("cannot record the acceptance")?;
    writeln!(
        out,
        "\nAccepted, until any of this changes. `gate trust --revoke` undoes it."
    )?;
    Ok(ExitCode::SUCCESS)
}

fn write_proposal(
    out: &mut impl Write,
    roots: &Roots,
    proposal: &WideningSettings,
) -> io::Result<()> {
    let file = path::to_slash_string(
        proposal
            .file
            .strip_prefix(&roots.root)
            .unwrap_or(proposal.file),
    );
    writeln!(out)?;
    for (line, setting) in &proposal.lines {
        writeln!(
            out,
            "  {}:{line}: {}",
            escape_for_display(&file),
            escape_for_display(setting)
        )?;
    }
    if !proposal.command.is_empty() {
        writeln!(
            out,
            "\n  That command runs as you before every shell call, and may grant any of them."
        )?;
    }
    for (script, digest) in acceptance::compute_rule_file_digests(roots, proposal) {
        writeln!(
            out,
            "  Read {} first (BLAKE3 {digest:.16}).",
            escape_for_display(script)
        )?;
    }
    match rule_files::find_missing_script(&proposal.command, &roots.root) {
        Some(script) => writeln!(out, "  {} does not exist.", escape_for_display(script)),
        None => Ok(()),
    }
}

pub(super) fn prompt_for_confirmation(
    out: &mut impl Write,
    verb: &str,
    participle: &str,
) -> Result<bool> {
    ensure!(
        io::stdin().is_terminal(),
        "not {participle}: there is no terminal to ask on. Run it in one, or pass --yes"
    );
    write!(out, "\n{verb}? [y/N] ")?;
    out.flush()?;
    let mut response = String::new();
    io::stdin().read_line(&mut response)?;
    Ok(matches!(
        response.trim().to_ascii_lowercase().as_str(),
        "y" | "yes"
    ))
}
