//! The definition of one rule.

use std::fmt;

use super::call::{Call, Edit};
use super::finding::Finding;
pub use crate::config::rule_names::RuleClass;
use crate::config::{Config, Profile, RuleLevel};
use crate::shell::{Shell, View};

pub(super) type RuleCheck = fn(&Call) -> Option<Finding>;

pub struct Rule {
    pub name: &'static str,
    pub class: RuleClass,
    pub shells: &'static [Shell],
    /// The views that the rule reads, as the reference lists them.
    pub views: &'static [View],
    pub(super) check: RuleCheck,
    pub(super) strict_level: RuleLevel,
    pub(super) quiet_behavior: QuietBehavior,
    pub(super) veto_policy: VetoPolicy,
    /// A check that runs before every other stage, whatever the rule's level.
    pub(super) unconditional_check: Option<RuleCheck>,
    /// The rule applies even to a call that the project's rule command decides.
    pub(super) is_mandatory: bool,
    /// A respelling that the user's allow entries cover is preferred to the rule's grant.
    pub(super) yields_to_respelling: bool,
    /// The rule's block replaces another rule's finding about the command string that it encloses.
    pub(super) overrides_nested_findings: bool,
    /// While the rule is on, no call that contains an expansion runs.
    pub(super) blocks_expansions: bool,
    /// The result of `check` depends on the grant levels, so it is never cached.
    pub(super) reads_levels: bool,
}

/// When a rule's block or ask prevents another rule's grant or edit.
#[derive(Clone, Copy)]
pub(super) enum VetoPolicy {
    Never,
    /// It vetoes an edit while the rule is on.
    EditsWhenOn,
    /// It vetoes a grant or an edit while the rule is on.
    WhenOn,
    /// It vetoes a grant or an edit at every level.
    Always,
    /// As `Always`, with this check instead of the rule's own. It may read the grant levels.
    AlwaysWith(RuleCheck),
}

/// A rule's behavior in the quiet profile.
#[derive(Clone, Copy)]
pub(super) enum QuietBehavior {
    Off,
    On,
    /// The rule advises, and evaluation continues.
    Advise,
    /// The rule applies only if the call would prompt and the suggested command would not.
    WhenPromptAvoided(RuleCheck),
    /// The rule blocks only the harmful forms.
    Narrowed(RuleCheck),
    /// The rule respells the call, or else has no effect.
    Respell(fn(&Call) -> Vec<Edit>),
}

impl QuietBehavior {
    fn as_str(self) -> &'static str {
        match self {
            QuietBehavior::Off => "off",
            QuietBehavior::On => "on",
            QuietBehavior::Advise => "advise",
            QuietBehavior::WhenPromptAvoided(_) => "when it saves",
            QuietBehavior::Narrowed(_) => "narrowed",
            QuietBehavior::Respell(_) => "respell",
        }
    }
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl fmt::Debug for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl Rule {
    /// Creates a bash rule that reads the syntax tree. It is on in `strict`, and also in `quiet` if
    /// `class` is `Grant` or `Harm`.
    pub(super) const fn new(name: &'static str, class: RuleClass, check: RuleCheck) -> Self {
        let quiet = if matches!(class, RuleClass::Harm | RuleClass::Grant) {
            QuietBehavior::On
        } else {
            QuietBehavior::Off
        };
        let veto = match class {
            RuleClass::Harm => VetoPolicy::Always,
            RuleClass::Discipline => VetoPolicy::EditsWhenOn,
            RuleClass::Steer | RuleClass::Grant => VetoPolicy::Never,
        };
        Self {
            name,
            class,
            shells: &[Shell::Bash],
            views: &[View::Tree],
            check,
            strict_level: RuleLevel::On,
            quiet_behavior: quiet,
            veto_policy: veto,
            unconditional_check: None,
            is_mandatory: false,
            yields_to_respelling: false,
            overrides_nested_findings: false,
            blocks_expansions: false,
            reads_levels: false,
        }
    }

    pub(super) const fn with_both_shells(self) -> Self {
        Self {
            shells: &[Shell::Bash, Shell::PowerShell],
            ..self
        }
    }

    pub(super) const fn with_views(self, views: &'static [View]) -> Self {
        Self { views, ..self }
    }

    pub(super) const fn with_quiet_behavior(self, quiet: QuietBehavior) -> Self {
        Self {
            quiet_behavior: quiet,
            ..self
        }
    }

    pub(super) const fn with_strict_off(self) -> Self {
        Self {
            strict_level: RuleLevel::Off,
            ..self
        }
    }

    pub fn from_name(name: &str) -> Option<&'static Rule> {
        super::RULES.iter().find(|rule| rule.name == name)
    }

    pub fn get_level(&self, config: &Config, profile: Profile) -> RuleLevel {
        self.get_configured_level(config)
            .unwrap_or(match (profile, self.quiet_behavior) {
                (Profile::Strict, _) => self.strict_level,
                (Profile::Quiet, QuietBehavior::Off) => RuleLevel::Off,
                (Profile::Quiet, QuietBehavior::Advise) => RuleLevel::Advise,
                (Profile::Quiet, _) => RuleLevel::On,
            })
    }

    /// Returns the level that `GUARD_KIT_RULES` sets for this rule.
    pub(super) fn get_configured_level(&self, config: &Config) -> Option<RuleLevel> {
        config
            .rule_levels
            .iter()
            .find(|(name, _)| name == self.name)
            .map(|(_, level)| *level)
    }

    /// Formats the default level in each profile for the rule reference.
    pub fn format_default_levels(&self) -> String {
        format!(
            "strict {}, quiet {}",
            if self.strict_level == RuleLevel::On {
                "on"
            } else {
                "off"
            },
            self.quiet_behavior.as_str()
        )
    }

    /// Returns the name of the rule's behavior when enabled under `profile`.
    pub fn get_mode_name(&self, config: &Config, profile: Profile) -> &'static str {
        if profile == Profile::Quiet && self.get_configured_level(config).is_none() {
            self.quiet_behavior.as_str()
        } else {
            "on"
        }
    }

    /// Runs the rule's strict check on `call`, regardless of its level.
    pub(super) fn run_check(&self, call: &Call) -> Option<Finding> {
        if !self.shells.contains(&call.get_shell()) {
            None
        } else if self.reads_levels {
            (self.check)(call)
        } else {
            call.run_check(self.check)
        }
    }
}
