//! Blocks a background launch that writes no liveness record, which is needed to detect a process
//! that is still writing the working tree. Instead, launch it with its record. Wait loops and
//! read-only pipelines need none.

mod powershell;

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::programs::{self, CommandClass};
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::shapes;
use crate::shell::{CommandContext, CommandKind, Shell, Span, Word};
use crate::workspace::liveness;

pub const RULE: Rule =
    Rule::new("background_no_record", RuleClass::Discipline, check_call).with_both_shells();

fn check_call(call: &Call) -> Option<Finding> {
    if call.script().parse_error.is_some() {
        return None;
    }
    if call.get_shell() == Shell::PowerShell {
        return powershell::check_call(call);
    }
    if !call.is_backgrounded()
        || call.has_opaque_expansion()
        || shapes::iter_redirects(call)
            .any(|redirect| redirect.is_output() && is_liveness_record(call, &redirect.target))
        || is_wait_or_read_only(call)
    {
        return None;
    }
    let job = call
        .sites()
        .iter()
        .find(|site| site.statement.is_background)
        .or(call.sites().first())?;
    let message = format!(
        "this background launch records no PID, so nobody can tell whether it is still writing at commit time. \
         Launch it as `<command> [<redirects>] & echo \"pid=$! run=<key>\" > {home}/<key>.run; wait; rm -f \
         {home}/<key>.run`, which is granted for an allowlisted command and always exits 0. Wait loops and \
         read-only pipelines need no record.",
        home = call.format_shared_scratch_dir()
    );
    Finding::create_block(job.statement.span, message)
}

fn is_liveness_record(call: &Call, word: &Word) -> bool {
    let Some(value) = word.as_literal() else {
        return false;
    };
    let path = call.resolve_path(call.cwd, value);
    liveness::is_record_name(&path) && call.is_in_shared_scratch(&path)
}

/// Returns true if `call` contains only wait loops and reads.
fn is_wait_or_read_only(call: &Call) -> bool {
    let mut has_wait = false;
    let mut has_read = false;
    let mut starts_other_job = false;
    let mut last_loop = Span::default();
    for site in call.sites() {
        let in_loop = last_loop.contains(site.command.span);
        let class = programs::classify_words(call.get_config(), site.get_words());
        let is_loop = matches!(
            site.command.kind,
            CommandKind::Loop { .. } | CommandKind::For { .. }
        );
        let is_passive = match &site.command.kind {
            CommandKind::Loop { branch, .. } => !in_loop && shapes::is_sleep_only(&branch.body),
            CommandKind::For { body, .. } => !in_loop && shapes::is_sleep_only(body),
            // A condition may poll with any program, such as a remote service's client.
            _ if in_loop => class != CommandClass::Unsafe,
            _ => class <= CommandClass::Unknown,
        };
        if !is_passive || shapes::has_file_write(site.command) {
            return false;
        }
        if is_loop {
            last_loop = site.command.span;
        }
        has_wait |= is_loop;
        has_read |= matches!(class, CommandClass::Read | CommandClass::Unknown);
        starts_other_job |= site.statement.is_background && !(is_loop && is_single_command(site));
    }
    if has_wait {
        !starts_other_job
    } else {
        has_read
    }
}

fn is_single_command(site: &CommandContext) -> bool {
    site.statement.get_single_command().is_some()
}
