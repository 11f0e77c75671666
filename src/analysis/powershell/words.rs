//! Evaluates PowerShell words to values, and a command's words to its arguments.

use super::values::{AbstractValue, Bindings, ValueKind};
use crate::analysis::{Evaluator, Frame};
use crate::catalog::cmdlets::Argument;
use crate::catalog::{LauncherKind, Placeholder};
use crate::shell::powershell::{is_expression_start, split_array_elements};
use crate::shell::{PartKind, Span, StatementList, Word, WordPart};

/// The characters that PowerShell accepts as the dash of a parameter.
const PARAMETER_DASHES: [char; 4] = ['-', '–', '—', '―'];

/// An evaluated argument and its source span.
pub struct EvaluatedArgument {
    pub argument: Argument<AbstractValue>,
    pub span: Span,
}

/// Returns the statements of `part` if it is `( )`, `{ }`, `@( )` or `@{ }`.
pub fn get_bracketed_statements(part: &WordPart) -> Option<&StatementList> {
    let PartKind::Opaque { parts, .. } = &part.kind else {
        return None;
    };
    if let PartKind::Substitution { body, .. } = &parts.first()?.kind {
        Some(body)
    } else {
        None
    }
}

pub fn get_unquoted_text(part: &WordPart) -> Option<&str> {
    if let PartKind::Unquoted(text) = &part.kind {
        Some(text)
    } else {
        None
    }
}

impl Evaluator<'_> {
    pub(super) fn is_expression(&self, first: &Word) -> bool {
        is_expression_start(self.frame.script.get_text(first.span))
    }

    pub(super) fn evaluate_variable(&mut self, name: &str, scope: &Bindings) -> AbstractValue {
        let key = Bindings::normalize_name(name);
        let text = match (scope.variables.get(&key), key.as_str()) {
            (_, "null") => return AbstractValue::default(),
            (_, "true" | "false") => Some(key),
            (Some(value), _) if self.consume_fuel(value.get_byte_count()) => return value.clone(),
            (Some(_), _) => None,
            (_, "home") => self.get_home_directory(),
            (_, "pwd") => Some(
                scope
                    .get_primary_state()
                    .logical_cwd
                    .to_string_lossy()
                    .into_owned(),
            ),
            _ if key.starts_with("env:") => name
                .split_once(':')
                .and_then(|(_, name)| self.get_inherited_variable(name, scope)),
            _ => None,
        };
        text.map_or(
            AbstractValue::unknown(ValueKind::Any),
            AbstractValue::from_text,
        )
    }

    /// Returns the environment variable `name`, from the parent shell's state or else from the host.
    fn get_inherited_variable(&self, name: &str, scope: &Bindings) -> Option<String> {
        match scope.get_primary_state().variables.get(name) {
            Some(value) => Some(value.text.to_string()),
            None => self
                .host
                .get_variable(name)
                .or_else(|| self.host.get_variable(&name.to_uppercase())),
        }
    }

    pub(super) fn get_home_directory(&self) -> Option<String> {
        self.host
            .get_variable(if cfg!(windows) { "USERPROFILE" } else { "HOME" })
    }

    /// Evaluates `words` as operands joined by `+`, commas or `-f`. Any other operator yields an
    /// unknown value.
    pub(super) fn evaluate_expression(
        &mut self,
        words: &[Word],
        scope: &mut Bindings,
    ) -> AbstractValue {
        if let [format, operator, values @ ..] = words
            && operator.matches_literal("-f")
            && let Some(format) = format.as_literal()
        {
            return apply_format_operator(format, self.evaluate_operand_list(values, scope));
        }
        let mut value = AbstractValue::default();
        let mut is_known = true;
        let mut follows_plus = false;
        for word in words {
            if word.is_unquoted() && word.matches_literal("+") {
                follows_plus = true;
                continue;
            }
            let operand = self.evaluate_array(word, scope, Self::evaluate_operand);
            is_known &= !word
                .parts
                .first()
                .and_then(get_unquoted_text)
                .is_some_and(|text| {
                    !text.starts_with([',', '[']) && !text.starts_with(|c: char| c.is_ascii_digit())
                });
            value = if !follows_plus {
                value.union(operand)
            } else if value.texts.len() > 1 || value.file_listing.is_some() {
                value
                    .clone()
                    .concatenate(operand.clone())
                    .union(value)
                    .union(operand)
            } else {
                value.concatenate(operand)
            };
            follows_plus = false;
        }
        // An operator applied to a file name most likely yields a file name.
        let kind = if words.len() > 1
            && !value.texts.is_empty()
            && self.is_file_name_property(&words[0])
        {
            ValueKind::FileName
        } else {
            ValueKind::Any
        };
        if is_known {
            value
        } else {
            AbstractValue::unknown(kind)
        }
    }

    fn evaluate_operand_list(&mut self, words: &[Word], scope: &mut Bindings) -> AbstractValue {
        words.iter().fold(AbstractValue::default(), |values, word| {
            values.union(self.evaluate_array(word, scope, Self::evaluate_operand))
        })
    }

    fn is_file_name_property(&self, word: &Word) -> bool {
        let text = self.frame.script.get_text(word.span).to_ascii_lowercase();
        text.ends_with(".name") || text.ends_with(".basename")
    }

    pub(super) fn evaluate_argument(&mut self, word: &Word, scope: &mut Bindings) -> AbstractValue {
        self.evaluate_array(word, scope, Self::evaluate_element)
    }

    fn evaluate_array(
        &mut self,
        word: &Word,
        scope: &mut Bindings,
        evaluate_parts: fn(&mut Self, &[WordPart], &mut Bindings) -> AbstractValue,
    ) -> AbstractValue {
        if !word.iter_unquoted_text().any(|text| text.contains(','))
            || !self.consume_fuel(word.span.end - word.span.start)
        {
            return evaluate_parts(self, &word.parts, scope);
        }
        let elements = split_array_elements(self.frame.script, word);
        elements
            .iter()
            .fold(AbstractValue::default(), |values, element| {
                values.union(evaluate_parts(self, &element.parts, scope))
            })
    }

    /// Evaluates `parts` as an operand of an expression, where unquoted text is a number, an
    /// operator or a type.
    fn evaluate_operand(&mut self, parts: &[WordPart], scope: &mut Bindings) -> AbstractValue {
        let Some((first, rest)) = parts.split_first() else {
            return AbstractValue::default();
        };
        match get_unquoted_text(first) {
            Some(text) if text.contains("]::") => self.evaluate_static_member(text, rest, scope),
            Some(text) if text.starts_with('[') && !rest.is_empty() => {
                self.evaluate_element(rest, scope)
            }
            Some(_) => {
                self.concatenate_parts(rest, scope);
                AbstractValue::unknown(ValueKind::FileName)
            }
            None => self.evaluate_element(parts, scope),
        }
    }

    fn evaluate_element(&mut self, parts: &[WordPart], scope: &mut Bindings) -> AbstractValue {
        match parts {
            [first, second, ..]
                if get_unquoted_text(first).is_none()
                    && get_unquoted_text(second).is_some_and(is_member_access) =>
            {
                let receiver = self.evaluate_part(first, scope);
                self.evaluate_member_chain(receiver, &parts[1..], scope)
            }
            _ => self.concatenate_parts(parts, scope),
        }
    }

    fn concatenate_parts(&mut self, parts: &[WordPart], scope: &mut Bindings) -> AbstractValue {
        parts.iter().fold(AbstractValue::default(), |head, part| {
            head.concatenate(self.evaluate_part(part, scope))
        })
    }

    pub(super) fn evaluate_part(&mut self, part: &WordPart, scope: &mut Bindings) -> AbstractValue {
        match &part.kind {
            PartKind::Unquoted(text) | PartKind::Quoted(text) => AbstractValue::from_text(text),
            PartKind::Escaped(c) => AbstractValue::from_text(*c),
            PartKind::Interpolated(parts) | PartKind::HereString { parts, .. } => {
                AbstractValue::from_text("")
                    .concatenate(self.concatenate_parts(parts, scope))
                    .concatenate(AbstractValue::from_text(""))
            }
            PartKind::Parameter { name, .. } => self.evaluate_variable(name, scope),
            PartKind::Substitution { body, .. } => {
                self.capture_output(|this| this.evaluate_powershell_statements(body, scope))
            }
            PartKind::Opaque { .. } => {
                match (
                    get_bracketed_statements(part),
                    self.frame.script.get_text(part.span).as_bytes(),
                ) {
                    (Some(body), [b'{', ..]) => self.with_frame(
                        Frame {
                            launcher_kind: LauncherKind::ShellString,
                            ..self.frame
                        },
                        |this| this.evaluate_repeated_block(body, scope),
                    ),
                    (Some(body), [b'(', ..] | [b'@', b'(', ..]) => {
                        self.capture_output(|this| this.evaluate_powershell_statements(body, scope))
                    }
                    (body, _) => {
                        body.into_iter().for_each(|entries| {
                            drop(self.capture_output(|this| {
                                this.evaluate_powershell_statements(entries, scope)
                            }))
                        });
                        AbstractValue::unknown(ValueKind::Any)
                    }
                }
            }
        }
    }

    pub(super) fn evaluate_arguments(
        &mut self,
        words: &[Word],
        scope: &mut Bindings,
    ) -> Vec<EvaluatedArgument> {
        let mut arguments = Vec::<EvaluatedArgument>::new();
        let mut expects_continuation = false;
        let mut accepts_parameters = true;
        for word in words {
            let text = self.frame.script.get_text(word.span);
            let span = word.span;
            let continues_previous =
                std::mem::replace(&mut expects_continuation, text.ends_with(','))
                    || text.starts_with(',');
            let name = word
                .parts
                .first()
                .and_then(get_unquoted_text)
                .and_then(|text| text.strip_prefix(PARAMETER_DASHES));
            let argument = match name {
                Some(name)
                    if accepts_parameters
                        && !continues_previous
                        && name.starts_with(char::is_alphabetic) =>
                {
                    let mut word_value = self.evaluate_argument(word, scope);
                    if word.as_literal().is_none() && word_value.kind == ValueKind::Text {
                        word_value.kind = ValueKind::Any;
                    }
                    let (name, has_value) = name
                        .split_once(':')
                        .map_or((name, false), |(name, _)| (name, true));
                    expects_continuation |= has_value && text.ends_with(':');
                    build_parameter_argument(name, has_value, word_value)
                }
                _ => Argument::Value(self.evaluate_argument(word, scope)),
            };
            accepts_parameters &= text != "--";
            match (arguments.last_mut(), argument) {
                (
                    Some(EvaluatedArgument {
                        argument:
                            Argument::Value(previous_value)
                            | Argument::Parameter(_, Some(previous_value)),
                        span: previous_span,
                    }),
                    Argument::Value(value),
                ) if continues_previous => {
                    *previous_value = std::mem::take(previous_value).union(value);
                    *previous_span = previous_span.extend_to(span);
                }
                (_, argument) => arguments.push(EvaluatedArgument { argument, span }),
            }
        }
        arguments
    }
}

impl EvaluatedArgument {
    /// Returns the words that an external program receives for this argument.
    pub fn to_argv_words(&self) -> Vec<String> {
        match &self.argument {
            Argument::Parameter(name, None) => vec![format!("-{name}")],
            Argument::Parameter(name, Some(value)) => {
                vec![format!("-{name}:{}", value.texts.join(","))]
            }
            Argument::Value(value) if value.kind == ValueKind::ScriptBlock => {
                vec![Placeholder::Unknown.into()]
            }
            Argument::Value(value) => value.texts.clone(),
        }
    }
}

/// Returns the possible results of `format -f values`. Any of `values` may replace any `{n}`.
fn apply_format_operator(format: &str, values: AbstractValue) -> AbstractValue {
    let mut pieces = format.split('{');
    let head = AbstractValue::from_text(pieces.next().unwrap_or_default());
    pieces.fold(head, |head, piece| match piece.split_once('}') {
        Some((index, rest)) if index.parse::<u8>().is_ok() => head
            .concatenate(values.clone())
            .concatenate(AbstractValue::from_text(rest)),
        _ => head.concatenate(AbstractValue::unknown(ValueKind::FileName)),
    })
}

fn is_member_access(text: &str) -> bool {
    text.starts_with('[')
        || text
            .strip_prefix('.')
            .is_some_and(|name| name.starts_with(char::is_alphabetic))
}

/// Builds the parameter `name` from `word_value`, the value of the whole word including the dash
/// and name.
fn build_parameter_argument(
    name: &str,
    has_value: bool,
    mut word_value: AbstractValue,
) -> Argument<AbstractValue> {
    if !has_value {
        let word_text = word_value.texts.join(",");
        return Argument::Parameter(word_text.chars().skip(1).collect(), None);
    }
    for text in &mut word_value.texts {
        if let Some(value) = text
            .strip_prefix(PARAMETER_DASHES)
            .and_then(|text| text.strip_prefix(name)?.strip_prefix(':'))
        {
            *text = value.into();
        }
    }
    word_value.texts.retain(|text| !text.is_empty());
    Argument::Parameter(name.into(), Some(word_value))
}
