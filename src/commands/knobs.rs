//! `gate knobs`: prints the name, shape and value of each knob, one line per element.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;

use crate::config::Knobs;
use crate::config::table::{KNOBS, Knob, Shape};
use crate::hooks::NoArgs;
use crate::text;

pub fn run(_: NoArgs) -> Result<ExitCode> {
    print_knobs(KNOBS, &Knobs::default())
}

pub(super) fn print_knobs(requested_knobs: &[&Knob], knobs: &Knobs) -> Result<ExitCode> {
    let mut out = io::stdout().lock();
    for knob in requested_knobs {
        let mut fields = Vec::new();
        for (key, value) in knobs.get_pairs(knob) {
            fields.push(if knob.shape == Shape::Keyed {
                format!("{key}={value}")
            } else {
                value
            });
        }
        if fields.is_empty() {
            fields.push(String::new());
        }
        for field in fields {
            writeln!(
                out,
                "{}\t{}\t{}",
                knob.name,
                knob.shape.name(),
                text::escape_for_display(&field)
            )?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
