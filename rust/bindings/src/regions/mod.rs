//! `kintag._core.regions`: coding a photo's region vectors, and scoring the codes.

use kintag_core::regions::{self, Best, REGIONS, RecordLayout, Rivals};
use kintag_core::simd::Level;
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{OrRaise, in_pool};
use crate::convert::{into_matrix, matrix, values};

type Floats<'py> = Bound<'py, PyArray2<f32>>;

#[pyfunction]
fn record_bytes(columns: usize) -> PyResult<usize> {
    Ok(RecordLayout::new(columns).or_raise()?.bytes())
}

#[pyfunction]
fn encode<'py>(
    py: Python<'py>,
    vectors: PyReadonlyArray2<'py, f32>,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let (level, vectors) = (Level::chosen().or_raise()?, matrix(&vectors)?);
    Ok(py.detach(|| regions::encode(level, vectors)).or_raise()?.into_pyarray(py))
}

#[pyclass(frozen, module = "kintag._core.regions")]
struct Directions(regions::Directions);

#[pymethods]
impl Directions {
    #[new]
    fn new(py: Python<'_>, directions: PyReadonlyArray2<'_, f32>) -> PyResult<Self> {
        let (level, directions) = (Level::chosen().or_raise()?, matrix(&directions)?);
        py.detach(|| regions::Directions::new(level, directions)).map(Self).or_raise()
    }

    fn margins<'py>(
        &self,
        py: Python<'py>,
        codes: PyReadonlyArray2<'py, u8>,
        threads: usize,
    ) -> PyResult<Floats<'py>> {
        let records = matrix(&codes)?;
        let margins = in_pool(py, threads, |job| self.0.margins(job, records))?;
        into_matrix(py, margins, [records.rows() * REGIONS, self.0.words()])
    }

    fn rivals<'py>(
        &self,
        py: Python<'py>,
        codes: PyReadonlyArray2<'py, u8>,
        floor: f32,
        threads: usize,
    ) -> PyResult<Floats<'py>> {
        let records = matrix(&codes)?;
        let rivals = in_pool(py, threads, |job| self.0.rivals(job, records, floor))?;
        into_matrix(py, rivals, [records.rows(), REGIONS])
    }

    fn best<'py>(
        &self,
        py: Python<'py>,
        codes: PyReadonlyArray2<'py, u8>,
        competes: PyReadonlyArray1<'py, bool>,
        floor: f32,
        rivals: Option<PyReadonlyArray2<'py, f32>>,
        threads: usize,
    ) -> PyResult<(Floats<'py>, Floats<'py>, Floats<'py>)> {
        let (records, competes) = (matrix(&codes)?, values(&competes)?);
        let source = match &rivals {
            Some(known) => Rivals::Known(values(known)?),
            None => Rivals::AboveFloor(floor),
        };
        let Best { margins, shares, rivals } =
            in_pool(py, threads, |job| self.0.best(job, records, competes, source))?;
        let by_word = [records.rows(), self.0.words()];
        Ok((
            into_matrix(py, margins, by_word)?,
            into_matrix(py, shares, by_word)?,
            into_matrix(py, rivals, [records.rows(), REGIONS])?,
        ))
    }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("FORMAT", regions::FORMAT)?;
    module.add("SCALE_BYTES", regions::SCALE_BYTES)?;
    module.add("SIDE", regions::SIDE)?;
    module.add_class::<Directions>()?;
    module.add_function(wrap_pyfunction!(record_bytes, module)?)?;
    module.add_function(wrap_pyfunction!(encode, module)?)
}
