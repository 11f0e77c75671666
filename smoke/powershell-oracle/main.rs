//! The execution oracle for PowerShell: generates commands, and runs each one that the guard grants in `pwsh`.
//!
//! `cargo test --test powershell-oracle` needs Linux, bubblewrap, git and pwsh. It shares the bash
//! oracle's fixture, sandbox and assertions, and reads `ORACLE_SEED` and `ORACLE_COUNT` (300 by
//! default) in the same way.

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
