//! Programs that list, write or remove local files.

pub mod command_line;
pub mod fd;
pub mod hazards;
pub mod levels;
pub mod listing;
pub mod writes;
