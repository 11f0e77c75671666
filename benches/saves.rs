//! Measures saves in whole hook processes: `cargo bench --bench saves`. The run fails if a target
//! is exceeded. `BENCH_GATE` is the absolute path of the binary to measure.

use std::fs::{self, File};
use std::io::{self, Read};
use std::process::ExitCode;

mod measurement;
#[allow(dead_code)]
#[path = "../gate-tests/support/mod.rs"]
mod support;
use measurement::{
    compile_empty_program, compute_medians, measure_empty_program, measure_process,
    print_comparison,
};
use support::Repo;

/// Measures the hook on `call`, and asserts that its response contains `expected_text`.
fn measure_hook(repo: &Repo, call: &str, expected_text: &str) -> (f64, f64) {
    let payload = repo.temp_root.join("payload");
    let response = repo.temp_root.join("response");
    fs::write(&payload, repo.build_payload("Bash", call).to_string()).unwrap();
    let mut gate = repo.build_command(measurement::get_gate_path());
    gate.args(["--hook", "shell-guard", "--profile", "quiet"])
        .stdin(File::open(payload).unwrap());
    let cost = measure_process(gate.stdout(File::create(&response).unwrap()));
    let response = fs::read_to_string(response).unwrap();
    assert!(response.contains(expected_text), "{call}: {response}");
    cost
}

/// Returns the median milliseconds of the hook on `call`, which destroys the file `name`, and of an empty process.
fn measure_single_file(repo: &Repo, name: &str, call: &str, expected_text: &str) -> [f64; 2] {
    compute_medians(201, |round| {
        // Each round has new content, so that the store cannot deduplicate it.
        repo.write(name, format!("{name} {round}"));
        let (hook_milliseconds, _) = measure_hook(repo, call, expected_text);
        [hook_milliseconds, measure_empty_program(repo)]
    })
}

/// Returns the hook's peak megabytes when it saves a file of size `megabytes`.
fn measure_peak_memory(repo: &Repo, megabytes: u64) -> f64 {
    let mut bytes = io::repeat(megabytes as u8).take(megabytes * 1_000_000);
    io::copy(
        &mut bytes,
        &mut File::create(repo.resolve_path("large")).unwrap(),
    )
    .unwrap();
    measure_hook(repo, "rm large", "saved 1 file").1
}

fn main() -> ExitCode {
    let repo = Repo::new();
    compile_empty_program(&repo);

    let untracked = measure_single_file(&repo, "draft", "rm draft", "saved 1 file");
    let modified = measure_single_file(&repo, "tracked.md", ": > tracked.md", "");
    let memory = [
        measure_peak_memory(&repo, 200),
        measure_peak_memory(&repo, 1),
    ];

    let many_files = compute_medians(9, |round| {
        for index in 0..1000 {
            repo.write(
                &format!("many{round}/{index}"),
                format!("{round} {index:07}\n").repeat(1000),
            );
        }
        let source = format!("many{round}");
        let copy = format!("../copy{round}");
        let measured = measure_hook(&repo, &format!("rm -r {source}"), "saved 1000 files").0;
        [
            measured,
            measure_process(repo.build_command("cp").args(["-a", &source, &copy])).0,
        ]
    });

    for index in 0..100_000 {
        repo.write(&format!("huge/{}/{index}", index % 100), "x");
    }
    let over_limit = [
        measure_hook(&repo, "rm -r huge", "cannot be saved").0,
        2000.0,
    ];

    let results = [
        print_comparison(
            "one untracked file, against an empty process",
            "ms",
            untracked,
            5.0,
        ),
        print_comparison(
            "one modified file, against an empty process",
            "ms",
            modified,
            5.0,
        ),
        print_comparison("1,000 files of 10 kB, against cp -a", "ms", many_files, 2.0),
        print_comparison("memory for 200 MB, against 1 MB", "MB", memory, 1.1),
        print_comparison(
            "an ask about 100,000 files, against the limit",
            "ms",
            over_limit,
            1.0,
        ),
    ];
    ExitCode::from(u8::from(results.contains(&false)))
}
