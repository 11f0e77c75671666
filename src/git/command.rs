//! The only module that spawns git. Every call has a timeout, because git blocks on a FIFO among its files.

use std::ffi::OsStr;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdin, ChildStdout, Command, Output, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crate::process::{self, RunLimits};

const DEFAULT_LIMITS: RunLimits = RunLimits {
    timeout: Duration::from_secs(5),
    max_output_bytes: u64::MAX,
};

/// The timeout of a streaming call during a restore, whose total duration depends on the size of the save.
pub const RESTORE_TIMEOUT: Timeout = Timeout::Idle(Duration::from_secs(60));

/// The directories in which git exceeded the default timeout, so that a hook call waits for it only once.
static TIMED_OUT_DIRECTORIES: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub struct GitCommand {
    command: Command,
    directory: PathBuf,
}

impl GitCommand {
    /// Selects the repository as the user's own git command in `directory` would.
    /// It starts no file system monitor, takes no optional lock and fetches nothing.
    pub fn new(directory: &Path) -> Self {
        let mut command = Command::new("git");
        command
            .args(["-c", "core.fsmonitor=false"])
            .envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_LAZY_FETCH", "1")])
            .current_dir(directory)
            .stderr(Stdio::null());
        Self {
            command,
            directory: directory.to_owned(),
        }
    }

    /// Selects the repository by `directory` alone, and ignores replacement objects.
    pub fn new_isolated(directory: &Path) -> Self {
        let mut git = Self::new(directory);
        for variable in [
            "GIT_DIR",
            "GIT_WORK_TREE",
            "GIT_INDEX_FILE",
            "GIT_COMMON_DIR",
        ] {
            git.command.env_remove(variable);
        }
        git.command.env("GIT_NO_REPLACE_OBJECTS", "1");
        git
    }

    #[must_use]
    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    #[must_use]
    pub fn envs<'a>(mut self, variables: impl IntoIterator<Item = (&'a str, &'a str)>) -> Self {
        self.command.envs(variables);
        self
    }

    /// Runs git with `input` on stdin, under the default timeout.
    pub fn run(self, input: &[u8]) -> io::Result<Output> {
        let directory = self.directory.clone();
        let result = self.run_with_limits(input, DEFAULT_LIMITS);
        if result
            .as_ref()
            .is_err_and(|error| error.kind() == ErrorKind::TimedOut)
        {
            TIMED_OUT_DIRECTORIES
                .lock()
                .expect("mutex should not be poisoned")
                .push(directory);
            return Err(make_timeout_error(DEFAULT_LIMITS.timeout));
        }
        result
    }

    pub fn run_with_limits(mut self, input: &[u8], limits: RunLimits) -> io::Result<Output> {
        if TIMED_OUT_DIRECTORIES
            .lock()
            .expect("mutex should not be poisoned")
            .contains(&self.directory)
        {
            return Err(make_timeout_error(DEFAULT_LIMITS.timeout));
        }
        process::run_with_limits(&mut self.command, input.to_vec(), limits)
    }

    /// Starts git for a stream that is too large to buffer.
    pub fn spawn(mut self, timeout: Timeout) -> io::Result<GitProcess> {
        let mut child = self
            .command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let stdin = child.stdin.take();
        let stdout = child.stdout.take().expect("stdout is piped");
        let child = Arc::new(Mutex::new(child));
        let (sender, receiver) = mpsc::channel();
        let watched_child = Arc::clone(&child);
        thread::spawn(move || run_watchdog(&watched_child, &receiver));
        let watchdog = Watchdog {
            sender,
            timeout,
            start_time: Instant::now(),
        };
        Ok(GitProcess {
            child,
            stdin,
            stdout,
            watchdog,
        })
    }
}

#[derive(Clone, Copy)]
pub enum Timeout {
    /// Limits the lifetime of the process.
    Total(Duration),
    /// Limits each read, write and wait.
    Idle(Duration),
}

/// A running git process. Reads come from its stdout, and writes go to its stdin. Dropping it kills
/// the process.
pub struct GitProcess {
    child: Arc<Mutex<Child>>,
    stdin: Option<ChildStdin>,
    stdout: ChildStdout,
    watchdog: Watchdog,
}

impl GitProcess {
    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Closes stdin and waits for git to exit. A nonzero exit status is an error.
    pub fn wait_for_success(mut self) -> io::Result<()> {
        self.close_stdin();
        let status = self.watchdog.run_operation(|| {
            loop {
                // A blocking wait would hold the lock that the watchdog needs.
                if let Some(status) = self
                    .child
                    .lock()
                    .expect("mutex should not be poisoned")
                    .try_wait()?
                {
                    return Ok(status);
                }
                thread::sleep(Duration::from_micros(200));
            }
        })?;
        if status.success() {
            Ok(())
        } else {
            Err(io::Error::other(format!("git failed ({status})")))
        }
    }
}

impl Read for GitProcess {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.watchdog.run_operation(|| self.stdout.read(buffer))
    }
}

impl Write for GitProcess {
    fn write(&mut self, buffer: &[u8]) -> io::Result<usize> {
        let stdin = self.stdin.as_mut().ok_or(ErrorKind::BrokenPipe)?;
        self.watchdog.run_operation(|| stdin.write(buffer))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for GitProcess {
    fn drop(&mut self) {
        kill_child(&self.child);
    }
}

/// The handle of a thread that kills git when an operation exceeds the timeout, which unblocks that operation.
struct Watchdog {
    sender: Sender<Duration>,
    timeout: Timeout,
    start_time: Instant,
}

impl Watchdog {
    fn run_operation<T>(&self, operation: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        let (limit, remaining) = match self.timeout {
            Timeout::Total(limit) => (limit, limit.saturating_sub(self.start_time.elapsed())),
            Timeout::Idle(limit) => (limit, limit),
        };
        let operation_start = Instant::now();
        // The thread exits only after a timeout.
        self.sender
            .send(remaining)
            .map_err(|_| make_timeout_error(limit))?;
        let result = operation();
        if self.sender.send(Duration::MAX).is_err() || operation_start.elapsed() >= remaining {
            return Err(make_timeout_error(limit));
        }
        result
    }
}

/// Kills `child` unless each duration from `timeouts` is followed by another within that duration.
fn run_watchdog(child: &Mutex<Child>, timeouts: &Receiver<Duration>) {
    let mut timeout = Duration::MAX;
    loop {
        match timeouts.recv_timeout(timeout) {
            Ok(next_timeout) => timeout = next_timeout,
            Err(RecvTimeoutError::Timeout) => return kill_child(child),
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

fn kill_child(child: &Mutex<Child>) {
    let mut child = child.lock().expect("mutex should not be poisoned");
    _ = child.kill().and_then(|()| child.wait());
}

fn make_timeout_error(timeout: Duration) -> io::Error {
    io::Error::new(
        ErrorKind::TimedOut,
        format!("git timed out after {timeout:?}"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `git stripspace` prints nothing until its stdin is closed.
    fn spawn_stripspace(timeout: Timeout) -> GitProcess {
        GitCommand::new_isolated(&std::env::temp_dir())
            .args(["stripspace"])
            .spawn(timeout)
            .unwrap()
    }

    #[test]
    fn blocked_read_times_out() {
        let duration = Duration::from_millis(50);
        for timeout in [Timeout::Total(duration), Timeout::Idle(duration)] {
            let error = spawn_stripspace(timeout).read(&mut [0]).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::TimedOut);
        }
    }

    #[test]
    fn process_streams_stdin_to_stdout() {
        let mut process = spawn_stripspace(RESTORE_TIMEOUT);
        process.write_all(b"text  \n").unwrap();
        process.close_stdin();
        assert_eq!(io::read_to_string(&mut process).unwrap(), "text\n");
        process.wait_for_success().unwrap();
    }
}
