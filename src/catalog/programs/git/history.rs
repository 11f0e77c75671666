//! The git subcommands that walk history, compare trees or print content.

use super::{
    CONTENT_OPERANDS, METADATA_OPERANDS, build_git_entry, list_colon_suffixes,
    read_content_command, record_content_reads,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::{build_unknown_reason, require_literal};
use crate::catalog::{CommandEffects, Effect, UnverifiedReason};
use crate::word_set::WordSet;

/// Adds the diff formatting options to `entry`.
fn with_diff_options(entry: ProgramSpec) -> ProgramSpec {
    entry
        .with_flags(
            "-p -u -s -z -a -b -w -W -R -D -r -t --patch --no-patch --raw --patch-with-raw --patch-with-stat \
            --numstat --shortstat --summary --compact-summary --name-only --name-status --no-color --no-renames \
            --check --full-index --binary --minimal --patience --histogram --text --ignore-space-change \
            --ignore-all-space --ignore-space-at-eol --ignore-cr-at-eol --ignore-blank-lines --function-context \
            --exit-code --quiet --no-ext-diff --no-textconv --no-prefix --default-prefix --find-copies-harder \
            --irreversible-delete --pickaxe-all --pickaxe-regex --no-relative --no-color-moved --cumulative",
        )
        .with_valued_options("-S -G -I --diff-filter --diff-algorithm --ignore-matching-lines --word-diff-regex --src-prefix --dst-prefix")
        .with_optional_value_options(
            "-U -M -C -B --unified --stat --stat-width --stat-name-width --stat-count --stat-graph-width --dirstat \
            --color --color-moved --color-moved-ws --color-words --word-diff --abbrev --find-renames --find-copies \
            --break-rewrites --relative --ignore-submodules --inter-hunk-context --submodule=short|log",
        )
        .with_unsafe_flags("--output --ext-diff --textconv")
}

/// Adds the commit selection and commit formatting options to `entry`.
fn with_revision_walk_options(entry: ProgramSpec) -> ProgramSpec {
    entry
        .with_numeric_option()
        .with_flags(
            "-i -E -F -P -g --all --not --merges --no-merges --first-parent --reverse --topo-order --date-order \
            --author-date-order --all-match --invert-grep --regexp-ignore-case --basic-regexp --extended-regexp \
            --fixed-strings --perl-regexp --left-right --left-only --right-only --cherry --cherry-pick --cherry-mark \
            --boundary --full-history --simplify-merges --simplify-by-decoration --dense --sparse --walk-reflogs \
            --reflog --merge --oneline --abbrev-commit --no-abbrev-commit --no-abbrev --relative-date --parents \
            --children --graph --no-notes --no-show-signature",
        )
        .with_valued_options("-n --max-count --skip --since --after --until --before --author --committer --grep --date --exclude --glob")
        .with_optional_value_options("--format --pretty --branches --tags --remotes --no-walk --ancestry-path --min-parents --max-parents")
        .with_unsafe_flags("--show-signature")
}

fn with_log_options(entry: ProgramSpec) -> ProgramSpec {
    with_revision_walk_options(with_diff_options(entry))
        .with_flags("-m -c --cc --follow --source --no-decorate --mailmap --use-mailmap --full-diff --root --no-diff-merges")
        .with_optional_value_options("--decorate --decorate-refs --decorate-refs-exclude --notes --diff-merges=off|first-parent|separate|combined")
}

pub(super) fn build_entries() -> Vec<ProgramSpec> {
    vec![
        with_log_options(build_git_entry("log|show|whatchanged", OperandSpec::Rule("[REVISION | PATH...]", read_log)))
            .with_valued_options("-L")
            .safe_examples("--oneline -5 ;; -n 3 --format=%h a..b -- GLOB ;; -p -S a --since '1 day' ;; -L 1,2:f ;; HEAD:f")
            .unsafe_examples("--output=f ;; --outp f ;; -p --textconv ;; --show-signature ;; --format=%G? ;; --grep --output=f")
            .unverified_examples("--stdin ;; -O f ;; --remerge-diff ;; --help ;; -- ':(icase)A' ;; NAMES ;; --grep --stdin"),
        with_diff_options(build_git_entry("diff", CONTENT_OPERANDS))
            .with_flags("--cached --staged --merge-base --no-index --ours --theirs --base --cc")
            .safe_examples(" ;; --cached --stat ;; -U5 a...b -- src :!*.lock")
            .unsafe_examples("--output f ;; --ext-diff"),
        with_diff_options(build_git_entry("diff-tree|diff-index|diff-files", CONTENT_OPERANDS))
            .with_flags("-m -c --cc --cached --root --no-commit-id")
            .safe_examples("--no-commit-id --name-only -r HEAD")
            .unverified_examples("--stdin"),
        with_diff_options(build_git_entry("range-diff", CONTENT_OPERANDS)).safe_examples("a...b"),
        with_log_options(build_git_entry("reflog show|stash list", CONTENT_OPERANDS))
            .safe_examples(" ;; -5 --date=iso topic")
            .unsafe_examples("--output=f")
            .unverified_examples("-- --output=f"),
        with_log_options(build_git_entry("reflog", OperandSpec::Rule("[HEAD | REF]", read_reflog)))
            .safe_examples(" ;; -10 ;; HEAD ;; origin/a")
            .unverified_examples("delete HEAD@{0} ;; expire --all"),
        with_diff_options(build_git_entry("stash show", CONTENT_OPERANDS)).with_flags("--include-untracked").safe_examples("-p stash@{0}"),
        with_revision_walk_options(build_git_entry("rev-list", METADATA_OPERANDS))
            .with_flags("--count --objects --quiet --timestamp")
            .with_unsafe_flags("--output")
            .safe_examples("--left-right --count a...b")
            .unsafe_examples("--output=f HEAD"),
        build_git_entry("shortlog", METADATA_OPERANDS)
            .with_numeric_option()
            .with_flags("-s -n -e -c --summary --numbered --email --committer --all --merges --no-merges")
            .with_valued_options("--since --after --until --before --author --grep")
            .with_optional_value_options("--format")
            .with_unsafe_flags("--output")
            .safe_examples("-sne --all"),
        build_git_entry("blame|annotate", CONTENT_OPERANDS)
            .with_flags(
                "-b -c -e -f -l -n -p -s -t -w --root --porcelain --line-porcelain --show-email --show-name \
                --show-number --first-parent",
            )
            .with_valued_options("-L --date --since --ignore-rev")
            .with_optional_value_options("-M -C --abbrev")
            .with_path_options("--ignore-revs-file")
            .with_unsafe_flags("--output")
            .safe_examples("-L 1,5 -w f")
            .unverified_examples("--contents f g ;; -S f g ;; --output=f g"),
        build_git_entry("grep", OperandSpec::Rule("PATTERN [REVISION | PATH...]", read_grep))
            .with_numeric_option()
            .with_flags(
                "-a -c -E -F -G -h -H -i -I -l -L -n -o -p -P -q -r -v -w -W -z --cached --untracked --text --count \
                --extended-regexp --fixed-strings --basic-regexp --perl-regexp --ignore-case --files-with-matches \
                --files-without-match --name-only --line-number --column --only-matching --show-function --quiet \
                --invert-match --word-regexp --function-context --null --full-name --heading --break --no-color \
                --and --or --not --all-match",
            )
            .with_valued_options("-e -A -B -C -m --after-context --before-context --context --max-count --max-depth")
            .with_optional_value_options("--color")
            .with_path_options("-f")
            .with_unsafe_flags("-O --open-files-in-pager --textconv")
            .safe_examples("-niE a -- *.rs ;; -e a -e b HEAD")
            .unsafe_examples("-Ovi a ;; -nO a ;; --open=vi a")
            .unverified_examples("--no-index a ;; GLOB"),
        build_git_entry("cat-file", CONTENT_OPERANDS)
            .with_flags("-p -t -s -e")
            .with_unsafe_flags("--textconv --filters")
            .safe_examples("-p HEAD:f")
            .unverified_examples("--batch ;; --filters HEAD:f"),
        build_git_entry("merge-base", METADATA_OPERANDS)
            .with_flags("-a --all --is-ancestor --fork-point --octopus --independent")
            .safe_examples("--is-ancestor a b"),
        build_git_entry("cherry", METADATA_OPERANDS).with_flags("-v").with_optional_value_options("--abbrev").safe_examples("-v main"),
    ]
}

fn read_log(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    for range in parsed.iter_values("-L") {
        effects
            .side_effects
            .extend(list_colon_suffixes(range)?.map(|path| Effect::Read(path.into())));
    }
    read_content_command(parsed, effects)
}

/// Records the effects of `git reflog`. Rejects a first operand that may be a subcommand, such as
/// `expire`.
fn read_reflog(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    match parsed
        .operands
        .first()
        .map(|first| require_literal(first))
        .transpose()?
    {
        Some(word)
            if !WordSet::new("HEAD main master stash").contains(word)
                && !word.contains(['/', '@']) =>
        {
            Err(build_unknown_reason(
                word,
                "may be a verb that changes the log",
            ))
        }
        _ => read_content_command(parsed, effects),
    }
}

fn read_grep(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    let paths = match parsed.operands.split_first() {
        Some((pattern, paths)) if !parsed.has("-e -f --and --or --not") => {
            require_literal(pattern)?;
            paths
        }
        _ => &parsed.operands,
    };
    if paths.is_empty() {
        effects.side_effects.push(Effect::Read(".".into()));
    }
    record_content_reads(paths, effects)
}
