//! Detects losses caused by a program's input: a file of statements, a confirmation, or a new
//! crontab.

use super::{contains_span, find_destructive_effect, get_recent_steps};
use crate::analysis::{Sink, Step};
use crate::catalog::command_line::{CrontabSource, is_auto_approve_variable};
use crate::catalog::{Effect, ExecutionHost, Hazard, Loss, SymbolicText};
use crate::policy::stdin_sources;

const REPLACES_DATA: Loss =
    Hazard::Databases.to_loss("receives a dump that drops the existing tables");
const LOADS_COMPRESSED_DUMP: Loss = Hazard::Databases
    .to_loss("receives a compressed dump, which may drop the tables that are there");
const APPLIES_UNREVIEWED_PLAN: Loss =
    Hazard::Cloud.to_loss("applies a plan that the same call makes, so nobody has reviewed it");
const REPLACES_JOBS: Loss = Hazard::System.to_loss("replaces all of the user's scheduled jobs");

pub fn find_loss(earlier_steps: &[Step], step: &Step) -> Option<Loss> {
    let upstream_steps = get_recent_steps(
        earlier_steps
            .get(step.upstream_steps.clone())
            .unwrap_or_default(),
    );
    let earlier_steps = get_recent_steps(earlier_steps);
    let command = step.as_command_line();
    if command.is_crontab() {
        let replaces_table = match command.get_crontab_source() {
            Some(CrontabSource::Stdin) => step
                .stdin_text
                .as_ref()
                .is_some_and(|text| text.is_fully_known()),
            Some(CrontabSource::File) => true,
            None => false,
        };
        return (replaces_table
            && !earlier_steps
                .iter()
                .any(|step| step.as_command_line().is_crontab()))
        .then_some(REPLACES_JOBS);
    }
    if command.is_saved_infrastructure_plan_apply()
        && earlier_steps
            .iter()
            .any(|step| step.as_command_line().is_infrastructure_plan())
    {
        return Some(APPLIES_UNREVIEWED_PLAN);
    }
    find_confirmed_loss(upstream_steps, step)
        .or_else(|| find_statement_loss(earlier_steps, upstream_steps, step))
}

fn find_confirmed_loss(upstream_steps: &[Step], step: &Step) -> Option<Loss> {
    let is_confirmed = upstream_steps
        .iter()
        .any(|upstream_step| upstream_step.as_command_line().prints_confirmations())
        || step
            .stdin_text
            .as_ref()
            .is_some_and(|text| text.trim_start().starts_with(['y', 'Y']))
        || step
            .environment
            .iter()
            .any(|(name, value)| is_auto_approve_variable(name, value));
    if !is_confirmed {
        return None;
    }
    find_destructive_effect(step.as_command_line().get_confirmed_effects()?)
}

fn find_statement_loss(
    earlier_steps: &[Step],
    upstream_steps: &[Step],
    step: &Step,
) -> Option<Loss> {
    let language = step
        .effects
        .side_effects
        .iter()
        .find_map(|effect| match effect {
            Effect::ExecuteStatements(language) => Some(*language),
            _ => None,
        })?;
    // A script that sets up a new database file drops nothing.
    if step.as_command_line().is_file_database_client()
        && let Some(file) = step.as_command_line().get_database_operand()
        && step.machine == ExecutionHost::Local
        && file.is_known()
        && !step.resolve_path(&file.text).exists()
    {
        return None;
    }
    if upstream_steps.iter().any(|upstream_step| {
        upstream_step
            .as_command_line()
            .is_dump_with_drop_statements()
    }) {
        return Some(REPLACES_DATA);
    }
    if upstream_steps
        .iter()
        .any(|upstream_step| upstream_step.as_command_line().is_decompressor())
    {
        return Some(LOADS_COMPRESSED_DUMP);
    }
    let substitutions = earlier_steps
        .iter()
        .filter(|inner| inner.sink == Sink::Substitution && contains_span(step, inner.span));
    let mut files = stdin_sources::list_forwarded_files(upstream_steps.iter().chain(substitutions))
        .chain(stdin_sources::list_read_files(step));
    files.find_map(|file| language.find_loss(&stdin_sources::read_file_text(earlier_steps, &file)?))
}
