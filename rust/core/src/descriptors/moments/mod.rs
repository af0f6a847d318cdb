//! The default descriptors: how place, colour and texture vary together within a region.
//!
//! A photo is resampled to a [`canvas`] of about 1,200 cells, and each cell gets some forty
//! [`cues`]. One of the [`views`] weighs the cells and picks cues. Their means and covariances
//! form one positive definite matrix, whose eigenvalues are then compressed much as a logarithm
//! would, so that a faint pattern counts beside a bold one. The entries, as bytes, are the vector.
//! This follows region covariance (Tuzel, Porikli and Meer) under the log-Euclidean metric.

mod canvas;
mod cues;
mod texture;
mod views;
mod window;

use std::f64::consts::SQRT_2;

pub use cues::Cells;
pub use views::View;

use super::color::nearest_byte;
use super::lanes::Lanes;
use super::planes::Planes;
use super::square::{self, LARGEST, Row};

/// How much the means count beside the covariances.
const MEAN_SCALE: f64 = 0.5;
/// An eigenvalue x becomes the mean of x / (x + knee). That is near a logarithm between the knees
/// and flat beyond them, and takes an inversion each where a logarithm takes eigenvectors.
const KNEES: [f64; 2] = [0.25, 2.0];
/// Products are summed for this many rows and columns at once, in registers.
const TILE: (usize, usize) = (2, 4);

impl View {
    /// The number of values in the vector.
    pub fn length(self) -> usize {
        let size = self.cues.concat().len() + 1;
        size * (size + 1) / 2
    }

    /// The lower triangle of the compressed matrix, row by row, in whole numbers from 0 to 255.
    pub fn describe(self, planes: &Planes) -> Vec<f32> {
        let matrix = compiled_for!(planes.level(), compressed(&self.moments(planes.cells())));
        let mut vector = Vec::with_capacity(self.length());
        for (index, row) in matrix.iter().enumerate() {
            // An entry off the diagonal stands for two, hence the root.
            vector.extend(row[..index].iter().map(|entry| (128.0 + 255.0 * SQRT_2 * entry) as f32));
            vector.push((255.0 * row[index]) as f32);
        }
        for value in &mut vector {
            *value = f32::from(nearest_byte(value.clamp(0.0, 255.0)));
        }
        vector
    }

    /// With C the covariance and m the scaled mean, the matrix [[1, m'], [m, C + m m']].
    #[inline(always)]
    fn moments(self, all: &[Cells]) -> Vec<Row> {
        let cues = self.cues.concat();
        let size = cues.len() + 1;
        let mut series = vec![Lanes::default(); size.next_multiple_of(TILE.1) * all.len()];
        for (at, cells) in all.iter().enumerate() {
            let amplitude = self.region.amplitude(cells);
            series[at] = amplitude;
            for (index, &cue) in (1..).zip(&cues) {
                series[index * all.len() + at] = cells.get(cue) * amplitude;
            }
        }

        let sums = products(&series, all.len());
        let per_weight = 1.0 / sums[0][0];
        let mut matrix = vec![[0.0; LARGEST]; size];
        matrix[0][0] = 1.0;
        for i in 1..size {
            let mean = sums[i][0] * per_weight;
            (matrix[i][0], matrix[0][i]) = (MEAN_SCALE * mean, MEAN_SCALE * mean);
            for j in 1..=i {
                let surplus = (1.0 - MEAN_SCALE * MEAN_SCALE) * mean * sums[j][0];
                let entry = (sums[i][j] - surplus) * per_weight;
                (matrix[i][j], matrix[j][i]) = (entry, entry);
            }
        }
        matrix
    }
}

/// The dot product of each series of `length` with itself and those before it.
#[inline(always)]
fn products(series: &[Lanes], length: usize) -> Vec<Row> {
    let mut products = vec![[0.0; LARGEST]; series.len() / length];
    for (top, rows) in (0..).step_by(TILE.0).zip(series.chunks_exact(TILE.0 * length)) {
        let lefts = (0..top + TILE.0).step_by(TILE.1);
        for (left, columns) in lefts.zip(series.chunks_exact(TILE.1 * length)) {
            let mut sums = [[Lanes::default(); TILE.1]; TILE.0];
            for at in 0..length {
                for i in 0..TILE.0 {
                    for j in 0..TILE.1 {
                        sums[i][j] += rows[i * length + at] * columns[j * length + at];
                    }
                }
            }
            for (row, sums) in products[top..].iter_mut().zip(&sums) {
                for (product, sum) in row[left..].iter_mut().zip(sums) {
                    *product = f64::from(sum.sum());
                }
            }
        }
    }
    products
}

/// The matrix with each eigenvalue compressed into 0 to 1.
#[inline(always)]
fn compressed(matrix: &[Row]) -> Vec<Row> {
    let mut compressed = vec![[0.0; LARGEST]; matrix.len()];
    square::add_ridge(&mut compressed, 1.0);
    for knee in KNEES {
        // x / (x + knee) = 1 - knee / (x + knee)
        let mut inverse = matrix.to_vec();
        square::add_ridge(&mut inverse, knee);
        square::invert(&mut inverse);
        for (sum, entry) in compressed.as_flattened_mut().iter_mut().zip(inverse.as_flattened()) {
            *sum -= knee / KNEES.len() as f64 * entry;
        }
    }
    compressed
}
