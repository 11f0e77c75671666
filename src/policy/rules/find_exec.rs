//! Steers `find -exec <read-only command>`, which looks like any other execution, to the pipeline that reads
//! the same files and can be granted: `find … -print0 | xargs -0 -r <command>`.

use crate::catalog::find::FindCommand;
use crate::catalog::{Arg, ArgOrigin};
use crate::policy::call::{Call, Invocation};
use crate::policy::finding::Finding;
use crate::policy::programs::{self, CommandClass};
use crate::policy::rule::{Rule, RuleClass};
use crate::text;

pub const RULE: Rule = Rule::new("find_exec", RuleClass::Steer, check_call);

/// The `find` actions whose output would be mixed with the file names in the pipe.
const PRINT_ACTIONS: [&str; 4] = ["-print", "-print0", "-printf", "-ls"];

fn check_call(call: &Call) -> Option<Finding> {
    call.find_invocations("find").filter(|find| !find.is_run_by_xargs()).find_map(|find| {
        let message = format!(
            "`-exec` can run anything, so it is not granted even when its command only reads. Run `{}`, which \
             reads the same files.",
            text::truncate_for_display(&build_xargs_pipeline(call, find)?, 1000)
        );
        if call.has_opaque_expansion() {
            return None;
        }
        Finding::create_block(find.span, message)
    })
}

fn build_xargs_pipeline(call: &Call, find: &Invocation) -> Option<String> {
    let values = find.get_literal_values()?;
    let exec_index = values.iter().position(|value| *value == "-exec")?;
    let (predicates, [command @ .., "{}", terminator @ (";" | "+")]) =
        (&values[..exec_index], &values[exec_index + 1..])
    else {
        return None;
    };
    let only_selects = !FindCommand::parse(&to_literal_args(predicates))
        .ok()?
        .has_action()
        && !predicates
            .iter()
            .any(|predicate| PRINT_ACTIONS.contains(predicate));
    let is_single_command = !command.is_empty()
        && !command
            .iter()
            .any(|word| *word == ";" || word.contains("{}"));
    let argv = [
        to_literal_args(command),
        vec![Arg::new("{}", ArgOrigin::Supplied)],
    ]
    .concat();
    if !only_selects
        || !is_single_command
        || programs::classify_args(call.get_config(), &argv) != CommandClass::Read
    {
        return None;
    }
    let selection = call.join_source_text(&find.words[..=exec_index]);
    let batch_option = if *terminator == ";" { " -n 1" } else { "" };
    let command_text =
        call.join_source_text(&find.get_argument_words()[exec_index + 1..][..command.len()]);
    Some(format!(
        "{selection} -print0 | xargs -0 -r{batch_option} {command_text}"
    ))
}

fn to_literal_args(values: &[&str]) -> Vec<Arg> {
    values.iter().copied().map(Arg::from_literal).collect()
}
