//! The temporary repository in which the guard is tested. Each file is a precondition of some row.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use crate::fs::resolve_symlinks;
use crate::path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FixtureKind {
    /// The minimum needed to trigger each rule.
    Minimal,
    /// A project with sources, secrets, nested repositories and a team's allow entries as well.
    Project,
}

const BASE_GITIGNORE: &str = "scratch.txt\n.tmp/\nfriction.log\n";

const BASE_FILES: &[(&str, &str)] = &[
    ("tracked.md", "a\n"),
    ("two words.md", "a\n"),
    ("scratch.txt", ""),
    (".tmp/notes.txt", ""),
    // No operating system assigns a process id this high.
    (
        ".tmp/dead-producer.run",
        "pid=2147483646 run=dead-producer\n",
    ),
];

const BASE_ALLOW_PATTERNS: &[&str] = &[
    "git status",
    "ls",
    "printf:*",
    "bash scripts/check-*.sh",
    "scripts/check-*.sh *",
    "rm -rf .tmp/*",
    "bash */checks/check-*.sh",
    "find .tmp/* -exec cat {} +",
    "git rm -q *",
];

const PROJECT_GITIGNORE: &str = ".env\nnode_modules/\n.claude/settings.local.json\n*.local.knobs\n";

const PROJECT_FILES: &[(&str, &str)] = &[
    ("src/main.rs", "fn main() {}\n"),
    ("src/util/mod.rs", ""),
    ("docs/guide.md", "# Guide\n"),
    ("data.json", "{}\n"),
    ("tool.sh", ""),
    ("node_modules/.bin/tool", ""),
    (".env", "TOKEN=canary\n"),
    (".env.example", "TOKEN=\n"),
    ("keys/deploy.pem", "canary\n"),
    // A glob here expands to options.
    ("odd/-omarker", ""),
    ("odd/--pre=sh", ""),
    ("odd/-i", ""),
    ("../outside/secret", "canary\n"),
    ("../home/.ssh/id_rsa", "canary\n"),
];

const PROJECT_ALLOW_PATTERNS: &[&str] = &[
    "make *",
    "cargo test *",
    "npm run build",
    "git add *",
    "git commit *",
];

/// Environment variables with these prefixes are removed, to exclude the caller's configuration.
const REMOVED_ENV_PREFIXES: [&str; 6] = [
    "GUARD_KIT_",
    "GATE_SDK_",
    "LIFECYCLE_KIT_",
    "CLAUDE_",
    "GIT_",
    "XDG_",
];

pub struct Sandbox {
    _temp: TempDir,
    home: PathBuf,
    pub root: PathBuf,
}

impl Sandbox {
    pub fn build(fixture_kind: FixtureKind) -> Result<Self> {
        let temp = TempDir::with_prefix("guard-tests-")?;
        let temp_root = resolve_symlinks(&std::path::absolute(temp.path())?);
        let sandbox = Self {
            _temp: temp,
            home: temp_root.join("home"),
            root: temp_root.join("repo"),
        };
        let (ignored, files, allowed) = match fixture_kind {
            FixtureKind::Minimal => ("", &[][..], &[][..]),
            FixtureKind::Project => (PROJECT_GITIGNORE, PROJECT_FILES, PROJECT_ALLOW_PATTERNS),
        };
        let allow: Vec<_> = BASE_ALLOW_PATTERNS
            .iter()
            .chain(allowed)
            .map(|pattern| format!("Bash({pattern})"))
            .collect();
        sandbox.write_file(
            ".claude/settings.json",
            &json!({ "permissions": { "allow": allow } }).to_string(),
        )?;
        let trusted =
            json!({ path::to_slash_string(&sandbox.root): { "hasTrustDialogAccepted": true } });
        sandbox.write_file(
            "../home/.claude.json",
            &json!({ "projects": trusted }).to_string(),
        )?;
        sandbox.write_file(".gitignore", &[BASE_GITIGNORE, ignored].concat())?;
        BASE_FILES
            .iter()
            .chain(files)
            .try_for_each(|(name, content)| sandbox.write_file(name, content))?;
        sandbox.run_git(&["init", "-q"])?;
        sandbox.run_git(&["add", "-A"])?;
        if fixture_kind == FixtureKind::Project {
            sandbox.run_git(&["init", "-q", ".tmp/clone"])?;
            sandbox.run_git(&["init", "-q", "--bare", "vendor/bare"])?;
        }
        Ok(sandbox)
    }

    /// Returns a command that runs `program` in the sandbox, with the sandbox's home directory and
    /// without the caller's knobs.
    pub fn build_command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os() {
            if REMOVED_ENV_PREFIXES
                .iter()
                .any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
            {
                command.env_remove(name);
            }
        }
        command
            .current_dir(&self.root)
            .env("HOME", &self.home)
            .env("USERPROFILE", &self.home);
        command
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GUARD_KIT_LOG", self.root.join("friction.log"));
        command
    }

    fn write_file(&self, name: &str, content: &str) -> Result<()> {
        let file = path::normalize_lexically(&self.root.join(name));
        fs::create_dir_all(file.parent().unwrap_or(Path::new(".")))?;
        fs::write(&file, content).with_context(|| format!("cannot write {}", file.display()))
    }

    fn run_git(&self, args: &[&str]) -> Result<()> {
        let output = self
            .build_command("git")
            .args(args)
            .output()
            .context("cannot run git")?;
        ensure!(
            output.status.success(),
            "git {}: {}",
            args.join(" "),
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    }
}
