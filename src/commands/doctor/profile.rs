//! Determines the profile of the registered guard, and the setting that selects it.

use std::fmt;

use serde::Serialize;

use super::report::{CheckCategory, Diagnosis};
use super::{format_project_path, hooks};
use crate::config::table::GUARD_KIT_PROFILE;
use crate::config::{Profile, SettingSource};
use crate::harness::HarnessName;
use crate::harness::claude_code::registration::{self, HookRegistration, SHELL_GUARD};
use crate::harness::installation::Installation;
use crate::output::UntrustedText;
use crate::project::Project;

#[derive(Serialize)]
pub struct EffectiveProfile {
    #[serde(rename = "name")]
    pub name: Profile,
    #[serde(rename = "source")]
    pub source: UntrustedText,
    /// True if no hook, knob or flag selects the profile.
    #[serde(skip)]
    pub is_assumed: bool,
}

impl EffectiveProfile {
    /// Returns the profile of the hook that runs in `project`. `flag` overrides the hook's
    /// `--profile`.
    pub fn detect(project: &Project, flag: Option<Profile>) -> Self {
        let Some(flag) = flag else {
            let entries = registration::find_registrations(project.settings(), project.root());
            let guard = entries.iter().find(|entry| {
                entry.hook_name == SHELL_GUARD
                    && hooks::find_disabling_setting(project, entry).is_none()
            });
            let profile = Self::from_registration(project, guard);
            if profile.is_assumed {
                return Self::detect_outside_claude_code_hooks(project).unwrap_or(profile);
            }
            return profile;
        };
        match project.config.profile {
            Some(_) => Self::from_registration(project, None),
            None => Self {
                name: flag,
                source: "--profile".into(),
                is_assumed: false,
            },
        }
    }

    /// Returns the profile of another harness's hook, or else of the plugin if the settings enable
    /// it. Used when Claude Code runs no hook.
    fn detect_outside_claude_code_hooks(project: &Project) -> Option<Self> {
        let hooks = HarnessName::NON_DEFAULT
            .into_iter()
            .flat_map(|name| Installation::from_harness(name, project.root()).hooks);
        let other_harness_profile =
            hooks
                .filter(|hook| hook.name == SHELL_GUARD)
                .find_map(|hook| {
                    let name = Profile::from_name(&registration::parse_profile_option(
                        &hook.command_line,
                    )?)?;
                    Some((
                        name,
                        format!("--profile in {}", format_project_path(project, &hook.file)),
                    ))
                });
        if let Some((name, source)) = other_harness_profile {
            return Some(Self {
                name,
                source: UntrustedText(source),
                is_assumed: false,
            });
        }
        let (file, is_enabled) =
            registration::find_setting(project.settings(), project.root(), |json| {
                &json["enabledPlugins"][hooks::PLUGIN_ID]
            })?;
        if *is_enabled != true {
            return None;
        }
        let source = format!(
            "the plugin, which {} enables",
            format_project_path(project, &file.path)
        );
        Some(Self {
            name: Profile::Quiet,
            source: UntrustedText(source),
            is_assumed: false,
        })
    }

    pub(super) fn from_registration(project: &Project, guard: Option<&HookRegistration>) -> Self {
        let flag = guard.and_then(|guard| Profile::from_name(guard.profile.as_deref()?));
        let name = project.config.resolve_profile(flag);
        let knob = project
            .knobs
            .find_source(&GUARD_KIT_PROFILE)
            .map(|origin| match origin {
                SettingSource::Environment => {
                    format!("{} in the environment", GUARD_KIT_PROFILE.name)
                }
                SettingSource::File(file) => format!(
                    "{} in {}",
                    GUARD_KIT_PROFILE.name,
                    format_project_path(project, file)
                ),
            });
        let is_assumed = knob.is_none() && guard.is_none();
        let source = match (knob, flag.zip(guard)) {
            (Some(knob), Some((flag, _))) if flag != name => {
                format!(
                    "{knob}, which outranks the hook's --profile {}",
                    flag.name()
                )
            }
            (Some(knob), _) => knob,
            (None, Some((_, guard))) => {
                format!("--profile in {}", hooks::format_hook_source(project, guard))
            }
            (None, None) => "the default".to_owned(),
        };
        Self {
            name,
            source: UntrustedText(source),
            is_assumed,
        }
    }

    pub(super) fn to_diagnosis(&self) -> Diagnosis {
        CheckCategory("profile").report_ok(self.to_string())
    }
}

impl fmt::Display for EffectiveProfile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_assumed {
            write!(
                f,
                "{} is assumed, since no hook runs here; the plugin's is quiet",
                self.name.name()
            )
        } else {
            write!(f, "{}, from {}", self.name.name(), self.source)
        }
    }
}
