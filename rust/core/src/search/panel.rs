//! Rows turned on their side, so that each lane of a register follows one of them.
//!
//! A kernel then compares a whole register of rows with one broadcast word of another row, called
//! a *line*. It needs no sum across lanes, and lines are read as they are stored.

use crate::simd::{MOST_LANES, Simd};

/// The lanes of a panel, and the lines of a block.
pub(super) const WIDTH: usize = 32;

/// One word for each of a panel's rows.
#[derive(Debug, Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Lanes(pub [u32; WIDTH]);

impl Lanes {
    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self([value.to_bits(); WIDTH])
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, lane: usize) -> S::Vector {
        simd.load(&self.0[lane..])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, simd: S, lane: usize, vector: S::Vector) {
        simd.store(vector, &mut self.0[lane..]);
    }

    /// A bit for each lane whose float is greater than that of `limits`.
    #[inline(always)]
    pub fn exceeding<S: Simd>(&self, simd: S, limits: &Self) -> u32 {
        let mut bits = 0;
        for lane in registers(simd) {
            bits |= simd.exceeds(self.load(simd, lane), limits.load(simd, lane)) << lane;
        }
        bits
    }

    #[inline(always)]
    pub fn float(&self, lane: usize) -> f32 {
        f32::from_bits(self.0[lane])
    }
}

/// A value for each line and lane.
pub(super) type Block = [Lanes; WIDTH];

/// The first lane of each register that makes up [`Lanes`].
#[inline(always)]
pub(super) fn registers<S: Simd>(_: S) -> impl Iterator<Item = usize> {
    (0..WIDTH / S::LANES).map(|register| register * S::LANES)
}

/// Turns 1 to [`WIDTH`] rows, each as long as `panel`, on their side. Spare lanes repeat the last.
#[inline(always)]
pub(super) fn transpose<S: Simd>(simd: S, rows: &[&[u32]], panel: &mut [Lanes]) {
    for lane in registers(simd) {
        for (chunk, words) in panel.chunks_mut(S::LANES).enumerate() {
            let mut square = [simd.splat(0); MOST_LANES];
            for (at, vector) in square[..S::LANES].iter_mut().enumerate() {
                let row = rows[(lane + at).min(rows.len() - 1)];
                *vector = simd.load_partial(&row[chunk * S::LANES..][..words.len()]);
            }
            simd.transpose(&mut square);
            for (at, &vector) in square[..S::LANES].iter().enumerate() {
                if let Some(word) = words.get_mut(at) {
                    word.store(simd, lane, vector);
                }
            }
        }
    }
}
