//! Tests that each suggested or replacement command parses and is not blocked.
//! Each generated command violates one rule, because a steer fixes only the violation that it reports.

use guard_kit::internals::shell::Shell;

use super::quoting::generate_quoting_styles;
use super::{PROFILES, check_property, run_hook, select_string};
use crate::support::Repo;

/// Tracked files, as shell words.
const FILES: &[&str] = &[
    "tracked.md",
    "src/main.rs",
    "./src",
    "'a b.md'",
    "it\\'s.md",
    "é.md",
    "./-a.md",
    "*.md",
];

/// Tuples of a command, the text before the suggestion in its steer message, and the follow-up command.
/// `§` is a placeholder for a file, and `STEER` for the suggestion.
const STEER_CASES: &[(&str, &str, &str)] = &[
    ("rm §", "Run `", "STEER"),
    ("rm -rf §", "Run `", "STEER"),
    ("git -C @ROOT@ log -n 1 §", "Run `", "STEER"),
    ("git -c color.ui=never diff §", "and run `", "STEER"),
    ("find § -type f -exec wc -l '{}' +", "Run `", "STEER"),
    (
        "find . -name '*.rs' -o -name a -exec grep -n a § '{}' \\;",
        "Run `",
        "STEER",
    ),
    ("wc -l @ROOT@/§", "Spell the path `", "wc -l STEER"),
    ("@ROOT@/scripts/build.sh §", "Spell it `", "STEER §"),
    (
        "bash @ROOT@/scripts/build.sh §",
        "Spell it `",
        "bash STEER §",
    ),
    ("/usr/bin/timeout 5 wc §", "spell it `", "STEER 5 wc §"),
    ("sort § | sed -n 2,5p", "which `", "sort § | STEER"),
    ("sort § | awk 'NR>=3'", "which `", "sort § | STEER"),
    ("sed -i s/a/b/ §", "Run `", "STEER"),
    ("sed -n 1,5p §", "section run `", "STEER"),
    ("make § > out.log", "as `", "make § > STEER"),
    ("make § &", "Launch it as `", "STEER"),
    ("sleep 5", "exits: `", "STEER"),
    ("git stash", "revision, run `", "STEER"),
    ("git add § && git commit -m a", "is for: `", "STEER"),
    ("bash -c ls", "script and run `", "STEER"),
    ("git grep a -- §", "none, run `", "STEER"),
];

/// Commands for which at least one profile returns a replacement.
const REWRITTEN_COMMANDS: &[&str] = &[
    "find § -exec cat {} +",
    "@ROOT@/scripts/check-a.sh §",
    "bash @ROOT@/scripts/check-a.sh § | tail -n 3",
    "git -C @ROOT@ add §",
    "git --no-pager -C . add § 2>&1",
    "git --no-pager add § > .tmp/out && ls",
    "pytest @ROOT@/src/main.rs §",
];

fn create_repo() -> Repo {
    let repo = Repo::new();
    for file in [
        "a b.md",
        "it's.md",
        "é.md",
        "-a.md",
        "scripts/check-a.sh",
        "scripts/build.sh",
    ] {
        repo.write(file, "");
    }
    repo.run_git(&["add", "-A"]);
    repo
}

#[track_caller]
fn assert_usable(repo: &Repo, profile: &str, replacement: &str) {
    assert_eq!(
        Shell::Bash.parse_script(replacement).parse_error,
        None,
        "{replacement}"
    );
    let output = run_hook(repo, profile, replacement);
    assert_ne!(
        output.get_verdict(),
        "block",
        "{replacement}\n{}",
        output.stderr
    );
}

/// Replaces each `<placeholder>` in `suggestion` with a literal word, and preserves redirects.
fn fill_placeholders(suggestion: &str) -> String {
    let text = suggestion
        .replace("<command> [<redirects>]", "make")
        .replace("<done-test>", "test -f a");
    text.split(' ')
        .map(|word| {
            if word.contains('<') {
                word.replace(['<', '>', '…'], "")
            } else {
                word.to_owned()
            }
        })
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn suggested_command_parses_and_is_not_blocked() {
    let repo = create_repo();
    let steered = (
        proptest::sample::select(STEER_CASES),
        select_string(FILES),
        generate_quoting_styles(),
    );
    check_property(
        200,
        steered,
        |((command, prefix, next_command), file, style)| {
            let command = style
                .apply_to(&repo.expand_root(command))
                .replace("§", &file);
            let steer = run_hook(&repo, "strict", &command).stderr;
            let suggestion = steer
                .split_once(prefix)
                .and_then(|(_, rest)| rest.split('`').next());
            let suggestion =
                suggestion.unwrap_or_else(|| panic!("{command} is not steered: {steer}"));
            assert_usable(
                &repo,
                "strict",
                &next_command
                    .replace("§", &file)
                    .replace("STEER", &fill_placeholders(suggestion)),
            );
        },
    );
}

/// Returns each profile that replaces `command`, with the replacement.
fn collect_replacements(repo: &Repo, command: &str) -> Vec<(&'static str, String)> {
    let mut replacements = Vec::new();
    for profile in PROFILES {
        let output = run_hook(repo, profile, command);
        if output.stdout.contains("updatedInput")
            && let Some(replacement) =
                output.parse_json()["hookSpecificOutput"]["updatedInput"]["command"].as_str()
        {
            replacements.push((profile, replacement.to_owned()));
        }
    }
    replacements
}

#[test]
fn rewritten_command_parses_and_is_not_blocked() {
    let repo = create_repo();
    repo.write_allow_entries(&[
        "find *",
        "git add *",
        "pytest src/main.rs *",
        "scripts/check-a.sh *",
        "bash scripts/check-a.sh *",
    ]);
    // Steers do not run again on a rewritten command, and `find_exec` would block this one in favor of a pipeline.
    repo.write_knobs("GUARD_KIT_RULES[find_exec] = off\n");
    for command in REWRITTEN_COMMANDS {
        assert!(
            !collect_replacements(&repo, &command.replace("§", "tracked.md")).is_empty(),
            "{command}"
        );
    }
    check_property(
        100,
        (
            select_string(REWRITTEN_COMMANDS),
            select_string(FILES),
            generate_quoting_styles(),
        ),
        |(command, file, style)| {
            for (profile, replacement) in collect_replacements(
                &repo,
                &style
                    .apply_to(&repo.expand_root(&command))
                    .replace("§", &file),
            ) {
                assert_usable(&repo, profile, &replacement);
            }
        },
    );
}
