//! Adds Claude Code to the shared sandbox.

use std::env;

use serde_json::{Value, json};

use crate::driver;
use crate::session::{Script, Session};
pub use crate::shared::{BUNDLE, MARKETPLACE, REPO, Sandbox};

impl Sandbox {
    /// Creates a sandbox with Claude Code and a trusted repository.
    pub fn new() -> Self {
        let claude = env::var_os("SMOKE_CLAUDE").expect("run this through smoke/claude-code.sh");
        let mut sandbox = Self::create_repository().with_program("claude", claude.into());
        sandbox.variables.extend([
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ]);
        let state = json!({ "hasCompletedOnboarding": true, "projects": { REPO: { "hasTrustDialogAccepted": true } } });
        sandbox.write_file("../home/.claude.json", &state.to_string());
        sandbox
    }

    /// Installs the shipped plugin through the CLI's plugin commands.
    pub fn with_plugin(self) -> Self {
        self.with_plugin_from(MARKETPLACE)
    }

    pub fn with_plugin_from(self, marketplace: &str) -> Self {
        self.run_checked(&["claude", "plugin", "marketplace", "add", marketplace]);
        self.run_checked(&["claude", "plugin", "install", "guard-kit@guard-kit"]);
        self
    }

    /// Marks the CLI's trust dialog as not accepted, as in a fresh clone.
    pub fn without_trust(self) -> Self {
        self.write_file(
            "../home/.claude.json",
            &json!({ "hasCompletedOnboarding": true }).to_string(),
        );
        self
    }

    pub fn with_settings(self, settings: Value) -> Self {
        self.write_file(".claude/settings.json", &settings.to_string());
        self
    }

    pub fn with_powershell(mut self) -> Self {
        let pwsh = which::which("pwsh")
            .expect("the PowerShell tests need pwsh on PATH")
            .canonicalize()
            .unwrap();
        // PowerShell needs the whole prefix that it was installed in.
        self.mounts.extend(
            pwsh.ancestors()
                .nth(2)
                .map(|prefix| (prefix.into(), prefix.into())),
        );
        self.search_path.extend(pwsh.parent().map(Into::into));
        self.variables.extend([
            ("CLAUDE_CODE_USE_POWERSHELL_TOOL", "1"),
            ("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1"),
        ]);
        self
    }

    pub fn with_launch_dir(mut self, directory: &str) -> Self {
        self.launch_dir = format!("{REPO}/{directory}");
        self
    }

    pub fn run_session(&self, script: Script) -> Session {
        self.write_file(driver::SCRIPT_PATH, &json!(script).to_string());
        self.run_checked(&[
            "smoke",
            "--ignored",
            "--exact",
            "driver::scripted_session_completes",
        ]);
        serde_json::from_str(&self.read_file(driver::SESSION_PATH)).unwrap()
    }
}

pub fn parse_json_lines(text: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(text)
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

/// Returns settings that register the hook `entries` for `event`, for every tool.
pub fn create_hook_settings(event: &str, entries: impl Into<Vec<Value>>) -> Value {
    json!({ "hooks": { event: [{ "hooks": entries.into() }] } })
}

/// Returns a hook entry that runs `line` with `sh -c`.
pub fn create_shell_hook(line: &str) -> Value {
    json!({ "type": "command", "command": "/bin/sh", "args": ["-c", line] })
}
