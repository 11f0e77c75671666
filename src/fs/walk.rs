//! Directory reads with a limit on the entry count, so that a very large tree causes an error
//! instead of a delay.

use std::cell::Cell;
use std::fs::{self, DirEntry};
use std::io;
use std::path::Path;

/// The maximum number of directory entries that one hook call may read.
pub const MAX_ENTRIES: usize = 20_000;

const MAX_GIT_QUERIES: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WalkError {
    BudgetExhausted,
    /// A directory exists, but its entries cannot be read.
    Unreadable,
}

pub struct WalkBudget(Cell<usize>);

impl Default for WalkBudget {
    fn default() -> Self {
        Self(Cell::new(MAX_ENTRIES))
    }
}

impl WalkBudget {
    pub fn with_limit(entry_count: usize) -> Self {
        Self(Cell::new(entry_count))
    }

    pub fn consume_entry(&self) -> Result<(), WalkError> {
        self.consume_entries(1)
    }

    /// Consumes the budget for one git query, which limits the number of queries in a loop.
    pub fn consume_git_query(&self) -> Result<(), WalkError> {
        self.consume_entries(MAX_ENTRIES / MAX_GIT_QUERIES)
    }

    fn consume_entries(&self, entry_count: usize) -> Result<(), WalkError> {
        self.0.set(
            self.0
                .get()
                .checked_sub(entry_count)
                .ok_or(WalkError::BudgetExhausted)?,
        );
        Ok(())
    }

    /// Returns the entries of `directory`. The result is empty if it does not exist or is not a
    /// directory.
    pub fn read_entries(&self, directory: &Path) -> Result<Vec<DirEntry>, WalkError> {
        use io::ErrorKind::{InvalidFilename, NotADirectory, NotFound};
        self.consume_entry()?;
        match fs::read_dir(directory) {
            Ok(entries) => entries
                .map(|entry| {
                    self.consume_entry()
                        .and(entry.or(Err(WalkError::Unreadable)))
                })
                .collect(),
            Err(error) if matches!(error.kind(), NotFound | NotADirectory | InvalidFilename) => {
                Ok(Vec::new())
            }
            Err(_) => Err(WalkError::Unreadable),
        }
    }

    /// Calls `visit` for each entry under `root`, without following symlinks. Its result selects
    /// the directories to descend into.
    pub fn walk_directory<E: From<WalkError>>(
        &self,
        root: &Path,
        mut visit: impl FnMut(&DirEntry) -> Result<Descend, E>,
    ) -> Result<(), E> {
        let mut pending = vec![root.to_owned()];
        while let Some(directory) = pending.pop() {
            for entry in self.read_entries(&directory)? {
                if visit(&entry)? == Descend::Yes
                    && entry.file_type().is_ok_and(|file_type| file_type.is_dir())
                {
                    pending.push(entry.path());
                }
            }
        }
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Descend {
    Yes,
    No,
}
