//! Finds the settings of a project that need the user's acceptance.

use std::path::Path;

use super::Knobs;
use super::grammar::KnobSetting;
use super::layers::{LayerOwner, SettingSource};
use super::table::{GUARD_KIT_CONSUMER_RULES_CMD, KNOBS, WideningRule};

/// The settings in one project file that require acceptance.
pub struct WideningSettings<'a> {
    pub file: &'a Path,
    /// The line number and normalized text of each setting.
    pub lines: Vec<(usize, String)>,
    /// The rule command that those lines set. Empty if they set none.
    pub command: Vec<String>,
}

impl Knobs {
    /// Marks each project setting that is more permissive than the user's configuration alone.
    pub(super) fn mark_widenings(&mut self) {
        if self
            .layers
            .iter()
            .all(|layer| layer.author == LayerOwner::User)
        {
            return;
        }
        let user_knobs = self.to_user_knobs();
        for layer in self
            .layers
            .iter_mut()
            .filter(|layer| layer.author == LayerOwner::Project)
        {
            for &knob in KNOBS {
                let settings: Vec<_> = layer
                    .settings
                    .iter_mut()
                    .filter(|setting| setting.knob == knob)
                    .collect();
                if settings.is_empty() {
                    continue;
                }
                let baseline = user_knobs.get_pairs(knob);
                let differs = !settings
                    .iter()
                    .filter_map(|setting| setting.as_pair())
                    .eq(&baseline);
                for setting in settings {
                    let added = setting.as_pair().filter(|pair| !baseline.contains(pair));
                    setting.requires_acceptance = match knob.widening_rule {
                        WideningRule::Never => false,
                        WideningRule::Changes => differs,
                        WideningRule::Additions => added.is_some(),
                        WideningRule::Unless(_) => added.is_some_and(|(_, value)| {
                            knob.widening_rule.is_permissive_value(value)
                        }),
                        // The last matching pattern takes precedence, so even a duplicate exemption
                        // can undo a restriction.
                        WideningRule::Exemptions => setting.as_pair().is_some_and(|(_, value)| {
                            knob.widening_rule.is_permissive_value(value)
                        }),
                    };
                }
            }
        }
    }

    /// Lists the project files that have widening settings, whether or not they are accepted.
    pub fn list_widening_settings(&self) -> Vec<WideningSettings<'_>> {
        let mut files = Vec::new();
        for layer in &self.layers {
            let SettingSource::File(file) = &layer.origin else {
                continue;
            };
            let settings: Vec<&KnobSetting> = layer
                .settings
                .iter()
                .filter(|setting| setting.requires_acceptance)
                .collect();
            if settings.is_empty() {
                continue;
            }
            let lines = settings
                .iter()
                .map(|setting| (setting.line_number, setting.to_string()))
                .collect();
            let command = settings
                .into_iter()
                .filter(|setting| setting.knob == &GUARD_KIT_CONSUMER_RULES_CMD)
                .filter_map(KnobSetting::as_pair)
                .map(|(_, word)| word.clone())
                .collect();
            files.push(WideningSettings {
                file,
                lines,
                command,
            });
        }
        files
    }

    /// Activates the project's widening settings.
    pub fn into_accepted(self) -> Self {
        Self {
            is_accepted: true,
            ..self
        }
    }

    /// Returns a copy with all settings accepted, or `None` if no setting awaits acceptance.
    pub fn preview_accepted(&self) -> Option<Self> {
        let widens = self
            .layers
            .iter()
            .flat_map(|layer| &layer.settings)
            .any(|setting| setting.requires_acceptance);
        if !widens || self.is_accepted {
            return None;
        }
        Some(self.clone().into_accepted())
    }
}
