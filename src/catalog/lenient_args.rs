//! Argument parsing that keeps every interpretation of an undeclared option.
//!
//! The option parser supplies the declared options. The word after any other option is reported both as its value
//! and as an operand. The result over-approximates, so it may restrict a call but must never support a grant.

use super::cmdlets::Cmdlet;
use super::option_syntax::{is_option, split_attached_value, split_cluster};
use super::roles::{ProgramRole, SubcommandTool, get_role};
use super::{Arg, ParsedOption, list_declared_options};
use crate::shell::powershell::Parameter;
use crate::word_set::WordSet;

/// Options that take no value in any common program.
const COMMON_FLAGS: WordSet =
    WordSet::new("--silent --quiet --verbose --global --yes --force --debug --dry-run --help");

/// Programs whose every operand is a task to run, as in `mvn clean deploy`.
const TASK_RUNNERS: WordSet = WordSet::new("make gmake gradle gradlew mvn mvnw rake ninja");

/// The common verbs of cmdlet names, which distinguish `Stop-Service` from `docker-compose`.
const CMDLET_VERBS: WordSet = WordSet::new(
    "add clear connect convert copy disable disconnect dismount enable export format get grant import initialize \
     install invoke mount move new out publish register remove rename reset restart restore revoke save send set \
     start stop suspend test unblock uninstall unpublish unregister update write",
);

#[derive(Default)]
pub struct LenientArgs<'a> {
    /// Any prefix of an option's name selects that option, as for a cmdlet.
    pub allows_abbreviations: bool,
    /// Each operand is an independent task, so any of them may act as the subcommand.
    pub operands_are_tasks: bool,
    /// Each option's name, and the word that is or may be its value.
    pub options: Vec<(String, Option<&'a str>)>,
    pub operands: Vec<LenientOperand<'a>>,
}

pub struct LenientOperand<'a> {
    pub text: &'a str,
    /// The word may instead be the value of the preceding option.
    pub may_be_value: bool,
}

/// Whether an option consumes the next word.
#[derive(Clone, Copy, PartialEq, Eq)]
enum NextWord {
    NotValue,
    PossibleValue,
    Value,
}

impl<'a> LenientArgs<'a> {
    /// Parses the `args` of a native `program`.
    pub fn parse_program(program: &str, args: &'a [Arg]) -> Self {
        let declared_options = list_declared_options(program, args);
        let mut parsed = Self {
            operands_are_tasks: TASK_RUNNERS.contains(program),
            options: declared_options
                .iter()
                .map(|option| (option.name.to_owned(), option.value))
                .collect(),
            ..Self::default()
        };
        let tool = match get_role(program) {
            ProgramRole::Tool(tool) => Some(tool),
            _ => None,
        };
        let mut next_word = NextWord::NotValue;
        let mut is_after_separator = false;
        for (index, arg) in args.iter().enumerate() {
            let text = arg.text.as_str();
            let current_word = std::mem::replace(&mut next_word, NextWord::NotValue);
            let declared = find_option_at(&declared_options, index);
            if current_word == NextWord::Value
                || declared.is_some_and(|option| option.word_range.start < index)
            {
                continue;
            }
            if is_after_separator || !is_option(text) {
                // `cargo +nightly publish` names a toolchain first.
                let is_toolchain = index == 0 && text.starts_with('+');
                let may_be_value = current_word == NextWord::PossibleValue || is_toolchain;
                parsed.operands.push(LenientOperand { text, may_be_value });
                continue;
            }
            if text == "--" {
                is_after_separator = true;
                continue;
            }
            let (name, attached_value) = split_attached_value(text);
            if declared.is_none() && attached_value.is_none() {
                let accepts_global_options =
                    parsed.operands.is_empty() || parsed.operands_are_tasks;
                next_word = infer_next_word(name, if accepts_global_options { tool } else { None });
            }
            let detached_value = match next_word {
                NextWord::NotValue => None,
                _ => args.get(index + 1).map(|next| next.text.as_str()),
            };
            parsed
                .options
                .push((name.to_owned(), attached_value.or(detached_value)));
            for short_option in
                split_cluster(strip_declared_value(name, declared)).unwrap_or_default()
            {
                parsed.options.push((short_option, detached_value));
            }
        }
        parsed
    }

    /// Parses the `args` of a cmdlet, which is `None` if the catalog lacks it.
    ///
    /// Unlike [`Cmdlet::bind`], this keeps undeclared parameters, and reports each value as named and as positional.
    pub fn parse_cmdlet(cmdlet: Option<Cmdlet>, args: &'a [Arg]) -> Self {
        let mut parsed = Self {
            allows_abbreviations: true,
            ..Self::default()
        };
        for (index, arg) in args.iter().enumerate() {
            let Some(Parameter {
                name,
                attached_value,
            }) = Parameter::from_word(&arg.text)
            else {
                parsed.operands.push(LenientOperand {
                    text: &arg.text,
                    may_be_value: true,
                });
                continue;
            };
            if let Some(text) = attached_value {
                parsed.operands.push(LenientOperand {
                    text,
                    may_be_value: true,
                });
            }
            if attached_value == Some("false") {
                continue;
            }
            let full_name = cmdlet
                .and_then(|cmdlet| cmdlet.resolve_parameter_name(name))
                .unwrap_or(name);
            let value = attached_value.or(args.get(index + 1).map(|next| next.text.as_str()));
            parsed
                .options
                .push((format!("-{}", full_name.to_lowercase()), value));
        }
        parsed
    }
}

/// Returns true if the lowercase `name` has the `verb-noun` form of a cmdlet.
pub fn has_cmdlet_verb(name: &str) -> bool {
    name.split_once('-')
        .is_some_and(|(verb, _)| CMDLET_VERBS.contains(verb))
}

/// Returns the last of the sorted `options` whose words include `index`.
fn find_option_at<'o, 'a>(
    options: &'o [ParsedOption<'a>],
    index: usize,
) -> Option<&'o ParsedOption<'a>> {
    let start = options.partition_point(|option| option.word_range.end <= index);
    options[start..]
        .iter()
        .take_while(|option| option.word_range.start <= index)
        .last()
}

/// Infers the arity of the undeclared option `name`, which may be a global option of `tool`.
fn infer_next_word(name: &str, tool: Option<&SubcommandTool>) -> NextWord {
    if COMMON_FLAGS.contains(name) || name.starts_with("--no-") {
        return NextWord::NotValue;
    }
    match tool {
        Some(tool) if tool.has_global_option(name) => NextWord::NotValue,
        Some(tool) if tool.has_valued_global_option(name) => NextWord::Value,
        _ => NextWord::PossibleValue,
    }
}

/// Removes the value that the `declared` option has attached to `cluster`.
fn strip_declared_value<'w>(cluster: &'w str, declared: Option<&ParsedOption>) -> &'w str {
    match declared {
        Some(ParsedOption {
            value: Some(value),
            word_range: words,
            ..
        }) if words.len() == 1 => cluster.strip_suffix(*value).unwrap_or(cluster),
        _ => cluster,
    }
}

impl SubcommandTool {
    /// Returns true if `item` is listed as a global option. An option with a value is listed with a trailing `=`.
    fn has_global_option(&self, item: &str) -> bool {
        WordSet::new(self.global_options).contains(item)
    }

    fn has_valued_global_option(&self, name: &str) -> bool {
        self.has_global_option(&format!("{name}="))
    }

    /// Returns the index after the global options, and their values, that begin at `words[start]`.
    pub fn skip_global_options(&self, words: &[&str], start: usize) -> usize {
        let mut index = start;
        while let Some(word) = words.get(index) {
            let is_job_count = word
                .strip_prefix("-j")
                .is_some_and(|count| count.parse::<u32>().is_ok());
            let item = word.split_inclusive('=').next().unwrap_or_default();
            if self.has_valued_global_option(word) {
                index += 2;
            } else if self.has_global_option(item) || is_job_count || word.starts_with('+') {
                index += 1;
            } else {
                break;
            }
        }
        index
    }
}
