//! Divergences between rows that each describe a Gaussian.

use super::sum;

struct Gaussian<'a> {
    mean: &'a [f32],
    covariance: &'a [f32],
    precision: &'a [f32],
    log_determinant: f64,
}

impl<'a> Gaussian<'a> {
    #[inline(always)]
    fn new(row: &'a [f32]) -> Self {
        let dimensions = dimensions(row.len());
        let (mean, rest) = row.split_at(dimensions);
        let (covariance, rest) = rest.split_at(dimensions * dimensions);
        let (precision, rest) = rest.split_at(dimensions * dimensions);
        Self { mean, covariance, precision, log_determinant: rest[0].into() }
    }
}

#[inline(always)]
fn dimensions(columns: usize) -> usize {
    (columns / 2).isqrt()
}

/// Whether a Gaussian takes up exactly this many columns.
pub(super) fn fits(columns: usize) -> bool {
    let d = dimensions(columns);
    d > 0 && columns == 2 * d * d + d + 1
}

#[inline(always)]
pub(super) fn kl(query: &[f32], stored: &[f32]) -> f64 {
    let (query, stored) = (Gaussian::new(query), Gaussian::new(stored));
    // The stored Gaussian's own trace stands in for the dimension, which it equals but for
    // rounding. That puts identical rows at exactly 0.
    let spread = sum(stored.precision, query.covariance, |p, c| p * c)
        - sum(stored.precision, stored.covariance, |p, c| p * c);
    let shift = |axis: usize| f64::from(query.mean[axis]) - f64::from(stored.mean[axis]);
    let mut mahalanobis = 0.0;
    for (axis, precisions) in stored.precision.chunks_exact(stored.mean.len()).enumerate() {
        let pulls = precisions.iter().enumerate().map(|(other, &p)| f64::from(p) * shift(other));
        mahalanobis += shift(axis) * pulls.sum::<f64>();
    }
    0.5 * (spread + mahalanobis + (stored.log_determinant - query.log_determinant))
}

#[inline(always)]
pub(super) fn symmetrised_kl(query: &[f32], stored: &[f32]) -> f64 {
    0.5 * (kl(query, stored) + kl(stored, query))
}
