//! Blocks a command that a committed entry matches only because a wildcard in one of its paths
//! captures a `..`, an absolute path or a second operand, as `Bash(rm -rf .tmp/*)` does for `rm -rf
//! .tmp/../src`. Instead, use a path inside the entry's path.
//!
//! In `quiet`, additional arguments of a non-destructive program are allowed, as in `pytest
//! tests/a.py -k x`.

use crate::analysis::{Step, format_word_for_display};
use crate::catalog::{Arg, ArgOrigin, LauncherKind};
use crate::harness::allow::Pattern;
use crate::policy::allow_entries::{self, WildcardEscape};
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{QuietBehavior, Rule, RuleClass, VetoPolicy};
use crate::text;
use crate::word_set::WordSet;

pub const RULE: Rule = Rule {
    veto_policy: VetoPolicy::AlwaysWith(check_veto),
    ..Rule::new("grant_path_slot", RuleClass::Harm, check_call)
        .with_quiet_behavior(QuietBehavior::Narrowed(check_quiet_profile))
};

const DESTRUCTIVE_PROGRAMS: WordSet = WordSet::new(
    "rm rmdir unlink shred trash truncate mv cp ln install rsync dd tee chmod chown chgrp",
);
const DESTRUCTIVE_GIT_SUBCOMMANDS: WordSet = WordSet::new("rm mv clean checkout restore");

/// Returns the index and kind of a reportable wildcard escape in a command's words.
type EscapeDetector = fn(&Call, &Step, Pattern, &[&str]) -> Option<(usize, WildcardEscape)>;

const ANY_ESCAPE_DETECTOR: EscapeDetector =
    |_, _, pattern, words| allow_entries::find_wildcard_escape(pattern, words);

fn check_call(call: &Call) -> Option<Finding> {
    block_escape(call, ANY_ESCAPE_DETECTOR)
}

fn check_quiet_profile(call: &Call) -> Option<Finding> {
    block_escape(call, find_harmful_escape)
}

fn find_harmful_escape(
    call: &Call,
    step: &Step,
    pattern: Pattern,
    words: &[&str],
) -> Option<(usize, WildcardEscape)> {
    let destroys = is_destructive(step, words);
    let runs_script =
        step.is_program("bash sh") || step.is_any_program(&call.get_config().interpreters);
    let escape =
        allow_entries::find_wildcard_escape_by(pattern, words, |slot, index, escape_kind| {
            let is_argument =
                index > slot && (slot == 0 || runs_script || words[index - 1].starts_with('-'));
            let stays_in_project = escape_kind == WildcardEscape::AbsolutePath
                && !words[index].starts_with('~')
                && call
                    .resolve_path(&step.cwd, words[index])
                    .starts_with(call.project.root());
            destroys
                || !(escape_kind == WildcardEscape::SecondOperand
                    || is_argument
                    || stays_in_project)
        })?;
    // Another entry may cover this exact command.
    allow_entries::find_covering_entries(call, words)
        .is_empty()
        .then_some(escape)
}

fn is_destructive(step: &Step, words: &[&str]) -> bool {
    let args = &words[1..];
    match step.get_program_name() {
        "git" => args
            .iter()
            .any(|word| DESTRUCTIVE_GIT_SUBCOMMANDS.contains(word)),
        "find" => args
            .iter()
            .any(|word| *word == "-delete" || DESTRUCTIVE_PROGRAMS.contains(word)),
        "sudo" | "doas" => args.iter().any(|word| DESTRUCTIVE_PROGRAMS.contains(word)),
        "sed" | "perl" => words.iter().any(|word| {
            ["-i", "-pi", "-Ei", "--in-place"]
                .iter()
                .any(|option| word.starts_with(option))
        }),
        name => DESTRUCTIVE_PROGRAMS.contains(name),
    }
}

fn block_escape(call: &Call, detector: EscapeDetector) -> Option<Finding> {
    // The harness's matching of other commands is not known precisely enough to block them.
    let finding = find_first_escape(call, detector, |step| {
        step.launcher_kind <= LauncherKind::Batch
            && !step
                .argv
                .iter()
                .any(|word| word.text.contains([';', '|', '&', '\n']))
    })?;
    if !call.script().heredocs.is_empty() || call.has_opaque_expansion() {
        return None;
    }
    Some(finding)
}

/// Checks every step for any escape, to veto a grant.
fn check_veto(call: &Call) -> Option<Finding> {
    find_first_escape(call, ANY_ESCAPE_DETECTOR, |_| true)
}

fn find_first_escape(
    call: &Call,
    detector: EscapeDetector,
    should_check: impl Fn(&Step) -> bool,
) -> Option<Finding> {
    let mut slot_patterns = call.get_permissions().list_committed_patterns();
    slot_patterns.retain(|pattern| pattern.0.contains('/') && pattern.0.contains('*'));
    call.iter_local_steps().filter(|step| !slot_patterns.is_empty() && should_check(step)).find_map(|step| {
        let argv: Vec<&Arg> = step.argv.iter().filter(|word| word.origin != ArgOrigin::Supplied).collect();
        // After `xargs xargs`, even the program is a supplied word.
        if argv.is_empty() || !argv.iter().all(|word| word.is_known()) {
            return None;
        }
        let words: Vec<&str> = argv.iter().map(|word| word.text.as_str()).collect();
        let (pattern, (index, escape_kind)) =
            slot_patterns.iter().find_map(|pattern| Some((pattern, detector(call, step, *pattern, &words)?)))?;
        let description = match escape_kind {
            WildcardEscape::ParentComponent => "a `..` component",
            WildcardEscape::AbsolutePath => "an absolute or home-relative path",
            WildcardEscape::SecondOperand => "a second operand outside the slot",
        };
        let message = format!(
            "the entry `{}` matches this only because its wildcard takes in `{}`, which reaches past the \
             entry's path by {description}. Spell a path inside the entry's reach, or ask the user to run it {}.",
            call.get_permissions().format_entry(&text::truncate_for_display(pattern.0, 200)),
            format_word_for_display(words[index], 400),
            call.get_capabilities().manual_run_hint
        );
        Finding::create_block(argv[index].span, message)
    })
}
