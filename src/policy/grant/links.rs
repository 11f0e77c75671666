//! Verifies a directory traversal that follows symlinks.

use std::path::Path;

use super::{GrantVerifier, VerificationResult, format_word_message};
use crate::catalog::Listing;
use crate::policy::listing_walker::{self, VisitedEntry};
use crate::workspace::PathViolation;

impl GrantVerifier<'_, '_, '_> {
    /// Checks that each symlink under the roots of `listing` points to a file that the call may
    /// read.
    pub(super) fn verify_symlink_targets(
        &self,
        cwd: &Path,
        listing: &Listing,
    ) -> VerificationResult {
        for root in &listing.roots {
            listing_walker::walk_listing(
                listing,
                cwd,
                root,
                &self.budget,
                &self.call.project.git_queries,
                |entry| self.verify_symlink_target(cwd, entry),
            )
            .map_err(|violation| {
                self.create_policy_gap(format_word_message(
                    root,
                    format!("lists a name that {violation}"),
                ))
            })?;
        }
        Ok(())
    }

    fn verify_symlink_target(&self, cwd: &Path, entry: &VisitedEntry) -> Result<(), PathViolation> {
        if !entry.file_type.is_symlink() {
            return Ok(());
        }
        if entry.path.is_dir() {
            return Err(PathViolation::Link);
        }
        self.resolve_readable_path(cwd, entry.path.to_str().ok_or(PathViolation::Unresolvable)?)?;
        Ok(())
    }
}
