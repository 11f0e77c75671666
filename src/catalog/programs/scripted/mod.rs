//! Filters that run a script, such as `sed`, `awk` and `jq`. The script must pass validation.

pub mod levels;

use crate::catalog::spec::options::{OptionKind, ParsedArgs};
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::{build_unknown_reason, is_identifier, require_literal};
use crate::catalog::{self, Arg, ArgOrigin, CommandEffects, Effect, UnverifiedReason};
use crate::word_set::WordSet;

pub(super) const PROGRAMS: WordSet = WordSet::new("sed awk gawk mawk nawk jq");

pub(super) fn build_entries() -> Vec<ProgramSpec> {
    vec![
        ProgramSpec::new("sed", OperandSpec::Rule("SCRIPT [FILE...]", read_sed))
            .with_flags(
                "-n -E -r -s -u -z --quiet --silent --regexp-extended --separate --unbuffered --null-data --posix \
                --debug --sandbox --version --help",
            )
            .with_valued_options("-e --expression")
            .with_unverified_options(OptionKind::Valued, "-f --file")
            .with_unsafe_options(OptionKind::Optional, "-i -I --in-place")
            .safe_examples("-n 1,5p f ;; -E -e s/a/b/ -e 2d GLOB ;; -ne p NAMES ;; s/a/b/ f -n")
            .unsafe_examples("-i s/a/b/ f ;; -ni.bak p f ;; p f --in-pl ;; -ne 'w f' ;; -e p -e 'w f' ;; 'w f' -e p")
            .unverified_examples("-f s f ;; -l 5 p ;; GLOB ;; NAMES ;; --expr=p"),
        ProgramSpec::new("awk gawk mawk nawk", OperandSpec::Rule("PROGRAM [FILE | NAME=VALUE...]", read_awk))
            .with_options_first()
            .with_valued_options("-F -v")
            .with_unverified_options(OptionKind::Valued, "-f")
            .with_unsafe_flags("-i -l -o -p -d --include --load --pretty-print --profile --dump-variables")
            .safe_examples("-F: -v n=1 '{print $n}' f ;; -F= 1 a=/b GLOB ;; 1 NAMES")
            .unsafe_examples("-i inplace 1 f ;; -o 1 ;; '{system(1)}'")
            .unverified_examples("-f p f ;; -W exec p ;; -e 1 ;; -v ARGC=9 1 ;; 1 ARGC=9 ;; NAMES"),
        ProgramSpec::new("jq", OperandSpec::Rule("FILTER [FILE...]", read_jq))
            .with_permuted_options()
            .with_flags(
                "-r -j -c -n -s -e -a -S -R -C -M -V -h --raw-output --raw-output0 --join-output --compact-output \
                --null-input --slurp --exit-status --ascii-output --sort-keys --raw-input --color-output \
                --monochrome-output --tab --unbuffered --stream --seq --args --jsonargs --version --help",
            )
            .with_valued_options("--indent")
            .with_options(OptionKind::Pair, "--arg --argjson")
            .with_options(OptionKind::NamedPath, "--slurpfile --rawfile")
            .safe_examples("-rc .a f ;; --arg a /b '$a' GLOB ;; . NAMES ;; ")
            .unverified_examples("-n env ;; --arg a b env ;; -f p ;; -L d . ;; --run-tests ;; NAMES"),
    ]
}

/// The script and the input files of a `sed`, `awk` or `perl` command.
pub struct ScriptInvocation<'a> {
    /// The script text, if exactly one argument contains it.
    pub program: Option<&'a str>,
    pub files: Vec<&'a Arg>,
    pub is_in_place: bool,
}

impl<'a> ScriptInvocation<'a> {
    pub fn new(name: &str, parsed: &ParsedArgs<'a>) -> Self {
        let inline_options = if name == "perl" {
            "-e -E"
        } else {
            "-e --expression"
        };
        let is_in_place = name != "awk"
            && parsed.has(if name == "perl" {
                "-i"
            } else {
                "-i -I --in-place"
            });
        // BSD's `-i ''` gives an empty suffix.
        let mut operands = parsed
            .operands
            .iter()
            .copied()
            .filter(|word| !(is_in_place && word.text.is_empty()));
        let program = match Vec::from_iter(parsed.iter_values(inline_options))[..] {
            _ if parsed.has("-f --file") => None,
            [] => operands.next().map(|program| program.text.as_str()),
            [program] => Some(program),
            _ => None,
        };
        Self {
            program,
            files: operands.collect(),
            is_in_place,
        }
    }

    pub(super) fn into_overwrite_effects(self) -> impl Iterator<Item = Effect> {
        let edited_files = if self.is_in_place {
            self.files
        } else {
            Vec::new()
        };
        edited_files
            .into_iter()
            .map(|file| Effect::Overwrite(file.text.clone()))
    }
}

/// A `jq` or `awk` command that loads its program with `-f`.
pub struct ProgramFile<'a> {
    pub path: &'a str,
    name: &'a str,
    args: &'a [Arg],
    /// The index of the `-f` option in `args`.
    option_index: usize,
}

impl<'a> ProgramFile<'a> {
    pub fn from_args(name: &'a str, args: &'a [Arg]) -> Option<Self> {
        let file_options = match name {
            "jq" => WordSet::new("-f --from-file -rf -cf -nf -sf -ef"),
            "awk" | "gawk" | "mawk" | "nawk" => WordSet::new("-f"),
            _ => return None,
        };
        let index = args
            .iter()
            .position(|arg| require_literal(arg).is_ok_and(|word| file_options.contains(word)))?;
        let path = require_literal(args.get(index + 1)?)
            .ok()
            .filter(|path| !path.starts_with('-'))?;
        // awk reads more options after the file, and none after a program.
        let has_more_options = name != "jq"
            && args
                .get(index + 2)
                .is_some_and(|next| next.text.starts_with('-'));
        if has_more_options {
            return None;
        }
        Some(Self {
            path,
            name,
            args,
            option_index: index,
        })
    }

    /// Returns the environment variable that lists other directories in which the program looks for the file.
    pub fn get_search_path_variable(&self) -> Option<&'static str> {
        if self.name == "jq" {
            None
        } else {
            Some("AWKPATH")
        }
    }

    /// Returns `args` with the `-f` option replaced by the script `text`, or `None` if `text` would
    /// not be parsed as the program operand.
    pub fn inline_program(&self, text: &str) -> Option<Vec<Arg>> {
        let mut args = self.args.to_vec();
        args.splice(
            self.option_index..self.option_index + 2,
            [Arg::from_literal(format!(" {text}"))],
        );
        let is_program = std::ptr::eq(
            *catalog::parse_arguments(self.name, &args)?
                .operands
                .first()?,
            &args[self.option_index],
        );
        if is_program { Some(args) } else { None }
    }
}

/// Validates the first operand with `check`, and returns the remaining operands.
fn validate_program_operand<'l, 'a>(
    parsed: &'l ParsedArgs<'a>,
    check: fn(&str) -> Result<(), UnverifiedReason>,
) -> Result<&'l [&'a Arg], UnverifiedReason> {
    let Some((program, files)) = parsed.operands.split_first() else {
        return Ok(&[]);
    };
    check(require_literal(program)?)?;
    Ok(files)
}

fn read_sed(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    effects
        .side_effects
        .extend(ScriptInvocation::new("sed", parsed).into_overwrite_effects());
    if parsed.has("-e --expression") {
        parsed
            .iter_values("-e --expression")
            .try_for_each(catalog::languages::sed::verify_script)?;
        effects.record_file_reads(&parsed.operands);
    } else {
        effects.record_file_reads(validate_program_operand(
            parsed,
            catalog::languages::sed::verify_script,
        )?);
    }
    Ok(())
}

/// Returns true if `word` is an awk variable assignment. Fails if the variable changes which files awk reads.
fn is_awk_assignment(word: &str) -> Result<bool, UnverifiedReason> {
    let Some((name, _)) = word.split_once('=') else {
        return Ok(false);
    };
    if catalog::languages::awk::is_unsafe_identifier(name) {
        return Err(build_unknown_reason(word, "changes what awk reads"));
    }
    Ok(is_identifier(name))
}

fn read_awk(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    for assignment in parsed.iter_values("-v") {
        if !is_awk_assignment(assignment)? {
            return Err(build_unknown_reason(
                assignment,
                "is not a plain assignment",
            ));
        }
    }
    for &operand in validate_program_operand(parsed, catalog::languages::awk::verify_program)? {
        if !is_awk_assignment(&operand.text)? || operand.origin != ArgOrigin::Literal {
            effects.record_file_reads(&[operand]);
        }
    }
    Ok(())
}

fn read_jq(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    effects.record_file_reads(validate_program_operand(
        parsed,
        catalog::languages::jq::verify_filter,
    )?);
    Ok(())
}
