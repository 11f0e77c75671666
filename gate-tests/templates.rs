//! Tests the files under `templates/` that a project copies.

use std::path::Path;

use guard_kit::internals::config::Knobs;
use guard_kit::internals::config::table::{ConfigFileKind, KNOBS};

const KNOB_TEMPLATE: &str = include_str!("../templates/guard-config.knobs");

fn parse_knobs(text: &str, family: ConfigFileKind) -> Knobs {
    Knobs::from_text(text, Path::new("template"), family).unwrap()
}

/// Returns the template lines for `family` that start with `prefix`, with `prefix` removed.
fn uncomment_lines(prefix: &str, family: ConfigFileKind) -> String {
    let lines = KNOB_TEMPLATE
        .lines()
        .filter_map(|line| line.strip_prefix(prefix));
    lines
        .filter(|line| line.starts_with(family.prefix()))
        .flat_map(|line| [line, "\n"])
        .collect()
}

#[test]
fn knob_template_lists_every_default_without_setting_it() {
    let as_copied = parse_knobs(KNOB_TEMPLATE, ConfigFileKind::Guard);
    for family in ConfigFileKind::ALL {
        let documented = parse_knobs(&uncomment_lines("#", family), family);
        for knob in KNOBS.iter().filter(|knob| knob.belongs_to(family)) {
            assert!(
                documented.find_source(knob).is_some(),
                "the template lacks {}",
                knob.name
            );
            assert_eq!(
                documented.get_pairs(knob),
                Knobs::default().get_pairs(knob),
                "{}",
                knob.name
            );
            assert_eq!(as_copied.find_source(knob), None);
        }
    }
}

#[test]
fn knob_template_examples_parse() {
    let examples = parse_knobs(
        &uncomment_lines("#   ", ConfigFileKind::Guard),
        ConfigFileKind::Guard,
    );
    assert!(
        KNOBS
            .iter()
            .any(|knob| examples.find_source(knob).is_some())
    );
}

/// A CLI fetches a plugin again only when its version changes.
#[test]
fn manifest_versions_match_crate() {
    for manifest in [
        include_str!("../gemini-extension.json"),
        include_str!("../templates/plugin/.codex-plugin/plugin.json"),
        include_str!("../templates/plugin/.plugin/plugin.json"),
    ] {
        let manifest: serde_json::Value = serde_json::from_str(manifest).unwrap();
        assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"), "{manifest}");
    }
}

#[cfg(unix)]
mod session_start {
    use std::os::unix::fs::PermissionsExt;

    use crate::support::{GATE, ProcessOutput, Repo};

    fn run_check_script(repo: &Repo, harness: &str, program: &str) -> ProcessOutput {
        let script = concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/templates/plugin/hooks/check.sh"
        );
        let output: ProcessOutput = repo
            .build_command("sh")
            .args([script, harness, program])
            .output()
            .unwrap()
            .into();
        assert_eq!((output.code, output.stderr.as_str()), (0, ""));
        output
    }

    #[test]
    fn working_binary_produces_no_output() {
        for harness in ["claude-code", "codex", "gemini", "copilot"] {
            assert_eq!(
                run_check_script(&Repo::new(), harness, GATE).stdout,
                "",
                "{harness}"
            );
        }
    }

    #[test]
    fn error_message_sanitizes_program_name() {
        let report = run_check_script(&Repo::new(), "gemini", "./a \"b\\c").parse_json();
        assert!(
            report["systemMessage"]
                .as_str()
                .unwrap()
                .contains("./a ?b?c"),
            "{report}"
        );
    }

    #[test]
    fn outdated_binary_is_reported_only_in_unsupported_harness() {
        let repo = Repo::new();
        repo.write("old", "#!/bin/sh\n[ $1 = --version ] && echo gate 0.0.1\n");
        std::fs::set_permissions(repo.resolve_path("old"), PermissionsExt::from_mode(0o755))
            .unwrap();
        assert_eq!(run_check_script(&repo, "claude-code", "./old").stdout, "");
        let report = run_check_script(&repo, "copilot", "./old").parse_json();
        assert!(
            report["message"]
                .as_str()
                .unwrap()
                .contains("gate 0.0.1 is too old"),
            "{report}"
        );
    }
}

#[cfg(unix)]
mod front_end {
    use crate::support::{GATE, ProcessOutput, Repo};

    fn run_front_end(repo: &Repo, args: &[&str]) -> ProcessOutput {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/templates/run-gates.sh");
        repo.build_command("bash")
            .arg(script)
            .args(args)
            .output()
            .unwrap()
            .into()
    }

    #[test]
    fn script_runs_binary_at_root_and_propagates_exit_code() {
        let mut repo = Repo::new();
        repo.set_env("GATE_SDK_NATIVE_BIN", GATE).cwd = repo.resolve_path("src");
        assert_eq!(
            run_front_end(
                &repo,
                &[
                    "--rewrite",
                    "--expect",
                    "2",
                    "a",
                    "b",
                    "tracked.md",
                    "src/main.rs"
                ]
            )
            .code,
            0
        );
        assert_eq!(repo.read("tracked.md"), "b\n");
        assert_eq!(
            run_front_end(&repo, &["--rewrite", "no such text", "b", "tracked.md"]).code,
            1
        );
    }

    #[test]
    fn script_reads_binary_path_from_knob_files_in_any_encoding() {
        let repo = Repo::new();
        std::os::unix::fs::symlink(GATE, repo.resolve_path("src/my gate")).unwrap();
        let line =
            "\u{feff}GATE_SDK_NATIVE_BIN = src/my gate \r\n# GATE_SDK_NATIVE_BIN = absent\r\n";
        for encoded in [
            line.into(),
            line.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>(),
        ] {
            assert_eq!(
                run_front_end(
                    repo.write("scripts/gate-sdk-config.knobs", encoded),
                    &["--version"]
                )
                .code,
                0
            );
        }
        for value in [
            "\"src/my gate\" # ours",
            "'src/my gate'",
            "src/my gate  # ours",
            "~/../repo/src/my gate",
        ] {
            repo.write(
                "scripts/gate-sdk-config.knobs",
                format!("GATE_SDK_NATIVE_BIN = {value}"),
            );
            assert_eq!(run_front_end(&repo, &["--version"]).code, 0, "{value}");
        }
        repo.write(
            "scripts/gate-sdk-config.local.knobs",
            "GATE_SDK_NATIVE_BIN=src/absent",
        );
        assert!(
            run_front_end(&repo, &["--version"])
                .stderr
                .contains("'src/absent'")
        );
    }

    #[test]
    fn missing_binary_fails_except_for_hooks() {
        let mut repo = Repo::new();
        for binary in ["absent-gate", "src", "./src", "./tracked.md"] {
            repo.set_env("GATE_SDK_NATIVE_BIN", binary);
            for (args, code) in [
                (&["--hook", "shell-guard"][..], 0),
                (&["--list"], 2),
                (&[], 2),
            ] {
                let output = run_front_end(&repo, args);
                assert!(
                    output.code == code && output.stderr.contains("cargo install"),
                    "{binary}: {output:?}"
                );
            }
        }
    }
}
