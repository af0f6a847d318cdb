//! `kintag._core.search`: nearest-neighbour search.

use kintag_core::metric::Metric;
use kintag_core::search::{Layout, Store};
use kintag_core::simd::Level;
use numpy::prelude::*;
use numpy::{PyArray2, PyArray3, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{OrRaise, in_pool};
use crate::convert::{into_matrix, matrix};

/// Each part's metric, columns and weight.
type Parts = Vec<(String, usize, f64)>;

type Array2<'py, T> = Bound<'py, PyArray2<T>>;

/// A `kintag.search.segments.Segment`.
#[derive(FromPyObject)]
struct SegmentArrays<'py> {
    vectors: PyReadonlyArray2<'py, f32>,
}

fn layout(parts: &Parts) -> PyResult<Layout> {
    let parts = parts.iter().map(|(name, columns, weight)| {
        Metric::named(name).map(|metric| (metric, *columns, *weight))
    });
    parts.collect::<Result<Vec<_>, _>>().and_then(|parts| Layout::new(&parts)).or_raise()
}

fn store<'a>(parts: &Parts, segments: &'a [SegmentArrays<'_>]) -> PyResult<Store<'a>> {
    let segments = segments.iter().map(|at| matrix(&at.vectors)).collect::<PyResult<_>>()?;
    Store::new(Level::chosen().or_raise()?, layout(parts)?, segments).or_raise()
}

#[pyfunction]
fn metrics() -> Vec<&'static str> {
    Metric::NAMED.iter().map(|&(name, _)| name).collect()
}

#[pyfunction]
fn check(py: Python<'_>, parts: Parts, rows: PyReadonlyArray2<'_, f32>) -> PyResult<()> {
    let (layout, rows) = (layout(&parts)?, matrix(&rows)?);
    py.detach(|| layout.check(rows)).or_raise()
}

#[pyfunction]
fn search<'py>(
    py: Python<'py>,
    parts: Parts,
    segments: Vec<SegmentArrays<'py>>,
    queries: PyReadonlyArray2<'py, f32>,
    k: usize,
    threads: usize,
) -> PyResult<(Array2<'py, f64>, Array2<'py, i64>)> {
    let (store, queries) = (store(&parts, &segments)?, matrix(&queries)?);
    let found = in_pool(py, threads, |job| store.search(job, queries, k))?;
    let shape = [queries.rows(), k];
    Ok((into_matrix(py, found.distances, shape)?, into_matrix(py, found.rows, shape)?))
}

#[pyfunction]
fn among<'py>(
    py: Python<'py>,
    parts: Parts,
    segments: Vec<SegmentArrays<'py>>,
    sets: PyReadonlyArray2<'py, i64>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (store, sets) = (store(&parts, &segments)?, matrix(&sets)?);
    let mut out = vec![0.0; sets.values().len() * sets.columns()];
    in_pool(py, threads, |job| store.among(job, sets, &mut out))?;
    out.into_pyarray(py).reshape([sets.rows(), sets.columns(), sets.columns()])
}

#[pyfunction]
fn part_distances<'py>(
    py: Python<'py>,
    parts: Parts,
    segments: Vec<SegmentArrays<'py>>,
    queries: PyReadonlyArray2<'py, f32>,
    sets: PyReadonlyArray2<'py, i64>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray3<f64>>> {
    let (store, queries, sets) = (store(&parts, &segments)?, matrix(&queries)?, matrix(&sets)?);
    let distances = in_pool(py, threads, |job| store.part_distances(job, queries, sets))?;
    distances.into_pyarray(py).reshape([sets.rows(), sets.columns(), parts.len()])
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(metrics, module)?)?;
    module.add_function(wrap_pyfunction!(check, module)?)?;
    module.add_function(wrap_pyfunction!(search, module)?)?;
    module.add_function(wrap_pyfunction!(among, module)?)?;
    module.add_function(wrap_pyfunction!(part_distances, module)?)
}
