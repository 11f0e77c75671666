//! Parses a configured file into its front end invocations and the declarations that mark them as
//! for contributors.

use std::ops::RangeInclusive;

use super::front_end;
use crate::markdown;

const DECLARATION_TOKEN: &str = "door-contributor:";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PageSyntax {
    Markdown,
    /// Rust source, which is checked for the strings that it prints.
    Rust,
}

impl PageSyntax {
    pub fn from_file_name(name: &str) -> Self {
        if name.ends_with(".rs") {
            PageSyntax::Rust
        } else {
            PageSyntax::Markdown
        }
    }

    /// Returns the declaration syntax that a finding recommends.
    pub fn get_declaration_template(self) -> &'static str {
        match self {
            PageSyntax::Markdown => "<!-- door-contributor: <reason> -->",
            PageSyntax::Rust => "// door-contributor: <reason>",
        }
    }

    /// Parses a declaration in `line`. Returns its reason, which is empty if it is malformed, and
    /// whether it is the line's only content.
    fn parse_declaration(self, line: &str) -> Option<(&str, bool)> {
        let (before, rest) = line.split_once(DECLARATION_TOKEN)?;
        if self == PageSyntax::Rust {
            return before
                .trim_end()
                .ends_with("//")
                .then_some((rest.trim(), false));
        }
        let before = before.trim_end().strip_suffix("<!--")?;
        let (reason, after) = rest.split_once("-->").unwrap_or_default();
        Some((
            reason.trim(),
            before.trim().is_empty() && after.trim().is_empty(),
        ))
    }
}

pub struct Declaration<'a> {
    pub line: usize,
    pub reason: &'a str,
    covered_lines: RangeInclusive<usize>,
}

/// A parsed file. Line numbers start at 1.
pub struct Page<'a> {
    invocations: Vec<(usize, &'a str)>,
    pub declarations: Vec<Declaration<'a>>,
    pub malformed_lines: Vec<usize>,
}

impl<'a> Page<'a> {
    pub fn parse(language: PageSyntax, content: &'a str) -> Self {
        let mut lines: Vec<_> = content.lines().collect();
        if language == PageSyntax::Rust {
            let tests_start = lines.windows(2).position(|pair| {
                pair[0].trim() == "#[cfg(test)]" && pair[1].trim() == "mod tests {"
            });
            lines.truncate(tests_start.unwrap_or(lines.len()));
        }
        let mut page = Self {
            invocations: Vec::new(),
            declarations: Vec::new(),
            malformed_lines: Vec::new(),
        };
        let layout = std::cell::LazyCell::new(|| MarkdownLayout::parse(content));
        for (line_number, &line) in (1..).zip(&lines) {
            match language.parse_declaration(line) {
                Some(("", _)) => page.malformed_lines.push(line_number),
                Some((reason, is_standalone)) => {
                    let span = if is_standalone {
                        layout.find_covered_lines(line_number, &lines)
                    } else {
                        None
                    };
                    let covered_lines = span.unwrap_or(line_number..=line_number + 1);
                    page.declarations.push(Declaration {
                        line: line_number,
                        reason,
                        covered_lines,
                    });
                }
                None => {}
            }
            let is_comment = language == PageSyntax::Rust && line.trim_start().starts_with("//");
            if !is_comment && front_end::is_invocation(line) {
                page.invocations.push((line_number, line));
            }
        }
        page
    }

    pub fn iter_undeclared_invocations(&self) -> impl Iterator<Item = (usize, &'a str)> {
        self.invocations.iter().copied().filter(move |(line, _)| {
            !self
                .declarations
                .iter()
                .any(|declaration| declaration.covered_lines.contains(line))
        })
    }
}

fn to_line_number(line_ends: &[usize], offset: usize) -> usize {
    line_ends.partition_point(|end| *end < offset) + 1
}

/// The line numbers of a Markdown page's first heading and fenced blocks.
struct MarkdownLayout {
    first_heading: Option<usize>,
    fences: Vec<RangeInclusive<usize>>,
}

impl MarkdownLayout {
    fn parse(content: &str) -> Self {
        let line_ends: Vec<_> = content
            .match_indices('\n')
            .map(|(offset, _)| offset)
            .collect();
        let mut fences = Vec::new();
        for fence in markdown::find_fenced_blocks(content) {
            fences.push(
                to_line_number(&line_ends, fence.start)..=to_line_number(&line_ends, fence.end - 1),
            );
        }
        let first_heading =
            markdown::find_first_heading(content).map(|offset| to_line_number(&line_ends, offset));
        Self {
            first_heading,
            fences,
        }
    }

    /// Returns the lines covered by a standalone declaration on `line_number`: the whole page, or
    /// the next fenced block.
    fn find_covered_lines(
        &self,
        line_number: usize,
        lines: &[&str],
    ) -> Option<RangeInclusive<usize>> {
        if self.fences.iter().any(|fence| fence.contains(&line_number)) {
            return None;
        }
        if self
            .first_heading
            .is_some_and(|heading| line_number < heading)
        {
            return Some(1..=lines.len());
        }
        let next = line_number
            + 1
            + lines[line_number..]
                .iter()
                .position(|line| !line.trim().is_empty())?;
        self.fences
            .iter()
            .find(|fence| *fence.start() == next)
            .map(|fence| line_number..=*fence.end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Expands `DOOR` and `DECLARE` in `content`, and returns the line numbers of undeclared
    /// invocations.
    fn find_undeclared_lines(language: PageSyntax, content: &str) -> Vec<usize> {
        let content = content
            .replace("DOOR", "bash run-gates.sh")
            .replace("DECLARE", language.get_declaration_template());
        Page::parse(language, &content)
            .iter_undeclared_invocations()
            .map(|(line, _)| line)
            .collect()
    }

    #[test]
    fn declaration_covers_same_and_next_line() {
        assert_eq!(
            find_undeclared_lines(PageSyntax::Markdown, "# T\nDOOR\nDOOR DECLARE\nDOOR\nDOOR"),
            [2, 5]
        );
        assert_eq!(
            find_undeclared_lines(PageSyntax::Markdown, "DECLARE\n\nDOOR"),
            [3]
        );
    }

    #[test]
    fn standalone_declaration_covers_next_fence() {
        let fence = "```sh\n# a\nDOOR\n```\nDOOR\n";
        assert_eq!(
            find_undeclared_lines(PageSyntax::Markdown, &format!("# T\nDECLARE\n{fence}")),
            [7]
        );
        assert_eq!(
            find_undeclared_lines(PageSyntax::Markdown, &format!("# T\nDECLARE\n\n{fence}")),
            [8]
        );
        assert_eq!(
            find_undeclared_lines(PageSyntax::Markdown, &format!("# T\nSee DECLARE\n{fence}")),
            [5, 7]
        );
        assert_eq!(
            find_undeclared_lines(
                PageSyntax::Markdown,
                &format!("# T\nDECLARE\ntext\n\n{fence}")
            ),
            [7, 9]
        );
    }

    #[test]
    fn declaration_before_first_heading_covers_page() {
        assert_eq!(
            find_undeclared_lines(PageSyntax::Markdown, "DECLARE\n\n# T\nDOOR\n## U\nDOOR"),
            [0; 0]
        );
        assert_eq!(
            find_undeclared_lines(PageSyntax::Markdown, "```\nDECLARE\n```\n# T\nDOOR"),
            [5]
        );
    }

    #[test]
    fn rust_comments_and_tests_are_ignored() {
        let source = "DECLARE\n\"DOOR\"\n#[inline]\n\"DOOR\"\n  /// DOOR\n#[cfg(test)]\nmod tests {\n\"DOOR\"";
        assert_eq!(find_undeclared_lines(PageSyntax::Rust, source), [4]);
    }

    #[test]
    fn declaration_without_reason_covers_nothing() {
        let content =
            "<!-- door-contributor: -->\nbash run-gates.sh\n<!-- door-contributor: unclosed";
        let page = Page::parse(PageSyntax::Markdown, content);
        assert_eq!(
            (
                page.iter_undeclared_invocations().count(),
                page.malformed_lines
            ),
            (1, vec![1, 3])
        );
    }
}
