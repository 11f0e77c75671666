//! `--guard-json`: reads payloads and renders envelopes for a project's own rule command. It reads no knob.

pub mod json_path;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::ValueEnum;
use serde_json::Value;

use crate::harness::claude_code::ClaudeCode;
use crate::harness::claude_code::settings::{RuleList, SettingsFile, SettingsScope};
use crate::harness::payload::Payload;
use crate::harness::{self, Harness, HookDecision, Reply};
use crate::shell::View;

#[derive(clap::Args)]
pub struct Args {
    /// What to read or render
    #[arg(value_name = "mode")]
    mode: Operation,
    /// With rewrite: read the payload on stdin, and keep the rest of its tool_input
    #[arg(long)]
    keep_input: bool,
    /// The mode's path, view, file, message, or command and reason
    #[arg(value_name = "operand", allow_hyphen_values = true)]
    operands: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Operation {
    Field,
    FieldOrEmpty,
    View,
    AllowEntries,
    Advise,
    Allow,
    Rewrite,
}

impl Operation {
    fn get_usage(self) -> &'static str {
        match self {
            Operation::Field => "field <path>",
            Operation::FieldOrEmpty => "field-or-empty <path>",
            Operation::View => "view <view>",
            Operation::AllowEntries => "allow-entries <settings-file>",
            Operation::Advise => "advise <message>",
            Operation::Allow => "allow <reason>",
            Operation::Rewrite => "rewrite [--keep-input] <command> <reason>",
        }
    }
}

pub fn run(
    Args {
        mode,
        keep_input,
        operands,
    }: Args,
) -> Result<ExitCode> {
    let lines = match (mode, operands.as_slice()) {
        _ if keep_input && mode != Operation::Rewrite => {
            bail!("usage: --guard-json {}", mode.get_usage())
        }
        (Operation::Field, [path]) => Vec::from_iter(read_payload_field(path, |_| true)),
        (Operation::FieldOrEmpty, [path]) => {
            Vec::from_iter(read_payload_field(path, |value| *value != false))
        }
        (Operation::View, words) => {
            Vec::from_iter(render_view(parse_printable_view(&words.join(" "))?))
        }
        (Operation::AllowEntries, [file]) => {
            SettingsFile::read_file(SettingsScope::Project, file.into())
                .iter_list(RuleList::Allow)
                .map(str::to_owned)
                .collect()
        }
        (Operation::Advise, [message]) => {
            return print_reply(&Payload::default(), Reply::from_notes([message.clone()]));
        }
        (Operation::Allow, [reason]) => {
            return print_reply(
                &Payload::default(),
                Reply::new(HookDecision::Allow(reason.clone())),
            );
        }
        (Operation::Rewrite, [command, reason]) => {
            let payload = if keep_input {
                Payload::from_stdin()
            } else {
                Ok(Payload::default())
            };
            let Ok(payload) = payload else {
                return Ok(ExitCode::SUCCESS);
            };
            let grant = Reply::new(HookDecision::Allow(reason.clone()));
            return print_reply(
                &payload,
                Reply {
                    replacement: Some(command.clone()),
                    ..grant
                },
            );
        }
        _ => bail!("usage: --guard-json {}", mode.get_usage()),
    };
    let mut out = io::stdout().lock();
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))?;
    Ok(ExitCode::SUCCESS)
}

/// Prints `reply` in Claude Code's protocol, which a rule command uses for every harness.
fn print_reply(payload: &Payload, reply: Reply) -> Result<ExitCode> {
    io::stdout().write_all(&ClaudeCode.render_response(payload, reply).stdout)?;
    Ok(ExitCode::SUCCESS)
}

fn read_payload_field(path: &str, predicate: impl Fn(&Value) -> bool) -> Option<String> {
    let payload = Payload::from_stdin().ok()?;
    match json_path::select_value(&payload.json, path).filter(|value| predicate(value))? {
        Value::String(text) => Some(text.clone()),
        scalar @ (Value::Bool(_) | Value::Number(_)) => Some(scalar.to_string()),
        Value::Null | Value::Array(_) | Value::Object(_) => None,
    }
}

fn parse_printable_view(name: &str) -> Result<View> {
    let Some(view) = View::from_name(name).filter(|view| view.is_printable()) else {
        let names: Vec<_> = View::ALL
            .into_iter()
            .filter(|view| view.is_printable())
            .map(View::as_str)
            .collect();
        bail!(
            "'{name}' is no printable view; the valid ones are: {}",
            names.join(", ")
        );
    };
    Ok(view)
}

fn render_view(view: View) -> Option<String> {
    let payload = Payload::from_stdin().ok()?;
    let call = harness::detect_harness(&payload).parse_request(&payload)?;
    if call.command.is_empty() || call.find_control_byte().is_some() {
        return None;
    }
    view.render_text(&call.shell.parse_script(call.command))
}
