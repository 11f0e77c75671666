//! The possible outcomes of a decision about a tool call.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[value(rename_all = "lower")]
pub enum Verdict {
    #[serde(rename = "block")]
    Block,
    /// The user decides, in every permission mode.
    #[serde(rename = "ask")]
    Ask,
    /// Context for the agent, and no decision.
    #[serde(rename = "advise")]
    Advise,
    #[serde(rename = "allow")]
    Allow,
    /// A grant of a better spelling.
    #[serde(rename = "rewrite")]
    Rewrite,
    /// A better spelling, on which the harness makes its own check.
    #[serde(rename = "respell")]
    Respell,
    #[serde(rename = "fallthrough")]
    FallThrough,
}

impl Verdict {
    pub const ALL: [Self; 7] = [
        Self::Block,
        Self::Ask,
        Self::Advise,
        Self::Allow,
        Self::Rewrite,
        Self::Respell,
        Self::FallThrough,
    ];

    /// Returns the name that a decision table uses for the verdict.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Block => "block",
            Self::Ask => "ask",
            Self::Advise => "advise",
            Self::Allow => "allow",
            Self::Rewrite => "rewrite",
            Self::Respell => "respell",
            Self::FallThrough => "fallthrough",
        }
    }

    pub fn is_grant(self) -> bool {
        matches!(self, Self::Allow | Self::Rewrite)
    }

    pub fn is_blocking(self) -> bool {
        matches!(self, Self::Block | Self::Ask)
    }
}
