//! From a linked worktree, blocks a command that names a path in the main checkout. The exceptions are the
//! main scratch dirs, where the session keeps its notes, and a read that cannot write.
//!
//! `quiet` leaves all this to the harness, unless the project has turned reads of the main checkout off.

use std::path::{Path, PathBuf};

use crate::analysis::{Step, format_word_for_display};
use crate::catalog::{Effect, ExecutionHost, SymbolicText};
use crate::config::WorktreeReads;
use crate::fs::resolve_symlinks;
use crate::path;
use crate::policy::call::{Call, Invocation};
use crate::policy::finding::Finding;
use crate::policy::programs::{self, CommandClass};
use crate::policy::rule::{QuietBehavior, Rule, RuleClass};
use crate::shell::{Shell, Span, Word};
use crate::text;

pub const RULE: Rule = Rule::new("worktree_confinement", RuleClass::Harm, check_call)
    .with_both_shells()
    .with_quiet_behavior(QuietBehavior::Narrowed(check_quiet_profile));

/// Programs that run a script, which can write files regardless of their options.
const SCRIPTABLE_PROGRAMS: [&str; 5] = ["sed", "awk", "perl", "python", "python3"];

fn check_call(call: &Call) -> Option<Finding> {
    let main_root = call.project.roots.get_main_checkout()?;
    if call.has_opaque_expansion() {
        return None;
    }
    let mut steps = call
        .trace
        .steps
        .iter()
        .filter(|step| step.machine == ExecutionHost::Local && !step.is_unlikely);
    let (span, word, path) = steps.clone().find_map(|step| {
        iter_path_words(step).find_map(|(span, word)| {
            Some((
                span,
                word,
                resolve_main_checkout_path(call, main_root, &step.cwd, word)?,
            ))
        })
    })?;
    let writes_main = steps.any(|step| match step.effects.side_effects.as_slice() {
        [Effect::Overwrite(file) | Effect::Append(file)] => {
            !is_worktree_or_scratch_path(call, &step.cwd, file)
        }
        _ => false,
    });
    let allows_reads = call.get_shell() == Shell::Bash
        && call.get_config().worktree_reads == WorktreeReads::ReadOnly;
    if allows_reads && !writes_main && is_read_only_call(call, main_root) {
        return None;
    }
    let source_text = format_word_for_display(word, 400);
    let path = text::truncate_for_display(&path::to_slash_string(&path), 400);
    let relation = if source_text == path {
        "lies in".to_owned()
    } else {
        format!("reaches `{path}` in")
    };
    let read = call
        .get_capabilities()
        .format_tool_hint(|tools| format!("the {} tool for a named file there, or ", tools.read));
    let message = format!(
        "`{source_text}` {relation} the main checkout, and this session is confined to its worktree. Use \
         {read}git in your own worktree, and write there only under `{}`.{}",
        call.format_shared_scratch_dir(),
        if allows_reads {
            format_allowed_reads(call)
        } else {
            String::new()
        }
    );
    Finding::create_block(span, message)
}

fn check_quiet_profile(call: &Call) -> Option<Finding> {
    if call.get_config().worktree_reads == WorktreeReads::ReadOnly {
        return None;
    }
    check_call(call)
}

/// Returns the known arguments of `step`, or its file if it is a redirect.
fn iter_path_words(step: &Step) -> impl Iterator<Item = (Span, &str)> {
    let redirect_effects = if step.argv.is_empty() {
        step.effects.side_effects.as_slice()
    } else {
        &[]
    };
    let files = redirect_effects.iter().filter_map(|effect| match effect {
        Effect::Read(file) | Effect::Overwrite(file) | Effect::Append(file) => {
            Some((step.span, file.as_str()))
        }
        _ => None,
    });
    step.argv
        .iter()
        .map(|word| (word.span, word.text.as_str()))
        .chain(files)
        .filter(|(_, word)| word.is_fully_known())
}

/// Returns the path under `main_root` that `text`, or its attached option value, resolves to.
fn resolve_main_checkout_path(
    call: &Call,
    main_root: &Path,
    directory: &Path,
    text: &str,
) -> Option<PathBuf> {
    let separator = if call.get_shell() == Shell::Bash {
        '='
    } else {
        ':'
    };
    let attached_value = match text.split_once(separator) {
        Some((_, value)) if text.starts_with('-') => Some(value),
        _ => None,
    };
    for word in [text].into_iter().chain(attached_value) {
        // Nearly every word is a descendant of a worktree directory, and needs no normalization.
        if !path::is_rooted(word)
            && !word.contains("..")
            && directory.starts_with(call.project.root())
        {
            continue;
        }
        let mut path = call.resolve_path(directory, word);
        // The roots have their symlinks resolved, but the command may refer to them through a symlink.
        if path::is_rooted(word) && !path.starts_with(main_root) {
            path = resolve_symlinks(&path);
        }
        let is_in_main = path.starts_with(main_root) && !path.starts_with(call.project.root());
        if is_in_main
            && !call
                .project
                .list_shared_scratch_dirs()
                .any(|home| path.starts_with(home))
        {
            return Some(path);
        }
    }
    None
}

fn is_worktree_or_scratch_path(call: &Call, directory: &Path, file: &str) -> bool {
    let path = call.resolve_path(directory, file);
    file.is_fully_known()
        && (path.starts_with(call.project.root()) || call.is_in_shared_scratch(&path))
}

fn is_scriptable_program(call: &Call, name: &str) -> bool {
    SCRIPTABLE_PROGRAMS.contains(&name)
        || call
            .get_config()
            .interpreters
            .iter()
            .any(|interpreter| interpreter == name)
}

fn is_read_only_call(call: &Call, main_root: &Path) -> bool {
    if call.invocations().count() != call.sites().len() {
        return false;
    }
    call.invocations().all(|invocation| {
        // Any argument of `xargs` may be the program name.
        let words = invocation.site.get_words();
        let programs = if words[0].matches_literal("xargs") {
            words
        } else {
            &words[..1]
        };
        let runs_program = programs
            .iter()
            .filter_map(Word::get_program_name)
            .any(|name| is_scriptable_program(call, name));
        (programs::classify_words(call.get_config(), words) <= CommandClass::Read && !runs_program)
            || is_read_only_gate_command(call, main_root, invocation)
    })
}

fn is_read_only_gate_command(call: &Call, main_root: &Path, invocation: &Invocation) -> bool {
    let Some(words) = invocation
        .words
        .iter()
        .map(Word::as_literal)
        .collect::<Option<Vec<_>>>()
    else {
        return false;
    };
    let arguments = match words.as_slice() {
        ["bash", front_end, arguments @ ..] if front_end.ends_with("/run-gates.sh") => arguments,
        [binary, arguments @ ..] if is_gate_binary(call, main_root, &invocation.cwd, binary) => {
            arguments
        }
        _ => return false,
    };
    matches!(
        arguments,
        ["--emit", "md-section", ..] | ["--emit-md-section", ..]
    )
}

/// Returns true if `word`, relative to `cwd`, names the `gate` binary of this worktree or of `main_root`.
fn is_gate_binary(call: &Call, main_root: &Path, cwd: &Path, word: &str) -> bool {
    if word == call.get_config().format_gate_command() {
        return true;
    }
    let path = call.resolve_path(cwd, word);
    word.contains('/')
        && [call.project.root(), main_root].iter().any(|root| {
            path::normalize_lexically(&root.join(&call.get_config().native_bin)) == path
        })
}

fn format_allowed_reads(call: &Call) -> String {
    let members = call
        .get_config()
        .read_only_programs
        .iter()
        .map(String::as_str);
    let readers: Vec<&str> = members
        .filter(|name| !is_scriptable_program(call, name))
        .collect();
    format!(
        " To search it, use `{} --emit md-section` or a read-only form of `{}`.",
        call.format_gate_command(),
        text::escape_for_display(&readers.join(" "))
    )
}
