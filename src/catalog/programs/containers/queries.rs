//! Read-only `docker`, `podman` and `docker-compose`.

use crate::catalog::languages::template;
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::{OperandSpec, ProgramSpec};
use crate::catalog::validation::require_all_literal;
use crate::catalog::{CommandEffects, UnverifiedReason};

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        ProgramSpec::new("docker podman", OperandSpec::None)
            .subcommand("ps|container ls")
            .with_flags("-a -l -q -s --all --latest --quiet --size")
            .with_valued_options("-f -n --filter --last --format")
            .safe_examples("-a --filter name=a")
            .unverified_examples("-H h"),
        ProgramSpec::new("docker podman", OperandSpec::Words)
            .subcommand("images|image ls")
            .with_flags("-a -q --all --quiet --digests")
            .with_valued_options("-f --filter --format")
            .safe_examples("-q a"),
        ProgramSpec::new("docker podman", OperandSpec::Rule("NAME...", validate_inspect_format))
            .subcommand("inspect|container inspect|image inspect")
            .with_permuted_options()
            .with_argument_rescan()
            .with_valued_options("-f --format")
            .safe_examples("-f {{.State.Status}} a ;; a --format '{{range .Mounts}}{{.Source}} {{end}}' ;; -f '{{json .State}}' a")
            .unverified_examples("a ;; -f json a ;; -f {{json}} a ;; -f '{{json .}}' a ;; -f {{.Config}} a ;; -f {{.Config.Env}} a ;; -f {{.Id}} -f {{$}} a"),
        ProgramSpec::new("docker podman", OperandSpec::Words)
            .subcommand("network ls|volume ls|context ls|compose ls|compose images|system df|stats|port")
            .with_permuted_options()
            .with_flags("-a -q --all --quiet --no-stream --no-trunc")
            .with_valued_options("--filter --format")
            .safe_examples("-q ;; --no-stream a")
            .unverified_examples("-H h"),
        build_logs_entry("docker podman", "logs|container logs|compose logs"),
        build_logs_entry("docker-compose", "logs"),
        build_compose_ps_entry("docker", "compose ps"),
        build_compose_ps_entry("docker-compose", "ps"),
    ]
}

/// Builds an entry for a `logs` subcommand. After the subcommand `-f` means `--follow`; before it,
/// `-f` would select another Compose file.
fn build_logs_entry(names: &'static str, subcommand: &'static str) -> ProgramSpec {
    ProgramSpec::new(names, OperandSpec::Words)
        .subcommand(subcommand)
        .with_permuted_options()
        .with_flags("-f -t --follow --timestamps --no-color --no-log-prefix")
        .with_valued_options("-n --tail --since --until")
        .safe_examples("--tail 50 web ;; web -f")
        .unverified_examples("--file x web ;; -H h web")
}

fn build_compose_ps_entry(name: &'static str, subcommand: &'static str) -> ProgramSpec {
    ProgramSpec::new(name, OperandSpec::Words)
        .subcommand(subcommand)
        .with_permuted_options()
        .with_flags("-a -q --all --quiet --services")
        .with_valued_options("--format --status")
        .safe_examples("-a web")
        .unverified_examples("--env-file f")
}

/// Validates the `--format` template of `inspect`. Without one, `inspect` prints all environment
/// variables.
fn validate_inspect_format(
    parsed: &ParsedArgs,
    _: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    require_all_literal(parsed.operands.iter().copied())?;
    template::verify_template(parsed.iter_values("-f --format").last().unwrap_or_default())
}
