//! The execution oracle: generates commands, and runs each one that the guard grants in real bash and zsh.
//!
//! `cargo test --test oracle` needs Linux, bubblewrap, zsh and git. It first checks that known-bad commands
//! fail each of its assertions, and then tests each option in the catalog.
//! These environment variables configure it:
//!
//! - `ORACLE_SEED`: the seed, 1 by default.
//! - `ORACLE_COUNT`: how many distinct granted commands to generate after that, 2000 by default.
//! - `ORACLE_REPLAY`: commands, one per line, to evaluate and run instead of generated ones.

#[cfg(target_os = "linux")]
mod linux;

#[cfg(target_os = "linux")]
fn main() -> std::process::ExitCode {
    linux::main()
}

#[cfg(not(target_os = "linux"))]
fn main() {
    println!("the oracle runs on Linux only");
}
