//! The parsed values of the knobs that every hook call uses. Other commands query [`Knobs`]
//! directly.

use std::path::Path;

use super::table::*;
use super::{GrantLevels, Knobs, OneLineRule, one_line};

pub struct Config {
    /// `None` unless a layer sets the knob, because an explicit value overrides `--profile` and the
    /// default does not.
    pub profile: Option<Profile>,
    pub rule_levels: Vec<(String, RuleLevel)>,
    pub grant_levels: GrantLevels,
    pub one_line_rules: Vec<OneLineRule>,
    pub logs_decisions: bool,
    pub disabled_catalog_groups: Vec<String>,
    pub consumer_command: Vec<String>,
    /// The log paths. A disabled log has its default path, which may still contain records.
    pub friction_log_path: String,
    pub wakeup_log_path: String,
    pub settings_path: String,
    pub local_settings_path: String,
    pub read_only_scripts: Vec<String>,
    pub read_only_programs: Vec<String>,
    pub declared_forms: Vec<(String, String)>,
    pub emitters: Vec<String>,
    pub write_programs: Vec<String>,
    pub search_tools: Vec<String>,
    pub scratch_dirs: Vec<String>,
    /// The scratch dirs in which writes may be granted. Excludes any that the project's list omits,
    /// even if that list is unaccepted.
    pub writable_scratch_dirs: Vec<String>,
    pub interpreters: Vec<String>,
    pub powershell_host: Option<String>,
    pub worktree_reads: WorktreeReads,
    pub read_roots: Vec<String>,
    pub secret_paths: Vec<String>,
    pub native_bin: String,
    pub safety_net: SafetyNetConfig,
    pub snapshots: SnapshotConfig,
}

/// The settings and limits of workspace snapshots.
pub struct SnapshotConfig {
    /// False if either `GUARD_KIT_SNAPSHOTS` or `GUARD_KIT_NET` is `off`.
    pub is_enabled: bool,
    pub timeout_seconds: u64,
    pub max_file_megabytes: u64,
    /// Patterns in gitignore syntax, in ascending precedence.
    pub excluded_patterns: Vec<String>,
}

/// The safety net's settings and limits.
pub struct SafetyNetConfig {
    pub is_enabled: bool,
    pub disabled_groups: Vec<String>,
    pub max_save_megabytes: u64,
    pub max_save_files: u64,
    pub save_timeout_seconds: u64,
    pub max_store_megabytes: u64,
    pub retention_days: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
pub enum Profile {
    #[default]
    #[serde(rename = "strict")]
    Strict,
    #[serde(rename = "quiet")]
    Quiet,
}

impl Profile {
    pub const ALL: [Profile; 2] = [Profile::Strict, Profile::Quiet];

    pub fn name(self) -> &'static str {
        match self {
            Profile::Strict => "strict",
            Profile::Quiet => "quiet",
        }
    }

    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|profile| profile.name() == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleLevel {
    Off,
    Advise,
    On,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorktreeReads {
    ReadOnly,
    Off,
}

fn parse_rule_level(value: &str) -> RuleLevel {
    match value {
        "off" => RuleLevel::Off,
        "advise" => RuleLevel::Advise,
        _ => RuleLevel::On,
    }
}

fn parse_count(knobs: &Knobs, knob: &Knob) -> u64 {
    knobs.get_scalar(knob).parse().unwrap_or_default()
}

fn get_log_path_or_default(knobs: &Knobs, knob: &Knob) -> String {
    knobs
        .get_log_path(knob)
        .unwrap_or_else(|| knobs.get_default_pairs(knob).remove(0).1)
}

impl Config {
    /// Parses `knobs`. The values have been validated, so each enumerated knob has a listed value.
    pub fn new(knobs: &Knobs) -> Self {
        let profile = match knobs.find_source(&GUARD_KIT_PROFILE) {
            Some(_) => Profile::from_name(&knobs.get_scalar(&GUARD_KIT_PROFILE)),
            None => None,
        };
        let mut writable_scratch_dirs = knobs.get_list(&GUARD_KIT_SCRATCH_DIRS);
        if let Some(proposed) = knobs
            .preview_accepted()
            .map(|knobs| knobs.get_list(&GUARD_KIT_SCRATCH_DIRS))
        {
            writable_scratch_dirs.retain(|dir| {
                proposed
                    .iter()
                    .any(|proposed_dir| Path::new(proposed_dir) == Path::new(dir))
            });
        }
        let is_safety_net_enabled = knobs.get_scalar(&GUARD_KIT_NET) == "on";
        Self {
            writable_scratch_dirs,
            profile,
            rule_levels: knobs
                .get_pairs(&GUARD_KIT_RULES)
                .into_iter()
                .map(|(rule, level)| (rule, parse_rule_level(&level)))
                .collect(),
            grant_levels: GrantLevels::from_names(&knobs.get_list(&GUARD_KIT_GRANT)),
            one_line_rules: one_line::collect_rules(knobs),
            logs_decisions: knobs.get_scalar(&GUARD_KIT_DECISION_LOG) == "on",
            disabled_catalog_groups: knobs.get_list(&GUARD_KIT_CATALOG_OFF),
            consumer_command: knobs.get_list(&GUARD_KIT_CONSUMER_RULES_CMD),
            friction_log_path: get_log_path_or_default(knobs, &GUARD_KIT_LOG),
            wakeup_log_path: get_log_path_or_default(knobs, &GUARD_KIT_WAKEUP_LOG),
            settings_path: knobs.get_scalar(&GUARD_KIT_SETTINGS),
            local_settings_path: knobs.get_scalar(&GUARD_KIT_SETTINGS_LOCAL),
            read_only_scripts: knobs.get_list(&GUARD_KIT_RO_SCRIPTS),
            read_only_programs: knobs.get_list(&GUARD_KIT_RO_BINS),
            declared_forms: knobs.get_pairs(&GUARD_KIT_RO_FORMS),
            emitters: knobs.get_list(&GUARD_KIT_APPEND_BINS),
            write_programs: knobs.get_list(&GUARD_KIT_WRITE_BINS),
            search_tools: knobs.get_list(&GUARD_KIT_SEARCH_TOOLS),
            scratch_dirs: knobs.get_list(&GUARD_KIT_SCRATCH_DIRS),
            interpreters: knobs.get_list(&GUARD_KIT_SCRIPT_INTERPRETERS),
            powershell_host: Some(knobs.get_scalar(&GUARD_KIT_SCRATCH_POWERSHELL))
                .filter(|host| !host.is_empty()),
            worktree_reads: match knobs.get_scalar(&GUARD_KIT_WORKTREE_READS).as_str() {
                "off" => WorktreeReads::Off,
                _ => WorktreeReads::ReadOnly,
            },
            read_roots: knobs.get_list(&GUARD_KIT_READ_ROOTS),
            secret_paths: knobs.get_list(&GUARD_KIT_SECRET_PATHS),
            safety_net: SafetyNetConfig {
                is_enabled: is_safety_net_enabled,
                disabled_groups: knobs.get_list(&GUARD_KIT_NET_OFF),
                max_save_megabytes: parse_count(knobs, &GUARD_KIT_SAVE_MB),
                max_save_files: parse_count(knobs, &GUARD_KIT_SAVE_FILES),
                save_timeout_seconds: parse_count(knobs, &GUARD_KIT_SAVE_SECONDS),
                max_store_megabytes: parse_count(knobs, &GUARD_KIT_STORE_MB),
                retention_days: parse_count(knobs, &GUARD_KIT_STORE_DAYS),
            },
            snapshots: SnapshotConfig {
                is_enabled: is_safety_net_enabled && knobs.get_scalar(&GUARD_KIT_SNAPSHOTS) == "on",
                timeout_seconds: parse_count(knobs, &GUARD_KIT_SNAPSHOT_SECONDS),
                max_file_megabytes: parse_count(knobs, &GUARD_KIT_SNAPSHOT_FILE_MB),
                excluded_patterns: knobs.get_list(&GUARD_KIT_SNAPSHOT_EXCLUDE),
            },
            native_bin: knobs.get_scalar(&GATE_SDK_NATIVE_BIN),
        }
    }

    /// Returns the effective profile. `flag` is the value of `--profile`.
    pub fn resolve_profile(&self, flag: Option<Profile>) -> Profile {
        self.profile.or(flag).unwrap_or_default()
    }

    /// Returns the shell command for the binary. A relative path gets a `./` prefix, and a name on
    /// PATH is unchanged.
    pub fn format_gate_command(&self) -> String {
        let bin = &self.native_bin;
        let is_explicit_path =
            bin.starts_with(['/', '\\']) || bin.starts_with("./") || bin.get(1..2) == Some(":");
        if bin.contains('/') && !is_explicit_path {
            format!("./{bin}")
        } else {
            bin.clone()
        }
    }

    /// Returns the scratch dir to suggest in messages.
    pub fn get_first_scratch_dir(&self) -> &str {
        self.scratch_dirs
            .first()
            .map_or(GATE_SDK_TMP_DIR.default, |dir| dir.trim_end_matches('/'))
    }
}
