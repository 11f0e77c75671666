//! Runs a child process with a timeout and an output size limit.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// If a limit is exceeded, the process is killed, and the error is [`ErrorKind::TimedOut`] or
/// [`ErrorKind::FileTooLarge`].
#[derive(Clone, Copy)]
pub struct RunLimits {
    pub timeout: Duration,
    /// The limit for each of stdout and stderr.
    pub max_output_bytes: u64,
}

/// Runs `command` with `input` on stdin. Collects its stdout, and its stderr if the caller has
/// piped it.
pub fn run_with_limits(
    command: &mut Command,
    input: Vec<u8>,
    limits: RunLimits,
) -> io::Result<Output> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    // Taking `stdin` closes it when `input` is empty.
    if let Some(mut stdin) = child.stdin.take()
        && !input.is_empty()
    {
        // The process may exit without reading stdin, so a write error is ignored.
        thread::spawn(move || stdin.write_all(&input));
    }
    collect_output(&mut child, limits).inspect_err(|_| _ = child.kill().and_then(|()| child.wait()))
}

/// Reads the output of `child` until it exits. Each pipe has a detached thread, so no order of
/// reads and writes can deadlock.
fn collect_output(child: &mut Child, limits: RunLimits) -> io::Result<Output> {
    let start_time = Instant::now();
    let (sender, receiver) = mpsc::channel();
    let pipes: [Option<Box<dyn Read + Send>>; 2] = [
        child.stdout.take().map(|pipe| Box::new(pipe) as _),
        child.stderr.take().map(|pipe| Box::new(pipe) as _),
    ];
    for (index, pipe) in pipes.into_iter().enumerate() {
        let Some(pipe) = pipe else { continue };
        let sender = sender.clone();
        let mut pipe = pipe.take(limits.max_output_bytes.saturating_add(1));
        let mut bytes = Vec::new();
        thread::spawn(move || sender.send((index, pipe.read_to_end(&mut bytes).map(|_| bytes))));
    }
    drop(sender);
    let mut streams = [Vec::new(), Vec::new()];
    let mut poll_interval = Duration::from_micros(20);
    while let Some(remaining_time) = limits.timeout.checked_sub(start_time.elapsed()) {
        match receiver.recv_timeout(remaining_time) {
            Ok((_, Ok(bytes))) if bytes.len() as u64 > limits.max_output_bytes => {
                return Err(io::Error::new(
                    ErrorKind::FileTooLarge,
                    "its output exceeded the size limit",
                ));
            }
            Ok((index, bytes)) => streams[index] = bytes?,
            Err(RecvTimeoutError::Timeout) => break,
            // A process can close its streams and continue running.
            Err(RecvTimeoutError::Disconnected) => {
                if let Some(status) = child.try_wait()? {
                    let [stdout, stderr] = streams;
                    return Ok(Output {
                        status,
                        stdout,
                        stderr,
                    });
                }
                thread::sleep(poll_interval);
                poll_interval = Duration::from_millis(5).min(poll_interval * 2);
            }
        }
    }
    Err(io::Error::new(
        ErrorKind::TimedOut,
        format!("it timed out after {} seconds", limits.timeout.as_secs()),
    ))
}
