//! Detects a search that prints a line of a secret file, even one that it does not name.
//!
//! The search is repeated on the secret files that it reaches, so one that matches nothing there is not asked about.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::HazardFinding;
use super::secrets::is_secret_path;
use crate::analysis::{Sink, Step, format_word_for_display};
use crate::catalog::command_line::{SearchArguments, SearchQuery};
use crate::catalog::{Effect, ExecutionHost, Filter, Hazard, SymbolicText};
use crate::fs::walk::WalkBudget;
use crate::git::repository::Repository;
use crate::path;
use crate::policy::grant::is_git_file_with_credential;
use crate::policy::listing_walker;
use crate::project::Project;
use crate::workspace::PathViolation;
use crate::workspace::build_artifacts::SECRET_SEARCH_EXCLUSIONS;
use crate::workspace::credentials::{find_credential_lines, is_non_secret_setting};
use crate::workspace::ignores::read_small_text_file;

/// The total time allowed for inspecting all searches of one call.
const SEARCH_TIMEOUT: Duration = Duration::from_millis(500);

const MAX_PIPELINE_STAGES: usize = 8;

/// The limits that the searches of one call share.
#[derive(Default)]
pub struct SearchInspector {
    budget: WalkBudget,
    elapsed: Duration,
}

/// A secret file that a search reads.
struct SearchedFile {
    path: PathBuf,
    /// git's `REVISION:PATH`, if the search reads that and not the working tree.
    object_name: Option<String>,
    is_named: bool,
}

impl SearchInspector {
    pub fn find_leak(
        &mut self,
        steps: &[Step],
        index: usize,
        project: &Project,
    ) -> Option<HazardFinding> {
        let step = &steps[index];
        if step.machine != ExecutionHost::Local
            || step.is_unlikely
            || self.elapsed >= SEARCH_TIMEOUT
        {
            return None;
        }
        let search = step.as_command_line().parse_search()?;
        let filters = find_output_filters(steps, step)?;
        let start = Instant::now();
        let deadline = start + (SEARCH_TIMEOUT - self.elapsed);
        let files = self.find_secret_files(step, &search, project, deadline);
        let mut leaked_file = None;
        if !files.is_empty()
            && let Some(query) = compile_query(step, &search)
        {
            let mut files_before_deadline = files.iter().take_while(|_| Instant::now() < deadline);
            leaked_file = files_before_deadline
                .find(|file| has_secret_output_line(step, &query, &filters, file, project));
        }
        self.elapsed += start.elapsed();
        let name = format_path(step, &leaked_file?.path);
        let clause = format!(
            "prints a line of the secret `{}`, unless the search excludes that file",
            format_word_for_display(&name, 60)
        );
        Some(HazardFinding::new(Hazard::Secrets, step, clause))
    }

    fn find_secret_files(
        &self,
        step: &Step,
        search: &SearchArguments,
        project: &Project,
        deadline: Instant,
    ) -> Vec<SearchedFile> {
        let mut files = Vec::new();
        if step.effects.prefers_pipe
            && (!step.upstream_steps.is_empty() || step.stdin_text.is_some())
        {
            return files;
        }
        let cwd = step.resolve_path("");
        let mut listings = Vec::new();
        for effect in &step.effects.side_effects {
            match effect {
                Effect::Print(listing) => listings.push(((**listing).clone(), cwd.as_path())),
                Effect::PrintTracked(arguments) if step.effects.unverified_reason.is_none() => {
                    files.extend(
                        self.find_git_matches(&cwd, arguments, project)
                            .unwrap_or_default(),
                    );
                }
                _ => {}
            }
        }
        if let Some(names) = &step.file_listing {
            listings.push((names.listing.clone(), &names.cwd));
        }
        if let Some(roots) = search.list_ignored_file_roots() {
            listings.push((step.build_listing(roots), &cwd));
        }
        for (mut listing, directory) in listings {
            let skipped = Filter::Any(SECRET_SEARCH_EXCLUSIONS.map(Filter::from_path_glob).into());
            listing.descend_filter = listing.descend_filter.and(Filter::ROOT.or(!skipped));
            for root in listing.roots.iter().filter(|root| root.is_fully_known()) {
                // A walk that exceeds a limit keeps the files that it has found.
                let _ = listing_walker::walk_listing(
                    &listing,
                    directory,
                    root,
                    &self.budget,
                    &project.git_queries,
                    |entry| {
                        if Instant::now() >= deadline {
                            return Err(PathViolation::TooManyEntries);
                        }
                        if !entry.file_type.is_dir() && is_secret_file(entry.path, project) {
                            let is_named = entry.relative_path.as_os_str().is_empty();
                            files.push(SearchedFile {
                                path: entry.path.to_owned(),
                                object_name: None,
                                is_named,
                            });
                        }
                        Ok(())
                    },
                );
            }
        }
        files
    }

    /// Returns the secret files that git lists for `arguments`.
    fn find_git_matches(
        &self,
        cwd: &Path,
        arguments: &[String],
        project: &Project,
    ) -> Option<Vec<SearchedFile>> {
        let repository = Repository::discover(cwd)?;
        self.budget.consume_git_query().ok()?;
        let mut files = Vec::new();
        for name in project
            .git_queries
            .read_stdout(cwd, arguments)
            .ok()?
            .split_terminator('\0')
        {
            let (relative_path, object_name) = match name.split_once(':') {
                Some((_, relative_path)) => (relative_path, Some(name.to_owned())),
                None => (name, None),
            };
            let path = path::normalize_lexically(&repository.root.join(relative_path));
            if is_secret_file(&path, project)
                && (object_name.is_none() || self.budget.consume_git_query().is_ok())
            {
                files.push(SearchedFile {
                    path,
                    object_name,
                    is_named: false,
                });
            }
        }
        Some(files)
    }
}

fn is_secret_file(path: &Path, project: &Project) -> bool {
    (is_secret_path(path, project) && !project.path_policy().is_log(path))
        || is_git_file_with_credential(path)
}

/// Returns the searches after `step` in its pipeline, or `None` if its output does not reach the
/// agent with the values intact.
fn find_output_filters<'s>(steps: &'s [Step], step: &'s Step) -> Option<Vec<&'s Step>> {
    let mut filters = Vec::new();
    let mut stage = step;
    for _ in 0..MAX_PIPELINE_STAGES {
        match stage.sink {
            Sink::Agent => return Some(filters),
            Sink::Pipe(Some(reader)) => stage = steps.get(reader)?,
            _ => return None,
        }
        if !stage.as_command_line().may_preserve_values() {
            return None;
        }
        if stage.as_command_line().is_search() {
            filters.push(stage);
        }
    }
    None
}

fn compile_query(step: &Step, search: &SearchArguments) -> Option<SearchQuery> {
    let pattern_files = Vec::from_iter(
        search
            .list_pattern_files()
            .into_iter()
            .filter_map(|file| read_small_text_file(&step.resolve_path(file))),
    );
    search.compile_query(&Vec::from_iter(
        pattern_files.iter().flat_map(|text| text.lines()),
    ))
}

fn format_path(step: &Step, path: &Path) -> String {
    path::to_slash_string(path.strip_prefix(&step.cwd).unwrap_or(path))
}

fn has_secret_output_line(
    step: &Step,
    query: &SearchQuery,
    filters: &[&Step],
    file: &SearchedFile,
    project: &Project,
) -> bool {
    let content = match &file.object_name {
        Some(name) => project
            .git_queries
            .read_stdout(
                &step.resolve_path(""),
                &["cat-file".into(), "blob".into(), name.clone()],
            )
            .ok(),
        None => read_small_text_file(&file.path),
    };
    let Some(content) = content else { return false };
    let selected = query.select_lines(&content);
    let path_policy = project.path_policy();
    if selected.is_empty()
        || (file.object_name.is_none() && path_policy.is_committed_public_file(&file.path))
    {
        return false;
    }
    let lines = Vec::from_iter(content.lines());
    let credential_lines = BTreeSet::from_iter(find_credential_lines(&content));
    // Selecting one setting from a named file is common, as is searching the rest of a
    // configuration file.
    let counts_only_credentials = file.is_named
        || path_policy.is_configuration_file(&file.path)
        || is_git_file_with_credential(&file.path);
    let filters = Vec::from_iter(
        filters
            .iter()
            .filter_map(|stage| compile_query(stage, &stage.as_command_line().parse_search()?)),
    );
    let name = format_path(step, &file.path);
    let prefix = if Path::new(&name).is_absolute() {
        ""
    } else {
        step.as_command_line().get_search_path_prefix()
    };
    selected.into_iter().any(|(index, range)| {
        let line = lines[index];
        let is_sensitive = credential_lines.contains(&index)
            || !(counts_only_credentials || is_non_secret_setting(line));
        // With `-o`, a match may end before the value starts.
        let value = line.split_once(['=', ':']).map_or(line, |(_, value)| {
            value.trim_start_matches([' ', '"', '\''])
        });
        let prints_value = range.len() == line.len() || range.end > line.len() - value.len();
        let printed = String::from_utf8_lossy(&line.as_bytes()[range]);
        let output = if file.is_named {
            printed.into_owned()
        } else {
            format!("{prefix}{name}:{printed}")
        };
        is_sensitive
            && prints_value
            && filters
                .iter()
                .all(|filter| !filter.select_lines(&output).is_empty())
    })
}
