//! One Gaussian fitted to the cell vectors of an image, for the `gauss-kl` and `gauss-js` metrics.

use super::square::Square;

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
    let per_root_count = count.sqrt().recip();
    let mut mean = vec![0.0; dimensions];
    for cell in cells.chunks_exact(dimensions) {
        for (sum, &value) in mean.iter_mut().zip(cell) {
            *sum += f64::from(value);
        }
    }
    mean.iter_mut().for_each(|sum| *sum /= count);

    let mut covariance = Square::zeros(dimensions);
    let mut centred = Square::zeros(dimensions);
    // Two cells at a time halve the passes over the matrix. An odd one out is paired with zeros.
    for pair in cells.chunks(2 * dimensions) {
        centred[1].fill(0.0);
        for (at, cell) in pair.chunks_exact(dimensions).enumerate() {
            for ((centred, &value), mean) in centred[at].iter_mut().zip(cell).zip(&mean) {
                *centred = (f64::from(value) - mean) * per_root_count;
            }
        }
        let (first, second) = (&centred[0], &centred[1]);
        for row in 0..dimensions {
            let scales = (first[row], second[row]);
            for ((sum, a), b) in covariance[row].iter_mut().zip(first).zip(second) {
                *sum += scales.0 * a + scales.1 * b;
            }
        }
    }
    covariance.add_ridge(RIDGE);

    let mut precision = covariance.clone();
    let log_determinant = precision.invert().ln();
    let matrices = covariance.entries().chain(precision.entries());
    mean.iter().chain(matrices).chain([&log_determinant]).map(|&value| value as f32).collect()
}
