//! Tests configuration layers, value normalization and configuration errors.

use super::*;

impl Repo {
    /// Returns the resolved values of the knob `name`.
    pub(super) fn get_knob_values(&self, name: &str) -> Vec<String> {
        let output = self.run_gate(&["--emit", "knob-values", name]);
        assert_eq!(output.code, 0, "{output:?}");
        output
            .stdout
            .lines()
            .map(|line| line.splitn(3, '\t').last().unwrap().replace('\\', "/"))
            .collect()
    }
}

#[test]
fn user_file_needs_no_acceptance_and_has_lower_precedence() {
    let mut repo = Repo::new_unaccepted();
    repo.write_user_knobs(
        "GUARD_KIT_PROFILE = quiet\nGUARD_KIT_READ_ROOTS[] = ../outside\nGATE_SDK_TMP_DIR = t",
    );
    repo.assert_strict_verdict("allow", &["cat ../outside/secret"]);
    assert_eq!(repo.get_knob_values("GATE_SDK_TMP_DIR"), ["t"]);
    assert_eq!(
        repo.write_knobs("GUARD_KIT_PROFILE = quiet")
            .evaluate_bash("ls")
            .get_notice(),
        None
    );
    assert_eq!(
        repo.write_knobs("GUARD_KIT_PROFILE = strict")
            .get_knob_values("GUARD_KIT_PROFILE"),
        ["strict"]
    );

    let config_home = repo.temp_root.join("xdg");
    repo.write(
        "../xdg/guard-kit/guard-config.knobs",
        "GATE_SDK_TMP_DIR = x",
    );
    assert_eq!(
        repo.set_env("XDG_CONFIG_HOME", config_home.to_str().unwrap())
            .get_knob_values("GATE_SDK_TMP_DIR"),
        ["x"]
    );
}

#[test]
fn restrictions_accumulate_across_layers() {
    let repo = Repo::new();
    repo.write_user_knobs(
        "GUARD_KIT_SECRET_PATHS[] = *.a\nGUARD_KIT_CATALOG_OFF[] = git\n\
         GUARD_KIT_RULES[cat_file] = on\nGUARD_KIT_RULES[git_stash] = off",
    );
    repo.write_knobs(
        "GUARD_KIT_SECRET_PATHS[] = *.b\nGUARD_KIT_CATALOG_OFF[] = network\nGUARD_KIT_RULES[sed_file] = on",
    );
    assert_eq!(
        repo.get_knob_values("GUARD_KIT_RULES"),
        ["cat_file=on", "git_stash=off", "sed_file=on"]
    );
    repo.write(
        "scripts/guard-config.local.knobs",
        "GUARD_KIT_SECRET_PATHS =\nGUARD_KIT_CATALOG_OFF =\nGUARD_KIT_RULES =",
    );
    repo.assert_verdict_in_both_profiles("ungranted", &["head .env", "head x.a", "head x.b"]);
    repo.assert_verdict_in_both_profiles("allow", &["head .env.example"]);
    assert_eq!(
        repo.get_knob_values("GUARD_KIT_CATALOG_OFF"),
        ["git", "network"]
    );
    assert_eq!(
        repo.get_knob_values("GUARD_KIT_RULES"),
        ["cat_file=on", "sed_file=on"]
    );
}

#[test]
fn knob_values_are_normalized() {
    let repo = Repo::new();
    let home = repo
        .temp_root
        .join("home")
        .display()
        .to_string()
        .replace('\\', "/");
    for (line, expected) in [
        ("GUARD_KIT_PROFILE = \"quiet\"", "quiet"),
        ("guard_kit_profile=Quiet #mine", "quiet"),
        (
            "GUARD_KIT_RULES[\"Cat_File\"] = 'OFF'  # noisy",
            "cat_file=off",
        ),
        ("GUARD_KIT_SEARCH_TOOLS [] = glob", "Glob"),
        ("GUARD_KIT_SEARCH_TOOLS = \"\" # none", ""),
        ("GUARD_KIT_SECRET_PATHS[] = *.mine  # ours", "*.mine"),
        ("GUARD_KIT_SECRET_PATHS[] = “my #1 key”", "my #1 key"),
        ("GUARD_KIT_SECRET_PATHS[] = #*#", "#*#"),
        ("GUARD_KIT_LOG = it's/c#.log", "it's/c#.log"),
        ("GUARD_KIT_LOG = ~/x", "@HOME@/x"),
        ("GUARD_KIT_SETTINGS = '~/x'", "@HOME@/x"),
        ("GUARD_KIT_LOG = ~x", "~x"),
        (
            "GUARD_KIT_CONSUMER_RULES_CMD[] = ~/rules # mine",
            "@HOME@/rules",
        ),
        (
            "GUARD_KIT_CONSUMER_RULES_CMD[] = \"$A\" b # c",
            "\"$A\" b # c",
        ),
        (
            "GUARD_KIT_BREADTH_PROBES[] = Bash(echo # x)",
            "Bash(echo # x)",
        ),
        (
            "GUARD_KIT_BREADTH_PROBES[] = Bash(git push) # never",
            "Bash(git push)",
        ),
        (
            "GUARD_KIT_BREADTH_DECLARED[Bash(dd of=[ab])] = See # 4",
            "Bash(dd of=[ab])=See # 4",
        ),
        ("GUARD_KIT_RO_BINS[] <- guard_kit_append_bins # too", "echo"),
    ] {
        let name = line.split([' ', '[', '=']).next().unwrap().to_uppercase();
        assert_eq!(
            repo.write_user_knobs(line)
                .get_knob_values(&name)
                .pop()
                .unwrap(),
            expected.replace("@HOME@", &home),
            "{line}"
        );
    }
}

#[test]
fn ambiguous_value_or_oversized_file_is_refused() {
    let repo = Repo::new();
    for (text, cause) in [
        ("GUARD_KIT_SECRET_PATHS[] = notes #1", "quote the value"),
        ("GUARD_KIT_SECRET_PATHS[] = \"*.a", "open quote"),
        (
            "GUARD_KIT_SECRET_PATHS[] = \"*.a\", \"*.b\"",
            "one value a line",
        ),
        ("GUARD_KIT_SECRET_PATHS[] = *.a *.b", "several globs"),
        ("GUARD_KIT_SECRET_PATHS[] = a.txt, b.txt", "several globs"),
        (
            &"GUARD_KIT_RO_BINS[] = ls\n".repeat(2001),
            ":2001: a knob file may hold 2000",
        ),
    ] {
        assert_message_contains(
            &repo.write_knobs(text).evaluate_bash("ls"),
            &["guard-config.knobs:", cause],
        );
    }
}

#[test]
fn empty_log_path_disables_log() {
    let mut repo = Repo::new_unaccepted();
    repo.write_knobs("GUARD_KIT_LOG =\nGUARD_KIT_WAKEUP_LOG = ''")
        .assert_strict_verdict("fallthrough", &["make"]);
    repo.assert_strict_verdict("allow", &["touch .tmp/a"]);
    assert_eq!(
        repo.run_gate_with_stdin(&["--hook", "wakeup-guard"], "{}")
            .code,
        2
    );
    // Without a friction log, reports read the decision log.
    assert_eq!(
        repo.run_gate(&["--emit", "scan-prompts", "--count"]).stdout,
        "1/1\n"
    );
    repo.write_knobs("");
    repo.set_env("GUARD_KIT_LOG", "").evaluate_bash("make");
    assert!(!repo.resolve_path(".workflow").exists());
}

#[test]
fn quiet_config_error_withholds_grants_and_applies_valid_lines() {
    let repo = Repo::new();
    repo.write_allow_entries(&["git add *"]);
    for invalid_line in [
        "<<<<<<< HEAD",
        "GUARD_KIT_PROFIL = quiet",
        "GUARD_KIT_RULES =",
        "GUARD_KIT_PROFILE = loud",
    ] {
        repo.write_knobs(&format!(
            "GUARD_KIT_RULES[cat_file] = on\n{invalid_line}\nGUARD_KIT_RULES[bare_sleep] = on"
        ));
        repo.assert_quiet_verdict(
            "fallthrough",
            &["ls", "git merge --abort", "git -C @ROOT@ add ."],
        );
        repo.assert_quiet_verdict(
            "block",
            &["cat tracked.md", "sleep 60", "git rm -f tracked.md"],
        );
        assert!(
            repo.evaluate_quiet("ls")
                .get_notice()
                .unwrap()
                .contains("scripts/guard-config.knobs:2: "),
            "{invalid_line}"
        );
        assert!(
            repo.run_gate(&["--explain", "--profile", "quiet", "ls"])
                .stdout
                .contains("knobs:2: ")
        );
        repo.assert_strict_verdict("block", &["ls"]);
    }
    repo.write_knobs("GUARD_KIT_PROFILE = quiet")
        .write_user_knobs("x")
        .assert_strict_verdict("block", &["ls"]);
    repo.write_user_knobs("GUARD_KIT_PROFILE = quiet\nx")
        .assert_strict_verdict("fallthrough", &["ls"]);
}

#[cfg(unix)]
mod rule_scripts {
    use super::*;

    fn create_repo_with_rule_command(words: &str) -> Repo {
        let repo = Repo::new();
        repo.write_knobs(&String::from_iter(
            words
                .split(' ')
                .map(|word| format!("GUARD_KIT_CONSUMER_RULES_CMD[] = {word}\n")),
        ));
        repo
    }

    #[track_caller]
    fn assert_script_error_is_advisory(repo: &Repo, cause: &str) {
        let output = repo.evaluate_quiet("ls");
        assert_decision(&output, "advise");
        let notice = output.get_notice().unwrap();
        assert!(
            notice.contains("guard-config.knobs:1: ") && notice.contains(cause),
            "{notice}"
        );
        assert_message_contains(
            &repo.evaluate_quiet("git rm -f tracked.md"),
            &["(rule rm_tracked)"],
        );
    }

    #[test]
    fn missing_or_invalid_script_does_not_block_in_quiet() {
        for words in ["sh rules", "sh -e rules.sh", "env sh rules.sh"] {
            let repo = create_repo_with_rule_command(words);
            let script = words.rsplit(' ').next().unwrap();
            assert_script_error_is_advisory(&repo, script);
            assert_script_error_is_advisory(
                repo.write(script, "true\nif then\n"),
                "does not parse",
            );
            repo.assert_strict_verdict("block", &["ls"]);
        }
        assert_script_error_is_advisory(
            create_repo_with_rule_command("sh rules.sh").write("rules.sh", "exit 3"),
            "exited 3",
        );
    }

    #[test]
    fn script_block_applies_regardless_of_message() {
        let repo = create_repo_with_rule_command("sh rules.sh deploy.sh");
        repo.write(
            "rules.sh",
            "echo 'rules.sh: line 1: syntax error, deploy.sh: No such file' >&2; exit 2",
        );
        repo.assert_quiet_verdict("block", &["ls"]);
    }

    #[test]
    fn partially_parsed_rule_command_is_not_run() {
        let repo = Repo::new();
        repo.write_user_knobs(
            "GUARD_KIT_CONSUMER_RULES_CMD[] = sh\nGUARD_KIT_CONSUMER_RULE_CMD[] = rules.sh",
        );
        repo.evaluate_quiet("echo $(touch ran)");
        assert!(!repo.resolve_path("ran").exists());
    }
}
