//! The cases, grouped by the input that their cost depends on.

mod configuration;
mod documents;
mod history;
mod plans;
mod replay;
mod saves;
mod shells;
mod tree;

use crate::case::{Case, Suite};

pub fn list_suites() -> Vec<Suite> {
    let commands_without_input = [
        "catalog",
        "catalog --json",
        "checks",
        "completions bash",
        "help",
        "help --all",
        "knobs",
        "man",
        "version",
    ];
    let mut suites =
        vec![Suite::new(0, "", |_| {}, commands_without_input.map(Case::new)).without_growth()];
    suites.extend(configuration::list_suites());
    suites.extend(documents::list_suites());
    suites.extend(history::list_suites());
    suites.extend(plans::list_suites());
    suites.extend(replay::list_suites());
    suites.extend(saves::list_suites());
    suites.extend(shells::list_suites());
    suites.extend(tree::list_suites());
    suites
}
