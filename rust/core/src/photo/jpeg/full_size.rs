//! A JPEG at its full size, with the very pixels that libjpeg-turbo gives.

use super::colour::to_rgb;
use super::cosines::{self, Coefficients, LANES};
use super::header::Jpeg;
use super::scan::{Channel, Scan};
use crate::simd::{Level, vectorized};

/// Below this width libjpeg widens chroma in another way.
const NARROWEST: usize = 5;

/// RGB of the file's width and height.
pub fn full_size(level: Level, jpeg: &Jpeg) -> Option<Vec<u8>> {
    let scan = Scan::of(jpeg).filter(|scan| scan.channels[0].unit != [1, 2])?;
    if jpeg.width < NARROWEST {
        return None;
    }
    let channels = &scan.channels;
    let groups = |channel: &Channel| channel.blocks.iter().product::<usize>().div_ceil(LANES);
    let mut coefficients = channels.each_ref().map(|each| vec![[[0; LANES]; 64]; groups(each)]);
    vectorized(
        level,
        #[inline(always)]
        || {
            scan.read(
                #[inline(always)]
                |channel, block, first, bits| {
                    let (group, lane) = (&mut coefficients[channel][block / LANES], block % LANES);
                    group[0][lane] = first;
                    channels[channel].detail.read_detail(bits, |at, value| group[at][lane] = value)
                },
            )
        },
    )?;
    let planes = [0, 1, 2].map(|at| Plane::of(level, &channels[at], &coefficients[at]));
    Some(vectorized(
        level,
        #[inline(always)]
        || join(&planes, channels[0].unit, jpeg.width, jpeg.height),
    ))
}

/// One channel's samples, as the first row of every block, then the second, and so on.
struct Plane {
    rows_of_blocks: [Vec<u8>; 8],
    width: usize,
}

impl Plane {
    fn of(level: Level, channel: &Channel, groups: &[Coefficients]) -> Self {
        let mut rows_of_blocks = [(); 8].map(|()| Vec::with_capacity(8 * LANES * groups.len()));
        vectorized(
            level,
            #[inline(always)]
            || {
                for group in groups {
                    let samples = cosines::samples(group, &channel.steps);
                    for (all, more) in rows_of_blocks.iter_mut().zip(&samples) {
                        all.extend_from_slice(more.as_flattened());
                    }
                }
            },
        );
        Self { rows_of_blocks, width: 8 * channel.blocks[0] }
    }

    #[inline(always)]
    fn row(&self, y: usize) -> &[u8] {
        &self.rows_of_blocks[y % 8][y / 8 * self.width..][..self.width]
    }
}

/// Brings chroma to the size of luma, and converts to RGB.
#[inline(always)]
fn join([luma, blue, red]: &[Plane; 3], unit: [usize; 2], width: usize, height: usize) -> Vec<u8> {
    let mut rgb = vec![[0; 3]; width * height];
    let mut blended = vec![0; width.div_ceil(2) + 2];
    let mut widened = [(); 2].map(|()| vec![[0; 2]; width.div_ceil(2)]);
    for (y, pixels) in rgb.chunks_exact_mut(width).enumerate() {
        if unit == [1, 1] {
            to_rgb(luma.row(y), blue.row(y), red.row(y), pixels);
            continue;
        }
        // What is added before rounding down differs within a pair, so that it evens out.
        let (near, far, rounding) = match (unit[1], y % 2) {
            (1, _) => (y, y, [4, 8]),
            (_, 0) => (y / 2, (y / 2).saturating_sub(1), [8, 7]),
            _ => (y / 2, (y / 2 + 1).min(height.div_ceil(2) - 1), [8, 7]),
        };
        for (plane, pairs) in [blue, red].into_iter().zip(&mut widened) {
            widen(plane.row(near), plane.row(far), rounding, &mut blended, pairs);
        }
        to_rgb(luma.row(y), widened[0].as_flattened(), widened[1].as_flattened(), pixels);
    }
    rgb.into_flattened()
}

/// Makes two samples of each. Both down and across, the nearer neighbour counts 3 to 1.
#[inline(always)]
fn widen(near: &[u8], far: &[u8], rounding: [u16; 2], blended: &mut [u16], pairs: &mut [[u8; 2]]) {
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
