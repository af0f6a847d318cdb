//! Upsampling chroma, and converting JFIF's Y, Cb and Cr to RGB. Both round as libjpeg does.

use super::frame::Frame;
use super::plane::ComponentPlane;
use crate::simd::{Level, vectorized};

/// Below this width libjpeg interpolates chroma in another way.
const MIN_WIDTH: usize = 5;

/// The frame's pixels. None where libjpeg would upsample by a method that is not written here.
pub fn planes_to_rgb(level: Level, planes: &[ComponentPlane; 3], frame: &Frame) -> Option<Vec<u8>> {
    let [luma, blue, red] = planes;
    let sampling = frame.components[0].sampling;
    let upsampling = sampling.map(|blocks| blocks * luma.block_size() / blue.block_size());
    let interpolates = luma.block_size() > 1;
    if interpolates && (upsampling == [1, 2] || frame.width < MIN_WIDTH) {
        return None;
    }
    let mut rgb = vec![[0; 3]; frame.width * frame.height];
    let chroma_width = frame.width.div_ceil(2);
    let mut blended = vec![0; chroma_width + 2];
    let mut upsampled = [(); 2].map(|()| vec![[0; 2]; chroma_width]);
    vectorized(
        level,
        #[inline(always)]
        || {
            for (y, pixels) in rgb.chunks_exact_mut(frame.width).enumerate() {
                let chroma_y = y / upsampling[1];
                if upsampling[0] == 1 {
                    row_to_rgb(luma.row(y), blue.row(chroma_y), red.row(chroma_y), pixels);
                    continue;
                }
                for (plane, pairs) in [blue, red].into_iter().zip(&mut upsampled) {
                    if interpolates {
                        let (far_y, rounding) = second_nearest_row(y, upsampling[1], frame.height);
                        let (near, far) = (plane.row(chroma_y), plane.row(far_y));
                        interpolate(near, far, rounding, &mut blended, pairs);
                    } else {
                        for (pair, &sample) in pairs.iter_mut().zip(plane.row(chroma_y)) {
                            *pair = (u16::from(sample) * 0x0101).to_le_bytes();
                        }
                    }
                }
                let [blue_row, red_row] = &upsampled;
                row_to_rgb(luma.row(y), blue_row.as_flattened(), red_row.as_flattened(), pixels);
            }
        },
    );
    Some(rgb.into_flattened())
}

/// The chroma row that is second nearest to row `y` of the output, and what is added to the left
/// and right sample of a pair before rounding down. Those two differ, so that the errors even out.
#[inline(always)]
fn second_nearest_row(y: usize, upsampling_down: usize, height: usize) -> (usize, [u16; 2]) {
    match (upsampling_down, y % 2) {
        (1, _) => (y, [4, 8]),
        (_, 0) => ((y / 2).saturating_sub(1), [8, 7]),
        _ => ((y / 2 + 1).min(height.div_ceil(2) - 1), [8, 7]),
    }
}

/// Makes two samples of each. Both down and across, the nearer neighbour counts 3 to 1.
#[inline(always)]
fn interpolate(
    near: &[u8],
    far: &[u8],
    rounding: [u16; 2],
    blended: &mut [u16],
    pairs: &mut [[u8; 2]],
) {
    let count = pairs.len();
    for ((sum, &near), &far) in blended[1..=count].iter_mut().zip(near).zip(far) {
        *sum = 3 * u16::from(near) + u16::from(far);
    }
    (blended[0], blended[count + 1]) = (blended[1], blended[count]);
    let neighbourhoods = blended.iter().zip(&blended[1..]).zip(&blended[2..]);
    for (pair, ((left, middle), right)) in pairs.iter_mut().zip(neighbourhoods) {
        let (first, second) = (3 * middle + left + rounding[0], 3 * middle + right + rounding[1]);
        *pair = (first >> 4 | second >> 4 << 8).to_le_bytes();
    }
}

/// Converts as many pixels as `rgb` holds.
#[inline(always)]
fn row_to_rgb(luma: &[u8], blue: &[u8], red: &[u8], rgb: &mut [[u8; 3]]) {
    for (((pixel, &luma), &blue), &red) in rgb.iter_mut().zip(luma).zip(blue).zip(red) {
        let (blue, red) = (i32::from(blue) - 128, i32::from(red) - 128);
        // The factors have 16 bits of fraction.
        let channel = |offset: i32| to_byte(i32::from(luma) + ((offset + 32_768) >> 16));
        *pixel = [
            channel(91_881 * red),
            channel(-22_554 * blue - 46_802 * red),
            channel(116_130 * blue),
        ];
    }
}

#[inline(always)]
pub fn to_byte(value: i32) -> u8 {
    value.clamp(0, 255) as u8
}
