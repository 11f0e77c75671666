//! The hard floor: the commands that need the user's approval while a contract is in force. The
//! safety net reports its own groups.

use std::collections::BTreeSet;
use std::io;

use super::branches::{
    Head, find_added_worktree_head, find_repository, has_known_repository, list_possible_heads,
};
use super::commits::CommitPredictor;
use crate::analysis::{Step, Trace, format_word_for_display, format_word_message};
use crate::catalog::GitInvocation;
use crate::catalog::command_line::PushArguments;
use crate::git::GitQueries;
use crate::git::repository::Repository;
use crate::git::trunks::is_trunk;
use crate::policy::call::Call;
use crate::policy::finding::Diagnostic;
use crate::policy::grant::PushContext;
use crate::policy::safety_net;

/// The maximum number of commits and pushes that are checked in one call, each with several git
/// queries. A call with more needs approval.
const MAX_CHECKED_STEP_COUNT: usize = 16;

const UNKNOWN_PUSH: &str = "may push something other than the contract's branch";

/// Returns the first command of `call` that is below the floor. `branch` may be pushed.
pub fn find_violation(call: &Call, branch: &str) -> Option<Diagnostic> {
    let script_trace = safety_net::analyze_scripts(call);
    let trace = script_trace.as_ref().unwrap_or(call.trace);
    let checker = FloorChecker {
        call,
        trace,
        branch,
        git_queries: GitQueries::with_cache(),
    };
    let (step, clause) = checker.find_violating_step()?;
    Some(Diagnostic {
        span: step.span,
        message: format!(
            "{}. The run contract never covers that, so have the user approve it.",
            format_word_message(&step.get_words().join(" "), clause)
        ),
    })
}

struct FloorChecker<'a, 'c> {
    call: &'a Call<'c>,
    trace: &'a Trace,
    branch: &'a str,
    /// Every step is checked against the repository as it is before the call.
    git_queries: GitQueries,
}

impl<'a> FloorChecker<'a, '_> {
    /// Returns the step, and a clause that says what it does.
    fn find_violating_step(&self) -> Option<(&'a Step, String)> {
        let mut checked_count = 0;
        let mut predicted_roots = BTreeSet::new();
        for step in self.trace.steps.iter().filter(|step| !step.is_unlikely) {
            let command = step.as_command_line();
            if command.can_change_remote_history(step.stdin_text.as_deref()) {
                return Some((
                    step,
                    "may merge or close a pull request, or update a remote ref".into(),
                ));
            }
            let Some(git) = step.parse_git() else {
                continue;
            };
            if git.is_indirect_push() {
                return Some((step, UNKNOWN_PUSH.into()));
            }
            let push = command.parse_push();
            let is_checked = match &push {
                Some(push) => !push.is_dry_run && !git.is_help_request(),
                None => git.can_add_commits() || !git.list_reset_branches().is_empty(),
            };
            if !is_checked {
                continue;
            }
            checked_count += 1;
            if checked_count > MAX_CHECKED_STEP_COUNT {
                return Some((step, "follows too many commits and pushes to check".into()));
            }
            let result = match &push {
                Some(push) => self.check_push(step, &git, push),
                None => self.check_commit_branch(step, &git),
            };
            match result {
                Ok(Some(clause)) => return Some((step, clause)),
                Ok(None) => {}
                Err(_) => return Some((step, "cannot be checked: a git query failed".into())),
            }
            if matches!(git.get_subcommand(), "commit" | "cherry-pick" | "revert")
                && let Some(repository) = self.find_own_repository(step)
                && predicted_roots.insert(repository.root.clone())
                && let Some(violation) = self.find_violating_commit(step, &repository)
            {
                return Some(violation);
            }
        }
        None
    }

    /// Returns the repository of `step`, if it is a worktree of the project's.
    fn find_own_repository(&self, step: &Step) -> Option<Repository> {
        if !has_known_repository(step) {
            return None;
        }
        let common_directory = Repository::open(self.call.project.root())?.common_directory;
        find_repository(step).filter(|other| other.common_directory == common_directory)
    }

    fn check_commit_branch(&self, step: &Step, git: &GitInvocation) -> io::Result<Option<String>> {
        const UNKNOWN_BRANCH: &str = "may add commits to a trunk, since its branch is unknown";
        if !has_known_repository(step) {
            // A script that commits in a directory of unknown name is nearly always a test.
            if step.script_index.is_some() {
                return Ok(None);
            }
            return Ok(Some(UNKNOWN_BRANCH.into()));
        }
        let repository = match find_added_worktree_head(self.trace, step) {
            Some(_) => Repository::open(self.call.project.root()),
            None => find_repository(step),
        };
        let Some(repository) = repository else {
            return Ok(None);
        };
        let context = PushContext::load(&self.git_queries, &repository.root)?;
        let heads = if git.can_add_commits() {
            list_possible_heads(self.call, self.trace, step, &repository, &context.refs)
        } else {
            (git.list_reset_branches().into_iter())
                .map(Head::from_name)
                .collect()
        };
        for head in heads {
            match head {
                Head::Branch(name) if is_trunk(&name, context.list_default_branches()) => {
                    let name = format_word_for_display(&name, 80);
                    return Ok(Some(format!("may add commits to the trunk `{name}`")));
                }
                Head::Unknown => return Ok(Some(UNKNOWN_BRANCH.into())),
                Head::Branch(_) | Head::Detached => {}
            }
        }
        Ok(None)
    }

    fn check_push(
        &self,
        step: &Step,
        git: &GitInvocation,
        arguments: &PushArguments,
    ) -> io::Result<Option<String>> {
        if arguments.is_deletion {
            return Ok(Some("deletes a remote ref".into()));
        }
        let Some(repository) = self.find_own_repository(step) else {
            return Ok(Some("may push from another repository".into()));
        };
        let Some(push) = git.parse_branch_push() else {
            return Ok(Some(UNKNOWN_PUSH.into()));
        };
        if (self.trace.get_steps_before(step.id).iter())
            .filter_map(Step::parse_git)
            .any(|earlier| earlier.can_change_push_settings())
        {
            return Ok(Some(UNKNOWN_PUSH.into()));
        }
        let mut context = PushContext::load(&self.git_queries, &repository.root)?;
        for head in list_possible_heads(self.call, self.trace, step, &repository, &context.refs) {
            context.refs.current_branch = None;
            if let Head::Branch(name) = head {
                let full_name = format!("refs/heads/{name}");
                context.refs.targets.entry(full_name).or_default();
                context.refs.current_branch = Some(name);
            }
            let Ok(destinations) = context.list_destinations(&push) else {
                return Ok(Some(UNKNOWN_PUSH.into()));
            };
            for name in destinations {
                if name != self.branch || is_trunk(&name, context.list_default_branches()) {
                    return Ok(Some(format!(
                        "pushes to `{}`, and the contract's branch is `{}`",
                        format_word_for_display(&name, 80),
                        format_word_for_display(self.branch, 80)
                    )));
                }
            }
        }
        Ok(None)
    }

    /// Checks the content of every commit in `repository`, from `first_commit` on.
    fn find_violating_commit(
        &self,
        first_commit: &'a Step,
        repository: &Repository,
    ) -> Option<(&'a Step, String)> {
        let Ok(mut predictor) = CommitPredictor::load(self.call.project, repository) else {
            return Some((first_commit, "commits files that cannot be listed".into()));
        };
        self.trace.steps.iter().find_map(|step| {
            let earlier_steps = self.trace.get_steps_before(step.id);
            Some((step, predictor.track_step(earlier_steps, step)?))
        })
    }
}
