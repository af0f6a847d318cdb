//! Sparse or dense input rows.

use crate::matrix::{Matrix, Pattern};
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
