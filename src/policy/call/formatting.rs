//! Formats a call's words and paths for messages.

use std::path::Path;

use super::Call;
use crate::path;
use crate::shell::{Shell, Span, Word};
use crate::text;

/// The maximum number of command characters that a message quotes.
const MAX_EXCERPT_CHARS: usize = 400;

impl Call<'_> {
    /// Returns the text at `span`, truncated and escaped for a message.
    pub fn format_excerpt(&self, span: Span) -> String {
        text::truncate_for_display(self.get_text(span), MAX_EXCERPT_CHARS)
    }

    /// Joins the source text of `words`, preserving quotes so that a suggested command parses
    /// identically.
    pub fn join_source_text<'w>(&self, words: impl IntoIterator<Item = &'w Word>) -> String {
        words
            .into_iter()
            .map(|word| self.get_text(word.span))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Returns the `gate` command, quoted for the call's shell.
    pub fn format_gate_command(&self) -> String {
        let gate = self.get_config().format_gate_command();
        match self.get_shell() {
            Shell::Bash => Shell::Bash.quote_word(&gate).into_owned(),
            Shell::PowerShell => format!("& '{}'", gate.replace('\'', "''")),
        }
    }

    /// Formats `path` relative to the project root if it is inside the project.
    pub fn format_relative_path(&self, path: &Path) -> String {
        path::to_slash_string(path.strip_prefix(self.project.root()).unwrap_or(path))
    }

    /// Formats the scratch dir for liveness records and journals. All worktrees share that of the
    /// main worktree.
    pub fn format_shared_scratch_dir(&self) -> String {
        let member = self.get_config().get_first_scratch_dir();
        self.project
            .roots
            .get_main_checkout()
            .map_or(member.to_owned(), |main| {
                path::to_slash_string(&main.join(member))
            })
    }
}
