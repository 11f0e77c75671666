//! Infrastructure tools, cloud providers, object stores and backup tools.

mod aws;
pub mod command_line;
pub mod compute;
mod infrastructure;
mod providers;
pub mod queries;
mod storage;
pub mod subcommands;

use super::hazards::{build_conditional_hazard, iter_operands};
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{Hazard, Loss, SymbolicText};
use crate::word_set::WordSet;

pub const RESOURCE_DELETION: Loss = Hazard::Cloud.to_loss("deletes a hosted resource and its data");
const BULK_FILE_DELETION: Loss = Hazard::Cloud.to_loss("deletes remote files in bulk");
pub const MIRROR_DELETION: Loss =
    Hazard::Cloud.to_loss("deletes whatever the remote side has that the source lacks");
const BACKUP_RESTORE: Loss = Hazard::Cloud.to_loss("replaces a database's data with a backup");
const VARIABLE_REPLACEMENT: Loss = Hazard::Cloud
    .to_loss("replaces all of a service's variables, dropping those that it leaves out");

pub const PROGRAMS: WordSet = WordSet::new(
    "terraform tofu terragrunt pulumi cdk aws-cdk cdktf \
    sst serverless sls sam azd amplify ampx eksctl kops aws gcloud gsutil az azcopy s3cmd s5cmd mc rclone restic \
    borg vault",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    let groups = [
        infrastructure::build_entries(),
        aws::build_entries(),
        providers::build_entries(),
        storage::build_entries(),
    ];
    groups.into_iter().flatten().collect()
}

/// Builds an entry for `subcommand`, which removes objects in bulk if it is recursive or its path
/// is a pattern.
pub fn build_recursive_removal_entry(names: &'static str, subcommand: &'static str) -> ProgramSpec {
    build_conditional_hazard(names, subcommand, BULK_FILE_DELETION, |parsed| {
        parsed.has("-r -R --recursive")
            || iter_operands(parsed).any(|path| path.contains('*') || path.has_unknown())
    })
    .with_flags("-r -R --recursive")
    .destructive_examples("--recursive s3://a/b ;; s3://a/*", "s3://a/b")
}
