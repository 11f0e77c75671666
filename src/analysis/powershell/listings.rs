//! Computes a superset of the files that `Get-ChildItem` returns and `Where-Object` selects.

use std::rc::Rc;

use super::cmdlets::CmdletInvocation;
use super::values::{AbstractValue, ValueKind};
use super::words::get_bracketed_statements;
use crate::analysis::state::State;
use crate::analysis::{Evaluator, FileListing};
use crate::catalog::cmdlets::{build_descendant_filter, build_dos_name_filter, build_name_filter};
use crate::catalog::{
    Effect, EntryTest, EntryType, Filter, Listing, Output, Placeholder, Separator, SymbolicText,
};
use crate::path;
use crate::shell::{CommandKind, GLOB_CHARACTERS, Script, Word};

/// The maximum number of words in a condition that is parsed.
const MAX_CONDITION_WORD_COUNT: usize = 64;

impl Evaluator<'_> {
    pub(super) fn evaluate_get_child_item(
        &mut self,
        invocation: &mut CmdletInvocation,
        state: &State,
    ) -> AbstractValue {
        let depth = invocation
            .get_value("Depth")
            .as_known_text()
            .and_then(|depth| depth.parse::<u16>().ok());
        let is_recursive =
            invocation.is_switch_enabled("Recurse") || invocation.bound_parameters.has("Depth");
        let mut paths = self.resolve_items(invocation, state);
        if paths.paths.is_empty() && paths.patterns.is_empty() && paths.drives.is_empty() {
            paths.paths.push(".".into());
        }
        let (mut output_filter, mut is_exact) = build_parameter_filter(invocation);
        let has_name_filter = ["Filter", "Include", "Exclude"]
            .iter()
            .any(|name| invocation.bound_parameters.has(name));
        let children_filter = (!Filter::ROOT).or(!Filter::from_entry_type(EntryType::Directory));
        let mut roots = paths.paths.clone();
        if is_recursive {
            // If the last component is not a directory, it is searched for at any depth under its
            // parent.
            let search_paths =
                paths
                    .patterns
                    .iter()
                    .chain(paths.paths.iter().filter(|root| {
                        paths.patterns.is_empty() && !self.can_be_directory(root, state)
                    }));
            let search_paths = Vec::from_iter(search_paths.map(|path| {
                path.trim_end_matches('/')
                    .rsplit_once('/')
                    .unwrap_or((".", path))
            }));
            if let ([(_, name)], 1) = (search_paths.as_slice(), invocation.items.texts.len()) {
                output_filter =
                    output_filter.and(build_name_filter(name).or(build_descendant_filter(name)));
                roots.clear();
            } else if !search_paths.is_empty() {
                roots.retain(|root| self.can_be_directory(root, state));
            }
            for (parent, _) in search_paths {
                let parent = AbstractValue::from_text(if parent.is_empty() { "/" } else { parent });
                let parents =
                    self.resolve_powershell_paths(&parent, super::WildcardMode::Expand, state);
                invocation.effects.side_effects.extend(parents.effects);
                roots.extend(parents.paths);
            }
            if !paths.patterns.is_empty() && invocation.items.texts.len() > 1 {
                invocation.mark_unverified("it searches from several paths with a wildcard");
                roots.extend(
                    paths
                        .paths
                        .iter()
                        .map(|path| path.rsplit_once('/').map_or(".", |split| split.0).into()),
                );
            }
        }
        let max_depth = match (
            is_recursive,
            paths.patterns.is_empty() || has_name_filter || invocation.items.texts.len() > 1,
        ) {
            // With a search pattern, some PowerShell versions ignore `-Depth`.
            (true, _) if has_name_filter || roots != paths.paths => None,
            (true, _) => depth.map(|depth| usize::from(depth) + 1),
            (false, lists_children) => Some(usize::from(lists_children)),
        };
        // A directory yields its entries, unless a wildcard or `-Include` selects the directory
        // itself.
        if (is_recursive || paths.patterns.is_empty())
            && !invocation.bound_parameters.has("Include")
        {
            output_filter = output_filter.and(children_filter);
        }
        let mut descent_filter = max_depth.map_or(Filter::ALWAYS, |max_depth| {
            Filter::Is(EntryTest::DepthLessThan(max_depth))
        });
        if !cfg!(windows)
            && !["Force", "Hidden", "Attributes"]
                .iter()
                .any(|name| invocation.bound_parameters.has(name))
        {
            // Other dot files are included, so that the verdict matches Windows, where they are not
            // hidden.
            let visible_filter = Filter::ROOT.or(!build_name_filter(".git"));
            output_filter = output_filter.and(visible_filter.clone());
            descent_filter = descent_filter.and(visible_filter);
        }
        invocation
            .effects
            .side_effects
            .extend(roots.iter().cloned().map(Effect::Read));
        invocation.effects.output = Output::Summary;
        let entries = build_listing_value(&roots, output_filter, descent_filter.clone(), state);
        if is_recursive && let Some(names) = &entries.file_listing {
            // Windows PowerShell follows symlinks to directories.
            invocation
                .effects
                .side_effects
                .push(Effect::FollowSymlinks(Box::new(Listing {
                    output_filter: Filter::ALWAYS,
                    ..names.listing.clone()
                })));
        }
        is_exact &= matches!(entries.texts.as_slice(), [text] if text.is_listed_entry());
        if invocation.is_switch_enabled("Name") {
            return AbstractValue::unknown(ValueKind::FileName);
        }
        entries.with_kind(if is_exact {
            ValueKind::Files
        } else {
            ValueKind::Any
        })
    }

    /// Returns true if `path` is a directory or is partly unknown.
    fn can_be_directory(&self, path: &str, state: &State) -> bool {
        path.has_unknown() || self.host.is_directory(&state.cwd.join(path))
    }
}

/// Returns the entries of a directory walk from `roots`. The entries under a partly unknown root
/// are unknown.
pub fn build_listing_value(
    roots: &[String],
    output_filter: Filter,
    descent_filter: Filter,
    state: &State,
) -> AbstractValue {
    let (unknown_roots, known_roots): (Vec<_>, Vec<_>) =
        roots.iter().partition(|root| root.has_unknown());
    let mut entries = AbstractValue::new(
        unknown_roots
            .into_iter()
            .map(|root| {
                if root.is_listed_entry() {
                    root.clone()
                } else {
                    format!("{root}/{}", Placeholder::Unknown)
                }
            })
            .collect(),
        ValueKind::Any,
    );
    if !known_roots.is_empty() {
        // The roots are made absolute, since the call may change directory before it uses the
        // listing.
        let roots = known_roots
            .into_iter()
            .map(|root| path::to_slash_string(&path::normalize_lexically(&state.cwd.join(root))))
            .collect();
        let listing = Listing {
            roots,
            output_filter,
            descend_filter: descent_filter,
            separator: Separator::Nul,
            ..Listing::default()
        };
        entries.file_listing = Some(Rc::new(FileListing {
            listing,
            cwd: state.cwd.clone(),
        }));
        entries.texts.push(Placeholder::ListedEntry.into());
    }
    entries
}

/// Returns the filter for the names that `-Filter` and `-Include` accept.
pub fn build_inclusion_filter(invocation: &CmdletInvocation) -> Filter {
    let filter = combine_alternatives(
        invocation
            .get_value("Filter")
            .texts
            .iter()
            .map(|filter| build_dos_name_filter(filter))
            .collect(),
    );
    // Windows PowerShell ignores `-Include` when `-LiteralPath` is present.
    let include_patterns = if invocation.bound_parameters.has("LiteralPath") {
        Vec::new()
    } else {
        invocation.get_value("Include").texts
    };
    let include_filters = include_patterns.iter().map(|pattern| {
        if pattern.is_empty() {
            Filter::Unknown
        } else {
            build_name_filter(pattern)
        }
    });
    filter.and(combine_alternatives(include_filters.collect()))
}

/// Returns a filter that matches any of `filters`, or every entry if `filters` is empty.
fn combine_alternatives(filters: Vec<Filter>) -> Filter {
    if filters.is_empty() {
        Filter::ALWAYS
    } else {
        Filter::Any(filters)
    }
}

/// Returns the filter that the parameters of `invocation` define, and whether it is also exact for
/// 8.3 short names.
fn build_parameter_filter(invocation: &mut CmdletInvocation) -> (Filter, bool) {
    let patterns = invocation.get_value("Filter Include Exclude").texts;
    if patterns
        .iter()
        .any(|pattern| pattern.contains(['/', '\\', ':']) || pattern.contains(".."))
    {
        invocation.mark_unverified("`-Filter`, `-Include` or `-Exclude` contains a path");
    }
    let is_exact = invocation.get_value("Filter").texts.iter().all(|filter| {
        let name = filter.trim_prefix("*.");
        !name.contains(GLOB_CHARACTERS)
            && !name.contains(['~', '<', '>', '"'])
            && !name.ends_with(' ')
    });
    let directory = Filter::from_entry_type(EntryType::Directory);
    let kind = match (
        invocation.is_switch_enabled("File"),
        invocation.is_switch_enabled("Directory"),
    ) {
        (true, false) => !directory,
        (false, true) => !Filter::from_entry_type(EntryType::File),
        _ => Filter::ALWAYS,
    };
    (build_inclusion_filter(invocation).and(kind), is_exact)
}

/// Returns the subset of `files` that `Where-Object` may select with the arguments `words`.
pub fn filter_files(script: &Script, words: &[Word], mut files: AbstractValue) -> AbstractValue {
    let block = match words {
        [word] if script.get_text(word.span).starts_with('{') => {
            word.parts.first().and_then(get_bracketed_statements)
        }
        _ => None,
    };
    let filter = match block.map(|body| {
        (
            body.len(),
            body.first().and_then(|first| first.get_single_command()),
        )
    }) {
        None => parse_comparison(script, words, ""),
        Some((1, Some(command))) => match &command.kind {
            CommandKind::Opaque { words, body }
                if body.is_empty() && words.len() < MAX_CONDITION_WORD_COUNT =>
            {
                parse_condition(script, words)
            }
            _ => Filter::Unknown,
        },
        Some(_) => Filter::Unknown,
    };
    if filter != Filter::Unknown
        && matches!(files.texts.as_slice(), [text] if text.is_listed_entry())
        && let Some(names) = &mut files.file_listing
        && let Filter::All(filters) = &mut Rc::make_mut(names).listing.output_filter
        && filters.len() < MAX_CONDITION_WORD_COUNT
    {
        filters.push(filter);
    }
    files
}

/// Converts the condition in `words` to a filter. `-and` and `-or` have equal precedence and are
/// left-associative.
fn parse_condition(script: &Script, words: &[Word]) -> Filter {
    let operator_index = words.iter().rposition(|word| {
        matches!(
            script.get_text(word.span).to_ascii_lowercase().as_str(),
            "-and" | "-or" | "-xor"
        )
    });
    let Some(index) = operator_index else {
        return parse_comparison(script, words, "$_.");
    };
    let left = parse_condition(script, &words[..index]);
    let right = parse_comparison(script, &words[index + 1..], "$_.");
    match script
        .get_text(words[index].span)
        .to_ascii_lowercase()
        .as_str()
    {
        "-and" => left.and(right),
        "-or" => left.or(right),
        _ => Filter::Unknown,
    }
}

fn parse_comparison(script: &Script, words: &[Word], property_prefix: &str) -> Filter {
    let lowercase_words = Vec::from_iter(
        words
            .iter()
            .take(4)
            .map(|word| script.get_text(word.span).to_ascii_lowercase()),
    );
    let [subject, operator, operand] = lowercase_words.as_slice() else {
        return Filter::Unknown;
    };
    let is_single_string = words[2].parts.len() == 1
        && (operand.starts_with(['\'', '"'])
            || (property_prefix.is_empty()
                && !operand.contains(',')
                && !operand.starts_with(|c: char| c.is_ascii_digit() || c == '-')));
    let literal_operand = if is_single_string {
        words[2].as_literal()
    } else {
        None
    };
    match (
        subject.strip_prefix(property_prefix),
        operator.as_str(),
        literal_operand,
    ) {
        (Some("name"), "-eq" | "-like", Some(pattern)) => build_name_filter(pattern),
        (Some("extension"), "-eq" | "-like", Some(extension)) if extension.starts_with('.') => {
            build_name_filter(&format!("*{extension}"))
        }
        _ => Filter::Unknown,
    }
}
