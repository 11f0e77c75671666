//! The syntax of the path in a `Read(…)` or `Edit(…)` permission rule.
//!
//! Only the parsing is shared. [`PathPatternSet`](super::patterns::PathPatternSet) restricts grants and must over-approximate
//! a rule, whereas the prompt model must match exactly what the harness matches.

/// A path pattern, classified by its prefix. Each variant contains the pattern without that prefix.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PermissionPath<'a> {
    /// `//path`, relative to the file system's root.
    Absolute(&'a str),
    /// `~/path`.
    HomeRelative(&'a str),
    /// `/path`, relative to the rule's base directory.
    BaseRelative(&'a str),
    /// `./path` or `directory/path`.
    Relative(&'a str),
    /// A single component, which matches at any depth.
    Name(&'a str),
}

impl<'a> PermissionPath<'a> {
    pub fn parse(pattern: &'a str) -> Self {
        if let Some(rest) = pattern.strip_prefix("//") {
            return Self::Absolute(rest);
        }
        match pattern.split_once('/') {
            Some(("~", rest)) => Self::HomeRelative(rest),
            Some(("", rest)) => Self::BaseRelative(rest),
            Some((".", rest)) => Self::Relative(rest),
            Some(_) => Self::Relative(pattern),
            None => Self::Name(pattern),
        }
    }
}
