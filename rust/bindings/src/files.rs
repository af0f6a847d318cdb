//! Writing a file in the background.
//!
//! A Python thread would need the GIL again after each system call, and handing it back and forth
//! costs the caller more time than the calls themselves.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::os_error;

/// A new file that a thread of its own makes, fills and flushes. A failure leaves no file.
///
/// It is made with `mode`, and then closed to all but its owner. `refusals` are the error numbers
/// by which a disk says that it cannot change a mode or flush, which is no failure.
#[pyclass(frozen, module = "kintag._core.files")]
struct BackgroundWrite {
    path: PathBuf,
    outcome: Arc<OnceLock<io::Result<u32>>>,
}

#[pymethods]
impl BackgroundWrite {
    #[new]
    fn new(path: PathBuf, content: PyBackedBytes, mode: u32, refusals: Vec<i32>) -> PyResult<Self> {
        let write = Self { path: path.clone(), outcome: Arc::default() };
        let outcome = Arc::clone(&write.outcome);
        thread::Builder::new().spawn(move || {
            outcome.get_or_init(|| write_new(&path, &content, mode, &refusals));
        })?;
        Ok(write)
    }

    /// Waits until the file is on the disk. Returns the mode that it was made with, after the umask.
    fn wait(&self, py: Python<'_>) -> PyResult<u32> {
        match py.detach(|| self.outcome.wait()) {
            Ok(mode) => Ok(*mode),
            Err(error) => Err(os_error(error, &self.path)),
        }
    }
}

fn write_new(path: &Path, content: &[u8], mode: u32, refusals: &[i32]) -> io::Result<u32> {
    let file = system::create(path, mode)?;
    fill(file, content, refusals).inspect_err(|_| {
        let _ = fs::remove_file(path); // The first error is the one to report.
    })
}

fn fill(mut file: File, content: &[u8], refusals: &[i32]) -> io::Result<u32> {
    let unless_refused = |result: io::Result<()>| match result {
        Err(error) if error.raw_os_error().is_some_and(|code| refusals.contains(&code)) => Ok(()),
        other => other,
    };
    let mode = system::mode(&file)?;
    unless_refused(system::make_private(&file))?;
    if !content.is_empty() {
        file.write_all(content)?;
        unless_refused(system::flush(&file))?;
    }
    Ok(mode)
}

#[cfg(unix)]
mod system {
    use std::fs::{File, Permissions};
    use std::io;
    use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
    use std::path::Path;

    pub fn create(path: &Path, mode: u32) -> io::Result<File> {
        File::options().write(true).create_new(true).mode(mode).open(path)
    }

    pub fn mode(file: &File) -> io::Result<u32> {
        Ok(file.metadata()?.mode())
    }

    pub fn make_private(file: &File) -> io::Result<()> {
        file.set_permissions(Permissions::from_mode(0o600))
    }

    /// Not `sync_all`, which on macOS is a slower call that network shares refuse.
    pub fn flush(file: &File) -> io::Result<()> {
        Ok(rustix::fs::fsync(file)?)
    }
}

/// Windows has no modes. Python gives every writable file there 0o666.
#[cfg(not(unix))]
mod system {
    use std::fs::File;
    use std::io;
    use std::path::Path;

    pub fn create(path: &Path, _mode: u32) -> io::Result<File> {
        File::create_new(path)
    }

    pub fn mode(_file: &File) -> io::Result<u32> {
        Ok(0o666)
    }

    pub fn make_private(_file: &File) -> io::Result<()> {
        Ok(())
    }

    pub fn flush(file: &File) -> io::Result<()> {
        file.sync_all()
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<BackgroundWrite>()
}
