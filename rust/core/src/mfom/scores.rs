//! The scores of rows under a trained classifier.
//!
//! Each score starts from its bias and adds its products in float64, in the order of the columns.
//! So a dense row and the same row in sparse form get the same bits.

use rayon::prelude::*;

use super::rows::FeatureRows;
use crate::matrix::Matrix;
use crate::pool::Job;
use crate::simd::{Level, vectorized};
use crate::{Error, Result};

/// The rows and classes of a tile, whose sums stay in registers while the columns pass.
const TILE_ROWS: usize = 4;
const TILE_CLASSES: usize = 32;

const ROWS_PER_TASK: usize = 16 * TILE_ROWS;

/// `rows * weights + bias`, rows by classes. `weights` is columns by classes.
pub fn scores(job: &Job, rows: FeatureRows, weights: Matrix, bias: &[f32]) -> Result<Vec<f64>> {
    let (count, columns) = rows.shape()?;
    Error::check_size("columns", weights.rows(), columns)?;
    Error::check_size("biases", weights.columns(), bias.len())?;
    let (level, classes) = (Level::chosen()?, bias.len());
    let mut scores = bias.iter().map(|&bias| f64::from(bias)).collect::<Vec<_>>().repeat(count);
    scores.par_chunks_mut(ROWS_PER_TASK * classes).enumerate().try_for_each(|(task, sums)| {
        let first_row = task * ROWS_PER_TASK;
        vectorized(
            level,
            #[inline(always)]
            || {
                let mut done = 0;
                if let FeatureRows::Dense(matrix) = rows {
                    done = sums.len() / classes / TILE_ROWS * TILE_ROWS;
                    let values = &matrix.values()[first_row * columns..][..done * columns];
                    add_tiles(values, weights, &mut sums[..done * classes]);
                }
                for (row, sums) in sums.chunks_mut(classes).enumerate().skip(done) {
                    add_row(rows, first_row + row, weights, sums);
                }
            },
        );
        job.check()
    })?;
    Ok(scores)
}

/// Adds one row's products to its sums.
#[inline(always)]
fn add_row(rows: FeatureRows, row: usize, weights: Matrix, sums: &mut [f64]) {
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

/// Adds the products of dense rows to their sums. The rows fill whole tiles.
#[inline(always)]
fn add_tiles(values: &[f32], weights: Matrix, sums: &mut [f64]) {
    if values.is_empty() {
        return;
    }
    let (columns, classes) = (weights.rows(), weights.columns());
    let values: Vec<f64> = values.iter().map(|&value| f64::from(value)).collect();
    let mut panel = vec![[0.0; TILE_CLASSES]; columns];
    for first in (0..classes).step_by(TILE_CLASSES) {
        let width = TILE_CLASSES.min(classes - first);
        for (column, stripe) in panel.iter_mut().enumerate() {
            stripe[..width].copy_from_slice(&weights.row(column)[first..][..width]);
        }
        let tiles = values.chunks(TILE_ROWS * columns).zip(sums.chunks_mut(TILE_ROWS * classes));
        for (values, sums) in tiles {
            let mut tile = [[0.0; TILE_CLASSES]; TILE_ROWS];
            for (line, sums) in tile.iter_mut().zip(sums.chunks(classes)) {
                line[..width].copy_from_slice(&sums[first..][..width]);
            }
            let tile = add_tile(tile, values, &panel);
            for (line, sums) in tile.iter().zip(sums.chunks_mut(classes)) {
                sums[first..][..width].copy_from_slice(&line[..width]);
            }
        }
    }
}

type TileSums = [[f64; TILE_CLASSES]; TILE_ROWS];

/// `sums` plus the products of a tile's rows with its classes' weights.
#[inline(always)]
fn add_tile(mut sums: TileSums, values: &[f64], panel: &[[f32; TILE_CLASSES]]) -> TileSums {
    let columns = panel.len();
    let rows: [_; TILE_ROWS] = std::array::from_fn(|row| &values[row * columns..][..columns]);
    for (column, weights) in panel.iter().enumerate() {
        for row in 0..TILE_ROWS {
            let value = rows[row][column];
            for class in 0..TILE_CLASSES {
                sums[row][class] += value * f64::from(weights[class]);
            }
        }
    }
    sums
}
