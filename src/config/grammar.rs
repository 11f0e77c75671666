//! The grammar of a knob file. An invalid line is skipped, so the file's other restrictions still
//! apply.

use std::fmt;

use super::normalize;
use super::table::{self, ConfigFileKind, Knob, Shape, ValueType};

/// The maximum number of lines in a file, excluding blank lines and comments.
const MAX_SETTING_COUNT: usize = 2000;

/// A setting from one line of a file or from one environment variable.
#[derive(Clone)]
pub struct KnobSetting {
    pub knob: &'static Knob,
    pub value: SettingValue,
    pub line_number: usize,
    /// True for a project setting that applies only after the user accepts it.
    pub requires_acceptance: bool,
}

#[derive(Clone)]
pub enum SettingValue {
    /// A key and a value. A scalar or an element has an empty key.
    Value((String, String)),
    Cleared,
    Splice(&'static Knob),
}

impl KnobSetting {
    pub fn as_pair(&self) -> Option<&(String, String)> {
        if let SettingValue::Value(pair) = &self.value {
            Some(pair)
        } else {
            None
        }
    }
}

impl fmt::Display for KnobSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.knob.name;
        match &self.value {
            SettingValue::Value((_, value)) if self.knob.shape == Shape::Scalar => {
                write!(f, "{name} = {value}")
            }
            SettingValue::Value((key, value)) => write!(f, "{name}[{key}] = {value}"),
            SettingValue::Cleared => write!(f, "{name} ="),
            SettingValue::Splice(source) => write!(f, "{name}[] <- {}", source.name),
        }
    }
}

pub struct LineError {
    pub line_number: usize,
    pub message: String,
}

enum AssignmentForm<'a> {
    Scalar(&'a str),
    Element(&'a str),
    Pair(&'a str, &'a str),
    Splice(&'a str),
}

/// Parses `text` as a file of `file_kind`. `None` means the user's file, which may contain any
/// knob.
pub fn parse_settings(
    text: &str,
    file_kind: Option<ConfigFileKind>,
) -> (Vec<KnobSetting>, Vec<LineError>) {
    let mut settings = Vec::new();
    let mut errors = Vec::new();
    // A lone CR also ends a line. Otherwise a file with CR line endings could parse as one comment.
    let lines = text
        .lines()
        .flat_map(|line| line.split('\r'))
        .map(str::trim)
        .zip(1..);
    let mut lines = lines.filter(|(text, _)| !text.is_empty() && !text.starts_with('#'));
    let mut has_invalid_command_line = false;
    for (text, line) in lines.by_ref().take(MAX_SETTING_COUNT) {
        if let Err(cause) = add_line(&mut settings, text, line, file_kind) {
            has_invalid_command_line |= ["CONSUMER_R", "_CMD"]
                .iter()
                .any(|part| text.to_ascii_uppercase().contains(part));
            errors.push(LineError {
                line_number: line,
                message: cause,
            });
        }
    }
    if let Some((_, line)) = lines.next() {
        errors.push(LineError {
            line_number: line,
            message: format!("a knob file may hold {MAX_SETTING_COUNT} settings at most"),
        });
    }
    // Drop a command that lost an argument: `sh` without its script would execute the hook payload.
    settings.retain(|setting| {
        !(has_invalid_command_line && matches!(setting.knob.value_type, ValueType::Argument))
    });
    (settings, errors)
}

fn add_line(
    settings: &mut Vec<KnobSetting>,
    text: &str,
    line: usize,
    file_kind: Option<ConfigFileKind>,
) -> Result<(), String> {
    let (name, form) = split_assignment(text).ok_or(
        "malformed line; write NAME = value, NAME[] = element, NAME[key] = value or NAME[] <- OTHER, \
         or start a comment with #",
    )?;
    let knob = match Knob::from_name(&name.to_ascii_uppercase()) {
        Some(knob) if file_kind.is_none_or(|file_kind| knob.belongs_to(file_kind)) => knob,
        // The SDK and lifecycle files are shared with other tools, which define additional knobs.
        _ if file_kind.is_some_and(|file_kind| file_kind != ConfigFileKind::Guard) => return Ok(()),
        Some(knob) => {
            return Err(format!(
                "{name} belongs in {}.knobs",
                knob.get_file_kind().file_stem()
            ));
        }
        None => return Err(table::format_unknown_knob_error(name)),
    };
    let item = parse_setting_value(knob, form)?;
    for earlier in settings.iter().filter(|setting| setting.knob == knob) {
        let first_line = earlier.line_number;
        match (&earlier.value, &item) {
            _ if knob.shape == Shape::Scalar => {
                return Err(format!("{name} is given twice, first on line {first_line}"));
            }
            (SettingValue::Value((existing, _)), SettingValue::Value((key, _)))
                if knob.shape == Shape::Keyed && existing == key =>
            {
                return Err(format!("{name}[{key}] is given twice"));
            }
            (SettingValue::Cleared, SettingValue::Cleared) => return Ok(()),
            (SettingValue::Splice(existing), SettingValue::Splice(other)) if existing == other => {
                return Ok(());
            }
            (SettingValue::Cleared, _) | (_, SettingValue::Cleared) => {
                // Retain the elements, because they may be restrictions.
                settings.push(KnobSetting {
                    knob,
                    value: item,
                    line_number: line,
                    requires_acceptance: false,
                });
                settings.retain(|setting| {
                    setting.knob != knob || !matches!(setting.value, SettingValue::Cleared)
                });
                return Err(format!(
                    "{name} is emptied and also has elements; see line {first_line}"
                ));
            }
            _ => {}
        }
    }
    settings.push(KnobSetting {
        knob,
        value: item,
        line_number: line,
        requires_acceptance: false,
    });
    Ok(())
}

fn parse_setting_value(knob: &'static Knob, form: AssignmentForm) -> Result<SettingValue, String> {
    let name = knob.name;
    let (key, value) = match (knob.shape, form) {
        (Shape::Scalar, AssignmentForm::Scalar(value))
        | (Shape::Indexed, AssignmentForm::Element(value)) => ("", value),
        (Shape::Keyed, AssignmentForm::Pair(key, value)) => (normalize::strip_quotes(key), value),
        (_, AssignmentForm::Scalar(value)) if normalize::parse_raw_value(knob, value) == Ok("") => {
            return Ok(SettingValue::Cleared);
        }
        (Shape::Indexed, AssignmentForm::Splice(other)) => {
            let source = Knob::from_name(&other.to_ascii_uppercase())
                .ok_or_else(|| table::format_unknown_knob_error(other))?;
            if source.shape != Shape::Indexed || source == knob {
                return Err(format!(
                    "{name} can splice only another indexed knob, and {other} is not one"
                ));
            }
            return Ok(SettingValue::Splice(source));
        }
        (Shape::Scalar, _) => return Err(format!("{name} is a scalar knob; write {name} = value")),
        (Shape::Indexed, _) => {
            return Err(format!(
                "{name} is an indexed knob; write {name}[] = element"
            ));
        }
        (Shape::Keyed, _) if matches!(knob.value_type, table::ValueType::Reason) => {
            return Err(format!(
                "{name} takes the command in brackets, as in {name}[npm install] = Use pnpm"
            ));
        }
        (Shape::Keyed, _) => {
            return Err(format!("{name} is a keyed knob; write {name}[key] = value"));
        }
    };
    normalize::normalize_setting(knob, key, normalize::parse_raw_value(knob, value)?)
        .map(SettingValue::Value)
}

fn split_assignment(line: &str) -> Option<(&str, AssignmentForm<'_>)> {
    let (name, rest) = line.split_at(line.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')?);
    let form = match rest.trim_start().strip_prefix('[') {
        None => AssignmentForm::Scalar(rest.trim_start().strip_prefix('=')?.trim()),
        // A key may be a command pattern, so it extends to the first `]` that is followed by an
        // operator.
        Some(rest) => rest.match_indices(']').find_map(|(offset, _)| {
            let (key, after) = (rest[..offset].trim(), rest[offset + 1..].trim_start());
            match (key, after.strip_prefix('=')) {
                ("", Some(value)) => Some(AssignmentForm::Element(value.trim())),
                ("", None) => Some(AssignmentForm::Splice(
                    after.strip_prefix("<-")?.split('#').next()?.trim(),
                )),
                (key, Some(value)) if !key.contains('\t') => {
                    Some(AssignmentForm::Pair(key, value.trim()))
                }
                _ => None,
            }
        })?,
    };
    if name.is_empty() {
        None
    } else {
        Some((name, form))
    }
}
