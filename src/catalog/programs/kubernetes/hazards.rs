//! Cluster tools that delete state. A stateless workload can be recreated, so it is not reported.

use crate::catalog::programs::containers::hazards::{MACHINE_DELETION, RELEASE_DELETION};
use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, is_flag_enabled, iter_operands,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{Hazard, Loss, PRINTS_CREDENTIAL};
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet =
    WordSet::new("kubectl oc k helm helmfile argocd velero flux minikube kind k3d");

const STATEFUL_RESOURCE_DELETION: Loss =
    Hazard::Containers.to_loss("deletes cluster resources that hold data or other resources");

const STATEFUL_KINDS: WordSet = WordSet::new(
    "ns namespace namespaces project projects pvc persistentvolumeclaim \
                              persistentvolumeclaims pv persistentvolume persistentvolumes sts statefulset \
                              statefulsets crd crds customresourcedefinition customresourcedefinitions node \
                              nodes all volumesnapshot volumesnapshots cluster clusters helmrelease secret secrets",
);

const STATELESS_KINDS: WordSet =
    WordSet::new("pod job cronjob deployment service svc ingress configmap hpa");

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_conditional_hazard("kubectl oc k", "delete", STATEFUL_RESOURCE_DELETION, is_stateful_deletion)
            .checked_against("kubectl 1.34")
.with_flags("-A -R -i --all --all-namespaces --force --now --wait --ignore-not-found --recursive --interactive")
            .with_valued_options(
                "-n -l -o -f -k --namespace --selector --context --kubeconfig --filename --kustomize \
                 --grace-period --timeout --field-selector --cluster --user --as --output",
            )
            .destructive_examples(
                "ns a ;; -n a pvc/b ;; deploy,pvc -l a=b ;; deployments --all ;; -k overlays/prod ;; -f \
                 a.yaml",
                "pod a ;; -f k8s/seed-job.yaml ;; pod ns ;; -n ns job a ;; pods --all ;; ns a \
                 --dry-run=client",
            ),
        build_conditional_hazard("kubectl oc k", "replace", STATEFUL_RESOURCE_DELETION, |parsed| parsed.has("--force") && is_stateful_deletion(parsed))
            .with_flags("--force")
            .with_valued_options("-n -f -k --namespace --filename --kustomize")
            .destructive_examples("--force -f a.yaml ;; --force -k overlays/prod", "-f a.yaml ;; --force -f pod.yaml"),
        build_conditional_hazard("kubectl oc k", "apply", STATEFUL_RESOURCE_DELETION, |parsed| is_flag_enabled(parsed, "--prune"))
            .with_flags("--prune")
            .destructive_examples("--prune --all -f .", "-f ."),
        build_hazard("kubectl oc k", "create token", PRINTS_CREDENTIAL).checked_against("kubectl 1.34"),
        build_hazard("helm", "uninstall|delete|del|un", RELEASE_DELETION).checked_against("helm 4.2"),
        build_hazard("helmfile", "destroy|delete", RELEASE_DELETION).checked_against("helmfile 1.10"),
        build_hazard("argocd", "app delete|appset delete", RELEASE_DELETION).checked_against("argocd 3.6"),
        build_hazard("argocd", "app delete-resource", STATEFUL_RESOURCE_DELETION).checked_against("argocd 3.6"),
        build_hazard("argocd", "account generate-token|account session-token|proj role create-token|proj role token-create|project role create-token|project role token-create", PRINTS_CREDENTIAL).checked_against("argocd 3.6"),
        build_conditional_hazard("argocd", "app sync|app rollback", STATEFUL_RESOURCE_DELETION, |parsed| is_flag_enabled(parsed, "--prune")).with_flags("--prune").destructive_examples("a --prune", "a").checked_against("argocd 3.6"),
        build_hazard("velero", "backup delete|delete backup|delete backups", Hazard::Containers.to_loss("deletes backups")).checked_against("velero 1.18"),
        build_hazard("flux", "uninstall|delete helmrelease|delete hr|delete kustomization|delete ks", RELEASE_DELETION).checked_against("flux 2.10"),
        build_hazard("minikube", "delete|node delete", MACHINE_DELETION).checked_against("minikube 1.39"),
        build_hazard("kind", "delete cluster|delete clusters", MACHINE_DELETION).checked_against("kind 0.34.0-alpha"),
        build_hazard("k3d", "cluster delete|cluster del|cluster rm|node delete", MACHINE_DELETION).checked_against("k3d 5.9"),
    ]
}

/// Returns true if `parsed` may delete a stateful resource. Pods are excluded, because their controller
/// recreates them.
fn is_stateful_deletion(parsed: &ParsedArgs) -> bool {
    let selects_all = parsed.has("-A --all --all-namespaces");
    if !parsed
        .iter_values("-f -k --filename --kustomize")
        .all(is_stateless_manifest)
    {
        return true;
    }
    let resources = iter_operands(parsed)
        .enumerate()
        .filter(|(index, word)| *index == 0 || word.contains('/'));
    let mut kinds = resources
        .flat_map(|(_, word)| word.split(','))
        .filter_map(|kind| kind.split(['/', '.']).next());
    kinds.any(|kind| {
        STATEFUL_KINDS.contains(&kind.to_ascii_lowercase())
            || (selects_all && !WordSet::new("po pod pods job jobs").contains(kind))
    })
}

/// Returns true if the file name of `path` contains a stateless kind. Any other manifest may define any kind.
fn is_stateless_manifest(path: &str) -> bool {
    let name = crate::catalog::programs::files::hazards::get_file_name(path);
    name.contains('.')
        && name
            .split(['.', '-', '_'])
            .any(|part| STATELESS_KINDS.contains(part))
}
