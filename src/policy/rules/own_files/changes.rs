//! Finds the guard's files that a step may change.

use std::path::Path;

use super::MAX_PATH_COUNT;
use crate::analysis::Step;
use crate::catalog::discard::Discard;
use crate::catalog::roles::{ProgramRole, get_role};
use crate::catalog::{
    Destination, Effect, EntryTest, EntryType, Filter, Language, Listing, Source, SymbolicText,
    TruthValue, UnverifiedReason,
};
use crate::fs::resolve_symlinks;
use crate::harness::patch;
use crate::path;
use crate::policy::stdin_sources;
use crate::project::{GuardFileKind, GuardFiles, Project};
use crate::word_set::WordSet;
use crate::workspace::protected_paths::find_guard_file_fragment;

/// The maximum number of files read as patches. Any argument of a patch command may be one.
const MAX_PATCH_FILES: usize = 16;

/// Programs with no catalog entry that only display a file.
const VIEWER_PROGRAMS: WordSet = WordSet::new("bat batcat less more most glow");

pub(super) fn find_changed_guard_file(
    guard_files: &GuardFiles,
    step: &Step,
    effect: &Effect,
) -> Option<(String, GuardFileKind)> {
    let (word, kind) = match effect {
        Effect::Append(word)
        | Effect::Overwrite(word)
        | Effect::Unlink(word)
        | Effect::Remove(word)
            if word.is_listed_entry() =>
        {
            return step
                .file_listing
                .as_ref()
                .and_then(|names| find_listed_guard_file(guard_files, &names.listing, &names.cwd));
        }
        Effect::Create(word)
        | Effect::Append(word)
        | Effect::Overwrite(word)
        | Effect::Unlink(word) => (word, guard_files.classify_target(&step.resolve_path(word))),
        Effect::Remove(word) => {
            let direct_match = guard_files.classify_target(&step.resolve_path(word));
            if direct_match.is_none()
                && let Some((file, kind)) = guard_files
                    .list_descendants(&step.resolve_path(word))
                    .find(|(file, _)| file.exists())
            {
                return Some((path::to_slash_string(file), *kind));
            }
            (word, direct_match)
        }
        Effect::RemoveListed(listing) => {
            return find_listed_guard_file(guard_files, listing, &step.resolve_path("."));
        }
        Effect::CopyOrMove {
            source,
            destination:
                Destination::Exact(word) | Destination::Inside(word) | Destination::ExactOrInside(word),
        } => {
            let name = source
                .trim_end_matches('/')
                .rsplit('/')
                .next()
                .unwrap_or(source);
            let source_path = step.resolve_path(source);
            let destination = step.resolve_path(word);
            let child_path = step.resolve_path(&format!("{word}/{name}"));
            let candidates = [
                guard_files.classify_target(&destination),
                if destination.is_dir() {
                    guard_files.classify_target(&child_path)
                } else {
                    None
                },
                find_copied_guard_file(guard_files, &source_path, &destination),
                find_copied_guard_file(guard_files, &source_path, &child_path),
            ];
            (
                word,
                candidates
                    .into_iter()
                    .flatten()
                    .min_by_key(|kind| *kind != GuardFileKind::Approvals),
            )
        }
        _ => return None,
    };
    match kind {
        Some(kind) => Some((word.clone(), kind)),
        None if word.has_unknown() => {
            find_guard_file_fragment(word).map(|(_, kind)| (word.clone(), kind))
        }
        None => None,
    }
}

/// Returns a guard file that is a root of `listing`, or that `listing` is certain to output.
fn find_listed_guard_file(
    guard_files: &GuardFiles,
    listing: &Listing,
    cwd: &Path,
) -> Option<(String, GuardFileKind)> {
    for root in listing.roots.iter().take(MAX_PATH_COUNT) {
        let root_path = resolve_symlinks(&cwd.join(root));
        if let Some(kind) = guard_files.classify_target(&root_path) {
            return Some((root.clone(), kind));
        }
        for (file, kind) in guard_files.list_descendants(&root_path) {
            if let Ok(relative_path) = file.strip_prefix(&root_path)
                && file.is_file()
                && evaluate_filter(&listing.output_filter, root, relative_path, EntryType::File)
                    == TruthValue::Yes
                && relative_path.ancestors().skip(1).all(|directory| {
                    evaluate_filter(
                        &listing.descend_filter,
                        root,
                        directory,
                        EntryType::Directory,
                    ) != TruthValue::No
                })
            {
                return Some((format_listed_path(root, relative_path), *kind));
            }
        }
    }
    None
}

/// Evaluates `filter` for an entry of `entry_type` at `relative_path` under `root`.
fn evaluate_filter(
    filter: &Filter,
    root: &str,
    relative_path: &Path,
    entry_type: EntryType,
) -> TruthValue {
    filter.evaluate(&mut |test| match test {
        EntryTest::Name(glob) => glob.matches(
            &relative_path
                .file_name()
                .unwrap_or_default()
                .to_string_lossy(),
        ),
        EntryTest::PrintedPath(glob) => glob.matches(&format_listed_path(root, relative_path)),
        EntryTest::Type(expected) => (*expected == entry_type).into(),
        EntryTest::DepthLessThan(depth) => (relative_path.components().count() < *depth).into(),
        _ => TruthValue::Maybe,
    })
}

fn format_listed_path(root: &str, relative_path: &Path) -> String {
    format!(
        "{}/{}",
        root.trim_end_matches('/'),
        path::to_slash_string(relative_path)
    )
}

/// Returns the kind of a guard file that copying the directory `source` to `destination` overwrites.
/// The approvals take precedence.
fn find_copied_guard_file(
    guard_files: &GuardFiles,
    source: &Path,
    destination: &Path,
) -> Option<GuardFileKind> {
    guard_files
        .list_descendants(destination)
        .filter(|(file, _)| {
            file.strip_prefix(destination)
                .is_ok_and(|relative_path| source.join(relative_path).exists())
        })
        .map(|(_, kind)| *kind)
        .min_by_key(|kind| *kind != GuardFileKind::Approvals)
}

/// Returns the changes to the files that the git command in `step` names. A whole-tree command
/// names none.
pub(super) fn list_git_changes(step: &Step) -> Vec<Effect> {
    if step.effects.unverified_reason.is_none() {
        return Vec::new();
    }
    let Some(git) = step.parse_git() else {
        return Vec::new();
    };
    let words = git.subcommand_args.iter().map(|word| word.text.clone());
    match git.get_subcommand() {
        "rm" if !git.is_dry_run() && !git.parse_subcommand_args().has("--cached") => {
            words.skip(1).map(Effect::Remove).collect()
        }
        "config" => words.skip(1).map(Effect::Overwrite).collect(),
        _ => {
            let pathspecs = step
                .effects
                .side_effects
                .iter()
                .flat_map(|effect| match effect {
                    Effect::Discard(Discard::Changes { pathspecs, .. }, _) => pathspecs.as_slice(),
                    _ => &[],
                });
            pathspecs.cloned().map(Effect::Overwrite).collect()
        }
    }
}

/// Returns the guard files that a patch applied by `step` changes. The patch may be inline or in a
/// file.
pub(super) fn list_patched_guard_files(
    project: &Project,
    earlier_steps: &[Step],
    step: &Step,
) -> Vec<(String, GuardFileKind)> {
    let parse_paths = match step.get_program_name() {
        "apply_patch" | "applypatch" => patch::list_patched_files,
        "patch" => parse_diff_paths,
        _ if step.parse_git().is_some_and(|git| {
            WordSet::new("apply am").contains(git.get_subcommand()) && !git.is_dry_run()
        }) =>
        {
            parse_diff_paths
        }
        _ => return Vec::new(),
    };
    let words = step.get_args().iter().map(|word| word.text.as_str());
    let argument_paths = words
        .clone()
        .map(|word| step.resolve_path(word.trim_prefix("--input=")));
    let upstream_steps = earlier_steps
        .get(step.upstream_steps.clone())
        .unwrap_or_default();
    let files = argument_paths
        .chain(stdin_sources::list_forwarded_files(upstream_steps))
        .take(MAX_PATCH_FILES);
    let file_texts = Vec::from_iter(
        files.filter_map(|file| stdin_sources::read_file_text(earlier_steps, &file)),
    );
    let texts = words
        .chain(step.stdin_text.as_deref())
        .chain(file_texts.iter().map(|text| &**text));
    let changed = texts.flat_map(parse_paths).take(MAX_PATH_COUNT);
    changed
        .filter_map(|file| {
            Some((
                file.to_owned(),
                project
                    .guard_files()
                    .classify_target(&step.resolve_path(file))?,
            ))
        })
        .collect()
}

fn parse_diff_paths(diff: &str) -> Vec<&str> {
    let mut files = Vec::new();
    for line in diff.lines() {
        let header = ["+++ ", "--- ", "rename from ", "rename to "]
            .iter()
            .find_map(|prefix| line.strip_prefix(prefix));
        if let Some(file) = header.and_then(|header| header.split('\t').next()) {
            files.push(
                file.strip_prefix("a/")
                    .or(file.strip_prefix("b/"))
                    .unwrap_or(file),
            );
        }
    }
    files
}

pub(super) fn is_unlisted(step: &Step) -> bool {
    step.effects.unverified_reason == Some(UnverifiedReason::Unlisted) && !step.is_program("git gh")
}

/// Returns true if `step` may have effects that the trace omits.
pub(super) fn is_opaque(step: &Step) -> bool {
    let is_scripted =
        step.is_program("awk gawk mawk nawk sed") && step.effects.unverified_reason.is_some();
    is_unlisted(step) && !step.is_program(VIEWER_PROGRAMS)
        || is_scripted && !step.effects.side_effects.iter().any(Effect::modifies_files)
}

/// Returns the code of `step` that the trace does not analyze, and its arguments that contain no
/// space.
pub(super) fn iter_unanalyzed_texts(step: &Step) -> impl Iterator<Item = &str> {
    let code = step
        .effects
        .code
        .as_ref()
        .filter(|code| code.language != Language::Shell)
        .map(|code| &code.source);
    let stdin_text = if code == Some(&Source::Stdin) {
        step.stdin_text.as_deref()
    } else {
        None
    };
    let has_code =
        matches!(code, Some(Source::Inline(_))) || step.is_program("awk gawk mawk nawk sed");
    step.get_args()
        .iter()
        .map(|word| word.text.as_str())
        .filter(move |word| has_code || !word.contains(' '))
        .chain(stdin_text)
}

/// Returns a guard file named in the arguments or code of `step`, if its program is not in the
/// catalog and so may write it.
pub(super) fn find_mentioned_guard_file(step: &Step) -> Option<(String, GuardFileKind)> {
    if !is_opaque(step) {
        return None;
    }
    iter_unanalyzed_texts(step).find_map(|text| find_guard_file_fragment(&text.replace('\\', "/")))
}

/// Returns one of `scripts` that `step` may edit. Rule scripts are also run and linted, so a
/// mention counts only in code or for an editing program.
pub(super) fn find_mentioned_rule_script(
    scripts: &[String],
    step: &Step,
) -> Option<(String, GuardFileKind)> {
    let script = scripts
        .iter()
        .find(|script| iter_unanalyzed_texts(step).any(|text| text.contains(*script)))?;
    let may_edit = match &step.effects.code {
        Some(code) => !matches!(code.source, Source::File(_)),
        None => {
            matches!(
                get_role(step.get_program_name()),
                ProgramRole::Console | ProgramRole::Scripted
            ) || step.is_program("patch")
        }
    };
    if !is_opaque(step) || !may_edit {
        return None;
    }
    Some((script.clone(), GuardFileKind::RuleScript))
}
