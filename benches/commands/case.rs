//! The description of a measured process: its input, its expected result and its targets.

use std::path::PathBuf;

use serde_json::Value;

use crate::fixture::Fixture;
use crate::launcher::launch_process;
use crate::measurement::{ProcessUsage, get_gate_path};
use crate::report::Metric;

/// The cases that share a generated input. They run in order, on one fixture for each size.
pub struct Suite {
    /// What the sizes count.
    pub unit: &'static str,
    /// One size, or a usual size and ten times that.
    pub sizes: Vec<usize>,
    pub populate: fn(&mut Fixture),
    pub cases: Vec<Case>,
}

impl Suite {
    pub fn new(
        usual_size: usize,
        unit: &'static str,
        populate: fn(&mut Fixture),
        cases: impl IntoIterator<Item = Case>,
    ) -> Self {
        Self {
            unit,
            sizes: vec![usual_size, 10 * usual_size],
            populate,
            cases: Vec::from_iter(cases),
        }
    }

    pub fn without_growth(mut self) -> Self {
        self.sizes.truncate(1);
        self
    }
}

/// The part of a process's input that differs between runs.
#[derive(Default)]
struct Input {
    operands: Vec<String>,
    stdin: String,
}

enum ExpectedOutput {
    Any,
    Empty,
    /// A substring, in which `{size}` is the fixture's size.
    Text(&'static str),
}

pub struct Case {
    pub name: String,
    program: PathBuf,
    args: Vec<String>,
    /// Runs before each process, and is not timed.
    prepare: Box<dyn Fn(&mut Fixture) -> Input>,
    expected_exit_code: i32,
    expected_output: ExpectedOutput,
    /// The maximum of each metric at the largest size.
    pub limits: Vec<(Metric, f64)>,
    /// Other processes, each with the maximum ratio of this one's elapsed time to its own.
    pub peers: Vec<(Case, f64)>,
}

impl Case {
    /// Creates a case that runs `gate` with the blank-separated `args`.
    pub fn new(args: &str) -> Self {
        Self {
            name: args.to_owned(),
            program: get_gate_path(),
            args: Vec::from_iter(args.split_whitespace().map(str::to_owned)),
            prepare: Box::new(|_| Input::default()),
            expected_exit_code: 0,
            expected_output: ExpectedOutput::Any,
            limits: Vec::new(),
            peers: Vec::new(),
        }
    }

    /// Creates a case that sends the payload from `prepare` to `gate args`. A hook reports an error
    /// with exit code 0, so its output must be empty unless `expect_output` is called.
    pub fn from_payload(
        args: &str,
        label: &str,
        prepare: impl Fn(&mut Fixture) -> Value + 'static,
    ) -> Self {
        Self {
            prepare: Box::new(move |fixture| Input {
                operands: Vec::new(),
                stdin: prepare(fixture).to_string(),
            }),
            expected_output: ExpectedOutput::Empty,
            ..Self::new(args).with_label(label)
        }
    }

    pub fn with_label(mut self, label: &str) -> Self {
        self.name += &format!(", {label}");
        self
    }

    pub fn with_name(mut self, name: &str) -> Self {
        self.name = name.to_owned();
        self
    }

    pub fn with_program(mut self, name: &str, program: impl Into<PathBuf>) -> Self {
        self.program = program.into();
        self.with_name(name)
    }

    pub fn with_setup(self, setup: impl Fn(&mut Fixture) + 'static) -> Self {
        self.with_operands("", move |fixture| {
            setup(fixture);
            Vec::new()
        })
    }

    /// Appends the result of `prepare` to the arguments, and `placeholder` to the name.
    pub fn with_operands(
        mut self,
        placeholder: &str,
        prepare: impl Fn(&mut Fixture) -> Vec<String> + 'static,
    ) -> Self {
        self.name = format!("{} {placeholder}", self.name).trim().to_owned();
        self.prepare = Box::new(move |fixture| Input {
            operands: prepare(fixture),
            stdin: String::new(),
        });
        self
    }

    pub fn with_limit(mut self, metric: Metric, maximum: f64) -> Self {
        self.limits.push((metric, maximum));
        self
    }

    pub fn with_peer(mut self, peer: Case, max_ratio: f64) -> Self {
        self.peers.push((peer, max_ratio));
        self
    }

    pub fn expect_exit_code(mut self, exit_code: i32) -> Self {
        self.expected_exit_code = exit_code;
        self
    }

    pub fn expect_output(mut self, text: &'static str) -> Self {
        self.expected_output = ExpectedOutput::Text(text);
        self
    }

    /// Accepts any output, for a hook whose response depends on the fixture's size or state.
    pub fn accept_any_output(mut self) -> Self {
        self.expected_output = ExpectedOutput::Any;
        self
    }

    /// Returns true if the arguments start with the words of `command`.
    pub fn runs_command(&self, command: &str) -> bool {
        format!("{} ", self.args.join(" ")).starts_with(&format!("{command} "))
    }

    /// Runs the process once. Panics if its exit code or output is unexpected.
    pub fn measure_run(&self, fixture: &mut Fixture) -> ProcessUsage {
        let input = (self.prepare)(fixture);
        let args = [self.args.clone(), input.operands].concat();
        let (usage, output) = launch_process(&fixture.repo, &self.program, &args, &input.stdin);
        let has_expected_output = match self.expected_output {
            ExpectedOutput::Any => true,
            ExpectedOutput::Empty => output.is_empty(),
            ExpectedOutput::Text(text) => {
                output.contains(&text.replace("{size}", &fixture.size.to_string()))
            }
        };
        assert!(
            usage.exit_code == Some(self.expected_exit_code) && has_expected_output,
            "`{}` at size {} has exit code {:?} and output: {output:.2000}",
            self.name,
            fixture.size,
            usage.exit_code
        );
        usage
    }
}
