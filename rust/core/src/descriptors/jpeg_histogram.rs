//! The JPEG coefficient histogram: the strongest frequencies in each channel's 8 x 8 blocks.

use super::dct::{self, DctBlocks};
use super::plane::Plane;
use super::planes::Planes;
use crate::simd::{Block, LANES, Simd, with_simd};

pub const LENGTH: usize = 3 * 64;

/// The frequencies of a block that score.
const TOP_FREQUENCIES: usize = 8;
/// A weighted magnitude under this is only the rounding error of zero.
const MIN_MAGNITUDE: f32 = 0.01;

/// For Y, Cb and Cr, a bin for each vertical and then horizontal frequency. The largest is 1.
pub fn describe(planes: &Planes) -> Vec<f32> {
    let mut vector = Vec::with_capacity(LENGTH);
    for channel in planes.ycbcr() {
        let scores = with_simd!(planes.level(), |simd| scores(simd, channel));
        let largest = scores.into_iter().fold(f64::MIN_POSITIVE, f64::max);
        vector.extend(scores.map(|score| (score / largest) as f32));
    }
    vector
}

#[inline(always)]
fn scores<S: Simd>(simd: S, channel: &Plane<u8>) -> [f64; 64] {
    let across = channel.width().div_ceil(8);
    let count = across * channel.height().div_ceil(8);
    let mut scores = [0.0; 64];
    for first in (0..count).step_by(LANES) {
        // Unused lanes stay flat, and so score nothing.
        let mut blocks = DctBlocks::default();
        for (lane, block) in (first..count).take(LANES).enumerate() {
            load(&mut blocks, lane, channel, 8 * (block % across), 8 * (block / across));
        }
        let mut keys = ranking_keys(simd, &dct::transform(simd, &blocks));
        for rank in 1..=TOP_FREQUENCIES {
            let mut leaders = keys[0].on(simd);
            for key in &keys {
                leaders = leaders.max(key.on(simd));
            }
            for lane in (0..LANES).filter(|&lane| leaders.block.get(lane) > MIN_MAGNITUDE) {
                let frequency = !leaders.block.0[lane] as usize % 64;
                scores[frequency] += 1.0 / rank as f64;
                keys[frequency].set(lane, 0.0);
            }
        }
    }
    scores
}

/// Copies a block into one lane, repeating the image's last row and column as JPEG does.
#[inline(always)]
fn load(blocks: &mut DctBlocks, lane: usize, channel: &Plane<u8>, left: usize, top: usize) {
    for (y, values) in (0..).zip(blocks) {
        let row = channel.row_near(top, y);
        for (x, value) in (left..).zip(values) {
            value.set(lane, f32::from(row[x.min(row.len() - 1)]) - 128.0);
        }
    }
}

/// Each magnitude times its distance from the DC term. Its last six bits give way to the
/// complement of its place, so that the greatest key names its frequency and ties go to the first.
#[inline(always)]
fn ranking_keys<S: Simd>(simd: S, coefficients: &DctBlocks) -> [Block; 64] {
    let mut keys = [Block::default(); 64];
    for (place, (key, coefficient)) in (0..).zip(keys.iter_mut().zip(coefficients.as_flattened())) {
        let (u, v): (u32, u32) = (place % 8, place / 8);
        // The 0.001 keeps keys clear of subnormal numbers, which are slow.
        *key = (coefficient.on(simd).abs() * ((u * u + v * v) as f32).sqrt() + 0.001).block;
        key.0 = key.0.map(|bits| (bits | 63) ^ place);
    }
    keys
}
