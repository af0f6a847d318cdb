//! `kintag._core.search`: nearest-neighbour search.
//!
//! Results go into arrays that NumPy allocates, since it asks the system for huge pages.

use kintag_core::metric::Metric;
use kintag_core::search::{self, PartLayout, Segment, Sketches, Store};
use kintag_core::simd::Level;
use numpy::ndarray::IntoDimension;
use numpy::prelude::*;
use numpy::{Element, PyArray, PyArray1, PyArray2, PyArray3, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

use crate::call::{OrRaise, in_pool};
use crate::convert::{matrix, values};

/// Each part's metric, columns and weight.
type Parts = Vec<(String, usize, f64)>;

type Array2<'py, T> = Bound<'py, PyArray2<T>>;

/// A `kintag.search.segments.Segment`.
#[derive(FromPyObject)]
struct SegmentArrays<'py> {
    vectors: PyReadonlyArray2<'py, f32>,
    grids: PyReadonlyArray1<'py, f32>,
    codes: PyReadonlyArray2<'py, u32>,
    members: Option<PyReadonlyArray1<'py, i64>>,
}

fn layout(parts: &Parts) -> PyResult<PartLayout> {
    let parts = parts.iter().map(|(name, columns, weight)| {
        Metric::named(name).map(|metric| (metric, *columns, *weight))
    });
    parts.collect::<Result<Vec<_>, _>>().and_then(|parts| PartLayout::new(&parts)).or_raise()
}

fn store<'a>(parts: &Parts, segments: &'a [SegmentArrays<'_>]) -> PyResult<Store<'a>> {
    let segments = segments.iter().map(|SegmentArrays { vectors, grids, codes, members }| {
        let (vectors, grids, codes) = (matrix(vectors)?, values(grids)?, values(codes)?);
        match members {
            Some(members) => Segment::subset(vectors, values(members)?, grids, codes).or_raise(),
            None => Ok(Segment::new(vectors, grids, codes)),
        }
    });
    let segments = segments.collect::<PyResult<_>>()?;
    Store::new(Level::chosen().or_raise()?, layout(parts)?, segments).or_raise()
}

/// A new array. Unlike `PyArray::zeros`, this raises `MemoryError` where that would panic.
fn empty<'py, T: Element, S: IntoDimension + IntoPyObject<'py>>(
    py: Python<'py>,
    shape: S,
) -> PyResult<Bound<'py, PyArray<T, S::Dim>>> {
    static EMPTY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    Ok(EMPTY.import(py, "numpy", "empty")?.call1((shape, T::get_dtype(py)))?.cast_into()?)
}

#[pyfunction]
fn metrics() -> Vec<&'static str> {
    Metric::NAMED.iter().map(|&(name, _)| name).collect()
}

#[pyfunction]
fn check_rows(py: Python<'_>, parts: Parts, rows: PyReadonlyArray2<'_, f32>) -> PyResult<()> {
    let (layout, rows) = (layout(&parts)?, matrix(&rows)?);
    py.detach(|| layout.check(rows)).or_raise()
}

#[pyfunction]
fn check_segments(parts: Parts, segments: Vec<SegmentArrays<'_>>) -> PyResult<()> {
    store(&parts, &segments).map(drop)
}

#[pyfunction]
fn encode<'py>(
    py: Python<'py>,
    parts: Parts,
    vectors: PyReadonlyArray2<'py, f32>,
    threads: usize,
) -> PyResult<(Bound<'py, PyArray1<f32>>, Array2<'py, u32>)> {
    let (level, layout, vectors) =
        (Level::chosen().or_raise()?, layout(&parts)?, matrix(&vectors)?);
    let codes = empty(py, [vectors.rows(), layout.words()])?;
    let mut writer = codes.readwrite();
    let out = writer.as_slice_mut()?;
    let grids = in_pool(py, threads, |job| search::encode(job, level, &layout, vectors, out))?;
    Ok((grids.into_pyarray(py), codes))
}

#[pyfunction]
fn nearest<'py>(
    py: Python<'py>,
    parts: Parts,
    segments: Vec<SegmentArrays<'py>>,
    queries: PyReadonlyArray2<'py, f32>,
    k: usize,
    byte_codes: bool,
    threads: usize,
) -> PyResult<(Array2<'py, f64>, Array2<'py, i64>)> {
    let (store, queries) = (store(&parts, &segments)?, matrix(&queries)?);
    let sketches = if byte_codes { Sketches::Bytes } else { Sketches::Floats };
    let (distances, rows) = (empty(py, [queries.rows(), k])?, empty(py, [queries.rows(), k])?);
    let mut writers = (distances.readwrite(), rows.readwrite());
    let out = (writers.0.as_slice_mut()?, writers.1.as_slice_mut()?);
    if store.is_brief(queries.rows(), k) {
        py.detach(|| store.search_on_this_thread(queries, k, sketches, out.0, out.1)).or_raise()?;
    } else {
        in_pool(py, threads, |job| store.search(job, queries, k, sketches, out.0, out.1))?;
    }
    Ok((distances, rows))
}

#[pyfunction]
fn pairwise_distances<'py>(
    py: Python<'py>,
    parts: Parts,
    segments: Vec<SegmentArrays<'py>>,
    sets: PyReadonlyArray2<'py, i64>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray3<f32>>> {
    let (store, sets) = (store(&parts, &segments)?, matrix(&sets)?);
    let distances = empty(py, [sets.rows(), sets.columns(), sets.columns()])?;
    let mut writer = distances.readwrite();
    let out = writer.as_slice_mut()?;
    in_pool(py, threads, |job| store.pairwise_distances(job, sets, out))?;
    Ok(distances)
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
    let distances = empty(py, [sets.rows(), sets.columns(), parts.len()])?;
    let mut writer = distances.readwrite();
    let out = writer.as_slice_mut()?;
    in_pool(py, threads, |job| store.part_distances(job, queries, sets, out))?;
    Ok(distances)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(metrics, module)?)?;
    module.add_function(wrap_pyfunction!(check_rows, module)?)?;
    module.add_function(wrap_pyfunction!(check_segments, module)?)?;
    module.add_function(wrap_pyfunction!(encode, module)?)?;
    module.add_function(wrap_pyfunction!(nearest, module)?)?;
    module.add_function(wrap_pyfunction!(pairwise_distances, module)?)?;
    module.add_function(wrap_pyfunction!(part_distances, module)?)
}
