//! Loads the configuration layers: the environment, the project's overlay and committed files, and
//! the user's file.

use std::path::{Path, PathBuf};
use std::{env, fmt, fs, io};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use super::grammar::{self, KnobSetting, SettingValue};
use super::table::{ConfigFileKind, KNOBS, MergeStrategy, Shape, ValueType};
use super::{Knobs, normalize};
use crate::fs::read_text;
use crate::text;

#[derive(Clone)]
pub(super) struct ConfigLayer {
    pub origin: SettingSource,
    pub author: LayerOwner,
    pub settings: Vec<KnobSetting>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingSource {
    Environment,
    File(PathBuf),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LayerOwner {
    User,
    /// The repository's authors. A clone can contain an overlay as well as a committed file.
    Project,
}

/// A configuration error, with its source location and cause.
#[derive(Clone, Debug)]
pub struct ConfigError {
    pub(super) file_kind: ConfigFileKind,
    message: String,
}

impl ConfigError {
    /// Returns the message with terminal punctuation.
    pub fn to_sentence(&self) -> String {
        format!(
            "{self}{}",
            if self.message.ends_with('?') { "" } else { "." }
        )
    }

    pub(super) fn from_location(
        family: ConfigFileKind,
        path: &Path,
        line: usize,
        cause: &str,
    ) -> Self {
        Self {
            file_kind: family,
            message: format!(
                "{}:{line}: {}",
                path.display(),
                text::truncate_for_display(cause, 400)
            ),
        }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ConfigError {}

/// Returns the path in the environment variable `variable`. A relative path resolves under `root`,
/// so the project owns that file.
fn read_path_variable(variable: &str, root: &Path) -> Option<(PathBuf, LayerOwner)> {
    let path = PathBuf::from(normalize::expand_tilde(
        &env::var(variable).ok().filter(|value| !value.is_empty())?,
    ));
    Some((
        root.join(&path),
        if path.is_absolute() {
            LayerOwner::User
        } else {
            LayerOwner::Project
        },
    ))
}

fn is_splice(setting: &KnobSetting) -> bool {
    matches!(setting.value, SettingValue::Splice(_))
}

fn resolve_gates_directory(root: &Path) -> (PathBuf, LayerOwner) {
    read_path_variable("GATE_SDK_GATES_DIR", root)
        .unwrap_or_else(|| (root.join("scripts"), LayerOwner::Project))
}

impl Knobs {
    /// Loads every layer for the project at `root`. Project settings that widen permissions are
    /// inactive until [`Knobs::into_accepted`]. Invalid settings are skipped, and reported by
    /// [`Knobs::iter_errors`].
    pub fn load(root: &Path) -> Self {
        let mut knobs = Self::default();
        let (directory, author) = resolve_gates_directory(root);
        // This one stat call avoids eight in a project without a gates directory.
        let has_directory = directory.is_dir();
        knobs.reject_shell_config(
            root,
            if has_directory {
                Some(&directory)
            } else {
                None
            },
        );
        knobs.add_environment();
        for family in ConfigFileKind::ALL {
            let variable = format!("{}KNOB_FILE", family.prefix());
            let path_override = read_path_variable(&variable, root);
            if let Some((path, _)) = &path_override
                && !path.exists()
            {
                knobs.record_error(
                    family,
                    format!("{variable} names {}, which does not exist", path.display()),
                );
            }
            let overlay_path = directory.join(format!("{}.local.knobs", family.file_stem()));
            if has_directory {
                knobs.add_file(&overlay_path, Some(family), author);
            }
            knobs.files.push(overlay_path);

            let may_exist = has_directory || path_override.is_some();
            let (committed_path, committed_author) = path_override.unwrap_or_else(|| {
                (
                    directory.join(format!("{}.knobs", family.file_stem())),
                    author,
                )
            });
            if may_exist {
                knobs.add_file(&committed_path, Some(family), committed_author);
            }
            knobs.files.push(committed_path);
        }
        if let Ok(directories) = Xdg::new() {
            let path = directories
                .config_dir()
                .join("guard-kit")
                .join("guard-config.knobs");
            knobs.add_file(&path, None, LayerOwner::User);
            knobs.files.push(path);
        }
        knobs.expand_splices();
        knobs.mark_widenings();
        knobs
    }

    /// Adds the restrictions in the main checkout's overlay. git ignores that file, so no linked worktree has it.
    pub fn inherit_restrictions(&mut self, main_worktree_root: &Path) {
        let path = resolve_gates_directory(main_worktree_root)
            .0
            .join(format!("{}.local.knobs", ConfigFileKind::Guard.file_stem()));
        if self.files.contains(&path) {
            return;
        }
        let mut overlay = Self::default();
        overlay.add_file(&path, Some(ConfigFileKind::Guard), LayerOwner::Project);
        self.errors.extend(overlay.errors);
        for mut layer in overlay.layers {
            layer.settings.retain(|setting| {
                let restricts = setting.as_pair().is_some_and(|(_, value)| {
                    !setting.knob.widening_rule.is_permissive_value(value)
                });
                setting.knob.merge == MergeStrategy::Add && restricts
            });
            // Only the environment takes precedence over the overlay, as in the main checkout.
            self.layers.insert(self.layers.len().min(1), layer);
            self.files.insert(0, path.clone());
        }
    }

    /// Loads the knobs with all project settings accepted, for checks and tests that the user runs
    /// explicitly on `root`.
    pub fn load_without_trust_check(
        root: &Path,
        families: &[ConfigFileKind],
    ) -> Result<Self, ConfigError> {
        let knobs = Self::load(root).into_accepted();
        knobs.check_errors(families)?;
        Ok(knobs)
    }

    /// Parses `text` as the only layer.
    pub fn from_text(text: &str, path: &Path, family: ConfigFileKind) -> Result<Self, ConfigError> {
        let mut knobs = Self::default();
        knobs.add_text(text, path, Some(family), LayerOwner::User);
        knobs.expand_splices();
        knobs.check_errors(&ConfigFileKind::ALL)?;
        Ok(knobs)
    }

    fn record_error(&mut self, family: ConfigFileKind, message: String) {
        self.errors.push(ConfigError {
            file_kind: family,
            message,
        });
    }

    fn add_environment(&mut self) {
        let mut settings = Vec::new();
        for &knob in KNOBS.iter().filter(|knob| knob.shape == Shape::Scalar) {
            // An empty variable counts as unset, unless the empty value disables the knob.
            let accepts_empty =
                knob.default.is_empty() || matches!(knob.value_type, ValueType::PathOrNone);
            let Ok(value) = env::var(knob.name) else {
                continue;
            };
            if value.is_empty() && !accepts_empty {
                continue;
            }
            match normalize::normalize_setting(knob, "", normalize::strip_quotes(&value)) {
                Ok(pair) => settings.push(KnobSetting {
                    knob,
                    value: SettingValue::Value(pair),
                    line_number: 0,
                    requires_acceptance: false,
                }),
                Err(cause) => {
                    self.record_error(knob.get_file_kind(), format!("environment: {cause}"))
                }
            }
        }
        self.layers.push(ConfigLayer {
            origin: SettingSource::Environment,
            author: LayerOwner::User,
            settings,
        });
    }

    fn add_file(&mut self, path: &Path, family: Option<ConfigFileKind>, author: LayerOwner) {
        match read_text(path) {
            Ok(text) => self.add_text(&text, path, family, author),
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) => {}
            Err(error) => {
                self.record_error(
                    family.unwrap_or(ConfigFileKind::Guard),
                    format!("{}: cannot be read: {error}", path.display()),
                );
            }
        }
    }

    fn add_text(
        &mut self,
        text: &str,
        path: &Path,
        family: Option<ConfigFileKind>,
        author: LayerOwner,
    ) {
        let (settings, errors) = grammar::parse_settings(text, family);
        let family = family.unwrap_or(ConfigFileKind::Guard);
        self.errors.extend(errors.iter().map(|error| {
            ConfigError::from_location(family, path, error.line_number, &error.message)
        }));
        self.layers.push(ConfigLayer {
            origin: SettingSource::File(path.to_owned()),
            author,
            settings,
        });
    }

    /// Replaces each splice with the elements of its source, so that they are subject to the same
    /// acceptance check.
    fn expand_splices(&mut self) {
        if !self
            .layers
            .iter()
            .flat_map(|layer| &layer.settings)
            .any(is_splice)
        {
            return;
        }
        // A splice in a user layer must not import project elements.
        let all_knobs = self.clone();
        let user_knobs = self.to_user_knobs();
        for layer in &mut self.layers {
            let sources = if layer.author == LayerOwner::User {
                &user_knobs
            } else {
                &all_knobs
            };
            for setting in std::mem::take(&mut layer.settings) {
                let (SettingValue::Splice(source), SettingSource::File(path)) =
                    (&setting.value, &layer.origin)
                else {
                    layer.settings.push(setting);
                    continue;
                };
                // Splices cannot be nested, which prevents cycles.
                if sources
                    .iter_contributing_layers(source)
                    .any(|(_, settings)| settings.into_iter().any(is_splice))
                {
                    let cause = format!(
                        "{} contains a splice, and splices cannot be nested",
                        source.name
                    );
                    self.errors.push(ConfigError::from_location(
                        setting.knob.get_file_kind(),
                        path,
                        setting.line_number,
                        &cause,
                    ));
                    continue;
                }
                let mut items: Vec<_> = sources
                    .get_pairs(source)
                    .into_iter()
                    .map(SettingValue::Value)
                    .collect();
                if items.is_empty() {
                    items.push(SettingValue::Cleared);
                }
                layer
                    .settings
                    .extend(items.into_iter().map(|item| KnobSetting {
                        value: item,
                        ..setting
                    }));
            }
        }
    }

    /// Reports shell script configuration as an error, because its settings would otherwise be
    /// silently ignored.
    fn reject_shell_config(&mut self, root: &Path, gates_dir: Option<&PathBuf>) {
        const MIGRATION_HINT: &str = "move its settings to guard-config.knobs";
        let scripts = gates_dir.into_iter().flat_map(|dir| {
            ["guard-config.sh", "guard-config.local.sh"].map(|name| dir.join(name))
        });
        for script in scripts.filter(|script| script.exists()) {
            self.record_error(
                ConfigFileKind::Guard,
                format!(
                    "{} is not read: {MIGRATION_HINT} and delete it",
                    script.display()
                ),
            );
        }
        if let Some((path, _)) = read_path_variable("GUARD_KIT_CONFIG_FILE", root)
            && fs::metadata(&path).is_ok_and(|metadata| metadata.len() > 0)
        {
            let message = format!(
                "GUARD_KIT_CONFIG_FILE is retired, so {} is not read",
                path.display()
            );
            self.record_error(
                ConfigFileKind::Guard,
                format!("{message}: {MIGRATION_HINT}, or to a file that GUARD_KIT_KNOB_FILE names"),
            );
        }
    }
}
