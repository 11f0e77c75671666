//! The `sed` and `awk` programs that only print a range of lines.

/// The lines that a program selects by number.
pub enum LineRange {
    /// From `first` through `last`, or to the end.
    Contiguous { first: u64, last: Option<u64> },
    /// Line numbers that do not form one contiguous range.
    Other,
}

impl LineRange {
    /// Parses a `script` of the form `Ap` or `A,Bp`.
    pub fn from_sed_script(script: &str) -> Option<Self> {
        let range = script
            .trim()
            .trim_end_matches(';')
            .strip_suffix('p')?
            .trim_end();
        let (first, last) = range.split_once(',').unwrap_or((range, range));
        let (first, last) = (parse_line_number(first)?, parse_line_number(last)?);
        // A range that ends before it starts prints its first line.
        Some(Self::Contiguous {
            first,
            last: Some(last.max(first)),
        })
    }

    /// Parses a `program` of `NR` comparisons joined by `&&` or `,`, whose only action prints the
    /// line.
    pub fn from_awk_program(program: &str) -> Option<Self> {
        let program: String = program.split_whitespace().collect();
        let (pattern, action) = program.split_once('{').unwrap_or((&program, "print}"));
        if !matches!(action.replace(";}", "}").as_str(), "print}" | "print$0}") {
            return None;
        }
        let Some((from, to)) = pattern.split_once(',') else {
            let (first, last) = parse_conjunction(pattern)?;
            return Some(Self::Contiguous { first, last });
        };
        Some(match (parse_conjunction(from)?, parse_conjunction(to)?) {
            ((first, Some(a)), (last, Some(b))) if a == first && b == last => Self::Contiguous {
                first,
                last: Some(last),
            },
            _ => Self::Other,
        })
    }

    /// Returns a `tail` and `head` pipeline that selects the same lines, if the range is not empty.
    pub fn to_pipeline(&self) -> Option<String> {
        match *self {
            Self::Other | Self::Contiguous { first: 0, .. } => None,
            Self::Contiguous { first, last: None } => Some(format!("tail -n +{first}")),
            Self::Contiguous {
                first,
                last: Some(last),
            } => Some(format!(
                "tail -n +{first} | head -n {}",
                last.checked_sub(first)? + 1
            )),
        }
    }
}

fn parse_line_number(text: &str) -> Option<u64> {
    if text.contains('+') {
        return None;
    }
    text.trim().parse::<u32>().ok().map(u64::from)
}

/// Returns the first and last line numbers that satisfy every comparison in `pattern`.
fn parse_conjunction(pattern: &str) -> Option<(u64, Option<u64>)> {
    pattern.split("&&").try_fold(
        (1, None),
        |(first, last): (u64, Option<u64>), comparison| {
            let comparison = comparison.strip_prefix("NR")?;
            let (operator, value) =
                comparison.split_at(comparison.find(|c: char| c.is_ascii_digit())?);
            let value = parse_line_number(value)?;
            let (low, high) = match operator {
                "==" => (value, Some(value)),
                ">=" => (value, None),
                ">" => (value + 1, None),
                "<=" => (1, Some(value)),
                "<" => (1, Some(value.saturating_sub(1))),
                _ => return None,
            };
            Some((first.max(low), last.into_iter().chain(high).min()))
        },
    )
}
