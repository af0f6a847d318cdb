//! Distances between points and between directions.

use super::sum::{sum, sums};

#[inline(always)]
pub(super) fn l1(query: &[f32], stored: &[f32]) -> f64 {
    sum(query, stored, |q, x| (q - x).abs())
}

#[inline(always)]
pub(super) fn squared_l2(query: &[f32], stored: &[f32]) -> f64 {
    sum(query, stored, |q, x| (q - x) * (q - x))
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

/// q·x and x·x, with each row measured from its own origin.
#[inline(always)]
pub(super) fn products(query: &[f32], stored: &[f32], origins: [f64; 2]) -> [f64; 2] {
    sums(
        query,
        stored,
        #[inline(always)]
        |q, x| {
            let (q, x) = (q - origins[0], x - origins[1]);
            [q * x, x * x]
        },
    )
}

/// One less the cosine, from q·x, q·q and x·x.
#[inline(always)]
pub(super) fn cosine(product: f64, query_square: f64, stored_square: f64) -> f64 {
    // One root of the product, so that identical rows give exactly 0.
    let lengths = (query_square * stored_square).sqrt();
    if lengths > 0.0 { 1.0 - product / lengths } else { f64::from(query_square != stored_square) }
}
