//! Filters that select the entries that a directory walk outputs or descends into.

use std::ops::Not;

use crate::glob;

/// The limits on a supported glob. Each brace group multiplies the matching cost.
const MAX_GLOB_BYTES: usize = 255;
const MAX_BRACE_GROUPS: usize = 2;

/// The maximum number of globs that are evaluated for one command.
pub(super) const MAX_GLOB_COUNT: usize = 128;

/// A three-valued result. Walks treat `Maybe` as a match, so their result is a superset of the
/// program's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TruthValue {
    No,
    Maybe,
    Yes,
}

impl From<bool> for TruthValue {
    fn from(value: bool) -> Self {
        if value {
            TruthValue::Yes
        } else {
            TruthValue::No
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Filter {
    /// A test that the guard cannot evaluate.
    Unknown,
    Is(EntryTest),
    Not(Box<Filter>),
    All(Vec<Filter>),
    Any(Vec<Filter>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum EntryTest {
    /// The last component.
    Name(Wildcard),
    /// The path as `find` prints it, starting with its root.
    PrintedPath(Wildcard),
    /// The path relative to the working directory.
    RelativePath(Wildcard),
    Type(EntryType),
    /// The entry's depth is less than this value. The root has depth 0.
    DepthLessThan(usize),
    Hidden,
    /// An ignore file excludes the entry. Contains the program-specific file name, such as
    /// `.rgignore`.
    Ignored(&'static str),
    /// A `!` pattern in an ignore file includes the entry, even if it is hidden.
    Reincluded(&'static str),
    /// git lists the entry or a descendant when it is run with these arguments.
    ListedByGit(Vec<String>),
    /// A line of ripgrep's configuration file starts with one of these space-separated options.
    RipgrepOption(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum EntryType {
    File,
    Directory,
    Symlink,
}

impl Default for Filter {
    fn default() -> Self {
        Filter::ALWAYS
    }
}

impl Not for Filter {
    type Output = Filter;

    fn not(self) -> Filter {
        Filter::Not(Box::new(self))
    }
}

impl Filter {
    pub const ALWAYS: Filter = Filter::All(Vec::new());
    pub const NEVER: Filter = Filter::Any(Vec::new());
    pub const ROOT: Filter = Filter::Is(EntryTest::DepthLessThan(1));

    pub fn from_entry_type(entry_type: EntryType) -> Filter {
        Filter::Is(EntryTest::Type(entry_type))
    }

    pub fn and(self, other: Filter) -> Filter {
        Filter::All(vec![self, other])
    }

    pub fn or(self, other: Filter) -> Filter {
        Filter::Any(vec![self, other])
    }

    /// Selects the entries whose path, including its root, matches `glob`. `*` also matches `/`.
    pub fn from_path_glob(glob: &str) -> Filter {
        Filter::from_fnmatch(EntryTest::PrintedPath, glob, CaseSensitivity::Sensitive)
    }

    /// Selects the entries whose depth is less than the decimal number `depth`.
    pub(super) fn from_depth_limit(depth: &str) -> Filter {
        depth.parse().map_or(Filter::Unknown, |depth| {
            Filter::Is(EntryTest::DepthLessThan(depth))
        })
    }

    /// Parses `glob` with `fnmatch` syntax: braces are literal, and `*` also matches `/`.
    pub(super) fn from_fnmatch(
        test: fn(Wildcard) -> EntryTest,
        glob: &str,
        case: CaseSensitivity,
    ) -> Filter {
        Wildcard::new(glob, case, GlobSyntax::Fnmatch)
            .map_or(Filter::Unknown, |glob| Filter::Is(test(glob)))
    }

    /// Parses `line` with gitignore syntax, extended with brace groups.
    pub(super) fn from_gitignore(line: &str, case: CaseSensitivity) -> Filter {
        if let Some(directory) = line.strip_suffix('/').filter(|rest| !rest.ends_with('/')) {
            return Filter::from_entry_type(EntryType::Directory)
                .and(Filter::from_gitignore(directory, case));
        }
        let name = line.strip_prefix("**/").unwrap_or(line);
        if line.is_empty() || line.starts_with('#') || line.ends_with(char::is_whitespace) {
            return Filter::Unknown;
        }
        let test = if name.contains('/') {
            let path = line.strip_prefix('/').unwrap_or(line);
            let suffix = if path.ends_with("/**") { "/*" } else { "" };
            Wildcard::new(&format!("{path}{suffix}"), case, GlobSyntax::Gitignore)
                .map(EntryTest::RelativePath)
        } else {
            Wildcard::new(name, case, GlobSyntax::Gitignore).map(EntryTest::Name)
        };
        test.map_or(Filter::Unknown, Filter::Is)
    }

    /// Evaluates the filter, calling `evaluate_test` for each test.
    pub fn evaluate(&self, evaluate_test: &mut impl FnMut(&EntryTest) -> TruthValue) -> TruthValue {
        let (parts, mut result, short_circuit_value) = match self {
            Filter::Unknown => return TruthValue::Maybe,
            Filter::Is(test) => return evaluate_test(test),
            Filter::Not(inner) => {
                return match inner.evaluate(evaluate_test) {
                    TruthValue::Maybe => TruthValue::Maybe,
                    known => (known == TruthValue::No).into(),
                };
            }
            Filter::All(parts) => (parts, TruthValue::Yes, TruthValue::No),
            Filter::Any(parts) => (parts, TruthValue::No, TruthValue::Yes),
        };
        for part in parts {
            match part.evaluate(evaluate_test) {
                TruthValue::Maybe => result = TruthValue::Maybe,
                known if known == short_circuit_value => return short_circuit_value,
                _ => {}
            }
        }
        result
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum CaseSensitivity {
    Sensitive,
    Insensitive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum GlobSyntax {
    Fnmatch,
    Gitignore,
}

/// A glob that the guard and the program interpret identically.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wildcard {
    glob: String,
    case: CaseSensitivity,
    syntax: GlobSyntax,
}

/// Returns true if `text`, which follows a `[`, starts with a closed set of alphanumerics and `-_.`.
fn is_simple_character_set(text: &str) -> bool {
    let set = text.split_once(']').map_or("", |(set, _)| set);
    let set = set.strip_prefix(['!', '^']).unwrap_or(set);
    !set.is_empty()
        && set
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

impl Wildcard {
    fn new(glob: &str, case: CaseSensitivity, syntax: GlobSyntax) -> Option<Self> {
        let brace_count = glob.matches('{').count();
        let is_supported = glob.len() <= MAX_GLOB_BYTES
            && glob.is_ascii()
            && !glob.contains('\\')
            && !glob.starts_with('!')
            && brace_count <= MAX_BRACE_GROUPS
            && brace_count == glob.matches('}').count()
            && glob.split('[').skip(1).all(is_simple_character_set);
        let glob = match syntax {
            GlobSyntax::Fnmatch => glob::translate_fnmatch(glob),
            GlobSyntax::Gitignore => glob.to_owned(),
        };
        if !is_supported || !glob::is_valid(&glob) {
            return None;
        }
        Some(Self { glob, case, syntax })
    }

    fn matches_ignoring_case(&self, text: &str) -> bool {
        glob::matches_path(&self.glob.to_ascii_lowercase(), text.to_ascii_lowercase())
    }

    pub fn matches(&self, text: &str) -> TruthValue {
        let text = match self.syntax {
            GlobSyntax::Fnmatch => glob::translate_fnmatch_text(text),
            GlobSyntax::Gitignore => text.into(),
        };
        let text: &str = &text;
        match self.case {
            // Character boundaries and the members of a range depend on the locale.
            _ if !text.is_ascii() && self.glob.contains(['?', '[']) => TruthValue::Maybe,
            _ if self.glob.contains('[')
                && glob::matches_path(&self.glob, text) != self.matches_ignoring_case(text) =>
            {
                TruthValue::Maybe
            }
            CaseSensitivity::Sensitive => glob::matches_path(&self.glob, text).into(),
            CaseSensitivity::Insensitive => self.matches_ignoring_case(text).into(),
        }
    }
}
