//! Runs the built-in rules. This is the only module that turns a grant token into a grant.

use std::path::PathBuf;

use super::call::{Call, Edit};
use super::decision::Decision;
use super::finding::{Diagnostic, Finding};
use super::grant::WriteScope;
use super::rule::{QuietBehavior, Rule, RuleClass};
use super::rules::RULES;
use super::{allow_entries, respell, shapes, vetoes};
use crate::config::{Profile, RuleLevel};
use crate::verdict::Verdict;

/// The decision of the built-in rules.
pub(super) struct RuleResult {
    pub decision: Decision,
    /// The files that a grant requires to be saved, even if the call only moves them or may never reach them.
    pub required_files: Vec<PathBuf>,
}

impl From<Decision> for RuleResult {
    fn from(decision: Decision) -> Self {
        Self {
            decision,
            required_files: Vec::new(),
        }
    }
}

/// Runs the checks that no knob disables and no other stage overrides.
pub(super) fn run_unconditional_checks(call: &Call) -> Option<Decision> {
    RULES.iter().find_map(|rule| {
        let finding = call.run_check(rule.unconditional_check?)?;
        Some(resolve_finding(call, rule, finding)?.decision)
    })
}

/// Runs the enabled rules that a project's rule command cannot override.
pub(super) fn run_mandatory_rules(call: &Call) -> RuleResult {
    RULES
        .iter()
        .filter(|rule| {
            rule.is_mandatory
                && rule.get_level(call.get_config(), call.context.profile) == RuleLevel::On
        })
        .find_map(|rule| resolve_finding(call, rule, rule.run_check(call)?))
        .unwrap_or_else(|| Decision::new_fall_through().into())
}

/// Runs the rules in order. The first to decide wins, unless a harm rule has a stricter finding.
pub(super) fn run_rules(call: &Call) -> RuleResult {
    let mut advice = Vec::new();
    let mut edits = Vec::new();
    let mut result: Option<RuleResult> = None;
    for rule in RULES
        .iter()
        .filter(|rule| rule.shells.contains(&call.get_shell()))
    {
        if rule.yields_to_respelling && result.is_none() {
            result = respell_before_grant(call, rule, &edits);
        }
        let level = rule.get_level(call.get_config(), call.context.profile);
        if level == RuleLevel::Off
            || result
                .as_ref()
                .is_some_and(|result| !can_override(call, rule, &result.decision))
        {
            continue;
        }
        match check_rule(call, rule, &mut edits) {
            Some(
                Finding::Block(diagnostic)
                | Finding::Ask(diagnostic)
                | Finding::Advise(diagnostic)
                | Finding::Rewrite {
                    fallback: diagnostic,
                    ..
                },
            ) if level == RuleLevel::Advise => {
                advice.push(Decision::from_rule(rule.name, Verdict::Advise, diagnostic).message);
            }
            Some(finding) => result = resolve_finding(call, rule, finding).or(result),
            None => {}
        }
    }
    let RuleResult {
        decision,
        required_files,
    } = result
        .or_else(|| respell::disable_npx_downloads(call))
        .or_else(|| respell::respell_as_fallback(call, &edits))
        .unwrap_or_else(|| Decision::new_fall_through().into());
    RuleResult {
        decision: Decision { advice, ..decision },
        required_files,
    }
}

/// Returns a respelling that the user's allow entries cover. If a grant level is enabled, a grant
/// by `rule` takes precedence.
fn respell_before_grant(call: &Call, rule: &Rule, edits: &[Edit]) -> Option<RuleResult> {
    let respelled = respell::respell_for_allowlist(call, edits)?;
    if !call.context.levels.is_empty()
        && let Some(finding) = rule.run_check(call)
        && let Some(grant) = resolve_finding(call, rule, finding)
    {
        return Some(grant);
    }
    Some(respelled)
}

/// Returns true if `rule` may replace `decision`, which an earlier rule made.
fn can_override(call: &Call, rule: &Rule, decision: &Decision) -> bool {
    // A grant has already passed every harm rule.
    if rule.class == RuleClass::Harm
        && decision.verdict != Verdict::Block
        && !decision.verdict.is_grant()
    {
        return true;
    }
    rule.overrides_nested_findings
        && matches!(rule.run_check(call), Some(Finding::Block(diagnostic)) if Some(diagnostic.span) == decision.span)
}

/// Runs the check that the profile selects for `rule`. A rule that respells appends to `edits` instead.
fn check_rule(call: &Call, rule: &Rule, edits: &mut Vec<Edit>) -> Option<Finding> {
    if call.context.profile != Profile::Quiet
        || rule.get_configured_level(call.get_config()).is_some()
    {
        return rule.run_check(call);
    }
    match rule.quiet_behavior {
        QuietBehavior::WhenPromptAvoided(check) | QuietBehavior::Narrowed(check) => {
            call.run_check(check)
        }
        QuietBehavior::Respell(find_edits) => {
            if !call.is_oversized() {
                edits.extend(find_edits(call));
            }
            None
        }
        QuietBehavior::Off | QuietBehavior::On | QuietBehavior::Advise => rule.run_check(call),
    }
}

/// Converts `finding` to a decision. Returns `None` for a grant that is vetoed.
pub(super) fn resolve_finding(call: &Call, rule: &Rule, finding: Finding) -> Option<RuleResult> {
    let decision = match finding {
        Finding::Block(diagnostic) => Decision::from_rule(rule.name, Verdict::Block, diagnostic),
        Finding::Ask(diagnostic) => Decision::from_rule(rule.name, Verdict::Ask, diagnostic),
        Finding::Advise(diagnostic) => Decision::from_rule(rule.name, Verdict::Advise, diagnostic),
        Finding::Grant(token, reason) => {
            vetoes::check_vetoes(call, &token).ok()?;
            let diagnostic = Diagnostic {
                span: call.get_full_span(),
                message: token.format_reason(reason).to_string(),
            };
            let decision = Decision {
                levels: token.levels,
                ..Decision::from_rule(rule.name, Verdict::Allow, diagnostic)
            };
            return Some(RuleResult {
                decision,
                required_files: token.required_files,
            });
        }
        Finding::Rewrite {
            edits,
            reason,
            fallback,
        } => match find_grantable_rewrite(call, &edits) {
            Some(command) => {
                let diagnostic = Diagnostic {
                    span: fallback.span,
                    message: reason.to_owned(),
                };
                Decision::from_rule(rule.name, Verdict::Rewrite, diagnostic)
                    .with_replacement(&command)
            }
            None => Decision::from_rule(rule.name, Verdict::Block, fallback),
        },
    };
    Some(decision.into())
}

/// Returns the command with `edits` applied, if it is allowlisted and may be granted.
fn find_grantable_rewrite(call: &Call, edits: &[Edit]) -> Option<String> {
    call.with_edits(edits, |new_call| {
        if is_allowlisted(new_call) && can_grant_rewrite(call, new_call) {
            Some(new_call.request.command.to_owned())
        } else {
            None
        }
    })?
}

/// Returns true if a committed allow entry matches every command in `call`.
fn is_allowlisted(call: &Call) -> bool {
    shapes::is_flat(call)
        && call
            .sites()
            .iter()
            .all(|site| allow_entries::has_committed_entry(call, site.command))
}

/// Returns true if `new_call` may be granted as the replacement for `old_call`.
pub(super) fn can_grant_rewrite(old_call: &Call, new_call: &Call) -> bool {
    let Ok(proof) = new_call.proof() else {
        return false;
    };
    if new_call.trace.condition_loop_span.is_some() {
        return false;
    }
    let Ok(token) = proof.issue_token(new_call, WriteScope::Scratch) else {
        return false;
    };
    vetoes::check_vetoes(new_call, &token).is_ok() && vetoes::can_replace_call(old_call, new_call)
}
