//! Distances between rows read as probability distributions.

use super::sum;

/// Added to every share under KL, so that an empty bin costs much but not infinitely much.
pub(crate) const KL_FLOOR: f64 = 1e-10;

/// Scales a row's entries to sum 1. A zero row becomes uniform.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Shares {
    scale: f64,
    uniform: f64,
}

impl Shares {
    #[inline(always)]
    pub(crate) fn new(row: &[f32]) -> Self {
        let total = sum(row, row, |value, _| value);
        if total > 0.0 {
            Self { scale: 1.0 / total, uniform: 0.0 }
        } else {
            Self { scale: 0.0, uniform: 1.0 / row.len() as f64 }
        }
    }

    #[inline(always)]
    pub(crate) fn of(self, value: f64) -> f64 {
        value * self.scale + self.uniform
    }
}

#[inline(always)]
fn sum_over_shares(query: &[f32], stored: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    let (query_shares, stored_shares) = (Shares::new(query), Shares::new(stored));
    sum(
        query,
        stored,
        #[inline(always)]
        |q, x| term(query_shares.of(q), stored_shares.of(x)),
    )
}

#[inline(always)]
pub(super) fn chi2(query: &[f32], stored: &[f32]) -> f64 {
    0.5 * sum_over_shares(query, stored, |q, x| (q - x) * (q - x) / (q + x + f64::MIN_POSITIVE))
}

#[inline(always)]
pub(super) fn tanimoto(query: &[f32], stored: &[f32]) -> f64 {
    let apart = sum_over_shares(query, stored, |q, x| (q - x) * (q - x));
    apart / (apart + sum_over_shares(query, stored, |q, x| q * x))
}

#[inline(always)]
pub(super) fn kl(query: &[f32], stored: &[f32]) -> f64 {
    sum_over_shares(
        query,
        stored,
        #[inline(always)]
        |q, x| (q + KL_FLOOR) * log_ratio(q + KL_FLOOR, x + KL_FLOOR),
    )
}

#[inline(always)]
pub(super) fn js(query: &[f32], stored: &[f32]) -> f64 {
    // Far below any share of float32 values, and lost when added to one: it only keeps 0 ln 0 at 0.
    const TINY: f64 = 1e-200;
    0.5 * sum_over_shares(
        query,
        stored,
        #[inline(always)]
        |q, x| {
            let middle = 0.5 * (q + x) + TINY;
            q * log_ratio(q + TINY, middle) + x * log_ratio(x + TINY, middle)
        },
    )
}

/// ln(above / below) for positive normal numbers, to a few units in the last place.
///
/// Unlike the system's logarithm it vectorises, and gives the same bits everywhere.
#[inline(always)]
pub(crate) fn log_ratio(above: f64, below: f64) -> f64 {
    const MANTISSA_BITS: u32 = 52;
    // Doubling `below` this many times brings the ratio between 2/3 and 3/2.
    let apart = above.to_bits() as i64 - below.to_bits() as i64;
    let doublings = (apart + (1 << (MANTISSA_BITS - 1))) >> MANTISSA_BITS;
    let below = f64::from_bits((below.to_bits() as i64 + (doublings << MANTISSA_BITS)) as u64);
    // The logarithm is 2 atanh(s) with |s| <= 1/5, where eleven terms of the series suffice.
    let s = (above - below) / (above + below);
    let mut series = 0.0;
    for odd in [21.0, 19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series * (s * s) + 2.0 / odd;
    }
    f64::from(doublings as i32) * std::f64::consts::LN_2 + s * series
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_logarithm_matches_the_systems() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..100_000 {
            let reach = [1.0, 200.0][random.usize(..2)];
            let [above, below] = [(); 2].map(|()| (-reach * random.f64()).exp());
            let expected = (above / below).ln();
            assert!((log_ratio(above, below) - expected).abs() <= 5e-16 * expected.abs().max(1.0));
        }
        assert_eq!(log_ratio(0.3, 0.3), 0.0);
    }
}
