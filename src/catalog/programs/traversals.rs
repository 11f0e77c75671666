//! Converts the options of grep, ripgrep, fd and diff into directory traversal filters.

use crate::catalog::filter::{CaseSensitivity, MAX_GLOB_COUNT};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::validation::is_word_byte;
use crate::catalog::{EntryTest, EntryType, Filter, Listing, ListingPathStyle};
use crate::word_set::WordSet;

/// The file extensions of ripgrep's common types. Those after a `+` match only in some releases, or
/// for some file names.
const RIPGREP_TYPES: &str = "c:c,h,H+in,cats cpp:cpp,C,h,H,cc,hh,hpp,cxx,hxx+inl,in cs:cs csharp:cs css:css,scss \
    go:go html:html,htm+ejs java:java,jsp+jspx,properties js:js,jsx,vue+cjs,mjs json:json+lock,sarif kotlin:kt,kts \
    markdown:md+markdown,mdown,mdwn,mkd,mkdn,mdx md:md+markdown,mdown,mdwn,mkd,mkdn,mdx py:py+pyi python:py+pyi \
    rust:rs sql:sql,psql swift:swift toml:toml+lock ts:ts,tsx+cts,mts typescript:ts,tsx+cts,mts txt:txt yaml:yaml,yml";

/// Builds a listing that always includes its roots, and applies `output_filter` and
/// `descent_filter` to their descendants.
fn build_root_inclusive_listing(output_filter: Filter, descent_filter: Filter) -> Listing {
    Listing {
        path_style: ListingPathStyle::Relative,
        output_filter: Filter::ROOT.or(output_filter),
        descend_filter: Filter::ROOT.or(descent_filter),
        ..Listing::default()
    }
}

fn restrict_to_files(listing: Listing) -> Listing {
    let non_files = Filter::from_entry_type(EntryType::Directory)
        .or(Filter::from_entry_type(EntryType::Symlink));
    Listing {
        output_filter: (!non_files).and(listing.output_filter),
        ..listing
    }
}

fn build_depth_filter(parsed: &ParsedArgs, options: &str) -> Filter {
    parsed
        .iter_values(options)
        .last()
        .map_or(Filter::ALWAYS, Filter::from_depth_limit)
}

/// Builds the filter for a `glob` of `--include` or `--exclude`. Only ugrep expands braces, and matches a
/// glob with a slash against the path.
fn build_grep_glob_filter(glob: &str) -> Filter {
    if glob.contains('/') {
        return Filter::Unknown;
    }
    let literal = Filter::from_fnmatch(EntryTest::Name, glob, CaseSensitivity::Sensitive);
    if glob.contains('{') {
        return Filter::Unknown
            .and(literal.or(Filter::from_gitignore(glob, CaseSensitivity::Sensitive)));
    }
    literal
}

pub(super) fn build_grep_listing(parsed: &ParsedArgs, is_recursive: bool) -> Listing {
    // In ugrep, a leading `!` or `^` negates a glob.
    let globs =
        Vec::from_iter(parsed.iter_values("--include --exclude --exclude-from --exclude-dir"));
    if globs.len() > MAX_GLOB_COUNT || globs.iter().any(|glob| glob.starts_with(['!', '^'])) {
        return restrict_to_files(build_root_inclusive_listing(
            Filter::Unknown,
            Filter::Unknown,
        ));
    }
    // The last matching glob takes precedence. GNU grep searches a file that matches no glob,
    // unless the first option is `--include`.
    let mut options = parsed
        .iter_options("--include --exclude --exclude-from")
        .peekable();
    let default_filter = match options.peek() {
        Some(("--include", _)) => Filter::NEVER,
        _ => Filter::ALWAYS,
    };
    let gives = options.fold(default_filter, |filter, option| match option {
        // BSD grep also matches the glob against the whole path.
        ("--include", Some(glob)) => {
            filter
                .or(build_grep_glob_filter(glob))
                .or(Filter::from_fnmatch(
                    EntryTest::PrintedPath,
                    glob,
                    CaseSensitivity::Sensitive,
                ))
        }
        ("--exclude", Some(glob)) => filter.and(!build_grep_glob_filter(glob)),
        _ => filter,
    });
    let excluded_directories = parsed
        .iter_values("--exclude-dir")
        .map(|glob| build_grep_glob_filter(glob.trim_end_matches('/')));
    let enters = if !is_recursive {
        // ugrep still searches the files directly in a directory operand.
        Filter::NEVER
    } else if parsed.has("--include-dir") {
        Filter::Unknown
    } else {
        !Filter::Any(excluded_directories.collect())
    };
    restrict_to_files(build_root_inclusive_listing(gives, enters))
}

fn build_ripgrep_type_filter(name: &str) -> Filter {
    let mut types = RIPGREP_TYPES.split_ascii_whitespace();
    let Some(extensions) = types.find_map(|item| item.strip_prefix(name)?.strip_prefix(':')) else {
        return Filter::Unknown;
    };
    let (certain, possible) = extensions.split_once('+').unwrap_or((extensions, ""));
    build_extension_filter(certain).or(build_extension_filter(possible).and(Filter::Unknown))
}

/// Builds a filter that matches any of the comma-separated `extensions`.
fn build_extension_filter(extensions: &str) -> Filter {
    let globs = extensions
        .split_terminator(',')
        .map(|extension| format!("*.{extension}"));
    Filter::Any(
        globs
            .map(|glob| Filter::from_gitignore(&glob, CaseSensitivity::Sensitive))
            .collect(),
    )
}

/// Builds the listing of the files that ripgrep searches. Globs take precedence over ignore files, and
/// ignore files over types. A match in any of them includes a hidden file.
pub(super) fn build_ripgrep_listing(parsed: &ParsedArgs) -> Listing {
    const IGNORE_FILE: &str = ".rgignore";
    let no_ignore_options = "-u --unrestricted --no-ignore --no-ignore-vcs --no-ignore-dot --no-ignore-parent \
        --no-ignore-exclude";
    let unignored = if parsed.has(no_ignore_options) {
        Filter::ALWAYS
    } else {
        build_ripgrep_config_filter(parsed, no_ignore_options)
            .or(!Filter::Is(EntryTest::Ignored(IGNORE_FILE)))
    };
    let includes_hidden = parsed.has("-. --hidden --ignore-file")
        || parsed.iter_options("-u --unrestricted").count() > 1;
    let visible = if includes_hidden {
        Filter::ALWAYS
    } else {
        (!Filter::Is(EntryTest::Hidden))
            .or(build_ripgrep_config_filter(
                parsed,
                "-. -uu --hidden --unrestricted --ignore-file",
            ))
            .or(Filter::Is(EntryTest::Reincluded(IGNORE_FILE)))
    };
    let type_filter = if parsed.has("-t --type") {
        Filter::Any(
            parsed
                .iter_values("-t --type")
                .map(build_ripgrep_type_filter)
                .collect(),
        )
    } else {
        visible.clone().and(!Filter::Any(
            parsed
                .iter_values("-T --type-not")
                .map(build_ripgrep_type_filter)
                .collect(),
        ))
    };

    let case = if parsed.has("--glob-case-insensitive") {
        CaseSensitivity::Insensitive
    } else {
        CaseSensitivity::Sensitive
    };
    let globs = parsed.iter_values("-g --glob").map(|glob| (glob, case));
    let globs: Vec<_> = globs
        .chain(
            parsed
                .iter_values("--iglob")
                .map(|glob| (glob, CaseSensitivity::Insensitive)),
        )
        .collect();
    let has_include_glob = globs
        .iter()
        .any(|(glob, _)| !glob.starts_with(['!', '#']) && !glob.trim().is_empty());
    let default_filter = if has_include_glob {
        Filter::NEVER
    } else {
        type_filter.and(unignored.clone())
    };
    let gives = apply_override_globs(default_filter, &globs);
    let enters = build_depth_filter(parsed, "-d --max-depth --maxdepth")
        .and(apply_override_globs(visible.and(unignored), &globs));
    restrict_to_files(build_root_inclusive_listing(gives, enters))
}

/// Builds a filter that matches if ripgrep's configuration file is loaded and sets one of `options`.
fn build_ripgrep_config_filter(parsed: &ParsedArgs, options: &'static str) -> Filter {
    if parsed.has("--no-config") {
        Filter::NEVER
    } else {
        Filter::Is(EntryTest::RipgrepOption(options))
    }
}

/// Applies `globs` to `filter` in order, so that the last matching glob takes precedence.
fn apply_override_globs(mut filter: Filter, globs: &[(&str, CaseSensitivity)]) -> Filter {
    if globs.len() > MAX_GLOB_COUNT {
        return Filter::Unknown;
    }
    for &(glob, case) in globs {
        filter = match glob.strip_prefix('!') {
            Some(negated_glob) => (!Filter::from_gitignore(negated_glob, case)).and(filter),
            None => Filter::from_gitignore(glob, case).or(filter),
        };
    }
    filter
}

/// Builds a filter that matches any value of `options`, or every entry if none of `options` is given.
fn build_option_filter(
    parsed: &ParsedArgs,
    options: &str,
    build_filter: fn(&str) -> Filter,
) -> Filter {
    if !parsed.has(options) {
        return Filter::ALWAYS;
    }
    Filter::Any(parsed.iter_values(options).map(build_filter).collect())
}

pub(super) fn build_fd_listing(parsed: &ParsedArgs) -> Listing {
    const IGNORE_FILE: &str = ".fdignore";
    let excluded = parsed
        .iter_values("-E --exclude")
        .map(|glob| Filter::from_gitignore(glob, CaseSensitivity::Sensitive));
    let mut traversed = vec![!Filter::Any(excluded.collect())];
    if !parsed.has("-H -u --hidden") {
        traversed.push(
            (!Filter::Is(EntryTest::Hidden)).or(Filter::Is(EntryTest::Reincluded(IGNORE_FILE))),
        );
    }
    if !parsed.has("-I -u --no-ignore") {
        traversed.push(!Filter::Is(EntryTest::Ignored(IGNORE_FILE)));
    }
    let traversed = Filter::All(traversed);
    let extension = build_option_filter(parsed, "-e --extension", |name| {
        Filter::from_fnmatch(
            EntryTest::Name,
            &format!("*.{}", name.trim_start_matches('.')),
            CaseSensitivity::Insensitive,
        )
    });
    let type_filter = build_option_filter(parsed, "-t --type", |name| match name {
        _ if WordSet::new("f file").contains(name) => Filter::from_entry_type(EntryType::File),
        _ if WordSet::new("d directory").contains(name) => {
            Filter::from_entry_type(EntryType::Directory)
        }
        _ => Filter::Unknown,
    });
    let name_filter = match parsed.operands.first().map(|pattern| pattern.text.as_str()) {
        None | Some("" | ".") => Filter::ALWAYS,
        Some(glob) if parsed.has("-g --glob") && !glob.contains('/') => {
            Filter::from_gitignore(glob, CaseSensitivity::Insensitive)
        }
        Some(word) if word.bytes().all(is_word_byte) => Filter::from_fnmatch(
            EntryTest::Name,
            &format!("*{word}*"),
            CaseSensitivity::Insensitive,
        ),
        Some(_) => Filter::Unknown,
    };
    Listing {
        path_style: ListingPathStyle::Relative,
        output_filter: Filter::All(vec![
            !Filter::ROOT,
            type_filter,
            extension,
            name_filter,
            traversed.clone(),
        ]),
        descend_filter: Filter::ROOT
            .or(build_depth_filter(parsed, "-d --max-depth").and(traversed)),
        ..Listing::default()
    }
}

pub(super) fn build_diff_listing(parsed: &ParsedArgs) -> Listing {
    let excluded = parsed
        .iter_values("-x --exclude")
        .map(|glob| Filter::from_fnmatch(EntryTest::Name, glob, CaseSensitivity::Sensitive));
    let included = !Filter::Any(excluded.collect());
    restrict_to_files(build_root_inclusive_listing(included.clone(), included))
}
