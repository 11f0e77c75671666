//! Starts a measured process from a new copy of the benchmark. A child's `maxrss` includes the peak
//! memory of its parent, and the benchmark's own grows with the inputs that it generates.

use std::env;
use std::fs::{self, File};
use std::path::Path;
use std::process::{self, Command};

use crate::measurement::{ProcessUsage, measure_usage};
use crate::support::Repo;

const LAUNCH_OPTION: &str = "--launch";

/// Runs `program` in `repo`. Returns its usage, and its interleaved stdout and stderr.
pub fn launch_process(
    repo: &Repo,
    program: &Path,
    args: &[String],
    stdin: &str,
) -> (ProcessUsage, String) {
    let [input_path, output_path, usage_path] =
        ["stdin", "output", "usage"].map(|name| repo.temp_root.join(name));
    fs::write(&input_path, stdin).unwrap();
    let output_file = File::create(&output_path).unwrap();
    let status = repo
        .build_command(env::current_exe().unwrap())
        .arg(LAUNCH_OPTION)
        .args([&usage_path, program])
        .args(args)
        .stdin(File::open(input_path).unwrap())
        .stderr(output_file.try_clone().unwrap())
        .stdout(output_file)
        .status()
        .unwrap();
    let output = String::from_utf8_lossy(&fs::read(output_path).unwrap()).into_owned();
    assert!(status.success(), "cannot launch {program:?}: {output}");
    let usage = serde_json::from_slice(&fs::read(usage_path).unwrap()).unwrap();
    (usage, output)
}

/// If `launch_process` started this process, runs the program, writes its usage and exits.
pub fn exit_if_launcher() {
    let args = Vec::from_iter(env::args_os().skip(1));
    if let [option, usage_path, program, args @ ..] = &args[..]
        && option == LAUNCH_OPTION
    {
        let usage = measure_usage(Command::new(program).args(args));
        fs::write(usage_path, serde_json::to_vec(&usage).unwrap()).unwrap();
        process::exit(0);
    }
}
