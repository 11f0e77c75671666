//! Container and virtual machine commands that delete data. Images can be rebuilt, so they are not
//! reported.

use crate::catalog::programs::hazards::{build_conditional_hazard, build_hazard, is_flag_enabled};
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{Hazard, Loss};
use crate::word_set::WordSet;

const VOLUME_DELETION: Loss = Hazard::Containers.to_loss("deletes volumes and the data in them");
pub const RELEASE_DELETION: Loss =
    Hazard::Containers.to_loss("deletes a release and what it installed");
const SNAPSHOT_RESTORE: Loss =
    Hazard::Containers.to_loss("replaces a virtual machine's disks with a snapshot");
pub const MACHINE_DELETION: Loss =
    Hazard::Containers.to_loss("deletes a cluster or a virtual machine, with its disks");

pub const PROGRAMS: WordSet = WordSet::new(
    "docker podman nerdctl docker-compose podman-compose colima limactl vagrant multipass lxc \
    incus virsh wsl ddev lando orb orbctl qm pct VBoxManage vboxmanage",
);

const DOCKER_VERSIONS: &str = "docker 29.5, docker-compose 5.5, podman 4.3, nerdctl 2.4";

/// Builds an entry for `subcommand`, which deletes volumes if `--volumes` is given.
fn build_volume_flag_entry(names: &'static str, subcommand: &'static str) -> ProgramSpec {
    build_conditional_hazard(names, subcommand, VOLUME_DELETION, |parsed| {
        is_flag_enabled(parsed, "-v --volumes --volume")
    })
    .with_flags("-v --volumes --volume")
    .destructive_examples(
        "-v ;; --remove-orphans --volumes",
        " ;; --volumes=false ;; -v --dry-run",
    )
    .checked_against(DOCKER_VERSIONS)
}

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_hazard("docker podman nerdctl", "volume rm|volume remove|volume prune", VOLUME_DELETION).checked_against(DOCKER_VERSIONS),
        build_volume_flag_entry("docker podman nerdctl", "rm|container rm|container remove|compose down|compose rm|system prune"),
        build_volume_flag_entry("docker-compose podman-compose", "down|rm"),
        build_conditional_hazard("docker podman nerdctl docker-compose", "compose up|up", VOLUME_DELETION, |parsed| {
            is_flag_enabled(parsed, "-V --renew-anon-volumes")
        })
        .with_flags("-V --renew-anon-volumes")
        .destructive_examples("-dV ;; --renew-anon-volumes", " ;; -d --build"),
        build_hazard("podman", "system reset|machine rm|machine reset", VOLUME_DELETION).checked_against("podman 4.3"),
        build_hazard("docker", "stack rm|stack remove|stack down", RELEASE_DELETION).checked_against(DOCKER_VERSIONS),
        build_hazard("limactl", "remove|rm|factory-reset|disk delete|disk remove|disk rm", MACHINE_DELETION).checked_against("lima 2.3"),
        build_hazard("lxc incus", "rm|remove|rebuild", MACHINE_DELETION).checked_against("incus 7.8"),
        build_hazard("lxc incus", "storage delete|storage rm|storage remove|storage volume delete|storage volume rm|storage volume remove", VOLUME_DELETION).checked_against("incus 7.8"),
        build_hazard("vagrant", "snapshot restore|snapshot pop", SNAPSHOT_RESTORE).checked_against("vagrant 2.3"),
        build_hazard("colima", "delete|kubernetes delete|kubernetes reset|kube delete|kube reset|k8s delete|k8s reset|k3s delete|k3s reset|k delete|k reset", MACHINE_DELETION).checked_against("colima 0.10"),
        build_hazard("limactl multipass lxc incus ddev orb orbctl", "delete", MACHINE_DELETION),
        build_hazard("vagrant", "destroy", MACHINE_DELETION).checked_against("vagrant 2.3"),
        build_hazard("lando qm pct", "destroy", MACHINE_DELETION),
        build_conditional_hazard("VBoxManage vboxmanage", "unregistervm|closemedium", MACHINE_DELETION, |parsed| {
            parsed.has("--delete --delete-all")
        })
        .with_flags("--delete --delete-all")
        .destructive_examples("a --delete", "a"),
        build_conditional_hazard("virsh", "undefine", MACHINE_DELETION, |parsed| parsed.has("--remove-all-storage --storage"))
            .with_flags("--remove-all-storage --storage")
            .destructive_examples("a --remove-all-storage", "a").checked_against("libvirt 9.0"),
        build_hazard("virsh", "vol-delete|vol-wipe|pool-delete", VOLUME_DELETION).checked_against("libvirt 9.0"),
        build_hazard("virsh", "snapshot-revert", SNAPSHOT_RESTORE).checked_against("libvirt 9.0"),
        build_hazard("wsl", "--unregister", MACHINE_DELETION),
]
}
