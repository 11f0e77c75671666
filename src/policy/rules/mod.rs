//! One module for each rule. Its module comment states what it matches, why, and the preferred
//! command.

mod abs_prefix;
mod abs_script;
mod allowlist_chain;
mod append_scratch;
mod background_no_record;
mod bare_sleep;
mod bounded_wait;
mod bounded_write;
mod brace_glyph;
mod cat_file;
mod cd_compound;
mod commit_only_paths;
mod emitter_write;
mod expansion;
mod find_exec;
mod find_glob;
mod git_c_root;
mod git_grep;
mod git_mutation_under_producer;
mod git_rewrite;
mod git_stash;
mod grant_path_slot;
pub(super) mod own_files;
mod pgrep_self_match;
pub(super) mod proven_call;
mod rm_tracked;
mod ro_pipeline;
mod scratch_redirect;
mod script_interpreter;
mod sed_file;
mod shell_wrapper;
mod truncate_scratch;
mod wait_no_producer;
mod worktree_confinement;

use super::Rule;

/// The rules in dispatch order. Steers precede grants, so that no knob can grant what a steer
/// blocks. A block also comes early if its suggestion would be wrong after another rule's.
pub static RULES: &[Rule] = &[
    cd_compound::RULE,
    git_c_root::RULE,
    scratch_redirect::RULE,
    abs_script::RULE,
    abs_prefix::RULE,
    expansion::RULE,
    brace_glyph::RULE,
    sed_file::RULE,
    find_glob::RULE,
    find_exec::RULE,
    cat_file::RULE,
    git_grep::RULE,
    pgrep_self_match::RULE,
    bare_sleep::RULE,
    git_mutation_under_producer::RULE,
    background_no_record::RULE,
    wait_no_producer::RULE,
    commit_only_paths::RULE,
    git_stash::RULE,
    truncate_scratch::RULE,
    append_scratch::RULE,
    ro_pipeline::RULE,
    bounded_wait::RULE,
    bounded_write::RULE,
    allowlist_chain::RULE,
    git_rewrite::RULE,
    rm_tracked::RULE,
    script_interpreter::RULE,
    grant_path_slot::RULE,
    emitter_write::RULE,
    shell_wrapper::RULE,
    worktree_confinement::RULE,
    own_files::RULE,
    proven_call::RULE,
];

#[cfg(test)]
mod tests {
    use super::RULES;
    use crate::config::rule_names::RULE_CLASSES;

    #[test]
    fn rule_classes_table_equals_rule_list() {
        let expected: Vec<_> = RULES.iter().map(|rule| (rule.name, rule.class)).collect();
        assert_eq!(RULE_CLASSES, expected);
    }
}
