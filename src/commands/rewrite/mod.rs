//! `--rewrite`: replaces text in named files of the project, shows each span, and runs nothing.

mod edit;
mod replace;

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use crate::fs::{MAX_FILE_BYTES, read_bytes};
use crate::policy::rewritable::{RewriteValidator, check_replaceable};
use crate::project::{Project, resolve_working_directory};
use crate::text;
use edit::{RewriteResult, Substitution};

#[derive(clap::Args)]
pub struct Args {
    /// Read <find> as a POSIX extended regular expression, applied to each line
    #[arg(long)]
    regex: bool,
    /// Write only if there are exactly this many matches in all
    #[arg(long, value_name = "n")]
    expect: Option<usize>,
    /// The text to find, in which \n, \t and \\ are escapes
    #[arg(value_name = "find")]
    find: String,
    /// The literal replacement, with the same escapes
    #[arg(value_name = "replace")]
    replace: String,
    /// The files to rewrite
    #[arg(value_name = "file", required = true)]
    files: Vec<PathBuf>,
}

/// One operand, checked and rewritten in memory.
struct PlannedFile {
    name: String,
    path: PathBuf,
    edit: RewriteResult,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let substitution = if args.regex {
        Substitution::from_regex(&args.find, &args.replace)?
    } else {
        Substitution::from_literal(&args.find, &args.replace)?
    };
    let error_context = "cannot tell which files are protected";
    let project = Project::open().context(error_context)?;
    let cwd = resolve_working_directory(None);
    let mut path_policy = RewriteValidator::from_project(&project).context(error_context)?;
    let mut plans = Vec::new();
    for file in &args.files {
        let name = text::escape_for_display(&file.to_string_lossy()).into_owned();
        let planned = path_policy
            .validate_operand(&cwd, file)
            .and_then(|path| Ok((plan_edit(&substitution, &path)?, path)));
        let (edit, path) =
            planned.with_context(|| format!("nothing was written, because {name} is refused"))?;
        plans.push(PlannedFile { name, path, edit });
    }

    let total = plans
        .iter()
        .map(|plan| plan.edit.count_replacements())
        .sum();
    let mut out = BufWriter::new(io::stdout().lock());
    let (report_result, exit_code) = match args.expect.filter(|expected| *expected != total) {
        Some(expected) => (
            report_counts(&plans, total, expected, &mut out),
            ExitCode::FAILURE,
        ),
        None => (
            apply_plans(&mut plans, &substitution, total, &mut out)?,
            ExitCode::from(u8::from(total == 0)),
        ),
    };
    match report_result.and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(error).context("the rewrite ran, but its report could not be printed")
        }
        _ => Ok(exit_code),
    }
}

fn plan_edit(substitution: &Substitution, path: &Path) -> Result<RewriteResult> {
    let edit = substitution.apply(read_bytes(path, MAX_FILE_BYTES)?)?;
    if edit.count_replacements() > 0 {
        check_replaceable(path)?;
    }
    Ok(edit)
}

fn report_counts(
    plans: &[PlannedFile],
    total: usize,
    expected: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    for plan in plans {
        writeln!(
            out,
            "{}: {} match(es)",
            plan.name,
            plan.edit.count_replacements()
        )?;
    }
    writeln!(
        out,
        "rewrite: expected {expected} replacement(s), matched {total}; nothing written"
    )
}

/// Replaces each changed file. The inner result is that of writing the report, so that a broken
/// pipe does not interrupt the replacements.
fn apply_plans(
    plans: &mut [PlannedFile],
    substitution: &Substitution,
    total: usize,
    out: &mut impl Write,
) -> Result<io::Result<()>> {
    let mut replaced = Vec::new();
    let mut report_result = Ok(());
    for plan in plans.iter_mut() {
        if plan.edit.count_replacements() == 0 {
            report_result = report_result.and_then(|()| writeln!(out, "{}: no match", plan.name));
            continue;
        }
        plan.replace_file(substitution).with_context(|| {
            let replaced_names = if replaced.is_empty() {
                "none".to_owned()
            } else {
                replaced.join(", ")
            };
            format!(
                "cannot write {} (files already replaced: {replaced_names})",
                plan.name
            )
        })?;
        replaced.push(plan.name.clone());
        report_result = report_result
            .and_then(|()| plan.edit.write_report(&plan.name, out))
            .and_then(|()| out.flush());
    }
    let changed_count = replaced.len();
    let file_count = plans.len();
    Ok(report_result.and_then(|()| {
        writeln!(
            out,
            "rewrite: {total} replacement(s) in {changed_count} of {file_count} file(s)"
        )
    }))
}

impl PlannedFile {
    /// Writes the edit. If another process changed the file after planning, applies `substitution`
    /// to the new content.
    fn replace_file(&mut self, substitution: &Substitution) -> Result<()> {
        let _lock = replace::lock_for_rewrite(&self.path)?;
        if read_bytes(&self.path, MAX_FILE_BYTES)? != self.edit.old_text.as_bytes() {
            let edit = plan_edit(substitution, &self.path)?;
            ensure!(
                edit.count_replacements() == self.edit.count_replacements(),
                "something else changed its matches during this run"
            );
            self.edit = edit;
        }
        Ok(replace::replace_atomically(
            &self.path,
            &self.edit.new_text,
        )?)
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn write_error_lists_replaced_files() {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("first"), "a").unwrap();
        let substitution = Substitution::from_literal("a", "b").unwrap();
        let mut plans = ["first", "gone/second"].map(|name| PlannedFile {
            name: name.to_owned(),
            path: directory.path().join(name),
            edit: substitution.apply(b"a".to_vec()).unwrap(),
        });
        let mut out = Vec::new();
        let error = apply_plans(&mut plans, &substitution, 2, &mut out).unwrap_err();
        assert_eq!(
            error.to_string(),
            "cannot write gone/second (files already replaced: first)"
        );
        assert_eq!(out, b"first:1:\n-a\n+b\n");
        assert_eq!(fs::read(&plans[0].path).unwrap(), b"b");
    }
}
