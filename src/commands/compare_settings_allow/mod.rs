//! `gate compare-settings-allow`: lists the local overlay's allow entries that should be removed or
//! narrowed.

mod coverage;
mod render;
mod unusable;

use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::config::table::{GUARD_KIT_BREADTH_DECLARED, GUARD_KIT_BREADTH_PROBES};
use crate::harness::allow::Pattern;
use crate::harness::claude_code::PermissionEntry;
use crate::harness::claude_code::settings::{
    RuleList, SettingsContent, SettingsFile, SettingsScope,
};
use crate::output::{Report, UntrustedText};
use crate::path;
use crate::project::Project;
use crate::text;
use coverage::{EntryIndex, is_superset_of};

#[derive(clap::Args)]
pub struct Args {
    /// Print only the numbers of redundant entries and of narrowing candidates
    #[arg(long)]
    count: bool,
    /// Print the report as JSON
    #[arg(long, conflicts_with = "count")]
    json: bool,
}

#[derive(Serialize)]
struct ComparisonReport {
    #[serde(rename = "committed")]
    committed: UntrustedText,
    #[serde(rename = "overlay")]
    overlay: UntrustedText,
    /// False when the overlay is absent or does not parse.
    #[serde(rename = "compared")]
    is_compared: bool,
    #[serde(rename = "redundant")]
    redundant: Vec<RedundantEntry>,
    #[serde(rename = "scripts_checked")]
    scripts_checked: usize,
    #[serde(rename = "dead_paths")]
    missing_scripts: Vec<MissingScriptEntry>,
    #[serde(rename = "probes")]
    probe_count: usize,
    #[serde(rename = "narrowing")]
    narrowing: Vec<BroadEntry>,
    #[serde(rename = "declared")]
    declared: Vec<BroadEntry>,
    #[serde(rename = "open_ended")]
    open_ended: Vec<OpenEndedEntry>,
    #[serde(rename = "committed_open_ended")]
    committed_open_ended: Vec<OpenEndedEntry>,
    #[serde(rename = "junk")]
    unusable: Vec<UnusableEntry>,
}

#[derive(Serialize)]
struct RedundantEntry {
    #[serde(rename = "entry")]
    entry: UntrustedText,
    #[serde(rename = "covered_by")]
    covered_by: UntrustedText,
}

#[derive(Serialize)]
struct MissingScriptEntry {
    #[serde(rename = "entry")]
    entry: UntrustedText,
    #[serde(rename = "path")]
    path: UntrustedText,
}

#[derive(Serialize)]
struct BroadEntry {
    #[serde(rename = "entry")]
    entry: UntrustedText,
    #[serde(rename = "probe")]
    probe: UntrustedText,
    #[serde(rename = "reason")]
    reason: Option<UntrustedText>,
}

#[derive(Serialize)]
struct OpenEndedEntry {
    #[serde(rename = "entry")]
    entry: UntrustedText,
}

#[derive(Serialize)]
struct UnusableEntry {
    #[serde(rename = "entry")]
    entry: UntrustedText,
    #[serde(rename = "reason")]
    reason: &'static str,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let project = Project::open()?;
    let committed = SettingsFile::read_file(
        SettingsScope::Project,
        project.root().join(&project.config.settings_path),
    );
    let overlay = SettingsFile::read_file(
        SettingsScope::Local,
        project.root().join(&project.config.local_settings_path),
    );
    if let Some(error) = committed.get_error() {
        bail!("{error}");
    }
    if let Some(error) = overlay.get_error() {
        writeln!(io::stderr(), "gate: {}", text::escape_for_display(error))?;
    }
    let comparison = compare_settings(&project, &committed, &overlay);
    if args.count {
        writeln!(
            io::stdout(),
            "{} {}",
            comparison.redundant.len(),
            comparison.narrowing.len()
        )?;
        return Ok(ExitCode::SUCCESS);
    }
    comparison.print(args.json)
}

fn compare_settings(
    project: &Project,
    committed: &SettingsFile,
    overlay: &SettingsFile,
) -> ComparisonReport {
    let local_entries: Vec<&str> = overlay.iter_list(RuleList::Allow).collect();
    let committed_entries = EntryIndex::new(committed.iter_list(RuleList::Allow));
    let probes = project.knobs.get_list(&GUARD_KIT_BREADTH_PROBES);
    let declarations = project.knobs.get_pairs(&GUARD_KIT_BREADTH_DECLARED);

    let mut redundant = Vec::new();
    let mut declared = Vec::new();
    let mut narrowing = Vec::new();
    let mut unusable_entries = Vec::new();
    for &entry in &local_entries {
        if let Some(wider) = committed_entries.find_superset(entry) {
            redundant.push(RedundantEntry {
                entry: entry.into(),
                covered_by: wider.into(),
            });
        }
        if let Some(probe) = probes.iter().find(|probe| is_superset_of(entry, probe)) {
            let reason = find_declared_reason(&declarations, entry).map(UntrustedText::from);
            let list = if reason.is_some() {
                &mut declared
            } else {
                &mut narrowing
            };
            list.push(BroadEntry {
                entry: entry.into(),
                probe: probe.as_str().into(),
                reason,
            });
        }
        if let Some(reason) = unusable::find_unusable_reason(entry) {
            unusable_entries.push(UnusableEntry {
                entry: entry.into(),
                reason,
            });
        }
    }
    let (scripts_checked, missing_scripts) =
        find_missing_scripts(local_entries.into_iter(), project.root());
    ComparisonReport {
        committed: project.config.settings_path.as_str().into(),
        overlay: project.config.local_settings_path.as_str().into(),
        is_compared: matches!(overlay.content, SettingsContent::Parsed(_)),
        redundant,
        scripts_checked,
        missing_scripts,
        probe_count: probes.len(),
        narrowing,
        declared,
        open_ended: find_open_ended_entries(overlay, &declarations),
        committed_open_ended: find_open_ended_entries(committed, &declarations),
        unusable: unusable_entries,
    }
}

/// Returns the reason declared for `entry`. A declaration applies to the exact text of one entry, so
/// this is not a glob match.
fn find_declared_reason<'a>(declarations: &'a [(String, String)], entry: &str) -> Option<&'a str> {
    let (_, reason) = declarations
        .iter()
        .find(|(declared_entry, _)| declared_entry == entry)?;
    Some(reason)
}

fn find_open_ended_entries(
    file: &SettingsFile,
    declarations: &[(String, String)],
) -> Vec<OpenEndedEntry> {
    file.iter_list(RuleList::Allow)
        .filter(|entry| parse_bash_pattern(entry).is_some_and(Pattern::is_open_ended))
        .filter(|entry| find_declared_reason(declarations, entry).is_none())
        .map(|entry| OpenEndedEntry {
            entry: entry.into(),
        })
        .collect()
}

fn parse_bash_pattern(entry: &str) -> Option<Pattern<'_>> {
    PermissionEntry::parse(entry).get_pattern_for_tool("Bash")
}

/// Returns the number of `entries` that name a script, and those whose script does not exist under
/// `root`.
fn find_missing_scripts<'a>(
    entries: impl Iterator<Item = &'a str>,
    root: &Path,
) -> (usize, Vec<MissingScriptEntry>) {
    let scripts: Vec<_> = entries
        .filter_map(|entry| Some((entry, parse_bash_pattern(entry)?.find_script_path()?)))
        .collect();
    let missing = scripts
        .iter()
        .filter(|(_, script)| !path::resolve_configured_path(root, script).exists());
    (
        scripts.len(),
        missing
            .map(|&(entry, script)| MissingScriptEntry {
                entry: entry.into(),
                path: script.into(),
            })
            .collect(),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_missing_literal_scripts_are_reported() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join("live.sh"), "").unwrap();
        let entries = [
            "Bash(bash live.sh:*)",
            "Bash(env A=1 sh gone.sh x)",
            "Bash(/no/such.sh *)",
            "Bash(bash x/*.sh)",
            "Bash(ls)",
        ];
        let (checked_count, missing) = find_missing_scripts(entries.into_iter(), root.path());
        assert_eq!(checked_count, 3);
        assert_eq!(
            missing
                .iter()
                .map(|missing| &missing.path.0)
                .collect::<Vec<_>>(),
            ["gone.sh", "/no/such.sh"]
        );
    }
}
