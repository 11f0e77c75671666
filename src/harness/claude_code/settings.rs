//! The harness's settings files. This program never writes them.

use std::path::PathBuf;
use std::{env, io};

use serde_json::Value;

use super::schema::{self, SchemaError};
use super::{PermissionEntry, WorkspaceTrust};
use crate::fs::read_text;
use crate::harness::allow::Pattern;

pub const CONFIG_DIR_VARIABLE: &str = "CLAUDE_CONFIG_DIR";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SettingsScope {
    Managed,
    /// The CLI's command line, or a file that it references.
    Arguments,
    User,
    /// The project's committed settings file.
    Project,
    /// The project's per-user settings overlay.
    Local,
    /// A file that the harness may have loaded instead of the configured one. Its restrictions
    /// apply and its allow entries do not.
    Candidate,
}

#[derive(Debug)]
pub struct SettingsFile {
    pub scope: SettingsScope,
    pub path: PathBuf,
    pub content: SettingsContent,
    pub load_status: LoadStatus,
    /// The schema error that makes the harness ignore this file, although it is valid JSON.
    pub schema_error: Option<SchemaError>,
}

/// Whether the session loads a file. Its restrictions apply in every case.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadStatus {
    Loaded,
    Uncertain,
    /// Disabled by the CLI's arguments.
    Disabled,
}

#[derive(Debug)]
pub enum SettingsContent {
    Absent,
    /// Unreadable or malformed. The message names the file, and the line and column where there are any.
    Invalid(String),
    Parsed(Value),
}

/// The lists under `permissions`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleList {
    Allow,
    Ask,
    Deny,
    AdditionalDirectories,
}

impl RuleList {
    fn as_key(self) -> &'static str {
        match self {
            RuleList::Allow => "allow",
            RuleList::Ask => "ask",
            RuleList::Deny => "deny",
            RuleList::AdditionalDirectories => "additionalDirectories",
        }
    }
}

impl SettingsFile {
    pub fn new(scope: SettingsScope, path: PathBuf, content: SettingsContent) -> Self {
        let file = Self {
            scope,
            path,
            content,
            load_status: LoadStatus::Loaded,
            schema_error: None,
        };
        Self {
            schema_error: schema::find_schema_error(file.as_json()),
            ..file
        }
    }

    pub fn read_file(scope: SettingsScope, path: PathBuf) -> Self {
        use io::ErrorKind::{NotADirectory, NotFound};
        let content = match read_text(&path) {
            Ok(text) => return Self::from_text(scope, path, &text),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {
                SettingsContent::Absent
            }
            Err(error) => {
                SettingsContent::Invalid(format!("{}: cannot be read: {error}", path.display()))
            }
        };
        Self::new(scope, path, content)
    }

    pub fn from_text(scope: SettingsScope, path: PathBuf, text: &str) -> Self {
        let content = match parse_settings(text) {
            Ok(json) => SettingsContent::Parsed(json),
            Err(cause) => SettingsContent::Invalid(format!("{}:{cause}", path.display())),
        };
        Self::new(scope, path, content)
    }

    pub fn with_load_status(self, load_status: LoadStatus) -> Self {
        Self {
            load_status,
            ..self
        }
    }

    /// Returns the parsed document, or null if the file is absent or invalid.
    pub fn as_json(&self) -> &Value {
        match &self.content {
            SettingsContent::Parsed(json) => json,
            _ => &Value::Null,
        }
    }

    /// Returns the string members of `list`, in file order.
    pub fn iter_list(&self, list: RuleList) -> impl Iterator<Item = &str> {
        self.as_json()["permissions"][list.as_key()]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    }

    pub fn get_error(&self) -> Option<&str> {
        match &self.content {
            SettingsContent::Invalid(message) => Some(message),
            _ => None,
        }
    }
}

fn parse_settings(text: &str) -> Result<Value, String> {
    if text.trim().is_empty() {
        return Ok(Value::Null);
    }
    let json: Value = serde_json::from_str(text)
        .map_err(|error| format!("{}:{}: {error}", error.line(), error.column()))?;
    let permissions = &json["permissions"];
    if !json.is_object() || !(permissions.is_object() || permissions.is_null()) {
        return Err(" the file and its \"permissions\" must be JSON objects".to_owned());
    }
    // A malformed restriction must not be treated as an absent one.
    for list in [RuleList::Allow, RuleList::Ask, RuleList::Deny] {
        let key = list.as_key();
        let is_valid = match &permissions[key] {
            Value::Array(members) => {
                list == RuleList::Allow || members.iter().all(Value::is_string)
            }
            value => value.is_null(),
        };
        if !is_valid {
            return Err(format!(
                " \"permissions.{key}\" must be an array of strings"
            ));
        }
    }
    Ok(json)
}

#[derive(Debug, Default)]
pub struct Settings {
    pub files: Vec<SettingsFile>,
    pub trust: WorkspaceTrust,
}

impl Settings {
    /// Returns true if the user has blocked reads outside the working directories.
    pub fn has_read_confinement(&self) -> bool {
        self.files.iter().any(|file| {
            file.as_json()["permissions"]["blockReadsOutsideWorkingDirectories"] == true
        })
    }

    /// Returns the reason why the harness ignores the allow or directory `list` of `file`. Trust is
    /// checked last, because that reads a file.
    pub fn find_ignore_reason(&self, file: &SettingsFile, list: RuleList) -> Option<&'static str> {
        let is_project_file = matches!(file.scope, SettingsScope::Project | SettingsScope::Local);
        Some(match (file.load_status, list) {
            (LoadStatus::Uncertain, _) => "this session may not load that file",
            (LoadStatus::Disabled, _) => "the CLI's arguments disable that file",
            _ if file.schema_error.is_some() => "that file is ignored because of an invalid value",
            (_, RuleList::Allow)
                if file.scope != SettingsScope::Managed && self.has_managed_rules_only() =>
            {
                "allowManagedPermissionRulesOnly is set"
            }
            (_, RuleList::AdditionalDirectories)
                if is_project_file && self.has_read_confinement() =>
            {
                "blockReadsOutsideWorkingDirectories is set"
            }
            _ if !self.trust.is_file_trusted(file, &self.files) => {
                "Claude Code's trust dialog has not been accepted here"
            }
            _ => return None,
        })
    }

    fn has_managed_rules_only(&self) -> bool {
        self.files.iter().any(|file| {
            file.scope == SettingsScope::Managed
                && file.as_json()["allowManagedPermissionRulesOnly"] == true
        })
    }

    /// Returns a message for each nonempty allow or directory list that the harness ignores.
    pub fn describe_ignored_lists(&self) -> impl Iterator<Item = String> {
        let lists = self.files.iter().flat_map(|file| {
            [
                (file, RuleList::Allow),
                (file, RuleList::AdditionalDirectories),
            ]
        });
        lists
            .filter(|(file, list)| file.iter_list(*list).next().is_some())
            .filter_map(|(file, list)| {
                let reason = self.find_ignore_reason(file, list)?;
                Some(format!(
                    "permissions.{} in {} does not count: {reason}",
                    list.as_key(),
                    file.path.display()
                ))
            })
    }

    fn iter_effective_members(
        &self,
        list: RuleList,
    ) -> impl Iterator<Item = (SettingsScope, &str)> {
        self.files
            .iter()
            .filter(move |file| {
                file.iter_list(list).next().is_some()
                    && self.find_ignore_reason(file, list).is_none()
            })
            .flat_map(move |file| file.iter_list(list).map(|member| (file.scope, member)))
    }

    /// Returns the effective additional directories, unresolved.
    pub fn iter_additional_directories(&self) -> impl Iterator<Item = &str> {
        self.iter_effective_members(RuleList::AdditionalDirectories)
            .map(|(_, directory)| directory)
    }

    /// Returns the effective allow entries, each with the scope of its file.
    pub fn iter_allow_entries(&self) -> impl Iterator<Item = (SettingsScope, PermissionEntry<'_>)> {
        let entries = self
            .iter_effective_members(RuleList::Allow)
            .map(|(scope, entry)| (scope, PermissionEntry::parse(entry)));
        entries.filter(|(_, entry)| !entry.pattern.is_some_and(Pattern::has_star_in_prefix))
    }

    /// Returns the `Bash` allow patterns of every scope.
    pub fn iter_bash_patterns(&self) -> impl Iterator<Item = (SettingsScope, Pattern<'_>)> {
        self.iter_allow_entries()
            .filter_map(|(scope, entry)| Some((scope, entry.get_pattern_for_tool("Bash")?)))
    }

    /// Returns every deny and ask entry, with its file.
    pub fn iter_restrictions(&self) -> impl Iterator<Item = (&SettingsFile, PermissionEntry<'_>)> {
        let lists = self.files.iter().map(|file| {
            (
                file,
                file.iter_list(RuleList::Deny)
                    .chain(file.iter_list(RuleList::Ask)),
            )
        });
        lists.flat_map(|(file, entries)| {
            entries.flat_map(move |entry| {
                PermissionEntry::parse_restriction(entry).map(move |entry| (file, entry))
            })
        })
    }
}

/// Returns the harness's configuration directory, which contains the user's settings, plugins and
/// transcripts.
pub fn get_config_directory() -> Option<PathBuf> {
    match env::var_os(CONFIG_DIR_VARIABLE).filter(|directory| !directory.is_empty()) {
        Some(directory) => Some(directory.into()),
        None => Some(env::home_dir()?.join(".claude")),
    }
}
