//! The threshold sweep.

use kintag_core::sweep::{self, ThresholdObjective};
use kintag_core::transfer::Transfer;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{OrRaise, in_pool};
use crate::convert::{SparsePattern, values};

#[pyfunction]
pub fn best_cut(
    py: Python<'_>,
    scored: SparsePattern<'_>,
    scores: PyReadonlyArray1<'_, f64>,
    truth: SparsePattern<'_>,
    objective: &str,
) -> PyResult<(f64, f64)> {
    let (scored, scores, truth) = (scored.view()?, values(&scores)?, truth.view()?);
    let objective = ThresholdObjective::named(objective).or_raise()?;
    let cut = py.detach(|| sweep::best_cut(scored, scores, truth, objective)).or_raise()?;
    Ok((cut.threshold, cut.score))
}

#[pyfunction]
pub fn scores_at(
    py: Python<'_>,
    scored: SparsePattern<'_>,
    scores: PyReadonlyArray1<'_, f64>,
    truth: SparsePattern<'_>,
    objective: &str,
    thresholds: Vec<f64>,
    threads: usize,
) -> PyResult<Vec<f64>> {
    let (scored, scores, truth) = (scored.view()?, values(&scores)?, truth.view()?);
    let objective = ThresholdObjective::named(objective).or_raise()?;
    in_pool(py, threads, |job| sweep::scores_at(job, scored, scores, truth, objective, &thresholds))
}

#[pyfunction]
#[allow(clippy::too_many_arguments)]
pub fn best_cuts(
    py: Python<'_>,
    rows: PyReadonlyArray2<'_, i64>,
    distances: PyReadonlyArray2<'_, f64>,
    labels: SparsePattern<'_>,
    transfer: &str,
    sizes: Vec<usize>,
    truth: SparsePattern<'_>,
    objective: &str,
    threads: usize,
) -> PyResult<Vec<(f64, f64)>> {
    let (neighbours, distances, truth) =
        (labels.labels_at(&rows)?, values(&distances)?, truth.view()?);
    let transfer = Transfer::named(transfer).or_raise()?;
    let objective = ThresholdObjective::named(objective).or_raise()?;
    let cuts = in_pool(py, threads, |job| {
        sweep::best_cuts(job, neighbours, distances, transfer, &sizes, truth, objective)
    })?;
    Ok(cuts.into_iter().map(|cut| (cut.threshold, cut.score)).collect())
}

#[pyfunction]
pub fn strongest<'py>(
    py: Python<'py>,
    scored: SparsePattern<'py>,
    scores: PyReadonlyArray1<'py, f64>,
    count: usize,
) -> PyResult<Bound<'py, PyArray1<bool>>> {
    let (scored, scores) = (scored.view()?, values(&scores)?);
    Ok(py.detach(|| sweep::strongest(scored, scores, count)).or_raise()?.into_pyarray(py))
}
