//! Sparse or dense input rows, and their scores under a trained classifier.

use rayon::prelude::*;

use crate::matrix::{Matrix, Pattern};
use crate::pool::Job;
use crate::simd::{Level, Simd, has_many_registers, with_simd};
use crate::{Error, Result};

/// What a classifier reads.
#[derive(Debug, Clone, Copy)]
pub enum Rows<'a> {
    /// Every entry.
    Dense(Matrix<'a>),
    /// Which entries exist, and the value of each.
    Sparse(Pattern<'a>, &'a [f32]),
}

impl Rows<'_> {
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

/// Dense rows are scored against this many classes at a time, with the sums held in registers.
const TILE_CLASSES: usize = 16;
const TASK_ROWS: usize = 16;

/// `rows * weights + bias`, rows by classes. `weights` is columns by classes.
///
/// Each score is summed in float64, column by column, whichever rows are scored beside it.
pub fn scores(job: &Job, rows: Rows, weights: Matrix, bias: &[f32]) -> Result<Vec<f64>> {
    let (count, columns) = rows.shape()?;
    Error::check_size("columns", weights.rows(), columns)?;
    Error::check_size("biases", weights.columns(), bias.len())?;
    let level = Level::chosen()?;
    let bias: Vec<f64> = bias.iter().map(|&bias| bias.into()).collect();
    let mut scores = vec![0.0; count * bias.len()];
    scores.par_chunks_mut(TASK_ROWS * bias.len()).enumerate().try_for_each(|(task, scores)| {
        let first = task * TASK_ROWS;
        with_simd!(level, |simd| if has_many_registers(simd) {
            score_rows::<8>(simd, rows, first, weights, &bias, scores);
        } else {
            score_rows::<2>(simd, rows, first, weights, &bias, scores);
        });
        job.check()
    })?;
    Ok(scores)
}

/// Fills `scores` for the rows from `first` on. Dense rows go `TILE_ROWS` at a time.
#[inline(always)]
fn score_rows<const TILE_ROWS: usize>(
    simd: impl Simd,
    rows: Rows,
    first: usize,
    weights: Matrix,
    bias: &[f64],
    scores: &mut [f64],
) {
    let classes = bias.len();
    let groups = scores.chunks_mut(TILE_ROWS * classes);
    for (first, scores) in (first..).step_by(TILE_ROWS).zip(groups) {
        let fills_a_tile = scores.len() == TILE_ROWS * classes && classes >= TILE_CLASSES;
        if let (Rows::Dense(matrix), true) = (rows, fills_a_tile) {
            score_tiles::<TILE_ROWS>(simd, matrix, first, weights, bias, scores);
            continue;
        }
        for (row, sums) in (first..).zip(scores.chunks_mut(classes)) {
            sums.copy_from_slice(bias);
            rows.each_entry(
                row,
                #[inline(always)]
                |column, value| {
                    for (sum, &weight) in sums.iter_mut().zip(weights.row(column)) {
                        *sum += f64::from(value) * f64::from(weight);
                    }
                },
            );
        }
    }
}

#[inline(always)]
fn score_tiles<const TILE_ROWS: usize>(
    simd: impl Simd,
    matrix: Matrix,
    first: usize,
    weights: Matrix,
    bias: &[f64],
    scores: &mut [f64],
) {
    let mut by_column = vec![[0.0; TILE_ROWS]; matrix.columns()];
    for row in 0..TILE_ROWS {
        for (values, &value) in by_column.iter_mut().zip(matrix.row(first + row)) {
            values[row] = value.into();
        }
    }
    let classes = bias.len();
    for start in (0..classes).step_by(TILE_CLASSES) {
        // The last tile overlaps the one before it, so that it is whole.
        let start = start.min(classes - TILE_CLASSES);
        let mut sums = [[0.0; TILE_CLASSES]; TILE_ROWS];
        for sums in &mut sums {
            sums.copy_from_slice(&bias[start..][..TILE_CLASSES]);
        }
        for (column, values) in by_column.iter().enumerate() {
            let weights = &weights.row(column)[start..][..TILE_CLASSES];
            for row in 0..TILE_ROWS {
                for class in 0..TILE_CLASSES {
                    let weight = weights[class].into();
                    sums[row][class] =
                        simd.add_exact_product(sums[row][class], values[row], weight);
                }
            }
        }
        for (sums, scores) in sums.iter().zip(scores.chunks_mut(classes)) {
            scores[start..][..TILE_CLASSES].copy_from_slice(sums);
        }
    }
}
