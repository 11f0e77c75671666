//! Steers a `cat` of one file, or a batch of them, to the harness's Read tool.

use crate::harness::ToolNames;
use crate::policy::call::{Call, Invocation};
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};
use crate::policy::shapes;
use crate::shell::Word;

pub const RULE: Rule = Rule::new("cat_file", RuleClass::Steer, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    let files = shapes::parse_batch(call)?
        .into_iter()
        .map(get_single_file)
        .collect::<Option<Vec<_>>>()?;
    let file = files.first()?;
    let ToolNames { read, edit, .. } = call.get_capabilities().tools.as_ref()?;
    let message = format!(
        "`cat` only shows `{}`, and the {read} tool does that with line numbers and readies the file for {edit}. Use \
         {read}, once for each file.",
        call.format_excerpt(file.span)
    );
    Finding::create_block(file.span, message)
}

/// Returns the only operand of `cat`, unless it is a glob: the Read tool accepts one file.
fn get_single_file<'a>(cat: &Invocation<'a>) -> Option<&'a Word> {
    let mut operands = cat.get_argument_words().iter().filter(|word| {
        !word
            .as_literal()
            .is_some_and(|value| value.starts_with('-') && value != "-")
    });
    let file = operands.next()?;
    if !cat.is_program("cat")
        || file.matches_literal("-")
        || file.has_glob()
        || operands.next().is_some()
    {
        return None;
    }
    Some(file)
}
