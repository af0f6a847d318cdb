//! Distances between points and between directions.

use super::sum::{sum, sums};
use crate::simd::Simd;

/// A query, a stored row, and a row that will be needed soon.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a, S> {
    pub simd: S,
    pub query: &'a [f32],
    pub stored: &'a [f32],
    pub upcoming: &'a [f32],
}

impl<S: Simd> Pair<'_, S> {
    #[inline(always)]
    pub fn l1(self) -> f64 {
        self.sums(|[sum], q, x| [sum + (q - x).abs()])[0]
    }

    #[inline(always)]
    pub fn squared_l2(self) -> f64 {
        self.sums(|[sum], q, x| [sum + (q - x) * (q - x)])[0]
    }

    /// q·x and x·x.
    #[inline(always)]
    pub fn products(self) -> [f64; 2] {
        let simd = self.simd;
        self.sums(
            #[inline(always)]
            |[qx, xx], q, x| [simd.add_exact_product(qx, q, x), simd.add_exact_product(xx, x, x)],
        )
    }

    /// q·x and x·x, with each row measured from its own origin.
    #[inline(always)]
    pub fn products_from(self, origins: [f64; 2]) -> [f64; 2] {
        self.sums(
            #[inline(always)]
            |[qx, xx], q, x| {
                let (q, x) = (q - origins[0], x - origins[1]);
                [qx + q * x, xx + x * x]
            },
        )
    }

    #[inline(always)]
    fn sums<const N: usize>(self, add: impl Fn([f64; N], f64, f64) -> [f64; N]) -> [f64; N] {
        sums(self.simd, self.query, self.stored, Some(self.upcoming), add)
    }
}

/// The mean, which for a constant row is that constant exactly.
#[inline(always)]
pub(crate) fn mean(row: &[f32]) -> f64 {
    sum(row, row, |value, _| value) / row.len() as f64
}

/// The sum of the squares of a row's entries, measured from `origin`.
#[inline(always)]
pub(crate) fn squared_length(row: &[f32], origin: f64) -> f64 {
    sum(row, row, |entry, _| (entry - origin) * (entry - origin))
}

/// One less the cosine, from q·x, q·q and x·x.
#[inline(always)]
pub(super) fn cosine(product: f64, query_square: f64, stored_square: f64) -> f64 {
    // One root of the product, so that identical rows give exactly 0.
    let lengths = (query_square * stored_square).sqrt();
    if lengths > 0.0 { 1.0 - product / lengths } else { f64::from(query_square != stored_square) }
}
