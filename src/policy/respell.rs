//! In the quiet profile, replaces a command that misses the allowlist with an equivalent that
//! matches.

use super::call::{Call, Edit};
use super::decision::Decision;
use super::engine::RuleResult;
use super::finding::Diagnostic;
use super::rules::proven_call;
use super::{allow_entries, engine, vetoes};
use crate::analysis;
use crate::config::GrantLevel;
use crate::shell::{CommandKind, Script, Shell};
use crate::verdict::Verdict;

/// Applies `edits` if a user's allow entry then lets the harness run `call` without a prompt.
pub fn respell_for_allowlist(call: &Call, edits: &[Edit]) -> Option<RuleResult> {
    decide_edited_call(call, edits, |new_call| {
        if improves_coverage(call, new_call.script()) && !new_call.would_prompt() {
            create_respell_decision(call, new_call)
        } else {
            None
        }
    })
}

/// Handles an unverified `call`: grants the result of `edits` if it is verified, or else passes
/// that result to the harness.
pub fn respell_as_fallback(call: &Call, edits: &[Edit]) -> Option<RuleResult> {
    decide_edited_call(call, edits, |new_call| {
        let improves_coverage = improves_coverage(call, new_call.script());
        if improves_coverage && new_call.would_prompt() && engine::can_grant_rewrite(call, new_call)
        {
            let message =
                "respelled to match the allowlist, and every command is then proven".to_owned();
            let diagnostic = Diagnostic {
                span: call.get_full_span(),
                message,
            };
            return Some(
                Decision::from_rule(proven_call::RULE.name, Verdict::Rewrite, diagnostic)
                    .with_replacement(new_call.request.command),
            );
        }
        if improves_coverage || !new_call.would_prompt() {
            create_respell_decision(call, new_call)
        } else {
            None
        }
    })
}

/// Adds `--no-install` to `npx`, which otherwise downloads a missing tool. The result is a task
/// whether or not the tool is installed.
pub fn disable_npx_downloads(call: &Call) -> Option<RuleResult> {
    if !call.context.levels.contains(GrantLevel::Tasks) || call.get_shell() != Shell::Bash {
        return None;
    }
    let mut edits = Vec::new();
    for npx in call.find_invocations("npx") {
        let may_download = npx.words[0].matches_literal("npx")
            && npx
                .argv
                .get(1)
                .is_some_and(|tool| !tool.text.starts_with('-'))
            && allow_entries::find_covering_entries(call, &npx.get_words()).is_empty();
        if may_download {
            edits.push(Edit::new(npx.words[0].span, "npx --no-install"));
        }
    }
    decide_edited_call(call, &edits, |new_call| {
        let finding = proven_call::RULE.run_check(new_call)?;
        let RuleResult {
            decision,
            required_files,
        } = engine::resolve_finding(new_call, &proven_call::RULE, finding)?;
        if !vetoes::can_replace_call(call, new_call) {
            return None;
        }
        let message = format!(
            "with `--no-install`, `npx` downloads nothing, and {}",
            decision.message
        );
        let decision = Decision {
            verdict: Verdict::Rewrite,
            message,
            ..decision
        };
        Some(RuleResult {
            decision: decision.with_replacement(new_call.request.command),
            required_files,
        })
    })
}

fn decide_edited_call<T: Into<RuleResult>>(
    call: &Call,
    edits: &[Edit],
    decide: impl FnOnce(&Call) -> Option<T>,
) -> Option<RuleResult> {
    if edits.is_empty() || call.script().parse_error.is_some() || !call.would_prompt() {
        return None;
    }
    let RuleResult {
        decision,
        required_files,
    } = call.with_edits(edits, decide)??.into();
    Some(RuleResult {
        decision: Decision {
            span: Some(edits[0].span),
            ..decision
        },
        required_files,
    })
}

fn create_respell_decision(old_call: &Call, new_call: &Call) -> Option<Decision> {
    if !vetoes::can_replace_call(old_call, new_call) {
        return None;
    }
    let decision = Decision::new(
        Verdict::Respell,
        "the harness makes its own check on an equivalent spelling",
    );
    Some(decision.with_replacement(new_call.request.command))
}

/// Returns true if an allow entry matches more commands of `new_script` than of `call`.
pub fn improves_coverage(call: &Call, new_script: &Script) -> bool {
    count_covered_commands(call, new_script) > count_covered_commands(call, call.script())
}

fn count_covered_commands(call: &Call, script: &Script) -> usize {
    let permissions = call.get_permissions();
    script
        .collect_commands()
        .into_iter()
        .filter(|site| permissions.has_matching_allow_entry(script, *site) == Some(true))
        .count()
}

/// Returns true if every command runs in `call.cwd`, so that a path can be made relative to it.
pub fn has_fixed_directory(call: &Call) -> bool {
    for site in call.sites() {
        let is_literal = site
            .get_words()
            .first()
            .is_none_or(|word| word.as_literal().is_some());
        if !is_literal || matches!(site.command.kind, CommandKind::Function { .. }) {
            return false;
        }
    }
    call.trace.steps.iter().all(|step| {
        let is_tracked = !analysis::is_stateful(step.get_program_name())
            || step.is_program("cd set export exit command");
        let enters_parent =
            step.is_program("cd") && step.argv.iter().any(|word| word.text.contains(".."));
        is_tracked && *step.cwd == *call.cwd && !enters_parent
    })
}
