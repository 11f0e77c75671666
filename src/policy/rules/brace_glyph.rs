//! The allowlist matches no command with an unquoted `{`. A bare `{}` placeholder is quoted for the agent if
//! the result is allowlisted and proven. Any other brace is blocked: write it out, or quote it.

use crate::policy::call::{Call, Edit};
use crate::policy::finding::{Diagnostic, Finding};
use crate::policy::rule::{Rule, RuleClass};
use crate::shell::{CommandKind, PartKind, Span};

pub const RULE: Rule = Rule::new("brace_glyph", RuleClass::Steer, check_call);

fn check_call(call: &Call) -> Option<Finding> {
    let unquoted_parts = call
        .parts()
        .filter(|part| matches!(&part.kind, PartKind::Unquoted(text) if text.contains('{')));
    let groups = call
        .sites()
        .iter()
        .filter(|site| matches!(site.command.kind, CommandKind::Group(_)));
    let group_braces =
        groups.map(|site| Span::new(site.command.span.start, site.command.span.start + 1));
    let spans: Vec<Span> = unquoted_parts
        .map(|part| part.span)
        .chain(group_braces)
        .collect();
    match spans
        .iter()
        .find(|span| call.get_text(**span).replace("{}", "").contains('{'))
    {
        Some(&span) => Finding::create_block(span, format_suggestion(call, span)),
        None => {
            let message = "an unquoted `{}` keeps the command from matching any allow entry. Quote it as `'{}'`, \
                which the shell passes in the same way.";
            let fallback = Diagnostic {
                span: *spans.first()?,
                message: message.to_owned(),
            };
            let edits = spans
                .iter()
                .map(|&span| Edit::new(span, call.get_text(span).replace("{}", "'{}'")))
                .collect();
            Some(Finding::Rewrite {
                edits,
                reason: "`{}` quoted so that the allowlist matches",
                fallback,
            })
        }
    }
}

fn format_suggestion(call: &Call, span: Span) -> String {
    let text = call.get_text(span);
    let inside = text
        .split('{')
        .skip(1)
        .filter_map(|rest| rest.split_once('}'))
        .map(|(inside, _)| inside);
    let suggestion = if text.contains("@{") {
        "Spell the ref out: `origin/<branch>..HEAD` for `@{u}..`, or the name or hash that it resolves to."
    } else if inside
        .into_iter()
        .any(|inside| inside.contains(',') || inside.contains(".."))
    {
        "Spell out the members of the list or range, or use a loop."
    } else {
        "Quote it if it is literal, as in an awk or sed program, and write it out if it expands or groups."
    };
    format!(
        "the unquoted brace in `{}` keeps the command from matching any allow entry. {suggestion}",
        call.format_excerpt(span)
    )
}
