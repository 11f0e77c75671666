//! The user's `PowerShell(…)` deny and ask rules, which match in any case and by any of a cmdlet's names.

use crate::analysis::{Gap, Step};
use crate::catalog::cmdlets::Cmdlet;
use crate::harness::allow::Pattern;
use crate::policy::call::Call;
use crate::policy::grant::VerificationResult;
use crate::text;

pub(super) fn check_user_restrictions(call: &Call) -> VerificationResult {
    for rule in call.get_permissions().list_powershell_restrictions() {
        let lowercase_pattern = rule.0.to_lowercase();

        let spans = call
            .sites()
            .iter()
            .flat_map(|site| [site.pipeline.span, site.statement.span]);
        let written = spans
            .chain([call.get_full_span()])
            .map(|span| (span, vec![call.get_text(span).to_owned()]));
        let step_variants = call
            .trace
            .steps
            .iter()
            .map(|step| (step.span, list_command_variants(call, step)));
        if let Some((span, _)) = written.chain(step_variants).find(|(_, texts)| {
            texts
                .iter()
                .any(|text| matches_normalized(&lowercase_pattern, text))
        }) {
            let rule = text::truncate_for_display(rule.0, 80);
            return Err(Gap::new(
                span,
                format!("the deny or ask rule PowerShell({rule}) matches it"),
            ));
        }
    }
    Ok(())
}

/// Returns true if `lowercase_rule` matches `text` in any letter case and with either path separator.
fn matches_normalized(lowercase_rule: &str, text: &str) -> bool {
    let text = text.to_lowercase();
    [text.replace('\\', "/"), text.replace('/', "\\"), text]
        .iter()
        .any(|text| Pattern(lowercase_rule).matches(text))
}

/// Returns `step` under each of its aliases, with its arguments as source text, as values, and as
/// each single path.
fn list_command_variants(call: &Call, step: &Step) -> Vec<String> {
    let mut forms = super::list_command_forms(step);
    let written = call
        .get_text(step.span)
        .split_once([' ', '\t'])
        .map_or("", |(_, tail)| tail);
    let values = step.get_words().get(1..).unwrap_or_default().join(" ");
    let paths = step
        .get_args()
        .iter()
        .map(|arg| arg.text.trim_start_matches("./").trim_start_matches(".\\"));
    let tails = Vec::from_iter(
        [written, &values]
            .into_iter()
            .chain(paths.filter(|path| !path.starts_with('-'))),
    );
    match Cmdlet::from_name(step.get_program_name()) {
        Some(cmdlet) => {
            for name in cmdlet.iter_names() {
                forms.extend(
                    tails
                        .iter()
                        .map(|tail| format!("{name} {tail}").trim_end().to_owned()),
                );
            }
        }
        None => forms.extend([
            format!("{}.exe {values}", step.get_program_name()),
            call.get_text(step.span).to_owned(),
        ]),
    }
    forms
}
