//! The source location and status of each setting.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::table::{GUARD_KIT_PROFILE, Knob, Shape};
use super::{Knobs, SettingSource};

pub struct Provenance<'a> {
    pub knob: &'static Knob,
    /// The key and the value. The key is empty unless the knob is keyed. `None` for a cleared list.
    pub pair: Option<&'a (String, String)>,
    pub origin: &'a SettingSource,
    pub line: usize,
    pub force: SettingStatus,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum SettingStatus {
    #[serde(rename = "in-force")]
    Active,
    /// The setting is inactive until the user accepts it.
    #[serde(rename = "unaccepted")]
    Unaccepted,
    /// A layer with higher precedence overrides the setting.
    #[serde(rename = "outranked")]
    Overridden,
}

/// What the layers of one knob resolve to.
struct ResolvedKnob<'a> {
    contributing_origins: Vec<&'a SettingSource>,
    pairs: HashSet<(String, String)>,
    is_default: bool,
}

impl Knobs {
    /// Lists the settings in descending precedence. Omits a knob that is only set to its default.
    pub fn list_provenance(&self) -> Vec<Provenance<'_>> {
        let mut entries = Vec::new();
        let mut resolved_knobs = HashMap::new();
        let mut listed_names = HashSet::new();
        for layer in &self.layers {
            for setting in &layer.settings {
                let knob = setting.knob;
                let pair = setting.as_pair();
                let resolved = resolved_knobs
                    .entry(knob.name)
                    .or_insert_with(|| self.resolve_knob(knob));
                let is_contributing = (resolved.contributing_origins.iter())
                    .any(|origin| std::ptr::eq(*origin, &layer.origin));
                let force = if setting.requires_acceptance && !self.is_accepted {
                    SettingStatus::Unaccepted
                } else if is_contributing
                    && (knob.shape == Shape::Scalar
                        || pair.is_none_or(|pair| resolved.pairs.contains(pair)))
                {
                    SettingStatus::Active
                } else {
                    SettingStatus::Overridden
                };
                // An explicit profile overrides a hook's `--profile`, even if it equals the default.
                if knob == &GUARD_KIT_PROFILE
                    || force != SettingStatus::Active
                    || !resolved.is_default
                {
                    listed_names.insert(knob.name);
                }
                entries.push(Provenance {
                    knob,
                    pair,
                    origin: &layer.origin,
                    line: setting.line_number,
                    force,
                });
            }
        }
        entries.retain(|entry| listed_names.contains(entry.knob.name));
        entries
    }

    fn resolve_knob(&self, knob: &'static Knob) -> ResolvedKnob<'_> {
        let pairs = self.get_pairs(knob);
        let layers = self.iter_contributing_layers(knob);
        ResolvedKnob {
            contributing_origins: layers.map(|(layer, _)| &layer.origin).collect(),
            is_default: pairs == self.get_default_pairs(knob),
            pairs: HashSet::from_iter(pairs),
        }
    }
}
