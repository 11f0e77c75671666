//! Shells and interpreters, and the source of the code that each runs.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::catalog::cmdlets::Cmdlet;
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::{
    Arg, ChildCommand, CommandEffects, InterpretedCode, Language, LauncherKind, Source,
    UnverifiedReason,
};
use crate::shell::powershell::Parameter;
use crate::word_set::WordSet;

pub(super) const PROGRAMS: WordSet =
    WordSet::new("bash sh zsh dash ksh ash python py pypy node deno ruby perl php pwsh powershell");

/// Framework command-line scripts that have separate catalog entries.
const FRAMEWORK_SCRIPTS: WordSet = WordSet::new("manage.py artisan console rails rake ace");

const POWERSHELL_VALUE_OPTIONS: WordSet = WordSet::new(
    "ExecutionPolicy ep WorkingDirectory wd WindowStyle OutputFormat InputFormat \
    ConfigurationName ConfigurationFile CustomPipeName SettingsFile PSConsoleFile Version",
);
const POWERSHELL_SWITCHES: WordSet = WordSet::new(
    "NoProfile NoLogo NonInteractive NoExit Interactive Login Sta Mta NoProfileLoadTime",
);

pub(super) fn build_entries() -> Vec<ProgramSpec> {
    vec![
        ProgramSpec::new("bash sh zsh dash ksh ash", OperandSpec::Rule("", read_shell))
            .with_options_first()
            .with_plus_prefix()
            .with_flags(
                "-a -b -c -e -f -h -i -k -l -m -n -p -r -s -t -u -v -x -B -C -E -H -P -T --norc --noprofile --posix \
                --login --verbose",
            )
            .with_valued_options("-o -O --rcfile --init-file"),
        ProgramSpec::new("python py pypy", OperandSpec::Rule("", read_python))
            .with_options_first()
            .with_flags("-b -B -E -i -I -O -P -q -s -S -u -v -3")
            .with_optional_value_options("-m")
            .with_valued_options("-c -W -X"),
        build_interpreter_entry("node ruby"),
        build_interpreter_entry("deno").subcommand("run|").with_flags("--allow-all --allow-read --allow-write --allow-net --allow-env --allow-run"),
        build_interpreter_entry("php").with_valued_options("-r"),
        ProgramSpec::new("perl", OperandSpec::Rule("", read_perl))
            .with_options_first()
            .with_flags("-0 -1 -2 -3 -4 -5 -6 -7 -a -l -n -p -s -t -T -u -U -w -W -X")
            .with_valued_options("-e -E -I -M -m")
            .with_optional_value_options("-i -C -F"),
        ProgramSpec::new("pwsh powershell", OperandSpec::CustomParser("", |args| Ok(parse_powershell_host(args)))),
    ]
}

fn build_interpreter_entry(names: &'static str) -> ProgramSpec {
    ProgramSpec::new(
        names,
        OperandSpec::Rule("", |parsed, effects| {
            read_generic_interpreter(parsed, "-c -e -E -m -r --eval", effects)
        }),
    )
    .with_options_first()
    .with_flags("-w -u -A --no-warnings")
    .with_valued_options("-c -e -E -m --eval")
}

/// Returns the code that a generic interpreter runs when it is given `args`.
pub fn find_interpreted_code(args: &[Arg]) -> Option<InterpretedCode> {
    build_interpreter_entry("").analyze_arguments(args).code
}

fn build_code(language: Language, source: Source, arguments: &[&Arg]) -> Option<InterpretedCode> {
    Some(InterpretedCode {
        language,
        source,
        arguments: arguments.iter().copied().cloned().collect(),
    })
}

/// Returns the code in the script that the first of `operands` names, or in stdin if there is none.
fn build_script_code(language: Language, operands: &[&Arg]) -> Option<InterpretedCode> {
    let source = match operands.first() {
        Some(&file) if !WordSet::new("- /dev/stdin").contains(&file.text) => {
            Source::File(file.clone())
        }
        _ => Source::Stdin,
    };
    build_code(language, source, operands.get(1..).unwrap_or_default())
}

fn read_shell(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    effects.code = match parsed.operands.as_slice() {
        // `-n` only checks the syntax.
        _ if parsed.has("-n") => None,
        [text, rest @ ..] if parsed.has("-c") => build_code(
            Language::Shell,
            Source::Inline((*text).clone()),
            rest.get(1..).unwrap_or_default(),
        ),
        _ if parsed.has_unknown_option => None,
        operands if parsed.has("-s") => build_code(Language::Shell, Source::Stdin, operands),
        operands => build_script_code(Language::Shell, operands),
    };
    Ok(())
}

/// Records the code that an interpreter runs. `inline_options` lists the options that take source
/// code as their value.
fn read_generic_interpreter(
    parsed: &ParsedArgs,
    inline_options: &str,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    effects.code = match parsed.iter_values(inline_options).next() {
        Some(text) => build_code(
            Language::Other,
            Source::Inline(Arg::from_literal(text)),
            &parsed.operands,
        ),
        None if parsed.has_ambiguous_operands => None,
        None => build_script_code(Language::Other, &parsed.operands),
    };
    if let Some(InterpretedCode {
        source: Source::File(file),
        ..
    }) = &effects.code
        && is_tool_script(&file.text)
    {
        effects
            .child_commands
            .push(ChildCommand::new(&parsed.operands, LauncherKind::Launcher));
    }
    Ok(())
}

fn is_tool_script(path: &str) -> bool {
    FRAMEWORK_SCRIPTS.contains(path.rsplit('/').next().unwrap_or(path))
        || path.contains("node_modules/.bin/")
}

fn read_python(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    if !parsed.has("-m") {
        return read_generic_interpreter(parsed, "-c", effects);
    }
    let attached_module = Vec::from_iter(parsed.iter_values("-m").map(Arg::from_literal));
    let words = Vec::from_iter(
        attached_module
            .iter()
            .chain(parsed.operands.iter().copied()),
    );
    effects
        .child_commands
        .push(ChildCommand::new(&words, LauncherKind::Launcher));
    Ok(())
}

fn read_perl(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    effects
        .side_effects
        .extend(super::ScriptInvocation::new("perl", parsed).into_overwrite_effects());
    read_generic_interpreter(parsed, "-e -E", effects)
}

/// Parses the arguments of `pwsh` or `powershell`. Any prefix of an option name is accepted, and an
/// ambiguous prefix selects the option that takes a value.
fn parse_powershell_host(mut args: &[Arg]) -> CommandEffects {
    let mut directory = None;
    let code = loop {
        let rest: Vec<&Arg> = args.iter().skip(1).collect();
        let Some(parameter) = args.first().and_then(|arg| Parameter::from_word(&arg.text)) else {
            // Windows PowerShell treats an operand as a command.
            let words = Vec::from_iter(args);
            if args.first().is_some_and(is_powershell_command) {
                break build_code(
                    Language::PowerShell,
                    Source::Inline(Arg::from_joined_words(&words)),
                    &[],
                );
            }
            break build_script_code(Language::PowerShell, &words);
        };
        if parameter.is_abbreviation_of("File", 1)
            || rest.first().is_some_and(|next| next.text == "-")
        {
            break build_script_code(Language::PowerShell, &rest);
        }
        if parameter.is_abbreviation_of("Command", 1) {
            break build_code(
                Language::PowerShell,
                Source::Inline(Arg::from_joined_words(&rest)),
                &[],
            );
        }
        if parameter.is_abbreviation_of("EncodedCommand", 1)
            || parameter.is_abbreviation_of("ec", 1)
        {
            let Some(text) = rest
                .first()
                .and_then(|encoded| decode_powershell_command(&encoded.text))
            else {
                break None;
            };
            break build_code(
                Language::PowerShell,
                Source::Inline(Arg::from_literal(text)),
                &[],
            );
        }
        if parameter.is_abbreviation_of("WorkingDirectory", 2)
            || parameter.is_abbreviation_of("wd", 2)
        {
            directory = rest.first().map(|path| path.text.replace('\\', "/"));
            args = args.get(2..).unwrap_or_default();
        } else if POWERSHELL_VALUE_OPTIONS
            .iter()
            .any(|name| parameter.is_abbreviation_of(name, 1))
        {
            args = args.get(2..).unwrap_or_default();
        } else if POWERSHELL_SWITCHES
            .iter()
            .any(|name| parameter.is_abbreviation_of(name, 1))
        {
            args = &args[1..];
        } else {
            break None;
        }
    };
    CommandEffects {
        code,
        directory,
        ..CommandEffects::default()
    }
}

/// Returns true if `operand` is a command and not the path of a script.
fn is_powershell_command(operand: &Arg) -> bool {
    !operand.text.ends_with(".ps1")
        && (operand.text.contains(' ') || Cmdlet::from_name(&operand.text).is_some())
}

/// Decodes `encoded`, the value of `-EncodedCommand`, which is Base64-encoded UTF-16LE.
fn decode_powershell_command(encoded: &str) -> Option<String> {
    let bytes = BASE64_STANDARD.decode(encoded).ok()?;
    Some(encoding_rs::UTF_16LE.decode(&bytes).0.into_owned())
}
