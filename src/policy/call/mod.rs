//! The call that rules evaluate. Values that need I/O are computed lazily.

mod expansions;
mod formatting;
mod invocation;
mod paths;
mod shared;

use std::path::Path;
use std::rc::Rc;

use super::contract::ContractScope;
use super::grant::{self, AllowEntryMode, Proof};
use super::rules::RULES;
use super::safety_net::{self, EvaluationMode, Losses};
use crate::analysis::{Gap, Step, Trace};
use crate::catalog::{ExecutionHost, GitInvocation};
use crate::config::{Config, GrantLevel, GrantLevels, Profile, RuleLevel};
use crate::harness::{Capabilities, Permissions, SandboxSettings, ShellRequest};
use crate::project::Project;
pub use crate::shell::Edit;
use crate::shell::{CommandContext, Script, Shell, Span, WordPart};
use crate::state::contracts::Member;
use crate::workspace::liveness::{self, Producer};
pub use invocation::Invocation;
pub use shared::CommandAnalysis;
use shared::DerivedValues;

/// The maximum number of commands and word parts in a call that is verified or edited. Each is
/// matched against every allow entry, and an edited call is parsed again. Rules still evaluate a
/// larger call and may block it.
const MAX_NODES: usize = 5_000;

/// The project, profile, grant levels and working directory of a call.
#[derive(Clone, Copy)]
pub struct PolicyContext<'a> {
    pub project: &'a Project,
    pub profile: Profile,
    /// Empty unless the profile is quiet.
    pub levels: GrantLevels,
    /// The run contract that is in force, whose hard floor applies under every profile.
    pub contract: Option<ContractScope<'a>>,
    /// The member to whose branch and pull request the level `branch` is narrowed, if only the
    /// contract enables that level.
    pub branch_restriction: Option<&'a Member>,
    /// The working directory from the hook payload, with symlinks unresolved.
    pub cwd: &'a Path,
    /// Whether an enabled rule blocks every call that contains an expansion.
    pub blocks_expansions: bool,
    /// Why the project's rule command failed on this call. It vetoes every grant.
    pub rule_command_error: Option<&'a str>,
    pub sandbox_settings: SandboxSettings,
}

impl<'a> PolicyContext<'a> {
    /// `cwd` is absolute.
    pub fn new(project: &'a Project, cwd: &'a Path, profile: Profile) -> Self {
        let contract = ContractScope::find(project);
        let mut levels = project.config.grant_levels;
        let mut branch_restriction = None;
        if let Some(contract) = contract {
            if contract
                .get_levels()
                .subtract(levels)
                .contains(GrantLevel::Branch)
            {
                branch_restriction = Some(contract.get_member());
            }
            levels = levels.union(contract.get_levels());
        }
        if profile == Profile::Strict {
            levels = GrantLevels::NONE;
        }
        let blocks_expansions = RULES.iter().any(|rule| {
            rule.blocks_expansions && rule.get_level(&project.config, profile) == RuleLevel::On
        });
        Self {
            project,
            profile,
            levels,
            contract,
            branch_restriction,
            cwd,
            blocks_expansions,
            rule_command_error: None,
            sandbox_settings: SandboxSettings::Configured,
        }
    }

    pub fn with_added_levels(self, levels: GrantLevels) -> Self {
        Self {
            levels: self.levels.union(levels),
            ..self
        }
    }
}

pub struct Call<'a> {
    pub project: &'a Project,
    pub request: ShellRequest<'a>,
    pub context: PolicyContext<'a>,
    /// The working directory, with symlinks resolved.
    pub cwd: &'a Path,
    pub trace: &'a Trace,
    script: &'a Script,
    derived: Rc<DerivedValues<'a>>,
}

impl<'a> Call<'a> {
    /// `analysis` is that of `request` in `context`.
    pub fn new(
        context: PolicyContext<'a>,
        request: ShellRequest<'a>,
        analysis: &'a CommandAnalysis,
    ) -> Self {
        Self {
            project: context.project,
            request,
            context,
            cwd: &analysis.cwd,
            trace: &analysis.trace,
            script: &analysis.script,
            derived: Rc::new(DerivedValues::new(&analysis.script)),
        }
    }

    /// Parses and analyzes `request`, and passes the resulting call to `callback`.
    pub fn with_analysis<T>(
        context: PolicyContext,
        request: ShellRequest,
        callback: impl FnOnce(&Call) -> T,
    ) -> T {
        let analysis = CommandAnalysis::new(context, request);
        callback(&Call::new(context, request, &analysis))
    }

    /// Returns this call in `context`, which has the same project and working directory.
    pub fn with_context(&self, context: PolicyContext<'a>) -> Self {
        Self {
            context,
            derived: Rc::clone(&self.derived),
            ..*self
        }
    }

    /// Runs `check`, unless it has already found nothing. It must not read the grant levels.
    pub fn run_check<T>(&self, check: fn(&Call) -> Option<T>) -> Option<T> {
        let passed_checks = &self.derived.passed_checks[usize::from(self.has_opaque_expansion())];
        if passed_checks.borrow().contains(&(check as usize)) {
            debug_assert!(
                check(self).is_none(),
                "a cached check depends on the context"
            );
            return None;
        }
        let result = check(self);
        if result.is_none() {
            passed_checks.borrow_mut().push(check as usize);
        }
        result
    }

    pub fn get_replayed_losses(&self) -> &Losses {
        self.derived
            .replayed_losses
            .get_or_init(|| safety_net::find_losses(self, EvaluationMode::Replay))
    }

    /// Passes this call with `edits` applied to `callback`. Returns `None` if the call is
    /// oversized.
    pub fn with_edits<T>(&self, edits: &[Edit], callback: impl FnOnce(&Call) -> T) -> Option<T> {
        if self.is_oversized() {
            return None;
        }
        let command = &Edit::apply_all(self.request.command, edits);
        Some(Call::with_analysis(
            self.context,
            ShellRequest {
                command,
                ..self.request
            },
            callback,
        ))
    }

    pub fn parse_with_edits(&self, edits: &[Edit]) -> Script {
        self.get_shell()
            .parse_script(&Edit::apply_all(self.request.command, edits))
    }

    /// Returns true if the call has more than `MAX_NODES` commands and word parts.
    pub fn is_oversized(&self) -> bool {
        self.derived.sites.len() + self.derived.parts.len() > MAX_NODES
    }

    pub fn get_full_span(&self) -> Span {
        Span::new(0, self.request.command.len())
    }

    /// Returns every command that the call is likely to run locally, directly or through a
    /// launcher.
    pub fn iter_local_steps(&self) -> impl Iterator<Item = &'a Step> + Clone + use<'a> {
        self.trace.steps.iter().filter(|step| {
            step.machine == ExecutionHost::Local && !step.is_unlikely && !step.argv.is_empty()
        })
    }

    pub fn iter_git_steps(&self) -> impl Iterator<Item = (&'a Step, GitInvocation<'a>)> + use<'a> {
        self.iter_local_steps()
            .filter_map(|step| Some((step, step.parse_git()?)))
    }

    /// Returns the source command that produced `step`.
    pub fn find_site(&self, step: &Step) -> Option<CommandContext<'a>> {
        let site_indices = self.derived.site_index_by_span.get_or_init(|| {
            self.derived
                .sites
                .iter()
                .enumerate()
                .map(|(index, site)| (site.command.span, index))
                .collect()
        });
        Some(self.derived.sites[*site_indices.get(&step.span)?])
    }

    /// Returns the command text as received.
    pub fn get_source(&self) -> &'a str {
        &self.script.source
    }

    pub fn script(&self) -> &'a Script {
        self.script
    }

    /// Returns every simple or compound command, in source order.
    pub fn sites(&self) -> &[CommandContext<'a>] {
        &self.derived.sites
    }

    /// Returns every word part, including those in heredoc bodies.
    pub fn parts(&self) -> impl Iterator<Item = &'a WordPart> {
        self.derived.parts.iter().copied()
    }

    /// Returns every simple command whose program name is literal.
    pub fn invocations(&self) -> impl Iterator<Item = &Invocation<'a>> + Clone {
        self.derived
            .invocations
            .get_or_init(|| invocation::collect_invocations(self))
            .iter()
    }

    pub fn find_invocations(&self, program: &str) -> impl Iterator<Item = &Invocation<'a>> {
        self.invocations()
            .filter(move |invocation| invocation.is_program(program))
    }

    pub fn get_config(&self) -> &'a Config {
        &self.project.config
    }

    pub fn get_permissions(&self) -> &'a dyn Permissions {
        self.project.permissions()
    }

    pub fn get_capabilities(&self) -> &'static Capabilities {
        self.project.harness.get_capabilities()
    }

    pub fn get_shell(&self) -> Shell {
        self.request.shell
    }

    pub fn get_text(&self, span: Span) -> &'a str {
        self.script().get_text(span)
    }

    /// Returns true if the harness runs the call in the background, or a statement ends in `&`.
    pub fn is_backgrounded(&self) -> bool {
        self.request.is_background || self.has_background_job()
    }

    pub fn has_background_job(&self) -> bool {
        self.sites().iter().any(|site| site.statement.is_background)
    }

    pub fn get_live_producers(&self) -> &[Producer] {
        self.derived
            .producers
            .get_or_init(|| liveness::find_live_producers(self.project.list_shared_scratch_dirs()))
    }

    pub fn proof(&self) -> Result<&Proof<'a>, &Gap> {
        self.derived
            .proof
            .get_or_init(|| grant::build_proof(self, AllowEntryMode::Configured))
            .as_ref()
    }

    /// Returns true if the call would prompt unchanged, but not with `edits` applied.
    pub fn can_avoid_prompt_with(&self, edits: &[Edit]) -> bool {
        !self.is_oversized()
            && self.would_prompt()
            && !self.is_prompt_expected(&self.parse_with_edits(edits))
    }

    /// Returns true if the harness is predicted to prompt when the hook makes no decision.
    pub fn would_prompt(&self) -> bool {
        *self
            .derived
            .would_prompt
            .get_or_init(|| self.is_prompt_expected(self.script))
    }

    fn is_prompt_expected(&self, script: &Script) -> bool {
        self.get_shell() != Shell::Bash
            || self.get_permissions().is_prompt_expected(
                script,
                &self.project.roots.logical_root,
                self.context.cwd,
                self.request.mode,
            )
    }
}
