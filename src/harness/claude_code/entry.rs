//! The syntax of a permission entry.

use crate::glob;
use crate::harness::allow::Pattern;

/// A permission entry, such as `Bash(git add *)`, `Read(./.env)` or `Bash` with no pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PermissionEntry<'a> {
    pub tool: &'a str,
    /// `None` if the entry covers every use of the tool.
    pub pattern: Option<Pattern<'a>>,
}

impl<'a> PermissionEntry<'a> {
    pub fn parse(entry: &'a str) -> Self {
        match entry
            .strip_suffix(')')
            .and_then(|entry| entry.split_once('('))
        {
            Some((tool, pattern)) => Self {
                tool,
                pattern: Some(Pattern(pattern)),
            },
            None => Self {
                tool: entry,
                pattern: None,
            },
        }
    }

    /// Parses a deny or ask entry with its broadest interpretation: `Bash()` equals `Bash`, and a
    /// wildcard in the tool name expands to each matching tool.
    pub fn parse_restriction(entry: &'a str) -> impl Iterator<Item = Self> {
        let Self { tool, pattern } = Self::parse(entry.trim());
        let tools = ["Bash", "PowerShell", "Read", "Edit", "Write"]
            .into_iter()
            .filter(move |name| glob::matches_star(tool, name));
        let pattern = pattern.filter(|pattern| !pattern.0.trim().is_empty());
        // A path may end in an escaped space, so the path matcher does its own trimming.
        tools.map(move |tool| match tool {
            "Bash" | "PowerShell" => Self {
                tool,
                pattern: pattern.map(|pattern| Pattern(pattern.0.trim())),
            },
            _ => Self { tool, pattern },
        })
    }

    /// Returns the pattern if the entry is for `tool`. An entry with no pattern yields `*`.
    pub fn get_pattern_for_tool(self, tool: &str) -> Option<Pattern<'a>> {
        if self.tool != tool {
            return None;
        }
        Some(self.pattern.unwrap_or(Pattern("*")))
    }
}
