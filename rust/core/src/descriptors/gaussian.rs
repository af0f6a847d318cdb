//! One Gaussian fitted to the cell vectors of an image, for the `gauss-kl` and `gauss-js` metrics.

use super::square_matrix::SquareMatrix;

/// Added to each variance, on features from 0 to 1. It keeps flat images and fits to few cells
/// invertible, and well enough conditioned for float32 to hold the inverse.
const RIDGE: f64 = 1e-4;

/// A dot product is summed in this many parts, which need not wait on each other.
const PARTIAL_SUMS: usize = 8;

/// The length of a fit in `dimensions` dimensions.
pub const fn length(dimensions: usize) -> usize {
    2 * dimensions * dimensions + dimensions + 1
}

/// The mean, the covariance, its inverse and the logarithm of its determinant.
#[inline(always)]
pub fn fit(cells: &[f32], dimensions: usize) -> Vec<f32> {
    let count = (cells.len() / dimensions) as f64;
    let mut covariance = SquareMatrix::zeros(dimensions);
    let mut mean = vec![0.0; dimensions];
    let mut centred = Vec::with_capacity(dimensions);
    for (dimension, mean) in mean.iter_mut().enumerate() {
        let mut values: Vec<f64> =
            cells[dimension..].iter().step_by(dimensions).map(|&it| it.into()).collect();
        *mean = values.iter().sum::<f64>() / count;
        values.iter_mut().for_each(|value| *value -= *mean);
        values.resize(values.len().next_multiple_of(PARTIAL_SUMS), 0.0);
        centred.push(values);
        for (other, values) in centred.iter().enumerate() {
            let entry = dot(&centred[dimension], values) / count;
            (covariance[dimension][other], covariance[other][dimension]) = (entry, entry);
        }
    }
    covariance.add_ridge(RIDGE);

    let mut precision = covariance.clone();
    let log_determinant = precision.invert().ln();
    let matrices = covariance.entries().chain(precision.entries());
    mean.iter().chain(matrices).chain([&log_determinant]).map(|&value| value as f32).collect()
}

#[inline(always)]
fn dot(a: &[f64], b: &[f64]) -> f64 {
    let mut sums = [0.0; PARTIAL_SUMS];
    for (a, b) in a.as_chunks::<PARTIAL_SUMS>().0.iter().zip(b.as_chunks::<PARTIAL_SUMS>().0) {
        for at in 0..PARTIAL_SUMS {
            sums[at] += a[at] * b[at];
        }
    }
    sums.iter().sum()
}
