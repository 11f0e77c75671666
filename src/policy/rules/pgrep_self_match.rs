//! Blocks `pgrep -f` or `pkill -f` with a pattern that matches the command's own text. The harness's shell
//! carries that text in its arguments, so the pattern always finds a process: a wait never ends, and `pkill`
//! kills its own shell. Instead, wait on the work's artifact, or on a recorded PID.
//!
//! Not every harness starts its shell that way, though a nested `sh -c` does, so `quiet` only advises.

use crate::analysis::Step;
use crate::catalog::{self, Arg};
use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{QuietBehavior, Rule, RuleClass};
use crate::posix_regex::{self, CaseSensitivity};
use crate::shell::View;
use crate::text;

pub const RULE: Rule = Rule::new("pgrep_self_match", RuleClass::Harm, check_call)
    .with_quiet_behavior(QuietBehavior::Advise)
    .with_views(&[View::Raw, View::Tree]);

/// The maximum number of patterns checked. Each is compiled and matched against the command.
const MAX_PATTERN_COUNT: usize = 16;

fn check_call(call: &Call) -> Option<Finding> {
    let queries = call
        .iter_local_steps()
        .filter(|step| step.is_program("pgrep pkill"));
    let mut queries = queries
        .filter_map(|step| Some((step, parse_full_match_pattern(step)?)))
        .take(MAX_PATTERN_COUNT);
    let (step, (pattern, _)) = queries.find(|(step, (pattern, case))| {
        posix_regex::matches_near(
            pattern,
            *case,
            call.get_source().as_bytes(),
            step.span.start,
        ) == Ok(true)
    })?;
    if call.has_opaque_expansion() {
        return None;
    }
    let message = format!(
        "`{} -f` can match this call's own shell, whose command line holds `{}`. Wait on what the work produces, \
         or use `kill -0 <pid>` (or `kill <pid>`) with the PID recorded at launch in `{}/<key>.run`.",
        step.get_program_name(),
        text::truncate_for_display(&pattern, 200),
        call.format_shared_scratch_dir()
    );
    Finding::create_block(step.span, message)
}

/// Returns the pattern of a `-f` query, unless `-x`, `-v` or `-A` prevents a match with the shell.
fn parse_full_match_pattern(step: &Step) -> Option<(String, CaseSensitivity)> {
    let mut args: Vec<Arg> = step.get_args().to_vec();
    if step.is_program("pkill") {
        args.retain(|word| !word.text.strip_prefix('-').is_some_and(is_signal));
    }
    let parsed_args = catalog::parse_arguments("pgrep", &args)?;
    if parsed_args.has_unknown_option || !parsed_args.has("-f --full") {
        return None;
    }
    let [pattern] = parsed_args.operands[..] else {
        return None;
    };
    let case = if parsed_args.has("-i --ignore-case") {
        CaseSensitivity::Insensitive
    } else {
        CaseSensitivity::Sensitive
    };
    if !pattern.is_known() || parsed_args.has("-x -v -A --exact --inverse --ignore-ancestors") {
        return None;
    }
    Some((pattern.text.clone(), case))
}

fn is_signal(name: &str) -> bool {
    let is_named = name.len() >= 3
        && name.starts_with(char::is_uppercase)
        && !name.contains(char::is_lowercase);
    is_named || name.parse::<u8>().is_ok()
}
