//! Handing the GIL back and forth around work on one photo, which may take only 100 µs.
//!
//! A thread that finds the GIL taken goes to sleep, and waking it takes far longer than the few
//! lines of Python that it waited for. So it first spins a little, until its turn seems to have come.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pyo3::prelude::*;

/// Longer than Python takes between two steps of a photo.
const PATIENCE: Duration = Duration::from_micros(25);

/// Whether a thread has gone back to Python since any last came here. It is only a hint.
static TAKEN: AtomicBool = AtomicBool::new(false);

/// [`Python::detach`] for brief work that many threads do again and again.
pub fn detach_briefly<T: Send>(py: Python<'_>, work: impl FnOnce() -> T + Send) -> T {
    py.detach(|| {
        TAKEN.store(false, Relaxed);
        let outcome = work();
        let finished = Instant::now();
        while (TAKEN.load(Relaxed) || TAKEN.swap(true, Relaxed)) && finished.elapsed() < PATIENCE {
            std::hint::spin_loop();
        }
        outcome
    })
}
