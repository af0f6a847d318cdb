//! NumPy arrays as the core's borrowed types, and back.

use kintag_core::Error;
use kintag_core::matrix::{Matrix, Pattern};
use kintag_core::pixels::Pixels;
use kintag_core::transfer::{Labels, Neighbours};
use numpy::ndarray::Dimension;
use numpy::prelude::*;
use numpy::{
    Element, PyArray2, PyReadonlyArray, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3,
};
use pyo3::prelude::*;

use crate::call::{InputError, OrRaise};

/// An array's values in C order. `as_slice` alone would let Fortran order scramble the rows.
pub fn values<'a, T: Element, D: Dimension>(
    array: &'a PyReadonlyArray<'_, T, D>,
) -> PyResult<&'a [T]> {
    match array.as_slice() {
        Ok(values) if array.is_c_contiguous() => Ok(values),
        _ => Err(InputError::new_err("the array must be aligned and in C order")),
    }
}

pub fn matrix<'a, T: Element>(array: &'a PyReadonlyArray2<'_, T>) -> PyResult<Matrix<'a, T>> {
    Matrix::new(values(array)?, array.shape()[1]).or_raise()
}

pub fn pixels<'a>(array: &'a PyReadonlyArray3<'_, u8>) -> PyResult<Pixels<'a>> {
    Error::check_size("colour channels", 3, array.shape()[2]).or_raise()?;
    Pixels::new(values(array)?, array.shape()[1], array.shape()[0]).or_raise()
}

/// The pattern of a `kintag.sparse.SparseRows`.
#[derive(FromPyObject)]
pub struct SparsePattern<'py> {
    indptr: PyReadonlyArray1<'py, i64>,
    indices: PyReadonlyArray1<'py, i32>,
    n_columns: usize,
}

impl SparsePattern<'_> {
    pub fn view(&self) -> PyResult<Pattern<'_>> {
        Pattern::new(values(&self.indptr)?, values(&self.indices)?, self.n_columns).or_raise()
    }

    /// The pattern as the labels of some neighbours. Only their `rows` will be read and checked.
    pub fn labels_at<'a>(
        &'a self,
        rows: &'a PyReadonlyArray2<'_, i64>,
    ) -> PyResult<Neighbours<'a>> {
        let (starts, indices) = (values(&self.indptr)?, values(&self.indices)?);
        let labels = Labels { starts, indices, words: self.n_columns };
        Ok(Neighbours { rows: matrix(rows)?, labels })
    }
}

/// Hands whole rows to NumPy without a copy.
pub fn into_matrix<T: Element>(
    py: Python<'_>,
    values: Vec<T>,
    shape: [usize; 2],
) -> PyResult<Bound<'_, PyArray2<T>>> {
    values.into_pyarray(py).reshape(shape)
}
