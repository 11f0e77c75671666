//! Commands that print a credential.

use super::CommandLine;
use crate::catalog::{CommandEffects, Effect, PRINTS_CREDENTIAL};

/// Forms that no entry reports. Each row has programs, and the arguments that must all be present, in any order.
const CREDENTIAL_COMMANDS: [(&str, &[&str]); 6] = [
    ("gh heroku fly", &["auth", "token"]),
    ("gh", &["auth", "--show-token"]),
    ("security", &["find-generic-password", "-w"]),
    ("security", &["find-internet-password", "-w"]),
    ("op", &["read"]),
    ("kubectl", &["config", "view", "--raw"]),
];

impl CommandLine<'_> {
    /// Returns true if the command prints a credential. `effects` are those of this command.
    pub fn prints_credential(self, effects: &CommandEffects) -> bool {
        if effects
            .side_effects
            .contains(&Effect::Destroy(PRINTS_CREDENTIAL))
        {
            return true;
        }
        let is_listed = CREDENTIAL_COMMANDS.iter().any(|&(programs, arguments)| {
            self.is_program(programs)
                && arguments
                    .iter()
                    .all(|&argument| self.has_argument(argument))
        });
        (is_listed || self.prints_kubernetes_secret()) && !self.has_argument("--help")
    }

    fn prints_kubernetes_secret(self) -> bool {
        self.is_program("kubectl oc")
            && self.has_argument("get")
            && self.has_argument("secret secrets")
            && self.iter_arguments().any(|argument| {
                argument.ends_with("yaml")
                    || argument.ends_with("json")
                    || argument.contains("{.data")
            })
    }
}
