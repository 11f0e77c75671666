//! The content that a git subcommand prints but its arguments do not name. Each effect contains the
//! git query that lists it.

use super::list_colon_suffixes;
use crate::catalog::programs::hazards::iter_operands;
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::validation::build_unknown_reason;
use crate::catalog::{Effect, Listing, UnverifiedReason};
use crate::word_set::WordSet;

/// Options that print file content regardless of other options.
const PATCH_OPTIONS: WordSet = WordSet::new(
    "-p -u -U -c -W --patch --patch-with-raw --patch-with-stat --unified --binary --cc --check \
    --function-context --word-diff --color-words --diff-merges",
);

/// Options that replace the default patch output of `diff` and `show`.
const SUMMARY_OPTIONS: WordSet = WordSet::new(
    "-s --no-patch --quiet --raw --stat --numstat --shortstat --dirstat --summary \
    --compact-summary --name-only --name-status",
);

const GREP_SUMMARY_OPTIONS: WordSet = WordSet::new(
    "-l -L -c -q --files-with-matches --files-without-match --name-only --count --quiet",
);

/// Options that would suppress or decorate the file names in a query. None takes a separate value.
const OUTPUT_FORMAT_OPTIONS: WordSet = WordSet::new(
    "--format --pretty --oneline --graph --check --color --color-words --relative --heading \
    --break --no-patch --quiet --name-only --name-status",
);

/// Unlike `--name-only`, `--name-status` also lists the source of a rename or a copy. The patch
/// contains lines from that source.
const NAME_STATUS_OPTIONS: &str = "--name-status -z --no-color --no-textconv";

/// The settings that `%(upstream:remotename)` and `%(push:remotename)` print, each of which may be a URL.
const REMOTE_NAME_KEYS: &str = r"^(branch\..*\.(push)?remote|remote\.pushdefault)$";

pub(super) fn list_output_effects(
    subcommand: &[&str],
    words: &[&str],
    parsed: &ParsedArgs,
) -> Result<Vec<Effect>, UnverifiedReason> {
    let name = subcommand.join(" ");
    let mut uses = list_content_effects(&name, words, parsed)?;
    uses.extend(
        list_possible_blobs(&name, parsed)
            .into_iter()
            .map(|revision| Effect::PrintObject(revision.into())),
    );
    if name.starts_with("reflog") || parsed.has("-g --walk-reflogs") {
        let mut query = build_query("log --walk-reflogs --format=%gs", words);
        let options_end = query
            .iter()
            .position(|word| word == "--")
            .unwrap_or(query.len());
        query.insert(options_end, "--no-patch".into());
        // git writes no URL into the stash's reflog.
        if name != "stash list" {
            uses.push(Effect::PrintReflog(query));
        }
    }
    if WordSet::new("for-each-ref branch tag").contains(&name) {
        for format in parsed.iter_values("--format") {
            if format.contains("(raw)") || format.contains("(*raw)") {
                return Err(build_unknown_reason(
                    format,
                    "prints the content of a blob that a ref points to",
                ));
            }
            if format.contains("remotename") {
                uses.push(Effect::PrintSetting(build_query(
                    "config --get-regexp",
                    &[REMOTE_NAME_KEYS],
                )));
            }
        }
    }
    Ok(uses)
}

/// Returns the words of `prefix`, followed by `words` without the options that change the output
/// format.
fn build_query(prefix: &str, words: &[&str]) -> Vec<String> {
    let options_end = words
        .iter()
        .position(|word| *word == "--")
        .unwrap_or(words.len());
    let (options, paths) = words.split_at(options_end);
    let retained = options
        .iter()
        .filter(|word| !OUTPUT_FORMAT_OPTIONS.contains(word.split('=').next().unwrap_or(word)));
    prefix
        .split_ascii_whitespace()
        .chain(retained.chain(paths).copied())
        .map(String::from)
        .collect()
}

/// Returns the operands that may name a blob without its path, if `subcommand` would print that
/// blob's content.
fn list_possible_blobs<'a>(subcommand: &str, parsed: &ParsedArgs<'a>) -> Vec<&'a str> {
    let operands = parsed.operands.iter().map(|arg| arg.text.as_str());
    let mut revisions: Vec<&str> = match subcommand {
        // No diff option stops `show` from printing a blob.
        "show" => operands
            .take(parsed.operand_count_before_separator.unwrap_or(usize::MAX))
            .collect(),
        "cat-file" if !parsed.has("-t -s -e") => operands.rev().take(1).collect(),
        // Most of these operands are paths or branches, so only object IDs are queried.
        "diff" if parsed.operands.len() > 1 && has_patch_output(subcommand, parsed) => {
            operands.filter(|operand| is_object_id(operand)).collect()
        }
        "grep" if !parsed.has(GREP_SUMMARY_OPTIONS) => {
            let pattern_count = usize::from(!parsed.has("-e -f"));
            operands
                .skip(pattern_count)
                .filter(|operand| is_object_id(operand))
                .collect()
        }
        _ => Vec::new(),
    };
    revisions.retain(|revision| {
        let is_commit = WordSet::new("HEAD @ stash")
            .contains(revision.split(['^', '@']).next().unwrap_or(revision));
        !is_commit && !revision.contains([':', '~']) && !revision.contains("..")
    });
    revisions
}

/// Returns true if `revision` is an object id, which may be abbreviated, peeled, or in the form of `git describe`.
fn is_object_id(revision: &str) -> bool {
    let unpeeled = revision.split('^').next().unwrap_or(revision);
    let id = unpeeled.rsplit("-g").next().unwrap_or(unpeeled);
    id.len() >= 4 && id.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn has_patch_output(subcommand: &str, parsed: &ParsedArgs) -> bool {
    // `-s` clears the formats before it, so a later `-p` takes effect.
    if parsed.has("--name-only --name-status") && !parsed.has("-s --no-patch") {
        return false;
    }
    let is_default_format = match subcommand {
        "diff" | "show" => true,
        // Any diff option replaces the configured format with the patch.
        "stash show" => {
            parsed.operand_count_before_separator.is_some()
                || !parsed.has_only("--include-untracked")
        }
        _ => false,
    };
    parsed.has(PATCH_OPTIONS) || (is_default_format && !parsed.has(SUMMARY_OPTIONS))
}

fn list_content_effects(
    name: &str,
    words: &[&str],
    parsed: &ParsedArgs,
) -> Result<Vec<Effect>, UnverifiedReason> {
    let extra_options = match name {
        "remote" if parsed.has("-v --verbose") => {
            return Ok(vec![Effect::PrintSetting(build_query("remote -v", &[]))]);
        }
        "remote get-url" => return Ok(vec![Effect::PrintSetting(build_query(name, words))]),
        "config" | "config get" => {
            return Ok(iter_operands(parsed)
                .map(|key| Effect::PrintSetting(build_query("config --get-all", &[key])))
                .collect());
        }
        "status" => {
            let diff_queries = [
                format!("diff --cached {NAME_STATUS_OPTIONS}"),
                format!("diff {NAME_STATUS_OPTIONS}"),
            ];
            let printed_diffs = diff_queries
                .iter()
                .take(parsed.iter_options("-v --verbose").count());
            return Ok(printed_diffs
                .map(|prefix| build_print_tracked_effect(prefix, &[]))
                .collect());
        }
        "grep" if parsed.has(GREP_SUMMARY_OPTIONS) => return Ok(Vec::new()),
        // The pattern file may not exist yet, so assume that every file matches.
        "grep" if parsed.has("-f") => {
            return Ok(vec![build_print_tracked_effect(
                "ls-files -z --full-name -co --exclude-standard",
                &[],
            )]);
        }
        "grep" => {
            return Ok(vec![build_print_tracked_effect(
                "grep -l -z --full-name --no-color",
                words,
            )]);
        }
        "range-diff" => {
            return Ok(iter_operands(parsed)
                .map(|range| {
                    build_print_tracked_effect(
                        &format!("log --format= {NAME_STATUS_OPTIONS}"),
                        &[range],
                    )
                })
                .collect());
        }
        // `REVISION:PATH` operands print only the files that they name.
        "show"
            if iter_operands(parsed).next().is_some()
                && iter_operands(parsed)
                    .all(|word| word.contains(':') && !word.starts_with(':'))
                && !words.contains(&"--")
                && !words.iter().any(|word| word.contains('{')) =>
        {
            return Ok(Vec::new());
        }
        // `-L` follows the file through renames.
        "log" | "show" | "whatchanged" if parsed.has("-L") => {
            let mut uses = Vec::new();
            for range in parsed.iter_values("-L") {
                for path in list_colon_suffixes(range)? {
                    let mut arguments: Vec<&str> = iter_operands(parsed).collect();
                    if parsed.has("--all --branches --tags --remotes --glob --reflog") {
                        arguments.push("--all");
                    }
                    arguments.extend(["--", path]);
                    uses.push(build_print_tracked_effect(
                        &format!("log --follow --format= {NAME_STATUS_OPTIONS}"),
                        &arguments,
                    ));
                }
            }
            return Ok(uses);
        }
        "stash show"
            if parsed.operand_count_before_separator.is_none()
                && parsed.has_only("--include-untracked") =>
        {
            let query = build_query(&format!("{name} {NAME_STATUS_OPTIONS}"), words);
            return Ok(vec![Effect::PrintTrackedIfEnabled {
                key: "stash.showPatch",
                query,
            }]);
        }
        "log" | "show" | "whatchanged" | "reflog" | "reflog show" | "stash list" => {
            if parsed.has("--graph") {
                "--format= --topo-order --parents"
            } else {
                "--format="
            }
        }
        "diff-tree" => "-r",
        "diff" | "diff-index" | "diff-files" | "stash show" => "",
        _ => return Ok(Vec::new()),
    };
    if !has_patch_output(name, parsed) {
        return Ok(Vec::new());
    }
    if parsed.has("-s") {
        return Err(build_unknown_reason(
            "-s",
            "may or may not hide the patch that another option asks for",
        ));
    }
    let filesystem_effect = Effect::Print(Box::new(Listing {
        roots: iter_operands(parsed).map(String::from).collect(),
        ..Listing::default()
    }));
    let repository_effect = build_print_tracked_effect(
        &format!("{name} {extra_options} {NAME_STATUS_OPTIONS}"),
        words,
    );
    // If a path appears to be outside the repository, `git diff` compares files on disk, as with
    // `--no-index`.
    if parsed.has("--no-index") {
        Ok(vec![filesystem_effect])
    } else if name == "diff"
        && parsed.operands.len() > 1
        && iter_operands(parsed).any(can_escape_repository)
    {
        Ok(vec![filesystem_effect, repository_effect])
    } else {
        Ok(vec![repository_effect])
    }
}

fn build_print_tracked_effect(prefix: &str, words: &[&str]) -> Effect {
    Effect::PrintTracked(build_query(prefix, words))
}

/// Returns true if `path` is absolute or has a `..` component.
fn can_escape_repository(path: &str) -> bool {
    path.starts_with(['/', '\\'])
        || path.get(1..2) == Some(":")
        || path.split(['/', '\\']).any(|component| component == "..")
}
