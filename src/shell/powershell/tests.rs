//! Tests of the PowerShell parser, one per construct.

use proptest::prelude::*;

use super::*;
use crate::shell::{
    Command, CommandKind, Descriptor, ListOperator, LoopKind, MAX_DEPTH, ParseErrorKind, PartKind,
    RedirectOperator, StatementList, WordPart,
};

/// Appends the words of each simple command in `list` to `commands`, with `?` for a non-literal
/// word.
fn collect_commands(list: &StatementList, commands: &mut Vec<String>) {
    for command in list
        .iter()
        .flat_map(|statement| &statement.pipelines)
        .flat_map(|pipeline| &pipeline.commands)
    {
        match &command.kind {
            CommandKind::Simple(simple) => {
                let values: Vec<_> = simple
                    .words
                    .iter()
                    .map(|word| word.as_literal().unwrap_or("?"))
                    .collect();
                commands.push(values.join("·"));
                simple
                    .words
                    .iter()
                    .for_each(|word| collect_nested_commands(&word.parts, commands));
            }
            CommandKind::Opaque { words, body } => {
                words
                    .iter()
                    .for_each(|word| collect_nested_commands(&word.parts, commands));
                collect_commands(body, commands);
            }
            CommandKind::Loop { branch, .. } => {
                collect_commands(&branch.condition, commands);
                collect_commands(&branch.body, commands);
            }
            other => panic!("expected a PowerShell command kind, found {other:?}"),
        }
    }
}

fn collect_nested_commands(parts: &[WordPart], commands: &mut Vec<String>) {
    for part in parts {
        match &part.kind {
            PartKind::Substitution { body, .. } => collect_commands(body, commands),
            PartKind::Interpolated(parts)
            | PartKind::HereString { parts, .. }
            | PartKind::Opaque { parts, .. } => collect_nested_commands(parts, commands),
            _ => {}
        }
    }
}

#[track_caller]
fn assert_commands(source: &str, expected: &[&str]) {
    let script = parse_script(source);
    assert_eq!(script.parse_error, None, "{source}");
    let mut commands = Vec::new();
    collect_commands(&script.body, &mut commands);
    assert_eq!(commands, expected, "{source}");
}

fn get_first_command(script: &Script) -> &Command {
    &script.body[0].pipelines[0].commands[0]
}

fn get_first_command_words(script: &Script) -> &[Word] {
    match &get_first_command(script).kind {
        CommandKind::Simple(simple) => &simple.words,
        other => panic!("expected a simple command, found {other:?}"),
    }
}

#[test]
fn doubled_quote_escapes_and_backslash_is_literal() {
    assert_commands(
        r#"echo 'it''s; $x' "a""b`"; c" a'b c'd '' """#,
        &[r#"echo·it's; $x·a"b"; c·ab cd··"#],
    );
    assert_commands(r#"echo "a\"; git stash"#, &[r"echo·a\", "git·stash"]);
    assert_commands("echo 'a`'; b", &["echo·a`", "b"]);
}

#[test]
fn typographic_quotes_delimit_strings() {
    assert_commands("echo ‘a; b' „c; d” 'e’’f’; g", &["echo·a; b·c; d·e’f", "g"]);
    let text = "a’; b ‘c'";
    assert_commands(
        &format!("echo {}", Shell::PowerShell.quote_word(text)),
        &[&format!("echo·{text}")],
    );
}

#[test]
fn here_string_parses_as_single_value() {
    assert_commands(
        "echo @'\ngit stash; '@ $x\n'@ | b",
        &["echo·git stash; '@ $x", "b"],
    );
    assert_commands("echo @\" \r\na`t\"b\"\r\n  \"@ c", &["echo·a\t\"b\"·c"]);
    assert_commands("echo @'\n'@ @\"\n$x\n\"@", &["echo··?"]);
    assert_eq!(parse_script("@'\na\n'@ | git commit -F -").body.len(), 1);
}

#[test]
fn here_string_requires_newline_and_terminator() {
    assert_commands("echo @'a'@; b", &["echo·@a@", "b"]);
    assert_commands("echo @'\na'; b", &["echo·@\na", "b"]);
}

#[test]
fn comment_starts_only_at_token_boundary() {
    let source = "a b#c # it's\nd;#e\nf<# g\n; h #>i";
    assert_commands(source, &["a·b#c", "d", "f·i"]);
    let script = parse_script(source);
    let comments: Vec<_> = script
        .comments
        .iter()
        .map(|span| script.get_text(*span))
        .collect();
    assert_eq!(comments, ["# it's", "#e", "<# g\n; h #>"]);
}

#[test]
fn backtick_escapes_character_or_continues_line() {
    assert_commands(
        "rm trac`ked.md a` b `;c`|d `'e `$f",
        &["rm·tracked.md·a b·;c|d·'e·$f"],
    );
    assert_commands("git `\n stash `\r\n pop", &["git·stash·pop"]);
    assert_commands("echo \"a`n\" `u{e9} a`", &["echo·a\n·é·a`"]);
}

#[test]
fn separators_split_statements_chains_and_pipelines() {
    let script = parse_script("a | b && c ||\n d; e\r\nf &\ng\n  | h");
    let get_pipeline_structure = |index: usize| -> Vec<_> {
        script.body[index]
            .pipelines
            .iter()
            .map(|pipeline| (pipeline.list_operator, pipeline.commands.len()))
            .collect()
    };
    assert_eq!(
        get_pipeline_structure(0),
        [
            (ListOperator::First, 2),
            (ListOperator::And, 1),
            (ListOperator::Or, 1)
        ]
    );
    assert_eq!(get_pipeline_structure(3), [(ListOperator::First, 2)]);
    assert_eq!(
        script
            .body
            .iter()
            .map(|statement| statement.is_background)
            .collect::<Vec<_>>(),
        [false, false, true, false]
    );
    assert_eq!(script.get_text(script.body[0].span), "a | b && c ||\n d");
}

#[test]
fn redirect_has_descriptor_and_target() {
    let script = parse_script("a >x 2>> 'y z' *> $null 2>&1 b<c");
    let redirects: Vec<_> = get_first_command(&script)
        .redirects
        .iter()
        .map(|redirect| {
            (
                redirect.descriptor,
                redirect.operator,
                redirect.target.as_literal(),
            )
        })
        .collect();
    assert_eq!(
        redirects,
        [
            (Descriptor::Default, RedirectOperator::Write, Some("x")),
            (Descriptor::Number(2), RedirectOperator::Append, Some("y z")),
            (Descriptor::All, RedirectOperator::Write, None),
            (
                Descriptor::Number(2),
                RedirectOperator::Duplicate,
                Some("1")
            ),
        ]
    );
    assert_commands(&script.source, &["a·b<c"]);
}

#[test]
fn word_with_expansion_has_no_literal_value() {
    assert_commands(
        "echo $a \"$env:B/c\" ${d e} x$(f) @rest $ a$ \"$\"",
        &["echo·?·?·?·?·?·$·a$·$"],
    );
    let script = parse_script("echo $env:PATH/x");
    assert!(
        matches!(&get_first_command_words(&script)[1].parts[0].kind, PartKind::Parameter { name, .. } if name == "env:PATH")
    );
}

#[test]
fn call_and_dot_operators_parse_as_words() {
    assert_commands(
        r"& 'a b' c; &git d; . .\e.ps1; .\f.ps1",
        &["&·a b·c", "&·git·d", r".·.\e.ps1", r".\f.ps1"],
    );
}

#[test]
fn bracketed_command_requires_preceding_separator() {
    assert_commands(
        "try { Start-Process x } finally { a; b }",
        &["try·?·finally·?", "b"],
    );
    assert_commands("if($x){\n a }else{ b | c }", &["if·?·?·else·?", "a", "c"]);
    assert_commands(
        "echo $(a; b) @(c) \"$(d \"x;\"; e)\"",
        &["echo·?·?·?", "b", "e"],
    );
    assert_commands("echo @{ a = 1; rm = 'x'; b=c d }", &["echo·?", "c·d"]);
}

#[test]
fn expression_is_opaque_and_assigned_command_is_parsed() {
    assert_commands("'git stash' | a; 1..3; $x.Trim('a'); 7z x", &["a", "7z·x"]);
    assert_commands(
        "$x = git stash | a; [int]$y+=b c; $z = 'd'",
        &["git·stash", "a", "b·c"],
    );
}

#[test]
fn loop_contains_condition_and_body_commands() {
    for (source, expected) in [
        ("While (Test-Path x) { sleep 1 }", LoopKind::While),
        ("do{sleep 1}while(Test-Path x)", LoopKind::While),
        ("do {\n sleep 1\n}\nUNTIL (Test-Path x)", LoopKind::Until),
    ] {
        assert_commands(source, &["Test-Path·x", "sleep·1"]);
        assert!(
            matches!(get_first_command(&parse_script(source)).kind, CommandKind::Loop { loop_kind, .. } if loop_kind == expected)
        );
    }
    assert_commands("docker ps; do-it", &["docker·ps", "do-it"]);
}

#[test]
fn only_unquoted_comma_separates_elements() {
    let script = parse_script("rm a,'b,c',d`,e,$f,(g,h),");
    let elements = split_array_elements(&script, &get_first_command_words(&script)[1]);
    let parsed_elements: Vec<_> = elements
        .iter()
        .map(|element| (script.get_text(element.span), element.as_literal()))
        .collect();
    assert_eq!(
        parsed_elements,
        [
            ("a", Some("a")),
            ("'b,c'", Some("b,c")),
            ("d`,e", Some("d,e")),
            ("$f", None),
            ("(g,h)", None)
        ]
    );
    assert_commands("rm a,\n  b", &["rm·a,·b"]);
}

#[test]
fn parse_error_retains_preceding_statements() {
    for invalid_source in [
        "b 'c",
        "b \"c",
        "b { c",
        "b )",
        "b <# c",
        "b >",
        "b |",
        "${b",
        "while (b) c",
    ] {
        let script = parse_script(&format!("a; {invalid_source}"));
        assert!(!script.body.is_empty(), "{invalid_source}");
        assert_eq!(
            script.parse_error.map(|error| error.span.end),
            Some(script.source.len()),
            "{invalid_source}"
        );
    }
}

#[test]
fn nesting_is_capped() {
    assert_eq!(
        parse_script(&format!(
            "{}{}",
            "(".repeat(MAX_DEPTH),
            ")".repeat(MAX_DEPTH)
        ))
        .parse_error,
        None
    );
    for opener in ["(", "{", "\"$(", "@{a=", "$a=", "do{", "while("] {
        assert_eq!(
            parse_script(&opener.repeat(50_000))
                .parse_error
                .map(|error| error.kind),
            Some(ParseErrorKind::TooDeep),
            "{opener}"
        );
    }
}

proptest! {
    #![proptest_config(crate::shell::create_seeded_config())]

    #[test]
    fn arbitrary_text_parses_with_spans_on_character_boundaries(
        source in r#"(do|while|@'\n|\n'@|@"\n|\n"@|`u\{|[aé2 \n\r'"`$@(){};|&<>#,=.:*]){0,24}"#
    ) {
        let script = parse_script(&source);
        for command in script.body.iter().flat_map(|statement| &statement.pipelines).flat_map(|pipeline| &pipeline.commands) {
            prop_assert!(!script.get_text(command.span).is_empty());
            if let CommandKind::Simple(simple) = &command.kind {
                for word in &simple.words {
                    let source_text: String = word.parts.iter().map(|part| script.get_text(part.span)).collect();
                    prop_assert_eq!(source_text, script.get_text(word.span));
                    prop_assert!(split_array_elements(&script, word).iter().all(|element| word.span.contains(element.span)));
                }
            }
        }
    }
}
