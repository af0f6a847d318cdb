//! The product `X X' V` of centred rows, where nearly all of training's time goes.
//!
//! Classes are taken one tile of lanes at a time. A tile's weights then stay in the second-level
//! cache between `X' V` and the product with `X`. Holding `X'` as well makes both products the
//! same gather, in which no two threads write to one place.

use rayon::prelude::*;

use super::rows::FeatureRows;
use super::table::{TASK_ROWS, Table, total};
use crate::matrix::{Matrix, Pattern};
use crate::pool::Job;
use crate::simd::{Block, LANES, Lanes, Level, Simd, Trickle, has_many_registers, with_simd};
use crate::{Error, Result};

/// Rows, as if centred and scaled to a mean squared length of 1. They stay sparse.
pub struct Gram<'a> {
    rows: FeatureRows<'a>,
    /// The transpose, divided by the rows' variance.
    transpose: FeatureRows<'a>,
    /// The mean row.
    pub centre: &'a [f64],
    /// Room for one tile's block for each row, and for each column.
    by_row: Vec<Block>,
    by_column: Vec<Block>,
}

/// What a [`Gram`] borrows.
pub struct Transpose {
    starts: Vec<i64>,
    indices: Vec<i32>,
    values: Vec<f32>,
    centre: Vec<f64>,
}

impl Transpose {
    pub fn new(job: &Job, rows: FeatureRows) -> Result<Self> {
        let (count, columns) = rows.shape()?;
        let (mut starts, mut centre) = (vec![0; columns + 1], vec![0.0; columns]);
        let mut mean_square = 0.0;
        for row in 0..count {
            job.check()?;
            rows.each_entry(row, |column, value| {
                starts[column + 1] += 1;
                centre[column] += f64::from(value);
                mean_square += f64::from(value).powi(2);
            });
            if !mean_square.is_finite() {
                return Err(Error::Row { row, fault: "holds NaN or infinity" });
            }
        }
        mean_square /= count as f64;
        centre.iter_mut().for_each(|sum| *sum /= count as f64);
        let variance = mean_square - centre.iter().map(|mean| mean * mean).sum::<f64>();
        // Rows that differ by no more than rounding have nothing to teach.
        let scale = if variance > 1e-12 * mean_square { 1.0 / variance } else { 0.0 };

        for column in 0..columns {
            starts[column + 1] += starts[column];
        }
        let (entries, sparse) = (starts[columns] as usize, matches!(rows, FeatureRows::Sparse(..)));
        let mut indices = vec![0; if sparse { entries } else { 0 }];
        let (mut values, mut next) = (vec![0.0; entries], starts.clone());
        for row in 0..count {
            job.check()?;
            rows.each_entry(row, |column, value| {
                let entry = next[column] as usize;
                next[column] += 1;
                values[entry] = (f64::from(value) * scale) as f32;
                if sparse {
                    indices[entry] = row as i32;
                }
            });
        }
        Ok(Self { starts, indices, values, centre })
    }
}

impl<'a> Gram<'a> {
    pub fn new(rows: FeatureRows<'a>, transpose: &'a Transpose) -> Result<Self> {
        let Transpose { starts, indices, values, centre } = transpose;
        let (count, columns) = rows.shape()?;
        let transpose = match rows {
            FeatureRows::Dense(_) => FeatureRows::Dense(Matrix::new(values, count)?),
            FeatureRows::Sparse(..) => {
                FeatureRows::Sparse(Pattern::new(starts, indices, count)?, values)
            }
        };
        let [by_row, by_column] = [count, columns].map(|length| vec![Block::default(); length]);
        Ok(Self { rows, transpose, centre, by_row, by_column })
    }

    /// Writes to `scores` what the weights that `coefficients` stand for give the centred rows.
    pub fn apply(&mut self, job: &Job, coefficients: &Table, scores: &mut Table) -> Result<()> {
        for tile in 0..coefficients.tiles {
            self.tile_weights(job, coefficients, tile)?;
            product(job, scores.level, self.rows, &self.by_column, &mut self.by_row)?;
            centre(scores.level, &mut self.by_row);
            scores.set_tile(tile, &self.by_row);
        }
        Ok(())
    }

    /// The weights that `coefficients` stand for, columns by classes.
    pub fn weights(&mut self, job: &Job, coefficients: &Table) -> Result<Table> {
        let Table { tiles, level, .. } = *coefficients;
        let mut weights = Table::zeros(level, self.by_column.len(), tiles * LANES);
        for tile in 0..tiles {
            self.tile_weights(job, coefficients, tile)?;
            weights.set_tile(tile, &self.by_column);
        }
        Ok(weights)
    }

    fn tile_weights(&mut self, job: &Job, coefficients: &Table, tile: usize) -> Result<()> {
        coefficients.get_tile(tile, &mut self.by_row);
        // Centring the coefficients has the effect of centring the rows.
        centre(coefficients.level, &mut self.by_row);
        product(job, coefficients.level, self.transpose, &self.by_row, &mut self.by_column)
    }
}

fn centre(level: Level, tile: &mut [Block]) {
    with_simd!(level, |simd| {
        let mut sum = Lanes::splat(simd, 0.0);
        for part in tile.chunks(TASK_ROWS) {
            sum += total(simd, part);
        }
        let mean = sum * (1.0 / tile.len() as f32);
        for block in tile {
            *block = (block.on(simd) - mean).block;
        }
    });
}

/// Writes `rows * tile` to `sums`, where `tile` has a block for each column.
fn product(
    job: &Job,
    level: Level,
    rows: FeatureRows,
    tile: &[Block],
    sums: &mut [Block],
) -> Result<()> {
    sums.par_chunks_mut(TASK_ROWS / 4).enumerate().try_for_each(|(task, sums)| {
        let first = task * (TASK_ROWS / 4);
        with_simd!(level, |simd| match rows {
            FeatureRows::Dense(matrix) if has_many_registers(simd) => {
                dense_product::<8>(simd, matrix, first, tile, sums);
            }
            FeatureRows::Dense(matrix) => dense_product::<4>(simd, matrix, first, tile, sums),
            FeatureRows::Sparse(pattern, values) => {
                for (row, sum) in (first..).zip(sums) {
                    *sum = sparse_product(simd, pattern.row(row), &values[pattern.span(row)], tile);
                }
            }
        });
        job.check()
    })
}

/// Four sums run side by side, so that no addition waits for the one before.
#[inline(always)]
fn sparse_product(simd: impl Simd, columns: &[i32], values: &[f32], tile: &[Block]) -> Block {
    let (columns, last_columns) = columns.as_chunks::<4>();
    let (values, last_values) = values.as_chunks::<4>();
    let mut sums = [Lanes::splat(simd, 0.0); 4];
    for (columns, values) in columns.iter().zip(values) {
        for at in 0..4 {
            sums[at] += tile[columns[at] as usize].on(simd) * values[at];
        }
    }
    for (&column, &value) in last_columns.iter().zip(last_values) {
        sums[0] += tile[column as usize].on(simd) * value;
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).block
}

/// `ROWS` rows share each load of the tile, while the rows that follow them are fetched.
#[inline(always)]
fn dense_product<const ROWS: usize>(
    simd: impl Simd,
    matrix: Matrix,
    first: usize,
    tile: &[Block],
    sums: &mut [Block],
) {
    for (start, out) in (first..).step_by(ROWS).zip(sums.chunks_mut(ROWS)) {
        let mut rows = [&[][..]; ROWS];
        for (at, row) in rows.iter_mut().enumerate() {
            *row = &matrix.row(start + at % out.len())[..tile.len()];
        }
        let mut next_rows = Trickle::past(rows[0], ROWS * tile.len(), size_of::<[f32; ROWS]>());
        let mut sums = [Lanes::splat(simd, 0.0); ROWS];
        for (column, block) in tile.iter().enumerate() {
            next_rows.step();
            for at in 0..ROWS {
                sums[at] += block.on(simd) * rows[at][column];
            }
        }
        for (out, sum) in out.iter_mut().zip(&sums) {
            *out = sum.block;
        }
    }
}
