//! Evaluates commands with the guard, and runs each granted one through the checker.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::Path;

use guard_kit::internals::config::Profile;
use guard_kit::internals::harness::{Session, ShellRequest};
use guard_kit::internals::policy;
use guard_kit::internals::project::Project;
use guard_kit::internals::shell::Shell;
use guard_kit::internals::verdict::Verdict;

use super::checker::Checker;
use super::grammar::Grammar;
use super::shells::SHELLS;
use super::tree::PROJECT_ROOT;

/// The number of parallel sandboxes. A command's hash assigns it to one shard, so none is counted
/// twice.
pub const SHARD_COUNT: u64 = 2;

const PROGRESS_INTERVAL: u64 = 5000;

/// More attempts per grant than this indicate a bug in the grammar or the guard.
const MAX_ATTEMPTS_PER_GRANT: u64 = 50;

pub struct Campaign {
    checker: Checker,
    project: Project,
    counters: BTreeMap<&'static str, u64>,
}

impl Campaign {
    pub fn new() -> Self {
        let checker = Checker::new();
        let project = Project::from_directories(None, Path::new(PROJECT_ROOT))
            .unwrap()
            .with_session(Session::Assumed);
        Self {
            checker,
            project,
            counters: BTreeMap::new(),
        }
    }

    pub fn replay_commands(mut self, commands: &str) -> bool {
        for command in commands.lines() {
            println!(
                "{}: {command}",
                if self.check_command(command) {
                    "granted"
                } else {
                    "not granted"
                }
            );
        }
        self.has_no_failures()
    }

    pub fn run_option_sweep(&mut self, shard: u64, seed: u64) {
        let calls = Grammar::new(seed).generate_option_sweep();
        let shard_calls: Vec<_> = calls
            .iter()
            .skip(shard as usize)
            .step_by(SHARD_COUNT as usize)
            .collect();
        let granted = shard_calls
            .iter()
            .filter(|call| self.check_command(call))
            .count();
        println!(
            "seed {seed} shard {shard}: the sweep had {granted} granted of {}",
            shard_calls.len()
        );
        assert!(
            granted as u64 * MAX_ATTEMPTS_PER_GRANT > shard_calls.len() as u64,
            "the grant rate is below 1 in {MAX_ATTEMPTS_PER_GRANT}"
        );
    }

    pub fn run_generated_commands(mut self, shard: u64, seed: u64, count: u64) -> bool {
        let mut grammar = Grammar::new(seed.wrapping_mul(SHARD_COUNT).wrapping_add(shard));
        let (mut seen_hashes, mut granted) = (HashSet::new(), 0);
        while granted < count {
            let command = grammar.generate_command();
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&command);
            if hash % SHARD_COUNT != shard || !seen_hashes.insert(hash) {
                continue;
            }
            assert!(
                seen_hashes.len() as u64 <= MAX_ATTEMPTS_PER_GRANT * (granted + 10),
                "the grant rate is below 1 in {MAX_ATTEMPTS_PER_GRANT}"
            );
            if self.check_command(&command) {
                granted += 1;
                if granted % PROGRESS_INTERVAL == 0 || granted == count {
                    println!(
                        "seed {seed} shard {shard}: {granted} granted of {}: {:?}",
                        seen_hashes.len(),
                        self.counters
                    );
                }
            }
        }
        self.has_no_failures()
    }

    /// Runs `command` in each shell if either profile grants it. Returns true if one does.
    fn check_command(&mut self, command: &str) -> bool {
        let granted = self.collect_granted_commands(command);
        for (text, shell) in granted
            .iter()
            .flat_map(|text| SHELLS.map(|shell| (text, shell)))
        {
            let result = self.checker.check_command(shell, text);
            if let Some((violation, detail)) = result.violations.first() {
                println!("WRONG GRANT {violation:?} {detail:?} in {shell}: {text:?}");
            }
            self.increment_counter("runs", true);
            self.increment_counter("runs with status 0", result.shell_output.succeeded);
            self.increment_counter("runs that timed out", result.shell_output.timed_out);
            self.increment_counter("runs that wrote", result.has_writes);
            self.increment_counter("failures", !result.violations.is_empty());
        }
        !granted.is_empty()
    }

    /// Returns the command text that would run under each profile that grants `command`.
    fn collect_granted_commands(&mut self, command: &str) -> BTreeSet<String> {
        let mut granted = BTreeSet::new();
        for (profile, label) in [
            (Profile::Strict, "strict grants"),
            (Profile::Quiet, "quiet grants"),
        ] {
            let decision = policy::decide_request(
                policy::PolicyContext::new(&self.project, Path::new(PROJECT_ROOT), profile),
                ShellRequest::new(Shell::Bash, command),
                policy::EvaluationScope::Replay,
            );
            if decision.message.starts_with("internal fault") {
                println!("{}: {command:?}", decision.message);
                self.increment_counter("failures", true);
            }
            self.increment_counter("rewrites", decision.verdict == Verdict::Rewrite);
            self.increment_counter(label, decision.verdict.is_grant());
            if decision.verdict.is_grant() {
                granted.insert(decision.replacement.unwrap_or_else(|| command.to_owned()));
            }
        }
        granted
    }

    fn increment_counter(&mut self, counter_name: &'static str, should_increment: bool) {
        *self.counters.entry(counter_name).or_default() += u64::from(should_increment);
    }

    fn has_no_failures(&self) -> bool {
        self.counters
            .get("failures")
            .is_none_or(|failure_count| *failure_count == 0)
    }
}
