//! Read-only `kubectl`, on the clusters that the user has configured.
//!
//! A workload's manifest contains its environment variables, so only its table or status output is
//! granted. Secrets are never granted.

use crate::catalog::UnverifiedReason;
use crate::catalog::programs::cloud::queries::{
    parse_subcommand_after_globals, validate_query_arguments,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::{build_unknown_reason, is_word_byte};
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet = WordSet::new("kubectl");

/// Resource kinds for which the full manifest is safe to print.
const NON_SENSITIVE_KINDS: WordSet = WordSet::new(
    "no node nodes ns namespace namespaces svc service services ep endpoints endpointslices ev \
    event events pvc persistentvolumeclaim persistentvolumeclaims hpa horizontalpodautoscalers pdb \
    poddisruptionbudgets netpol networkpolicy networkpolicies quota resourcequota resourcequotas limitranges crd crds \
    customresourcedefinitions role roles rolebinding rolebindings clusterrole clusterroles clusterrolebinding \
    clusterrolebindings ingressclass ingressclasses",
);

/// Resource kinds for which the manifest may contain a credential.
const SUMMARY_ONLY_KINDS: WordSet = WordSet::new(
    "all po pod pods deploy deployment deployments rs replicaset replicasets sts statefulset \
    statefulsets ds daemonset daemonsets job jobs cj cronjob cronjobs cm configmap configmaps ing ingress ingresses pv \
    persistentvolume persistentvolumes sc storageclass storageclasses sa serviceaccount serviceaccounts",
);

/// The status fields that are arrays, and are omitted when empty.
const STATUS_ARRAYS: WordSet = WordSet::new(
    "conditions containerStatuses initContainerStatuses ephemeralContainerStatuses podIPs \
    hostIPs ingress ports addresses active",
);

const GLOBAL_OPTIONS: WordSet = WordSet::new("-n --namespace --context --request-timeout");

fn build_kubectl_entry(subcommand: &'static str, operands: OperandSpec) -> ProgramSpec {
    ProgramSpec::new("kubectl", operands)
        .subcommand(subcommand)
        .with_permuted_options()
        .with_argument_rescan()
        .with_valued_options(GLOBAL_OPTIONS)
}

/// Builds an entry for a `subcommand` that accepts `--selector` and `--all-namespaces`.
fn build_selector_entry(subcommand: &'static str, operands: OperandSpec) -> ProgramSpec {
    build_kubectl_entry(subcommand, operands)
        .with_flags("-A --all-namespaces")
        .with_valued_options("-l --selector")
}

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_kubectl_entry("", OperandSpec::Rule("VERB...", |parsed, effects| parse_subcommand_after_globals("kubectl", parsed, effects)))
            .with_options_first()
            .safe_examples("-n a get pods ;; --context=a -n b logs c")
            .unverified_examples(" ;; -n a delete pod b ;; -n a get secrets ;; -f logs delete ;; -s h get pods"),
        build_selector_entry("get", OperandSpec::Rule("KIND [NAME...]", |parsed, _| validate_resource_query(parsed, parsed.iter_values("-o --output").all(is_summary_format))))
            .with_flags("-w --watch --no-headers --show-labels --show-kind --ignore-not-found")
            .with_valued_options("-o -L --output --label-columns --field-selector --sort-by")
            .safe_examples("pods -A -o wide ;; deploy,svc ;; svc a -o yaml ;; pod/a svc/b ;; po -o jsonpath={.items[*].status.phase} ;; po a -o jsonpath={.status.conditions[0].type}")
            .unverified_examples(
                " ;; secrets ;; pods,secrets ;; svc/a secret/b ;; pods -o yaml ;; cm a -ojson ;; po -o jsonpath={.spec} ;; \
                po -o jsonpath={.status..a}{.spec} ;; po a -o jsonpath={.status.conditions[1].type} ;; \
                po a -o jsonpath={.status.phase[*]} ;; po a -o jsonpath={.status.*[0]} ;; po -o go-template={{.a.b}} ;; \
                svc -o go-template-file=f ;; --raw /a ;; -f a ;; po --kubeconfig f",
            ),
        build_selector_entry("describe", OperandSpec::Rule("KIND [NAME...]", |parsed, _| validate_resource_query(parsed, false)))
            .safe_examples("node a ;; svc/a -n b")
            .unverified_examples("pod a ;; secret a ;; cm a"),
        build_kubectl_entry("logs", OperandSpec::Words)
            .with_flags("-f -p --follow --previous --timestamps --prefix --all-containers")
            .with_valued_options("-c -l --container --selector --tail --since --since-time --limit-bytes")
            .safe_examples("deploy/a --tail 50 -c b")
            .unverified_examples("a --token b ;; a -v 9"),
        build_selector_entry("top pod|top pods|top node|top nodes|events", OperandSpec::Words)
            .with_flags("--containers --no-headers")
            .with_valued_options("--sort-by --for --types")
            .safe_examples("-A"),
        build_kubectl_entry("rollout status", OperandSpec::Words).with_valued_options("--timeout").safe_examples("deploy/a").unverified_examples("-f a"),
        build_kubectl_entry("explain|auth can-i", OperandSpec::Words).with_flags("--recursive --list").safe_examples("pods.spec"),
        build_kubectl_entry("version|cluster-info|api-resources|api-versions|config current-context|config get-contexts", OperandSpec::None)
            .with_flags("--client")
            .with_valued_options("-o=json|yaml|name|wide --output=json|yaml|name|wide")
            .safe_examples("--client")
            .unverified_examples("dump"),
    ]
}

/// Fails if the query could print a credential or read a template file. The first operand lists the
/// resource kinds, unless each operand is `KIND/NAME`.
fn validate_resource_query(
    parsed: &ParsedArgs,
    is_summary_output: bool,
) -> Result<(), UnverifiedReason> {
    let words = validate_query_arguments(parsed)?;
    let resources = words
        .iter()
        .enumerate()
        .filter(|(index, word)| *index == 0 || word.contains('/'));
    let mut kinds = resources
        .flat_map(|(_, word)| word.split(','))
        .filter_map(|item| item.split('/').next());
    let are_kinds_safe = kinds.all(|kind| {
        NON_SENSITIVE_KINDS.contains(kind)
            || (is_summary_output && SUMMARY_ONLY_KINDS.contains(kind))
    });
    if words.is_empty()
        || !parsed.iter_values("-o --output").all(is_inline_format)
        || !are_kinds_safe
    {
        return Err(build_unknown_reason(
            "kubectl",
            "could print a credential, or read a file",
        ));
    }
    Ok(())
}

/// Returns true if the output `format` is known not to load a template file.
fn is_inline_format(format: &str) -> bool {
    WordSet::new("json yaml wide name jsonpath custom-columns")
        .contains(format.split('=').next().unwrap_or(format))
}

/// Returns true if the output `format` prints only the table, names or one status field.
fn is_summary_format(format: &str) -> bool {
    let Some(path) = format.strip_circumfix("jsonpath={", '}') else {
        return WordSet::new("wide name").contains(format);
    };
    let field = path
        .strip_prefix(".items[*]")
        .or(path.strip_prefix(".items[0]"))
        .unwrap_or(path);
    WordSet::new(".metadata.name .spec.replicas .spec.nodeName").contains(field)
        || field
            .strip_prefix(".status.")
            .is_some_and(|rest| rest.split('.').all(is_infallible_segment))
}

/// Returns true if evaluating the JSONPath `segment` cannot fail. On failure, kubectl prints the
/// whole object. A missing key is not an error, but an index out of range and a subscript on a
/// non-array are.
fn is_infallible_segment(segment: &str) -> bool {
    match segment.strip_suffix("[*]").or(segment.strip_suffix("[0]")) {
        Some(name) => STATUS_ARRAYS.contains(name),
        None => segment == "*" || (!segment.is_empty() && segment.bytes().all(is_word_byte)),
    }
}
