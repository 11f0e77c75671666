//! `gate suggest`: proposes the narrowest allow entries that remove the most prompts.

mod aggregate;
mod missing_entries;
mod render;
mod selection;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;

use super::level_advice::{LevelAdvice, list_level_advice};
use crate::config::table::GUARD_KIT_BREADTH_PROBES;
use crate::config::{GrantLevel, Profile};
use crate::harness::Session;
use crate::harness::transcripts::TranscriptFormat;
use crate::output::progress::ProgressBar;
use crate::output::{CallStats, Report, UntrustedText, print_json};
use crate::project::Project;
use crate::replay::command_prefix::PrefixKind;
use crate::replay::history::{self, History, HistorySelection, ProjectScope};
use crate::replay::replayer::Replay;
use aggregate::{Candidates, EntryAggregate};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: HistorySelection,
    /// Propose at most this many entries for a project
    #[arg(long, value_name = "N", default_value_t = 10)]
    limit: usize,
    /// Count the prompts that this profile leaves
    #[arg(long, value_name = "name")]
    profile: Option<Profile>,
    /// List every command that gets no entry, in place of the proposals
    #[arg(long)]
    withheld: bool,
    /// Print the list as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Proposal {
    #[serde(rename = "entry")]
    entry: String,
    /// The number of calls that the proposals cover and that need this entry.
    #[serde(rename = "calls")]
    calls: u64,
    #[serde(rename = "example")]
    example: UntrustedText,
    #[serde(rename = "also_allows")]
    also_allows: String,
    /// The other proposed entries that some of `calls` also need.
    #[serde(rename = "with")]
    related_entries: BTreeSet<String>,
    /// The number of refused calls that this entry would cover.
    #[serde(rename = "refused")]
    refused: u64,
    #[serde(rename = "refused_example")]
    refused_example: Option<UntrustedText>,
    /// The grant levels that would grant some of `calls`.
    #[serde(rename = "levels")]
    levels: Vec<LevelAdvice>,
    #[serde(rename = "project")]
    project: UntrustedText,
}

#[derive(Serialize)]
struct WithheldCommand {
    #[serde(rename = "command")]
    command: UntrustedText,
    #[serde(rename = "calls")]
    calls: u64,
    #[serde(rename = "kind")]
    kind: &'static str,
    #[serde(rename = "reason")]
    reason: &'static str,
    #[serde(rename = "example")]
    example: UntrustedText,
    /// The number of `calls` that were refused.
    #[serde(rename = "refused")]
    refused: u64,
    /// The grant levels that would grant some of `calls`.
    #[serde(rename = "levels")]
    levels: Vec<LevelAdvice>,
    #[serde(rename = "project")]
    project: UntrustedText,
}

/// A minimal set of grant levels, and the calls that it would grant.
struct LevelProposal {
    levels: Vec<GrantLevel>,
    calls: CallStats,
}

struct SuggestionsReport {
    /// A description of the transcripts or log that were read.
    source: UntrustedText,
    profile: Profile,
    scope: ProjectScope,
    /// Sorted by descending number of covered calls.
    projects: Vec<ProjectSuggestions>,
}

/// The suggestions for one project. A task or a script that is safe in one need not be in another.
struct ProjectSuggestions {
    root: UntrustedText,
    settings_file: UntrustedText,
    calls: u64,
    prompts: u64,
    unattended: u64,
    /// The next three fields count calls from `prompts` and `unattended`: those that the proposals
    /// cover, those that need more entries, and those with a withheld command.
    covered_calls: u64,
    calls_beyond_limit: u64,
    withheld_calls: u64,
    /// Sorted by descending number of calls.
    level_proposals: Vec<LevelProposal>,
    proposals: Vec<Proposal>,
    withheld: Vec<WithheldCommand>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let project = Project::open()?.with_session(Session::Assumed);
    crate::replay::get_valid_settings(&project)?;
    let profile = crate::replay::resolve_report_profile(&project, args.profile);
    let mut history = History::discover(
        &project,
        &args.selection,
        TranscriptFormat::has_prompt_model,
    )?;
    let mut source = format!("{} Claude Code transcript(s)", history.files.len());
    let scope = history.scope;
    if history.files.is_empty() {
        source = history.add_log(&project)?;
        let searched = UntrustedText::from(history.searched_paths[0].as_path());
        writeln!(
            io::stderr(),
            "gate: no transcripts in {searched}, so reading {}",
            UntrustedText(source.clone())
        )?;
    }

    let mut aggregates: BTreeMap<PathBuf, EntryAggregate> = BTreeMap::new();
    let coverage = history.evaluate_calls(
        |replay: &Replay| {
            (
                replay.project.roots.get_main_worktree_root().to_owned(),
                missing_entries::find_missing_entries(replay, profile),
            )
        },
        |(root, missing)| {
            aggregates
                .entry(root.clone())
                .or_default()
                .record_call(missing)
        },
    )?;
    if coverage.skipped_lines > 0 {
        writeln!(
            io::stderr(),
            "gate: {} line(s) did not parse and were skipped",
            coverage.skipped_lines
        )?;
    }
    history::format_read_errors(&coverage)
        .try_for_each(|error| writeln!(io::stderr(), "gate: {error}"))?;

    let progress = ProgressBar::new_indeterminate("Ranking");
    let mut projects = Vec::new();
    for (root, project_aggregate) in aggregates {
        projects.push(match scope {
            ProjectScope::ThisProject => {
                ProjectSuggestions::new(&project, Path::new(""), project_aggregate, args.limit)
            }
            ProjectScope::AllProjects => ProjectSuggestions::new(
                &Project::load_ignoring_errors(Some(root.clone()), &root),
                &root,
                project_aggregate,
                args.limit,
            ),
        });
    }
    drop(progress);
    projects.sort_by_key(|suggestions| Reverse(suggestions.covered_calls));
    match (args.withheld, args.json) {
        (true, _) => Vec::from_iter(
            projects
                .into_iter()
                .flat_map(|suggestions| suggestions.withheld),
        )
        .print(args.json),
        (false, true) => print_json(&Vec::from_iter(
            projects
                .iter()
                .flat_map(|suggestions| &suggestions.proposals),
        )),
        (false, false) => SuggestionsReport {
            source: UntrustedText(source),
            profile,
            scope,
            projects,
        }
        .print_text(),
    }
}

impl ProjectSuggestions {
    /// Builds the suggestions for `project`. The settings file's path is displayed under `base`.
    fn new(
        project: &Project,
        base: &Path,
        project_aggregate: EntryAggregate,
        limit: usize,
    ) -> Self {
        let EntryAggregate {
            calls,
            prompts,
            unattended,
            ..
        } = project_aggregate;
        let root = UntrustedText::from(project.roots.get_main_worktree_root());
        let mut level_proposals = Vec::new();
        for (levels, calls) in project_aggregate.calls_by_levels.clone() {
            level_proposals.push(LevelProposal { levels, calls });
        }
        level_proposals.sort_by_key(|proposal| Reverse(proposal.calls.count));
        let candidates =
            project_aggregate.into_candidates(&project.knobs.get_list(&GUARD_KIT_BREADTH_PROBES));
        let (proposals, covered) = build_proposals(&candidates, limit, &root);
        Self {
            settings_file: base.join(&project.config.settings_path).as_path().into(),
            calls,
            prompts,
            unattended,
            covered_calls: covered,
            calls_beyond_limit: candidates
                .pattern_sets
                .values()
                .map(|calls| calls.count)
                .sum::<u64>()
                - covered,
            withheld_calls: candidates.withheld_calls,
            level_proposals,
            proposals,
            withheld: list_withheld_commands(&candidates, &root),
            root,
        }
    }
}

/// Returns at most `limit` proposals by descending call count, and the number of calls that they
/// cover.
fn build_proposals(
    candidates: &Candidates,
    limit: usize,
    project: &UntrustedText,
) -> (Vec<Proposal>, u64) {
    let pattern_sets = candidates.pattern_sets.iter().map(|(pattern_set, calls)| {
        (
            pattern_set.iter().map(String::as_str).collect(),
            calls.count,
        )
    });
    let selected = selection::select_entries(&pattern_sets.collect(), limit);
    let covered: Vec<_> = candidates
        .pattern_sets
        .iter()
        .filter(|(pattern_set, _)| {
            pattern_set
                .iter()
                .all(|pattern| selected.contains(&pattern.as_str()))
        })
        .collect();
    let proposals = selected.iter().map(|&pattern| {
        let mut calls = CallStats::default();
        let mut related_entries = BTreeSet::new();
        for (pattern_set, set_calls) in covered
            .iter()
            .filter(|(pattern_set, _)| pattern_set.contains(pattern))
        {
            calls.merge(set_calls);
            related_entries.extend(
                pattern_set
                    .iter()
                    .filter(|other| *other != pattern)
                    .map(|other| format_entry(other)),
            );
        }
        let refused = &candidates.refused[pattern];
        Proposal {
            entry: format_entry(pattern),
            calls: calls.count,
            example: UntrustedText(calls.example),
            also_allows: describe_additional_access(pattern, candidates.kinds[pattern]),
            related_entries,
            levels: list_level_advice(candidates.levels.get(pattern).copied().unwrap_or_default()),
            refused: refused.count,
            refused_example: if refused.count > 0 {
                Some(refused.example.as_str().into())
            } else {
                None
            },
            project: project.clone(),
        }
    });
    let mut proposals: Vec<_> = proposals.collect();
    proposals.sort_by_key(|proposal| Reverse(proposal.calls));
    (
        proposals,
        covered.iter().map(|(_, calls)| calls.count).sum(),
    )
}

fn format_entry(pattern: &str) -> String {
    format!("Bash({pattern})")
}

fn describe_additional_access(pattern: &str, kind: PrefixKind) -> String {
    let arguments = if pattern.ends_with('*') {
        "any other arguments"
    } else {
        "no other arguments"
    };
    let code = match kind {
        PrefixKind::Unknown if !pattern.ends_with('*') => "",
        PrefixKind::Known => "",
        PrefixKind::Task => ", and whatever the project later makes this task do",
        PrefixKind::Script => ", and whatever the file holds when it runs",
        PrefixKind::Package => ", and whatever is installed or fetched under that name",
        PrefixKind::Unknown => {
            " and subcommands; this program is unknown, so check that none deletes or publishes"
        }
    };
    format!("{arguments}{code}")
}

fn list_withheld_commands(
    candidates: &Candidates,
    project: &UntrustedText,
) -> Vec<WithheldCommand> {
    let rows = candidates
        .withheld
        .iter()
        .map(|((command, rejection), row)| {
            let (kind, reason) = rejection.get_name_and_description();
            WithheldCommand {
                command: command.as_str().into(),
                calls: row.calls.count,
                kind,
                reason,
                example: row.calls.example.as_str().into(),
                refused: row.refused_count,
                levels: list_level_advice(row.levels),
                project: project.clone(),
            }
        });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| Reverse(row.calls));
    rows
}
