//! Detects a bulk kill or container removal whose operands come from a listing command.

use super::{find_destructive_effect, get_recent_steps};
use crate::analysis::{Sink, Step};
use crate::catalog::{Arg, ExecutionHost, Hazard, Loss};

const REMOVES_ALL_CONTAINERS: Loss = Hazard::Containers
    .to_loss("removes every container on this machine, with what was written in it");

/// Returns true if `step` passes its output to another step, or is a redirect.
fn is_output_forwarded(step: &Step) -> bool {
    matches!(step.sink, Sink::Pipe(_) | Sink::Substitution)
        || step.as_command_line().forwards_list()
        || step.argv.is_empty()
}

pub fn find_loss(earlier_steps: &[Step], step: &Step) -> Option<Loss> {
    let command = step.as_command_line();
    if !(command.is_kill() || command.is_container_removal())
        || step.get_args().iter().all(Arg::is_known)
        || step.machine == ExecutionHost::Container
    {
        return None;
    }
    // The listing consists of the immediately preceding steps whose output goes to another step.
    let producers: Vec<_> = get_recent_steps(earlier_steps)
        .iter()
        .rev()
        .take_while(|producer| is_output_forwarded(producer))
        .map(Step::as_command_line)
        .collect();
    let filters: Vec<_> = producers
        .iter()
        .filter(|producer| producer.is_list_filter())
        .collect();
    if command.is_container_removal() {
        if filters.is_empty()
            && producers
                .iter()
                .any(|producer| producer.is_unfiltered_container_listing())
        {
            return Some(REMOVES_ALL_CONTAINERS);
        }
        return None;
    }
    if let Some(effects) = producers
        .iter()
        .find_map(|producer| producer.get_kill_effects_of_matches())
    {
        return find_destructive_effect(effects);
    }
    if !producers
        .iter()
        .any(|producer| producer.is_process_listing())
    {
        return None;
    }
    let [filter] = filters[..] else { return None };
    find_destructive_effect(filter.get_kill_effects_of_pattern()?)
}
