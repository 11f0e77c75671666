//! The `gh` and `glab` subcommands that print a credential.

use crate::catalog::PRINTS_CREDENTIAL;
use crate::catalog::programs::hazards::aliases::build_aliased_hazard;
use crate::catalog::programs::hazards::{build_conditional_hazard, build_hazard, is_flag_enabled};
use crate::catalog::programs::hosting::credentials::build_variable_query_entry;
use crate::catalog::spec::program::ProgramSpec;
use crate::word_set::WordSet;

pub const PROGRAMS: WordSet = WordSet::new("gh glab");

pub fn build_entries() -> Vec<ProgramSpec> {
    vec![
        build_hazard("gh", "auth token", PRINTS_CREDENTIAL).checked_against("gh 2.108.0"),
        build_conditional_hazard("gh glab", "auth status", PRINTS_CREDENTIAL, |parsed| is_flag_enabled(parsed, "-t --show-token"))
            .with_flags("-t --show-token")
            .with_valued_options("-h --hostname")
            .destructive_examples("-t ;; --show-token", " ;; -h github.com")
            .checked_against("gh 2.108.0, glab 1.141.0"),
        build_aliased_hazard(
            "glab",
            "variable,var export,ex|token create,rotate|artifact-registry,artifact-central get-token|\
             cluster agent get-token",
            PRINTS_CREDENTIAL,
        )
        .checked_against("glab 1.141.0"),
        build_variable_query_entry("glab", "variable get|var get|config get").checked_against("glab 1.141.0"),
    ]
}
