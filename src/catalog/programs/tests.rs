//! Runs the examples of every entry, and checks the effects that the grant verifier relies on.

use crate::catalog::spec::option_check::{DeclaredOptions, SHARED_QUERY_OPTIONS};
use crate::catalog::spec::program::ExpectedResult;
use crate::catalog::*;

/// Splits `command` at whitespace outside single quotes. `GLOB` denotes a glob match, and `NAMES`
/// denotes file names from `xargs` or `find`.
pub(super) fn parse_argv(command: &str) -> Vec<Arg> {
    let mut words = Vec::new();
    for (index, piece) in command.split('\'').enumerate() {
        if index % 2 == 1 {
            words.push(Arg::from_literal(piece));
            continue;
        }
        words.extend(piece.split_ascii_whitespace().map(|word| match word {
            "GLOB" => Arg::new("match.txt", ArgOrigin::GlobMatch),
            "NAMES" => Arg::new(Placeholder::ListedEntry, ArgOrigin::Supplied),
            _ => Arg::from_literal(word),
        }));
    }
    words
}

fn read_verified_effects(argv: &[Arg]) -> Result<CommandEffects, UnverifiedReason> {
    super::read_effects(&argv[0].text, &argv[1..]).into_verified()
}

fn read_declared_command(forms: &str, command: &str) -> Result<CommandEffects, UnverifiedReason> {
    let words = parse_argv(command);
    crate::catalog::analyze_declared_program(forms, &words[0].text, &words[1..])
}

fn expect_child_command(command: &str) -> ChildCommand {
    expect_effects(command).child_commands.remove(0)
}

fn has_find_action(arguments: &str) -> bool {
    find::FindCommand::parse(&parse_argv(arguments))
        .unwrap()
        .has_action()
}

fn expect_effects(command: &str) -> CommandEffects {
    read_verified_effects(&parse_argv(command))
        .unwrap_or_else(|refusal| panic!("{command}: {refusal}"))
}

/// Formats each effect in `effects` as its `Debug` text without quotes.
fn format_effects(effects: CommandEffects) -> String {
    let texts = effects.side_effects.iter().map(|effect| match effect {
        Effect::Print(listing) => format!("Print({})", listing.roots.join(" ")),
        Effect::PrintTracked(_) => "PrintTracked".into(),
        _ => format!("{effect:?}").replace('"', ""),
    });
    texts.collect::<Vec<_>>().join(" ")
}

fn expect_listing(command: &str) -> Listing {
    match expect_effects(command).output {
        Output::FileNames(listing) => listing,
        other => panic!("{command}: {other:?}"),
    }
}

#[test]
fn entry_examples_have_expected_results() {
    let mut failures = Vec::new();
    for entry in super::iter_complete_families().flat_map(|(_, entries)| entries) {
        let name = entry.names.iter().next().unwrap();
        let subcommand = entry.subcommand.split('|').next().unwrap();
        assert!(
            !entry.examples.is_empty(),
            "{name} {subcommand} has no example"
        );
        for &(expected, examples) in &entry.examples {
            for example in examples.split(";;") {
                let command = format!("{name} {subcommand} {example}");
                match (expected, read_verified_effects(&parse_argv(&command))) {
                    (ExpectedResult::Safe, Ok(_)) | (ExpectedResult::Unverified, Err(_)) => {}
                    (ExpectedResult::Unsafe, Err(UnverifiedReason::Unsafe(_))) => {}
                    (_, actual) => {
                        failures.push(format!("{command}: expected {expected:?}, got {actual:?}"))
                    }
                }
            }
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn family_program_list_matches_entry_names() {
    let mut granted_names = std::collections::BTreeSet::new();
    for family in super::FAMILIES {
        let entries = (family.build_entries)();
        let entry_names: std::collections::BTreeSet<_> = entries
            .iter()
            .flat_map(|entry| entry.names.iter())
            .collect();
        assert_eq!(entry_names, family.programs.words.iter().collect());
        if family.get_grant_group().is_some() {
            for name in entry_names {
                assert!(
                    granted_names.insert(name),
                    "{name} is in two complete families"
                );
            }
        }
    }
}

#[test]
fn entry_options_are_unique() {
    let mut repeated = Vec::new();
    for entry in super::iter_complete_families().flat_map(|(_, entries)| entries) {
        let mut seen = std::collections::HashSet::new();
        let options = entry.options.iter().flat_map(|(.., list)| list.iter());
        let names = options.map(|option| option.split('=').next().unwrap());
        repeated.extend(
            names
                .filter(|name| !seen.insert(*name))
                .map(|name| (entry.names.to_string(), entry.subcommand, name)),
        );
    }
    assert_eq!(repeated, []);
}

#[test]
fn shared_query_options_are_declared() {
    let entries = super::FAMILIES
        .iter()
        .flat_map(|family| (family.build_entries)());
    let declared: Vec<_> = entries
        .flat_map(|entry| DeclaredOptions::from_entry(&entry).names)
        .collect();
    for (program, options) in SHARED_QUERY_OPTIONS {
        for option in options.iter() {
            assert!(
                declared.contains(&option),
                "no entry declares `{option}`, listed for `{program}`"
            );
        }
    }
}

#[test]
fn path_arguments_are_reported_as_effects() {
    for (command, expected) in [
        ("cat a - GLOB NAMES", "Read(a) Read(-) Read(match.txt)"),
        ("head a -n ../b", "Read(a) Read(-n) Read(../b)"),
        ("tail -b ../a", "Read(../a)"),
        ("ls -I ../a", "Read(.) Read(../a)"),
        ("grep /a/", ""),
        ("grep -r a --include=*.rs", "Read(.) Print(.)"),
        ("grep -f ../p a", "Read(../p) Read(a) Print(a)"),
        ("grep --context 1 ../a", "Read(../a) Print(../a)"),
        ("rg a -g !b -t json", "Read(.) Print(.)"),
        ("rg --files -g .env src", "Read(src)"),
        ("jq --rawfile a ../b . c", "Read(../b) Read(c)"),
        ("awk 1 a=b ./c=d", "Read(./c=d)"),
        ("diff a -", "ReadFollowingSymlinks(a)"),
        ("[ -f a -a b -nt c ]", "Read(a) Read(b) Read(c)"),
        ("find -newer ../a", "Read(.) Read(../a)"),
        ("rm a", "Unlink(a)"),
        ("rm -r a", "Remove(a)"),
        ("tee -a a", "Append(a)"),
        ("touch a -r b", "Read(b) Create(a) Create(-r) Create(b)"),
        (
            "git show HEAD:a",
            "ProjectConfiguration Read(HEAD:a) Read(a) ReadFromRoot(a)",
        ),
        (
            "git ls-files -X a b",
            "ProjectConfiguration Read(a) ReadFromRoot(a) Read(b)",
        ),
        (
            "git log -L1,2:a",
            "ProjectConfiguration Read(a) PrintTracked",
        ),
        (
            "git diff -- *.rs :!b",
            "ProjectConfiguration Read(*.rs) Read(:!b) PrintTracked",
        ),
        ("git grep /a/", "ProjectConfiguration Read(.) PrintTracked"),
        (
            "git grep --not ../a",
            "ProjectConfiguration Read(../a) PrintTracked",
        ),
        ("fd ../a", "Read(../a) Read(.)"),
        ("base64 -i ../a", "Read(../a)"),
        ("node -v", "ProjectConfiguration"),
        (
            "mv a b",
            "Remove(a) CopyOrMove { source: a, destination: ExactOrInside(b) }",
        ),
        (
            "cp -t d a",
            "Read(a) CopyOrMove { source: a, destination: Inside(d) }",
        ),
        (
            "cp -r a/. d",
            "Read(a/.) CopyOrMove { source: a/., destination: Exact(d) }",
        ),
        (
            "cp --parents a/b d/",
            "Read(a/b) CopyOrMove { source: a/b, destination: Exact(d/a/b) }",
        ),
    ] {
        assert_eq!(
            format_effects(expect_effects(command)),
            expected,
            "{command}"
        );
    }
}

#[test]
fn find_expression_filters_listed_names() {
    use TruthValue::{Maybe, No, Yes};
    for (expression, expected) in [
        ("-name a", Yes),
        ("-name b -o -iname A", Yes),
        ("-name a -prune -o -print", No),
        ("! ! -name b", No),
        ("! -name a -o -print", Yes),
        ("-print -name b", Yes),
        ("-name {a,b}", No),
        ("-name [A-Z]", Maybe),
        ("-name [[:alpha:]]", Maybe),
        ("! -regex a", Maybe),
        ("-regex a -name b", No),
    ] {
        let evaluate_test = &mut |test: &EntryTest| {
            if let EntryTest::Name(glob) = test {
                glob.matches("a")
            } else {
                Maybe
            }
        };
        assert_eq!(
            expect_listing(&format!("find . {expression}"))
                .output_filter
                .evaluate(evaluate_test),
            expected,
            "{expression}"
        );
    }
    assert!(expect_listing("find . -type f").excludes_symlinks());
    assert!(!expect_listing("find . -type f -o -name a").excludes_symlinks());
}

#[test]
fn listing_and_record_output_require_default_format() {
    assert_eq!(
        expect_listing("ls src").path_style,
        ListingPathStyle::Entries
    );
    assert_eq!(
        expect_listing("grep -rl --null a src").separator,
        Separator::Nul
    );
    assert_eq!(
        expect_effects("sort -uz").output,
        Output::SameRecords(Separator::Nul)
    );
    for command in ["head -3", "tail -n +2", "grep -v a", "uniq", "tac"] {
        assert_eq!(
            expect_effects(command).output,
            Output::SameRecords(Separator::Newline),
            "{command}"
        );
    }
    for command in [
        "ls -l",
        "ls -a",
        "find . -printf %f",
        "find . -print -print0",
        "grep -l a",
        "grep -l --label=x a -",
        "grep a",
        "grep -vo a",
        "head -c 3",
        "sort f",
        "uniq -c",
    ] {
        assert!(
            matches!(
                expect_effects(command).output,
                Output::Text | Output::Summary
            ),
            "{command}"
        );
    }
}

#[test]
fn wrappers_return_child_commands() {
    assert_eq!(expect_child_command("xargs").argv, parse_argv("echo NAMES"));
    assert_eq!(
        expect_child_command("xargs -I{} grep a {} b").argv,
        parse_argv("grep a NAMES b")
    );
    assert_eq!(
        expect_child_command("xargs -0 wc").argument_source,
        ArgumentSource::Stdin(Separator::Nul)
    );
    assert_eq!(
        expect_child_command("find . -exec wc {} +").argv,
        parse_argv("wc NAMES")
    );
    assert_eq!(
        expect_child_command("timeout 5 sort -o f").argv,
        parse_argv("sort -o f")
    );
    assert_eq!(
        expect_child_command("env A=b=c ls").environment,
        [("A".into(), "b=c".into())]
    );
    assert_eq!(expect_effects("find a -delete").group, ProgramGroup::Writes);
}

#[test]
fn find_delete_traverses_pruned_directories() {
    let deleted = expect_deleted_listing(". -name a -prune -o -type f -delete");
    assert_eq!(
        deleted.descend_filter.evaluate(&mut |_| TruthValue::Yes),
        TruthValue::Yes
    );
    assert_eq!(
        deleted.output_filter.evaluate(&mut |_| TruthValue::Yes),
        TruthValue::No
    );
    assert!(deleted.excludes_symlinks());
}

#[test]
fn find_distinguishes_actions_from_values() {
    assert!(
        has_find_action("-L . -fls f")
            && has_find_action(". -okdir a ';'")
            && has_find_action("-delete")
    );
    assert!(!has_find_action(". -name -exec -ls"));
    assert!(find::FindCommand::parse(&parse_argv(&"( ".repeat(100_000))).is_err());
}

#[test]
fn declared_unsafe_forms_are_rejected() {
    for command in [
        "x --out=f",
        "x -uo f",
        "x -run",
        "x a b",
        "x a -- -b",
        "x -T -- -o",
    ] {
        assert!(
            matches!(
                read_declared_command("--output -o -run pos:2", command),
                Err(UnverifiedReason::Unsafe(_))
            ),
            "{command}"
        );
    }
    for (forms, command) in [
        ("", "x"),
        ("pos:2", "x NAMES"),
        ("pos:2", "x GLOB"),
        ("o", "x"),
        ("none", "sed 'w f'"),
    ] {
        assert!(
            read_declared_command(forms, command).is_err(),
            "{forms}: {command}"
        );
    }
    assert_eq!(
        format_effects(read_declared_command("none", "x a --b=c -de/f").unwrap()),
        "Read(a) Read(c) Read(e/f) Read(/f) Print(a)"
    );
    assert_eq!(
        format_effects(read_declared_command("-o", "x --long").unwrap()),
        "Read(.) Print()"
    );
}

#[test]
fn git_accepts_only_safe_global_options() {
    let git_effects = expect_effects("git --no-pager -C src --no-optional-locks ls-files");
    assert_eq!(
        (
            git_effects.group,
            git_effects.directory.as_deref(),
            git_effects.output
        ),
        (ProgramGroup::Git, Some("src"), Output::Text)
    );
    assert_eq!(expect_listing("git ls-files *.rs src").roots, ["src", "."]);
    assert_eq!(expect_effects("git --version").group, ProgramGroup::Git);
    for command in [
        "git -c a=b log",
        "git --git-dir=g commit",
        "git -p log",
        "git -C a -C b log",
        "git -C GLOB log",
    ] {
        assert!(
            matches!(
                read_verified_effects(&parse_argv(command)),
                Err(UnverifiedReason::Unsafe(_) | UnverifiedReason::Unknown(_))
            ),
            "{command}"
        );
    }
}

#[test]
fn command_without_entry_is_unlisted() {
    for command in [
        "frob",
        "git",
        "git commit -m a",
        "git -C src push",
        "git stash -u",
        "git worktree add a",
        "git remote -v add -f a b",
        "git submodule update --init",
        "gh pr merge 1",
        "cargo test",
        "npm ls --frob",
        "python3 --version a.py",
    ] {
        assert_eq!(
            read_verified_effects(&parse_argv(command)),
            Err(UnverifiedReason::Unlisted),
            "{command}"
        );
    }
    assert!(
        has_complete_entry("git")
            && has_complete_entry("[[")
            && !has_complete_entry("frob")
            && !has_complete_entry("")
    );
}

#[test]
fn remote_queries_are_in_network_group() {
    for command in ["gh pr list", "npm view a"] {
        assert_eq!(
            expect_effects(command).group,
            ProgramGroup::Network,
            "{command}"
        );
    }
    assert_eq!(expect_effects("npm ls").group, ProgramGroup::Toolchains);
}

fn expect_deleted_listing(arguments: &str) -> Listing {
    match expect_effects(&format!("find {arguments}"))
        .side_effects
        .remove(0)
    {
        Effect::RemoveListed(listing) => *listing,
        other => panic!("{arguments}: {other:?}"),
    }
}
