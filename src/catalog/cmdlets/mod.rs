//! The names, parameters and actions of PowerShell cmdlets.

mod binding;
mod table;

use std::sync::LazyLock;

pub use binding::{Argument, BoundParameters};

use super::filter::CaseSensitivity;
use super::{EntryTest, Filter, Loss};
use crate::catalog::{Placeholder, SymbolicText};
use crate::path::is_rooted;
use crate::word_set::{FilteredWordSet, HashedWord, WordSet};

#[derive(Clone, Copy)]
pub struct Cmdlet {
    /// The cmdlet's name, followed by its aliases.
    names: &'static str,
    pub action: CmdletAction,
    /// The positional parameters, in order. One that ends in `*` takes all remaining values.
    positional_parameters: &'static str,
    /// `Name|Alias`, with `=` after one that takes a value and `!` before one that is never granted.
    named_parameters: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CmdletAction {
    List,
    /// Reads an item's metadata without printing its content.
    InspectItem,
    Print,
    Search,
    SetLocation,
    GetLocation,
    /// Looks a command up by its name.
    FindCommand,
    Echo,
    /// Outputs a subset of its input objects, or one of their properties.
    PassThrough,
    Where,
    ForEach,
    /// Converts its input to text.
    Render,
    /// Creates new objects, optionally from its input.
    Compute,
    PushLocation,
    PopLocation,
    JoinPath,
    SplitPath,
    Remove,
    Move,
    Rename,
    Copy,
    Write,
    Append,
    New,
    MakeDirectory,
    /// Creates a file in the temporary directory.
    CreateTemporaryFile,
    /// Generates a unique name.
    GenerateUniqueName,
    Archive,
    Download,
    Evaluate,
    Start,
    SetVariable,
    SetAlias,
    /// Creates a .NET object.
    Construct,
    ListProcesses,
    Kill,
    Query,
    Destroy(Loss),
    /// Only the cmdlet's name and aliases are cataloged.
    Other,
}

impl CmdletAction {
    /// Returns true if the action is read-only, so that the cmdlet can be verified.
    pub fn is_read_only(self) -> bool {
        use CmdletAction::*;
        matches!(
            self,
            List | InspectItem
                | Print
                | Search
                | SetLocation
                | GetLocation
                | FindCommand
                | Echo
                | PassThrough
                | Where
                | ForEach
                | Render
                | Compute
        )
    }
}

impl Cmdlet {
    /// Finds the cmdlet whose name or alias is `word`, ignoring case and a `Microsoft.*` module
    /// qualifier.
    pub fn from_name(word: &str) -> Option<Cmdlet> {
        let name = match word.split_once('\\') {
            Some((module, name)) if module.starts_with("Microsoft.") => name,
            _ => word,
        };
        static CMDLETS: LazyLock<Vec<(FilteredWordSet, Cmdlet)>> = LazyLock::new(|| {
            Cmdlet::iter_all()
                .map(|cmdlet| (FilteredWordSet::new(WordSet::new(cmdlet.names)), cmdlet))
                .collect()
        });
        let name = HashedWord::new(name);
        let (_, cmdlet) = CMDLETS
            .iter()
            .find(|(names, _)| names.contains_ignoring_case(name))?;
        Some(*cmdlet)
    }

    pub fn iter_all() -> impl Iterator<Item = Cmdlet> {
        table::iter_cmdlets()
    }

    pub fn get_name(&self) -> &'static str {
        self.iter_names().next().unwrap_or_default()
    }

    pub fn iter_names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split_ascii_whitespace()
    }
}

/// Selects the entries whose name matches the PowerShell wildcard `pattern`.
pub fn build_name_filter(pattern: &str) -> Filter {
    build_wildcard_filter(EntryTest::Name, pattern)
}

/// Like [`build_name_filter`] with DOS rules, in which `*.htm` matches `.html` and `a.*` matches
/// `a`.
pub fn build_dos_name_filter(pattern: &str) -> Filter {
    let has_short_extension = pattern
        .rsplit_once('.')
        .is_some_and(|(stem, extension)| extension.len() == 3 && stem.contains('*'));
    let widened =
        pattern.replace(".*", "*").replace('?', "*") + if has_short_extension { "*" } else { "" };
    if pattern.is_empty() || pattern.ends_with('.') || pattern.contains(['/', '\\']) {
        Filter::Unknown
    } else if widened.trim_matches('*').is_empty() {
        Filter::ALWAYS
    } else {
        build_name_filter(&widened)
    }
}

/// Selects the descendants of any directory whose name matches `pattern`.
pub fn build_descendant_filter(pattern: &str) -> Filter {
    build_wildcard_filter(EntryTest::PrintedPath, &format!("*/{pattern}/*"))
}

fn build_wildcard_filter(test: fn(super::Wildcard) -> EntryTest, pattern: &str) -> Filter {
    // PowerShell's comparison is culture-sensitive, so a non-ASCII letter may match another letter
    // or the empty string.
    let mut widened = Vec::from_iter(pattern.chars().map(|c| if c.is_ascii() { c } else { '*' }));
    widened.dedup_by(|next, last| (*last, *next) == ('*', '*'));
    if pattern.contains(['[', '`']) || pattern.has_unknown() {
        return Filter::Unknown;
    }
    Filter::from_fnmatch(
        test,
        &String::from_iter(widened),
        CaseSensitivity::Insensitive,
    )
}

/// Returns `source_path` with forward slashes. A path that must not or cannot be inspected gets an
/// unknown placeholder as its prefix: a UNC share, because even a stat sends the user's
/// credentials, and a drive path on another system, such as WSL.
pub fn normalize_windows_path(source_path: &str) -> String {
    let normalized = source_path.replace('\\', "/");
    let path = normalized
        .strip_prefix("//?/")
        .filter(|rest| is_rooted(rest))
        .unwrap_or(&normalized);
    let is_temporary = path.to_ascii_lowercase().contains("/temp/") && !path.contains("..");
    let is_foreign_drive =
        !cfg!(windows) && is_rooted(path) && !path.starts_with('/') && !is_temporary;
    if path.starts_with("//") || is_foreign_drive {
        format!("{}{path}", Placeholder::Unknown)
    } else if cfg!(windows) && source_path.starts_with('\\') && path.starts_with('/') {
        // In Git Bash, a leading `/` would mean a mount instead of the current drive.
        path.replacen('/', "\\", 1)
    } else {
        path.to_owned()
    }
}
