//! Tests whether one permission entry grants everything that another grants.

use std::collections::HashMap;

use crate::glob;
use crate::harness::allow::Pattern;
use crate::harness::claude_code::PermissionEntry;

/// Bounds the number of lookups for one entry.
const MAX_PREFIX_BYTES: usize = 64;

/// Permission entries and their positions, by the literal prefix of their patterns.
pub struct EntryIndex<'a>(HashMap<&'a str, Vec<(usize, &'a str)>>);

impl<'a> EntryIndex<'a> {
    pub fn new(entries: impl Iterator<Item = &'a str>) -> Self {
        let mut groups: HashMap<_, Vec<_>> = HashMap::new();
        for (index, entry) in entries.enumerate() {
            let group = groups.entry(get_literal_prefix(entry)).or_default();
            group.push((index, entry));
        }
        Self(groups)
    }

    /// Returns the first entry that is a superset of `narrow`.
    pub fn find_superset(&self, narrow: &str) -> Option<&'a str> {
        let prefix = get_literal_prefix(narrow);
        let (_, entry) = (0..=prefix.len())
            .filter_map(|length| self.0.get(&prefix[..length]))
            .filter_map(|group| group.iter().find(|(_, wide)| is_superset_of(wide, narrow)))
            .min()?;
        Some(entry)
    }
}

/// Returns ASCII text with which the pattern of every entry that `entry` covers starts. It has no
/// trailing separator, because `make *` matches `make`.
fn get_literal_prefix(entry: &str) -> &str {
    let Some(Pattern(pattern)) = PermissionEntry::parse(entry).pattern else {
        return "";
    };
    let length = pattern
        .bytes()
        .take(MAX_PREFIX_BYTES)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b" /._-=".contains(byte))
        .count();
    pattern[..length].trim_end_matches([' ', '/'])
}

pub fn is_superset_of(wide: &str, narrow: &str) -> bool {
    let wide = PermissionEntry::parse(wide);
    let narrow = PermissionEntry::parse(narrow);
    let Some(pattern) = wide.pattern else {
        // The name of an MCP server matches all of its tools.
        let is_server_tool = narrow
            .tool
            .strip_prefix(wide.tool)
            .is_some_and(|tool| tool.starts_with("__"));
        return Pattern(wide.tool).matches(narrow.tool)
            || wide.tool.starts_with("mcp__") && is_server_tool;
    };
    let Some(Pattern(text)) = narrow.get_pattern_for_tool(wide.tool) else {
        return false;
    };
    if matches!(wide.tool, "Read" | "Edit" | "Write") {
        // In a path pattern, a single `*` does not match `/`.
        return (pattern.0.contains("**") || !text.contains("**"))
            && glob::matches_path(pattern.0, text);
    }
    match text.strip_suffix(":*") {
        Some(prefix) => {
            pattern.0 == text || pattern.0.contains('*') && pattern.matches(&format!("{prefix} *"))
        }
        None => pattern.matches(text),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn coverage_is_asymmetric() {
        for (wide, narrow) in [
            ("Bash(git:*)", "Bash(git status:*)"),
            ("Bash(git status *)", "Bash(git status)"),
            ("Bash", "Bash(make *)"),
            ("Read(src/**)", "Read(src/a/b.rs)"),
            ("Read(src/**)", "Read(src/*)"),
            ("mcp__db", "mcp__db__query"),
        ] {
            assert!(
                is_superset_of(wide, narrow) && !is_superset_of(narrow, wide),
                "{wide} {narrow}"
            );
        }
    }

    #[test]
    fn index_finds_the_same_entry_as_a_linear_search() {
        let patterns = r"git status -s|git status *|git status:*|git status|git  *|git:*|gi*|git * -s|gitk|git\*|src/a/b.rs|src/*|src/**|src/|src|sr{c,d}/**|!src|é *|é a||*";
        let mut entries = Vec::new();
        for tool in ["Bash", "Read"] {
            entries.extend(patterns.split('|').map(|text| format!("{tool}({text})")));
            entries.push(tool.to_owned());
        }
        for start in 0..entries.len() {
            let wide_entries = entries.iter().map(String::as_str).skip(start);
            let index = EntryIndex::new(wide_entries.clone());
            for narrow in &entries {
                let expected = wide_entries
                    .clone()
                    .find(|wide| is_superset_of(wide, narrow));
                assert_eq!(index.find_superset(narrow), expected, "{narrow}");
            }
        }
    }

    #[test]
    fn prefix_syntaxes_are_equivalent_and_word_bounded() {
        assert!(
            is_superset_of("Bash(make *)", "Bash(make:*)")
                && is_superset_of("Bash(make:*)", "Bash(make *)")
        );
        assert!(
            !is_superset_of("Bash(git:*)", "Bash(gitk)") && !is_superset_of("Bash(*)", "Read(a)")
        );
    }
}
