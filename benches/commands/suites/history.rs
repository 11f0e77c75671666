//! Commands whose cost depends on the journal's length, or on how much one call changed.

use std::fmt::Write;
use std::fs::{self, File};
use std::path::PathBuf;

use serde_json::{Value, json};

use super::configuration::build_doctor_case;
use crate::case::{Case, Suite};
use crate::fixture::{Fixture, SNAPSHOT, TIMEOUT_KNOBS};
use crate::measurement::measure_process;

const SELECTED_PATH: &str = "src/selected.txt";
const MAX_GIT_LOG_RATIO: f64 = 2.0;

/// Returns the path that entry or commit `index` changes. One in `interval` is `SELECTED_PATH`.
fn get_changed_path(index: usize, interval: usize) -> String {
    if index.is_multiple_of(interval) {
        return SELECTED_PATH.to_owned();
    }
    format!("src/{}.txt", index % 100)
}

/// Creates the repository `../peer`, with one commit for each journal entry.
fn create_commits(fixture: &Fixture, interval: usize) {
    let mut stream = String::new();
    for index in 0..fixture.size {
        writeln!(
            stream,
            "commit refs/heads/generated\ncommitter A <a@example.com> {index} +0000\n\
             data <<END\nedit\nEND\nM 100644 inline {}\ndata <<END\n{index}\nEND",
            get_changed_path(index, interval)
        )
        .unwrap();
    }
    let repo = &fixture.repo;
    repo.write("../commits", stream)
        .run_git(&["init", "-q", "../peer"]);
    measure_process(
        repo.build_command("git")
            .args(["-C", "../peer", "fast-import", "--quiet"])
            .stdin(File::open(repo.temp_root.join("commits")).unwrap()),
    );
}

fn edit_selected_file(fixture: &mut Fixture) {
    let text = "unchanged line\n".repeat(100) + &fixture.generator.generate_text(1);
    fixture.repo.write(SELECTED_PATH, text);
}

/// Starts a call and makes its change. The measured command has to close that call.
fn start_edit(fixture: &mut Fixture) {
    fixture.start_bash_call("opaque-program");
    edit_selected_file(fixture);
}

/// Records real calls, and fills the journal with variants of the last one's entry.
fn create_entries(fixture: &mut Fixture, interval: usize) {
    create_commits(fixture, interval);
    for _ in 0..2 {
        fixture.record_call("opaque-program", edit_selected_file);
    }
    let journal_path = ignore::WalkBuilder::new(fixture.get_state_directory())
        .standard_filters(false)
        .build()
        .map(|entry| entry.unwrap().into_path())
        .find(|path| path.ends_with("journal.jsonl"))
        .unwrap();
    let mut journal = fs::read_to_string(&journal_path).unwrap();
    let mut record: Value = serde_json::from_str(journal.lines().last().unwrap()).unwrap();
    let root = PathBuf::from(record["entry"]["root"].as_str().unwrap());
    for index in 0..fixture.size {
        let entry = &mut record["entry"];
        entry["call"]["id"] = json!(format!("{:010x}", fixture.generator.rng.u64(..1 << 40)));
        entry["call"]["command"] = json!(fixture.generator.generate_command());
        entry["call"]["session"] = json!(format!("session-{}", index / 200));
        entry["changes"][0]["path"] = json!(root.join(get_changed_path(index, interval)));
        writeln!(journal, "{record}").unwrap();
    }
    fs::write(journal_path, journal).unwrap();
}

fn list_git_log_cases() -> [Case; 2] {
    [format!("history {SELECTED_PATH}"), "undo".to_owned()].map(|args| {
        let git_log = Case::new(&format!("-C ../peer log generated -- {SELECTED_PATH}"));
        Case::new(&args)
            .with_setup(start_edit)
            .with_peer(git_log.with_program("git log", "git"), MAX_GIT_LOG_RATIO)
    })
}

fn build_slash_command_case(name: &'static str, expected_output: &'static str) -> Case {
    Case::from_payload("--hook slash-command", name, move |fixture| {
        start_edit(fixture);
        let fields =
            json!({ "command_name": format!("guard-kit:{name}"), "command_source": "plugin" });
        fixture.build_event("UserPromptExpansion", fields)
    })
    .expect_output(expected_output)
}

/// Returns the cases that read the call that `record_call` records, and then those that reverse it.
fn list_call_cases(record_call: fn(&mut Fixture)) -> [Case; 5] {
    let read_id = |fixture: &Fixture| fixture.read_first_id("history --json --limit 1");
    [
        Case::new("history").with_setup(record_call),
        Case::new("diff").with_operands("ID", move |fixture| {
            record_call(fixture);
            vec![read_id(fixture)]
        }),
        Case::new("show").with_operands("ID PATH", move |fixture| {
            record_call(fixture);
            vec![read_id(fixture), fixture.paths[0].clone()]
        }),
        Case::new("undo --turn").with_setup(move |fixture| {
            fixture.start_turn();
            record_call(fixture);
        }),
        Case::new("restore").with_operands("ID", move |fixture| {
            record_call(fixture);
            vec![read_id(fixture)]
        }),
    ]
}

fn list_journal_cases() -> impl Iterator<Item = Case> {
    let cases = [
        Case::new("history --json"),
        Case::new("log src/selected.txt"),
        Case::new("saved"),
        build_doctor_case(),
        build_slash_command_case("history", "opaque-program"),
        build_slash_command_case("undo", "selected.txt"),
        Case::from_payload(SNAPSHOT, "PostToolUse that removed a file", |fixture| {
            fixture.write_text("removed.txt", 1_000);
            let result = fixture.start_bash_call("opaque-program");
            fs::remove_file(fixture.repo.resolve_path("removed.txt")).unwrap();
            result
        })
        .expect_output("gate undo"),
    ];
    list_call_cases(|fixture| fixture.record_call("opaque-program", edit_selected_file))
        .into_iter()
        .chain(list_git_log_cases())
        .chain(cases)
}

/// Changes about one line in 20 of each file in `paths`: always the first, and none of the last
/// three, so that a later appended line merges.
fn edit_lines(fixture: &mut Fixture) {
    for path in &fixture.paths {
        let mut text = String::new();
        let old_text = fixture.repo.read(path);
        let line_count = old_text.lines().count();
        for (index, line) in old_text.split_inclusive('\n').enumerate() {
            if index == 0 || index + 3 < line_count && fixture.generator.rng.u32(..20) == 0 {
                text += &fixture.generator.generate_text(1);
            } else {
                text += line;
            }
        }
        fixture.repo.write(path, text);
    }
}

fn list_large_call_cases() -> impl Iterator<Item = Case> {
    let cases = [
        Case::new("undo")
            .with_label("with a merge")
            .with_setup(|fixture| {
                fixture.record_call("formatter", edit_lines);
                for path in &fixture.paths {
                    let text = fixture.repo.read(path);
                    fixture.repo.write(path, text + "the user's line\n");
                }
            }),
        Case::from_payload(SNAPSHOT, "PostToolUse", |fixture| {
            let result = fixture.start_bash_call("formatter");
            edit_lines(fixture);
            result
        }),
    ];
    list_call_cases(|fixture| fixture.record_call("formatter", edit_lines))
        .into_iter()
        .chain(cases)
}

pub fn list_suites() -> [Suite; 4] {
    [
        Suite::new(
            1_000,
            "journal entries",
            |fixture| {
                create_entries(fixture, 100);
                fixture.paths.push(SELECTED_PATH.to_owned());
            },
            list_journal_cases(),
        ),
        Suite::new(
            1_000,
            "journal entries of that path",
            |fixture| create_entries(fixture, 1),
            list_git_log_cases(),
        ),
        Suite::new(
            100,
            "changed files",
            |fixture| {
                fixture.repo.write_user_knobs(TIMEOUT_KNOBS);
                fixture.write_files("src", fixture.size);
            },
            list_large_call_cases(),
        ),
        Suite::new(
            100,
            "kB changed file",
            |fixture| {
                fixture.write_text(SELECTED_PATH, fixture.size * 1_000);
                fixture.paths.push(SELECTED_PATH.to_owned());
            },
            list_large_call_cases(),
        ),
    ]
}
