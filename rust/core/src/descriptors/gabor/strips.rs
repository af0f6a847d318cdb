//! A photo's luma, laid out for filtering down its columns.

use crate::descriptors::Plane;
use crate::simd::{Block, LANES, Lanes, Simd};

/// Upright strips of [`LANES`] columns, with values from 0 to 1.
pub struct Strips {
    /// A row for each strip.
    blocks: Plane<Block>,
    margin: usize,
    /// Pixels across the photo.
    pub width: usize,
}

impl Strips {
    /// Repeats the last row up to a multiple of [`LANES`], then both end rows `margin` times.
    #[inline(always)]
    pub fn new<S: Simd>(simd: S, luma: &Plane<u8>, margin: usize) -> Self {
        let length = luma.height().next_multiple_of(LANES) + 2 * margin;
        let mut blocks = Plane::zeros(length, luma.width().div_ceil(LANES));
        for y in 0..length {
            for (strip, bytes) in luma.row_near(y, -(margin as isize)).chunks(LANES).enumerate() {
                blocks.row_mut(strip)[y] = (Lanes::from_bytes(simd, bytes) * (1.0 / 255.0)).block;
            }
        }
        Self { blocks, margin, width: luma.width() }
    }

    /// The strip that has column `x`, from `radius` rows above row `y` downwards.
    #[inline(always)]
    pub fn around(&self, x: usize, y: usize, radius: usize) -> &[Block] {
        &self.blocks.row(x / LANES)[self.margin + y - radius..]
    }
}
