//! The commands that `fd --exec` and `fd --exec-batch` run. Checked against fd 8.6.

use crate::catalog::programs::traversals;
use crate::catalog::spec::options::{self, Dialect, ParsedArgs};
use crate::catalog::spec::program::{ProgramSpec, collect_roots};
use crate::catalog::{
    Arg, ArgOrigin, ArgumentSource, ChildCommand, CommandEffects, Filter, LauncherKind, Listing,
    ListingPathStyle, Placeholder, Separator, SymbolicText,
};
use crate::word_set::WordSet;

const EXEC_OPTIONS: WordSet = WordSet::new("-x -X --exec --exec-batch");

/// The options that [`traversals::build_fd_listing`] models, and those that can only remove results from
/// its listing.
const NARROWING_OPTIONS: WordSet = WordSet::new(
    "-H -I -u -g -0 -d -t -e -E --hidden --no-ignore --glob --print0 --max-depth \
    --type --extension --exclude -s -i -a -1 -S -c -j -o --case-sensitive --ignore-case --absolute-path --prune \
    --one-file-system --min-depth --exact-depth --size --color --threads --changed-within --changed-before \
    --max-results --owner --and --batch-size",
);

/// The placeholders for a result's file name, and those for a part of its path.
const NAME_PLACEHOLDERS: [&str; 2] = ["{/}", "{/.}"];
const PATH_PLACEHOLDERS: [&str; 2] = ["{//}", "{.}"];

/// Returns the effects of `args`. `search_entry` parses fd's search options.
pub fn read_effects(search_entry: &ProgramSpec, args: &[Arg]) -> CommandEffects {
    let (search_args, commands) = split_commands(search_entry, args);
    let mut effects = search_entry.analyze_arguments(&search_args);
    if commands.is_empty() {
        return effects;
    }
    let parsed = options::parse(search_entry, Dialect::Gnu, &search_args);
    let listing = build_listing(&parsed);
    effects.directory = parsed
        .iter_values("--base-directory")
        .last()
        .map(String::from);
    for command in commands.iter().filter(|command| !command.is_empty()) {
        effects.child_commands.push(ChildCommand {
            environment: Vec::new(),
            argv: substitute_placeholders(command, &listing),
            argument_source: ArgumentSource::Walk(listing.clone()),
            launcher_kind: LauncherKind::Launcher,
        });
    }
    effects
}

/// Splits `args` into search arguments and commands. A command is the attached value of an `--exec`
/// option, or else the following words up to a `;`.
fn split_commands(search_entry: &ProgramSpec, mut args: &[Arg]) -> (Vec<Arg>, Vec<Vec<Arg>>) {
    /// The maximum number of commands to extract. Each requires one parse of the remaining
    /// arguments.
    const MAX_COMMANDS: usize = 32;
    let mut search_args = Vec::new();
    let mut commands = Vec::new();
    while commands.len() < MAX_COMMANDS {
        let parsed = options::parse(search_entry, Dialect::Gnu, args);
        let Some(option) = parsed
            .options
            .iter()
            .find(|option| EXEC_OPTIONS.contains(option.name))
        else {
            break;
        };
        let (leading, rest) = args.split_at(option.word_range.end);
        search_args.extend_from_slice(leading);
        if let Some(program) = option.value {
            commands.push(vec![Arg::from_literal(program.trim_prefix('='))]);
            args = rest;
        } else {
            let length = rest
                .iter()
                .position(|arg| arg.text == ";")
                .unwrap_or(rest.len());
            commands.push(rest[..length].to_vec());
            args = rest.get(length + 1..).unwrap_or_default();
        }
    }
    search_args.extend_from_slice(args);
    (search_args, commands)
}

/// Returns a listing that is a superset of the search results.
fn build_listing(parsed: &ParsedArgs) -> Listing {
    let paths = parsed.operands.get(1..).unwrap_or_default();
    let mut search_roots = Vec::from_iter(parsed.iter_values("--search-path").map(String::from));
    if search_roots.is_empty() {
        search_roots = collect_roots(paths);
    }
    // The value of an unknown option shifts the operands, so the working directory may be the real root.
    if parsed.has_ambiguous_operands && !search_roots.iter().any(|root| root == ".") {
        search_roots.push(".".into());
    }
    let has_negated_glob = parsed
        .iter_values("-E --exclude -e --extension")
        .any(|glob| glob.starts_with(['!', '=']));
    let is_modelled = parsed.has_only(&format!("{NARROWING_OPTIONS} {EXEC_OPTIONS}"));
    let listing = if is_modelled && !parsed.has_unknown_option && !has_negated_glob {
        traversals::build_fd_listing(parsed)
    } else {
        Listing {
            path_style: ListingPathStyle::Relative,
            output_filter: !Filter::ROOT,
            descend_filter: Filter::ALWAYS,
            ..Listing::default()
        }
    };
    Listing {
        roots: search_roots,
        separator: Separator::Nul,
        ..listing
    }
}

/// Returns the argv of `command` with its placeholders replaced. fd appends `{}` to a command that
/// has none.
fn substitute_placeholders(command: &[Arg], listing: &Listing) -> Vec<Arg> {
    let mut argv = Vec::new();
    let mut has_placeholder = false;
    for arg in command {
        let text = substitute_word(&arg.text, listing);
        if text == arg.text {
            argv.push(arg.clone());
            continue;
        }
        has_placeholder = true;
        let origin = if text.has_listed_entry() {
            ArgOrigin::Supplied
        } else {
            ArgOrigin::Literal
        };
        argv.push(Arg::new(text, origin));
    }
    if !has_placeholder {
        argv.push(Arg::new(Placeholder::ListedEntry, ArgOrigin::Supplied));
    }
    argv
}

fn substitute_word(word: &str, listing: &Listing) -> String {
    // A partial path has any depth, so the text after it does not constrain the first unknown component.
    if let Some(offset) = PATH_PLACEHOLDERS
        .iter()
        .filter_map(|placeholder| word.find(placeholder))
        .min()
    {
        return match (&word[..offset], listing.roots.as_slice()) {
            ("", [root]) => format!("{root}/{}", Placeholder::Unknown),
            (prefix, _) => format!(
                "{}{}",
                substitute_word(prefix, listing),
                Placeholder::Unknown
            ),
        };
    }
    let mut text = word.replace("{}", Placeholder::ListedEntry.as_str());
    for placeholder in NAME_PLACEHOLDERS {
        if text.starts_with(placeholder) {
            text.insert_str(0, "./");
        }
        text = text.replace(placeholder, Placeholder::Unknown.as_str());
    }
    text
}
