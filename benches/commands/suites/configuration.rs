//! Commands whose cost depends on the settings, the knobs, a table or the pending approvals.

use guard_kit::internals::commands::self_test::TABLES;
use serde_json::json;

use crate::case::{Case, Suite};
use crate::fixture::{Fixture, SHELL_GUARD};

const ALLOW_ENTRY_TEMPLATES: [&str; 6] = [
    "Bash(WORD WORD *)",
    "Bash(npm run WORD:*)",
    "Bash(git log --author=WORD)",
    "Bash(tools/WORD.sh *)",
    "Bash(cat FILE)",
    "Read(DIR/WORD/**)",
];

/// Writes `size` committed and `size` local allow entries, of which a quarter are in both files.
fn write_allow_entries(fixture: &mut Fixture) {
    let Fixture {
        repo,
        generator,
        size,
        ..
    } = fixture;
    let entries = Vec::from_iter((0..*size * 7 / 4).map(|_| {
        let template = generator.rng.choice(ALLOW_ENTRY_TEMPLATES).unwrap();
        generator.expand_template(template)
    }));
    repo.write_permissions(json!({ "allow": entries[..*size] }));
    let local_settings = json!({ "permissions": { "allow": entries[*size * 3 / 4..] } });
    repo.write(".claude/settings.local.json", local_settings.to_string());
}

fn write_rules(fixture: &mut Fixture) {
    let rules = String::from_iter((0..fixture.size / 2).map(|_| {
        fixture.generator.expand_template(
            "GUARD_KIT_BLOCK[WORD WORD] = Use WORD.\nGUARD_KIT_ASK[npm run WORD] = It is WORD.\n",
        )
    }));
    let knobs = format!("GUARD_KIT_GRANT[] = tasks\n{rules}");
    fixture.repo.write_knobs(&knobs);
    fixture.run_gate("trust --yes", "");
}

fn write_table(fixture: &mut Fixture) {
    let rows = String::from_iter((0..fixture.size).map(|_| {
        let command = fixture.generator.generate_command();
        format!("fallthrough\t{}\n", command.replace('\n', "@NL@"))
    }));
    fixture.repo.write("cases.tsv", rows);
}

/// Makes the project a kit whose tables have `size` rows. `gate self-test` runs them in place of the
/// built-in ones, which take thousands of processes.
fn write_kit_tables(fixture: &mut Fixture) {
    for table in TABLES {
        fixture
            .repo
            .write(&format!("guard-tests/{}", table.name), "");
    }
    let rows = "fallthrough\tWORD-tool --WORD FILE\n".repeat(fixture.size);
    let rows = fixture.generator.expand_template(&rows);
    fixture.repo.write("guard-tests/cases.tsv", rows);
}

/// Sends a call that needs approval, from a harness that cannot ask.
fn request_approval(fixture: &mut Fixture) {
    let command = fixture
        .generator
        .expand_template("psql app -c 'drop table WORD'");
    let mut call = fixture.build_bash_call(&command);
    call["turn_id"] = json!("turn");
    let output = fixture.run_gate(SHELL_GUARD, call);
    assert!(output.contains("gate approve"), "{output}");
}

/// Returns the cases that decide one call under the configuration.
fn list_decision_cases() -> [Case; 4] {
    const COMMAND: &str = "git status --short && grep -rn main src | head -5";
    [
        Case::from_payload(SHELL_GUARD, "read-only", |fixture| {
            fixture.build_bash_call(COMMAND)
        })
        .expect_output(r#""allow""#),
        Case::new("explain").with_operands("COMMAND", |_| vec![COMMAND.into()]),
        Case::new("rules --all"),
        build_doctor_case(),
    ]
}

/// The fixtures register no hook, which `gate doctor` reports as their one problem.
pub fn build_doctor_case() -> Case {
    Case::new("doctor")
        .expect_exit_code(1)
        .expect_output("DOCTOR: 1 problem(s)")
}

pub fn list_suites() -> [Suite; 5] {
    let settings_cases = [
        Case::new("compare-settings-allow"),
        Case::new("guard-json allow-entries .claude/settings.json"),
    ];
    let knob_cases = [
        Case::new("config"),
        Case::new("knob-values GUARD_KIT_BLOCK"),
        Case::new("trust --yes").with_setup(|fixture| {
            fixture.run_gate("trust --revoke", "");
        }),
    ];
    [
        Suite::new(
            200,
            "allow entries",
            write_allow_entries,
            list_decision_cases().into_iter().chain(settings_cases),
        ),
        Suite::new(
            50,
            "one-line rules",
            write_rules,
            list_decision_cases().into_iter().chain(knob_cases),
        ),
        Suite::new(
            300,
            "rows",
            write_table,
            [Case::new("test --profile quiet cases.tsv").expect_output("{size} passed")],
        ),
        Suite::new(
            20,
            "rows",
            write_kit_tables,
            [Case::new("self-test").expect_output("clean ({size} case")],
        ),
        Suite::new(
            5,
            "pending approvals",
            |fixture| (1..fixture.size).for_each(|_| request_approval(fixture)),
            [Case::new("approve --yes")
                .with_setup(request_approval)
                .expect_output("Approved")],
        ),
    ]
}
