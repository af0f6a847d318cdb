//! One Gaussian fitted to the cell vectors of an image, for the `gauss-kl` and `gauss-js` metrics.

use super::square::{self, LARGEST};

/// Added to each variance, on features from 0 to 1. It keeps flat images and fits to few cells
/// invertible, and well enough conditioned for float32 to hold the inverse.
const RIDGE: f64 = 1e-4;

/// The length of a fit in `dimensions` dimensions.
pub const fn length(dimensions: usize) -> usize {
    2 * dimensions * dimensions + dimensions + 1
}

/// The mean, the covariance, its inverse and the logarithm of its determinant.
#[inline(always)]
pub fn fit(cells: &[f32], dimensions: usize) -> Vec<f32> {
    let count = (cells.len() / dimensions) as f64;
    let mut mean = vec![0.0; dimensions];
    for cell in cells.chunks_exact(dimensions) {
        for (sum, &value) in mean.iter_mut().zip(cell) {
            *sum += f64::from(value);
        }
    }
    mean.iter_mut().for_each(|sum| *sum /= count);

    let mut covariance = vec![[0.0; LARGEST]; dimensions];
    let mut centred = [0.0; LARGEST];
    for cell in cells.chunks_exact(dimensions) {
        for ((centred, &value), mean) in centred.iter_mut().zip(cell).zip(&mean) {
            *centred = f64::from(value) - mean;
        }
        for (row, scale) in covariance.iter_mut().zip(centred) {
            for (sum, value) in row.iter_mut().zip(&centred) {
                *sum += scale * value;
            }
        }
    }
    covariance.as_flattened_mut().iter_mut().for_each(|sum| *sum /= count);
    square::add_ridge(&mut covariance, RIDGE);

    let mut precision = covariance.clone();
    let log_determinant = square::invert(&mut precision).ln();
    let matrices = covariance.iter().chain(&precision).flat_map(|row| &row[..dimensions]);
    mean.iter().chain(matrices).chain([&log_determinant]).map(|&value| value as f32).collect()
}
