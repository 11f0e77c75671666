//! Violations of the path access policy.

use std::fmt;

use crate::fs::walk::{MAX_ENTRIES, WalkError};

/// The reason that access to a path is refused. It displays as a predicate whose subject is the
/// path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathViolation {
    OutsideReadRoots,
    Secret,
    Protected(&'static str),
    NotScratch,
    Link,
    ParentOfSymlink,
    NotIgnored,
    Tracked,
    LiveRecord,
    MayMatchParent,
    WrittenByCall,
    ParsesAsOption,
    Unresolvable,
    TooManyEntries,
    Unrecoverable,
}

impl From<WalkError> for PathViolation {
    fn from(error: WalkError) -> Self {
        match error {
            WalkError::BudgetExhausted => Self::TooManyEntries,
            WalkError::Unreadable => Self::Unresolvable,
        }
    }
}

impl fmt::Display for PathViolation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            PathViolation::OutsideReadRoots => {
                "reaches outside the project and the other read roots"
            }
            PathViolation::Secret => "reaches a secret",
            PathViolation::Protected(description) => {
                return write!(f, "reaches {description}, which is never writable");
            }
            PathViolation::NotScratch => "is not provably inside a scratch dir",
            PathViolation::Link => "reaches a link or a special file",
            PathViolation::ParentOfSymlink => {
                "has `..` after a symlink, which programs resolve differently"
            }
            PathViolation::NotIgnored => "is not known to be ignored by git",
            PathViolation::Tracked => "contains a tracked file",
            PathViolation::LiveRecord => "contains the record of a live producer",
            PathViolation::MayMatchParent => "could match `..`",
            PathViolation::WrittenByCall => "depends on what this same call writes",
            PathViolation::ParsesAsOption => "could be read as an option",
            PathViolation::Unresolvable => "cannot be resolved ahead of the call",
            PathViolation::Unrecoverable => {
                "contains data that neither git nor the safety net could restore"
            }
            PathViolation::TooManyEntries => {
                return write!(
                    f,
                    "requires reading more than {MAX_ENTRIES} directory entries"
                );
            }
        })
    }
}
