//! Resolves the value of each knob from the layers and its default.

use std::path::PathBuf;

use super::grammar::{KnobSetting, SettingValue};
use super::layers::{ConfigError, ConfigLayer, LayerOwner, SettingSource};
use super::table::{
    ConfigFileKind, GATE_SDK_WORKFLOW_DIR, Knob, MergeStrategy, Shape, WideningRule,
};
use crate::word_set::WordSet;

/// The loaded configuration layers. With no layers, every knob has its default value.
#[derive(Clone, Default)]
pub struct Knobs {
    /// In descending precedence.
    pub(super) layers: Vec<ConfigLayer>,
    pub(super) errors: Vec<ConfigError>,
    pub(super) is_accepted: bool,
    /// Every file that is, or would be, read as a layer.
    pub files: Vec<PathBuf>,
}

fn to_unkeyed_pair(value: &str) -> (String, String) {
    (String::new(), value.to_owned())
}

impl Knobs {
    /// Iterates over the errors in the files of `file_kinds`.
    pub fn iter_errors<'a>(
        &'a self,
        file_kinds: &'a [ConfigFileKind],
    ) -> impl Iterator<Item = &'a ConfigError> {
        self.errors
            .iter()
            .filter(|error| file_kinds.contains(&error.file_kind))
    }

    /// Returns the first error in the files of `file_kinds`, if any.
    pub fn check_errors(&self, file_kinds: &[ConfigFileKind]) -> Result<(), ConfigError> {
        match self.iter_errors(file_kinds).next() {
            Some(error) => Err(error.clone()),
            None => Ok(()),
        }
    }

    /// Returns only the user's file layers. The environment is excluded, because it differs between
    /// a hook and a terminal.
    pub(super) fn to_user_knobs(&self) -> Self {
        let user_layers = self.layers.iter().filter(|layer| {
            layer.author == LayerOwner::User && layer.origin != SettingSource::Environment
        });
        Self {
            layers: user_layers.cloned().collect(),
            ..Self::default()
        }
    }

    /// Iterates over the layers that contribute to `knob` in descending precedence, each with its
    /// active settings.
    pub(super) fn iter_contributing_layers(
        &self,
        knob: &Knob,
    ) -> impl Iterator<Item = (&ConfigLayer, Vec<&KnobSetting>)> {
        let layers = self.layers.iter().filter_map(move |layer| {
            let mut settings = layer.settings.iter().filter(|setting| setting.knob == knob);
            let active_settings: Vec<_> = settings
                .clone()
                .filter(|setting| self.is_accepted || !setting.requires_acceptance)
                .collect();
            // A list still removes the elements that it omits, even if all of its elements are unaccepted.
            let narrows =
                knob.widening_rule == WideningRule::Additions && settings.next().is_some();
            if narrows || !active_settings.is_empty() {
                Some((layer, active_settings))
            } else {
                None
            }
        });
        layers.take(if knob.merge == MergeStrategy::Replace {
            1
        } else {
            usize::MAX
        })
    }

    /// Returns the source of the highest layer that sets `knob`, or `None` if the default applies.
    pub fn find_source(&self, knob: &Knob) -> Option<&SettingSource> {
        self.iter_contributing_layers(knob)
            .next()
            .map(|(layer, _)| &layer.origin)
    }

    /// Returns the location that sets `knob`, as `<file>:<line>`.
    pub fn format_source_location(&self, knob: &Knob) -> Option<String> {
        let (
            ConfigLayer {
                origin: SettingSource::File(file),
                ..
            },
            settings,
        ) = self.iter_contributing_layers(knob).next()?
        else {
            return None;
        };
        Some(format!(
            "{}:{}",
            file.display(),
            settings.first()?.line_number
        ))
    }

    pub fn get_scalar(&self, knob: &Knob) -> String {
        self.get_list(knob).pop().unwrap_or_default()
    }

    /// Returns the log path in `knob`, or `None` if the log is disabled.
    pub fn get_log_path(&self, knob: &Knob) -> Option<String> {
        let path = self.get_scalar(knob);
        if path.is_empty() { None } else { Some(path) }
    }

    pub fn get_list(&self, knob: &Knob) -> Vec<String> {
        self.get_pairs(knob)
            .into_iter()
            .map(|(_, value)| value)
            .collect()
    }

    /// Iterates over the values of `knob` in each layer, including inactive ones.
    pub fn iter_layer_values(&self, knob: &Knob) -> impl Iterator<Item = Vec<String>> {
        self.layers.iter().map(move |layer| {
            let settings = layer.settings.iter().filter(|setting| setting.knob == knob);
            settings
                .filter_map(KnobSetting::as_pair)
                .map(|(_, value)| value.clone())
                .collect()
        })
    }

    /// Returns each key and value of `knob`. The key is empty unless the knob is keyed.
    pub fn get_pairs(&self, knob: &Knob) -> Vec<(String, String)> {
        let mut layers: Vec<_> = self
            .iter_contributing_layers(knob)
            .map(|(_, settings)| settings)
            .collect();
        if knob.merge == MergeStrategy::Replace {
            return match layers.pop() {
                Some(settings) => settings
                    .into_iter()
                    .filter_map(KnobSetting::as_pair)
                    .cloned()
                    .collect(),
                None => self.get_default_pairs(knob),
            };
        }
        let mut pairs = self.get_default_pairs(knob);
        for setting in layers.into_iter().rev().flatten() {
            match &setting.value {
                SettingValue::Value(pair) => {
                    pairs.retain(|existing| {
                        if knob.shape == Shape::Keyed {
                            existing.0 != pair.0
                        } else {
                            existing != pair
                        }
                    });
                    pairs.push(pair.clone());
                }
                // Clearing a list removes the permissive elements of lower layers, and retains
                // their restrictions.
                SettingValue::Cleared => {
                    pairs.retain(|(_, existing)| {
                        !knob.widening_rule.is_permissive_value(existing)
                            || WordSet::new(knob.default).contains(existing)
                    });
                }
                SettingValue::Splice(_) => {}
            }
        }
        pairs
    }

    pub(super) fn get_default_pairs(&self, knob: &Knob) -> Vec<(String, String)> {
        match (
            knob.shape,
            knob.default.strip_prefix("${GATE_SDK_WORKFLOW_DIR}"),
        ) {
            (Shape::Scalar, Some(rest)) => vec![to_unkeyed_pair(
                &(self.get_scalar(&GATE_SDK_WORKFLOW_DIR) + rest),
            )],
            (Shape::Scalar, None) => vec![to_unkeyed_pair(knob.default)],
            _ => knob
                .default
                .split_ascii_whitespace()
                .map(to_unkeyed_pair)
                .collect(),
        }
    }
}
