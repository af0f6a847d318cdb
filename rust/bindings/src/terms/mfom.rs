//! Training and applying linear classifiers.

use kintag_core::mfom::{self, FeatureRows, Smoothing, TrainingObjective, TrainingSettings};
use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use crate::call::{OrRaise, in_pool};
use crate::convert::{SparsePattern, into_matrix, matrix, values};

/// A matrix, or a pattern with its values.
#[derive(FromPyObject)]
pub enum AnyRows<'py> {
    Dense(PyReadonlyArray2<'py, f32>),
    Sparse(SparsePattern<'py>, PyReadonlyArray1<'py, f32>),
}

impl AnyRows<'_> {
    fn view(&self) -> PyResult<FeatureRows<'_>> {
        Ok(match self {
            Self::Dense(dense) => FeatureRows::Dense(matrix(dense)?),
            Self::Sparse(pattern, data) => FeatureRows::Sparse(pattern.view()?, values(data)?),
        })
    }
}

type WeightsBiasLosses<'py> = (Bound<'py, PyArray2<f32>>, Bound<'py, PyArray1<f32>>, Vec<f64>);

#[pyfunction]
pub fn train_mfom<'py>(
    py: Python<'py>,
    rows: AnyRows<'py>,
    labels: SparsePattern<'py>,
    objective: &str,
    eta: f32,
    epochs: usize,
    threads: usize,
) -> PyResult<WeightsBiasLosses<'py>> {
    let settings = TrainingSettings {
        objective: TrainingObjective::named(objective).or_raise()?,
        eta,
        epochs,
    };
    let (rows, labels) = (rows.view()?, labels.view()?);
    let trained = in_pool(py, threads, |job| mfom::train(job, rows, labels, settings))?;
    let shape = [trained.weights.len() / labels.columns(), labels.columns()];
    Ok((into_matrix(py, trained.weights, shape)?, trained.bias.into_pyarray(py), trained.losses))
}

#[pyfunction]
pub fn mfom_loss<'py>(
    py: Python<'py>,
    scores: PyReadonlyArray2<'py, f32>,
    labels: SparsePattern<'py>,
    objective: &str,
    eta: f32,
    alpha: f32,
    threads: usize,
) -> PyResult<(f64, Bound<'py, PyArray2<f32>>)> {
    let (scores, labels) = (matrix(&scores)?, labels.view()?);
    let objective = TrainingObjective::named(objective).or_raise()?;
    let (loss, gradient) = in_pool(py, threads, |job| {
        mfom::loss_and_gradient(job, scores, labels, objective, Smoothing { eta, alpha })
    })?;
    Ok((loss, into_matrix(py, gradient, [scores.rows(), scores.columns()])?))
}

#[pyfunction]
pub fn linear_scores<'py>(
    py: Python<'py>,
    rows: AnyRows<'py>,
    weights: PyReadonlyArray2<'py, f32>,
    bias: PyReadonlyArray1<'py, f32>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let (rows, weights, bias) = (rows.view()?, matrix(&weights)?, values(&bias)?);
    let scores = in_pool(py, threads, |job| mfom::scores(job, rows, weights, bias))?;
    let shape = [scores.len() / bias.len(), bias.len()];
    into_matrix(py, scores, shape)
}
