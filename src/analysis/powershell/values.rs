//! Abstract PowerShell values and variable bindings.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::analysis::FileListing;
use crate::analysis::state::{State, States};
use crate::catalog::{Placeholder, SymbolicText};

/// A value that exceeds either limit becomes unknown.
const MAX_TEXT_COUNT: usize = 2_000;
const MAX_VALUE_BYTES: usize = 1 << 20;

/// The limits for a value or a scope that is copied once per pipeline without consuming fuel.
const MAX_COPIED_ITEM_COUNT: usize = 8;
const MAX_COPIED_BYTES: usize = 256;

/// The set of texts that a value may equal or contain. Arrays, loop variables and branch results
/// share this representation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AbstractValue {
    pub texts: Vec<String>,
    /// The listing that the listed-entry placeholder in `texts` represents.
    pub file_listing: Option<Rc<FileListing>>,
    pub kind: ValueKind,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ValueKind {
    #[default]
    Any,
    Text,
    /// Text that starts with a file name, and so is not a rooted path.
    FileName,
    /// Only file objects from the listing.
    Files,
    /// Processes or process IDs, represented by the names that selected them.
    Processes,
    /// The output of a script block.
    ScriptBlock,
}

impl AbstractValue {
    pub fn new(texts: Vec<String>, nature: ValueKind) -> Self {
        Self {
            texts,
            file_listing: None,
            kind: nature,
        }
    }

    pub fn from_text(text: impl Into<String>) -> Self {
        Self::new(vec![text.into()], ValueKind::Text)
    }

    pub fn unknown(nature: ValueKind) -> Self {
        Self::new(vec![Placeholder::Unknown.into()], nature)
    }

    pub fn with_kind(self, nature: ValueKind) -> Self {
        Self {
            kind: nature,
            ..self
        }
    }

    pub fn get_byte_count(&self) -> usize {
        self.texts.iter().map(|text| text.len() + 1).sum()
    }

    pub fn is_cheap_to_copy(&self) -> bool {
        self.texts.len() <= MAX_COPIED_ITEM_COUNT && self.get_byte_count() <= MAX_COPIED_BYTES
    }

    /// Returns the text, if there is exactly one and it is fully known.
    pub fn as_known_text(&self) -> Option<&str> {
        if let [text] = self.texts.as_slice() {
            Some(text.as_str()).filter(|text| text.is_fully_known())
        } else {
            None
        }
    }

    fn has_conflicting_listing(&self, other: &Self) -> bool {
        self.file_listing.is_some()
            && other.file_listing.is_some()
            && self.file_listing != other.file_listing
    }

    /// Returns the texts of `self`, followed by those of `other`.
    pub fn union(mut self, other: Self) -> Self {
        if self.texts.is_empty() {
            return other;
        }
        if self.has_conflicting_listing(&other)
            || self.texts.len() + other.texts.len() > MAX_TEXT_COUNT
        {
            return Self::unknown(ValueKind::Any);
        }
        if self.kind != other.kind && !other.texts.is_empty() {
            self.kind = ValueKind::Any;
        }
        self.texts.extend(other.texts);
        Self {
            file_listing: self.file_listing.or(other.file_listing),
            ..self
        }
    }

    /// Returns each text of `self` concatenated with each text of `other`.
    pub fn concatenate(mut self, other: Self) -> Self {
        match (self.texts.as_mut_slice(), other.texts.as_slice()) {
            ([], _) => return other,
            ([only], _) if only.is_empty() => return other,
            (_, []) => return self,
            ([head], [tail]) if head.len() < MAX_VALUE_BYTES => head.push_str(tail),
            (heads, tails) => {
                let head_count = heads.len();
                let tail_count = tails.len();
                if head_count * tail_count > MAX_TEXT_COUNT
                    || self.get_byte_count() * tail_count + other.get_byte_count() * head_count
                        > MAX_VALUE_BYTES
                {
                    return Self::unknown(ValueKind::Any);
                }
                self.texts = self
                    .texts
                    .iter()
                    .flat_map(|head| other.texts.iter().map(move |tail| format!("{head}{tail}")))
                    .collect();
            }
        }
        if self.has_conflicting_listing(&other) {
            return Self::unknown(ValueKind::Any);
        }
        let nature = if self.kind == ValueKind::FileName {
            ValueKind::FileName
        } else {
            ValueKind::Text
        };
        Self {
            texts: self.texts,
            file_listing: self.file_listing.or(other.file_listing),
            kind: nature,
        }
    }

    /// Applies the .NET `method` (`trim`, `trimstart` or `trimend`) with `characters` to each text.
    pub fn apply_trim_method(mut self, method: &str, characters: &str) -> Self {
        let should_trim = |c: char| {
            if characters.is_empty() {
                c.is_whitespace()
            } else {
                characters.contains(c)
            }
        };
        for text in self
            .texts
            .iter_mut()
            .filter(|text| !text.has_listed_entry())
        {
            let rest = if method == "trimend" {
                text.as_str()
            } else {
                text.trim_start_matches(should_trim)
            };
            *text = if method == "trimstart" {
                rest
            } else {
                rest.trim_end_matches(should_trim)
            }
            .to_owned();
        }
        self
    }

    /// Returns the parent directory of each text, to the extent that it is known.
    pub fn get_parent_directories(&self) -> Self {
        let mut texts = Vec::new();
        for text in &self.texts {
            match (
                &self.file_listing,
                text.trim_end_matches(['/', '\\']).rsplit_once(['/', '\\']),
            ) {
                (Some(names), _) if text.is_listed_entry() => {
                    texts.extend(
                        names
                            .listing
                            .roots
                            .iter()
                            .map(|root| format!("{root}/{}", Placeholder::Unknown)),
                    );
                }
                (_, Some(("", _))) => texts.push("/".into()),
                (_, Some((parent, _))) => texts.push(parent.into()),
                (_, None) if text.has_unknown() && self.kind != ValueKind::FileName => {
                    texts.push(Placeholder::Unknown.into())
                }
                (_, None) => texts.push(".".into()),
            }
        }
        Self {
            texts,
            file_listing: self.file_listing.clone(),
            kind: ValueKind::Any,
        }
    }
}

#[derive(Clone, PartialEq)]
pub struct Bindings {
    /// The possible shell states. Never empty.
    pub states: States,
    /// Keyed by lowercase name.
    pub variables: Rc<BTreeMap<String, AbstractValue>>,
}

impl Bindings {
    pub fn get_primary_state(&self) -> &State {
        &self.states.0[0]
    }

    pub fn is_cheap_to_copy(&self) -> bool {
        self.variables.len() <= MAX_COPIED_ITEM_COUNT
            && self.variables.values().all(AbstractValue::is_cheap_to_copy)
    }

    /// Returns `name` in lowercase, without a scope prefix such as `script:`.
    pub fn normalize_name(name: &str) -> String {
        let name = name.to_lowercase();
        match name.split_once(':') {
            Some((
                "script" | "global" | "local" | "private" | "using" | "variable",
                unscoped_name,
            )) => unscoped_name.into(),
            _ if name == "psitem" => "_".into(),
            _ => name,
        }
    }

    pub fn set_variable(&mut self, name: &str, value: AbstractValue) {
        Rc::make_mut(&mut self.variables).insert(Self::normalize_name(name), value);
    }

    /// Adds the values of the variables in `other`. A variable that is set on only one side retains
    /// that value.
    pub fn merge_variables(&mut self, other: &Bindings) {
        for (name, other_value) in other.variables.iter() {
            match self.variables.get(name) {
                Some(current_value) if current_value == other_value => {}
                current_value => self.set_variable(
                    name,
                    current_value
                        .cloned()
                        .unwrap_or_default()
                        .union(other_value.clone()),
                ),
            }
        }
    }
}
