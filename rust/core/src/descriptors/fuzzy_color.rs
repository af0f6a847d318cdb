//! The fuzzy colour histogram: each pixel adds to every bin, and the more the nearer it is.

use super::lanes::{Block, LANES, Lanes};
use super::planes::Planes;
use crate::simd::{Simd, with_simd};

const CENTRES: [f32; 5] = [25.0, 76.0, 127.0, 178.0, 229.0];
pub const LENGTH: usize = 125;

/// Pixels summed in float32 before their sums move to float64.
const BATCH: usize = 256 * LANES;
/// A colour so far from every centre that it adds nothing, to fill unused lanes.
const NOWHERE: f32 = 1e15;

/// The bins, with red changing fastest and blue slowest, scaled so that the largest is 255.
pub fn describe(planes: &Planes) -> Vec<f32> {
    let mut totals = [0.0; LENGTH];
    for batch in planes.pixels().rgb().chunks(BATCH) {
        with_simd!(planes.level(), |simd| add_batch(simd, batch, &mut totals));
    }
    let largest = totals.into_iter().fold(0.0, f64::max);
    totals.map(|total| (total / largest * 255.0).floor() as f32).to_vec()
}

#[inline(always)]
fn add_batch<S: Simd>(simd: S, batch: &[[u8; 3]], totals: &mut [f64; LENGTH]) {
    let zero = Lanes::splat(simd, 0.0);
    let mut bins = [[[zero; 5]; 5]; 5];
    for pixels in batch.chunks(LANES) {
        let mut squares = [[zero; 5]; 3];
        for (channel, squares) in squares.iter_mut().enumerate() {
            let mut values = Block([NOWHERE.to_bits(); LANES]);
            for (lane, pixel) in pixels.iter().enumerate() {
                values.set(lane, f32::from(pixel[channel]));
            }
            for (square, centre) in squares.iter_mut().zip(CENTRES) {
                *square = (values.on(simd) - centre).squared();
            }
        }
        let [reds, greens, blues] = &squares;
        for (bins, &blue) in bins.iter_mut().zip(blues) {
            for (bins, &green) in bins.iter_mut().zip(greens) {
                let rest = blue + 1.0 + green;
                for (bin, &red) in bins.iter_mut().zip(reds) {
                    *bin += (rest + red).inverse_sqrt();
                }
            }
        }
    }
    for (total, bin) in totals.iter_mut().zip(bins.as_flattened().as_flattened()) {
        *total += f64::from(bin.sum());
    }
}
