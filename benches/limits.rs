//! Measures whole hook processes on the largest accepted input, under a memory limit.
//!
//! `cargo bench --bench limits [-- TEXT]` runs the commands with TEXT in their template. Each row
//! is the maximum over both profiles and every project. It exits 1 if a process crashes or exceeds
//! one second, or one second per 200,000 commands in a longer chain. Times are CPU time, including
//! git's, so that machine load does not affect them. `BENCH_GATE` is the absolute path of the
//! binary to measure, by default the one that Cargo built.

#[cfg(unix)]
#[allow(dead_code)]
mod measurement;
#[cfg(unix)]
#[path = "../gate-tests/limits/plan_shapes.rs"]
mod plan_shapes;
#[cfg(unix)]
#[path = "../gate-tests/limits/shapes.rs"]
mod shapes;
#[cfg(unix)]
#[allow(dead_code)]
#[path = "../gate-tests/support/mod.rs"]
mod support;

#[cfg(not(unix))]
fn main() {
    println!("skipped: the memory limit needs setrlimit");
}

#[cfg(unix)]
fn main() -> std::process::ExitCode {
    unix::main()
}

#[cfg(unix)]
mod unix {
    use std::fs::{self, File};
    use std::os::unix::process::CommandExt;
    use std::process::{Command, ExitCode, Stdio};

    use guard_kit::internals::policy::MAX_COMMAND_BYTES;
    use rustix::process::{Resource, Rlimit, setrlimit};

    use crate::measurement::{get_gate_path, measure_usage};
    use crate::plan_shapes::{PLAN_SHAPES, build_plan};
    use crate::shapes::{HUGE_TREE_COMMANDS, ProjectConfig, create_huge_tree, list_templates};
    use crate::support::Repo;

    const MAX_MEMORY_BYTES: u64 = 512 << 20;
    const COMMANDS_PER_SECOND: f64 = 200_000.0;
    /// Terminates a process that would otherwise run for hours.
    const MAX_CPU_SECONDS: u64 = 10;

    #[derive(Clone, Copy, Default)]
    struct Cost {
        milliseconds: f64,
        megabytes: f64,
        has_crashed: bool,
        is_slow: bool,
    }

    impl Cost {
        fn max(self, other: Cost) -> Cost {
            Cost {
                milliseconds: self.milliseconds.max(other.milliseconds),
                megabytes: self.megabytes.max(other.megabytes),
                has_crashed: self.has_crashed || other.has_crashed,
                is_slow: self.is_slow || other.is_slow,
            }
        }

        fn is_failure(self) -> bool {
            self.has_crashed || self.is_slow
        }
    }

    /// Prints one row, and returns the maximum of `smaller` and `cost`.
    fn print_row(smaller_input_costs: &[Cost], cost: Cost, name: &str) -> Cost {
        let max_cost = smaller_input_costs.iter().copied().fold(cost, Cost::max);
        let smaller_input_costs: String = smaller_input_costs
            .iter()
            .map(|cost| format!("{:9.1}", cost.milliseconds))
            .collect();
        let status = if max_cost.has_crashed {
            "CRASH"
        } else if max_cost.is_failure() {
            "SLOW"
        } else {
            ""
        };
        println!(
            "{smaller_input_costs:>27}{:9.1}{:9.0} {status:5} {name:.90}",
            cost.milliseconds, cost.megabytes
        );
        max_cost
    }

    pub fn main() -> ExitCode {
        let filter = std::env::args()
            .skip(1)
            .find(|arg| arg != "--bench")
            .unwrap_or_default();
        let repos = ProjectConfig::ALL.map(ProjectConfig::create_repo);
        let mut overall = Cost::default();
        println!(
            "{:>9}{:>9}{:>9}{:>9}{:>9}",
            "4 kB ms", "10 kB", "100 kB", "largest", "peak MB"
        );
        for shape in list_templates().filter(|shape| shape.template.contains(&filter)) {
            // At 4 kB, even the densest command is within the limits of grant verification, which
            // is the slowest stage.
            let [smaller_input_costs @ .., largest_input_cost] =
                [4_000, 10_000, 100_000, MAX_COMMAND_BYTES].map(|bytes| {
                    let costs = repos.iter().map(|repo| {
                        measure_command(repo, shape.tool, shape.build_command(repo, bytes))
                    });
                    costs.fold(Cost::default(), Cost::max)
                });
            let name = format!("{} {:?}", shape.tool, shape.template);
            overall = overall.max(print_row(&smaller_input_costs, largest_input_cost, &name));
        }
        for shape in PLAN_SHAPES
            .iter()
            .filter(|shape| format!("plan {shape:?}").contains(&filter))
        {
            let cost = measure_plan(&repos[0], build_plan(shape));
            overall = overall.max(print_row(&[], cost, &format!("plan {shape:?}")));
        }
        if filter.is_empty() {
            let repo = &repos[0];
            let cost = measure_command(repo, "Bash", "a".repeat(30 << 20));
            overall = overall.max(print_row(&[], cost, "a 30 MB payload"));
            create_huge_tree(repo, 100);
            for command in HUGE_TREE_COMMANDS {
                let cost = measure_command(repo, "Bash", command.to_owned());
                overall = overall.max(print_row(&[], cost, &format!("100,000 files: {command}")));
            }
        }
        println!(
            "{:36.1}{:9.0}       the worst",
            overall.milliseconds, overall.megabytes
        );
        ExitCode::from(u8::from(overall.is_failure()))
    }

    /// Measures `command` under both profiles. It is dropped before the spawn, because a child
    /// inherits its parent's peak memory.
    fn measure_command(repo: &Repo, tool: &str, command: String) -> Cost {
        let payload = repo.temp_root.join("payload.json");
        fs::write(&payload, repo.build_payload(tool, &command).to_string()).unwrap();
        let command_count = command
            .split([';', '|', '&', '(', '`'])
            .filter(|piece| !piece.is_empty())
            .count();
        let max_milliseconds = 1e3 * (command_count as f64 / COMMANDS_PER_SECOND).max(1.0);
        drop(command);
        let costs = ["strict", "quiet"]
            .map(|profile| run_hook(repo, profile, File::open(&payload).unwrap()));
        // Remove the friction log, which has the full text of each fallthrough command.
        let _ = fs::remove_dir_all(repo.resolve_path(".workflow"));
        let cost = costs[0].max(costs[1]);
        Cost {
            is_slow: cost.milliseconds > max_milliseconds,
            ..cost
        }
    }

    fn measure_plan(repo: &Repo, plan: String) -> Cost {
        repo.write("../plan.md", plan);
        let costs = [&["roadmap"][..], &["contract", "show"], &["adr"]].map(|args| {
            let mut command = repo.build_command(get_gate_path());
            command.args(args).arg("../plan.md");
            run_with_limits(command, &[0, 1, 2])
        });
        let cost = costs.into_iter().fold(Cost::default(), Cost::max);
        Cost {
            is_slow: cost.milliseconds > 1e3,
            ..cost
        }
    }

    fn set_resource_limits() -> std::io::Result<()> {
        for (resource, limit) in [
            (Resource::As, MAX_MEMORY_BYTES),
            (Resource::Cpu, MAX_CPU_SECONDS),
        ] {
            setrlimit(
                resource,
                Rlimit {
                    current: Some(limit),
                    maximum: Some(limit),
                },
            )?;
        }
        Ok(())
    }

    fn run_hook(repo: &Repo, profile: &str, payload: File) -> Cost {
        let mut hook = repo.build_command(get_gate_path());
        hook.args(["--hook", "shell-guard", "--profile", profile]);
        hook.stdin(payload);
        run_with_limits(hook, &[0, 2])
    }

    fn run_with_limits(mut command: Command, expected_codes: &[i32]) -> Cost {
        command.stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: `set_resource_limits` makes two system calls and allocates nothing.
        let usage = measure_usage(unsafe { command.pre_exec(set_resource_limits) });
        Cost {
            milliseconds: usage.cpu_ms,
            megabytes: usage.megabytes,
            has_crashed: !usage
                .exit_code
                .is_some_and(|code| expected_codes.contains(&code)),
            is_slow: false,
        }
    }
}
