//! Calling the core without the GIL, and raising its errors.

use kintag_core::pool::{Job, run_while};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;
use std::io;
use std::path::Path;

pyo3::import_exception!(kintag.errors, InputError);

/// Turns the core's errors into `kintag.errors.InputError`.
pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for kintag_core::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(|error| InputError::new_err(error.to_string()))
    }
}

/// Runs `work` on `threads` threads, while this one watches for Ctrl-C.
pub fn in_pool<T: Send>(
    py: Python<'_>,
    threads: usize,
    work: impl FnOnce(&Job) -> kintag_core::Result<T> + Send,
) -> PyResult<T> {
    let mut signal = Ok(());
    let go_on = || {
        // An interpreter that is shutting down has no use for the result.
        Python::try_attach(|py| signal = py.check_signals()).is_some() && signal.is_ok()
    };
    let outcome = py.detach(|| run_while(threads, go_on, work));
    signal?;
    outcome.or_raise()
}

/// The `OSError` that Python's `open` would raise, with the number, the message and the path.
pub fn os_error(error: &io::Error, path: &Path) -> PyErr {
    let Some(code) = error.raw_os_error() else { return PyOSError::new_err(error.to_string()) };
    let words = error.to_string().replace(&format!(" (os error {code})"), "");
    let name = path.as_os_str().to_owned();
    if cfg!(windows) {
        PyOSError::new_err((0, words, name, code)) // Python derives errno from Windows' code.
    } else {
        PyOSError::new_err((code, words, name))
    }
}
