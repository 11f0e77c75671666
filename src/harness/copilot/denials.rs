//! The user's deny rules in Copilot CLI. A hook's grant overrides `--deny-tool`, `--deny-url` and
//! `deniedUrls`, so no call is granted where one may apply. Copilot CLI enforces organization rules
//! itself.

use std::env;
use std::path::Path;

use crate::harness::allow::Pattern;
use crate::harness::claude_code::arguments::CliArguments;
use crate::harness::installation::has_copilot_denied_urls;
use crate::harness::{HarnessName, PermissionMode, Permissions};
use crate::workspace::ancestry;

/// The command patterns that any denied URL may cover.
const FETCH_PATTERNS: [&str; 2] = ["curl:*", "*://*"];

/// With one of these options, a client program sets the rules, and the guard cannot read them.
const SERVER_OPTIONS: [&str; 3] = ["--server", "--headless", "--ui-server"];

#[derive(Default)]
pub struct DenyRules {
    /// Patterns that match at least the commands that Copilot CLI denies.
    command_patterns: Vec<String>,
    /// The reason why no call may be granted, if any.
    no_grant_reason: Option<String>,
}

impl DenyRules {
    /// Returns the deny rules of the CLI process that started this one, for the project at `root`.
    pub fn from_session(root: &Path) -> Self {
        let mut rules = Self::from_command_lines(
            ancestry::read_ancestor_command_lines(),
            env::var_os("COPILOT_CLI").is_some(),
        );
        match has_copilot_denied_urls(root) {
            Ok(true) => rules
                .command_patterns
                .extend(FETCH_PATTERNS.map(String::from)),
            Ok(false) => {}
            Err(file) => rules.disable_grants(format!(
                "{} may contain a deny rule, and cannot be read",
                file.display()
            )),
        }
        rules
    }

    /// Parses the flags of every process in `command_lines`, because the ancestors include a shell
    /// and the CLI's launchers.
    fn from_command_lines(
        command_lines: impl Iterator<Item = Vec<String>>,
        is_in_session: bool,
    ) -> Self {
        let mut rules = Self::default();
        let mut is_found = false;
        for words in command_lines {
            if HarnessName::from_command_line(&words) == Some(HarnessName::Copilot) {
                is_found = true;
                if words
                    .iter()
                    .any(|word| SERVER_OPTIONS.contains(&word.as_str()))
                {
                    rules.disable_grants(
                        "Copilot CLI takes its rules from the program that runs it".into(),
                    );
                }
            }
            // A `--` may be an option's value, and a value list may continue after
            // `--option=first`.
            let words = words.iter().filter(|word| *word != "--").flat_map(|word| {
                word.splitn(if word.starts_with("--deny-") { 2 } else { 1 }, '=')
                    .map(str::to_owned)
            });
            let arguments = CliArguments::from_command_line(words.collect());
            for rule in arguments.collect_rules(["--deny-tool"]) {
                rules.add_rule(rule);
            }
            if !arguments.collect_rules(["--deny-url"]).is_empty() {
                rules.add_rule("url");
            }
        }
        if is_in_session && !is_found {
            rules.disable_grants("Copilot CLI's deny flags cannot be read".into());
        }
        rules
    }

    fn add_rule(&mut self, rule: &str) {
        let (kind, argument) = rule
            .strip_suffix(')')
            .and_then(|rule| rule.split_once('('))
            .unwrap_or((rule, ""));
        let words = Vec::from_iter(
            argument
                .trim_end_matches([':', '*', ' '])
                .split_whitespace(),
        );
        match kind {
            // Copilot CLI matches a subcommand even after the program's global options.
            "shell" if !words.is_empty() => self
                .command_patterns
                .push(format!("{}:*", words.join(" *"))),
            "url" => self
                .command_patterns
                .extend(FETCH_PATTERNS.map(String::from)),
            _ => self.disable_grants(format!(
                "the Copilot CLI deny rule {rule} may match this command"
            )),
        }
    }

    fn disable_grants(&mut self, reason: String) {
        self.no_grant_reason.get_or_insert(reason);
    }
}

impl Permissions for DenyRules {
    fn list_restricted_patterns(&self) -> Vec<Pattern<'_>> {
        self.command_patterns
            .iter()
            .map(|command| Pattern(command))
            .collect()
    }

    fn list_powershell_restrictions(&self) -> Vec<Pattern<'_>> {
        self.list_restricted_patterns()
    }

    fn format_entry(&self, pattern: &str) -> String {
        if FETCH_PATTERNS.contains(&pattern) {
            "url(…)".into()
        } else {
            format!("shell({})", pattern.replace(" *", " "))
        }
    }

    fn find_no_grant_reason(&self, _: PermissionMode) -> Option<String> {
        self.no_grant_reason.clone()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_deny_rules(words: &[&str]) -> DenyRules {
        let lines = [&["sh", "/home/a/.copilot/hooks/copilot.sh"], words];
        DenyRules::from_command_lines(
            lines
                .into_iter()
                .map(|line| line.iter().map(|word| word.to_string()).collect()),
            true,
        )
    }

    fn is_denied(rules: &DenyRules, command: &str) -> bool {
        rules
            .list_restricted_patterns()
            .iter()
            .any(|pattern| pattern.matches(command))
    }

    #[test]
    fn commands_are_parsed_from_every_option_form() {
        let rules = parse_deny_rules(&[
            "copilot",
            "-p",
            "--",
            "--deny-tool=shell(nl), shell(gh pr view)",
            "shell(tac)",
            "--deny-tool",
            "shell(git:*)",
            "shell(id)",
        ]);
        for command in [
            "nl a",
            "gh pr view 1",
            "gh -R a/b pr view",
            "tac",
            "git log",
            "id",
        ] {
            assert!(is_denied(&rules, command), "{command}");
        }
        assert!(
            !["gh pr list", "gitea", "curl localhost"]
                .iter()
                .any(|command| is_denied(&rules, command))
        );
        assert_eq!(rules.no_grant_reason, None);
    }

    #[test]
    fn denied_url_covers_every_fetch() {
        for flag in [
            "--deny-url=example.com",
            "--deny-tool=url",
            "--deny-tool=url(https://example.com)",
        ] {
            let rules = parse_deny_rules(&["copilot", flag]);
            assert!(
                is_denied(&rules, "curl localhost")
                    && is_denied(&rules, "gh pr view https://example.com/1")
            );
            assert!(
                !is_denied(&rules, "ls") && rules.no_grant_reason.is_none(),
                "{flag}"
            );
        }
    }

    #[test]
    fn unrecognized_deny_rule_disables_grants() {
        for flag in
            "shell shell() shell(*) shell(:*) Shell(nl) shell(nl write(.env) read".split(' ')
        {
            assert!(
                parse_deny_rules(&["node", "/usr/bin/copilot", "--deny-tool", flag])
                    .no_grant_reason
                    .is_some(),
                "{flag}"
            );
        }
    }

    #[test]
    fn unreadable_rules_disable_grants() {
        for words in [
            &["init"][..],
            &[],
            &["copilot-runtime"],
            &["copilot", "--headless", "--stdio"],
        ] {
            assert!(
                parse_deny_rules(words).no_grant_reason.is_some(),
                "{words:?}"
            );
        }
        assert_eq!(
            parse_deny_rules(&[r"C:\bin\copilot.exe", "--allow-tool=write"]).no_grant_reason,
            None
        );
    }
}
