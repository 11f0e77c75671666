//! The Google Cloud and Azure CLIs, and Vault.

use super::{
    BACKUP_RESTORE, BULK_FILE_DELETION, MIRROR_DELETION, RESOURCE_DELETION, VARIABLE_REPLACEMENT,
};
use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, build_rule_entry, iter_operands, with_checked_versions,
};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{CommandEffects, Effect, Loss, PRINTS_CREDENTIAL, UnverifiedReason};
use crate::word_set::WordSet;

/// Command groups that manage only a setting or a single item, and verbs that take a free-form
/// operand.
const HARMLESS_COMMAND_GROUPS: WordSet = WordSet::new(
    "config configurations firewall-rules rule tag tags label labels lock extension \
                        alias context assignment appsettings revisions jobs executions ssh-key record \
                        records blob entity message read list describe help",
);

const DELETE_VERBS: WordSet = WordSet::new(
    "delete destroy purge bulk-delete batch-delete delete-batch delete-all delete-now \
                            delete-instances delete-machines",
);

/// The options that remove every variable or secret of a Cloud Run resource before they set any.
const CLOUD_RUN_REPLACE_OPTIONS: WordSet =
    WordSet::new("--set-env-vars --env-vars-file --set-secrets");
const CLOUD_RUN_CLEAR_OPTIONS: WordSet = WordSet::new("--clear-env-vars --clear-secrets");

const GCLOUD_CREDENTIAL_VERBS: WordSet = WordSet::new(
    "print-access-token print-identity-token print-refresh-token config-helper \
                                       get-auth-string get-key-string generate-login-token reset-windows-password",
);

const AZ_CREDENTIAL_VERBS: WordSet = WordSet::new(
    "get-access-token create-for-rbac list-keys list-connection-strings \
                                   list-publishing-credentials list-publishing-profiles",
);

pub fn build_entries() -> Vec<ProgramSpec> {
    let mut entries = with_checked_versions("azure-cli 2.95", vec![
        build_rule_entry("az", read_az)
            .with_flags("-y --yes --recursive --show-values --expose-token")
            .with_valued_options("-n -g -o --name --query --output --mode --delete-destination")
            .destructive_examples(
                "group delete -n a ;; storage blob delete-batch ;; storage blob sync -c a -s b ;; storage remove \
                 --recursive ;; deployment group create --mode Complete ;; account get-access-token ;; storage \
                 account keys list ;; acr credential show ;; keyvault secret show ;; ad sp create-for-rbac",
                "group list ;; lock delete ;; cdn endpoint purge ;; storage blob sync --delete-destination false ;; \
                 deployment group create --mode Incremental ;; keyvault key list ;; keyvault secret list ;; \
                 account get-access-token --query expiresOn ;; ad sp credential list",
            ),
    ]);
    entries.extend([
        build_rule_entry("gcloud", read_gcloud)
            .with_flags("-q --quiet")
            .with_flags(CLOUD_RUN_CLEAR_OPTIONS)
            .with_valued_options(CLOUD_RUN_REPLACE_OPTIONS)
            .with_valued_options("--filter --format --project --region --zone --out-file")
            .destructive_examples(
                "compute instances delete a ;; firestore bulk-delete ;; beta sql backups restore 1 ;; sql instances \
                 restore-backup a ;; run services update a --set-env-vars A=1 ;; run jobs update a --env-vars-file \
                 e.yaml ;; auth print-identity-token ;; secrets versions access 1",
                "compute instances list ;; config configurations delete a ;; run services update a \
                 --update-env-vars A=1 ;; auth list ;; secrets versions access 1 --out-file a",
            )
            .checked_against("gcloud 588"),
        build_hazard("vault", "kv destroy|kv metadata delete|secrets disable|auth disable|namespace delete|operator raft snapshot restore", RESOURCE_DELETION)
            .checked_against("vault 2.0"),
        build_hazard("vault", "kv get|print token|token create", PRINTS_CREDENTIAL).checked_against("vault 2.0"),
        build_conditional_hazard("vault", "read", PRINTS_CREDENTIAL, |parsed| {
            iter_operands(parsed).any(|path| path.contains("/creds/") || path.starts_with("secret/") && !path.contains("/metadata/"))
        })
        .with_single_dash_long_options()
        .destructive_examples("secret/data/a ;; database/creds/a", "sys/health ;; secret/metadata/a")
        .checked_against("vault 2.0"),
    ]);
    entries
}

/// Returns true if the command path `words` deletes a resource other than a setting.
fn is_resource_deletion(words: &[&str]) -> bool {
    match words
        .array_windows()
        .find(|[_, verb]| DELETE_VERBS.contains(verb))
    {
        // `endpoint purge` and `cache purge` only clear a cache.
        None | Some(["endpoint" | "cache", "purge"]) => false,
        Some([_, "delete-batch"]) => true,
        Some([group, _]) => !HARMLESS_COMMAND_GROUPS.contains(group),
    }
}

fn read_gcloud(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    let words = Vec::from_iter(
        iter_operands(parsed).skip_while(|word| WordSet::new("alpha beta preview").contains(word)),
    );
    let loss = match words[..] {
        ["sql", "backups", "restore", ..] | ["sql", "instances", "restore-backup", ..] => {
            BACKUP_RESTORE
        }
        ["run", _, "update", ..]
            if parsed.has(CLOUD_RUN_REPLACE_OPTIONS) || parsed.has(CLOUD_RUN_CLEAR_OPTIONS) =>
        {
            VARIABLE_REPLACEMENT
        }
        ["secrets", "versions", "access", ..] if !parsed.has("--out-file") => PRINTS_CREDENTIAL,
        _ if is_resource_deletion(&words) => RESOURCE_DELETION,
        _ if words
            .iter()
            .any(|word| GCLOUD_CREDENTIAL_VERBS.contains(word)) =>
        {
            PRINTS_CREDENTIAL
        }
        _ => return Ok(()),
    };
    effects.side_effects.push(Effect::Destroy(loss));
    Ok(())
}

fn read_az(parsed: &ParsedArgs, effects: &mut CommandEffects) -> Result<(), UnverifiedReason> {
    effects
        .side_effects
        .extend(find_az_loss(parsed).map(Effect::Destroy));
    Ok(())
}

fn has_option_value(parsed: &ParsedArgs, option: &str, expected: &str) -> bool {
    parsed
        .iter_values(option)
        .any(|value| value.eq_ignore_ascii_case(expected))
}

fn find_az_loss(parsed: &ParsedArgs) -> Option<Loss> {
    let words = Vec::from_iter(iter_operands(parsed));
    match words[..] {
        ["deployment", "group", "create", ..] if has_option_value(parsed, "--mode", "complete") => {
            Some(MIRROR_DELETION)
        }
        // `--delete-destination` defaults to true.
        ["storage", "blob", "sync", ..]
            if !has_option_value(parsed, "--delete-destination", "false") =>
        {
            Some(MIRROR_DELETION)
        }
        ["storage", "remove", ..] if parsed.has("--recursive") => Some(BULK_FILE_DELETION),
        _ if is_resource_deletion(&words) => Some(RESOURCE_DELETION),
        _ if is_az_credential_query(parsed, &words) => Some(PRINTS_CREDENTIAL),
        _ => None,
    }
}

fn is_az_credential_query(parsed: &ParsedArgs, words: &[&str]) -> bool {
    const PUBLIC_FIELDS: WordSet = WordSet::new(
        "expiresOn expires_on tenant subscription id name keyName username appId attributes",
    );
    let field = parsed
        .iter_values("--query")
        .last()
        .and_then(|query| query.rsplit('.').next());
    if field.is_some_and(|field| PUBLIC_FIELDS.contains(field))
        || parsed
            .iter_values("-o --output")
            .any(|format| format == "none")
    {
        return false;
    }
    match words {
        ["keyvault" | "containerapp", .., "secret", "show"]
        | [.., "keys", "list" | "renew"]
        | ["eventgrid" | "signalr", .., "key", "list" | "renew"]
        | ["acr", "credential", "show" | "renew"]
        | ["ad", _, "credential", "reset"]
        | ["appconfig", "credential", "list"]
        | ["staticwebapp", "secrets", "list"]
        | ["webapp", "config", "connection-string", "list"]
        | ["storage", "account", "show-connection-string"] => true,
        [.., verb] => {
            AZ_CREDENTIAL_VERBS.contains(verb) || parsed.has("--show-values --expose-token")
        }
        [] => false,
    }
}
