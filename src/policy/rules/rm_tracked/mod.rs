//! Blocks `rm` of a tracked path, which leaves an unstaged deletion that a later `git add -A` may
//! stage. Instead, run `git rm -q`. Also blocks `git rm --force`, the only form that destroys
//! uncommitted work.
//!
//! In `quiet`, `rm` is steered only when that avoids a prompt, and a `git rm` that deletes no file
//! is allowed.

mod powershell;

use std::path::PathBuf;

use crate::analysis::Step;
use crate::catalog::{Arg, ArgOrigin, GitInvocation};
use crate::config::GrantLevel;
use crate::git;
use crate::path;
use crate::policy::call::{Call, Edit};
use crate::policy::finding::Finding;
use crate::policy::rule::{QuietBehavior, Rule, RuleClass, VetoPolicy};
use crate::shell::{GLOB_CHARACTERS, Shell, Word};
use crate::text;
use crate::workspace::Checkout;

pub const RULE: Rule = Rule {
    veto_policy: VetoPolicy::AlwaysWith(check_veto),
    ..Rule::new("rm_tracked", RuleClass::Harm, check_call)
        .with_both_shells()
        .with_quiet_behavior(QuietBehavior::WhenPromptAvoided(check_quiet_profile))
};

/// The maximum number of paths in the git query, which must fit on one command line.
const MAX_PATH_COUNT: usize = 200;

/// One path that a deletion names.
struct DeletionOperand<'c> {
    deletion: &'c Step,
    /// The text of the path in the suggested command.
    source_text: String,
    path: PathBuf,
    is_glob: bool,
}

fn check_call(call: &Call) -> Option<Finding> {
    check_forced_removal(call, |_| true)
        .or_else(|| suggest_git_rm(call, &find_first_tracked_operand(call)?))
}

fn check_quiet_profile(call: &Call) -> Option<Finding> {
    let forced_removal = check_forced_removal(call, |git| {
        git.parse_subcommand_args()
            .find_last_option("--cached --no-cached")
            != Some("--cached")
            && !git.is_dry_run()
    });
    if forced_removal.is_some() {
        return forced_removal;
    }
    let edits: Vec<Edit> = call
        .find_invocations("rm")
        .map(|rm| Edit::new(rm.span, "git rm -q file"))
        .collect();
    if edits.is_empty() || !call.request.mode.can_prompt() || !call.can_avoid_prompt_with(&edits) {
        return None;
    }
    suggest_git_rm(call, &find_first_tracked_operand(call)?)
}

fn check_forced_removal(
    call: &Call,
    should_block: impl Fn(&GitInvocation) -> bool,
) -> Option<Finding> {
    let (step, _) = call.iter_git_steps().find(|(_, git)| {
        git.get_subcommand() == "rm"
            && git.parse_subcommand_args().has("-f --force")
            && should_block(git)
    })?;
    if call.has_opaque_expansion() {
        return None;
    }
    let message = format!(
        "`git rm --force` destroys uncommitted changes without a word. Drop the flag, and git will refuse a \
         modified file and say so, or use `git rm --cached` to untrack a file and keep it. If the loss is \
         intended, ask the user to run it {}.",
        call.get_capabilities().manual_run_hint
    );
    Finding::create_block(step.span, message)
}

fn suggest_git_rm(call: &Call, operand: &DeletionOperand) -> Option<Finding> {
    // A glob may match a directory, which git removes only with `-r`.
    let includes_directory = if operand.is_glob {
        is_tracked(call, &[format!("{}/**", build_pathspec(call, operand)?)])
    } else {
        !path::is_unc(&operand.path) && operand.path.is_dir()
    };
    let message = format!(
        "`{}` would delete the tracked `{path}` and leave that unstaged, for some later `git add -A` to sweep up. \
         Run `git rm -q {}{path}`, which deletes and stages just that.",
        text::truncate_for_display(&operand.deletion.argv[0].text, 400),
        if includes_directory { "-r " } else { "" },
        path = text::truncate_for_display(&operand.source_text, 400),
    );
    Finding::create_block(operand.deletion.span, message)
}

fn find_first_tracked_operand<'c>(call: &'c Call) -> Option<DeletionOperand<'c>> {
    if call.project.roots.checkout == Checkout::NoRepository {
        return None;
    }
    let removals = call
        .iter_local_steps()
        .filter(|step| step.shell == Shell::Bash && step.is_program("rm"));
    let words = removals.flat_map(|rm| {
        rm.get_args()
            .chunk_by(|a, b| a.span == b.span)
            .map(move |words| (rm, words))
    });
    let deletions = if call.get_shell() == Shell::PowerShell {
        Some(call.invocations())
    } else {
        None
    };
    let operands = words
        .flat_map(|(rm, words)| list_deletion_operands(call, rm, words))
        .chain(
            deletions
                .into_iter()
                .flatten()
                .flat_map(|deletion| powershell::list_deletion_operands(call, deletion)),
        );
    let mut operands: Vec<DeletionOperand> = operands
        .filter(|operand| build_pathspec(call, operand).is_some())
        .take(MAX_PATH_COUNT)
        .collect();
    if operands.is_empty() || call.has_opaque_expansion() || !has_tracked_operand(call, &operands) {
        return None;
    }
    // Each query spawns git, so a binary search finds the first tracked operand.
    let prefix_lengths: Vec<usize> = (1..operands.len()).collect();
    let untracked_count =
        prefix_lengths.partition_point(|&length| !has_tracked_operand(call, &operands[..length]));
    Some(operands.swap_remove(untracked_count))
}

/// Returns true if any of `operands` matches a tracked file.
fn has_tracked_operand(call: &Call, operands: &[DeletionOperand]) -> bool {
    let mut pathspecs = Vec::new();
    for operand in operands {
        let Some(operand_pathspec) = build_pathspec(call, operand) else {
            continue;
        };
        if operand.is_glob {
            pathspecs.push(format!("{operand_pathspec}/**"));
        }
        pathspecs.push(operand_pathspec);
    }
    is_tracked(call, &pathspecs)
}

/// Returns the operands in `words`, the expansion of one source word. A glob pattern follows its
/// matches and replaces them.
fn list_deletion_operands<'c>(
    call: &Call,
    rm: &'c Step,
    words: &[Arg],
) -> Vec<DeletionOperand<'c>> {
    let source_word = call.find_site(rm).and_then(|site| {
        site.get_words()
            .iter()
            .find(|word| word.span == words[0].span)
    });
    let literal = source_word.filter(|word| {
        word.as_literal().is_some() && word.as_literal() == words.last().map(|last| &*last.text)
    });
    let is_glob = literal.is_some_and(|word| word.has_glob() && word.is_unquoted());
    if !is_glob && literal.is_some_and(Word::has_glob) {
        return Vec::new();
    }
    let mut deleted_paths = Vec::new();
    for word in words.iter().skip(if is_glob { words.len() - 1 } else { 0 }) {
        if !word.is_known() || word.text.is_empty() || word.text.starts_with('-') {
            continue;
        }
        // `git rm` would parse a quoted `*` or a leading `:` as a pattern, and remove additional files.
        if !is_glob && (word.text.contains(GLOB_CHARACTERS) || word.text.starts_with(':')) {
            continue;
        }
        let source_text = match literal {
            Some(literal) if is_glob || word.origin == ArgOrigin::Literal => {
                call.get_text(literal.span).to_owned()
            }
            _ => Shell::Bash.quote_word(&word.text).into_owned(),
        };
        deleted_paths.push(DeletionOperand {
            deletion: rm,
            source_text,
            path: call.resolve_path(&rm.cwd, &word.text),
            is_glob,
        });
    }
    deleted_paths
}

fn build_pathspec(call: &Call, operand: &DeletionOperand) -> Option<String> {
    let relative = path::to_slash_string(operand.path.strip_prefix(call.project.root()).ok()?);
    Some(if operand.is_glob {
        format!(":(glob)./{relative}")
    } else {
        git::to_literal_pathspec(&relative)
    })
}

fn is_tracked(call: &Call, pathspecs: &[String]) -> bool {
    call.project
        .git_queries
        .list_tracked(call.project.root(), pathspecs)
        .is_ok_and(|files| !files.is_empty())
}

/// Runs the rule as a veto. With the `edits` level, which permits removing a tracked file, it uses
/// the quiet check.
fn check_veto(call: &Call) -> Option<Finding> {
    if call.context.levels.contains(GrantLevel::Edits) {
        check_quiet_profile(call)
    } else {
        check_call(call)
    }
}
