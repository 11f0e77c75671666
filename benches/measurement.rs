//! Measures whole processes, and compares the results with their targets.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use wait4::Wait4;

use crate::support::{GATE, ProcessOutput, Repo};

/// Returns the binary to measure: `BENCH_GATE`, or else the one that Cargo built.
pub fn get_gate_path() -> PathBuf {
    std::env::var_os("BENCH_GATE").map_or(GATE.into(), PathBuf::from)
}

#[derive(Serialize, Deserialize)]
pub struct ProcessUsage {
    pub exit_code: Option<i32>,
    pub elapsed_ms: f64,
    pub cpu_ms: f64,
    pub megabytes: f64,
}

pub fn measure_usage(command: &mut Command) -> ProcessUsage {
    let start = Instant::now();
    let usage = command.spawn().unwrap().wait4().unwrap();
    ProcessUsage {
        exit_code: usage.status.code(),
        elapsed_ms: start.elapsed().as_secs_f64() * 1e3,
        cpu_ms: (usage.rusage.utime + usage.rusage.stime).as_secs_f64() * 1e3,
        megabytes: usage.rusage.maxrss as f64 / 1e6,
    }
}

/// Runs `command`, which must succeed, and returns its elapsed milliseconds and peak megabytes.
pub fn measure_process(command: &mut Command) -> (f64, f64) {
    let usage = measure_usage(command);
    assert_eq!(usage.exit_code, Some(0), "{command:?}");
    (usage.elapsed_ms, usage.megabytes)
}

/// Compiles the program that `measure_empty_program` runs.
pub fn compile_empty_program(repo: &Repo) {
    repo.write("../empty.rs", "fn main() {}");
    let rustc = Command::new("rustc")
        .args(["-O", "-Cstrip=symbols", "empty.rs"])
        .current_dir(&repo.temp_root)
        .output();
    assert_eq!(ProcessOutput::from(rustc.unwrap()).code, 0);
}

/// Returns the elapsed milliseconds of a process that does nothing.
pub fn measure_empty_program(repo: &Repo) -> f64 {
    let mut command = repo.build_command(repo.temp_root.join("empty"));
    measure_process(command.stdin(Stdio::null())).0
}

/// Returns the median of each of the values that `round` measures. They are interleaved, so that
/// machine load affects all equally.
pub fn compute_medians<const N: usize>(
    round_count: usize,
    round: impl FnMut(usize) -> [f64; N],
) -> [f64; N] {
    let rounds: Vec<_> = (0..round_count).map(round).collect();
    std::array::from_fn(|index| {
        let mut values: Vec<_> = rounds.iter().map(|values| values[index]).collect();
        values.sort_by(f64::total_cmp);
        values[round_count / 2]
    })
}

/// Prints one row. Returns true if the ratio of `measured` to `baseline` is at most `target`.
pub fn print_comparison(
    name: &str,
    unit: &str,
    [measured, baseline]: [f64; 2],
    target: f64,
) -> bool {
    let ratio = measured / baseline;
    let status = if ratio <= target { "" } else { "MISSED" };
    println!(
        "{name:46}{measured:>9.2} {unit}{baseline:>9.2} {unit}{ratio:>7.2}x of {target}x {status}"
    );
    ratio <= target
}
