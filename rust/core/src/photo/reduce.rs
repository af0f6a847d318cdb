//! Reducing an image by a whole factor, with the very bytes that Pillow's `Image.reduce` gives.

use std::ops::Range;

use crate::simd::{Level, vectorized};
use crate::{Error, Result};

/// How an image is reduced. Each new pixel is the mean of a cell of `factor` x `factor` old ones.
#[derive(Debug, Clone, Copy)]
pub struct Reduction {
    /// The side of a cell.
    pub factor: usize,
    /// Bytes in a pixel. Each is averaged on its own.
    pub channels: usize,
    /// Whether the last channel is alpha, by which the others are weighted.
    pub has_alpha: bool,
    /// Whether the image will be mirrored left to right. If the factor does not divide the width,
    /// the narrower cell then comes first, so that it ends up last.
    pub mirrored: bool,
    /// The same, for an image that will be flipped top to bottom.
    pub flipped: bool,
}

/// The reduced image, row by row. Its sides are the old ones divided by the factor, rounded up.
pub fn reduce(level: Level, rows: &[&[u8]], reduction: Reduction) -> Result<Vec<u8>> {
    if rows.first().is_none_or(|row| row.is_empty()) || reduction.factor == 0 {
        return Err(Error::Empty("pixels"));
    }
    match (reduction.channels, reduction.has_alpha) {
        (1, false) => Ok(reduce_pixels::<1, false>(level, rows, reduction)),
        (3, false) => Ok(reduce_pixels::<3, false>(level, rows, reduction)),
        (4, false) => Ok(reduce_pixels::<4, false>(level, rows, reduction)),
        (6, false) => Ok(reduce_pixels::<6, false>(level, rows, reduction)),
        (2, true) => Ok(reduce_pixels::<2, true>(level, rows, reduction)),
        (4, true) => Ok(reduce_pixels::<4, true>(level, rows, reduction)),
        (channels, _) => Err(Error::Parameter {
            name: "channels",
            expected: "1, 3, 4 or 6, or with alpha 2 or 4",
            value: channels as f64,
        }),
    }
}

fn reduce_pixels<const CHANNELS: usize, const HAS_ALPHA: bool>(
    level: Level,
    rows: &[&[u8]],
    reduction: Reduction,
) -> Vec<u8> {
    let width = rows[0].len() / CHANNELS;
    let columns = cells(width, reduction.factor, reduction.mirrored);
    let bands = cells(rows.len(), reduction.factor, reduction.flipped);
    let mut reduced = vec![[0; CHANNELS]; columns.len() * bands.len()];
    let mut column_sums = vec![[0u32; CHANNELS]; width];
    let mut weighted = vec![[0u8; CHANNELS]; width];
    vectorized(
        level,
        #[inline(always)]
        || {
            for (band, new_row) in bands.into_iter().zip(reduced.chunks_exact_mut(columns.len())) {
                column_sums.fill([0; CHANNELS]);
                for mut row in rows[band.clone()].iter().copied() {
                    if HAS_ALPHA {
                        premultiply(row.as_chunks().0, &mut weighted);
                        row = weighted.as_flattened();
                    }
                    for (sum, &value) in column_sums.as_flattened_mut().iter_mut().zip(row) {
                        *sum += u32::from(value);
                    }
                }
                for (pixel, cell) in new_row.iter_mut().zip(&columns) {
                    *pixel = mean(&column_sums[cell.clone()], band.len());
                    if HAS_ALPHA {
                        unpremultiply(pixel);
                    }
                }
            }
        },
    );
    reduced.into_flattened()
}

/// The old pixels under each new one, along one side.
fn cells(length: usize, factor: usize, short_first: bool) -> Vec<Range<usize>> {
    let missing = if short_first { length.next_multiple_of(factor) - length } else { 0 };
    let edge = |cell: usize| (cell * factor).saturating_sub(missing).min(length);
    (0..length.div_ceil(factor)).map(|cell| edge(cell)..edge(cell + 1)).collect()
}

#[inline(always)]
fn mean<const CHANNELS: usize>(column_sums: &[[u32; CHANNELS]], rows: usize) -> [u8; CHANNELS] {
    let count = (column_sums.len() * rows) as u32;
    let mut totals = [count / 2; CHANNELS];
    for sums in column_sums {
        for (total, &sum) in totals.iter_mut().zip(sums) {
            *total = total.wrapping_add(sum);
        }
    }
    // Pillow divides by way of this rounded reciprocal, which can give one less than a division.
    let reciprocal = ((1 << 24) as f32 / count as f32) as u32;
    totals.map(|total| (total.wrapping_mul(reciprocal) >> 24) as u8)
}

/// Multiplies each colour by alpha / 255, rounded.
#[inline(always)]
fn premultiply<const CHANNELS: usize>(row: &[[u8; CHANNELS]], weighted: &mut [[u8; CHANNELS]]) {
    for (new, pixel) in weighted.iter_mut().zip(row) {
        let alpha = u16::from(pixel[CHANNELS - 1]);
        *new = *pixel;
        for colour in &mut new[..CHANNELS - 1] {
            let product = u16::from(*colour) * alpha + 128;
            *colour = ((product + (product >> 8)) >> 8) as u8;
        }
    }
}

#[inline(always)]
fn unpremultiply<const CHANNELS: usize>(pixel: &mut [u8; CHANNELS]) {
    let alpha = u32::from(pixel[CHANNELS - 1]);
    if alpha != 0 && alpha != 255 {
        for colour in &mut pixel[..CHANNELS - 1] {
            *colour = (255 * u32::from(*colour) / alpha).min(255) as u8;
        }
    }
}
