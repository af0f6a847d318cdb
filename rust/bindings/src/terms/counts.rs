//! Counting and weighting terms.

use kintag_core::terms::{self, Pairs, Scaling, TermVocabulary};
use numpy::prelude::*;
use numpy::{PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{OrRaise, in_pool};
use crate::convert::{SparsePattern, matrix, values};

type Vector<'py, T> = Bound<'py, PyArray1<T>>;

#[pyfunction]
pub fn vocabulary_size(n_codes: usize, pairs: &str) -> PyResult<usize> {
    Ok(TermVocabulary::new(n_codes, Pairs::named(pairs).or_raise()?).or_raise()?.size())
}

#[pyfunction]
pub fn count_terms<'py>(
    py: Python<'py>,
    codes: PyReadonlyArray1<'py, u32>,
    shapes: PyReadonlyArray2<'py, u32>,
    n_codes: usize,
    pairs: &str,
    threads: usize,
) -> PyResult<(Vector<'py, i64>, Vector<'py, i32>, Vector<'py, f32>)> {
    let vocabulary = TermVocabulary::new(n_codes, Pairs::named(pairs).or_raise()?).or_raise()?;
    let (codes, shapes) = (values(&codes)?, matrix(&shapes)?);
    let found = in_pool(py, threads, |job| vocabulary.count(job, codes, shapes))?;
    Ok((
        found.lengths.into_pyarray(py),
        found.terms.into_pyarray(py),
        found.counts.into_pyarray(py),
    ))
}

#[pyfunction]
pub fn entropy_weights<'py>(
    py: Python<'py>,
    photos: SparsePattern<'py>,
    counts: PyReadonlyArray1<'py, f32>,
) -> PyResult<Vector<'py, f32>> {
    let (photos, counts) = (photos.view()?, values(&counts)?);
    Ok(in_pool(py, 1, |job| terms::entropy_weights(job, photos, counts))?.into_pyarray(py))
}

#[pyfunction]
pub fn weigh_terms<'py>(
    py: Python<'py>,
    photos: SparsePattern<'py>,
    counts: PyReadonlyArray1<'py, f32>,
    weights: PyReadonlyArray1<'py, f32>,
    unit_roots: bool,
) -> PyResult<Vector<'py, f32>> {
    let (photos, counts, weights) = (photos.view()?, values(&counts)?, values(&weights)?);
    let scaling = if unit_roots { Scaling::UnitRoots } else { Scaling::Frequency };
    Ok(in_pool(py, 1, |job| terms::weigh(job, photos, counts, weights, scaling))?.into_pyarray(py))
}
