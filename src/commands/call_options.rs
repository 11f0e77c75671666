//! The options that describe a simulated call.

use std::path::Path;

use crate::config::Profile;
use crate::pipeline::SimulatedCall;
use crate::shell::Shell;

const PERMISSION_MODES: [&str; 7] = [
    "default",
    "manual",
    "acceptEdits",
    "plan",
    "auto",
    "dontAsk",
    "bypassPermissions",
];

#[derive(clap::Args)]
pub struct CallOptions {
    /// Decide it as a call that the harness runs in the background
    #[arg(long)]
    background: bool,
    /// Read it as PowerShell
    #[arg(long)]
    powershell: bool,
    /// The profile, in place of the installed hook's. GUARD_KIT_PROFILE outranks both
    #[arg(long, value_name = "name")]
    pub profile: Option<Profile>,
    /// The session's permission mode
    #[arg(long, value_name = "mode", value_parser = PERMISSION_MODES, default_value = PERMISSION_MODES[0])]
    mode: String,
}

impl CallOptions {
    pub fn to_simulated_call<'a>(&'a self, command: &'a str, cwd: &'a Path) -> SimulatedCall<'a> {
        let shell = if self.powershell {
            Shell::PowerShell
        } else {
            Shell::Bash
        };
        SimulatedCall {
            shell,
            command,
            background: self.background,
            mode: &self.mode,
            cwd,
        }
    }
}
