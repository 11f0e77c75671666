//! Tests the output generated from the command table: aliases, help, completions and the manual page.

use serde_json::json;

use crate::support::Repo;

/// Returns every command that `gate help --all` lists.
pub fn list_commands(repo: &Repo) -> Vec<String> {
    let help = repo.run_gate(&["help", "--all"]).stdout;
    let rows = help
        .lines()
        .filter_map(|line| line.strip_prefix("  ")?.split_once("  "));
    let commands: Vec<_> = rows.map(|(name, _)| name.to_owned()).collect();
    assert!(commands.len() > 30, "{help}");
    commands
}

fn split_words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// Tuples of a released alias, its equivalent subcommand, sample arguments and the expected exit code.
const RELEASED_ALIASES: &[(&str, &str, &str, i32)] = &[
    (
        "--explain",
        "explain",
        "--background --profile quiet --json ls",
        0,
    ),
    ("--explain", "explain", "--powershell ls", 0),
    ("--explain", "explain", "", 2),
    ("--doctor", "doctor", "", 1),
    ("--doctor", "doctor", "--json", 1),
    (
        "--rewrite",
        "rewrite",
        "--regex --expect 1 -- a a tracked.md",
        0,
    ),
    ("--rewrite", "rewrite", "absent x tracked.md", 1),
    ("--rewrite", "rewrite", "a b ../outside/secret", 2),
    ("--scratch-run", "scratch-run", "tracked.md --help", 2),
    ("--guard-json", "guard-json", "advise careful", 0),
    ("--guard-json", "guard-json", "rewrite ls why", 0),
    ("--guard-json", "guard-json", "field", 2),
    ("--run-guard-tests", "self-test", "", 0),
    ("--list", "checks", "", 0),
    ("--version", "version", "", 0),
    ("--help", "help", "", 0),
    ("--help", "help", "--emit audit", 0),
    ("--help", "help", "--emit nothing", 2),
    ("-h", "help", "", 0),
    (
        "--emit audit",
        "audit",
        "--since 7d --all-projects --json",
        0,
    ),
    ("--emit audit", "audit", "--transcripts absent", 2),
    (
        "--emit suggest-allow",
        "suggest",
        "--limit 3 --profile quiet --withheld --json",
        0,
    ),
    (
        "--emit scan-prompts",
        "scan-prompts",
        "--count -- -a.log",
        0,
    ),
    (
        "--emit compare-settings-allow",
        "compare-settings-allow",
        "--count",
        0,
    ),
    (
        "--emit capture-drain",
        "capture-drain",
        "--done -- .workflow/absent.log",
        0,
    ),
    ("--emit md-section", "md-section", "guide.md Use", 0),
    ("--emit md-section", "md-section", "guide.md Absent", 2),
    ("--emit catalog", "catalog", "--json", 0),
    ("--emit knob-roster", "knobs", "", 0),
    ("--emit knob-values", "knob-values", "GUARD_KIT_LOG", 0),
    ("--emit completions", "completions", "powershell", 0),
    ("--emit man", "man", "", 0),
    ("--hook shell-guard", "", "", 0),
    ("--hook shell-guard", "", "--profile=quiet", 0),
    ("--hook config-guard", "", "", 0),
    ("--hook wakeup-guard", "", "", 2),
    ("--hook escalation-guard", "", "", 0),
    ("--hook envelope-guard", "", "", 0),
    ("check-door-binding", "", ".", 0),
    ("check-guard-registration", "", "absent.md", 2),
    ("trust", "", "--yes", 0),
    ("trust", "", "--revoke", 0),
    ("saved", "", "--all --json", 0),
    ("restore", "", "0123456789 --dry-run", 2),
];

#[test]
fn released_aliases_match_subcommands() {
    let mut repo = Repo::new();
    repo.write("guide.md", "# Use\n");
    for table in [
        "cases",
        "powershell-cases",
        "background-cases",
        "powershell-background-cases",
    ] {
        repo.write(&format!("guard-tests/{table}.tsv"), "");
    }
    let path = std::env::var("PATH").unwrap();
    for &(released, subcommand, arguments, code) in RELEASED_ALIASES {
        // An empty `PATH` prevents `gate doctor` from starting a real harness.
        repo.set_env("PATH", if released == "--doctor" { "" } else { &path });
        let output = repo.run_gate(&[split_words(released), split_words(arguments)].concat());
        assert!(
            output.code == code && !output.stderr.contains("unexpected argument"),
            "{released} {arguments}: {output:?}"
        );
        let hyphenated_alias = released
            .strip_prefix("--emit ")
            .map(|name| format!("--emit-{name}"));
        for other_alias in [subcommand, &hyphenated_alias.unwrap_or_default()]
            .into_iter()
            .filter(|other_alias| !other_alias.is_empty())
        {
            let alias_output =
                repo.run_gate(&[split_words(other_alias), split_words(arguments)].concat());
            assert_eq!(
                (alias_output.code, &alias_output.stdout),
                (code, &output.stdout),
                "{other_alias} {arguments}"
            );
        }
    }
}

#[test]
fn help_flag_on_scripted_command_exits_2() {
    let repo = Repo::new();
    for &(alias, ..) in RELEASED_ALIASES {
        if !alias.starts_with(['-', 'c']) || ["--help", "-h"].contains(&alias) {
            continue;
        }
        let output = repo.run_gate(&[split_words(alias), vec!["--help"]].concat());
        assert_eq!((output.code, &*output.stdout), (2, ""), "{alias}");
    }
}

#[test]
fn default_help_fits_80_by_24_terminal() {
    let repo = Repo::new();
    let help = repo.run_gate(&["--help"]).stdout;
    assert!(
        help.lines().count() <= 24 && help.lines().all(|line| line.chars().count() <= 80),
        "{help}"
    );
    assert!(
        help.contains("\n  explain ") && !help.contains("--hook"),
        "{help}"
    );
    assert_eq!(repo.run_gate(&[]).stdout, help);
    assert_eq!(
        repo.run_gate_with_stdin(&[], "a line for a loop\n").stdout,
        help
    );
}

#[test]
fn every_command_has_help_example_and_man_section() {
    let repo = Repo::new();
    let manual = repo
        .run_gate(&["man"])
        .stdout
        .replace(r"\-", "-")
        .replace('"', "");
    assert!(manual.contains(".TH GATE 1") && manual.contains("GUARD_KIT_PROFILE"));
    for command in list_commands(&repo) {
        let help = repo
            .run_gate(&[vec!["help"], split_words(&command)].concat())
            .stdout;
        assert!(help.contains(&format!("Usage: gate {command}")), "{help}");
        assert!(
            help.contains(&format!("Example:\n  gate {command}")),
            "{help}"
        );
        assert!(!help.contains("  \n"), "an argument has no help:\n{help}");
        assert!(manual.contains(&format!(".SS {command}\n")), "{command}");
        if !command.starts_with("--hook") && !command.starts_with("check-") {
            let output = repo.run_gate(&[&command, "--help"]);
            assert!(
                output.code == 0 && output.stdout.contains("Example:"),
                "{output:?}"
            );
        }
    }
}

#[test]
fn mistyped_command_is_refused_with_suggestion() {
    let repo = Repo::new();
    for (command_line, expected_suggestion) in [
        ("docter", "`gate doctor`"),
        ("--audit", "`gate audit`"),
        ("suggest-allow", "`gate suggest`"),
        ("recover", "`gate undo`"),
        ("explain git status", "Example: gate explain 'git"),
        ("logs", "`gate log`"),
        ("--trust --yes", "`gate trust`"),
        ("tru --yes", "`gate trust`"),
        ("shell-guard", "`gate --hook shell-guard`"),
        ("--emit", "--emit audit"),
        ("audit --sinse 7d", "'--since'"),
        ("explain --mode bypass ls", "'bypassPermissions'"),
        ("zzz\u{1b}", "'zzz\\u{1b}'. `gate help`"),
    ] {
        let output = repo.run_gate(&split_words(command_line));
        assert!(
            output.code == 2
                && output.stdout.is_empty()
                && output.stderr.contains(expected_suggestion),
            "{command_line}: {output:?}"
        );
    }
}

#[test]
fn hook_without_arguments_warns_without_blocking() {
    let repo = Repo::new();
    let output = repo.run_gate_with_stdin(
        &[],
        repo.build_payload("Bash", "git rm -f tracked.md")
            .to_string(),
    );
    assert_eq!((output.code, output.get_verdict()), (0, "advise"));
    assert!(
        output.get_notice().unwrap().contains("unguarded"),
        "{output:?}"
    );
    // The harness rejects a PreToolUse response to any other event.
    let output = repo.run_gate_with_stdin(
        &[],
        json!({ "hook_event_name": "SubagentStop" }).to_string(),
    );
    assert_eq!(
        (
            output.code,
            output.get_verdict(),
            output.get_notice().is_some()
        ),
        (0, "fallthrough", true)
    );
}

#[test]
fn unknown_hook_error_lists_only_hooks() {
    let output = Repo::new().run_gate(&["--hook", "nothing"]);
    assert_eq!(output.code, 2);
    assert!(
        output.stderr.contains("--hook config-guard") && !output.stderr.contains("--emit"),
        "{output:?}"
    );
}

#[test]
fn plugin_version_matches_binary() {
    let manifest = include_str!("../templates/plugin/.claude-plugin/plugin.json");
    let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap();
    let version = manifest["version"].as_str().unwrap();
    assert_eq!(
        Repo::new().run_gate(&["--version"]).stdout,
        format!("gate {version}\n")
    );
}

#[test]
fn completion_scripts_list_every_subcommand() {
    let repo = Repo::new();
    let commands = list_commands(&repo);
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = repo.run_gate(&["completions", shell]).stdout;
        assert!(
            commands
                .iter()
                .all(|name| name.starts_with("--hook") || script.contains(name)),
            "{script}"
        );
    }
    let output = repo.run_gate(&["--emit", "completions", "tcsh"]);
    assert!(
        output.code == 2 && output.stderr.contains("powershell, zsh"),
        "{output:?}"
    );
}

/// Pairs of a partial command line and the expected completion of its last word.
const COMPLETIONS: [(&str, &str); 3] = [
    ("gate doc", "doctor"),
    ("gate audit --si", "--since"),
    ("gate scan-prompts --cou", "--count"),
];

/// Asserts each of `COMPLETIONS` for `shell`. `program` runs `driver`, which prints the completions of `$LINE`.
fn assert_completions(shell: &str, program: &str, options: &[&str], driver: &str) {
    let Ok(program) = which::which(program) else {
        return crate::support::skip_test(&format!("{program} is not on PATH"));
    };
    let repo = Repo::new();
    let script = repo.run_gate(&["--emit", "completions", shell]).stdout;
    repo.write("driver.ps1", driver.replace("@SCRIPT@", &script));
    for (line, expected) in COMPLETIONS {
        let mut command = repo.build_command(&program);
        command.args(options).arg("driver.ps1").env("LINE", line);
        let output = crate::support::ProcessOutput::from(
            command
                .env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1")
                .output()
                .unwrap(),
        );
        let completions: Vec<_> = output
            .stdout
            .lines()
            .filter_map(|line| line.split('\t').next())
            .collect();
        assert_eq!(
            (completions, &*output.stderr),
            (vec![expected], ""),
            "{shell}: {line}"
        );
    }
}

#[test]
#[cfg(unix)]
fn bash_completion_returns_expected_words() {
    let driver = "@SCRIPT@\nCOMP_WORDS=($LINE); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _gate gate \"${COMP_WORDS[COMP_CWORD]}\" \"${COMP_WORDS[COMP_CWORD - 1]}\"; printf '%s\\n' \"${COMPREPLY[@]}\"";
    assert_completions("bash", "bash", &[], driver);
}

#[test]
#[cfg(unix)]
fn fish_completion_returns_expected_words() {
    assert_completions(
        "fish",
        "fish",
        &["--no-config"],
        "function gate; end\n@SCRIPT@\ncomplete -C $LINE",
    );
}

#[test]
fn powershell_completion_returns_expected_words() {
    let driver =
        "@SCRIPT@\n(TabExpansion2 $env:LINE $env:LINE.Length).CompletionMatches.CompletionText";
    assert_completions("powershell", "pwsh", &["-NoProfile", "-File"], driver);
}
