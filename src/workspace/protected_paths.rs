//! The paths that configure the guard, a harness, git or an editor, or that one of them executes.
//!
//! Paths that a project's knobs name, such as its logs and rule scripts, are resolved in `project`.

use std::env;
use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Xdg};

use crate::catalog::{Placeholder, SymbolicText};
use crate::config::table::ConfigFileKind;
use crate::fold::{fold_path, fold_text};
use crate::fs::resolve_symlinks;
use crate::glob;
use crate::path::PathPrefix;
use crate::word_set::WordSet;
use PathClass::{
    AutoExecuted, ClaudeCodeProtected, GuardFileFragment, GuardFileSuffix, HookDefinition,
    SettingsIn, SystemSettings, Unwritable,
};

/// Why a path is protected, which also determines how its pattern is matched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathClass {
    /// Neither a grant nor a `gate` command writes it. The value describes it in messages.
    /// A pattern is a lowercase star glob for a component at any depth, optionally after `parent/`.
    Unwritable(&'static str),
    /// Unwritable, and no rule or mode of Claude Code allows a write to it. A pattern is a component.
    ClaudeCodeProtected,
    /// Selects the program that a granted command runs, or contains installed programs. No grant level writes it.
    /// A pattern is a lowercase component.
    AutoExecuted,
    /// Names scripts that a hook manager or a harness runs. A pattern is a path relative to the checkout.
    HookDefinition,
    /// A harness's hooks and settings, which can disable the guard. A pattern is a child of the named directory.
    SettingsIn(&'static str),
    /// A harness's system-wide settings. A pattern is an absolute directory.
    SystemSettings,
    /// Identifies one of the guard's files in text that cannot be resolved to a path. A pattern is a substring.
    GuardFileFragment(GuardFileKind),
    /// Like `GuardFileFragment`, but matches only directly after an unknown value, such as an
    /// unresolved `$XDG_STATE_HOME`.
    GuardFileSuffix(GuardFileKind),
}

/// A substring of every path in the approvals directory.
pub const APPROVALS_FRAGMENT: &str = "guard-kit/approvals";

const HARNESS_CONFIGURATION: &str = "a harness's configuration";

/// Each row has a class and its patterns. The first matching row applies.
const PROTECTED_PATHS: &[(PathClass, WordSet)] = &[
    (Unwritable("`.git`"), WordSet::new(".git")),
    (Unwritable("`.claude`"), WordSet::new(".claude")),
    (Unwritable("a knob file"), WordSet::new("*.knobs")),
    (
        ClaudeCodeProtected,
        WordSet::new(
            ".git .claude .vscode .idea .husky .cargo .devcontainer .yarn .mvn .mcp.json \
            .claude.json .gitconfig .gitmodules .bashrc .bash_profile .bash_login .bash_aliases .bash_logout .zshrc \
            .zprofile .zshenv .zlogin .zlogout .profile .envrc .npmrc .yarnrc .yarnrc.yml .pnp.cjs .pnp.loader.mjs \
            .pnpmfile.cjs bunfig.toml .bunfig.toml .bazelrc .bazelversion .bazeliskrc .pre-commit-config.yaml \
            lefthook.yml .lefthook.yml lefthook.yaml .lefthook.yaml gradle-wrapper.properties maven-wrapper.properties \
            .devcontainer.json .ripgreprc pyrightconfig.json",
        ),
    ),
    (
        Unwritable(HARNESS_CONFIGURATION),
        WordSet::new(
            ".claude-plugin .codex .codex-plugin .agents .gemini gemini-extension.json .copilot .github/hooks \
            .github/copilot .github/agents .github/skills .github/mcp.json hooks/hooks.json .cursor .windsurf \
            .opencode opencode.json opencode.jsonc .aider.conf.yml",
        ),
    ),
    (
        Unwritable("a harness's instruction file"),
        WordSet::new(
            "claude.md claude.local.md agents.md agents.override.md gemini.md .github/copilot-instructions.md \
            .github/instructions .cursorrules .windsurfrules .clinerules",
        ),
    ),
    (
        Unwritable("git's hooks or configuration"),
        WordSet::new(
            ".config/git .githooks .git-hooks .huskyrc* husky.config.* lefthook.* lefthook-local.* .lefthook* \
            .config/lefthook* .pre-commit-config.* prek.toml .overcommit.yml .simple-git-hooks.* simple-git-hooks.* \
            .lintstagedrc* lint-staged.config.* .cargo-husky",
        ),
    ),
    (
        Unwritable("an editor's tasks"),
        WordSet::new(
            ".zed .fleet .run .helix *.code-workspace *.sublime-project .nvim.lua .exrc .dir-locals.el",
        ),
    ),
    (
        AutoExecuted,
        WordSet::new(
            ".gitattributes .lfsconfig rust-toolchain rust-toolchain.toml .tool-versions .mise .rtx.toml .rvmrc \
            .prototools .rtk .direnv node_modules .venv site-packages",
        ),
    ),
    (
        HookDefinition,
        WordSet::new(
            ".mcp.json .pre-commit-config.yaml prek.toml lefthook.yml lefthook.yaml .lefthook.yml \
            lefthook-local.yml .lintstagedrc .lintstagedrc.json .envrc .codex/hooks.json .gemini/settings.json .cursor/hooks.json",
        ),
    ),
    (
        SettingsIn(".claude"),
        WordSet::new("settings.json settings.local.json plugins"),
    ),
    (
        SettingsIn(".codex"),
        WordSet::new("hooks.json config.toml rules plugins"),
    ),
    (
        SettingsIn(".gemini"),
        WordSet::new("settings.json policies extensions trustedFolders.json trusted_hooks.json"),
    ),
    (
        SettingsIn(".copilot"),
        WordSet::new("hooks settings.json config.json permissions-config.json installed-plugins"),
    ),
    (SettingsIn(".github"), WordSet::new("hooks copilot")),
    (
        SettingsIn(".cursor"),
        WordSet::new("hooks.json hooks cli.json cli-config.json plugins"),
    ),
    (
        SettingsIn(".opencode"),
        WordSet::new("plugin plugins tool tools opencode.json opencode.jsonc"),
    ),
    (
        SystemSettings,
        WordSet::new("/etc/codex /etc/gemini-cli /etc/github-copilot /etc/cursor /etc/opencode"),
    ),
    (
        GuardFileFragment(GuardFileKind::Approvals),
        WordSet::new(APPROVALS_FRAGMENT),
    ),
    (
        GuardFileFragment(GuardFileKind::Knobs),
        WordSet::new(
            "guard-config.knobs guard-config.local.knobs gate-sdk-config.knobs lifecycle-config.knobs \
            .config/guard-kit",
        ),
    ),
    (
        GuardFileFragment(GuardFileKind::State),
        WordSet::new("state/guard-kit"),
    ),
    (
        GuardFileSuffix(GuardFileKind::State),
        WordSet::new("/guard-kit"),
    ),
    (
        GuardFileFragment(GuardFileKind::HarnessSettings),
        WordSet::new(
            ".codex/hooks.json .codex/config.toml .gemini/settings.json .copilot/hooks .cursor/hooks.json \
            .opencode/plugin .config/opencode/plugin",
        ),
    ),
];

/// The environment variables that relocate a harness's configuration directory.
const HARNESS_HOME_VARIABLES: [&str; 4] = [
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "COPILOT_HOME",
    "OPENCODE_CONFIG_DIR",
];

/// The kinds of file that determine what the guard runs and grants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GuardFileKind {
    Knobs,
    RuleScript,
    /// This variant and the following ones may be directories, and then include all descendants.
    State,
    Approvals,
    HarnessSettings,
}

impl GuardFileKind {
    /// Returns a description that completes the sentence "PATH is …".
    pub fn describe_purpose(self) -> &'static str {
        match self {
            Self::Knobs => {
                "a knob file, which sets what the shell guard grants and can name a program that it runs"
            }
            Self::RuleScript => {
                "part of the consumer rule command, which the shell guard runs before every shell call"
            }
            Self::State => {
                "part of guard-kit's state directory, which contains saved work and what the user has accepted"
            }
            Self::Approvals => "one of the user's approvals, which only `gate approve` writes",
            Self::HarnessSettings => {
                "part of a harness's hooks and settings, which can switch guard-kit off"
            }
        }
    }
}

/// Returns the patterns of `class`, in table order.
pub fn list_patterns(class: PathClass) -> impl Iterator<Item = &'static str> {
    PROTECTED_PATHS
        .iter()
        .filter(move |(row_class, _)| *row_class == class)
        .flat_map(|(_, patterns)| patterns.iter())
}

/// Describes the unwritable name in `relative_path`, which is relative to a checkout. Case is ignored.
pub fn describe_unwritable_name(relative_path: &Path) -> Option<&'static str> {
    let components: Vec<String> = relative_path
        .iter()
        .map(|name| fold_text(&name.to_string_lossy()))
        .collect();
    for &(class, patterns) in PROTECTED_PATHS {
        let description = match class {
            Unwritable(description) => description,
            ClaudeCodeProtected => "a path that Claude Code protects",
            _ => continue,
        };
        if patterns
            .iter()
            .any(|pattern| matches_components(pattern, &components))
        {
            return Some(description);
        }
    }
    None
}

fn matches_components(pattern: &str, components: &[String]) -> bool {
    match pattern.split_once('/') {
        Some((parent, child)) => components
            .windows(2)
            .any(|pair| pair[0] == parent && glob::matches_star(child, &pair[1])),
        None => components
            .iter()
            .any(|component| glob::matches_star(pattern, component)),
    }
}

/// Returns true if a component of `path` equals a pattern of `class`. The comparison is case-sensitive.
fn has_component_in_class(path: &Path, class: PathClass) -> bool {
    PROTECTED_PATHS.iter().any(|&(row_class, patterns)| {
        row_class == class
            && path
                .iter()
                .any(|component| patterns.contains(&component.to_string_lossy()))
    })
}

/// Returns true if Claude Code itself protects a component of `relative_path`.
pub fn is_protected_by_claude_code(relative_path: &Path) -> bool {
    has_component_in_class(relative_path, ClaudeCodeProtected)
}

/// Returns true if, by its name relative to `root`, `path` is loaded or executed without a prompt.
pub fn has_auto_executed_name(path: &Path, root: &Path) -> bool {
    let relative_path = fold_path(path.strip_prefix(root).unwrap_or(path));
    // A file named `HEAD` makes its directory a bare repository, which has a separate configuration.
    has_component_in_class(&relative_path, AutoExecuted)
        || relative_path
            .iter()
            .any(|name| is_version_manager_file(&name.to_string_lossy()))
        || relative_path.ancestors().any(|ancestor| {
            ancestor.ends_with(".config/mise") || ancestor.ends_with("mise/config.toml")
        })
        || (relative_path.ends_with("head") && !path.is_dir())
}

fn is_version_manager_file(name: &str) -> bool {
    let is_mise_file = name.trim_start_matches('.').starts_with("mise.") && name.ends_with(".toml");
    is_mise_file || (name.starts_with('.') && name.ends_with("-version"))
}

/// Returns true if `path` has a knob file's name, in any directory: another worktree or gates dir would read it.
pub fn has_knob_file_name(path: &Path) -> bool {
    let name = fold_text(&path.file_name().unwrap_or_default().to_string_lossy());
    // Windows drops a trailing dot or space, and a colon selects a stream of the same file.
    let name = name
        .split(':')
        .next()
        .unwrap_or_default()
        .trim_end_matches(['.', ' ']);
    let stem = name
        .strip_suffix(".knobs")
        .map(|stem| stem.trim_suffix(".local"));
    ConfigFileKind::ALL
        .iter()
        .any(|file_kind| stem == Some(file_kind.file_stem()))
}

/// Returns the first fragment of a guard file's path that `text` contains, and the kind of that file.
pub fn find_guard_file_fragment(text: &str) -> Option<(String, GuardFileKind)> {
    for &(class, patterns) in PROTECTED_PATHS {
        let mut patterns = patterns.iter();
        if let GuardFileFragment(kind) = class
            && let Some(fragment) = patterns.find(|fragment| text.contains(fragment))
        {
            return Some((fragment.to_owned(), kind));
        }
        if let GuardFileSuffix(kind) = class
            && let Some(suffix) = patterns.find(|suffix| text.has_unknown_before(suffix))
        {
            return Some((format!("{}{suffix}", Placeholder::Unknown), kind));
        }
    }
    None
}

/// The user's unwritable directories, whose locations depend on the environment.
pub struct UserDirectories {
    /// Each directory, with symlinks resolved, and its description in messages.
    directories: Vec<(PathBuf, &'static str)>,
}

impl UserDirectories {
    /// Resolves the user's knob directory, `state_directory` and each relocated harness directory.
    pub fn resolve(state_directory: Option<PathBuf>) -> Self {
        let knob_directory = Xdg::new()
            .ok()
            .map(|base| base.config_dir().join("guard-kit"));
        let mut candidates = vec![
            (knob_directory, "the user's knob directory"),
            (state_directory, "guard-kit's state"),
        ];
        for variable in HARNESS_HOME_VARIABLES {
            candidates.push((
                env::var_os(variable).map(PathBuf::from),
                HARNESS_CONFIGURATION,
            ));
        }
        let mut directories = Vec::new();
        for (directory, description) in candidates {
            if let Some(directory) = directory
                && let Ok(absolute_path) = std::path::absolute(directory)
            {
                directories.push((resolve_symlinks(&absolute_path), description));
            }
        }
        Self { directories }
    }

    /// Describes the directory that contains `path`, or that exists inside `path`. Case is ignored.
    /// If `checkout` is strictly inside a directory, that directory does not protect the checkout's files.
    pub fn describe_overlap(&self, path: &Path, checkout: &Path) -> Option<&'static str> {
        let path = fold_path(path);
        let checkout = fold_path(checkout);
        for (directory, description) in &self.directories {
            let lowercase_directory = fold_path(directory);
            let is_in_nested_checkout = checkout != lowercase_directory
                && checkout.is_within(&lowercase_directory)
                && path.starts_with(&checkout);
            if (path.is_within(&lowercase_directory) && !is_in_nested_checkout)
                || (lowercase_directory.is_within(&path) && directory.exists())
            {
                return Some(description);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unwritable_name_matches_at_any_depth_in_any_case() {
        for path in [
            "a/.GIT/config",
            ".g\u{200c}it/config",
            "x.knob\u{17f}",
            "x.knobs",
            "a/.github/hooks/x",
            ".config/lefthook.yml",
            ".envrc",
        ] {
            assert!(
                describe_unwritable_name(Path::new(path)).is_some(),
                "{path}"
            );
        }
    }

    #[test]
    fn patterns_of_other_classes_are_not_unwritable() {
        for path in [
            "node_modules/x",
            "settings.json",
            "src/hooks/x",
            ".github/workflows/ci.yml",
        ] {
            assert_eq!(describe_unwritable_name(Path::new(path)), None, "{path}");
        }
    }

    #[test]
    fn approvals_fragment_takes_precedence_over_state_fragment() {
        let fragment = find_guard_file_fragment("x/state/guard-kit/approvals/x");
        assert_eq!(
            fragment,
            Some((APPROVALS_FRAGMENT.to_owned(), GuardFileKind::Approvals))
        );
    }

    #[test]
    fn state_suffix_matches_only_after_unknown_value() {
        let text = format!("{}/guard-kit", Placeholder::Unknown);
        assert_eq!(
            find_guard_file_fragment(&text),
            Some((text.clone(), GuardFileKind::State))
        );
        assert_eq!(find_guard_file_fragment("src/guard-kit"), None);
    }
}
