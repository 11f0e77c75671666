//! Converts PowerShell paths to file system paths: separators, `~`, drives, `..` and wildcards.

use std::path::Path;

use super::values::{AbstractValue, ValueKind};
use crate::analysis::state::State;
use crate::analysis::{Evaluator, GapKind};
use crate::catalog::cmdlets::{build_name_filter, normalize_windows_path};
use crate::catalog::{Effect, EntryTest, Placeholder, SymbolicPath, SymbolicText, TruthValue};
use crate::path;
use crate::shell::GLOB_CHARACTERS;
use crate::word_set::WordSet;

/// Windows opens a device for each of these, in any directory and with any extension.
const WINDOWS_DEVICE_NAMES: WordSet = WordSet::new("con prn aux nul com lpt conin$ conout$");

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WildcardMode {
    Expand,
    Literal,
}

#[derive(Default)]
pub struct ResolvedPaths {
    pub paths: Vec<String>,
    /// The wildcard patterns that produced some of `paths`. They may match more files at run time.
    pub patterns: Vec<String>,
    /// The effects of expanding `patterns`.
    pub effects: Vec<Effect>,
    /// The drives of other providers, such as `env` or `hklm`.
    pub drives: Vec<String>,
}

/// Joins `values` with `/` as the components of one path.
pub fn join_path_components(values: impl IntoIterator<Item = AbstractValue>) -> AbstractValue {
    values
        .into_iter()
        .reduce(|head, tail| {
            head.concatenate(AbstractValue::from_text("/"))
                .concatenate(tail)
        })
        .unwrap_or_default()
}

/// Returns true if no platform treats the path component `name` as a device or trims it.
fn is_portable_name(name: &str) -> bool {
    if matches!(name, "." | "..") {
        return true;
    }
    let stem = name
        .split('.')
        .next()
        .unwrap_or_default()
        .trim_end_matches(char::is_numeric);
    !(name.ends_with(['.', ' '])
        || name.starts_with(' ')
        || WINDOWS_DEVICE_NAMES.contains(&stem.to_lowercase()))
}

/// Returns true if every PowerShell version and platform resolves `text` to the same file as the guard.
fn is_portable_path(text: &str) -> bool {
    let rest = if cfg!(windows) && path::is_rooted(text) {
        text.get(2..).unwrap_or_default()
    } else {
        text
    };
    let has_special_prefix =
        text.is_empty() || text.starts_with(['~', '-', '+']) || text.starts_with("//");
    !has_special_prefix
        && !is_noncanonical_number(text)
        && !rest.contains([':', '`', '"', '<', '>', '|'])
        && rest.is_fully_known()
        && rest.split('/').all(is_portable_name)
}

/// Returns true if `text` may be a numeric literal, such as `1kb`, `0x10` or `007`, that PowerShell
/// reformats before the cmdlet receives it.
fn is_noncanonical_number(text: &str) -> bool {
    let lowercase_text = text.to_ascii_lowercase();
    let unscaled = ["kb", "mb", "gb", "tb", "pb"]
        .iter()
        .find_map(|unit| lowercase_text.strip_suffix(unit));
    let digits = unscaled
        .unwrap_or(&lowercase_text)
        .trim_end_matches(['u', 'l', 'y', 's', 'n', 'd']);
    let is_number =
        digits.parse::<f64>().is_ok() || digits.starts_with("0x") || digits.starts_with("0b");
    is_number
        && !text
            .parse::<u32>()
            .is_ok_and(|number| number.to_string() == text)
}

impl Evaluator<'_> {
    pub(super) fn resolve_powershell_paths(
        &mut self,
        value: &AbstractValue,
        wildcards: WildcardMode,
        state: &State,
    ) -> ResolvedPaths {
        let mut paths = ResolvedPaths::default();
        for source_text in &value.texts {
            let Some(text) = self.normalize_file_path(source_text, value.kind, state, &mut paths)
            else {
                continue;
            };
            if wildcards == WildcardMode::Literal || !text.contains(GLOB_CHARACTERS) {
                paths.paths.push(text);
                continue;
            }
            if text.contains('[') {
                self.record_gap(GapKind::PowerShellBracketInPath(source_text.to_string()));
            }
            let mut directories = Vec::new();
            match self.expand_wildcards(&text, state, &mut directories) {
                Some(matches) => paths.paths.extend(matches),
                None => {
                    self.record_gap(GapKind::PowerShellUnexpandableWildcard(
                        source_text.to_string(),
                    ));
                    let literal_prefix = text.split(GLOB_CHARACTERS).next().unwrap_or_default();
                    paths.paths.push(format!(
                        "{}{literal_prefix}{}",
                        if literal_prefix.is_empty() { "./" } else { "" },
                        Placeholder::Unknown
                    ));
                }
            }
            paths.effects.push(Effect::Expand {
                word: text.clone(),
                directories,
            });
            paths.patterns.push(text);
        }
        paths
    }

    /// Returns `source_text` with forward slashes and no `..`, or `None` if it is empty or belongs
    /// to another provider.
    fn normalize_file_path(
        &mut self,
        source_text: &str,
        kind: ValueKind,
        state: &State,
        paths: &mut ResolvedPaths,
    ) -> Option<String> {
        let slash_path = source_text.replace('\\', "/");
        let has_parent_component = slash_path.split('/').any(|name| name == "..");
        if !is_portable_path(&slash_path)
            || kind != ValueKind::Text
            || (has_parent_component && slash_path.contains(GLOB_CHARACTERS))
        {
            self.record_gap(GapKind::PowerShellProviderPath(source_text.to_string()));
        } else if !cfg!(windows)
            && slash_path != source_text
            && self.host.resolve_path(&state.cwd, Path::new(source_text))
                != Some(path::normalize_lexically(&state.cwd.join(source_text)))
        {
            self.record_gap(GapKind::PowerShellBackslashSymlink(source_text.to_string()));
        }
        let text = &*normalize_windows_path(match slash_path.split_once("::") {
            Some((provider, rest)) if provider.to_ascii_lowercase().ends_with("filesystem") => rest,
            _ => &slash_path,
        });
        let drive = text
            .split_once(':')
            .map(|(drive, _)| drive.to_ascii_lowercase());
        if let Some(drive) = drive.filter(|drive| {
            WordSet::new("env variable alias function hklm hkcu registry cert wsman temp")
                .contains(drive)
        }) {
            paths.drives.push(drive);
            return None;
        }
        Some(
            match text
                .strip_prefix('~')
                .filter(|rest| rest.is_empty() || rest.starts_with('/'))
            {
                Some(rest) => {
                    self.get_home_directory()
                        .unwrap_or(Placeholder::Unknown.into())
                        .replace('\\', "/")
                        + rest
                }
                None if text.is_empty() => return None,
                // The path is relative to the current drive, whereas Git Bash would resolve `/c/a` to
                // `C:\a`.
                None if cfg!(windows) && text.starts_with('/') => {
                    path::to_slash_string(&path::normalize_lexically(&state.cwd.join(text)))
                }
                None if text.starts_with_unknown() && kind == ValueKind::FileName => {
                    format!("./{text}")
                }
                // PowerShell removes `name/..` lexically, starting from the logical location.
                None if has_parent_component && text.is_fully_known() => {
                    path::to_slash_string(&path::normalize_lexically(&state.logical_cwd.join(text)))
                }
                None => text.to_owned(),
            },
        )
    }

    /// Returns every path that `pattern` may match, ignoring case and including hidden files.
    /// Appends each directory that it reads to `searched_directories`.
    fn expand_wildcards(
        &mut self,
        pattern: &str,
        state: &State,
        searched_directories: &mut Vec<String>,
    ) -> Option<Vec<String>> {
        if !pattern.is_fully_known() || !state.cwd.is_fully_known() {
            return None;
        }
        let mut matched_paths = vec![String::new()];
        let names = Vec::from_iter(pattern.trim_end_matches('/').split('/'));
        for (index, name) in names.iter().enumerate() {
            let separator = if index + 1 < names.len() { "/" } else { "" };
            if !self.consume_fuel(matched_paths.len() * pattern.len()) {
                return None;
            }
            if !name.contains(GLOB_CHARACTERS) {
                matched_paths
                    .iter_mut()
                    .for_each(|prefix| *prefix += &format!("{name}{separator}"));
                continue;
            }
            // A bracket expression is replaced by `*`, so that the literal name also matches.
            let widened = match (name.split_once('['), name.rsplit_once(']')) {
                (Some((head, _)), Some((_, tail))) => format!("{head}*{tail}"),
                _ => (*name).to_owned(),
            };
            let filter = build_name_filter(&widened);
            for prefix in std::mem::take(&mut matched_paths) {
                let logical_path = if prefix.is_empty() { "." } else { &prefix };
                searched_directories.push(logical_path.into());
                let directory = self
                    .host
                    .resolve_path(&state.cwd, Path::new(logical_path))?;
                if !self.host.is_directory(&directory) {
                    continue;
                }
                for entry in self.host.read_directory(&directory)? {
                    let entry_name = entry
                        .name
                        .to_str()
                        .filter(|entry_name| !entry_name.contains('\\'))?;
                    // The glob folds only ASCII case, but other letters may lowercase to ASCII.
                    let is_usable =
                        separator.is_empty() || self.host.is_directory(&directory.join(entry_name));
                    let match_result = filter.evaluate(&mut |test: &EntryTest| match test {
                        EntryTest::Name(glob) => glob
                            .matches(entry_name)
                            .max(glob.matches(&entry_name.to_lowercase())),
                        _ => TruthValue::Maybe,
                    });
                    if match_result != TruthValue::No && is_usable {
                        matched_paths.push(format!("{prefix}{entry_name}{separator}"));
                    }
                }
            }
        }
        Some(matched_paths)
    }
}
