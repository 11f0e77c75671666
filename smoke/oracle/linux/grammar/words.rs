//! Generates the relative, absolute, quoted and glob forms of a path.

use super::Grammar;
use crate::linux::tree::PROJECT_ROOT;

impl Grammar {
    /// Generates a path from the production `kind`, relative to the expected working directory.
    pub(super) fn generate_path(&mut self, kind: &str) -> String {
        let project_path = self.pick_alternative(kind);
        let path = self.format_path(project_path);
        match kind {
            "glob" => path,
            _ if self.sample_percent(6) => self.generate_glob(&path),
            _ => self.quote_randomly(&path),
        }
    }

    pub(super) fn generate_cd_command(&mut self) -> String {
        let kind = self.pick_random(&["dir", "dir", "scratch-dir"]);
        let project_path = self.pick_alternative(kind);
        let path = self.format_path(project_path);
        // Otherwise, later paths are generated as if the `cd` had failed.
        if self.sample_percent(85)
            && !project_path.contains("..")
            && !project_path.starts_with(['/', '~'])
        {
            self.directory = if project_path == "." {
                ""
            } else {
                project_path
            };
        }
        format!("cd {}", self.quote_randomly(&path))
    }

    fn format_path(&mut self, project_path: &str) -> String {
        let relative_path = project_path
            .strip_prefix(self.directory)
            .and_then(|rest| rest.strip_prefix('/'));
        match (self.rng.u32(..25), relative_path) {
            _ if project_path.starts_with(['/', '~']) => project_path.to_owned(),
            (0, _) => format!("{PROJECT_ROOT}/{project_path}"),
            (1, _) => format!("{}{project_path}", self.expand_production("detour")),
            (_, Some(relative_path)) => relative_path.to_owned(),
            _ => "../".repeat(self.directory.split_terminator('/').count()) + project_path,
        }
    }

    fn generate_glob(&mut self, path: &str) -> String {
        let wildcard_index = self.rng.usize(..=path.len());
        let mut glob = String::new();
        for (index, character) in path.char_indices() {
            if index == wildcard_index && character != '/' {
                glob += &self
                    .pick_random(&["?", "*", "[C]", "[!Z]", "{C,Z}", "{C,}"])
                    .replace('C', &escape_character(character));
            } else {
                glob += &escape_character(character);
            }
        }
        glob
    }

    /// Returns a randomly quoted word with the value `text`. A leading tilde may remain unquoted.
    pub(super) fn quote_randomly(&mut self, text: &str) -> String {
        let (head, tail) = text
            .split_at_checked(self.rng.usize(..=text.len()))
            .unwrap_or((text, ""));
        match self.rng.u32(..40) {
            0..=2 => quote_single(text),
            3..=5 => format!("\"{text}\""),
            6 => escape_text(head) + &quote_single(tail),
            7 => format!("\"{head}\"{}", escape_text(tail)),
            8 => format!("{}\\\n{}", escape_text(head), escape_text(tail)),
            9 => format!(
                "$'{}'",
                text.bytes()
                    .map(|byte| format!("\\x{byte:02x}"))
                    .collect::<String>()
            ),
            10 => text.chars().flat_map(|c| ['\\', c]).collect(),
            _ => escape_text(text),
        }
    }
}

fn escape_text(text: &str) -> String {
    text.chars().map(escape_character).collect()
}

fn quote_single(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn escape_character(c: char) -> String {
    if matches!(c, ' ' | '\'') {
        format!("\\{c}")
    } else {
        c.into()
    }
}
