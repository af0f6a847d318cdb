//! Writing a file in the background.
//!
//! A Python thread would need the GIL again after each system call, and handing it back and forth
//! costs the caller more time than the calls themselves.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::thread;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::os_error;

/// A new file to make, fill and flush. A failure leaves no file.
///
/// It is made with `mode`, and then closed to all but its owner. `refusals` are the error numbers
/// by which a disk says that it cannot change a mode or flush, which is no failure.
#[pyclass(frozen, module = "kintag._core.files")]
struct BackgroundWrite(Arc<NewFile>);

#[pymethods]
impl BackgroundWrite {
    #[new]
    fn new(path: PathBuf, content: PyBackedBytes, mode: u32, refusals: Vec<i32>) -> Self {
        Self(Arc::new(NewFile { path, content, mode, refusals, outcome: OnceLock::new() }))
    }

    /// Hands the work to a new thread. Without that, `wait` does it.
    fn start(&self) {
        let file = Arc::clone(&self.0);
        // If the system has no thread to give, the work is left to `wait` too.
        let _ = thread::Builder::new().spawn(move || {
            file.write_once();
        });
    }

    /// Returns when the file is on the disk, with the mode that it was made with, after the umask.
    fn wait(&self, py: Python<'_>) -> PyResult<u32> {
        match py.detach(|| self.0.write_once()) {
            Ok(mode) => Ok(*mode),
            Err(error) => Err(os_error(error, &self.0.path)),
        }
    }
}

struct NewFile {
    path: PathBuf,
    content: PyBackedBytes,
    mode: u32,
    refusals: Vec<i32>,
    outcome: OnceLock<io::Result<u32>>,
}

impl NewFile {
    /// The first thread to call this writes the file, and any other waits for it.
    fn write_once(&self) -> &io::Result<u32> {
        self.outcome.get_or_init(|| {
            let file = system::create(&self.path, self.mode)?;
            self.fill(file).inspect_err(|_| {
                let _ = fs::remove_file(&self.path); // The first error is the one to report.
            })
        })
    }

    fn fill(&self, mut file: File) -> io::Result<u32> {
        let mode = system::mode(&file)?;
        self.unless_refused(system::make_private(&file))?;
        if !self.content.is_empty() {
            file.write_all(&self.content)?;
            self.unless_refused(system::flush(&file))?;
        }
        Ok(mode)
    }

    fn unless_refused(&self, result: io::Result<()>) -> io::Result<()> {
        match result.as_ref().err().and_then(io::Error::raw_os_error) {
            Some(code) if self.refusals.contains(&code) => Ok(()),
            _ => result,
        }
    }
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
