//! Tests that `quiet` blocks no harmless call that the harness would run.

use super::*;

#[test]
fn quiet_blocks_only_wildcard_path_escapes() {
    let repo = Repo::new();
    let entries = [
        "pytest tests/*",
        "./scripts/*",
        "python3 scripts/*",
        "mv out/*",
        "ruff src/*",
        "ruff *",
    ];
    repo.write_allow_entries(&entries);
    let harmless = [
        "pytest tests/a.py -k foo",
        "pytest tests/a.py src/b.py",
        "pytest tests/a.py --basetemp /var/x",
        "./scripts/build.sh release ../out",
        "python3 scripts/gen.py --n 3 /var/x",
        "ruff src/../b.py",
    ];
    repo.assert_quiet_verdict("fallthrough", &harmless);
    repo.assert_strict_verdict("block:grant_path_slot", &harmless);
    let escapes = [
        "pytest tests/../../x.py",
        "pytest tests/a.py b /var/x.py",
        "./scripts/../../x.sh",
        "python3 scripts/../../x.py",
        "mv out/a tracked.md",
    ];
    repo.assert_verdict_in_both_profiles("block:grant_path_slot", &escapes);
    repo.assert_quiet_verdict("ungranted", &["pytest tests/a.py src/b.py > .tmp/log"]);
}

#[test]
fn quiet_skips_steers_in_unprompted_modes() {
    let repo = Repo::new();
    repo.write_allow_entries(&["gate --rewrite *", "git rm -q *"]);
    let steered = [
        "rm tracked.md",
        "sed -i s/a/b/ tracked.md",
        "python3 .tmp/a.py",
    ];
    repo.assert_quiet_verdict("block", &steered);
    for mode in ["bypassPermissions", "dontAsk", "auto"] {
        assert_decisions("fallthrough", &steered, |command| {
            repo.evaluate_in_mode("quiet", mode, command)
        });
        assert_decisions("block", &steered, |command| {
            repo.evaluate_in_mode("strict", mode, command)
        });
        assert_decision(
            &repo.evaluate_in_mode("quiet", mode, "git rm -f tracked.md"),
            "block:rm_tracked",
        );
    }
}

#[test]
fn allowlisted_scratch_script_falls_through() {
    let repo = Repo::new();
    repo.write_allow_entries(&["node *"])
        .assert_quiet_verdict("fallthrough", &["node .tmp/a.js"]);
    repo.assert_quiet_verdict("ungranted", &["node .tmp/a.js > .tmp/log"]);
}

fn build_python_edit(file: &str) -> String {
    format!("python3 -c \"s=open('{file}').read();open('{file}','w').write(s.replace('a','b'))\"")
}

#[test]
fn sed_steer_is_skipped_for_unrewritable_file() {
    let repo = Repo::new();
    repo.write_allow_entries(&["gate --rewrite *"])
        .write(".mcp.json", "a")
        .write(".env", "a")
        .write("latin", b"a\xe9");
    for file in ["../outside/secret", ".mcp.json", ".env", "latin", "absent"] {
        repo.assert_quiet_verdict(
            "fallthrough",
            &[
                &format!("sed -i s/a/b/ tracked.md {file}"),
                &build_python_edit(file),
            ],
        );
    }
    repo.assert_quiet_verdict(
        "block:sed_file",
        &["sed -i s/a/b/ tracked.md", &build_python_edit("tracked.md")],
    );
}

#[test]
fn dry_run_is_not_blocked_by_producer() {
    let repo = Repo::new();
    repo.write_liveness_record(".tmp/build.run");
    let dry_runs = [
        "git clean -fdn",
        "git add -n .",
        "git commit --dry-run",
        "git apply --check a.patch",
    ];
    repo.assert_quiet_verdict("fallthrough", &dry_runs);
    repo.assert_strict_verdict("block:git_mutation_under_producer", &dry_runs);
    let mutations = [
        "git commit -n",
        "git commit -m --dry-run",
        "git clean -f -e -n",
    ];
    repo.assert_quiet_verdict("block:git_mutation_under_producer", &mutations);
}

#[test]
fn pgrep_advice_does_not_suppress_later_block() {
    let output = Repo::new().evaluate_quiet("pgrep -f node; git rm -f tracked.md");
    assert_decision(&output, "block");
    assert_message_contains(&output, &["(rule rm_tracked)", "(rule pgrep_self_match)"]);
}
