//! Finds the repository of each directory that a scan visits, and opens each only once.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::git::repository::Repository;

pub(super) struct RepositoryCache {
    root: PathBuf,
    by_directory: HashMap<PathBuf, Option<Rc<Repository>>>,
}

impl RepositoryCache {
    pub fn new(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            by_directory: HashMap::new(),
        }
    }

    /// Returns the nearest repository at or above `directory`, and at or below the root.
    pub fn find_repository(&mut self, directory: &Path) -> Option<Rc<Repository>> {
        if let Some(repository) = self.by_directory.get(directory) {
            return repository.clone();
        }
        let repository = match (Repository::open(directory), directory.parent()) {
            (Some(repository), _) => Some(Rc::new(repository)),
            (None, Some(parent)) if directory != self.root => self.find_repository(parent),
            (None, _) => None,
        };
        self.by_directory
            .insert(directory.to_owned(), repository.clone());
        repository
    }
}
