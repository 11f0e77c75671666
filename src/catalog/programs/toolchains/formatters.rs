//! The files that a formatter discovers, and then rewrites or prints.

use crate::catalog::filter::CaseSensitivity;
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::{EntryTest, Filter, Listing};
use crate::shell::GLOB_CHARACTERS;
use crate::word_set::WordSet;

struct Formatter {
    names: WordSet<'static>,
    /// The comma-separated extensions of the files that the formatter processes.
    extensions: &'static str,
    skips_ignored_files: bool,
}

impl Formatter {
    const fn new(names: &'static str, extensions: &'static str) -> Self {
        Self {
            names: WordSet::new(names),
            extensions,
            skips_ignored_files: false,
        }
    }

    const fn with_gitignore_support(self) -> Self {
        Self {
            skips_ignored_files: true,
            ..self
        }
    }
}

const FORMATTERS: &[Formatter] = &[
    Formatter::new(
        "prettier biome dprint deno",
        "js,jsx,mjs,cjs,ts,tsx,mts,json,jsonc,css,scss,md,yml,yaml,html,vue,svelte",
    )
    .with_gitignore_support(),
    Formatter::new("eslint oxlint standard xo", "js,jsx,mjs,cjs,ts,tsx,mts,vue"),
    Formatter::new("ruff black", "py,pyi,ipynb").with_gitignore_support(),
    Formatter::new("isort", "py,pyi"),
    Formatter::new("cargo rustfmt", "rs").with_gitignore_support(),
    Formatter::new("go gofmt goimports gofumpt golangci-lint", "go"),
    Formatter::new("taplo", "toml"),
    Formatter::new("shfmt", "sh,bash"),
    Formatter::new("terraform tofu", "tf,tfvars"),
    Formatter::new("rubocop standardrb", "rb,rake"),
    Formatter::new("swiftformat swiftlint", "swift"),
    Formatter::new("stylua", "lua"),
    Formatter::new("dart", "dart"),
    Formatter::new("mix", "ex,exs"),
    Formatter::new("dotnet", "cs").with_gitignore_support(),
    Formatter::new("pint phpcbf", "php"),
];

/// Programs that format files without a subcommand or an option.
const FORMAT_BY_DEFAULT_PROGRAMS: WordSet = WordSet::new(
    "black isort rustfmt gofmt goimports gofumpt shfmt swiftformat stylua pint phpcbf",
);

/// Returns the files that the program `name` may rewrite or print, or `None` if `subcommand` and
/// `parsed` do not make it format files.
pub fn build_formatted_file_listing(
    name: &str,
    subcommand: &[&str],
    parsed: &ParsedArgs,
) -> Option<Listing> {
    let formatter = FORMATTERS
        .iter()
        .find(|formatter| formatter.names.contains(name))?;
    let is_formatting = FORMAT_BY_DEFAULT_PROGRAMS.contains(name)
        || subcommand
            .iter()
            .any(|word| WordSet::new("fmt format").contains(word))
        || parsed.has("-w -a --write --fix --apply --diff --autocorrect --autocorrect-all")
        || (name == "rubocop" && parsed.has("-A"));
    if !is_formatting {
        return None;
    }
    let mut roots = Vec::from_iter(
        parsed
            .operands
            .iter()
            .map(|word| get_pattern_root(&word.text).to_owned()),
    );
    if roots.is_empty() {
        roots.push(".".into());
    }
    let is_ignored = if formatter.skips_ignored_files {
        Filter::Is(EntryTest::Ignored(".gitignore"))
    } else {
        Filter::NEVER
    };
    let is_excluded = is_ignored.or(Filter::from_gitignore(
        "{.git,node_modules,.venv}",
        CaseSensitivity::Insensitive,
    ));
    let is_visited = Filter::ROOT.or(!is_excluded);
    let has_extension = Filter::from_gitignore(
        &format!("*.{{{}}}", formatter.extensions),
        CaseSensitivity::Insensitive,
    );
    Some(Listing {
        roots,
        output_filter: has_extension.and(is_visited.clone()),
        descend_filter: is_visited,
        ..Listing::default()
    })
}

/// Returns the directory before the first wildcard in `pattern`, or `pattern` if it has no wildcard.
fn get_pattern_root(pattern: &str) -> &str {
    match pattern
        .find(|c| GLOB_CHARACTERS.contains(&c) || c == '{')
        .or(pattern.find("..."))
    {
        Some(offset) => pattern[..offset]
            .rsplit_once('/')
            .map_or(".", |(directory, _)| directory),
        None => pattern,
    }
}
