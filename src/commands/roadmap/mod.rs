//! `gate roadmap`: the step counts, blockers and traceability inventory of plans.

mod discovery;

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};

use anyhow::Result;
use serde::Serialize;

use crate::output::{DIM_STYLE, HEADING, NOTICE, Report};
use crate::parallel::run_in_parallel;
use crate::plans::frontmatter::Frontmatter;
use crate::plans::traceability::Inventory;
use crate::plans::{self, Blocker, Dialect, MAX_PLAN_BYTES, Outline, Settings, StepState};
use crate::project::{self, Project};
use crate::text::{escape_for_display, truncate_for_display};
use crate::{fs, path};

const MAX_DETAIL_CHARS: usize = 120;

#[derive(clap::Args)]
pub struct Args {
    /// The plan files. By default, the project's active plans
    #[arg(value_name = "plan")]
    plans: Vec<PathBuf>,
    /// Print a JSON array, with one object for each plan
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct PlanSummary {
    #[serde(rename = "path")]
    path: String,
    #[serde(rename = "slug")]
    slug: String,
    #[serde(rename = "done")]
    done_count: usize,
    #[serde(rename = "open")]
    open_count: usize,
    #[serde(rename = "deferred")]
    deferred_count: usize,
    #[serde(rename = "cancelled")]
    cancelled_count: usize,
    #[serde(rename = "open_blockers")]
    open_blocker_count: usize,
    #[serde(rename = "blockers")]
    blockers: Vec<Blocker>,
    #[serde(rename = "traceability")]
    traceability: Inventory,
    /// The error, as `PATH:LINE: MESSAGE`. The counts are still set if the file is readable.
    #[serde(rename = "error")]
    error: Option<String>,
    #[serde(skip)]
    is_draft: bool,
}

#[derive(Serialize)]
struct RoadmapReport(Vec<PlanSummary>);

pub fn run(args: Args) -> Result<ExitCode> {
    // Most runs name their plans and cite no evidence, so they do not need the project.
    let root = LazyLock::new(find_project_root as fn() -> PathBuf);
    let summaries = if args.plans.is_empty() {
        let mut summaries = summarize_plans(&root, &discovery::find_plans(&root), &root)?;
        summaries.retain(|summary| !summary.is_draft);
        summaries
    } else {
        summarize_plans(Path::new(""), &args.plans, &root)?
    };
    let report = RoadmapReport(summaries);
    let mut exit_code = report.print(args.json)?;
    for error in report.0.iter().filter_map(|summary| summary.error.as_ref()) {
        let line = format!("gate: {}\n", escape_for_display(error));
        io::stderr().write_all(line.as_bytes())?;
        exit_code = ExitCode::FAILURE;
    }
    Ok(exit_code)
}

fn find_project_root() -> PathBuf {
    let working_directory = project::resolve_working_directory(None);
    Project::load_ignoring_errors(project::find_launch_dir(), &working_directory)
        .root()
        .to_owned()
}

/// Summarizes `paths`, which are relative to `directory`, in parallel and in their order.
fn summarize_plans(
    directory: &Path,
    paths: &[PathBuf],
    root: &LazyLock<PathBuf>,
) -> Result<Vec<PlanSummary>> {
    let summaries = Vec::from_iter(paths.iter().map(|_| OnceLock::new()));
    let next_index = AtomicUsize::new(0);
    run_in_parallel(|| {
        loop {
            let index = next_index.fetch_add(1, Ordering::Relaxed);
            let Some(path) = paths.get(index) else {
                return anyhow::Ok(());
            };
            summaries[index].get_or_init(|| summarize_plan(directory, path, root));
        }
    })?;
    Ok(summaries
        .into_iter()
        .filter_map(OnceLock::into_inner)
        .collect())
}

fn summarize_plan(directory: &Path, plan_path: &Path, root: &LazyLock<PathBuf>) -> PlanSummary {
    let path = path::to_slash_string(plan_path);
    let slug = plans::get_slug(plan_path);
    let text = match fs::read_text_with_limit(&directory.join(plan_path), MAX_PLAN_BYTES) {
        Ok(text) => text,
        Err(error) => {
            return PlanSummary {
                error: Some(format!("cannot read {path}: {error}")),
                path,
                slug,
                ..PlanSummary::default()
            };
        }
    };
    let frontmatter = Frontmatter::split(&text);
    let outline = Outline::parse(&text, &frontmatter, Dialect::from_path(plan_path));
    let error = Settings::parse(&frontmatter)
        .and(outline.require_steps())
        .err();
    PlanSummary {
        error: error.map(|error| format!("{path}:{error}")),
        path,
        slug,
        is_draft: discovery::is_draft(&frontmatter),
        done_count: outline.count_steps(StepState::Done),
        open_count: outline.count_steps(StepState::Open),
        deferred_count: outline.count_steps(StepState::Deferred),
        cancelled_count: outline.count_steps(StepState::Cancelled),
        open_blocker_count: outline
            .blockers
            .iter()
            .filter(|blocker| blocker.is_open)
            .count(),
        blockers: outline.blockers,
        traceability: Inventory::parse(&text, |reference| is_project_path(root, reference)),
    }
}

/// Returns whether the relative path `reference` exists under `root`. An absolute one is not looked
/// up, since on Windows it may name a network share.
fn is_project_path(root: &Path, reference: &str) -> bool {
    !Path::new(reference).has_root() && root.join(reference).exists()
}

impl Report for RoadmapReport {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.0.is_empty() {
            return writeln!(out, "No active plans. Name one: gate roadmap PLAN.md");
        }
        writeln!(
            out,
            "{HEADING}Done  Open  Deferred  Cancelled  Blockers  Plan{HEADING:#}"
        )?;
        self.0.iter().try_for_each(|summary| summary.render(out))
    }
}

impl Report for PlanSummary {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(
            out,
            "{:4}{:6}{:10}{:11}{:10}  {}{}",
            self.done_count,
            self.open_count,
            self.deferred_count,
            self.cancelled_count,
            self.open_blocker_count,
            escape_for_display(&self.path),
            if self.error.is_some() { " (error)" } else { "" }
        )?;
        for blocker in self.blockers.iter().filter(|blocker| blocker.is_open) {
            let id = truncate_for_display(&blocker.id, MAX_DETAIL_CHARS);
            write!(
                out,
                "      {NOTICE}blocker{NOTICE:#} {id}, line {}",
                blocker.line_number
            )?;
            if let Some(owner) = &blocker.owner {
                write!(
                    out,
                    ", owner: {}",
                    truncate_for_display(owner, MAX_DETAIL_CHARS)
                )?;
            }
            writeln!(out)?;
        }
        let inventory = &self.traceability;
        if *inventory != Inventory::default() {
            writeln!(
                out,
                "      {DIM_STYLE}traceability{DIM_STYLE:#} rows: {} ({} unlinked), references: {} ({} unresolved), annotations: {} ({} dangling)",
                inventory.row_count,
                inventory.unlinked_count,
                inventory.reference_count,
                inventory.unresolved_count,
                inventory.annotation_count,
                inventory.dangling_count
            )?;
        }
        for finding in &inventory.findings {
            writeln!(
                out,
                "        {}",
                truncate_for_display(finding, MAX_DETAIL_CHARS)
            )?;
        }
        Ok(())
    }
}
