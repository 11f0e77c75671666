//! The grant level `sandboxed`: proves that the harness's sandbox confines a call to a workspace
//! that snapshots record. The trace may have gaps.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs};

use super::secrets::is_git_file_with_credential;
use super::{GrantBasis, GrantToken, Proof, VerificationResult, WriteScope, format_word_message};
use crate::analysis::{Gap, GapKind, Step};
use crate::catalog::option_syntax::cluster_contains;
use crate::catalog::{ArgOrigin, Effect, Language, Placeholder, Source, SymbolicText};
use crate::config::{GrantLevel, GrantLevels};
use crate::fs::resolve_symlinks;
use crate::harness::PermissionMode;
use crate::harness::allow::Pattern;
use crate::policy::call::Call;
use crate::policy::programs::is_group_disabled;
use crate::policy::rules::own_files::USER_COMMANDS;
use crate::policy::safety_net::hazards::credentials::is_credential_expansion;
use crate::policy::{user_rules, vetoes};
use crate::shell::{GLOB_CHARACTERS, Shell, Span};
use crate::workspace::PathViolation;
use crate::workspace::credentials::is_credential_name;
use crate::{glob, path};

/// The maximum length of a call, which bounds the scans of its text.
const MAX_SOURCE_BYTES: usize = 100_000;

/// The maximum number of distinct possible paths in one call.
const MAX_PATH_COUNT: usize = 10_000;

/// The minimum literal prefix of a glob that names a file. A shorter one is usually a regex, as `.*` is.
const MIN_GLOB_PREFIX_BYTES: usize = 2;

/// The builtins that run text as code, or change which program a name runs.
const CODE_BUILTINS: &str = "eval trap alias hash enable source .";

/// Verifies that `call` runs in the sandbox, and returns its token. The grant is valid only if the
/// hook then records a complete snapshot.
pub fn verify_sandboxed_call(call: &Call) -> VerificationResult<GrantToken> {
    let excluded_commands =
        check_session(call).map_err(|reason| Gap::new(call.get_full_span(), reason))?;
    check_restrictions(call, &excluded_commands)?;
    check_catalog_groups(call)?;
    check_gate_commands(call)?;
    check_named_variables(call)?;
    check_named_paths(call)?;
    let steps = call.trace.steps.iter();
    let proof = Proof {
        commands: steps.map(|step| (step, GrantBasis::Sandbox)).collect(),
        levels: GrantLevels::NONE.with_level(GrantLevel::Sandboxed),
        ..Proof::default()
    };
    proof.issue_token(call, WriteScope::Nothing)
}

/// Checks the conditions that do not depend on the commands of `call`, and returns the patterns of
/// the commands that run outside the sandbox.
fn check_session(call: &Call) -> Result<Vec<String>, String> {
    let violation = if !call.context.levels.contains(GrantLevel::Sandboxed) {
        "the grant level sandboxed is off"
    } else if call.get_shell() != Shell::Bash {
        "the grant level sandboxed covers only bash"
    } else if call.request.mode == PermissionMode::Auto {
        "in auto mode, the classifier reviews a sandboxed call"
    } else if call.trace.steps.is_empty() {
        "it contains no command"
    } else if call.is_oversized() || call.get_source().len() > MAX_SOURCE_BYTES {
        "it has too many commands and words to verify"
    } else if !call.cwd.starts_with(call.project.root()) {
        "snapshots do not record the working directory"
    } else {
        return Ok(call
            .project
            .find_confinement(call.context.sandbox_settings)?
            .excluded_commands);
    };
    Err(violation.to_owned())
}

/// Fails if a step may match one of `excluded_commands`, a deny or ask entry, or a one-line rule.
fn check_restrictions(call: &Call, excluded_commands: &[String]) -> VerificationResult {
    let mut patterns = call.get_permissions().list_restricted_patterns();
    patterns.extend(excluded_commands.iter().map(|pattern| Pattern(pattern)));
    if patterns.is_empty() && call.get_config().one_line_rules.is_empty() {
        return Ok(());
    }
    let matched_span = find_unknown_code(call)
        .or_else(|| Some(vetoes::find_matching_pattern(call, &patterns)?.0))
        .or_else(|| {
            let step = call.trace.steps.iter().find(|step| {
                let step = replace_globs_with_unknown(step);
                may_match_pattern(&step, &patterns) || user_rules::may_match_user_rule(call, &step)
            })?;
            Some(step.span)
        });
    match matched_span {
        Some(span) => Err(Gap::new(
            span,
            "it may match sandbox.excludedCommands, a deny or ask entry, or a one-line rule",
        )),
        None => Ok(()),
    }
}

/// Returns `step` with each argument unknown from its first glob character. The call can create the
/// files that a glob matches.
fn replace_globs_with_unknown(step: &Step) -> Step {
    let mut step = step.clone();
    for arg in step.argv.iter_mut().skip(1) {
        if let Some(index) = arg.text.find(GLOB_CHARACTERS) {
            arg.text
                .replace_range(index.., Placeholder::Unknown.as_str());
        }
    }
    step
}

/// Returns the span of code in `call` that may run any command.
fn find_unknown_code(call: &Call) -> Option<Span> {
    let trace = call.trace;
    if trace.is_gap_list_truncated {
        return Some(call.get_full_span());
    }
    if let Some(gap) = trace.gaps.iter().find(|gap| may_omit_steps(&gap.kind)) {
        return Some(gap.span);
    }
    let step = trace
        .steps
        .iter()
        .find(|step| runs_unknown_code(step) || is_shell_with_xargs_input(call, step))?;
    Some(step.span)
}

/// Returns true if `xargs` may insert its input into the shell code of `step`. The analysis splits
/// that input into words, while `-I` inserts whole lines.
fn is_shell_with_xargs_input(call: &Call, step: &Step) -> bool {
    step.effects
        .code
        .as_ref()
        .is_some_and(|code| code.language == Language::Shell)
        && call
            .trace
            .gaps
            .iter()
            .any(|gap| matches!(gap.kind, GapKind::UnknownXargsInput) && gap.span == step.span)
}

fn may_omit_steps(kind: &GapKind) -> bool {
    // The analysis splits words at the default `IFS`.
    if let GapKind::ReservedVariable(name) = kind {
        return name == "IFS";
    }
    matches!(
        kind,
        GapKind::ParseError(_)
            | GapKind::SyntaxTooDeep
            | GapKind::DialectAmbiguity
            | GapKind::UnsupportedConstruct
            | GapKind::UnsupportedBraceExpansion
            | GapKind::ExpansionLimit
            | GapKind::StepLimit
            | GapKind::StateLimit
            | GapKind::WrapperDepthLimit
            | GapKind::SourcedScript(_)
            | GapKind::ZshGlobQualifier
            | GapKind::ZshEqualsExpansion
    )
}

fn runs_unknown_code(step: &Step) -> bool {
    if let Some(program) = step.argv.first()
        && (program.text.has_unknown()
            || program.origin != ArgOrigin::Literal
            || program.text.contains(['*', '?'])
            || step.is_program(CODE_BUILTINS))
    {
        return true;
    }
    // `-C` takes a callback, which the shell evaluates.
    if step.is_program("mapfile readarray compgen")
        && step
            .get_args()
            .iter()
            .any(|arg| cluster_contains(&arg.text, 'C'))
    {
        return true;
    }
    match &step.effects.code {
        Some(code) if code.language != Language::Other => match &code.source {
            Source::Inline(script) => {
                script.text.has_unknown() || script.origin != ArgOrigin::Literal
            }
            // A process substitution expands to a path in `/dev`.
            Source::File(file) => file.text.has_unknown() || file.text.starts_with("/dev/"),
            Source::Stdin => step.stdin_text.as_deref().is_none_or(str::has_unknown),
        },
        _ => false,
    }
}

/// Returns true if some value of the unknown arguments of `step` may match one of `patterns`.
fn may_match_pattern(step: &Step, patterns: &[Pattern]) -> bool {
    let has_supplied_arguments = step
        .argv
        .iter()
        .any(|arg| arg.origin == ArgOrigin::Supplied);
    vetoes::list_command_forms(step)
        .into_iter()
        .any(|mut form| {
            if has_supplied_arguments {
                form.push_str(Placeholder::Unknown.as_str());
            }
            form.has_unknown()
                && patterns
                    .iter()
                    .any(|pattern| pattern.may_match_prefix(form.known_prefix()))
        })
}

/// Fails if a step belongs to a group in `GUARD_KIT_CATALOG_OFF`, which outranks every level.
fn check_catalog_groups(call: &Call) -> VerificationResult {
    for step in &call.trace.steps {
        if is_group_disabled(call.get_config(), step.effects.group) {
            let message = format_word_message(
                step.get_program_name(),
                "is switched off by this project's knobs",
            );
            return Err(Gap::new(step.span, message));
        }
    }
    Ok(())
}

/// Fails if `call` may run a form of `gate` that the catalog does not verify as a read.
fn check_gate_commands(call: &Call) -> VerificationResult {
    let message = "it may run a `gate` command that only the user may run";
    for step in &call.trace.steps {
        let may_be_user_command = match step.argv.as_slice() {
            [program, args @ ..] if program.text.has_unknown() => USER_COMMANDS
                .iter()
                .any(|command| command.matches_arguments(args)),
            _ => {
                call.get_gate_arguments(step).is_some() && step.effects.unverified_reason.is_some()
            }
        };
        if may_be_user_command {
            return Err(Gap::new(step.span, message));
        }
    }
    if USER_COMMANDS
        .iter()
        .any(|command| command.is_mentioned_in(call.get_source()))
    {
        return Err(Gap::new(call.get_full_span(), message));
    }
    Ok(())
}

/// Fails if `call` expands a variable whose name denotes a credential, or names one that is set in
/// the environment, as inline code and an indirect expansion do.
fn check_named_variables(call: &Call) -> VerificationResult {
    let source = call.get_source();
    // An operator such as `${NAME%x}` can yield the whole value, so only the name is tested.
    let mut expansions = source
        .split('$')
        .skip(1)
        .map(|text| text.trim_start_matches('{'));
    let mut names = source.split(|c: char| c != '_' && !c.is_ascii_alphanumeric());
    if expansions.any(|expansion| is_credential_expansion(source, expansion))
        || names.any(|name| env::var_os(name).is_some() && is_credential_name(name))
    {
        return Err(Gap::new(
            call.get_full_span(),
            "it names a credential variable",
        ));
    }
    Ok(())
}

/// Fails if the text of `call` or an expanded word names a secret, or a path that a permission rule
/// restricts. The options of most programs are unknown, so every word counts as a path.
fn check_named_paths(call: &Call) -> VerificationResult {
    let mut directories = BTreeSet::from([call.cwd.as_os_str()]);
    let mut paths = BTreeSet::new();
    for step in &call.trace.steps {
        let cwd = step.cwd.as_os_str();
        directories.insert(cwd);
        let effect_paths = step.effects.side_effects.iter().filter_map(get_opened_path);
        let values = step.environment.iter().map(|(_, value)| value.as_str());
        for word in step
            .get_words()
            .into_iter()
            .chain(effect_paths)
            .chain(values)
        {
            paths.insert((cwd, word));
            paths.extend(split_possible_paths(word).map(|piece| (cwd, piece)));
        }
    }
    for directory in directories {
        if paths.len() <= MAX_PATH_COUNT {
            paths.extend(split_possible_paths(call.get_source()).map(|piece| (directory, piece)));
        }
    }
    if paths.len() > MAX_PATH_COUNT {
        return Err(Gap::new(
            call.get_full_span(),
            "it has too many words to verify",
        ));
    }
    for (directory, word) in paths {
        if let Some(violation) = find_path_violation(call, Path::new(directory), word) {
            let message = format_word_message(word, violation);
            return Err(Gap::new(call.get_full_span(), message));
        }
    }
    Ok(())
}

/// Returns the path of an effect that a redirect can have. Such a path is in no `argv`.
fn get_opened_path(effect: &Effect) -> Option<&str> {
    match effect {
        Effect::Read(path) | Effect::Append(path) | Effect::Overwrite(path) => Some(path),
        _ => None,
    }
}

/// Splits `text` at each character that delimits a path in shell code, an option or a script.
fn split_possible_paths(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| {
        !c.is_ascii_alphanumeric() && (c.is_whitespace() || "\"'`=:,;@|&<>()[]{}\\".contains(c))
    })
    .filter(|piece| !piece.is_empty())
}

/// Returns true if the last component of `word` is a glob that matches a secret in `directory`. The
/// shell does not expand the glob of `find -name`, and the analysis does not expand `$DIRECTORY/.e*`.
fn matches_secret_name(call: &Call, directory: &Path, word: &str) -> bool {
    let pattern = word.rsplit('/').next().unwrap_or(word);
    if pattern
        .find(GLOB_CHARACTERS)
        .is_none_or(|index| index < MIN_GLOB_PREFIX_BYTES)
    {
        return false;
    }
    fs::read_dir(directory)
        .into_iter()
        .flatten()
        .flatten()
        .any(|entry| {
            glob::matches_parameter(pattern, &entry.file_name().to_string_lossy())
                && call.project.path_policy().is_listed_secret(&entry.path())
        })
}

fn find_path_violation(call: &Call, directory: &Path, word: &str) -> Option<String> {
    let policy = call.project.path_policy();
    let word = match word.strip_prefix("$HOME/") {
        Some(relative_path) => format!("~/{relative_path}"),
        None => word.replace_unknown(""),
    };
    if matches_secret_name(call, directory, &word) {
        return Some(PathViolation::Secret.to_string());
    }
    let logical_path = path::resolve_configured_path(directory, &word);
    let mut paths = vec![resolve_symlinks(&logical_path), logical_path];
    paths.dedup_by(|left, right| left.as_os_str() == right.as_os_str());
    for path in paths {
        if policy.is_listed_secret(&path) || is_git_file_with_credential(&path) {
            return Some(PathViolation::Secret.to_string());
        }
        if policy.is_unwritable(&path) {
            return Some("is a path that an Edit rule guards".to_owned());
        }
    }
    None
}
