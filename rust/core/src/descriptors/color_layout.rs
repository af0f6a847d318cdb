//! MPEG-7's ColorLayout: the low frequencies of an 8 x 8 thumbnail.

use super::block_grid::BlockGrid;
use super::color::milli_luma;
use super::dct::{self, DctBlocks};
use super::planes::Planes;
use crate::simd::{Simd, with_simd};

pub const LENGTH: usize = 33;

/// The coefficients kept of Y, Cb and Cr.
const COEFFICIENTS_KEPT: [usize; 3] = [21, 6, 6];

/// For each channel, quantised coefficients in JPEG's zigzag order.
pub fn describe(planes: &Planes) -> Vec<f32> {
    let (width, height) = (planes.pixels().width(), planes.pixels().height());
    let eighths = |length: usize| (0..=8).map(|index| (index * length).div_ceil(8)).collect();
    let cells = BlockGrid { columns: eighths(width), rows: eighths(height) };
    let mut thumbnail = DctBlocks::default();
    for (channel, plane) in planes.converted(planes.rgb(), studio_ycbcr).iter().enumerate() {
        let means = compiled_for!(planes.level(), cells.means(plane));
        for (cell, mean) in thumbnail.as_flattened_mut().iter_mut().zip(means.values()) {
            cell.set(channel, mean.floor() as f32);
        }
    }
    let coefficients = with_simd!(planes.level(), |simd| dct::transform(simd, &thumbnail));

    let mut vector = Vec::with_capacity(LENGTH);
    for (channel, kept) in COEFFICIENTS_KEPT.into_iter().enumerate() {
        for (u, v) in zigzag().take(kept) {
            // Halves are common, and must round down whatever the error of float32.
            let value = (coefficients[v][u].get(channel) + 0.499).floor() as i32;
            let code = match (channel, u + v) {
                (0, 0) => luma_mean_code(value / 8),
                (_, 0) => chroma_mean_code(value / 8),
                (0, _) => detail_code(value.div_euclid(2)),
                _ => detail_code(value),
            };
            vector.push(code as f32);
        }
    }
    vector
}

/// YCbCr at studio range, rounded. With y, b and r in 256ths, Y is 219 y + 16, Cb is
/// 126.336 (b - y) + 128 and Cr is 159.712 (r - y) + 128.
#[inline(always)]
fn studio_ycbcr([r, g, b]: [u8; 3]) -> [u8; 3] {
    let (luma, r, b) = (milli_luma([r, g, b]), i32::from(r), i32::from(b));
    [
        ((219 * luma + 4_224_000) / 256_000) as u8,
        ((987 * (1000 * b - luma) + 257_000_000) / 2_000_000) as u8,
        ((4991 * (1000 * r - luma) + 1_028_000_000) / 8_000_000) as u8,
    ]
}

/// Horizontal and vertical frequencies, as far as the longest diagonal.
fn zigzag() -> impl Iterator<Item = (usize, usize)> {
    let place =
        |sum: usize, at| if sum.is_multiple_of(2) { (at, sum - at) } else { (sum - at, at) };
    (0..8).flat_map(move |sum| (0..=sum).map(move |at| place(sum, at)))
}

fn luma_mean_code(mean: i32) -> i32 {
    let code = match mean {
        ..=64 => mean / 4,
        65..=96 => 16 + (mean - 64) / 2,
        97..=160 => mean - 64,
        161..=192 => 96 + (mean - 160) / 2,
        _ => 112 + (mean - 192) / 4,
    };
    code / 2
}

fn chroma_mean_code(mean: i32) -> i32 {
    match mean {
        ..=64 => 0,
        65..=96 => (mean - 64) / 4,
        97..=112 => 8 + (mean - 96) / 2,
        113..=144 => mean - 96,
        145..=160 => 48 + (mean - 144) / 2,
        161..=191 => 56 + (mean - 160) / 4,
        _ => 63,
    }
}

fn detail_code(coefficient: i32) -> i32 {
    let compressed = match coefficient.clamp(-256, 255).abs() {
        small @ ..=63 => small,
        middling @ 64..=127 => 32 + middling / 2,
        large => 64 + large / 4,
    };
    (coefficient.signum() * compressed + 128) / 8
}
