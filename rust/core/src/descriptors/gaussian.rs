//! One Gaussian fitted to the cell vectors of an image, for the `gauss-kl` and `gauss-js` metrics.

/// Added to each variance, on features from 0 to 1. It keeps flat images and fits to few cells
/// invertible, and well enough conditioned for float32 to hold the inverse.
const RIDGE: f64 = 1e-4;

/// The length of a fit in `dimensions` dimensions.
pub const fn length(dimensions: usize) -> usize {
    2 * dimensions * dimensions + dimensions + 1
}

/// The mean, the covariance, its inverse and the logarithm of its determinant.
pub fn fit(cells: &[f32], dimensions: usize) -> Vec<f32> {
    let count = (cells.len() / dimensions) as f64;
    let mut mean = vec![0.0; dimensions];
    for cell in cells.chunks_exact(dimensions) {
        for (sum, &value) in mean.iter_mut().zip(cell) {
            *sum += f64::from(value);
        }
    }
    mean.iter_mut().for_each(|sum| *sum /= count);

    let mut covariance = vec![0.0; dimensions * dimensions];
    let mut centred = vec![0.0; dimensions];
    for cell in cells.chunks_exact(dimensions) {
        for ((centred, &value), mean) in centred.iter_mut().zip(cell).zip(&mean) {
            *centred = f64::from(value) - mean;
        }
        for (row, &scale) in covariance.chunks_exact_mut(dimensions).zip(&centred) {
            for (sum, &value) in row.iter_mut().zip(&centred) {
                *sum += scale * value;
            }
        }
    }
    covariance.iter_mut().for_each(|sum| *sum /= count);
    covariance.iter_mut().step_by(dimensions + 1).for_each(|variance| *variance += RIDGE);

    let mut precision = covariance.clone();
    let log_determinant = invert(&mut precision, dimensions);
    [mean, covariance, precision, vec![log_determinant]]
        .concat()
        .iter()
        .map(|&v| v as f32)
        .collect()
}

/// Inverts a positive definite matrix in place by Gauss-Jordan elimination, which then needs no
/// pivoting, and returns the logarithm of its determinant.
fn invert(matrix: &mut [f64], size: usize) -> f64 {
    let mut log_determinant = 0.0;
    for step in 0..size {
        let mut pivot_row = matrix[step * size..][..size].to_vec();
        let pivot = std::mem::replace(&mut pivot_row[step], 1.0);
        log_determinant += pivot.ln();
        pivot_row.iter_mut().for_each(|value| *value /= pivot);
        for row in matrix.chunks_exact_mut(size) {
            let factor = std::mem::take(&mut row[step]);
            for (value, pivot_value) in row.iter_mut().zip(&pivot_row) {
                *value -= factor * pivot_value;
            }
        }
        matrix[step * size..][..size].copy_from_slice(&pivot_row);
    }
    log_determinant
}
