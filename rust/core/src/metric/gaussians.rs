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

    /// tr(P C') - d + (m' - m)ᵀ P (m' - m), where P is this one's precision and primes are `other`'s.
    #[inline(always)]
    fn trace_and_mahalanobis(&self, other: &Self) -> f64 {
        // tr(P C) stands in for d, which it equals but for rounding. That puts equal rows at 0.
        let mut total = sum(self.precision, other.covariance, |p, c| p * c)
            - sum(self.precision, self.covariance, |p, c| p * c);
        let shifts =
            || other.mean.iter().zip(self.mean).map(|(&a, &b)| f64::from(a) - f64::from(b));
        for (axis, (row, shift)) in
            self.precision.chunks_exact(self.mean.len()).zip(shifts()).enumerate()
        {
            // P is symmetric, so each entry before the diagonal counts twice.
            let mut pull = 0.0;
            for (&p, earlier) in row[..axis].iter().zip(shifts()) {
                pull += f64::from(p) * earlier;
            }
            total += shift * (2.0 * pull + f64::from(row[axis]) * shift);
        }
        total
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
    0.5 * (stored.trace_and_mahalanobis(&query) + (stored.log_determinant - query.log_determinant))
}

#[inline(always)]
pub(super) fn symmetrised_kl(query: &[f32], stored: &[f32]) -> f64 {
    let (query, stored) = (Gaussian::new(query), Gaussian::new(stored));
    0.25 * (stored.trace_and_mahalanobis(&query) + query.trace_and_mahalanobis(&stored))
}
