//! Blocks `$NAME`, `${…}`, `$(…)`, `<(…)` and a standalone assignment: the allowlist matches no expansion.
//! Instead, write the value out, getting it first in a call of its own if need be.

use crate::policy::call::Call;
use crate::policy::finding::Finding;
use crate::policy::rule::{Rule, RuleClass};
use crate::text;

pub const RULE: Rule = Rule {
    blocks_expansions: true,
    ..Rule::new("expansion", RuleClass::Steer, check_call)
};

fn check_call(call: &Call) -> Option<Finding> {
    if let Some(part) = call.find_expansion() {
        let message = format!(
            "`{}` is a shell expansion, and no allow entry matches a command that holds one. Write the value \
             out, running the inner command first as its own call if you need its output. Text that only \
             mentions a `$` belongs in single quotes or a `<<'EOF'` heredoc.",
            text::truncate_for_display(call.get_text(part.span), 60)
        );
        return Finding::create_block(part.span, message);
    }
    let standalone = call
        .sites()
        .iter()
        .filter_map(|site| site.command.as_simple())
        .filter(|simple| simple.words.is_empty());
    let assignment = standalone.flat_map(|simple| &simple.assignments).next()?;
    let message = format!(
        "`{}` is a standalone assignment, which no allow entry matches, and the variable is gone by the next \
         call. Write the value out where it is used.",
        call.format_excerpt(assignment.span)
    );
    Finding::create_block(assignment.span, message)
}
