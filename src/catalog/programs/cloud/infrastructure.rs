//! Infrastructure-as-code tools.

use super::RESOURCE_DELETION;
use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, build_rule_entry, is_flag_enabled, iter_operands,
    with_checked_versions,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{
    Arg, CommandEffects, Effect, Hazard, Loss, PRINTS_CREDENTIAL, UnverifiedReason,
};
use crate::word_set::WordSet;

const INFRASTRUCTURE_DELETION: Loss = Hazard::Cloud.to_loss("destroys deployed infrastructure");
const UNREVIEWED_APPLY: Loss =
    Hazard::Cloud.to_loss("applies a plan that nobody has reviewed, which may delete resources");
const STATE_DELETION: Loss = Hazard::Cloud.to_loss("discards the record of what is deployed");

const TERRAFORM_VALUE_OPTIONS: WordSet = WordSet::new(
    "-var -var-file -target -replace -parallelism -state -lock-timeout --var --var-file --target",
);

const APPLY_MODE_FLAGS: WordSet =
    WordSet::new("-destroy --destroy -auto-approve --auto-approve -refresh-only --refresh-only");

/// The boolean options of `apply`. A saved plan may follow one, and is not its value.
const APPLY_FLAGS: WordSet = WordSet::new(
    "-no-color -json -compact-warnings -input -lock -refresh -concise -show-sensitive \
                           -consolidate-errors -consolidate-warnings -suppress-forget-errors",
);

const NON_INTERACTIVE_FLAGS: WordSet =
    WordSet::new("--non-interactive --terragrunt-non-interactive");

pub fn build_entries() -> Vec<ProgramSpec> {
    let mut entries = with_checked_versions(
        "terraform 1.15, tofu 1.11",
        vec![
            build_hazard("terraform tofu", "destroy", INFRASTRUCTURE_DELETION),
            build_apply_entry(),
            build_hazard(
                "terraform tofu",
                "state rm|state remove|state push|workspace delete",
                STATE_DELETION,
            ),
        ],
    );
    entries.extend(with_checked_versions(
        "pulumi 3.285",
        vec![
            build_hazard("pulumi", "destroy|down|dn", INFRASTRUCTURE_DELETION),
            build_hazard(
                "pulumi",
                "stack remove|stack rm|stack delete|state remove|state rm|state delete",
                STATE_DELETION,
            ),
            // A second operand selects a single value instead of the whole environment.
            build_conditional_hazard(
                "pulumi",
                "env remove|env rm|env delete",
                RESOURCE_DELETION,
                |parsed| parsed.operands.len() == 1,
            )
            .with_flags("-y --yes")
            .destructive_examples("org/app/dev --yes", "org/app/dev a.b"),
            build_conditional_hazard("pulumi", "up|update", UNREVIEWED_APPLY, |parsed| {
                is_flag_enabled(parsed, "-y -f --yes --skip-preview") && !parsed.has("--plan")
            })
            .with_flags("-y -f --yes --skip-preview")
            .with_valued_options("-s --plan")
            .destructive_examples("--yes ;; -yf", " ;; -y --plan p"),
            build_conditional_hazard("pulumi", "", PRINTS_CREDENTIAL, |parsed| {
                is_flag_enabled(parsed, "--show-secrets")
            })
            .with_flags("--show-secrets")
            .destructive_examples(
                "config --show-secrets ;; stack output --show-secrets",
                "config ;; stack output",
            ),
        ],
    ));
    entries.extend(with_checked_versions(
        "aws-cdk 2.1152, cdktf 0.21",
        vec![
            build_hazard("cdk aws-cdk cdktf", "destroy", INFRASTRUCTURE_DELETION),
            build_conditional_hazard("cdktf", "deploy|apply", UNREVIEWED_APPLY, |parsed| {
                is_flag_enabled(parsed, "--auto-approve")
            })
            .with_flags("--auto-approve")
            .destructive_examples("--auto-approve", ""),
            build_conditional_hazard("cdk aws-cdk", "deploy", UNREVIEWED_APPLY, |parsed| {
                parsed
                    .iter_values("--require-approval")
                    .any(|level| level == "never")
            })
            .with_valued_options("--require-approval")
            .destructive_examples(
                "--require-approval never",
                " ;; --require-approval broadening",
            ),
        ],
    ));
    entries.extend([
        build_rule_entry("terragrunt", read_terragrunt)
            .with_single_dash_long_options()
            .with_flags("-a --all --graph --no-auto-approve --no-color")
            .with_flags(NON_INTERACTIVE_FLAGS)
            .with_flags(APPLY_MODE_FLAGS)
            .with_flags(APPLY_FLAGS)
            .with_valued_options(TERRAFORM_VALUE_OPTIONS)
            .with_valued_options("--working-dir --config --log-level --filter")
            .destructive_examples(
                "destroy ;; run --all -- destroy ;; stack run destroy ;; run-all apply ;; apply-all ;; run --all -- \
                 apply ;; --all apply ;; stack run apply ;; run -- apply -auto-approve -var a=b ;; \
                 --non-interactive apply ;; backend delete ;; run -- state rm a ;; run -- apply -destroy",
                "plan ;; apply ;; run -- apply -auto-approve plan.out ;; run --all -- plan -destroy ;; run --all \
                 -- apply -refresh-only ;; stack generate ;; state list ;; output destroy",
            )
            .checked_against("terragrunt 1.3.0-rc1"),
        build_hazard("sst serverless sls", "remove", INFRASTRUCTURE_DELETION).checked_against("sst 4.17, serverless 3.40"),
        build_hazard("sst", "state remove", STATE_DELETION).checked_against("sst 4.17"),
        build_hazard("sst", "secret list", PRINTS_CREDENTIAL).checked_against("sst 4.17"),
        build_hazard("sam", "delete", INFRASTRUCTURE_DELETION).checked_against("aws-sam-cli 1.170"),
        build_hazard("amplify", "delete|env remove", INFRASTRUCTURE_DELETION).checked_against("amplify 14.2"),
        build_hazard("ampx", "sandbox delete", INFRASTRUCTURE_DELETION).checked_against("ampx 1.10"),
        build_hazard("ampx", "sandbox secret get", PRINTS_CREDENTIAL).checked_against("ampx 1.10"),
        build_hazard("azd", "down|infra delete", INFRASTRUCTURE_DELETION).checked_against("azd 1.36"),
        build_hazard("azd", "auth token", PRINTS_CREDENTIAL).checked_against("azd 1.36"),
        build_hazard("eksctl", "delete cluster|delete nodegroup|delete ng", INFRASTRUCTURE_DELETION).checked_against("eksctl 0.234"),
        build_hazard("kops", "delete cluster|delete instance|delete instancegroup|delete instancegroups|delete ig|delete secret", INFRASTRUCTURE_DELETION).checked_against("kops 1.37"),
    ]);
    entries
}

fn build_apply_entry() -> ProgramSpec {
    build_conditional_hazard("terraform tofu", "apply", UNREVIEWED_APPLY, |parsed| {
        // An operand is a saved plan, which could be reviewed first.
        let is_unreviewed = is_flag_enabled(parsed, "-auto-approve --auto-approve") && parsed.operands.is_empty();
        is_flag_enabled(parsed, "-destroy --destroy") || (is_unreviewed && !is_flag_enabled(parsed, "-refresh-only --refresh-only"))
    })
    .with_single_dash_long_options()
    .with_flags(APPLY_MODE_FLAGS)
    .with_flags(APPLY_FLAGS)
    .with_valued_options(TERRAFORM_VALUE_OPTIONS)
    .destructive_examples(
        "-auto-approve ;; -var a=b --auto-approve ;; -destroy ;; -auto-approve -refresh-only=false",
        " ;; plan.out ;; -auto-approve -no-color plan.out ;; -auto-approve=false ;; -auto-approve -refresh-only",
    )
}

/// Records the hazard of the Terraform command that Terragrunt forwards, which may follow `run`,
/// `stack run` or `--`.
fn read_terragrunt(
    parsed: &ParsedArgs,
    effects: &mut CommandEffects,
) -> Result<(), UnverifiedReason> {
    let words = Vec::from_iter(iter_operands(parsed));
    let prefix_length = words
        .iter()
        .take_while(|word| WordSet::new("stack run run-all graph").contains(word))
        .count();
    let (prefix, command) = words.split_at(prefix_length);
    match command {
        ["destroy" | "destroy-all", ..] => effects
            .side_effects
            .push(Effect::Destroy(INFRASTRUCTURE_DELETION)),
        ["backend" | "workspace", "delete", ..] | ["state", "rm" | "remove" | "push", ..] => {
            effects.side_effects.push(Effect::Destroy(STATE_DELETION))
        }
        [verb @ ("apply" | "apply-all"), forwarded @ ..] => {
            let switches = APPLY_MODE_FLAGS
                .iter()
                .filter(|switch| is_flag_enabled(parsed, *switch));
            let mut args = Vec::from_iter(
                switches
                    .chain(forwarded.iter().copied())
                    .map(Arg::from_literal),
            );
            // Across a stack, Terragrunt approves each unit's plan itself.
            let is_stack_wide = *verb == "apply-all"
                || is_flag_enabled(parsed, "-a --all --graph")
                || prefix.iter().any(|word| *word != "run");
            if is_flag_enabled(parsed, NON_INTERACTIVE_FLAGS)
                || (is_stack_wide && !is_flag_enabled(parsed, "--no-auto-approve"))
            {
                args.insert(0, Arg::from_literal("-auto-approve"));
            }
            effects
                .side_effects
                .extend(build_apply_entry().analyze_arguments(&args).side_effects);
        }
        _ => {}
    }
    Ok(())
}
