//! Runs one function on several cores.

use std::thread;

/// Additional threads would only contend for the lock through which they share their input.
const MAX_REPORT_THREAD_COUNT: usize = 8;

/// Runs a report's `work` on each core, and returns the first error.
pub fn run_in_parallel<E: Send>(work: impl Fn() -> Result<(), E> + Sync) -> Result<(), E> {
    run_on_cores(MAX_REPORT_THREAD_COUNT, work)
        .into_iter()
        .collect()
}

/// Runs `work` once per core, on at most `max_thread_count` threads including this one, and returns
/// the results. The threads must take their input from a shared source, because one may not start.
pub fn run_on_cores<T: Send>(max_thread_count: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    let thread_count = match max_thread_count {
        0 | 1 => return vec![work()],
        _ => thread::available_parallelism().map_or(1, usize::from),
    };
    #[cfg(target_os = "linux")]
    let spawning_core = placement::get_current_core();
    let run_worker = || {
        #[cfg(target_os = "linux")]
        placement::migrate_from(spawning_core);
        work()
    };
    thread::scope(|scope| {
        let workers = Vec::from_iter(
            (1..thread_count.min(max_thread_count))
                .filter_map(|_| thread::Builder::new().spawn_scoped(scope, run_worker).ok()),
        );
        if cfg!(target_os = "linux") && !workers.is_empty() {
            // A worker that is queued on this core can migrate only once it runs.
            thread::yield_now();
        }
        let mut results = vec![work()];
        for worker in workers {
            results.push(worker.join().expect("the worker thread did not panic"));
        }
        results
    })
}

/// In a virtual machine, Linux starts a thread on the core of its parent even if another is idle. It
/// balances them after several milliseconds, which is longer than a small snapshot takes.
#[cfg(target_os = "linux")]
mod placement {
    use rustix::thread::{sched_getaffinity, sched_setaffinity};

    pub fn get_current_core() -> Option<usize> {
        // SAFETY: it has no precondition. rustix's version crashes under valgrind.
        usize::try_from(unsafe { libc::sched_getcpu() }).ok()
    }

    /// Moves the calling thread to another core if it is on `core`, and restores its affinity.
    pub fn migrate_from(core: Option<usize>) {
        if get_current_core() == core
            && let Some(core) = core
            && let Ok(allowed_cores) = sched_getaffinity(None)
        {
            let mut other_cores = allowed_cores;
            other_cores.unset(core);
            for cores in [other_cores, allowed_cores] {
                // After a failure, the thread only runs later.
                let _ = sched_setaffinity(None, &cores);
            }
        }
    }

    #[test]
    fn migrated_thread_retains_its_affinity() {
        let expected = sched_getaffinity(None).unwrap();
        migrate_from(get_current_core());
        assert_eq!(sched_getaffinity(None).unwrap(), expected);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;

    #[test]
    fn each_thread_returns_one_result() {
        let core_count = thread::available_parallelism().unwrap().get();
        for max_thread_count in [0, 1, 2, 64] {
            let counter = AtomicUsize::new(0);
            let mut results =
                run_on_cores(max_thread_count, || counter.fetch_add(1, Ordering::Relaxed));
            results.sort();
            assert_eq!(
                results,
                Vec::from_iter(0..max_thread_count.clamp(1, core_count))
            );
        }
    }
}
