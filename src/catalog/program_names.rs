//! Program name normalization, and the names of shells and script file extensions.

use crate::word_set::WordSet;

const SHELLS: WordSet = WordSet::new("sh bash dash ksh zsh");

const BASH_COMPATIBLE_SHELLS: WordSet = WordSet::new("sh bash zsh");

/// The extensions that identify a file as a script in any common language.
pub const SCRIPT_EXTENSIONS: WordSet =
    WordSet::new("sh bash zsh py js mjs cjs ts rb pl php lua awk jq ps1");

/// The extensions of the scripts that a grant level may run as a project task.
pub const TASK_SCRIPT_EXTENSIONS: WordSet = WordSet::new("sh bash py js mjs cjs ts mts rb");

/// Returns true if `name` is a common POSIX shell, which checks a script's syntax with `-n`.
pub fn is_shell(name: &str) -> bool {
    SHELLS.contains(name)
}

/// Returns true if `name` is a shell whose scripts the bash parser models.
pub fn is_bash_compatible_shell(name: &str) -> bool {
    BASH_COMPATIBLE_SHELLS.contains(name)
}

/// Removes trailing digits and dots, so `python3.12` becomes `python`.
///
/// `base64` becomes `base`, so the caller must check that the result is a known program.
pub fn strip_version_suffix(name: &str) -> &str {
    name.trim_end_matches(|character: char| character.is_ascii_digit() || character == '.')
}
