//! The one order in which float64 sums are taken.

use std::array::from_fn;

use crate::simd::{Portable, Simd, prefetch_past};

/// Independent running sums: two AVX-512 registers, which hides the latency of an addition.
const ACCUMULATORS: usize = 16;

/// The sum of `term` over the pairs of `left` and `right`.
#[inline(always)]
pub(crate) fn sum(left: &[f32], right: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    sums(
        Portable,
        left,
        right,
        None,
        #[inline(always)]
        |[sum], left, right| [sum + term(left, right)],
    )[0]
}

/// Several sums in one pass, to which `add` adds the terms of a pair.
///
/// The order is written out, so the compiler can vectorise it at any width without changing it.
/// An `upcoming` row is fetched bit by bit along the way, since asking for all of it would stall.
#[inline(always)]
pub(super) fn sums<const N: usize>(
    simd: impl Simd,
    left: &[f32],
    right: &[f32],
    upcoming: Option<&[f32]>,
    add: impl Fn([f64; N], f64, f64) -> [f64; N],
) -> [f64; N] {
    let (left, left_tail) = left.as_chunks::<ACCUMULATORS>();
    let (right, right_tail) = right.as_chunks::<ACCUMULATORS>();
    let mut accumulators = [[0.0; ACCUMULATORS]; N];
    if let Some(upcoming) = upcoming {
        prefetch_past(upcoming, 0);
        prefetch_past(upcoming, upcoming.len());
    }
    for (chunk, (left, right)) in left.iter().zip(right).enumerate() {
        if let Some(upcoming) = upcoming {
            prefetch_past(upcoming, (chunk + 1) * ACCUMULATORS);
        }
        for accumulator in 0..ACCUMULATORS {
            let before = from_fn(|sum| accumulators[sum][accumulator]);
            let after = add(before, left[accumulator].into(), right[accumulator].into());
            for sum in 0..N {
                accumulators[sum][accumulator] = after[sum];
            }
        }
    }
    let mut totals = [0.0; N];
    for sum in 0..N {
        totals[sum] = simd.sum_by_halves(accumulators[sum]);
    }
    for (&left, &right) in left_tail.iter().zip(right_tail) {
        totals = add(totals, left.into(), right.into());
    }
    totals
}
