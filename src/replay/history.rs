//! Finds the transcripts and logs of past calls, and replays them in one pass.

use std::collections::HashMap;
use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Mutex;
use std::time::SystemTime;

use anyhow::{Context, Result};
use jiff::{Span, Timestamp, ZonedDateTime};

use super::logged_calls;
use super::replayer::{Replay, Replayer};
use crate::bounded_cache::BoundedCache;
use crate::harness::claude_code::transcript::{encode_directory_name, get_projects_directory};
use crate::harness::transcripts::{
    self, ReadStats, RecordedCall, Transcript, TranscriptFormat, TranscriptReader,
};
use crate::output::UntrustedText;
use crate::output::progress::ProgressBar;
use crate::parallel::run_in_parallel;
use crate::project::Project;
use crate::project::worktrees::ProjectWorktrees;

/// The size of each thread's result cache. Commands often repeat, and a replay may spawn git.
const MAX_CACHED_RESULTS: usize = 7_000;

/// The number of logged calls that a thread takes at a time.
const BATCH_SIZE: usize = 500;

// Selects the calls of a report. A doc comment here would become the help of each command.
#[derive(clap::Args)]
pub struct HistorySelection {
    /// Read this transcript, or those below this directory
    #[arg(long, value_name = "file-or-dir")]
    transcripts: Option<PathBuf>,
    /// Leave out calls older than this, such as 12h, 7d or 2w
    #[arg(long, value_name = "duration", value_parser = parse_relative_time)]
    since: Option<Timestamp>,
    /// Read every project's transcripts, each under its own configuration
    #[arg(long)]
    all_projects: bool,
}

/// The projects whose sessions a report includes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProjectScope {
    ThisProject,
    AllProjects,
}

pub struct History {
    pub files: Vec<Transcript>,
    /// The paths that were searched for `files`.
    pub searched_paths: Vec<PathBuf>,
    pub scope: ProjectScope,
    logged_calls: Vec<RecordedCall>,
    since: Option<Timestamp>,
}

impl History {
    /// Finds the transcripts that `selection` names, or else those in the harnesses' directories.
    /// Includes only the formats that `format_filter` accepts.
    pub fn discover(
        project: &Project,
        selection: &HistorySelection,
        format_filter: fn(TranscriptFormat) -> bool,
    ) -> Result<Self> {
        let scope = if selection.all_projects {
            ProjectScope::AllProjects
        } else {
            ProjectScope::ThisProject
        };
        let mut history = Self {
            files: Vec::new(),
            searched_paths: Vec::new(),
            scope,
            logged_calls: Vec::new(),
            since: selection.since,
        };
        if let Some(path) = &selection.transcripts {
            let files = transcripts::find_transcripts(path, TranscriptFormat::ClaudeCode)
                .with_context(|| format!("cannot read {}", path.display()))?;
            let files = files.into_iter().map(|file| Transcript {
                format: file.detect_format(),
                ..file
            });
            history
                .files
                .extend(files.filter(|file| format_filter(file.format)));
            history.searched_paths.push(path.clone());
            return Ok(history);
        }
        let worktrees = ProjectWorktrees::from_worktree(project.root());
        let mut membership_cache = HashMap::new();
        let mut is_in_project = |launch_dir: PathBuf| {
            *membership_cache
                .entry(launch_dir)
                .or_insert_with_key(|directory| worktrees.contains_directory(directory))
        };
        history.add_claude_code_transcripts(project, &mut is_in_project)?;
        for (format, store) in transcripts::list_other_session_directories()
            .into_iter()
            .filter(|(format, _)| format_filter(*format))
        {
            let mut discovered = transcripts::find_transcripts(&store, format).unwrap_or_default();
            discovered.retain(|file| {
                scope == ProjectScope::AllProjects
                    || file.find_launch_directory().is_some_and(&mut is_in_project)
            });
            history.files.extend(discovered);
            history.searched_paths.push(store);
        }
        Ok(history)
    }

    fn add_claude_code_transcripts(
        &mut self,
        project: &Project,
        mut is_in_project: impl FnMut(PathBuf) -> bool,
    ) -> Result<()> {
        let transcripts_root = get_projects_directory()
            .context("no home directory; set CLAUDE_CONFIG_DIR or pass --transcripts")?;
        if self.scope == ProjectScope::AllProjects {
            self.files.extend(
                transcripts::find_transcripts(&transcripts_root, TranscriptFormat::ClaudeCode)
                    .unwrap_or_default(),
            );
            self.searched_paths.push(transcripts_root);
            return Ok(());
        }
        let project_directory =
            transcripts_root.join(encode_directory_name(&project.roots.logical_root));
        let mut directories: Vec<_> = fs::read_dir(&transcripts_root)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path())
            .collect();
        directories.sort();
        self.searched_paths.push(project_directory.clone());
        for directory in directories {
            let discovered =
                transcripts::find_transcripts(&directory, TranscriptFormat::ClaudeCode)
                    .unwrap_or_default();
            // A session launched in a subdirectory or a worktree has a separate transcript
            // directory. Its name is a lossy encoding of the path, so the transcripts' launch
            // directory is checked.
            if directory != project_directory {
                if !discovered
                    .iter()
                    .find_map(Transcript::find_launch_directory)
                    .is_some_and(&mut is_in_project)
                {
                    continue;
                }
                self.searched_paths.push(directory);
            }
            self.files.extend(discovered);
        }
        Ok(())
    }

    /// Adds the friction log and its drain file, or else the decision log, and returns a
    /// description of the source. Only the decision log has timestamps and other projects' calls.
    pub fn add_log(&mut self, project: &Project) -> Result<String> {
        if !logged_calls::has_friction_log(project)
            || self.since.is_some()
            || self.scope == ProjectScope::AllProjects
        {
            self.logged_calls =
                logged_calls::read_fall_through_calls(project, self.scope, self.since)?;
            return Ok("the decision log".to_owned());
        }
        let mut drain = project.get_log_path().into_os_string();
        drain.push(".drain");
        for path in [drain.into(), project.get_log_path()] {
            self.files.extend(
                transcripts::find_transcripts(&path, TranscriptFormat::FrictionLog)
                    .unwrap_or_default(),
            );
        }
        Ok(format!(
            "the friction log ({})",
            project.config.friction_log_path
        ))
    }

    /// Calls `evaluate` on each replayed call in parallel, and passes each result to `aggregate` in
    /// unspecified order.
    pub fn evaluate_calls<T>(
        mut self,
        evaluate: impl Fn(&Replay) -> T + Sync,
        aggregate: impl FnMut(&T) + Send,
    ) -> Result<ReadStats> {
        let earliest = self
            .since
            .and_then(|since| SystemTime::try_from(since).ok());
        self.files.retain(|file| {
            file.modified
                .zip(earliest)
                .is_none_or(|(modified, earliest)| modified >= earliest)
        });
        let total_bytes = self.files.iter().map(|file| file.size_bytes).sum();
        let progress = ProgressBar::new("Replaying", total_bytes);
        let input = Mutex::new((
            TranscriptReader::new(self.files, self.since),
            self.logged_calls.chunks(BATCH_SIZE),
        ));
        let aggregate = Mutex::new(aggregate);
        run_in_parallel(|| -> Result<()> {
            let mut replayer = Replayer::new(self.scope)?;
            let hasher = RandomState::new();
            let mut cache = BoundedCache::new(MAX_CACHED_RESULTS);
            loop {
                let batch = {
                    let (reader, logged) = &mut *input.lock().expect("the mutex is not poisoned");
                    progress.set_position(reader.stats.byte_count);
                    reader
                        .read_next_calls()
                        .or_else(|| logged.next().map(<[_]>::to_vec))
                };
                let Some(calls) = batch else { break };
                let mut results = Vec::with_capacity(calls.len());
                for call in &calls {
                    let call_hash = hasher.hash_one(call);
                    if let Some(result) = cache.get(&call_hash) {
                        results.push(Rc::clone(result));
                        continue;
                    }
                    let result = Rc::new(replayer.replay_call(call, &evaluate));
                    cache.insert(call_hash, Rc::clone(&result));
                    results.push(result);
                }
                let aggregate = &mut *aggregate.lock().expect("the mutex is not poisoned");
                for result in &results {
                    aggregate(result);
                }
            }
            Ok(())
        })?;
        Ok(input
            .into_inner()
            .expect("the mutex is not poisoned")
            .0
            .stats)
    }
}

/// Returns an error message for each transcript in `coverage` that could not be read completely.
pub fn format_read_errors(coverage: &ReadStats) -> impl Iterator<Item = UntrustedText> {
    coverage
        .unreadable_files
        .iter()
        .map(|(path, error)| UntrustedText(format!("cannot read {}: {error}", path.display())))
}

pub fn parse_relative_time(text: &str) -> Result<Timestamp, &'static str> {
    let span: Span = text
        .parse()
        .or(Err("give a number and a unit, such as 12h, 7d or 2w"))?;
    Ok(ZonedDateTime::now()
        .checked_sub(span.abs())
        .or(Err("that is too long ago"))?
        .timestamp())
}
