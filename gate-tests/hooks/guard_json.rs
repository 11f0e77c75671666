//! Tests `--guard-json`.

use serde_json::json;

use crate::support::Repo;

#[track_caller]
fn run_guard_json(repo: &Repo, args: &[&str], stdin: impl ToString) -> String {
    let output = repo.run_gate_with_stdin(&[&["--guard-json"], args].concat(), stdin.to_string());
    assert_eq!((output.code, &*output.stderr), (0, ""), "{args:?}");
    output.stdout
}

#[test]
fn field_prints_only_scalars() {
    let repo = Repo::new();
    repo.write_knobs("a malformed knob file is never read");
    let payload = json!({ "a": { "s": "x\r\n'y", "n": 1.5, "f": false, "z": null, "k.]\"": [7, [8, true]] } });
    for (path, expected) in [
        (".a.s", "x\r\n'y\n"),
        (".a.n", "1.5\n"),
        (".a.f", "false\n"),
        (r#"."a"."k.]\""[0]"#, "7\n"),
        (r#".a["k.]\""][-1][1]"#, "true\n"),
    ] {
        assert_eq!(
            run_guard_json(&repo, &["field", path], &payload),
            expected,
            "{path}"
        );
    }
    let list = r#".a["k.]\""]"#;
    let [past_end, before_start, key_on_array] =
        ["[2]", "[-3]", ".s"].map(|step| format!("{list}{step}"));
    for path in [
        ".",
        ".a",
        ".a.z",
        ".b",
        ".a[0]",
        "a.s",
        ".a.s.",
        ".a | .s",
        r#"["a"].s"#,
        "",
        list,
        &past_end,
        &before_start,
        &key_on_array,
    ] {
        assert_eq!(
            run_guard_json(&repo, &["field", path], &payload),
            "",
            "{path}"
        );
    }
    assert_eq!(run_guard_json(&repo, &["field", "."], "\"top\""), "top\n");
    assert_eq!(run_guard_json(&repo, &["field", ".a"], "{"), "");
    assert_eq!(
        run_guard_json(&repo, &["field-or-empty", ".a.f"], &payload),
        ""
    );
    assert_eq!(
        run_guard_json(&repo, &["field-or-empty", ".a.n"], &payload),
        "1.5\n"
    );
}

#[test]
fn view_uses_parser_of_payload_shell() {
    let repo = Repo::new();
    let bash = repo.build_payload(
        "Bash",
        "git commit -m 'a' -F - \"b\" <<EOF\ngit stash\nEOF\n\n",
    );
    for view in [&["view", "sq dq hd"][..], &["view", "sq", "dq", "hd"]] {
        assert_eq!(
            run_guard_json(&repo, view, &bash),
            "git commit -m SQ -F - DQ <<EOF\nHD\nEOF\n"
        );
    }
    let powershell = repo.build_payload("PowerShell", "echo 'a''b' \"c\\\" # d");
    assert_eq!(
        run_guard_json(&repo, &["view", "sq dq hd"], powershell),
        "echo SQ DQ  \n"
    );
    for (tool, command) in [("Read", "ls"), ("Bash", "\n"), ("Bash", "ls \x01")] {
        assert_eq!(
            run_guard_json(&repo, &["view", "raw"], repo.build_payload(tool, command)),
            ""
        );
    }
}

#[test]
fn allow_entries_prints_strings_from_valid_file() {
    let repo = Repo::new();
    repo.write(
        "s.json",
        "\u{feff}{\"permissions\":{\"allow\":[\"Bash(ls)\",3,\"Read\"]}}\r\n",
    );
    assert_eq!(
        run_guard_json(&repo, &["allow-entries", "s.json"], ""),
        "Bash(ls)\nRead\n"
    );
    for file in ["absent.json", "tracked.md", "src"] {
        assert_eq!(run_guard_json(&repo, &["allow-entries", file], ""), "");
    }
}

fn format_response(keys: &str) -> String {
    format!("{{\"hookSpecificOutput\":{{\"hookEventName\":\"PreToolUse\",{keys}}}}}\n")
}

#[test]
fn responses_escape_operands() {
    let repo = Repo::new();
    let grant = r#""permissionDecision":"allow","permissionDecisionReason":"r""#;
    assert_eq!(
        run_guard_json(&repo, &["advise", "--a \"b\"\n"], ""),
        format_response(r#""additionalContext":"--a \"b\"\n""#)
    );
    assert_eq!(
        run_guard_json(&repo, &["allow", "r"], ""),
        format_response(grant)
    );
    let format_rewrite =
        |input: &str| format_response(&format!(r#"{grant},"updatedInput":{input}"#));
    assert_eq!(
        run_guard_json(&repo, &["rewrite", "ls", "r"], ""),
        format_rewrite(r#"{"command":"ls"}"#)
    );
    let keep_input_args = ["rewrite", "--keep-input", "ls", "r"];
    let payload = json!({ "tool_input": { "command": "dir", "timeout": 5 } });
    assert_eq!(
        run_guard_json(&repo, &keep_input_args, payload),
        format_rewrite(r#"{"command":"ls","timeout":5}"#)
    );
    assert_eq!(run_guard_json(&repo, &keep_input_args, "not json"), "");
}

#[test]
fn usage_error_exits_2() {
    let repo = Repo::new();
    for args in [
        "",
        "deny x",
        "field",
        "field .a .b",
        "view",
        "view body",
        "view tree",
        "view dq sq",
        "rewrite ls",
        "allow --keep-input r",
    ] {
        let words: Vec<_> = ["--guard-json"]
            .into_iter()
            .chain(args.split_whitespace())
            .collect();
        let output = repo.run_gate(&words);
        assert_eq!((output.code, &*output.stdout), (2, ""), "{args}");
    }
}
