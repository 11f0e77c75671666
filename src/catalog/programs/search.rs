//! Content search programs. `grep` may be GNU grep, BSD grep, BusyBox or ugrep.

use super::traversals;
use crate::catalog::spec::options::{Dialect, OptionKind, ParsedArgs};
use crate::catalog::spec::program::{OperandSpec, ProgramSpec, collect_roots};
use crate::catalog::validation::{build_unknown_reason, require_literal};
use crate::catalog::{
    Arg, ArgOrigin, CommandEffects, Effect, Listing, Output, Separator, UnverifiedReason,
};
use crate::word_set::WordSet;

/// Options that supply the pattern, or make it unnecessary.
const PATTERN_OPTIONS: WordSet = WordSet::new("-e -f --regexp --file --files --type-list");

/// Options that change which lines match and not how anything is printed.
const MATCH_OPTIONS: WordSet = WordSet::new(
    "-e -E -F -G -P -i -v -w -x -s --regexp --extended-regexp --fixed-strings --basic-regexp \
    --perl-regexp --ignore-case --invert-match --word-regexp --line-regexp --no-messages",
);

/// Options that enable recursion. ugrep parses a numeric option as the recursion depth.
const GREP_RECURSION_OPTIONS: WordSet = WordSet::new(
    "-r -R -d --recursive --dereference-recursive --directories -0 -1 -2 -3 -4 -5 -6 -7 -8 -9",
);

/// Options that print names or counts instead of lines. In ripgrep `-L` means `--follow`, and its
/// entry does not list it.
const SUMMARY_OPTIONS: WordSet = WordSet::new(
    "-l -L -c -q --files-with-matches --files-without-match --count --count-matches --quiet \
    --silent --files --type-list --version --help",
);

pub(super) const PROGRAMS: WordSet = WordSet::new("grep egrep fgrep rg");

pub(super) fn build_entries() -> Vec<ProgramSpec> {
    vec![
        ProgramSpec::new("grep egrep fgrep", OperandSpec::Rule("PATTERN [PATH...]", read_grep))
            .with_permuted_options()
            .with_flags(
                "-E -F -G -P -i -y -v -w -x -c -L -l -o -q -s -b -H -h -n -T -Z -z -a -I -r -U -V \
                -0 -1 -2 -3 -4 -5 -6 -7 -8 -9 --extended-regexp --fixed-strings --basic-regexp --perl-regexp \
                --ignore-case --no-ignore-case --invert-match --word-regexp --line-regexp --count \
                --files-without-match --files-with-matches --only-matching --quiet --silent --no-messages \
                --byte-offset --with-filename --no-filename --line-number --initial-tab --null --null-data --text \
                --recursive --binary --line-buffered --no-group-separator --version --help",
            )
            .with_valued_options(
                "-e -m -A -B -C --regexp --max-count --after-context --before-context --exclude --exclude-dir \
                --binary-files -d=read|skip|recurse --directories=read|skip|recurse -D=skip --devices=skip",
            )
            .with_dialect_valued_options(Dialect::Gnu, "--context --label --group-separator")
            .with_unverified_options(OptionKind::Flag, "-R --dereference-recursive")
            .with_optional_value_options("--color --colour")
            .with_path_options("-f --file --exclude-from")
            .with_selector_options("--include --include-dir")
            .output(classify_grep_output)
            .safe_examples("-rniE a src --include=*.rs ;; -5 a f ;; -A2 -e a -e -b GLOB ;; -c a NAMES ;; -- -a f")
            .unverified_examples("-R a . ;; -rS a . ;; GLOB f ;; NAMES ;; -e GLOB f ;; --filter=x a ;; -d dereference-recurse a"),
        ProgramSpec::new("rg", OperandSpec::Rule("PATTERN [PATH...]", read_ripgrep))
            .with_permuted_options()
            .with_flags(
                "-a -b -c -F -H -h -I -i -l -N -n -o -P -p -q -S -s -U -u -V -v -w -x -z -0 -. --text --binary \
                --byte-offset --count --count-matches --fixed-strings --with-filename --no-filename --ignore-case \
                --files --files-with-matches --files-without-match --line-number --no-line-number --only-matching \
                --pcre2 --no-pcre2 --pretty --quiet --smart-case --case-sensitive --multiline --multiline-dotall \
                --unrestricted --invert-match --word-regexp --line-regexp --search-zip --null --null-data --hidden \
                --no-hidden --no-ignore --no-ignore-vcs --no-ignore-dot --no-ignore-parent --no-ignore-global \
                --no-ignore-exclude --no-ignore-files --no-require-git --no-config --no-messages --no-unicode \
                --no-follow --heading --no-heading --column --no-column --json --stats --trim --vimgrep --passthru \
                --crlf --line-buffered --block-buffered --include-zero --max-columns-preview --one-file-system \
                --glob-case-insensitive --no-context-separator --mmap --no-mmap --type-list --version --help",
            )
            .with_valued_options(
                "-e -A -B -C -m -M -d -j -r -E -T --regexp --after-context --before-context --context --max-count \
                --max-columns --max-depth --maxdepth --max-filesize --threads --replace --encoding --type-not \
                --color --colors --sort --sortr --engine --context-separator --field-match-separator \
                --field-context-separator -t --type",
            )
            .with_path_options("-f --file --ignore-file")
            .with_selector_options("-g --glob --iglob")
            .with_unsafe_flags("--pre --hostname-bin")
            .output(classify_ripgrep_output)
            .safe_examples("a ;; -n a -g *.md -g !x src ;; --files ;; -trust -C2 a GLOB ;; -e a NAMES")
            .unsafe_examples("--pre cat a ;; a --pre=cat ;; --hostname-bin x a ;; --frob --pre x a ;; -g --pre=x a")
            .unverified_examples("-L a ;; --follow a ;; --type-add x:.env a ;; -f=../x ;; GLOB"),
    ]
}

/// Returns the operands other than the pattern.
fn get_search_paths<'l, 'a>(parsed: &'l ParsedArgs<'a>) -> Result<&'l [&'a Arg], UnverifiedReason> {
    match parsed.operands.split_first() {
        Some((pattern, paths)) if !parsed.has(PATTERN_OPTIONS) => {
            require_literal(pattern)?;
            Ok(paths)
        }
        _ => Ok(&parsed.operands),
    }
}

fn read_grep(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    if Dialect::SYSTEM == Dialect::Bsd && parsed.has("-Z") {
        effects.mark_unverified(build_unknown_reason(
            "-Z",
            "means `--decompress` in BSD grep; use `--null`",
        ));
    }
    let paths = get_search_paths(parsed)?;
    let is_recursive = parsed.has(GREP_RECURSION_OPTIONS);
    if is_recursive {
        effects.record_path_or_cwd_reads(paths);
    } else {
        effects.record_file_reads(paths);
    }
    if !parsed.has(SUMMARY_OPTIONS) && (is_recursive || !paths.is_empty()) {
        let has_explicit_path = paths.iter().any(|path| path.origin != ArgOrigin::Supplied);
        let roots = if is_recursive || has_explicit_path {
            collect_roots(paths)
        } else {
            Vec::new()
        };
        effects.side_effects.push(Effect::Print(Box::new(Listing {
            roots,
            ..traversals::build_grep_listing(parsed, is_recursive)
        })));
        effects.prefers_pipe = paths.is_empty()
            && !parsed.has("-r -R -d --recursive --dereference-recursive --directories");
    }
    Ok(())
}

fn read_ripgrep(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    let paths = get_search_paths(parsed)?;
    if matches!(paths, [only] if only.text == "-") {
        return Ok(());
    }
    effects.record_path_or_cwd_reads(paths);
    if classify_ripgrep_output(parsed).has_file_contents() {
        effects.side_effects.push(Effect::Print(Box::new(Listing {
            roots: collect_roots(paths),
            ..traversals::build_ripgrep_listing(parsed)
        })));
        effects.prefers_pipe = paths.is_empty() && !parsed.has("-f --file");
    }
    Ok(())
}

fn classify_grep_output(parsed: &ParsedArgs) -> Output {
    let Ok(paths) = get_search_paths(parsed) else {
        return Output::Text;
    };
    if paths.is_empty() && parsed.has("-v --invert-match") && parsed.has_only(MATCH_OPTIONS) {
        return Output::SameRecords(Separator::Newline);
    }
    let name_options = "-l -L --files-with-matches --files-without-match";
    let traversal_options =
        "-r -I -a -n -H -Z --recursive --null --include --exclude --exclude-dir";
    let has_files = !paths.is_empty() || parsed.has("-r --recursive");
    if has_files
        && parsed.has(name_options)
        && parsed.has_only(&format!(
            "{MATCH_OPTIONS} {name_options} {traversal_options}"
        ))
    {
        return build_listing_output(
            traversals::build_grep_listing(parsed, parsed.has(GREP_RECURSION_OPTIONS)),
            paths,
            parsed.has("-Z --null"),
        );
    }
    if parsed.has(SUMMARY_OPTIONS) {
        Output::Summary
    } else {
        Output::Text
    }
}

fn classify_ripgrep_output(parsed: &ParsedArgs) -> Output {
    let Ok(paths) = get_search_paths(parsed) else {
        return Output::Text;
    };
    let name_options = "-l --files --files-with-matches --files-without-match";
    let traversal_options = "-0 -. -u -S -U -n -g -t -T -d --null --hidden --no-ignore --no-ignore-vcs --smart-case --multiline \
        --glob --iglob --type --type-not --max-depth --sort --sortr";
    if parsed.has(name_options)
        && parsed.has_only(&format!(
            "{MATCH_OPTIONS} {name_options} {traversal_options}"
        ))
    {
        return build_listing_output(
            traversals::build_ripgrep_listing(parsed),
            paths,
            parsed.has("-0 --null"),
        );
    }
    // `--json` can override a summary option.
    if parsed.has(SUMMARY_OPTIONS) && !parsed.has("--json") {
        Output::Summary
    } else {
        Output::Text
    }
}

fn build_listing_output(walk: Listing, paths: &[&Arg], is_nul_separated: bool) -> Output {
    if paths
        .iter()
        .any(|path| path.origin == ArgOrigin::Supplied || path.text == "-")
    {
        return Output::Summary;
    }
    let separator = if is_nul_separated {
        Separator::Nul
    } else {
        Separator::Newline
    };
    Output::FileNames(Listing {
        roots: collect_roots(paths),
        separator,
        ..walk
    })
}
