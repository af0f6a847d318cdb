//! `kintag._core.photo`: reading files, their metadata and JPEG data, and shrinking photos.

mod metadata;

use std::fs;
use std::path::PathBuf;

use kintag_core::photo::{self, jpeg, jpeg::Jpeg};
use kintag_core::simd::Level;
use numpy::prelude::*;
use numpy::{PyArray3, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::call::OrRaise;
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
fn jpeg_whole_length(py: Python<'_>, file: &[u8]) -> PyResult<Option<usize>> {
    let level = Level::chosen().or_raise()?;
    Ok(py.detach(|| jpeg::whole_length(level, &Jpeg::read(file)?)))
}

type Rgb<'py> = Bound<'py, PyArray3<u8>>;

fn decode<'py>(
    py: Python<'py>,
    file: &[u8],
    scale: usize,
    reader: fn(Level, &Jpeg) -> Option<Vec<u8>>,
) -> PyResult<Option<Rgb<'py>>> {
    let level = Level::chosen().or_raise()?;
    let Some(jpeg) = Jpeg::read(file) else { return Ok(None) };
    let shape = [jpeg.height.div_ceil(scale), jpeg.width.div_ceil(scale), 3];
    py.detach(|| reader(level, &jpeg)).map(|rgb| rgb.into_pyarray(py).reshape(shape)).transpose()
}

#[pyfunction]
fn jpeg_full_size<'py>(py: Python<'py>, file: &[u8]) -> PyResult<Option<Rgb<'py>>> {
    decode(py, file, 1, jpeg::full_size)
}

#[pyfunction]
fn jpeg_block_means<'py>(py: Python<'py>, file: &[u8]) -> PyResult<Option<Rgb<'py>>> {
    decode(py, file, 8, jpeg::block_means)
}

#[pyfunction]
fn shrink<'py>(
    py: Python<'py>,
    pixels: PyReadonlyArray3<'py, u8>,
    width: usize,
    height: usize,
) -> PyResult<Rgb<'py>> {
    let (level, pixels) = (Level::chosen().or_raise()?, convert::pixels(&pixels)?);
    let rgb = py.detach(|| photo::shrink(level, pixels, width, height)).or_raise()?;
    rgb.into_pyarray(py).reshape([height, width, 3])
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    metadata::register(module)?;
    module.add_class::<JpegHeader>()?;
    module.add_function(wrap_pyfunction!(jpeg_header, module)?)?;
    module.add_function(wrap_pyfunction!(jpeg_whole_length, module)?)?;
    module.add_function(wrap_pyfunction!(jpeg_full_size, module)?)?;
    module.add_function(wrap_pyfunction!(jpeg_block_means, module)?)?;
    module.add_function(wrap_pyfunction!(small_file, module)?)?;
    module.add_function(wrap_pyfunction!(shrink, module)?)
}
