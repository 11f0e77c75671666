//! Commands and hooks whose cost depends on plans, a run contract or decision records.

use std::{env, fs};

use serde_json::json;

use super::tree::list_event_cases;
use crate::case::{Case, Suite};
use crate::fixture::{Fixture, SHELL_GUARD, SNAPSHOT};

const USUAL_STEP_COUNT: usize = 30;
const MAX_CAT_RATIO: f64 = 5.0;
const ACCEPT_ARGS: &str = "contract accept --yes";

fn write_plans(fixture: &mut Fixture, plan_count: usize, step_count: usize) {
    for index in 0..plan_count {
        let path = format!("agents/roadmaps/plan-{index}.md");
        let plan = fixture.generator.generate_plan(step_count);
        fixture.repo.write(&path, plan);
        fixture.paths.push(path);
    }
}

/// Writes `size` plans, which are copies of those in `BENCH_PLANS` if that is set.
fn write_or_copy_plans(fixture: &mut Fixture) {
    let Some(directory) = env::var_os("BENCH_PLANS") else {
        return write_plans(fixture, fixture.size, USUAL_STEP_COUNT);
    };
    for entry in fs::read_dir(directory).unwrap().take(fixture.size) {
        let entry = entry.unwrap();
        let path = format!("agents/roadmaps/{}", entry.file_name().display());
        fixture.repo.write(&path, fs::read(entry.path()).unwrap());
        fixture.paths.push(path);
    }
}

fn with_plan_operands(case: Case) -> Case {
    case.with_operands("PLANS", |fixture| fixture.paths.clone())
}

fn accept_contract(fixture: &mut Fixture) {
    fixture.run_gate(&format!("{ACCEPT_ARGS} {}", fixture.paths.join(" ")), "");
}

fn start_contract(fixture: &mut Fixture, plan_count: usize, step_count: usize) {
    write_plans(fixture, plan_count, step_count);
    fixture.commit_all();
    accept_contract(fixture);
    fixture.repo.run_git(&["switch", "-qc", "feat/plan-0"]);
    fixture.start_turn();
}

fn list_contract_cases() -> impl Iterator<Item = Case> {
    let cases = [
        Case::from_payload(SHELL_GUARD, "commit", |fixture| {
            fixture.build_bash_call("git add src/main.rs && git commit -m 'Extend the exporter'")
        })
        .expect_output(r#""allow""#),
        Case::from_payload(SNAPSHOT, "Stop", |fixture| {
            fixture.start_turn();
            let message = fixture.generator.generate_text(500);
            fixture.build_event("Stop", json!({ "last_assistant_message": message }))
        })
        .accept_any_output(),
        Case::new("contract status").expect_output("active"),
        Case::new("roadmap"),
        with_plan_operands(Case::new("contract show")),
        with_plan_operands(Case::new(ACCEPT_ARGS)),
        Case::new("contract end").with_setup(accept_contract),
    ];
    list_event_cases().into_iter().chain(cases)
}

fn write_decision_records(fixture: &mut Fixture) {
    for number in 1..=fixture.size {
        let generator = &mut fixture.generator;
        let cited_number = generator.rng.usize(1..=number);
        let record = format!(
            "---\nstatus: accepted\n---\n# ADR-{number:03}\n\nThis extends ADR-{cited_number:03}.\n\n{}",
            generator.generate_text(6_000)
        );
        let name = generator.generate_word();
        let path = format!("docs/decisions/ADR-{number:03}-{name}.md");
        fixture.repo.write(&path, record);
    }
}

pub fn list_suites() -> [Suite; 4] {
    let roadmap_cases = ["roadmap", "roadmap --json"].map(|args| {
        let cat = with_plan_operands(Case::new("")).with_program("cat", "cat");
        with_plan_operands(Case::new(args)).with_peer(cat, MAX_CAT_RATIO)
    });
    [
        Suite::new(
            60,
            "plans",
            write_or_copy_plans,
            roadmap_cases.into_iter().chain([Case::new("roadmap")]),
        ),
        Suite::new(
            USUAL_STEP_COUNT,
            "steps in a contract",
            |fixture| start_contract(fixture, 1, fixture.size),
            list_contract_cases(),
        ),
        Suite::new(
            2,
            "plans in a contract",
            |fixture| start_contract(fixture, fixture.size, USUAL_STEP_COUNT),
            list_contract_cases(),
        ),
        Suite::new(
            100,
            "decision records",
            write_decision_records,
            [Case::new("adr 1"), Case::new("adr 2 3 5 8 13 21 34 55")],
        ),
    ]
}
