//! Handles a project script run by its absolute path, which a relative allow entry does not match.
//! A read-only script (`GUARD_KIT_RO_SCRIPTS`) is rewritten if the result is allowlisted and
//! verified. Any other is blocked, and the message gives the relative path.

use crate::glob;
use crate::policy::call::{Call, Edit};
use crate::policy::finding::{Diagnostic, Finding};
use crate::policy::rule::{QuietBehavior, Rule, RuleClass};
use crate::policy::{respell, root_prefix};
use crate::shell::Word;
use crate::text;

pub const RULE: Rule = Rule::new("abs_script", RuleClass::Steer, check_call)
    .with_quiet_behavior(QuietBehavior::Respell(build_edits));

fn check_call(call: &Call) -> Option<Finding> {
    let scripts = find_absolute_scripts(call);
    let edits = root_prefix::build_relative_edits(call, &scripts, "")?;
    let first = edits.first()?;
    let message = format!(
        "this runs a project script by its absolute path, which the allowlist's relative entries do not match. \
         Spell it `{}`.",
        text::truncate_for_display(&first.text, 400)
    );
    let fallback = Diagnostic {
        span: first.span,
        message,
    };
    let are_read_only = scripts.iter().all(|(word, _)| {
        let Some(name) = word.get_program_name() else {
            return false;
        };
        call.get_config()
            .read_only_scripts
            .iter()
            .any(|pattern| glob::matches_path(pattern, name))
    });
    if !are_read_only || !respell::has_fixed_directory(call) {
        return Some(Finding::Block(fallback));
    }
    Some(Finding::Rewrite {
        edits,
        reason: "a read-only script, respelled as the allowlist has it",
        fallback,
    })
}

fn build_edits(call: &Call) -> Vec<Edit> {
    root_prefix::build_allowlist_edits(call, &find_absolute_scripts(call))
}

/// Returns the absolute script paths in `call`, each with whether it is the program name.
fn find_absolute_scripts<'c>(call: &Call<'c>) -> Vec<(&'c Word, bool)> {
    let mut script_words = Vec::new();
    for invocation in call.invocations() {
        let is_program = !invocation.is_program("bash sh");
        let script_word = if is_program {
            Some(&invocation.words[0])
        } else {
            invocation.get_argument_words().iter().find(|word| {
                !word
                    .as_literal()
                    .is_some_and(|value| value.starts_with('-') && !value.contains('c'))
            })
        };
        if let Some(word) = script_word
            && root_prefix::strip_root_prefix(call, word).is_some()
        {
            script_words.push((word, is_program));
        }
    }
    script_words
}
