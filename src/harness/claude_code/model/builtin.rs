//! Applies the observed facts to one command: whether it is auto-allowed, and which arguments are
//! paths.

use super::CommandSegment;
use super::facts::{self, AutoAllowRule, CheckedOperands, GitAutoAllowRule, ProgramFacts};
use super::paths::AccessKind;
use crate::shell::{PartKind, Word, WordPart};
use crate::word_set::WordSet;

fn get_word_value(word: &Word) -> &str {
    word.as_literal().unwrap_or_default()
}

fn is_option(word: &Word) -> bool {
    get_word_value(word).starts_with('-')
}

fn has_any_option<'a>(options: impl Into<WordSet<'a>>, arguments: &[Word]) -> bool {
    let options = options.into();
    !options.is_empty()
        && arguments.iter().map(get_word_value).any(|value| {
            options.contains(
                &value[..value
                    .bytes()
                    .position(|byte| byte == b'=')
                    .unwrap_or(value.len())],
            )
        })
}

/// Like `has_any_option`, but also matches a one-letter option in a cluster, such as `-o` in `-uo`.
fn has_any_clustered_option(options: &str, arguments: &[Word]) -> bool {
    let mut letters = options
        .split_ascii_whitespace()
        .filter_map(|option| option.strip_prefix('-'))
        .filter(|rest| rest.len() == 1);
    has_any_option(options, arguments)
        || letters.any(|letter| {
            arguments
                .iter()
                .filter_map(|word| get_word_value(word).strip_prefix('-'))
                .any(|cluster| !cluster.starts_with('-') && cluster.contains(letter))
        })
}

/// Returns true if the command has a form that prompts even under an allow entry.
pub fn should_always_prompt(
    program: &str,
    program_facts: ProgramFacts,
    arguments: &[Word],
) -> bool {
    match program {
        "find" => has_any_option(program_facts.prompting_options, arguments),
        "awk" => arguments
            .iter()
            .any(|word| get_word_value(word).contains("system(")),
        _ => {
            program_facts.checked_operands == CheckedOperands::Written
                && facts::OPTIONLESS_PROGRAMS.contains(program)
                && arguments.iter().any(is_option)
        }
    }
}

pub fn is_accepted_edit(segment: &CommandSegment) -> bool {
    if !segment.has_no_prefix() {
        return false;
    }
    if facts::EDIT_COMMANDS.contains(segment.get_program()) {
        return true;
    }
    if segment.get_program() != "sed" {
        return false;
    }
    let mut words = segment
        .get_arguments()
        .iter()
        .map(get_word_value)
        .skip_while(|word| WordSet::new("-i -E -r").contains(word));
    words.next().is_some_and(is_substitution) && !words.any(|word| word.starts_with('-'))
}

pub fn classify_access(
    program: &str,
    program_facts: ProgramFacts,
    arguments: &[Word],
) -> AccessKind {
    let is_in_place_sed = program == "sed"
        && arguments.iter().any(|word| {
            ["-i", "-Ei", "--in-place"]
                .iter()
                .any(|flag| get_word_value(word).starts_with(flag))
        });
    if program_facts.checked_operands == CheckedOperands::Written || is_in_place_sed {
        AccessKind::Write
    } else {
        AccessKind::Read
    }
}

/// Returns the `arguments` that the harness checks as paths.
pub fn iter_path_operands<'s>(
    program: &str,
    program_facts: ProgramFacts,
    arguments: &'s [Word],
) -> impl Iterator<Item = &'s Word> {
    let (arguments, skip_count) = match program_facts.checked_operands {
        CheckedOperands::Unchecked
            if program == "git"
                && arguments
                    .first()
                    .is_some_and(|subcommand| subcommand.matches_literal("diff")) =>
        {
            (arguments, 1)
        }
        CheckedOperands::Unchecked => (&[][..], 0),
        CheckedOperands::ReadAfterFirst => {
            (arguments, usize::from(!has_any_option("-e -f", arguments)))
        }
        CheckedOperands::Read | CheckedOperands::Written => (arguments, 0),
    };
    let value_options = facts::get_value_options(program);
    let operands = arguments.iter().enumerate().filter(move |&(index, word)| {
        let is_option_value = index > 0
            && WordSet::new(value_options).contains(get_word_value(&arguments[index - 1]));
        !(is_option(word) || word.as_literal().is_some_and(is_count) || is_option_value)
    });
    operands.skip(skip_count).map(|(_, word)| word)
}

/// Returns true if `text` is a number, or empty like the suffix in `sed -i ''`.
fn is_count(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn is_auto_allowed(segment: &CommandSegment, program_facts: ProgramFacts) -> bool {
    let arguments = segment.get_arguments();
    if !segment.has_no_prefix()
        || segment.is_run_by_xargs && !facts::XARGS_TARGETS.contains(segment.get_program())
    {
        return false;
    }
    let are_arguments_accepted = match program_facts.auto_allow {
        AutoAllowRule::Never => {
            return facts::EXACT_COMMANDS.contains(&&*segment.text);
        }
        AutoAllowRule::AnyArguments => !arguments
            .iter()
            .any(|word| word.parts.iter().any(is_rejected_by_read_only_check)),
        AutoAllowRule::GlobArguments => arguments.iter().all(is_expansion_free),
        AutoAllowRule::LiteralArguments => arguments.iter().all(is_literal),
        AutoAllowRule::OptionsOnly => arguments
            .iter()
            .all(|word| is_literal(word) && is_option(word)),
    };
    if !are_arguments_accepted
        || has_any_clustered_option(program_facts.prompting_options, arguments)
    {
        return false;
    }
    match segment.get_program() {
        "git" => is_read_only_git(arguments),
        "sed" => is_read_only_sed(arguments),
        "jq" => !arguments
            .iter()
            .any(|word| has_env_reference(get_word_value(word))),
        "docker" => arguments.first().is_some_and(|subcommand| {
            facts::DOCKER_READ_SUBCOMMANDS.contains(get_word_value(subcommand))
        }),
        "xargs" => arguments
            .iter()
            .find(|word| {
                !facts::XARGS_OPTIONS.contains(get_word_value(word))
                    && !is_count(get_word_value(word))
            })
            .is_some_and(|target| facts::XARGS_TARGETS.contains(get_word_value(target))),
        _ => true,
    }
}

fn is_expansion_free(word: &Word) -> bool {
    word.as_literal()
        .is_some_and(|text| !has_expansion_syntax(text))
}

fn is_literal(word: &Word) -> bool {
    is_expansion_free(word) && !word.has_glob()
}

/// Returns true if `filter` uses jq's `env` builtin, as opposed to a field or a file of that name.
fn has_env_reference(filter: &str) -> bool {
    let mut names = filter.split(|c: char| !c.is_alphanumeric() && !"._/".contains(c));
    names.any(|name| name == "env" || name.starts_with("env.") && !name.ends_with(".json"))
}

/// Returns true if `text` resembles an expansion. The harness applies this check after quote
/// removal.
fn has_expansion_syntax(text: &str) -> bool {
    text.contains(['$', '`']) || text.contains('{') && (text.contains(',') || text.contains(".."))
}

/// Returns true for `$?` and for a substitution that contains an operator. These match an allow
/// entry but fail the read-only check.
fn is_rejected_by_read_only_check(part: &WordPart) -> bool {
    match &part.kind {
        PartKind::Interpolated(parts) => parts.iter().any(is_rejected_by_read_only_check),
        PartKind::Parameter { name, .. } => name == "?",
        PartKind::Substitution { body, .. } => {
            !matches!(&body[..], [only] if only.get_single_command().is_some())
        }
        _ => false,
    }
}

fn is_read_only_git(arguments: &[Word]) -> bool {
    let [subcommand, rest @ ..] = arguments else {
        return false;
    };
    match facts::get_git_rule(get_word_value(subcommand)) {
        GitAutoAllowRule::Never => false,
        GitAutoAllowRule::WithoutOptions(prompting_options) => {
            !has_any_option(prompting_options, rest)
        }
        GitAutoAllowRule::Listing(filters) => {
            !has_any_option(facts::GIT_REF_EDIT_OPTIONS, rest)
                && (rest.iter().all(is_option) || has_any_option(filters, rest))
        }
        GitAutoAllowRule::FollowedBy(next_words) => {
            WordSet::new(next_words).contains(rest.first().map_or("-", get_word_value))
        }
    }
}

/// Returns true for `sed -n` that prints numbered lines, and for one `s/…/…/` on standard input.
fn is_read_only_sed(arguments: &[Word]) -> bool {
    let mut operands = arguments
        .iter()
        .filter(|word| !is_option(word))
        .map(get_word_value);
    let Some(script) = operands.next() else {
        return false;
    };
    if !arguments
        .iter()
        .filter(|word| is_option(word))
        .all(|word| WordSet::new("-n -E -r -e").contains(get_word_value(word)))
    {
        return false;
    }
    has_any_option("-n", arguments) && script.split(';').all(is_numbered_print_command)
        || is_substitution(script) && operands.next().is_none()
}

/// Returns true if `command` is a sed `p` command with numeric addresses, such as `1,5p`.
fn is_numbered_print_command(command: &str) -> bool {
    let Some(addresses) = command.trim().strip_suffix('p') else {
        return false;
    };
    addresses
        .split(',')
        .all(|address| !address.is_empty() && is_count(address))
}

fn is_substitution(script: &str) -> bool {
    let flags = script.rsplit('/').next().unwrap_or_default();
    script.starts_with("s/")
        && !script.contains([';', '{', '\n'])
        && flags.chars().all(|c| "gpiImM123456789".contains(c))
}
