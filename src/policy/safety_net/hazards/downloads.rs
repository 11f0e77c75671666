//! Detects downloaded code that is executed without review.

use std::collections::HashSet;
use std::path::PathBuf;

use super::contains_span;
use crate::analysis::{Sink, Step};
use crate::catalog::{Arg, Effect, Hazard, Loss, Source, SymbolicText};
use crate::shell::Span;

const EXECUTES_DOWNLOAD: Loss = Hazard::RemoteCode.to_loss("runs code straight from the network");

/// The destinations of the call's downloads so far.
#[derive(Default)]
pub struct DownloadTracker {
    /// The step index and span of the last download written to a pipe or a substitution.
    last_streamed: Option<(usize, Span)>,
    /// Whether a download may be in an argument or a variable.
    is_captured: bool,
    files: HashSet<PathBuf>,
    /// The file that the latest redirect opened.
    redirect_target: Option<PathBuf>,
}

/// Returns true if `arg` consists only of unknown values and spaces. A download surrounded by
/// literal text is treated as data.
fn is_unknown_only(arg: &Arg) -> bool {
    arg.text.replace_unknown("").trim_matches(' ').is_empty() && !arg.is_known()
}

impl DownloadTracker {
    pub fn track_step(&mut self, index: usize, step: &Step) -> Option<Loss> {
        let is_executed = (self.last_streamed.is_some() || !self.files.is_empty())
            && self.is_download_executed(step);
        let mut written = step
            .effects
            .side_effects
            .iter()
            .filter_map(|effect| match effect {
                Effect::Overwrite(file) | Effect::Create(file) => Some(step.resolve_path(file)),
                _ => None,
            });
        if step.argv.is_empty() {
            self.redirect_target = written.next().or(self.redirect_target.take());
        } else if step.effects.side_effects.contains(&Effect::Download) {
            let mut output_files = Vec::from_iter(written);
            if let Some(file) = self.redirect_target.take()
                && step.sink == Sink::File
            {
                output_files.push(file);
            }
            if output_files.is_empty() && matches!(step.sink, Sink::Pipe(_) | Sink::Substitution) {
                self.last_streamed = Some((index, step.span));
                self.is_captured |= step.sink == Sink::Substitution;
            }
            self.files.extend(output_files);
        }
        is_executed.then_some(EXECUTES_DOWNLOAD)
    }

    fn is_download_executed(&self, step: &Step) -> bool {
        let encloses_download = self
            .last_streamed
            .is_some_and(|(_, span)| contains_span(step, span));
        let may_receive_download = encloses_download || self.is_captured;
        let is_piped = self
            .last_streamed
            .is_some_and(|(index, _)| step.upstream_steps.contains(&index))
            && step
                .stdin_text
                .as_ref()
                .is_none_or(|text| text.trim_start().starts_with_unknown());
        match step.effects.code.as_ref().map(|code| &code.source) {
            Some(Source::Stdin) => is_piped,
            Some(Source::Inline(text)) => may_receive_download && is_unknown_only(text),
            Some(Source::File(file)) => match file.text.as_str() {
                "/dev/stdin" => is_piped,
                // The evaluator's placeholder for a process substitution.
                "/dev/null" => encloses_download,
                file => self.files.contains(&step.resolve_path(file)),
            },
            None if step.as_command_line().evaluates_arguments() => {
                may_receive_download && step.get_args().first().is_some_and(is_unknown_only)
            }
            None => step.argv.first().is_some_and(|program| {
                (encloses_download && is_unknown_only(program))
                    || ((program.text.ends_with(".sh") || program.text.ends_with(".ps1"))
                        && self.files.contains(&step.resolve_path(&program.text)))
            }),
        }
    }
}
