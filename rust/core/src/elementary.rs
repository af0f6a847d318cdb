//! Functions of float32 in operations that vectorise, and that give the same bits at every level.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::simd::LANES;

/// `e^x` to float32 accuracy, for `x` from -16 to 16.
///
/// Outside that it levels off. Neither a neighbour nor a chance matters there, and products of
/// such values stay clear of the slow denormal range.
#[inline(always)]
pub(crate) fn exp(x: f32) -> f32 {
    const LIMIT: f32 = 16.0;
    // Adding this rounds to a whole number, and leaves that number in the lowest bits.
    const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
    let x = if x > -LIMIT { x } else { -LIMIT };
    let octaves = LOG2_E * if x < LIMIT { x } else { LIMIT };
    let rounded = octaves + ROUNDER;
    let rest = (octaves - (rounded - ROUNDER)) * LN_2;
    let mut series = 1.0 / 720.0;
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series * rest + coefficient;
    }
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

/// The natural logarithm of `|x|` to float32 accuracy. It is about -88 at zero and 89 at infinity.
#[inline(always)]
pub(crate) fn ln(x: f32) -> f32 {
    let bits = x.abs().to_bits() as i32;
    let octaves = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let near_one = f32::from_bits((bits - (octaves << 23)) as u32);
    let ratio = (near_one - 1.0) / (near_one + 1.0);
    let mut series = 2.0 / 7.0;
    for coefficient in [2.0 / 5.0, 2.0 / 3.0, 2.0] {
        series = series * (ratio * ratio) + coefficient;
    }
    octaves as f32 * LN_2 + ratio * series
}

/// The logistic curve, from log-odds to a chance.
#[inline(always)]
pub(crate) fn sigmoid(log_odds: f32) -> f32 {
    1.0 / (1.0 + exp(-log_odds))
}

/// The dot product of two slices of one length, summed in the same order at every SIMD level.
#[inline(always)]
pub(crate) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let ((left, left_tail), (right, right_tail)) =
        (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (left, right) in left.iter().zip(right) {
        for lane in 0..LANES {
            sums[lane] += left[lane] * right[lane];
        }
    }
    sums.iter().sum::<f32>() + left_tail.iter().zip(right_tail).map(|(a, b)| a * b).sum::<f32>()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_agree_with_the_standard_library() {
        for step in -1600..1600 {
            let x = step as f32 / 100.0;
            assert!((exp(x) / x.exp() - 1.0).abs() < 2e-6, "{x}");
            assert!((ln(x.exp()) - x).abs() < 2e-6, "{x}");
        }
    }
}
