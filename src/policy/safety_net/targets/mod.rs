//! Derives from a trace's effects the paths and git state that the call may destroy.

mod collisions;
mod databases;
mod discards;
mod implicit_writes;
mod paths;
mod scripts;
mod snippets;

use std::path::{Path, PathBuf};

use super::EvaluationMode;
use crate::analysis::{Step, Trace, format_word_message};
use crate::catalog::{Destination, Effect, ExecutionHost, Placeholder};
use crate::fs::resolve_symlinks;
use crate::fs::walk::{Descend, WalkBudget, WalkError};
use crate::path;
use crate::saves::planner::LossTarget;
use crate::shell::{GLOB_CHARACTERS, Span};
use paths::ResolvedPaths;
pub use scripts::ScriptTargets;
pub use snippets::resolve_snippet_path;

/// The maximum number of directory entries read to find one call's targets.
const MAX_DIRECTORY_ENTRIES: usize = 400_000;

/// The maximum number of moves and links tracked. Each target is compared with all of them.
const MAX_TRACKED_PATHS: usize = 2_000;

pub struct LossTargets {
    /// The targets that must be saved, or else approved.
    pub certain: Vec<LossTarget>,
    /// The files and directories that the call may overwrite. Only those that no workspace snapshot
    /// covers are saved.
    pub possible: Vec<PathBuf>,
    pub moved: Vec<LossTarget>,
    /// The first step that removes or discards something.
    pub first_destructive_span: Option<Span>,
    /// The span and message of the first target that cannot be resolved.
    pub unknown_target: Option<(Span, String)>,
    mode: EvaluationMode,
    budget: WalkBudget,
    /// The source and destination of each move so far.
    moves: Vec<(PathBuf, PathBuf)>,
    /// The links that the call has made so far.
    created_links: Vec<PathBuf>,
    repository_changes: discards::RepositoryChanges,
    /// Whether the latest `find` or `fd` follows symlinks.
    follows_links: bool,
    /// Whether a glob may traverse a link that the call creates, so that its matches are unknown.
    may_glob_new_link: bool,
}

impl LossTargets {
    pub fn from_trace(trace: &Trace, mode: EvaluationMode) -> Self {
        let budget = WalkBudget::with_limit(if mode == EvaluationMode::Live {
            MAX_DIRECTORY_ENTRIES
        } else {
            0
        });
        let mut targets = Self {
            certain: Vec::new(),
            possible: Vec::new(),
            moved: Vec::new(),
            first_destructive_span: None,
            unknown_target: None,
            mode,
            budget,
            moves: Vec::new(),
            created_links: Vec::new(),
            repository_changes: discards::RepositoryChanges::default(),
            follows_links: false,
            may_glob_new_link: false,
        };
        let mut unordered_ranges = trace.unordered_ranges.iter().peekable();
        for (index, step) in trace.steps.iter().enumerate() {
            targets.add_step(step);
            targets.add_snippet_targets(&trace.steps[..index], step);
            targets.add_changed_databases(&trace.steps[..index], step);
            // In a loop, an earlier step also comes after a later one.
            while let Some(range) = unordered_ranges.next_if(|range| range.end <= index + 1) {
                let steps = &trace.steps[range.clone()];
                if steps.len() < MAX_TRACKED_PATHS
                    && (!targets.moves.is_empty() || targets.repository_changes.changes_repository)
                    && steps.len() > 1
                {
                    steps
                        .iter()
                        .filter(|step| !step.as_command_line().is_move())
                        .for_each(|step| targets.add_step(step));
                }
            }
        }
        if let Some(span) = trace.unevaluated_span {
            let message = "the command launches others beyond the limits of the analysis, so what it would \
                           destroy is unknown. Simplify it, or have the user approve it.";
            targets.unknown_target.get_or_insert((span, message.into()));
        }
        targets.add_move_collisions(trace);
        targets.add_separated_databases();
        if mode == EvaluationMode::Replay {
            targets.certain.clear();
            targets.possible.clear();
        }
        targets
    }

    fn add_step(&mut self, step: &Step) {
        if step.machine != ExecutionHost::Local {
            return;
        } else if step.is_unlikely {
            return self.add_removals_after_failed_cd(step);
        }
        if let Some(follows_symlinks) = step.as_command_line().is_traversal_following_symlinks() {
            self.follows_links = follows_symlinks;
        }
        let first_target_index = self.certain.len();
        let mut effects = step.effects.side_effects.iter().peekable();
        while let Some(effect) = effects.next() {
            match effect {
                Effect::Remove(word) if matches!(effects.peek(), Some(Effect::CopyOrMove { source, .. }) if source == word) => {
                    while let Some(Effect::CopyOrMove {
                        source,
                        destination,
                    }) = effects.next_if(|next| matches!(next, Effect::CopyOrMove { .. }))
                    {
                        self.add_move(step, source, destination);
                    }
                }
                Effect::Remove(word) => self.add_removal(step, word, |_| true),
                // `Unlink` does not remove a non-empty directory.
                Effect::Unlink(word) => self.add_removal(step, word, |path| {
                    path.is_symlink()
                        || path
                            .read_dir()
                            .ok()
                            .is_none_or(|mut entries| entries.next().is_none())
                }),
                Effect::RemoveListed(listing) => self.add_listed_removals(step, listing),
                Effect::Overwrite(word) => self.add_overwrite(step, word),
                Effect::CopyOrMove {
                    source,
                    destination,
                } => drop(self.add_copy(step, source, destination)),
                Effect::Discard(discard, condition) => self.add_discard(step, discard, condition),
                Effect::Expand { word, directories } => {
                    self.may_glob_new_link |= self.may_enter_new_link(step, word, directories)
                }
                _ => {}
            }
        }
        self.add_implicit_writes(step, first_target_index);
        if self.created_links.len() < MAX_TRACKED_PATHS
            && let Some(link) = step
                .as_command_line()
                .find_created_link(|source| step.resolve_path(source).is_symlink())
        {
            self.created_links.push(step.resolve_path(&link.text));
        }
        self.repository_changes.record_step(step);
    }

    /// Adds the removals of `step` as possible targets. `mkdir /out; cd /out; rm -rf *` empties the
    /// current directory if `mkdir` fails, which is too unlikely to justify an ask.
    fn add_removals_after_failed_cd(&mut self, step: &Step) {
        if !step.as_command_line().is_remove() {
            return;
        }
        for effect in &step.effects.side_effects {
            if let Effect::Remove(word) | Effect::Unlink(word) = effect
                && let Some(resolved) = self
                    .resolve_word(step, word)
                    .filter(|resolved| resolved.is_exact)
            {
                self.possible.extend(resolved.paths);
            }
        }
    }

    fn record_unknown_target(&mut self, step: &Step, reason: &str) {
        let subject = format_word_message(&step.get_words().join(" "), reason);
        self.unknown_target.get_or_insert_with(|| {
            (
                step.span,
                format!("{subject}. Spell the path out, or have the user approve it."),
            )
        });
    }

    /// Adds as removed the source of each earlier move whose destination overlaps `path`.
    fn add_overlapping_moves(&mut self, path: &Path) {
        let path = path::normalize_lexically(path);
        let lost_moves = self.moves.extract_if(.., |(_, destination_path)| {
            destination_path.starts_with(&path) || path.starts_with(&*destination_path)
        });
        self.certain
            .extend(lost_moves.map(|(source, _)| LossTarget::Remove(source)));
    }

    /// Returns true if `path` traverses a link that the call creates.
    fn is_behind_new_link(&self, path: &Path, word: &str) -> bool {
        let is_entered = word.ends_with('/') || path.as_os_str().as_encoded_bytes().ends_with(b"/");
        let path = path::normalize_lexically(path);
        self.created_links
            .iter()
            .any(|link| path.starts_with(link) && !link.is_dir() && (path != *link || is_entered))
    }

    fn may_enter_new_link(&self, step: &Step, glob: &str, searched: &[String]) -> bool {
        if !glob
            .rsplit_once('/')
            .is_some_and(|(directories, _)| directories.contains(GLOB_CHARACTERS))
        {
            return false;
        }
        self.created_links.iter().any(|link| {
            !link.is_dir()
                && searched.iter().any(|directory| {
                    path::normalize_lexically(link).parent()
                        == Some(&path::normalize_lexically(&step.resolve_path(directory)))
                })
        })
    }

    fn add_removal(&mut self, step: &Step, word: &str, can_remove: fn(&Path) -> bool) {
        self.first_destructive_span.get_or_insert(step.span);
        let ResolvedPaths {
            paths,
            literal_prefix,
            is_exact,
        } = match self.resolve_word(step, word) {
            Some(resolved)
                if !self.may_glob_new_link
                    && !self.is_behind_new_link(&resolved.literal_prefix, word) =>
            {
                resolved
            }
            _ if paths::is_build_artifact(word)
                || step.as_command_line().is_empty_directory_removal() =>
            {
                return;
            }
            _ => {
                return self
                    .record_unknown_target(step, "removes a path that cannot be worked out ahead");
            }
        };
        if self.repository_changes.changes_repository
            && (literal_prefix.ends_with(".git/objects") || literal_prefix.ends_with(".git/refs"))
        {
            self.record_unknown_target(
                step,
                "removes part of a repository that the call itself changes",
            );
        }
        self.add_overlapping_moves(&literal_prefix);
        // A non-literal word may name a file at any depth, and a listed name may be parsed as `-r`.
        let removes_all = !is_exact
            || (step.file_listing.is_some()
                && paths
                    .iter()
                    .filter_map(|path| path.file_name())
                    .any(|name| name.as_encoded_bytes().starts_with(b"-")));
        for path in paths {
            if removes_all || can_remove(&path) {
                self.check_junction_traversal(step, &path);
                self.certain.push(LossTarget::Remove(path));
            } else {
                // An earlier command may have emptied it.
                self.moved.push(LossTarget::Directory(path));
            }
        }
    }

    /// Records an unknown target if `step` is a Windows tool that may follow a junction out of
    /// `root`.
    fn check_junction_traversal(&mut self, step: &Step, root: &Path) {
        if step.as_command_line().can_follow_junctions() && self.has_external_link(root) {
            self.record_unknown_target(
                step,
                "removes a tree with a link that leads out of it, which it may follow",
            );
        }
    }

    fn has_external_link(&self, root: &Path) -> bool {
        let resolved_root = resolve_symlinks(root);
        let mut has_link = root.is_symlink() && root.is_dir();
        // A tree that exceeds the walk budget also exceeds the save budget.
        let _ = self.budget.walk_directory::<WalkError>(root, |entry| {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                let link = entry.path();
                has_link |= link.is_symlink()
                    && link.is_dir()
                    && !resolve_symlinks(&link).starts_with(&resolved_root);
            }
            Ok(if has_link { Descend::No } else { Descend::Yes })
        });
        has_link
    }

    fn add_overwrite(&mut self, step: &Step, word: &str) {
        let Some(ResolvedPaths {
            paths,
            literal_prefix,
            is_exact,
        }) = self.resolve_word(step, word)
        else {
            return;
        };
        if self
            .created_links
            .contains(&path::normalize_lexically(&literal_prefix))
            || self.is_behind_new_link(&literal_prefix, word)
        {
            self.record_unknown_target(step, "writes through a link that the call itself makes");
        }
        self.add_overlapping_moves(&literal_prefix);
        // A program that is given a directory cannot overwrite it, though it may write into it.
        for path in paths {
            if is_exact && !path.is_dir() {
                self.certain.push(LossTarget::Overwrite(path));
            } else {
                self.possible.push(path);
            }
        }
    }

    /// Adds the paths that a copy or move of `source` to `destination` overwrites. Returns each
    /// source path with its destination path.
    fn add_copy(
        &mut self,
        step: &Step,
        source: &str,
        destination: &Destination,
    ) -> Option<Vec<(PathBuf, PathBuf)>> {
        let (Destination::Exact(word)
        | Destination::Inside(word)
        | Destination::ExactOrInside(word)) = destination;
        let sources = self.resolve_word(step, source);
        let mut copies = Vec::new();
        let Some(targets) = self
            .resolve_word(step, word)
            .filter(|targets| targets.is_exact)
        else {
            self.add_overwrite(step, word);
            return None;
        };
        for target in &targets.paths {
            let is_inside = match destination {
                Destination::Exact(_) => false,
                Destination::Inside(_) => true,
                Destination::ExactOrInside(_) => target.is_dir() || word.ends_with('/'),
            };
            let Some(sources) = sources.as_ref() else {
                self.add_overwrite(
                    step,
                    &if is_inside {
                        format!("{word}/{}", Placeholder::Unknown)
                    } else {
                        word.clone()
                    },
                );
                return None;
            };
            for source in &sources.paths {
                // An earlier command may create matches for a glob that has none yet.
                let is_unmatched = source.to_string_lossy().contains(GLOB_CHARACTERS)
                    && source.parent().is_some_and(|parent| !parent.exists());
                if is_unmatched && is_inside {
                    self.possible.push(target.clone());
                }
                let destination_path = match source.file_name() {
                    Some(name) if is_inside => target.join(name),
                    _ => target.clone(),
                };
                self.add_destination(source, &destination_path);
                copies.push((source.clone(), destination_path));
            }
            // With several sources it is a directory or an error, and an earlier command may make or remove it.
            if is_inside && !target.is_dir() {
                self.certain.push(LossTarget::Overwrite(target.clone()));
            }
        }
        Some(copies)
    }

    /// Adds the paths that copying `source` to `destination_path` overwrites. In an existing
    /// directory, those are the names present in both.
    fn add_destination(&mut self, source: &Path, destination_path: &Path) {
        if !destination_path.is_dir() {
            self.add_overlapping_moves(destination_path);
            return self
                .certain
                .push(LossTarget::Overwrite(destination_path.to_owned()));
        }
        self.moved
            .push(LossTarget::Directory(destination_path.to_owned()));
        let mut overwritten = Vec::new();
        let mut merged_directories = Vec::new();
        let walk_result = self.budget.walk_directory::<WalkError>(source, |entry| {
            let path =
                destination_path.join(entry.path().strip_prefix(source).unwrap_or(Path::new("")));
            if path.is_dir() {
                merged_directories.push(LossTarget::Directory(path));
                return Ok(Descend::Yes);
            }
            if path.symlink_metadata().is_ok() {
                overwritten.push(LossTarget::Overwrite(path));
            }
            Ok(Descend::No)
        });
        self.certain.extend(overwritten);
        self.moved.extend(merged_directories);
        // Files that an earlier command creates in `source` do not exist yet.
        if walk_result.is_err() || !source.exists() {
            self.certain
                .push(LossTarget::Overwrite(destination_path.to_owned()));
        }
    }

    fn add_move(&mut self, step: &Step, source: &str, destination: &Destination) {
        let Some(copies) = self.add_copy(step, source, destination) else {
            let (Destination::Exact(word)
            | Destination::Inside(word)
            | Destination::ExactOrInside(word)) = destination;
            match self.resolve_word(step, word) {
                Some(resolved) => self
                    .certain
                    .extend(resolved.paths.into_iter().map(LossTarget::Overwrite)),
                None => self.record_unknown_target(
                    step,
                    "moves a file to a path that cannot be worked out ahead",
                ),
            }
            let sources = self
                .resolve_word(step, source)
                .into_iter()
                .flat_map(|resolved| resolved.paths);
            return self.moved.extend(sources.map(LossTarget::Moved));
        };
        for (source, destination_path) in copies {
            let normalized_source = path::normalize_lexically(&source);
            let normalized_destination = path::normalize_lexically(&destination_path);
            // If several files are moved to one path, only the last remains.
            if !destination_path.is_dir() {
                self.add_overlapping_moves(&normalized_destination);
            }
            if source.is_symlink() && self.created_links.len() < MAX_TRACKED_PATHS {
                self.created_links.push(normalized_destination.clone());
            }
            let earlier_moves = self.moves.iter_mut().filter(|(_, destination_path)| {
                destination_path.starts_with(&normalized_source)
                    || normalized_source.starts_with(destination_path)
            });
            let chained_moves = Vec::from_iter(
                earlier_moves.map(|(origin, _)| (origin.clone(), normalized_destination.clone())),
            );
            if self.moves.len() >= MAX_TRACKED_PATHS
                || paths::is_disposable_destination(&normalized_destination, &normalized_source)
            {
                self.certain.extend(
                    chained_moves
                        .into_iter()
                        .map(|(origin, _)| origin)
                        .chain([source])
                        .map(LossTarget::Remove),
                );
            } else {
                self.moved.push(LossTarget::Moved(source.clone()));
                self.moves.extend(
                    chained_moves
                        .into_iter()
                        .chain([(source, normalized_destination)]),
                );
            }
        }
    }
}
