//! The names and classes of the built-in rules, against which `GUARD_KIT_RULES` is validated.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RuleClass {
    /// Suggests a better command form or tool.
    Steer,
    /// Enforces conventions in a shared checkout. If enabled, no grant or rewrite bypasses it.
    Discipline,
    /// Takes precedence over less severe findings, and vetoes a grant even if disabled.
    Harm,
    /// Only grants, and so has no configurable level.
    Grant,
}

/// A test checks that this equals the list of rules, in the same order.
pub const RULE_CLASSES: &[(&str, RuleClass)] = &[
    ("cd_compound", RuleClass::Steer),
    ("git_c_root", RuleClass::Steer),
    ("scratch_redirect", RuleClass::Steer),
    ("abs_script", RuleClass::Steer),
    ("abs_prefix", RuleClass::Steer),
    ("expansion", RuleClass::Steer),
    ("brace_glyph", RuleClass::Steer),
    ("sed_file", RuleClass::Steer),
    ("find_glob", RuleClass::Steer),
    ("find_exec", RuleClass::Steer),
    ("cat_file", RuleClass::Steer),
    ("git_grep", RuleClass::Steer),
    ("pgrep_self_match", RuleClass::Harm),
    ("bare_sleep", RuleClass::Discipline),
    ("git_mutation_under_producer", RuleClass::Harm),
    ("background_no_record", RuleClass::Discipline),
    ("wait_no_producer", RuleClass::Discipline),
    ("commit_only_paths", RuleClass::Discipline),
    ("git_stash", RuleClass::Harm),
    ("truncate_scratch", RuleClass::Grant),
    ("append_scratch", RuleClass::Grant),
    ("ro_pipeline", RuleClass::Grant),
    ("bounded_wait", RuleClass::Grant),
    ("bounded_write", RuleClass::Grant),
    ("allowlist_chain", RuleClass::Steer),
    ("git_rewrite", RuleClass::Steer),
    ("rm_tracked", RuleClass::Harm),
    ("script_interpreter", RuleClass::Harm),
    ("grant_path_slot", RuleClass::Harm),
    ("emitter_write", RuleClass::Steer),
    ("shell_wrapper", RuleClass::Steer),
    ("worktree_confinement", RuleClass::Harm),
    ("own_files", RuleClass::Harm),
    ("proven_call", RuleClass::Grant),
];
