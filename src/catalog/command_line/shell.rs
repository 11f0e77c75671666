//! Shell builtins and the utilities that print the environment.

use super::CommandLine;

/// How a command can print the value of a variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VariableOutput {
    /// The command prints its arguments after shell expansion.
    ExpandedArguments,
    WholeEnvironment,
    /// The arguments are the names of the variables to print.
    NamedVariables,
}

impl CommandLine<'_> {
    pub fn get_variable_output(self) -> Option<VariableOutput> {
        match self.get_program() {
            "echo" | "printf" => Some(VariableOutput::ExpandedArguments),
            "env" | "printenv" | "set" if self.get_args().is_empty() => {
                Some(VariableOutput::WholeEnvironment)
            }
            "printenv" => Some(VariableOutput::NamedVariables),
            _ => None,
        }
    }

    pub fn prints_arguments(self) -> bool {
        self.is_program("echo printf") || self.prints_arguments_and_input()
    }

    /// Returns true if the cmdlet prints its pipeline input as well as its arguments.
    pub fn prints_arguments_and_input(self) -> bool {
        self.is_program("Write-Output Write-Host")
    }

    pub fn declares_variables(self) -> bool {
        self.is_program("export local declare readonly")
    }

    pub fn exports_variables(self) -> bool {
        self.is_program("export")
    }

    pub fn evaluates_arguments(self) -> bool {
        self.is_program("eval")
    }

    /// Returns true if the program's output answers every confirmation prompt.
    pub fn prints_confirmations(self) -> bool {
        self.is_program("yes")
    }

    /// Returns true if the program is a wrapper that passes a list from its input on to its child command.
    pub fn forwards_list(self) -> bool {
        self.is_program("xargs sudo")
    }
}
