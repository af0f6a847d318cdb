//! The default descriptors: how position, colour and texture vary together within a region.
//!
//! A photo is resampled to a [`canvas`] of about 1,200 cells, and each cell gets 43 [`features`].
//! Each of the [`variants`] weights the cells and picks some features. Their means and covariances
//! form one positive definite matrix, whose eigenvalues are then compressed much as a logarithm
//! would, so that a faint pattern counts beside a bold one. The entries, as bytes, are the vector.
//! This follows region covariance (Tuzel, Porikli and Meer) under the log-Euclidean metric.

mod canvas;
mod features;
mod texture;
mod variants;
mod window;

use std::f64::consts::SQRT_2;

pub use features::CellGroup;
pub use variants::MomentsVariant;

use super::color::nearest_byte;
use super::planes::Planes;
use super::square_matrix::SquareMatrix;
use crate::simd::{Block, Lanes, Simd, has_many_registers, with_simd};
use features::CellFeature;

/// How much the means count beside the covariances.
const MEAN_SCALE: f64 = 0.5;
/// An eigenvalue x becomes the mean of x / (x + knee). That is near a logarithm between the knees
/// and flat beyond them, and takes an inversion each where a logarithm takes eigenvectors.
const KNEES: [f64; 2] = [0.25, 2.0];
/// Products are summed in registers, in tiles of this many features a side.
const TILE: usize = 4;

impl MomentsVariant {
    /// The number of values in the vector.
    pub fn length(self) -> usize {
        let size = self.features.concat().len() + 1;
        size * (size + 1) / 2
    }

    /// The lower triangle of the compressed matrix, row by row, in whole numbers from 0 to 255.
    pub fn describe(self, planes: &Planes) -> Vec<f32> {
        with_simd!(planes.level(), |simd| {
            let matrix = compressed(&self.moments(simd, planes.cells()));
            let mut vector = Vec::with_capacity(self.length() + matrix[0].len());
            for index in 0..matrix.size() {
                let (row, start) = (&matrix[index], vector.len());
                // An entry off the diagonal occurs twice in the Frobenius norm, hence √2.
                vector.extend(row.iter().map(|entry| (128.0 + 255.0 * SQRT_2 * entry) as f32));
                vector.truncate(start + index);
                vector.push((255.0 * row[index]) as f32);
            }
            for value in &mut vector {
                *value = f32::from(nearest_byte(value.clamp(0.0, 255.0)));
            }
            vector
        })
    }

    /// With C the covariance and m the scaled mean, the matrix [[1, m'], [m, C + m m']].
    #[inline(always)]
    fn moments<S: Simd>(self, simd: S, all: &[CellGroup]) -> SquareMatrix {
        let mut slots = vec![CellGroup::CONSTANT];
        slots.extend(self.features.concat().into_iter().map(CellFeature::slot));
        let size = slots.len();
        slots.resize(size.next_multiple_of(TILE), CellGroup::CONSTANT);

        let mut root_weights = Vec::with_capacity(all.len());
        for cells in all {
            root_weights.push(self.region.root_weight(simd, cells));
        }
        let sums = products(simd, all, &root_weights, &slots);
        let per_weight = 1.0 / sums[0][0];
        let mut matrix = SquareMatrix::zeros(size);
        matrix[0][0] = 1.0;
        for i in 1..size {
            let mean = sums[i][0] * per_weight;
            (matrix[i][0], matrix[0][i]) = (MEAN_SCALE * mean, MEAN_SCALE * mean);
            for j in 1..=i {
                let mean_term = (1.0 - MEAN_SCALE * MEAN_SCALE) * mean * sums[j][0];
                let entry = (sums[i][j] - mean_term) * per_weight;
                (matrix[i][j], matrix[j][i]) = (entry, entry);
            }
        }
        matrix
    }
}

/// The dot product of each weighted feature with itself and those before it.
#[inline(always)]
fn products<S: Simd>(
    simd: S,
    all: &[CellGroup],
    root_weights: &[Lanes<S>],
    slots: &[usize],
) -> SquareMatrix {
    let mut products = SquareMatrix::zeros(slots.len());
    let mut series = Vec::with_capacity(slots.len() / TILE * all.len());
    for (down, slots) in slots.as_chunks::<TILE>().0.iter().enumerate() {
        // The tile on the diagonal is summed while its features are weighted.
        let mut sums = [Lanes::splat(simd, 0.0); TILE * TILE];
        for (cells, &root_weight) in all.iter().zip(root_weights) {
            let mut weighted = [root_weight; TILE];
            for row in 0..TILE {
                weighted[row] = cells.slots[slots[row]].on(simd) * root_weight;
                for column in 0..=row {
                    sums[row * TILE + column] += weighted[row] * weighted[column];
                }
            }
            // Proves that `push` will not reallocate, or the sums would be kept in memory.
            assert!(series.len() != series.capacity());
            series.push(weighted);
        }
        store_tile(&mut products, down, down, sums);
        let (earlier, rows) = series.split_at(down * all.len());
        for (across, columns) in earlier.chunks_exact(all.len()).enumerate() {
            let sums = if has_many_registers(simd) {
                tile::<S, TILE>(simd, rows, columns)
            } else {
                tile::<S, { TILE / 2 }>(simd, rows, columns)
            };
            store_tile(&mut products, down, across, sums);
        }
    }
    products
}

/// The products of two groups of series, `ROWS` at a time so that the sums stay in registers.
#[inline(always)]
fn tile<S: Simd, const ROWS: usize>(
    simd: S,
    rows: &[[Lanes<S>; TILE]],
    columns: &[[Lanes<S>; TILE]],
) -> [Lanes<S>; TILE * TILE] {
    let mut tile = [Lanes::splat(simd, 0.0); TILE * TILE];
    for (part, whole) in tile.chunks_exact_mut(ROWS * TILE).enumerate() {
        for lane in <Block>::registers(simd) {
            let mut sums = [[simd.splat(0); TILE]; ROWS];
            for (rows, columns) in rows.iter().zip(columns) {
                for (sums, row) in sums.iter_mut().zip(&rows[part * ROWS..]) {
                    for (sum, column) in sums.iter_mut().zip(columns) {
                        let product =
                            simd.mul(row.block.load(simd, lane), column.block.load(simd, lane));
                        *sum = simd.add(*sum, product);
                    }
                }
            }
            for (whole, &sum) in whole.iter_mut().zip(sums.as_flattened()) {
                whole.block.store(simd, lane, sum);
            }
        }
    }
    tile
}

/// Adds up the lanes of each product in a tile.
#[inline(always)]
fn store_tile<S: Simd>(
    products: &mut SquareMatrix,
    down: usize,
    across: usize,
    tile: [Lanes<S>; TILE * TILE],
) {
    let sums = Lanes::sums(tile).block;
    for row in 0..TILE {
        let products = &mut products[down * TILE + row][across * TILE..][..TILE];
        for (column, product) in products.iter_mut().enumerate() {
            *product = sums.get(row * TILE + column).into();
        }
    }
}

/// The matrix with each eigenvalue compressed into 0 to 1.
#[inline(always)]
fn compressed(matrix: &SquareMatrix) -> SquareMatrix {
    let mut compressed = SquareMatrix::zeros(matrix.size());
    compressed.add_ridge(1.0);
    for knee in KNEES {
        // x / (x + knee) = 1 - knee / (x + knee)
        let mut inverse = matrix.clone();
        inverse.add_ridge(knee);
        inverse.invert();
        compressed.add(-knee / KNEES.len() as f64, &inverse);
    }
    compressed
}
