//! Tests `gate trust`, and the effect of project knobs before the user accepts them.

use super::consumer::RULE_COMMAND;
use super::*;

const READ_OUTSIDE: [&str; 1] = ["head ../outside/secret"];
const READ_ROOT: &str = "GUARD_KIT_READ_ROOTS[] = ../outside\n";

impl Repo {
    fn accept_knobs(&self) -> &Self {
        let output = self.run_gate(&["trust", "--yes"]);
        assert_eq!(output.code, 0, "{output:?}");
        self
    }

    fn evaluate_in_session(&self, session: &str, command: &str) -> ProcessOutput {
        let mut payload = self.build_payload("Bash", command);
        payload["session_id"] = session.into();
        self.run_guard_with_profile("quiet", &payload)
    }
}

#[test]
fn unaccepted_rule_command_is_skipped_and_withholds_grants() {
    for file in [
        "scripts/guard-config.knobs",
        "scripts/guard-config.local.knobs",
    ] {
        let repo = Repo::new_unaccepted();
        repo.write(file, RULE_COMMAND)
            .write("rule.sh", ": > ran")
            .write_allow_entries(&["git add *", "bash scripts/*"]);
        repo.assert_verdict_in_both_profiles("fallthrough", &["ls"]);
        repo.assert_quiet_verdict("fallthrough", &["git -C @ROOT@ add ."]);
        repo.assert_strict_verdict("block", &["bash @ROOT@/scripts/check-a.sh"]);
        repo.assert_quiet_verdict("block:rm_tracked", &["git rm -f tracked.md"]);
        assert!(
            repo.run_gate(&["--explain", "ls"])
                .stdout
                .contains("gate trust")
        );
        assert!(!repo.resolve_path("ran").exists());

        repo.accept_knobs()
            .assert_verdict_in_both_profiles("allow", &["ls"]);
        assert!(repo.resolve_path("ran").exists());
    }
}

#[test]
fn permissive_settings_require_acceptance() {
    for (file, line, unaccepted_value) in [
        ("guard", "GUARD_KIT_PROFILE = quiet", "strict"),
        ("guard", "GUARD_KIT_RULES[git_stash] = off", ""),
        ("guard", "GUARD_KIT_RULES[git_stash] = advise", ""),
        (
            "guard",
            "GUARD_KIT_LOG = tracked.md",
            ".workflow/prompt-friction.log",
        ),
        (
            "guard",
            "GUARD_KIT_WAKEUP_LOG = tracked.md",
            ".workflow/wakeup-attempts.log",
        ),
        (
            "guard",
            "GUARD_KIT_SETTINGS = x.json",
            ".claude/settings.json",
        ),
        (
            "guard",
            "GUARD_KIT_SETTINGS_LOCAL = x.json",
            ".claude/settings.local.json",
        ),
        ("guard", "GUARD_KIT_RO_SCRIPTS[] = *", ""),
        (
            "guard",
            "GUARD_KIT_RO_BINS[] = viewer\nGUARD_KIT_RO_BINS[] = ls",
            "ls",
        ),
        (
            "guard",
            "GUARD_KIT_RO_BINS[] <- GUARD_KIT_APPEND_BINS",
            "cat",
        ),
        ("guard", "GUARD_KIT_RO_FORMS[sort] = none", ""),
        ("guard", "GUARD_KIT_APPEND_BINS[] = make", ""),
        ("guard", "GUARD_KIT_SCRATCH_DIRS[] = src", ".tmp"),
        ("guard", "GUARD_KIT_SCRATCH_POWERSHELL = ./pwsh", ""),
        ("guard", "GUARD_KIT_READ_ROOTS[] = /", ""),
        ("gate-sdk", "GATE_SDK_NATIVE_BIN = ./tool", "gate"),
        ("gate-sdk", "GATE_SDK_TMP_DIR = src", ".tmp"),
        ("gate-sdk", "GATE_SDK_WORKFLOW_DIR = src", ".workflow"),
        (
            "lifecycle",
            "LIFECYCLE_KIT_STATE_FILE = x",
            ".workflow/WORKFLOW-STATE.txt",
        ),
    ] {
        let repo = Repo::new_unaccepted();
        let name = line.split([' ', '[']).next().unwrap();
        repo.write(&format!("scripts/{file}-config.knobs"), line);
        assert_eq!(repo.get_knob_values(name), [unaccepted_value], "{line}");
        assert_ne!(
            repo.accept_knobs().get_knob_values(name),
            [unaccepted_value],
            "{line}"
        );
    }
}

#[test]
fn direct_or_spliced_exemption_requires_acceptance() {
    let repo = Repo::new_unaccepted();
    let spliced =
        "GUARD_KIT_SECRET_PATHS[] <- GUARD_KIT_DOOR_ROOTS\nGUARD_KIT_DOOR_ROOTS[] = !.env";
    for knobs in [
        "GUARD_KIT_SECRET_PATHS[] = !.env",
        "GUARD_KIT_SECRET_PATHS[] = '!.env'",
        spliced,
    ] {
        repo.write_knobs(knobs)
            .assert_verdict_in_both_profiles("ungranted", &["head .env"]);
    }
    repo.accept_knobs()
        .assert_verdict_in_both_profiles("allow", &["head .env"]);
    repo.write_knobs(&spliced.replace("!.env", "!*"))
        .assert_verdict_in_both_profiles("ungranted", &["head .env"]);

    repo.write_user_knobs("GUARD_KIT_READ_ROOTS[] <- GUARD_KIT_DOOR_ROOTS");
    repo.write_knobs("GUARD_KIT_DOOR_ROOTS[] = ../outside")
        .assert_verdict_in_both_profiles("fallthrough", &READ_OUTSIDE);
}

#[test]
fn restrictive_settings_apply_without_acceptance() {
    let repo = Repo::new_unaccepted();
    for (line, command) in [
        ("GUARD_KIT_CATALOG_OFF[] = network", "gh pr view 1"),
        ("GUARD_KIT_SECRET_PATHS[] = *.md", "head tracked.md"),
        ("GUARD_KIT_RO_BINS[] = ls", "head tracked.md"),
        ("GUARD_KIT_WRITE_BINS =", "touch .tmp/a"),
        ("GUARD_KIT_RULES[cat_file] = on", "cat tracked.md"),
        (
            "GUARD_KIT_PROFILE = strict\nGUARD_KIT_SCRATCH_DIRS[] = .tmp",
            "cat tracked.md",
        ),
    ] {
        repo.write_knobs("")
            .assert_quiet_verdict("allow", &[command]);
        repo.write_knobs(line)
            .assert_quiet_verdict("ungranted", &[command]);
        assert_eq!(repo.evaluate_quiet("ls").get_notice(), None);
        assert!(
            repo.run_gate(&["trust"])
                .stdout
                .starts_with("Nothing to accept")
        );
    }
    assert!(
        !repo
            .resolve_path("../home/.local/state/guard-kit/trust")
            .exists()
    );
}

#[test]
fn removed_scratch_dir_retains_blocks_and_loses_grants() {
    let repo = Repo::new_unaccepted();
    repo.write_knobs("GUARD_KIT_SCRATCH_DIRS =")
        .assert_verdict_in_both_profiles("fallthrough", &["touch .tmp/a"]);
    repo.assert_strict_verdict("block:script_interpreter", &["bash .tmp/x.sh"]);
}

#[test]
fn only_permissive_setting_or_script_change_invalidates_acceptance() {
    let repo = Repo::new_unaccepted();
    let knobs = format!("{READ_ROOT}{RULE_COMMAND}");
    repo.write_knobs(&knobs)
        .write("rule.sh", "")
        .accept_knobs()
        .assert_verdict_in_both_profiles("allow", &READ_OUTSIDE);
    repo.write_knobs(&format!(
        "# why\r\nGUARD_KIT_CATALOG_OFF[] = git\r\n{knobs}"
    ))
    .assert_verdict_in_both_profiles("allow", &READ_OUTSIDE);

    repo.write("rule.sh", ": > ran")
        .assert_verdict_in_both_profiles("fallthrough", &READ_OUTSIDE);
    assert!(!repo.resolve_path("ran").exists());
    repo.accept_knobs()
        .write("rule.sh", "")
        .assert_verdict_in_both_profiles("fallthrough", &READ_OUTSIDE);
    repo.accept_knobs()
        .write_knobs(&format!("{knobs}GUARD_KIT_READ_ROOTS[] = /"))
        .assert_verdict_in_both_profiles("fallthrough", &READ_OUTSIDE);

    repo.accept_knobs().remove_file("rule.sh");
    assert!(
        repo.evaluate_quiet("ls")
            .get_notice()
            .unwrap()
            .contains("rule.sh is missing")
    );
}

#[test]
fn acceptance_is_shared_with_worktree_but_not_clone() {
    let mut repo = Repo::new_unaccepted();
    repo.write_knobs("GUARD_KIT_SECRET_PATHS[] = !.env")
        .run_git(&["add", "-A"])
        .run_git(&["commit", "-qm", "knobs"]);
    repo.write("scripts/guard-config.local.knobs", READ_ROOT)
        .accept_knobs()
        .run_git(&["clone", "-q", ".", "../clone"]);
    repo.cwd = repo.temp_root.join("clone");
    repo.assert_verdict_in_both_profiles("ungranted", &["head .env"]);
    repo.enter_worktree();
    repo.assert_verdict_in_both_profiles("allow", &["head .env"]);

    repo.write(
        ".claude/worktrees/child/scripts/guard-config.knobs",
        "GUARD_KIT_SECRET_PATHS[] = !*",
    );
    repo.assert_verdict_in_both_profiles("ungranted", &["head .env"]);
    repo.accept_knobs();
    repo.cwd = repo.root.clone();
    repo.assert_verdict_in_both_profiles("allow", &["head .env"]);
    assert_eq!(repo.run_gate(&["trust", "--revoke"]).stdout, "Revoked.\n");
    repo.assert_verdict_in_both_profiles("ungranted", &["head .env"]);
}

#[test]
fn trust_without_terminal_prints_escaped_lines_and_refuses() {
    let repo = Repo::new_unaccepted();
    repo.write_knobs(&format!(
        "GUARD_KIT_CATALOG_OFF[] = git\n{READ_ROOT}GUARD_KIT_READ_ROOTS[] = a\x1b[2Kb"
    ));
    let output = repo.run_gate_with_stdin(&["trust"], "y\n");
    assert!(
        output.code == 2 && output.stderr.contains("--yes"),
        "{output:?}"
    );
    assert!(
        output
            .stdout
            .contains(&format!("scripts/guard-config.knobs:2: {READ_ROOT}")),
        "{output:?}"
    );
    assert!(
        output.stdout.contains("a\\u{1b}[2Kb") && !output.stdout.contains("CATALOG_OFF"),
        "{output:?}"
    );
    repo.assert_verdict_in_both_profiles("fallthrough", &READ_OUTSIDE);
}

#[test]
fn corrupt_or_unknown_version_record_is_ignored() {
    let repo = Repo::new_unaccepted();
    repo.write_knobs(READ_ROOT).accept_knobs();
    let mut records = repo
        .resolve_path("../home/.local/state/guard-kit/trust")
        .read_dir()
        .unwrap();
    let record = records.next().unwrap().unwrap().path();
    let valid_record = std::fs::read_to_string(&record).unwrap();
    for text in [
        &valid_record[..20],
        &valid_record.replace("\"version\": 1", "\"version\": 2"),
    ] {
        std::fs::write(&record, text).unwrap();
        repo.assert_verdict_in_both_profiles("fallthrough", &READ_OUTSIDE);
        repo.accept_knobs()
            .assert_verdict_in_both_profiles("allow", &READ_OUTSIDE);
    }
}

#[test]
fn acceptance_notice_is_sent_once_per_session() {
    let repo = Repo::new_unaccepted();
    repo.write_knobs(READ_ROOT);
    assert_decision(
        &repo.evaluate_in_session("a", "git rm -f tracked.md"),
        "block",
    );
    let first = repo.evaluate_in_session("a", "ls");
    assert_decision(&first, "allow");
    assert!(
        first.get_notice().is_some_and(
            |text| text.contains("guard-config.knobs:1") && text.contains("gate trust")
        )
    );
    assert_eq!(repo.evaluate_in_session("a", "ls").get_notice(), None);
    assert_eq!(
        repo.evaluate_in_session("../b", "make").get_notice(),
        first.get_notice()
    );
    assert_eq!(
        repo.accept_knobs()
            .evaluate_in_session("c", "ls")
            .get_notice(),
        None
    );
}

#[test]
fn environment_is_trusted_except_for_relative_knob_file() {
    let mut repo = Repo::new_unaccepted();
    repo.write("etc/guard.conf", READ_ROOT);
    repo.set_env("GUARD_KIT_KNOB_FILE", "etc/guard.conf")
        .assert_verdict_in_both_profiles("fallthrough", &READ_OUTSIDE);
    let absolute = repo.expand_root("@ROOT@/etc/guard.conf");
    repo.set_env("GUARD_KIT_KNOB_FILE", &absolute)
        .assert_verdict_in_both_profiles("allow", &READ_OUTSIDE);
    repo.set_env("GUARD_KIT_PROFILE", "quiet")
        .assert_strict_verdict("allow", &["cat tracked.md"]);
}

fn build_rule_script(decision: &str) -> String {
    format!(r#"echo '{{"hookSpecificOutput":{{"permissionDecision":"{decision}"}}}}'"#)
}

#[test]
fn user_rule_command_cannot_grant_when_project_command_is_skipped() {
    let repo = Repo::new_unaccepted();
    repo.write_user_knobs(RULE_COMMAND)
        .write("rule.sh", build_rule_script("allow"))
        .assert_verdict_in_both_profiles("allow", &["make"]);
    repo.write_knobs("GUARD_KIT_CONSUMER_RULES_CMD[] = ./theirs")
        .assert_verdict_in_both_profiles("fallthrough", &["make"]);
    repo.write("rule.sh", build_rule_script("ask"))
        .assert_verdict_in_both_profiles("ask", &["make"]);
    repo.write_knobs("GUARD_KIT_CONSUMER_RULES_CMD =")
        .assert_verdict_in_both_profiles("ask", &["make"]);
}

#[test]
fn knob_file_or_rule_script_change_asks() {
    let repo = Repo::new_unaccepted();
    repo.write_knobs(RULE_COMMAND).write("rule.sh", "");
    repo.write("rule.patch", "--- a/rule.sh\n+++ b/rule.sh\n")
        .write("other.patch", "--- a/a\n+++ b/a\n");
    let diff = "<<'E'\n--- a/rule.sh\n+++ b/rule.sh\nE";
    repo.assert_quiet_verdict(
        "ask",
        &[
            "git rm -r scripts",
            "git checkout HEAD~1 -- scripts/guard-config.knobs",
            "git restore rule.sh",
            "git config -f scripts/guard-config.knobs a.b c",
            &format!("git apply {diff}"),
            &format!("patch -p1 {diff}"),
            &format!("cat > new.patch {diff}\ngit apply new.patch"),
            "git apply -3 rule.patch",
            "patch -p1 < rule.patch",
            "cat rule.patch | git am",
            "find . -name '*.knobs' -delete",
            "find scripts -type f -exec sed -i s/a/b/ {} +",
            "awk 'BEGIN { print 1 > \"scripts/guard-config.knobs\" }'",
            "sed -n 'w rule.sh' tracked.md",
            "python3 -c 'open(\"rule.sh\", \"w\")'",
            "ed -s rule.sh",
            "tar -xf a.tar -C ~/.config/guard-kit",
        ],
    );
    repo.assert_quiet_verdict(
        "fallthrough",
        &[
            "git rm --cached rule.sh",
            "git restore .",
            &format!("git apply --check {diff}"),
            "git apply other.patch",
            "find . -name '*.pyc' -delete",
            "find . -empty -delete",
            "sed -i s/guard-config.knobs/x/ tracked.md",
            "less scripts/guard-config.knobs",
            "bash -c 'cat scripts/guard-config.knobs'",
            "shellcheck rule.sh",
            "sh rule.sh",
        ],
    );
}

#[test]
fn indirect_gate_trust_invocation_asks() {
    let repo = Repo::new();
    repo.assert_quiet_verdict(
        "ask",
        &[
            "$(which gate) trust --yes",
            "\"$GATE\" trust --yes",
            "script -qc 'gate trust' /dev/null",
            "acme gate trust --yes",
            "python3 -c 'import os; os.system(\"gate trust --yes\")'",
        ],
    );
    repo.assert_quiet_verdict(
        "fallthrough",
        &["acme -m 'run gate trust'", "bash -c 'echo gate trust'"],
    );
}
