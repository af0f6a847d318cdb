//! A JPEG at an eighth of its size, without decoding its detail.
//!
//! The first coefficient of each 8 by 8 block is the block's mean. A general decoder still reads
//! the other 63 one by one, which is most of its time at this size; here they are leapt over.

use super::colour::{to_byte, to_rgb};
use super::header::Jpeg;
use super::huffman::Skipper;
use super::scan::Scan;
use crate::simd::{Level, vectorized};

/// RGB with a pixel for each block: an eighth of the width and height, rounded up.
pub fn block_means(level: Level, jpeg: &Jpeg) -> Option<Vec<u8>> {
    let scan = Scan::of(jpeg)?;
    let channels = &scan.channels;
    let skippers = channels.each_ref().map(|channel| Skipper::new(&channel.detail));
    let mut means = channels.each_ref().map(|channel| vec![0; channel.blocks.iter().product()]);
    let (width, height) = (jpeg.width.div_ceil(8), jpeg.height.div_ceil(8));
    let mut rgb = vec![[0; 3]; width * height];
    vectorized(
        level,
        #[inline(always)]
        || {
            scan.read(
                #[inline(always)]
                |channel, block, first, bits| {
                    let eight_means = i32::from(first) * channels[channel].steps[0];
                    means[channel][block] = to_byte(((eight_means + 4) >> 3) + 128);
                    skippers[channel].skip_detail(bits)
                },
            )?;
            let [across, down] = channels[0].unit;
            let row = |channel: usize, y| &means[channel][y * channels[channel].blocks[0]..];
            let mut chroma = [vec![0; width], vec![0; width]];
            for (y, pixels) in rgb.chunks_exact_mut(width).enumerate() {
                for (channel, widened) in (1..).zip(&mut chroma) {
                    for (pair, &mean) in widened.chunks_mut(across).zip(row(channel, y / down)) {
                        (pair[0], pair[pair.len() - 1]) = (mean, mean);
                    }
                }
                to_rgb(row(0, y), &chroma[0], &chroma[1], pixels);
            }
            Some(())
        },
    )?;
    Some(rgb.into_flattened())
}
