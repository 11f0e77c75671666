//! Infrastructure and schema tools that prompt for confirmation.

use crate::catalog::command_line::CommandLine;
use crate::catalog::{self, Arg, CommandEffects};

/// Maps program names to the option that is equivalent to confirming their prompt.
const CONFIRMATION_OPTIONS: [(&str, &str); 3] = [
    ("terraform tofu terragrunt cdktf atlas", "--auto-approve"),
    ("prisma", "--accept-data-loss"),
    ("drizzle-kit", "--force"),
];

/// Returns true if the environment variable `name` with `value` disables the confirmation prompt.
pub fn is_auto_approve_variable(name: &str, value: &str) -> bool {
    name.starts_with("TF_CLI_ARGS") && value.contains("auto-approve")
}

impl CommandLine<'_> {
    pub fn is_infrastructure_plan(self) -> bool {
        self.is_terraform() && self.has_argument("plan")
    }

    pub fn is_saved_infrastructure_plan_apply(self) -> bool {
        self.is_terraform()
            && self.has_argument("apply")
            && !self.parse_arguments().operands.is_empty()
    }

    /// Returns the effects that the command has if its prompt is confirmed, for a program that prompts.
    pub fn get_confirmed_effects(self) -> Option<CommandEffects> {
        let &(_, option) = CONFIRMATION_OPTIONS
            .iter()
            .find(|&&(programs, _)| self.is_program(programs))?;
        let mut args = self.get_args().to_vec();
        args.push(Arg::from_literal(option));
        Some(catalog::read_effects(self.get_program(), &args))
    }

    fn is_terraform(self) -> bool {
        self.is_program("terraform tofu terragrunt")
    }
}
