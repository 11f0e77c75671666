//! The git commands that the evaluator may run before the call executes, to compute a command
//! substitution.

use super::GitInvocation;
use crate::word_set::WordSet;

/// The options of `git log` and `git rev-list` that only select commits.
const COMMIT_SELECTION_OPTIONS: WordSet = WordSet::new(
    "-NUMBER -n --max-count --skip --all --merges --no-merges --first-parent --max-parents \
    --grep --author --since --after --until --before --tags",
);

impl GitInvocation<'_> {
    /// Returns true if the command reads only refs and commits, and so starts no configured program.
    pub fn is_metadata_query(&self) -> bool {
        let parsed = self.parse_subcommand_args();
        match self.get_subcommand() {
            "rev-parse" | "merge-base" | "symbolic-ref" => true,
            "describe" => !parsed.has("--dirty"),
            "branch" => {
                matches!(self.subcommand_args, [_, option] if option.text == "--show-current")
            }
            "rev-list" => parsed.has_only(&format!("{COMMIT_SELECTION_OPTIONS} --count")),
            "log" => {
                let mut formats = parsed.iter_options("--format --pretty").peekable();
                parsed.has_only(&format!("{COMMIT_SELECTION_OPTIONS} --format --pretty"))
                    && formats.peek().is_some()
                    && formats.all(|(_, format)| format.is_some_and(is_commit_id_format))
            }
            _ => false,
        }
    }
}

fn is_commit_id_format(format: &str) -> bool {
    matches!(format.trim_start_matches("format:"), "%H" | "%h")
}
