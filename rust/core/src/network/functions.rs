//! The operations between a transformer's matrix products: layer norm, GELU and softmax.

use super::rounding::{Group, Lines, MIDDLE, groups, line_bytes, load, magnitude, rotate};
use super::rows::PaddedRows;
use crate::simd::{Block, LANES, Lanes, Level, ROUNDER, Simd, with_byte_products};

/// A layer norm. Its gains and biases are padded with zeros.
#[derive(Clone, Copy)]
pub(super) struct Norm<'a> {
    pub gains: &'a [Block],
    pub biases: &'a [Block],
    /// The channels that are not padding.
    pub width: usize,
    pub epsilon: f32,
}

impl Norm<'_> {
    #[inline(always)]
    pub fn apply<S: Simd>(&self, simd: S, row: &[Block], out: &mut [Block]) {
        let (mut sum, mut squares) = (Lanes::splat(simd, 0.0), Lanes::splat(simd, 0.0));
        for group in groups(row) {
            let [a, b, c, d] = load(simd, group);
            sum += (a + b) + (c + d);
            squares += (a.squared() + b.squared()) + (c.squared() + d.squared());
        }
        // If LLVM saw both sums, it would pair them lane by lane, which is slower than all the
        // rest.
        let mean = std::hint::black_box(sum.sum()) / self.width as f32;
        let variance = (squares.sum() / self.width as f32 - mean * mean).max(0.0);
        let factor = (variance + self.epsilon).sqrt().recip();
        for (((out, value), gain), bias) in out.iter_mut().zip(row).zip(self.gains).zip(self.biases)
        {
            *out = ((value.on(simd) - mean) * factor * gain.on(simd) + bias.on(simd)).block;
        }
    }

    /// Normalises, rotates and quantises each row, using `spare` as scratch space.
    pub fn round(
        &self,
        level: Level,
        rows: &PaddedRows,
        spare: &mut PaddedRows,
        lines: &mut Lines,
    ) {
        spare.reshape(1, rows.words());
        lines.reshape(rows.count(), rows.words(), MIDDLE);
        with_byte_products!(level, |simd| {
            for (at, row) in rows.iter().enumerate() {
                self.apply(simd, row, spare.all_mut());
                let magnitude = rotate(simd, spare.all_mut());
                lines.round(simd, at, spare.all(), magnitude);
            }
        });
    }
}

/// Rotates each row in place, and quantises it.
pub(super) fn rotate_and_round(level: Level, rows: &mut PaddedRows, lines: &mut Lines) {
    lines.reshape(rows.count(), rows.words(), MIDDLE);
    with_byte_products!(level, |simd| {
        for (at, row) in rows.iter_mut().enumerate() {
            let magnitude = rotate(simd, row);
            lines.round(simd, at, row, magnitude);
        }
    });
}

/// Quantises rows that are already rotated.
pub(crate) fn round(level: Level, rows: &PaddedRows, lines: &mut Lines) {
    lines.reshape(rows.count(), rows.words(), MIDDLE);
    with_byte_products!(level, |simd| {
        for (at, row) in rows.iter().enumerate() {
            lines.round(simd, at, row, magnitude(simd, row));
        }
    });
}

/// GELU within 3e-4, far less than a quantisation step. It also serves for the tanh approximation.
#[inline(always)]
pub(super) fn gelu<S: Simd>(mut group: Group<S>) -> Group<S> {
    // A minimax polynomial for GELU(x) - max(x, 0), which is even, and nearly 0 beyond the cutoff.
    const CUTOFF: f32 = 4.0;
    const SERIES: [f32; 7] = [
        6.375_2e-4,
        -9.851_31e-3,
        0.057_204_46,
        -0.139_052_4,
        0.041_624_34,
        0.391_528_44,
        -0.500_636_9,
    ];
    // The four polynomials are interleaved to hide the latency of each.
    let (mut magnitudes, mut corrections) = (group, [group[0].constant(SERIES[0]); 4]);
    for size in &mut magnitudes {
        *size = size.abs().min(size.constant(CUTOFF));
    }
    for coefficient in &SERIES[1..] {
        for (correction, &size) in corrections.iter_mut().zip(&magnitudes) {
            *correction = *correction * size + *coefficient;
        }
    }
    for at in 0..4 {
        group[at] = group[at].positive_part() + corrections[at] * magnitudes[at];
    }
    group
}

/// 255 times `2^x`, for `x` up to 0, within a relative 2e-3 and never above 255.49.
#[inline(always)]
fn byte_power<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let x = x.max(x.constant(-80.0));
    let rounded = x + ROUNDER;
    let rest = x - (rounded - ROUNDER);
    let series = (rest * (255.0 * 0.238_43) + 255.0 * 0.703_45) * rest + 255.0 * 1.000_44;
    series.plus_integers(rounded.shift_left(23))
}

/// Applies softmax to each row of `scores`, which are in base 2, and quantises it to 0..=255.
///
/// Each row's step is chosen so that the sum of `step * byte * factor` over the row is 1.
pub(super) fn softmax(level: Level, scores: &mut PaddedRows, factors: &[Block], lines: &mut Lines) {
    lines.reshape(scores.count(), scores.words(), 0);
    with_byte_products!(level, |simd| {
        for (row, step) in scores.iter().zip(&mut lines.steps) {
            let mut greatest = row[0].on(simd);
            for score in &row[..factors.len()] {
                greatest = greatest.max(score.on(simd));
            }
            *step = greatest.greatest();
        }
        for (row, step) in scores.iter_mut().zip(&mut lines.steps) {
            let (live, padding) = row.split_at_mut(factors.len());
            let mut sum = Lanes::splat(simd, 0.0);
            for (score, factor) in live.iter_mut().zip(factors) {
                let power = byte_power(score.on(simd) - *step);
                sum += power * factor.on(simd);
                *score = power.block;
            }
            padding.fill(Block([0; LANES]));
            *step = sum.sum().recip();
        }
        for (bytes, group) in lines.bytes.all_mut().iter_mut().zip(groups(scores.all())) {
            *bytes = line_bytes(load(simd, group), 0);
        }
    });
}
