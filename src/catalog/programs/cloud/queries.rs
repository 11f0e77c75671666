//! Read-only `aws`, `gcloud` and `az`, with the user's configured accounts and the default
//! endpoints.
//!
//! Operations are listed individually, because many read operations return a key, a token, a
//! startup script or environment variables.

use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::{build_unknown_reason, is_word_byte, require_all_literal};
use crate::catalog::{Arg, CommandEffects, UnverifiedReason};
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet = WordSet::new("aws gcloud az");

const AWS_SUBCOMMANDS: &str = "sts get-caller-identity|configure list-profiles|s3api list-buckets|s3api list-objects-v2|\
    s3api get-bucket-location|s3api get-bucket-versioning|ec2 describe-instances|ec2 describe-instance-status|\
    ec2 describe-instance-types|ec2 describe-images|ec2 describe-volumes|ec2 describe-snapshots|ec2 describe-vpcs|\
    ec2 describe-subnets|ec2 describe-security-groups|ec2 describe-route-tables|ec2 describe-addresses|\
    ec2 describe-nat-gateways|ec2 describe-internet-gateways|ec2 describe-network-interfaces|ec2 describe-regions|\
    ec2 describe-availability-zones|ec2 describe-tags|elb describe-load-balancers|elbv2 describe-load-balancers|\
    elbv2 describe-target-groups|elbv2 describe-target-health|elbv2 describe-listeners|\
    autoscaling describe-auto-scaling-groups|ecs list-clusters|ecs list-services|ecs list-tasks|\
    ecs list-task-definitions|ecs describe-clusters|ecs describe-services|eks list-clusters|eks list-nodegroups|\
    eks describe-nodegroup|ecr describe-repositories|ecr describe-images|ecr list-images|rds describe-db-instances|\
    rds describe-db-clusters|rds describe-db-snapshots|dynamodb list-tables|dynamodb describe-table|sqs list-queues|\
    sns list-topics|cloudformation list-stacks|cloudformation list-stack-resources|\
    cloudformation describe-stack-resources|cloudwatch describe-alarms|cloudwatch list-metrics|\
    cloudwatch get-metric-statistics|logs describe-log-groups|logs describe-log-streams|route53 list-hosted-zones|\
    route53 list-resource-record-sets|acm list-certificates|acm describe-certificate|iam list-users|iam list-roles|\
    iam list-groups|iam list-policies|iam get-role|iam list-attached-role-policies|iam list-role-policies";

const AWS_GLOBAL_OPTIONS: WordSet = WordSet::new("--profile --region --output --query");

/// aws accepts abbreviated options, so none of these may be a prefix of an option that names an
/// endpoint or a file.
const AWS_FILTER_OPTIONS: WordSet = WordSet::new(
    "--filters --filter --max-items --max-results --page-size --limit --name --names --owners \
    --instance-ids --instance-types --image-ids --volume-ids --snapshot-ids --vpc-ids --subnet-ids --group-ids \
    --group-names --load-balancer-arn --load-balancer-arns --load-balancer-names --target-group-arn \
    --target-group-arns --auto-scaling-group-names --cluster --clusters --cluster-name --nodegroup-name --services \
    --service-name --desired-status --repository-name --repository-names --db-instance-identifier \
    --db-cluster-identifier --table-name --stack-name --stack-status-filter --alarm-names --state-value --namespace \
    --metric-name --dimensions --start-time --end-time --period --statistics --log-group-name \
    --log-group-name-prefix --order-by --hosted-zone-id --certificate-arn --role-name --scope --bucket --prefix \
    --delimiter",
);

const GCLOUD_SUBCOMMANDS: &str = "projects list|projects describe|organizations list|auth list|config configurations list|\
    services list|compute zones list|compute regions list|compute machine-types list|compute disks list|\
    compute images list|compute snapshots list|compute addresses list|compute networks list|\
    compute networks subnets list|compute firewall-rules list|compute firewall-rules describe|\
    compute forwarding-rules list|iam service-accounts list|iam roles list|artifacts repositories list|\
    dns managed-zones list|pubsub topics list|storage buckets list|sql databases list";

/// Subcommands that print metadata, environment variables or keys in any format except the default
/// table.
const GCLOUD_TABLE_ONLY_SUBCOMMANDS: &str = "compute instances list|container clusters list|container node-pools list|\
    run services list|run revisions list|run jobs list|functions list|sql instances list|builds list|\
    app services list|app versions list|scheduler jobs list";

const AZ_SUBCOMMANDS: &str = "account show|account list|account list-locations|group list|group show|group exists|resource list|\
    vm list|vm show|vm list-sizes|vm list-ip-addresses|disk list|aks list|aks show|aks nodepool list|acr list|acr show|\
    acr repository list|acr repository show-tags|storage account list|storage account show|network vnet list|\
    network vnet show|network nsg list|network nsg show|network public-ip list|network lb list|appservice plan list|\
    webapp list|functionapp list|keyvault list|sql server list|sql db list|role assignment list|version";

/// The operands of a query. A query can prompt for a change: gcloud offers to enable a disabled
/// API.
const QUERY_OPERANDS: OperandSpec = OperandSpec::Rule("[WORD...]", |parsed, effects| {
    effects.may_prompt = true;
    validate_query_arguments(parsed).map(drop)
});

fn build_query_entry(
    name: &'static str,
    subcommand: &'static str,
    operands: OperandSpec,
) -> ProgramSpec {
    ProgramSpec::new(name, operands)
        .subcommand(subcommand)
        .with_permuted_options()
        .with_argument_rescan()
}

fn build_aws_entry(subcommand: &'static str, operands: OperandSpec) -> ProgramSpec {
    build_query_entry("aws", subcommand, operands)
        .with_flags("--no-cli-pager --no-paginate")
        .with_valued_options(AWS_GLOBAL_OPTIONS)
}

fn build_gcloud_entry(subcommand: &'static str) -> ProgramSpec {
    build_query_entry("gcloud", subcommand, QUERY_OPERANDS)
        .with_valued_options("--project --region --regions --zone --zones --location --limit")
}

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_aws_entry("", OperandSpec::Rule("SERVICE OPERATION...", |parsed, effects| parse_subcommand_after_globals("aws", parsed, effects)))
            .with_options_first()
            .safe_examples("--profile a --region eu-west-1 ec2 describe-vpcs")
            .unverified_examples(" ;; --profile a sts get-session-token ;; --region h/ ec2 describe-vpcs ;; lambda list-functions"),
        build_aws_entry(AWS_SUBCOMMANDS, QUERY_OPERANDS)
            .with_flags("--descending")
            .with_valued_options(AWS_FILTER_OPTIONS)
            .safe_examples(" ;; --names a b --output text --query A[0].B")
            .unverified_examples("--endpoint-url h ;; --debug ;; --filters file://f ;; --names a fileb://f ;; --region h.invalid ;; GLOB"),
        build_aws_entry("s3 ls", QUERY_OPERANDS).with_flags("--recursive --human-readable --summarize").safe_examples(" ;; s3://a/b/ --recursive"),
        build_gcloud_entry(GCLOUD_SUBCOMMANDS)
            .with_flags("--enabled")
            .with_valued_options("--format --filter --sort-by --instance")
            .safe_examples(" ;; --format=json --filter name:a")
            .unverified_examples("--log-http ;; --flags-file f ;; --impersonate-service-account a"),
        build_gcloud_entry(GCLOUD_TABLE_ONLY_SUBCOMMANDS).with_valued_options("--cluster --service").safe_examples("--project a").unverified_examples("--format json"),
        build_query_entry("gcloud", "config get project|config get-value project|config get account|config get-value account|version", OperandSpec::None)
            .safe_examples("")
            .unverified_examples("a"),
        build_query_entry("az", AZ_SUBCOMMANDS, QUERY_OPERANDS)
            .with_flags("--all --only-show-errors")
            .with_valued_options("-g -n -l -o --resource-group --name --location --output --query --subscription --cluster-name --repository")
            .safe_examples("-o table ;; -g a --query [].name")
            .unverified_examples("--debug ;; -n @f ;; --name=@f ;; -n a=@f ;; -n h.invalid"),
    ]
}

/// Returns the operands of `parsed`. Fails if an operand or an option value may name a file to load
/// or another host.
pub fn validate_query_arguments<'a>(
    parsed: &ParsedArgs<'a>,
) -> Result<Vec<&'a str>, UnverifiedReason> {
    let operands = require_all_literal(parsed.operands.iter().copied())?;
    operands
        .iter()
        .copied()
        .try_for_each(reject_external_reference)?;
    validate_option_values(parsed)?;
    Ok(operands)
}

fn validate_option_values(parsed: &ParsedArgs) -> Result<(), UnverifiedReason> {
    parsed
        .options
        .iter()
        .filter_map(|option| option.value)
        .try_for_each(reject_external_reference)?;
    // A region or a registry name becomes part of a hostname.
    for value in parsed.iter_values("--region --location -n --name") {
        if !value.bytes().all(|byte| is_word_byte(byte) || byte == b'-') {
            return Err(build_unknown_reason(value, "may name another host"));
        }
    }
    Ok(())
}

fn reject_external_reference(word: &str) -> Result<(), UnverifiedReason> {
    if word.trim_start_matches("s3://").contains("://")
        || word.starts_with(['@', '-'])
        || word.contains("=@")
    {
        return Err(build_unknown_reason(
            word,
            "may name a file, an address or an option",
        ));
    }
    Ok(())
}

/// Parses the subcommand of the program `name` that follows its global options, and stores the
/// result in `effects`.
pub fn parse_subcommand_after_globals(
    name: &str,
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    if parsed.options.is_empty() || parsed.operand_count_before_separator.is_some() {
        return Err(UnverifiedReason::Unlisted);
    }
    validate_option_values(parsed)?;
    let rest: Vec<Arg> = parsed.operands.iter().copied().cloned().collect();
    *effects = crate::catalog::programs::read_complete_effects(name, &rest)
        .ok_or(UnverifiedReason::Unlisted)?;
    Ok(())
}
