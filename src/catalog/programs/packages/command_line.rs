//! JavaScript package managers.

use crate::catalog::command_line::CommandLine;

/// A call of a script in `package.json`.
pub struct PackageScript<'a> {
    pub name: &'a str,
    /// The options that the package manager appends to the script's command.
    pub options: Vec<&'a str>,
}

impl<'a> CommandLine<'a> {
    /// Returns the script that the command runs, if `package.json` defines one with that name.
    pub fn parse_package_script(self) -> Option<PackageScript<'a>> {
        if !self.is_program("npm pnpm yarn bun") {
            return None;
        }
        let operands = self
            .parse_arguments()
            .operands
            .into_iter()
            .map(|operand| operand.text.as_str());
        let mut words = operands.skip_while(|word| matches!(*word, "run" | "run-script"));
        let name = words.next()?;
        let options = words
            .filter(|word| word.starts_with('-') && *word != "--")
            .collect();
        Some(PackageScript { name, options })
    }
}
