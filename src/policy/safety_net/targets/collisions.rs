//! Detects moves that may give several files one name, where a source or the destination is not
//! fully known. Only the last file remains. `LossTargets::add_move` compares the moves whose paths
//! are all known.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::LossTargets;
use crate::analysis::{Step, Trace};
use crate::catalog::{Destination, Effect, ExecutionHost, LauncherKind, SymbolicText};
use crate::saves::planner::LossTarget;
use crate::shell::Shell;

/// The first source that was moved to each destination path. A key may contain an unknown placeholder.
type SourceByDestination = HashMap<PathBuf, PathBuf>;

impl LossTargets {
    /// Adds the sources that another move of `trace` may overwrite.
    pub(super) fn add_move_collisions(&mut self, trace: &Trace) {
        let mut earlier_moves = SourceByDestination::new();
        for (index, step) in trace.steps.iter().enumerate() {
            if step.machine != ExecutionHost::Local || step.is_unlikely {
                continue;
            }
            for effects in step.effects.side_effects.windows(2) {
                let [
                    Effect::Remove(removed),
                    Effect::CopyOrMove {
                        source,
                        destination,
                    },
                ] = effects
                else {
                    continue;
                };
                if removed != source {
                    continue;
                }
                if step.as_command_line().is_no_clobber_move() {
                    break;
                }
                if may_name_several_files(trace, index, source) {
                    self.add_unknown_sources(step, source, destination);
                }
                self.add_known_sources(step, source, destination, &mut earlier_moves);
            }
        }
    }

    /// Adds the targets of a `source` that expands to several files which cannot be listed.
    fn add_unknown_sources(&mut self, step: &Step, source: &str, destination: &Destination) {
        let sources = self.resolve_word(step, source);
        // A destination that is derived from a listed name differs for each source.
        if sources.as_ref().is_some_and(|sources| sources.is_exact)
            || get_destination_word(destination).has_listed_entry()
        {
            return;
        }
        let is_directory = is_directory(step, destination);
        match sources {
            // The entries of one directory have distinct names.
            Some(_) if is_directory => {}
            Some(sources) => {
                for path in sources.paths {
                    self.add_removal_without_repository(path);
                }
            }
            // Two sources collide in a directory only if their file names are equal, and a PowerShell value
            // is usually one path. Neither justifies an ask.
            None if is_directory || step.shell == Shell::PowerShell => {}
            None => {
                self.record_unknown_target(step, "may move several unknown files onto one name")
            }
        }
    }

    /// Handles a `source` whose files are known, where the destination may be the same path for each.
    fn add_known_sources(
        &mut self,
        step: &Step,
        source: &str,
        destination: &Destination,
        earlier_moves: &mut SourceByDestination,
    ) {
        let word = get_destination_word(destination);
        let destination_path = step.resolve_path(word);
        // The trace expands `echo a b | xargs -I{} mv {} c` into one step, `mv a b c`.
        let is_batch = step.launcher_kind == LauncherKind::Batch
            && !word.ends_with('/')
            && !destination_path.is_dir();
        let is_unknown = destination_path.to_string_lossy().has_unlisted_unknown();
        if word.has_listed_entry() || !(is_unknown || is_batch) {
            return;
        }
        let Some(sources) = self
            .resolve_word(step, source)
            .filter(|sources| sources.is_exact)
        else {
            return;
        };
        let keeps_file_name = !is_batch && is_directory(step, destination);
        for path in sources.paths {
            let final_path = match path.file_name() {
                Some(name) if keeps_file_name => destination_path.join(name),
                _ => destination_path.clone(),
            };
            let first_source = earlier_moves
                .entry(final_path)
                .or_insert_with(|| path.clone());
            if *first_source != path {
                self.certain
                    .extend([first_source.clone(), path].map(LossTarget::Remove));
            }
        }
    }

    /// Adds the removal of `path` except its `.git`, which a wildcard does not move and which would
    /// exhaust the save budget.
    fn add_removal_without_repository(&mut self, path: PathBuf) {
        match self.budget.read_entries(&path) {
            Ok(entries) if path.join(".git").exists() => {
                let paths = entries
                    .iter()
                    .map(|entry| entry.path())
                    .filter(|path| !path.ends_with(".git"));
                self.certain.extend(paths.map(LossTarget::Remove));
            }
            _ => self.certain.push(LossTarget::Remove(path)),
        }
    }
}

fn get_destination_word(destination: &Destination) -> &str {
    let (Destination::Exact(word) | Destination::Inside(word) | Destination::ExactOrInside(word)) =
        destination;
    word
}

/// Returns true if the move puts its source inside `destination`, or else fails.
fn is_directory(step: &Step, destination: &Destination) -> bool {
    match destination {
        Destination::Exact(_) => false,
        Destination::Inside(_) => true,
        Destination::ExactOrInside(word) => {
            word.ends_with('/') || Path::is_dir(&step.resolve_path(word))
        }
    }
}

/// Returns true if `source`, in the step at `index`, may expand to more than one file that existed
/// before the call.
fn may_name_several_files(trace: &Trace, index: usize, source: &str) -> bool {
    let step = &trace.steps[index];
    if source.is_fully_known() {
        return false;
    }
    if source.has_listed_entry() || step.as_command_line().has_builtin_wildcard_expansion() {
        return true;
    }
    let Some(body) = trace
        .unbounded_loops
        .iter()
        .find(|body| body.contains(&index))
    else {
        return false;
    };
    // In `jq … > "$tmp" && mv "$tmp" state.json`, each iteration creates the file that it moves.
    let mut earlier_effects = trace.steps[body.start..index]
        .iter()
        .flat_map(|step| &step.effects.side_effects);
    !earlier_effects.any(|effect| matches!(effect, Effect::Overwrite(word) if word == source))
}
