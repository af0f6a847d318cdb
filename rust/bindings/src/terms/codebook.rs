//! Describing blocks, and turning them into codes.

use kintag_core::descriptors::Planes;
use kintag_core::quantize;
use kintag_core::search::NearestCode;
use kintag_core::simd::Level;
use kintag_core::terms::{BlockFeature, BlockVectors};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyArray3, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::call::{OrRaise, in_pool};
use crate::convert::{self, into_matrix, matrix};

#[pyfunction]
pub fn describe_blocks<'py>(
    py: Python<'py>,
    pixels: PyReadonlyArray3<'py, u8>,
    names: Vec<PyBackedStr>,
) -> PyResult<Vec<Bound<'py, PyArray3<f32>>>> {
    let pixels = convert::pixels(&pixels)?;
    let described: kintag_core::Result<Vec<BlockVectors>> = py.detach(|| {
        let planes = Planes::new(pixels, Level::chosen()?);
        names.iter().map(|name| Ok(BlockFeature::named(name)?.of(&planes))).collect()
    });
    let as_array = |blocks: BlockVectors| blocks.values.into_pyarray(py).reshape(blocks.shape);
    described.or_raise()?.into_iter().map(as_array).collect()
}

#[pyfunction]
pub fn lbg<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f32>,
    n_codes: usize,
    exhaustive: bool,
    seed: u64,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let points = matrix(&points)?;
    let settings = quantize::LbgSettings { codes: n_codes, exhaustive, seed };
    let codes = in_pool(py, threads, |job| quantize::lbg(job, points, settings))?;
    into_matrix(py, codes, [n_codes, points.columns()])
}

#[pyfunction]
pub fn nearest_codes<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f32>,
    codes: PyReadonlyArray2<'py, f32>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<u32>>> {
    let (points, codes) = (matrix(&points)?, matrix(&codes)?);
    let nearest = in_pool(py, threads, |job| {
        NearestCode::new(Level::chosen()?, codes)?.assign_all(job, points)
    })?;
    Ok(nearest.into_pyarray(py))
}

#[pyfunction]
pub fn distortion<'py>(
    py: Python<'py>,
    points: PyReadonlyArray2<'py, f32>,
    codes: PyReadonlyArray2<'py, f32>,
    threads: usize,
) -> PyResult<f64> {
    let (points, codes) = (matrix(&points)?, matrix(&codes)?);
    in_pool(py, threads, |job| quantize::distortion(job, points, codes))
}
