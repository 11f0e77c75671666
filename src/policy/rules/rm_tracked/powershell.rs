//! Extracts the paths from a PowerShell deletion command.

use super::DeletionOperand;
use crate::catalog::cmdlets::{Argument, Cmdlet};
use crate::policy::call::{Call, Invocation};
use crate::shell::powershell::{self, Parameter, parse_parameter};
use crate::shell::{GLOB_CHARACTERS, Shell, Word};

const PATH_PARAMETERS: [&str; 2] = ["Path", "LiteralPath"];

pub fn list_deletion_operands<'c>(
    call: &Call,
    deletion: &'c Invocation<'c>,
) -> Vec<DeletionOperand<'c>> {
    let Some(cmdlet) = Cmdlet::from_name("Remove-Item") else {
        return Vec::new();
    };
    let is_dry_run = deletion
        .get_argument_words()
        .iter()
        .filter_map(parse_parameter)
        .any(|parsed_parameter| parsed_parameter.is_abbreviation_of("WhatIf", 2));
    if !cmdlet.iter_names().any(|name| deletion.is_program(name)) || is_dry_run {
        return Vec::new();
    }
    let arguments = deletion
        .get_argument_words()
        .iter()
        .map(|word| convert_to_argument(cmdlet, word));
    let mut paths: Vec<(String, String)> = Vec::new();
    for (name, value) in cmdlet.bind_arguments(arguments.collect()).parameters {
        if let Some((word, value_offset)) = value
            && PATH_PARAMETERS.contains(&name)
        {
            paths.extend(split_array_elements(call, word, value_offset));
        }
    }
    let mut deleted_paths = Vec::new();
    for (source_text, value) in paths {
        if value.is_empty() {
            continue;
        }
        deleted_paths.push(DeletionOperand {
            deletion,
            source_text,
            path: call.resolve_path(&deletion.cwd, &value),
            // The deletion commands expand a wildcard whether or not it is quoted.
            is_glob: value.contains(GLOB_CHARACTERS),
        });
    }
    deleted_paths
}

/// Converts `word` for the binder. A value is a word and the byte offset at which the value starts.
fn convert_to_argument(cmdlet: Cmdlet, word: &Word) -> Argument<(&Word, usize)> {
    let Some(parsed_parameter) = parse_parameter(word) else {
        return Argument::Value((word, 0));
    };
    let attached_value = (word, parsed_parameter.name.len() + "-:".len());
    match (
        find_non_path_parameter(cmdlet, &parsed_parameter),
        parsed_parameter.attached_value,
    ) {
        (Some(name), None | Some("")) => Argument::Parameter(name.into(), None),
        (Some(name), Some(_)) => Argument::Parameter(name.into(), Some(attached_value)),
        (None, None) => Argument::Parameter(parsed_parameter.name.into(), None),
        (None, Some(_)) => Argument::Parameter(parsed_parameter.name.into(), Some(attached_value)),
    }
}

/// Returns a non-path parameter that `parsed_parameter` may abbreviate. Resolving an ambiguous
/// prefix such as `-f` to it prevents a block on a word that may not be a path.
fn find_non_path_parameter(cmdlet: Cmdlet, parsed_parameter: &Parameter) -> Option<&'static str> {
    let (name, _) = cmdlet.iter_parameters().find(|(name, takes_value)| {
        *takes_value
            && !PATH_PARAMETERS.contains(name)
            && parsed_parameter.is_abbreviation_of(name, 1)
    })?;
    Some(name)
}

/// Returns the source text and value of each array element in `word`, without the first
/// `prefix_length` bytes, which are a parameter name.
fn split_array_elements(
    call: &Call,
    word: &Word,
    mut prefix_length: usize,
) -> Vec<(String, String)> {
    let mut paths = Vec::new();
    for element in powershell::split_array_elements(call.script(), word) {
        let Some(text) = element.as_literal() else {
            continue;
        };
        let Some((name, value)) = text.split_at_checked(std::mem::take(&mut prefix_length)) else {
            continue;
        };
        let source_text = match call.get_text(element.span).strip_prefix(name) {
            Some(source_text) => source_text.to_owned(),
            None => Shell::PowerShell.quote_word(value).into_owned(),
        };
        paths.push((source_text, value.to_owned()));
    }
    paths
}
