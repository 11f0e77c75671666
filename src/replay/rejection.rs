//! The reasons for which a command gets no entry.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RejectionReason {
    Refused,
    Secret,
    Destructive,
    Publishing,
    InlineCode,
    Wrapper,
    OpenRunner,
    OpenEnded,
    Remote,
    Utility,
    ExternalScript,
    BreadthProbe,
    Unverified,
    TooBroad,
    NonLiteralPrefix,
}

impl RejectionReason {
    /// Returns the name used in `--json`, and the reason as a clause.
    pub fn get_name_and_description(self) -> (&'static str, &'static str) {
        match self {
            RejectionReason::Refused => ("refused", "it was refused too often"),
            RejectionReason::Secret => (
                "secret",
                "an entry would cover a call that holds or reads a secret",
            ),
            RejectionReason::Destructive => {
                ("destructive", "an entry would cover a destructive form")
            }
            RejectionReason::Publishing => ("publishing", "an entry would cover a publishing form"),
            RejectionReason::InlineCode => (
                "inline-code",
                "it runs inline code, which the agent chooses",
            ),
            RejectionReason::Wrapper => ("wrapper", "it wraps or alters another command"),
            RejectionReason::OpenRunner => (
                "open-runner",
                "it is a runner whose operand would be left open",
            ),
            RejectionReason::OpenEnded => (
                "open-ended",
                "an entry would let the agent choose the code that runs",
            ),
            RejectionReason::Remote => (
                "remote",
                "it can send data to another machine, or act on one",
            ),
            RejectionReason::Utility => {
                ("utility", "an entry would reach any file, secrets included")
            }
            RejectionReason::ExternalScript => (
                "foreign-script",
                "it runs a scratch file, or code from outside the project",
            ),
            RejectionReason::BreadthProbe => (
                "probe",
                "an entry would cover one of GUARD_KIT_BREADTH_PROBES",
            ),
            RejectionReason::Unverified => (
                "unvetted",
                "this form is not known to be safe with other arguments",
            ),
            RejectionReason::TooBroad => (
                "broad",
                "an entry would leave open which subcommand or program runs",
            ),
            RejectionReason::NonLiteralPrefix => (
                "spelling",
                "a variable, a quote or an expansion stands in its first words",
            ),
        }
    }
}
