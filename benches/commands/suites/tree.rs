//! Hook events and checks whose cost depends on the number of files in the project.

use std::fs;

use serde_json::{Value, json};

use super::configuration::build_doctor_case;
use crate::case::{Case, Suite};
use crate::fixture::{CONFIG_GUARD, Fixture, SHELL_GUARD, SNAPSHOT, TIMEOUT_KNOBS};

const EDITED_PATH: &str = "src/main.rs";
const READ_COMMAND: &str = "git status --short && cat src/main.rs | head -n 5";
const BUILD_COMMAND: &str = "opaque-program --build";

fn write_tree(fixture: &mut Fixture, directory: &str) {
    fixture.repo.write_user_knobs(TIMEOUT_KNOBS);
    fixture.write_files(directory, fixture.size);
    fixture.commit_all();
}

fn edit_file(fixture: &mut Fixture) {
    let line = fixture.generator.generate_text(1);
    let text = fixture.repo.read(EDITED_PATH) + &line;
    fixture.repo.write(EDITED_PATH, text);
}

fn build_edit_call(fixture: &mut Fixture) -> Value {
    let path = fixture.repo.resolve_path(EDITED_PATH);
    let input = json!({ "file_path": path, "old_string": "a", "new_string": "b" });
    fixture.build_call("Edit", input)
}

/// Starts a shell call that changes a file, and returns its post-call payload.
fn run_build(fixture: &mut Fixture) -> Value {
    let result = fixture.start_bash_call(BUILD_COMMAND);
    edit_file(fixture);
    result
}

/// Creates a case for the event `name`, which finds one changed file.
fn build_lifecycle_case(name: &'static str) -> Case {
    Case::from_payload(SNAPSHOT, name, move |fixture| {
        run_build(fixture);
        fixture.build_event(name, json!({}))
    })
}

/// Creates a case for the pre-call event of `tool`, which finds one changed file.
fn build_pre_call_case(hook: &str, tool: &'static str, input: Value) -> Case {
    Case::from_payload(hook, &format!("PreToolUse of {tool}"), move |fixture| {
        // This closes the call of the previous run.
        let end = fixture.build_event("SessionEnd", json!({}));
        fixture.run_gate(SNAPSHOT, end);
        edit_file(fixture);
        fixture.build_call(tool, input.clone())
    })
}

/// Returns the cases of the events that every turn has.
pub fn list_event_cases() -> [Case; 7] {
    [
        Case::from_payload(SHELL_GUARD, "read-only Bash", |fixture| {
            fixture.build_bash_call(READ_COMMAND)
        })
        .expect_output(r#""allow""#),
        Case::from_payload(SNAPSHOT, "PostToolUse of read-only Bash", |fixture| {
            fixture.start_bash_call(READ_COMMAND)
        }),
        build_pre_call_case(SHELL_GUARD, "Bash", json!({ "command": BUILD_COMMAND })),
        Case::from_payload(SNAPSHOT, "PostToolUse of Bash", run_build),
        Case::from_payload(CONFIG_GUARD, "PreToolUse of Edit", build_edit_call),
        Case::from_payload(SNAPSHOT, "PostToolUse of Edit", |fixture| {
            let call = build_edit_call(fixture);
            fixture.run_gate(CONFIG_GUARD, &call);
            edit_file(fixture);
            fixture.build_event("PostToolUse", call)
        }),
        Case::from_payload(SNAPSHOT, "UserPromptSubmit", Fixture::build_prompt),
    ]
}

fn list_tree_cases() -> impl Iterator<Item = Case> {
    let cases = [
        Case::from_payload(SHELL_GUARD, "read-only PowerShell", |fixture| {
            let command = "git status --short; Get-Content src/main.rs | Select-Object -First 5";
            fixture.build_call("PowerShell", json!({ "command": command }))
        })
        .expect_output(r#""allow""#),
        Case::from_payload(SHELL_GUARD, "recursive grep", |fixture| {
            fixture.build_bash_call("grep -rn main src | head -n 5")
        })
        .accept_any_output(),
        Case::from_payload(SHELL_GUARD, "PermissionRequest", |fixture| {
            json!({
                "hookName": "permissionRequest", "sessionId": "session", "cwd": fixture.repo.cwd,
                "timestamp": jiff::Timestamp::now().as_millisecond(),
                "toolName": "bash", "toolInput": { "command": READ_COMMAND },
            })
        })
        .expect_output(r#""allow""#),
        Case::from_payload(SHELL_GUARD, "git reset --hard", |fixture| {
            edit_file(fixture);
            fixture.build_bash_call("git reset --hard")
        })
        .expect_output("To undo"),
        build_pre_call_case(
            SHELL_GUARD,
            "PowerShell",
            json!({ "command": BUILD_COMMAND }),
        ),
        build_pre_call_case(SNAPSHOT, "mcp__server__tool", json!({})),
        build_pre_call_case(SNAPSHOT, "ExitWorktree", json!({ "action": "remove" })),
        Case::from_payload(SNAPSHOT, "PostToolUseFailure", |fixture| {
            let result = run_build(fixture);
            fixture.build_event("PostToolUseFailure", result)
        }),
        Case::from_payload(SNAPSHOT, "PostToolBatch", |fixture| {
            let calls = [run_build(fixture), fixture.start_bash_call(READ_COMMAND)];
            fixture.build_event("PostToolBatch", json!({ "tool_calls": calls }))
        }),
        Case::new("history").with_setup(edit_file),
        Case::new("undo").with_setup(|fixture| fixture.record_call(BUILD_COMMAND, edit_file)),
        Case::new("roadmap"),
        build_doctor_case(),
        Case::from_payload(SNAPSHOT, "first SessionStart", |fixture| {
            fs::remove_dir_all(fixture.get_state_directory()).unwrap();
            fixture.build_event("SessionStart", json!({}))
        }),
    ];
    let lifecycle_cases =
        ["SessionStart", "Stop", "SubagentStop", "SessionEnd"].map(build_lifecycle_case);
    (list_event_cases().into_iter().chain(lifecycle_cases)).chain(cases)
}

/// Makes the working directory a linked worktree, as an isolated subagent has.
fn enter_worktree(fixture: &mut Fixture) {
    write_tree(fixture, "src");
    let repo = &mut fixture.repo;
    repo.run_git(&["worktree", "add", "-q", ".claude/worktrees/agent"]);
    repo.root = repo.resolve_path(".claude/worktrees/agent");
    repo.cwd = repo.root.clone();
    fixture.start_turn();
}

/// Makes the project a kit that ships `size` templates.
fn write_kit(fixture: &mut Fixture) {
    let repo = &fixture.repo;
    repo.write("SPEC.md", include_str!("../../../SPEC.md"))
        .write("guard-tests/README.md", "");
    write_tree(fixture, "templates");
}

pub fn list_suites() -> [Suite; 3] {
    [
        Suite::new(
            1_000,
            "files",
            |fixture| {
                write_tree(fixture, "src");
                fixture.start_turn();
            },
            list_tree_cases(),
        ),
        Suite::new(
            500,
            "files in a worktree",
            enter_worktree,
            [build_lifecycle_case("SubagentStop")],
        ),
        Suite::new(
            200,
            "files",
            write_kit,
            ["check-door-binding", "check-guard-registration"].map(Case::new),
        ),
    ]
}
