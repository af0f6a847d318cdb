//! The orthonormal 8 x 8 discrete cosine transform (DCT-II), of sixteen blocks at once.

use std::array::from_fn;
use std::f64::consts::PI;
use std::sync::LazyLock;

use crate::simd::{Block, Lanes, Simd};

/// Eight rows of eight values. Each lane is a block of its own.
pub type DctBlocks = [[Block; 8]; 8];

static BASIS: LazyLock<[[f32; 8]; 8]> = LazyLock::new(|| {
    from_fn(|frequency| {
        let scale = if frequency == 0 { 0.125_f64.sqrt() } else { 0.5 };
        from_fn(|at| (scale * (PI * (frequency * (2 * at + 1)) as f64 / 16.0).cos()) as f32)
    })
});

/// The coefficients, by vertical and then horizontal frequency.
#[inline(always)]
pub fn transform<S: Simd>(simd: S, blocks: &DctBlocks) -> DctBlocks {
    rows_into_columns(simd, &rows_into_columns(simd, blocks))
}

#[inline(always)]
fn rows_into_columns<S: Simd>(simd: S, blocks: &DctBlocks) -> DctBlocks {
    let mut transformed = DctBlocks::default();
    for (coefficients, wave) in transformed.iter_mut().zip(&*BASIS) {
        for (coefficient, row) in coefficients.iter_mut().zip(blocks) {
            let mut sum = Lanes::splat(simd, 0.0);
            for (value, &weight) in row.iter().zip(wave) {
                sum += value.on(simd) * weight;
            }
            *coefficient = sum.block;
        }
    }
    transformed
}
