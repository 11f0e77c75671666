//! Application hosting platforms.

use crate::catalog::programs::cloud::RESOURCE_DELETION;
use crate::catalog::programs::databases::migrations;
use crate::catalog::programs::hazards::aliases::build_aliased_hazard;
use crate::catalog::programs::hazards::{
    build_conditional_hazard, build_hazard, is_flag_enabled, iter_operands,
};
use crate::catalog::spec::program::ProgramSpec;
use crate::catalog::{Hazard, Loss};
use crate::word_set::WordSet;

pub const DATABASE_ROLLBACK: Loss =
    Hazard::Cloud.to_loss("replaces a database's data with an earlier state");
pub const SECRET_DELETION: Loss =
    Hazard::Cloud.to_loss("deletes a stored secret that cannot be read back");
const VARIABLE_REPLACEMENT: Loss =
    Hazard::Cloud.to_loss("replaces all of a site's variables, dropping those that it leaves out");
const DATA_REPLACEMENT: Loss = Hazard::Databases.to_loss("replaces all of a database's data");

pub const PROGRAMS: WordSet = WordSet::new(
    "wrangler wrangler2 fly flyctl vercel vc netlify ntl \
    netlify-cli firebase firebase-tools heroku railway",
);

const WRANGLER_PROGRAMS: WordSet = WordSet::new("wrangler wrangler2");
const NETLIFY_PROGRAMS: WordSet = WordSet::new("netlify ntl netlify-cli");
const FIREBASE_PROGRAMS: WordSet = WordSet::new("firebase firebase-tools");

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        // The subcommands with a colon are Wrangler 3 syntax.
        build_aliased_hazard(
            WRANGLER_PROGRAMS,
            "delete|d1,queues,vectorize,workflows,containers,ai-search,dispatch-namespace delete|\
             r2 bucket delete|kv namespace,bulk delete|kv:namespace,kv:bulk delete|pages project delete|\
             queues purge|artifacts repos delete|secrets-store store delete|k2,pipelines streams delete|\
             basin pipelines streams delete|agent-memory,ai-search namespace delete",
            RESOURCE_DELETION,
        )
        .checked_against("wrangler 4.178.0"),
        build_aliased_hazard(WRANGLER_PROGRAMS, "secret delete|pages,versions,secrets-store secret delete", SECRET_DELETION)
            .checked_against("wrangler 4.178.0"),
        build_hazard(WRANGLER_PROGRAMS, "d1 time-travel restore", DATABASE_ROLLBACK).checked_against("wrangler 4.178.0"),
        build_aliased_hazard(
            "fly flyctl",
            "destroy|apps,app,mpg destroy,delete,remove,rm|volumes,volume,vol,v destroy,delete,rm|\
             redis,storage,tigris destroy,delete|mpg databases,database,db,dbs delete,remove,rm,del|\
             sprites,sprite destroy,delete,rm|orgs delete|extensions,ext storage,tigris,vector destroy",
            RESOURCE_DELETION,
        )
        .checked_against("flyctl 0.5.46"),
        build_hazard("fly flyctl", "secrets unset", SECRET_DELETION).checked_against("flyctl 0.5.46"),
        build_aliased_hazard(
            "vercel vc",
            "remove,rm|project,projects,domains,domain,env,storage,drives,global-config,edge-config,kms,vcr,\
             integration-resource,ir delete,remove,rm|integration resource delete,remove,rm|\
             drives snapshots delete,remove,rm|blob delete-store,empty-store|blob store remove,rm",
            RESOURCE_DELETION,
        )
        .checked_against("vercel 69.0.0"),
        build_hazard(NETLIFY_PROGRAMS, "sites:delete", RESOURCE_DELETION).checked_against("netlify-cli 27.20.1"),
        build_hazard(NETLIFY_PROGRAMS, "database reset|db reset", migrations::DATABASE_RESET)
            .checked_against("netlify-cli 27.20.1"),
        build_conditional_hazard(NETLIFY_PROGRAMS, "env:import", VARIABLE_REPLACEMENT, |parsed| is_flag_enabled(parsed, "-r --replace-existing"))
            .with_flags("-r --replace-existing")
            .destructive_examples("-r a.env ;; a.env --replace-existing", "a.env")
            .checked_against("netlify-cli 27.20.1"),
        build_hazard(
            FIREBASE_PROGRAMS,
            "firestore:delete|firestore:bulkdelete|firestore:databases:delete|firestore:backups:delete|\
             database:remove|hosting:sites:delete|functions:delete|apphosting:backends:delete",
            RESOURCE_DELETION,
        )
        .checked_against("firebase-tools 16.0.1"),
        build_hazard(FIREBASE_PROGRAMS, "functions:secrets:destroy|functions:secrets:prune", SECRET_DELETION)
            .checked_against("firebase-tools 16.0.1"),
        build_conditional_hazard(FIREBASE_PROGRAMS, "database:set|database:import", DATA_REPLACEMENT, |parsed| iter_operands(parsed).next() == Some("/"))
            .with_valued_options("-d -P --data --instance --project --filter")
            .destructive_examples("/ a.json ;; -d '{}' / -f", "/users/1 a.json")
            .checked_against("firebase-tools 16.0.1"),
        build_hazard(
            "heroku",
            "destroy|apps:destroy|apps:delete|addons:destroy|addons:remove|data:pg:destroy|pg:backups:delete|\
             spaces:destroy|pipelines:destroy",
            RESOURCE_DELETION,
        )
        .checked_against("heroku 11.10.0"),
        build_aliased_hazard(
            "railway",
            "delete,rm,remove|project,projects,service,volume,volumes,bucket,buckets,environment,env,functions,\
             function,func,fn,funcs,fns delete,rm,remove",
            RESOURCE_DELETION,
        )
        .checked_against("railway 5.90.6"),
    ]
}
