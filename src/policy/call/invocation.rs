//! A step with its source words, for the rules that suggest an equivalent command.

use std::collections::BTreeMap;
use std::ops::Deref;

use super::Call;
use crate::analysis::Step;
use crate::catalog::{Arg, LauncherKind, Placeholder};
use crate::shell::{CommandContext, Span, Word};

/// A simple command without its transparent wrappers. In a loop, it is the first iteration.
pub struct Invocation<'a> {
    step: &'a Step,
    pub site: CommandContext<'a>,
    /// The program name and its arguments.
    pub words: &'a [Word],
}

impl Deref for Invocation<'_> {
    type Target = Step;

    fn deref(&self) -> &Step {
        self.step
    }
}

impl<'a> Invocation<'a> {
    pub fn get_argument_words(&self) -> &'a [Word] {
        &self.words[1..]
    }

    /// Returns the argument values, or `None` if any is not literal.
    pub fn get_literal_values(&self) -> Option<Vec<&'a str>> {
        self.get_argument_words()
            .iter()
            .map(Word::as_literal)
            .collect()
    }

    /// Returns the unexpanded arguments for the option parser.
    pub fn to_unexpanded_args(&self) -> Vec<Arg> {
        let mut args = Vec::new();
        for word in self.get_argument_words() {
            let text = word
                .as_literal()
                .map_or(Placeholder::Unknown.into(), String::from);
            args.push(Arg {
                span: word.span,
                ..Arg::from_literal(text)
            });
        }
        args
    }

    pub fn is_run_by_xargs(&self) -> bool {
        self.launcher_kind == LauncherKind::Batch
    }
}

/// Returns the invocations of `call` in source order.
pub fn collect_invocations<'a>(call: &Call<'a>) -> Vec<Invocation<'a>> {
    let mut invocations: BTreeMap<Span, Invocation> = BTreeMap::new();
    for step in call
        .trace
        .steps
        .iter()
        .filter(|step| step.launcher_kind <= LauncherKind::Batch && !step.argv.is_empty())
    {
        let Some(site) = call.find_site(step) else {
            continue;
        };
        let index = site
            .get_words()
            .iter()
            .position(|word| word.span == step.argv[0].span && word.as_literal().is_some());
        let Some(words) = index.map(|index| &site.get_words()[index..]) else {
            continue;
        };
        if invocations
            .get(&step.span)
            .is_none_or(|outer| outer.words.len() > words.len())
        {
            invocations.insert(step.span, Invocation { step, site, words });
        }
    }
    invocations.into_values().collect()
}
