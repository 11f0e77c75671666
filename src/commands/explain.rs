//! `gate explain`: prints the installed hook's verdict for a command, and the reason. Saves and
//! logs nothing.

use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;

use super::level_advice::{LevelAdvice, list_level_advice};
use super::{CallOptions, EffectiveProfile};
use crate::config::Profile;
use crate::output::UntrustedText;
use crate::pipeline::ToolCall;
use crate::policy::{self, Decision, DecisionSource, EvaluationScope, PolicyContext};
use crate::project::{Project, find_launch_dir, resolve_working_directory};
use crate::shell::Span;
use crate::text;
use crate::verdict::Verdict;

/// The maximum number of command lines that are displayed.
const MAX_DISPLAYED_LINES: usize = 12;

const VERDICTS_HELP: &str = "\
Verdicts:
  allow, rewrite  It runs with no prompt, as typed or in a better spelling
  fallthrough     The harness decides, as it would with no guard
  respell         The harness decides, on a better spelling
  advise          The harness decides, and the agent gets a note
  ask             You are asked, in every permission mode
  block           It does not run, and the agent is told why";

#[derive(clap::Args)]
#[command(after_help = VERDICTS_HELP)]
pub struct Args {
    #[command(flatten)]
    call: CallOptions,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// The command, quoted as one argument
    #[arg(value_name = "command")]
    command: String,
}

#[derive(Serialize)]
struct Explanation<'a> {
    #[serde(rename = "command")]
    command: &'a str,
    #[serde(rename = "profile")]
    profile: &'static str,
    #[serde(rename = "profile_source")]
    profile_source: UntrustedText,
    #[serde(rename = "profile_assumed")]
    profile_assumed: bool,
    #[serde(skip)]
    is_from_rule_command: bool,
    #[serde(rename = "span")]
    span: Option<SpanExcerpt<'a>>,
    /// The levels that together would grant the call under the quiet profile.
    #[serde(rename = "levels")]
    levels: Vec<LevelAdvice>,
    #[serde(flatten)]
    decision: Decision,
}

/// Byte offsets into the command, and the text between them.
#[derive(Serialize)]
struct SpanExcerpt<'a> {
    #[serde(rename = "start")]
    start: usize,
    #[serde(rename = "end")]
    end: usize,
    #[serde(rename = "text")]
    text: &'a str,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let cwd = resolve_working_directory(None);
    let project = Project::load_ignoring_errors(find_launch_dir(), &cwd);
    let effective_profile = EffectiveProfile::detect(&project, args.call.profile);
    let profile = effective_profile.name;
    if profile == Profile::Strict
        && let Some(error) = project.get_config_error()
    {
        return Err(error.clone().into());
    }
    super::warn_unaccepted_settings(&project)?;
    if effective_profile.is_assumed && !args.json {
        writeln!(io::stderr(), "gate: profile {effective_profile}")?;
    }
    let call = args.call.to_simulated_call(&args.command, &cwd);
    let evaluation = call.evaluate(&project, profile);
    let (mut decision, source) = evaluation.results.combine_results();
    let mut levels = Vec::new();
    let context = PolicyContext {
        rule_command_error: evaluation.rule_command_error.as_deref(),
        ..PolicyContext::new(&project, &cwd, Profile::Quiet)
    };
    if source == DecisionSource::Guard
        && !decision.verdict.is_grant()
        && !decision.verdict.is_blocking()
        && let Some(request) = call.get_request()
        && let Some(granting_levels) = policy::with_evaluator(context, request, |evaluator| {
            policy::find_granting_levels(evaluator, EvaluationScope::Full)
        })
    {
        levels = list_level_advice(granting_levels.minimal_set);
    }
    decision.advice.extend(evaluation.rule_command_error);
    if decision.verdict == Verdict::FallThrough {
        decision
            .advice
            .extend(project.settings().describe_ignored_lists());
    }
    let command = args.command.trim_end_matches('\n');
    let explanation = Explanation {
        command,
        profile: profile.name(),
        profile_source: effective_profile.source,
        profile_assumed: effective_profile.is_assumed,
        is_from_rule_command: source == DecisionSource::RuleCommand,
        span: decision.span.and_then(|Span { start, end }| {
            Some(SpanExcerpt {
                start,
                end,
                text: command.get(start..end)?,
            })
        }),
        levels,
        decision,
    };
    let mut out = anstream::stdout().lock();
    if args.json {
        crate::json::write_pretty(&mut out, &explanation)?;
    } else {
        explanation.render(&mut out, get_verdict_style(explanation.decision.verdict))?;
    }
    Ok(ExitCode::SUCCESS)
}

fn get_verdict_style(verdict: Verdict) -> Style {
    let colour = match verdict {
        Verdict::Block | Verdict::Ask => AnsiColor::Red,
        Verdict::Advise | Verdict::FallThrough => AnsiColor::Yellow,
        Verdict::Allow | Verdict::Rewrite | Verdict::Respell => AnsiColor::Green,
    };
    colour.on_default().bold()
}

impl Explanation<'_> {
    fn render(&self, out: &mut impl Write, style: Style) -> io::Result<()> {
        let Decision {
            verdict,
            message,
            replacement,
            advice,
            safety_net: net,
            ..
        } = &self.decision;
        let rule = match self.decision.format_rule_name() {
            _ if self.is_from_rule_command => "your rule command, ".to_owned(),
            Some(rule) => format!("rule {}, ", text::truncate_for_display(&rule, 100)),
            None if *verdict == Verdict::Ask => "the safety net, ".to_owned(),
            None => String::new(),
        };
        writeln!(
            out,
            "{style}{}{style:#} ({rule}profile {})\n",
            verdict.as_str(),
            self.profile
        )?;
        self.render_command(out, style)?;
        writeln!(out)?;
        if self.is_from_rule_command {
            super::write_lines(out, "", message)?;
        } else {
            writeln!(out, "{}", text::escape_for_display(message))?;
        }
        if let Some(replacement) = replacement {
            writeln!(out, "runs as: {}", text::escape_for_display(replacement))?;
        }
        if !verdict.is_blocking()
            && let Some(hazard_group) = net.approval_group
        {
            writeln!(
                out,
                "safety net: {hazard_group}, asked about under quiet, and in any mode but default and plan"
            )?;
        }
        if let Some(totals) = net.save_totals {
            writeln!(out, "saves first: {totals}")?;
        }
        if let Some(contract) = &self.decision.contract {
            writeln!(
                out,
                "contract: {}",
                text::escape_for_display(&contract.to_string())
            )?;
        }
        self.render_levels(out)?;
        advice
            .iter()
            .try_for_each(|advice| writeln!(out, "advice: {}", text::escape_for_display(advice)))
    }

    fn render_levels(&self, out: &mut impl Write) -> io::Result<()> {
        if self.levels.is_empty() {
            return Ok(());
        }
        let names: Vec<_> = self.levels.iter().map(|advice| advice.level).collect();
        writeln!(
            out,
            "grant level: {} would grant it under quiet. Add to your own knob file:",
            names.join(" with ")
        )?;
        self.levels
            .iter()
            .try_for_each(|advice| writeln!(out, "  {}", advice.config_line))
    }

    /// Writes the command's lines, starting two lines before the span, with carets under the span.
    fn render_command(&self, out: &mut impl Write, style: Style) -> io::Result<()> {
        let (start, end) = self
            .span
            .as_ref()
            .map_or((0, 0), |span| (span.start, span.end));
        let skipped_line_count = self.command[..start]
            .matches('\n')
            .count()
            .saturating_sub(2);
        let mut offset = 0;
        for (line_index, line) in self.command.split('\n').enumerate() {
            let from = start.saturating_sub(offset).min(line.len());
            let to = end.saturating_sub(offset).min(line.len());
            offset += line.len() + 1;
            if line_index == skipped_line_count + MAX_DISPLAYED_LINES {
                return writeln!(out, "  …");
            } else if line_index + 1 == skipped_line_count {
                writeln!(out, "  …")?;
            } else if line_index >= skipped_line_count {
                writeln!(out, "  {}", text::escape_for_display(line))?;
                if from < to {
                    let indent =
                        " ".repeat(text::escape_for_display(&line[..from]).chars().count());
                    let carets =
                        "^".repeat(text::escape_for_display(&line[from..to]).chars().count());
                    writeln!(out, "  {indent}{style}{carets}{style:#}")?;
                }
            }
        }
        Ok(())
    }
}
