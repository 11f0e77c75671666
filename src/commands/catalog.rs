//! `gate catalog`: prints the programs and options that can be granted.

use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use crate::catalog::{self, ProgramDescription, ProgramGroup};
use crate::project::Project;

const MAX_LINE_WIDTH: usize = 100;
const INDENT: &str = "      ";

#[derive(clap::Args)]
pub struct Args {
    /// Print one JSON array, with an object for each entry
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let disabled_groups = Project::open()?.config.disabled_catalog_groups;
    let mut entries: Vec<ProgramDescription> = catalog::iter_descriptions().collect();
    entries.sort_by_key(|entry| (entry.group, entry.program, entry.subcommand));

    let mut out = BufWriter::new(io::stdout().lock());
    if args.json {
        let objects: Value = entries
            .iter()
            .map(|entry| entry_to_json(entry, is_group_enabled(entry.group, &disabled_groups)))
            .collect();
        writeln!(out, "{objects}")?;
    } else {
        for entries in entries.chunk_by(|a, b| a.group == b.group) {
            let group = entries[0].group;
            let note = if is_group_enabled(group, &disabled_groups) {
                ""
            } else {
                " (switched off by GUARD_KIT_CATALOG_OFF)"
            };
            writeln!(out, "{}{note}", group.name())?;
            entries
                .iter()
                .try_for_each(|entry| write_entry(&mut out, entry))?;
        }
    }
    out.flush()?;
    Ok(ExitCode::SUCCESS)
}

fn is_group_enabled(group: ProgramGroup, disabled_groups: &[String]) -> bool {
    !disabled_groups.iter().any(|name| name == group.name())
}

fn entry_to_json(entry: &ProgramDescription, enabled: bool) -> Value {
    json!({
        "group": entry.group.name(),
        "enabled": enabled,
        "program": entry.program,
        "subcommand": entry.subcommand,
        "options": entry.options,
        "operands": entry.operands,
    })
}

/// Writes the synopsis and options of `entry`. Lines never wrap between an option and its value.
fn write_entry(out: &mut impl Write, entry: &ProgramDescription) -> io::Result<()> {
    let synopsis = [entry.program, entry.subcommand, entry.operands]
        .into_iter()
        .filter(|part| !part.is_empty());
    writeln!(out, "  {}", synopsis.collect::<Vec<_>>().join(" "))?;
    let mut lines: Vec<String> = Vec::new();
    for option in &entry.options {
        match lines.last_mut() {
            Some(line) if line.len() + option.len() + 2 <= MAX_LINE_WIDTH => {
                line.extend(["  ", option])
            }
            _ => lines.push(format!("{INDENT}{option}")),
        }
    }
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))
}
