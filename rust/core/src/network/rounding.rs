//! Quantising floats to bytes: the Hadamard rotation, the choice of a step, and the rounding.
//!
//! A group of 64 floats, in four blocks, becomes one block of 16 words. Word `i` holds a byte from
//! lane `i` of each of the four blocks, so no shuffle is needed. That permutes the channels, but
//! both sides of a product are permuted alike.

use super::rows::PaddedRows;
use crate::simd::{Block, LANES, Lanes, ROUNDER, Simd};

/// The channels that are rotated together.
pub(crate) const GROUP: usize = 4 * LANES;

/// A rotation multiplies lengths by 8, so a product of two rotated rows is this much too large.
pub(crate) const ROTATION_GAIN: f32 = GROUP as f32;

/// The zero point of a row with both signs.
pub(super) const MIDDLE: u8 = 128;

/// Keeps a row of zeros from being divided by zero.
const LEAST_MAGNITUDE: f32 = 1e-12;

const SIGN_BITS: u32 = 0x8080_8080;

/// A group in registers.
pub(crate) type Group<S> = [Lanes<S>; 4];

#[inline(always)]
pub(crate) fn groups(row: &[Block]) -> &[[Block; 4]] {
    row.as_chunks().0
}

#[inline(always)]
pub(super) fn groups_mut(row: &mut [Block]) -> &mut [[Block; 4]] {
    row.as_chunks_mut().0
}

#[inline(always)]
pub(crate) fn load<S: Simd>(simd: S, [a, b, c, d]: &[Block; 4]) -> Group<S> {
    [a.on(simd), b.on(simd), c.on(simd), d.on(simd)]
}

#[inline(always)]
pub(super) fn scaled<S: Simd>([a, b, c, d]: Group<S>, factor: f32) -> Group<S> {
    [a * factor, b * factor, c * factor, d * factor]
}

/// Multiplies each group by a Hadamard matrix, and gives the greatest magnitude that results.
#[inline(always)]
pub(crate) fn rotate<S: Simd>(simd: S, row: &mut [Block]) -> f32 {
    let mut greatest = Lanes::splat(simd, LEAST_MAGNITUDE);
    for group in groups_mut(row) {
        let [a, b, c, d] = load(simd, group);
        let [a, b, c, d] = [a + c, b + d, a - c, b - d];
        let mut rotated = [a + b, a - b, c + d, c - d];
        // Each interleave moves one bit of the lane index into the block index, ready for a
        // butterfly.
        for _ in 0..LANES.ilog2() {
            let ([a, b], [c, d]) =
                (rotated[0].interleave(rotated[1]), rotated[2].interleave(rotated[3]));
            rotated = [a + b, a - b, c + d, c - d];
        }
        greatest = greatest.max(magnitudes(rotated));
        *group = [rotated[0].block, rotated[1].block, rotated[2].block, rotated[3].block];
    }
    greatest.greatest()
}

#[inline(always)]
fn magnitudes<S: Simd>([a, b, c, d]: Group<S>) -> Lanes<S> {
    a.abs().max(b.abs()).max(c.abs().max(d.abs()))
}

/// The greatest magnitude in a row.
#[inline(always)]
pub(super) fn magnitude<S: Simd>(simd: S, row: &[Block]) -> f32 {
    let mut greatest = Lanes::splat(simd, LEAST_MAGNITUDE);
    for group in groups(row) {
        greatest = greatest.max(magnitudes(load(simd, group)));
    }
    greatest.greatest()
}

/// The smallest step at which a row's bytes meet the bound of [`Simd::add_bounded_products`].
///
/// Bounding each pair's sum costs a third of the range, whereas using 7 bits would cost half.
#[inline(always)]
pub(super) fn bounded_step<S: Simd>(simd: S, row: &[Block]) -> f32 {
    let mut greatest = Lanes::splat(simd, LEAST_MAGNITUDE);
    for group in groups(row) {
        let [a, b, c, d] = load(simd, group);
        greatest = greatest.max(magnitudes([a, b, c, d]).max((a + b).abs().max((c + d).abs())));
    }
    greatest.greatest() / 127.0
}

/// Rounds to integers, adds `zero`, and packs the results as bytes. They must be from 0 to 255.
#[inline(always)]
fn unsigned_bytes<S: Simd>([a, b, c, d]: Group<S>, zero: u8) -> Lanes<S> {
    const UPPER_BITS: u32 = ROUNDER.to_bits().wrapping_mul(0x0101_0101);
    let rounder = ROUNDER + f32::from(zero);
    let low = (a + rounder).plus_integers((b + rounder).shift_left(8));
    let high = (c + rounder).shift_left(16).plus_integers((d + rounder).shift_left(24));
    low.plus_integers(high).plus_integers(a.constant(f32::from_bits(UPPER_BITS.wrapping_neg())))
}

/// Rounds to integers, as the signed bytes of a panel.
#[inline(always)]
pub(super) fn signed_bytes<S: Simd>(group: Group<S>) -> Block {
    unsigned_bytes(group, MIDDLE).flip(SIGN_BITS).block
}

/// Rounds to integers and adds `zero`, in the form that this backend takes for a line.
#[inline(always)]
pub(super) fn line_bytes<S: Simd>(group: Group<S>, zero: u8) -> Block {
    let bytes = unsigned_bytes(group, zero);
    if S::SIGNED_LINES { bytes.flip(SIGN_BITS).block } else { bytes.block }
}

/// Quantised rows. A byte represents `(byte - zero) * step`, with a step for each row.
#[derive(Default)]
pub(crate) struct Lines {
    pub bytes: PaddedRows,
    pub steps: Vec<f32>,
    pub zero: u8,
}

impl Lines {
    /// Sets the size, as [`PaddedRows::reshape`] does, and the zero point.
    pub fn reshape(&mut self, count: usize, channels: usize, zero: u8) {
        self.bytes.reshape(count, channels.div_ceil(4));
        self.steps.resize(count, 0.0);
        self.zero = zero;
    }

    /// Rounds a row with both signs, whose greatest magnitude is known.
    #[inline(always)]
    pub fn round<S: Simd>(&mut self, simd: S, at: usize, row: &[Block], magnitude: f32) {
        self.round_to(simd, at, row, magnitude / 127.0);
    }

    /// Rounds a row with both signs to multiples of `step`.
    #[inline(always)]
    pub fn round_to<S: Simd>(&mut self, simd: S, at: usize, row: &[Block], step: f32) {
        self.steps[at] = step;
        for (bytes, group) in self.bytes.row_mut(at).iter_mut().zip(groups(row)) {
            *bytes = line_bytes(scaled(load(simd, group), step.recip()), MIDDLE);
        }
    }
}
