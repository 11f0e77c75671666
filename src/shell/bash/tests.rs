use crate::shell::*;

/// Returns the comma-joined words of each simple command in `source`, with `?` for a non-literal
/// word.
fn parse_command_words(source: &str) -> Vec<String> {
    let script = Shell::Bash.parse_script(source);
    assert_eq!(script.parse_error, None, "{source}");
    script
        .collect_commands()
        .iter()
        .map(|context| {
            context
                .get_words()
                .iter()
                .map(|word| word.as_literal().unwrap_or("?"))
                .collect::<Vec<_>>()
                .join(",")
        })
        .filter(|words| !words.is_empty())
        .collect()
}

#[test]
fn parsed_commands_and_words_match_bash() {
    let rows: &[(&str, &[&str])] = &[
        (
            "a b; c && d || e | f |& g & h",
            &["a,b", "c", "d", "e", "f", "g", "h"],
        ),
        (
            "'g'it st\\ash \"a b\" $'\\x2do\\n' ''",
            &["git,stash,a b,-o\n,"],
        ),
        ("ls\n\\touch m", &["ls", "touch,m"]),
        ("l\\\ns \\\n -l &\\\n& pwd", &["ls,-l", "pwd"]),
        ("ls a#b ''# #'\ntouch m #'", &["ls,a#b,#", "touch,m"]),
        ("ls # \\\ntouch m", &["ls", "touch,m"]),
        ("if a; then b; fi; c d\\", &["a", "b", "c,d"]),
        ("if a; then b \\\\; fi\\", &["a", "b,\\"]),
        (
            "ls \\'; t; ls '\\'; t; ls \"'\"",
            &["ls,'", "t", "ls,\\", "t", "ls,'"],
        ),
        ("echo $'\\''; t", &["echo,'", "t"]),
        (
            "echo \"\\$x \\a $\" a\rb c\u{a0}d",
            &["echo,$x \\a $,a\rb,c\u{a0}d"],
        ),
        ("A=1 B=\"x y\" env C=2", &["env,C=2"]),
        ("a=(1 $(b) 3); declare c=(4)", &["b", "declare,?"]),
        (
            "echo \"$(a \"$(b)\")\" `c` <(d) >(e) ${x:-$(f)} $((1+$(g)))",
            &["echo,?,?,?,?,?,?", "a,?", "b", "c", "d", "e", "f", "g"],
        ),
        (
            "if a; then b; elif c; then d; else e; fi",
            &["a", "b", "c", "d", "e"],
        ),
        (
            "for x in do done; do a; done; for ((i=0;i<2;i++)); do b; done",
            &["a", "b"],
        ),
        (
            "until a\ndo b\ndone > f; while ! time -p c; do echo done; done",
            &["a", "b", "c", "echo,done"],
        ),
        (
            "case $x in a|b) c;; (d) e ;& *) ;; esac; echo $(case a in a) f;; esac)",
            &["c", "e", "echo,?", "f"],
        ),
        (
            "f() { a; }; function g { b; }; ls () ( c )",
            &["a", "b", "c"],
        ),
        (
            "[[ -f a && (b < c) ]] && d; ((x++)); ((e); f)",
            &["d", "e", "f"],
        ),
        ("a>b 2>&1 <c 3<>d &>e &>>f >|g >&h <<<i {fd}>j k", &["a,k"]),
        (
            "cat <<A <<-'B'; x\n$(y)\nA\n\t$(no)\n\tB\nz",
            &["cat", "y", "x", "z"],
        ),
        ("cat <<EOF\nEO\\\nF\nt\nEOF", &["cat", "t", "EOF"]),
        ("cat <<'E'OF\nEOF\nt", &["cat", "t"]),
        ("cat <<\\EOF | head\nls '\nEOF\nt", &["cat", "head", "t"]),
        ("cat <<EOF\r\nEOF\nEOF\r\nt", &["cat", "t"]),
        (
            "git commit -m \"$(cat <<'EOF'\nit's (a) \"fix\"\nEOF\n)\" && t",
            &["git,commit,-m,?", "cat", "t"],
        ),
        ("x=$(cat <<EOF\na\nEOF); t", &["cat", "t"]),
        ("coproc t; select x in a; do u; done", &["t", "u"]),
    ];
    for (source, expected) in rows {
        assert_eq!(parse_command_words(source), *expected, "{source}");
    }
}

#[test]
fn syntax_error_retains_preceding_statements() {
    for tail in [
        "echo 'x",
        "echo \"x",
        "echo $(x",
        "echo `x",
        "if x; then",
        "x |",
        "x &&",
        "fi",
        ")",
        "ls *.md(e:x:)",
        "; x",
        "x >",
    ] {
        let script = Shell::Bash.parse_script(&format!("ls\n{tail}"));
        assert_eq!(
            (
                script.body.len(),
                script.parse_error.map(|error| error.span.start)
            ),
            (1, Some(2)),
            "{tail}"
        );
    }
}

#[test]
fn nesting_is_capped_in_every_construct() {
    for opener in [
        "$(",
        "( ",
        "(",
        "{ ",
        "\"$(",
        "${x:-",
        "if ",
        "f() ",
        "coproc ",
        "$((",
        "<(",
        "a=(",
        "cat <<E\n$(",
    ] {
        let error = Shell::Bash.parse_script(&opener.repeat(10_000)).parse_error;
        assert_eq!(
            error.map(|error| error.kind),
            Some(ParseErrorKind::TooDeep),
            "{opener}"
        );
    }
    assert_eq!(
        Shell::Bash
            .parse_script(&format!(
                "{}a{}",
                "$(".repeat(MAX_DEPTH),
                ")".repeat(MAX_DEPTH)
            ))
            .parse_error,
        None
    );
}

#[test]
fn shell_dependent_syntax_records_dialect_ambiguity() {
    let ambiguous_sources = [
        "ls >! f",
        "echo $~x",
        "echo $x[1]",
        "echo $x:h",
        "ls 10>f",
        "cat <1-2>f",
        "echo $\\\nx",
        "cat <<E",
        "echo $\"a\"",
    ];
    for source in ambiguous_sources.into_iter().chain([
        "echo `a \\`b\\``",
        "echo $(cat <<'E'\n1) a\nE\n)",
        "echo $(a # )\n)",
        "ls \\",
        "ls\\",
        "ls;\\",
        "ls\n\\",
        "ls 2>&1\\",
        "(ls)\\",
        "if a; then b; fi\\",
        "echo $a\\",
        "echo 'a'\\",
    ]) {
        assert!(
            !Shell::Bash
                .parse_script(source)
                .dialect_ambiguities
                .is_empty(),
            "{source}"
        );
    }
    for source in [
        "echo \"$x: a$\" 2>&1",
        "ls \\\n -l",
        "echo $(cat <<'E'\nfix(a): b\nE\n)",
    ] {
        assert_eq!(
            Shell::Bash.parse_script(source).dialect_ambiguities,
            [],
            "{source}"
        );
    }
}
