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

#[inline(always)]
pub(super) fn cosine(query: &[f32], stored: &[f32]) -> f64 {
    cosine_about(query, 0.0, stored, 0.0)
}

#[inline(always)]
pub(super) fn correlation(query: &[f32], stored: &[f32]) -> f64 {
    cosine_about(query, mean(query), stored, mean(stored))
}

/// The mean, which for a constant row is that constant exactly.
#[inline(always)]
pub(crate) fn mean(row: &[f32]) -> f64 {
    sum(row, row, |value, _| value) / row.len() as f64
}

#[inline(always)]
fn cosine_about(query: &[f32], query_origin: f64, stored: &[f32], stored_origin: f64) -> f64 {
    let [product, query_square, stored_square] = sums(
        query,
        stored,
        #[inline(always)]
        |q, x| {
            let (q, x) = (q - query_origin, x - stored_origin);
            [q * x, q * q, x * x]
        },
    );
    match (query_square > 0.0, stored_square > 0.0) {
        // One root of the product, so that identical rows give exactly 0.
        (true, true) => 1.0 - product / (query_square * stored_square).sqrt(),
        (false, false) => 0.0,
        _ => 1.0,
    }
}
