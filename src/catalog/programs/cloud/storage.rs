//! Object store clients and backup tools.

use super::{
    BULK_FILE_DELETION, MIRROR_DELETION, RESOURCE_DELETION, build_recursive_removal_entry,
};
use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, build_rule_entry, is_flag_enabled, iter_operands,
    with_checked_versions,
};
use crate::catalog::programs::network::transfers::is_remote;
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{CommandEffects, Effect, Hazard, Loss, PRINTS_CREDENTIAL, UnverifiedReason};
use crate::word_set::WordSet;

const BACKUP_DELETION: Loss = Hazard::Cloud.to_loss("deletes backups");

const MIRROR_FLAGS: WordSet = WordSet::new(
    "--delete --delete-removed --delete-destination --delete-unmatched-destination-objects",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    let mut entries = with_checked_versions(
        "gcloud 588, gsutil 5.39, s3cmd 2.4, s5cmd 2.3",
        vec![
            build_recursive_removal_entry("gcloud", "storage rm|alpha storage rm|beta storage rm"),
            build_recursive_removal_entry("gsutil s3cmd s5cmd", "rm|del|delete|remove"),
            build_hazard(
                "gsutil s3cmd s5cmd",
                "rb|deletebucket|removebucket|removebuckets",
                RESOURCE_DELETION,
            ),
            build_rule_entry("gsutil", |parsed, effects| {
                record_copy(parsed, parsed.has("-d"), effects)
            })
            .subcommand("rsync")
            .with_flags("-d -n -r")
            .with_valued_options("-x")
            .destructive_examples("-d . gs://a", ". gs://a ;; -dn . gs://a"),
            build_sync_entry(
                "gcloud",
                "storage rsync|alpha storage rsync|beta storage rsync",
            ),
            build_sync_entry("s3cmd s5cmd", "sync"),
            build_rule_entry("gsutil gcloud s3cmd s5cmd", |parsed, effects| {
                record_copy(parsed, false, effects)
            })
            .subcommand("cp|put|storage cp"),
            build_conditional_hazard("s3cmd", "", PRINTS_CREDENTIAL, |parsed| {
                parsed.has("--dump-config")
            })
            .with_flags("--dump-config")
            .destructive_examples("--dump-config", "ls"),
        ],
    );
    entries.extend(with_checked_versions(
        "mc RELEASE.2025-08-13",
        vec![
        build_recursive_removal_entry("mc", "rm"),
        build_hazard("mc", "rb", RESOURCE_DELETION),
        build_hazard("mc", "alias export|alias list|alias ls", PRINTS_CREDENTIAL),
        build_rule_entry("mc", read_mc_copy).subcommand("mirror|cp").with_flags("--remove --fake --overwrite").destructive_examples(
            "--remove . s3/bucket ;; --remove old/bucket new/bucket ;; --remove old new",
            ". s3/bucket ;; --remove s3/bucket ./a ;; --remove s3/bucket a ;; --remove --fake . s3/bucket",
        ),
    ],
    ));
    entries.extend(with_checked_versions("rclone 1.73", vec![
        build_conditional_hazard("rclone", "purge|delete|cleanup", BULK_FILE_DELETION, |parsed| !parsed.has("-n")).with_flags("-n").destructive_examples("r:a", "-n r:a"),
        build_rule_entry("rclone", |parsed, effects| record_copy(parsed, true, effects))
            .subcommand("sync")
            .with_flags("-n --dry-run")
            .with_valued_options(
                "--exclude --include --filter --transfers --checkers --config --bwlimit --log-file --exclude-from \
                 --filter-from --log-level",
            )
            .destructive_examples("a r:b", "-n a r:b ;; r:b a"),
        build_rule_entry("rclone", |parsed, effects| record_copy(parsed, false, effects))
            .subcommand("copy|copyto|move|moveto")
            .with_flags("-n --dry-run"),
        build_hazard("rclone", "config show|config dump|config string", PRINTS_CREDENTIAL),
    ]));
    entries.extend(with_checked_versions(
        "restic 0.20.0-dev, borg 2.0.0b25",
        vec![
            build_conditional_hazard(
                "restic borg",
                "forget|prune|delete|repo-delete",
                BACKUP_DELETION,
                |parsed| !parsed.has("-n"),
            )
            .with_flags("-n")
            .destructive_examples("a", "-n"),
            build_conditional_hazard(
                "restic",
                "rewrite|repair snapshots",
                BACKUP_DELETION,
                |parsed| parsed.has("--forget") && !parsed.has("-n"),
            )
            .with_flags("-n --forget")
            .destructive_examples("--forget", " ;; --forget -n"),
        ],
    ));
    entries.extend(with_checked_versions(
        "azcopy 10.34",
        vec![
            build_recursive_removal_entry("azcopy", "remove|rm|r"),
            build_sync_entry("azcopy", "sync|sc|s|copy|cp|c"),
        ],
    ));
    entries
}

fn build_sync_entry(names: &'static str, subcommand: &'static str) -> ProgramSpec {
    build_rule_entry(names, |parsed, effects| {
        record_copy(parsed, is_flag_enabled(parsed, MIRROR_FLAGS), effects)
    })
    .subcommand(subcommand)
    .with_flags(MIRROR_FLAGS)
    .with_flags("-n")
    .with_valued_options("-x --exclude")
    .destructive_examples(
        "--delete-removed . s3://a",
        ". s3://a ;; -n --delete-removed . s3://a",
    )
}

/// Records a copy from the first operand to the second. If `deletes_extraneous` is true, the copy
/// also deletes the target files that are not in the source.
pub fn record_copy(
    parsed: &ParsedArgs,
    deletes_extraneous: bool,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    if let [source, target, ..] = parsed.operands[..]
        && !parsed.has("-n --dryrun --dry-run")
    {
        let is_upload = is_remote(&target.text) || !target.is_known();
        record_transfer(
            &source.text,
            &target.text,
            is_upload,
            deletes_extraneous,
            effects,
        );
    }
    Ok(())
}

/// Records an `mc` copy. A remote path has the form `ALIAS/BUCKET`, like a relative path.
fn read_mc_copy(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    if let [source, target, ..] = Vec::from_iter(iter_operands(parsed))[..]
        && !parsed.has("--fake")
    {
        let is_download = !is_explicit_local_path(source)
            && source.contains('/')
            && !target.trim_end_matches('/').contains('/');
        record_transfer(
            source,
            target,
            !is_explicit_local_path(target) && !is_download,
            is_flag_enabled(parsed, "--remove"),
            effects,
        );
    }
    Ok(())
}

fn is_explicit_local_path(path: &str) -> bool {
    path.starts_with(['.', '/', '~'])
}

fn record_transfer(
    source: &str,
    target: &str,
    is_upload: bool,
    deletes_extraneous: bool,
    effects: &mut CommandEffects,
) {
    if is_upload {
        effects.side_effects.push(Effect::Send(source.into()));
    }
    if deletes_extraneous {
        effects.side_effects.push(if is_upload {
            Effect::Destroy(MIRROR_DELETION)
        } else {
            Effect::Remove(target.into())
        });
    }
}
