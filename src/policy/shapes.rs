//! Syntactic patterns of a call that several rules recognize.

use super::call::{Call, Invocation};
use super::grant::GrantBasis;
use super::programs::{self, is_echo_program};
use crate::analysis::Step;
use crate::shell::{
    Branch, Command, CommandContext, CommandKind, PartKind, Redirect, RedirectOperator,
    StatementList, Word,
};

/// Returns true if `site` is a program with arguments, without assignments or `time`.
pub fn is_simple_command(site: &CommandContext) -> bool {
    let simple = site
        .command
        .as_simple()
        .filter(|simple| simple.assignments.is_empty() && !simple.words.is_empty());
    simple.is_some() && site.pipeline.time_span.is_none()
}

/// Returns true if `call` has no expansion except `$?`, and no statement ends in `&`.
pub fn is_literal(call: &Call) -> bool {
    !call.has_background_job()
        && !call.parts().any(|part| match &part.kind {
            PartKind::Parameter { name, .. } => name != "?",
            kind => matches!(
                kind,
                PartKind::Substitution { .. } | PartKind::Opaque { .. }
            ),
        })
}

/// Returns true if `call` consists of literal simple commands joined by separators and pipes.
pub fn is_flat(call: &Call) -> bool {
    let sites = call.sites();
    !sites.is_empty()
        && sites
            .iter()
            .all(|site| is_simple_command(site) && !site.pipeline.is_negated)
        && is_literal(call)
}

pub fn iter_redirects<'c>(call: &'c Call) -> impl Iterator<Item = &'c Redirect> {
    call.sites().iter().flat_map(|site| &site.command.redirects)
}

pub fn is_inline_input(redirect: &Redirect) -> bool {
    matches!(
        redirect.operator,
        RedirectOperator::Heredoc(_) | RedirectOperator::Herestring
    )
}

pub fn has_file_write(command: &Command) -> bool {
    command.redirects.iter().any(Redirect::is_file_write)
}

/// Returns the value of the first word of `command`.
pub fn get_program_name(command: &Command) -> &str {
    command
        .get_words()
        .first()
        .and_then(Word::as_literal)
        .unwrap_or_default()
}

/// Returns true if `step` is a read by a listed reader, or an echo.
pub fn is_listed_read(call: &Call, &(step, basis): &(&Step, GrantBasis)) -> bool {
    let name = &step.argv[0].text;
    let runs_commands = step.is_program("find") && step.get_words().contains(&"-exec");
    basis == GrantBasis::Read
        && (is_echo_program(name)
            || (programs::is_listed_reader(call.get_config(), name) && !runs_commands))
}

/// Returns the commands of a batch such as `cat a; echo; cat b`, which has no pipe, `&&`, `||` or
/// redirect. Echo commands are omitted.
pub fn parse_batch<'c, 'a>(call: &'c Call<'a>) -> Option<Vec<&'c Invocation<'a>>> {
    let is_batch = call.invocations().count() == call.sites().len()
        && call.invocations().all(is_standalone)
        && call.script().parse_error.is_none()
        && is_literal(call);
    if !is_batch {
        return None;
    }
    Some(
        call.invocations()
            .filter(|invocation| !is_echo_program(invocation.get_program_name()))
            .collect(),
    )
}

/// Returns true if `invocation` is a whole statement, without redirects or `xargs`.
fn is_standalone(invocation: &Invocation) -> bool {
    invocation
        .site
        .statement
        .get_single_command()
        .is_some_and(|command| command.redirects.is_empty())
        && !invocation.is_run_by_xargs()
}

pub fn is_shell_test(command: &Command) -> bool {
    matches!(command.kind, CommandKind::Test(_))
        || matches!(get_program_name(command), "[" | "test")
}

/// Returns true if `body` contains only `sleep` statements.
pub fn is_sleep_only(body: &StatementList) -> bool {
    !body.is_empty()
        && body.iter().all(|statement| {
            !statement.is_background
                && statement
                    .iter_commands()
                    .all(|command| get_program_name(command) == "sleep" && !has_file_write(command))
        })
}

/// Returns the leading `while` or `until` loop of `call`, if it is the only loop and its body only
/// sleeps.
pub fn find_leading_wait_loop<'c>(call: &Call<'c>) -> Option<&'c Branch> {
    let CommandKind::Loop { branch, .. } = &call.sites().first()?.command.kind else {
        return None;
    };
    let has_other_loop = call.sites()[1..].iter().any(|site| {
        matches!(
            site.command.kind,
            CommandKind::Loop { .. } | CommandKind::For { .. }
        )
    });
    if has_other_loop || call.script().parse_error.is_some() || !is_sleep_only(&branch.body) {
        return None;
    }
    Some(branch)
}

/// Returns the only command of `call`, if it is a simple foreground command.
pub fn get_single_command<'c>(call: &Call<'c>) -> Option<&'c Command> {
    let [site] = call.sites() else { return None };
    (is_simple_command(site) && !site.pipeline.is_negated && !site.statement.is_background)
        .then_some(site.command)
}
