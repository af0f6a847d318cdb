//! An image of floats whose rows are padded to whole lanes, for separable filters.

use super::lanes::{Block, LANES, Lanes};
use super::plane::Plane;
use crate::simd::Simd;

pub struct Rows {
    pub blocks: Plane<Block>,
    /// Pixels across, without the padding.
    pub width: usize,
}

impl Rows {
    fn zeros(width: usize, height: usize) -> Self {
        Self { blocks: Plane::zeros(width.div_ceil(LANES), height), width }
    }

    /// Scales bytes to lie from 0 to 1.
    #[inline(always)]
    pub fn from_bytes<S: Simd>(simd: S, plane: &Plane<u8>) -> Self {
        let mut rows = Self::zeros(plane.width(), plane.height());
        for y in 0..plane.height() {
            for (block, bytes) in rows.blocks.row_mut(y).iter_mut().zip(plane.row(y).chunks(LANES))
            {
                *block = (Lanes::from_bytes(simd, bytes) * (1.0 / 255.0)).block;
            }
        }
        rows
    }

    #[inline(always)]
    pub fn get(&self, x: usize, y: usize) -> f32 {
        self.blocks.row(y)[x / LANES].get(x % LANES)
    }

    /// The sum of the pixels, and of their squares.
    #[inline(always)]
    pub fn sums<S: Simd>(&self, simd: S) -> [f64; 2] {
        let mut totals = [0.0; 2];
        for across in 0..self.blocks.width() {
            let [mut sum, mut squares] = [Lanes::splat(simd, 0.0); 2];
            for y in 0..self.blocks.height() {
                let values = self.blocks.row(y)[across].on(simd);
                sum += values;
                squares += values.squared();
            }
            for lane in 0..LANES.min(self.width - across * LANES) {
                totals[0] += f64::from(sum.block.get(lane));
                totals[1] += f64::from(squares.block.get(lane));
            }
        }
        totals
    }

    /// Swaps rows and columns, a square of registers at a time.
    #[inline(always)]
    pub fn transposed<S: Simd>(&self, simd: S) -> Self {
        let mut transposed = Self::zeros(self.blocks.height(), self.width);
        for top in (0..transposed.width).step_by(S::LANES) {
            for left in (0..self.width).step_by(S::LANES) {
                let mut square = [simd.splat(0); LANES];
                for (y, register) in (0..).zip(&mut square[..S::LANES]) {
                    let block = &self.blocks.row_near(top, y)[left / LANES];
                    *register = simd.load(&block.0[left % LANES..]);
                }
                // Each perfect shuffle moves one bit of the row's number into the column's.
                for _ in 0..S::LANES.ilog2() {
                    let before = square;
                    for at in 0..S::LANES / 2 {
                        [square[2 * at], square[2 * at + 1]] =
                            simd.interleave(before[at], before[at + S::LANES / 2]);
                    }
                }
                for (x, &register) in (left..self.width).zip(&square[..S::LANES]) {
                    let block = &mut transposed.blocks.row_mut(x)[top / LANES];
                    simd.store(register, &mut block.0[top % LANES..]);
                }
            }
        }
        transposed
    }
}
