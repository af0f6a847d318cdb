//! Kriging weights and their derivatives.

use kintag_core::transfer::{self, Kernel};
use numpy::{PyArray2, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;

use crate::call::in_pool;
use crate::convert::{into_matrix, matrix, values};

fn as_kernel(settings: &Bound<'_, PyAny>) -> PyResult<Kernel> {
    let (reach, rate, power, nugget) = settings.extract()?;
    Ok(Kernel { reach, rate, power, nugget })
}

#[pyfunction]
pub fn kriging_weights<'py>(
    py: Python<'py>,
    among: PyReadonlyArray3<'py, f32>,
    distances: PyReadonlyArray2<'py, f64>,
    #[pyo3(from_py_with = as_kernel)] kernel: Kernel,
    sizes: Vec<usize>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (among, distances) = (values(&among)?, matrix(&distances)?);
    let weights = in_pool(py, threads, |job| {
        transfer::kriging_weights(job, among, distances, kernel, &sizes)
    })?;
    into_matrix(py, weights, [distances.rows(), sizes.iter().sum()])
}

#[pyfunction]
pub fn kriging_slopes<'py>(
    py: Python<'py>,
    among: Vec<PyReadonlyArray3<'py, f32>>,
    distances: Vec<PyReadonlyArray2<'py, f32>>,
    factors: Vec<f32>,
    #[pyo3(from_py_with = as_kernel)] kernel: Kernel,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let among = among.iter().map(values).collect::<PyResult<Vec<_>>>()?;
    let distances = distances.iter().map(matrix).collect::<PyResult<Vec<_>>>()?;
    let slopes = in_pool(py, threads, |job| {
        transfer::kriging_slopes(job, &among, &distances, &factors, kernel)
    })?;
    into_matrix(py, slopes, [distances[0].rows(), (factors.len() + 4) * distances[0].columns()])
}
