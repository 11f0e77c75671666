//! Container engines and virtual machine managers.

pub mod command_line;
pub mod hazards;
pub mod launchers;
pub mod queries;
pub mod subcommands;
