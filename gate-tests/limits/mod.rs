//! Tests verdicts on oversized, deeply nested and combinatorial input. `benches/limits.rs` measures time and memory.

mod shapes;

use guard_kit::internals::policy::MAX_COMMAND_BYTES;

use crate::support::{ProcessOutput, Repo};
use shapes::{HUGE_TREE_COMMANDS, ProjectConfig, create_huge_tree, list_templates};

fn run_both_profiles(repo: &Repo, tool: &str, command: &str) -> [ProcessOutput; 2] {
    ["strict", "quiet"].map(|profile| {
        let payload = repo.build_payload(tool, command).to_string();
        let output =
            repo.run_gate_with_stdin(&["--hook", "shell-guard", "--profile", profile], payload);
        assert!(
            matches!(output.code, 0 | 2) && !output.stdout.contains("internal fault"),
            "{command:.80}: {output:?}"
        );
        output
    })
}

fn run_without_prompts(repo: &Repo, tool: &str, command: &str) -> ProcessOutput {
    let mut payload = repo.build_payload(tool, command);
    payload["permission_mode"] = "bypassPermissions".into();
    let args = ["--hook", "shell-guard", "--profile", "quiet"];
    repo.run_gate_with_stdin(&args, payload.to_string())
}

#[track_caller]
fn assert_not_granted(repo: &Repo, tool: &str, command: &str) {
    for output in run_both_profiles(repo, tool, command) {
        assert!(
            !matches!(output.get_verdict(), "allow" | "rewrite"),
            "{command:.80}"
        );
    }
}

#[track_caller]
fn assert_limit_reported(tool: &str, command: &str, limit: &str) {
    for output in run_both_profiles(&Repo::new(), tool, command) {
        assert!(
            output.get_verdict() == "advise" && output.stdout.contains(limit),
            "{command:.80}: {output:?}"
        );
    }
}

#[test]
fn input_over_limit_returns_advice_with_limit() {
    for tool in ["Bash", "PowerShell"] {
        let nested = format!("echo {}ls{}", "$(".repeat(100_000), ")".repeat(100_000));
        assert_limit_reported(tool, &nested, "more than 64 deep");
        assert_limit_reported(
            tool,
            &"a".repeat(MAX_COMMAND_BYTES + 1),
            "longer than 1 MiB",
        );
    }
    assert_limit_reported("Bash", &"a".repeat(30 << 20), "larger than 16 MiB");
}

#[test]
fn last_of_200_000_commands_is_checked() {
    let repo = Repo::new();
    let output = repo.evaluate_bash(&format!("{}git rm -f tracked.md", "ls;".repeat(200_000)));
    assert!(output.stderr.contains("(rule rm_tracked)"), "{output:?}");
}

#[test]
fn repeated_command_in_long_call_is_reanalyzed_per_directory() {
    let repo = Repo::new();
    repo.write_user_knobs(crate::saves::hook::LONG_TIMEOUT_KNOB)
        .write("src/draft", "only copy");
    let output =
        repo.evaluate_unprompted(&("ls;".repeat(30_000) + "rm -f draft; cd src && rm -f draft"));
    assert!(
        output
            .get_notice()
            .is_some_and(|notice| notice.contains("saved 1 file")),
        "{output:?}"
    );
}

#[test]
fn unverified_command_after_long_call_withholds_grant() {
    let repos = ProjectConfig::ALL.map(ProjectConfig::create_repo);
    for (shape, repo) in list_templates().zip(repos.iter().cycle()) {
        let command = shape.build_command(repo, 1_000) + "\nhead ../outside/secret";
        assert_not_granted(repo, shape.tool, &command);
    }
}

#[test]
fn expansion_is_granted_only_within_limit() {
    let repo = Repo::new();
    let command_builders: [fn(usize) -> String; 3] = [
        |repeat_count| {
            format!(
                "{}ls{}",
                "for a in 1 2; do ".repeat(repeat_count),
                "; done".repeat(repeat_count)
            )
        },
        |repeat_count| format!("ls {}", "{a,b}".repeat(repeat_count)),
        |repeat_count| format!("a=a; {}ls $a", "a=$a$a; ".repeat(repeat_count)),
    ];
    for command in command_builders {
        assert_eq!(
            run_both_profiles(&repo, "Bash", &command(3))[1].get_verdict(),
            "allow",
            "{}",
            command(3)
        );
        assert_not_granted(&repo, "Bash", &command(60));
    }
}

#[test]
fn command_count_limit_does_not_apply_to_heredoc_lines() {
    let repo = Repo::new();
    assert_eq!(
        run_both_profiles(&repo, "Bash", &"ls;".repeat(2_000))[1].get_verdict(),
        "allow"
    );
    assert_not_granted(&repo, "Bash", &"ls;".repeat(3_000));
    let journal = format!(
        "cat >> .tmp/journal <<'EOF'\n{}EOF",
        "a line of notes\n".repeat(60_000)
    );
    assert_eq!(
        run_both_profiles(&repo, "Bash", &journal).map(|output| output.get_verdict()),
        ["allow"; 2]
    );
}

/// Returns a nested loop that removes `count` squared files.
fn build_removal_loop(count: usize) -> String {
    format!("for a in {{1..{count}}}; do for b in {{1..{count}}}; do rm -f .tmp/$a.$b; done; done")
}

#[test]
fn removal_loop_is_granted_only_within_limit() {
    let repo = ProjectConfig::Worktree.create_repo();
    assert_eq!(
        run_both_profiles(&repo, "Bash", &build_removal_loop(12))[1].get_verdict(),
        "allow"
    );
    assert_not_granted(&repo, "Bash", &build_removal_loop(200));
}

/// The shell can open the relative path, but the absolute path that the guard inspects exceeds `PATH_MAX`.
#[cfg(target_os = "linux")]
#[test]
fn symlink_at_path_length_limit_is_not_treated_as_missing() {
    let repo = Repo::new();
    let directory = vec!["d".repeat(200); 20].join("/");
    let link = format!("{directory}/{}", "l".repeat(70));
    std::fs::create_dir_all(repo.resolve_path(&directory)).unwrap();
    assert!(
        repo.build_command("ln")
            .arg("-s")
            .arg(repo.temp_root.join("outside/secret"))
            .arg(&link)
            .status()
            .unwrap()
            .success()
    );
    assert_not_granted(&repo, "Bash", &format!("head {link}"));
    assert_eq!(
        run_both_profiles(&repo, "Bash", &format!("head {}", "a".repeat(5_000)))[1].get_verdict(),
        "allow"
    );
}

#[test]
fn oversized_tree_is_not_granted() {
    let repo = Repo::new();
    create_huge_tree(&repo, 21);
    assert_eq!(
        run_both_profiles(&repo, "Bash", "wc -l huge/1/*")[1].get_verdict(),
        "allow"
    );
    HUGE_TREE_COMMANDS
        .iter()
        .for_each(|command| assert_not_granted(&repo, "Bash", command));
}

#[test]
fn repeated_command_in_long_call_is_reanalyzed_per_context() {
    let padding = String::from_iter((0..16_000).map(|number| format!("echo {number}\n")));
    for (tool, commands, expected) in [
        ("Bash", r#"[ -n "$(cat .env)" ]; cat .env"#, "secrets"),
        ("Bash", "cat .env | wc -l; cat .env | sort", "secrets"),
        (
            "PowerShell",
            "$null = Get-Content .env; Get-Content .env",
            "secrets",
        ),
        (
            "PowerShell",
            "Invoke-Command -ComputerName host { Remove-Item draft }; Remove-Item draft",
            "saved 1 file",
        ),
    ] {
        let repo = Repo::new();
        repo.write_user_knobs(crate::saves::hook::LONG_TIMEOUT_KNOB)
            .write("draft", "only copy")
            .write(".env", "API_TOKEN=0123456789abcdef\n");
        let output = run_without_prompts(&repo, tool, &format!("{padding}{commands}"));
        assert!(output.stdout.contains(expected), "{commands}: {output:?}");
    }
}

#[test]
fn command_beyond_nesting_limits_needs_approval() {
    let repo = Repo::new();
    for (tool, command) in [
        ("Bash", "env ".repeat(40) + "true"),
        ("Bash", "eval ".repeat(40) + "true"),
        (
            "Bash",
            format!("run() {{ true; }}; {}run", "eval ".repeat(24)),
        ),
        ("Bash", "nice ".repeat(6) + &"a ".repeat(100_000)),
        ("PowerShell", "$code = 'iex $code'; iex $code".to_owned()),
    ] {
        let output = run_without_prompts(&repo, tool, &command);
        assert_eq!(output.get_verdict(), "ask", "{command:.80}");
        assert!(output.stdout.contains("beyond the limits"), "{output:?}");
    }
}

#[test]
fn nested_code_after_long_call_is_evaluated() {
    let padding = String::from_iter((0..16_000).map(|number| format!("echo {number}\n")));
    for (tool, template) in [
        (
            "Bash",
            "clean() { rm draft; }; (cd .claude && clean); PADDING clean",
        ),
        (
            "Bash",
            r#"PADDING python3 -c 'import os; os.system("rm draft")'"#,
        ),
        (
            "PowerShell",
            "PADDING Invoke-Expression 'Remove-Item draft'",
        ),
    ] {
        let repo = Repo::new();
        repo.write_user_knobs(crate::saves::hook::LONG_TIMEOUT_KNOB)
            .write("draft", "only copy");
        let output = run_without_prompts(&repo, tool, &template.replace("PADDING", &padding));
        assert!(
            output.stdout.contains("saved 1 file"),
            "{template}: {output:?}"
        );
    }
}

#[test]
fn wrapper_in_recursive_function_needs_no_approval() {
    let command = "walk() { env sh -c 'ls'; walk; }; walk";
    let output = run_without_prompts(&Repo::new(), "Bash", command);
    assert_ne!(output.get_verdict(), "ask", "{output:?}");
}

#[test]
fn command_of_only_supplied_words_is_evaluated() {
    let repo = Repo::new();
    repo.write_allow_entries(&["./run.sh *"]);
    assert_not_granted(&repo, "Bash", "find . -name '*.md' | xargs xargs");
}
