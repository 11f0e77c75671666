//! Package managers and package registries.

pub mod command_line;
pub mod publishing;
pub mod queries;
pub mod runners;
pub mod subcommands;
