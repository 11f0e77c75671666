//! The database files that a local SQLite or DuckDB client changes. A save can undo such a change.

use std::rc::Rc;

use super::{contains_span, get_recent_steps, inputs};
use crate::analysis::{Sink, Step};
use crate::catalog::command_line::{
    contains_client_escape, contains_modifying_keyword, contains_script_include, list_backup_paths,
    parse_database_path, split_statement_words,
};
use crate::catalog::{Arg, ExecutionHost, QueryLanguage, SymbolicPath, SymbolicText};
use crate::policy::stdin_sources;
use crate::workspace::database::Database;

/// The maximum number of words that are tried as the path of another database.
const MAX_CANDIDATE_PATHS: usize = 2_000;

pub struct FileChanges {
    /// The unresolved paths that must be saved, or else approved.
    pub certain_paths: Vec<String>,
    /// The client's database, if statements that are not known to lose data may change it.
    pub possible_path: Option<String>,
    /// Whether the statements can reach no data outside `certain_paths`.
    pub is_exhaustive: bool,
}

/// Returns true if a save covers everything that the statements of `step` destroy, so that no ask
/// is needed.
pub fn is_undoable(earlier_steps: &[Step], step: &Step) -> bool {
    find_file_changes(earlier_steps, step).is_some_and(|changes| changes.is_exhaustive)
}

/// Returns the database files that `step` changes, or `None` unless it is a local, writable file
/// database client.
pub fn find_file_changes(earlier_steps: &[Step], step: &Step) -> Option<FileChanges> {
    if step.machine != ExecutionHost::Local {
        return None;
    }
    let client = step.as_command_line().parse_writable_database_client()?;
    let main_path = client
        .path
        .filter(|path| step.resolve_path(path).is_fully_known());

    let scripts = read_scripts(earlier_steps, step);
    let mut texts = client.statements;
    texts.extend(step.stdin_text.as_deref());
    texts.extend(scripts.iter().map(|script| &**script));
    let mut changes = FileChanges {
        certain_paths: Vec::new(),
        possible_path: None,
        is_exhaustive: false,
    };
    for text in &texts {
        changes
            .certain_paths
            .extend(list_backup_paths(text).into_iter().map(str::to_owned));
    }
    if !texts
        .iter()
        .any(|text| QueryLanguage::Sql.modifies_stored_data(text))
        && inputs::find_loss(earlier_steps, step).is_none()
    {
        let has_unread_input = !step.upstream_steps.is_empty() && step.stdin_text.is_none();
        if has_unread_input
            || texts
                .iter()
                .any(|text| text.has_unknown() || contains_modifying_keyword(text))
        {
            changes.possible_path = main_path.map(str::to_owned);
        }
        return Some(changes);
    }

    let escapes = texts.iter().any(|text| contains_client_escape(text))
        || scripts.iter().any(|script| contains_script_include(script));
    let main_exists = main_path.is_some_and(|path| step.resolve_path(path).is_file());
    // An attached database, or the real one if an unlisted option's value was taken for the first operand.
    if escapes || !main_exists {
        let words = texts
            .iter()
            .flat_map(|text| split_statement_words(text))
            .take(MAX_CANDIDATE_PATHS);
        for path in step
            .get_words()
            .into_iter()
            .chain(words)
            .filter_map(parse_database_path)
        {
            if Database::detect(&step.resolve_path(path)).is_some() {
                changes.certain_paths.push(path.to_owned());
            }
        }
    }
    if let Some(path) = main_path {
        let is_new = !step.resolve_path(path).exists() && step.get_args().iter().all(Arg::is_known);
        changes.is_exhaustive = !escapes && !step.is_unlikely && (main_exists || is_new);
        if !step.resolve_path(path).is_dir() {
            changes.certain_paths.push(path.to_owned());
        }
    }
    Some(changes)
}

/// Returns the contents of the SQL script files that `step` receives.
fn read_scripts(earlier_steps: &[Step], step: &Step) -> Vec<Rc<str>> {
    let upstream_steps = get_recent_steps(
        earlier_steps
            .get(step.upstream_steps.clone())
            .unwrap_or_default(),
    );
    let substitutions = get_recent_steps(earlier_steps)
        .iter()
        .filter(|inner| inner.sink == Sink::Substitution && contains_span(step, inner.span));
    let files = stdin_sources::list_forwarded_files(upstream_steps.iter().chain(substitutions))
        .chain(stdin_sources::list_read_files(step));
    files
        .filter_map(|file| stdin_sources::read_file_text(earlier_steps, &file))
        .collect()
}
