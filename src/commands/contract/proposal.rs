//! Derives the terms of a contract from its plans and the command's options.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};

use super::{TermArgs, branches};
use crate::fs::resolve_symlinks;
use crate::git::discovery::read_head_branch;
use crate::plans::ordering::{self, Cycle, Node, Schedule};
use crate::plans::{
    self, DeferredPolicy, Dependency, Dialect, LateArtifactPolicy, Mode, PlanReferences, Roadmap,
    StepState,
};
use crate::project::Project;
use crate::project::contract::plan_files::{self, format_plan_path};
use crate::state::contracts::{Contract, Member, RunState};
use crate::text::escape_for_display;

pub struct Proposal {
    /// In argument order.
    pub plans: Vec<Plan>,
    pub schedule: Schedule,
    pub mode: Term<Mode>,
    pub late_artifact_policy: Term<LateArtifactPolicy>,
    pub deferred_policy: Term<DeferredPolicy>,
}

pub struct Plan {
    pub slug: String,
    /// Absolute, with the symlinks of its directory resolved.
    pub path: PathBuf,
    pub branch: String,
    pub roadmap: Roadmap,
    pub references: PlanReferences,
}

/// A setting, with the option or frontmatter field that decided it.
pub struct Term<T> {
    pub value: T,
    pub source: &'static str,
}

impl<T: Copy + Default + PartialEq> Term<T> {
    /// Takes the value of `option`, or else the one that every plan of `plans` declares in `field`,
    /// or else the default. So one plan's frontmatter never loosens the terms of another.
    fn resolve(
        (option_name, option): (&'static str, Option<T>),
        (field_name, get_field): (&'static str, fn(&Roadmap) -> Option<T>),
        plans: &[Plan],
    ) -> Self {
        let declared_values = Vec::from_iter(plans.iter().map(|plan| get_field(&plan.roadmap)));
        let is_unanimous = declared_values.windows(2).all(|pair| pair[0] == pair[1]);
        let (value, source) = match (option, declared_values.first()) {
            (Some(value), _) => (value, option_name),
            _ if !is_unanimous => (T::default(), "the default, since the plans differ"),
            (None, Some(&Some(value))) => (value, field_name),
            _ => (T::default(), "the default"),
        };
        Self { value, source }
    }
}

impl Proposal {
    pub fn derive(project: &Project, args: &TermArgs) -> Result<Self> {
        let plans = load_plans(project, args)?;
        let mut mode = Term::resolve(
            ("--mode", args.mode),
            ("execution.mode", |roadmap| roadmap.mode),
            &plans,
        );
        if args.mode.is_none()
            && (plans.iter()).any(|plan| plan.roadmap.mode == Some(Mode::Interactive))
        {
            mode.value = Mode::Interactive;
            mode.source = "execution.mode";
        }
        Ok(Self {
            schedule: schedule_plans(project.root(), &plans)?,
            mode,
            late_artifact_policy: Term::resolve(
                ("--late-artifacts", args.late_artifacts),
                ("late_artifacts", |roadmap| roadmap.late_artifacts),
                &plans,
            ),
            deferred_policy: Term::resolve(
                ("--deferred-policy", args.deferred_policy),
                ("deferred_policy", |roadmap| roadmap.deferred_policy),
                &plans,
            ),
            plans,
        })
    }

    /// Returns the plans in execution order.
    pub fn iter_plans(&self) -> impl Iterator<Item = &Plan> {
        self.schedule.order.iter().map(|&index| &self.plans[index])
    }

    /// Returns the contract for the worktree at `root`, as accepted now.
    pub fn to_contract(&self, root: &Path) -> Contract {
        let now = jiff::Timestamp::now();
        let seed = format!("{}\0{}", root.display(), now.as_nanosecond());
        Contract {
            id: format!("{:.10}", blake3::hash(seed.as_bytes()).to_hex()),
            accepted_at_ms: now.as_millisecond(),
            base_branch: read_head_branch(root),
            mode: self.mode.value,
            late_artifact_policy: self.late_artifact_policy.value,
            deferred_policy: self.deferred_policy.value,
            members: self.iter_plans().map(|plan| plan.to_member(root)).collect(),
            lapse_cause: None,
            run: RunState::default(),
        }
    }
}

impl Plan {
    fn to_member(&self, root: &Path) -> Member {
        let dependencies = self.roadmap.depends.iter();
        Member {
            slug: self.slug.clone(),
            plan_path: self.path.strip_prefix(root).unwrap_or(&self.path).into(),
            branch: self.branch.clone(),
            steps_digest: plan_files::compute_steps_digest(&self.roadmap),
            artifacts: self.references.artifacts.clone(),
            dependencies: dependencies.map(|entry| entry.slug.clone()).collect(),
            acknowledged_phase_count: plan_files::count_complete_phases(&self.roadmap),
            pull_request: None,
            is_complete: false,
            halt_cause: None,
        }
    }
}

fn load_plans(project: &Project, args: &TermArgs) -> Result<Vec<Plan>> {
    ensure!(
        args.branch.is_none() || args.plans.len() == 1,
        "--branch needs exactly one plan, since each member of a set has its own branch"
    );
    let default_branches = branches::list_default_branches(project)?;
    let mut plans: Vec<Plan> = Vec::new();
    for argument in &args.plans {
        let path = resolve_plan_path(argument)?;
        let roadmap = plan_files::read_roadmap(project.root(), &path)?;
        let slug = plans::get_slug(&path);
        let branch = match &args.branch {
            Some(branch) => branch.clone(),
            None => branches::derive_branch_name(&slug)?,
        };
        let branch = branches::validate_branch_name(&branch, &default_branches)?;
        if let Some(other) = (plans.iter()).find(|plan| plan.branch.eq_ignore_ascii_case(&branch)) {
            bail!(
                "{} and {} would share the branch {branch}. Name each plan once, and give each its own name",
                format_plan_path(project.root(), &other.path),
                format_plan_path(project.root(), &path)
            );
        }
        plans.push(Plan {
            slug,
            path,
            branch,
            references: roadmap.find_references(),
            roadmap,
        });
    }
    Ok(plans)
}

fn resolve_plan_path(argument: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(argument)?;
    Ok(match (path.parent(), path.file_name()) {
        (Some(directory), Some(file_name)) => resolve_symlinks(directory).join(file_name),
        _ => path,
    })
}

fn schedule_plans(root: &Path, plans: &[Plan]) -> Result<Schedule> {
    let mut nodes = Vec::new();
    for plan in plans {
        let mut dependencies = Vec::new();
        for dependency in &plan.roadmap.depends {
            match plans.iter().position(|other| other.slug == dependency.slug) {
                Some(index) => dependencies.push(index),
                None => require_finished_dependency(root, plan, dependency)?,
            }
        }
        nodes.push(Node {
            dependencies,
            owned_paths: (plan.references.owned_paths.iter().map(String::as_str)).collect(),
        });
    }
    ordering::build_schedule(&nodes).map_err(|Cycle(indexes)| {
        let slugs = indexes.iter().map(|&index| plans[index].slug.as_str());
        let plan = &plans[indexes[0]];
        let line_number = (plan.roadmap.depends.iter())
            .find(|dependency| dependency.slug == plans[indexes[1]].slug)
            .map_or(1, |dependency| dependency.line_number);
        anyhow!(
            "{}:{line_number}: `depends` forms a cycle: {}",
            format_plan_path(root, &plan.path),
            escape_for_display(&Vec::from_iter(slugs).join(" -> "))
        )
    })
}

/// Checks `dependency` of `plan`, which is outside the set. It must name a plan beside `plan`, or in
/// their archive, that has no open step.
fn require_finished_dependency(root: &Path, plan: &Plan, dependency: &Dependency) -> Result<()> {
    let location = format!(
        "{}:{}",
        format_plan_path(root, &plan.path),
        dependency.line_number
    );
    let slug = escape_for_display(&dependency.slug);
    let Some(path) = find_sibling_plan(&plan.path, &dependency.slug) else {
        bail!(
            "{location}: unknown dependency `{slug}`: no plan of the set or beside this one has that name"
        );
    };
    let roadmap = plan_files::read_roadmap(root, &path)?;
    ensure!(
        roadmap.count_steps(StepState::Open) == 0,
        "{location}: the dependency `{slug}` has open steps and is not in the set. Add {} to the arguments",
        format_plan_path(root, &path)
    );
    Ok(())
}

fn find_sibling_plan(plan_path: &Path, slug: &str) -> Option<PathBuf> {
    // A slug with a separator could name any file.
    if Path::new(slug).file_name()? != slug {
        return None;
    }
    let path = match Dialect::from_path(plan_path) {
        Dialect::Roadmap => plan_path.with_file_name(format!("{slug}.md")),
        Dialect::Tasks => (plan_path.parent()?.with_file_name(slug)).join(plan_path.file_name()?),
    };
    let path = plan_files::locate_plan(&path);
    path.is_file().then_some(path)
}
