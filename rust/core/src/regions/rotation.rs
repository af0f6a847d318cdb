//! The fixed rotation that regions and directions both go through.
//!
//! One Hadamard matrix evens out the columns within each group of 64. All columns of a vector share
//! one scale, so the groups are then interleaved and rotated again.

use crate::network::rounding::{GROUP, ROTATION_GAIN, rotate};
use crate::network::rows::PaddedRows;
use crate::simd::{Level, Simd, floats, floats_mut, with_simd};

/// Rotates rows of `columns` values. They come out padded to whole groups, with the same norms.
pub(super) fn rotated(level: Level, values: &[f32], columns: usize) -> PaddedRows {
    let groups = columns.div_ceil(GROUP);
    let signs: Vec<_> = (0..groups * GROUP).map(sign).collect();
    let sources: Vec<_> =
        (0..groups * GROUP).map(|column| column % groups * GROUP + column / groups).collect();
    let (mut rows, mut padded) = (PaddedRows::default(), PaddedRows::default());
    rows.reshape(values.len() / columns, groups * GROUP);
    padded.reshape(1, groups * GROUP);
    with_simd!(level, |simd| {
        for (row, values) in rows.iter_mut().zip(values.chunks_exact(columns)) {
            let (live, padding) = floats_mut(padded.all_mut()).split_at_mut(columns);
            for ((signed, value), sign) in live.iter_mut().zip(values).zip(&signs) {
                *signed = value * sign;
            }
            padding.fill(0.0);
            rotate(simd, padded.all_mut());
            let once = floats(padded.all());
            for ((value, &source), sign) in floats_mut(row).iter_mut().zip(&sources).zip(&signs) {
                *value = once[source] * sign / ROTATION_GAIN;
            }
            rotate(simd, row);
        }
    });
    rows
}

/// Pseudo-random signs. Without them, a Hadamard matrix would gather a regular row into few
/// columns.
fn sign(column: usize) -> f32 {
    const GOLDEN_RATIO: u32 = 0x9e37_79b9;
    let hash = (column as u32).pow(2).wrapping_mul(GOLDEN_RATIO);
    if hash >> 31 == 0 { 1.0 } else { -1.0 }
}
