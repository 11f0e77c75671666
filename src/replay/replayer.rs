//! Evaluates a past call with the guard and the harness model, under its project's current
//! configuration. Nothing is executed or logged.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::history::ProjectScope;
use super::parse_for_model;
use crate::config::{GrantLevel, GrantLevels, Profile};
use crate::fs::ResolutionCache;
use crate::git::GitQueries;
use crate::harness::claude_code::MAX_ANALYZED_COMMAND_CHARS;
use crate::harness::claude_code::model::{ModelInput, PromptModel};
use crate::harness::claude_code::settings::Settings;
use crate::harness::transcripts::RecordedCall;
use crate::harness::{SandboxSettings, Session, ShellRequest};
use crate::path;
use crate::policy::{
    self, Decision, EvaluationScope, GrantObstacle, GrantingLevels, PolicyContext, RequestEvaluator,
};
use crate::project::Project;
use crate::shell::Script;
use crate::workspace::{Checkout, Roots};

/// The maximum number of projects that stay loaded.
const MAX_CACHED_CONTEXTS: usize = 64;

type SessionDirectory = Option<Arc<Path>>;

pub struct Replayer {
    current_roots: Roots,
    scope: ProjectScope,
    /// One cache for all replayed calls.
    git_queries: GitQueries,
    /// Keyed by the session's launch directory and working directory.
    contexts: HashMap<(SessionDirectory, SessionDirectory), ReplayContext>,
    _resolution_cache: ResolutionCache,
}

struct ReplayContext {
    project: Project,
    cwd: PathBuf,
    /// The root of the checkout that the session ran in, if it is mapped to the current one.
    original_root: Option<String>,
}

/// A past call with the project and directory in which to evaluate it.
pub struct Replay<'a, 'e> {
    pub project: &'a Project,
    pub cwd: &'a Path,
    pub command: &'a str,
    pub past_call: &'a RecordedCall,
    evaluator: &'a RequestEvaluator<'e>,
}

impl Replayer {
    pub fn new(scope: ProjectScope) -> Result<Self> {
        Ok(Self {
            current_roots: Project::open()?.roots,
            scope,
            git_queries: GitQueries::with_cache(),
            contexts: HashMap::new(),
            _resolution_cache: ResolutionCache::enable(),
        })
    }

    /// Analyzes `past_call`, and passes its replay to `evaluate`.
    pub fn replay_call<T>(
        &mut self,
        past_call: &RecordedCall,
        evaluate: impl FnOnce(&Replay) -> T,
    ) -> T {
        if self.contexts.len() >= MAX_CACHED_CONTEXTS {
            self.contexts.clear();
        }
        let context = match self.contexts.entry((
            past_call.session.launch_dir.clone(),
            past_call.session.cwd.clone(),
        )) {
            Entry::Occupied(occupied) => occupied.into_mut(),
            Entry::Vacant(vacant) => {
                let current_root = self.current_roots.logical_root.as_path();
                let [launch_dir, cwd] = [&vacant.key().0, &vacant.key().1].map(|dir| {
                    dir.as_deref()
                        .filter(|dir| dir.has_root())
                        .unwrap_or(current_root)
                });
                let context = ReplayContext::from_session(
                    launch_dir,
                    cwd,
                    &self.current_roots,
                    self.scope,
                    &self.git_queries,
                );
                vacant.insert(context)
            }
        };
        let command: Cow<str> = match &context.original_root {
            Some(original_root) => replace_path_prefix(
                &past_call.command,
                original_root,
                &path::to_slash_string(&self.current_roots.logical_root),
            )
            .into(),
            None => past_call.command.as_str().into(),
        };
        let ReplayContext { project, cwd, .. } = &*context;
        let request = ShellRequest {
            command: &command,
            ..past_call.as_request()
        };
        let policy_context = PolicyContext::new(project, cwd, Profile::Quiet);
        policy::with_evaluator(policy_context, request, |evaluator| {
            evaluate(&Replay {
                project,
                cwd,
                command: &command,
                past_call,
                evaluator,
            })
        })
    }
}

impl ReplayContext {
    fn from_session(
        launch_dir: &Path,
        cwd: &Path,
        current_roots: &Roots,
        scope: ProjectScope,
        git_queries: &GitQueries,
    ) -> Self {
        let session_roots = Roots::find(None, launch_dir);
        if scope == ProjectScope::AllProjects
            || session_roots.get_main_worktree_root() == current_roots.get_main_worktree_root()
        {
            return Self {
                project: open_project(launch_dir, cwd, git_queries),
                cwd: cwd.to_owned(),
                original_root: None,
            };
        }
        // Transcripts from another clone or machine are mapped to the current checkout.
        let is_checkout = session_roots.checkout != Checkout::NoRepository || !launch_dir.exists();
        let cwd = match cwd.strip_prefix(&session_roots.logical_root) {
            Ok(relative_path) if is_checkout => {
                path::normalize_lexically(&current_roots.logical_root.join(relative_path))
            }
            _ => cwd.to_owned(),
        };
        Self {
            project: open_project(&current_roots.logical_root, &cwd, git_queries),
            cwd,
            original_root: if is_checkout {
                Some(path::to_slash_string(&session_roots.logical_root))
            } else {
                None
            },
        }
    }
}

/// Returns `command` with the path prefix `from` replaced by `to`.
fn replace_path_prefix(command: &str, from: &str, to: &str) -> String {
    let mut result = String::new();
    let mut copied_length = 0;
    for (start, _) in command.match_indices(from) {
        let end = start + from.len();
        if !command[..start].ends_with(is_file_name_char)
            && !command[end..].starts_with(is_file_name_char)
        {
            result.extend([&command[copied_length..start], to]);
            copied_length = end;
        }
    }
    result + &command[copied_length..]
}

fn is_file_name_char(c: char) -> bool {
    c.is_alphanumeric() || "._-".contains(c)
}

/// Opens the project at `launch_dir`. As in the hook, an invalid knob file disables its grants
/// instead of failing, so other projects' counts are unaffected.
fn open_project(launch_dir: &Path, cwd: &Path, git_queries: &GitQueries) -> Project {
    Project::load_ignoring_errors(Some(launch_dir.to_owned()), cwd)
        .with_session(Session::Assumed)
        .with_git_queries(git_queries.clone())
}

impl Replay<'_, '_> {
    pub fn to_request(&self) -> ShellRequest<'_> {
        ShellRequest {
            command: self.command,
            ..self.past_call.as_request()
        }
    }

    /// Passes the syntax tree of `command`, the call's own or a respelling, to `callback`.
    pub fn with_model_script<T>(&self, command: &str, callback: impl FnOnce(&Script) -> T) -> T {
        match self.evaluator.get_script() {
            Some(script)
                if command == self.command && command.len() <= MAX_ANALYZED_COMMAND_CHARS =>
            {
                callback(script)
            }
            _ => callback(&parse_for_model(self.past_call.shell, command)),
        }
    }

    pub fn decide(&self, profile: Profile) -> Decision {
        let context = self.evaluator.build_context(profile);
        self.evaluator
            .decide_request(context, EvaluationScope::Replay)
    }

    /// Decides the call under the quiet profile, as if the level `sandboxed` and the settings that
    /// it requires were in force.
    pub fn decide_in_sandbox(&self) -> Decision {
        let mut context = self
            .evaluator
            .build_context(Profile::Quiet)
            .with_added_levels(GrantLevels::NONE.with_level(GrantLevel::Sandboxed));
        context.sandbox_settings = SandboxSettings::Assumed;
        self.evaluator
            .decide_request(context, EvaluationScope::Replay)
    }

    /// Like [`Self::decide`], and also returns the obstacle of a call that is left to the harness.
    pub fn decide_with_obstacle(&self, profile: Profile) -> (Decision, Option<GrantObstacle>) {
        let context = self.evaluator.build_context(profile);
        let results = self
            .evaluator
            .evaluate_stages(context, EvaluationScope::AttributedReplay);
        (results.combine_results().0, results.replay_obstacle)
    }

    pub fn find_granting_levels(&self) -> Option<GrantingLevels> {
        policy::find_granting_levels(self.evaluator, EvaluationScope::Replay)
    }

    /// Applies [`policy::find_missing_entries`] to `command`, the call's own or a respelling.
    pub fn find_missing_entries(
        &self,
        command: &str,
    ) -> Result<Vec<Vec<String>>, Option<GrantObstacle>> {
        if command == self.command {
            return policy::find_missing_entries(self.evaluator);
        }
        let request = ShellRequest {
            command,
            ..self.to_request()
        };
        policy::with_evaluator(
            self.evaluator.context,
            request,
            policy::find_missing_entries,
        )
    }

    pub fn build_model(&self) -> PromptModel<'_> {
        self.build_model_with_settings(self.project.settings())
    }

    pub fn build_model_with_settings<'s>(&'s self, settings: &'s Settings) -> PromptModel<'s> {
        let Roots {
            root, logical_root, ..
        } = &self.project.roots;
        let root = if self.cwd.starts_with(root) {
            root
        } else {
            logical_root
        };
        PromptModel::new(&ModelInput {
            settings,
            root,
            cwd: self.cwd,
            mode: self.past_call.session.mode,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prefix_replacement_matches_whole_components() {
        assert_eq!(
            replace_path_prefix("cd /a && cat /a/b '/a' /ab x/a", "/a", "/z"),
            "cd /z && cat /z/b '/z' /ab x/a"
        );
    }
}
