//! Tests that unknown options do not suppress a hazard, and that help requests report none.

use crate::catalog::programs::families::build_partial_entries;
use crate::catalog::programs::tests::parse_argv;
use crate::catalog::spec::program::{ExpectedResult, OperandSpec};
use crate::catalog::{self, Arg, Effect};

/// Returns true if the command, or one that it starts, reports a hazard.
pub fn has_hazard(words: &[Arg]) -> bool {
    let Some((program, args)) = words.split_first() else {
        return false;
    };
    let effects = catalog::read_effects(&program.text, args);
    effects
        .side_effects
        .iter()
        .any(|effect| matches!(effect, Effect::Destroy(_)))
        || effects
            .child_commands
            .iter()
            .any(|child| has_hazard(&child.argv))
}

fn list_destructive_examples() -> Vec<String> {
    let mut commands = Vec::new();
    for entry in build_partial_entries() {
        // `Grammar` entries do not use the option parser.
        if matches!(entry.operands, OperandSpec::CustomParser(..)) {
            continue;
        }
        let name = entry.names.iter().next().unwrap();
        let subcommand = entry.subcommand.split('|').next().unwrap();
        for (_, examples) in entry
            .examples
            .iter()
            .filter(|(expected, _)| *expected == ExpectedResult::Destructive)
        {
            commands.extend(
                examples
                    .split(";;")
                    .map(|example| format!("{name} {subcommand} {example}")),
            );
        }
    }
    commands
}

#[test]
fn unknown_option_with_value_preserves_hazard() {
    let mut failures = Vec::new();
    for command in list_destructive_examples() {
        let words = parse_argv(&command);
        // git rejects a global option that it does not have, and its entry lists them all.
        let first_index = if words[0].text == "git" { 2 } else { 1 };
        let last_index = words
            .iter()
            .position(|word| word.text == "--")
            .unwrap_or(words.len());
        for index in first_index..=last_index {
            if words[index - 1].text.starts_with('-') {
                continue;
            }
            let inserted = [
                &words[..index],
                &parse_argv("--unlisted-option value"),
                &words[index..],
            ]
            .concat();
            if !has_hazard(&inserted) {
                failures.push(format!("{command} (at word {index})"));
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn ambiguous_option_arity_preserves_hazard() {
    for command in [
        "aws --color off ec2 terminate-instances",
        "aws --a --b 1 --c 2 --d ec2 --e 3 terminate-instances",
        "aws --a 1 --b 1 --c 1 --d 1 --e 1 --f 1 --g 1 --h 1 ec2 terminate-instances",
        "aws --profile s3 s3 rm --recursive s3://a",
        "kubectl delete --cluster prod pvc a",
        "kubectl --context exec delete pvc a",
        "kubectl -n delete delete pvc a",
        "rclone sync --log-level INFO a r:b",
        "redis-cli --cacertdir d flushall",
        "sudo --unlisted value terraform destroy",
        "docker run --shm-size 1g node redis-cli flushall",
        "uv run --color never npx --cache d cdk destroy",
    ] {
        assert!(has_hazard(&parse_argv(command)), "{command}");
    }
}

#[test]
fn nested_launchers_follow_one_launcher_per_level() {
    let effects = catalog::read_effects("sudo", &parse_argv(&"-x sudo ".repeat(50)));
    assert_eq!(effects.child_commands.len(), 1);
}

#[test]
fn help_forms_report_no_hazard() {
    for command in [
        "az group delete -h",
        "az group delete -h -n a",
        "gcloud help compute instances delete",
        "aws s3 rb help",
        "terraform -h destroy",
        "kubectl delete ns a -h",
        "docker volume rm a -h",
        "git push -f -h",
    ] {
        assert!(!has_hazard(&parse_argv(command)), "{command}");
    }
}

#[test]
fn help_word_as_value_preserves_hazard() {
    for command in [
        "dropdb -h host app",
        "dropdb help",
        "rsync -a --delete a/ h:b -h",
        "git push -f -o -h",
        "kubectl delete ns help",
        "aws rds delete-db-instance --db-instance-identifier help",
    ] {
        assert!(has_hazard(&parse_argv(command)), "{command}");
    }
}

#[test]
fn checked_versions_contain_release_number() {
    let entries = build_partial_entries();
    for versions in entries.filter_map(|entry| entry.checked_versions) {
        assert!(
            versions.contains(|c: char| c.is_ascii_digit()),
            "no release number in `{versions}`"
        );
    }
}
