//! Grants the two sanctioned waits, which no allow entry can match: a loop that sleeps on a read-only
//! condition, and the launch of an allowlisted command together with its liveness record.

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::grant::{self, GrantBasis, WriteScope};
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::{allow_entries, shapes};
use crate::shell::{
    Command, CommandKind, Descriptor, PartKind, RedirectOperator, Shell, Span, Statement,
    StatementList, Word,
};

pub const RULE: Rule = Rule::new("bounded_wait", RuleClass::Grant, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    if shapes::iter_redirects(call).any(shapes::is_inline_input) {
        return None;
    }
    check_wait_loop(call).or_else(|| check_recorded_launch(call))
}

/// Grants `until <read-only condition>; do sleep N; done`, optionally followed by reads.
fn check_wait_loop(call: &Call) -> Option<Finding> {
    let wait = shapes::find_leading_wait_loop(call)?;
    let are_commands_simple = call.sites()[1..].iter().all(|site| {
        shapes::is_simple_command(site) || matches!(site.command.kind, CommandKind::Test(_))
    });
    if !shapes::is_literal(call) || !are_commands_simple {
        return None;
    }
    let condition_span = get_list_span(&wait.condition)?;
    let body_span = get_list_span(&wait.body)?;
    let mut sleep_commands = wait
        .body
        .iter()
        .flat_map(|statement| statement.iter_commands());
    if sleep_commands.any(|sleep| !sleep.redirects.is_empty()) {
        return None;
    }
    for command @ (step, basis) in &call.proof().ok()?.commands {
        let is_allowed = match step.argv[0].text.as_str() {
            "sleep" => body_span.contains(step.span) && step.argv.len() == 2,
            "[" | "[[" | "test" | "kill" => {
                condition_span.contains(step.span) && *basis == GrantBasis::Read
            }
            _ => shapes::is_listed_read(call, command),
        };
        if !is_allowed {
            return None;
        }
    }
    Finding::try_grant(
        call,
        WriteScope::Nothing,
        "it only waits on a read-only condition",
    )
}

fn get_list_span(list: &StatementList) -> Option<Span> {
    Some(list.first()?.span.extend_to(list.last()?.span))
}

/// Grants `<command> & echo "pid=$! run=<key>" > <scratch>/<key>.run; wait`, optionally followed by
/// `rm -f` of that record.
fn check_recorded_launch(call: &Call) -> Option<Finding> {
    let [launch, write, wait, cleanup @ ..] = call.script().body.as_slice() else {
        return None;
    };
    let expansions = call.parts().filter(|part| {
        matches!(
            part.kind,
            PartKind::Parameter { .. } | PartKind::Opaque { .. }
        )
    });
    let has_expected_shape = launch.is_background
        && call.sites().len() == call.script().body.len()
        && call
            .sites()
            .iter()
            .all(|site| shapes::is_simple_command(site) && !site.pipeline.is_negated)
        && expansions.count() == 1
        && !call.has_substitution();
    if !has_expected_shape {
        return None;
    }
    let record = parse_record_write(call, get_foreground_command(write)?)?;
    let has_expected_suffix = is_exact_command(wait, &["wait"])
        && cleanup.len() <= 1
        && cleanup
            .iter()
            .all(|statement| is_exact_command(statement, &["rm", "-f", record]));
    if !has_expected_suffix
        || !allow_entries::has_committed_entry(call, launch.get_single_command()?)
    {
        return None;
    }
    let token =
        grant::verify_pipeline(call, &launch.pipelines[0], &[record], WriteScope::Scratch).ok()?;
    Some(Finding::Grant(
        token,
        "it launches an allowlisted command with its liveness record",
    ))
}

fn get_foreground_command(statement: &Statement) -> Option<&Command> {
    if statement.is_background {
        None
    } else {
        statement.get_single_command()
    }
}

/// Returns true if `statement` is one foreground command with exactly `words` and no redirect.
fn is_exact_command(statement: &Statement, words: &[&str]) -> bool {
    let Some(command) = get_foreground_command(statement) else {
        return false;
    };
    command.redirects.is_empty()
        && command
            .get_words()
            .iter()
            .map(Word::as_literal)
            .eq(words.iter().copied().map(Some))
}

/// Returns the path of the liveness record that `command` writes, if it has exactly the supported
/// form.
fn parse_record_write<'c>(call: &Call<'c>, command: &'c Command) -> Option<&'c str> {
    let ([echo, line], [redirect]) = (command.get_words(), command.redirects.as_slice()) else {
        return None;
    };
    let key = call
        .get_text(line.span)
        .strip_circumfix("\"pid=$! run=", '"')?;
    let is_key = !key.is_empty()
        && key
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    // Nothing in a path that needs no quotes can expand.
    let path = redirect
        .target
        .as_literal()
        .filter(|path| Shell::Bash.quote_word(path) == *path)?;
    let resolved_path = call.resolve_path(call.cwd, path);
    let is_record = call
        .project
        .list_shared_scratch_dirs()
        .any(|home| resolved_path == home.join(format!("{key}.run")));
    let is_write =
        redirect.operator == RedirectOperator::Write && redirect.descriptor == Descriptor::Default;
    (echo.matches_literal("echo") && is_key && is_record && is_write).then_some(path)
}
