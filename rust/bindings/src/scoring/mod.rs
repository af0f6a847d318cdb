//! `kintag._core.scoring`: keyword transfer and the threshold sweep.

use pyo3::prelude::*;

pub fn register(_module: &Bound<'_, PyModule>) -> PyResult<()> {
    Ok(())
}
