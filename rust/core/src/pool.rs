//! Private thread pools that survive `fork`, and work that can be interrupted.
//!
//! Rayon's global pool hangs in a forked child and belongs to the host program, so it is never
//! used. Each call leases a pool of its own, which keeps one caller from queueing behind another.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// How often the waiting thread asks whether to go on.
const POLL: Duration = Duration::from_millis(50);

/// Idle pools kept for later calls. Older ones are shut down.
const MOST_IDLE: usize = 256;

/// Idle pools, each with the process that owns its threads.
static IDLE: Mutex<Vec<(u32, ThreadPool)>> = Mutex::new(Vec::new());

fn idle() -> MutexGuard<'static, Vec<(u32, ThreadPool)>> {
    let mut idle = IDLE.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    // A parent's threads do not exist after a fork, so its pools cannot even be dropped.
    idle.extract_if(.., |(owner, _)| *owner != process).for_each(std::mem::forget);
    idle
}

/// Proof of running inside a pool, where rayon's parallel iterators may be used.
#[derive(Debug)]
pub struct Job {
    interrupted: AtomicBool,
}

impl Job {
    /// Fails once the caller has given up. Call it every few milliseconds of work.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.interrupted.load(Ordering::Relaxed) { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// The sole use of a pool.
///
/// Taking and dropping a lease lock a process-wide list. A host that forks must do both under
/// the lock that it forks with (Python's GIL), so that no child inherits the list locked.
#[derive(Debug)]
pub struct Lease(Option<ThreadPool>);

impl Lease {
    /// Takes an idle pool of `threads` threads, or starts one.
    pub fn new(threads: usize) -> Result<Self> {
        if threads == 0 {
            return Err(Error::Parameter { name: "threads", expected: "at least 1", value: 0.0 });
        }
        let mut idle = idle();
        if let Some(at) = idle.iter().rposition(|(_, pool)| pool.current_num_threads() == threads) {
            return Ok(Self(Some(idle.remove(at).1)));
        }
        ThreadPoolBuilder::new()
            .num_threads(threads)
            .thread_name(|number| format!("kintag-{number}"))
            .build()
            .map(|pool| Self(Some(pool)))
            .map_err(|cause| Error::Threads { threads, cause: cause.to_string() })
    }

    /// Runs `work` in the pool, and interrupts it once `go_on`, asked on this thread, says no.
    pub fn run<T: Send>(
        &self,
        mut go_on: impl FnMut() -> bool,
        work: impl FnOnce(&Job) -> Result<T> + Send,
    ) -> Result<T> {
        let pool = self.0.as_ref().expect("a lease holds its pool until it is dropped");
        let job = &Job { interrupted: AtomicBool::new(false) };
        let (sender, receiver) = mpsc::sync_channel(1);
        pool.in_place_scope(|scope| {
            scope.spawn(move |_| sender.send(work(job)).expect("the receiver outlives the scope"));
            loop {
                match receiver.recv_timeout(POLL) {
                    Ok(outcome) => return job.check().and(outcome),
                    // The work panicked, and the scope passes that on as it closes.
                    Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
                    Err(RecvTimeoutError::Timeout) => {
                        if job.check().is_ok() && !go_on() {
                            job.interrupted.store(true, Ordering::Relaxed);
                        }
                    }
                }
            }
        })
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut idle = idle();
        if idle.len() == MOST_IDLE {
            idle.remove(0);
        }
        idle.extend(self.0.take().map(|pool| (std::process::id(), pool)));
    }
}

/// Runs `work` to its end on `threads` threads.
///
/// ```
/// let threads = kintag_core::pool::run(2, |_job| Ok(rayon::current_num_threads()));
/// assert_eq!(threads, Ok(2));
/// ```
pub fn run<T: Send>(threads: usize, work: impl FnOnce(&Job) -> Result<T> + Send) -> Result<T> {
    Lease::new(threads)?.run(|| true, work)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_work_stops_when_the_caller_gives_up() {
        let outcome: Result<()> = Lease::new(1).unwrap().run(
            || false,
            |job| loop {
                job.check()?;
                std::thread::yield_now();
            },
        );
        assert_eq!(outcome, Err(Error::Interrupted));
    }
}
