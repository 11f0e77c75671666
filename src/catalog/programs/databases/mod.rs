//! Database clients and migration tools.

pub mod clients;
pub mod command_line;
pub mod migrations;
