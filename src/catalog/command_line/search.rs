//! `grep`, `git grep` and `rg`.

use super::{CommandLine, SearchQuery};
use crate::catalog::{self, ParsedArgs};

/// The parsed arguments of a search.
pub struct SearchArguments<'a> {
    command: CommandLine<'a>,
    /// The program whose pattern syntax applies.
    program: &'a str,
    line: ParsedArgs<'a>,
}

impl<'a> CommandLine<'a> {
    /// Returns true if the program is a variant of `grep`, or `rg`.
    pub fn is_search(self) -> bool {
        self.is_program("grep egrep fgrep rg")
    }

    /// Returns true if this is a search that prints lines, rather than counts, file names or nothing.
    pub fn prints_matching_lines(self) -> bool {
        self.is_search()
            && !self.parse_arguments().has(
                "-c -q -l -L --count --quiet --silent --files --files-with-matches --files-without-match",
            )
    }

    /// Returns true if this is a search without `-v`.
    pub fn is_positive_search(self) -> bool {
        self.is_search() && !self.parse_arguments().has("-v")
    }

    /// Returns the first pattern of a search that prints whole matching lines.
    pub fn get_line_selection_pattern(self) -> Option<&'a str> {
        if !self.prints_matching_lines() {
            return None;
        }
        let line = self.parse_arguments();
        if line.has("-v -o") {
            return None;
        }
        let first_operand = line.operands.first().map(|&operand| operand.text.as_str());
        line.iter_values("-e --regexp").next().or(first_operand)
    }

    /// Returns `None` unless this is `git grep` or a search that prints lines.
    pub fn parse_search(self) -> Option<SearchArguments<'a>> {
        if let Some(git) = self.parse_git()
            && git.get_subcommand() == "grep"
        {
            let line = catalog::parse_arguments("grep", &git.subcommand_args[1..])?;
            return Some(SearchArguments {
                command: self,
                program: "grep",
                line,
            });
        }
        if !self.prints_matching_lines() {
            return None;
        }
        Some(SearchArguments {
            command: self,
            program: self.get_program(),
            line: self.parse_arguments(),
        })
    }

    /// Returns the prefix with which a search of the working directory prints a relative path.
    pub fn get_search_path_prefix(self) -> &'static str {
        if self.is_program("rg git") { "" } else { "./" }
    }
}

impl<'a> SearchArguments<'a> {
    pub fn list_pattern_files(&self) -> Vec<&'a str> {
        self.line.iter_values("-f --file").collect()
    }

    /// `file_patterns` are the lines of the pattern files. Returns `None` if a pattern is unknown or invalid.
    pub fn compile_query(&self, file_patterns: &[&str]) -> Option<SearchQuery> {
        SearchQuery::parse(self.program, &self.line, file_patterns)
    }

    /// Returns the roots under which `git grep` prints lines of ignored files, if it does.
    pub fn list_ignored_file_roots(&self) -> Option<Vec<String>> {
        let command = self.command;
        if !command.is_program("git") {
            return None;
        }
        let is_unindexed =
            command.has_argument("--no-index") && !command.has_argument("--exclude-standard");
        if !(is_unindexed || command.has_argument("--no-exclude-standard"))
            || self
                .line
                .has("-l -L -c -q --files-with-matches --files-without-match --count --quiet")
        {
            return None;
        }
        let pattern_operand_count = usize::from(!self.line.has("-e -f"));
        let mut roots: Vec<String> = self
            .line
            .operands
            .iter()
            .skip(pattern_operand_count)
            .map(|operand| operand.text.clone())
            .collect();
        if roots.is_empty() {
            roots.push(".".into());
        }
        Some(roots)
    }
}
