//! Serializes JSON for a terminal. The parsed value is the same as with `serde_json`'s own formatters.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CompactFormatter, Formatter, PrettyFormatter, Serializer};

pub fn write_pretty(writer: impl Write, value: &impl Serialize) -> io::Result<()> {
    write_line(writer, value, PrettyFormatter::new())
}

pub fn write_compact(writer: impl Write, value: &impl Serialize) -> io::Result<()> {
    write_line(writer, value, CompactFormatter)
}

fn write_line(
    mut writer: impl Write,
    value: &impl Serialize,
    formatter: impl Formatter,
) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(
        &mut writer,
        EscapingFormatter(formatter),
    ))?;
    writeln!(writer)
}

/// Returns true if `character` is DEL, a C1 control, a line or paragraph separator, or a
/// bidirectional control. `serde_json` escapes only the C0 controls.
fn should_escape(character: char) -> bool {
    matches!(
        character,
        '\u{7f}'..='\u{9f}' | '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}'
    )
}

/// Escapes strings, and delegates the layout to the inner formatter.
struct EscapingFormatter<F>(F);

macro_rules! delegate_methods {
    ($($method:ident($($parameter:ident)?)),*) => {$(
        fn $method<W: ?Sized + Write>(&mut self, writer: &mut W $(, $parameter: bool)?) -> io::Result<()> {
            self.0.$method(writer $(, $parameter)?)
        }
    )*};
}

impl<F: Formatter> Formatter for EscapingFormatter<F> {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        let mut offset = 0;
        for (index, character) in fragment
            .char_indices()
            .filter(|(_, character)| should_escape(*character))
        {
            write!(
                writer,
                "{}\\u{:04x}",
                &fragment[offset..index],
                u32::from(character)
            )?;
            offset = index + character.len_utf8();
        }
        writer.write_all(&fragment.as_bytes()[offset..])
    }

    delegate_methods!(
        begin_array(),
        end_array(),
        begin_array_value(is_first),
        end_array_value(),
        begin_object(),
        end_object(),
        begin_object_key(is_first),
        begin_object_value(),
        end_object_value()
    );
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn control_character_escaping_preserves_value() {
        let value =
            json!({ "a\u{9b}": ["\u{1b}\u{7f}é\\\u{202e}\u{2028}\u{2029}\u{2066}\u{200f}"] });
        let mut output = Vec::new();
        write_compact(&mut output, &value).unwrap();
        let output = String::from_utf8(output).unwrap();
        assert_eq!(
            output.trim_end(),
            r#"{"a\u009b":["\u001b\u007fé\\\u202e\u2028\u2029\u2066\u200f"]}"#
        );
        assert_eq!(serde_json::from_str::<Value>(&output).unwrap(), value);
    }

    #[test]
    fn pretty_layout_matches_serde_json() {
        let value = json!({ "a": [1, { "b": [] }, {}], "c": null });
        let mut output = Vec::new();
        write_pretty(&mut output, &value).unwrap();
        assert_eq!(String::from_utf8(output).unwrap(), format!("{value:#}\n"));
    }
}
