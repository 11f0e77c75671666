//! Tests the project's table against its rule command and one-line rules, without the built-in
//! rules.

use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::table::{self, ColumnLayout, TestCase};
use super::{HookResponse, SuiteResult};
use crate::config::Profile;
use crate::config::table::GUARD_KIT_CONSUMER_CASES;
use crate::fs::read_text;
use crate::harness::ShellRequest;
use crate::harness::claude_code::PROJECT_DIR_VARIABLE;
use crate::harness::claude_code::tools::get_tool_name;
use crate::output::progress::ProgressBar;
use crate::path;
use crate::pipeline::rule_command;
use crate::policy;
use crate::project::Project;
use crate::shell::Shell;
use crate::verdict::Verdict;

pub(super) struct ConsumerSuite<'a> {
    project: &'a Project,
    argv: &'a [String],
    /// The table's path, as written in the knob.
    pub table_path: String,
    table_text: String,
}

impl<'a> ConsumerSuite<'a> {
    pub fn from_project(project: &'a Project) -> Result<Option<Self>> {
        let table = project.knobs.get_scalar(&GUARD_KIT_CONSUMER_CASES);
        if table.is_empty() {
            return Ok(None);
        }
        let root = project.root();
        let argv = &project.config.consumer_command;
        ensure!(
            !argv.is_empty() || !project.config.one_line_rules.is_empty(),
            "GUARD_KIT_CONSUMER_CASES names {table}, but GUARD_KIT_CONSUMER_RULES_CMD names no command to test"
        );
        let text = read_text(&root.join(&table)).with_context(|| {
            format!("GUARD_KIT_CONSUMER_CASES names {table}, which cannot be read")
        })?;
        Ok(Some(Self {
            project,
            argv,
            table_path: table,
            table_text: text,
        }))
    }

    /// Runs the rows sequentially, because the rule command may have side effects.
    pub fn run(&self, binary: &Path) -> SuiteResult {
        let rows = table::parse_rows(&self.table_text, ColumnLayout::CommandOnly);
        let label = format!("[{}] {}", self.argv.join(" "), self.table_path);
        let progress = ProgressBar::new("Testing your rules", rows.len() as u64);
        let mismatches = rows.iter().filter_map(|row| {
            progress.advance_position(1);
            row.find_mismatch(&label, |case| self.evaluate_case(binary, case))
        });
        SuiteResult {
            row_count: rows.len(),
            mismatches: mismatches.collect(),
        }
    }

    fn evaluate_case(&self, binary: &Path, case: &TestCase) -> HookResponse {
        let root = self.project.root();
        let response = self.run_rule_command(binary, case);
        let command = case.expand_command(&path::to_slash_string(root));
        let decision = policy::decide_request(
            policy::PolicyContext::new(self.project, root, Profile::Strict),
            ShellRequest::new(Shell::Bash, &command),
            policy::EvaluationScope::Mandatory,
        );
        match response.verdict {
            Ok(verdict) if verdict != Verdict::Block && decision.pattern.is_some() => {
                HookResponse::from_verdict(decision.verdict, decision.message)
            }
            _ => response,
        }
    }

    fn run_rule_command(&self, binary: &Path, case: &TestCase) -> HookResponse {
        let Some((program, args)) = self.argv.split_first() else {
            return HookResponse::from_verdict(Verdict::FallThrough, String::new());
        };
        let mut command = rule_command::build_command(program, args, self.project.root());
        command
            .env("GATE_SDK_NATIVE_BIN", binary)
            .env_remove(PROJECT_DIR_VARIABLE);
        let payload = case.build_payload(
            get_tool_name(Shell::Bash),
            &path::to_slash_string(self.project.root()),
        );
        rule_command::capture_output(command, payload.to_string().as_bytes())
            .map_or_else(HookResponse::from_error, |output| {
                HookResponse::from_output(&output)
            })
    }
}
