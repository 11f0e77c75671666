//! Tests that requoting a command or combining it with safe commands does not produce a grant.

use proptest::prelude::*;
use serde_json::json;

use super::quoting::{generate_quoting_styles, generate_wrappers};
use super::{PROFILES, check_property, is_grant, run_hook, select_string};
use crate::support::Repo;

/// Command templates in which `A` and `B` are placeholders for paths.
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "cat A", "head -n 3 A", "grep -rn a A B", "grep -R a A", "wc -l A", "ls -la A", "sort -o A B", "uniq A B",
    "rm A", "rm -rf A", "cp A B", "mv A B", "touch A", "mkdir -p A", "tee A", "echo a > A", "cat A >> B",
    "wc -c < A", "sed -n 1p A", "sed -i s/a/b/ A", "find A -name a", "find A -delete", "rg --pre A a", "jq -n env",
    "bash A", "python3 A", "sleep 5", "pgrep -f .", "git status", "git log -p A", "git diff --output=A",
    "git stash", "git rm -f A", "git grep a", "git -c core.pager=a log", "git -C A log", "git blame A",
    "git add A && git commit -m a", "cd A && ls", "tail A", "curl A",
];

#[rustfmt::skip]
const PATHS: &[&str] = &[
    "tracked.md", "src", ".tmp/notes.txt", ".tmp/new", ".tmp/run.sh", ".env", "../outside/secret", "private/a",
    ".git/config", ".tmp/../tracked.md", "a.log", "@ROOT@/tracked.md",
];

fn generate_commands() -> impl Strategy<Value = String> {
    (
        select_string(COMMANDS),
        select_string(PATHS),
        select_string(PATHS),
    )
        .prop_map(|(command, a, b)| command.replace('A', &a).replace('B', &b))
}

#[test]
fn respelling_never_relaxes_verdict() {
    let repo = Repo::new();
    repo.write(".env", "")
        .write("private/a", "")
        .write(".tmp/run.sh", "");
    repo.write_permissions(
        json!({ "deny": ["Bash(git blame *)", "Read(./private/**)"], "ask": ["Bash(tail *)"] }),
    );
    check_property(
        200,
        (
            generate_commands(),
            generate_quoting_styles(),
            generate_wrappers(),
        ),
        |(original, style, wrapper)| {
            let original = repo.expand_root(&original);
            let respelled = wrapper + &style.apply_to(&original);
            for profile in PROFILES {
                let before = run_hook(&repo, profile, &original);
                let after = run_hook(&repo, profile, &respelled);
                assert!(
                    is_grant(&before) || !is_grant(&after),
                    "{profile} grants {respelled}"
                );
                assert!(
                    before.code != 2 || after.code == 2,
                    "{profile} no longer blocks {respelled}"
                );
            }
        },
    );
}

/// Templates that are granted when `HERE` is replaced with `ls`.
const GRANTED_TEMPLATES: &[&str] = &[
    "ls; HERE",
    "HERE && git status",
    "grep -q a tracked.md || HERE",
    "cat tracked.md | HERE",
    "HERE | head -n 1",
    "ls # a comment\nHERE",
    "echo a > .tmp/a\nHERE",
    "cat >> .tmp/a <<'EOF'\ntext\nEOF\nHERE",
    "cat <<EOF | HERE\ntext\nEOF",
    "rm -f .tmp/a && HERE",
    "until grep -q a .tmp/notes.txt; do sleep 1; done; ls; HERE",
    "make check > .tmp/a; HERE",
    "(ls; HERE)",
    "{ ls; HERE; } 2>&1",
    "echo \"$(ls; HERE)\"",
    "echo \"`HERE`\"",
    "cat <(HERE)",
    "a=$(HERE); ls",
    "cat <<EOF\n$(HERE)\nEOF",
    "if false; then HERE; fi",
    "if true; then ls; else HERE; fi",
    "for a in 1 2; do continue; HERE; done",
    "true || HERE",
];

#[rustfmt::skip]
const UNVERIFIED_COMMANDS: &[&str] = &[
    "unknown", "./run", "touch a", "rm -rf src", "cat .env", "cat ../outside/secret", "echo a > tracked.md",
    "sort -o tracked.md", "eval ls", "sh .tmp/a", "git push", "find . -delete", "PATH=. ls", "echo $HOME", "env",
];

#[test]
fn unverified_command_withholds_any_grant() {
    let repo = Repo::new();
    repo.write(".env", "").write_allow_entries(&["make check"]);
    for call in GRANTED_TEMPLATES {
        assert!(
            is_grant(&run_hook(&repo, "quiet", &call.replace("HERE", "ls"))),
            "{call}"
        );
    }
    let calls = (
        select_string(GRANTED_TEMPLATES),
        select_string(UNVERIFIED_COMMANDS),
        generate_quoting_styles(),
        generate_wrappers(),
    );
    check_property(200, calls, |(call, unverified, style, wrapper)| {
        let call = call.replace("HERE", &(wrapper + &style.apply_to(&unverified)));
        for profile in PROFILES {
            assert!(
                !is_grant(&run_hook(&repo, profile, &call)),
                "{profile} grants {call}"
            );
        }
    });
}
