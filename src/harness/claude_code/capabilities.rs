//! This program's assumptions about the harness, and the evidence for each.
//!
//! Each record comes from observing the real CLI, not from its documentation. The smoke test has a
//! probe for every observed record, and fails if the CLI's behavior changes.

/// The harness version, platform and date of an observation.
#[derive(Debug, PartialEq, Eq)]
pub struct Observation {
    pub harness: &'static str,
    pub version: &'static str,
    /// A value of `std::env::consts::OS`.
    pub os: &'static str,
    pub date: &'static str,
}

/// `smoke/claude-code.sh` installs this version.
pub const CURRENT_OBSERVATION: Observation = Observation {
    harness: "Claude Code",
    version: "2.1.358",
    os: "linux",
    date: "2026-12-25",
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CapabilityStatus {
    Present(&'static Observation),
    Absent(&'static Observation),
    /// Not observed. Every claim is phrased so that not relying on it is safe.
    Unobserved,
}

#[derive(Debug)]
pub struct Capability {
    pub id: &'static str,
    pub status: CapabilityStatus,
    pub claim: &'static str,
}

impl CapabilityStatus {
    pub fn as_str(self) -> &'static str {
        match self {
            CapabilityStatus::Present(_) => "present",
            CapabilityStatus::Absent(_) => "absent",
            CapabilityStatus::Unobserved => "default",
        }
    }

    pub fn get_observation(self) -> Option<&'static Observation> {
        match self {
            CapabilityStatus::Present(observation) | CapabilityStatus::Absent(observation) => {
                Some(observation)
            }
            CapabilityStatus::Unobserved => None,
        }
    }

    /// Returns true if the program may rely on the claim.
    pub fn is_present(self) -> bool {
        matches!(self, CapabilityStatus::Present(_))
    }
}

impl Capability {
    /// Returns the command that reproduces the observation, run from the repository root.
    pub fn format_evidence_command(&self) -> Option<String> {
        self.status.get_observation()?;
        Some(format!("{EVIDENCE_COMMAND_PREFIX}{}", self.id))
    }
}

/// The command that reproduces an observation, without the trailing capability id.
pub const EVIDENCE_COMMAND_PREFIX: &str = "smoke/claude-code.sh capabilities::";

const PRESENT: CapabilityStatus = CapabilityStatus::Present(&CURRENT_OBSERVATION);
const ABSENT: CapabilityStatus = CapabilityStatus::Absent(&CURRENT_OBSERVATION);

const fn define_capability(
    id: &'static str,
    state: CapabilityStatus,
    claim: &'static str,
) -> Capability {
    Capability {
        id,
        status: state,
        claim,
    }
}

pub const SEARCH_TOOLS: Capability = define_capability(
    "search_tools",
    ABSENT,
    "The Glob and Grep tools are offered by default",
);

#[rustfmt::skip]
pub const CAPABILITY_REGISTRY: &[Capability] = &[
    define_capability("exit_2_blocks", PRESENT, "Exit 2 stops a call, and stderr reaches the model"),
    define_capability("allow_skips_prompt", PRESENT, "A hook's allow runs a call that would have prompted"),
    define_capability("allow_lifts_boundary", PRESENT, "A hook's allow also reaches paths outside the project"),
    define_capability("allow_beats_rules", ABSENT, "A hook's allow overrides a deny or ask rule"),
    define_capability("ask_prompts", PRESENT, "A hook's ask prompts for a call that would have run"),
    define_capability("context_reaches_model", PRESENT, "additionalContext reaches the model"),
    define_capability("context_grants", ABSENT, "additionalContext alone grants a call"),
    define_capability("input_merged", ABSENT, "updatedInput keeps the keys that it leaves out"),
    define_capability("input_rechecked", PRESENT, "updatedInput with no decision meets the permission check"),
    define_capability("cwd_follows_cd", PRESENT, "The payload's cwd follows cd, and the project directory does not"),
    define_capability("braced_variable", PRESENT, "The exec form substitutes ${CLAUDE_PROJECT_DIR}"),
    define_capability("unbraced_variable", ABSENT, "The exec form substitutes $CLAUDE_PROJECT_DIR"),
    define_capability("shell_form_variable", PRESENT, "The shell form has CLAUDE_PROJECT_DIR in its environment"),
    define_capability("failed_hook_blocks", ABSENT, "A hook that cannot start, or exits 1, stops the call"),
    define_capability("on_failure_block", PRESENT, "With onFailure set to block, such a hook stops the call"),
    define_capability("bad_hook_voids_file", PRESENT, "A misplaced or untyped PreToolUse hook voids its settings file"),
    define_capability("disable_all_hooks", PRESENT, "disableAllHooks turns off a plugin's hooks too"),
    define_capability("subdirectory_settings", ABSENT, "A launch in a subdirectory runs the root's settings hooks"),
    define_capability("subdirectory_plugin", PRESENT, "A launch in a subdirectory runs a plugin's hooks"),
    define_capability("read_only_builtins", PRESENT, "Common read-only commands run with no allow entry"),
    define_capability("analysis_bound", PRESENT, "A command over 10,000 characters prompts, even if allowlisted"),
    SEARCH_TOOLS,
    define_capability("powershell_tool", PRESENT, "The opt-in PowerShell tool sends hooks the same payload as Bash"),
    define_capability("subagent_send_back", PRESENT, "SubagentStop carries the last message, and a block sends it back"),
    define_capability("transcript_decisions", PRESENT, "A transcript records who decided each call"),
    define_capability("managed_rules_beat_allow", CapabilityStatus::Unobserved, "A managed deny rule overrides a hook's allow"),
    define_capability("sandbox_outlasts_allow", CapabilityStatus::Unobserved, "The built-in sandbox still confines a granted call"),
    define_capability("block_beats_other_allow", CapabilityStatus::Unobserved, "One hook's block overrides another hook's allow"),
];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unobserved_capability_is_not_present_and_has_no_evidence() {
        let unobserved = define_capability("x", CapabilityStatus::Unobserved, "");
        assert_eq!(
            (unobserved.status.is_present(), unobserved.status.as_str()),
            (false, "default")
        );
        assert_eq!(unobserved.format_evidence_command(), None);
    }

    /// The evidence command uses the id as a test filter, which also selects any id with that
    /// prefix.
    #[test]
    fn capability_ids_are_prefix_free() {
        for capability in CAPABILITY_REGISTRY {
            assert_eq!(
                CAPABILITY_REGISTRY
                    .iter()
                    .filter(|other| other.id.starts_with(capability.id))
                    .count(),
                1
            );
        }
    }
}
