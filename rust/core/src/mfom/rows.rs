//! Sparse or dense input rows, and their scores under a trained classifier.

use rayon::prelude::*;

use crate::matrix::{Matrix, Pattern};
use crate::pool::Job;
use crate::simd::{Level, vectorized};
use crate::{Error, Result};

/// What a classifier reads.
#[derive(Debug, Clone, Copy)]
pub enum FeatureRows<'a> {
    /// Every entry.
    Dense(Matrix<'a>),
    /// Which entries exist, and the value of each.
    Sparse(Pattern<'a>, &'a [f32]),
}

impl FeatureRows<'_> {
    /// The numbers of rows and columns, once the values are known to fit them.
    pub(super) fn shape(&self) -> Result<(usize, usize)> {
        match self {
            Self::Dense(matrix) => Ok((matrix.rows(), matrix.columns())),
            Self::Sparse(pattern, values) => {
                Error::check_size("sparse values", pattern.entries(), values.len())?;
                Ok((pattern.rows(), pattern.columns()))
            }
        }
    }

    /// Visits the column and value of each entry in one row.
    #[inline(always)]
    pub(super) fn each_entry(&self, row: usize, mut visit: impl FnMut(usize, f32)) {
        match self {
            Self::Dense(matrix) => {
                for (column, &value) in matrix.row(row).iter().enumerate() {
                    visit(column, value);
                }
            }
            Self::Sparse(pattern, values) => {
                for (&column, &value) in pattern.row(row).iter().zip(&values[pattern.span(row)]) {
                    visit(column as usize, value);
                }
            }
        }
    }
}

/// `rows * weights + bias`, rows by classes. `weights` is columns by classes.
pub fn scores(job: &Job, rows: FeatureRows, weights: Matrix, bias: &[f32]) -> Result<Vec<f64>> {
    let (count, columns) = rows.shape()?;
    Error::check_size("columns", weights.rows(), columns)?;
    Error::check_size("biases", weights.columns(), bias.len())?;
    let level = Level::chosen()?;
    let mut scores = bias.iter().map(|&bias| f64::from(bias)).collect::<Vec<_>>().repeat(count);
    scores.par_chunks_mut(bias.len()).enumerate().try_for_each(|(row, sums)| {
        vectorized(
            level,
            #[inline(always)]
            || {
                rows.each_entry(
                    row,
                    #[inline(always)]
                    |column, value| {
                        for (sum, &weight) in sums.iter_mut().zip(weights.row(column)) {
                            *sum += f64::from(value) * f64::from(weight);
                        }
                    },
                )
            },
        );
        job.check()
    })?;
    Ok(scores)
}
