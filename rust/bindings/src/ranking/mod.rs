//! `kintag._core.ranking`: the figures of `kintag.metrics` that need scores.

use std::collections::BTreeMap;

use kintag_core::ranking::{self, LabelRanking, Lists};
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{OrRaise, in_pool};
use crate::convert::{SparsePattern, into_matrix, matrix, values};

/// A `kintag.metrics.ranking.RankedLists`.
#[derive(FromPyObject)]
struct ListArrays<'py> {
    relevant: SparsePattern<'py>,
    scored: Option<SparsePattern<'py>>,
    scores: PyReadonlyArray1<'py, f64>,
    missing: f64,
}

impl ListArrays<'_> {
    fn view(&self) -> PyResult<Lists<'_>> {
        let scored = self.scored.as_ref().map(SparsePattern::view).transpose()?;
        Lists::new(self.relevant.view()?, scored, values(&self.scores)?, self.missing).or_raise()
    }
}

#[pyfunction]
fn average_precision<'py>(
    py: Python<'py>,
    lists: ListArrays<'py>,
    weights: PyReadonlyArray2<'py, u8>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (lists, weights) = (lists.view()?, matrix(&weights)?);
    let results = in_pool(py, threads, |job| ranking::average_precision(job, &lists, weights))?;
    into_matrix(py, results, [lists.count(), weights.columns()])
}

#[pyfunction]
fn label_ranking<'py>(
    py: Python<'py>,
    lists: ListArrays<'py>,
    threads: usize,
) -> PyResult<BTreeMap<&'static str, Bound<'py, PyArray1<f64>>>> {
    let lists = lists.view()?;
    let results = in_pool(py, threads, |job| ranking::label_ranking(job, &lists))?;
    let each =
        |figure: fn(&LabelRanking) -> f64| PyArray1::from_iter(py, results.iter().map(figure));
    Ok(BTreeMap::from([
        ("ranking_loss", each(|list| list.ranking_loss)),
        ("coverage_error", each(|list| list.coverage_error)),
        ("label_ranking_average_precision", each(|list| list.average_precision)),
        ("precision_at_1", each(|list| list.precision_at[0])),
        ("precision_at_3", each(|list| list.precision_at[1])),
        ("precision_at_5", each(|list| list.precision_at[2])),
    ]))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(average_precision, module)?)?;
    module.add_function(wrap_pyfunction!(label_ranking, module)?)
}
