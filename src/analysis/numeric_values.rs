//! Numeric values (counts and dates): the value is unknown at analysis time, but its character set
//! is known.
//!
//! [`numeric_values`] defines their format and the commands that print one. A numeric value is
//! accepted only where it cannot change a command's effects, so never as a path or an option.

use super::command::LaunchRequest;
use super::state::{State, StreamValue};
use super::words::{Field, FieldKind};
use super::{Evaluator, Step};
use crate::catalog::numeric_values::{self, NumericOutput};
use crate::catalog::{Arg, ArgOrigin, Placeholder, SymbolicText, UnverifiedReason};

/// Two sample values. A command that has the same effects with both does not use the value as a
/// path.
const SAMPLE_VALUES: [&str; 2] = ["1", "37"];

/// Each numeric field may be empty, which doubles the number of argv variants.
const MAX_NUMERIC_FIELD_COUNT: usize = 3;

/// Returns the placeholder for the output of `step`, if that output is a numeric value.
pub(super) fn get_output_placeholder(step: &Step) -> Option<&'static str> {
    let placeholder = match numeric_values::get_numeric_output(&step.argv)? {
        NumericOutput::Unpadded => Placeholder::Unknown,
        NumericOutput::Padded => Placeholder::PaddedNumber,
    };
    Some(placeholder.as_str())
}

impl Evaluator<'_> {
    /// Launches the command once for each argv variant of `fields`. Returns false, without
    /// launching it, if the variants do not cover all of its possible effects.
    pub(super) fn launch_with_numeric_values(
        &mut self,
        fields: &[Field],
        environment: &[(String, String)],
        state: &State,
        stdin: &StreamValue,
    ) -> bool {
        let Some(argv_variants) = self.build_argv_variants(fields) else {
            return false;
        };
        for argv in argv_variants {
            self.launch_command(
                LaunchRequest {
                    argv,
                    environment: environment.to_vec(),
                    file_listing: None,
                },
                state,
                stdin,
            );
        }
        // The steps contain sample values, so their output must not be computed from their
        // arguments.
        self.unknown_value_count += 1;
        self.output = StreamValue::default();
        true
    }

    /// Returns one argv for each subset of the numeric values in `fields` that may be empty.
    fn build_argv_variants(&self, fields: &[Field]) -> Option<Vec<Vec<Arg>>> {
        let program = fields[0].text.as_str();
        let numeric_indices: Vec<usize> = (0..fields.len())
            .filter(|&index| fields[index].kind > FieldKind::Globbed)
            .collect();
        if !(1..=MAX_NUMERIC_FIELD_COUNT).contains(&numeric_indices.len()) || self.fuel == 0 {
            return None;
        }
        let are_all_accepted = numeric_indices.iter().all(|&index| {
            fields[index].kind.is_numeric()
                && numeric_values::accepts_numeric_argument(program, &fields[index].text)
        });
        if !are_all_accepted
            || fields
                .iter()
                .any(|field| field.kind <= FieldKind::Globbed && field.text.has_unknown())
        {
            return None;
        }
        let texts: Vec<&str> = fields.iter().map(|field| field.text.as_str()).collect();
        let is_commit_message = numeric_indices.iter().all(|&index| {
            fields[index].kind == FieldKind::Numeric
                && numeric_values::is_commit_message(&texts, index)
        });
        let baseline_argv = self.build_sample_argv(fields, &numeric_indices, 0, SAMPLE_VALUES[0]);
        let baseline_effects = self.host.get_program_effects(program, &baseline_argv[1..]);
        let mut variants = Vec::new();
        for empty_mask in 0..1 << numeric_indices.len() {
            let [argv, other_argv] = SAMPLE_VALUES
                .map(|sample| self.build_sample_argv(fields, &numeric_indices, empty_mask, sample));
            let effects = self.host.get_program_effects(program, &argv[1..]);
            let is_verified = match effects.unverified_reason {
                Some(UnverifiedReason::Unlisted) => is_commit_message,
                _ => effects.is_read_only(),
            };
            if !is_verified
                || effects.output.has_file_contents() != baseline_effects.output.has_file_contents()
                || effects != self.host.get_program_effects(program, &other_argv[1..])
            {
                return None;
            }
            variants.push(argv);
        }
        Some(variants)
    }

    /// Converts `fields` to an argv with `sample` for each numeric value. If bit `n` of `empty_mask`
    /// is set, the value in the field at `numeric_indices[n]` is empty instead.
    fn build_sample_argv(
        &self,
        fields: &[Field],
        numeric_indices: &[usize],
        empty_mask: usize,
        sample: &str,
    ) -> Vec<Arg> {
        let mut argv = Vec::new();
        for (index, field) in fields.iter().enumerate() {
            let bit_index = numeric_indices
                .iter()
                .position(|&numeric_index| numeric_index == index);
            let is_empty = bit_index.is_some_and(|bit| empty_mask >> bit & 1 == 1);
            let text = field
                .text
                .replace_unknown(if is_empty { "" } else { sample });
            if text.is_empty() && field.kind == FieldKind::UnquotedNumeric {
                continue;
            }
            let origin = if field.kind == FieldKind::Globbed {
                ArgOrigin::GlobMatch
            } else {
                ArgOrigin::Literal
            };
            argv.push(Arg {
                text,
                origin,
                span: self.to_call_span(field.span),
            });
        }
        argv
    }
}
