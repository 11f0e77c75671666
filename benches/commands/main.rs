//! Measures every subcommand and hook event as a whole process, on a usual input and on one ten
//! times that size: `cargo bench --bench commands [-- FILTER]`. It runs the cases whose name
//! contains FILTER. It exits 1 if a target is missed, and panics if a command has no case.
//!
//! | Variable | Absolute path of |
//! |---|---|
//! | `BENCH_GATE` | The binary to measure, by default the one that Cargo built |
//! | `BENCH_BASELINE_GATE` | A build of commit `48f81e9`, to compare the replay reports with |
//! | `TMPDIR` | The directory for the inputs. On some disks, removing them takes minutes |
//! | `BENCH_PLANS` | A directory of valid plans, to use instead of generated ones |

use std::env;
use std::process::ExitCode;

mod case;
mod fixture;
mod generator;
mod launcher;
#[allow(dead_code)]
#[path = "../measurement.rs"]
mod measurement;
mod report;
mod runner;
mod suites;
#[allow(dead_code)]
#[path = "../../gate-tests/support/mod.rs"]
mod support;

use case::Suite;
use fixture::Fixture;

/// Panics unless each command and hook that `gate help --all` lists has a case in `suites`.
fn assert_coverage(suites: &[Suite]) {
    let help = Fixture::new(0).run_gate("help --all", "");
    let commands = Vec::from_iter(
        help.lines()
            .filter_map(|line| Some(line.strip_prefix("  ")?.split_once("  ")?.0)),
    );
    assert!(commands.contains(&"help"), "cannot parse the help: {help}");
    for command in commands {
        let mut cases = suites.iter().flat_map(|suite| &suite.cases);
        assert!(
            cases.any(|case| case.runs_command(command)),
            "`gate {command}` has no case"
        );
    }
}

fn main() -> ExitCode {
    launcher::exit_if_launcher();
    let suites = suites::list_suites();
    assert_coverage(&suites);
    // `cargo test --all-targets` runs this too, in a debug build and without `--bench`.
    if !env::args().any(|arg| arg == "--bench") {
        return ExitCode::SUCCESS;
    }
    let filter = env::args().skip(1).rfind(|arg| arg != "--bench");
    let filter = filter.unwrap_or_default();
    let rows = Vec::from_iter(
        suites
            .iter()
            .flat_map(|suite| runner::run_suite(suite, &filter)),
    );
    assert!(!rows.is_empty(), "no case's name contains {filter:?}");
    ExitCode::from(u8::from(!report::print_rows(rows)))
}
