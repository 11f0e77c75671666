//! Adds the remaining files of a database to a plan that contains its main file or one of its logs.

use super::SavePlanner;
use crate::fs::symlink_metadata_if_exists;
use crate::saves::plan::{SaveError, SavedContent, SavedPath};
use crate::workspace::database::Database;

impl SavePlanner {
    pub(super) fn complete_databases(&mut self) -> Result<(), SaveError> {
        let mut databases = Vec::new();
        for item in self.state.items.values() {
            if let SavedContent::File {
                size: size @ 1.., ..
            }
            | SavedContent::Clean {
                size: size @ 1.., ..
            } = item.content
            {
                self.budget.check_time()?;
                databases.extend(Database::find_owner(&item.path, size));
            }
        }
        for database in databases {
            let mut paths = database.find_nonempty_logs();
            if paths.is_empty() {
                continue;
            }
            paths.push(database.path);
            // A log is valid only with this version of the main file, so a committed one is copied too.
            let mut items = Vec::new();
            for path in &paths {
                let to_unsavable = SaveError::map_read_error(path);
                let Some(metadata) = symlink_metadata_if_exists(path).map_err(&to_unsavable)?
                else {
                    continue;
                };
                items.extend(SavedPath::from_metadata(path, &metadata).map_err(&to_unsavable)?);
            }
            self.state.has_loss |= paths
                .iter()
                .any(|path| !self.state.items.contains_key(path.as_os_str()));
            for item in items {
                self.record_item(item)?;
            }
        }
        Ok(())
    }
}
