//! `gate saved`: lists the saves, shows one, or deletes one. It reads no knob, so an invalid knob
//! cannot make it fail.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use serde::Serialize;

use crate::fs::resolve_symlinks;
use crate::output::Report;
use crate::output::progress::ProgressBar;
use crate::project::worktrees::ProjectWorktrees;
use crate::saves::history::History;
use crate::saves::plan::{GitState, SaveTotals, SavedContent, SavedPath};
use crate::saves::{
    FileDifference, RetentionPolicy, SaveManifest, SaveRef, SaveStore, compare_with_disk,
    escape_for_display,
};
use crate::workspace::{Checkout, Roots};
use crate::{project, state, text};

#[derive(clap::Args)]
pub struct Args {
    /// A save whose files to list, with how each differs from the disk
    #[arg(value_name = "id", conflicts_with = "all")]
    id: Option<String>,
    /// List every project's saves
    #[arg(long)]
    all: bool,
    /// Delete this save for good
    #[arg(long, value_name = "id", conflicts_with_all = ["id", "all"])]
    forget: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let store = open_store()?;
    let names = store.list_saves().context("cannot read the saves")?;
    if let Some(id) = &args.forget {
        let name = find_save_by_id(&names, id)?;
        let progress = ProgressBar::new_indeterminate("Deleting");
        store.delete_save(name).context("cannot delete the save")?;
        drop(progress);
        return DeletionReport {
            deleted_id: name.id.clone(),
        }
        .print(args.json);
    }
    if let Some(id) = &args.id {
        let name = find_save_by_id(&names, id)?;
        return SaveDetails::from_save(name, &name.read_manifest()?).print(args.json);
    }
    let (current_root, worktrees) = find_current_project(&store, &names);
    let names = if args.all {
        names
    } else {
        let saves = worktrees.select_saves(names).into_iter();
        saves.map(|(name, _)| name).collect()
    };
    let saves = names.iter().map(|name| (name, name.read_manifest()));
    // A save may have been pruned since it was listed.
    let saves = saves.filter(|(_, save)| {
        !save
            .as_ref()
            .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
    });
    SaveList {
        saves: saves
            .map(|(name, save)| SaveSummary::from_save(name, save.as_ref()))
            .collect(),
        includes_all_projects: args.all,
        current_root: escape_for_display(&current_root),
    }
    .print(args.json)
}

/// Opens the store with the default retention, which is unused: `saved` and `restore` never prune.
pub(super) fn open_store() -> Result<SaveStore> {
    Ok(SaveStore::new(
        &state::get_state_directory().context("there is no home directory to hold saves")?,
        RetentionPolicy::default(),
    ))
}

/// Returns the only save in `names` that has an id starting with `id`.
pub(super) fn find_save_by_id<'a>(names: &'a [SaveRef], id: &str) -> Result<&'a SaveRef> {
    match names
        .iter()
        .filter(|name| id.len() >= 4 && name.id.starts_with(id))
        .collect::<Vec<_>>()[..]
    {
        [name] => Ok(name),
        [] => bail!("there is no save '{id}'. `gate saved --all` lists them"),
        _ => bail!("more than one save starts with '{id}'"),
    }
}

/// Returns the current worktree's root and its project. That is the nearest directory whose project
/// has a history or any of `saves`, because `.git` may have been deleted.
pub(super) fn find_current_project(
    store: &SaveStore,
    saves: &[SaveRef],
) -> (PathBuf, ProjectWorktrees) {
    for root in list_project_candidates() {
        let worktrees = ProjectWorktrees::from_worktree(&root);
        if History::new(store, worktrees.get_main_root()).exists()
            || saves.iter().any(|save| save.is_for_project(&root))
        {
            return (root, worktrees);
        }
    }
    let cwd = project::resolve_working_directory(None);
    let root = Roots::find(project::find_launch_dir().as_deref(), &cwd).root;
    let worktrees = ProjectWorktrees::from_worktree(&root);
    (root, worktrees)
}

/// Returns the saves in `names` that a restore with no id may select: those of the current
/// worktree, and of the project's removed worktrees.
pub(super) fn select_default_restore_candidates(names: Vec<SaveRef>) -> Vec<SaveRef> {
    let Ok(store) = open_store() else {
        return Vec::new();
    };
    let (current_root, worktrees) = find_current_project(&store, &names);
    let mut saves = worktrees.select_saves(names);
    saves.retain(|(_, root)| *root == current_root || !root.exists());
    saves.into_iter().map(|(name, _)| name).collect()
}

/// Returns the directories that may be the current project's root, the most likely first.
fn list_project_candidates() -> Vec<PathBuf> {
    // The shell may still be in a directory that the call removed.
    let cwd = std::env::current_dir()
        .ok()
        .or_else(|| std::env::var_os("PWD").map(PathBuf::from));
    let cwd = resolve_symlinks(&project::resolve_working_directory(cwd.as_deref()));
    let launch_paths = project::find_launch_dir()
        .map(|dir| (Roots::find(Some(&dir), &cwd).root, resolve_symlinks(&dir)));
    let current_roots = Roots::find(None, &cwd);
    let ancestors = cwd.ancestors().take_while(|dir| {
        current_roots.checkout == Checkout::NoRepository || dir.starts_with(&current_roots.root)
    });
    launch_paths
        .iter()
        .flat_map(|(root, dir)| [&**root, &**dir])
        .chain(ancestors)
        .map(Path::to_owned)
        .collect()
}

#[derive(Serialize)]
struct SaveSummary {
    #[serde(rename = "id")]
    id: String,
    #[serde(rename = "time")]
    time: String,
    #[serde(rename = "project")]
    project: Option<String>,
    #[serde(rename = "command")]
    command: Option<String>,
    #[serde(rename = "contents")]
    contents: Option<SaveTotals>,
    /// The error if the save cannot be read.
    #[serde(rename = "problem")]
    read_error: Option<String>,
    #[serde(skip)]
    local_time: String,
}

impl SaveSummary {
    fn from_save(name: &SaveRef, save: Result<&SaveManifest, &io::Error>) -> Self {
        let time = jiff::Timestamp::try_from(name.time).unwrap_or_default();
        Self {
            id: text::escape_for_display(&name.id).into_owned(),
            time: format!("{time:.0}"),
            project: save
                .ok()
                .map(|save| escape_for_display(&save.label.project)),
            command: save
                .ok()
                .map(|save| text::escape_for_display(&save.label.command).into_owned()),
            contents: save.ok().map(SaveManifest::compute_totals),
            read_error: save
                .err()
                .map(|error| text::escape_for_display(&error.to_string()).into_owned()),
            local_time: time
                .to_zoned_datetime(jiff::tz::TimeZone::system())
                .strftime("%Y-%m-%d %H:%M")
                .to_string(),
        }
    }

    fn format_line(&self, width: usize) -> String {
        let description = self
            .command
            .as_ref()
            .or(self.read_error.as_ref())
            .map(|description| text::truncate_for_display(description, width));
        let contents = self
            .contents
            .map(|totals| format!("  [{totals}]"))
            .unwrap_or_default();
        format!(
            "{}  {}  {}{contents}",
            self.id,
            self.local_time,
            description.unwrap_or_default()
        )
    }
}

#[derive(Serialize)]
#[serde(transparent)]
struct SaveList {
    saves: Vec<SaveSummary>,
    #[serde(skip)]
    includes_all_projects: bool,
    #[serde(skip)]
    current_root: String,
}

impl Report for SaveList {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        if self.saves.is_empty() {
            let scope = if self.includes_all_projects {
                "."
            } else {
                " for this project. `gate saved --all` lists every project's."
            };
            return writeln!(out, "Nothing is saved{scope}");
        }
        for save in &self.saves {
            match &save.project {
                Some(project) if self.includes_all_projects || *project != self.current_root => {
                    writeln!(out, "{}  in {project}", save.format_line(60))?
                }
                _ => writeln!(out, "{}", save.format_line(60))?,
            }
        }
        Ok(())
    }
}

#[derive(Serialize)]
struct SaveDetails {
    #[serde(flatten)]
    summary: SaveSummary,
    #[serde(rename = "files")]
    files: Vec<SavedFileRow>,
    #[serde(rename = "git")]
    git: Vec<String>,
}

#[derive(Serialize)]
struct SavedFileRow {
    #[serde(rename = "path")]
    path: String,
    #[serde(rename = "kind")]
    kind: &'static str,
    /// `None` if the path cannot be read.
    #[serde(rename = "disk")]
    disk_difference: Option<FileDifference>,
}

impl SaveDetails {
    fn from_save(name: &SaveRef, save: &SaveManifest) -> Self {
        let git = save
            .repositories
            .iter()
            .flat_map(format_git_state)
            .map(|line| text::escape_for_display(&line).into_owned());
        Self {
            summary: SaveSummary::from_save(name, Ok(save)),
            files: save.items.iter().map(build_file_row).collect(),
            git: git.collect(),
        }
    }
}

fn format_git_state(state: &GitState) -> impl Iterator<Item = String> {
    let head = state
        .head
        .iter()
        .filter_map(|head| Some(format!("HEAD at {:.10}", head.commit.as_ref()?)));
    let refs = state
        .refs
        .iter()
        .map(|saved| format!("{} at {:.10}", saved.name, saved.id));
    let stashes = state
        .stashes
        .iter()
        .map(|stash| format!("stash {:.10}: {}", stash.id, stash.message));
    let staged = state
        .index
        .iter()
        .filter(|path| path.is_staged)
        .map(|saved| format!("staged {}", saved.path.display()));
    head.chain(refs).chain(stashes).chain(staged)
}

fn build_file_row(item: &SavedPath) -> SavedFileRow {
    let kind = match item.content {
        SavedContent::File { .. } => "file",
        SavedContent::Symlink(_) => "link",
        SavedContent::Directory => "directory",
        SavedContent::Clean { .. } => "committed",
        SavedContent::Absent { .. } => "absent",
    };
    SavedFileRow {
        path: escape_for_display(&item.path),
        kind,
        disk_difference: compare_with_disk(item).ok(),
    }
}

impl Report for SaveDetails {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "{}", self.summary.format_line(usize::MAX))?;
        let project = self.summary.project.as_deref().unwrap_or_default();
        for SavedFileRow {
            path,
            kind,
            disk_difference: disk,
        } in &self.files
        {
            let disk = disk.map_or("unreadable".into(), |disk| {
                format!("{disk:?}").to_lowercase()
            });
            writeln!(
                out,
                "  {disk:<10} {kind:<9}  {}",
                strip_base_directory(path, Path::new(project))
            )?;
        }
        self.git
            .iter()
            .try_for_each(|line| writeln!(out, "  git: {line}"))
    }
}

/// Returns `path` relative to `base`, or unchanged if it is not under `base`.
pub(super) fn strip_base_directory<'a>(path: &'a str, base: &Path) -> &'a str {
    let rest = base.to_str().and_then(|base| {
        path.strip_prefix(base)?
            .strip_prefix(std::path::MAIN_SEPARATOR)
    });
    rest.filter(|rest| !rest.is_empty()).unwrap_or(path)
}

#[derive(Serialize)]
struct DeletionReport {
    #[serde(rename = "forgotten")]
    deleted_id: String,
}

impl Report for DeletionReport {
    fn render(&self, out: &mut dyn Write) -> io::Result<()> {
        writeln!(out, "Deleted save {}.", self.deleted_id)
    }
}
