//! Matrix products and logistic regression.

use kintag_core::logistic::{self, Problem};
use numpy::{PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{OrRaise, in_pool};
use crate::convert::{into_matrix, matrix, values};

#[pyfunction]
pub fn products<'py>(
    py: Python<'py>,
    left: PyReadonlyArray2<'py, f32>,
    right: PyReadonlyArray2<'py, f32>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (left, right) = (matrix(&left)?, matrix(&right)?);
    let results = in_pool(py, threads, |job| kintag_core::products::products(job, left, right))?;
    into_matrix(py, results, [left.rows(), right.rows()])
}

#[pyfunction]
pub fn unit_rows<'py>(
    py: Python<'py>,
    vectors: PyReadonlyArray2<'py, f32>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let vectors = matrix(&vectors)?;
    let scaled = py.detach(|| kintag_core::products::unit_rows(vectors)).or_raise()?;
    into_matrix(py, scaled, [vectors.rows(), vectors.columns()])
}

#[pyfunction]
pub fn gather_columns<'py>(
    py: Python<'py>,
    rows: PyReadonlyArray2<'py, f32>,
    columns: PyReadonlyArray1<'py, i64>,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (rows, columns) = (matrix(&rows)?, values(&columns)?);
    let gathered = py.detach(|| rows.gather_columns(columns)).or_raise()?;
    into_matrix(py, gathered, [rows.rows(), columns.len()])
}

/// The arrays of a `kintag.decision.logistic.fit_logistic` call.
#[derive(FromPyObject)]
pub struct Regressions<'py> {
    shared: Option<PyReadonlyArray2<'py, f32>>,
    own: Vec<PyReadonlyArray2<'py, f32>>,
    offsets: PyReadonlyArray2<'py, f32>,
    targets: PyReadonlyArray2<'py, f32>,
    weights: PyReadonlyArray2<'py, f32>,
    deviations: PyReadonlyArray2<'py, f32>,
}

#[pyfunction]
pub fn fit_logistic<'py>(
    py: Python<'py>,
    regressions: Regressions<'py>,
    tolerance: f32,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let own = regressions.own.iter().map(matrix).collect::<PyResult<Vec<_>>>()?;
    let problem = Problem {
        shared: regressions.shared.as_ref().map(matrix).transpose()?,
        own: &own,
        offsets: matrix(&regressions.offsets)?,
        targets: matrix(&regressions.targets)?,
        weights: matrix(&regressions.weights)?,
        deviations: matrix(&regressions.deviations)?,
        tolerance,
    };
    let coefficients = in_pool(py, threads, |job| logistic::fit(job, problem))?;
    into_matrix(py, coefficients, [problem.targets.rows(), problem.coefficients()])
}
