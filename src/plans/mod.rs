//! Parsers for the documents that a run contract is made from: plans and decision records.

pub mod artifacts;
pub mod decision_id;
pub mod decision_record;
mod fences;
pub mod frontmatter;
pub mod ordering;
mod outline;
mod roadmap;
mod settings;
pub mod traceability;

use std::fmt;
use std::path::Path;

pub use outline::{Blocker, Dialect, Outline, Phase, StepState};
pub use roadmap::{PlanReferences, Roadmap, Step};
pub use settings::{DeferredPolicy, Dependency, LateArtifactPolicy, Mode, Settings};

/// The size limit of a plan file.
pub const MAX_PLAN_BYTES: u64 = 1 << 20;

/// An error in a document. It displays as `LINE: MESSAGE`, to follow `PATH:`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PlanError {
    pub line_number: usize,
    pub message: String,
}

impl PlanError {
    pub fn new(line_number: usize, message: impl Into<String>) -> Self {
        Self {
            line_number,
            message: message.into(),
        }
    }
}

impl fmt::Display for PlanError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = crate::text::escape_for_display(&self.message);
        write!(formatter, "{}: {message}", self.line_number)
    }
}

impl std::error::Error for PlanError {}

/// Returns the name of the plan at `path`: its file stem, or its directory's name for `tasks.md`.
/// The result is not sanitized.
pub fn get_slug(path: &Path) -> String {
    let name = match path.parent().and_then(Path::file_name) {
        Some(directory_name) if Dialect::from_path(path) == Dialect::Tasks => directory_name,
        _ => path.file_stem().unwrap_or_default(),
    };
    name.to_string_lossy().into_owned()
}

/// Returns `reference` without a trailing `:12` or `:12-34`.
pub fn strip_line_range(reference: &str) -> &str {
    match reference.rsplit_once(':') {
        Some((path, range)) if range.split('-').all(|line| line.parse::<u32>().is_ok()) => path,
        _ => reference,
    }
}
