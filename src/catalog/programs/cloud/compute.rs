//! Providers of virtual machines, GPUs and model or data hosting.

use crate::catalog::programs::cloud::RESOURCE_DELETION;
use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, has_operand, iter_operands,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet = WordSet::new(
    "doctl hcloud linode-cli openstack modal runpodctl vastai hf huggingface-cli databricks",
);

/// Resource types that are a setting or a single item, and so are cheap to recreate.
const RECREATABLE_RESOURCE_TYPES: WordSet = WordSet::new(
    "config configurations firewall-rules rule tag tags label labels lock extension \
                        alias context assignment appsettings revisions jobs executions ssh-key record \
                        records rrset blob entity message read list describe help cache auth",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_hazard(
            "runpodctl vastai",
            "remove pod|pod delete|destroy instance|destroy instances",
            RESOURCE_DELETION,
        ),
        build_conditional_hazard("doctl", "", RESOURCE_DELETION, |parsed| {
            // Directly after `compute`, `d` is the alias of `droplet`.
            let mut words = Vec::from_iter(iter_operands(parsed));
            if let ["compute", resource @ "d", ..] = &mut words[..] {
                *resource = "droplet";
            }
            is_resource_deletion(
                &words,
                "delete destroy rm del d delete-dangerous delete-selective",
            ) || (has_operand(parsed, "droplet-action") && has_operand(parsed, "rebuild restore"))
        })
        .with_valued_options(
            "-t -o -u -c --access-token --output --api-url --config --context --format --tag-name",
        )
        .destructive_examples(
            "compute droplet rm 1 -f ;; compute d d 1 ;; db delete 1 ;; k8s cluster d a ;; \
             compute droplet-action rebuild 1",
            "compute d list ;; d list ;; compute domain records rm a 1 ;; compute tag delete a",
        )
        .checked_against("doctl 2.20.0"),
        build_conditional_hazard("hcloud", "", RESOURCE_DELETION, |parsed| {
            is_resource_deletion(
                &Vec::from_iter(iter_operands(parsed)),
                "delete rebuild rollback-snapshot",
            )
        })
        .with_valued_options("--context --config --image")
        .destructive_examples(
            "server delete a ;; server rebuild --image b a",
            "server list ;; context delete a",
        )
        .checked_against("hcloud 1.72.1"),
        build_conditional_hazard(
            "linode-cli openstack modal hf huggingface-cli databricks",
            "",
            RESOURCE_DELETION,
            has_common_deletion_verb,
        )
        .with_valued_options("-n -g --name --query --filter")
        .destructive_examples(
            "volume delete a ;; bundle destroy",
            "volume list ;; cache delete ;; tag delete a",
        ),
    ]
}

fn has_common_deletion_verb(parsed: &ParsedArgs) -> bool {
    is_resource_deletion(
        &Vec::from_iter(iter_operands(parsed)),
        "delete destroy purge permanent-delete",
    )
}

/// Returns true if one of `verbs` follows a word of `words` that is not a recreatable resource
/// type.
fn is_resource_deletion(words: &[&str], verbs: &str) -> bool {
    let command = words
        .windows(2)
        .find(|pair| WordSet::new(verbs).contains(pair[1]));
    command.is_some_and(|pair| !RECREATABLE_RESOURCE_TYPES.contains(pair[0]))
}
