//! Sets of path patterns in the style of `.gitignore`: the secrets, and the user's `Read` and `Edit` rules.
//! Case is ignored, because the usual macOS and Windows file systems ignore it.

use std::ops::Range;
use std::path::Path;

use crate::config::permission_path::PermissionPath;
use crate::fold::fold_text;
use crate::fs::resolve_symlinks;
use crate::glob;
use crate::path::{self, PathPrefix};

#[derive(Default)]
pub struct PathPatternSet {
    /// All globs, lowercased and concatenated, because most calls load about 100 of them to test
    /// one path.
    globs: String,
    /// The patterns for any one component, in the order of `globs`.
    name_patterns: Vec<PathPattern>,
    /// The patterns for the whole absolute path, in the order of `globs`.
    path_patterns: Vec<PathPattern>,
}

const ANY_BYTE: u8 = 0;

struct PathPattern {
    glob_range: Range<usize>,
    /// The length of the glob's literal prefix.
    prefix_length: usize,
    suffix_length: usize,
    /// The first and last byte of every matching text, or `ANY_BYTE`. They reject most patterns.
    end_bytes: [u8; 2],
    is_exemption: bool,
}

impl PathPattern {
    #[inline(always)]
    fn accepts_ends(&self, [first, last]: [u8; 2]) -> bool {
        let [expected_first, expected_last] = self.end_bytes;
        (expected_last == last || expected_last == ANY_BYTE)
            && (expected_first == first || expected_first == ANY_BYTE)
    }
}

fn get_end_bytes(prefix: &str, suffix: &str) -> [u8; 2] {
    [prefix.bytes().next(), suffix.bytes().next_back()].map(|byte| byte.unwrap_or(ANY_BYTE))
}

enum MatchScope {
    Name,
    Path,
}

impl PathPatternSet {
    /// Adds `pattern` from a knob. A leading `!` marks an exemption, and a relative path is
    /// resolved against `root`.
    pub fn add_pattern(&mut self, pattern: &str, root: &Path) {
        match pattern.strip_prefix('!') {
            Some(rest) => self.push_pattern(rest, root, true),
            None => {
                self.push_pattern(pattern, root, false);
                if let Some(slash_pattern) = convert_backslashes(pattern) {
                    self.add_pattern(&slash_pattern, root);
                }
                // In `.gitignore`, a leading slash means `root`. Matching both meanings can only
                // withhold a grant.
                if let Some(relative) = pattern
                    .strip_prefix('/')
                    .filter(|rest| !rest.starts_with('/'))
                {
                    self.push_pattern(&format!("./{relative}"), root, false);
                }
            }
        }
    }

    /// Adds the symlink-free `path`, followed by the glob `suffix`.
    pub fn add_literal_path(&mut self, path: &Path, suffix: &str) {
        let start = self.globs.len();
        self.globs
            .push_str(&fold_text(&(escape_path(path) + suffix)));
        self.register_glob(start, MatchScope::Path, false);
    }

    /// Adds the pattern of a permission rule, where `//` is the file system's root and `/` is `base`.
    pub fn add_rule(&mut self, pattern: &str, base: &Path) {
        // Ignore a negated rule, which can only withhold a grant.
        if pattern.starts_with('!') {
            return;
        }
        if let Some(slash_pattern) = convert_backslashes(pattern) {
            self.add_rule(&slash_pattern, base);
        }
        let glob = glob::translate_gitignore(pattern);
        self.add_rule_glob(&glob, base);
        // Also treat `*.{pem,key}` as alternatives. That is the likely intent, although the harness
        // has no brace syntax.
        if glob != pattern {
            self.add_rule_glob(pattern, base);
        }
    }

    fn add_rule_glob(&mut self, pattern: &str, base: &Path) {
        match PermissionPath::parse(pattern) {
            PermissionPath::Absolute(_) => self.push_pattern(&pattern[1..], base, false),
            // One leading slash often means an absolute path. Matching both meanings can only
            // withhold a grant.
            PermissionPath::BaseRelative(relative) => {
                self.push_pattern(relative, base, false);
                self.push_pattern(pattern, base, false);
            }
            _ if cfg!(windows) && path::is_rooted(pattern) => {
                self.push_pattern(pattern, base, false)
            }
            _ if pattern.starts_with('~') => self.push_pattern(pattern, base, false),
            _ => {
                let normalized =
                    path::to_slash_string(&path::normalize_lexically(Path::new(pattern)));
                let relative_pattern = if pattern.contains('\\') {
                    pattern.trim_start_matches("./")
                } else {
                    &normalized
                };
                self.push_pattern(&format!("**/{relative_pattern}"), base, false);
            }
        }
        if pattern.starts_with("..") {
            self.push_pattern(pattern, base, false);
        }
    }

    fn push_pattern(&mut self, pattern: &str, base: &Path, exempts: bool) {
        let start = self.globs.len();
        let scope = if is_name(pattern) && pattern.is_ascii() {
            self.globs.push_str(pattern);
            self.globs[start..].make_ascii_lowercase();
            MatchScope::Name
        } else {
            let (glob, scope) = classify_pattern(pattern, base);
            self.globs.push_str(&fold_text(&glob));
            scope
        };
        // Matching an invalid glob is unspecified. Drop it if it is an exemption, and otherwise
        // match its valid prefix.
        while let Some(error_offset) = glob::find_syntax_error(&self.globs[start..]) {
            if exempts {
                self.globs.truncate(start);
                return;
            }
            self.globs.truncate(start + error_offset);
            if !self.globs[start..].ends_with('*') {
                self.globs.push('*');
            }
        }
        self.register_glob(start, scope, exempts);
    }

    /// Adds the pattern whose glob is the end of `self.globs`, from `start`.
    fn register_glob(&mut self, start: usize, scope: MatchScope, is_exemption: bool) {
        let (prefix, suffix) = glob::find_literal_ends(&self.globs[start..]);
        let patterns = match scope {
            MatchScope::Name => &mut self.name_patterns,
            MatchScope::Path => &mut self.path_patterns,
        };
        patterns.push(PathPattern {
            glob_range: start..self.globs.len(),
            prefix_length: prefix.len(),
            suffix_length: suffix.len(),
            end_bytes: get_end_bytes(prefix, suffix),
            is_exemption,
        });
    }

    /// Returns true if the last pattern that matches `path` itself is an exemption.
    pub fn is_exempt(&self, path: &Path) -> bool {
        let path = fold_text(&path::to_slash_string(path));
        self.find_last_match(&path, true)
            .is_some_and(|pattern| pattern.is_exemption)
    }

    /// Returns true if `path` or an ancestor matches. Name patterns are not applied to `root` and
    /// its ancestors, so that a project may be inside a directory named `credentials`.
    pub fn matches_path_or_ancestor(&self, path: &Path, root: &Path) -> bool {
        if self.name_patterns.is_empty() && self.path_patterns.is_empty() {
            return false;
        }
        let text = path::to_slash_string(path);
        let depth_under_root = match self.name_patterns.as_slice() {
            [] => 0,
            _ => path
                .strip_directory(root)
                .map_or(usize::MAX, |rest| rest.components().count()),
        };
        // Folding joins a letter and a combining mark, so that `cafe*` would no longer match.
        self.matches_any_prefix(&fold_text(&text), depth_under_root)
            || (!text.is_ascii()
                && self.matches_any_prefix(&text.to_ascii_lowercase(), depth_under_root))
    }

    fn matches_any_prefix(&self, lowercase_path: &str, depth_under_root: usize) -> bool {
        let ends =
            memchr::memchr_iter(b'/', lowercase_path.as_bytes()).chain([lowercase_path.len()]);
        // A path pattern matches an ancestor only if its literal prefix starts the path.
        let may_match_path = self.path_patterns.iter().any(|pattern| {
            lowercase_path.starts_with(&self.get_glob(pattern)[..pattern.prefix_length])
        });
        let height_count = if may_match_path {
            usize::MAX
        } else {
            depth_under_root
        };
        ends.rev()
            .take(height_count)
            .enumerate()
            .any(|(height, end)| {
                self.is_included(&lowercase_path[..end], height < depth_under_root)
            })
    }

    fn is_included(&self, path: &str, should_match_name: bool) -> bool {
        self.find_last_match(path, should_match_name)
            .is_some_and(|pattern| !pattern.is_exemption)
    }

    fn find_last_match(&self, path: &str, should_match_name: bool) -> Option<&PathPattern> {
        let path_match = self.find_last_match_in(&self.path_patterns, path);
        if !should_match_name {
            return path_match;
        }
        let name = path.rsplit_once('/').map_or(path, |(_, name)| name);
        self.find_last_match_in(&self.name_patterns, name)
            .into_iter()
            .chain(path_match)
            .max_by_key(|pattern| (pattern.glob_range.start, pattern.glob_range.end))
    }

    fn find_last_match_in<'a>(
        &self,
        patterns: &'a [PathPattern],
        text: &str,
    ) -> Option<&'a PathPattern> {
        let end_bytes = get_end_bytes(text, text);
        patterns
            .iter()
            .rfind(|pattern| pattern.accepts_ends(end_bytes) && self.matches_text(pattern, text))
    }

    fn get_glob(&self, pattern: &PathPattern) -> &str {
        &self.globs[pattern.glob_range.clone()]
    }

    fn matches_text(&self, pattern: &PathPattern, text: &str) -> bool {
        let glob = self.get_glob(pattern);
        text.starts_with(&glob[..pattern.prefix_length])
            && text.ends_with(&glob[glob.len() - pattern.suffix_length..])
            && glob::matches_path(glob, text)
    }
}

/// On Windows, returns `pattern` with its backslashes read as separators instead of escapes.
/// Matching both meanings can only withhold a grant.
fn convert_backslashes(pattern: &str) -> Option<String> {
    if !cfg!(windows) || !pattern.contains('\\') {
        return None;
    }
    Some(pattern.replace(r"\\", "/").replace('\\', "/"))
}

fn is_name(pattern: &str) -> bool {
    !matches!(pattern, "" | "." | "~") && pattern.bytes().all(|byte| byte != b'/')
}

fn classify_pattern(mut pattern: &str, base: &Path) -> (String, MatchScope) {
    // A directory whose entries all match must match too, or a recursive search of it would be
    // granted.
    while let Some(directory) = ["/**", "/*", "/"]
        .iter()
        .find_map(|tail| pattern.strip_suffix(tail))
    {
        pattern = directory;
    }
    match pattern.strip_prefix("**/") {
        Some(name) if is_name(name) => (name.to_owned(), MatchScope::Name),
        Some(_) => (pattern.to_owned(), MatchScope::Path),
        None if is_name(pattern) => (pattern.to_owned(), MatchScope::Name),
        None => (build_absolute_glob(pattern, base), MatchScope::Path),
    }
}

/// Converts `pattern` to an absolute glob, in which `base` or the home directory is escaped.
fn build_absolute_glob(pattern: &str, base: &Path) -> String {
    let literal_length = pattern
        .find(|c| "*?[{".contains(c) || c == '\\' && !cfg!(windows))
        .map_or(pattern.len(), |offset| {
            pattern[..offset]
                .rfind('/')
                .map_or(0, |slash_offset| slash_offset + 1)
        });
    let mut glob = escape_path(&resolve_symlinks(&path::resolve_configured_path(
        base,
        &pattern[..literal_length],
    )));
    if literal_length < pattern.len() {
        glob = format!("{glob}/{}", &pattern[literal_length..]);
    }
    glob
}

/// Returns a glob that matches only `path`.
fn escape_path(path: &Path) -> String {
    glob::escape_literal(path::to_slash_string(path).trim_end_matches('/'))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::config::{Config, Knobs};

    const ROOT: &str = "/no/such/credentials/[p]";

    fn build_default_secret_patterns() -> PathPatternSet {
        let mut set = PathPatternSet::default();
        Config::new(&Knobs::default())
            .secret_paths
            .iter()
            .for_each(|pattern| set.add_pattern(pattern, Path::new(ROOT)));
        set
    }

    fn is_covered(set: &PathPatternSet, path: &str) -> bool {
        set.matches_path_or_ancestor(&Path::new(ROOT).join(path), Path::new(ROOT))
    }

    #[test]
    fn pattern_matches_before_a_combining_mark() {
        let mut set = PathPatternSet::default();
        set.add_pattern("cafe*", Path::new(ROOT));
        assert!(is_covered(&set, "cafe\u{301}.txt"));
    }

    #[test]
    fn default_secrets_exclude_examples_and_public_keys() {
        let set = build_default_secret_patterns();
        for path in [
            ".env",
            "a/.ENV.local",
            "k/id_rsa",
            "tls/site.pem",
            ".ssh/config",
            "/else/credentials/x",
        ] {
            assert!(is_covered(&set, path), "{path}");
        }
        for path in [".env.example", "id_rsa.pub", "src/env.rs", "."] {
            assert!(!is_covered(&set, path), "{path}");
        }
    }

    #[test]
    fn invalid_glob_covers_its_valid_prefix_and_exempts_nothing() {
        let too_many_groups = format!("a{{.,x}}{{k,x}}{}", "{,x}".repeat(9));
        for glob in [too_many_groups.as_str(), "a.{k,x", "a.[k", "./a.{k,{x"] {
            let mut set = PathPatternSet::default();
            set.add_rule(glob, Path::new(ROOT));
            set.add_pattern(&format!("!{glob}"), Path::new(ROOT));
            assert!(
                is_covered(&set, "a.k") && !is_covered(&set, "src"),
                "{glob}"
            );
        }
    }

    #[test]
    fn rule_matches_directory_and_descendants() {
        for rule in [
            "./vault/**",
            "/vault/**",
            "vault",
            "//no/such/*/*/vault/*",
            "**/vault/**",
            "**",
            "./**",
        ] {
            let mut set = PathPatternSet::default();
            set.add_rule(rule, Path::new(ROOT));
            assert!(
                is_covered(&set, "vault") && is_covered(&set, "vault/a/b"),
                "{rule}"
            );
            assert_eq!(is_covered(&set, "src"), !rule.contains("vault"), "{rule}");
        }
    }

    #[test]
    fn rule_uses_gitignore_syntax() {
        let rows = [
            ("./{x}.txt", "{x}.txt"),
            ("/{a}/b", "{a}/b"),
            ("*.{a,b}", "x.b"),
            ("a.md  ", "a.md"),
        ];
        for (rule, path) in rows.into_iter().chain([
            (r"a\ ", "a "),
            (r"/a\ b/c", "a b/c"),
            (r"/\[a\]/b", "[a]/b"),
        ]) {
            let mut set = PathPatternSet::default();
            [rule, "!other"]
                .into_iter()
                .for_each(|rule| set.add_rule(rule, Path::new(ROOT)));
            assert!(is_covered(&set, path) && !is_covered(&set, "src"), "{rule}");
        }
    }
}
