//! The commands of hosting services that print a credential.

use crate::catalog::PRINTS_CREDENTIAL;
use crate::catalog::programs::hazards::aliases::build_aliased_hazard;
use crate::catalog::programs::hazards::{build_conditional_hazard, build_hazard, iter_operands};
use crate::catalog::spec::options::ParsedArgs;
use crate::catalog::spec::program::ProgramSpec;
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet = WordSet::new(
    "heroku fly flyctl railway netlify ntl netlify-cli vercel vc wrangler firebase \
    firebase-tools doctl supabase neon neonctl turso pscale convex",
);

const NETLIFY_PROGRAMS: WordSet = WordSet::new("netlify ntl netlify-cli");

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![        build_hazard(
            "heroku",
            "auth:token|auth token|config|ci:config|pg:credentials:url|data:pg:credentials:url|redis:credentials|\
             authorizations:create|authorizations:info|authorizations:rotate",
            PRINTS_CREDENTIAL,
        )
        .checked_against("heroku 11.10.0"),
        build_variable_query_entry("heroku", "config:get|ci:config:get").checked_against("heroku 11.10.0"),
        build_hazard("fly flyctl", "auth token|tokens create", PRINTS_CREDENTIAL).checked_against("flyctl 0.5.46"),
        build_conditional_hazard("railway", "variable|variables|vars|var", PRINTS_CREDENTIAL, |parsed| {
            !parsed.has("-h --set --set-from-stdin") && iter_operands(parsed).next().is_none_or(|verb| WordSet::new("list ls").contains(verb))
        })
        .with_flags("-h -k --kv --json")
        .with_valued_options("-s -e -p --service --environment --project --set --set-from-stdin")
        .destructive_examples(" ;; list --kv ;; -s api --json", "set A=1 ;; --set A=1 ;; delete A")
        .checked_against("railway 5.90.6"),
        build_aliased_hazard("railway", "bucket,buckets credentials,creds", PRINTS_CREDENTIAL).checked_against("railway 5.90.6"),
        // The default table output masks the values.
        build_conditional_hazard(NETLIFY_PROGRAMS, "env:list", PRINTS_CREDENTIAL, |parsed| parsed.has("--plain --json"))
            .with_flags("--plain --json")
            .destructive_examples("--plain ;; --json", "")
            .checked_against("netlify-cli 27.20.1"),
        build_variable_query_entry(NETLIFY_PROGRAMS, "env:get").checked_against("netlify-cli 27.20.1"),
        build_aliased_hazard(
            "vercel vc",
            "tokens create|project,projects,connect token|integration resource token",
            PRINTS_CREDENTIAL,
        )
        .checked_against("vercel 69.0.0"),
        build_hazard("wrangler", "auth token|artifacts repos issue-token", PRINTS_CREDENTIAL).checked_against("wrangler 4.178.0"),
        build_hazard(
            "firebase firebase-tools",
            "functions:secrets:access|apphosting:secrets:access|functions:config:get|login:ci",
            PRINTS_CREDENTIAL,
        )
        .checked_against("firebase-tools 16.0.1"),
        build_aliased_hazard(
            "doctl",
            "auth token|databases,database,db,dbs,d connection,conn|registry,reg,r docker-config|\
             kubernetes,kube,k8s,k cluster,clusters,c kubeconfig show",
            PRINTS_CREDENTIAL,
        )
        .checked_against("doctl 2.20.0"),
        build_hazard("supabase", "projects api-keys|encryption get-root-key", PRINTS_CREDENTIAL)
            .checked_against("supabase 3.9.0-beta.10"),
        build_aliased_hazard("neon neonctl", "connection-string,cs|api-keys,api-key create", PRINTS_CREDENTIAL)
            .checked_against("neon 9.25.0"),
        build_aliased_hazard("turso", "auth token|auth api-tokens mint|db,group tokens create", PRINTS_CREDENTIAL)
            .checked_against("turso 1.0.34"),
        build_aliased_hazard("pscale", "password,service-token create|role create,reset,reset-default", PRINTS_CREDENTIAL)
            .checked_against("pscale 0.367.0"),
        build_conditional_hazard("convex", "env list", PRINTS_CREDENTIAL, |parsed| !parsed.has("--names-only"))
            .with_flags("--names-only")
            .destructive_examples(" ;; --prod", "--names-only")
            .checked_against("convex 1.51.2"),
        build_variable_query_entry("convex", "env get").checked_against("convex 1.51.2"),
]
}

/// Builds an entry for a `subcommand` that prints the variable named by its operand.
pub fn build_variable_query_entry(
    names: impl Into<WordSet<'static>>,
    subcommand: &'static str,
) -> ProgramSpec {
    build_conditional_hazard(names, subcommand, PRINTS_CREDENTIAL, has_credential_operand)
        .with_valued_options("-a -R --app --repo")
        .destructive_examples("API_TOKEN ;; DATABASE_URL -a app", "NODE_ENV ;; PUBLIC_URL")
}

fn has_credential_operand(parsed: &ParsedArgs) -> bool {
    // A connection URL contains the password.
    iter_operands(parsed).any(|name| {
        crate::redact::is_secret_name(name)
            || WordSet::new("DATABASE_URL REDIS_URL MONGODB_URI POSTGRES_URL").contains(name)
    })
}
