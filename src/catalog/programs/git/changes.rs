//! The git subcommands that modify the index, the working tree or a ref, and the data that each
//! discards.

use crate::catalog::discard::{
    CleanScope, Discard, DiscardCondition, IgnoredFiles, ReplacementSource,
};
use crate::catalog::programs::launchers::{record_operand_command, record_shell_code};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::{Arg, CommandEffects, Destination, Effect, UnverifiedReason};
use crate::word_set::WordSet;

fn build_git_entry(subcommand: &'static str, operands: OperandSpec) -> ProgramSpec {
    ProgramSpec::new("git", operands)
        .subcommand(subcommand)
        .with_permuted_options()
        .with_abbreviations()
}

fn build_discard_entry(
    subcommand: &'static str,
    rule: fn(&ParsedArgs, &mut CommandEffects) -> Result<(), UnverifiedReason>,
) -> ProgramSpec {
    build_git_entry(subcommand, OperandSpec::Rule("", rule))
        .with_valued_options("--pathspec-from-file")
}

pub(in crate::catalog::programs) fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_git_entry("commit", OperandSpec::Words)
            .with_flags(
                "-a -i -o -e -n -p -q -s -v -z --all --include --only --amend --edit --no-edit --patch --interactive \
                --quiet --verbose --signoff --no-signoff --verify --no-verify --reset-author --dry-run --no-dry-run --short --branch \
                --porcelain --long --null --status --no-status --allow-empty --allow-empty-message --no-gpg-sign \
                --pathspec-file-nul --no-post-rewrite",
            )
            .with_valued_options(
                "-m -F -C -c -t --message --file --reuse-message --reedit-message --template --author --date --fixup \
                --squash --cleanup --trailer --pathspec-from-file",
            )
            .with_optional_value_options("-u -S --untracked-files --gpg-sign"),
        build_git_entry("add|apply", OperandSpec::Words).with_flags("-n --dry-run --no-dry-run --check --apply").with_valued_options("--pathspec-from-file"),
        build_discard_entry("rm", read_rm)
            .with_flags("-f -n -r -q --force --no-force --dry-run --no-dry-run --cached --no-cached --quiet --ignore-unmatch --sparse"),
        build_discard_entry("mv", read_mv).with_flags("-f -n -k --force --dry-run --no-dry-run"),
        build_discard_entry("clean", read_clean).with_flags("-n -f -d -x -X -q -i --dry-run --no-dry-run --force --quiet").with_valued_options("-e --exclude"),
        build_discard_entry("reset", read_reset).with_flags("-q -p -N --soft --mixed --hard --merge --keep --quiet --patch --recurse-submodules"),
        build_discard_entry("checkout", read_checkout)
            .with_flags("-f -m -p -q -t -d --force --merge --patch --quiet --detach --ours --theirs --recurse-submodules")
            .with_valued_options("-b -B --orphan --conflict")
            .with_optional_value_options("--track"),
        build_discard_entry("switch", |parsed, effects| read_switch(parsed, &collect_texts(&parsed.operands), effects))
            .with_flags("-f -m -q -t -d --force --discard-changes --merge --quiet --detach --recurse-submodules")
            .with_valued_options("-c -C --create --force-create --orphan --conflict")
            .with_optional_value_options("--track"),
        build_discard_entry("restore", read_restore)
            .with_flags("-S -W -p -m -q --staged --no-staged --worktree --no-worktree --patch --merge --recurse-submodules")
            .with_valued_options("-s --source --conflict"),
        build_discard_entry("checkout-index", |parsed, effects| {
            if !parsed.has("-f --force") {
                return Ok(());
            }
            record_discards(effects, [build_worktree_discard(collect_pathspecs(parsed, &parsed.operands), ReplacementSource::Index)])
        })
        .with_flags("-f -a --force --all"),
        build_discard_entry("read-tree", |parsed, effects| {
            let source = build_revision_source(parsed.operands.last().map(|tree| &*tree.text));
            if parsed.has("-u") {
                record_discards(effects, [build_worktree_discard(Vec::new(), source.clone())])?;
            }
            record_discards(effects, [build_index_discard(Vec::new(), source)])
        })
        .with_flags("-u"),
        build_discard_entry("merge|rebase|cherry-pick|revert|am", |parsed, effects| {
            if parsed.has("-x --exec") {
                record_shell_code(&[&Arg::from_literal(Vec::from_iter(parsed.iter_values("-x --exec")).join("\n"))], effects)?;
            }
            if parsed.has("--abort") {
                record_discards(effects, [Discard::Operation])?;
            }
            record_discards(effects, parsed.operands.first().map(|other| Discard::Switch(other.text.clone())))?;
            if parsed.has("--skip") {
                record_discards(effects, build_full_discards(None))?;
            }
            Ok(())
        })
        .with_flags("--abort --skip")
        .with_valued_options("-m -F -s -X -x --message --file --strategy --strategy-option --exec --onto"),
        // Removing a directory from the sparse-checkout cone also deletes its ignored files.
        build_discard_entry("sparse-checkout set|sparse-checkout init|sparse-checkout reapply", |_, effects| {
            record_discards(effects, [Discard::Untracked { pathspecs: vec![":/".into()], ignored: IgnoredFiles::Only, scope: CleanScope::Directories }])
        }),
        build_discard_entry("stash drop", |parsed, effects| {
            record_discards(effects, [Discard::Stash(parsed.operands.first().map_or("0".into(), |stash| stash.text.clone()))])
        }),
        build_discard_entry("reflog delete", |parsed, effects| {
            if parsed.operands.iter().any(|entry| entry.text.contains("stash@")) {
                record_discards(effects, [Discard::AllStashes])?;
            }
            Ok(())
        }),
        build_discard_entry("stash clear", |_, effects| record_discards(effects, [Discard::AllStashes])),
        build_discard_entry("branch", read_branch).with_flags("-d -D -f -m -M -c -C -r --delete --force --move --copy --remotes").with_valued_options("-u --set-upstream-to"),
        build_discard_entry("tag", |parsed, effects| record_ref_changes("refs/tags/", parsed, effects)).with_flags("-d -f --delete --force").with_valued_options("-m -F -u --message --file"),
        build_discard_entry("update-ref", |parsed, effects| match collect_texts(&parsed.operands).as_slice() {
            [name, ..] if parsed.has("-d") => record_discards(effects, [build_ref_discard(name.clone(), None)]),
            [name, rest @ ..] => record_discards(effects, [build_ref_discard(name.clone(), rest.first().cloned())]),
            [] => Ok(()),
        })
        .with_flags("-d")
        .with_valued_options("-m"),
        build_discard_entry("worktree remove", |parsed, effects| record_discards(effects, collect_texts(&parsed.operands).into_iter().map(Discard::Worktree))).with_flags("-f --force"),
        build_discard_entry("submodule update|submodule deinit", |parsed, effects| {
            if parsed.has("-f --force") {
                record_discards(effects, [Discard::Submodules])?;
            }
            Ok(())
        })
            .with_flags("-f --force"),
        build_discard_entry("submodule foreach", |parsed, effects| {
            let has_discarding_verb = parsed.operands.iter().flat_map(|word| word.text.split(' ')).any(|word| WordSet::new("reset clean checkout restore rm").contains(word));
            // The command's directory is unknown, so the loss is determined from the state of the
            // submodules.
            if has_discarding_verb {
                return record_discards(effects, [Discard::Submodules]);
            }
            let cd_command = Arg::from_literal("cd \"$sm_path\" || exit;");
            record_shell_code(&[&[&cd_command], &parsed.operands[..]].concat(), effects)
        })
        .with_options_first(),
        build_git_entry("bisect run", OperandSpec::Rule("", record_operand_command)).with_options_first(),
    ]
}

fn collect_texts(words: &[&Arg]) -> Vec<String> {
    words.iter().map(|word| word.text.clone()).collect()
}

/// Returns `words` as pathspecs. With `--pathspec-from-file`, returns an empty list, which matches
/// every path.
fn collect_pathspecs(parsed: &ParsedArgs, words: &[&Arg]) -> Vec<String> {
    if parsed.has("--pathspec-from-file") {
        Vec::new()
    } else {
        collect_texts(words)
    }
}

fn record_discards(
    effects: &mut CommandEffects,
    discards: impl IntoIterator<Item = Discard>,
) -> Result<(), UnverifiedReason> {
    effects.side_effects.extend(
        discards
            .into_iter()
            .map(|discard| Effect::Discard(discard, DiscardCondition::Always)),
    );
    Ok(())
}

fn build_revision_source(name: Option<&str>) -> ReplacementSource {
    let revision = match name {
        None => "HEAD",
        Some("-") => "@{-1}",
        Some(name) => name,
    };
    ReplacementSource::Revision(revision.into())
}

fn build_worktree_discard(pathspecs: Vec<String>, source: ReplacementSource) -> Discard {
    Discard::Changes { pathspecs, source }
}

fn build_index_discard(pathspecs: Vec<String>, source: ReplacementSource) -> Discard {
    Discard::Staged { pathspecs, source }
}

fn build_path_discards(pathspecs: Vec<String>, source: ReplacementSource) -> [Discard; 2] {
    [
        build_worktree_discard(pathspecs.clone(), source.clone()),
        build_index_discard(pathspecs, source),
    ]
}

/// Returns the discards that replace all uncommitted changes with `source`, which defaults to
/// `HEAD`.
fn build_full_discards(source: Option<&str>) -> [Discard; 2] {
    build_path_discards(Vec::new(), build_revision_source(source))
}

fn build_ref_discard(name: String, new_target: Option<String>) -> Discard {
    Discard::Ref {
        name,
        target: new_target,
    }
}

fn is_dry_run(parsed: &ParsedArgs) -> bool {
    parsed
        .find_last_option("-n --dry-run --no-dry-run")
        .is_some_and(|option| option != "--no-dry-run")
}

/// Records the discards of `git rm`. Without `--force`, git refuses to remove uncommitted changes.
fn read_rm(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    if !parsed.has("-f --force") || is_dry_run(parsed) {
        return Ok(());
    }
    let [worktree_discard, index_discard] = build_path_discards(
        collect_pathspecs(parsed, &parsed.operands),
        ReplacementSource::Deleted,
    );
    if parsed.find_last_option("--cached --no-cached") != Some("--cached") {
        record_discards(effects, [worktree_discard])?;
    }
    record_discards(effects, [index_discard])
}

fn read_mv(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    let Some((target, sources)) = parsed.operands.split_last() else {
        return Ok(());
    };
    if is_dry_run(parsed) {
        return Ok(());
    }
    if parsed.has("-f --force") {
        record_discards(
            effects,
            [build_index_discard(
                vec![target.text.clone()],
                ReplacementSource::Deleted,
            )],
        )?;
    }
    for source in collect_texts(sources) {
        let destination = Destination::ExactOrInside(target.text.clone());
        effects.side_effects.extend([
            Effect::Remove(source.clone()),
            Effect::CopyOrMove {
                source,
                destination,
            },
        ]);
    }
    Ok(())
}

fn read_clean(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    let force_count = parsed
        .options
        .iter()
        .filter(|option| WordSet::new("-f --force").contains(option.name))
        .count();
    let reach = if force_count > 1 {
        CleanScope::Repositories
    } else if parsed.has("-d") || !parsed.operands.is_empty() {
        CleanScope::Directories
    } else {
        CleanScope::Files
    };
    // `--exclude` adds an ignore rule, so with `-X` it removes more files.
    let ignored = match parsed.find_last_option("-x -X") {
        None if parsed
            .iter_values("-e --exclude")
            .all(|rule| !rule.starts_with('!')) =>
        {
            IgnoredFiles::Excluded
        }
        Some("-X") if !parsed.has("-e --exclude") => IgnoredFiles::Only,
        _ => IgnoredFiles::Included,
    };
    let pathspecs = if parsed.operands.is_empty() {
        vec![".".into()]
    } else {
        collect_texts(&parsed.operands)
    };
    if is_dry_run(parsed) {
        return Ok(());
    }
    record_discards(
        effects,
        [Discard::Untracked {
            pathspecs,
            ignored,
            scope: reach,
        }],
    )
}

fn read_reset(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    let target = match parsed.operand_count_before_separator {
        Some(0) => None,
        _ => parsed.operands.first().map(|target| target.text.as_str()),
    };
    let head = target.map(|target| build_ref_discard("HEAD".into(), Some(target.into())));
    if parsed.has("--recurse-submodules") {
        record_discards(effects, [Discard::Submodules])?;
    }
    match parsed.find_last_option("--soft --mixed --hard --merge --keep") {
        Some("--soft") => Ok(()),
        Some("--hard" | "--merge" | "--keep") => {
            record_discards(effects, build_full_discards(target).into_iter().chain(head))
        }
        // A mixed reset leaves the working tree unchanged, so the content of the commits is
        // preserved.
        _ => record_discards(
            effects,
            [build_index_discard(
                collect_pathspecs(
                    parsed,
                    &parsed.operands[parsed
                        .operand_count_before_separator
                        .unwrap_or(parsed.operands.len())..],
                ),
                build_revision_source(target),
            )],
        ),
    }
}

fn read_checkout(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let words = collect_texts(&parsed.operands);
    let has_path_option = parsed.has("-p --patch --pathspec-from-file");
    match (parsed.operand_count_before_separator, words.first()) {
        (Some(index), _) if index < words.len() => record_discards(
            effects,
            build_checkout_discards(parsed, words[..index].first(), &parsed.operands[index..]),
        ),
        (None, Some(first)) if !parsed.has("-b -B --orphan -d --detach") => {
            // The first operand may be a path or a revision, so record both interpretations.
            let mut revision_effects = CommandEffects::default();
            if words.len() > 1 || has_path_option {
                record_discards(
                    &mut revision_effects,
                    build_checkout_discards(parsed, Some(first), &parsed.operands[1..]),
                )?;
            } else {
                read_switch(parsed, &words, &mut revision_effects)?;
            }
            for discard in build_checkout_discards(parsed, None, &parsed.operands) {
                effects.side_effects.push(Effect::Discard(
                    discard,
                    DiscardCondition::IsPath(first.clone()),
                ));
            }
            for effect in revision_effects.side_effects {
                effects.side_effects.push(match effect {
                    Effect::Discard(discard, _) => {
                        Effect::Discard(discard, DiscardCondition::IsNotPath(first.clone()))
                    }
                    other => other,
                });
            }
            Ok(())
        }
        _ if has_path_option => {
            record_discards(effects, build_checkout_discards(parsed, None, &[]))
        }
        _ => read_switch(parsed, &words, effects),
    }
}

/// Returns the discards of checking out `paths` from the revision `source`, or from the index if it is `None`.
fn build_checkout_discards(
    parsed: &ParsedArgs,
    source: Option<&String>,
    paths: &[&Arg],
) -> Vec<Discard> {
    match source {
        Some(source) => build_path_discards(
            collect_pathspecs(parsed, paths),
            build_revision_source(Some(source)),
        )
        .to_vec(),
        None => vec![build_worktree_discard(
            collect_pathspecs(parsed, paths),
            ReplacementSource::Index,
        )],
    }
}

fn read_switch(
    parsed: &ParsedArgs,
    words: &[String],
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let target = words
        .first()
        .map(|word| if word == "-" { "@{-1}" } else { word });
    if parsed.has("-f -m --force --discard-changes --merge") {
        record_discards(effects, build_full_discards(target))?;
        if parsed.has("--recurse-submodules") {
            record_discards(effects, [Discard::Submodules])?;
        }
    }
    let reset = parsed.iter_values("-B -C --force-create").map(|name| {
        build_ref_discard(
            format!("refs/heads/{name}"),
            Some(target.unwrap_or("HEAD").into()),
        )
    });
    record_discards(
        effects,
        reset.chain(target.map(|target| Discard::Switch(target.into()))),
    )
}

fn read_restore(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    let restores_index = matches!(
        parsed.find_last_option("-S --staged --no-staged"),
        Some("-S" | "--staged")
    );
    let restores_worktree = match parsed.find_last_option("-W --worktree --no-worktree") {
        Some(option) => option != "--no-worktree",
        None => !restores_index,
    };
    let source = match parsed.iter_values("-s --source").last() {
        None if !restores_index => ReplacementSource::Index,
        source => build_revision_source(source),
    };
    let [worktree_discard, index_discard] =
        build_path_discards(collect_pathspecs(parsed, &parsed.operands), source);
    if restores_worktree {
        record_discards(effects, [worktree_discard])?;
    }
    if restores_index {
        record_discards(effects, [index_discard])?;
    }
    if parsed.has("--recurse-submodules") {
        record_discards(effects, [Discard::Submodules])?;
    }
    Ok(())
}

fn read_branch(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    match collect_texts(&parsed.operands).as_slice() {
        _ if parsed.has("-r --remotes") => Ok(()),
        [old @ .., new]
            if parsed.has("-M -C")
                || (parsed.has("-m -c --move --copy") && parsed.has("-f --force")) =>
        {
            if let Some(old_name) = old.first()
                && parsed.has("-M -m --move")
            {
                record_discards(
                    effects,
                    [build_ref_discard(format!("refs/heads/{old_name}"), None)],
                )?;
            }
            record_discards(
                effects,
                [build_ref_discard(
                    format!("refs/heads/{new}"),
                    Some(old.first().map_or("HEAD".into(), String::clone)),
                )],
            )
        }
        _ => record_ref_changes("refs/heads/", parsed, effects),
    }
}

/// Records the refs under `prefix` that are deleted, or the ref that `--force` moves.
fn record_ref_changes(
    prefix: &str,
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    match collect_texts(&parsed.operands).as_slice() {
        names if parsed.has("-d -D --delete") => record_discards(
            effects,
            names
                .iter()
                .map(|name| build_ref_discard(format!("{prefix}{name}"), None)),
        ),
        [name, start @ ..] if parsed.has("-f --force") => record_discards(
            effects,
            [build_ref_discard(
                format!("{prefix}{name}"),
                Some(start.first().map_or("HEAD".into(), String::clone)),
            )],
        ),
        _ => Ok(()),
    }
}
