//! The shell guard's hook: evaluates a call through the pipeline, makes its save, logs it and replies.

use std::borrow::Cow;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;

use super::approval::Approval;
use super::deduplication::{self, Pass};
use super::{contract, dispatch, logging, recording, save};
use crate::config::Profile;
use crate::config::table::GUARD_KIT_CONSUMER_RULES_CMD;
use crate::fs::ResolutionCache;
use crate::harness::payload::Payload;
use crate::harness::{self, HarnessName, HookDecision, Reply, ShellRequest};
use crate::pipeline::{self, Evaluation, RuleCommandOutput, ToolCall};
use crate::policy::{
    Decision, DecisionSource, EvaluationScope, RuleCommandResult, SaveResult, StageResults,
};
use crate::project::Project;
use crate::state::notices;
use crate::text;
use crate::verdict::Verdict;

pub(super) const HOOK_NAME: &str = "shell-guard";

#[derive(Default, clap::Args)]
pub struct Args {
    /// The ruleset to apply, unless GUARD_KIT_PROFILE names one
    #[arg(long, value_name = "name")]
    pub profile: Option<Profile>,
    /// The harness that runs the hook, if the payload is not to tell
    #[arg(long, value_name = "name")]
    pub harness: Option<HarnessName>,
}

impl Args {
    /// Parses the common forms of the arguments without clap, whose parser is slow to build.
    pub fn parse_fast(mut words: &[&str]) -> Option<Self> {
        let mut args = Self::default();
        while let [option, name, rest @ ..] = words {
            match *option {
                "--profile" if args.profile.is_none() => {
                    args.profile = Some(Profile::from_name(name)?)
                }
                "--harness" if args.harness.is_none() => {
                    args.harness = Some(HarnessName::from_id(name)?)
                }
                _ => return None,
            }
            words = rest;
        }
        words.is_empty().then_some(args)
    }
}

pub fn run(args: Args) -> Result<ExitCode> {
    Ok(dispatch::run_hook(HOOK_NAME, args.harness, |payload| {
        build_reply(payload, args.profile)
    }))
}

pub(super) fn build_reply(payload: &Payload, profile_option: Option<Profile>) -> Reply {
    let resolution_cache = ResolutionCache::enable();
    let (project, cwd) = &Project::from_payload(payload);
    // The rule command may create a symlink.
    if !project.config.consumer_command.is_empty() {
        resolution_cache.disable();
    }
    let profile = project.config.resolve_profile(profile_option);
    let approval = &Approval::new(payload, cwd);
    deduplication::decide_once(HOOK_NAME, profile.name(), approval, |pass| {
        HookInvocation {
            payload,
            project,
            cwd,
            profile,
            approval,
            pass,
            resolution_cache,
        }
        .build_reply()
    })
}

fn add_hook_prefix(line: &str) -> String {
    format!("shell-guard: {line}")
}

/// The inputs of one run of the hook.
struct HookInvocation<'a> {
    payload: &'a Payload,
    project: &'a Project,
    cwd: &'a Path,
    profile: Profile,
    approval: &'a Approval<'a>,
    pass: Pass,
    resolution_cache: ResolutionCache,
}

struct CallOutcome {
    reply: Reply,
    /// The decision to log, or `None` if the payload has no command and no rule command decided.
    decision: Option<Decision>,
    /// The call may modify the workspace, and its snapshot has not been attempted.
    is_snapshot_pending: bool,
    has_background_job: bool,
}

impl HookInvocation<'_> {
    fn build_reply(&self) -> Reply {
        let project = self.project;
        let mut notices = Vec::new();
        if let Some(config_error) = project.get_config_error() {
            let description = config_error.to_sentence();
            if self.profile == Profile::Strict {
                let description = text::escape_for_display(&description);
                let hint = project
                    .harness
                    .get_capabilities()
                    .format_tool_hint(|tools| format!("; use the {} tool", tools.edit));
                let reason =
                    format!("{description} Every command is blocked until that is fixed{hint}.");
                return Reply::new(HookDecision::Block(add_hook_prefix(&reason)));
            }
            notices.push(format!(
                "{description} Nothing is granted until that is fixed."
            ));
        }
        if let Some(description) = project.describe_unaccepted_settings() {
            notices.push(format!(
                "{description}. Run `gate trust` in a terminal to review them."
            ));
        }
        let CallOutcome {
            reply,
            decision,
            is_snapshot_pending,
            has_background_job,
        } = self.evaluate_call(&mut notices);
        let mut reply = self.approval.adapt_reply(reply);
        if self.pass == Pass::Review {
            return reply;
        }
        if let Some(decision) = decision {
            if is_snapshot_pending && decision.verdict != Verdict::Block && !reply.is_block() {
                self.record_snapshot(&decision, has_background_job, &mut reply);
            }
            if let Some(save_id) = &decision.safety_net.save_id {
                let replacement = decision.replacement.as_deref();
                let key = harness::compute_call_key(project.harness, self.payload, replacement);
                // After a failure, the agent is told only of what the snapshot records.
                let _ = notices::write_call_save_id(&key, save_id);
            }
            logging::log_decision(self.approval, project, self.cwd, decision, &reply);
        }
        // Each notice is sent once in a session. A block cannot carry one, so it is left for a later call.
        if !reply.is_block() {
            let session = project.harness.get_session_id(self.payload);
            notices.retain(|notice| {
                session.is_none_or(|session| notices::mark_notice_sent(session, notice))
            });
            reply.notices.extend(
                notices
                    .iter()
                    .map(|notice| add_hook_prefix(&text::escape_for_display(notice))),
            );
        }
        contract::handle_event(project, self.payload, &mut reply);
        reply
    }

    /// Evaluates the call, and makes its save and any snapshot that its grant requires.
    fn evaluate_call(&self, notices: &mut Vec<String>) -> CallOutcome {
        let project = self.project;
        let Evaluation {
            mut results,
            rule_command_output,
            rule_command_error,
        } = pipeline::evaluate_request(
            project,
            self.cwd,
            self.profile,
            self,
            EvaluationScope::Full,
        );
        // A save or a snapshot may wait for a lock, while another call changes the file system.
        self.resolution_cache.disable();
        if let (Some(error), Profile::Quiet) = (&rule_command_error, self.profile) {
            let location = project
                .knobs
                .format_source_location(&GUARD_KIT_CONSUMER_RULES_CMD)
                .unwrap_or_default();
            notices.push(format!(
                "{location}: {error} Nothing is granted while it fails."
            ));
        }
        if rule_command_output.is_none() && self.get_request().is_none() {
            return CallOutcome {
                reply: Reply::from_notes(rule_command_error.as_deref().map(add_hook_prefix)),
                decision: None,
                is_snapshot_pending: false,
                has_background_job: false,
            };
        }
        self.count_late_artifacts(&mut results);
        results.save = self.save_if_runnable(&results);
        let (mut decision, mut source) = results.combine_results();
        let requires_snapshot = decision.requires_snapshot();
        let mut snapshot_reply = Reply::default();
        if requires_snapshot {
            results.is_snapshot_missing = self.pass == Pass::Review
                || !self.record_snapshot(
                    &decision,
                    results.has_background_job,
                    &mut snapshot_reply,
                )
                || recording::has_store_overflow(project);
            (decision, source) = results.combine_results();
        }
        if rule_command_output.is_none()
            && decision.verdict == Verdict::FallThrough
            && self.pass == Pass::First
        {
            logging::log_friction(self.payload, project, self.profile);
        }
        let mut reply = match (source, rule_command_output) {
            (DecisionSource::RuleCommand, Some(RuleCommandOutput::Block { stderr })) => {
                Reply::new(HookDecision::RelayedBlock(stderr))
            }
            (DecisionSource::RuleCommand, Some(RuleCommandOutput::Response { stdout })) => {
                Reply::new(HookDecision::Relayed(stdout))
            }
            _ => convert_decision(&decision, rule_command_error.as_deref()),
        };
        reply.notices.append(&mut snapshot_reply.notices);
        if let SaveResult::Saved { id, totals } = &results.save
            && results.safety_net.is_destructive
        {
            super::notices::mark_save_announced(id);
            reply.notices.push(add_hook_prefix(&format!(
                "saved {totals} first. To undo: gate undo {id}"
            )));
        }
        CallOutcome {
            reply,
            decision: Some(decision),
            is_snapshot_pending: results.may_modify_workspace && !requires_snapshot,
            has_background_job: results.has_background_job,
        }
    }

    /// Counts the late artifacts that the call creates without approval, or else makes it an ask.
    fn count_late_artifacts(&self, results: &mut StageResults) {
        if results.contract.is_none()
            || self.pass == Pass::Review
            || results.combine_results().0.verdict.is_blocking()
        {
            return;
        }
        if let Some(result) = &mut results.contract
            && let Err(reason) =
                contract::paths::record_late_artifacts(self.project, &result.late_artifacts)
        {
            result.require_approval(reason);
        }
    }

    /// Records the workspace before the call. Returns true if the snapshot is complete.
    fn record_snapshot(
        &self,
        decision: &Decision,
        has_background_job: bool,
        reply: &mut Reply,
    ) -> bool {
        recording::start_shell_call(
            self.project,
            self.payload,
            decision.replacement.as_deref(),
            decision.safety_net.save_id.as_deref(),
            has_background_job,
            reply,
        )
    }

    /// Executes the save plan in `results`, if there is one and the call can run.
    fn save_if_runnable(&self, results: &StageResults) -> SaveResult {
        let (Some(plan), Some(request), Pass::First) =
            (&results.safety_net.plan, self.get_request(), self.pass)
        else {
            return SaveResult::Skipped;
        };
        let replacement = match &results.rule_command {
            RuleCommandResult::Decided { decision, .. } => decision.replacement.as_deref(),
            _ => None,
        };
        let capabilities = self.project.harness.get_capabilities();
        let can_run = match results.combine_results().0.verdict {
            // A harness that cannot apply the replacement gets a block.
            _ if replacement.is_some() && !capabilities.supports_rewrite => false,
            Verdict::Block => false,
            Verdict::Ask => capabilities.supports_ask || self.approval.consume_once(),
            _ => true,
        };
        if !can_run {
            return SaveResult::Skipped;
        }
        match save::execute_save_plan(
            self.project,
            self.payload,
            replacement.unwrap_or(request.command),
            plan.clone(),
        ) {
            Ok(receipt) => SaveResult::Saved {
                id: receipt.id,
                totals: receipt.totals,
            },
            Err(cause) => SaveResult::Failed(cause),
        }
    }
}

impl ToolCall for HookInvocation<'_> {
    fn get_request(&self) -> Option<ShellRequest<'_>> {
        self.project.harness.parse_request(self.payload)
    }

    fn build_rule_payload(&self, replacement: Option<&str>) -> Option<Cow<'_, [u8]>> {
        self.project
            .harness
            .build_rule_command_payload(self.payload, replacement)
    }
}

fn convert_decision(decision: &Decision, rule_command_error: Option<&str>) -> Reply {
    let message = add_hook_prefix(&decision.message);
    let mut reply = match decision.verdict {
        Verdict::Block => Reply::new(HookDecision::Block(message)),
        Verdict::Advise => Reply::from_notes([message]),
        Verdict::Ask => Reply::new(HookDecision::Ask(message)),
        Verdict::Allow | Verdict::Rewrite => Reply::new(HookDecision::Allow(message)),
        Verdict::Respell | Verdict::FallThrough => Reply::default(),
    };
    reply.notes.extend(
        decision
            .advice
            .iter()
            .map(String::as_str)
            .chain(rule_command_error)
            .map(add_hook_prefix),
    );
    Reply {
        replacement: decision.replacement.clone(),
        ..reply
    }
}
