//! Binds a command's arguments to a cmdlet's parameters, as PowerShell does.

use super::Cmdlet;
use crate::catalog::UnverifiedReason;
use crate::shell::powershell::Parameter;
use crate::word_set::WordSet;

const COMMON_PARAMETERS: &str = "ErrorAction|ea= WarningAction|wa= !Verbose|vb !Debug|db !WhatIf|wi !Confirm|cf \
    !InformationAction|infa= !ProgressAction|proga= !ErrorVariable|ev= !WarningVariable|wv= \
    !InformationVariable|iv= !OutVariable|ov= !OutBuffer|ob= !PipelineVariable|pv=";

/// A shorter prefix could be the alias of a parameter that is not listed.
const MIN_VERIFIED_PREFIX_LENGTH: usize = 3;

pub enum Argument<V> {
    /// `-Name`, or `-Name:value`.
    Parameter(String, Option<V>),
    Value(V),
}

/// The parameters of a command, with their full names.
pub struct BoundParameters<V> {
    pub parameters: Vec<(&'static str, Option<V>)>,
    /// Set if the binding is ambiguous or uses a parameter that is never granted.
    pub unverified_reason: Option<UnverifiedReason>,
}

impl<V> BoundParameters<V> {
    pub fn has(&self, name: &str) -> bool {
        self.parameters
            .iter()
            .any(|(bound_name, _)| *bound_name == name)
    }

    pub fn iter_values<'b>(&'b self, names: &'b str) -> impl Iterator<Item = &'b V> {
        let parameters = self
            .parameters
            .iter()
            .filter(move |(name, _)| WordSet::new(names).contains(name));
        parameters.filter_map(|(_, value)| value.as_ref())
    }

    fn mark_unverified(&mut self, reason: String) {
        self.unverified_reason
            .get_or_insert(UnverifiedReason::Unknown(reason));
    }
}

/// One parameter, in the notation of [`Cmdlet::named_parameters`].
#[derive(Clone, Copy)]
struct ParameterDeclaration(&'static str);

impl ParameterDeclaration {
    fn iter_names(self) -> impl Iterator<Item = &'static str> {
        self.0.trim_matches(['!', '=', '*']).split('|')
    }

    fn get_name(self) -> &'static str {
        self.iter_names().next().unwrap_or_default()
    }
}

/// Splits `list` into declarations, each with whether it takes a value.
fn parse_declarations(list: &'static str) -> impl Iterator<Item = (ParameterDeclaration, bool)> {
    list.split_ascii_whitespace()
        .map(|item| (ParameterDeclaration(item), item.ends_with('=')))
}

impl Cmdlet {
    /// Iterates over each declaration and whether it takes a value. Switches come first, because
    /// they are the safer match for an ambiguous prefix.
    fn iter_declarations(&self) -> impl Iterator<Item = (ParameterDeclaration, bool)> + use<> {
        let positional = parse_declarations(self.positional_parameters)
            .map(|(declaration, _)| (declaration, true));
        let switches =
            parse_declarations(self.named_parameters).filter(|(_, is_valued)| !is_valued);
        let valued = parse_declarations(self.named_parameters).filter(|(_, is_valued)| *is_valued);
        switches
            .chain(positional)
            .chain(valued)
            .chain(parse_declarations(COMMON_PARAMETERS))
    }

    /// Iterates over the name of each parameter and whether it takes a value.
    pub fn iter_parameters(&self) -> impl Iterator<Item = (&'static str, bool)> + use<> {
        self.iter_declarations()
            .map(|(declared, is_valued)| (declared.get_name(), is_valued))
    }

    /// Returns the full name of the parameter for the abbreviation or alias `source_name`.
    pub fn resolve_parameter_name(&self, source_name: &str) -> Option<&'static str> {
        self.find_parameter(source_name).map(|(name, ..)| name)
    }

    /// Like [`Self::iter_parameters`], but only the parameters that a granted command may use.
    pub fn iter_verified_parameters(&self) -> impl Iterator<Item = (&'static str, bool)> {
        self.iter_parameters().filter(|(name, _)| {
            self.find_parameter(name)
                .is_some_and(|(.., is_verified)| is_verified)
        })
    }

    /// Finds the parameter that `name` equals or abbreviates. Returns its full name, whether it
    /// takes a value, and whether the match is verified.
    fn find_parameter(&self, name: &str) -> Option<(&'static str, bool, bool)> {
        let prefix = Parameter {
            name,
            attached_value: None,
        };
        let exact = self.iter_declarations().find(|(declaration, _)| {
            declaration
                .iter_names()
                .any(|alias| alias.eq_ignore_ascii_case(name))
        });
        let mut prefix_matches = self.iter_declarations().filter(|(declaration, _)| {
            declaration
                .iter_names()
                .any(|alias| prefix.is_abbreviation_of(alias, 1))
        });
        let (declared, is_valued) = exact.or_else(|| prefix_matches.next())?;
        let is_unambiguous = exact.is_some()
            || (name.len() >= MIN_VERIFIED_PREFIX_LENGTH && prefix_matches.next().is_none());
        Some((
            declared.get_name(),
            is_valued,
            is_unambiguous && !declared.0.starts_with('!'),
        ))
    }

    pub fn bind_arguments<V>(&self, arguments: Vec<Argument<V>>) -> BoundParameters<V> {
        let mut bound = BoundParameters {
            parameters: Vec::new(),
            unverified_reason: None,
        };
        let mut positional_values = Vec::new();
        let mut arguments = arguments.into_iter().peekable();
        while let Some(argument) = arguments.next() {
            let (source_name, mut value) = match argument {
                Argument::Parameter(source_name, value) => (source_name, value),
                Argument::Value(value) => {
                    positional_values.push(value);
                    continue;
                }
            };
            let parameter_match = self.find_parameter(&source_name);
            if !parameter_match.is_some_and(|(.., is_verified)| is_verified) {
                bound.mark_unverified(format!("`-{source_name}` is not a listed parameter"));
            }
            let Some((name, is_valued, _)) = parameter_match else {
                continue;
            };
            if is_valued && value.is_none() {
                match arguments.next_if(|next| matches!(next, Argument::Value(_))) {
                    Some(Argument::Value(next)) => value = Some(next),
                    _ => bound.mark_unverified(format!("`-{source_name}` has no value")),
                }
            }
            bound.parameters.push((name, value));
        }
        let mut slots = Vec::new();
        for slot in self
            .positional_parameters
            .split_ascii_whitespace()
            .map(ParameterDeclaration)
        {
            let is_bound = bound.has(slot.get_name())
                || (slot.get_name() == "Path" && bound.has("LiteralPath"));
            if slot.0.ends_with('*') || !is_bound {
                slots.push(slot);
            }
        }
        for (index, value) in positional_values.into_iter().enumerate() {
            let slot = slots
                .get(index)
                .or(slots.last().filter(|last| last.0.ends_with('*')));
            match slot {
                Some(slot) if !slot.0.starts_with('!') => {}
                _ => bound.mark_unverified("it has an argument that is not listed".into()),
            }
            if let Some(slot) = slot {
                bound.parameters.push((slot.get_name(), Some(value)));
            }
        }
        bound
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Formats the bound parameters of `command`, with a leading `?` if the binding is unverified.
    fn format_binding(command: &str) -> String {
        let mut words = command.split(' ');
        let cmdlet = Cmdlet::from_name(words.next().unwrap()).unwrap();
        let arguments = words.map(|word| match Parameter::from_word(word) {
            Some(parameter) => Argument::Parameter(parameter.name.into(), parameter.attached_value),
            None => Argument::Value(word),
        });
        let bound = cmdlet.bind_arguments(arguments.collect());
        let parameters = bound
            .parameters
            .iter()
            .map(|(name, value)| format!("{name}={}", value.unwrap_or_default()));
        format!(
            "{}{}",
            if bound.unverified_reason.is_some() {
                "?"
            } else {
                ""
            },
            Vec::from_iter(parameters).join(" ")
        )
    }

    #[test]
    fn named_parameters_bind_before_positional() {
        assert_eq!(
            format_binding("SLS a -patt:b -ea 0"),
            "Pattern=b ErrorAction=0 Path=a"
        );
        assert_eq!(
            format_binding("gci *.md -LP a -Rec"),
            "LiteralPath=a Recurse= Filter=*.md"
        );
        assert_eq!(format_binding("echo a b"), "InputObject=a InputObject=b");
    }

    #[test]
    fn ambiguous_or_unsafe_binding_is_unverified() {
        assert_eq!(format_binding("ri -r -fo a"), "?Recurse= Force= Path=a");
        assert_eq!(format_binding("sls -pat a"), "?Pattern=a");
        assert_eq!(format_binding("gc a b"), "?Path=a");
        assert_eq!(format_binding("gc a -Wait"), "?Wait= Path=a");
        assert_eq!(format_binding("gc -Path -Raw"), "?Path= Raw=");
    }
}
