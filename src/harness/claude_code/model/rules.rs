//! The settings, preprocessed into the rule lists that the prompt model queries.

use std::iter;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::paths::{self, PathRule};
use super::{CommandSegment, ModelInput, PromptReason, facts};
use crate::catalog::{self, Arg, LauncherKind};
use crate::harness::PermissionMode;
use crate::harness::allow::Pattern;
use crate::harness::claude_code::settings::{RuleList, Settings, SettingsScope};
use crate::harness::claude_code::{PermissionEntry, auto_mode, wrappers};
use crate::shell::{MAX_DEPTH, Script, Word};

/// Whether an allow entry comes from shared settings or only from the local overlay.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum EntryOrigin {
    Shared,
    Overlay,
}

/// The prompt model for one `ModelInput`. It can be reused for many calls.
pub struct PromptModel<'a> {
    pub(super) root: &'a Path,
    pub(super) cwd: &'a Path,
    pub(super) mode: PermissionMode,
    /// The root and the additional directories.
    pub(super) working_directories: Vec<PathBuf>,
    pub(super) is_cwd_in_working_directory: bool,
    pub(super) session_data_directories: OnceLock<Vec<PathBuf>>,
    /// The origin of a `Bash` or `Bash(*)` entry, which bypasses almost every check.
    pub(super) allow_all_origin: Option<EntryOrigin>,
    pub(super) path_allow_rules: Vec<PathRule>,
    pub(super) path_deny_rules: Vec<PathRule>,
    /// Applies to writes only: the shell tool ignores a `Read` ask entry.
    pub(super) path_ask_rules: Vec<PathRule>,
    /// The `Bash` allow patterns, with shared entries before overlay entries.
    allow_patterns: Vec<(EntryOrigin, Pattern<'a>)>,
    deny_patterns: Vec<Pattern<'a>>,
    ask_patterns: Vec<Pattern<'a>>,
    powershell_allow_patterns: Vec<Pattern<'a>>,
}

impl<'a> PromptModel<'a> {
    pub fn new(input: &ModelInput<'a>) -> Self {
        let ModelInput {
            settings,
            root,
            cwd,
            mode,
        } = *input;
        let mut allows = Vec::new();
        for (scope, pattern) in settings.iter_bash_patterns() {
            let origin = if scope == SettingsScope::Local {
                EntryOrigin::Overlay
            } else {
                EntryOrigin::Shared
            };
            allows.push((origin, pattern));
        }
        allows.retain(|(_, pattern)| {
            mode != PermissionMode::Auto || !auto_mode::is_ignored_in_auto_mode(*pattern)
        });
        allows.sort_by_key(|(origin, _)| *origin);
        let directories: Vec<_> = settings
            .iter_additional_directories()
            .filter_map(|directory| paths::resolve_lexically(root, directory))
            .chain([root.to_owned()])
            .collect();
        let deny_entries = collect_restrictions(settings, RuleList::Deny);
        let ask_entries = collect_restrictions(settings, RuleList::Ask);
        Self {
            root,
            cwd,
            mode,
            is_cwd_in_working_directory: directories
                .iter()
                .any(|directory| cwd.starts_with(directory)),
            working_directories: directories,
            session_data_directories: OnceLock::new(),
            allow_all_origin: allows
                .iter()
                .find(|(_, pattern)| pattern.0 == "*")
                .map(|(origin, _)| *origin),
            path_allow_rules: settings
                .iter_allow_entries()
                .filter_map(|(_, entry)| PathRule::new(entry, root))
                .collect(),
            path_deny_rules: deny_entries
                .iter()
                .filter_map(|entry| PathRule::new(*entry, root))
                .collect(),
            path_ask_rules: ask_entries
                .iter()
                .filter(|entry| entry.tool != "Read")
                .filter_map(|entry| PathRule::new(*entry, root))
                .collect(),
            allow_patterns: allows,
            powershell_allow_patterns: settings
                .iter_allow_entries()
                .filter_map(|(_, entry)| entry.get_pattern_for_tool("PowerShell"))
                .collect(),
            deny_patterns: deny_entries
                .iter()
                .filter_map(|entry| entry.get_pattern_for_tool("Bash"))
                .collect(),
            ask_patterns: ask_entries
                .iter()
                .filter_map(|entry| entry.get_pattern_for_tool("Bash"))
                .collect(),
        }
    }

    /// Approximates the prediction from the allow entries and the known auto-allowed commands.
    /// Paths and syntax are not checked.
    pub fn should_prompt_for_powershell(&self, script: &Script) -> bool {
        script.parse_error.is_some()
            || !script.collect_commands().iter().all(|context| {
                self.is_powershell_command_allowed(script.get_text(context.command.span))
            })
    }

    fn is_powershell_command_allowed(&self, command: &str) -> bool {
        let normalized = command.to_lowercase() + " ";
        facts::POWERSHELL_READ_PREFIXES.split(',').any(|prefix| {
            normalized
                .strip_prefix(prefix)
                .is_some_and(|rest| rest.starts_with(' '))
        }) || self
            .powershell_allow_patterns
            .iter()
            .any(|pattern| pattern.matches(command))
    }

    pub(super) fn find_allow_origin(&self, segment: &CommandSegment) -> Option<EntryOrigin> {
        self.allow_patterns
            .iter()
            .find(|(_, pattern)| segment.is_covered_by(*pattern))
            .map(|(origin, _)| *origin)
    }

    /// Returns the deny or ask match for `segment`. These also match with assignments, quotes and
    /// wrappers removed.
    pub(super) fn find_restriction(&self, segment: &CommandSegment) -> Option<PromptReason> {
        if self.deny_patterns.is_empty() && self.ask_patterns.is_empty() {
            return None;
        }
        let layers = iter::successors(Some(segment.words), |words| strip_wrapper(words));
        let words = layers.take(MAX_DEPTH).last().unwrap_or_default();
        let unquoted_text = words
            .iter()
            .map(|word| word.as_literal().unwrap_or("$"))
            .collect::<Vec<_>>()
            .join(" ");
        for (patterns, reason) in [
            (&self.deny_patterns, PromptReason::DenyRule),
            (&self.ask_patterns, PromptReason::AskRule),
        ] {
            if patterns
                .iter()
                .any(|pattern| pattern.matches(&segment.text) || pattern.matches(&unquoted_text))
            {
                return Some(reason);
            }
        }
        None
    }
}

fn collect_restrictions(settings: &Settings, list: RuleList) -> Vec<PermissionEntry<'_>> {
    settings
        .files
        .iter()
        .flat_map(|file| file.iter_list(list))
        .flat_map(PermissionEntry::parse_restriction)
        .collect()
}

/// Returns `words` without one leading wrapper, in any form that the harness or the catalog recognizes.
fn strip_wrapper(words: &[Word]) -> Option<&[Word]> {
    let stripped = wrappers::strip_wrappers(words).words;
    if stripped.len() < words.len() {
        return Some(stripped);
    }
    let (program, rest) = words.split_first()?;
    let args: Vec<_> = rest
        .iter()
        .map(|word| Arg::from_literal(word.as_literal().unwrap_or("$")))
        .collect();
    let child = catalog::read_effects(program.get_program_name()?, &args)
        .child_commands
        .pop()?;
    if child.launcher_kind != LauncherKind::TransparentWrapper || child.argv.is_empty() {
        return None;
    }
    rest.get(rest.len().checked_sub(child.argv.len())?..)
}

impl CommandSegment<'_> {
    /// Returns true if the allow `pattern` covers the command. An exact pattern cannot cover the
    /// arguments that `xargs` appends.
    pub fn is_covered_by(&self, pattern: Pattern) -> bool {
        // Fast path: most patterns differ from the command in the first byte.
        let may_match = pattern
            .0
            .bytes()
            .next()
            .is_some_and(|byte| byte == b'*' || self.text.as_bytes()[0] == byte);
        may_match
            && pattern.matches(&self.text)
            && (!self.is_run_by_xargs || pattern.0.contains('*'))
    }
}
