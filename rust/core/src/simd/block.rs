//! Aligned arrays that hold whole registers in memory.

use super::vector::{LANES, Simd};

/// `N` words of 32 bits, which start a cache line. `N` is a multiple of [`LANES`].
#[derive(Debug, Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct Block<const N: usize = LANES>(pub [u32; N]);

impl<const N: usize> Default for Block<N> {
    #[inline(always)]
    fn default() -> Self {
        Self([0; N])
    }
}

impl<const N: usize> Block<N> {
    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self([value.to_bits(); N])
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> f32 {
        f32::from_bits(self.0[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: f32) {
        self.0[lane] = value.to_bits();
    }

    /// The first lane of each register that makes up a block.
    #[inline(always)]
    pub fn registers<S: Simd>(_: S) -> impl Iterator<Item = usize> {
        (0..N / S::LANES).map(|register| register * S::LANES)
    }

    /// The register that starts at `lane`.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, lane: usize) -> S::Vector {
        simd.load(&self.0[lane..])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, simd: S, lane: usize, vector: S::Vector) {
        simd.store(vector, &mut self.0[lane..]);
    }

    /// A bit for each of up to 32 lanes whose float is greater than that of `limits`.
    #[inline(always)]
    pub fn exceeding<S: Simd>(&self, simd: S, limits: &Self) -> u32 {
        let mut bits = 0;
        for lane in Self::registers(simd) {
            bits |= simd.exceeds(self.load(simd, lane), limits.load(simd, lane)) << lane;
        }
        bits
    }

    /// A bit for each of up to 32 lanes that has any bit set.
    #[inline(always)]
    pub fn nonzero<S: Simd>(&self, simd: S) -> u32 {
        let mut bits = 0;
        for lane in Self::registers(simd) {
            let value = simd.ints_to_floats(self.load(simd, lane));
            bits |= simd.exceeds(simd.and(value, simd.splat(u32::MAX >> 1)), simd.splat(0)) << lane;
        }
        bits
    }
}

/// The words of some blocks, as floats end to end.
#[inline(always)]
pub(crate) fn floats(blocks: &[Block]) -> &[f32] {
    bytemuck::cast_slice(blocks)
}

#[inline(always)]
pub(crate) fn floats_mut(blocks: &mut [Block]) -> &mut [f32] {
    bytemuck::cast_slice_mut(blocks)
}

// SAFETY: zeros are valid words.
unsafe impl<const N: usize> bytemuck::Zeroable for Block<N> {}
// SAFETY: any bits are valid words, and whole cache lines of them leave no padding.
unsafe impl bytemuck::Pod for Block<16> {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Block<32> {}
