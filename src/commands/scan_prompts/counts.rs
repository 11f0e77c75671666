//! Counts a log's lines by key, on several threads. Memory grows with the keys, never with the lines.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::sync::Mutex;

use crate::fs::lines::{self, LineBatchReader};
use crate::harness::claude_code::model::{PromptModel, PromptReason};
use crate::harness::transcripts::RecordedCall;
use crate::output::progress::ProgressBar;
use crate::parallel::run_in_parallel;
use crate::replay::{key, parse_for_model};
use crate::shell::Shell;
use crate::state::log;

#[derive(Clone, Copy, Default)]
pub struct KeyCount {
    pub calls: u64,
    pub unreachable: u64,
}

#[derive(Default)]
pub struct CallCounts {
    /// The number of Bash lines. Excludes PowerShell lines.
    pub bash_line_count: u64,
    pub skipped_line_count: u64,
    pub prompting: HashMap<String, KeyCount>,
    pub overlay: HashMap<String, u64>,
    pub powershell: HashMap<String, u64>,
}

enum CallClass {
    Unreadable,
    Covered,
    Overlay(String),
    Prompting { key: String, unreachable: bool },
    PowerShell(String),
}

pub fn count_log_lines(path: &Path, model: &PromptModel) -> io::Result<CallCounts> {
    let shared = Mutex::new((LineBatchReader::open(path)?, CallCounts::default()));
    let progress = ProgressBar::new("Scanning", path.metadata()?.len());
    run_in_parallel(|| -> io::Result<()> {
        let mut classes = Vec::new();
        let mut batch = Vec::new();
        loop {
            {
                let (lines, counts) = &mut *shared.lock().expect("the mutex is not poisoned");
                for class in classes.drain(..) {
                    counts.record_call(class);
                }
                if !lines.read_batch(&mut batch)? {
                    return Ok(());
                }
            }
            progress.advance_position(batch.len() as u64);
            for line in lines::split_lines(&batch) {
                classes.push(match line.map(log::decode_line) {
                    Some((shell, command)) => classify_call(shell, &command, model),
                    None => CallClass::Unreadable,
                });
            }
        }
    })?;
    let (lines, counts) = shared.into_inner().expect("the mutex is not poisoned");
    Ok(CallCounts {
        skipped_line_count: counts.skipped_line_count + lines.dropped_line_count,
        ..counts
    })
}

pub fn count_calls(calls: &[RecordedCall], model: &PromptModel) -> CallCounts {
    let mut counts = CallCounts::default();
    calls
        .iter()
        .for_each(|call| counts.record_call(classify_call(call.shell, &call.command, model)));
    counts
}

fn classify_call(shell: Shell, command: &str, model: &PromptModel) -> CallClass {
    let script = parse_for_model(shell, command);
    if shell == Shell::PowerShell {
        return CallClass::PowerShell(key::build_call_key(&script));
    }
    match model.predict_prompt(&script) {
        assessment if assessment.should_prompt() => CallClass::Prompting {
            key: key::build_call_key(&script),
            unreachable: assessment
                .prompt_reason
                .is_some_and(PromptReason::is_syntactic),
        },
        assessment if assessment.depends_on_overlay => {
            CallClass::Overlay(key::build_call_key(&script))
        }
        _ => CallClass::Covered,
    }
}

impl CallCounts {
    fn record_call(&mut self, class: CallClass) {
        self.bash_line_count += u64::from(!matches!(
            class,
            CallClass::Unreadable | CallClass::PowerShell(_)
        ));
        match class {
            CallClass::Unreadable => self.skipped_line_count += 1,
            CallClass::Covered => {}
            CallClass::Overlay(key) => *self.overlay.entry(key).or_default() += 1,
            CallClass::PowerShell(key) => *self.powershell.entry(key).or_default() += 1,
            CallClass::Prompting { key, unreachable } => {
                let row = self.prompting.entry(key).or_default();
                row.calls += 1;
                row.unreachable += u64::from(unreachable);
            }
        }
    }

    pub fn count_prompting_calls(&self) -> u64 {
        self.prompting.values().map(|row| row.calls).sum()
    }
}
