//! The ids of decision records, and the citations of them in a text.

use std::collections::HashSet;

/// A record's number, with its area if records are numbered separately in subdirectories.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DecisionId {
    /// The area, in lowercase.
    pub area: Option<String>,
    pub number: u64,
}

impl DecisionId {
    /// Parses `12`, `ADR-012`, `ADR 12` or `ADR-cost-0012`, in any case. A slug may follow.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase();
        if let Some(number) = parse_record_number(&text) {
            return Some(Self { area: None, number });
        }
        let rest = text.strip_prefix("adr-")?;
        let (index, number) = rest
            .match_indices('-')
            .find_map(|(index, _)| Some((index, parse_leading_number(&rest[index + 1..])?)))?;
        Some(Self {
            area: Some(rest[..index].to_owned()),
            number,
        })
    }

    /// Returns the id of the Markdown file `file_name` in the subdirectory `area`. Returns `None`
    /// if the name has no number, as for an index or a template.
    pub fn from_file_name(file_name: &str, area: Option<&str>) -> Option<Self> {
        Some(Self {
            area: area.map(str::to_lowercase),
            number: parse_record_number(file_name.to_lowercase().strip_suffix(".md")?)?,
        })
    }
}

/// Parses the number at the start of the lowercase `text`, after an optional `adr` prefix.
fn parse_record_number(text: &str) -> Option<u64> {
    parse_leading_number(
        text.trim_prefix("adr")
            .trim_start_matches(['-', '_', ' ', '#']),
    )
}

fn parse_leading_number(text: &str) -> Option<u64> {
    text.split(|character: char| !character.is_alphanumeric())
        .next()?
        .parse()
        .ok()
}

/// The records that a text refers to, by id or by file name.
#[derive(Default)]
pub struct Citations {
    ids: HashSet<DecisionId>,
    file_names: HashSet<String>,
}

impl Citations {
    pub fn collect(text: &str) -> Self {
        let mut citations = Self::default();
        let text = text.to_lowercase();
        // Splitting into words is slow, and most lines cite nothing.
        let lines = text
            .lines()
            .filter(|line| line.contains(".md") || line.contains("adr-"));
        let is_separator = |c: char| !c.is_alphanumeric() && !matches!(c, '-' | '_' | '.');
        for word in lines.flat_map(|line| line.split(is_separator)) {
            let word = word.trim_end_matches('.');
            if word.ends_with(".md") {
                citations.file_names.insert(word.to_owned());
            }
            if let Some(index) = word.find("adr-") {
                citations.ids.extend(DecisionId::parse(&word[index..]));
            }
        }
        citations
    }

    pub fn contains(&self, id: &DecisionId, file_name: &str) -> bool {
        self.ids.contains(id) || self.file_names.contains(&file_name.to_lowercase())
    }
}
