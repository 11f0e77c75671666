//! The AWS CLI.

use super::storage::record_copy;
use super::{BACKUP_RESTORE, BULK_FILE_DELETION, RESOURCE_DELETION, VARIABLE_REPLACEMENT};
use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, build_rule_entry, iter_operands, with_checked_versions,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{CommandEffects, Effect, PRINTS_CREDENTIAL, SymbolicText, UnverifiedReason};
use crate::word_set::WordSet;

const GLOBAL_VALUE_OPTIONS: WordSet =
    WordSet::new("--profile --region --endpoint-url --output --query --color");

/// The resource types that contain data or other resources.
const STATEFUL_RESOURCE_TYPES: WordSet = WordSet::new(
    "instances instance cluster stack stack-set table bucket objects volume snapshot snapshots \
    file-system repository domain hosted-zone user-pool identity-pool secret stream queue group vault \
    recovery-point environment application app function database keyspace key-deletion account backup vpc \
    distribution api service user cache namespace workgroup index vectors collection archive disk graph broker \
    topic datastore event-data-store custom-key-store imported-key-material organization workspaces nodegroup \
    catalog knowledge-base package package-versions storage-virtual-machine",
);

/// Substrings that mark a resource type as configuration, even if its last word is in
/// `STATEFUL_RESOURCE_TYPES`.
const CONFIGURATION_NAME_PARTS: [&str; 8] = [
    "security-",
    "parameter-",
    "subnet-",
    "route-",
    "target-",
    "option-",
    "placement-",
    "rule-",
];

/// Operations that return a credential, in any service that has them.
const CREDENTIAL_OPERATIONS: WordSet = WordSet::new(
    "get-login-password get-authorization-token get-session-token \
    get-federation-token get-web-identity-token get-delegated-access-token get-scoped-credentials assume-role \
    assume-role-with-saml assume-role-with-web-identity assume-root get-role-credentials get-secret-value \
    batch-get-secret-value create-access-key create-bucket-access-key create-service-specific-credential \
    reset-service-specific-credential create-key-pair get-cluster-credentials get-cluster-credentials-with-iam \
    get-credentials get-credentials-for-identity get-relational-database-master-user-password \
    get-instance-access-details create-access-token get-access-token export-credentials get-token \
    generate-db-auth-token",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    with_checked_versions("awscli 1.46, botocore 1.45", vec![
        build_rule_entry("aws", record_operation_hazard)
            .with_flags("--with-decryption --include-value --include-values --no-cli-pager --debug")
            .with_valued_options(GLOBAL_VALUE_OPTIONS)
            .destructive_examples(
                "rds delete-db-instance ;; --profile p ec2 terminate-instances ;; dynamodb delete-table ;; sqs \
                 purge-queue ;; elasticache delete-serverless-cache ;; redshift-serverless delete-namespace ;; glue \
                 batch-delete-table ;; rds backtrack-db-cluster ;; ecr get-login-password ;; sts get-session-token \
                 ;; configure get aws_secret_access_key ;; ssm get-parameter --with-decryption",
                "ec2 describe-instances ;; sqs delete-message ;; ec2 delete-tags ;; ec2 terminate-instances \
                 --dry-run ;; rds delete-db-instance help ;; ec2 delete-security-group ;; sts get-caller-identity ;; \
                 configure get region ;; ssm get-parameter ;; sts assume-role --query Credentials.Expiration",
            ),
        build_conditional_hazard("aws", "s3 rm", BULK_FILE_DELETION, |parsed| {
            parsed.has("--recursive") || iter_operands(parsed).any(|path| path.has_listed_entry())
        })
        .with_flags("--recursive")
        .destructive_examples("s3://a --recursive", "s3://a/b ;; s3://a --recursive --dryrun"),
        build_hazard("aws", "s3 rb|ecr batch-delete-image|ecr-public batch-delete-image|ec2 deregister-image", RESOURCE_DELETION),
        build_conditional_hazard("aws", "lambda update-function-configuration", VARIABLE_REPLACEMENT, |parsed| parsed.has("--environment"))
            .with_valued_options("--environment")
            .destructive_examples("--environment 'Variables={A=1}'", "--timeout 9"),
        build_rule_entry("aws", |parsed, effects| record_copy(parsed, parsed.has("--delete"), effects))
            .subcommand("s3 sync|s3 cp|s3 mv")
            .with_flags("--delete --dryrun")
            .with_valued_options(GLOBAL_VALUE_OPTIONS)
            .with_valued_options("--exclude --include --acl --cache-control --storage-class --content-type --sse")
            .destructive_examples(". s3://a --delete", ". s3://a ;; s3://a . --delete"),
    ])
}

fn record_operation_hazard(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let Some(operation) = iter_operands(parsed).nth(1) else {
        return Ok(());
    };
    if operation == "backtrack-db-cluster" {
        effects.side_effects.push(Effect::Destroy(BACKUP_RESTORE));
    } else if is_stateful_deletion(operation) {
        effects
            .side_effects
            .push(Effect::Destroy(RESOURCE_DELETION));
    } else if is_credential_operation(parsed, operation) {
        effects
            .side_effects
            .push(Effect::Destroy(PRINTS_CREDENTIAL));
    }
    Ok(())
}

fn is_stateful_deletion(operation: &str) -> bool {
    let Some((verb, object)) = operation.trim_start_matches("batch-").split_once('-') else {
        return false;
    };
    let last_word = object.rsplit('-').next().unwrap_or(object);
    WordSet::new("delete terminate purge schedule close").contains(verb)
        && (STATEFUL_RESOURCE_TYPES.contains(object) || STATEFUL_RESOURCE_TYPES.contains(last_word))
        && !CONFIGURATION_NAME_PARTS
            .iter()
            .any(|part| object.contains(part))
}

fn is_credential_operation(parsed: &ParsedArgs, operation: &str) -> bool {
    const PUBLIC_FIELDS: WordSet = WordSet::new(
        "Expiration Arn ARN Name VersionId CreatedDate AccessKeyId KeyPairId AssumedRoleUser",
    );
    if let Some(query) = parsed.iter_values("--query").last()
        && let Some(field) = query.rsplit('.').next()
        && PUBLIC_FIELDS.contains(field)
    {
        return false;
    }
    match Vec::from_iter(iter_operands(parsed))[..] {
        ["configure", "get", key, ..] => {
            key.ends_with("aws_secret_access_key") || key.ends_with("aws_session_token")
        }
        _ => {
            CREDENTIAL_OPERATIONS.contains(operation)
                || parsed.has("--with-decryption --include-value --include-values")
        }
    }
}
