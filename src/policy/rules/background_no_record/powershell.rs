//! The PowerShell variant of the rule. Only one command form writes a parseable liveness record.

use super::is_liveness_record;
use crate::policy::call::{Call, Invocation};
use crate::policy::finding::Finding;
use crate::policy::shapes;
use crate::shell::powershell::{Parameter, parse_parameter};
use crate::shell::{CommandKind, PartKind, Statement, Word};

pub fn check_call(call: &Call) -> Option<Finding> {
    let span = match call
        .invocations()
        .find(|invocation| is_detached_launch(invocation))
    {
        Some(launch) => launch.span,
        None if call.request.is_background => call.sites().first()?.command.span,
        None => return None,
    };
    // A path with an expansion cannot be resolved, so it is assumed to be a record.
    let mut paths = call
        .find_invocations("Set-Content")
        .filter_map(|write| parse_record_write(call, write));
    if paths.any(|path| path.as_literal().is_none() || is_liveness_record(call, path))
        || is_wait_loop(call)
    {
        return None;
    }
    let message = format!(
        "this background launch records no PID, so nobody can tell whether it is still writing at commit time. \
         Launch it as `` Set-Content -NoNewline -Path {home}/<key>.run -Value \"pid=$PID run=<key>`n\"; try \
         {{ <command> }} finally {{ Remove-Item {home}/<key>.run }} ``, exactly so, with `-Wait` on any \
         `Start-Process`. That costs one permission decision, and a wait loop needs no record.",
        home = call.format_shared_scratch_dir()
    );
    Finding::create_block(span, message)
}

fn is_detached_launch(invocation: &Invocation) -> bool {
    invocation.is_program("Start-Process saps start")
        && !invocation
            .get_argument_words()
            .iter()
            .filter_map(parse_parameter)
            .any(is_wait_or_dry_run)
}

/// Returns true if `switch` enables `-Wait` or `-WhatIf`.
fn is_wait_or_dry_run(switch: Parameter) -> bool {
    let is_enabled = !switch
        .attached_value
        .is_some_and(|value| value.eq_ignore_ascii_case("$false"));
    is_enabled && (switch.is_abbreviation_of("Wait", 2) || switch.is_abbreviation_of("WhatIf", 2))
}

/// Returns the path of a `Set-Content -NoNewline` whose value ends in a line feed. Any other write
/// produces a CR or UTF-16.
fn parse_record_write<'a>(call: &Call, write: &Invocation<'a>) -> Option<&'a Word> {
    let mut path = None;
    let mut value = None;
    let mut is_exact = false;
    let mut positionals = Vec::new();
    let mut words = write.get_argument_words().iter();
    while let Some(word) = words.next() {
        match parse_parameter(word) {
            None => positionals.push(word),
            Some(parsed_parameter) if parsed_parameter.attached_value.is_some() => return None,
            Some(parsed_parameter) if parsed_parameter.is_abbreviation_of("NoNewline", 1) => {
                is_exact = true
            }
            Some(parsed_parameter)
                if parsed_parameter.is_abbreviation_of("Path", 3)
                    || parsed_parameter.is_abbreviation_of("LiteralPath", 1) =>
            {
                path = words.next()
            }
            Some(parsed_parameter) if parsed_parameter.is_abbreviation_of("Value", 2) => {
                value = words.next()
            }
            Some(_) => return None,
        }
    }
    let mut positionals = positionals.into_iter();
    let path = path.or_else(|| positionals.next())?;
    let value = value.or_else(|| positionals.next())?;
    let is_expandable =
        matches!(value.parts.as_slice(), [part] if matches!(part.kind, PartKind::Interpolated(_)));
    let ends_line = is_expandable && call.get_text(value.span).ends_with("`n\"");
    (is_exact && ends_line && positionals.next().is_none()).then_some(path)
}

fn is_wait_loop(call: &Call) -> bool {
    let Some(site) = call.sites().first() else {
        return false;
    };
    let CommandKind::Loop { branch, .. } = &site.command.kind else {
        return false;
    };
    is_single_command(&call.script().body)
        && is_single_command(&branch.body)
        && branch.body[0].iter_commands().all(|command| {
            ["Start-Sleep", "sleep"]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(shapes::get_program_name(command)))
        })
}

fn is_single_command(statements: &[Statement]) -> bool {
    statements.len() == 1 && statements[0].get_single_command().is_some()
}
