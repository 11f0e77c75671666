//! The report of `gate contract show` and `accept`: everything that the user consents to.

use std::io::{self, Write};

use serde::Serialize;

use super::proposal::{Plan, Proposal};
use crate::commands::{EffectiveProfile, format_project_path};
use crate::config::Profile;
use crate::harness::HarnessName;
use crate::harness::claude_code::registration::SHELL_GUARD;
use crate::harness::installation::Installation;
use crate::output::{HEADING, Report, UntrustedText, write_section};
use crate::plans::ordering::EdgeKind;
use crate::plans::{DeferredPolicy, LateArtifactPolicy, Mode, StepState};
use crate::project::Project;
use crate::project::contract::LIFETIME_HOURS;
use crate::workspace::Checkout;

const GRANTS: &[&str] = &[
    "edits: shell commands that change files in this worktree",
    "git: local git commands, such as add, commit and switch",
    "tmp: writes in temporary directories",
    "tasks: the project's builds and tests. With edits, this runs any code that the agent writes",
    "branch: a push of the current plan's branch, and one pull request for it",
];

const HARD_FLOOR: &[&str] = &[
    "a commit, merge or push on a trunk",
    "a push of any other branch",
    "merging or closing a pull request",
    "a commit that removes a directory or five files, or touches infrastructure files",
    "whatever the safety net asks about",
];

#[derive(Serialize)]
pub struct Screen {
    /// Set once the contract is stored.
    #[serde(rename = "id", skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(rename = "mode")]
    mode: Mode,
    #[serde(rename = "mode_source")]
    mode_source: &'static str,
    #[serde(rename = "late_artifacts")]
    late_artifact_policy: LateArtifactPolicy,
    #[serde(rename = "late_artifacts_source")]
    late_artifact_policy_source: &'static str,
    #[serde(rename = "deferred_policy")]
    deferred_policy: DeferredPolicy,
    #[serde(rename = "deferred_policy_source")]
    deferred_policy_source: &'static str,
    #[serde(rename = "members")]
    members: Vec<MemberRow>,
    #[serde(rename = "edges")]
    edges: Vec<EdgeRow>,
    #[serde(rename = "parallel_candidates")]
    parallel_candidates: Vec<[UntrustedText; 2]>,
    #[serde(rename = "grants")]
    grants: &'static [&'static str],
    #[serde(rename = "hard_floor")]
    hard_floor: &'static [&'static str],
    #[serde(rename = "warnings")]
    warnings: Vec<UntrustedText>,
}

#[derive(Serialize)]
struct MemberRow {
    #[serde(rename = "slug")]
    slug: UntrustedText,
    #[serde(rename = "path")]
    path: UntrustedText,
    #[serde(rename = "branch")]
    branch: String,
    #[serde(rename = "open")]
    open_step_count: usize,
    #[serde(rename = "open_steps")]
    open_steps: Vec<UntrustedText>,
    #[serde(rename = "open_blockers")]
    open_blocker_count: usize,
    #[serde(rename = "artifacts")]
    artifacts: Vec<UntrustedText>,
}

#[derive(Serialize)]
struct EdgeRow {
    #[serde(rename = "from")]
    from: UntrustedText,
    #[serde(rename = "to")]
    to: UntrustedText,
    #[serde(rename = "kind")]
    kind: EdgeKind,
}

impl Screen {
    pub fn new(project: &Project, proposal: &Proposal) -> Self {
        let slugs = Vec::from_iter(
            (proposal.plans.iter()).map(|plan| UntrustedText::from(plan.slug.as_str())),
        );
        let edges = proposal.schedule.edges.iter().map(|edge| EdgeRow {
            from: slugs[edge.from].clone(),
            to: slugs[edge.to].clone(),
            kind: edge.kind,
        });
        let mut screen = Self {
            id: None,
            mode: proposal.mode.value,
            mode_source: proposal.mode.source,
            late_artifact_policy: proposal.late_artifact_policy.value,
            late_artifact_policy_source: proposal.late_artifact_policy.source,
            deferred_policy: proposal.deferred_policy.value,
            deferred_policy_source: proposal.deferred_policy.source,
            members: (proposal.iter_plans())
                .map(|plan| MemberRow::new(project, plan))
                .collect(),
            edges: edges.collect(),
            parallel_candidates: (proposal.schedule.parallel_pairs.iter())
                .map(|pair| pair.map(|index| slugs[index].clone()))
                .collect(),
            grants: GRANTS,
            hard_floor: HARD_FLOOR,
            warnings: list_grant_limitations(project),
        };
        if screen.mode == Mode::Interactive {
            screen.grants = &[];
            screen.warnings = vec!["the mode interactive has no contract to accept".into()];
        }
        screen
    }
}

/// Describes each reason why a contract's grants would not apply in `project`.
pub fn list_grant_limitations(project: &Project) -> Vec<UntrustedText> {
    let mut limitations = Vec::new();
    if project.roots.checkout == Checkout::NoRepository {
        limitations.push("this directory is not in a git repository".to_owned());
    }
    if let Some(error) = project.get_config_error() {
        limitations.push(format!(
            "nothing is granted until this is corrected: {error}"
        ));
    }
    let profile = EffectiveProfile::detect(project, None);
    if profile.is_assumed {
        limitations.push("no registered hook was found; see `gate doctor`".to_owned());
    } else if profile.name == Profile::Strict {
        limitations.push(format!(
            "the profile is {profile}, and it takes no grants from a contract; only the hard floor and the guards apply"
        ));
    }
    for name in HarnessName::NON_DEFAULT {
        let hooks = Installation::from_harness(name, project.root()).hooks;
        if name.to_harness().get_capabilities().grant_event.is_none()
            && hooks.iter().any(|hook| hook.name == SHELL_GUARD)
        {
            limitations.push(format!(
                "{} takes no grants; only the hard floor and the guards apply in it",
                name.get_display_name()
            ));
        }
    }
    limitations.into_iter().map(UntrustedText).collect()
}

impl MemberRow {
    fn new(project: &Project, plan: &Plan) -> Self {
        let roadmap = &plan.roadmap;
        let open_steps = (roadmap.steps.iter()).filter(|step| step.state == StepState::Open);
        Self {
            slug: plan.slug.as_str().into(),
            path: UntrustedText(format_project_path(project, &plan.path)),
            branch: plan.branch.clone(),
            open_step_count: roadmap.count_steps(StepState::Open),
            open_steps: open_steps.map(|step| step.text.as_str().into()).collect(),
            open_blocker_count: roadmap
                .blockers
                .iter()
                .filter(|entry| entry.is_open)
                .count(),
            artifacts: plan
                .references
                .artifacts
                .iter()
                .cloned()
                .map(UntrustedText)
                .collect(),
        }
    }

    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "\n{HEADING}{}{HEADING:#} ({})", self.slug, self.path)?;
        writeln!(out, "  Branch: {}", self.branch)?;
        writeln!(out, "  Open steps: {}", self.open_step_count)?;
        for step in &self.open_steps {
            writeln!(out, "    - {step:.160}")?;
        }
        if self.open_blocker_count > 0 {
            writeln!(out, "  Open blockers: {}", self.open_blocker_count)?;
        }
        writeln!(out, "  Artifacts: {}", self.artifacts.len())?;
        for artifact in &self.artifacts {
            writeln!(out, "    - {artifact:.160}")?;
        }
        Ok(())
    }
}

impl Report for Screen {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{HEADING}Run contract{HEADING:#}")?;
        writeln!(out, "  Mode: {}, from {}", self.mode, self.mode_source)?;
        writeln!(
            out,
            "  Late artifacts: {}, from {}",
            self.late_artifact_policy, self.late_artifact_policy_source
        )?;
        writeln!(
            out,
            "  Deferred items: {}, from {}",
            self.deferred_policy, self.deferred_policy_source
        )?;
        for member in &self.members {
            member.render(out)?;
        }
        let edges = Vec::from_iter(self.edges.iter().map(|edge| {
            let kind = match edge.kind {
                EdgeKind::Declared => "declared",
                EdgeKind::Inferred => "inferred from a shared path",
            };
            format!("{} before {} ({kind})", edge.from, edge.to)
        }));
        write_section(out, "Order", &edges, "")?;
        let pairs = self.parallel_candidates.iter();
        write_section(
            out,
            "Parallel candidates",
            &Vec::from_iter(pairs.map(|[left, right]| format!("{left} and {right}"))),
            "Parallel lanes are off, so the plans run one at a time.",
        )?;
        write_section(
            out,
            "Grants",
            self.grants,
            &format!(
                "They lapse on completion, on a halt, after {LIFETIME_HOURS} hours, or when a step is added, removed or reworded."
            ),
        )?;
        write_section(out, "Hard floor, which always asks", self.hard_floor, "")?;
        write_section(out, "Warnings", &self.warnings, "")
    }
}
