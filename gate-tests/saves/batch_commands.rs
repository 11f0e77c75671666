//! Tests saves for commands that run once per file: `fd --exec`, and moves of several files to one destination.

use super::hook::LONG_TIMEOUT_KNOB;
use crate::support::Repo;

fn create_repo() -> Repo {
    let repo = Repo::new();
    repo.write_user_knobs(LONG_TIMEOUT_KNOB)
        .write("a.dat", "1")
        .write("b.dat", "2");
    repo.write("out/.keep", "")
        .write("list", "a.dat\nb.dat\n")
        .run_git(&["add", "out", "list"]);
    repo.run_git(&["commit", "-qm", "second"]);
    repo
}

/// Returns `ask`, or else the names of the `.dat` files that the hook copies before `command`.
fn get_outcome(repo: &Repo, tool: &str, command: &str) -> String {
    let earlier_count = repo.open_store().list_saves().unwrap().len();
    let arguments = ["--hook", "shell-guard", "--profile", "quiet"];
    if repo
        .run_gate_with_stdin(&arguments, repo.build_payload(tool, command).to_string())
        .get_verdict()
        == "ask"
    {
        return "ask".into();
    }
    let saves = repo.open_store().list_saves().unwrap();
    let items = saves[..saves.len() - earlier_count]
        .iter()
        .flat_map(|save| save.read_manifest().unwrap().items);
    let copied_items = items.filter(|item| item.get_copied_bytes().is_some());
    let names = copied_items.map(|item| item.path.file_name().unwrap().display().to_string());
    Vec::from_iter(names.filter(|name| name.ends_with(".dat"))).join(" ")
}

#[track_caller]
fn assert_outcomes(tool: &str, cases: &[(&str, &str)]) {
    let repo = create_repo();
    let mut mismatches = Vec::new();
    for (command, expected) in cases {
        let actual = get_outcome(&repo, tool, command);
        if actual != *expected {
            mismatches.push(format!("{command}: expected {expected:?}, got {actual:?}"));
        }
    }
    assert!(mismatches.is_empty(), "{mismatches:#?}");
}

#[test]
fn fd_exec_is_analyzed_in_every_option_form() {
    assert_outcomes(
        "Bash",
        &[
            ("fd dat -Hx rm", "a.dat b.dat"),
            ("fd dat -HIX rm -f", "a.dat b.dat"),
            ("fdfind -xrm dat", "a.dat b.dat"),
            ("fd -Hx=rm dat", "a.dat b.dat"),
            ("fd --exec-batch=/bin/rm dat", "a.dat b.dat"),
            ("fd -x echo ';' -x unlink {} ';' -g 'a.*'", "a.dat"),
            ("fd -e dat -x sh -c 'rm \"$1\"' _ {}", "a.dat b.dat"),
            ("fd -e dat -x sed -i d", "a.dat b.dat"),
            ("fd -e md -x rm {.}.dat", "a.dat b.dat"),
            (
                "fd --base-directory out --search-path .. dat -X rm",
                "a.dat b.dat",
            ),
            ("fd -e dat -x mv {} out/same", "a.dat b.dat"),
            ("fd -e dat -x mv {} out", ""),
            ("fd -e dat -x echo rm", ""),
            ("fd -tx rm", ""),
            ("fd dat out -x rm", ""),
        ],
    );
}

#[test]
fn colliding_moves_save_or_ask() {
    assert_outcomes(
        "Bash",
        &[
            (
                "for f in *.dat; do mv \"$f\" \"out/$name\"; done",
                "a.dat b.dat",
            ),
            (
                "for f in *.dat; do mv \"$f\" \"out/$(date +%s).bin\"; done",
                "a.dat b.dat",
            ),
            ("for f in *.dat; do mv \"$f\" out/same; done", "a.dat b.dat"),
            (
                "mv a.dat \"out/$name\"; mv b.dat \"out/$name\"",
                "a.dat b.dat",
            ),
            (
                "find . -name '*.dat' -exec mv {} out/same ';'",
                "a.dat b.dat",
            ),
            (
                "find . -name '*.dat' -exec sh -c 'mv \"$1\" \"out/$name\"' _ {} ';'",
                "a.dat b.dat",
            ),
            ("ls *.dat | xargs -I{} mv {} \"out/$name\"", "a.dat b.dat"),
            (
                "ls *.dat | while read -r f; do mv \"$f\" \"out/$name\"; done",
                "a.dat b.dat",
            ),
            (
                "printf 'a.dat\\nb.dat\\n' | xargs -I{} mv {} out/same",
                "a.dat b.dat",
            ),
            (
                "echo a.dat b.dat | xargs -n1 -I{} mv {} out/same",
                "a.dat b.dat",
            ),
            (
                "for f in $(./list-files); do mv \"$f\" out/same; done",
                "ask",
            ),
            (
                "./list-files | while read -r f; do mv \"$f\" \"out/$name\"; done",
                "ask",
            ),
            ("./list-files | xargs -I{} mv {} out/same", "ask"),
            (
                "for f in *.dat; do cp \"$f\" \"out/$name\" && rm \"$f\"; done",
                "a.dat b.dat",
            ),
        ],
    );
}

#[test]
fn non_colliding_moves_save_nothing() {
    assert_outcomes(
        "Bash",
        &[
            ("mv a.dat \"out/$name\"", ""),
            ("mv \"$file\" out/same 2>&1 | tail -1", ""),
            ("for f in *.dat; do mv \"$f\" \"out/$prefix-$f\"; done", ""),
            ("for f in *.dat; do mv \"$f\" \"out/$year/\"; done", ""),
            ("for f in *.dat; do mv -n \"$f\" \"out/$name\"; done", ""),
            ("for f in *.dat; do cp \"$f\" \"out/$name\"; done", ""),
            (
                "while ./poll; do t=$(mktemp); date > \"$t\"; mv \"$t\" out/state; done",
                "",
            ),
        ],
    );
}

#[test]
fn windows_wildcard_move_to_missing_directory_is_saved() {
    assert_outcomes(
        "PowerShell",
        &[
            (r#"cmd /c move * "..\sorted""#, "a.dat b.dat"),
            ("cmd /c move /y *.dat sorted", "a.dat b.dat"),
            ("cmd /c move *.dat out", ""),
            ("cmd /c move a.dat sorted", ""),
            (r"Move-Item * ..\sorted -Force", "a.dat b.dat"),
            ("Move-Item -Path *.dat -Destination sorted", "a.dat b.dat"),
            (
                "Get-ChildItem *.dat | Move-Item -Destination sorted -Force",
                "a.dat b.dat",
            ),
            (
                r#"foreach ($f in Get-ChildItem *.dat) { Move-Item $f "out\$name" -Force }"#,
                "a.dat b.dat",
            ),
            ("Move-Item *.dat out", ""),
        ],
    );
}
