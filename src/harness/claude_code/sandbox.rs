//! Decides whether a session's settings confine its bash calls to the workspace.
//!
//! A setting that confines counts only if the session certainly loads it. One that weakens the
//! sandbox counts if the session may load it.

use std::path::Path;
use std::sync::LazyLock;
use std::time::SystemTime;
use std::{env, fs};

use serde_json::{Map, Value, json};

use super::arguments::read_session_start_time;
use super::settings::{LoadStatus, RuleList, Settings, SettingsFile, SettingsScope};
use super::{ClaudeCode, PermissionEntry};
use crate::catalog::roles::extract_program_name;
use crate::config::table::{GUARD_KIT_SETTINGS, GUARD_KIT_SETTINGS_LOCAL};
use crate::fs::resolve_symlinks;
use crate::harness::payload::Payload;
use crate::harness::{Confinement, Harness, HarnessName, SandboxSettings, Session};
use crate::path;
use crate::word_set::WordSet;
use crate::workspace::{Roots, ancestry};

/// The keys of `sandbox` that must be true. Without `failIfUnavailable`, a missing dependency makes
/// the harness run calls unconfined.
const REQUIRED_KEYS: [&str; 3] = ["enabled", "autoAllowBashIfSandboxed", "failIfUnavailable"];

/// The variables of a session that has no sandbox, wraps each command in another program, or may
/// load settings files that this program does not read.
const UNSUPPORTED_VARIABLES: [&str; 7] = [
    "CLAUDE_CODE_REMOTE",
    "CLAUDE_CODE_IS_COWORK",
    "CLAUDE_CODE_SHELL_PREFIX",
    "CLAUDE_CODE_MANAGED_SETTINGS_PATH",
    "CLAUDE_CODE_REMOTE_SETTINGS_PATH",
    "CLAUDE_CODE_RESTRICT_PERSONAL_CONFIG",
    "CLAUDE_CODE_USE_COWORK_PLUGINS",
];

// The supported keys of `sandbox`, by type. The harness ignores a file with a value of another type.
const BOOLEAN_KEYS: WordSet = WordSet::new(
    "enabled autoAllowBashIfSandboxed failIfUnavailable allowUnsandboxedCommands \
    allowManagedExcludedCommandsOnly enableWeakerNestedSandbox enableWeakerNetworkIsolation \
    filesystem.allowManagedReadPathsOnly network.allowManagedDomainsOnly network.allowLocalBinding",
);
const STRING_ARRAY_KEYS: WordSet = WordSet::new(
    "excludedCommands enabledPlatforms filesystem.allowWrite filesystem.denyWrite \
    filesystem.allowRead filesystem.denyRead network.allowedDomains network.deniedDomains",
);
const PORT_KEYS: WordSet = WordSet::new("network.httpProxyPort network.socksProxyPort");
const OBJECT_KEYS: WordSet = WordSet::new("credentials ignoreViolations ripgrep");
/// Each of these lets a command write outside the sandbox, directly or through another process.
const WEAKENING_BOOLEAN_KEYS: WordSet = WordSet::new(
    "filesystem.disabled allowAppleEvents allowNestedUserNamespaces network.allowAllUnixSockets",
);
const WEAKENING_ARRAY_KEYS: WordSet =
    WordSet::new("network.allowUnixSockets network.allowMachLookup");

pub const SANDBOX_LIMITS: &str = "Not confined: reads, the network hosts that you allow, file tools, \
    MCP servers, hooks, and files that a call writes and you run later";

/// Returns the settings that the grant level `sandboxed` requires.
pub fn build_required_settings() -> Value {
    let keys = Map::from_iter(REQUIRED_KEYS.map(|key| (key.to_owned(), Value::Bool(true))));
    json!({ "sandbox": keys })
}

/// Returns true if each required key is true in the settings that are in force.
pub fn has_required_settings(settings: &Settings, roots: &Roots) -> bool {
    REQUIRED_KEYS
        .iter()
        .all(|key| find_enabling_file(settings, roots, key).is_ok())
}

/// Returns the confinement of the session's bash calls, or the reason why a call may write outside
/// the workspace.
pub fn find_confinement(
    settings: &Settings,
    roots: &Roots,
    session: &Session,
    source: SandboxSettings,
) -> Result<Confinement, String> {
    static PLATFORM: LazyLock<Option<&str>> = LazyLock::new(detect_platform);
    let platform = PLATFORM.ok_or("the sandbox is not supported on this platform")?;
    if source == SandboxSettings::Configured {
        check_enabled(settings, roots, session)?;
    }
    if !resolve_symlinks(&roots.launch_dir).starts_with(&roots.root) {
        return Err("the sandbox may write to the launch directory, outside this worktree".into());
    }
    let mut excluded_commands = Vec::new();
    for file in iter_possible_files(settings) {
        check_file(file, roots, platform)
            .map_err(|violation| format!("{violation} in {}", file.path.display()))?;
        for pattern in iter_strings(&file.as_json()["sandbox"]["excludedCommands"]) {
            excluded_commands.extend(list_pattern_forms(pattern));
        }
    }
    Ok(Confinement { excluded_commands })
}

/// Returns the broadest interpretations of a `pattern` in `excludedCommands`: with any spacing, with
/// its program in any directory and, if it has no wildcard, as a prefix.
fn list_pattern_forms(pattern: &str) -> Vec<String> {
    let mut normalized = Vec::from_iter(pattern.split_whitespace()).join(" ");
    if !normalized.contains('*') {
        normalized.push_str(" *");
    }
    let mut forms = vec![pattern.trim().to_owned()];
    let program = normalized.split(' ').next().unwrap_or_default();
    if let Some((directory, name)) = program.rsplit_once('/')
        && name.starts_with(char::is_alphanumeric)
    {
        forms.push(normalized[directory.len() + 1..].to_owned());
    }
    forms.push(normalized);
    forms
}

/// Returns true if `payload` is a call of Claude Code's `Bash` tool, the only tool that was observed
/// to run in the sandbox. Other harnesses load Claude Code's hooks, `--harness` included.
pub fn is_bash_tool_payload(payload: &Payload) -> bool {
    let json = &payload.json;
    let has_own_marker = ClaudeCode.matches_payload(payload)
        || json["permission_mode"].is_string()
        || ClaudeCode.get_launch_directory().is_some();
    let has_foreign_marker = !json["timestamp"].is_null()
        || HarnessName::NON_DEFAULT
            .iter()
            .any(|name| name.to_harness().matches_payload(payload));
    json["tool_name"] == "Bash" && has_own_marker && !has_foreign_marker
}

/// Returns true if the nearest harness among the ancestors of this process is not Claude Code.
fn is_run_by_other_harness() -> bool {
    let own_name = HarnessName::ClaudeCode.get_program_name();
    ancestry::read_ancestor_command_lines()
        .take_while(|words| {
            words
                .first()
                .is_none_or(|program| extract_program_name(program) != own_name)
        })
        .any(|words| HarnessName::from_command_line(&words).is_some())
}

/// Checks that `session` started with the sandbox enabled and mandatory.
fn check_enabled(settings: &Settings, roots: &Roots, session: &Session) -> Result<(), String> {
    let mut start_time = None;
    if let Session::Live { .. } = session {
        check_environment()?;
        start_time = read_session_start_time();
    }
    for key in REQUIRED_KEYS {
        let file = find_enabling_file(settings, roots, key)?;
        // The harness enforces `failIfUnavailable` only when it starts.
        if start_time.is_some_and(|time| is_modified_after(&file.path, time)) {
            return Err(format!(
                "{} changed after the session started, so Claude Code needs a restart",
                file.path.display()
            ));
        }
    }
    Ok(())
}

/// Returns the harness's name for this platform, or `None` on native Windows and WSL 1.
fn detect_platform() -> Option<&'static str> {
    match env::consts::OS {
        "macos" => Some("macos"),
        "linux" => {
            let release = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
            if release.contains("Microsoft") {
                None
            } else if release.contains("microsoft") || env::var_os("WSL_DISTRO_NAME").is_some() {
                Some("wsl")
            } else {
                Some("linux")
            }
        }
        _ => None,
    }
}

fn check_environment() -> Result<(), String> {
    if HarnessName::from_hook_environment().is_some() || is_run_by_other_harness() {
        return Err("another harness runs the hook, so the sandbox does not apply".to_owned());
    }
    for name in UNSUPPORTED_VARIABLES {
        if env::var_os(name).is_some_and(|value| !value.is_empty()) {
            return Err(format!("{name} is set, so the sandbox may not apply"));
        }
    }
    Ok(())
}

fn is_modified_after(file: &Path, time: SystemTime) -> bool {
    fs::metadata(file)
        .and_then(|metadata| metadata.modified())
        .is_ok_and(|modified_time| modified_time > time)
}

fn iter_possible_files(settings: &Settings) -> impl Iterator<Item = &SettingsFile> {
    settings
        .files
        .iter()
        .filter(|file| file.load_status != LoadStatus::Disabled)
}

fn iter_strings(array: &Value) -> impl Iterator<Item = &str> {
    super::registration::iter_array(array).filter_map(Value::as_str)
}

/// Returns the precedence of `scope`. A scalar in a higher scope overrides one in a lower scope.
fn get_precedence(scope: SettingsScope) -> u8 {
    match scope {
        SettingsScope::User => 0,
        SettingsScope::Project => 1,
        SettingsScope::Local | SettingsScope::Candidate => 2,
        SettingsScope::Arguments => 3,
        SettingsScope::Managed => 4,
    }
}

/// Returns a file that sets `sandbox.<key>` to true, and that no other file may override.
fn find_enabling_file<'s>(
    settings: &'s Settings,
    roots: &Roots,
    key: &str,
) -> Result<&'s SettingsFile, String> {
    let overriding_file = iter_possible_files(settings)
        .filter(|file| {
            let value = file.as_json()["sandbox"].get(key);
            value.is_some_and(|value| *value != true)
        })
        .max_by_key(|file| get_precedence(file.scope));
    let enabling_file = settings.files.iter().find(|file| {
        file.as_json()["sandbox"][key] == true
            && overriding_file
                .is_none_or(|other| get_precedence(file.scope) > get_precedence(other.scope))
            && is_certainly_loaded(settings, roots, file)
    });
    enabling_file.ok_or_else(|| match overriding_file {
        Some(file) => format!("sandbox.{key} is off in {}", file.path.display()),
        None => format!("sandbox.{key} is not true in the settings that are in force"),
    })
}

fn is_certainly_loaded(settings: &Settings, roots: &Roots, file: &SettingsFile) -> bool {
    // A knob can name a project file that the harness does not read.
    let has_default_path = match file.scope {
        SettingsScope::Project => file.path == roots.launch_dir.join(GUARD_KIT_SETTINGS.default),
        SettingsScope::Local => [&roots.launch_dir, roots.get_main_worktree_root()]
            .iter()
            .any(|directory| file.path == directory.join(GUARD_KIT_SETTINGS_LOCAL.default)),
        _ => true,
    };
    has_default_path
        && file.load_status == LoadStatus::Loaded
        && file.schema_error.is_none()
        && settings.trust.is_file_trusted(file, &settings.files)
}

/// Checks that `file` does not weaken the sandbox. Arrays merge across files, so no other file can
/// remove a member.
fn check_file(file: &SettingsFile, roots: &Roots, platform: &str) -> Result<(), String> {
    let sandbox = &file.as_json()["sandbox"];
    check_members("", sandbox)?;
    if let Some(platforms) = sandbox.get("enabledPlatforms")
        && iter_strings(platforms).all(|name| name != platform)
    {
        return Err(format!("sandbox.enabledPlatforms omits {platform}"));
    }
    match list_writable_paths(file, roots)
        .into_iter()
        .find(|(base, path)| !is_in_workspace(roots, base, path))
    {
        Some((_, path)) => Err(format!(
            "snapshots do not record {path}, which is made writable"
        )),
        None => Ok(()),
    }
}

/// Checks each member of `object`, which is at the key path `sandbox.<prefix>`.
fn check_members(prefix: &str, object: &Value) -> Result<(), String> {
    for (name, value) in object.as_object().into_iter().flatten() {
        let key = format!("{prefix}{name}");
        let is_supported = match value {
            Value::Object(_) if matches!(key.as_str(), "filesystem" | "network") => {
                check_members(&format!("{key}."), value)?;
                true
            }
            Value::Object(_) => OBJECT_KEYS.contains(&key),
            Value::Bool(is_on) => {
                BOOLEAN_KEYS.contains(&key) || (!is_on && WEAKENING_BOOLEAN_KEYS.contains(&key))
            }
            Value::Array(members) => {
                (STRING_ARRAY_KEYS.contains(&key) && members.iter().all(Value::is_string))
                    || (members.is_empty() && WEAKENING_ARRAY_KEYS.contains(&key))
            }
            Value::Number(_) => PORT_KEYS.contains(&key),
            Value::String(_) | Value::Null => false,
        };
        if !is_supported {
            return Err(format!(
                "sandbox.{key} has a value that may weaken the sandbox"
            ));
        }
    }
    Ok(())
}

/// Returns each path that `file` makes writable, with the directory that it is relative to.
fn list_writable_paths<'a>(file: &'a SettingsFile, roots: &'a Roots) -> Vec<(&'a Path, &'a str)> {
    let launch_dir = roots.launch_dir.as_path();
    let settings_root = match file.scope {
        SettingsScope::Project | SettingsScope::Local | SettingsScope::Candidate => launch_dir,
        _ => file.path.parent().unwrap_or(&file.path),
    };
    let mut paths = Vec::new();
    for path in iter_strings(&file.as_json()["sandbox"]["filesystem"]["allowWrite"]) {
        paths.push((settings_root, path));
    }
    for directory in file.iter_list(RuleList::AdditionalDirectories) {
        paths.push((launch_dir, directory));
    }
    for entry in file.iter_list(RuleList::Allow).map(PermissionEntry::parse) {
        let ("Edit", Some(pattern)) = (entry.tool, entry.pattern) else {
            continue;
        };
        // In a rule, `//a` is absolute and `/a` is relative to the settings root.
        paths.push(match pattern.0.strip_prefix('/') {
            Some(path) => (settings_root, path),
            None => (launch_dir, pattern.0),
        });
    }
    paths
}

fn is_in_workspace(roots: &Roots, base: &Path, configured_path: &str) -> bool {
    let path = path::resolve_configured_path(base, configured_path);
    path.is_absolute() && resolve_symlinks(&path).starts_with(&roots.root)
}
