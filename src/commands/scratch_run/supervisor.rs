//! Terminates a script and its descendants when the `gate` process that runs it is killed.
//!
//! A process cannot handle SIGKILL, so the first process only waits for a second one, the
//! supervisor, which runs the script and polls its parent. The script stays in the caller's process
//! group, and so retains the terminal.

use std::os::unix::process::{ExitStatusExt, parent_id};
use std::process::{self, Command, ExitStatus};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, io, thread};

use rustix::process::{Pid, Signal, WaitOptions, kill_process, setpgid, wait};

/// The environment variable that passes the first process's id to the supervisor.
const PARENT_PID_VARIABLE: &str = "GATE_SCRATCH_RUN_PARENT";

const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// The time between SIGTERM and SIGKILL.
const TERMINATION_GRACE_PERIOD: Duration = Duration::from_millis(500);

/// Runs this same command line in a supervisor, unless this process is one.
pub fn run_in_supervisor() -> io::Result<Option<ExitStatus>> {
    if env::var_os(PARENT_PID_VARIABLE).is_some() {
        return Ok(None);
    }
    let mut supervisor = Command::new(env::current_exe()?);
    supervisor
        .args(env::args_os().skip(1))
        .env(PARENT_PID_VARIABLE, process::id().to_string())
        .status()
        .map(Some)
}

pub fn run(script: &mut Command) -> io::Result<ExitStatus> {
    let parent = env::var(PARENT_PID_VARIABLE)
        .ok()
        .and_then(|id| id.parse().ok());
    let terminated = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGTERM, terminated.clone())?;
    // Orphans are then reparented to this process, even if they start a new session.
    #[cfg(target_os = "linux")]
    rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
    let script = Pid::from_child(&script.env_remove(PARENT_PID_VARIABLE).spawn()?);
    // Leave the process group, to survive a kill of the whole group. This fails only for a session
    // leader, which already has its own group.
    let _ = setpgid(None, None);
    while Some(parent_id()) == parent && !terminated.load(Ordering::Relaxed) {
        match wait(WaitOptions::NOHANG)? {
            Some((exited_pid, status)) if exited_pid == script => {
                return Ok(ExitStatus::from_raw(status.as_raw()));
            }
            Some(_) => {}
            None => thread::sleep(POLL_INTERVAL),
        }
    }
    terminate_descendants()?;
    Ok(ExitStatus::from_raw(Signal::TERM.as_raw()))
}

fn terminate_descendants() -> io::Result<()> {
    let start_time = Instant::now();
    let mut process_tree = vec![process::id() as i32];
    let mut signal = Some(Signal::TERM);
    loop {
        while let Ok(Some(_)) = wait(WaitOptions::NOHANG) {}
        let table = list_processes()?;
        process_tree.retain(|member| table.iter().any(|(id, _)| id == member));
        // Signal parents first, so that none starts its next command when its child exits.
        while let Some((id, _)) = table
            .iter()
            .find(|(id, parent)| process_tree.contains(parent) && !process_tree.contains(id))
        {
            process_tree.push(*id);
        }
        if let Some(signal) = signal {
            // Ignore errors: a process may have exited since it was listed, or belong to another
            // user.
            process_tree
                .iter()
                .skip(1)
                .filter_map(|id| Pid::from_raw(*id))
                .for_each(|id| _ = kill_process(id, signal));
        }
        if process_tree.len() <= 1
            || signal == Some(Signal::KILL) && start_time.elapsed() > TERMINATION_GRACE_PERIOD * 10
        {
            return Ok(());
        }
        thread::sleep(POLL_INTERVAL);
        signal = (start_time.elapsed() > TERMINATION_GRACE_PERIOD).then_some(Signal::KILL);
    }
}

/// Returns the id and parent id of each process.
#[cfg(target_os = "linux")]
fn list_processes() -> io::Result<Vec<(i32, i32)>> {
    Ok(std::fs::read_dir("/proc")?
        .flatten()
        .filter_map(|entry| read_process_ids(&entry))
        .collect())
}

/// Returns the id and parent id of the process whose `/proc` directory is `entry`.
#[cfg(target_os = "linux")]
fn read_process_ids(entry: &std::fs::DirEntry) -> Option<(i32, i32)> {
    let id = entry.file_name().to_str()?.parse().ok()?;
    let stat = String::from_utf8_lossy_owned(std::fs::read(entry.path().join("stat")).ok()?);
    let (_, fields) = stat.rsplit_once(')')?;
    let parent = fields.split_whitespace().nth(1)?.parse().ok()?;
    Some((id, parent))
}

#[cfg(not(target_os = "linux"))]
fn list_processes() -> io::Result<Vec<(i32, i32)>> {
    let ps = Command::new("ps")
        .args(["-A", "-o", "pid=", "-o", "ppid="])
        .stdout(process::Stdio::piped())
        .spawn()?;
    let ps_pid = ps.id() as i32;
    let parse_ids = |line: &str| {
        let mut ids = line.split_whitespace().map(str::parse::<i32>);
        Some((ids.next()?.ok()?, ids.next()?.ok()?)).filter(|(id, _)| *id != ps_pid)
    };
    Ok(String::from_utf8_lossy(&ps.wait_with_output()?.stdout)
        .lines()
        .filter_map(parse_ids)
        .collect())
}
