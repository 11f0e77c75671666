//! Expands a shell glob to a superset of the paths that bash or zsh could match, in any locale.

use std::path::{Path, PathBuf};

use super::Host;
use crate::catalog::Placeholder;

/// The maximum total size that the literal components of one glob may add to its matches.
const MAX_LITERAL_BYTES: usize = 8 << 20;

/// One character of a word. Only an unquoted character can be pattern syntax.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PatternChar {
    Unquoted(char),
    Quoted(char),
}

impl PatternChar {
    pub fn to_char(self) -> char {
        let (PatternChar::Unquoted(c) | PatternChar::Quoted(c)) = self;
        c
    }
}

pub fn collect_text(chars: &[PatternChar]) -> String {
    chars.iter().map(|character| character.to_char()).collect()
}

pub fn is_pattern(chars: &[PatternChar]) -> bool {
    let bracket_index = chars
        .iter()
        .position(|character| *character == PatternChar::Unquoted('['));
    chars
        .iter()
        .any(|character| matches!(character, PatternChar::Unquoted('*' | '?')))
        || bracket_index.is_some_and(|index| chars[index..].contains(&PatternChar::Unquoted(']')))
}

#[derive(Default)]
pub struct GlobExpansion {
    pub matches: Vec<String>,
    /// The directories that were read to compute `matches`.
    pub searched_directories: Vec<String>,
    /// Before 5.2, bash matches `.` and `..` too.
    pub may_match_parent: bool,
}

/// Expands `pattern`. `resolve_directory` returns a directory's path with symlinks resolved.
/// Returns `None` if a directory cannot be read.
pub fn expand_glob(
    pattern: &[PatternChar],
    include_hidden: bool,
    host: &dyn Host,
    resolve_directory: impl Fn(&str) -> Option<PathBuf>,
) -> Option<GlobExpansion> {
    let components: Vec<&[PatternChar]> = pattern
        .split(|character| character.to_char() == '/')
        .collect();
    let mut expansion = GlobExpansion {
        matches: vec![String::new()],
        ..GlobExpansion::default()
    };
    for (index, &component) in components.iter().enumerate() {
        let separator = if index + 1 < components.len() {
            "/"
        } else {
            ""
        };
        if !is_pattern(component) {
            let name = collect_text(component) + separator;
            if name.len() * expansion.matches.len() > MAX_LITERAL_BYTES / components.len() {
                return None;
            }
            expansion
                .matches
                .iter_mut()
                .for_each(|prefix| prefix.push_str(&name));
            continue;
        }
        let mut next_matches = Vec::new();
        let mut matcher = ComponentMatcher::new(component)?;
        expansion.may_match_parent |= matcher.matches(".") || matcher.matches("..");
        matcher.matches_hidden |= include_hidden;
        for prefix in &expansion.matches {
            let logical_path = if prefix.is_empty() { "." } else { prefix };
            let directory = resolve_directory(logical_path)?;
            let names = match component {
                [PatternChar::Unquoted('*'), PatternChar::Unquoted('*')]
                    if !separator.is_empty() =>
                {
                    next_matches.push(prefix.clone());
                    list_descendants(&directory, host)?
                }
                _ => {
                    let mut names = Vec::new();
                    for entry in host.read_directory(&directory)? {
                        if !matcher.matches(&entry.name.to_string_lossy()) {
                            continue;
                        }
                        // A non-UTF-8 name becomes the unknown placeholder, unless the glob descends into it.
                        match entry.name.into_string() {
                            Ok(name) => names.push(name),
                            Err(name)
                                if separator.is_empty()
                                    || !host.is_directory(&directory.join(&name)) =>
                            {
                                names.push(Placeholder::Unknown.to_string());
                            }
                            Err(_) => return None,
                        }
                    }
                    names
                }
            };
            let matching_names = names
                .iter()
                .filter(|name| separator.is_empty() || host.is_directory(&directory.join(name)));
            next_matches.extend(matching_names.map(|name| format!("{prefix}{name}{separator}")));
            expansion.searched_directories.push(logical_path.to_owned());
        }
        expansion.matches = next_matches;
    }
    expansion.matches.retain(|path| !path.is_empty());
    expansion.matches.sort();
    Some(expansion)
}

/// Lists the non-hidden paths under `root`, for `**/`, which matches one level in bash and any
/// depth in zsh.
fn list_descendants(root: &Path, host: &dyn Host) -> Option<Vec<String>> {
    let mut paths = Vec::new();
    let mut pending = vec![String::new()];
    while let Some(relative_path) = pending.pop() {
        for entry in host.read_directory(&root.join(&relative_path))? {
            if !entry.name.as_encoded_bytes().starts_with(b".") {
                let name = relative_path.clone() + entry.name.to_str()?;
                if entry.is_directory {
                    pending.push(format!("{name}/"));
                }
                paths.push(name);
            }
        }
    }
    Some(paths)
}

/// Matches one component of a glob. The contents of a bracket expression, and whether `?` matches a
/// byte or a character, depend on the locale, so both are over-approximated.
struct ComponentMatcher {
    ascii_pattern: String,
    non_ascii_pattern: String,
    matches_hidden: bool,
}

impl ComponentMatcher {
    fn new(chars: &[PatternChar]) -> Option<Self> {
        // zsh follows symlinks under `***/`, and a file name has at most 255 bytes.
        if chars.len() > 255 || chars.starts_with(&[PatternChar::Unquoted('*'); 3]) {
            return None;
        }
        let mut for_ascii = String::new();
        let mut for_any = String::new();
        let mut rest = chars;
        while let [character, after @ ..] = rest {
            rest = after;
            let closing_index = after
                .iter()
                .rposition(|character| *character == PatternChar::Unquoted(']'));
            let (ascii_piece, non_ascii_piece) = match (*character, closing_index) {
                (PatternChar::Unquoted('['), Some(last)) => {
                    rest = &after[last + 1..];
                    let is_single_character = after[..last]
                        .iter()
                        .all(|character| !matches!(character.to_char(), '[' | ']'));
                    (
                        if is_single_character && last > 1 {
                            "?"
                        } else {
                            "*"
                        }
                        .to_owned(),
                        "*".to_owned(),
                    )
                }
                (PatternChar::Unquoted(c @ ('*' | '?')), _) => (c.to_string(), "*".to_owned()),
                (character, _) if character.to_char().is_ascii_punctuation() => {
                    let escaped = format!("\\{}", character.to_char());
                    (escaped.clone(), escaped)
                }
                (character, _) => (
                    character.to_char().to_string(),
                    character.to_char().to_string(),
                ),
            };
            for_ascii.push_str(&ascii_piece);
            for_any.push_str(&non_ascii_piece);
        }
        Some(Self {
            ascii_pattern: for_ascii,
            non_ascii_pattern: for_any,
            matches_hidden: chars
                .first()
                .is_some_and(|character| character.to_char() == '.'),
        })
    }

    fn matches(&self, name: &str) -> bool {
        let pattern = if name.is_ascii() {
            &self.ascii_pattern
        } else {
            &self.non_ascii_pattern
        };
        (self.matches_hidden || !name.starts_with('.')) && crate::glob::matches_path(pattern, name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches_component(pattern: &str, name: &str) -> bool {
        ComponentMatcher::new(
            &pattern
                .chars()
                .map(PatternChar::Unquoted)
                .collect::<Vec<_>>(),
        )
        .unwrap()
        .matches(name)
    }

    #[test]
    fn component_matches_superset_of_shell_matches() {
        let pairs = [
            ("*.md", "a.md"),
            (".en?", ".env"),
            ("[a-c]x", "Bx"),
            ("??", "é"),
            ("[]a]", "]"),
            ("{a}*", "{a}b"),
        ];
        for (pattern, name) in
            pairs
                .into_iter()
                .chain([("!*", "!a"), ("[[:alpha:]][0-9]", "a1"), ("a[]*", "a[]b")])
        {
            assert!(matches_component(pattern, name), "{pattern} {name}");
        }
    }

    #[test]
    fn hidden_name_requires_literal_dot() {
        assert!(
            !matches_component("*", ".env")
                && !matches_component("?env", ".env")
                && !matches_component("[id]", "src")
        );
    }
}
