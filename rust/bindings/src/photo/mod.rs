//! `kintag._core.photo`: reading files and their metadata, decoding, and making images smaller.

mod metadata;

use std::fs;
use std::path::PathBuf;

use kintag_core::photo::{self, Reduction, jpeg, jpeg::Jpeg};
use kintag_core::simd::Level;
use numpy::prelude::*;
use numpy::{PyArray3, PyReadonlyArray3, PyReadwriteArray1};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::call::{InputError, OrRaise};
use crate::convert;

/// The bytes of a regular file of at most `most`, if it can be read.
///
/// Python would hand over the GIL for each system call, which keeps other threads waiting.
#[pyfunction]
fn small_file(py: Python<'_>, path: PathBuf, most: u64) -> Option<Vec<u8>> {
    py.detach(|| {
        fs::metadata(&path).ok().filter(|status| status.is_file() && status.len() <= most)?;
        fs::read(&path).ok()
    })
}

#[pyclass(frozen, get_all, module = "kintag._core.photo")]
struct JpegHeader {
    width: usize,
    height: usize,
    channels: usize,
    is_one_scan: bool,
    scans: usize,
    exif: Py<PyBytes>,
    xmp: Py<PyBytes>,
    profile: Py<PyBytes>,
}

// Reading a header takes less time than handing over the GIL would.
#[pyfunction]
fn jpeg_header(py: Python<'_>, file: &[u8]) -> Option<JpegHeader> {
    let bytes = |values: &[u8]| PyBytes::new(py, values).unbind();
    Jpeg::read(file).map(|jpeg| JpegHeader {
        width: jpeg.width,
        height: jpeg.height,
        channels: jpeg.channels(),
        is_one_scan: jpeg.is_one_scan(),
        scans: if jpeg.is_one_scan() { 1 } else { py.detach(|| jpeg.scans()) },
        exif: bytes(jpeg.exif),
        xmp: bytes(jpeg.xmp),
        profile: bytes(&jpeg.profile()),
    })
}

#[pyfunction]
fn jpeg_complete_length(py: Python<'_>, file: &[u8]) -> PyResult<Option<usize>> {
    let level = Level::chosen().or_raise()?;
    Ok(py.detach(|| jpeg::complete_length(level, &Jpeg::read(file)?)))
}

/// Of shape (height, width, channels).
type Samples<'py> = Bound<'py, PyArray3<u8>>;

#[pyfunction]
fn jpeg_decode<'py>(py: Python<'py>, file: &[u8], scale: usize) -> PyResult<Option<Samples<'py>>> {
    let level = Level::chosen().or_raise()?;
    let Some(jpeg) = Jpeg::read(file) else { return Ok(None) };
    let Some(rgb) = py.detach(|| jpeg::decode(level, &jpeg, scale)) else { return Ok(None) };
    let shape = [jpeg.height.div_ceil(scale), jpeg.width.div_ceil(scale), 3];
    rgb.into_pyarray(py).reshape(shape).map(Some)
}

/// Whether it filled `samples`. NumPy allocates those, so that lack of memory is an exception.
#[pyfunction]
fn png_decode(py: Python<'_>, file: &[u8], mut samples: PyReadwriteArray1<u8>) -> PyResult<bool> {
    let samples = samples.as_slice_mut()?;
    Ok(py.detach(|| photo::png::decode(file, samples)).is_some())
}

/// Each row of `samples` must be contiguous. The rows may lie any distance apart.
#[pyfunction]
fn reduce<'py>(
    py: Python<'py>,
    samples: PyReadonlyArray3<'py, u8>,
    factor: usize,
    has_alpha: bool,
    mirrored: bool,
    flipped: bool,
) -> PyResult<Samples<'py>> {
    let (level, samples) = (Level::chosen().or_raise()?, samples.as_array());
    let (height, width, channels) = samples.dim();
    let rows: Option<Vec<_>> = samples.outer_iter().map(|row| row.to_slice()).collect();
    let rows = rows.ok_or_else(|| InputError::new_err("each row must be in C order"))?;
    let reduction = Reduction { factor, channels, has_alpha, mirrored, flipped };
    let reduced = py.detach(|| photo::reduce(level, &rows, reduction)).or_raise()?;
    reduced.into_pyarray(py).reshape([height.div_ceil(factor), width.div_ceil(factor), channels])
}

#[pyfunction]
fn shrink<'py>(
    py: Python<'py>,
    pixels: PyReadonlyArray3<'py, u8>,
    width: usize,
    height: usize,
) -> PyResult<Samples<'py>> {
    let (level, pixels) = (Level::chosen().or_raise()?, convert::pixels(&pixels)?);
    let rgb = py.detach(|| photo::shrink(level, pixels, width, height)).or_raise()?;
    rgb.into_pyarray(py).reshape([height, width, 3])
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    metadata::register(module)?;
    module.add_class::<JpegHeader>()?;
    module.add_function(wrap_pyfunction!(jpeg_header, module)?)?;
    module.add_function(wrap_pyfunction!(jpeg_complete_length, module)?)?;
    module.add_function(wrap_pyfunction!(jpeg_decode, module)?)?;
    module.add_function(wrap_pyfunction!(png_decode, module)?)?;
    module.add_function(wrap_pyfunction!(reduce, module)?)?;
    module.add_function(wrap_pyfunction!(small_file, module)?)?;
    module.add_function(wrap_pyfunction!(shrink, module)?)
}
