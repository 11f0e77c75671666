//! Repeats each case of a suite, and computes its medians.

use std::iter;
use std::time::{Duration, Instant};

use crate::case::{Case, Suite};
use crate::fixture::Fixture;
use crate::measurement::compute_medians;
use crate::report::{Cost, Row};

const MAX_ROUND_COUNT: usize = 9;
/// No further round of a case starts after this time.
const CASE_TIMEOUT: Duration = Duration::from_millis(400);
/// A case that misses a target runs for longer, and at least this often, because one slow round may
/// be the cause.
const MIN_MISSED_ROUND_COUNT: usize = 3;
const MISSED_CASE_TIMEOUT: Duration = Duration::from_secs(4);

/// Measures the cases of `suite` whose row name contains `filter`.
pub fn run_suite(suite: &Suite, filter: &str) -> Vec<Row> {
    let mut fixtures = Vec::new();
    let mut rows = Vec::new();
    for case in &suite.cases {
        let name = match suite.sizes[..] {
            [0] => case.name.clone(),
            _ => format!("{} [{} {}]", case.name, suite.sizes[0], suite.unit),
        };
        if !name.contains(filter) {
            continue;
        }
        eprintln!("{name}");
        for &size in &suite.sizes[fixtures.len()..] {
            let mut fixture = Fixture::new(size);
            (suite.populate)(&mut fixture);
            fixtures.push(fixture);
        }
        rows.push(measure_case(&name, case, &mut fixtures));
    }
    rows
}

/// Runs `case` on each of `fixtures`, and its peers on the last. The runs are interleaved, so that
/// machine load affects all equally.
fn measure_case(name: &str, case: &Case, fixtures: &mut [Fixture]) -> Row {
    let size_count = fixtures.len();
    let peers = case.peers.iter().map(|(peer, _)| (peer, size_count - 1));
    let runs = Vec::from_iter(iter::repeat(case).zip(0..size_count).chain(peers));
    let mut samples = vec![Vec::new(); runs.len()];
    let start_time = Instant::now();
    let mut round_count = 0;
    loop {
        for ((case, fixture_index), samples) in runs.iter().zip(&mut samples) {
            let usage = case.measure_run(&mut fixtures[*fixture_index]);
            samples.push([usage.elapsed_ms, usage.cpu_ms, usage.megabytes]);
        }
        round_count += 1;
        let costs = Vec::from_iter(samples.iter().map(|samples| compute_cost(samples)));
        let (own_costs, peer_costs) = costs.split_at(size_count);
        let row = Row::new(name, case, own_costs, peer_costs);
        let elapsed = start_time.elapsed();
        let is_finished = if row.is_on_target() {
            elapsed > CASE_TIMEOUT
        } else {
            elapsed > MISSED_CASE_TIMEOUT && round_count >= MIN_MISSED_ROUND_COUNT
        };
        if is_finished || round_count == MAX_ROUND_COUNT {
            return row;
        }
    }
}

fn compute_cost(samples: &[[f64; 3]]) -> Cost {
    let [elapsed_ms, cpu_ms, megabytes] = compute_medians(samples.len(), |round| samples[round]);
    Cost {
        elapsed_ms,
        cpu_ms,
        megabytes,
    }
}
