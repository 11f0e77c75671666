//! Shared code for the checks. Each reads a tree, and exits with 0 if it is clean, 1 on a finding
//! and 2 on an error.

pub mod report;
pub mod tree;
