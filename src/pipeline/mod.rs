//! Evaluates one call: the project's rule command, then the policy. The hook, `gate explain` and `gate test` all
//! use [`evaluate_request`]. Only the hook then saves and logs.

pub mod rule_command;
mod simulated_call;

use std::borrow::Cow;
use std::path::Path;

use crate::config::Profile;
use crate::harness::{RuleResponse, ShellRequest};
use crate::policy::{
    self, Decision, EvaluationScope, PolicyContext, RuleCommandResult, StageResults,
};
use crate::project::Project;
use crate::shell::Span;
use crate::verdict::Verdict;
use rule_command::RuleCommandOutcome;
pub use simulated_call::SimulatedCall;

/// The rule name under which a rule command's decision is logged.
pub const RULE_COMMAND_NAME: &str = "rule command";

/// A tool call to evaluate.
pub trait ToolCall {
    /// Returns `None` for a tool that runs no command.
    fn get_request(&self) -> Option<ShellRequest<'_>>;

    /// Builds the rule command's input, with `replacement` as the command if there is one.
    fn build_rule_payload(&self, replacement: Option<&str>) -> Option<Cow<'_, [u8]>>;
}

/// The output of a rule command, for a harness that takes it unchanged.
pub enum RuleCommandOutput {
    Block { stderr: Vec<u8> },
    Response { stdout: Vec<u8> },
}

pub struct Evaluation {
    pub results: StageResults,
    /// Set if the rule command decided.
    pub rule_command_output: Option<RuleCommandOutput>,
    /// Set if the rule command failed.
    pub rule_command_error: Option<String>,
}

/// Evaluates `call`, made in the absolute directory `cwd`. `scope` applies if the rule command does not decide.
pub fn evaluate_request(
    project: &Project,
    cwd: &Path,
    profile: Profile,
    call: &dyn ToolCall,
    scope: EvaluationScope,
) -> Evaluation {
    let mut context = PolicyContext::new(project, cwd, profile);
    let rule_command_error = match run_rule_command(context, call, None) {
        RuleCommandOutcome::Undecided => None,
        RuleCommandOutcome::Failed(error) => Some(error),
        RuleCommandOutcome::Block { stderr } => return evaluate_block(stderr),
        RuleCommandOutcome::Decided { stdout } => {
            let response = RuleResponse::parse(&stdout);
            // While the configuration is not in force, a rule command may only restrict.
            if !response.is_call_permitted() || project.find_no_grant_reason().is_none() {
                return evaluate_response(context, call, &response, stdout);
            }
            None
        }
    };
    if profile == Profile::Quiet {
        context.rule_command_error = rule_command_error.as_deref();
    }
    let mut results = match call.get_request() {
        Some(request) => policy::evaluate_stages(context, request, scope),
        None => create_empty_results(),
    };
    // The rule command has not seen the replacement, and may forbid exactly that spelling.
    if rule_command_error.is_none()
        && !project.config.consumer_command.is_empty()
        && let Some(replacement) = results.combine_results().0.replacement
    {
        match run_rule_command(context, call, Some(&replacement)) {
            RuleCommandOutcome::Undecided => {}
            RuleCommandOutcome::Block { stderr } => return evaluate_block(stderr),
            RuleCommandOutcome::Decided { .. } | RuleCommandOutcome::Failed(_) => {
                results.rule_command = RuleCommandResult::RejectedReplacement;
            }
        }
    }
    Evaluation {
        results,
        rule_command_output: None,
        rule_command_error,
    }
}

fn run_rule_command(
    context: PolicyContext,
    call: &dyn ToolCall,
    replacement: Option<&str>,
) -> RuleCommandOutcome {
    let argv = &context.project.config.consumer_command;
    if argv.is_empty() {
        return RuleCommandOutcome::Undecided;
    }
    match call.build_rule_payload(replacement) {
        Some(payload) => {
            rule_command::run_with_payload(argv, context.project.root(), context.profile, &payload)
        }
        None => RuleCommandOutcome::Undecided,
    }
}

fn evaluate_block(stderr: Vec<u8>) -> Evaluation {
    let decision =
        create_rule_command_decision(Verdict::Block, String::from_utf8_lossy(&stderr).trim());
    let mut results = create_empty_results();
    results.rule_command = RuleCommandResult::Decided {
        decision: Box::new(decision),
        permits_call: false,
    };
    Evaluation {
        results,
        rule_command_output: Some(RuleCommandOutput::Block { stderr }),
        rule_command_error: None,
    }
}

/// Runs the stages that a rule command cannot override on the command that its `response` would run.
fn evaluate_response(
    context: PolicyContext,
    call: &dyn ToolCall,
    response: &RuleResponse,
    stdout: Vec<u8>,
) -> Evaluation {
    let replacement = response.get_replacement();
    let decision = Decision {
        replacement: replacement.map(str::to_owned),
        ..create_rule_command_decision(response.get_verdict(), response.get_reason())
    };
    let mut results = match call.get_request() {
        Some(request) if decision.verdict != Verdict::Block => {
            let request = ShellRequest {
                command: replacement.unwrap_or(request.command),
                ..request
            };
            policy::evaluate_stages(context, request, EvaluationScope::Mandatory)
        }
        _ => create_empty_results(),
    };
    results.rule_command = RuleCommandResult::Decided {
        decision: Box::new(decision),
        permits_call: response.is_call_permitted(),
    };
    Evaluation {
        results,
        rule_command_output: Some(RuleCommandOutput::Response { stdout }),
        rule_command_error: None,
    }
}

fn create_rule_command_decision(verdict: Verdict, reason: &str) -> Decision {
    Decision {
        rule: Some(RULE_COMMAND_NAME),
        ..Decision::new(verdict, reason)
    }
}

fn create_empty_results() -> StageResults {
    StageResults::new(Decision::new_fall_through(), Span::new(0, 0))
}
