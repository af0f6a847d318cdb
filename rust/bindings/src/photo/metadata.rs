//! A photo's metadata, and the parts of its file that Python's decoders and writers need.

use std::collections::BTreeMap;
use std::path::PathBuf;

use kintag_core::photo::capture::{self, Capture, Takeout};
use kintag_core::photo::jpeg::segments;
use kintag_core::photo::metadata::{self, FileContent, iptc, png, tiff};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

use crate::call::os_error;

/// What a photo's file says about it. Each constructor reads up to `limit` bytes of metadata.
#[pyclass(frozen, module = "kintag._core.photo")]
struct Metadata(metadata::Metadata);

#[pymethods]
impl Metadata {
    #[staticmethod]
    fn of_path(py: Python<'_>, path: PathBuf, limit: usize) -> PyResult<Self> {
        let found = py.detach(|| metadata::Metadata::read(&FileContent::open(&path)?, limit));
        found.map(Self).map_err(|error| os_error(&error, &path))
    }

    // In memory this takes less time than handing over the GIL would.
    #[staticmethod]
    fn of_bytes(file: &[u8], limit: usize) -> PyResult<Self> {
        Ok(Self(metadata::Metadata::read(&FileContent::of_bytes(file), limit)?))
    }

    #[staticmethod]
    fn of_blocks(exif: &[u8], xmp: &[u8], limit: usize) -> Self {
        Self(metadata::Metadata::of_blocks(exif, xmp, limit))
    }

    #[getter]
    fn packets(&self) -> &[Vec<u8>] {
        &self.0.packets
    }

    #[getter]
    fn iptc(&self) -> &[u8] {
        &self.0.iptc
    }

    #[getter]
    fn datasets(&self) -> BTreeMap<(u8, u8), Vec<&[u8]>> {
        let mut values = BTreeMap::<_, Vec<_>>::new();
        for dataset in iptc::datasets(&self.0.iptc) {
            values.entry(dataset.name).or_default().push(dataset.value);
        }
        values
    }

    #[getter]
    fn iptc_digest(&self) -> &[u8] {
        &self.0.iptc_digest
    }

    #[getter]
    fn exif(&self) -> &BTreeMap<u16, Vec<u8>> {
        &self.0.exif
    }

    #[getter]
    fn is_big_endian(&self) -> bool {
        self.0.is_big_endian
    }

    #[getter]
    fn has_position(&self) -> bool {
        self.0.position.is_some()
    }

    #[getter]
    fn is_too_large(&self) -> bool {
        self.0.is_too_large
    }

    /// The hour, latitude and longitude. NaN stands for none.
    fn capture(
        &self,
        sidecars: Vec<PyBackedBytes>,
        takeout_time: String,
        takeout_positions: Vec<[f64; 2]>,
    ) -> (f64, f64, f64) {
        let sidecars: Vec<&[u8]> = sidecars.iter().map(AsRef::as_ref).collect();
        let takeout = Takeout { time: takeout_time, positions: takeout_positions };
        let capture = Capture::read(&self.0, &sidecars, &takeout);
        let [north, east] = capture.position.unwrap_or([f64::NAN; 2]);
        (capture.hour.unwrap_or(f64::NAN), north, east)
    }
}

/// A date in XMP's spelling, and whether it comes from a clock that was never set.
#[pyclass(frozen, get_all, eq, module = "kintag._core.photo")]
#[derive(PartialEq)]
struct Date {
    clock: String,
    offset: String,
    is_unset: bool,
}

#[pyfunction]
fn read_date(text: &str) -> Option<Date> {
    let date = capture::Date::parse(text.as_bytes())?;
    Some(Date { clock: date.clock(), offset: date.offset().to_owned(), is_unset: date.is_unset() })
}

#[pyclass(frozen, get_all, module = "kintag._core.photo")]
struct PngPicture {
    file: Py<PyBytes>,
    row_data: Vec<(usize, usize)>,
    is_damaged: bool,
    has_transparency_chunk: bool,
    exif: Py<PyBytes>,
    xmp: Py<PyBytes>,
    profile: Py<PyBytes>,
}

#[pyfunction]
fn png_picture(py: Python<'_>, file: &[u8], limit: usize) -> PngPicture {
    let picture = py.detach(|| png::PngPicture::read(file, limit));
    let bytes = |values: &[u8]| PyBytes::new(py, values).unbind();
    PngPicture {
        file: bytes(&picture.file),
        row_data: picture.row_data,
        is_damaged: picture.is_damaged,
        has_transparency_chunk: picture.has_transparency_chunk,
        exif: bytes(&picture.exif),
        xmp: bytes(&picture.xmp),
        profile: bytes(&picture.profile),
    }
}

#[pyfunction]
fn png_raw_profile(text: &[u8]) -> Vec<u8> {
    png::raw_profile(text)
}

#[pyfunction]
fn exif_orientation(exif: &[u8]) -> Option<u64> {
    tiff::orientation(exif)
}

/// The marker, start and end of each segment up to the first scan's header.
#[pyfunction]
fn jpeg_segments(file: &[u8]) -> Option<Vec<(u8, usize, usize)>> {
    let spans = segments::header_spans(file)?;
    Some(spans.into_iter().map(|span| (span.marker, span.start, span.end)).collect())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Date>()?;
    module.add_class::<Metadata>()?;
    module.add_class::<PngPicture>()?;
    module.add_function(wrap_pyfunction!(exif_orientation, module)?)?;
    module.add_function(wrap_pyfunction!(jpeg_segments, module)?)?;
    module.add_function(wrap_pyfunction!(png_picture, module)?)?;
    module.add_function(wrap_pyfunction!(png_raw_profile, module)?)?;
    module.add_function(wrap_pyfunction!(read_date, module)?)
}
