//! Weights and t-values.

use kintag_core::transfer::{self, Transfer};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{OrRaise, in_pool};
use crate::convert::{SparsePattern, into_matrix, matrix, values};

pub type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
pub fn published_weights<'py>(
    py: Python<'py>,
    transfer: &str,
    distances: PyReadonlyArray2<'py, f64>,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (transfer, distances) = (Transfer::named(transfer).or_raise()?, matrix(&distances)?);
    let rows = distances.values().chunks(distances.columns());
    let weights = py.detach(|| rows.flat_map(|row| transfer.weights(row)).collect());
    into_matrix(py, weights, [distances.rows(), distances.columns()])
}

#[pyfunction]
pub fn t_values<'py>(
    py: Python<'py>,
    rows: PyReadonlyArray2<'py, i64>,
    weights: PyReadonlyArray2<'py, f64>,
    labels: SparsePattern<'py>,
    threads: usize,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i32>, Vector<'py, f64>)> {
    let (neighbours, weights) = (labels.labels_at(&rows)?, values(&weights)?);
    let sums = in_pool(py, threads, |job| transfer::t_values(job, neighbours, weights))?;
    Ok((sums.lengths.into_pyarray(py), sums.words.into_pyarray(py), sums.values.into_pyarray(py)))
}
