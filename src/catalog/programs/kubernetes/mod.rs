//! Kubernetes clients and cluster tools.

pub mod hazards;
pub mod launchers;
pub mod queries;
pub mod subcommands;
